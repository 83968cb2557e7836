#include "source/cpu/passes.h"
#include "source/cpu/statement.h"

#define INLINE_WORDS "inline __inline __inline__ __forceinline__"

static const whi_entity *function_round(const whi_unit *unit, uint32_t at)
{
    for (uint32_t i = 0; i < unit->entity_count; i++)
        if (unit->entities[i].kind == WHI_ENTITY_FUNCTION && unit->entities[i].body < at &&
            at < unit->entities[i].last)
            return &unit->entities[i];
    return NULL;
}

/* Whether an earlier `extern __shared__` in the same scope has declared this name. */
static bool is_redeclared(const whi_unit *unit, uint32_t first, uint32_t name)
{
    uint32_t scope = whi_unit_at(unit, first)->parent;
    for (uint32_t at = scope + 1; at < first; at = whi_skip(unit, at))
        if (whi_name(unit, at) == whi_name(unit, name) &&
            whi_has(unit, whi_phrase_start(unit, at), at, "__shared__"))
            return true;
    return false;
}

static bool mentions(const whi_unit *unit, uint32_t at, uint32_t name)
{
    return whi_name(unit, at) == whi_name(unit, name) && !whi_is(unit, at - 1, ". -> ::");
}

static bool may_be_declared(const whi_unit *unit, uint32_t at)
{
    uint32_t first = whi_phrase_start(unit, at), item = first;
    for (uint32_t comma; (comma = whi_find_outer(unit, item, at, ",")) < at;)
        item = comma + 1;
    return whi_starts_declaration(unit, first) && !whi_has(unit, item, at, "=");
}

/* A local reference would need capturing by lambdas, and could not be jumped over. Where that
 * matters, and the name means nothing else, each use spells the buffer out instead. */
static bool spell_out_uses(whi_unit *unit, const whi_entity *function, uint32_t name)
{
    uint32_t end = whi_match(unit, whi_unit_at(unit, name)->parent);
    bool matters = whi_has(unit, function->body, name, "goto switch");
    for (uint32_t at = name + 1; at < end; at++) {
        if (mentions(unit, at, name) && may_be_declared(unit, at))
            return false;
        matters |= whi_lambda_body(unit, at) != WHI_NO_TOKEN;
    }
    for (uint32_t at = name + 1; matters && at < end; at++)
        if (mentions(unit, at, name)) {
            const whi_token *token = whi_unit_at(unit, name);
            unit->marks[at].replaced = true;
            whi_edit_replace(&unit->edits, at, at, "(*(whi_type_%u_%.*s *)whi_dynamic_shared)",
                             name, (int)token->size, token->text);
        }
    return matters;
}

/* `extern __shared__ T name[];` becomes a typedef, and a reference to the block's one buffer. */
static void lower_dynamic_shared(whi_unit *unit, uint32_t first, uint32_t end)
{
    whi_edit_before(&unit->edits, first, " typedef ");
    for (uint32_t at = first; at < end; at = whi_skip(unit, at))
        if (whi_is(unit, at, "alignas __attribute__"))
            whi_erase(unit, at, whi_skip(unit, at + 1));
        else if (whi_is(unit, at, "extern __shared__") ||
                 whi_unit_at(unit, at)->kind == WHI_TOKEN_STRING)
            whi_erase(unit, at, at + 1);

    const whi_entity *function = function_round(unit, first);
    for (uint32_t cursor = first, name; (name = whi_next_declared(unit, &cursor, end)) < end;) {
        const whi_token *token = whi_unit_at(unit, name);
        whi_edit_before(&unit->edits, name, "whi_type_%u_", name);
        if (is_redeclared(unit, first, name) || (function && spell_out_uses(unit, function, name)))
            continue;
        int size = (int)token->size;
        whi_edit_after(&unit->edits, end, " %s whi_type_%u_%.*s &%.*s",
                       function ? "" : "static thread_local", name, size, token->text, size,
                       token->text);
        if (!function) /* a symbol like this does not count as static shared memory */
            whi_edit_after(&unit->edits, end, " __asm__(\"whi_dynamic_%u\")", name);
        whi_edit_after(&unit->edits, end, " = *(whi_type_%u_%.*s *)whi_dynamic_shared; ", name,
                       size, token->text);
    }
}

static void lower_shared(whi_unit *unit, uint32_t at)
{
    uint32_t first = whi_phrase_start(unit, at);
    uint32_t end = whi_find_outer(unit, at, unit->tokens.count, "; }");
    while (whi_has(unit, first, at, ":")) /* a label */
        first = whi_find(unit, first, at, ":") + 1;
    if (whi_has(unit, first, end, "extern") && whi_is(unit, end, ";")) {
        lower_dynamic_shared(unit, first, end);
    } else if (whi_is(unit, at + 1, "alignas")) { /* which has to stand before any specifier */
        whi_erase(unit, at, at + 1);
        whi_edit_after(&unit->edits, whi_match(unit, at + 2), " thread_local ");
    } else {
        whi_replace(unit, at, "thread_local");
    }
}

/* Assembly is an error only if a kernel reaches it: headers hold much that is never called. */
static void lower_assembly(whi_unit *unit, uint32_t at)
{
    uint32_t open = at + 1 + whi_is(unit, at + 1, "volatile __volatile__");
    if (!whi_is(unit, open, "(") || whi_match(unit, open) == WHI_NO_TOKEN ||
        !function_round(unit, at))
        return;
    bool is_empty = whi_is(unit, open + 1, "\"\"") && whi_is(unit, open + 2, ": :: )");
    whi_replace(unit, at, is_empty ? "whi_compiler_barrier()" : "whi_inline_ptx()");
    whi_erase(unit, at, whi_skip(unit, open));
}

static void refuse(whi_unit *unit, uint32_t at, const char *feature)
{
    uint32_t first = whi_phrase_start(unit, at);
    while (whi_is(unit, first - 1, "( ["))
        first = whi_phrase_start(unit, first - 1);
    whi_edit_before(&unit->edits, first,
                    " static_assert(false, \"%s cannot run on the cpu device\"); ", feature);
}

/* Whether a name is plainly used whole in an expression: not declared, and with no member. */
static bool is_operand(const whi_unit *unit, uint32_t at)
{
    bool is_argument =
        whi_is(unit, at - 1, ",") && whi_is(unit, whi_unit_at(unit, at)->parent, "(");
    return (is_argument || whi_is(unit, at - 1, "( = ? : return")) &&
           whi_is(unit, at + 1, ") , ; :");
}

/* The device library has these two for a program that has not included them. */
static bool needs_stand_in(const whi_unit *unit, uint32_t at)
{
    if (!whi_is(unit, at, "std") || !whi_is(unit, at + 1, "::") ||
        !whi_is(unit, at + 2, "move forward") ||
        (whi_is(unit, at - 1, "::") && whi_name(unit, at - 2)))
        return false;
    for (const whi_entity *each = unit->entities; each < unit->entities + unit->entity_count;
         each++)
        if (whi_name(unit, each->name) == whi_name(unit, at + 2) && each->owner == WHI_NO_TOKEN &&
            unit->marks[each->first].origin == WHI_FROM_SYSTEM)
            return false;
    return true;
}

static void lower_token(whi_unit *unit, uint32_t at)
{
    bool is_users = unit->marks[at].origin == WHI_FROM_USER;
    if (whi_is(unit, at, "__shared__")) {
        lower_shared(unit, at);
    } else if (whi_is(unit, at, "__global__ __device__ __host__ __constant__ register")) {
        whi_erase(unit, at, at + 1);
    } else if (whi_is(unit, at, "__forceinline__")) {
        bool repeats =
            whi_has(unit, whi_phrase_start(unit, at), whi_find(unit, at, unit->tokens.count, "( ;"),
                    "inline __inline __inline__");
        whi_replace(unit, at, repeats ? " " : "inline");
    } else if (whi_is(unit, at, "__noinline__") && !whi_is(unit, at - 1, "( ,")) {
        whi_replace(unit, at, "__attribute__((noinline))");
    } else if (whi_is(unit, at, "__launch_bounds__")) {
        whi_erase(unit, at, whi_skip(unit, at + 1));
    } else if (!is_users) {
        return;
    } else if (whi_is(unit, at, "asm __asm __asm__")) {
        lower_assembly(unit, at);
    } else if (whi_is(unit, at, "switch")) {
        whi_mend_cases(unit, at);
    } else if (needs_stand_in(unit, at)) {
        whi_replace(unit, at, "whi");
    } else if (whi_is(unit, at, "<<<") && !whi_is(unit, at - 1, "operator")) {
        refuse(unit, at, "dynamic parallelism (a kernel launching a kernel)");
    } else if (whi_is(unit, at, "wmma") && whi_is(unit, at + 1, ":: ;")) {
        refuse(unit, at, "tensor core code (wmma)");
    } else if (whi_is(unit, at, "threadIdx blockIdx blockDim gridDim") && is_operand(unit, at)) {
        whi_edit_before(&unit->edits, at, " whi_value_of(");
        whi_edit_after(&unit->edits, at, ")");
    }
}

/* Two things that nvcc lets pass and gcc does not: static overloads inside `extern "C"`, and
 * running off the end of a function whose result nobody reads. */
static void forgive(whi_unit *unit, const whi_entity *function)
{
    if (function->has_c_linkage && function->first == function->head &&
        whi_has(unit, function->head, function->name, "static") && !whi_is_kernel(unit, function)) {
        whi_edit_before(&unit->edits, function->first, " extern \"C++\" { ");
        whi_edit_after(&unit->edits, function->last, " } ");
    }
    if (function->body != WHI_NO_TOKEN &&
        whi_is(unit, function->name - 1, "bool char short int long unsigned float double *") &&
        !whi_has(unit, function->head, function->name, "auto"))
        whi_edit_before(&unit->edits, function->last, " return 0; ");
}

/* Being inline, a function is compiled only where it is used. */
static void lower_function(whi_unit *unit, const whi_entity *function, whi_schedule schedule)
{
    uint32_t head = function->head, name = function->name;
    if (function->body == WHI_NO_TOKEN)
        return;
    uint32_t qualifier = whi_find(unit, head, name, "__global__ __device__");
    if (qualifier == name || whi_is(unit, qualifier + 1, "[") /* an attribute must come first */ ||
        whi_has(unit, head, name, INLINE_WORDS " __noinline__ noinline"))
        return;
    bool is_kernel = whi_is_kernel(unit, function);
    whi_replace(unit, qualifier,
                !is_kernel                ? "inline"
                : schedule == WHI_BY_LOOP ? "inline __attribute__((always_inline))"
                                          : "inline __attribute__((noinline))");
}

/* The host may read or write a variable that the optimiser sees no use for. */
static void lower_variable(whi_unit *unit, const whi_entity *variable)
{
    uint32_t end = whi_find_outer(unit, variable->head, variable->last, "= {");
    uint32_t word = whi_find_outer(unit, variable->head, end, "static __device__ __constant__");
    if (word < end && whi_has(unit, variable->head, end, "static const constexpr") &&
        !whi_has(unit, variable->first, end, "__shared__ template extern"))
        whi_edit_before(&unit->edits, word, " __attribute__((used)) ");
}

void whi_lower(const whi_effects *effects)
{
    whi_unit *unit = effects->unit;
    for (uint32_t i = 0; i < unit->entity_count; i++) {
        const whi_entity *entity = &unit->entities[i];
        if (unit->marks[entity->first].origin != WHI_FROM_USER)
            continue;
        if (entity->kind == WHI_ENTITY_FUNCTION)
            forgive(unit, entity);
        if (entity->owner == WHI_NO_TOKEN && entity->kind == WHI_ENTITY_FUNCTION)
            lower_function(unit, entity, whi_schedule_of(effects, entity));
        else if (entity->owner == WHI_NO_TOKEN)
            lower_variable(unit, entity);
        /* While a fiber waits, others write through their own copies of a restricted pointer. */
        if ((entity->effects | effects->ambient) & WHI_SUSPENDS)
            for (uint32_t at = entity->first; at < entity->last; at++)
                if (whi_is(unit, at, "__restrict __restrict__"))
                    whi_erase(unit, at, at + 1);
    }
    for (uint32_t at = 0; at < unit->tokens.count; at++)
        if (!unit->marks[at].replaced)
            lower_token(unit, at);
}
