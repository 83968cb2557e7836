#include "base/util.h"
#include "core/buffer.h"
#include "core/context.h"
#include "core/deferred.h"
#include "core/pack.h"
#include "core/submit.h"

#include <inttypes.h>
#include <stdlib.h>

static wh_dim3 with_defaults(wh_dim3 given)
{
    return (wh_dim3){given.x, given.y ? given.y : 1, given.z ? given.z : 1};
}

static wh_status check_extent(const wh_kernel *kernel, const char *what, wh_dim3 size,
                              const uint32_t most[3])
{
    if (size.x && size.x <= most[0] && size.y <= most[1] && size.z <= most[2])
        return WH_OK;
    return whi_fail(
        WH_ERROR_VALUE,
        "kernel %s cannot have a %s of (%u, %u, %u): it must be from (1, 1, 1) to (%u, %u, %u)",
        kernel->name, what, size.x, size.y, size.z, most[0], most[1], most[2]);
}

/* The driver judges the sizes, since a program expects its error codes. */
static wh_status check_range(const wh_kernel *kernel, const wh_device_info *device,
                             const wh_range *range)
{
    if (device->backend != WH_BACKEND_OPENCL)
        return whi_fail(WH_ERROR_UNSUPPORTED,
                        "kernel %s needs a grid and a block: only OpenCL takes a range",
                        kernel->name);
    if (range->dimensions < 1 || range->dimensions > 3)
        return whi_fail(WH_ERROR_VALUE, "kernel %s cannot have a range of %u dimensions",
                        kernel->name, range->dimensions);
    return WH_OK;
}

static wh_status check_shape(const wh_kernel *kernel, const wh_device_info *device,
                             const whi_launch *launch)
{
    if (launch->range)
        return check_range(kernel, device, launch->range);
    WHI_TRY(check_extent(kernel, "grid", launch->grid, device->max_grid));
    WHI_TRY(check_extent(kernel, "block", launch->block, device->max_block));
    uint64_t threads = (uint64_t)launch->block.x * launch->block.y * launch->block.z;
    if (threads > device->max_threads_per_block)
        return whi_fail(WH_ERROR_VALUE,
                        "kernel %s cannot have %" PRIu64
                        " threads in a block: the device allows %u",
                        kernel->name, threads, device->max_threads_per_block);
    if (threads > kernel->info.max_threads_per_block)
        return whi_fail(WH_ERROR_LAUNCH,
                        "kernel %s cannot have %" PRIu64
                        " threads in a block: its registers or launch bounds allow %u",
                        kernel->name, threads, kernel->info.max_threads_per_block);
    if (launch->shared_bytes > kernel->allowed_shared)
        return whi_fail(
            WH_ERROR_VALUE,
            "kernel %s cannot have %u bytes of dynamic shared memory: it is allowed %u, "
            "and can opt in to %u with its static shared memory",
            kernel->name, launch->shared_bytes, (uint32_t)kernel->allowed_shared,
            device->shared_bytes_opt_in);
    return WH_OK;
}

__attribute__((cold, noinline)) static wh_status blame(const wh_kernel *kernel, wh_status status)
{
    return whi_fail_native(status, wh_error_native_code(), "kernel %s: %s", kernel->name,
                           wh_error_message());
}

static wh_status pack_and_submit(wh_kernel *kernel, wh_stream *stream,
                                 const wh_launch_options *options, const wh_arg *args, size_t count,
                                 unsigned char *block)
{
    whi_op op;
    op.kind = WHI_OP_LAUNCH;
    op.writes_host = false;
    op.as.launch.native = (whi_launch){kernel->native,
                                       with_defaults(options->grid),
                                       with_defaults(options->block),
                                       options->shared_bytes,
                                       0,
                                       block,
                                       &kernel->info,
                                       options->range,
                                       kernel->allowed_shared};
    op.as.launch.kernel = kernel;
    op.as.launch.args = args;
    op.as.launch.arg_count = count;
    WHI_TRY(check_shape(kernel, &stream->device->info, &op.as.launch.native));
    WHI_TRY(whi_pack(kernel, args, count, block, &op.as.launch.native.args_size));
    wh_status status = whi_submit(stream, &op, options->order, NULL);
    return status == WH_OK ? WH_OK : blame(kernel, status);
}

wh_status wh_kernel_launch(wh_kernel *kernel, wh_stream *stream, const wh_launch_options *options,
                           const wh_arg *args, size_t count)
{
    WHI_REQUIRE(options);
    wh_launch_options resized;
    if (options->struct_size != sizeof *options) {
        WHI_TRY(WHI_READ_OPTIONS(wh_launch_options, &resized, options));
        options = &resized;
    }
    whi_order_reset(options->order);
    WHI_REQUIRE(kernel);
    WHI_REQUIRE(stream);
    if (count)
        WHI_REQUIRE(args);
    const wh_context *context = kernel->module->context;
    if (stream->context != context && stream->context->device == context->device)
        return whi_fail(WH_ERROR_VALUE, "kernel %s and the stream belong to different contexts",
                        kernel->name);
    if (stream->context != context)
        return whi_fail(WH_ERROR_VALUE, "kernel %s is loaded on %s, but the stream is on %s",
                        kernel->name, context->device->info.id, stream->context->device->info.id);
    WHI_TRY(whi_deferred_issue());

    _Alignas(16) unsigned char usual[512];
    size_t room = whi_pack_room(kernel);
    unsigned char *block = room <= sizeof usual ? usual : malloc(room);
    if (!block)
        return whi_out_of_memory();
    wh_status status = pack_and_submit(kernel, stream, options, args, count, block);
    if (block != usual)
        free(block);
    return status;
}
