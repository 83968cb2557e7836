#ifndef WHI_CORE_GL_H
#define WHI_CORE_GL_H

#include "backend/gl.h"
#include "core/image.h"
#include "gl/store.h"

/* One of OpenGL's stores, and the images that split it evenly. A buffer has none. */
typedef struct whi_gl_part {
    whi_gl_store store;
    wh_image **images;
    uint32_t image_count;
} whi_gl_part;

typedef enum whi_gl_state { WHI_GL_UNMAPPED, WHI_GL_MAPPED, WHI_GL_CHANGING } whi_gl_state;

enum { WHI_GL_MOST_PARTS = 6 * 18 }; /* the faces, times the levels of the largest image */

struct wh_gl_object {
    whi_object object;
    wh_context *context;
    wh_gl_options options;
    void *gl_context;
    _Atomic whi_gl_state state;

    void *resource;   /* the back end's, if it is shared natively */
    char *why_copied; /* otherwise */
    bool has_been_filled;
    wh_event *last_read; /* by copy and read-only: an unmap does not wait, so the next map does */

    wh_buffer *buffer;
    uint32_t part_count;
    whi_gl_part parts[];
};

/* Which of the object's images this is, in the back end's terms. */
whi_gl_piece whi_gl_piece_of(const wh_gl_object *object, const whi_gl_part *part, uint32_t index);

/* Makes the rest of the core refuse its buffer and images, or take them again. */
void whi_gl_withhold(wh_gl_object *object, bool is_withheld);

/* gl_alias.c: the buffers that lie over an object's cl_mem, `handle`, starting with its own. */
WH_MUST_USE wh_status whi_gl_aliases_begin(const wh_gl_object *object, const void *handle);
void whi_gl_aliases_withhold(const wh_gl_object *object, bool is_withheld);
void whi_gl_aliases_end(const wh_gl_object *object);

/* For any adopted buffer. `whole` is the cl_mem that its own is a part of, or NULL. */
WH_MUST_USE wh_status whi_gl_alias_note(wh_buffer *buffer, const void *handle, const void *whole);
void whi_gl_alias_forget(const wh_buffer *buffer);

#endif
