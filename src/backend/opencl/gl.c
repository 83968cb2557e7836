/* cl_khr_gl_sharing. */
#include "backend/gl.h"

#include "backend/opencl/opencl.h"
#include "base/util.h"
#include "gl/driver.h"

#include <stdlib.h>

/* A driver without the extension makes no such context, and may abort in the calls below. */
static bool was_made_for(const whi_cl_context *context, const wh_gl_context *gl)
{
    intptr_t properties[64] = {0};
    size_t size = 0;
    whi_cl.context_info(context->handle, CL_CONTEXT_PROPERTIES, 0, NULL, &size);
    /* Where there are none, PoCL still counts their terminator, and reads it from NULL. */
    if (size > sizeof *properties && size < sizeof properties)
        whi_cl.context_info(context->handle, CL_CONTEXT_PROPERTIES, size, properties, NULL);
    for (size_t i = 0; i < WHI_COUNT(properties) && properties[i]; i += 2)
        if (properties[i] == CL_GL_CONTEXT_KHR)
            return properties[i + 1] == (intptr_t)gl->handle;
    return false;
}

static wh_status share(void *context, const wh_gl_context *gl, const wh_gl_options *options,
                       void **resource)
{
    const whi_cl_context *self = context;
    if (!whi_cl.gl_acquire || !was_made_for(self, gl))
        return whi_fail(WH_ERROR_UNSUPPORTED, "the OpenCL context was not made to share with the "
                                              "current OpenGL context, or its driver cannot");
    if (options->flags & WH_GL_PIECES)
        return whi_fail(WH_ERROR_UNSUPPORTED, "OpenCL does not share a texture in pieces");
    cl_int result = CL_SUCCESS;
    if (!options->target)
        *resource = whi_cl.gl_buffer(self->handle, CL_MEM_READ_WRITE, options->name, &result);
    else if (options->target == GL_RENDERBUFFER)
        *resource = whi_cl.gl_renderbuffer(self->handle, CL_MEM_READ_WRITE, options->name, &result);
    else
        *resource = whi_cl.gl_texture(self->handle, CL_MEM_READ_WRITE, options->target,
                                      (cl_int)options->level, options->name, &result);
    return whi_cl_check(result, "share the OpenGL object with OpenCL");
}

static void unshare_resource(void *context, void *resource)
{
    (void)context;
    whi_cl.mem_release(resource);
}

static wh_status map(void *stream, void **resources, unsigned count)
{
    whi_cl_route *route = stream;
    return whi_cl_check(
        WHI_CL_COMMAND(route, whi_cl.gl_acquire, route->handle, count, (cl_mem *)resources),
        "acquire the OpenGL objects");
}

static wh_status unmap(void *stream, void **resources, unsigned count)
{
    whi_cl_route *route = stream;
    return whi_cl_check(
        WHI_CL_COMMAND(route, whi_cl.gl_release, route->handle, count, (cl_mem *)resources),
        "release the OpenGL objects");
}

static wh_status locate_image(void *context, void *resource, const whi_gl_piece *piece,
                              void **image)
{
    (void)context;
    whi_cl_image *found = malloc(sizeof *found);
    if (!found)
        return whi_out_of_memory();
    whi_cl.mem_retain(resource);
    *found = (whi_cl_image){resource, piece->shape};
    *image = found;
    return WH_OK;
}

const whi_gl_backend whi_cl_gl = {
    .share = share,
    .unshare = unshare_resource,
    .map = map,
    .unmap = unmap,
    .locate_image = locate_image,
};
