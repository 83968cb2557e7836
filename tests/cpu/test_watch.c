/* The instrumented build, with a watch of the test's own in the checker's place. */
#include "rig.h"

#include "backend/watch.h"

enum { OUT, IN, THIRD, BUFFERS, BYTES = 4096, THREADS = 256 };

static unsigned char (*memory)[BYTES]; /* the buffers, with gaps between them */

static struct {
    whi_watch watch;
    bool is_freed, is_private; /* of the third */
    whi_byte_set *touched[BUFFERS][WHI_TOUCH_KINDS];
    whi_text report;
    int ends;
    bool is_exact;
} seen;

static program watched;

static unsigned char *buffer(int which)
{
    return memory[2 * which + 1];
}

static bool find(whi_watch *watch, uint64_t address, whi_extent *extent)
{
    (void)watch;
    for (int i = 0; i < BUFFERS; i++) {
        *extent = (whi_extent){(uintptr_t)buffer(i), (uintptr_t)buffer(i) + BYTES,
                               i == THIRD && seen.is_freed, seen.is_private, seen.touched[i]};
        if (address - extent->start < BYTES)
            return true;
    }
    return false;
}

static void misstep(whi_watch *watch, const whi_misstep *found)
{
    static const char *const kinds[] = {"out-of-bounds", "use-after-free", "barrier", "unseen"};
    (void)watch;
    whi_text_printf(&seen.report, "%s: %s\n", kinds[found->kind], found->what);
    for (const whi_kernel_line *line = found->lines; line < found->lines + 2; line++)
        if (line->number)
            whi_text_printf(&seen.report, "%s:%u: %s\n", line->file, line->number,
                            line->text ? line->text : "");
}

static void touch(whi_watch *watch, const whi_extent *extent, whi_touch how, whi_byte_set *bytes)
{
    (void)watch;
    ((whi_byte_set **)extent->owner)[how] = bytes;
}

static void end(whi_watch *watch, bool is_exact)
{
    (void)watch;
    seen.ends++;
    seen.is_exact = is_exact;
}

static int forget(void **state)
{
    (void)state;
    for (int i = 0; i < BUFFERS; i++)
        for (whi_touch how = 0; how < WHI_TOUCH_KINDS; how++)
            whi_byte_set_free(seen.touched[i][how]);
    whi_text_free(&seen.report);
    memset(&seen, 0, sizeof seen);
    seen.watch = (whi_watch){find, misstep, touch, end};
    memset(buffer(OUT), 0, BYTES);
    memset(buffer(IN), 0, BYTES);
    return 0;
}

static void watch_kernel(const program *loaded, const char *name, int n)
{
    arguments given = {(int *)buffer(OUT), (int *)buffer(IN), n};
    assert_ok(whi_cpu_run(&(whi_launch){kernel_named(loaded, name, NULL),
                                        {4, 1, 1},
                                        {64, 1, 1},
                                        256,
                                        offsetof(arguments, n) + sizeof n,
                                        &given,
                                        .watch = &seen.watch}));
    assert_int_equal(seen.ends, 1);
}

static void assert_sound(const char *name, int n)
{
    watch_kernel(&watched, name, n);
    assert_string_equal(whi_text_string(&seen.report), "");
    assert_true(seen.is_exact);
}

/* `count` runs of `size` bytes, `stride` apart. */
typedef struct pattern {
    unsigned first, size, stride, count;
} pattern;

static void assert_touched(const char *name, int which, whi_touch how, pattern expected)
{
    const whi_byte_set *bytes = seen.touched[which][how];
    for (unsigned at = 0; at < BYTES; at++) {
        unsigned along = at - expected.first;
        bool should =
            along < expected.stride * expected.count && along % expected.stride < expected.size;
        if (should != (bytes && whi_byte_set_find(bytes, at, at + 1, true) == at))
            fail_msg("%s: byte %u of buffer %d is %s footprint %d", name, at, which,
                     should ? "missing from" : "wrongly in", how);
    }
}

static void footprints_are_exact(void **state)
{
    static const struct {
        const char *name;
        pattern written, read;
    } cases[] = {{"every_other", {0, 4, 8, THREADS}, {0, 4, 12, THREADS}},
                 {"bytes", {0, 1, 3, THREADS}, {0, 1, 5, THREADS}},
                 {"vectors", {16, 16, 32, THREADS / 2}, {16, 16, 32, THREADS / 2}},
                 {"structs", {12, 12, 24, THREADS / 2}, {12, 12, 24, THREADS / 2}},
                 {"returned", {44, 44, 88, 25}},
                 {"in_registers", {16, 16, 32, THREADS / 2}},
                 {"copied", {0, 7, 13, THREADS}, {0, 7, 9, THREADS}},
                 {"filled", {0, 6, 13, THREADS}},
                 {"guarded", {0, 4, 4, THREADS}, {0, 4, 16, THREADS / 4}},
                 {"chosen", {0, 4, 4, THREADS}, {0, 4, 8, THREADS}},
                 {"by_libm", {0, 12, 16, THREADS}},
                 {"looped", {0, 4, 12, THREADS}, {0, 4, 8, THREADS}}};
    for (size_t i = 0; i < WHI_COUNT(cases); i++) {
        forget(state);
        assert_sound(cases[i].name, THREADS);
        assert_touched(cases[i].name, OUT, WHI_TOUCH_WRITE, cases[i].written);
        assert_touched(cases[i].name, IN, WHI_TOUCH_READ, cases[i].read);
        assert_touched(cases[i].name, IN, WHI_TOUCH_WRITE, (pattern){0});
    }
}

static void atomics_and_volatiles_are_kept_apart(void **state)
{
    (void)state;
    assert_sound("counted", 0);
    assert_int_equal(*(int *)buffer(OUT), THREADS);
    assert_true(((float *)buffer(OUT))[2] == THREADS);
    assert_touched("counted", OUT, WHI_TOUCH_ATOMIC_UPDATE, (pattern){0, 4, 8, 2});
    assert_touched("counted", OUT, WHI_TOUCH_ATOMIC_WRITE, (pattern){16, 4, 4, 1});
    assert_touched("counted", OUT, WHI_TOUCH_WRITE, (pattern){0});
    assert_touched("counted", IN, WHI_TOUCH_ATOMIC_READ, (pattern){4, 4, 4, 1});
    assert_touched("counted", IN, WHI_TOUCH_READ, (pattern){0});
}

static void sound_kernels_are_silent(void **state)
{
    assert_sound("all_kinds_of_memory", THREADS);
    forget(state);
    assert_sound("leaves_early", THREADS);
}

static void assert_reported(const char *name, int n, const char *const *parts)
{
    watch_kernel(&watched, name, n);
    for (; *parts; parts++)
        if (!strstr(whi_text_string(&seen.report), *parts))
            fail_msg("%s: \"%s\" is not in: %s", name, *parts, whi_text_string(&seen.report));
}

static void strays_are_reported_with_thread_and_line(void **state)
{
    static const char *const cases[][4] = {
        {"past_the_end",
         "out-of-bounds: in the kernel past_the_end, thread (63, 0, 0) of block (3, 0, 0) writes 4 "
         "bytes at offset 4096 of out, which has 4096 bytes\ntest.cu:",
         ": out[4 * i + 4] = 1; // end"},
        {"before_the_start",
         "thread (0, 0, 0) of block (0, 0, 0) reads 4 bytes at offset -4 of in,", "// start"},
        {"straddles", "thread (6, 0, 0) of block (1, 0, 0) writes 12 bytes at offset 4092 of out",
         "// straddle"},
        {"atomic_past_the_end", "thread (8, 0, 0) of block (3, 0, 0) writes 4 bytes at offset 4120",
         "// atomic"},
        {"loads_through_the_library", "offset 4096 of in", "// load"},
        {"past_shared",
         "thread (63, 0, 0) of block (2, 0, 0) reads 4 bytes at offset 256 of the shared array "
         "first, which has 256 bytes",
         "// shared"},
        {"past_dynamic_shared", "offset 256 of the dynamic shared memory, which has 256 bytes",
         "// dynamic"},
        {"past_variable", "offset 32 of the variable table, which has 32 bytes", "// variable"}};
    for (size_t i = 0; i < WHI_COUNT(cases); i++) {
        forget(state);
        assert_reported(cases[i][0], THREADS, &cases[i][1]);
    }
}

static void different_barriers_are_reported(void **state)
{
    assert_reported("two_barriers", 0,
                    LIST("barrier: in the kernel two_barriers, threads (0, 0, 0) and (40, 0, 0) of "
                         "block (3, 0, 0) wait at different barriers",
                         "// one barrier", "// another"));
    forget(state);
    assert_reported("two_on_a_line", 0, LIST("threads (0, 0, 0) and (1, 0, 0)", "// both"));
    forget(state);
    assert_reported("two_group_barriers", 0, LIST("// by method", "// by function"));
}

static void a_buffer_needs_a_pointer_to_it(void **state)
{
    const unsigned char *third = buffer(THIRD);
    const int distance = (int)(third - buffer(OUT)) / 4 + 100;
    seen.is_private = true;
    memcpy(buffer(IN), &third, sizeof third);
    assert_sound("through_table", 0);
    assert_touched("through_table", THIRD, WHI_TOUCH_WRITE, (pattern){0, 4, 4, THREADS});

    forget(state);
    seen.is_freed = true;
    memcpy(buffer(IN), &third, sizeof third);
    assert_reported("through_table", 0, LIST("use-after-free", "has been freed", "// table"));

    forget(state);
    seen.is_private = true;
    assert_reported("jumps", distance, LIST("a buffer that it was not given", "// jump"));
    forget(state);
    assert_sound("jumps", distance); /* the program may have worked the distance out */
    forget(state);
    assert_reported("jumps", 1500, LIST("which is in no buffer, at offset 6000 of out"));
}

/* Products that an optimiser might fuse in one build and not in the other. */
static void both_builds_round_alike(void **state)
{
    (void)state;
    const char *source =
        "__global__ void k(float *out, const float *x, int n) {\n"
        "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
        "    float p = n * .0013f, sum = x[i] * x[i + 1], kept = x[i + 2] * x[i + 3];\n"
        "    for (int j = 0; j < n / 50; j++) sum += (p - x[i + j]) * (x[i] * p);\n"
        "    float root = sqrtf(x[i + 1]) * (x[3] + x[3]);\n"
        "    out[i] = sum; out[i + 256] = x[i + 1] + root + root * x[i + 2] * (x[3] * x[i + 1]);\n"
        "    out[i + 512] = p * p + x[i] + kept;\n}";
    float *x = (float *)buffer(IN);
    for (unsigned i = 0; i < BYTES / sizeof *x; i++)
        x[i] = 1 / (float)(i % 97 + 3) + (float)i / 1001;
    for (int which = 0; which < 2; which++) {
        whi_cpu_instruments = which;
        program built = load_source(source, NULL);
        assert_int_equal(kernel_named(&built, "k", NULL)->layout != NULL, which);
        run(&built, "k", 4, 64, (arguments){(int *)buffer(which ? OUT : THIRD), (int *)x, THREADS});
        unload(&built);
    }
    assert_memory_equal(buffer(OUT), buffer(THIRD), 3 * sizeof *x * THREADS);
}

/* A watched barrier has parameters that say where it is, and so another type. */
static void what_cannot_be_instrumented_still_runs(void **state)
{
    (void)state;
    program plain = load_source("void (*barrier)() = __syncthreads;\n"
                                "extern \"C\" __global__ void k(int *out) { *out = 7; }",
                                NULL);
    watch_kernel(&plain, "k", 0);
    assert_false(seen.is_exact);
    assert_non_null(strstr(seen.report.data, "unseen"));
    assert_int_equal(*(int *)buffer(OUT), 7);
    unload(&plain);
}

static int start(void **state)
{
    (void)state;
    memory = aligned_alloc(64, (2 * BUFFERS + 1) * sizeof *memory);
    whi_cpu_instruments = true;
    watched = load_file("watched.cu", NULL);
    return 0;
}

static int finish(void **state)
{
    unload(&watched);
    whi_cpu_instruments = false;
    forget(state);
    free(memory);
    return 0;
}

int run_watch_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(footprints_are_exact, forget),
        cmocka_unit_test_setup(atomics_and_volatiles_are_kept_apart, forget),
        cmocka_unit_test_setup(sound_kernels_are_silent, forget),
        cmocka_unit_test_setup(strays_are_reported_with_thread_and_line, forget),
        cmocka_unit_test_setup(different_barriers_are_reported, forget),
        cmocka_unit_test_setup(a_buffer_needs_a_pointer_to_it, forget),
        cmocka_unit_test_setup(both_builds_round_alike, forget),
        cmocka_unit_test_setup(what_cannot_be_instrumented_still_runs, forget)};
    return cmocka_run_group_tests_name("watch", tests, start, finish);
}
