#include "source/cpu/passes.h"

#include <ctype.h>
#include <string.h>

typedef struct table {
    const whi_effects *effects;
    const whi_unit *unit;
    whi_text *out;
    unsigned count;
} table;

static bool is_generic(const whi_entity *kernel)
{
    return kernel->head > kernel->first + 3; /* longer than `template <>` */
}

static void spell(const whi_unit *unit, uint32_t first, uint32_t end, whi_text *out)
{
    whi_tokens_spell(&unit->tokens, first, end, out);
}

/* Appends "a::b::" for the named namespaces round a token. */
static void spell_scope(const whi_unit *unit, uint32_t at, whi_text *out)
{
    uint32_t open = whi_unit_at(unit, at)->parent;
    if (open == WHI_NO_TOKEN)
        return;
    spell_scope(unit, open, out);
    uint32_t name = whi_find(unit, whi_phrase_start(unit, open), open, "namespace") + 1;
    if (name < open) {
        spell(unit, name, open, out);
        whi_text_add(out, "::");
    }
}

static void spell_name(const whi_unit *unit, const whi_entity *kernel, whi_text *out)
{
    uint32_t first = kernel->name;
    while (whi_is(unit, first - 1, "::") && whi_name(unit, first - 2))
        first -= 2;
    spell_scope(unit, first, out);
    spell(unit, first, kernel->parameters, out);
}

static void spell_parameter_names(const whi_unit *unit, const whi_entity *kernel, whi_text *out)
{
    uint32_t close = whi_match(unit, kernel->parameters);
    for (uint32_t first = kernel->parameters + 1, end; first < close; first = end + 1) {
        end = whi_parameter_end(unit, first, close);
        uint32_t cursor = first, name = whi_next_declared(unit, &cursor, end);
        if (whi_has(unit, first, end, "..."))
            return;
        if (name < end && name > first + whi_is(unit, first, "const") &&
            !whi_is(unit, name - 1, "::"))
            spell(unit, name, name + 1, out);
        whi_text_add(out, ",");
    }
}

/* The kernel's type picks one of several overloads. It is spelled in the kernel's own namespace. */
static void spell_type(const table *entries, const whi_entity *kernel, const char *scope)
{
    const whi_unit *unit = entries->unit;
    if (*scope)
        whi_text_printf(entries->out, "namespace %swhi_own {", scope);
    whi_text_printf(entries->out, " typedef void whi_kernel_%u(", entries->count);
    uint32_t close = whi_match(unit, kernel->parameters);
    for (uint32_t first = kernel->parameters + 1, end; first < close; first = end + 1) {
        end = whi_parameter_end(unit, first, close);
        spell(unit, first, whi_find_outer(unit, first, end, "="), entries->out);
        whi_text_add(entries->out, end < close ? ", " : "");
    }
    whi_text_add(entries->out, *scope ? "); }\n" : ");\n");
}

/* The limit may depend on the kernel's template arguments, so a template of its own gives it. */
static void spell_bounds(const table *entries, const whi_entity *kernel, const char *scope)
{
    const whi_unit *unit = entries->unit;
    uint32_t open = whi_find_outer(unit, kernel->head, kernel->body, "__launch_bounds__") + 1;
    whi_text_printf(entries->out, "namespace %swhi_own { ", scope);
    if (is_generic(kernel))
        spell(unit, kernel->first, kernel->head, entries->out);
    whi_text_printf(entries->out, " constexpr unsigned whi_bounds_%u() { return whi_first",
                    entries->count);
    spell(unit, open, whi_skip(unit, open), entries->out);
    whi_text_add(entries->out, "; } }\n");
}

static void spell_call_of_bounds(const table *entries, const whi_entity *definition,
                                 const char *scope, const char *name)
{
    whi_text_printf(entries->out, "%swhi_own::whi_bounds_%u%s()", scope, entries->count,
                    is_generic(definition) ? strchr(name, '<') : "");
}

/* `typed` is the declaration whose parameters give the kernel's type, if that is needed. */
static void add_entry(table *entries, const char *name, const whi_entity *definition,
                      const whi_entity *typed)
{
    static const char *const runners[] = {"whi_by_loop, nullptr, nullptr",
                                          "whi_by_fibers, whi_resume",
                                          "whi_by_kernel, nullptr, nullptr"};
    const whi_unit *unit = entries->unit;
    whi_text *out = entries->out, scope_text = {0};
    spell_scope(unit, definition->first, &scope_text);
    const char *scope = whi_text_string(&scope_text);
    bool is_bounded = whi_has(unit, definition->head, definition->body, "__launch_bounds__") &&
                      (!is_generic(definition) || strchr(name, '<'));
    if (is_bounded)
        spell_bounds(entries, definition, scope);
    if (typed)
        spell_type(entries, typed, scope);

    whi_text address = {0};
    if (typed)
        whi_text_printf(&address, "(%s%swhi_kernel_%u *)", scope, *scope ? "whi_own::" : "",
                        entries->count);
    whi_text_printf(&address, "&::%s", name);
    const char *kernel = whi_text_string(&address);
    whi_schedule schedule = whi_schedule_of(entries->effects, definition);
    whi_text_printf(out, "typedef whi_runner<decltype(%s), %s> whi_runner_%u;\n", kernel, kernel,
                    entries->count);
    whi_text_printf(out, "extern \"C\" const whi_cpu_entry whi_entry_%u = {", entries->count);
    whi_text_printf(out, "\"%s\", whi_runner_%u::whi_params, (void (*)())%s, ", name,
                    entries->count, definition->has_c_linkage ? "nullptr" : kernel);
    whi_text_printf(out, "%swhi_runner_%u::%s, \"", schedule == WHI_BY_FIBERS ? "nullptr, " : "",
                    entries->count, runners[schedule]);
    spell_parameter_names(unit, definition, out);
    whi_text_add(out, "\", ");
    if (is_bounded)
        spell_call_of_bounds(entries, definition, scope, name);
    unsigned effects = definition->effects | entries->effects->ambient;
    bool is_rewritten = schedule == WHI_BY_KERNEL;
    whi_text_printf(out, "%s, %d, %d, %d, %d};\n", is_bounded ? "" : "0",
                    (effects & WHI_WAITS) != 0, (effects & WHI_CONTENDS) != 0, is_rewritten,
                    is_rewritten && whi_is(unit, definition->body + 3, "true"));
    entries->count++;
    out->failed |= scope_text.failed || address.failed;
    whi_text_free(&address);
    whi_text_free(&scope_text);
}

static bool is_defined_kernel(const whi_unit *unit, const whi_entity *entity)
{
    return entity->body != WHI_NO_TOKEN && whi_is_kernel(unit, entity);
}

/* The length of a name without its template arguments and the spaces before them. */
static size_t stem_size(const char *name)
{
    size_t size = strcspn(name, "<");
    while (size && isspace((unsigned char)name[size - 1]))
        size--;
    return size;
}

/* Counts the definitions that share a name's stem, and finds the template among them. */
static unsigned find_namesakes(const whi_unit *unit, const char *name, const whi_entity **generic)
{
    unsigned count = 0;
    whi_text other = {0};
    *generic = NULL;
    for (uint32_t i = 0; i < unit->entity_count; i++) {
        if (!is_defined_kernel(unit, &unit->entities[i]))
            continue;
        whi_text_truncate(&other, 0);
        spell_name(unit, &unit->entities[i], &other);
        if (stem_size(whi_text_string(&other)) != stem_size(name) ||
            memcmp(whi_text_string(&other), name, stem_size(name)) != 0)
            continue;
        count++;
        if (is_generic(&unit->entities[i]) && !*generic)
            *generic = &unit->entities[i];
    }
    whi_text_free(&other);
    return count;
}

static void add_declared(table *entries, const whi_entity *kernel)
{
    const whi_unit *unit = entries->unit;
    whi_text text = {0};
    spell_name(unit, kernel, &text);
    const char *name = whi_text_string(&text);
    const whi_entity *generic;
    unsigned namesakes = find_namesakes(unit, name, &generic);
    if (kernel->body != WHI_NO_TOKEN)
        add_entry(entries, name, kernel, namesakes > 1 ? kernel : NULL);
    else if (generic && whi_is(unit, kernel->head, "template")) /* an explicit instantiation */
        add_entry(entries, name, generic, kernel);
    entries->out->failed |= text.failed;
    whi_text_free(&text);
}

static void add_instance(table *entries, const char *name)
{
    const whi_entity *generic;
    name += strspn(name, " &:");
    unsigned namesakes = find_namesakes(entries->unit, name, &generic);
    if (generic)
        add_entry(entries, name, generic, NULL);
    else if (!namesakes || strchr(name, '<'))
        whi_text_printf(entries->out,
                        "static_assert(false, \"the instance %s names no template kernel\");\n",
                        name);
}

void whi_spell_entries(const whi_effects *effects, const char *const *instances, whi_text *out)
{
    const whi_unit *unit = effects->unit;
    if (!unit->tokens.balanced) /* the error is to be at the end of the user's file */
        return;
    table entries = {effects, unit, out, 0};
    whi_text_add(out, "\n# 1 \"<kernels>\"\n");
    for (uint32_t i = 0; i < unit->entity_count; i++)
        if (whi_is_kernel(unit, &unit->entities[i]) && !is_generic(&unit->entities[i]))
            add_declared(&entries, &unit->entities[i]);
    for (; *instances; instances++)
        add_instance(&entries, *instances);

    whi_text_add(out, "static const whi_cpu_entry *const whi_entries[] = {");
    for (unsigned i = 0; i < entries.count; i++)
        whi_text_printf(out, "&whi_entry_%u, ", i);
    whi_text_add(
        out,
        "nullptr};\nextern \"C\" __attribute__((visibility(\"default\"))) const "
        "whi_cpu_exports whi_module = {whi_entries, whi_portable_fibers, whi_trusts_loader};\n");
}
