/* Shared OpenGL objects: which path they take, and the buffers and images that stand for them. */
#include "core/gl.h"

#include "base/util.h"
#include "core/buffer.h"
#include "core/context.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wherry/opencl.h>

void whi_gl_withhold(wh_gl_object *object, bool is_withheld)
{
    if (object->buffer)
        object->buffer->is_with_gl = is_withheld;
    whi_gl_aliases_withhold(object, is_withheld);
    for (const whi_gl_part *part = object->parts; part < object->parts + object->part_count; part++)
        for (uint32_t i = 0; i < part->image_count; i++)
            part->images[i]->is_with_gl = is_withheld;
}

/* At once, not when the device is idle: the program's next step may be to delete the store. */
static void unshare_natively(wh_gl_object *self)
{
    wh_context *context = self->context;
    whi_blocking_begin();
    if (self->state == WHI_GL_MAPPED) {
        whi_await_queued(context, 0);
        context->backend->gl->unmap(context->default_stream.native, &self->resource, 1);
    }
    context->backend->gl->unshare(context->native, self->resource);
    whi_blocking_end();
}

static void destroy(void *object)
{
    wh_gl_object *self = object;
    whi_gl_withhold(self, true);
    whi_gl_aliases_end(self);
    if (self->resource)
        unshare_natively(self);
    for (const whi_gl_part *part = self->parts; part < self->parts + self->part_count; part++) {
        for (uint32_t i = 0; i < part->image_count; i++)
            whi_release(part->images[i]);
        free(part->images);
    }
    whi_release(self->buffer);
    whi_release(self->last_read);
    whi_release(self->context);
    free(self->why_copied);
    free(self);
}

static wh_status settle(wh_gl_options *options)
{
    if ((unsigned)options->access > WH_GL_WRITE_DISCARD ||
        (unsigned)options->path > WH_GL_BY_COPY || options->flags & ~(unsigned)WH_GL_PIECES)
        return whi_fail(WH_ERROR_VALUE, "wh_gl_options has an unknown access, path or flag");
    if (options->target == GL_TEXTURE_CUBE_MAP && !(options->flags & WH_GL_PIECES))
        return whi_fail(WH_ERROR_VALUE, "a cube map is shared in pieces, or a face at a time");
    const char *setting = options->path ? NULL : whi_setting("WHERRY_GL");
    if (setting && strcmp(setting, "native") != 0 && strcmp(setting, "copy") != 0)
        return whi_fail(WH_ERROR_VALUE, "WHERRY_GL is \"native\" or \"copy\", not \"%s\"", setting);
    if (setting)
        options->path = strcmp(setting, "native") == 0 ? WH_GL_NATIVE : WH_GL_BY_COPY;
    return WH_OK;
}

/* Lists one face's stores, from the first level on. */
static wh_status find_levels(const whi_gl_visit *visit, const wh_gl_options *options, GLenum target,
                             whi_gl_store *stores, uint32_t *count)
{
    whi_gl_store store = {options->name, target, (GLint)whi_min(options->level, INT32_MAX)};
    WHI_TRY(whi_gl_describe(visit, &store));
    if (!store.size)
        return whi_fail(WH_ERROR_STATE, "OpenGL %s %u has no store%s: give it a size first",
                        whi_gl_kind(target), store.name, store.level ? " at that level" : "");
    while (store.size && *count < WHI_GL_MOST_PARTS) {
        stores[(*count)++] = store;
        if (!(options->flags & WH_GL_PIECES) || !store.may_have_next_level)
            break;
        store.level++;
        WHI_TRY(whi_gl_describe(visit, &store));
    }
    return WH_OK;
}

static wh_status find_stores(const whi_gl_visit *visit, const wh_gl_options *options,
                             whi_gl_store *stores, uint32_t *count)
{
    if (options->target != GL_TEXTURE_CUBE_MAP)
        return find_levels(visit, options, options->target, stores, count);
    for (GLenum face = GL_TEXTURE_CUBE_MAP_POSITIVE_X; whi_gl_is_face(face); face++)
        WHI_TRY(find_levels(visit, options, face, stores, count));
    return WH_OK;
}

/* A driver that could have shared and did not costs the program speed that it expects. */
static void warn_once(const char *reason)
{
    static atomic_bool has_warned;
    if (!atomic_exchange(&has_warned, true))
        fprintf(stderr, "wherry: sharing with OpenGL by copy (%s)\n", reason);
}

static wh_status choose_path(const whi_gl_visit *visit, wh_gl_object *self)
{
    const wh_context *context = self->context;
    const whi_gl_backend *backend = context->backend->gl;
    wh_status status = WH_ERROR_UNSUPPORTED;
    if (self->options.path == WH_GL_BY_COPY)
        whi_error_set(0, "that was asked for");
    else if (!backend)
        whi_error_set(0, "%s has no memory in common with OpenGL", context->device->info.id);
    else
        status = backend->share(context->native, &visit->context, &self->options, &self->resource);
    visit->gl->error(); /* a driver may leave one behind */
    if (status == WH_OK)
        return WH_OK;
    self->resource = NULL;
    if (self->options.path == WH_GL_NATIVE || status == WH_ERROR_FAULT)
        return whi_fail_native(status, wh_error_native_code(), "cannot share natively: %s",
                               wh_error_message());
    if (status != WH_ERROR_UNSUPPORTED)
        warn_once(wh_error_message());
    self->why_copied = strdup(wh_error_message());
    return self->why_copied ? whi_gl_check_copyable(visit, &self->parts[0].store)
                            : whi_out_of_memory();
}

whi_gl_piece whi_gl_piece_of(const wh_gl_object *object, const whi_gl_part *part, uint32_t index)
{
    GLenum target = part->store.target;
    whi_gl_piece piece = {whi_gl_is_face(target) ? target - GL_TEXTURE_CUBE_MAP_POSITIVE_X : index,
                          (uint32_t)part->store.level, whi_gl_shape(&part->store)};
    if (object->options.flags & WH_GL_PIECES)
        piece.shape.layers = 0;
    return piece;
}

static wh_status make_copy(const wh_gl_object *self, const wh_image_options *shape,
                           wh_image **image)
{
    wh_status status = wh_image_create(self->context, shape, image);
    if (status == WH_OK)
        return WH_OK;
    return whi_fail_native(
        status, wh_error_native_code(),
        "%s cannot hold a copy of OpenGL %s %u, with %u channels of %u bits (%s)",
        self->context->device->info.id, whi_gl_kind(self->options.target), self->options.name,
        shape->format.channels, 8 * whi_channel_bytes(shape->format.type), wh_error_message());
}

static wh_status make_image(const wh_gl_object *self, const whi_gl_piece *piece, wh_image **image)
{
    wh_context *context = self->context;
    const whi_gl_backend *backend = context->backend->gl;
    if (!self->resource)
        return make_copy(self, &piece->shape, image);
    void *native = NULL;
    if (!backend->moves)
        WHI_TRY(backend->locate_image(context->native, self->resource, piece, &native));
    return whi_image_wrap(context, &piece->shape, native, image);
}

static wh_status make_images(const wh_gl_object *self, whi_gl_part *part)
{
    uint64_t layers = whi_gl_shape(&part->store).layers;
    uint64_t count = self->options.flags & WH_GL_PIECES ? whi_max(layers, 1) : 1;
    part->images = calloc(count, sizeof(wh_image *));
    if (!part->images)
        return whi_out_of_memory();
    for (; part->image_count < count; part->image_count++) {
        whi_gl_piece piece = whi_gl_piece_of(self, part, part->image_count);
        WHI_TRY(make_image(self, &piece, &part->images[part->image_count]));
    }
    return WH_OK;
}

static wh_status make_buffer(wh_gl_object *self)
{
    wh_context *context = self->context;
    const whi_gl_part *first = &self->parts[0];
    const wh_image *image = first->images ? first->images[0] : NULL;
    bool is_opencl = context->device->info.backend == WH_BACKEND_OPENCL;
    if (image && !is_opencl)
        return WH_OK;
    if (image) {
        uintptr_t handle = context->backend->native->handle(image->native);
        return wh_opencl_buffer_adopt(context, (void *)handle, NULL, NULL, &self->buffer);
    }
    if (!self->resource)
        return wh_buffer_create(context, first->store.size,
                                WH_OPTIONS(wh_buffer_options, .flags = WH_BUFFER_UNPOOLED),
                                &self->buffer);
    if (is_opencl)
        return wh_opencl_buffer_adopt(context, self->resource, NULL, NULL, &self->buffer);
    /* Each map gives it an address. */
    WHI_TRY(wh_buffer_wrap(context, 0, 0, NULL, NULL, &self->buffer));
    self->buffer->size = self->buffer->memory.size = first->store.size;
    return WH_OK;
}

static wh_status furnish(const whi_gl_visit *visit, wh_gl_object *self)
{
    WHI_TRY(choose_path(visit, self));
    for (uint32_t i = 0; self->options.target && i < self->part_count; i++)
        WHI_TRY(make_images(self, &self->parts[i]));
    WHI_TRY(make_buffer(self));
    whi_gl_withhold(self, true);
    if (self->context->device->info.backend != WH_BACKEND_OPENCL)
        return WH_OK;
    void *handle = NULL;
    WHI_TRY(wh_opencl_buffer(self->buffer, WH_EXPOSURE_NONE, &handle));
    return whi_gl_aliases_begin(self, handle);
}

static wh_status share(const whi_gl_visit *visit, wh_context *context, const wh_gl_options *options,
                       wh_gl_object **object)
{
    whi_gl_store stores[WHI_GL_MOST_PARTS];
    uint32_t count = 0;
    WHI_TRY(find_stores(visit, options, stores, &count));
    wh_gl_object *self = calloc(1, sizeof *self + count * sizeof *self->parts);
    if (!self)
        return whi_out_of_memory();
    whi_object_init(&self->object, destroy);
    self->context = whi_retain(context);
    self->options = *options;
    self->gl_context = visit->context.handle;
    for (; self->part_count < count; self->part_count++)
        self->parts[self->part_count].store = stores[self->part_count];
    whi_error failure = {0};
    whi_error_keep(&failure, furnish(visit, self));
    if (failure.status == WH_OK)
        *object = self;
    else
        whi_release(self);
    return whi_error_take(&failure);
}

wh_status wh_gl_share(wh_context *context, const wh_gl_options *options, wh_gl_object **object)
{
    WHI_REQUIRE(object);
    *object = NULL;
    WHI_REQUIRE(context);
    WHI_REQUIRE(options);
    wh_gl_options given;
    WHI_TRY(WHI_READ_OPTIONS(wh_gl_options, &given, options));
    WHI_TRY(settle(&given));
    WHI_TRY(whi_guard());
    whi_gl_visit visit;
    WHI_TRY(whi_gl_enter(&visit));
    wh_status status = share(&visit, context, &given, object);
    whi_gl_leave(&visit);
    return status;
}

wh_gl_object *wh_gl_object_retain(wh_gl_object *object)
{
    return whi_retain(object);
}

void wh_gl_object_release(wh_gl_object *object)
{
    whi_release(object);
}

const char *wh_gl_object_why_copied(const wh_gl_object *object)
{
    return object ? object->why_copied : NULL;
}

bool wh_gl_object_is_mapped(const wh_gl_object *object)
{
    return object && object->state == WHI_GL_MAPPED;
}

wh_buffer *wh_gl_object_buffer(const wh_gl_object *object)
{
    return object ? object->buffer : NULL;
}

wh_status wh_gl_object_image(const wh_gl_object *object, uint32_t layer, uint32_t level,
                             wh_image **image)
{
    WHI_REQUIRE(image);
    *image = NULL;
    WHI_REQUIRE(object);
    const wh_gl_options *options = &object->options;
    bool counts_faces = options->target == GL_TEXTURE_CUBE_MAP;
    GLenum target = counts_faces ? GL_TEXTURE_CUBE_MAP_POSITIVE_X + layer : options->target;
    uint32_t index = counts_faces ? 0 : layer;
    for (const whi_gl_part *part = object->parts; part < object->parts + object->part_count; part++)
        if (part->store.target == target && (uint32_t)part->store.level == level &&
            index < part->image_count) {
            *image = whi_retain(part->images[index]);
            return WH_OK;
        }
    return whi_fail(WH_ERROR_VALUE, "OpenGL %s %u shares no image for layer %u of level %u",
                    whi_gl_kind(options->target), options->name, layer, level);
}

wh_status wh_gl_check_mapped(const wh_buffer *buffer)
{
    return buffer && buffer->is_with_gl ? whi_refuse_with_gl("the memory") : WH_OK;
}
