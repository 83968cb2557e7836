/* What the array tests share. They run on the device that WHERRY_DEVICE names. On the cpu device
 * they run again with kernels in a GPU's shape, each of which NVRTC must also accept. */
#ifndef TESTS_ARRAY_FIXTURE_H
#define TESTS_ARRAY_FIXTURE_H

#include "array/kernels.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static wh_context *context;
static wh_stream *stream;

/* Everything that a test makes is released when it ends. */
static wh_array *kept_arrays[1024];
static void *kept_blocks[1024];
static size_t kept_array_count, kept_block_count;

#define OK(call)                                                                                   \
    do {                                                                                           \
        if ((call) != WH_OK)                                                                       \
            fail_msg("%s: %s", #call, wh_error_message());                                         \
    } while (0)

#define FAILS(status, fragment, call)                                                              \
    do {                                                                                           \
        assert_int_equal(call, status);                                                            \
        if (!strstr(wh_error_message(), fragment))                                                 \
            fail_msg("\"%s\" lacks \"%s\"", wh_error_message(), fragment);                         \
    } while (0)

#define WITH(...) WH_OPTIONS(wh_array_options, __VA_ARGS__)
#define ALL wh_slice(WH_OPEN, WH_OPEN, 1)
#define STEP(step) wh_slice(WH_OPEN, WH_OPEN, step)
#define AT(position) ((wh_index){WH_INDEX_AT, position})
#define LIST(type, ...) (type[]){__VA_ARGS__}, WHI_COUNT(((type[]){__VA_ARGS__}))
#define ITEMS(...) LIST(wh_index, __VA_ARGS__)

/* Makes a call whose last argument receives an array, and gives that array. */
#define MADE(function, ...)                                                                        \
    __extension__({                                                                                \
        wh_array **made_ = new_array_slot();                                                       \
        OK(function(__VA_ARGS__, made_));                                                          \
        *made_;                                                                                    \
    })

static inline wh_array **new_array_slot(void)
{
    assert_true(kept_array_count < WHI_COUNT(kept_arrays));
    kept_arrays[kept_array_count] = NULL;
    return &kept_arrays[kept_array_count++];
}

static inline void *new_block(size_t size)
{
    assert_true(kept_block_count < WHI_COUNT(kept_blocks));
    void *block = kept_blocks[kept_block_count++] = calloc(size + 1, 1);
    if (!block)
        abort();
    return block;
}

static inline wh_array *sliced(wh_array *base, const wh_index *items, size_t count)
{
    return MADE(wh_array_index, base, items, count);
}

static inline wh_array *turned(wh_array *base)
{
    return MADE(wh_array_transpose, base, NULL, 0);
}

static inline wh_array *binary(wh_op op, wh_operand x, wh_operand y)
{
    return MADE(wh_array_binary, stream, op, x, y);
}

static inline int64_t size_of(const wh_array *array)
{
    return wh_array_describe(array)->size;
}

static inline wh_array *holding(wh_layout layout, const void *elements)
{
    wh_array *array = MADE(wh_array_create, context, layout, NULL);
    OK(wh_array_set(stream, array, elements, layout, WH_COPY_BLOCKING));
    return array;
}

/* Whole numbers from 0 to 100, in no order, so that small sums are exact in any order. */
static inline wh_array *scrambled(wh_layout layout, uint64_t seed)
{
    wh_array *array = MADE(wh_array_create, context, layout, NULL);
    size_t itemsize = (size_t)wh_dtype_size(layout.dtype);
    char *elements = new_block((size_t)size_of(array) * itemsize);
    for (int64_t i = 0; i < size_of(array); i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        wh_operand number = wh_integer((int64_t)(seed >> 33) % (layout.dtype == WH_BOOL ? 2 : 101));
        whi_cell cell = whi_scalar_cast(&number, layout.dtype);
        memcpy(elements + i * itemsize, &cell, itemsize);
    }
    OK(wh_array_set(stream, array, elements, layout, WH_COPY_BLOCKING));
    return array;
}

/* The elements' bytes in C order, found without the help of any kernel. */
static inline void *bytes_of(wh_array *array)
{
    const wh_array_info *info = wh_array_describe(array);
    wh_ptr place = wh_array_place(array);
    char *whole = new_block(wh_buffer_size(place.buffer));
    char *bytes = new_block((size_t)(info->size * info->itemsize));
    OK(wh_download(stream, whole, wh_at(place.buffer, 0), wh_buffer_size(place.buffer)));
    for (int64_t i = 0; i < info->size; i++) {
        int64_t offset = (int64_t)place.offset, rest = i;
        for (int d = info->layout.ndim - 1; d >= 0; rest /= info->layout.shape[d--])
            offset += rest % info->layout.shape[d] * info->layout.strides[d];
        memcpy(bytes + i * info->itemsize, whole + offset, (size_t)info->itemsize);
    }
    return bytes;
}

/* Their real parts. */
static inline double *values_of(wh_array *array)
{
    const wh_array_info *info = wh_array_describe(array);
    const char *bytes = bytes_of(array);
    double *values = new_block((size_t)info->size * sizeof *values);
    for (int64_t i = 0; i < info->size; i++) {
        wh_operand element = wh_scalar(info->layout.dtype, bytes + i * info->itemsize);
        values[i] = whi_scalar_cast(&element, WH_FLOAT64).f64[0];
    }
    return values;
}

#define assert_holds(array, ...) assert_values(array, LIST(double, __VA_ARGS__))
#define assert_values(...) check_values(__LINE__, __VA_ARGS__)

static inline void check_values(int line, wh_array *array, const double *expected, size_t count)
{
    const double *values = values_of(array);
    if ((size_t)size_of(array) != count)
        fail_msg("line %d: %ld elements, not %zu", line, (long)size_of(array), count);
    for (size_t i = 0; i < count; i++)
        if (values[i] != expected[i] && !(isnan(values[i]) && isnan(expected[i])))
            fail_msg("line %d: element %zu of shape %s is %.17g, not %.17g", line, i,
                     whi_name_shape(whi_layout_of(array)).text, values[i], expected[i]);
}

#define assert_shape(array, expected)                                                              \
    assert_string_equal(whi_name_shape(whi_layout_of(array)).text, expected)

static int release_kept(void **state)
{
    (void)state;
    while (kept_array_count)
        wh_array_release(kept_arrays[--kept_array_count]);
    while (kept_block_count)
        free(kept_blocks[--kept_block_count]);
    return wh_context_synchronize(context) != WH_OK;
}

#define ARRAY_TEST(name) cmocka_unit_test_teardown(name, release_kept)
#define TEST(name) static void name(void **state __attribute__((unused)))

static int nvrtc_refusals;

/* Where NVRTC is not installed, its own tests say so. */
static inline void compile_for_gpu(const char *source, const wh_compile_options *options)
{
    wh_binary *cubin = NULL;
    wh_status status = wh_binary_compile("sm_90", source, options, &cubin);
    if (status != WH_ERROR_UNAVAILABLE && (status != WH_OK || *wh_binary_log(cubin))) {
        print_error("%s\n", status == WH_OK ? wh_binary_log(cubin) : wh_error_message());
        nvrtc_refusals++;
    }
    wh_binary_release(cubin);
}

/* The first `shaped` tests depend on the kernels' shape. */
static inline int run_array_tests(const struct CMUnitTest *tests, size_t count, size_t shaped)
{
    if (wh_context_open(NULL, &context) != WH_OK || wh_array_set_fusion(true) != WH_OK) {
        print_error("%s\n", wh_error_message());
        return 1;
    }
    stream = wh_context_stream(context);
    int failures = _cmocka_run_group_tests("native", tests, count, NULL, NULL);
    if (shaped && !whi_wants_wide(context)) {
        whi_array_tuned.always_wide = true;
#ifndef __SANITIZE_ADDRESS__ /* NVRTC is slow there, and says the same */
        whi_array_tuned.observe = whi_on_opencl(context) ? NULL : compile_for_gpu;
#endif
        failures += _cmocka_run_group_tests("shaped for a GPU", tests, shaped, NULL, NULL);
    }
    wh_context_release(context);
    return failures + nvrtc_refusals;
}

#endif
