/* The topics of <wherry/native.h> are CUDA's. OpenCL's own are reached through <wherry/opencl.h>.
 */
#include "backend/opencl/opencl.h"

static uintptr_t handle(const void *object)
{
    return (uintptr_t) * (void *const *)object;
}

static uintptr_t memory_handle(uint64_t address)
{
    const whi_cl_object *object = whi_cl_token_find(address);
    return object ? (uintptr_t)object->mem : 0;
}

static bool memory_lineage(uint64_t address, whi_lineage *lineage)
{
    const whi_cl_object *object = whi_cl_token_find(address);
    cl_mem parent = NULL;
    size_t offset = 0;
    if (!object || WHI_CL_ASK(mem_info, &parent, object->mem, CL_MEM_ASSOCIATED_MEMOBJECT) != 0 ||
        !parent || WHI_CL_ASK(mem_info, &offset, object->mem, CL_MEM_OFFSET) != 0)
        return false;
    *lineage = (whi_lineage){(uintptr_t)parent, offset, object->is_image};
    return true;
}

const whi_native_backend whi_cl_native = {
    .handle = handle,
    .event_handle = whi_cl_event_handle,
    .memory_handle = memory_handle,
    .memory_lineage = memory_lineage,
};
