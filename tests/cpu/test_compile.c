/* Messages, refusals, options and settings. */
#include "rig.h"

#include "backend/compiler.h"
#include "backend/cpu/exec/standby.h"
#include "backend/cpu/exec/toolchain.h"
#include "source/cpu/macros.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void assert_does_not_compile(const char *source, const char *const *parts)
{
    program built;
    assert_refused(
        try_compile(source, WH_OPTIONS(wh_compile_options, .flags = WH_COMPILE_EXTERN_C), &built),
        WH_ERROR_COMPILE, parts);
    assert_null(strstr(wh_error_message(), "unit.cu"));
    assert_null(strstr(wh_error_message(), "unable to remove"));
}

static void mistakes_are_shown_at_the_users_lines(void **state)
{
    (void)state;
    assert_does_not_compile("#define N 4\n__global__ void k(int *p)\n{\n    __shared__ int s[N];\n"
                            "    __syncthreads();\n    *p = misspelt + N;\n}",
                            LIST("test.cu:6:", "misspelt", "\n    *p = misspelt + N;\n"));
    assert_does_not_compile("\n#include <absent.h>", LIST("test.cu:2:", "absent.h"));
    assert_does_not_compile("__global__ void k(int *p) {\n  p[0 = 1;\n", LIST("test.cu:2:"));
    assert_does_not_compile(
        "__device__ int lost(int);\n__global__ void k(int *p) { *p = lost(1); }", LIST("lost"));
}

static void what_cannot_run_is_named(void **state)
{
    (void)state;
    assert_does_not_compile("__global__ void k(int *p) {\n\n"
                            "    asm volatile(\"mov.u32 %0, %%laneid;\" : \"=r\"(*p));\n}",
                            LIST("test.cu:3:", "inline PTX"));
    assert_does_not_compile(
        "__global__ void child() {}\n__global__ void k() {\n    child<<<1, 1>>>();\n}",
        LIST("test.cu:3:", "dynamic parallelism"));
    assert_does_not_compile("__global__ void k() {\n    nvcuda::wmma::fill_fragment(0, 0);\n}",
                            LIST("test.cu:2:", "tensor core"));
    assert_does_not_compile("__global__ void k(int *p) { __shared__ int s[12289];\n"
                            "    s[p[0]] = 1; __syncthreads(); p[1] = s[p[2]]; }",
                            LIST("shared memory", "49156"));
}

static void assembly_that_nothing_reaches_is_allowed(void **state)
{
    (void)state;
    program loaded = load_source(
        "__device__ int lane() { int l; asm(\"mov.u32 %0, %laneid;\" : \"=r\"(l)); return l; }\n"
        "#warning look here\n"
        "__global__ void k(int *p) { asm volatile(\"\" ::: \"memory\"); *p = 1; }",
        NULL);
    assert_non_null(strstr(whi_text_string(&loaded.log), "test.cu:2:"));
    unload(&loaded);
}

static void what_nvcc_lets_pass_runs(void **state)
{
    (void)state;
    program loaded = load_source(
        "struct Empty {};\n"
        "static __device__ int twin(int) { return 1; }\n"
        "static __device__ int twin(float) { return 2; }\n"
        "__device__ int no_result(int *p) { *p = 5; }\n"
        "__device__ __noinline__ int from_lane_0(int v) { return __shfl_sync(~0U, v, 0); }\n"
        "__global__ void k(int *p) {\n"
        "    int linux;\n"
        "    if (threadIdx.x == 0) linux = atomicAdd(p + 1, twin(1.0f));\n"
        "    p[2] = from_lane_0(linux);\n"
        "    no_result(p);\n}",
        WH_OPTIONS(wh_compile_options, .flags = WH_COMPILE_EXTERN_C));
    int out[] = {0, 7, 0};
    run(&loaded, "k", 1, 32, (arguments){out});
    assert_memory_equal(out, ((int[]){5, 9, 7}), sizeof out);
    assert_string_equal(whi_text_string(&loaded.log), "");
    unload(&loaded);
}

static int result_of(const char *source, const wh_compile_options *options)
{
    program loaded = load_source(source, options);
    int out = 0;
    run(&loaded, "k", 1, 1, (arguments){&out});
    unload(&loaded);
    return out;
}

static void plain_macros_need_no_preprocessor(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"A\n#define A -B\n#define B A+1\n-A \"A\" AB\n#pragma unroll B",
         "A#defineA-B#defineBA+1--A+1\"A\"AB#pragmaunrollB"},
        {"#define F(x) x", NULL},
        {"#define A 1\n#define A 2", NULL},
        {"#define A x ## y", NULL},
        {"#define A NULL", NULL},
        {"#define NULL 0", NULL},
        {"#if 1\n#endif", NULL},
        {"__LINE__", NULL}};
    for (size_t i = 0; i < WHI_COUNT(cases); i++) {
        whi_text source = {0}, out = {0}, bare = {0};
        whi_text_add(&source, cases[i][0]);
        assert_int_equal(whi_expand_plain_macros(&source, " NULL ", &out), cases[i][1] != NULL);
        for (size_t at = 0; at < out.size; at++)
            whi_text_append(&bare, &out.data[at], !strchr(" \n", out.data[at]));
        assert_string_equal(whi_text_string(&bare), cases[i][1] ? cases[i][1] : "");
        whi_text_free(&source);
        whi_text_free(&out);
        whi_text_free(&bare);
    }

    /* The first compile runs the preprocessor, whatever its source. */
    const char *source =
        "#define N 3 + M\n#define M -1\n__global__ void k(int *p) { *p = N * 2 -M; }";
    for (int round = 0; round < 2; round++)
        assert_int_equal(result_of(source, NULL), 2);
}

static void a_heading_is_kept_unless_it_can_change(void **state)
{
    (void)state;
#define HEADING "#ifdef __CUDACC__\n#include <math.h>\n#endif\n"
    assert_int_equal(result_of(HEADING "__global__ void k(int *p) { *p = FP_ZERO; }", NULL), 2);
    program failed;
    assert_refused(
        try_compile(HEADING "__global__ void k(float_t *p) { *p = lost; }", NULL, &failed),
        WH_ERROR_COMPILE, LIST("test.cu:4: error"));

    whi_path folder, header;
    assert_ok(whi_folder_make_temporary(&folder));
    assert_ok(whi_path_set(&header, "%s/mine.h", folder.text));
    for (int value = 1; value <= 2; value++) {
        const char *text = value == 1 ? "enum { mine = 1 };" : "enum { mine = 2 };";
        assert_ok(whi_file_write(header.text, text, strlen(text)));
        assert_int_equal(
            result_of("#include <mine.h>\n__global__ void k(int *p) { *p = mine; }",
                      WH_OPTIONS(wh_compile_options, .include_dirs = LIST(folder.text))),
            value);
    }
    whi_folder_remove(folder.text);
}

static void run_floats(const char *const *options, float *values)
{
    program loaded = load_source("__global__ void k(float *v) {\n"
                                 "    v[0] = v[0] * v[0] - v[1]; v[2] *= 0.5f; v[3] = N;\n"
                                 "    assert(N != 2);\n}",
                                 WH_OPTIONS(wh_compile_options, .options = options));
    values[0] = 1 + 0x1p-12F;
    values[1] = 1 + 0x1p-11F;
    values[2] = FLT_MIN;
    run(&loaded, "k", 1, 1, (arguments){(int *)values});
    unload(&loaded);
}

static void options_are_honoured(void **state)
{
    (void)state;
    float values[4];
    run_floats(LIST("--fmad=false", "-DN", "-Dx=1", "-Dsize=("), values);
    assert_true(values[0] == 0 && values[2] == FLT_MIN / 2 && values[3] == 1);
    run_floats(LIST("-use_fast_math", "-DN=2", "-DNDEBUG"), values);
    assert_true(values[2] == 0 && values[3] == 2);
#ifdef __x86_64__
    if (__builtin_cpu_supports("fma"))
#endif
        assert_true(values[0] == 0x1p-24F);
    volatile float smallest = FLT_MIN;
    assert_true(smallest / 2 > 0);
}

/* gcc has no way to ask for this, so it is held only to the casts that are in range. */
static void casts_to_integers_saturate(void **state)
{
    (void)state;
    whi_toolchain tools;
    assert_ok(whi_toolchain_find(&tools));
    program loaded = load_source(
        "__global__ void k(int *out, const float *in) {\n"
        "    out[0] = (int)in[0]; out[1] = int(in[1]); out[2] = static_cast<int>(in[2]);\n"
        "    out[3] = (unsigned)in[1]; out[4] = (unsigned int)(in[0] * 2);\n"
        "    out[5] = (long long)in[0] >> 32; out[6] = (int)-in[3] * 2; out[7] = (int)in[3] / 2.0f "
        "* 4;\n}",
        NULL);
    const float in[] = {1e30F, -1e30F, NAN, 3.75F};
    const int wanted[] = {INT_MAX, INT_MIN, 0, 0, -1, INT_MAX, -6, 6};
    int out[WHI_COUNT(wanted)];
    run(&loaded, "k", 1, 1, (arguments){out, (const int *)in});
    for (size_t i = tools.is_clang ? 0 : 6; i < WHI_COUNT(wanted); i++)
        assert_int_equal(out[i], wanted[i]);
    unload(&loaded);
}

/* Sets a variable, or unsets it, and returns its last value for the caller to free. */
static char *swap_setting(const char *name, const char *value)
{
    char *previous = whi_setting(name) ? strdup(whi_setting(name)) : NULL;
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
    return previous;
}

static void assert_setting_refused(const char *name, const char *value, wh_status expected,
                                   const char *part)
{
    program built;
    char *previous = swap_setting(name, value);
    wh_status status = try_compile("", NULL, &built);
    free(swap_setting(name, previous));
    free(previous);
    assert_refused(status, expected, LIST(part));
}

static void bad_settings_are_explained(void **state)
{
    (void)state;
    assert_setting_refused("WHERRY_CXX", "no-such-compiler", WH_ERROR_UNAVAILABLE,
                           "no-such-compiler");
    assert_setting_refused("WHERRY_CPU_REWRITE", "maybe", WH_ERROR_VALUE, "WHERRY_CPU_REWRITE");
    assert_setting_refused("WHERRY_CPU_FIBERS", "green", WH_ERROR_VALUE, "portable");
    char *compiler = swap_setting("WHERRY_CXX", NULL);
    assert_setting_refused("PATH", KERNEL_FOLDER, WH_ERROR_UNAVAILABLE, "C++ compiler");
    free(swap_setting("WHERRY_CXX", compiler));
    free(compiler);
}

static void settings_are_part_of_the_cache_key(void **state)
{
    (void)state;
    whi_text with = {0}, without = {0};
    const whi_compile_job job = {"cpu", ""};
    assert_ok(whi_cpu_compiler.identify(&job, &with));
    setenv("WHERRY_CPU_REWRITE", "0", 1);
    assert_ok(whi_cpu_compiler.identify(&job, &without));
    unsetenv("WHERRY_CPU_REWRITE");
    assert_string_not_equal(with.data, without.data);
    whi_text_free(&with);
    whi_text_free(&without);
}

static const char trivial[] = "__global__ void k(int *out) { *out = 7; }";

static void compile_and_run_trivial(void)
{
    int out = 0;
    program loaded = load_source(trivial, NULL);
    run(&loaded, "k", 1, 1, (arguments){&out});
    assert_int_equal(out, 7);
    unload(&loaded);
}

static bool has_child(void)
{
    return waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static whi_words command_of(const char *line)
{
    whi_words command = {0};
    whi_words_split(&command, line, " ");
    return command;
}

static void a_standby_serves_only_its_own_command_while_it_lives(void **state)
{
    (void)state;
    whi_words copy = command_of("/usr/bin/tee " WHI_PROCESS_PRODUCT), cat = command_of("/bin/cat");
    whi_words brief = command_of("/bin/true");
    whi_process process;
    whi_text input = {0}, said = {0}, product = {0};
    int exit_code = -1;
    assert_false(whi_standby_take(&cat, &process));
    whi_standby_post(&cat);
    assert_false(whi_standby_take(&brief, &process));
    assert_false(has_child());

    whi_standby_post(&brief);
    assert_int_equal(waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
    assert_false(whi_standby_take(&brief, &process));

    whi_standby_post(&copy);
    whi_text_add(&input, "source");
    assert_true(whi_standby_take(&copy, &process));
    assert_ok(whi_process_finish(&process, &input, &said, &product, &exit_code));
    assert_string_equal(whi_text_string(&product), "source");
    whi_text_free(&input);
    whi_text_free(&said);
    whi_text_free(&product);
    whi_words_free(&copy);
    whi_words_free(&cat);
    whi_words_free(&brief);
}

static void no_compiler_stays_for_long_or_past_a_fork(void **state)
{
    (void)state;
    compile_and_run_trivial();
    compile_and_run_trivial();
    for (int naps = 0; has_child(); naps++) {
        assert_true(naps < 3000);
        usleep(10000);
    }
    compile_and_run_trivial();
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    assert_int_equal(wait(NULL), child);
    assert_false(has_child());
}

/* Then no exit status can be had. */
static void failure_is_seen_where_children_are_ignored(void **state)
{
    (void)state;
    signal(SIGCHLD, SIG_IGN);
    assert_does_not_compile("__global__ void k(int *p) { *p = misspelt; }", LIST("misspelt"));
    compile_and_run_trivial();
    signal(SIGCHLD, SIG_DFL);
}

int run_compile_tests(void)
{
    const struct CMUnitTest compiling[] = {
        cmocka_unit_test(mistakes_are_shown_at_the_users_lines),
        cmocka_unit_test(what_cannot_run_is_named),
        cmocka_unit_test(assembly_that_nothing_reaches_is_allowed),
        cmocka_unit_test(what_nvcc_lets_pass_runs),
        cmocka_unit_test(plain_macros_need_no_preprocessor),
        cmocka_unit_test(a_heading_is_kept_unless_it_can_change),
        cmocka_unit_test(options_are_honoured),
        cmocka_unit_test(casts_to_integers_saturate),
        cmocka_unit_test(bad_settings_are_explained),
        cmocka_unit_test(settings_are_part_of_the_cache_key),
        cmocka_unit_test(a_standby_serves_only_its_own_command_while_it_lives),
        cmocka_unit_test(no_compiler_stays_for_long_or_past_a_fork),
        cmocka_unit_test(failure_is_seen_where_children_are_ignored)};
    return cmocka_run_group_tests(compiling, NULL, NULL);
}
