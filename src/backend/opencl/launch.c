#include "backend/opencl/opencl.h"

#include "backend/recent.h"
#include "base/util.h"

#include <inttypes.h>
#include <stdlib.h>

/* What one launch has gathered. Its sub-buffers are released once it is queued. */
typedef struct binding {
    whi_cl_kernel *kernel;
    cl_kernel handle;       /* its own, or a twin's */
    uint64_t svm_arguments; /* a bit for each pointer to shared virtual memory */
    whi_text sub_buffers;   /* of cl_mem */
    uint64_t local_bytes;
} binding;

static const char passing[] = "pass it";

static wh_status set_value(const binding *self, cl_uint index, size_t size, const void *value)
{
    return whi_cl_check(whi_cl.kernel_set_arg(self->handle, index, size, value), passing);
}

static wh_status set_sub_buffer(binding *self, cl_uint index, const whi_cl_object *object,
                                uint64_t offset)
{
    uint64_t alignment = self->kernel->context->sub_buffer_alignment;
    if (offset % alignment || offset >= object->size)
        return whi_fail_native(WH_ERROR_UNSUPPORTED, CL_MISALIGNED_SUB_BUFFER_OFFSET,
                               "it points to byte %" PRIu64
                               " of its buffer, and this device only takes multiples of %" PRIu64
                               " that lie inside it",
                               offset, alignment);
    cl_mem part = NULL;
    WHI_TRY(whi_cl_check(whi_cl_memory_part(object->mem, offset, object->size - offset, &part),
                         passing));
    whi_text_append(&self->sub_buffers, &part, sizeof(cl_mem));
    if (!self->sub_buffers.failed)
        return set_value(self, index, sizeof(cl_mem), &part);
    whi_cl.mem_release(part);
    return whi_out_of_memory();
}

static wh_status set_pointer(binding *self, cl_uint index, uint64_t address, bool takes_images)
{
    const whi_cl_object *object = whi_cl_token_find(address);
    if (object && object->is_image && !takes_images)
        return whi_fail_native(WH_ERROR_TYPE, CL_INVALID_MEM_OBJECT,
                               "it is a pointer, but was given an image");
    if (object && whi_cl_token_offset(address))
        return set_sub_buffer(self, index, object, whi_cl_token_offset(address));
    if (object || !address)
        return set_value(self, index, sizeof(cl_mem), object ? &object->mem : NULL);
    if (whi_is_lent_address(address) || !self->kernel->context->svm)
        return whi_fail(WH_ERROR_VALUE, "%#" PRIx64 " is not the address of a live buffer",
                        address);
    self->svm_arguments |= (uint64_t)1 << index % 64;
    if (self->handle == self->kernel->handle)
        return WH_OK;
    return whi_cl_check(whi_cl.kernel_set_pointer(self->handle, index, (void *)(uintptr_t)address),
                        passing);
}

/* A texture serves as its image or as its sampler. Anything else is OpenCL's own handle. */
static wh_status set_handle(const binding *self, cl_uint index, uint64_t handle, bool wants_sampler)
{
    if (!whi_is_lent_address(handle))
        return set_value(self, index, sizeof(void *), &handle);
    const whi_cl_object *object = whi_cl_token_find(handle);
    if (!object || !object->is_image || (wants_sampler && !object->sampler))
        return whi_fail_native(WH_ERROR_TYPE, CL_INVALID_MEM_OBJECT, "it needs a live %s",
                               wants_sampler ? "texture or sampler" : "image");
    return set_value(self, index, sizeof(void *),
                     wants_sampler ? (const void *)&object->sampler : &object->mem);
}

static wh_status set_arg(binding *self, cl_uint index, const wh_param *param, const char *block)
{
    whi_loose_arg arg = {param->kind, param->size, param->offset};
    if (!param->size)
        memcpy(&arg, block + param->offset, sizeof arg);
    uint64_t word = 0;
    if (arg.size == sizeof word)
        memcpy(&word, block + arg.offset, sizeof word);
    switch (arg.kind) {
    case WH_PARAM_POINTER:
        return set_pointer(self, index, word, !param->size);
    case WH_PARAM_IMAGE:
    case WH_PARAM_SAMPLER:
        return set_handle(self, index, word, arg.kind == WH_PARAM_SAMPLER);
    case WH_PARAM_LOCAL:
        /* The specification forbids it, but not every driver checks. */
        if (!word)
            return whi_cl_fail(CL_INVALID_ARG_SIZE, "pass no local memory at all");
        self->local_bytes += whi_min(word, UINT32_MAX);
        return set_value(self, index, word, NULL);
    default:
        return set_value(self, index, arg.size, block + arg.offset);
    }
}

static wh_status set_args(binding *self, const whi_launch *launch)
{
    for (int i = 0; i < launch->info->param_count; i++) {
        const wh_param *param = &launch->info->params[i];
        wh_status status = set_arg(self, (cl_uint)i, param, launch->args);
        if (status != WH_OK)
            return whi_fail_native(status, wh_error_native_code(), "parameter %d (%s): %s", i + 1,
                                   param->name ? param->name : "unnamed", wh_error_message());
    }
    /* Some drivers end the process over this. */
    if (self->local_bytes > launch->free_shared_bytes)
        return whi_fail_native(WH_ERROR_VALUE, CL_OUT_OF_RESOURCES,
                               "its local arguments take %" PRIu64
                               " bytes, and the device has room for %u",
                               self->local_bytes, launch->free_shared_bytes);
    return WH_OK;
}

/* Once NVIDIA's driver has had shared memory for a parameter, it takes no buffer there. So each
 * arrangement of such pointers has a cl_kernel of its own. */
static wh_status use_twin(binding *self, const whi_launch *launch)
{
    whi_cl_kernel *kernel = self->kernel;
    whi_cl_twin *twin = kernel->twins;
    while (twin && twin->svm_arguments != self->svm_arguments)
        twin = twin->next;
    if (!twin) {
        if (!(twin = malloc(sizeof *twin)))
            return whi_out_of_memory();
        cl_int result = CL_SUCCESS;
        *twin = (whi_cl_twin){whi_cl.kernel_create(kernel->program, launch->info->name, &result),
                              self->svm_arguments, kernel->twins};
        if (result) {
            free(twin);
            return whi_cl_fail(result, "launch");
        }
        kernel->twins = twin;
    }
    self->handle = twin->handle;
    self->local_bytes = 0;
    return set_args(self, launch);
}

static wh_range range_of(const whi_launch *launch)
{
    wh_dim3 grid = launch->grid, block = launch->block;
    if (launch->range)
        return *launch->range;
    return (wh_range){
        grid.z * block.z > 1   ? 3
        : grid.y * block.y > 1 ? 2
                               : 1,
        {(size_t)grid.x * block.x, (size_t)grid.y * block.y, (size_t)grid.z * block.z},
        {block.x, block.y, block.z}};
}

/* Drivers give this one code for all that can be wrong with a work-group's size. */
static wh_status check_launch(cl_int result, const whi_launch *launch, const wh_range *range)
{
    if (result != CL_INVALID_WORK_GROUP_SIZE)
        return whi_cl_check(result, "launch");
    for (uint32_t i = 0; i < range->dimensions && range->local[0]; i++)
        if (range->local[i] && range->global[i] % range->local[i])
            return whi_fail_native(WH_ERROR_VALUE, result,
                                   "the global size %zu is not a multiple of the local size %zu "
                                   "(CL_INVALID_WORK_GROUP_SIZE)",
                                   range->global[i], range->local[i]);
    return whi_fail_native(WH_ERROR_VALUE, result,
                           "a work-group may have up to %u items, and must be of the kernel's "
                           "reqd_work_group_size if it has one (CL_INVALID_WORK_GROUP_SIZE)",
                           launch->info->max_threads_per_block);
}

wh_status whi_cl_launch(void *stream, const whi_launch *launch)
{
    if (launch->shared_bytes)
        return whi_fail(
            WH_ERROR_UNSUPPORTED,
            "OpenCL takes shared memory as arguments: see wh_arg_local, or wherry.Local");
    whi_cl_route *route = stream;
    wh_range range = range_of(launch);
    bool has_offset = range.offset[0] || range.offset[1] || range.offset[2];
    if (route->is_linked) {
        route->has_launched = true;
        route->wants_event &= !whi_cl_event_can_wait(route);
    }
    whi_cl_kernel *kernel = launch->kernel;
    binding self = {kernel, kernel->handle};
    pthread_mutex_lock(&kernel->lock);
    wh_status status = set_args(&self, launch);
    if (status == WH_OK && self.svm_arguments)
        status = use_twin(&self, launch);
    if (status == WH_OK)
        status = check_launch(WHI_CL_COMMAND(route, whi_cl.launch, route->handle, self.handle,
                                             range.dimensions, has_offset ? range.offset : NULL,
                                             range.global, range.local[0] ? range.local : NULL),
                              launch, &range);
    pthread_mutex_unlock(&kernel->lock);
    if (status == WH_OK)
        whi_recent_note(&whi_recent_on_opencl, launch->info->name);
    for (size_t i = 0; i < self.sub_buffers.size / sizeof(cl_mem); i++)
        whi_cl.mem_release(((cl_mem *)(void *)self.sub_buffers.data)[i]);
    whi_text_free(&self.sub_buffers);
    return status;
}
