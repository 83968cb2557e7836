#include "backend/gl.h"

#include "backend/cuda/cuda.h"
#include "gl/store.h"

static wh_status share(void *context, const wh_gl_context *gl, const wh_gl_options *options,
                       void **resource)
{
    (void)gl;
    if (!whi_cu.gl_register_buffer || !whi_cu.gl_register_image)
        return whi_fail(WH_ERROR_UNSUPPORTED, "this CUDA driver has no OpenGL functions");
    GLenum target = whi_gl_whole_target(options->target);
    if (target == GL_TEXTURE_1D || target == GL_TEXTURE_1D_ARRAY)
        return whi_fail(WH_ERROR_UNSUPPORTED, "CUDA shares no 1-D textures");
    unsigned flags = options->access == WH_GL_READ_ONLY ? CU_GRAPHICS_REGISTER_FLAGS_READ_ONLY
                     : options->access == WH_GL_WRITE_DISCARD
                         ? CU_GRAPHICS_REGISTER_FLAGS_WRITE_DISCARD
                         : 0;
    CUgraphicsResource shared = NULL;
    WHI_TRY(WHI_CUDA_DO(
        whi_cuda_context_of(context), "register the OpenGL object with CUDA",
        target ? whi_cu.gl_register_image(&shared, options->name, target,
                                          flags | CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST)
               : whi_cu.gl_register_buffer(&shared, options->name, flags)));
    *resource = shared;
    return WH_OK;
}

static void unshare_resource(void *context, void *resource)
{
    WHI_CUDA_IN(whi_cuda_context_of(context), whi_cu.graphics_unregister(resource));
}

static wh_status map(void *stream, void **resources, unsigned count)
{
    return WHI_CUDA_DO(
        whi_cuda_context_of(stream), "map the OpenGL objects",
        whi_cu.graphics_map(count, (CUgraphicsResource *)resources, whi_cuda_handle(stream)));
}

static wh_status unmap(void *stream, void **resources, unsigned count)
{
    return WHI_CUDA_DO(
        whi_cuda_context_of(stream), "unmap the OpenGL objects",
        whi_cu.graphics_unmap(count, (CUgraphicsResource *)resources, whi_cuda_handle(stream)));
}

static wh_status locate_memory(void *context, void *resource, uint64_t *address)
{
    CUdeviceptr start = 0;
    size_t size = 0;
    WHI_TRY(WHI_CUDA_DO(whi_cuda_context_of(context), "find the OpenGL buffer's memory",
                        whi_cu.graphics_pointer(&start, &size, resource)));
    *address = start;
    return WH_OK;
}

static CUresult find_array(CUgraphicsResource resource, const whi_gl_piece *piece, CUarray *array)
{
    if (!piece->shape.layers)
        return whi_cu.graphics_array(array, resource, piece->layer, piece->level);
    CUmipmappedArray levels = NULL;
    CUresult result = whi_cu.graphics_levels(&levels, resource);
    return result ? result : whi_cu.array_level(array, levels, piece->level);
}

static wh_status locate_image(void *context, void *resource, const whi_gl_piece *piece,
                              void **image)
{
    CUarray array = NULL;
    WHI_TRY(WHI_CUDA_DO(whi_cuda_context_of(context), "find the OpenGL image's memory",
                        find_array(resource, piece, &array)));
    *image = array;
    return WH_OK;
}

const whi_gl_backend whi_cuda_gl = {
    .follows_gl = true,
    .moves = true,
    .share = share,
    .unshare = unshare_resource,
    .map = map,
    .unmap = unmap,
    .locate_memory = locate_memory,
    .locate_image = locate_image,
};
