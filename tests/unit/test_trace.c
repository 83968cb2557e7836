/* The tracer's books: merging, overlap, sampling and wording, against plain models of each. */
#include "scratch.h"

#include "core/context.h"
#include "observe/trace/report.h"
#include "observe/trace/streams.h"

static void a_full_chart_merges_short_slices_and_loses_no_time(void **state)
{
    (void)state;
    enum { SLICES = 3 * WHI_MOST_SLICES, LONG = 1000000000 };
    whi_chart *chart = test_calloc(1, sizeof *chart);
    const whi_lane *lanes[] = {whi_chart_open_lane(chart, WHI_LANE_STREAM, "a"),
                               whi_chart_open_lane(chart, WHI_LANE_STREAM, "b")};
    uint64_t now = 0, busy = 0, long_count = 0;
    for (uint32_t i = 0; i < SLICES; i++) {
        uint64_t time = i % 100000 == 99999 ? LONG : random_below(5000);
        whi_chart_add(chart, lanes[random_below(2)], (whi_slice){now, now + time, .amount = 3});
        now += time + random_below(100);
        busy += time;
        long_count += time == LONG;
    }
    uint64_t count = 0, amount = 0, reach[2] = {0};
    for (const whi_slice *each = chart->slices; each < chart->slices + chart->slice_count; each++) {
        assert_true(each->start >= reach[each->lane]);
        assert_true(each->count == 1 || each >= chart->slices + WHI_WHOLE_SLICES);
        reach[each->lane] = each->end;
        count += each->count;
        amount += each->amount;
        busy -= each->busy;
        long_count -= each->busy == LONG && each->count == 1;
    }
    assert_int_equal(count, SLICES);
    assert_int_equal(amount, 3 * SLICES);
    assert_int_equal(busy, 0);
    assert_int_equal(long_count, 0);
    assert_int_equal(chart->merged, SLICES - chart->slice_count);
    test_free(chart);
}

static void lanes_are_reused_and_then_run_out(void **state)
{
    (void)state;
    whi_chart *chart = test_calloc(1, sizeof *chart);
    for (int i = 0; i < 10 * WHI_MOST_LANES; i++)
        whi_chart_open_lane(chart, WHI_LANE_THREAD, "thread %d", i)->is_open = false;
    assert_true(chart->lane_count < WHI_MOST_LANES);
    while (whi_chart_open_lane(chart, WHI_LANE_STREAM, "open"))
        continue;
    whi_chart_add(chart, NULL, (whi_slice){0});
    assert_int_equal(chart->dropped, 1);
    test_free(chart);
}

static void overlap_is_that_of_painting_each_moment(void **state)
{
    (void)state;
    enum { SPELLS = 100000, STEP = 10, JITTER = 500, KERNEL = 1, TRANSFER = 2 };
    whi_overlap *overlap = test_calloc(1, sizeof *overlap);
    unsigned char *painted = test_calloc(SPELLS * STEP + 2 * JITTER, 1);
    for (uint64_t i = 0; i < SPELLS; i++) {
        bool is_kernel = random_below(2);
        uint64_t start = i * STEP + random_below(JITTER), end = start + random_below(2 * STEP);
        whi_overlap_add(overlap,
                        (whi_spell){{start, end}, is_kernel ? WHI_WORK_KERNEL : WHI_WORK_UPLOAD});
        while (start < end)
            painted[start++] |= is_kernel ? KERNEL : TRANSFER;
    }
    whi_overlap_settle(overlap);
    uint64_t moments[4] = {0};
    for (size_t i = 0; i < SPELLS * STEP + 2 * JITTER; i++)
        moments[painted[i]]++;
    assert_int_equal(overlap->late, 0);
    assert_int_equal(whi_overlap_hidden(overlap), moments[KERNEL | TRANSFER]);
    assert_int_equal(overlap->anything.length, moments[1] + moments[2] + moments[3]);
    test_free(painted);
    test_free(overlap);
}

/* A stopwatch of this device is the interval that it will read. */
static whi_reading read_interval(void *stopwatch, whi_interval *run)
{
    *run = *(whi_interval *)stopwatch;
    return WHI_READING_TAKEN;
}

static void short_operations_are_sampled_and_long_ones_timed(void **state)
{
    (void)state;
    enum { OPERATIONS = 50000, SHORT = 2000, LONG = 1500000, ISSUE = 4000, EVERY = 1000 };
    whi_trace *trace = calloc(1, sizeof *trace);
    const whi_backend backend = {.stopwatches =
                                     &(whi_stopwatches){.read = read_interval, .release = free}};
    wh_device device = {0};
    wh_context context = {.device = &device, .backend = &backend};
    context.default_stream = (wh_stream){.context = &context, .device = &device};
    whi_traced_stream *stream = whi_traced_stream_of(trace, &context.default_stream);
    const whi_series *brief = whi_tally_find(&trace->tally, WHI_WORK_KERNEL, 1, "brief");
    const whi_series *lengthy = whi_tally_find(&trace->tally, WHI_WORK_KERNEL, 2, "lengthy");

    uint64_t reach = 0;
    for (uint64_t i = 1; i <= OPERATIONS; i++) {
        bool is_long = i % EVERY == 0;
        whi_pending next = {.earliest = i * ISSUE, .likeness = 1 + is_long, .series = is_long};
        uint64_t start = whi_max(reach + 100, next.earliest);
        whi_interval run = {start, reach = start + (is_long ? LONG : SHORT)};
        if (whi_traced_stream_must_time(trace, stream, next.earliest, &next))
            next.stopwatch = memcpy(malloc(sizeof run), &run, sizeof run);
        trace->operations++;
        whi_traced_stream_push(trace, stream, &next);
    }
    whi_traced_stream_close(trace, &context.default_stream);

    assert_int_equal(lengthy->totals.estimated, 0);
    assert_int_equal(lengthy->totals.device_time, OPERATIONS / EVERY * LONG);
    assert_in_range(brief->totals.timed, OPERATIONS / 64, OPERATIONS / 16);
    assert_int_equal(brief->totals.device_time, (OPERATIONS - OPERATIONS / EVERY) * SHORT);
    assert_int_equal(trace->chart.slice_count, OPERATIONS);
    free((void *)brief->name);
    free((void *)lengthy->name);
    free(trace->devices);
    free(trace);
}

static void only_what_is_steady_is_sampled_among_the_longer(void **state)
{
    (void)state;
    static const struct {
        uint64_t samples[3], time, one_in;
    } cases[] = {{{2000, 9000, 3000}, 3000, 32},
                 {{100000, 101000, 102000}, 101000, 8},
                 {{100000, 101000, 120000}, 101000, 1},
                 {{2000, 2000, 60000}, 2000, 1}};
    whi_sampler *sampler = test_calloc(1, sizeof *sampler);
    for (uint64_t i = 0; i < WHI_COUNT(cases); i++) {
        for (size_t j = 0; j < 3; j++) {
            assert_int_equal(whi_sampler_forecast(sampler, i).one_in, 1);
            whi_sampler_learn(sampler, i, cases[i].samples[j]);
        }
        assert_int_equal(whi_sampler_forecast(sampler, i).time, cases[i].time);
        assert_int_equal(whi_sampler_forecast(sampler, i).one_in, cases[i].one_in);
    }
    test_free(sampler);
}

static void expect_wording(const char *name, const char *escaped, const char *printable)
{
    whi_text text = {0};
    whi_add_escaped(&text, name);
    assert_string_equal(text.data, escaped);
    whi_text_truncate(&text, 0);
    whi_add_printable(&text, name);
    assert_string_equal(text.data, printable);
    whi_text_free(&text);
}

static void names_stay_text(void **state)
{
    (void)state;
    expect_wording("größe 😀", "größe 😀", "größe 😀");
    expect_wording("<\"\\", "\\u003c\\u0022\\u005c", "<\"\\");
    expect_wording("\033[2J\n", "\\u001b[2J\\u000a", "?[2J?");
    /* Cut short, too long, a surrogate, and past the last character. */
    expect_wording("\xE2\x82", "\\ufffd\\ufffd", "??");
    expect_wording("\xC0\xAF", "\\ufffd\\ufffd", "??");
    expect_wording("\xED\xA0\x80", "\\ufffd\\ufffd\\ufffd", "???");
    expect_wording("\xF4\x90\x80\x80", "\\ufffd\\ufffd\\ufffd\\ufffd", "????");
}

static void figures_have_three_digits(void **state)
{
    (void)state;
    assert_string_equal(WHI_COUNT_TEXT(0), "0");
    assert_string_equal(WHI_COUNT_TEXT(UINT64_MAX), "18,446,744,073,709,551,615");
    assert_string_equal(WHI_TIME_TEXT(999), "999 ns");
    assert_string_equal(WHI_TIME_TEXT(999600), "1.00 ms");
    assert_string_equal(WHI_BYTES_TEXT(96 * WHI_MIB), "96.0 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_chart_merges_short_slices_and_loses_no_time),
        cmocka_unit_test(lanes_are_reused_and_then_run_out),
        cmocka_unit_test(overlap_is_that_of_painting_each_moment),
        cmocka_unit_test(short_operations_are_sampled_and_long_ones_timed),
        cmocka_unit_test(only_what_is_steady_is_sampled_among_the_longer),
        cmocka_unit_test(names_stay_text),
        cmocka_unit_test(figures_have_three_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
