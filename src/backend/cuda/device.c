#include "backend/cuda/cuda.h"

#include "base/util.h"

#include <stdio.h>
#include <stdlib.h>

wh_status whi_cuda_device_count(int *count)
{
    WHI_TRY(whi_cuda_driver_load());
    WHI_TRY(whi_cuda_check(whi_cu.device_count(count), "count the GPUs"));
    return *count ? WH_OK : whi_fail(WH_ERROR_UNAVAILABLE, "the CUDA driver sees no GPU");
}

static CUresult read_attributes(CUdevice device, wh_device_info *info)
{
    const struct {
        CUdevice_attribute key;
        void *field;
    } attributes[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &info->capability_major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &info->capability_minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &info->compute_units},
        {CU_DEVICE_ATTRIBUTE_WARP_SIZE, &info->warp_size},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &info->max_threads_per_block},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, &info->max_block[0]},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, &info->max_block[1]},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, &info->max_block[2]},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, &info->max_grid[0]},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, &info->max_grid[1]},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, &info->max_grid[2]},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, &info->shared_bytes_per_block},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &info->shared_bytes_opt_in},
        {CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, &info->constant_bytes},
        {CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, &info->pitch_alignment},
    };
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < WHI_COUNT(attributes) && !result; i++)
        result = whi_cu.device_attribute(attributes[i].field, attributes[i].key, device);
    return result;
}

wh_status whi_cuda_device_describe(int index, wh_device_info *info)
{
    /* Asking the driver takes a context, which is too dear for a listing. Every GPU since Pascal
     * has six levels, and the driver clamps a priority that it does not have. */
    enum { MOST_URGENT = 5 };
    const char *action = "describe the GPU";
    CUdevice device = 0;
    size_t memory = 0;
    WHI_TRY(whi_cuda_check(whi_cu.device_get(&device, index), action));
    WHI_TRY(whi_cuda_check(whi_cu.device_name(info->name, sizeof info->name, device), action));
    WHI_TRY(whi_cuda_check(whi_cu.device_memory(&memory, device), action));
    WHI_TRY(whi_cuda_check(read_attributes(device, info), action));
    info->memory_bytes = memory;
    info->max_priority = MOST_URGENT;
    info->has_mapped_memory = info->has_doubles = info->has_images = true;
    (void)snprintf(info->target, sizeof info->target, "sm_%d%d", info->capability_major,
                   info->capability_minor);
    return WH_OK;
}

wh_status whi_cuda_context_open(int index, void **context, void **default_stream)
{
    uint64_t manages_all = 0;
    WHI_TRY(whi_setting_number("WHERRY_MANAGED", 0, 1, &manages_all));
    whi_cuda_context *opened = calloc(1, sizeof *opened);
    if (!opened)
        return whi_out_of_memory();
    opened->manages_all = manages_all;
    CUcontext primary = NULL;
    CUresult result = whi_cu.device_get(&opened->device, index);
    if (!result)
        result = whi_cu.primary_retain(&primary, opened->device);
    if (result) {
        free(opened);
        return whi_cuda_fail(result, "open the GPU's context");
    }
    opened->self = (whi_cuda_object){primary, primary};
    opened->default_stream = (whi_cuda_object){primary, NULL};
    *context = opened;
    *default_stream = &opened->default_stream;
    return WH_OK;
}

void whi_cuda_context_close(void *context)
{
    whi_cu.primary_release(((whi_cuda_context *)context)->device);
    free(context);
}

wh_status whi_cuda_context_synchronize(void *context)
{
    for (;;) {
        uint64_t captures = whi_cuda_await_captures();
        CUresult result = WHI_CUDA_IN(whi_cuda_context_of(context), whi_cu.context_synchronize());
        if (result != CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED ||
            captures == whi_cuda_await_captures())
            return whi_cuda_check(result, "wait for the GPU");
    }
}
