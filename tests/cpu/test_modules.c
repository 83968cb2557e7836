/* Finding kernels and globals, and what is known about them. */
#include "rig.h"

#include <malloc.h>

static const char source[] =
    "#include <cuda_fp16.h>\n"
    "enum Mode : short { FAST };\n"
    "typedef unsigned counter;\n"
    "__device__ int calls = 5;\n"
    "static __constant__ float unused[3];\n"
    "__constant__ const int fixed[2] = {1, 2};\n"
    "namespace deep { __managed__ double level; }\n"
    "extern __shared__ int outer[];\n"
    "extern __shared__ int outer[];\n"
    "extern \"C\" __global__ void count(int *out) { *out = ++calls; }\n"
    "__global__ void kinds(const float *__restrict__ p, char, double d, bool b, float4 v, Mode m, "
    "__half h, counter) {}\n"
    "__global__ void twin(int *out) { *out = 1; }\n"
    "__global__ void twin(float *out, int = 3) { *(int *)out = 2; }\n"
    "__device__ __noinline__ int helper(int i) { __shared__ int s[10]; s[i] = i; return s[9 - i]; "
    "}\n"
    "namespace deep { namespace {\n"
    "template <class T, int N> __global__ void __launch_bounds__(2 * N, 1) tile(T *out) {\n"
    "    static __shared__ T s[N];\n"
    "    extern __shared__ __align__(16) unsigned char bytes[];\n"
    "    s[threadIdx.x] = N; outer[0] = 7;\n"
    "    __syncthreads();\n"
    "    *out = s[blockDim.x - 1] + bytes[0] + 0 * helper(threadIdx.x);\n"
    "}\n"
    "template __global__ void tile<int, 16>(int *);\n"
    "} }\n";

static program loaded;

static int load_module(void **state)
{
    (void)state;
    loaded = load_source(
        source, WH_OPTIONS(wh_compile_options, .instances = LIST("deep::tile<counter, 64>")));
    return 0;
}

static int unload_module(void **state)
{
    (void)state;
    unload(&loaded);
    return 0;
}

static int result_of(const program *from, const char *name)
{
    int out = 0;
    run(from, name, 1, 1, (arguments){&out});
    return out;
}

static void signatures_have_kinds_and_names(void **state)
{
    (void)state;
    static const wh_param wanted[] = {
        {WH_PARAM_POINTER, 8, 0, "p"},  {(char)-1 < 0 ? WH_PARAM_SIGNED : WH_PARAM_UNSIGNED, 1, 8},
        {WH_PARAM_FLOAT, 8, 16, "d"},   {WH_PARAM_BOOL, 1, 24, "b"},
        {WH_PARAM_STRUCT, 16, 32, "v"}, {WH_PARAM_SIGNED, 2, 48, "m"},
        {WH_PARAM_FLOAT, 2, 50, "h"},   {WH_PARAM_UNSIGNED, 4, 52}};
    wh_kernel_info info = {0};
    kernel_named(&loaded, "kinds", &info);
    assert_int_equal(info.param_count, WHI_COUNT(wanted));
    for (int i = 0; i < info.param_count; i++) {
        assert_int_equal(info.params[i].kind, wanted[i].kind);
        assert_int_equal(info.params[i].size, wanted[i].size);
        assert_int_equal(info.params[i].offset, wanted[i].offset);
        assert_string_equal(info.params[i].name ? info.params[i].name : "-",
                            wanted[i].name ? wanted[i].name : "-");
    }
}

static void kernels_are_found_by_any_of_their_names(void **state)
{
    (void)state;
    assert_int_equal(result_of(&loaded, "twin(int*)"), 1);
    assert_int_equal(result_of(&loaded, "_Z4twinPfi"), 2);
    assert_int_equal(result_of(&loaded, "tile<int, 16>"), 23);
    assert_int_equal(result_of(&loaded, "deep::tile<counter, 64>"), 71);
    void *kernel;
    wh_kernel_info info = {0};
    assert_refused(whi_cpu_module_kernel(loaded.module, "twin", &kernel, &info), WH_ERROR_NOT_FOUND,
                   LIST("twin(int*)"));
    assert_refused(whi_cpu_module_kernel(loaded.module, "helper", &kernel, &info),
                   WH_ERROR_NOT_FOUND, LIST("kinds"));
}

static void each_kernel_has_its_own_limits(void **state)
{
    (void)state;
    wh_kernel_info info = {0};
    kernel_named(&loaded, "count", &info);
    assert_int_equal(info.static_shared_bytes, 0);
    assert_int_equal(info.max_threads_per_block, 1024);
    whi_cpu_kernel *kernel = kernel_named(&loaded, "deep::tile<counter, 64>", &info);
    assert_int_equal(info.static_shared_bytes, (64 + 10) * sizeof(int));
    assert_int_equal(info.max_threads_per_block, 128);

    const int64_t room = WHI_CPU_SHARED_BYTES_OPT_IN - info.static_shared_bytes;
    uint32_t blocks = 9;
    assert_ok(whi_cpu_kernel_occupancy(kernel, 128, (uint32_t)room, &blocks));
    assert_int_equal(blocks, 0);
    assert_refused(whi_cpu_kernel_set(kernel, WH_NATIVE_KERNEL_ATTRIBUTE,
                                      WHI_KERNEL_MAX_DYNAMIC_SHARED, room + 1),
                   WH_ERROR_VALUE, LIST("shared"));
    assert_ok(whi_cpu_kernel_set(kernel, WH_NATIVE_KERNEL_ATTRIBUTE, WHI_KERNEL_MAX_DYNAMIC_SHARED,
                                 room));
    assert_ok(whi_cpu_kernel_occupancy(kernel, 128, (uint32_t)room, &blocks));
    assert_int_equal(blocks, 1);
}

static void *global_named(const char *name, uint64_t wanted_size)
{
    uint64_t address = 0, size = 0;
    assert_ok(whi_cpu_module_global(loaded.module, name, &address, &size));
    assert_int_equal(size, wanted_size);
    return memset((void *)(uintptr_t)address, 0, size);
}

static void each_load_has_its_own_globals(void **state)
{
    (void)state;
    global_named("unused", 12);
    global_named("fixed", 8);
    global_named("deep::level", 8);
    *(int *)global_named("calls", 4) = 100;
    for (int i = 0; i < 3; i++) {
        program again = {0};
        assert_ok(whi_cpu_module_load(NULL, loaded.image.data, loaded.image.size, &again.module));
        assert_int_equal(result_of(&again, "count"), 6);
        assert_int_equal(result_of(&loaded, "count"), 101 + i);
        unload(&again);
    }
}

/* A module's first use of its thread-local variables allocates them. M_PERTURB makes malloc call
 * memset, as other allocators do, and that uses the upper vector registers of AVX-512. */
static void floats_outlast_the_first_use_of_a_module(void **state)
{
    (void)state;
    program fresh = load_source("__shared__ int room[256];\n"
                                "__global__ void keep(int *out, const int *, float given) {\n"
                                "    room[threadIdx.x] = *out; *out = given + room[0]; }",
                                NULL);
    int out = 1;
    arguments given = {&out};
    memcpy(&given.n, &(float){41}, sizeof given.n);
    mallopt(M_PERTURB, 1);
    run(&fresh, "keep", 1, 1, given);
    mallopt(M_PERTURB, 0);
    assert_int_equal(out, 42);
    unload(&fresh);
}

static void other_images_are_refused(void **state)
{
    (void)state;
    static const char ptx[] = ".version 8.0\n.target sm_70\n.visible .entry k() { ret; }";
    void *module;
    assert_refused(whi_cpu_module_load(NULL, ptx, sizeof ptx - 1, &module), WH_ERROR_UNSUPPORTED,
                   LIST("PTX"));
    for (size_t size = 8; size < loaded.image.size; size *= 3)
        assert_refused(whi_cpu_module_load(NULL, loaded.image.data, size, &module), WH_ERROR_VALUE,
                       LIST("damaged"));
}

int run_module_tests(void)
{
    const struct CMUnitTest modules[] = {cmocka_unit_test(signatures_have_kinds_and_names),
                                         cmocka_unit_test(kernels_are_found_by_any_of_their_names),
                                         cmocka_unit_test(each_kernel_has_its_own_limits),
                                         cmocka_unit_test(each_load_has_its_own_globals),
                                         cmocka_unit_test(floats_outlast_the_first_use_of_a_module),
                                         cmocka_unit_test(other_images_are_refused)};
    return cmocka_run_group_tests(modules, load_module, unload_module);
}
