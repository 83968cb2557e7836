/* Divides a unit into declarations, by brackets and a few keywords alone. */
#include "source/cpu/unit.h"

/* Steps over a name's template arguments too. */
static uint32_t skip_word(const whi_unit *unit, uint32_t at, uint32_t end)
{
    if (whi_name(unit, at) && whi_is(unit, at + 1, "<")) {
        uint32_t close = whi_token_close_angle(&unit->tokens, at + 1);
        if (close < end)
            return close + 1;
    }
    return whi_skip(unit, at);
}

uint32_t whi_parameter_end(const whi_unit *unit, uint32_t first, uint32_t end)
{
    while (first < end && !whi_is(unit, first, ","))
        first = skip_word(unit, first, end);
    return first < end ? first : end;
}

uint32_t whi_next_declared(const whi_unit *unit, uint32_t *cursor, uint32_t end)
{
    for (uint32_t at = *cursor; at < end; at = skip_word(unit, at, end)) {
        uint32_t name = at;
        if (whi_is(unit, at, "(") && whi_is(unit, at + 1, "* &"))
            name = whi_find_outer(unit, at + 1, whi_match(unit, at), "[") - 1;
        else if (at + 1 < end &&
                 !whi_is(unit, skip_word(unit, at, end), ", ; = [ { ) : __attribute__"))
            continue;
        if (whi_name(unit, name) && !whi_is(unit, name - 1, "struct class union")) {
            *cursor = whi_find_outer(unit, at, end, ",");
            return name;
        }
    }
    return *cursor = end;
}

static uint32_t skip_template_heads(const whi_unit *unit, uint32_t at, uint32_t end)
{
    while (whi_is(unit, at, "template") && whi_is(unit, at + 1, "<")) {
        uint32_t close = whi_token_close_angle(&unit->tokens, at + 1);
        if (close >= end)
            break;
        at = close + 1;
    }
    return at;
}

/* The name in `(name)(...)`, or in `(&name(...))[4]`, which returns an array. */
static uint32_t bracketed_function(const whi_unit *unit, uint32_t open)
{
    uint32_t name = open + 1 + whi_is(unit, open + 1, "* &");
    bool is_there = whi_is(unit, open, "(") && whi_name(unit, name) &&
                    !whi_is(unit, open - 1, "decltype __typeof__ static_assert") &&
                    (name > open + 1 ? whi_is(unit, name + 1, "(")
                                     : whi_is(unit, name + 1, ")") && whi_is(unit, name + 2, "("));
    return is_there ? name : WHI_NO_TOKEN;
}

/* Reads up to the parameters of a function, the body of a class, or whatever shows it is neither.
 */
static uint32_t read_head(const whi_unit *unit, whi_entity *entity, uint32_t end)
{
    uint32_t at = entity->head, key = WHI_NO_TOKEN, name = WHI_NO_TOKEN;
    for (; at < end && !whi_is(unit, at, "; = { :"); at = skip_word(unit, at, end)) {
        if (bracketed_function(unit, at) != WHI_NO_TOKEN) {
            entity->kind = WHI_ENTITY_FUNCTION;
            entity->name = bracketed_function(unit, at);
            entity->parameters = whi_find(unit, entity->name, end, "(");
            return at;
        }
        bool is_operator = whi_is(unit, at, "operator");
        uint32_t next = is_operator ? whi_find(unit, at + 2, end, "(") : skip_word(unit, at, end);
        if (is_operator ||
            (whi_name(unit, at) && whi_is(unit, next, "(") && !whi_is(unit, next + 1, "* &") &&
             bracketed_function(unit, next) == WHI_NO_TOKEN)) {
            entity->kind = WHI_ENTITY_FUNCTION;
            entity->name = at;
            entity->parameters = next;
            return next;
        }
        if (whi_is(unit, at, "struct class union") && !whi_is(unit, at - 1, "enum"))
            key = at;
        else if (whi_name(unit, at) && name == WHI_NO_TOKEN && key != WHI_NO_TOKEN)
            name = at;
    }
    if (key != WHI_NO_TOKEN && whi_is(unit, at, "{ :")) {
        entity->kind = WHI_ENTITY_CLASS;
        entity->name = name;
    }
    return at;
}

static whi_entity read_entity(const whi_unit *unit, uint32_t first, uint32_t end)
{
    whi_entity entity = {
        WHI_ENTITY_OTHER, first,        end - 1,     skip_template_heads(unit, first, end),
        WHI_NO_TOKEN,     WHI_NO_TOKEN, WHI_NO_TOKEN};
    bool in_initialisers = false;
    for (uint32_t at = read_head(unit, &entity, end); at < end; at = whi_skip(unit, at)) {
        if (whi_is(unit, at, ";")) {
            entity.last = at;
            break;
        }
        in_initialisers |= whi_is(unit, at, ":");
        if (!whi_is(unit, at, "{") || entity.kind == WHI_ENTITY_OTHER ||
            entity.body != WHI_NO_TOKEN)
            continue;
        if (entity.kind == WHI_ENTITY_CLASS) {
            entity.body = at;
        } else if (!in_initialisers || whi_is(unit, at - 1, ") } ...")) {
            entity.body = at;
            entity.last = whi_match(unit, at);
            break;
        }
    }
    return entity;
}

static bool is_linkage(const whi_unit *unit, uint32_t at)
{
    return whi_is(unit, at, "extern") && whi_unit_at(unit, at + 1)->kind == WHI_TOKEN_STRING;
}

/* The { of a namespace or a linkage block that starts here, or `end`. */
static uint32_t scope_opened(const whi_unit *unit, uint32_t at, uint32_t end)
{
    if (is_linkage(unit, at))
        at += 2;
    else if (whi_is(unit, at + whi_is(unit, at, "inline"), "namespace"))
        at = whi_find_outer(unit, at, end, "{ ;");
    else
        return end;
    return whi_is(unit, at, "{") ? at : end;
}

static void outline(const whi_unit *unit, uint32_t open, uint32_t owner, bool c_linkage,
                    whi_text *list)
{
    uint32_t end = open == WHI_NO_TOKEN ? unit->tokens.count : whi_match(unit, open);
    for (uint32_t at = open + 1; at < end;) {
        bool is_c = is_linkage(unit, at) ? whi_is(unit, at + 1, "\"C\"") : c_linkage;
        uint32_t scope = scope_opened(unit, at, end);
        if (scope < end) {
            outline(unit, scope, owner, is_c, list);
            at = whi_skip(unit, scope);
        } else if (whi_is(unit, at, "; : public private protected")) {
            at++;
        } else {
            whi_entity entity = read_entity(unit, at, end);
            entity.owner = owner;
            entity.has_c_linkage = is_c;
            uint32_t index = (uint32_t)(list->size / sizeof entity);
            whi_text_append(list, &entity, sizeof entity);
            if (entity.kind == WHI_ENTITY_CLASS && entity.body != WHI_NO_TOKEN)
                outline(unit, entity.body, index, false, list);
            at = entity.last + 1;
        }
    }
}

wh_status whi_unit_outline(whi_unit *unit)
{
    whi_text list = {0};
    outline(unit, WHI_NO_TOKEN, WHI_NO_TOKEN, false, &list);
    unit->entities = (whi_entity *)(void *)list.data;
    unit->entity_count = (uint32_t)(list.size / sizeof(whi_entity));
    return whi_text_check(&list);
}

bool whi_is_kernel(const whi_unit *unit, const whi_entity *entity)
{
    return entity->kind == WHI_ENTITY_FUNCTION && entity->owner == WHI_NO_TOKEN &&
           whi_has(unit, entity->head, entity->name, "__global__");
}
