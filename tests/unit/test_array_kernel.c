/* The user's own kernels. */
#include "array_fixture.h"

#define ARGS(...) LIST(wh_array_arg, __VA_ARGS__)
#define KERNEL(...) kernel_from(WH_OPTIONS(wh_array_kernel_source, __VA_ARGS__))

static wh_array_kernel *kernel_from(const wh_array_kernel_source *source)
{
    wh_array_kernel *kernel = NULL;
    OK(wh_array_kernel_create(source, &kernel));
    assert_ptr_equal(wh_array_kernel_retain(kernel), kernel);
    wh_array_kernel_release(kernel);
    return kernel;
}

TEST(elementwise_kernels_take_ranges_and_any_layout)
{
    wh_array_kernel *axpy = KERNEL(.name = "axpy", .preamble = "#define SIGN +",
                                   .arguments = "float a, /* in, */ const float x[],\n float *y",
                                   .operation = "y[i] = y[i] SIGN a * x[i] // no semicolon");
    wh_array *x = holding(WH_LAYOUT(WH_FLOAT32, 2, 3), (float[]){1, 2, 3, 4, 5, 6});
    wh_array *y = holding(WH_LAYOUT(WH_FLOAT32, 2, 3), (float[6]){0});
    const wh_array_arg args[] = {{.value = wh_arg_i32(2)}, {x}, {y}};
    OK(wh_array_kernel_apply(axpy, stream, args, 3, NULL));
    assert_holds(y, 2, 4, 6, 8, 10, 12);
    OK(wh_array_kernel_apply(axpy, stream, args, 3, &(wh_array_range){-1, WH_OPEN, -4, true}));
    OK(wh_array_kernel_apply(axpy, stream, args, 3, &(wh_array_range){0, 3, 2}));
    OK(wh_array_kernel_apply(axpy, stream, args, 3, &(wh_array_range){3, 0, 1}));
    assert_holds(y, 4, 8, 12, 8, 10, 24);
    wh_array *fortran = turned(holding(WH_LAYOUT(WH_FLOAT32, 3, 2), (float[6]){0}));
    OK(wh_array_kernel_apply(
        axpy, stream, ARGS({.value = wh_arg_f64(1)}, {sliced(x, ITEMS(STEP(-1)))}, {fortran}),
        NULL));
    assert_holds(fortran, 4, 5, 6, 1, 2, 3);

    wh_array *large = scrambled(WH_LAYOUT(WH_FLOAT32, 100001), 1);
    double *tripled = values_of(large);
    for (int i = 0; i < 100001; i++)
        tripled[i] *= 3;
    OK(wh_array_kernel_apply(axpy, stream, ARGS(args[0], {large}, {large}), NULL));
    assert_values(large, tripled, 100001);
    FAILS(WH_ERROR_TYPE, "takes 3 arguments", wh_array_kernel_apply(axpy, stream, args, 2, NULL));
    FAILS(WH_ERROR_TYPE, "parameter 1 (a)",
          wh_array_kernel_apply(axpy, stream, ARGS({x}, {x}, {y}), NULL));
    wh_array_kernel_release(axpy);
}

TEST(leaving_the_operation_skips_one_element)
{
    wh_array_kernel *keep =
        KERNEL(.arguments = "int *x",
               .operation = "if (x[i] == 1) return; int y = x[i]; if (y == 2) break; x[i] = -y");
    wh_array *x = holding(WH_LAYOUT(WH_INT32, 5), (int32_t[]){1, 3, 2, 4, 1});
    OK(wh_array_kernel_apply(keep, stream, ARGS({x}), NULL));
    assert_holds(x, 1, -3, 2, -4, 1);
    wh_array_kernel_release(keep);
}

TEST(copying_an_input_back_undoes_no_write)
{
    wh_array_kernel *shift =
        KERNEL(.arguments = "int *to, int *from", .operation = "to[i] = -from[i]");
    wh_array *a = holding(WH_LAYOUT(WH_INT32, 2, 3), (int32_t[]){1, 2, 3, 4, 5, 6});
    wh_array *left = sliced(a, ITEMS(ALL, wh_slice(0, 2, 1))),
             *right = sliced(a, ITEMS(ALL, wh_slice(1, 3, 1)));
    OK(wh_array_kernel_apply(shift, stream, ARGS({left}, {right}), NULL));
    assert_holds(a, -2, -3, 3, -5, -6, 6);
    wh_array_kernel_release(shift);
}

TEST(reductions_carry_structs)
{
    wh_array_kernel *span = KERNEL(
            .kind = WH_KERNEL_REDUCTION, .dtype = wh_dtype_struct(12), .type_name = "tally",
            .preamble =
                whi_on_opencl(context)
                    ? "#define length 1\n#define whole int\n"
                      "typedef struct { int low, high, count; } tally;\n"
                      "#define tally(l, h, c) (tally){l, h, c}"
                    : "#define length 1\n#define whole int\n"
                      "struct tally { int low, high, count;\n"
                      "  __device__ tally() {}\n"
                      "  __device__ tally(int l, int h, int c) : low(l), high(h), count(c) {} };",
            .arguments = "const whole *g, int out",
            .operation = "tally(g[i] + out, (int)i, n > 0 ? length : 0)",
            .combine = "tally(min(a.low, b.low), max(a.high, b.high), a.count + b.count)",
            .neutral = "tally(1000, -out, 0)");
    const wh_array_arg args[] = {{scrambled(WH_LAYOUT(WH_INT32, 200000), 1)},
                                 {.value = wh_arg_i32(5)}};
    const wh_array_range ranges[] = {{0, 200000, 1}, {10, 5000, 3}, {0, 0, 1}};
    const int32_t expected[][3] = {{5, 199999, 200000}, {5, 4999, 1664}, {1000, -5, 0}};
    for (size_t k = 0; k < WHI_COUNT(ranges); k++)
        assert_memory_equal(
            bytes_of(MADE(wh_array_kernel_reduce, span, stream, args, 2, &ranges[k], NULL)),
            expected[k], 12);
    wh_array_kernel_release(span);
}

/* Composing maps x -> a * x + b is associative, and does not commute. */
TEST(scans_keep_their_operands_in_order)
{
    enum { SIZE = 34 * 2048 + 3 };
    wh_array_kernel *compose =
        KERNEL(.kind = WH_KERNEL_SCAN, .dtype = wh_dtype_struct(8), .type_name = "uint2",
               .preamble = whi_on_opencl(context) ? "#define make_uint2 (uint2)" : NULL,
               .combine = "make_uint2(a.x * b.x, a.y * b.x + b.y)");
    uint32_t(*maps)[2] = new_block(SIZE * sizeof *maps);
    for (uint32_t i = 0; i < SIZE; i++) {
        maps[i][0] = 2 * i + 3;
        maps[i][1] = i * i;
    }
    wh_array *a = holding(WH_LAYOUT(wh_dtype_struct(8), SIZE), maps);
    OK(wh_array_kernel_scan(compose, stream, a, 0, WITH(.out = a), NULL));
    for (uint32_t i = 1; i < SIZE; i++) {
        maps[i][1] += maps[i - 1][1] * maps[i][0];
        maps[i][0] *= maps[i - 1][0];
    }
    assert_true(!memcmp(bytes_of(a), maps, SIZE * sizeof *maps));
    FAILS(WH_ERROR_VALUE, "neutral",
          wh_array_kernel_scan(compose, stream, a, 0, WITH(.out = a, .flags = WH_ARRAY_EXCLUSIVE),
                               NULL));
    wh_array_kernel_release(compose);
}

TEST(complex_parameters_take_any_number)
{
    wh_array_kernel *dot =
        KERNEL(.kind = WH_KERNEL_REDUCTION, .dtype = WH_COMPLEX64,
               .preamble = whi_on_opencl(context) ? "typedef float2 cfloat_t;" : NULL,
               .arguments = whi_on_opencl(context)
                                ? "cfloat_t a, cfloat_t b, __global float *x"
                                : "pycuda::complex<float> a, pycuda::complex<float> b, float *x",
               .operation = "a * x[i] + b", .combine = "a + b", .neutral = "0");
    const double turn[] = {0, 1};
    wh_array *x = holding(WH_LAYOUT(WH_FLOAT32, 2), (float[]){3, 4});
    wh_array *sum =
        MADE(wh_array_kernel_reduce, dot, stream,
             ARGS({.value = WH_BYTES(turn)}, {.value = wh_arg_i32(-1)}, {x}), NULL, NULL);
    assert_memory_equal(bytes_of(sum), ((float[]){-2, 7}), 8);
    wh_array_kernel_release(dot);
}

TEST(mistakes_are_named)
{
    wh_array_kernel *kernel = NULL;
    FAILS(WH_ERROR_VALUE, "argument 2",
          wh_array_kernel_create(
              WH_OPTIONS(wh_array_kernel_source, .arguments = "int a, float *", .operation = ""),
              &kernel));
    FAILS(
        WH_ERROR_VALUE, "`combine`",
        wh_array_kernel_create(
            WH_OPTIONS(wh_array_kernel_source, .kind = WH_KERNEL_SCAN, .dtype = WH_INT8), &kernel));
    kernel = KERNEL(.arguments = "int *x", .operation = "x[i] = 1;\nx[i] = missing");
    /* NVIDIA's OpenCL ignores #line, which is how a message names the fragment. */
    bool is_nvidia = strstr(wh_device_describe(wh_context_device(context))->name, "NVIDIA");
    FAILS(WH_ERROR_COMPILE, whi_on_opencl(context) && is_nvidia ? "missing" : "operation",
          wh_array_kernel_compile(kernel, context, NULL));
    wh_array *result = NULL;
    FAILS(WH_ERROR_TYPE, "not a scan",
          wh_array_kernel_scan(kernel, stream, NULL, 0, NULL, &result));
    wh_array_kernel_release(kernel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARRAY_TEST(elementwise_kernels_take_ranges_and_any_layout),
        ARRAY_TEST(leaving_the_operation_skips_one_element),
        ARRAY_TEST(reductions_carry_structs),
        ARRAY_TEST(scans_keep_their_operands_in_order),
        ARRAY_TEST(complex_parameters_take_any_number),
        ARRAY_TEST(copying_an_input_back_undoes_no_write),
        ARRAY_TEST(mistakes_are_named),
    };
    return run_array_tests(tests, WHI_COUNT(tests), 5);
}
