#include "backend/cuda/driver.h"

#include "backend/recent.h"
#include "base/library.h"
#include "base/util.h"

whi_cuda_driver whi_cu;

#define REQUIRED(member, symbol, parameters) {#symbol, offsetof(whi_cuda_driver, member), false},
#define OPTIONAL(member, symbol, parameters) {#symbol, offsetof(whi_cuda_driver, member), true},
static const whi_symbol symbols[] = {WHI_CUDA_FUNCTIONS(REQUIRED) WHI_CUDA_OPTIONAL_FUNCTIONS(
    OPTIONAL) WHI_CUDA_GL_FUNCTIONS(OPTIONAL)};

wh_status whi_cuda_driver_load(void)
{
    void *library = NULL;
    if (whi_library_open("libcuda.so.1", &library) != WH_OK)
        return whi_fail(WH_ERROR_UNAVAILABLE,
                        "no CUDA driver (%s). With an NVIDIA GPU, install NVIDIA's driver, version "
                        "525 or later; in a container, pass the GPU in",
                        wh_error_message());
    WHI_TRY(whi_library_bind(library, "the CUDA driver", symbols, WHI_COUNT(symbols), &whi_cu));

    CUresult result = whi_cu.init(0);
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return whi_fail_native(WH_ERROR_UNAVAILABLE, (int)result,
                               "libcuda.so.1 is the toolkit's stub. With an NVIDIA GPU, install "
                               "NVIDIA's driver and take the stubs out of LD_LIBRARY_PATH");
    if (result == CUDA_ERROR_NO_DEVICE)
        return whi_fail_native(WH_ERROR_UNAVAILABLE, (int)result,
                               "the CUDA driver sees no GPU. Check nvidia-smi and "
                               "CUDA_VISIBLE_DEVICES");
    if (result == CUDA_ERROR_NOT_INITIALIZED)
        return whi_fail_native(WH_ERROR_STATE, (int)result,
                               "the CUDA driver cannot start. If this process was forked from one "
                               "that used CUDA, start it with spawn instead of fork");
    if (result != CUDA_SUCCESS) {
        whi_cuda_fail(result, "start the CUDA driver");
        return whi_fail_native(WH_ERROR_SYSTEM, (int)result,
                               "%s. Set WHERRY_DEVICE=cpu to run without the GPU",
                               wh_error_message());
    }
    return WH_OK;
}

static wh_status status_of(CUresult result)
{
    /* Headers before CUDA 13 lack some of these. */
    enum { CONTAINED = 226, TENSOR_MEMORY_LEAK = 721, EXTERNAL_DEVICE = 911 };
    if (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED)
        return WH_ERROR_FAULT;
    switch ((int)result) {
    case CONTAINED:
    case TENSOR_MEMORY_LEAK:
    case EXTERNAL_DEVICE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
        return WH_ERROR_FAULT;
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_INVALID_DEVICE:
    case CUDA_ERROR_INVALID_HANDLE:
    case CUDA_ERROR_INVALID_IMAGE:
        return WH_ERROR_VALUE;
    case CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED:
    case CUDA_ERROR_PEER_ACCESS_NOT_ENABLED:
    case CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED:
        return WH_ERROR_STATE;
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_UNSUPPORTED_LIMIT:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_PEER_ACCESS_UNSUPPORTED:
    case CUDA_ERROR_NOT_SUPPORTED:
        return WH_ERROR_UNSUPPORTED;
    case CUDA_ERROR_OUT_OF_MEMORY:
        return WH_ERROR_MEMORY;
    case CUDA_ERROR_INVALID_PTX:
        return WH_ERROR_COMPILE;
    case CUDA_ERROR_NOT_FOUND:
        return WH_ERROR_NOT_FOUND;
    case CUDA_ERROR_NOT_READY:
        return WH_ERROR_NOT_READY;
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
        return WH_ERROR_LAUNCH;
    default:
        return WH_ERROR_SYSTEM;
    }
}

wh_status whi_cuda_fail(CUresult result, const char *action)
{
    const char *name = NULL, *text = NULL;
    whi_cu.error_name(result, &name);
    whi_cu.error_text(result, &text);
    wh_status status = status_of(result);
    whi_error_set((int)result, "cannot %s: %s (%s)", action, text ? text : "unknown error",
                  name ? name : "no name");
    if (status == WH_ERROR_FAULT) {
        whi_error_set((int)result,
                      "%s. An earlier kernel faulted, and CUDA cannot be used again in this "
                      "process; with CUDA_LAUNCH_BLOCKING=1 its own launch would fail",
                      wh_error_message());
        whi_recent_explain(&whi_recent_on_cuda);
    }
    return status;
}
