#include "source/cpu/effects.h"

#include "base/util.h"
#include "source/cpu/statement.h"

#include <stdlib.h>
#include <string.h>

enum { VOLATILE_ACCESS = WHI_IS_VOLATILE | WHI_SUSPENDS | WHI_CONVERGES | WHI_POLLS };

unsigned whi_effects_of(const whi_effects *effects, uint32_t first, uint32_t end)
{
    unsigned found = 0;
    for (uint32_t at = first; at < end; at++)
        found |= effects->of_token[at] | effects->of_name[whi_name(effects->unit, at)];
    return found;
}

/* Whether the call of the name at `at` is a whole statement. */
static bool result_is_dropped(const whi_unit *unit, uint32_t at)
{
    bool starts = whi_is(unit, at - 1, ")")
                      ? whi_is(unit, whi_match(unit, at - 1) - 1, "if for while")
                      : whi_is(unit, at - 1, "; { } else");
    return starts && whi_is(unit, whi_skip(unit, at + 1), ";") &&
           whi_is(unit, whi_unit_at(unit, at)->parent, "{");
}

/* `do { expected = seen; seen = atomicCAS(p, expected, ...); } while (expected != seen);` waits for
 * nobody: it turns again only when another thread has got on. */
static bool is_lock_free_retry(const whi_unit *unit, uint32_t at)
{
    uint32_t open = whi_unit_at(unit, at)->parent, close = whi_match(unit, open);
    if (!whi_is(unit, at, "atomicCAS") || !whi_is(unit, open - 1, "do") ||
        whi_skip(unit, at + 1) + 1 != close)
        return false;
    uint32_t call = whi_phrase_start(unit, at), argument = whi_find_outer(unit, at + 2, close, ",");
    uint32_t expected = whi_name(unit, open + 1), seen = whi_name(unit, open + 3);
    uint32_t left = whi_name(unit, close + 3), right = whi_name(unit, close + 5);
    return expected && seen && whi_is(unit, open + 2, "=") && whi_is(unit, open + 4, ";") &&
           whi_name(unit, call) == seen && whi_is(unit, call + 1, "=") &&
           !whi_has(unit, open, call, "continue") && whi_name(unit, argument + 1) == expected &&
           whi_is(unit, argument + 2, ",") && whi_is(unit, close + 4, "!=") &&
           whi_is(unit, close + 6, ")") &&
           ((left == expected && right == seen) || (left == seen && right == expected));
}

static unsigned own_effects(const whi_unit *unit, uint32_t at)
{
    const whi_token *token = whi_unit_at(unit, at);
    if (whi_is(unit, at, "threadIdx whi_thread_index"))
        return WHI_KNOWS_THREAD;
    if (whi_is(unit, at, "blockIdx blockDim gridDim __shared__"))
        return WHI_KNOWS_BLOCK;
    if (whi_is(unit, at, "whi_wait"))
        return WHI_SUSPENDS;
    if (whi_is(unit, at, "__activemask"))
        return WHI_CONVERGES;
    if (unit->marks[at].origin != WHI_FROM_USER)
        return 0;
    if (whi_is(unit, at, "__nanosleep"))
        return WHI_POLLS | WHI_SPINS;
    if (whi_token_starts_with(token, "__threadfence") || whi_is(unit, at, "__ldcv __ldcg"))
        return WHI_POLLS;
    if (!whi_token_starts_with(token, "atomic") || !whi_is(unit, at + 1, "("))
        return 0;
    if (result_is_dropped(unit, at) || is_lock_free_retry(unit, at))
        return WHI_CONTENDS;
    return whi_token_starts_with(token, "atomicCAS") || whi_token_starts_with(token, "atomicExch")
               ? WHI_CONTENDS | WHI_POLLS | WHI_SPINS
               : WHI_CONTENDS | WHI_POLLS;
}

/* As in `volatile int a, *s;`. */
static bool declares_pointer_later(const whi_unit *unit, uint32_t at, uint32_t last)
{
    uint32_t end = whi_find_outer(unit, at, last, "; )");
    while (whi_is(unit, end, ";") && (at = whi_find_outer(unit, at, end, ",")) < end)
        if (whi_is(unit, ++at, "* &"))
            return true;
    return false;
}

/* A thread's own volatile scalar only keeps the optimiser away. */
static bool is_shared_volatile(const whi_unit *unit, const whi_entity *entity, uint32_t at)
{
    if (!whi_is(unit, at, "volatile") || whi_is(unit, at - 1, "asm __asm __asm__"))
        return false;
    uint32_t first = whi_phrase_start(unit, at), end = whi_find(unit, at, entity->last, "= ; , )");
    bool is_array_parameter = whi_is(unit, first - 1, "(") && whi_has(unit, at, end, "[");
    return entity->kind != WHI_ENTITY_FUNCTION || is_array_parameter ||
           whi_has(unit, first, end, "* & < __shared__ static typedef using") ||
           declares_pointer_later(unit, at, entity->last);
}

static void mark_name(whi_effects *effects, uint32_t declared, uint32_t first, uint32_t end,
                      unsigned more)
{
    for (uint32_t at = first; at < end; at++)
        if (at != declared && whi_name(effects->unit, at) == whi_name(effects->unit, declared))
            effects->of_token[at] |= (uint16_t)more;
}

static void mark_uses(whi_effects *effects, uint32_t declared, uint32_t end)
{
    mark_name(effects, declared, declared, end, VOLATILE_ACCESS);
}

/* A class's functions can use a member that is declared below them. */
static void mark_uses_of_entity(whi_effects *effects, const whi_entity *entity, uint32_t name)
{
    const whi_unit *unit = effects->unit;
    uint32_t first = entity->owner == WHI_NO_TOKEN ? name : unit->entities[entity->owner].body;
    mark_name(effects, name, first, unit->tokens.count, VOLATILE_ACCESS);
}

/* As in `volatile int *s(p);`, which outside a function would declare one. */
static void mark_constructed(whi_effects *effects, const whi_entity *function, uint32_t type,
                             uint32_t end)
{
    const whi_unit *unit = effects->unit;
    bool is_in_value = false;
    for (uint32_t at = type + 1; at < end && !whi_is(unit, at, ")"); at = whi_skip(unit, at)) {
        is_in_value = whi_is(unit, at, "=") || (is_in_value && !whi_is(unit, at, ","));
        if (!is_in_value && whi_name(unit, at) && whi_is(unit, at + 1, "("))
            mark_uses(effects, at, function->last);
    }
}

/* Marks the later uses of whatever is declared with the volatile type or value at `at`. */
static void follow_volatile(whi_effects *effects, const whi_entity *entity, uint32_t at)
{
    const whi_unit *unit = effects->unit;
    uint32_t cursor = whi_phrase_start(unit, at), end = entity->last + 1;
    uint32_t open = whi_unit_at(unit, at)->parent;
    bool is_in_lambda_head = whi_is(unit, open - 1, "]") && whi_is(unit, open, "(") &&
                             whi_lambda_body(unit, whi_match(unit, open - 1)) != WHI_NO_TOKEN;
    if (entity->kind == WHI_ENTITY_FUNCTION && (open == entity->parameters || is_in_lambda_head)) {
        end = whi_parameter_end(unit, at, whi_match(unit, open));
        cursor = at;
    } else {
        while (cursor > entity->first && whi_is(unit, cursor - 1, "( ["))
            cursor = whi_phrase_start(unit, cursor - 1);
        if (cursor < entity->head && entity->head <= at) /* past `private:` or `template <...>` */
            cursor = entity->head;
        end = whi_find_outer(unit, cursor, end, ";");
        bool is_in_value = whi_has(unit, cursor, at, "= [");
        if (!whi_starts_declaration(unit, cursor) ||
            (is_in_value && !whi_has(unit, cursor, at, "auto using")))
            return;
        if (entity->kind == WHI_ENTITY_FUNCTION && at > entity->body && !is_in_value)
            mark_constructed(effects, entity, at, end);
    }
    for (uint32_t name; (name = whi_next_declared(unit, &cursor, end)) < end;)
        if (name != at && entity->kind == WHI_ENTITY_FUNCTION)
            mark_uses(effects, name, entity->last);
        else if (name != at)
            mark_uses_of_entity(effects, entity, name);
}

static void find_volatiles(whi_effects *effects, const whi_entity *entity)
{
    const whi_unit *unit = effects->unit;
    for (uint32_t at = entity->first; at <= entity->last; at++) {
        if (is_shared_volatile(unit, entity, at))
            effects->of_token[at] |= VOLATILE_ACCESS;
        if (!(effects->of_token[at] & WHI_IS_VOLATILE))
            continue;
        follow_volatile(effects, entity, at);
        if (entity->kind == WHI_ENTITY_FUNCTION && at < entity->name) /* it returns one */
            mark_uses_of_entity(effects, entity, entity->name);
    }
}

/* Of the program's entities between two tokens. Functions use what the others declare. */
static void find_volatiles_within(whi_effects *effects, uint32_t first, uint32_t last)
{
    static const whi_entity_kind kinds[] = {WHI_ENTITY_OTHER, WHI_ENTITY_FUNCTION};
    const whi_unit *unit = effects->unit;
    const whi_entity *end = unit->entities + unit->entity_count;
    for (size_t i = 0; i < WHI_COUNT(kinds); i++)
        for (const whi_entity *each = unit->entities; each < end; each++)
            if (each->kind == kinds[i] && first <= each->first && each->last <= last &&
                unit->marks[each->first].origin == WHI_FROM_USER)
                find_volatiles(effects, each);
}

/* A template that is ever given something volatile may have that in any of its type parameters. */
static void find_volatile_instances(whi_effects *effects, const whi_entity *entity)
{
    const whi_unit *unit = effects->unit;
    bool is_given = false;
    for (uint32_t at = entity->name + 1; at < unit->tokens.count && !is_given; at++)
        if (whi_name(unit, at) == whi_name(unit, entity->name)) {
            uint32_t open = whi_find(unit, at, unit->tokens.count, "( ;");
            is_given =
                whi_effects_of(effects, at + 1, whi_skip(unit, open - !whi_is(unit, open, "("))) &
                WHI_IS_VOLATILE;
        }
    for (uint32_t at = entity->first; is_given && at < entity->head; at++)
        if (whi_is(unit, at, "class typename") && whi_name(unit, at + 1))
            mark_uses(effects, at + 1, entity->last);
    if (is_given)
        find_volatiles_within(effects, entity->first, entity->last);
}

static bool add(uint16_t *to, unsigned more)
{
    bool grows = more & ~*to;
    *to |= (uint16_t)more;
    return grows;
}

static bool pass_to_names(whi_effects *effects, const whi_entity *entity)
{
    const whi_unit *unit = effects->unit;
    bool grew = false;
    if (whi_name(unit, entity->name))
        grew = add(&effects->of_name[whi_name(unit, entity->name)], entity->effects);
    if (entity->kind == WHI_ENTITY_FUNCTION)
        return grew;
    uint32_t cursor = entity->body == WHI_NO_TOKEN ? entity->head : entity->body;
    for (uint32_t name; (name = whi_next_declared(unit, &cursor, entity->last)) < entity->last;)
        grew |= add(&effects->of_name[whi_name(unit, name)], entity->effects);
    return grew;
}

static void spread(whi_effects *effects)
{
    whi_unit *unit = effects->unit;
    for (bool grew = true; grew;) {
        grew = false;
        for (whi_entity *entity = unit->entities; entity < unit->entities + unit->entity_count;
             entity++) {
            if (unit->marks[entity->first].origin == WHI_FROM_SYSTEM)
                continue;
            entity->effects =
                whi_effects_of(effects, entity->first, entity->last + 1) & ~WHI_IS_VOLATILE;
            if (entity->effects && !whi_is_kernel(unit, entity))
                grew |= pass_to_names(effects, entity);
        }
    }
}

/* A call of a named lambda has the effects of its body. */
static void follow_lambdas(whi_effects *effects, const whi_entity *function)
{
    const whi_unit *unit = effects->unit;
    for (uint32_t at = function->body; at < function->last; at++) {
        if (!whi_is(unit, at + 1, "=") || !whi_name(unit, at))
            continue;
        uint32_t body = whi_lambda_body(unit, at + 2);
        if (body != WHI_NO_TOKEN)
            mark_name(effects, at, whi_match(unit, body), function->last,
                      whi_effects_of(effects, body, whi_match(unit, body)) & ~WHI_IS_VOLATILE);
    }
}

static void find_waits(whi_effects *effects, const whi_entity *function)
{
    const whi_unit *unit = effects->unit;
    for (uint32_t at = function->body; at < function->last; at++) {
        whi_statement loop;
        if (whi_is(unit, at, "goto") ||
            (whi_is(unit, at, "for while do") && whi_statement_read(unit, at, &loop) &&
             whi_effects_of(effects, at, loop.end) & WHI_POLLS))
            effects->of_token[at] |= WHI_SUSPENDS | WHI_WAITS;
    }
}

static bool address_is_taken(const whi_unit *unit, const whi_entity *function)
{
    for (uint32_t at = function->last; at < unit->tokens.count; at++)
        if (whi_name(unit, at) == whi_name(unit, function->name)) {
            uint32_t last =
                whi_is(unit, at + 1, "<") ? whi_token_close_angle(&unit->tokens, at + 1) : at;
            if (whi_is(unit, at - 1, "= & , ( { ? : :: < return") &&
                whi_is(unit, last + 1, "; , ) } : > >>"))
                return true;
        }
    return false;
}

static bool is_users_function(const whi_unit *unit, const whi_entity *entity)
{
    return entity->kind == WHI_ENTITY_FUNCTION && entity->body != WHI_NO_TOKEN &&
           unit->marks[entity->first].origin == WHI_FROM_USER;
}

static bool is_users_template(const whi_unit *unit, const whi_entity *entity)
{
    return entity->first < entity->head && entity->body != WHI_NO_TOKEN &&
           whi_name(unit, entity->name) && unit->marks[entity->first].origin == WHI_FROM_USER;
}

static bool has_converging_functor(const whi_unit *unit)
{
    for (const whi_entity *each = unit->entities; each < unit->entities + unit->entity_count;
         each++)
        if (is_users_function(unit, each) && each->effects & WHI_CONVERGES &&
            whi_is(unit, each->name, "operator") && whi_is(unit, each->name + 1, "("))
            return true;
    return false;
}

static bool names_function(const whi_unit *unit, uint32_t at)
{
    for (const whi_entity *each = unit->entities; each < unit->entities + unit->entity_count;
         each++)
        if (each->kind == WHI_ENTITY_FUNCTION && whi_name(unit, each->name) == whi_name(unit, at) &&
            unit->marks[each->first].origin != WHI_FROM_SYSTEM)
            return true;
    return false;
}

/* Any call of something other than a function may be a functor's. */
static void mark_functor_calls(whi_effects *effects)
{
    const whi_unit *unit = effects->unit;
    for (const whi_entity *each = unit->entities; each < unit->entities + unit->entity_count;
         each++)
        for (uint32_t at = each->body; is_users_function(unit, each) && at < each->last; at++)
            if (whi_is(unit, at + 1, "(") &&
                (whi_name(unit, at)
                     ? !names_function(unit, at)
                     : whi_is(unit, at, ") ] }") && !whi_is(unit, at - 1, WHI_TYPE_WORDS " *")))
                effects->of_token[at + 1] |= WHI_SUSPENDS | WHI_CONVERGES;
}

static bool is_template_argument(const whi_token *name, const char *const *instances)
{
    for (; *instances; instances++)
        for (const char *at = strchrnul(*instances, '<'); *at;) {
            size_t size = strcspn(at, " \t<>(),&:");
            if (size == name->size && memcmp(at, name->text, size) == 0)
                return true;
            at += size ? size : 1;
        }
    return false;
}

static bool runs_unnamed(const whi_unit *unit, const whi_entity *function,
                         const char *const *instances)
{
    bool is_constructor =
        function->owner != WHI_NO_TOKEN &&
        whi_name(unit, function->name) == whi_name(unit, unit->entities[function->owner].name);
    if (is_constructor || whi_is(unit, function->name, "operator"))
        return true;
    return !whi_is_kernel(unit, function) &&
           (address_is_taken(unit, function) ||
            is_template_argument(whi_unit_at(unit, function->name), instances));
}

static unsigned ambient_effects(const whi_effects *effects, const whi_entity *entity,
                                const char *const *instances)
{
    const whi_unit *unit = effects->unit;
    if (is_users_function(unit, entity))
        return entity->effects && runs_unnamed(unit, entity, instances) ? entity->effects : 0;
    /* A member's default value is found in a constructor. */
    bool is_member = entity->kind == WHI_ENTITY_OTHER && entity->owner != WHI_NO_TOKEN &&
                     unit->marks[entity->first].origin == WHI_FROM_USER;
    uint32_t value = is_member ? whi_find(unit, entity->head, entity->last, "= {") : entity->last;
    return whi_effects_of(effects, value, entity->last) & ~WHI_IS_VOLATILE;
}

wh_status whi_effects_find(whi_unit *unit, const char *const *instances, whi_effects *effects)
{
    *effects = (whi_effects){unit, calloc(unit->name_count, sizeof(uint16_t)),
                             calloc(unit->tokens.count + 1, sizeof(uint16_t))};
    if (!effects->of_name || !effects->of_token)
        return whi_out_of_memory();
    for (uint32_t at = 0; at < unit->tokens.count; at++)
        if (whi_name(unit, at) || whi_is(unit, at, "__shared__"))
            effects->of_token[at] = (uint16_t)own_effects(unit, at);

    const whi_entity *entities = unit->entities;
    find_volatiles_within(effects, 0, unit->tokens.count);
    for (uint32_t i = unit->entity_count; i-- > 0;) /* callers first */
        if (is_users_template(unit, &entities[i]))
            find_volatile_instances(effects, &entities[i]);
    spread(effects);
    if (has_converging_functor(unit))
        mark_functor_calls(effects);
    for (uint32_t i = 0; i < unit->entity_count; i++) {
        if (!is_users_function(unit, &entities[i]) ||
            whi_is(unit, entities[i].body + 1, WHI_WHOLE_BLOCK))
            continue;
        follow_lambdas(effects, &entities[i]);
        if (entities[i].effects & WHI_POLLS)
            find_waits(effects, &entities[i]);
    }
    spread(effects);
    for (uint32_t i = 0; i < unit->entity_count; i++)
        effects->ambient |= ambient_effects(effects, &entities[i], instances);
    return WH_OK;
}

void whi_effects_free(whi_effects *effects)
{
    free(effects->of_name);
    free(effects->of_token);
}
