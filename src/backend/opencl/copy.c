#include "backend/opencl/opencl.h"

#include "backend/host.h"
#include "base/util.h"
#include "base/wait.h"

#include <stdlib.h>
#include <string.h>

/* A queued upload of ordinary memory up to this size is set aside; a larger one blocks. */
static const uint64_t most_set_aside = 2 * WHI_MIB;

/* One end of a copy, in OpenCL's terms: an image, a buffer, or else a pointer. */
typedef struct end {
    const whi_cl_image *image;
    const whi_cl_object *object;
    cl_mem mem;
    void *host;
    bool is_shared; /* the pointer is to shared virtual memory, which the host must not just use */
    size_t offset, origin[3], row_pitch, slice_pitch;
} end;

static bool has_layers_along_y(const whi_cl_image *image)
{
    return image && image->shape.layers && !image->shape.height;
}

static end end_of(const whi_cl_route *route, const whi_side *side)
{
    end found = {.row_pitch = side->row_pitch, .slice_pitch = side->row_pitch * side->slice_rows};
    const whi_cl_object *object = whi_cl_token_find(side->address);
    if (side->image) {
        found.image = side->image;
        found.mem = found.image->handle;
        found.origin[0] = side->image_x_bytes / wh_texel_size(found.image->shape.format);
        found.origin[1] = side->image_y;
        found.origin[has_layers_along_y(found.image) ? 1 : 2] = side->image_z;
    } else if (object) {
        found.object = object;
        found.mem = object->mem;
        found.offset = whi_cl_token_offset(side->address);
        found.origin[0] = found.offset % found.row_pitch;
        found.origin[1] = found.offset / found.row_pitch;
    } else {
        found.host = (void *)(uintptr_t)side->address;
        found.is_shared = side->space == WHI_SPACE_DEVICE && route->queue->context->svm;
    }
    return found;
}

static void copy_on_host_and_free(void *copy)
{
    whi_host_copy(copy);
    free(copy);
}

/* Copies the description, and `size` bytes of the source with it, which it then refers to. */
static whi_copy *set_aside(const whi_copy *copy, uint64_t size)
{
    whi_copy *kept = malloc(sizeof *kept + size);
    if (!kept)
        return NULL;
    *kept = *copy;
    if (size) {
        whi_copy into_kept = *copy;
        into_kept.to = kept->from =
            (whi_side){WHI_SPACE_PINNED, (uintptr_t)(kept + 1), copy->width, copy->height};
        whi_host_copy(&into_kept);
    }
    return kept;
}

static wh_status copy_between_hosts(whi_cl_route *route, const whi_copy *copy)
{
    whi_copy *kept = set_aside(copy, 0);
    if (!kept)
        return whi_out_of_memory();
    wh_status status = whi_cl_stream_call(route, copy_on_host_and_free, kept);
    if (status != WH_OK)
        free(kept);
    bool must_wait = copy->mode != WH_COPY_QUEUED || copy->to.space == WHI_SPACE_ORDINARY ||
                     copy->from.space == WHI_SPACE_ORDINARY;
    return status == WH_OK && must_wait ? whi_cl_route_finish(route) : status;
}

static cl_int copy_row(whi_cl_route *route, const end *to, const end *from, size_t size,
                       bool blocks)
{
    if (to->host && from->host)
        return WHI_CL_COMMAND(route, whi_cl.svm_copy, route->handle, blocks, to->host, from->host,
                              size);
    if (to->host)
        return WHI_CL_COMMAND(route, whi_cl.read, route->handle, from->mem, blocks, from->offset,
                              size, to->host);
    if (from->host)
        return WHI_CL_COMMAND(route, whi_cl.write, route->handle, to->mem, blocks, to->offset, size,
                              from->host);
    return WHI_CL_COMMAND(route, whi_cl.copy, route->handle, from->mem, to->mem, from->offset,
                          to->offset, size);
}

static cl_int copy_box(whi_cl_route *route, const end *to, const end *from, const whi_copy *copy,
                       bool blocks)
{
    const size_t region[] = {copy->width, copy->height, copy->depth};
    if (to->host)
        return WHI_CL_COMMAND(route, whi_cl.read_box, route->handle, from->mem, blocks,
                              from->origin, to->origin, region, from->row_pitch, from->slice_pitch,
                              to->row_pitch, to->slice_pitch, to->host);
    if (from->host)
        return WHI_CL_COMMAND(route, whi_cl.write_box, route->handle, to->mem, blocks, to->origin,
                              from->origin, region, to->row_pitch, to->slice_pitch, from->row_pitch,
                              from->slice_pitch, from->host);
    return WHI_CL_COMMAND(route, whi_cl.copy_box, route->handle, from->mem, to->mem, from->origin,
                          to->origin, region, from->row_pitch, from->slice_pitch, to->row_pitch,
                          to->slice_pitch);
}

/* Between an image and a buffer the buffer's side must be dense, and so must a single row. */
static cl_int copy_texels(whi_cl_route *route, const end *to, const end *from, const whi_copy *copy,
                          bool blocks)
{
    const end *image = to->image ? to : from, *other = to->image ? from : to;
    size_t region[] = {copy->width / wh_texel_size(image->image->shape.format), copy->height, 1};
    region[has_layers_along_y(image->image) ? 1 : 2] = copy->depth;
    size_t slice_pitch = copy->depth > 1 ? other->slice_pitch : 0;
    size_t row_pitch = copy->height * copy->depth > 1 ? other->row_pitch : 0;
    if (other->image)
        return WHI_CL_COMMAND(route, whi_cl.copy_image, route->handle, from->mem, to->mem,
                              from->origin, to->origin, region);
    if (to->host)
        return WHI_CL_COMMAND(route, whi_cl.read_image, route->handle, from->mem, blocks,
                              from->origin, region, row_pitch, slice_pitch, to->host);
    if (from->host)
        return WHI_CL_COMMAND(route, whi_cl.write_image, route->handle, to->mem, blocks, to->origin,
                              region, row_pitch, slice_pitch, from->host);
    if (to->image)
        return WHI_CL_COMMAND(route, whi_cl.copy_to_image, route->handle, from->mem, to->mem,
                              from->offset, to->origin, region);
    return WHI_CL_COMMAND(route, whi_cl.copy_from_image, route->handle, from->mem, to->mem,
                          from->origin, region, to->offset);
}

static bool is_dense(const whi_side *side, const whi_copy *copy)
{
    return (copy->height * copy->depth == 1 || side->row_pitch == copy->width) &&
           side->slice_rows == copy->height;
}

/* OpenCL refuses a box between an image and a pitched buffer, or within one buffer at two pitches,
 * and has none for shared virtual memory. */
static bool must_go_by_rows(const whi_copy *copy, const end *to, const end *from)
{
    /* Drivers disagree on what the pitches of 1-D layers mean. */
    if (has_layers_along_y(to->image) || has_layers_along_y(from->image))
        return true;
    if (to->is_shared || from->is_shared)
        return true;
    if (to->host || from->host || (to->image && from->image))
        return false;
    if (to->image || from->image)
        return !is_dense(to->image ? &copy->from : &copy->to, copy);
    return to->mem == from->mem &&
           (to->row_pitch != from->row_pitch || to->slice_pitch != from->slice_pitch);
}

static cl_int copy_whole(whi_cl_route *route, const whi_copy *copy, bool blocks)
{
    end to = end_of(route, &copy->to), from = end_of(route, &copy->from);
    if (to.image || from.image)
        return copy_texels(route, &to, &from, copy, blocks);
    if (copy->height * copy->depth == 1)
        return copy_row(route, &to, &from, copy->width, blocks);
    return copy_box(route, &to, &from, copy, blocks);
}

static whi_side one_row_of(const whi_side *side, uint64_t height, uint64_t row)
{
    whi_side part = *side;
    part.address = whi_side_row(side, height, row);
    part.image_y += row % height;
    part.image_z += row / height;
    return part;
}

static cl_int copy_by_rows(whi_cl_route *route, const whi_copy *copy, bool blocks)
{
    cl_int result = CL_SUCCESS;
    for (uint64_t row = 0; row < copy->height * copy->depth && !result; row++)
        result =
            copy_whole(route,
                       &(whi_copy){one_row_of(&copy->to, copy->height, row),
                                   one_row_of(&copy->from, copy->height, row), copy->width, 1, 1},
                       blocks);
    return result;
}

static void free_when_done(cl_event event, cl_int state, void *kept)
{
    (void)event;
    (void)state;
    free(kept);
}

static void free_after_queued(whi_cl_route *route, void *kept)
{
    cl_event after = NULL;
    bool is_handed_on = !whi_cl_stream_mark(route->queue, &after) &&
                        !whi_cl.event_call(after, CL_COMPLETE, free_when_done, kept);
    if (after)
        whi_cl.event_release(after);
    if (!is_handed_on) {
        whi_cl.finish(route->handle);
        free(kept);
    }
}

static wh_status upload_set_aside(whi_cl_route *route, const whi_copy *copy)
{
    whi_copy *kept = set_aside(copy, whi_copy_bytes(copy));
    if (!kept)
        return whi_out_of_memory();
    wh_status status = whi_cl_copy(route, kept);
    free_after_queued(route, kept);
    return status;
}

static void note_caught_up(whi_cl_queue *queue)
{
    if (!queue->is_out_of_order)
        queue->commands_awaited = queue->commands;
}

/* With no bus to cross, it only gains where a download would wake the driver's threads twice. */
static bool should_bounce(const whi_cl_route *route, const whi_copy *copy, const end *to,
                          const end *from)
{
    const whi_cl_queue *queue = route->queue;
    const whi_cl_object *object = to->host ? from->object : from->host ? to->object : NULL;
    if (!object || to->is_shared || from->is_shared || whi_cl_is_abroad(route, object) ||
        copy->height * copy->depth > 1 || copy->width > WHI_CL_BOUNCE_BYTES ||
        queue->is_out_of_order)
        return false;
    return queue->context->has_own_memory ||
           (to->host && queue->commands != queue->commands_awaited && whi_is_interruptible());
}

/* Gives the claimed page back. */
static wh_status bounce(whi_cl_route *route, end to, end from, size_t size, void *page)
{
    whi_cl_context *context = route->queue->context;
    whi_cl_route own = {route->handle, route->queue, .is_linked = true};
    whi_cl_route *way = route->is_linked ? route : &own;
    way->wants_event = true;
    void *destination = to.host;
    if (destination)
        to.host = page;
    else
        from.host = memcpy(page, from.host, size);
    wh_status status = whi_cl_check(copy_row(way, &to, &from, size, false), "copy");
    if (status == WH_OK)
        status = whi_cl_await(context, way->last);
    if (status == WH_OK)
        status = whi_cl_check(whi_cl.event_wait(1, &way->last), "copy");
    if (status == WH_OK)
        note_caught_up(route->queue);
    if (status == WH_OK && destination)
        memcpy(destination, page, size);
    whi_cl_bounce_release(context, status == WH_OK ? NULL : way->last);
    if (own.last)
        whi_cl.event_release(own.last);
    return status;
}

static wh_status issue_copy(void *copy, void *stream)
{
    return whi_cl_copy(stream, copy);
}

static wh_status copy_through_host(whi_cl_route *route, const whi_copy *copy, bool is_shared)
{
    void *halfway = malloc(whi_copy_bytes(copy));
    if (!halfway)
        return whi_out_of_memory();
    whi_copy down = *copy, up = *copy;
    down.mode = WH_COPY_QUEUED;
    /* NVIDIA's copy to shared virtual memory does not use a small host source in the queue's order.
     */
    if (is_shared)
        down.mode = up.mode = WH_COPY_BLOCKING;
    down.to = up.from = (whi_side){WHI_SPACE_PINNED, (uintptr_t)halfway, copy->width, copy->height};
    wh_status status = whi_cl_copy(route, &down);
    if (status == WH_OK)
        status = whi_cl_copy(route, &up);
    free_after_queued(route, halfway);
    return status;
}

/* No command can name the memory of two contexts, or shared virtual memory and a memory object.
 * NVIDIA's driver refuses a layer of a 1-D image together with a buffer. */
static bool must_go_through_host(const whi_cl_route *route, const end *to, const end *from)
{
    if (to->is_shared || from->is_shared)
        return to->mem || from->mem;
    return !to->host && !from->host &&
           (whi_cl_is_abroad(route, to->object) || whi_cl_is_abroad(route, from->object) ||
            (has_layers_along_y(to->image) && from->object) ||
            (has_layers_along_y(from->image) && to->object));
}

/* `far` is the memory of one side, which is not of the route's context. */
static wh_status copy_abroad(whi_cl_route *route, const whi_copy *copy, const whi_cl_object *far)
{
    WHI_TRY(whi_cl_relay(route, far->home, issue_copy, (void *)copy));
    return copy->mode == WH_COPY_QUEUED && copy->to.space != WHI_SPACE_ORDINARY
               ? WH_OK
               : whi_cl_route_finish(route);
}

wh_status whi_cl_copy(void *stream, const whi_copy *copy)
{
    whi_cl_route *route = stream;
    end to = end_of(route, &copy->to), from = end_of(route, &copy->from);
    bool sets_aside = copy->mode == WH_COPY_QUEUED && copy->from.space == WHI_SPACE_ORDINARY &&
                      !to.host && whi_copy_bytes(copy) <= most_set_aside;
    bool blocks =
        !sets_aside && (copy->mode != WH_COPY_QUEUED || copy->to.space == WHI_SPACE_ORDINARY ||
                        copy->from.space == WHI_SPACE_ORDINARY);
    void *page = blocks && should_bounce(route, copy, &to, &from)
                     ? whi_cl_bounce_claim(route->queue->context)
                     : NULL;
    if (page)
        return bounce(route, to, from, copy->width, page);
    if (blocks)
        WHI_TRY(whi_cl_await_turn_to_block(route));
    if (to.host && from.host && !to.is_shared && !from.is_shared)
        return copy_between_hosts(route, copy);
    if (must_go_through_host(route, &to, &from))
        return copy_through_host(route, copy, to.is_shared || from.is_shared);
    if (whi_cl_is_abroad(route, to.object) || whi_cl_is_abroad(route, from.object))
        return copy_abroad(route, copy, to.host ? from.object : to.object);
    if (sets_aside)
        return upload_set_aside(route, copy);

    WHI_TRY(whi_cl_check(must_go_by_rows(copy, &to, &from) ? copy_by_rows(route, copy, blocks)
                                                           : copy_whole(route, copy, blocks),
                         "copy"));
    if (blocks)
        note_caught_up(route->queue);
    /* A blocking write only promises that host memory is finished with. */
    bool is_done =
        to.host || copy->mode == WH_COPY_QUEUED || (copy->mode == WH_COPY_HOST_DONE && from.host);
    return is_done ? WH_OK : whi_cl_route_finish(route);
}
