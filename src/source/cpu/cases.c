/* nvcc only warns of a `case` that jumps past an initialisation, which in C++ is an error. */
#include "source/cpu/passes.h"
#include "source/cpu/statement.h"

/* Steps over any labels. False at the end of the block. */
static bool read_unlabelled(const whi_unit *unit, uint32_t at, whi_statement *statement)
{
    while (!whi_is(unit, at, "}") && whi_statement_read(unit, at, statement)) {
        if (statement->kind != WHI_STATEMENT_LABELLED)
            return true;
        at = statement->body;
    }
    return false;
}

static bool initialises(const whi_unit *unit, const whi_statement *statement)
{
    uint32_t value = whi_find_outer(unit, statement->first, statement->end, "= {");
    return statement->kind == WHI_STATEMENT_SIMPLE && value < statement->end &&
           whi_starts_declaration(unit, statement->first) &&
           !whi_has(unit, statement->first, value,
                    "static static_assert typedef using enum struct class union __shared__");
}

/* Whether what is declared from `first` up to a label is named between there and `close`. */
static bool outlives_case(const whi_unit *unit, uint32_t first, uint32_t label, uint32_t close)
{
    whi_statement each;
    for (; first < label && read_unlabelled(unit, first, &each); first = each.end) {
        uint32_t cursor = whi_starts_declaration(unit, each.first) ? each.first : each.end;
        for (uint32_t name; (name = whi_next_declared(unit, &cursor, each.end)) < each.end;)
            for (uint32_t at = label; at < close; at++)
                if (whi_name(unit, at) == whi_name(unit, name) && !whi_is(unit, at - 1, ". ->"))
                    return true;
    }
    return false;
}

/* `int a = 1;` becomes `int a; a = 1;`. */
static void assign_instead(whi_unit *unit, const whi_statement *declaration)
{
    uint32_t sign = whi_find_outer(unit, declaration->first, declaration->end, "=");
    if (sign == declaration->end || !whi_name(unit, sign - 1) ||
        whi_find_outer(unit, declaration->first, declaration->end, ",") < declaration->end)
        return;
    const whi_token *name = whi_unit_at(unit, sign - 1);
    whi_edit_before(&unit->edits, sign, "; %.*s ", (int)name->size, name->text);
}

/* The statements from `first` up to a label. */
static void mend_case(whi_unit *unit, uint32_t first, uint32_t label, uint32_t close)
{
    whi_statement each;
    for (; first < label && read_unlabelled(unit, first, &each); first = each.end) {
        if (!initialises(unit, &each))
            continue;
        if (!outlives_case(unit, each.first, label, close)) {
            whi_edit_before(&unit->edits, each.first, " { ");
            whi_edit_before(&unit->edits, label, " } ");
            return;
        }
        assign_instead(unit, &each);
    }
}

void whi_mend_cases(whi_unit *unit, uint32_t keyword)
{
    whi_statement each;
    if (!whi_statement_read(unit, keyword, &each) || !whi_is(unit, each.body, "{"))
        return;
    uint32_t first = each.body + 1, close = each.end - 1;
    for (uint32_t at = first; read_unlabelled(unit, at, &each); at = each.end)
        if (whi_is(unit, at, "case default")) {
            mend_case(unit, first, at, close);
            first = at;
        }
}
