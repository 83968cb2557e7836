/* Puts the marker of src/kernel/cpu/shift.h into the shifts in the program's functions. A shift is
 * left alone wherever the marker might change its meaning or keep it from compiling. */
#include "source/cpu/passes.h"
#include "source/cpu/statement.h"

#include <stdlib.h>

enum { MAY_BE_TEMPLATE = 1, MAY_BE_BIT_FIELD = 2 };
enum { LEFT, RIGHT, ASSIGN_LEFT, ASSIGN_RIGHT, NO_SHIFT };

static const struct {
    const char *sign, *marked;
} shifts[] = {[LEFT] = {"<<", "<< whi_shift() <<"},
              [RIGHT] = {">>", ">> whi_shift() >>"},
              [ASSIGN_LEFT] = {"<<=", "<<= whi_shift() ="},
              [ASSIGN_RIGHT] = {">>=", ">>= whi_shift() ="}};

typedef struct survey {
    whi_unit *unit;
    uint8_t *of_name;
    bool is_left_alone[NO_SHIFT];
} survey;

static int shift_at(const whi_unit *unit, uint32_t at)
{
    int kind = LEFT;
    while (kind < NO_SHIFT && !whi_is(unit, at, shifts[kind].sign))
        kind++;
    return kind;
}

static bool declares_bit_field(const whi_unit *unit, uint32_t colon)
{
    return whi_name(unit, colon - 1) && whi_is(unit, whi_unit_at(unit, colon)->parent, "{") &&
           !whi_is(unit, colon - 2, "; { } ? case") &&
           !whi_has(unit, whi_phrase_start(unit, colon), colon, "?");
}

static bool is_packed_attribute(const whi_unit *unit, uint32_t at)
{
    return whi_is(unit, at, "packed __packed__") &&
           whi_is(unit, whi_unit_at(unit, at)->parent - 2, "__attribute__");
}

static void survey_token(survey *found, uint32_t at)
{
    const whi_unit *unit = found->unit;
    if (whi_is(unit, at, "template"))
        for (uint32_t end = whi_find_outer(unit, at, unit->tokens.count, "{ ; ) ] }"), word = at;
             word < end; word = whi_skip(unit, word))
            found->of_name[whi_name(unit, word)] |= MAY_BE_TEMPLATE;
    if (unit->marks[at].origin != WHI_FROM_USER)
        return;
    if (whi_is(unit, at, ":") && declares_bit_field(unit, at))
        found->of_name[whi_name(unit, at - 1)] |= MAY_BE_BIT_FIELD;
    /* The marker takes its target by reference, which gcc refuses for a packed member. */
    if (is_packed_attribute(unit, at))
        found->is_left_alone[ASSIGN_LEFT] = found->is_left_alone[ASSIGN_RIGHT] = true;
    if (whi_is(unit, at, "operator") && whi_is(unit, at + 1, "<<= >>="))
        found->is_left_alone[shift_at(unit, at + 1)] = true;
}

static bool is_type_parameter(const whi_unit *unit, const whi_entity *function, uint32_t name)
{
    for (uint32_t at = function->first; name && at < function->head; at++)
        if (whi_name(unit, at) == name && !whi_is(unit, at - 1, WHI_TYPE_WORDS))
            return true;
    return false;
}

/* Such an operator would compete for the marker. */
static bool takes_any_type(const whi_unit *unit, const whi_entity *function)
{
    uint32_t end = whi_skip(unit, function->parameters);
    for (uint32_t at = function->parameters; at < end; at++) {
        if (whi_is(unit, at, "auto") || is_type_parameter(unit, function, whi_name(unit, at)))
            return true;
        if (whi_is(unit, at, "<") && whi_token_close_angle(&unit->tokens, at) < end)
            at = whi_token_close_angle(&unit->tokens, at);
    }
    return false;
}

static void survey_entity(survey *found, const whi_entity *entity)
{
    const whi_unit *unit = found->unit;
    if (entity->first < entity->head)
        found->of_name[whi_name(unit, entity->name)] |= MAY_BE_TEMPLATE;
    if (unit->marks[entity->first].origin == WHI_FROM_USER &&
        whi_is(unit, entity->name, "operator") && whi_is(unit, entity->name + 1, "<< >>") &&
        takes_any_type(unit, entity))
        found->is_left_alone[shift_at(unit, entity->name + 1)] = true;
}

/* A bit-field has no address, and a copy of it would be promoted to another type. */
static bool may_follow_bit_field(const survey *found, uint32_t sign)
{
    const whi_unit *unit = found->unit;
    uint32_t first = sign - 1;
    if (whi_is(unit, first, ")"))
        first = whi_match(unit, first);
    for (uint32_t at = first; at < sign; at++)
        if (found->of_name[whi_name(unit, at)] & MAY_BE_BIT_FIELD)
            return true;
    return false;
}

static bool needs_marker(const survey *found, uint32_t sign)
{
    const whi_unit *unit = found->unit;
    bool is_by_literal = whi_unit_at(unit, sign + 1)->kind == WHI_TOKEN_NUMBER &&
                         !whi_is(unit, sign + 2, "+ - * / %") &&
                         (whi_is(unit, sign, "<< >>") || whi_is(unit, sign + 2, "; , )"));
    return !is_by_literal && !whi_is(unit, sign - 1, "operator ...") &&
           !whi_is(unit, sign + 1, "... { >") && !may_follow_bit_field(found, sign);
}

static bool may_open_arguments(const survey *found, uint32_t at)
{
    const whi_unit *unit = found->unit;
    return whi_is(unit, at, "<") &&
           (found->of_name[whi_name(unit, at - 1)] & MAY_BE_TEMPLATE ||
            whi_is(unit, at - 1, "template static_cast const_cast reinterpret_cast"));
}

static void mark_shifts(const survey *found, uint32_t first, uint32_t end)
{
    whi_unit *unit = found->unit;
    unsigned open_angles = 0;
    for (uint32_t at = first; at < end; at = whi_skip(unit, at)) {
        int kind = shift_at(unit, at);
        if (whi_is(unit, at, "( [ {"))
            mark_shifts(found, at + 1, whi_match(unit, at));
        else if (whi_is(unit, at, ";"))
            open_angles = 0;
        else if (may_open_arguments(found, at))
            open_angles++;
        else if (open_angles && whi_is(unit, at, "> >> >>="))
            open_angles -= open_angles > 1 && kind != NO_SHIFT ? 2 : 1;
        else if (kind != NO_SHIFT && !found->is_left_alone[kind] && needs_marker(found, at))
            whi_replace(unit, at, shifts[kind].marked);
    }
}

/* The body, and a constructor's initialisers. Signatures have to match their other declarations. */
static void mark_function(const survey *found, const whi_entity *function)
{
    const whi_unit *unit = found->unit;
    mark_shifts(found, whi_find_outer(unit, function->parameters, function->body, ":"),
                function->last + 1);
}

wh_status whi_clamp_shifts(whi_unit *unit)
{
    if (!unit->tokens.balanced)
        return WH_OK;
    survey found = {unit, calloc(unit->name_count, 1)};
    if (!found.of_name)
        return whi_out_of_memory();
    const whi_entity *end = unit->entities + unit->entity_count;
    for (uint32_t at = 0; at < unit->tokens.count; at++)
        survey_token(&found, at);
    for (const whi_entity *each = unit->entities; each < end; each++)
        survey_entity(&found, each);
    found.of_name[0] = 0;
    for (const whi_entity *each = unit->entities; each < end; each++)
        if (each->kind == WHI_ENTITY_FUNCTION && each->body != WHI_NO_TOKEN &&
            unit->marks[each->first].origin == WHI_FROM_USER)
            mark_function(&found, each);
    free(found.of_name);
    return WH_OK;
}
