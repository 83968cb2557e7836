/* Moves a store's bytes between OpenGL and the host. */
#include "gl/store.h"

/* ---- Buffers ---- */

static void read_buffer(const whi_gl_visit *visit, const whi_gl_store *store, void *host)
{
    const whi_gl_driver *gl = visit->gl;
    GLint displaced = whi_gl_integer(visit, GL_COPY_READ_BUFFER);
    gl->buffer_bind(GL_COPY_READ_BUFFER, store->name);
    gl->buffer_read(GL_COPY_READ_BUFFER, 0, (long)store->size, host);
    gl->buffer_bind(GL_COPY_READ_BUFFER, (GLuint)displaced);
}

/* glBufferStorage can make a store that the host may not write, but another buffer may. */
static void write_through_buffer(const whi_gl_visit *visit, long size, const void *host)
{
    const whi_gl_driver *gl = visit->gl;
    GLint displaced = whi_gl_integer(visit, GL_COPY_READ_BUFFER);
    GLuint between = 0;
    gl->buffers_create(1, &between);
    gl->buffer_bind(GL_COPY_READ_BUFFER, between);
    gl->buffer_define(GL_COPY_READ_BUFFER, size, host, GL_STREAM_DRAW);
    gl->buffer_copy(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, 0, 0, size);
    gl->buffer_bind(GL_COPY_READ_BUFFER, (GLuint)displaced);
    gl->buffers_delete(1, &between);
}

static void write_buffer(const whi_gl_visit *visit, const whi_gl_store *store, const void *host)
{
    const whi_gl_driver *gl = visit->gl;
    GLint displaced = whi_gl_integer(visit, GL_COPY_WRITE_BUFFER);
    gl->buffer_bind(GL_COPY_WRITE_BUFFER, store->name);
    int64_t flags = 0;
    if (visit->version >= 44)
        gl->buffer_parameter(GL_COPY_WRITE_BUFFER, GL_BUFFER_STORAGE_FLAGS, &flags);
    if (flags & GL_DYNAMIC_STORAGE_BIT)
        gl->buffer_write(GL_COPY_WRITE_BUFFER, 0, (long)store->size, host);
    else
        write_through_buffer(visit, (long)store->size, host);
    gl->buffer_bind(GL_COPY_WRITE_BUFFER, (GLuint)displaced);
}

/* ---- How pixels lie in host memory ---- */

enum { PIXEL_SETTINGS = 7 };

typedef struct direction {
    GLenum buffer, binding;
    GLenum settings[PIXEL_SETTINGS]; /* the alignment comes first */
} direction;

static const direction packing = {GL_PIXEL_PACK_BUFFER,
                                  GL_PIXEL_PACK_BUFFER_BINDING,
                                  {GL_PACK_ALIGNMENT, GL_PACK_SWAP_BYTES, GL_PACK_ROW_LENGTH,
                                   GL_PACK_IMAGE_HEIGHT, GL_PACK_SKIP_PIXELS, GL_PACK_SKIP_ROWS,
                                   GL_PACK_SKIP_IMAGES}};
static const direction unpacking = {
    GL_PIXEL_UNPACK_BUFFER,
    GL_PIXEL_UNPACK_BUFFER_BINDING,
    {GL_UNPACK_ALIGNMENT, GL_UNPACK_SWAP_BYTES, GL_UNPACK_ROW_LENGTH, GL_UNPACK_IMAGE_HEIGHT,
     GL_UNPACK_SKIP_PIXELS, GL_UNPACK_SKIP_ROWS, GL_UNPACK_SKIP_IMAGES}};

typedef struct pixel_layout {
    GLint buffer, settings[PIXEL_SETTINGS];
} pixel_layout;

static const pixel_layout dense = {.settings = {1}};

/* Gives the layout that it displaced. */
static pixel_layout set_layout(const whi_gl_visit *visit, const direction *way, pixel_layout layout)
{
    pixel_layout displaced = {whi_gl_integer(visit, way->binding)};
    visit->gl->buffer_bind(way->buffer, (GLuint)layout.buffer);
    for (int i = 0; i < PIXEL_SETTINGS; i++) {
        displaced.settings[i] = whi_gl_integer(visit, way->settings[i]);
        visit->gl->pixel_store(way->settings[i], layout.settings[i]);
    }
    return displaced;
}

/* Luminance goes in and out as red. */
static GLenum channels_of(const whi_gl_format *format)
{
    static const GLenum names[][2] = {[1] = {GL_RED, GL_RED_INTEGER},
                                      [2] = {GL_RG, GL_RG_INTEGER},
                                      [4] = {GL_RGBA, GL_RGBA_INTEGER}};
    return names[format->texel.channels][format->reading == WHI_GL_INTEGER];
}

static GLenum type_of(const whi_gl_format *format)
{
    static const GLenum types[] = {
        [WH_CHANNEL_F32] = GL_FLOAT,        [WH_CHANNEL_F16] = GL_HALF_FLOAT,
        [WH_CHANNEL_U8] = GL_UNSIGNED_BYTE, [WH_CHANNEL_U16] = GL_UNSIGNED_SHORT,
        [WH_CHANNEL_U32] = GL_UNSIGNED_INT, [WH_CHANNEL_I8] = GL_BYTE,
        [WH_CHANNEL_I16] = GL_SHORT,        [WH_CHANNEL_I32] = GL_INT};
    return types[format->texel.type];
}

/* ---- Textures ---- */

static void read_level(const whi_gl_visit *visit, const whi_gl_store *store, void *host)
{
    pixel_layout programs = set_layout(visit, &packing, dense);
    GLuint displaced = whi_gl_bind_texture(visit, store->target, store->name);
    visit->gl->level_read(store->target, store->level, channels_of(store->format),
                          type_of(store->format), host);
    whi_gl_bind_texture(visit, store->target, displaced);
    set_layout(visit, &packing, programs);
}

static void write_level(const whi_gl_visit *visit, const whi_gl_store *store, const void *host)
{
    const whi_gl_driver *gl = visit->gl;
    GLenum target = store->target, channels = channels_of(store->format),
           type = type_of(store->format);
    pixel_layout programs = set_layout(visit, &unpacking, dense);
    GLuint displaced = whi_gl_bind_texture(visit, target, store->name);
    if (target == GL_TEXTURE_1D)
        gl->level_write_1d(target, store->level, 0, store->width, channels, type, host);
    else if (target == GL_TEXTURE_3D || target == GL_TEXTURE_2D_ARRAY)
        gl->level_write_3d(target, store->level, 0, 0, 0, store->width, store->height, store->depth,
                           channels, type, host);
    else
        gl->level_write_2d(target, store->level, 0, 0, store->width, store->height, channels, type,
                           host);
    whi_gl_bind_texture(visit, target, displaced);
    set_layout(visit, &unpacking, programs);
}

/* ---- Renderbuffers. They go through a texture, since the ways of drawing into one and of reading
 * from one depend on much of the program's state. ---- */

static whi_gl_store create_twin(const whi_gl_visit *visit, const whi_gl_store *store,
                                const void *host)
{
    const whi_gl_driver *gl = visit->gl;
    whi_gl_store twin = *store;
    twin.target = GL_TEXTURE_2D;
    gl->textures_create(1, &twin.name);
    pixel_layout programs = set_layout(visit, &unpacking, dense);
    GLuint displaced = whi_gl_bind_texture(visit, GL_TEXTURE_2D, twin.name);
    /* With other filters it would be incomplete, and could not be copied. */
    gl->texture_set(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    gl->texture_set(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    gl->level_define(GL_TEXTURE_2D, 0, (GLint)store->format->internal, store->width, store->height,
                     0, channels_of(store->format), type_of(store->format), host);
    whi_gl_bind_texture(visit, GL_TEXTURE_2D, displaced);
    set_layout(visit, &unpacking, programs);
    return twin;
}

static void copy_image(const whi_gl_visit *visit, const whi_gl_store *to, const whi_gl_store *from)
{
    visit->gl->image_copy(from->name, from->target, 0, 0, 0, 0, to->name, to->target, 0, 0, 0, 0,
                          from->width, from->height, 1);
}

static void read_renderbuffer(const whi_gl_visit *visit, const whi_gl_store *store, void *host)
{
    whi_gl_store twin = create_twin(visit, store, NULL);
    copy_image(visit, &twin, store);
    read_level(visit, &twin, host);
    visit->gl->textures_delete(1, &twin.name);
}

static void write_renderbuffer(const whi_gl_visit *visit, const whi_gl_store *store,
                               const void *host)
{
    whi_gl_store twin = create_twin(visit, store, host);
    copy_image(visit, store, &twin);
    visit->gl->textures_delete(1, &twin.name);
}

wh_status whi_gl_check_copyable(const whi_gl_visit *visit, const whi_gl_store *store)
{
    if (store->target == GL_RENDERBUFFER && visit->version < 43)
        return whi_fail(WH_ERROR_UNSUPPORTED,
                        "a renderbuffer can only be shared by copy from OpenGL 4.3: use a texture");
    return WH_OK;
}

wh_status whi_gl_read(const whi_gl_visit *visit, const whi_gl_store *store, void *host)
{
    /* A program that shares natively needs no barrier after its shaders' writes. */
    if (visit->version >= 42)
        visit->gl->barrier(GL_BUFFER_UPDATE_BARRIER_BIT | GL_TEXTURE_UPDATE_BARRIER_BIT);
    if (!store->target)
        read_buffer(visit, store, host);
    else if (store->target == GL_RENDERBUFFER)
        read_renderbuffer(visit, store, host);
    else
        read_level(visit, store, host);
    return whi_gl_check(visit, "give up the shared object's contents");
}

wh_status whi_gl_write(const whi_gl_visit *visit, const whi_gl_store *store, const void *host)
{
    if (!store->target)
        write_buffer(visit, store, host);
    else if (store->target == GL_RENDERBUFFER)
        write_renderbuffer(visit, store, host);
    else
        write_level(visit, store, host);
    return whi_gl_check(visit, "take back the shared object's contents");
}
