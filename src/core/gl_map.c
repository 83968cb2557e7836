/* Hands shared objects from OpenGL to the device, and back. */
#include "core/buffer.h"
#include "core/context.h"
#include "core/deferred.h"
#include "core/gl.h"
#include "core/observer.h"
#include "core/submit.h"

#include <stdlib.h>

/* One call of wh_gl_map or wh_gl_unmap. */
typedef struct handover {
    bool maps;
    wh_stream *stream;
    wh_gl_object *const *objects;
    size_t count;
    const whi_gl_visit *visit; /* NULL if OpenGL is left alone */
    void **resources;          /* of the objects that are shared natively */
    unsigned resource_count;
    bool is_done;
} handover;

/* ---- By copy, through pinned memory, so that the device's side is like any other copy ---- */

static wh_status copy_on_device(wh_stream *stream, const wh_gl_object *object,
                                const whi_gl_part *part, wh_buffer *pinned, bool uploads)
{
    uint32_t count = part->images ? part->image_count : 1;
    for (uint32_t i = 0; i < count; i++) {
        wh_region host = {.memory = wh_at(pinned, part->store.size / count * i)};
        wh_region device = {.memory = wh_at(object->buffer, 0)};
        wh_copy_options copy = {sizeof copy, .width_bytes = part->store.size};
        if (part->images) {
            device = (wh_region){.image = part->images[i]};
            copy.width_bytes = device.image->row_bytes;
            copy.height = device.image->rows;
            copy.depth = device.image->slices;
        }
        copy.to = uploads ? device : host;
        copy.from = uploads ? host : device;
        WHI_TRY(wh_copy_box(stream, &copy));
    }
    return WH_OK;
}

static wh_status copy_part(const handover *self, const wh_gl_object *object,
                           const whi_gl_part *part, wh_buffer *pinned)
{
    if (self->maps) {
        WHI_TRY(whi_gl_read(self->visit, &part->store, wh_buffer_host(pinned)));
        return copy_on_device(self->stream, object, part, pinned, true);
    }
    WHI_TRY(copy_on_device(self->stream, object, part, pinned, false));
    WHI_TRY(wh_stream_synchronize(self->stream));
    return whi_gl_write(self->visit, &part->store, wh_buffer_host(pinned));
}

/* Contents that are to be discarded are still read once, so that no stray bytes reach OpenGL. */
static bool must_copy(const handover *self, const wh_gl_object *object)
{
    wh_gl_access access = object->options.access;
    return !object->resource &&
           (self->maps ? access != WH_GL_WRITE_DISCARD || !object->has_been_filled
                       : access != WH_GL_READ_ONLY);
}

static wh_status copy_object(const handover *self, wh_gl_object *object)
{
    for (const whi_gl_part *part = object->parts; part < object->parts + object->part_count;
         part++) {
        wh_buffer *pinned = NULL;
        WHI_TRY(wh_buffer_create(object->context, part->store.size,
                                 WH_OPTIONS(wh_buffer_options, .kind = WH_MEMORY_PINNED), &pinned));
        wh_status status = copy_part(self, object, part, pinned);
        wh_buffer_release(pinned);
        WHI_TRY(status);
    }
    object->has_been_filled = true;
    return WH_OK;
}

/* The next map may be on another stream, and its upload must not overtake this one's readers. */
static wh_status mark_last_read(wh_stream *stream, wh_gl_object *object)
{
    if (!object->last_read)
        WHI_TRY(wh_event_create(object->context,
                                WH_OPTIONS(wh_event_options, .flags = WH_EVENT_UNTIMED),
                                &object->last_read));
    return wh_event_record(object->last_read, stream);
}

static wh_status hand_over_by_copy(const handover *self, wh_gl_object *object)
{
    if (self->maps && object->last_read)
        WHI_TRY(wh_stream_wait(self->stream, object->last_read));
    if (must_copy(self, object))
        return copy_object(self, object);
    return self->maps ? WH_OK : mark_last_read(self->stream, object);
}

/* ---- Natively ---- */

static void move_buffer(wh_buffer *buffer, uint64_t address)
{
    if (address == buffer->memory.address)
        return;
    WHI_ANNOUNCE(WHI_ACT_FREE, .buffer = buffer);
    buffer->memory.address = address;
    WHI_ANNOUNCE(WHI_ACT_WRAP, .buffer = buffer);
}

static wh_status locate(const wh_gl_object *object)
{
    const whi_gl_backend *backend = object->context->backend->gl;
    void *context = object->context->native;
    if (object->buffer) {
        uint64_t address = 0;
        WHI_TRY(backend->locate_memory(context, object->resource, &address));
        move_buffer(object->buffer, address);
    }
    for (const whi_gl_part *part = object->parts; part < object->parts + object->part_count; part++)
        for (uint32_t i = 0; i < part->image_count; i++) {
            whi_gl_piece piece = whi_gl_piece_of(object, part, i);
            WHI_TRY(
                backend->locate_image(context, object->resource, &piece, &part->images[i]->native));
        }
    return WH_OK;
}

static wh_status issue_natively(void *data, void *stream)
{
    const handover *self = data;
    const whi_gl_backend *backend = self->stream->context->backend->gl;
    if (!self->maps)
        return backend->unmap(stream, self->resources, self->resource_count);
    WHI_TRY(backend->map(stream, self->resources, self->resource_count));
    whi_error failure = {0};
    for (size_t i = 0; backend->moves && i < self->count; i++)
        if (self->objects[i]->resource)
            whi_error_keep(&failure, locate(self->objects[i]));
    if (failure.status != WH_OK)
        backend->unmap(stream, self->resources, self->resource_count);
    return whi_error_take(&failure);
}

static wh_status hand_over_natively(handover *self)
{
    bool must_wait = !self->stream->context->backend->gl->follows_gl;
    if (must_wait && self->maps && self->visit)
        self->visit->gl->finish();
    whi_op op = {.kind = WHI_OP_NATIVE, .as.native = {issue_natively, self}};
    WHI_TRY(whi_submit(self->stream, &op, NULL, &self->is_done));
    return must_wait && !self->maps ? wh_stream_synchronize(self->stream) : WH_OK;
}

/* ---- Either way ---- */

static wh_status check_stores(const handover *self, const wh_gl_object *object)
{
    if (object->gl_context != self->visit->context.handle)
        return whi_fail(WH_ERROR_STATE,
                        "OpenGL %s %u was shared from another OpenGL context than the current one",
                        whi_gl_kind(object->options.target), object->options.name);
    for (uint32_t i = 0; i < object->part_count && (self->maps || must_copy(self, object)); i++)
        WHI_TRY(whi_gl_check_unchanged(self->visit, &object->parts[i].store));
    return WH_OK;
}

static wh_status hand_over(handover *self, const wh_order *order)
{
    for (size_t i = 0; self->visit && i < self->count; i++)
        WHI_TRY(check_stores(self, self->objects[i]));
    for (size_t i = 0; order && i < order->after_count; i++)
        WHI_TRY(wh_stream_wait(self->stream, order->after[i]));
    for (size_t i = 0; i < self->count; i++) {
        whi_gl_withhold(self->objects[i], false);
        if (!self->objects[i]->resource)
            WHI_TRY(hand_over_by_copy(self, self->objects[i]));
    }
    if (self->resource_count)
        return hand_over_natively(self);
    self->is_done = true;
    return WH_OK;
}

static bool can_do_without_gl(const handover *self)
{
    if (self->resource_count < self->count)
        return false;
    wh_gl_context current;
    return !self->count || (!self->stream->context->backend->gl->follows_gl &&
                            (wh_gl_current_context(&current) != WH_OK ||
                             current.handle != self->objects[0]->gl_context));
}

static wh_status visit_and_hand_over(handover *self, const wh_order *order)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->objects[i]->resource)
            self->resources[self->resource_count++] = self->objects[i]->resource;
    if (can_do_without_gl(self))
        return hand_over(self, order);
    whi_gl_visit visit;
    WHI_TRY(whi_gl_enter(&visit));
    self->visit = &visit;
    wh_status status = hand_over(self, order);
    self->visit = NULL;
    whi_gl_leave(&visit);
    return status;
}

static wh_status claim(const handover *self, wh_gl_object *object)
{
    if (!object)
        return whi_fail(WH_ERROR_VALUE, "one of the OpenGL objects is NULL");
    whi_gl_state state = self->maps ? WHI_GL_UNMAPPED : WHI_GL_MAPPED;
    const char *obstacle = "was shared with another context than the stream's";
    if (object->context == self->stream->context) {
        if (atomic_compare_exchange_strong(&object->state, &state, WHI_GL_CHANGING))
            return WH_OK;
        obstacle = state == WHI_GL_CHANGING ? "is listed twice, or is busy on another thread"
                   : self->maps             ? "is already mapped (acquired)"
                                            : "is not mapped (acquired)";
    }
    return whi_fail(WH_ERROR_STATE, "OpenGL %s %u %s", whi_gl_kind(object->options.target),
                    object->options.name, obstacle);
}

static wh_status claim_and_hand_over(handover *self, const wh_order *order)
{
    size_t claimed = 0;
    wh_status status = WH_OK;
    while (claimed < self->count && (status = claim(self, self->objects[claimed])) == WH_OK)
        claimed++;
    if (status == WH_OK)
        status = visit_and_hand_over(self, order);
    bool are_mapped = self->maps == self->is_done;
    for (size_t i = 0; i < claimed; i++) {
        whi_gl_withhold(self->objects[i], !are_mapped);
        self->objects[i]->state = are_mapped ? WHI_GL_MAPPED : WHI_GL_UNMAPPED;
    }
    return status;
}

static wh_status run(handover *self, const wh_order *order)
{
    if (self->stream->capture)
        return whi_fail(WH_ERROR_STATE, "a graph cannot capture the mapping of OpenGL objects");
    if ((self->count && !self->objects) || (order && order->after_count && !order->after))
        return whi_fail(WH_ERROR_VALUE, "a list of OpenGL objects or of events is NULL");
    WHI_TRY(whi_deferred_issue());
    wh_event *done = NULL;
    if (order && order->done)
        WHI_TRY(wh_event_create(self->stream->context, NULL, &done));
    self->resources = calloc(self->count + 1, sizeof(void *));
    wh_status status = self->resources ? claim_and_hand_over(self, order) : whi_out_of_memory();
    free(self->resources);
    if (status == WH_OK && done)
        status = wh_event_record(done, self->stream);
    if (status == WH_OK && done)
        *order->done = done;
    else
        wh_event_release(done);
    return status;
}

wh_status wh_gl_map(wh_stream *stream, wh_gl_object *const *objects, size_t count,
                    const wh_order *order)
{
    whi_order_reset(order);
    WHI_REQUIRE(stream);
    return run(&(handover){true, stream, objects, count}, order);
}

wh_status wh_gl_unmap(wh_stream *stream, wh_gl_object *const *objects, size_t count,
                      const wh_order *order)
{
    whi_order_reset(order);
    WHI_REQUIRE(stream);
    return run(&(handover){false, stream, objects, count}, order);
}
