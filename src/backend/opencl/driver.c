#include "backend/opencl/driver.h"

#include "backend/recent.h"
#include "base/library.h"
#include "base/util.h"

#include <pthread.h>

whi_cl_driver whi_cl;

const char whi_cl_advice[] =
    "Install the OpenCL driver of the GPU's maker, or PoCL to run on the CPU (Debian and Ubuntu: "
    "apt install pocl-opencl-icd; conda: pocl)";

#define REQUIRED(member, symbol, result, parameters)                                               \
    {#symbol, offsetof(whi_cl_driver, member), false},
#define OPTIONAL(member, symbol, result, parameters)                                               \
    {#symbol, offsetof(whi_cl_driver, member), true},
static const whi_symbol symbols[] = {WHI_CL_FUNCTIONS(REQUIRED)
                                         WHI_CL_OPTIONAL_FUNCTIONS(OPTIONAL)};

static whi_error load_failure;

static void load(void)
{
    wh_status status = whi_library_open("libOpenCL.so.1", &whi_cl.library);
    if (status == WH_OK)
        status = whi_library_bind(whi_cl.library, "the OpenCL library", symbols, WHI_COUNT(symbols),
                                  &whi_cl);
    else
        whi_error_set(0, "no OpenCL library (%s). %s", wh_error_message(), whi_cl_advice);
    whi_error_keep(&load_failure, status);
}

wh_status whi_cl_driver_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return whi_error_raise(&load_failure);
}

static wh_status describe(cl_int result, const char *action)
{
#define ROW(name, value, status) {#name, value, status},
    static const struct {
        const char *name;
        cl_int value;
        wh_status status;
    } errors[] = {WHI_CL_ERRORS(ROW)};
    for (size_t i = 0; i < WHI_COUNT(errors); i++)
        if (errors[i].value == result)
            return whi_fail_native(errors[i].status, result, "cannot %s: %s", action,
                                   errors[i].name);
    return whi_fail_native(WH_ERROR_SYSTEM, result, "cannot %s: OpenCL error %d", action, result);
}

wh_status whi_cl_fail(cl_int result, const char *action)
{
    /* NVIDIA's driver gives these for a kernel's fault too. */
    enum { NVIDIA_ILLEGAL_ACCESS = -9999 };
    wh_status status = describe(result, action);
    if (status == WH_ERROR_FAULT || result == CL_OUT_OF_RESOURCES ||
        result == NVIDIA_ILLEGAL_ACCESS)
        whi_recent_explain(&whi_recent_on_opencl);
    return status;
}
