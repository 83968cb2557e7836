/* Drops what no kernel needs. Parsing the whole device library would take longer than compiling a
 * small kernel, and a program's host code would not compile at all. */
#include "source/cpu/passes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The one name that an entity of Wherry's is used by, or 0 if it must stay. */
static uint32_t key_of(const whi_unit *unit, const whi_entity *entity)
{
    if (unit->marks[entity->first].origin != WHI_FROM_WHERRY ||
        unit->marks[entity->last].origin != WHI_FROM_WHERRY)
        return 0;
    if (entity->kind == WHI_ENTITY_FUNCTION)
        return whi_name(unit, entity->name);
    if (entity->kind == WHI_ENTITY_CLASS)
        return whi_is(unit, entity->last - 1, "}") ? whi_name(unit, entity->name) : 0;
    if (whi_has(unit, entity->head, entity->last, "enum namespace static_assert"))
        return 0;
    uint32_t cursor = entity->head, name = whi_next_declared(unit, &cursor, entity->last);
    return cursor == entity->last ? whi_name(unit, name) : 0;
}

static bool is_host_function(const whi_unit *unit, const whi_entity *entity)
{
    return entity->kind == WHI_ENTITY_FUNCTION && entity->owner == WHI_NO_TOKEN &&
           unit->marks[entity->first].origin == WHI_FROM_USER &&
           !whi_has(unit, entity->head, entity->name, "__device__ __global__");
}

/* A program may give a function of its own a name like cudaSquare. */
static bool is_defined(const whi_unit *unit, uint32_t name)
{
    for (uint32_t i = 0; i < unit->entity_count; i++)
        if (whi_name(unit, unit->entities[i].name) == whi_name(unit, name))
            return true;
    return false;
}

static bool calls_runtime(const whi_unit *unit, const whi_entity *function)
{
    for (uint32_t at = function->body; at < function->last; at++) {
        const whi_token *token = whi_unit_at(unit, at);
        if (whi_is(unit, at, "<<<") || (token->size > 4 && whi_token_starts_with(token, "cuda") &&
                                        isupper((unsigned char)token->text[4]) &&
                                        whi_is(unit, at + 1, "(") && !is_defined(unit, at)))
            return true;
    }
    return false;
}

/* Without a sign of it, a function with no qualifier is device code, as it is under NVRTC. */
static bool has_host_code(const whi_unit *unit)
{
    for (const whi_entity *each = unit->entities; each < unit->entities + unit->entity_count;
         each++)
        if (is_host_function(unit, each) &&
            (whi_is(unit, each->name, "main") ||
             whi_has(unit, each->head, each->name, "__host__") || calls_runtime(unit, each)))
            return true;
    return false;
}

/* One that calls the runtime goes even if a kernel has something else of the same name. */
static void key_host_functions(const whi_unit *unit, uint32_t *keys, bool *read)
{
    for (uint32_t i = 0; i < unit->entity_count; i++)
        if (is_host_function(unit, &unit->entities[i])) {
            keys[i] = whi_name(unit, unit->entities[i].name);
            read[i] = keys[i] && calls_runtime(unit, &unit->entities[i]);
        }
}

/* `keys` becomes 0 for the entities that stay. */
static void find_needed(const whi_unit *unit, uint32_t *keys, bool *named)
{
    bool *read = named + unit->name_count;
    named[0] = true;
    for (bool grew = true; grew;) {
        grew = false;
        for (uint32_t i = unit->entity_count; i-- > 0;) {
            const whi_entity *entity = &unit->entities[i];
            if (entity->owner != WHI_NO_TOKEN || read[i] || !named[keys[i]])
                continue;
            for (uint32_t at = entity->first; at <= entity->last; at++)
                named[whi_name(unit, at)] = true;
            keys[i] = 0;
            grew = read[i] = true;
        }
    }
}

wh_status whi_prune(whi_unit *unit, bool is_first)
{
    uint32_t *keys = calloc(unit->entity_count + 1, sizeof *keys);
    bool *named = calloc(unit->name_count + unit->entity_count, sizeof *named);
    bool allocated = keys && named;
    if (allocated) {
        for (uint32_t i = 0; i < unit->entity_count; i++)
            if (unit->entities[i].owner == WHI_NO_TOKEN)
                keys[i] = key_of(unit, &unit->entities[i]);
        if (is_first && has_host_code(unit))
            key_host_functions(unit, keys, named + unit->name_count);
        for (uint32_t at = 0; is_first && at < unit->tokens.count; at++)
            if (unit->tokens.at[at].size > 4 && memcmp(unit->tokens.at[at].text, "whi_", 4) == 0)
                named[whi_name(unit, at)] = true;
        find_needed(unit, keys, named);
        /* A user's function can hold line markers, which have to stay. */
        for (uint32_t i = 0; i < unit->entity_count; i++)
            if (keys[i] && unit->marks[unit->entities[i].first].origin == WHI_FROM_USER)
                whi_erase(unit, unit->entities[i].first, unit->entities[i].last + 1);
            else if (keys[i])
                whi_edit_replace(&unit->edits, unit->entities[i].first, unit->entities[i].last,
                                 " ");
    }
    free(keys);
    free(named);
    return allocated ? WH_OK : whi_out_of_memory();
}
