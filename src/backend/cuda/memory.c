#include "backend/cuda/cuda.h"

wh_status whi_cuda_memory_available(void *context, uint64_t *free_bytes)
{
    size_t available = 0, total = 0;
    WHI_TRY(WHI_CUDA_DO(whi_cuda_context_of(context), "measure free memory",
                        whi_cu.memory_info(&available, &total)));
    *free_bytes = available;
    return WH_OK;
}

static CUresult release(const whi_memory *memory)
{
    switch (memory->kind) {
    case WH_MEMORY_DEVICE:
    case WH_MEMORY_MANAGED:
        return whi_cu.memory_free(memory->address);
    case WH_MEMORY_REGISTERED:
        return whi_cu.host_unregister(memory->host);
    default:
        return whi_cu.host_free(memory->host);
    }
}

/* Always portable and mapped: that costs nothing, and lets one pool serve every use. */
static CUresult pin(unsigned flags, whi_memory *memory, CUdeviceptr *address)
{
    unsigned combined = flags & WH_BUFFER_WRITE_COMBINED ? CU_MEMHOSTALLOC_WRITECOMBINED : 0;
    CUresult result =
        memory->kind == WH_MEMORY_REGISTERED
            ? whi_cu.host_register(memory->host, memory->size,
                                   CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP)
            : whi_cu.host_alloc(&memory->host, memory->size,
                                CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | combined);
    if (result)
        return result;
    result = whi_cu.host_address(address, memory->host, 0);
    if (result)
        release(memory);
    return result;
}

static CUresult acquire(const whi_cuda_context *context, unsigned flags, whi_memory *memory)
{
    CUdeviceptr address = 0;
    CUresult result;
    if (memory->kind == WH_MEMORY_DEVICE) {
        result = context->manages_all
                     ? whi_cu.memory_alloc_managed(&address, memory->size, CU_MEM_ATTACH_GLOBAL)
                     : whi_cu.memory_alloc(&address, memory->size);
    } else if (memory->kind == WH_MEMORY_MANAGED) {
        unsigned attach = flags & WH_BUFFER_ATTACH_HOST ? CU_MEM_ATTACH_HOST : CU_MEM_ATTACH_GLOBAL;
        result = whi_cu.memory_alloc_managed(&address, memory->size, attach);
        memory->host = (void *)(uintptr_t)address;
    } else {
        result = pin(flags, memory, &address);
    }
    memory->address = address;
    return result;
}

wh_status whi_cuda_memory_acquire(void *context, unsigned flags, whi_memory *memory)
{
    return WHI_CUDA_DO(whi_cuda_context_of(context),
                       memory->kind == WH_MEMORY_REGISTERED ? "pin host memory" : "allocate memory",
                       acquire(context, flags, memory));
}

void whi_cuda_memory_release(void *context, const whi_memory *memory)
{
    WHI_CUDA_IN(whi_cuda_context_of(context), release(memory));
}

bool whi_cuda_memory_is_pinned(void *context, const void *host)
{
    unsigned type = 0;
    CUresult result = WHI_CUDA_IN(
        whi_cuda_context_of(context),
        whi_cu.pointer_attribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (uintptr_t)host));
    return result == CUDA_SUCCESS && type != 0;
}
