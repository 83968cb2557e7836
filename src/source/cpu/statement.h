/* The statements of a function's body, read one at a time. */
#ifndef WHI_SOURCE_CPU_STATEMENT_H
#define WHI_SOURCE_CPU_STATEMENT_H

#include "source/cpu/unit.h"

typedef enum whi_statement_kind {
    WHI_STATEMENT_SIMPLE, /* a declaration, an expression or a jump */
    WHI_STATEMENT_BLOCK,
    WHI_STATEMENT_IF,
    WHI_STATEMENT_SWITCH,
    WHI_STATEMENT_LABELLED,
    WHI_STATEMENT_FOR,
    WHI_STATEMENT_WHILE,
    WHI_STATEMENT_DO
} whi_statement_kind;

/* Ranges leave out their ends. Parts that it lacks are WHI_NO_TOKEN. */
typedef struct whi_statement {
    whi_statement_kind kind;
    uint32_t first, end;
    uint32_t open;           /* the ( of its header */
    uint32_t test, test_end; /* a `for` over a range has none */
    uint32_t body, otherwise;
} whi_statement;

/* False if it is malformed, or nested too deeply to follow. */
bool whi_statement_read(const whi_unit *unit, uint32_t first, whi_statement *statement);

static inline bool whi_statement_is_loop(const whi_statement *statement)
{
    return statement->kind >= WHI_STATEMENT_FOR;
}

/* Whether these tokens can only be the start of a declaration. */
bool whi_starts_declaration(const whi_unit *unit, uint32_t at);

/* The { of the lambda that starts at this token, or WHI_NO_TOKEN if none does. */
uint32_t whi_lambda_body(const whi_unit *unit, uint32_t at);

#define WHI_ASSIGNMENTS "= += -= *= /= %= &= |= ^= <<= >>="
#define WHI_TYPE_WORDS "bool char short int long signed unsigned float double void const"

#endif
