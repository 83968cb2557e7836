/* OpenGL's buffers, textures and renderbuffers, for kernels to use.
 *
 * An object is shared once, and then goes back and forth: it is the device's from wh_gl_map to
 * wh_gl_unmap, and OpenGL's otherwise. Where the driver can, both sides use the same memory. Where
 * it cannot, mapping and unmapping copy.
 *
 * The rules in <wherry/wherry.h> hold, but for threads: sharing, mapping and unmapping need the
 * object's OpenGL context to be current, through EGL or GLX. They leave its state as it was. */
#ifndef WHERRY_GL_H
#define WHERRY_GL_H

#include <wherry/texture.h>

typedef struct wh_gl_object wh_gl_object;

typedef enum wh_gl_access {
    WH_GL_READ_WRITE,
    WH_GL_READ_ONLY,    /* the device does not write, so nothing need go back to OpenGL */
    WH_GL_WRITE_DISCARD /* the device writes all of it, so nothing need come from OpenGL */
} wh_gl_access;

typedef enum wh_gl_path {
    WH_GL_ANY_PATH, /* what WHERRY_GL says, or else natively if the driver can */
    WH_GL_NATIVE,
    WH_GL_BY_COPY
} wh_gl_path;

enum {
    /* Shares the smaller levels too, and gives each layer or face an image of its own, as CUDA
     * does. GL_TEXTURE_CUBE_MAP needs it. */
    WH_GL_PIECES = 1
};

typedef struct wh_gl_options {
    size_t struct_size;
    uint32_t name;
    /* 0 for a buffer. Otherwise GL_RENDERBUFFER, a face of a cube map, or GL_TEXTURE_ and one of
     * 1D, 1D_ARRAY, 2D, 2D_ARRAY, RECTANGLE, 3D and CUBE_MAP. */
    uint32_t target;
    uint32_t level;
    wh_gl_access access;
    wh_gl_path path;
    unsigned flags;
} wh_gl_options;

/* The OpenGL object must have its store, and keep that size and format. Blocks. */
WH_API WH_MUST_USE wh_status wh_gl_share(wh_context *context, const wh_gl_options *options,
                                         wh_gl_object **object);
WH_API wh_gl_object *wh_gl_object_retain(wh_gl_object *object);

/* Release it before OpenGL deletes it. If it is mapped this blocks, and what the device wrote may
 * be lost. Its buffer and images may outlive it, but cannot be used. */
WH_API void wh_gl_object_release(wh_gl_object *object);

/* NULL if it is shared natively, and otherwise the reason that it is shared by copy. */
WH_API const char *wh_gl_object_why_copied(const wh_gl_object *object);
WH_API bool wh_gl_object_is_mapped(const wh_gl_object *object);

/* These are the same for the object's life, and are refused while it is not mapped. Their memory
 * may move, so take addresses and make textures, surfaces and graphs anew after each map.
 *
 * An image has no buffer, except on OpenCL: there it is the image as wh_opencl_buffer_adopt would
 * give it. `layer` counts faces too; it is 0 without WH_GL_PIECES. */
WH_API wh_buffer *wh_gl_object_buffer(const wh_gl_object *object);
WH_API WH_MUST_USE wh_status wh_gl_object_image(const wh_gl_object *object, uint32_t layer,
                                                uint32_t level, wh_image **image);

/* Later work on the stream sees all that OpenGL has been told to write. Except natively on CUDA, it
 * blocks until OpenGL has done that. If it fails, none of the objects is mapped. */
WH_API WH_MUST_USE wh_status wh_gl_map(wh_stream *stream, wh_gl_object *const *objects,
                                       size_t count, const wh_order *order);

/* Later OpenGL commands see all that the stream has been told to write. Except natively on CUDA, it
 * may block until the stream has done that. If it is refused, all the objects are still mapped. */
WH_API WH_MUST_USE wh_status wh_gl_unmap(wh_stream *stream, wh_gl_object *const *objects,
                                         size_t count, const wh_order *order);

/* Fails if the buffer is an OpenGL object's that is not mapped. For callers of wh_opencl_enqueue,
 * whose commands Wherry cannot look into. */
WH_API WH_MUST_USE wh_status wh_gl_check_mapped(const wh_buffer *buffer);

/* What OpenCL needs to make a context that shares natively; see wh_opencl_context_adopt. */
typedef struct wh_gl_context {
    void *handle, *display; /* an EGLContext and EGLDisplay, or a GLXContext and X's Display */
    bool is_egl;
} wh_gl_context;

/* The calling thread's. Gives WH_ERROR_STATE if it has none. */
WH_API WH_MUST_USE wh_status wh_gl_current_context(wh_gl_context *context);

#endif
