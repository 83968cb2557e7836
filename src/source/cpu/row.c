/* The loop along a row of threads, in a form that compilers vectorise. The row is cut into runs
 * within which no index wraps and the piece's guard, such as `if (i < n)`, does not change. Then
 * the loop over a run needs no test, and its indices plainly count up. */
#include "source/cpu/writer.h"

#include <string.h>

enum { MOST_COMPARISONS = 16 };

#define COMPARISONS "< <= > >= == !="

/* `rising` goes up by one from each thread to the next, and `level` is the same for all. */
typedef struct comparison {
    uint32_t rising, rising_end, level, level_end;
    bool needs_below, needs_above; /* which of rising < level and rising > level decide it */
} comparison;

typedef struct guard {
    uint32_t open; /* of its test; 0 if there is none */
    bool returns;  /* it is `if (test) return;`, and guards the rest of the piece */
    unsigned count;
    comparison comparisons[MOST_COMPARISONS];
} guard;

static void put_thread_start(const whi_writer *pen, const char *column, const whi_variable *except)
{
    whi_text_add(pen->out, "{");
    whi_put_thread(pen, column, except);
    whi_text_add(pen->out, " whi_note_thread(whi_x, whi_y, whi_z);");
    if (pen->shares_index)
        whi_text_add(pen->out, " whi_share_index(threadIdx);");
}

void whi_put_stride(const whi_writer *pen, const whi_stride *loop)
{
    const whi_variable *counter = whi_variable_at(pen->plan, loop->counter);
    unsigned number = (unsigned)(counter - pen->plan->variables);
    int is_inclusive = whi_is(pen->unit, loop->counter + 1, "<=");
    whi_put_thread(pen, "0", counter);
    whi_text_add(pen->out, " const auto whi_bound = (");
    whi_put(pen, loop->bound, loop->bound_end);
    whi_text_add(pen->out, "); const auto whi_stride = (");
    whi_put(pen, loop->stride, loop->stride_end);
    whi_text_printf(pen->out,
                    "); const auto *whi_starts = whi_all_%u.whi_at + whi_row;"
                    " const unsigned whi_abreast = %s whi_are_abreast(whi_starts, whi_width, "
                    "whi_bound, whi_stride) ? whi_width : 1;"
                    " for (unsigned whi_lead = 0; whi_lead < whi_width; whi_lead += whi_abreast) %s"
                    " for (auto whi_base = whi_starts[whi_lead].whi_value; whi_base %s whi_bound; "
                    "whi_base += whi_stride) {"
                    " const unsigned whi_count = whi_count_abreast(whi_base, whi_bound, %d, "
                    "whi_abreast);" WHI_ROW_LOOP
                    "for (unsigned whi_i = 0; whi_i < whi_count; whi_i++)",
                    number, pen->has_exits ? "whi_left == whi_threads &&" : "",
                    pen->has_exits ? "if (!whi_gone[whi_row + whi_lead])" : "",
                    is_inclusive ? "<=" : "<", is_inclusive);
    put_thread_start(pen, "whi_lead + whi_i", counter);
    whi_text_printf(pen->out, " const whi_type_%u", number);
    whi_put_name(pen, counter);
    whi_text_printf(pen->out, "= whi_base + (whi_type_%u)whi_i; {", number);
    whi_put_code(pen, loop->body, loop->body_end, false);
    whi_text_add(pen->out, "} } }");
}

static bool is_level(whi_plan *plan, uint32_t first, uint32_t end)
{
    return !(whi_depends_on(plan, first, end) & ~WHI_ON_ROW);
}

static bool is_real(whi_plan *plan, uint32_t at)
{
    const whi_token *token = whi_unit_at(plan->unit, at);
    const whi_variable *variable = whi_variable_at(plan, at);
    if (variable)
        return variable->is_pointer ||
               whi_has(plan->unit, variable->specifiers, variable->specifiers_end, "float double");
    return token->kind == WHI_TOKEN_NUMBER ? memchr(token->text, '.', token->size) != NULL
                                           : whi_is(plan->unit, at, "float double");
}

/* Whether it is threadIdx.x plus integers that are the same along the row. */
static bool rises(whi_plan *plan, uint32_t first, uint32_t end)
{
    const whi_unit *unit = plan->unit;
    uint32_t term = first;
    while (term < end && is_level(plan, term, whi_skip(unit, term)))
        term = whi_skip(unit, term);
    if (term == end || !whi_is_one_operand(unit, first, end) ||
        whi_find_outer(unit, first, end, "<< >>") < end)
        return false;
    for (uint32_t at = first; at < end; at++)
        if (is_real(plan, at))
            return false;

    const whi_variable *variable = whi_variable_at(plan, term);
    uint32_t after = whi_is(unit, term, "threadIdx") ? term + 3 : whi_skip(unit, term);
    bool is_added =
        term == first || (whi_is(unit, term - 1, "+") && !whi_is(unit, term - 2, "* / % - ~ !"));
    if (!is_added || (after < end && !whi_is(unit, after, "+ -")) || !is_level(plan, after, end))
        return false;
    if (variable)
        return variable->keeping == WHI_RECOMPUTED &&
               !whi_has(unit, variable->specifiers, variable->specifiers_end, "char bool") &&
               rises(plan, variable->value + 1, variable->end);
    return whi_is(unit, term, "(") ? rises(plan, term + 1, after - 1)
                                   : whi_is(unit, term, "threadIdx") &&
                                         whi_depends_on(plan, term, after) == WHI_ON_COLUMN;
}

static bool read_comparison(whi_plan *plan, uint32_t first, uint32_t end, guard *found)
{
    const whi_unit *unit = plan->unit;
    uint32_t sign = whi_find_outer(unit, first, end, COMPARISONS);
    if (found->count == MOST_COMPARISONS || !whi_is_one_operand(unit, first, sign) ||
        !whi_is_one_operand(unit, sign + 1, end))
        return false;
    bool below = !whi_is(unit, sign, "> <="), above = !whi_is(unit, sign, "< >=");
    comparison read = {first, sign, sign + 1, end, below, above};
    if (is_level(plan, first, sign))
        read = (comparison){sign + 1, end, first, sign, above, below};
    found->comparisons[found->count++] = read;
    return is_level(plan, read.level, read.level_end) && rises(plan, read.rising, read.rising_end);
}

/* Takes apart a test that is built of && and ||. */
static bool read_test(whi_plan *plan, uint32_t first, uint32_t end, guard *found)
{
    const whi_unit *unit = plan->unit;
    if (whi_find_outer(unit, first, end, "? ,") < end)
        return false;
    for (uint32_t stop; first < end; first = stop + 1) {
        stop = whi_find_outer(unit, first, end, "&& ||");
        uint32_t open = first + whi_is(unit, first, "!");
        bool is_group = whi_is(unit, open, "(") && whi_skip(unit, open) == stop;
        if (!is_level(plan, first, stop) && !(is_group ? read_test(plan, open + 1, stop - 1, found)
                                                       : read_comparison(plan, first, stop, found)))
            return false;
    }
    return true;
}

static guard find_guard(const whi_writer *pen)
{
    const whi_step *step = &pen->plan->steps[pen->first];
    whi_statement test;
    if (step->kind != WHI_STEP_STATEMENT || !whi_statement_read(pen->unit, step->first, &test) ||
        test.kind != WHI_STATEMENT_IF || test.otherwise != WHI_NO_TOKEN ||
        test.open != test.first + 1)
        return (guard){0};
    guard found = {test.open, whi_only_returns(pen->unit, test.body, test.end)};
    bool covers_piece = found.returns ? !pen->tracks_exits : pen->end == pen->first + 1;
    return covers_piece && read_test(pen->plan, test.open + 1, test.body - 1, &found) ? found
                                                                                      : (guard){0};
}

static bool is_countable(const whi_writer *pen, const whi_variable *variable)
{
    if (!variable->is_wanted || variable->keeping != WHI_RECOMPUTED ||
        variable->step >= pen->first || variable->is_pointer)
        return false;
    for (uint32_t at = variable->specifiers; at < variable->specifiers_end; at++)
        if (!whi_is(pen->unit, at, "int const register"))
            return false;
    return rises(pen->plan, variable->value + 1, variable->end);
}

/* Notes what rises, as it is for the run's first thread. */
static void put_firsts(const whi_writer *pen, const guard *found)
{
    whi_put_thread(pen, "whi_lead", NULL);
    for (uint32_t i = 0; i < pen->plan->variable_count; i++)
        if (is_countable(pen, &pen->plan->variables[i])) {
            whi_text_printf(pen->out, " const int whi_first_%u =", i);
            whi_put_name(pen, &pen->plan->variables[i]);
            whi_text_add(pen->out, ";");
        }
    for (unsigned i = 0; i < found->count; i++) {
        whi_text_printf(pen->out, " const auto whi_side_%u =", i);
        whi_put(pen, found->comparisons[i].rising, found->comparisons[i].rising_end);
        whi_text_add(pen->out, ";");
    }
}

/* Halves the run until its last thread is like its first. */
static void put_halving(const whi_writer *pen, const guard *found)
{
    whi_text_add(pen->out, WHI_ROW_LOOP "for (; whi_count > 1; whi_count /= 2) {");
    whi_put_thread(pen, "whi_lead + whi_count - 1", NULL);
    whi_text_add(pen->out, " if (true");
    for (uint32_t i = 0; i < pen->plan->variable_count; i++)
        if (is_countable(pen, &pen->plan->variables[i])) {
            whi_text_printf(pen->out, " && whi_first_%u + (whi_count - 1LL) ==", i);
            whi_put_name(pen, &pen->plan->variables[i]);
        }
    for (unsigned i = 0; i < found->count; i++) {
        const comparison *each = &found->comparisons[i];
        whi_text_printf(pen->out, " && whi_on_one_side<%d, %d>(whi_count, whi_side_%u,",
                        each->needs_below, each->needs_above, i);
        whi_put(pen, each->rising, each->rising_end);
        whi_text_add(pen->out, ",");
        whi_put(pen, each->level, each->level_end);
        whi_text_add(pen->out, ")");
    }
    whi_text_add(pen->out, ") break; }");
}

void whi_put_columns(const whi_writer *pen)
{
    const whi_step *steps = pen->plan->steps;
    const guard found = find_guard(pen);
    whi_text_add(pen->out,
                 WHI_ROW_LOOP "for (unsigned whi_lead = 0, whi_count; whi_lead < whi_width; "
                              "whi_lead += whi_count) { whi_count = whi_width - whi_lead;");
    put_firsts(pen, &found);
    put_halving(pen, &found);
    if (found.open) {
        whi_text_add(pen->out, found.returns ? " if (" : " if (!");
        whi_put(pen, found.open, whi_skip(pen->unit, found.open));
        whi_text_add(pen->out, ") continue;");
    }
    for (uint32_t i = 0; i < pen->plan->variable_count; i++)
        pen->plan->variables[i].is_counted = is_countable(pen, &pen->plan->variables[i]);

    whi_text_add(pen->out, WHI_ROW_LOOP "for (unsigned whi_i = 0; whi_i < whi_count; whi_i++)");
    if (pen->has_exits)
        whi_text_add(pen->out, " if (!whi_gone[whi_row + whi_lead + whi_i])");
    put_thread_start(pen, "whi_lead + whi_i", NULL);
    whi_text_add(pen->out, " {");
    if (found.open && !found.returns)
        whi_put_code(pen, whi_skip(pen->unit, found.open), steps[pen->first].end, true);
    for (uint32_t i = pen->first + (found.open != 0); i < pen->end; i++)
        whi_put_step(pen, &steps[i]);
    whi_text_printf(pen->out, "} whi_next_%u:; } }", pen->first);
}
