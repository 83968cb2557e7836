#include "cuda_compile.h"

#include "base/elf.h"

#include <float.h>
#include <math.h>

/* Constants are compared with the host's own, bit for bit. */
// clang-format off
#define CONSTANTS(X)                                                                               \
    X(M_E) X(M_LOG2E) X(M_LOG10E) X(M_LN2) X(M_LN10) X(M_PI) X(M_PI_2) X(M_PI_4) X(M_1_PI)         \
    X(M_2_PI) X(M_2_SQRTPI) X(M_SQRT2) X(M_SQRT1_2) X(INFINITY) X(NAN) X(HUGE_VAL) X(FLT_MAX)      \
    X(FLT_MIN) X(FLT_EPSILON) X(FLT_TRUE_MIN) X(DBL_MAX) X(DBL_MIN) X(DBL_EPSILON) X(DBL_TRUE_MIN) \
    X(INT_MIN) X(INT_MAX) X(UINT_MAX) X(LONG_MIN) X(ULLONG_MAX) X(SHRT_MIN) X(CHAR_MIN)            \
    X(RAND_MAX) X(UINT32_MAX) X(INT64_MIN) X(SIZE_MAX) X(sizeof(uint)) X(sizeof(ulong))            \
    X(sizeof(ushort)) X(sizeof(uint16_t)) X(sizeof(int64_t))
// clang-format on
#define AS_TEXT(constant) "(double)" #constant ", "
#define AS_VALUE(constant) (double)(constant),

static void constants_need_no_include(void **state)
{
    (void)state;
    const double expected[] = {CONSTANTS(AS_VALUE)};
    compiled result = COMPILE("__device__ double values[] = {" CONSTANTS(AS_TEXT) "};", AS_PYCUDA);
    whi_elf cubin;
    whi_elf_symbol all;
    assert_ok(whi_elf_open(wh_binary_data(result.binary), wh_binary_size(result.binary), &cubin));
    assert_true(whi_elf_find_symbol(&cubin, "values", &all));
    assert_int_equal(all.size, sizeof expected);
    assert_memory_equal(whi_elf_symbol_data(&cubin, &all), expected, sizeof expected);
    discard_if_quiet(&result);
}

static void source_compiles_as_pycuda_users_write_it(void **state)
{
    (void)state;
    static const char *const sources[] = {
        "#include <stdio.h>\n#include <stdlib.h>\n#include \"math.h\"\n#include <assert.h>\n"
        "#include <string.h>\n#include <inttypes.h>\n#include <cfloat>\n#include <cstdint>\n"
        "#include <cmath>\nusing namespace std;\n"
        "struct S { int a, b; }; static_assert(offsetof(S, b) == 4, \"\");\n"
        "float helper(float x) { return std::sqrt(x); }\n"
        "__global__ void k(std::uint64_t *p) { size_t *same = p; assert(same);\n"
        "    printf(\"%\" PRIu64 \" %f\", *p, helper(*p)); }",

        "#include <stdint.h>\n#include <cuda.h>\n#include <cuda_runtime.h>\n#include "
        "<cuda_fp16.h>\n"
        "#include <cuComplex.h>\n#include <cuda/std/cstdint>\n#include <cuda/std/ctime>\n"
        "__global__ void k(int64_t *p, half h) { *p = INT64_MAX + (int)h; }",

        "typedef long long int64_t; typedef unsigned long long uint64_t, ulong;\n"
        "typedef unsigned int uint; const float FLT_MAX = 1;\n"
        "__global__ void k(uint64_t *p, int64_t n) { atomicAdd(p, (ulong)(n * FLT_MAX)); }",

        "__device__ double __shfl_down(double x, unsigned by) { return x; }\n"
        "__global__ void k(float *f, double *d, short s) {\n"
        "    *f = __shfl(*f, 0) + __shfl_up(s, 1, 16) + __shfl_xor(*f, 1) + __shfl_down(*f, 1);\n"
        "    *d = __shfl_down(*d, 1u) + __ballot(s) + __any(s) + __all(s); }",

        "\xEF\xBB\xBF// é\r\n#define N \\\r\n 2\r\n__global__ void k(int *p) { *p = N; } // \\",
        "#define JOIN(a, b) a##b\n__global__ void k(JOIN(cu, daError_t) *e) { *e = {}; }",

        "static_assert(sizeof(pow(1.f, 0.5)) == 8 && sizeof(pow(2, 2)) == 8, \"\");\n"
        "static_assert(sizeof(pow(1.f, 1.f)) == 4 && sizeof(std::pow(1.0, 1.f)) == 8, \"\");\n"
        "__global__ void k(float *p) { register float x = *p; *p = pow(x, 0.5);\n"
        "    __asm__ __volatile__(\"\"); }",

        "#define SYNC syncthreads()\n"
        "__device__ int mul24(int a) { return a; }\n"
        "__global__ void k(float *p) { SYNC; *p = saturate(int_as_float(mul24(1))); }",

        "// carriage returns alone\r\r#define N 2\r__global__ void k(int *p) { *p = N; }\r",
    };
    for (size_t i = 0; i < WHI_COUNT(sources); i++) {
        compiled result = COMPILE(sources[i], AS_PYCUDA);
        assert_non_null(whi_manifest_signature(&result.manifest, "k"));
        discard_if_quiet(&result);
    }
}

static void options_reach_the_compiler(void **state)
{
    (void)state;
    static const char source[] =
        "static_assert(N == 4 && __cplusplus == 201402L && PLUS(1, 2) == 3, "
        "\"\");\n#ifdef GONE\n#error\n#endif\n"
        "__global__ void k(T *x) { assert(x); *x = sinf(x[1]) * x[2] + 1; }";
    compiled result = COMPILE(source, AS_PYCUDA | WH_COMPILE_TO_PTX,
                              .options = LIST("-DT=float", "-D", "N=4", "-DPLUS(a,b)=a+b", "-DGONE",
                                              "-UGONE", "-DNDEBUG", "-std=c++14", "-use_fast_math",
                                              "-fmad=false", "-O3", "-arch=sm_90a", "-lineinfo"));
    const char *ptx = wh_binary_data(result.binary);
    assert_contains(ptx, ".target sm_90a");
    assert_contains(ptx, "sin.approx");
    assert_contains(ptx, ".loc");
    assert_lacks(ptx, "fma.");
    assert_lacks(ptx, "assert");
    discard_if_quiet(&result);

    result = COMPILE("__global__ void k(int *p) {}", AS_PYCUDA,
                     .options = LIST("-Xptxas", "-v", "-G", "-arch=sm_52", "-maxrregcount=40"));
    assert_contains(wh_binary_log(result.binary), "'k' for 'sm_90'");
    assert_signature(&result.manifest, "k", "p8@0:p");
    discard(&result);
}

static void messages_show_the_users_own_lines(void **state)
{
    (void)state;
    assert_fails(TRY_COMPILE("#include <cuda_fp16.h>\n\n__global__ void k(int *p) { *p = wrong; }",
                             AS_PYCUDA, .name = "my \"é\".cu"),
                 WH_ERROR_COMPILE, "my \"é\".cu(3): error: identifier \"wrong\" is undefined");
    assert_lacks(wh_error_message(), "wherry");
    assert_lacks(wh_error_message(), "nvcc");

    put_file("a folder/é.h", "\n__device__ int f() { return wrong; }");
    assert_fails(TRY_COMPILE("#include \"é.h\"", AS_PYCUDA, .include_dirs = LIST("a folder")),
                 WH_ERROR_COMPILE, "a folder/é.h(2): error");
    assert_fails(TRY_COMPILE("\n__global__ void k() {", AS_PYCUDA), WH_ERROR_COMPILE,
                 "kernel.cu(2)");
    assert_fails(TRY_COMPILE("\n#include \"absent.h\"", AS_PYCUDA), WH_ERROR_COMPILE,
                 "kernel.cu(2): catastrophic error: cannot open source file \"absent.h\"");

    static const char warned[] = "__global__ void k(int *p) { int idle; }";
    compiled result = COMPILE(warned, AS_PYCUDA);
    assert_contains(wh_binary_log(result.binary), "kernel.cu(1): warning");
    assert_contains(wh_binary_log(result.binary), "  __global__ void k(int *p) { int idle; }\n"
                                                  "                                  ^\n");
    discard(&result);
    assert_fails(TRY_COMPILE(warned, AS_PYCUDA, .options = LIST("-Werror=all-warnings")),
                 WH_ERROR_COMPILE, "idle");
}

static void headers_come_from_the_right_folders(void **state)
{
    (void)state;
    put_file("first.h", "#define FIRST 1");
    put_file("here.h", "#error the working folder is not searched");
    put_file("a b/here.h", "#include \"sub/inner.h\"");
    put_file("a b/sub/inner.h", "#include \"leaf.h\"\n#include <cuda_fp16.h>");
    put_file("a b/sub/leaf.h", "#pragma once\n__global__ void k(char c[FIRST]) {}");
    put_file("a b/leaf.h", "#error the includer's own folder comes first");
    compiled result = COMPILE("#include \"here.h\"", AS_PYCUDA, .name = "a b/main.cu",
                              .options = LIST("-include", "first.h"));
    assert_signature(&result.manifest, "k", "p8@0:c");
    discard_if_quiet(&result);

    result = COMPILE("#include NAME\n#include <sub/leaf.h>", AS_PYCUDA,
                     .options = LIST("-Ia b", "-DFIRST=1", "-DNAME=\"sub/leaf.h\""));
    assert_signature(&result.manifest, "k", "p8@0");
    discard_if_quiet(&result);
}

static bool comes_from_cache(const char *source, const char *expected)
{
    compiled result = COMPILE(source, .cache_dir = "cache", .include_dirs = LIST("."));
    assert_signature(&result.manifest, "k", expected);
    assert_contains(wh_binary_log(result.binary), "idle");
    bool was_cached = wh_binary_was_cached(result.binary);
    discard(&result);
    return was_cached;
}

static void the_cache_keeps_signatures_and_warnings(void **state)
{
    (void)state;
    static const char source[] = "#include \"type.h\"\n__global__ void k(type t) { int idle; }";
    put_file("type.h", "typedef float type;");
    assert_false(comes_from_cache(source, "f4@0:t"));
    assert_true(comes_from_cache(source, "f4@0:t"));
    put_file("type.h", "typedef short type;");
    assert_false(comes_from_cache(source, "i2@0:t"));
}

static void bad_requests_are_refused(void **state)
{
    (void)state;
    wh_binary *binary = NULL;
    assert_fails(wh_binary_compile("sm_9x", "", NULL, &binary), WH_ERROR_VALUE, "\"sm_9x\"");
    assert_fails(wh_binary_compile("sm_90", NULL, NULL, &binary), WH_ERROR_VALUE, "source");
    assert_fails(wh_binary_compile("sm_20", "", WH_OPTIONS(wh_compile_options, AS_CPP), &binary),
                 WH_ERROR_UNSUPPORTED, "not for sm_20");
    assert_fails(TRY_COMPILE("", .flags = 64), WH_ERROR_VALUE, "unknown bits");
    assert_fails(TRY_COMPILE("", AS_CPP, .options = LIST("-fast")), WH_ERROR_VALUE, "-fast");
    assert_fails(TRY_COMPILE("", AS_CPP, .instances = LIST("absent<int>")), WH_ERROR_COMPILE,
                 "absent");
    assert_null(binary);
}

static void a_gpu_newer_than_nvrtc_gets_ptx(void **state)
{
    (void)state;
    wh_binary *binary = NULL;
    assert_ok(wh_binary_compile("sm_990", "__global__ void k() {}",
                                WH_OPTIONS(wh_compile_options, AS_PYCUDA), &binary));
    assert_contains(wh_binary_data(binary), ".entry k");
    wh_binary_release(binary);

    /* Newer than some that it knows, and older than others. */
    assert_ok(wh_binary_compile("sm_85", "__global__ void k() {}",
                                WH_OPTIONS(wh_compile_options, AS_PYCUDA), &binary));
    assert_contains(wh_binary_data(binary), ".target sm_80");
    wh_binary_release(binary);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_need_no_include),
        cmocka_unit_test(source_compiles_as_pycuda_users_write_it),
        cmocka_unit_test(options_reach_the_compiler),
        scratch_test(messages_show_the_users_own_lines),
        scratch_test(headers_come_from_the_right_folders),
        scratch_test(the_cache_keeps_signatures_and_warnings),
        cmocka_unit_test(bad_requests_are_refused),
        cmocka_unit_test(a_gpu_newer_than_nvrtc_gets_ptx),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
