/* Runs kernels that try to mislead loop fission and interchange, with the rewrites on and off. */
#include "rig.h"

enum { ITEMS = 8192 };

typedef struct shape {
    wh_dim3 grid, block;
    int n;
} shape;

/* Each list ends with an empty shape. */
static const shape usual_shapes[] = {{{3, 1, 1}, {64, 1, 1}, 1000},
                                     {{2, 1, 1}, {37, 1, 1}, 5},
                                     {{2, 2, 1}, {8, 4, 2}, 77},
                                     {{1, 1, 1}, {1, 1, 1}, 9},
                                     {{1, 1, 1}, {1024, 1, 1}, 0},
                                     {{4, 1, 1}, {16, 3, 1}, 4096},
                                     {{0}}};
static const shape narrow_shapes[] = {{{63, 2, 1}, {16, 2, 2}, 1000},
                                      {{27, 1, 1}, {37, 8, 1}, 990},
                                      {{1023, 3, 1}, {1, 1, 1}, 1024},
                                      {{16, 1, 1}, {64, 1, 1}, 77},
                                      {{0}}};

static void compare(const program *plain, const program *fast, const char *name,
                    const shape *shapes)
{
    static int in[ITEMS], wanted[ITEMS], got[ITEMS];
    for (unsigned i = 0; i < ITEMS; i++)
        in[i] = (int)((i + 1) * 2654435761U >> 22);
    bool writes = false;
    for (size_t s = 0; shapes[s].grid.x; s++) {
        memset(wanted, 0, sizeof wanted);
        memset(got, 0, sizeof got);
        assert_ok(try_run(plain, name, shapes[s].grid, shapes[s].block,
                          (arguments){wanted, in, shapes[s].n}));
        assert_ok(try_run(fast, name, shapes[s].grid, shapes[s].block,
                          (arguments){got, in, shapes[s].n}));
        for (int i = 0; i < ITEMS; i++) {
            if (got[i] != wanted[i])
                fail_msg("%s, shape %zu: out[%d] is %d, not %d", name, s, i, got[i], wanted[i]);
            writes |= wanted[i] != 0;
        }
    }
    if (!writes)
        fail_msg("%s writes nothing", name);
}

static bool is_rewritten(const whi_cpu_entry *entry)
{
    return entry->is_rewritten;
}

static bool may_widen(const whi_cpu_entry *entry)
{
    return entry->may_widen;
}

/* A kernel's name says whether it is to be changed: those that start with "kept" are not. */
static void compare_all(const char *file, const shape *shapes,
                        bool (*is_changed)(const whi_cpu_entry *))
{
    whi_words names = {0};
    setenv("WHERRY_CPU_REWRITE", "0", 1);
    program plain = load_file(file, &names);
    unsetenv("WHERRY_CPU_REWRITE");
    program fast = load_file(file, NULL);
    assert_true(names.count > 0);
    unsigned surprises = 0;
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.at[i];
        compare(&plain, &fast, name, shapes);
        assert_false(is_changed(kernel_named(&plain, name, NULL)->entry));
        if (is_changed(kernel_named(&fast, name, NULL)->entry) == !strncmp(name, "kept", 4)) {
            print_error("%s should have been treated the other way\n", name);
            surprises++;
        }
    }
    assert_int_equal(surprises, 0);
    unload(&plain);
    unload(&fast);
    whi_words_free(&names);
}

static void fission_changes_no_result(void **state)
{
    (void)state;
    compare_all("fission.cu", usual_shapes, is_rewritten);
}

static void interchange_changes_no_result(void **state)
{
    (void)state;
    compare_all("strides.cu", usual_shapes, is_rewritten);
}

static void cutting_rows_changes_no_result(void **state)
{
    (void)state;
    compare_all("guards.cu", usual_shapes, is_rewritten);
}

static void joining_blocks_changes_no_result(void **state)
{
    (void)state;
    compare_all("widths.cu", narrow_shapes, may_widen);
}

/* The kernel does not name the code that asks where it is. */
static void a_place_can_be_asked_for_by_unnamed_code(void **state)
{
    (void)state;
    static const struct {
        const char *helper, *heading, *value, *name;
    } cases[] = {
        {"struct S {}; __device__ int operator-(S) { return PLACE; }", "", "-S()", "k"},
        {"__device__ int f() { return PLACE; }", "template <int (*F)()>", "F()", "k<f>"},
        {"__device__ int f() { return PLACE; }", "template <int N, int (*F)() = f>", "F()", "k<1>"},
        {"struct S { int v = PLACE; };", "template <class T>", "__builtin_bit_cast(int, T())",
         "k<S>"}};
    static const char *const places[] = {"blockIdx.x", "threadIdx.x"};
    for (size_t i = 0; i < 2 * WHI_COUNT(cases); i++) {
        whi_text source = {0};
        const char *name = cases[i / 2].name;
        whi_text_printf(
            &source,
            "#define PLACE %s\n%s\n%s __global__ void k(int *out, const int *in, int n) {"
            " int x = blockIdx.x * blockDim.x + threadIdx.x; out[x] = %s; }",
            places[i % 2], cases[i / 2].helper, cases[i / 2].heading, cases[i / 2].value);
        program loaded =
            load_source(source.data, WH_OPTIONS(wh_compile_options, .instances = LIST(name)));
        int out[64 * 8];
        run(&loaded, name, 64, 8, (arguments){out});
        for (int x = 0; x < 64 * 8; x++)
            if (out[x] != (i % 2 ? x % 8 : x / 8))
                fail_msg("out[%d] is %d after\n%s", x, out[x], source.data);
        unload(&loaded);
        whi_text_free(&source);
    }
}

/* Each of these looks fine to the translator, and only the C++ compiler can tell otherwise. */
static void what_types_hide_falls_back(void **state)
{
    (void)state;
    static const char *const bodies[] = {
        "typedef int &alias; int v = 0; alias other = v; other = threadIdx.x; __syncthreads();",
        "Tally v = 0; __syncthreads(); v.total = threadIdx.x;",
        "int big[4000]; big[n] = threadIdx.x; __syncthreads(); int v = big[n];"};
    for (size_t i = 0; i < WHI_COUNT(bodies); i++) {
        whi_text source = {0};
        whi_text_printf(
            &source,
            "struct Tally { int total; __device__ Tally(int t) : total(t) {}\n"
            "  __device__ ~Tally() {} __device__ operator int() const { return total; } };\n"
            "__global__ void k(int *out, const int *in, int n) { %s out[threadIdx.x] = v; }",
            bodies[i]);
        program loaded = load_source(source.data, NULL);
        int out[40];
        run(&loaded, "k", 1, 40, (arguments){out, NULL, 3});
        for (int t = 0; t < 40; t++)
            assert_int_equal(out[t], t);
        assert_false(kernel_named(&loaded, "k", NULL)->entry->is_rewritten);
        unload(&loaded);
        whi_text_free(&source);
    }
}

int run_rewrite_tests(void)
{
    const struct CMUnitTest rewrites[] = {
        cmocka_unit_test(fission_changes_no_result),
        cmocka_unit_test(interchange_changes_no_result),
        cmocka_unit_test(cutting_rows_changes_no_result),
        cmocka_unit_test(joining_blocks_changes_no_result),
        cmocka_unit_test(a_place_can_be_asked_for_by_unnamed_code),
        cmocka_unit_test(what_types_hide_falls_back)};
    return cmocka_run_group_tests(rewrites, NULL, NULL);
}
