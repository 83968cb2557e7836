#include "backend/opencl/opencl.h"

#include <stdlib.h>

static cl_image_format format_of(const wh_image_options *shape)
{
    static const cl_uint types[][2] = {[WH_CHANNEL_F32] = {CL_FLOAT, CL_FLOAT},
                                       [WH_CHANNEL_F16] = {CL_HALF_FLOAT, CL_HALF_FLOAT},
                                       [WH_CHANNEL_U8] = {CL_UNSIGNED_INT8, CL_UNORM_INT8},
                                       [WH_CHANNEL_U16] = {CL_UNSIGNED_INT16, CL_UNORM_INT16},
                                       [WH_CHANNEL_U32] = {CL_UNSIGNED_INT32, CL_UNSIGNED_INT32},
                                       [WH_CHANNEL_I8] = {CL_SIGNED_INT8, CL_SNORM_INT8},
                                       [WH_CHANNEL_I16] = {CL_SIGNED_INT16, CL_SNORM_INT16},
                                       [WH_CHANNEL_I32] = {CL_SIGNED_INT32, CL_SIGNED_INT32}};
    uint32_t channels = shape->format.channels;
    return (cl_image_format){channels == 1   ? CL_R
                             : channels == 2 ? CL_RG
                                             : CL_RGBA,
                             types[shape->format.type][(shape->flags & WH_IMAGE_NORMALIZED) != 0]};
}

static cl_uint type_of(const wh_image_options *shape)
{
    if (shape->layers)
        return shape->height ? CL_MEM_OBJECT_IMAGE2D_ARRAY : CL_MEM_OBJECT_IMAGE1D_ARRAY;
    return shape->depth    ? CL_MEM_OBJECT_IMAGE3D
           : shape->height ? CL_MEM_OBJECT_IMAGE2D
                           : CL_MEM_OBJECT_IMAGE1D;
}

static wh_status image_create(void *context, const wh_image_options *shape, void **image)
{
    if (shape->flags & (WH_IMAGE_CUBEMAP | WH_IMAGE_CUBEMAP_LAYERED))
        return whi_fail(WH_ERROR_UNSUPPORTED, "OpenCL has no cubemaps");
    whi_cl_image *self = malloc(sizeof *self);
    if (!self)
        return whi_out_of_memory();
    cl_image_format format = format_of(shape);
    cl_image_desc layout = {type_of(shape), shape->width, shape->height, shape->depth,
                            shape->layers};
    cl_int result = CL_SUCCESS;
    *self = (whi_cl_image){whi_cl.image_create(((whi_cl_context *)context)->handle,
                                               CL_MEM_READ_WRITE, &format, &layout, NULL, &result),
                           *shape};
    if (result) {
        free(self);
        return whi_cl_fail(result, "create the image");
    }
    *image = self;
    return WH_OK;
}

static void image_destroy(void *context, void *image)
{
    (void)context;
    whi_cl.mem_release(((whi_cl_image *)image)->handle);
    free(image);
}

static const char *find_obstacle(const whi_texels *texels, const wh_sampling *sampling)
{
    const wh_image_options *shape = &texels->shape;
    if (!texels->image)
        return "reads an image, not a buffer";
    if (sampling->normalized_reads != ((shape->flags & WH_IMAGE_NORMALIZED) != 0))
        return "has normalized reads if, and only if, its image was made with WH_IMAGE_NORMALIZED";
    if ((shape->height && sampling->address[1] != sampling->address[0]) ||
        (shape->depth && sampling->address[2] != sampling->address[0]))
        return "has one address mode for all its axes";
    for (int channel = 0; channel < 4; channel++)
        if (sampling->border[channel] != 0)
            return "has a border of zeros";
    return NULL;
}

static wh_status lend_token(whi_cl_context *context, const whi_texels *texels, cl_sampler sampler,
                            uint64_t *handle)
{
    const whi_cl_image *image = texels->image;
    return whi_cl_token_create(&(whi_cl_object){image->handle, sampler, context, .is_image = true},
                               handle);
}

static wh_status texture_create(void *context, const whi_texels *texels,
                                const wh_sampling *sampling, uint64_t *handle)
{
    static const cl_uint modes[] = {[WH_ADDRESS_CLAMP] = CL_ADDRESS_CLAMP_TO_EDGE,
                                    [WH_ADDRESS_BORDER] = CL_ADDRESS_CLAMP,
                                    [WH_ADDRESS_WRAP] = CL_ADDRESS_REPEAT,
                                    [WH_ADDRESS_MIRROR] = CL_ADDRESS_MIRRORED_REPEAT};
    const char *obstacle = find_obstacle(texels, sampling);
    if (obstacle)
        return whi_fail(WH_ERROR_UNSUPPORTED, "on OpenCL a texture %s", obstacle);
    cl_int result = CL_SUCCESS;
    cl_sampler sampler = whi_cl.sampler_create(
        ((whi_cl_context *)context)->handle, sampling->normalized_coordinates,
        modes[sampling->address[0]],
        sampling->filter == WH_FILTER_LINEAR ? CL_FILTER_LINEAR : CL_FILTER_NEAREST, &result);
    WHI_TRY(whi_cl_check(result, "create the sampler"));
    wh_status status = lend_token(context, texels, sampler, handle);
    if (status != WH_OK)
        whi_cl.sampler_release(sampler);
    return status;
}

static wh_status surface_create(void *context, const whi_texels *texels, uint64_t *handle)
{
    return lend_token(context, texels, NULL, handle);
}

static void view_destroy(void *context, uint64_t handle)
{
    (void)context;
    cl_sampler sampler = whi_cl_token_find(handle)->sampler;
    if (sampler)
        whi_cl.sampler_release(sampler);
    whi_cl_token_destroy(handle);
}

const whi_texture_backend whi_cl_textures = {image_create, image_destroy,  texture_create,
                                             view_destroy, surface_create, view_destroy};
