/* Asks OpenGL what it holds. */
#include "gl/store.h"

#include "base/util.h"

#include <inttypes.h>

static const whi_gl_format *find_format(GLint internal)
{
#define ROW(name, value, channels, type, reading)                                                  \
    {name, {WH_CHANNEL_##type, channels}, WHI_GL_##reading},
    static const whi_gl_format formats[] = {WHI_GL_FORMATS(ROW)};
    /* OpenGL 1.0 gave a format as its number of channels. */
    GLenum wanted = internal == 4 ? GL_RGBA : internal == 1 ? GL_LUMINANCE : (GLenum)internal;
    for (size_t i = 0; i < WHI_COUNT(formats); i++)
        if (formats[i].internal == wanted)
            return &formats[i];
    return NULL;
}

static GLenum binding_of(GLenum target)
{
    static const GLenum bindings[][2] = {{GL_TEXTURE_1D, GL_TEXTURE_BINDING_1D},
                                         {GL_TEXTURE_2D, GL_TEXTURE_BINDING_2D},
                                         {GL_TEXTURE_3D, GL_TEXTURE_BINDING_3D},
                                         {GL_TEXTURE_1D_ARRAY, GL_TEXTURE_BINDING_1D_ARRAY},
                                         {GL_TEXTURE_2D_ARRAY, GL_TEXTURE_BINDING_2D_ARRAY},
                                         {GL_TEXTURE_RECTANGLE, GL_TEXTURE_BINDING_RECTANGLE},
                                         {GL_TEXTURE_CUBE_MAP, GL_TEXTURE_BINDING_CUBE_MAP}};
    for (size_t i = 0; i < WHI_COUNT(bindings); i++)
        if (bindings[i][0] == whi_gl_whole_target(target))
            return bindings[i][1];
    return 0;
}

GLuint whi_gl_bind_texture(const whi_gl_visit *visit, GLenum target, GLuint name)
{
    GLint displaced = whi_gl_integer(visit, binding_of(target));
    visit->gl->texture_bind(whi_gl_whole_target(target), name);
    return (GLuint)displaced;
}

static wh_status refuse_name(const whi_gl_store *store)
{
    return whi_fail(WH_ERROR_NOT_FOUND,
                    "the current OpenGL context has no %s %u: it was never made, was never bound, "
                    "or has been deleted",
                    whi_gl_kind(store->target), store->name);
}

static wh_status describe_buffer(const whi_gl_visit *visit, whi_gl_store *store)
{
    const whi_gl_driver *gl = visit->gl;
    if (!gl->is_buffer(store->name))
        return refuse_name(store);
    int64_t size = 0, is_mapped = 0, access = 0;
    GLint displaced = whi_gl_integer(visit, GL_COPY_READ_BUFFER);
    gl->buffer_bind(GL_COPY_READ_BUFFER, store->name);
    gl->buffer_parameter(GL_COPY_READ_BUFFER, GL_BUFFER_SIZE, &size);
    gl->buffer_parameter(GL_COPY_READ_BUFFER, GL_BUFFER_MAPPED, &is_mapped);
    gl->buffer_parameter(GL_COPY_READ_BUFFER, GL_BUFFER_ACCESS_FLAGS, &access);
    gl->buffer_bind(GL_COPY_READ_BUFFER, (GLuint)displaced);
    WHI_TRY(whi_gl_check(visit, "describe the buffer"));
    if (is_mapped && !(access & GL_MAP_PERSISTENT_BIT))
        return whi_fail(WH_ERROR_STATE,
                        "OpenGL buffer %u is mapped to the host: call glUnmapBuffer first",
                        store->name);
    store->size = (uint64_t)size;
    return WH_OK;
}

static wh_status settle_format(whi_gl_store *store, GLint internal)
{
    if (!store->width || !store->height || !store->depth)
        return WH_OK;
    store->format = find_format(internal);
    if (!store->format)
        return whi_fail(
            WH_ERROR_UNSUPPORTED,
            "OpenGL %s %u has the internal format %#x, which cannot be shared. Use 1, 2 "
            "or 4 colour channels of 8, 16 or 32 bits, such as GL_RGBA8 or GL_R32F",
            whi_gl_kind(store->target), store->name, (unsigned)internal);
    store->size = wh_texel_size(store->format->texel) * (uint64_t)store->width *
                  (uint64_t)store->height * (uint64_t)store->depth;
    return WH_OK;
}

static wh_status describe_renderbuffer(const whi_gl_visit *visit, whi_gl_store *store)
{
    const whi_gl_driver *gl = visit->gl;
    if (!gl->is_renderbuffer(store->name))
        return refuse_name(store);
    GLint internal = 0, samples = 0, displaced = whi_gl_integer(visit, GL_RENDERBUFFER_BINDING);
    gl->renderbuffer_bind(GL_RENDERBUFFER, store->name);
    gl->renderbuffer_parameter(GL_RENDERBUFFER, GL_RENDERBUFFER_WIDTH, &store->width);
    gl->renderbuffer_parameter(GL_RENDERBUFFER, GL_RENDERBUFFER_HEIGHT, &store->height);
    gl->renderbuffer_parameter(GL_RENDERBUFFER, GL_RENDERBUFFER_INTERNAL_FORMAT, &internal);
    gl->renderbuffer_parameter(GL_RENDERBUFFER, GL_RENDERBUFFER_SAMPLES, &samples);
    gl->renderbuffer_bind(GL_RENDERBUFFER, (GLuint)displaced);
    WHI_TRY(whi_gl_check(visit, "describe the renderbuffer"));
    if (samples)
        return whi_fail(WH_ERROR_UNSUPPORTED,
                        "OpenGL renderbuffer %u is multisampled: resolve it into a plain one",
                        store->name);
    store->depth = 1;
    return settle_format(store, internal);
}

/* Layers do not shrink from level to level. */
static bool can_shrink(const whi_gl_store *store)
{
    return store->target != GL_TEXTURE_RECTANGLE &&
           (store->width > 1 || (store->height > 1 && store->target != GL_TEXTURE_1D_ARRAY) ||
            (store->depth > 1 && store->target == GL_TEXTURE_3D));
}

static wh_status describe_level(const whi_gl_visit *visit, whi_gl_store *store)
{
    const whi_gl_driver *gl = visit->gl;
    GLenum target = store->target, whole = whi_gl_whole_target(target);
    if (!binding_of(target))
        return whi_fail(WH_ERROR_UNSUPPORTED,
                        "the OpenGL target %#x cannot be shared. Those that can are renderbuffers, "
                        "cube maps, and 1-D, 2-D, 3-D, rectangle and array textures",
                        target);
    if (!gl->is_texture(store->name))
        return refuse_name(store);
    GLuint displaced = whi_gl_bind_texture(visit, target, store->name);
    if (gl->error())
        return whi_fail(WH_ERROR_VALUE, "OpenGL texture %u is not of the target %#x", store->name,
                        whole);
    GLint internal = 0, last_level = 0;
    gl->level_parameter(target, store->level, GL_TEXTURE_WIDTH, &store->width);
    gl->level_parameter(target, store->level, GL_TEXTURE_HEIGHT, &store->height);
    gl->level_parameter(target, store->level, GL_TEXTURE_DEPTH, &store->depth);
    gl->level_parameter(target, store->level, GL_TEXTURE_INTERNAL_FORMAT, &internal);
    gl->texture_parameter(whole, GL_TEXTURE_MAX_LEVEL, &last_level);
    gl->texture_bind(whole, displaced);
    /* A level that no texture can have is an error, and leaves the extents at 0. */
    gl->error();
    store->may_have_next_level = store->level < last_level && can_shrink(store);
    return settle_format(store, internal);
}

wh_status whi_gl_describe(const whi_gl_visit *visit, whi_gl_store *store)
{
    *store = (whi_gl_store){store->name, store->target, store->level};
    if (store->level && (!store->target || store->target == GL_RENDERBUFFER))
        return whi_fail(WH_ERROR_VALUE, "an OpenGL %s has no levels", whi_gl_kind(store->target));
    if (!store->target)
        return describe_buffer(visit, store);
    return (store->target == GL_RENDERBUFFER ? describe_renderbuffer : describe_level)(visit,
                                                                                       store);
}

wh_status whi_gl_check_unchanged(const whi_gl_visit *visit, const whi_gl_store *store)
{
    whi_gl_store now = *store;
    WHI_TRY(whi_gl_describe(visit, &now));
    if (now.size == store->size && now.format == store->format && now.width == store->width &&
        now.height == store->height)
        return WH_OK;
    return whi_fail(WH_ERROR_STATE,
                    "OpenGL %s %u has been resized or reformatted since it was shared (%" PRIu64
                    " bytes then, %" PRIu64 " now): share it again",
                    whi_gl_kind(store->target), store->name, store->size, now.size);
}

wh_image_options whi_gl_shape(const whi_gl_store *store)
{
    wh_image_options shape = {sizeof shape, store->format->texel, (uint64_t)store->width};
    if (store->target == GL_TEXTURE_1D_ARRAY)
        shape.layers = (uint64_t)store->height;
    else if (store->target != GL_TEXTURE_1D)
        shape.height = (uint64_t)store->height;
    if (store->target == GL_TEXTURE_2D_ARRAY)
        shape.layers = (uint64_t)store->depth;
    else if (store->target == GL_TEXTURE_3D)
        shape.depth = (uint64_t)store->depth;
    shape.flags =
        WH_IMAGE_SURFACE | (store->format->reading == WHI_GL_NORMALIZED ? WH_IMAGE_NORMALIZED : 0);
    return shape;
}
