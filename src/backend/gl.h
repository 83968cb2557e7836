/* What a back end offers if its driver can share memory with OpenGL. Where there is no such table,
 * or `share` fails, the core shares by copy. The rules of backend.h hold. */
#ifndef WHI_BACKEND_GL_H
#define WHI_BACKEND_GL_H

#include <wherry/gl.h>

/* One image of a shared object. With layers in its shape, it is all of its level. */
typedef struct whi_gl_piece {
    uint32_t layer, level;
    wh_image_options shape;
} whi_gl_piece;

typedef struct whi_gl_backend {
    /* The driver orders a map after OpenGL's work, and OpenGL's work after an unmap. Otherwise the
     * core waits for each, and the objects may be mapped on a thread that has no OpenGL context. */
    bool follows_gl;
    /* Memory is located after each map, and is borrowed. Otherwise an image is located once and is
     * the core's to destroy, and a resource is an OpenCL handle for the core to adopt. */
    bool moves;

    /* WH_ERROR_UNSUPPORTED says that the driver was not asked. */
    wh_status (*share)(void *context, const wh_gl_context *gl, const wh_gl_options *options,
                       void **resource);
    void (*unshare)(void *context, void *resource);

    wh_status (*map)(void *stream, void **resources, unsigned count);
    wh_status (*unmap)(void *stream, void **resources, unsigned count);

    wh_status (*locate_memory)(void *context, void *resource, uint64_t *address);
    wh_status (*locate_image)(void *context, void *resource, const whi_gl_piece *piece,
                              void **image);
} whi_gl_backend;

extern const whi_gl_backend whi_cuda_gl, whi_cl_gl;

#endif
