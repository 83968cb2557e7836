#include "source/token.h"

#include "source/lexer.h"

#include <stdlib.h>
#include <string.h>

/* The open brackets form a stack through their `parent` links, so a copy of this restores it. */
typedef struct nest {
    uint32_t top, depth;
} nest;

typedef struct conditional {
    nest at_start;
    bool is_dead; /* the branch in hand is `#if 0` */
} conditional;

typedef struct linker {
    whi_tokens *tokens;
    nest code, directive;
    uint32_t conditional_count;
    uint32_t last_head, head_count; /* in a run such as `if (a) while (b) for (;;)` */
    uint32_t last_cast, cast_count; /* `(int)(char)(long)` */
    uint32_t prefix_count;          /* `-~!*` */
    uint32_t operator_counts[WHI_SOURCE_MAX_NESTING + 1]; /* in the expression at each depth */
    conditional conditionals[WHI_SOURCE_MAX_NESTING];
} linker;

static bool spelled(const whi_token *token, const char *spelling, size_t size)
{
    const char *at = token->text, *end = at + token->size;
    for (size_t i = 0; i < size; i++) {
        if (at < end && *at == '\\')
            at = whi_skip_splices(at, end);
        if (at == end || *at++ != spelling[i])
            return false;
    }
    return at == end;
}

bool whi_token_is(const whi_token *token, const char *spelling)
{
    return token->size && *token->text == *spelling && spelled(token, spelling, strlen(spelling));
}

bool whi_token_in(const whi_token *token, const char *spellings)
{
    while (*spellings) {
        size_t size = strcspn(spellings, " ");
        if (size && spelled(token, spellings, size))
            return true;
        spellings += size + (spellings[size] == ' ');
    }
    return false;
}

bool whi_token_same(const whi_token *a, const whi_token *b)
{
    const char *in_a = a->text, *a_end = in_a + a->size;
    const char *in_b = b->text, *b_end = in_b + b->size;
    while (in_a < a_end && in_b < b_end && *in_a == *in_b) {
        in_a = whi_skip_splices(in_a + 1, a_end);
        in_b = whi_skip_splices(in_b + 1, b_end);
    }
    return in_a == a_end && in_b == b_end;
}

bool whi_token_is_directive(const whi_tokens *tokens, uint32_t index, const char *names)
{
    return whi_token_at(tokens, index)->kind == WHI_TOKEN_DIRECTIVE &&
           whi_token_in(whi_token_at(tokens, index + 1), names);
}

static bool header_may_follow(const whi_tokens *tokens)
{
    if (tokens->count < 2 || !tokens->at[tokens->count - 1].in_directive)
        return false;
    uint32_t before_last = tokens->count - 2;
    return whi_token_is_directive(tokens, before_last, "include include_next import") ||
           (whi_token_is(&tokens->at[before_last + 1], "(") &&
            whi_token_in(&tokens->at[before_last], "__has_include __has_include_next"));
}

static wh_status cut(whi_tokens *tokens)
{
    whi_lexer lexer = whi_lexer_start(tokens->source, tokens->source_size);
    for (size_t capacity = 0;; tokens->count++) {
        if (tokens->count == capacity) {
            capacity = 2 * capacity + 256;
            whi_token *grown = realloc(tokens->at, capacity * sizeof *grown);
            if (!grown)
                return whi_out_of_memory();
            tokens->at = grown;
        }
        whi_token token = whi_lexer_next(&lexer, header_may_follow(tokens));
        token.match = token.parent = WHI_NO_TOKEN;
        tokens->at[tokens->count] = token;
        if (token.kind == WHI_TOKEN_END)
            return WH_OK;
    }
}

static wh_status too_deep(const whi_token *token, const char *what)
{
    return whi_fail(WH_ERROR_COMPILE, "line %u: %s are nested more than %d deep", token->line, what,
                    WHI_SOURCE_MAX_NESTING);
}

static wh_status link_bracket(linker *state, uint32_t index)
{
    whi_token *all = state->tokens->at, *token = &all[index];
    nest *open = token->in_directive ? &state->directive : &state->code;
    token->parent = open->top;
    if (token->kind != WHI_TOKEN_PUNCTUATOR)
        return WH_OK;

    char c = *token->text;
    if (c == '(' || c == '[' || c == '{') {
        *open = (nest){index, open->depth + 1};
        return open->depth > WHI_SOURCE_MAX_NESTING ? too_deep(token, "brackets") : WH_OK;
    }
    if (c != ')' && c != ']' && c != '}')
        return WH_OK;
    if (open->depth && *all[open->top].text == (c == ')' ? '(' : c == ']' ? '[' : '{')) {
        all[open->top].match = index;
        token->match = open->top;
        token->parent = all[open->top].parent;
        *open = (nest){token->parent, open->depth - 1};
    } else if (!token->in_directive) {
        state->tokens->balanced = false;
    }
    return WH_OK;
}

/* Compilers take minutes over a long run, or overflow their stacks. */
static wh_status follow_heads(linker *state, uint32_t index)
{
    const whi_token *all = state->tokens->at, *token = &all[index];
    if (token->kind != WHI_TOKEN_NAME || !index || *all[index - 1].text != ')' ||
        !whi_token_in(token, "if for while switch"))
        return WH_OK;
    state->head_count = all[index - 1].match == state->last_head + 1 ? state->head_count + 1 : 2;
    state->last_head = index;
    return state->head_count > WHI_SOURCE_MAX_NESTING ? too_deep(token, "statements") : WH_OK;
}

/* A few thousand overflow the stack of an OpenCL compiler, which runs in this process. */
static wh_status follow_prefixes(linker *state, uint32_t index)
{
    const whi_token *all = state->tokens->at, *token = &all[index];
    bool is_punctuator = token->kind == WHI_TOKEN_PUNCTUATOR;
    bool is_operator = is_punctuator && strchr("!~-+*&", *token->text);
    state->prefix_count = is_operator ? state->prefix_count + 1 : 0;
    if (is_punctuator && *token->text == '(' && index && *all[index - 1].text == ')') {
        state->cast_count = all[index - 1].match == state->last_cast ? state->cast_count + 1 : 2;
        state->last_cast = index;
    }
    if (state->prefix_count > WHI_SOURCE_MAX_NESTING)
        return too_deep(token, "unary operators");
    return state->cast_count > WHI_SOURCE_MAX_NESTING ? too_deep(token, "casts") : WH_OK;
}

/* So does a long enough `a + b + ...`, each of whose operators is a level of the compiler's tree.
 */
static wh_status follow_chain(linker *state, const whi_token *token)
{
    if (token->kind != WHI_TOKEN_PUNCTUATOR || token->in_directive)
        return WH_OK;
    uint32_t *count = &state->operator_counts[state->code.depth];
    if (strchr(",;([{}", *token->text))
        *count = 0;
    else if (strchr("+-*/%&|^<>=!?", *token->text) && ++*count > WHI_SOURCE_MAX_OPERATORS)
        return whi_fail(WH_ERROR_COMPILE,
                        "line %u: an expression has more than %d operators outside brackets",
                        token->line, WHI_SOURCE_MAX_OPERATORS);
    return WH_OK;
}

static wh_status follow_conditional(linker *state, uint32_t hash)
{
    whi_tokens *tokens = state->tokens;
    if (whi_token_is_directive(tokens, hash, "if ifdef ifndef")) {
        if (state->conditional_count == WHI_SOURCE_MAX_NESTING)
            return too_deep(&tokens->at[hash], "conditionals");
        bool is_dead =
            whi_token_is(&tokens->at[hash + 2], "0") && tokens->at[hash].match == hash + 3;
        state->conditionals[state->conditional_count++] = (conditional){state->code, is_dead};
        return WH_OK;
    }
    bool ends = whi_token_is_directive(tokens, hash, "endif");
    if (!state->conditional_count ||
        !(ends || whi_token_is_directive(tokens, hash, "else elif elifdef elifndef")))
        return WH_OK;

    conditional *current = &state->conditionals[state->conditional_count - 1];
    if (!current->is_dead && state->code.top != current->at_start.top)
        tokens->balanced = false;
    if (!ends || current->is_dead)
        state->code = current->at_start;
    current->is_dead = false;
    state->conditional_count -= ends;
    return WH_OK;
}

static wh_status link_all(whi_tokens *tokens)
{
    linker state = {tokens, .code = {WHI_NO_TOKEN}};
    uint32_t hash = 0;
    for (uint32_t i = 0; i < tokens->count; i++) {
        whi_token *token = &tokens->at[i];
        token->conditional = (uint16_t)state.conditional_count;
        if (token->kind == WHI_TOKEN_DIRECTIVE) {
            hash = i;
            state.directive = (nest){hash, 0};
            token->parent = state.code.top;
        } else if (token->kind == WHI_TOKEN_DIRECTIVE_END) {
            token->match = hash;
            token->parent = state.code.top;
            tokens->at[hash].match = i;
            WHI_TRY(follow_conditional(&state, hash));
        } else {
            WHI_TRY(link_bracket(&state, i));
            WHI_TRY(follow_heads(&state, i));
            WHI_TRY(follow_prefixes(&state, i));
            WHI_TRY(follow_chain(&state, token));
        }
    }
    if (state.code.depth || state.conditional_count)
        tokens->balanced = false;
    return WH_OK;
}

const char *whi_source_line_start(const char *source, unsigned long number)
{
    for (; number > 1 && source; number--)
        source = strchr(source, '\n') ? strchr(source, '\n') + 1 : NULL;
    return source ? source + strspn(source, " \t") : NULL;
}

void whi_source_mend_line_ends(whi_text *source)
{
    for (char *at = source->data; at && (at = strchr(at, '\r'));) {
        size_t run = strspn(at, "\r");
        if (at[run] != '\n')
            memset(at, '\n', run);
        at += run;
    }
}

wh_status whi_source_check_size(size_t size)
{
    if (size > WHI_SOURCE_MAX_BYTES)
        return whi_fail(WH_ERROR_COMPILE, "the source has %zu bytes; the limit is %d MiB", size,
                        WHI_SOURCE_MAX_BYTES >> 20);
    return WH_OK;
}

wh_status whi_tokenize(const char *source, size_t size, whi_tokens *tokens)
{
    *tokens = (whi_tokens){source, size, .balanced = true};
    WHI_TRY(whi_source_check_size(size));
    wh_status status = cut(tokens);
    if (status == WH_OK)
        status = link_all(tokens);
    if (status != WH_OK)
        whi_tokens_free(tokens);
    return status;
}

void whi_tokens_free(whi_tokens *tokens)
{
    free(tokens->at);
    *tokens = (whi_tokens){0};
}

uint32_t whi_token_next(const whi_tokens *tokens, uint32_t index)
{
    if (index >= tokens->count)
        return tokens->count;
    index++;
    while (tokens->at[index].kind == WHI_TOKEN_DIRECTIVE)
        index = tokens->at[index].match + 1;
    return index;
}

uint32_t whi_token_previous(const whi_tokens *tokens, uint32_t index)
{
    if (index > tokens->count)
        return WHI_NO_TOKEN;
    while (index > 0 && tokens->at[index - 1].kind == WHI_TOKEN_DIRECTIVE_END)
        index = tokens->at[index - 1].match;
    return index ? index - 1 : WHI_NO_TOKEN;
}

/* Whether a "<" in the template head that opens at `first` follows a number or a parameter that is
 * one, as in `template <int N, bool Small = N < 64>`. */
static bool compares(const whi_tokens *tokens, uint32_t first, uint32_t index)
{
    const whi_token *left = &tokens->at[index - 1];
    for (const whi_token *other = &tokens->at[first + 1]; other < left; other++)
        if (left->kind == WHI_TOKEN_NAME && whi_token_same(other, left) &&
            whi_token_in(other - 1, "int unsigned long short size_t"))
            return true;
    return left->kind == WHI_TOKEN_NUMBER || whi_token_is(left, ")");
}

uint32_t whi_token_close_angle(const whi_tokens *tokens, uint32_t index)
{
    const uint32_t first = index;
    const bool is_head = whi_token_is(whi_token_at(tokens, first - 1), "template");
    for (int depth = 0; index < tokens->count; index = whi_token_next(tokens, index)) {
        const whi_token *token = &tokens->at[index];
        if (token->kind == WHI_TOKEN_DIRECTIVE_END || whi_token_in(token, "; ) ] }"))
            break;
        bool opens =
            whi_token_is(token, "<") && !(is_head && depth && compares(tokens, first, index));
        depth += opens - whi_token_is(token, ">") - 2 * whi_token_is(token, ">>");
        if (depth <= 0)
            return index;
        if (whi_token_in(token, "( [ {"))
            index = token->match;
    }
    return WHI_NO_TOKEN;
}

void whi_tokens_spell(const whi_tokens *tokens, uint32_t first, uint32_t end, whi_text *text)
{
    for (uint32_t i = first; i < end && i < tokens->count; i++) {
        const whi_token *token = &tokens->at[i];
        const char *at = token->text, *token_end = at + token->size;
        if (i > first && token->size && token[-1].text + token[-1].size != at)
            whi_text_add(text, " ");
        for (; at < token_end; at = whi_skip_splices(at + 1, token_end))
            whi_text_append(text, at, 1);
    }
}
