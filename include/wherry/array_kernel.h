/* Your own elementwise, reduction and scan kernels, from fragments in the device's language:
 * CUDA C, or OpenCL C, where pointers need not say that they are global.
 *
 * Making one compiles nothing: that happens at its first run in each context, and blocks. Unlike
 * the built-in operations these are compiled with the compiler's defaults, FMA included. */
#ifndef WHERRY_ARRAY_KERNEL_H
#define WHERRY_ARRAY_KERNEL_H

#include <wherry/array.h>
#include <wherry/launch.h>
#include <wherry/module.h>

typedef struct wh_array_kernel wh_array_kernel;

typedef enum wh_array_kernel_kind {
    WH_KERNEL_ELEMENTWISE,
    WH_KERNEL_REDUCTION,
    WH_KERNEL_SCAN
} wh_array_kernel_kind;

/* The strings are copied. Fragments see the index `i` and the number of elements `n`. */
typedef struct wh_array_kernel_source {
    size_t struct_size;
    wh_array_kernel_kind kind;
    const char *name;      /* an identifier, for messages and profilers */
    const char *preamble;  /* stands before the kernel */
    const char *arguments; /* "float a, const float *x, float *y"; a scan has none */
    /* Elementwise: statements, "y[i] += a * x[i]". Reduction: what to reduce, "x[i] * y[i]". */
    const char *operation;
    const char *before_loop, *after_loop; /* elementwise: statements that each thread runs once */
    /* Reduction and scan: an associative expression of `a` and `b`. A reduction's must commute. */
    const char *combine;
    const char *neutral; /* optional for a scan that is not exclusive */
    wh_dtype dtype;      /* of `a`, `b` and the result */
    /* Its C type, which a struct needs. By default float16 is __half and complex numbers are
     * pycuda::complex; the header of either is included when a fragment names it. On OpenCL
     * they are half, float2 and double2. */
    const char *type_name;
    const char *const *options; /* as in wh_compile_options */
} wh_array_kernel_source;

WH_API WH_MUST_USE wh_status wh_array_kernel_create(const wh_array_kernel_source *source,
                                                    wh_array_kernel **kernel);
WH_API wh_array_kernel *wh_array_kernel_retain(wh_array_kernel *kernel);
WH_API void wh_array_kernel_release(wh_array_kernel *kernel);

/* Compiles now. `compiled` may be NULL. It is borrowed, its first parameters are those in
 * `arguments`, and an elementwise kernel always runs from its module. */
WH_API WH_MUST_USE wh_status wh_array_kernel_compile(wh_array_kernel *kernel, wh_context *context,
                                                     wh_kernel **compiled);

/* An array, or if that is NULL a value as wh_kernel_launch takes it.
 *
 * `n` is the size of the first array, and `i` counts its elements in memory order if it is
 * contiguous, and otherwise in C order. An array that is not contiguous, or that has the first
 * one's shape in another order, is passed as a copy, which is copied back unless the parameter is
 * const. A run in which `x[i]` would plainly lie past the end of x's memory is refused. */
typedef struct wh_array_arg {
    wh_array *array;
    wh_arg value;
} wh_array_arg;

/* Limits `i` to start, start + step, ... short of stop. */
typedef struct wh_array_range {
    int64_t start, stop, step;
    bool is_slice; /* read it as a slice of the first array: negative ends, WH_OPEN and clamping */
} wh_array_range;

/* `range` may be NULL, for all the elements. */
WH_API WH_MUST_USE wh_status wh_array_kernel_apply(wh_array_kernel *kernel, wh_stream *stream,
                                                   const wh_array_arg *args, size_t count,
                                                   const wh_array_range *range);

/* The result has no axes, and `out` has one element. */
WH_API WH_MUST_USE wh_status wh_array_kernel_reduce(wh_array_kernel *kernel, wh_stream *stream,
                                                    const wh_array_arg *args, size_t count,
                                                    const wh_array_range *range,
                                                    const wh_array_options *options,
                                                    wh_array **result);

/* As wh_array_scan. */
WH_API WH_MUST_USE wh_status wh_array_kernel_scan(wh_array_kernel *kernel, wh_stream *stream,
                                                  wh_array *array, int axis,
                                                  const wh_array_options *options,
                                                  wh_array **result);

#endif
