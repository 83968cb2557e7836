/* Writes a planned kernel out, as CUDA C that uses the helpers in src/kernel/cpu/fission.h. */
#include "source/cpu/writer.h"

static unsigned number_of(const whi_writer *pen, const whi_variable *variable)
{
    return (unsigned)(variable - pen->plan->variables);
}

void whi_put(const whi_writer *pen, uint32_t first, uint32_t end)
{
    whi_text_add(pen->out, " ");
    whi_tokens_spell(&pen->unit->tokens, first, end, pen->out);
    whi_text_add(pen->out, " ");
}

void whi_put_name(const whi_writer *pen, const whi_variable *variable)
{
    whi_put(pen, variable->name, variable->name + 1);
}

void whi_put_code(const whi_writer *pen, uint32_t first, uint32_t end, bool is_per_thread)
{
    const whi_mark *marks = pen->unit->marks;
    for (uint32_t at = first; at < end; at++) {
        if (at == first || marks[at].line != marks[at - 1].line)
            whi_text_printf(pen->out, "\n# %u\n", marks[at].line);
        if (is_per_thread && whi_is(pen->unit, at, "return")) {
            whi_text_printf(pen->out, "{ %s goto whi_next_%u; }",
                            pen->tracks_exits ? "whi_gone[whi_own] = 1; whi_left--;" : "",
                            pen->first);
            at++;
        } else {
            whi_put(pen, at, at + 1);
        }
    }
}

static void put_specifiers(const whi_writer *pen, const whi_variable *variable)
{
    for (uint32_t at = variable->specifiers; at < variable->specifiers_end; at++)
        if (!whi_is(pen->unit, at, "register"))
            whi_put(pen, at, at + 1);
}

static bool is_const(const whi_writer *pen, const whi_variable *variable)
{
    uint32_t first = variable->specifiers;
    for (uint32_t at = variable->declarator; at < variable->name; at++)
        first = whi_is(pen->unit, at, "*") ? at : first;
    bool is_array_parameter = whi_is(pen->unit, variable->name + 1, "[");
    return !is_array_parameter && whi_has(pen->unit, first, variable->name, "const") &&
           (first > variable->specifiers ||
            whi_has(pen->unit, first, variable->specifiers_end, "const"));
}

static void put_declaration(const whi_writer *pen, const whi_variable *variable)
{
    put_specifiers(pen, variable);
    whi_put(pen, variable->declarator, variable->name);
    if (variable->keeping == WHI_RECOMPUTED && !is_const(pen, variable))
        whi_text_add(pen->out, "const");
    whi_put_code(pen, variable->name, variable->end, false);
    whi_text_add(pen->out, ";");
    bool has_named_type = false;
    for (uint32_t at = variable->specifiers; at < variable->specifiers_end; at++)
        has_named_type |= whi_name(pen->unit, at) && !variable->is_pointer;
    if (has_named_type && variable->keeping != WHI_KEPT_LOCAL) {
        whi_text_add(pen->out, " static_assert(whi_is_plain<decltype(");
        whi_put_name(pen, variable);
        whi_text_add(pen->out, ")>);");
    }
}

static void put_storage(const whi_writer *pen, const whi_variable *variable)
{
    unsigned number = number_of(pen, variable);
    whi_text_add(pen->out, "\ntypedef ");
    if (variable->step == WHI_NO_TOKEN) {
        whi_text_add(pen->out, "decltype(");
        whi_put_name(pen, variable);
        whi_text_printf(pen->out, ") whi_type_%u", number);
    } else {
        put_specifiers(pen, variable);
        whi_put(pen, variable->declarator, variable->name);
        whi_text_printf(pen->out, "whi_type_%u", number);
        whi_put(pen, variable->name + 1, variable->value);
    }
    whi_text_printf(pen->out, "; whi_private<whi_type_%u, %u> whi_all_%u;", number,
                    pen->private_count, number);
}

static void put_own_item(const whi_writer *pen, const whi_variable *variable)
{
    whi_text_add(pen->out, " auto &");
    whi_put_name(pen, variable);
    whi_text_printf(pen->out, "= whi_all_%u.whi_at[whi_own].whi_value;", number_of(pen, variable));
}

static void put_private_declaration(const whi_writer *pen, const whi_variable *variable)
{
    unsigned number = number_of(pen, variable);
    uint32_t value = variable->value;
    put_own_item(pen, variable);
    whi_text_printf(pen->out, " new (whi_place{&whi_all_%u.whi_at[whi_own]}) whi_box<whi_type_%u>",
                    number, number);
    if (value < variable->end) {
        whi_text_printf(pen->out, whi_is(pen->unit, value, "(") ? "{whi_type_%u" : "{", number);
        whi_put_code(pen, value + whi_is(pen->unit, value, "="), variable->end, false);
        whi_text_add(pen->out, "}");
    }
    whi_text_add(pen->out, ";");
}

static void want(const whi_writer *pen, uint32_t first, uint32_t end)
{
    for (uint32_t at = first; at < end; at++) {
        whi_variable *variable = whi_variable_at(pen->plan, at);
        if (!variable || variable->is_wanted)
            continue;
        variable->is_wanted = true;
        if (variable->keeping == WHI_RECOMPUTED)
            want(pen, variable->value, variable->end);
    }
}

static bool is_recomputed(const whi_writer *pen, const whi_step *step)
{
    return step->kind == WHI_STEP_DECLARE &&
           pen->plan->variables[step->variable].keeping == WHI_RECOMPUTED;
}

void whi_put_thread(const whi_writer *pen, const char *column, const whi_variable *except)
{
    whi_text_printf(pen->out,
                    " const unsigned whi_x = %s; const unsigned long whi_own = whi_row + %s; const "
                    "uint3 threadIdx = {whi_x, whi_y, whi_z};",
                    column, column);
    for (uint32_t i = 0; i < pen->plan->variable_count; i++) {
        const whi_variable *variable = &pen->plan->variables[i];
        if (!variable->is_wanted || variable == except)
            continue;
        if (variable->is_counted) {
            whi_text_add(pen->out, " const int");
            whi_put_name(pen, variable);
            whi_text_printf(pen->out, "= whi_first_%u + (int)whi_i;", i);
        } else if (variable->keeping == WHI_RECOMPUTED && variable->step < pen->first)
            put_declaration(pen, variable);
        else if (variable->keeping == WHI_KEPT_PRIVATE &&
                 (variable->step < pen->first || variable->step == WHI_NO_TOKEN))
            put_own_item(pen, variable);
    }
}

/* Hides each variable that is kept once behind a const view, and opens the loop over rows. */
static void put_rows(const whi_writer *pen)
{
    whi_text_add(pen->out, "\n{");
    for (uint32_t i = 0; i < pen->plan->variable_count; i++) {
        const whi_variable *variable = &pen->plan->variables[i];
        if (!variable->is_wanted || variable->keeping != WHI_KEPT_ONCE || is_const(pen, variable))
            continue;
        whi_text_printf(pen->out, " const auto &whi_view_%u =", i);
        whi_put_name(pen, variable);
        whi_text_add(pen->out, "; const auto &");
        whi_put_name(pen, variable);
        whi_text_printf(pen->out, "= whi_view_%u;", i);
    }
    whi_text_add(pen->out,
                 " unsigned long whi_row = 0;" WHI_ROW_LOOP
                 "for (unsigned whi_y = 0, whi_z = 0; whi_z < whi_depth; whi_row += whi_width, "
                 "whi_y + 1 < whi_height ? whi_y++ : (whi_y = 0, whi_z++)) {");
}

void whi_put_step(const whi_writer *pen, const whi_step *step)
{
    if (step->kind != WHI_STEP_DECLARE || step->variable == WHI_NO_TOKEN) {
        whi_text_add(pen->out, step->text);
        whi_put_code(pen, step->first, step->end, !step->runs_once);
    } else if (pen->plan->variables[step->variable].keeping == WHI_KEPT_PRIVATE) {
        put_private_declaration(pen, &pen->plan->variables[step->variable]);
    } else {
        put_declaration(pen, &pen->plan->variables[step->variable]);
    }
}

static void put_piece(whi_writer *pen)
{
    whi_plan *plan = pen->plan;
    /* Variables that are recomputed need no place of their own at either end. */
    while (pen->first < pen->end && is_recomputed(pen, &plan->steps[pen->first]))
        pen->first++;
    while (pen->first < pen->end && is_recomputed(pen, &plan->steps[pen->end - 1]))
        pen->end--;
    if (pen->first == pen->end)
        return;

    for (uint32_t i = 0; i < plan->variable_count; i++) {
        whi_variable *variable = &plan->variables[i];
        variable->is_wanted = variable->is_counted = false;
        if (variable->keeping == WHI_KEPT_PRIVATE && pen->first <= variable->step &&
            variable->step < pen->end)
            put_storage(pen, variable);
    }
    bool returns = false;
    for (const whi_step *step = &plan->steps[pen->first]; step < &plan->steps[pen->end]; step++) {
        want(pen, step->first, step->end);
        returns |= whi_has(pen->unit, step->first, step->end, "return");
    }
    put_rows(pen);
    if (plan->steps[pen->first].kind == WHI_STEP_STRIDE)
        whi_put_stride(pen, &plan->steps[pen->first].loop);
    else
        whi_put_columns(pen);
    whi_text_add(pen->out, "} }");
    if (returns && pen->tracks_exits) {
        whi_text_add(pen->out, " if (!whi_left) return;");
        pen->has_exits = true;
    }
}

/* A return in a loop of the spine matters to the pieces before it too. */
static void find_exits(whi_writer *pen)
{
    const whi_plan *plan = pen->plan;
    unsigned depth = 0;
    for (uint32_t i = 0; i < plan->step_count; i++) {
        const whi_step *step = &plan->steps[i];
        depth += (*step->text == '{') - (*step->text == '}');
        if (step->runs_once || !whi_has(pen->unit, step->first, step->end, "return"))
            continue;
        pen->tracks_exits |= whi_piece_end(plan, i) < plan->step_count;
        pen->has_exits |= depth > 0;
    }
}

static void put_opening(whi_writer *pen)
{
    const whi_plan *plan = pen->plan;
    /* A widened block has more threads than the arrays that hold an item for each. */
    bool may_widen = !pen->private_count && !pen->tracks_exits &&
                     whi_ignores_block_width(plan->effects, plan->kernel);
    whi_text_printf(pen->out,
                    WHI_WHOLE_BLOCK
                    "(%s); const unsigned whi_width = blockDim.x & 2047, whi_height = blockDim.y, "
                    "whi_depth = blockDim.z, whi_threads = whi_width * whi_height * whi_depth;",
                    may_widen ? "true" : "false");
    if (pen->tracks_exits)
        whi_text_add(pen->out,
                     " unsigned whi_left = whi_threads; char whi_gone[WHI_CPU_MOST_THREADS];"
                     " __builtin_memset(whi_gone, 0, whi_threads);");
    for (uint32_t i = 0; i < plan->variable_count; i++) {
        const whi_variable *variable = &plan->variables[i];
        if (variable->step != WHI_NO_TOKEN || variable->keeping != WHI_KEPT_PRIVATE)
            continue;
        put_storage(pen, variable);
        whi_text_printf(pen->out, " whi_all_%u.whi_fill(whi_threads,", i);
        whi_put_name(pen, variable);
        whi_text_add(pen->out, ");");
    }
}

void whi_plan_write(whi_plan *plan, whi_text *out)
{
    const whi_unit *unit = plan->unit;
    whi_writer pen = {plan, unit, out};
    for (uint32_t i = 0; i < plan->variable_count; i++)
        pen.private_count += plan->variables[i].keeping == WHI_KEPT_PRIVATE;
    for (uint32_t at = plan->kernel->parameters; at < plan->kernel->last; at++)
        if (!whi_is(unit, at, "threadIdx __syncthreads") || whi_is(unit, at - 1, "::"))
            pen.shares_index |= (whi_effects_of(plan->effects, at, at + 1) & WHI_KNOWS_THREAD) != 0;
    find_exits(&pen);
    put_opening(&pen);

    for (uint32_t i = 0; i < plan->step_count;) {
        if (plan->steps[i].runs_once) {
            whi_put_step(&pen, &plan->steps[i++]);
            continue;
        }
        pen.first = i;
        pen.end = i = whi_piece_end(plan, i);
        put_piece(&pen);
    }
}
