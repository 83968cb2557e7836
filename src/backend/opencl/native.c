/* The topics of <wherry/native.h> are CUDA's. OpenCL's own are reached through <wherry/opencl.h>.
 */
#include "backend/opencl/opencl.h"

static uintptr_t handle(const void *object)
{
    return (uintptr_t) * (void *const *)object;
}

const whi_native_backend whi_cl_native = {.handle = handle, .event_handle = whi_cl_event_handle};
