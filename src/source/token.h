/* Splits CUDA C++ into tokens, before preprocessing. Any bytes at all give tokens: source that is
 * malformed is left for the compiler to describe. Comments and white space give none. */
#ifndef WHI_SOURCE_TOKEN_H
#define WHI_SOURCE_TOKEN_H

#include "base/scan.h"
#include "base/text.h"

enum {
    WHI_SOURCE_MAX_BYTES = 256 << 20,
    WHI_SOURCE_MAX_NESTING = 1024,   /* of brackets, #if, casts, unary operators, bare statements */
    WHI_SOURCE_MAX_OPERATORS = 30000 /* in an expression, outside its brackets */
};

#define WHI_NO_TOKEN UINT32_MAX

typedef enum whi_token_kind {
    WHI_TOKEN_END,  /* after the last token; empty */
    WHI_TOKEN_NAME, /* keywords too */
    WHI_TOKEN_NUMBER,
    WHI_TOKEN_STRING,       /* with its prefix and quotes; raw ones too */
    WHI_TOKEN_CHARACTER,    /* with its prefix and quotes */
    WHI_TOKEN_PUNCTUATOR,   /* the longest that fits: ">>" is one, and so is "<<<" */
    WHI_TOKEN_HEADER,       /* <name> or "name" after #include or __has_include( */
    WHI_TOKEN_DIRECTIVE,    /* the # that starts one */
    WHI_TOKEN_DIRECTIVE_END /* empty, at the end of its line */
} whi_token_kind;

typedef struct whi_token {
    const char *text; /* in the source, so not followed by a NUL */
    uint32_t offset, size;
    uint32_t line; /* from 1 */
    /* The other end of a (), [], {} or directive. A directive's brackets match only each other. */
    uint32_t match;
    uint32_t parent;      /* the innermost open bracket round this token, or else its directive */
    uint16_t conditional; /* how many #if enclose it */
    uint8_t kind;         /* a whi_token_kind */
    bool in_directive;    /* true of its # and its end too */
} whi_token;

/* Indexes that name nothing are WHI_NO_TOKEN. Each branch of an #if starts with the brackets that
 * were open at the #if, so two branches may open the same function. */
typedef struct whi_tokens {
    const char *source; /* borrowed */
    size_t source_size;
    whi_token *at; /* at[count] is the WHI_TOKEN_END */
    uint32_t count;
    bool balanced; /* every bracket outside directives has one partner, whichever #if holds */
} whi_tokens;

static inline bool whi_token_starts_with(const whi_token *token, const char *prefix)
{
    return whi_bytes_start_with(token->text, token->size, prefix);
}

/* Turns each lone carriage return into the newline that gcc takes it for. NVRTC and the tokenizer
 * would read such source as one long line. */
void whi_source_mend_line_ends(whi_text *source);

/* The line with this number, from 1, after its indent. NULL if there is none. */
const char *whi_source_line_start(const char *source, unsigned long number);

WH_MUST_USE wh_status whi_source_check_size(size_t size);

/* Source beyond the limits above gives WH_ERROR_COMPILE. A failure leaves nothing to free. */
WH_MUST_USE wh_status whi_tokenize(const char *source, size_t size, whi_tokens *tokens);
void whi_tokens_free(whi_tokens *tokens);

/* The token at any index: past the last, it is the WHI_TOKEN_END. */
static inline const whi_token *whi_token_at(const whi_tokens *tokens, uint32_t index)
{
    return &tokens->at[index < tokens->count ? index : tokens->count];
}

/* These compare spellings, and see through line splices. `spellings` is separated by spaces. */
bool whi_token_is(const whi_token *token, const char *spelling);
bool whi_token_in(const whi_token *token, const char *spellings);
bool whi_token_same(const whi_token *a, const whi_token *b);

/* Whether `index` is the # of a directive with one of these names: "if ifdef ifndef". */
bool whi_token_is_directive(const whi_tokens *tokens, uint32_t index, const char *names);

/* The neighbouring tokens. From outside a directive they step over whole directives. The next of
 * the last token is `count`, and the previous of the first is WHI_NO_TOKEN. */
uint32_t whi_token_next(const whi_tokens *tokens, uint32_t index);
uint32_t whi_token_previous(const whi_tokens *tokens, uint32_t index);

/* The ">" or ">>" that closes the template arguments opened by the "<" at `index`. */
uint32_t whi_token_close_angle(const whi_tokens *tokens, uint32_t index);

/* Appends the tokens from `first` up to but without `end` on one line, with a space wherever the
 * source separates two. */
void whi_tokens_spell(const whi_tokens *tokens, uint32_t first, uint32_t end, whi_text *text);

#endif
