#include "base/util.h"
#include "core/buffer.h"
#include "core/context.h"
#include "core/deferred.h"
#include "core/image.h"
#include "core/submit.h"

#include <inttypes.h>
#include <string.h>

/* a * b + c, or false if that overflows. */
static bool multiply_add(uint64_t a, uint64_t b, uint64_t c, uint64_t *result)
{
    return !__builtin_mul_overflow(a, b, result) && !__builtin_add_overflow(*result, c, result);
}

static bool fits(uint64_t start, uint64_t length, uint64_t limit)
{
    return start <= limit && length <= limit - start;
}

static wh_status place_in_image(const wh_context *context, const wh_region *region,
                                const whi_copy *copy, const char *role, whi_side *side)
{
    const wh_image *image = region->image;
    if (image->context != context)
        return whi_fail(WH_ERROR_VALUE, "%s is an image of another device", role);
    if (image->is_with_gl)
        return whi_refuse_with_gl(role);
    if (!fits(region->x_bytes, copy->width, image->row_bytes) ||
        !fits(region->y, copy->height, image->rows) || !fits(region->z, copy->depth, image->slices))
        return whi_fail(WH_ERROR_VALUE,
                        "%s runs past its image of %" PRIu64 " bytes by %" PRIu64 " by %" PRIu64,
                        role, image->row_bytes, image->rows, image->slices);
    if (region->x_bytes % image->texel_bytes || copy->width % image->texel_bytes)
        return whi_fail(WH_ERROR_VALUE, "%s splits the image's texels of %" PRIu32 " bytes", role,
                        image->texel_bytes);
    *side = (whi_side){.space = WHI_SPACE_IMAGE,
                       .image = image->native,
                       .image_x_bytes = region->x_bytes,
                       .image_y = region->y,
                       .image_z = region->z};
    return WH_OK;
}

/* Sets the side's pitches, and finds the box's first byte and its extent in memory. */
static wh_status lay_out(const wh_region *region, const whi_copy *copy, const char *role,
                         whi_side *side, uint64_t *start, uint64_t *extent)
{
    uint64_t pitch = region->row_pitch ? region->row_pitch : copy->width;
    uint64_t slice_rows = region->slice_rows ? region->slice_rows : copy->height;
    if ((copy->height > 1 || copy->depth > 1) && !fits(region->x_bytes, copy->width, pitch))
        return whi_fail(WH_ERROR_VALUE,
                        "%s has a row pitch of %" PRIu64 ", too small for %" PRIu64
                        " bytes from byte %" PRIu64,
                        role, pitch, copy->width, region->x_bytes);
    if (copy->depth > 1 && !fits(region->y, copy->height, slice_rows))
        return whi_fail(WH_ERROR_VALUE,
                        "%s has slices of %" PRIu64 " rows, too few for %" PRIu64
                        " rows from row %" PRIu64,
                        role, slice_rows, copy->height, region->y);
    uint64_t first_row = 0, further_rows = 0, end = 0;
    uint64_t base = region->host ? (uintptr_t)region->host : region->memory.offset;
    if (!multiply_add(region->z, slice_rows, region->y, &first_row) ||
        !multiply_add(first_row, pitch, region->x_bytes, start) ||
        __builtin_add_overflow(*start, base, start) ||
        !multiply_add(copy->depth - 1, slice_rows, copy->height - 1, &further_rows) ||
        !multiply_add(further_rows, pitch, copy->width, extent) ||
        __builtin_add_overflow(*start, *extent, &end))
        return whi_fail(WH_ERROR_VALUE, "%s runs past the end of the address space", role);
    side->row_pitch = whi_max(pitch, copy->width);
    side->slice_rows = copy->depth > 1 ? slice_rows : copy->height;
    return WH_OK;
}

/* `*holder` receives a reference to the buffer or image, if there is one. */
static wh_status place(const wh_context *context, const wh_region *region, const whi_copy *copy,
                       const char *role, whi_side *side, void **holder)
{
    bool has_memory = region->memory.buffer || region->memory.offset;
    if (!!region->host + has_memory + !!region->image != 1)
        return whi_fail(
            WH_ERROR_VALUE,
            "%s must be exactly one of host memory, device memory and an image, and not NULL",
            role);
    if (region->image) {
        WHI_TRY(place_in_image(context, region, copy, role, side));
        *holder = whi_retain(region->image);
        return WH_OK;
    }
    uint64_t start = 0, extent = 0;
    wh_buffer *buffer = NULL;
    WHI_TRY(lay_out(region, copy, role, side, &start, &extent));
    if (has_memory) {
        WHI_TRY(whi_resolve(context, wh_at(region->memory.buffer, start), extent, role, &buffer,
                            &side->address));
        side->space = WHI_SPACE_DEVICE;
    } else {
        WHI_TRY(whi_resolve_host(context, (const void *)(uintptr_t)start, extent, role, &buffer));
        side->address = start;
        side->space = buffer ? WHI_SPACE_PINNED : WHI_SPACE_ORDINARY;
    }
    /* Pinned memory is host memory under either address; managed memory is the driver's to find. */
    if (buffer && buffer->kind == WH_MEMORY_MANAGED) {
        side->space = WHI_SPACE_DEVICE;
    } else if (buffer && buffer->memory.host && has_memory) {
        side->address += (uintptr_t)buffer->memory.host - buffer->memory.address;
        side->space = WHI_SPACE_PINNED;
    }
    /* The CPU copies where its kernels would look, for the checker may protect the host's view. */
    if (buffer && side->space == WHI_SPACE_PINNED &&
        context->device->info.backend == WH_BACKEND_CPU)
        side->address += buffer->memory.address - (uintptr_t)buffer->memory.host;
    *holder = buffer;
    return WH_OK;
}

/* Merges slices, and then rows, that touch on both sides. */
static void flatten(whi_copy *copy)
{
    whi_side *to = &copy->to, *from = &copy->from;
    if (to->image || from->image || to->slice_rows != copy->height ||
        from->slice_rows != copy->height)
        return;
    copy->height *= copy->depth;
    copy->depth = 1;
    if (copy->height == 1 || (to->row_pitch == copy->width && from->row_pitch == copy->width)) {
        to->row_pitch = from->row_pitch = copy->width *= copy->height;
        copy->height = 1;
    }
    to->slice_rows = from->slice_rows = copy->height;
}

static wh_status check_apart(const whi_copy *copy)
{
    uint64_t to = copy->to.address, from = copy->from.address;
    uint64_t distance = to > from ? to - from : from - to;
    if (copy->to.image || copy->from.image || !distance || distance >= copy->width)
        return WH_OK;
    return whi_fail(WH_ERROR_VALUE, "the copy's source and destination overlap");
}

/* Another library's pinned memory is worth a question to the driver only for a large copy, or where
 * the copy could not otherwise be made in the background. */
static void find_foreign_pins(const wh_stream *stream, whi_copy *copy)
{
    const wh_context *context = stream->context;
    whi_side *sides[] = {&copy->to, &copy->from};
    for (size_t i = 0; i < WHI_COUNT(sides) && context->backend->memory_is_pinned; i++) {
        bool matters = whi_copy_may_use_threads(copy) || stream->capture ||
                       (i == 0 && copy->mode == WH_COPY_QUEUED);
        if (sides[i]->space == WHI_SPACE_ORDINARY && matters &&
            context->backend->memory_is_pinned(context->native,
                                               (const void *)(uintptr_t)sides[i]->address))
            sides[i]->space = WHI_SPACE_PINNED;
    }
}

static void borrow_host_memory(const wh_stream *stream, whi_copy *copy)
{
    copy->mode = WH_COPY_QUEUED;
    if (copy->to.space == WHI_SPACE_ORDINARY && !stream->capture)
        copy->to.space = WHI_SPACE_PINNED;
    if (copy->from.space == WHI_SPACE_ORDINARY && !stream->capture)
        copy->from.space = WHI_SPACE_PINNED;
}

/* WH_COPY_HOST_DONE lets an upload end in the background, which saves a round trip to the GPU. But
 * programs count on more than CUDA promises, so this is only done where no work could overtake it.
 */
static bool can_end_unseen(const wh_stream *stream, const whi_op *op)
{
    const whi_copy *copy = &op->as.copy.native;
    const wh_context *context = stream->context;
    const wh_buffer *to = op->as.copy.to;
    return op->kind == WHI_OP_COPY && copy->mode == WH_COPY_HOST_DONE && whi_copy_is_small(copy) &&
           copy->from.space == WHI_SPACE_ORDINARY && copy->to.space == WHI_SPACE_DEVICE && to &&
           to->kind == WH_MEMORY_DEVICE && to->exposure < WH_EXPOSURE_LIBRARY &&
           to->context == context && stream == &context->default_stream && !stream->capture &&
           context->device->info.backend == WH_BACKEND_CUDA && !context->has_independent_streams &&
           !context->device->is_reached_by_peers && !to->crosses_contexts;
}

/* Whether there is earlier work that the program could see the end of. Other libraries' work cannot
 * be seen in the timelines, so the first of a run of uploads asks the driver. */
static bool must_wait_first(const wh_stream *stream)
{
    const wh_context *context = stream->context;
    return !context->after_unseen_upload ||
           context->after_unseen_upload != stream->timeline->queued || whi_open_host_buffers ||
           context->has_joined_streams;
}

static wh_status upload_unseen(wh_stream *stream, whi_op *op)
{
    op->kind = WHI_OP_STAGED_COPY;
    op->as.copy.native.mode = WH_COPY_QUEUED;
    uint64_t before = stream->timeline->queued;
    if (must_wait_first(stream))
        WHI_TRY(wh_stream_synchronize(stream));
    WHI_TRY(whi_submit(stream, op, NULL, NULL));
    stream->context->after_unseen_upload = before + 1;
    return WH_OK;
}

static wh_status plan_copy(wh_stream *stream, const wh_copy_options *options, whi_op *op)
{
    const wh_context *context = stream->context;
    whi_copy *copy = &op->as.copy.native;
    *copy = (whi_copy){.width = options->width_bytes,
                       .height = whi_max(options->height, 1),
                       .depth = whi_max(options->depth, 1),
                       .mode = options->mode};
    WHI_TRY(
        place(context, &options->to, copy, "the copy's destination", &copy->to, &op->as.copy.to));
    WHI_TRY(
        place(context, &options->from, copy, "the copy's source", &copy->from, &op->as.copy.from));
    flatten(copy);
    WHI_TRY(check_apart(copy));
    if (copy->mode == WH_COPY_BORROWING)
        borrow_host_memory(stream, copy);
    find_foreign_pins(stream, copy);
    /* A staged copy is many commands, and an OpenCL event would time only the last of them. */
    bool must_be_whole = stream->is_out_of_order ||
                         (stream->times_commands && options->order && options->order->done);
    op->kind = !must_be_whole && whi_staging_pays(context, copy) ? WHI_OP_STAGED_COPY : WHI_OP_COPY;
    const wh_buffer *to = copy->to.image ? NULL : op->as.copy.to;
    op->writes_host = copy->to.space == WHI_SPACE_PINNED || (to && to->memory.host);
    return WH_OK;
}

static wh_status copy_box(wh_stream *stream, const wh_copy_options *options)
{
    whi_order_reset(options->order);
    WHI_REQUIRE(stream);
    if ((unsigned)options->mode > WH_COPY_BORROWING)
        return whi_fail(WH_ERROR_VALUE, "there is no copy mode %d", (int)options->mode);
    WHI_TRY(whi_deferred_issue());
    whi_op op = {.kind = WHI_OP_NOTHING, .as.copy.to = NULL, .as.copy.from = NULL};
    wh_status status = options->width_bytes ? plan_copy(stream, options, &op) : WH_OK;
    if (status == WH_OK)
        status = !options->order && can_end_unseen(stream, &op)
                     ? upload_unseen(stream, &op)
                     : whi_submit(stream, &op, options->order, NULL);
    whi_release(op.as.copy.to);
    whi_release(op.as.copy.from);
    if (status == WH_OK && op.kind == WHI_OP_NOTHING &&
        (options->mode == WH_COPY_BLOCKING || options->mode == WH_COPY_HOST_DONE))
        return wh_stream_synchronize(stream);
    return status;
}

wh_status wh_copy_box(wh_stream *stream, const wh_copy_options *copy)
{
    WHI_REQUIRE(copy);
    if (copy->struct_size == sizeof *copy)
        return copy_box(stream, copy);
    wh_copy_options options;
    WHI_TRY(WHI_READ_OPTIONS(wh_copy_options, &options, copy));
    return copy_box(stream, &options);
}

wh_status wh_upload(wh_stream *stream, wh_ptr to, const void *from, uint64_t size)
{
    return copy_box(stream,
                    &(wh_copy_options){.to.memory = to, .from.host = from, .width_bytes = size});
}

wh_status wh_download(wh_stream *stream, void *to, wh_ptr from, uint64_t size)
{
    return copy_box(stream,
                    &(wh_copy_options){.to.host = to, .from.memory = from, .width_bytes = size});
}

wh_status wh_copy(wh_stream *stream, wh_ptr to, wh_ptr from, uint64_t size)
{
    return copy_box(stream,
                    &(wh_copy_options){.to.memory = to, .from.memory = from, .width_bytes = size});
}
