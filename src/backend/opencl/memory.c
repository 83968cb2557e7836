#include "backend/opencl/opencl.h"

#include "base/util.h"

#include <inttypes.h>
#include <stdlib.h>

static const char allocating[] = "allocate memory";

/* Without fine-grained shared memory, pinned memory is a buffer that stays mapped. */
typedef struct whi_cl_pin {
    cl_mem mem;
    void *host;
    struct whi_cl_pin *next;
} whi_cl_pin;

static bool shares_finely(const whi_cl_context *context)
{
    return context->svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER;
}

/* OpenCL does not say what is free, so this only counts the context's own buffers. */
wh_status whi_cl_memory_available(void *context, uint64_t *free_bytes)
{
    const whi_cl_context *self = context;
    *free_bytes = self->memory_bytes - whi_min(self->memory_bytes, self->allocated);
    return WH_OK;
}

static wh_status create_buffer(whi_cl_context *context, whi_memory *memory)
{
    cl_int result = CL_SUCCESS;
    cl_mem mem =
        whi_cl.buffer_create(context->handle, CL_MEM_READ_WRITE, memory->size, NULL, &result);
    WHI_TRY(whi_cl_check(result, allocating));
    wh_status status =
        whi_cl_token_create(&(whi_cl_object){mem, NULL, context, memory->size}, &memory->address);
    if (status != WH_OK)
        whi_cl.mem_release(mem);
    return status;
}

/* Drivers allocate at first use, and would fail there, so the total is checked here. The size of
 * one buffer is theirs to judge: NVIDIA's takes more than it says. */
static wh_status allocate_on_device(whi_cl_context *context, whi_memory *memory)
{
    uint64_t others = atomic_fetch_add(&context->allocated, memory->size);
    wh_status status = others + memory->size > context->memory_bytes * context->device_count
                           ? whi_cl_fail(CL_MEM_OBJECT_ALLOCATION_FAILURE, allocating)
                           : create_buffer(context, memory);
    if (status != WH_OK)
        context->allocated -= memory->size;
    return status;
}

static wh_status share(const whi_cl_context *context, whi_memory *memory)
{
    cl_ulong atomics = context->svm & CL_DEVICE_SVM_ATOMICS ? CL_MEM_SVM_ATOMICS : 0;
    memory->host = whi_cl.svm_alloc(context->handle,
                                    CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER | atomics,
                                    memory->size, 0);
    return memory->host ? WH_OK : whi_cl_fail(CL_OUT_OF_HOST_MEMORY, allocating);
}

static wh_status pin(whi_cl_context *context, whi_memory *memory)
{
    whi_cl_pin *pinned = calloc(1, sizeof *pinned);
    if (!pinned)
        return whi_out_of_memory();
    cl_int result = CL_SUCCESS;
    pinned->mem = whi_cl.buffer_create(context->handle, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                       memory->size, NULL, &result);
    if (!result)
        pinned->host = whi_cl.map(context->service, pinned->mem, true, CL_MAP_READ | CL_MAP_WRITE,
                                  0, memory->size, 0, NULL, NULL, &result);
    if (result) {
        if (pinned->mem)
            whi_cl.mem_release(pinned->mem);
        free(pinned);
        return whi_cl_fail(result, allocating);
    }
    memory->host = pinned->host;
    memory->is_host_only = true;
    pthread_mutex_lock(&context->lock);
    pinned->next = context->pins;
    context->pins = pinned;
    pthread_mutex_unlock(&context->lock);
    return WH_OK;
}

static void unpin(whi_cl_context *context, const void *host)
{
    pthread_mutex_lock(&context->lock);
    whi_cl_pin **link = &context->pins;
    while ((*link)->host != host)
        link = &(*link)->next;
    whi_cl_pin *pinned = *link;
    *link = pinned->next;
    pthread_mutex_unlock(&context->lock);
    whi_cl.unmap(context->service, pinned->mem, pinned->host, 0, NULL, NULL);
    whi_cl.finish(context->service);
    whi_cl.mem_release(pinned->mem);
    free(pinned);
}

wh_status whi_cl_memory_acquire(void *context, unsigned flags, whi_memory *memory)
{
    (void)flags;
    whi_cl_context *self = context;
    /* OpenCL has no call to pin memory, but copies any memory in the background. */
    if (memory->kind == WH_MEMORY_REGISTERED)
        memory->is_host_only = true;
    else if (memory->kind == WH_MEMORY_DEVICE)
        return allocate_on_device(self, memory);
    else if (memory->size > self->most_allocation)
        return whi_fail_native(WH_ERROR_MEMORY, CL_INVALID_BUFFER_SIZE,
                               "the device allows %" PRIu64 " bytes in one buffer",
                               self->most_allocation);
    else if (shares_finely(self))
        WHI_TRY(share(self, memory));
    else if (memory->kind == WH_MEMORY_PINNED)
        WHI_TRY(pin(self, memory));
    else
        return whi_fail(WH_ERROR_UNSUPPORTED, "mapped and managed memory need fine-grained shared "
                                              "virtual memory on all of a context's devices");
    memory->address = (uintptr_t)memory->host;
    return WH_OK;
}

void whi_cl_memory_release(void *context, const whi_memory *memory)
{
    whi_cl_context *self = context;
    if (memory->kind == WH_MEMORY_DEVICE) {
        whi_cl_memory_disown(memory->address);
        self->allocated -= memory->size;
    } else if (!memory->is_host_only) {
        whi_cl.svm_free(self->handle, memory->host);
    } else if (memory->kind != WH_MEMORY_REGISTERED) {
        unpin(self, memory->host);
    }
}

wh_status whi_cl_memory_adopt(void *context, cl_mem mem, whi_memory *memory)
{
    const char *action = "adopt the memory object";
    whi_cl_object object = {mem, NULL, context};
    cl_context owner = NULL;
    cl_uint type = 0;
    size_t size = 0;
    WHI_TRY(whi_cl_check(WHI_CL_ASK(mem_info, &owner, mem, CL_MEM_CONTEXT), action));
    WHI_TRY(whi_cl_check(WHI_CL_ASK(mem_info, &type, mem, CL_MEM_TYPE), action));
    WHI_TRY(whi_cl_check(WHI_CL_ASK(mem_info, &size, mem, CL_MEM_SIZE), action));
    if (owner != object.home->handle)
        return whi_cl_fail(CL_INVALID_CONTEXT, action);
    object.is_image = type != CL_MEM_OBJECT_BUFFER;
    object.size = memory->size = size;
    WHI_TRY(whi_cl_token_create(&object, &memory->address));
    whi_cl.mem_retain(mem);
    return WH_OK;
}

void whi_cl_memory_disown(uint64_t address)
{
    whi_cl.mem_release(whi_cl_token_find(address)->mem);
    whi_cl_token_destroy(address);
}

cl_int whi_cl_memory_part(cl_mem mem, size_t offset, size_t size, cl_mem *part)
{
    cl_mem parent = NULL;
    size_t parent_offset = 0;
    WHI_CL_ASK(mem_info, &parent, mem, CL_MEM_ASSOCIATED_MEMOBJECT);
    WHI_CL_ASK(mem_info, &parent_offset, mem, CL_MEM_OFFSET);
    cl_int result = CL_SUCCESS;
    const size_t region[] = {parent_offset + offset, size};
    *part = whi_cl.sub_buffer_create(parent ? parent : mem, 0, CL_BUFFER_CREATE_TYPE_REGION, region,
                                     &result);
    return result;
}
