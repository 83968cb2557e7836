#include "backend/opencl/opencl.h"

#include "base/util.h"

#include <stdlib.h>

typedef struct cl_module {
    cl_program handle;
    const whi_cl_context *context;
    whi_text signatures;
    whi_cl_kernel *kernels;
} cl_module;

static void free_kernel(whi_cl_kernel *kernel)
{
    if (kernel->handle)
        whi_cl.kernel_release(kernel->handle);
    for (whi_cl_twin *twin = kernel->twins, *next; twin; twin = next) {
        next = twin->next;
        whi_cl.kernel_release(twin->handle);
        free(twin);
    }
    pthread_mutex_destroy(&kernel->lock);
    whi_text_free(&kernel->names);
    free(kernel->params);
    free(kernel);
}

void whi_cl_module_unload(void *module)
{
    cl_module *self = module;
    for (whi_cl_kernel *kernel = self->kernels, *next; kernel; kernel = next) {
        next = kernel->next;
        free_kernel(kernel);
    }
    whi_cl.program_release(self->handle);
    whi_text_free(&self->signatures);
    free(self);
}

wh_status whi_cl_module_wrap(void *context, cl_program program, const char *signatures,
                             void **module)
{
    cl_module *self = calloc(1, sizeof *self);
    if (!self)
        return whi_out_of_memory();
    whi_cl.program_retain(program);
    self->handle = program;
    self->context = context;
    whi_text_add(&self->signatures, signatures ? signatures : "");
    wh_status status = signatures
                           ? whi_text_check(&self->signatures)
                           : whi_cl_signatures_write(context, program, NULL, &self->signatures);
    if (status == WH_OK)
        *module = self;
    else
        whi_cl_module_unload(self);
    return status;
}

wh_status whi_cl_module_load(void *context, const void *image, size_t size, void **module)
{
    cl_program program = NULL;
    const char *signatures = NULL;
    WHI_TRY(whi_cl_binary_build(context, image, size, &program, &signatures));
    wh_status status = whi_cl_module_wrap(context, program, signatures, module);
    whi_cl.program_release(program);
    return status;
}

/* Over several devices it gives the most generous limit, and leaves the rest to the driver. */
static void describe(const whi_cl_kernel *kernel, wh_kernel_info *info)
{
    for (cl_uint i = 0; i < kernel->context->device_count; i++) {
        cl_device_id device = kernel->context->devices[i];
        size_t threads = 0;
        cl_ulong local_bytes = 0, private_bytes = 0;
        WHI_CL_ASK(kernel_group_info, &threads, kernel->handle, device, CL_KERNEL_WORK_GROUP_SIZE);
        WHI_CL_ASK(kernel_group_info, &local_bytes, kernel->handle, device,
                   CL_KERNEL_LOCAL_MEM_SIZE);
        WHI_CL_ASK(kernel_group_info, &private_bytes, kernel->handle, device,
                   CL_KERNEL_PRIVATE_MEM_SIZE);
        info->max_threads_per_block = (uint32_t)whi_max(info->max_threads_per_block, threads);
        info->static_shared_bytes = (uint32_t)local_bytes;
        info->local_bytes = (uint32_t)private_bytes;
    }
    info->params = kernel->params;
}

wh_status whi_cl_module_kernel(void *module, const char *name, void **kernel, wh_kernel_info *info)
{
    cl_module *self = module;
    whi_cl_kernel *found = calloc(1, sizeof *found);
    if (!found)
        return whi_out_of_memory();
    pthread_mutex_init(&found->lock, NULL);
    found->context = self->context;
    found->program = self->handle;
    wh_status status =
        whi_cl_signature_read(whi_text_string(&self->signatures), name, found, &info->param_count);
    if (status == WH_OK) {
        cl_int result = CL_SUCCESS;
        found->handle = whi_cl.kernel_create(self->handle, name, &result);
        status = whi_cl_check(result, "find the kernel");
    }
    if (status != WH_OK) {
        free_kernel(found);
        return status;
    }
    describe(found, info);
    found->next = self->kernels;
    *kernel = self->kernels = found;
    return WH_OK;
}
