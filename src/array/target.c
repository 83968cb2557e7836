#include "array/target.h"

#include <stdatomic.h>
#include <wherry/opencl.h>

/* OpenCL's keys, and a bit of the answer to each. */
enum { DEVICE_TYPE = 0x1000, DEVICE_TYPE_CPU = 1 << 1 };
enum { SINGLE_FP_CONFIG = 0x101B, CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7 };

typedef int (*device_query)(void *device, unsigned key, size_t size, void *answer, size_t *needed);

static uint64_t ask_opencl(const wh_context *context, unsigned key)
{
    static void (*_Atomic known)(void);
    void (*query)(void) = known;
    if (!query && wh_opencl_function("clGetDeviceInfo", &query) == WH_OK)
        known = query;
    uint64_t bits = 0;
    if (query)
        ((device_query)query)(wh_opencl_device(wh_context_device(context)), key, sizeof bits, &bits,
                              NULL);
    return bits;
}

bool whi_target_is_cpu(const wh_context *context)
{
    wh_backend backend = whi_target(context)->backend;
    return backend == WH_BACKEND_OPENCL ? ask_opencl(context, DEVICE_TYPE) & DEVICE_TYPE_CPU
                                        : backend == WH_BACKEND_CPU;
}

const wh_compile_options *whi_target_exact_options(const wh_context *context)
{
    /* Contracting a multiplication and an addition would make fused results differ. OpenCL C
     * forbids that with a pragma; some of its compilers print their warnings. */
    static const char *const words[][3] = {
        {"--fmad=false"}, {"-w"}, {"-w", "-cl-fp32-correctly-rounded-divide-sqrt"}};
    static const wh_compile_options options[] = {
        {sizeof *options, .name = "wherry_array", .options = words[0]},
        {sizeof *options, .name = "wherry_array", .options = words[1]},
        {sizeof *options, .name = "wherry_array", .options = words[2]}};
    if (!whi_on_opencl(context))
        return &options[0];
    return &options[ask_opencl(context, SINGLE_FP_CONFIG) & CORRECTLY_ROUNDED_DIVIDE_SQRT ? 2 : 1];
}

wh_status whi_target_check(const wh_context *context, wh_dtype dtype)
{
    if ((dtype != WH_FLOAT64 && dtype != WH_COMPLEX128) || whi_target(context)->has_doubles)
        return WH_OK;
    return whi_fail(WH_ERROR_UNSUPPORTED,
                    "this work is done in %s, and %s (%s) has no double precision",
                    wh_dtype_name(dtype), whi_target(context)->id, whi_target(context)->name);
}
