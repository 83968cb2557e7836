/* What OpenGL holds, and how its bytes get to the host and back. Every binding and setting that
 * these functions change, they put back. */
#ifndef WHI_GL_STORE_H
#define WHI_GL_STORE_H

#include "gl/driver.h"

typedef struct whi_gl_format {
    GLenum internal;
    wh_texel_format texel;
    enum { WHI_GL_FLOAT, WHI_GL_NORMALIZED, WHI_GL_INTEGER } reading;
} whi_gl_format;

/* A buffer, a renderbuffer, or one level of a texture or of a cube map's face. */
typedef struct whi_gl_store {
    GLuint name;
    GLenum target; /* 0 for a buffer */
    GLint level;

    uint64_t size;               /* in bytes; 0 if OpenGL has no such store */
    const whi_gl_format *format; /* NULL for a buffer */
    GLint width, height, depth;  /* as OpenGL counts: the last that it uses may be layers */
    bool may_have_next_level;
} whi_gl_store;

static inline bool whi_gl_is_face(GLenum target)
{
    return target >= GL_TEXTURE_CUBE_MAP_POSITIVE_X && target <= GL_TEXTURE_CUBE_MAP_NEGATIVE_Z;
}

/* What to bind in order to reach `target`. */
static inline GLenum whi_gl_whole_target(GLenum target)
{
    return whi_gl_is_face(target) ? GL_TEXTURE_CUBE_MAP : target;
}

/* For messages. */
static inline const char *whi_gl_kind(GLenum target)
{
    return !target ? "buffer" : target == GL_RENDERBUFFER ? "renderbuffer" : "texture";
}

/* store.c */

/* Fills the fields after `level`. */
WH_MUST_USE wh_status whi_gl_describe(const whi_gl_visit *visit, whi_gl_store *store);

/* Fails if OpenGL no longer has the store as it was described. */
WH_MUST_USE wh_status whi_gl_check_unchanged(const whi_gl_visit *visit, const whi_gl_store *store);

wh_image_options whi_gl_shape(const whi_gl_store *store);

/* Binds a texture, and gives the one that it displaced. */
GLuint whi_gl_bind_texture(const whi_gl_visit *visit, GLenum target, GLuint name);

/* transfer.c. `host` holds all of the store, with no gaps. */
WH_MUST_USE wh_status whi_gl_check_copyable(const whi_gl_visit *visit, const whi_gl_store *store);
WH_MUST_USE wh_status whi_gl_read(const whi_gl_visit *visit, const whi_gl_store *store, void *host);
WH_MUST_USE wh_status whi_gl_write(const whi_gl_visit *visit, const whi_gl_store *store,
                                   const void *host);

#endif
