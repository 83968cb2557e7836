/* Adds the calls of src/kernel/cpu/watched.h that the headers cannot make by themselves. */
#include "source/cpu/passes.h"
#include "source/cpu/statement.h"

#include <stdlib.h>

static void number_barrier(whi_unit *unit, uint32_t at)
{
    uint32_t close = whi_match(unit, at + 1);
    if (whi_is(unit, at + 1, "(") && close != WHI_NO_TOKEN)
        whi_edit_before(&unit->edits, close, "%s%uU", close > at + 2 ? ", " : "", at);
}

/* `returns_class` says, for each name, whether a function that has it may return one. */
static void keep_result(whi_unit *unit, uint32_t sign, const bool *returns_class)
{
    uint32_t block = whi_unit_at(unit, sign)->parent, first = whi_phrase_start(unit, sign);
    if (!whi_is(unit, block, "{") || whi_is(unit, sign + 1, "{") ||
        whi_starts_declaration(unit, first) || whi_find_outer(unit, first, sign, "?") < sign)
        return;
    uint32_t end = whi_find_outer(unit, sign + 1, whi_match(unit, block), "; = ?");
    bool calls = false;
    for (uint32_t at = sign + 1; at < end; at = whi_skip(unit, at)) {
        if (whi_is(unit, at, ",")) /* it may end the assignment */
            return;
        calls |= returns_class[whi_name(unit, at)];
    }
    if (calls && whi_is(unit, end - 1, ")") && whi_is(unit, end, ";")) {
        whi_edit_after(&unit->edits, sign, " whi_kept(");
        whi_edit_before(&unit->edits, end, ")");
    }
}

wh_status whi_add_watching(whi_unit *unit)
{
    bool *returns_class = calloc(unit->name_count, sizeof *returns_class);
    if (!returns_class)
        return whi_out_of_memory();
    const whi_entity *end = unit->entities + unit->entity_count;
    for (const whi_entity *each = unit->entities; each < end; each++)
        if (each->kind == WHI_ENTITY_FUNCTION && whi_name(unit, each->name) &&
            !whi_is(unit, each->name - 1, "void bool char short int long unsigned float double *"))
            returns_class[whi_name(unit, each->name)] = true;

    for (const whi_entity *each = unit->entities; each < end; each++) {
        if (each->kind != WHI_ENTITY_FUNCTION || unit->marks[each->last].origin != WHI_FROM_USER)
            continue;
        for (uint32_t at = each->body; at < each->last; at++)
            if (whi_is(unit, at,
                       "__syncthreads __syncthreads_count __syncthreads_and __syncthreads_or"))
                number_barrier(unit, at);
            else if (whi_is(unit, at, "="))
                keep_result(unit, at, returns_class);
    }
    free(returns_class);
    return WH_OK;
}
