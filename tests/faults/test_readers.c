/* Each reader is given damaged samples, and whole ones with each allocation failing in turn. Most
 * of what can go wrong shows only under the sanitizers. */
#include "faults.h"

#include "source/token.h"

#include <signal.h>
#include <stdio.h>

static uint64_t first_seed, seconds_each, random_state;

static size_t below(size_t limit)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return limit ? (random_state >> 33) % limit : 0;
}

static void splice(whi_text *text, size_t at, size_t removed, const char *added, size_t size)
{
    whi_text spliced = {0};
    removed = whi_min(removed, text->size - at);
    whi_text_append(&spliced, text->data, at);
    whi_text_append(&spliced, added, size);
    whi_text_append(&spliced, text->data + at + removed, text->size - at - removed);
    whi_text_free(text);
    *text = spliced;
}

static size_t word_boundary(const whi_text *text)
{
    size_t at = below(text->size + 1);
    return at + strcspn(text->data + at, " \n(),;");
}

/* Most changes leave the brackets balanced, or the rewriters would give up at once. */
static void damage_text(whi_text *text)
{
    /* clang-format off */
    static const char *const pieces[] = {
        " __syncthreads();", " return;", " break;", " continue;", " goto out;", " out:", " else",
        " if (threadIdx.x)", " for (;;)", " do", " while (0)", " switch (1)", " case 1:", " {}",
        " ()", " []", " <>", " __shared__", " extern", " __global__", " __device__", " template",
        " struct", " namespace", " operator", " typedef", " auto", " const", " asm", " static",
        " texture<", " \"C\"", " threadIdx.x", " __shfl_sync(1, 2, 3)", " = ", " ::", ";", ",", ":",
        "?", "<", ">", "*", "&", ".", "(", ")", "{", "}", "\"", "'", "/*", "//", "R\"(", "\\\n",
        "\n", "\r", "\n#", "\n#if A\n", "\n#else\n", "\n#endif\n", "\n#define A ", "\n#include ",
        "\n# 1 \"", "99999999999999999999", "\xEF\xBB\xBF", "\xFF"};
    /* clang-format on */
    size_t at = below(8) ? word_boundary(text) : below(text->size + 1), from = word_boundary(text);
    const char *piece = pieces[below(WHI_COUNT(pieces))];
    size_t word = at < text->size ? 1 + strcspn(text->data + at + 1, " \n(){}[];") : 0;
    switch (below(16) / 3) {
    case 0:
        splice(text, at, word, "", 0);
        break;
    case 1:
        splice(text, at, 0, text->data + from, strcspn(text->data + from, "\n{}"));
        break;
    case 2:
        splice(text, at, word, piece, strlen(piece));
        break;
    case 5:
        splice(text, at, below(2) ? text->size : below(200), "", 0);
        break;
    default:
        splice(text, at, 0, piece, strlen(piece));
    }
}

/* Headers and tables lie at the two ends. */
static void damage_binary(whi_text *bytes)
{
    const uint64_t edges[] = {0,         1,          0x80,       0xFF,       0xFFFF,
                              INT32_MAX, UINT32_MAX, UINT64_MAX, bytes->size};
    size_t at = below(below(4) ? bytes->size : whi_min(bytes->size, 64));
    if (below(3) == 0)
        at = bytes->size - below(whi_min(bytes->size, 2048));
    size_t width = (size_t)1 << below(4);
    at -= at % width;
    uint64_t value = below(2) ? edges[below(WHI_COUNT(edges))] - below(2) : below(256);
    if (below(32) == 0)
        whi_text_truncate(bytes, at);
    else
        memcpy(bytes->data + at, &value, whi_min(width, bytes->size - at));
}

/* The reader gets a copy with no room to spare, so that a sanitizer sees it read too far. */
static wh_status feed(const reader *subject, const whi_text *input, long spared, whi_text *found,
                      bool *has_failed)
{
    whi_text exact = {malloc(input->size + 1), input->size, input->size + 1};
    assert_non_null(exact.data);
    memcpy(exact.data, input->data, input->size + 1);
    alarm(20);
    failure_arm(ONE_FAILURE, spared);
    wh_status status = subject->read(&exact, found);
    *has_failed = failure_disarm();
    alarm(0);
    whi_text_free(&exact);
    return status == WH_OK ? whi_text_check(found) : status;
}

static void fuzz(void **state)
{
    const reader *subject = *state;
    whi_text *samples = calloc(subject->sample_count, sizeof *samples);
    for (uint32_t i = 0; i < subject->sample_count; i++)
        subject->write_sample(i, &samples[i]);
    uint64_t end = whi_now() + seconds_each * 1000000000, round = 0, taken = 0;
    const char *record = getenv("FAULTS_LAST_INPUT");
    for (random_state = first_seed; seconds_each ? whi_now() < end : round < subject->rounds;) {
        whi_text input = {0}, found = {0};
        const whi_text *sample = &samples[round++ % subject->sample_count];
        whi_text_append(&input, sample->data, sample->size);
        for (size_t count = (size_t)1 << below(5); count; count--)
            (subject->is_binary ? damage_binary : damage_text)(&input);
        if (record)
            assert_ok(whi_file_write(record, input.data, input.size));
        wh_status status = feed(subject, &input, LONG_MAX, &found, &(bool){false});
        if (status == WH_ERROR_MEMORY || (status != WH_OK && !*wh_error_message()))
            fail_msg("%s: %s", wh_status_name(status), wh_error_message());
        taken += status == WH_OK;
        whi_text_free(&input);
        whi_text_free(&found);
    }
    print_message("%llu inputs, of which %llu were taken\n", (unsigned long long)round,
                  (unsigned long long)taken);
    assert_true(taken > 0);
    for (uint32_t i = 0; i < subject->sample_count; i++)
        whi_text_free(&samples[i]);
    free(samples);
}

static void starve(void **state)
{
    const reader *subject = *state;
    whi_text sample = {0}, expected = {0};
    bool has_failed = true;
    subject->write_sample(0, &sample);
    assert_ok(feed(subject, &sample, LONG_MAX, &expected, &(bool){false}));
    assert_true(expected.size > 0);
    /* A short run strides over thousands of allocations that repeat the same few calls. */
    for (long spared = 0; has_failed; spared += seconds_each ? 1 : 1 + spared / 16) {
        whi_text found = {0};
        wh_status status = feed(subject, &sample, spared, &found, &has_failed);
        bool is_right = status == WH_OK && found.size == expected.size &&
                        memcmp(found.data, expected.data, found.size) == 0;
        if (!is_right && status != WH_ERROR_MEMORY)
            fail_msg("without allocation %ld it gave %s, and %zu bytes for %zu", spared,
                     wh_status_name(status), found.size, expected.size);
        whi_text_free(&found);
    }
    whi_text_free(&sample);
    whi_text_free(&expected);
}

/* Generated code can be one long chain, which must not exhaust the stack or the patience. */
static void long_chains_are_rewritten(void **state)
{
    (void)state;
    enum { NESTED = WHI_SOURCE_MAX_NESTING, CHAINED = WHI_SOURCE_MAX_OPERATORS, FREE = 50000 };
    static const struct {
        const char *text;
        int most; /* that the limits on source allow */
    } links[] = {{"a = ", CHAINED},           {"a ? a : ", CHAINED}, {"!", NESTED},
                 {"(int)", NESTED - 1},       {"a + ", CHAINED},     {"*&", NESTED / 2},
                 {"if (a) a++; else ", FREE}, {"a, ", FREE},         {"case 1: ", FREE},
                 {"a < ", CHAINED},           {"a.a->", CHAINED}};
    for (size_t i = 0; i < WHI_COUNT(links); i++) {
        whi_text source = {0}, found = {0};
        cpu_rewriter_reader.write_sample(0, &source);
        whi_text_add(&source, "__global__ void k() { int a = threadIdx.x; __syncthreads(); ");
        for (int count = 0; count < links[i].most && (seconds_each || count < 1000); count++)
            whi_text_add(&source, links[i].text);
        whi_text_add(&source, "a; __syncthreads(); }");
        assert_ok(feed(&cpu_rewriter_reader, &source, LONG_MAX, &found, &(bool){false}));
        assert_contains(found.data, "whi_entry_1");
        whi_text_free(&source);
        whi_text_free(&found);
    }
}

/* Whatever looks for a bracket's partner must stop at the end of the source. */
static void unclosed_brackets_are_left_to_the_compiler(void **state)
{
    (void)state;
    static const char kernel[] =
        "__global__ void k(volatile int *p) { switch (*p) for (int i = 0; i < 2; i++) if (p[i]) "
        "do { p[0] = [&](int n) { return p[1] << (n); }(i); __syncthreads(); } while (p[2]); }";
    for (size_t at = 0; at < sizeof kernel - 1; at++)
        for (int goes_on = 0; goes_on < 2 && strchr(")]}", kernel[at]); goes_on++) {
            whi_text source = {0}, found = {0};
            cpu_rewriter_reader.write_sample(0, &source);
            whi_text_printf(&source, "%.*s%s", (int)at, kernel, goes_on ? kernel + at + 1 : "");
            assert_ok(feed(&cpu_rewriter_reader, &source, LONG_MAX, &found, &(bool){false}));
            assert_null(strstr(found.data, "whi_entry_"));
            whi_text_free(&source);
            whi_text_free(&found);
        }
}

int test_readers(uint64_t seed, uint64_t seconds)
{
#define TESTS_OF(name)                                                                             \
    {"fuzz_" #name, fuzz, NULL, NULL, (void *)&name##_reader},                                     \
        {"starve_" #name, starve, NULL, NULL, (void *)&name##_reader},
    const struct CMUnitTest tests[] = {
        READERS(TESTS_OF) cmocka_unit_test(long_chains_are_rewritten),
        cmocka_unit_test(unclosed_brackets_are_left_to_the_compiler)};
    first_seed = seed;
    seconds_each = seconds;
    enter_scratch(NULL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    leave_scratch(NULL);
    return failures;
}
