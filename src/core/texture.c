/* Texture and surface objects. */
#include "core/texture.h"

#include "base/util.h"
#include "core/buffer.h"
#include "core/context.h"

#include <inttypes.h>
#include <stdlib.h>

enum { WIDEST_PITCH = 2097120 };

static void discard(void *data)
{
    whi_view *view = data;
    const whi_texture_backend *backend = view->context->backend->textures;
    (view->is_surface ? backend->surface_destroy : backend->texture_destroy)(view->context->native,
                                                                             view->handle);
    free(view);
}

static void destroy(void *object)
{
    whi_view *view = object;
    wh_context *context = view->context;
    whi_object *source = view->source;
    whi_retire(context, &view->retiree, discard, view);
    whi_release(source);
    whi_release(context);
}

wh_status whi_view_create(const whi_view *plan, whi_view **view)
{
    WHI_TRY(whi_guard());
    wh_context *context = plan->context;
    whi_view *self = malloc(sizeof *self);
    if (!self)
        return whi_out_of_memory();
    *self = (whi_view){.context = context,
                       .source = plan->source,
                       .is_surface = plan->is_surface,
                       .texels = plan->texels,
                       .sampling = plan->sampling};
    const whi_texture_backend *backend = context->backend->textures;
    wh_status status = self->is_surface
                           ? backend->surface_create(context->native, &self->texels, &self->handle)
                           : backend->texture_create(context->native, &self->texels,
                                                     &self->sampling, &self->handle);
    if (status != WH_OK) {
        free(self);
        return status;
    }
    whi_object_init(&self->object, destroy);
    whi_retain(self->source);
    whi_retain(context);
    *view = self;
    return WH_OK;
}

static wh_status check_address_modes(const wh_sampling *sampling)
{
    for (int axis = 0; axis < 3; axis++) {
        wh_address_mode mode = sampling->address[axis];
        if ((unsigned)mode > WH_ADDRESS_MIRROR)
            return whi_fail(WH_ERROR_VALUE, "there is no address mode %d", (int)mode);
        if ((mode == WH_ADDRESS_WRAP || mode == WH_ADDRESS_MIRROR) &&
            !sampling->normalized_coordinates)
            return whi_fail(WH_ERROR_VALUE, "a texture wraps or mirrors only with normalized "
                                            "coordinates");
    }
    return WH_OK;
}

static wh_status check_sampling(const wh_sampling *sampling, wh_channel_type type)
{
    WHI_TRY(check_address_modes(sampling));
    if ((unsigned)sampling->filter > WH_FILTER_LINEAR)
        return whi_fail(WH_ERROR_VALUE, "there is no filter mode %d", (int)sampling->filter);
    if (sampling->normalized_reads && (whi_channel_bytes(type) == 4 || type == WH_CHANNEL_F16))
        return whi_fail(WH_ERROR_VALUE, "only 8 and 16-bit integers have normalized reads");
    if (whi_reads_floats(type, sampling))
        return WH_OK;
    if (sampling->filter == WH_FILTER_LINEAR)
        return whi_fail(WH_ERROR_VALUE, "a linear filter needs a texture that is read as floats, "
                                        "and this one is read as integers");
    bool is_signed = type == WH_CHANNEL_I8 || type == WH_CHANNEL_I16 || type == WH_CHANNEL_I32;
    float end = (float)((uint64_t)1 << (8 * whi_channel_bytes(type) - is_signed));
    for (int channel = 0; channel < 4; channel++)
        if (!(sampling->border[channel] >= (is_signed ? -end : 0) &&
              sampling->border[channel] < end))
            return whi_fail(WH_ERROR_VALUE, "a border of %g does not fit the texture's integers",
                            sampling->border[channel]);
    return WH_OK;
}

static void look_at_image(wh_image *image, whi_view *plan)
{
    plan->source = &image->object;
    plan->texels = (whi_texels){.image = image->native, .shape = image->shape};
    /* A direction gives a point between 0 and 1 on a face, whatever the sampling says. */
    if (image->shape.flags & (WH_IMAGE_CUBEMAP | WH_IMAGE_CUBEMAP_LAYERED))
        plan->sampling.normalized_coordinates = true;
}

/* Sets all of `texels` but the address, and gives the number of bytes that they span. */
static wh_status lay_out(const wh_texture_options *options, whi_texels *texels, uint64_t *size)
{
    static const whi_shape_limit linear = {"a texture over linear memory", 1 << 28},
                                 pitched = {"a texture over pitched memory", 131072, 65000};
    wh_image_options *shape = &texels->shape;
    *shape = (wh_image_options){sizeof *shape, options->format, options->width, options->height};
    WHI_TRY(whi_texel_format_settle(&shape->format));
    WHI_TRY(whi_shape_check(shape, shape->height ? &pitched : &linear));
    *size = shape->width * wh_texel_size(shape->format);
    if (!shape->height)
        return WH_OK;

    uint64_t pitch = texels->row_pitch = options->row_pitch ? options->row_pitch : *size;
    if (pitch < *size || pitch > WIDEST_PITCH || pitch % WH_TEXTURE_PITCH_ALIGNMENT)
        return whi_fail(WH_ERROR_VALUE,
                        "a texture with rows of %" PRIu64 " bytes cannot have a pitch of %" PRIu64
                        ": it must hold a row, and be a multiple of %d up to %d",
                        *size, pitch, WH_TEXTURE_PITCH_ALIGNMENT, WIDEST_PITCH);
    *size += (shape->height - 1) * pitch;
    return WH_OK;
}

/* `*buffer` may receive a reference even if this fails. */
static wh_status look_at_memory(const wh_texture_options *options, whi_view *plan,
                                wh_buffer **buffer)
{
    uint64_t size = 0, *address = &plan->texels.address;
    WHI_TRY(lay_out(options, &plan->texels, &size));
    WHI_TRY(whi_resolve(plan->context, options->memory, size, "the texture", buffer, address));
    if (*address % WH_TEXTURE_ALIGNMENT)
        return whi_fail(WH_ERROR_VALUE,
                        "a texture's memory must start at a multiple of %d bytes, not at %#" PRIx64,
                        WH_TEXTURE_ALIGNMENT, *address);
    if (!plan->texels.shape.height)
        plan->sampling = (wh_sampling){.normalized_reads = plan->sampling.normalized_reads};
    if (!*buffer)
        return WH_OK;
    if ((*buffer)->context != plan->context && (*buffer)->kind == WH_MEMORY_DEVICE)
        return whi_fail(WH_ERROR_VALUE, "the texture's memory belongs to another device");
    plan->source = &(*buffer)->object;
    /* Launches will reach the buffer without naming it. */
    uint64_t start = 0;
    return wh_buffer_address(*buffer, WH_EXPOSURE_ADDRESS, &start);
}

wh_status wh_texture_create(wh_context *context, const wh_texture_options *options,
                            wh_texture **texture)
{
    WHI_REQUIRE(texture);
    *texture = NULL;
    WHI_REQUIRE(context);
    wh_texture_options given;
    WHI_TRY(WHI_READ_OPTIONS(wh_texture_options, &given, options));
    if (!given.image == !(given.memory.buffer || given.memory.offset))
        return whi_fail(WH_ERROR_VALUE, "a texture reads either an image or memory");
    if (given.image && given.image->context != context)
        return whi_fail(WH_ERROR_VALUE, "the texture's image belongs to another device");
    if (given.image && given.image->is_with_gl)
        return whi_refuse_with_gl("the texture's image");
    WHI_TRY(whi_guard());

    whi_view plan = {.context = context, .sampling = given.sampling}, *view = NULL;
    wh_buffer *buffer = NULL;
    wh_status status = WH_OK;
    if (given.image)
        look_at_image(given.image, &plan);
    else
        status = look_at_memory(&given, &plan, &buffer);
    if (status == WH_OK)
        status = check_sampling(&plan.sampling, plan.texels.shape.format.type);
    /* A GPU samples a 1-D texture at y = 0, where a border would take half of the weight. */
    if (!plan.texels.shape.height)
        plan.sampling.address[1] = WH_ADDRESS_CLAMP;
    if (status == WH_OK)
        status = whi_view_create(&plan, &view);
    whi_release(buffer);
    *texture = (wh_texture *)view;
    return status;
}

wh_status wh_surface_create(wh_image *image, wh_surface **surface)
{
    WHI_REQUIRE(surface);
    *surface = NULL;
    WHI_REQUIRE(image);
    if (!(image->shape.flags & WH_IMAGE_SURFACE))
        return whi_fail(WH_ERROR_VALUE, "the image was not made for surfaces: it needs "
                                        "WH_IMAGE_SURFACE, surface=True or SURFACE_LDST");
    if (image->is_with_gl)
        return whi_refuse_with_gl("the surface's image");
    whi_view plan = {.context = image->context, .is_surface = true}, *view = NULL;
    look_at_image(image, &plan);
    WHI_TRY(whi_view_create(&plan, &view));
    *surface = (wh_surface *)view;
    return WH_OK;
}

wh_texture *wh_texture_retain(wh_texture *texture)
{
    return whi_retain(texture);
}

void wh_texture_release(wh_texture *texture)
{
    whi_release(texture);
}

wh_surface *wh_surface_retain(wh_surface *surface)
{
    return whi_retain(surface);
}

void wh_surface_release(wh_surface *surface)
{
    whi_release(surface);
}

uint64_t wh_texture_handle(const wh_texture *texture)
{
    return texture ? texture->view.handle : 0;
}

uint64_t wh_surface_handle(const wh_surface *surface)
{
    return surface ? surface->view.handle : 0;
}
