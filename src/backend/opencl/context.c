#include "backend/opencl/opencl.h"

#include "base/util.h"

#include <stdlib.h>

static const char opening[] = "open an OpenCL context";

static cl_platform_id platform_of(cl_device_id device)
{
    cl_platform_id platform = NULL;
    WHI_CL_ASK(device_info, &platform, device, CL_DEVICE_PLATFORM);
    return platform;
}

wh_status whi_cl_context_create(const int *indices, size_t count, cl_context *handle)
{
    cl_platform_id platform = platform_of(whi_cl_device_at(indices[0]));
    for (size_t i = 1; i < count; i++)
        if (platform_of(whi_cl_device_at(indices[i])) != platform)
            return whi_fail_native(WH_ERROR_VALUE, CL_INVALID_DEVICE,
                                   "opencl:%d and opencl:%d are of different platforms, and so "
                                   "cannot share a context",
                                   indices[0], indices[i]);
    cl_device_id *devices = calloc(count, sizeof(cl_device_id));
    if (!devices)
        return whi_out_of_memory();
    for (size_t i = 0; i < count; i++)
        devices[i] = whi_cl_device_at(indices[i]);
    const intptr_t properties[] = {CL_CONTEXT_PLATFORM, (intptr_t)platform, 0};
    cl_int result = CL_SUCCESS;
    *handle = whi_cl.context_create(properties, (cl_uint)count, devices, NULL, NULL, &result);
    free(devices);
    return whi_cl_check(result, opening);
}

static cl_int learn_limits(whi_cl_context *context)
{
    cl_int result = CL_SUCCESS;
    context->svm = whi_cl.svm_alloc ? UINT64_MAX : 0;
    context->memory_bytes = context->most_allocation = UINT64_MAX;
    for (cl_uint i = 0; i < context->device_count && !result; i++) {
        cl_ulong svm = 0, memory = 0, allocation = 0;
        cl_uint alignment_bits = 0;
        WHI_CL_ASK(device_info, &svm, context->devices[i], CL_DEVICE_SVM_CAPABILITIES);
        WHI_CL_ASK(device_info, &alignment_bits, context->devices[i],
                   CL_DEVICE_MEM_BASE_ADDR_ALIGN);
        WHI_CL_ASK(device_info, &allocation, context->devices[i], CL_DEVICE_MAX_MEM_ALLOC_SIZE);
        result = WHI_CL_ASK(device_info, &memory, context->devices[i], CL_DEVICE_GLOBAL_MEM_SIZE);
        context->svm &= svm;
        context->memory_bytes = whi_min(context->memory_bytes, memory);
        context->most_allocation = whi_min(context->most_allocation, allocation);
        context->sub_buffer_alignment =
            whi_max(context->sub_buffer_alignment, whi_max(alignment_bits / 8, 1));
    }
    return result;
}

static wh_status start(whi_cl_context *context, void **default_stream)
{
    size_t size = 0;
    WHI_TRY(whi_cl_check(whi_cl.context_info(context->handle, CL_CONTEXT_DEVICES, 0, NULL, &size),
                         opening));
    context->devices = malloc(size + 1);
    if (!context->devices)
        return whi_out_of_memory();
    context->device_count = (cl_uint)(size / sizeof(cl_device_id));
    WHI_TRY(whi_cl_check(
        whi_cl.context_info(context->handle, CL_CONTEXT_DEVICES, size, context->devices, NULL),
        opening));
    context->platform = platform_of(context->devices[0]);
    context->starts_unflushed = whi_cl_platform_is(context, "NVIDIA CUDA") ||
                                whi_cl_platform_is(context, "Portable Computing Language");
    WHI_TRY(whi_cl_check(learn_limits(context), opening));
    cl_int result = CL_SUCCESS;
    context->service = whi_cl.queue_create(context->handle, context->devices[0], 0, &result);
    WHI_TRY(whi_cl_check(result, opening));
    WHI_TRY(whi_cl_stream_open(context, context->devices[0], default_stream));
    cl_ulong type = 0;
    WHI_CL_ASK(device_info, &type, context->devices[0], CL_DEVICE_TYPE);
    cl_uint is_unified = 0;
    WHI_CL_ASK(device_info, &is_unified, context->devices[0], CL_DEVICE_HOST_UNIFIED_MEMORY);
    context->has_own_memory = !is_unified;
    context->runs_on_host = type & CL_DEVICE_TYPE_CPU;
    if (context->runs_on_host)
        whi_cl_exit_watch(context);
    return WH_OK;
}

wh_status whi_cl_context_adopt(cl_context handle, void **context, void **default_stream)
{
    WHI_TRY(whi_cl_check(whi_cl.context_retain(handle), opening));
    whi_cl_context *self = calloc(1, sizeof *self);
    if (!self) {
        whi_cl.context_release(handle);
        return whi_out_of_memory();
    }
    self->handle = handle;
    pthread_mutex_init(&self->lock, NULL);
    wh_status status = start(self, default_stream);
    if (status == WH_OK)
        *context = self;
    else
        whi_cl_context_close(self);
    return status;
}

wh_status whi_cl_context_open(int index, void **context, void **default_stream)
{
    cl_context handle = NULL;
    WHI_TRY(whi_cl_context_create(&index, 1, &handle));
    wh_status status = whi_cl_context_adopt(handle, context, default_stream);
    whi_cl.context_release(handle);
    return status;
}

void whi_cl_context_close(void *context)
{
    whi_cl_context *self = context;
    whi_cl_exit_forget(self);
    whi_cl_bounce_end(self);
    /* What is left is the default queue and the relays. */
    while (self->queues)
        whi_cl_stream_destroy(self->queues);
    if (self->service)
        whi_cl.queue_release(self->service);
    whi_cl.context_release(self->handle);
    pthread_mutex_destroy(&self->lock);
    free(self->devices);
    free(self);
}

wh_status whi_cl_context_synchronize(void *context)
{
    whi_cl_context *self = context;
    whi_text queues = {0};
    pthread_mutex_lock(&self->lock);
    for (whi_cl_queue *queue = self->queues; queue; queue = queue->next) {
        whi_cl_event_settle(queue);
        whi_text_append(&queues, &queue->plain.handle, sizeof(cl_command_queue));
        if (!queues.failed)
            whi_cl.queue_retain(queue->plain.handle);
    }
    pthread_mutex_unlock(&self->lock);

    wh_status status = whi_text_check(&queues);
    for (size_t i = 0; i < queues.size / sizeof(cl_command_queue); i++) {
        cl_command_queue handle = ((cl_command_queue *)(void *)queues.data)[i];
        if (status == WH_OK)
            status = whi_cl_await_queue(self, handle);
        if (status == WH_OK)
            status = whi_cl_check(whi_cl.finish(handle), "wait for the device");
        whi_cl.queue_release(handle);
    }
    whi_text_free(&queues);
    return status;
}
