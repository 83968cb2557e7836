#include "core/image.h"

#include "base/util.h"
#include "core/buffer.h"
#include "core/context.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    CUBE_FLAGS = WH_IMAGE_CUBEMAP | WH_IMAGE_CUBEMAP_LAYERED,
    ALL_FLAGS = WH_IMAGE_SURFACE | WH_IMAGE_GATHER | CUBE_FLAGS | WH_IMAGE_NORMALIZED
};

uint32_t wh_texel_size(wh_texel_format format)
{
    uint32_t channels = format.channels ? format.channels : 1;
    return channels == 3 || channels > 4 ? 0 : channels * whi_channel_bytes(format.type);
}

wh_status whi_texel_format_settle(wh_texel_format *format)
{
    if (!whi_channel_bytes(format->type))
        return whi_fail(WH_ERROR_VALUE, "there is no channel type %d", (int)format->type);
    if (!wh_texel_size(*format))
        return whi_fail(WH_ERROR_VALUE, "a texel has 1, 2 or 4 channels, not %" PRIu32,
                        format->channels);
    format->channels += !format->channels;
    return WH_OK;
}

wh_status whi_shape_check(const wh_image_options *shape, const whi_shape_limit *limit)
{
    const struct {
        const char *name;
        uint64_t value, most;
    } extents[] = {{"width", shape->width, limit->width},
                   {"height", shape->height, limit->height},
                   {"depth", shape->depth, limit->slices},
                   {"number of layers", shape->layers, limit->slices}};
    if (!shape->width)
        return whi_fail(WH_ERROR_VALUE, "the width of %s cannot be 0", limit->kind);
    for (size_t i = 0; i < WHI_COUNT(extents); i++)
        if (extents[i].value > extents[i].most)
            return whi_fail(WH_ERROR_VALUE, "the %s of %s is at most %" PRIu64 ", not %" PRIu64,
                            extents[i].name, limit->kind, extents[i].most, extents[i].value);
    return WH_OK;
}

static whi_shape_limit limit_for(const wh_image_options *shape)
{
    if (shape->depth)
        return (whi_shape_limit){"a 3-D image", 16384, 16384, 16384};
    if (shape->layers)
        return (whi_shape_limit){"a layered image", 32768, 32768, 2048};
    if (shape->flags & WH_IMAGE_GATHER)
        return (whi_shape_limit){"an image for gathering", 32768, 32768};
    if (shape->flags & WH_IMAGE_SURFACE && !shape->height)
        return (whi_shape_limit){"a 1-D image for surfaces", 32768};
    return (whi_shape_limit){"an image", 131072, 65536};
}

static const char *find_contradiction(const wh_image_options *shape)
{
    unsigned cube = shape->flags & CUBE_FLAGS;
    if (shape->flags & ~ALL_FLAGS || cube == CUBE_FLAGS)
        return "the image's flags are not a valid combination";
    if (shape->depth && !shape->height)
        return "an image with a depth needs a height";
    if (shape->depth && shape->layers)
        return "a 3-D image cannot have layers";
    if (shape->flags & WH_IMAGE_GATHER && (!shape->height || shape->depth || shape->layers))
        return "only a plain 2-D image can be made for gathering";
    if (cube && shape->width != shape->height)
        return "a cubemap's faces must be square";
    if (cube && (!shape->layers || shape->layers % 6))
        return "a cubemap needs six layers for each cube";
    if (cube == WH_IMAGE_CUBEMAP && shape->layers != 6)
        return "a cubemap with more than six faces must be a layered one";
    return NULL;
}

static wh_status settle(wh_image_options *shape)
{
    shape->struct_size = sizeof *shape;
    WHI_TRY(whi_texel_format_settle(&shape->format));
    const char *contradiction = find_contradiction(shape);
    if (contradiction)
        return whi_fail(WH_ERROR_VALUE, "%s", contradiction);
    whi_shape_limit limit = limit_for(shape);
    return whi_shape_check(shape, &limit);
}

static wh_status acquire(wh_context *context, const wh_image_options *shape, void **native)
{
    const whi_texture_backend *backend = context->backend->textures;
    uint64_t size = shape->width * wh_texel_size(shape->format) * whi_max(shape->height, 1) *
                    whi_max(shape->depth + shape->layers, 1);
    if (size > context->device->info.memory_bytes)
        return whi_fail(WH_ERROR_MEMORY, "an image of %" PRIu64 " bytes is larger than %s's memory",
                        size, context->device->info.id);
    whi_reap(context);
    wh_status status = backend->image_create(context->native, shape, native);
    if (status != WH_ERROR_MEMORY)
        return status;
    whi_await_queued(context, 0);
    whi_reap(context);
    whi_buffers_trim(context);
    return backend->image_create(context->native, shape, native);
}

static void discard(void *data)
{
    wh_image *image = data;
    if (!image->is_borrowed)
        image->context->backend->textures->image_destroy(image->context->native, image->native);
    free(image);
}

static void destroy(void *object)
{
    wh_image *image = object;
    wh_context *context = image->context;
    whi_retire(context, &image->retiree, discard, image);
    whi_release(context);
}

wh_status whi_image_wrap(wh_context *context, const wh_image_options *shape, void *native,
                         wh_image **image)
{
    wh_image *self = malloc(sizeof *self);
    if (!self) {
        if (native)
            context->backend->textures->image_destroy(context->native, native);
        return whi_out_of_memory();
    }
    uint32_t texel_bytes = wh_texel_size(shape->format);
    *self = (wh_image){.context = whi_retain(context),
                       .native = native,
                       .row_bytes = shape->width * texel_bytes,
                       .rows = whi_max(shape->height, 1),
                       .slices = whi_max(shape->depth + shape->layers, 1),
                       .texel_bytes = texel_bytes,
                       .shape = *shape,
                       .is_borrowed = !native};
    whi_object_init(&self->object, destroy);
    *image = self;
    return WH_OK;
}

wh_status wh_image_create(wh_context *context, const wh_image_options *options, wh_image **image)
{
    WHI_REQUIRE(image);
    *image = NULL;
    WHI_REQUIRE(context);
    wh_image_options shape;
    WHI_TRY(WHI_READ_OPTIONS(wh_image_options, &shape, options));
    WHI_TRY(settle(&shape));
    if (!context->device->info.has_images)
        return whi_fail(WH_ERROR_UNSUPPORTED, "%s has no images", context->device->info.id);
    WHI_TRY(whi_guard());

    void *native = NULL;
    whi_blocking_begin();
    wh_status status = acquire(context, &shape, &native);
    whi_blocking_end();
    WHI_TRY(status);
    return whi_image_wrap(context, &shape, native, image);
}

wh_image *wh_image_retain(wh_image *image)
{
    return whi_retain(image);
}

void wh_image_release(wh_image *image)
{
    whi_release(image);
}

wh_context *wh_image_context(const wh_image *image)
{
    return image ? image->context : NULL;
}

const wh_image_options *wh_image_describe(const wh_image *image)
{
    return image ? &image->shape : NULL;
}

uintptr_t wh_native_image(const wh_image *image)
{
    return image ? (uintptr_t)image->native : 0;
}
