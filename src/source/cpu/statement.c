#include "source/cpu/statement.h"

enum { MOST_DEPTH = 512 };

static bool read_statement(const whi_unit *unit, uint32_t first, int depth, whi_statement *read);

static bool read_header(const whi_unit *unit, uint32_t open, whi_statement *read)
{
    uint32_t close = whi_match(unit, open);
    if (!whi_is(unit, open, "(") || close == WHI_NO_TOKEN)
        return false;
    uint32_t semicolon = whi_find_outer(unit, open + 1, close, ";");
    read->open = open;
    if (semicolon < close || read->kind != WHI_STATEMENT_FOR) {
        read->test = (semicolon < close ? semicolon : open) + 1;
        read->test_end = whi_find_outer(unit, read->test, close, ";");
    }
    return true;
}

static bool read_body(const whi_unit *unit, uint32_t first, int depth, whi_statement *read)
{
    whi_statement body;
    if (!read_statement(unit, first, depth + 1, &body))
        return false;
    *(read->body == WHI_NO_TOKEN ? &read->body : &read->otherwise) = first;
    read->end = body.end;
    return true;
}

static bool read_headed(const whi_unit *unit, int depth, whi_statement *read)
{
    uint32_t first = read->first, open = first + 1 + whi_is(unit, first + 1, "constexpr");
    read->kind = whi_is(unit, first, "if")      ? WHI_STATEMENT_IF
                 : whi_is(unit, first, "for")   ? WHI_STATEMENT_FOR
                 : whi_is(unit, first, "while") ? WHI_STATEMENT_WHILE
                                                : WHI_STATEMENT_SWITCH;
    if (!read_header(unit, open, read) || !read_body(unit, whi_skip(unit, open), depth, read))
        return false;
    return read->kind != WHI_STATEMENT_IF || !whi_is(unit, read->end, "else") ||
           read_body(unit, read->end + 1, depth, read);
}

static bool read_do(const whi_unit *unit, int depth, whi_statement *read)
{
    read->kind = WHI_STATEMENT_DO;
    if (!read_body(unit, read->first + 1, depth, read) || !whi_is(unit, read->end, "while") ||
        !read_header(unit, read->end + 1, read))
        return false;
    read->end = whi_skip(unit, read->open) + 1;
    return whi_is(unit, read->end - 1, ";");
}

static bool read_statement(const whi_unit *unit, uint32_t first, int depth, whi_statement *read)
{
    const uint32_t none = WHI_NO_TOKEN, count = unit->tokens.count;
    *read = (whi_statement){WHI_STATEMENT_SIMPLE, first, none, none, none, none, none, none};
    if (depth > MOST_DEPTH)
        return false;
    if (whi_is(unit, first, "{")) {
        read->kind = WHI_STATEMENT_BLOCK;
        read->end = whi_skip(unit, first);
        return true;
    }
    if (whi_is(unit, first, "if for while switch"))
        return read_headed(unit, depth, read);
    if (whi_is(unit, first, "do"))
        return read_do(unit, depth, read);
    if (whi_is(unit, first, "case default") ||
        (whi_name(unit, first) && whi_is(unit, first + 1, ":"))) {
        read->kind = WHI_STATEMENT_LABELLED;
        return read_body(unit, whi_find_outer(unit, first, count, ":") + 1, depth, read);
    }
    read->end = whi_find_outer(unit, first, count, "; } ) ]") + 1;
    return whi_is(unit, read->end - 1, ";");
}

bool whi_statement_read(const whi_unit *unit, uint32_t first, whi_statement *statement)
{
    return read_statement(unit, first, 0, statement);
}

bool whi_starts_declaration(const whi_unit *unit, uint32_t at)
{
    if (whi_is(unit, at,
               WHI_TYPE_WORDS " auto volatile static extern register constexpr typename typedef "
                              "using struct class union enum decltype alignas static_assert "
                              "__attribute__ __shared__ __device__ __typeof__ __int128"))
        return !whi_is(unit, at + 1, "(") || !whi_is(unit, at, WHI_TYPE_WORDS) ||
               whi_is(unit, at + 2, "* &");
    for (at += whi_is(unit, at, "::"); whi_name(unit, at); at++) {
        if (whi_is(unit, ++at, "<")) {
            at = whi_token_close_angle(&unit->tokens, at);
            if (at++ == WHI_NO_TOKEN)
                return false;
        }
        if (whi_is(unit, at, "::"))
            continue;
        uint32_t name = at;
        while (whi_is(unit, name, "* & && const volatile __restrict__ __restrict __shared__"))
            name++;
        return whi_name(unit, name) && (name == at || whi_is(unit, name + 1, "= ; , [ {"));
    }
    return false;
}

uint32_t whi_lambda_body(const whi_unit *unit, uint32_t at)
{
    if (!whi_is(unit, at, "[") || whi_is(unit, at + 1, "[") ||
        !whi_is(unit, at - 1, "= ( , { } ; ? : return"))
        return WHI_NO_TOKEN;
    uint32_t body = whi_find_outer(unit, at, unit->tokens.count, "{ ; ) ] }");
    return whi_is(unit, body, "{") ? body : WHI_NO_TOKEN;
}
