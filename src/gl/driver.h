/* The part of OpenGL that Wherry uses, declared here so that building needs no headers. A unit test
 * includes the official ones first and checks these lists against them. */
#ifndef WHI_GL_DRIVER_H
#define WHI_GL_DRIVER_H

#include "base/error.h"

#include <wherry/gl.h>

// clang-format off
#define WHI_GL_CONSTANTS(X)                                                                        \
    X(GL_NO_ERROR, 0) X(GL_INVALID_ENUM, 0x500) X(GL_INVALID_VALUE, 0x501)                         \
    X(GL_INVALID_OPERATION, 0x502) X(GL_OUT_OF_MEMORY, 0x505) X(GL_VERSION, 0x1F02)                \
    X(GL_COPY_READ_BUFFER, 0x8F36) X(GL_COPY_WRITE_BUFFER, 0x8F37) X(GL_BUFFER_SIZE, 0x8764)       \
    X(GL_BUFFER_MAPPED, 0x88BC) X(GL_BUFFER_ACCESS_FLAGS, 0x911F) X(GL_MAP_PERSISTENT_BIT, 0x40)   \
    X(GL_BUFFER_STORAGE_FLAGS, 0x8220) X(GL_DYNAMIC_STORAGE_BIT, 0x100) X(GL_STREAM_DRAW, 0x88E0)  \
    X(GL_BUFFER_UPDATE_BARRIER_BIT, 0x200) X(GL_TEXTURE_UPDATE_BARRIER_BIT, 0x100)                 \
    X(GL_PIXEL_PACK_BUFFER, 0x88EB) X(GL_PIXEL_PACK_BUFFER_BINDING, 0x88ED)                        \
    X(GL_PIXEL_UNPACK_BUFFER, 0x88EC) X(GL_PIXEL_UNPACK_BUFFER_BINDING, 0x88EF)                    \
    X(GL_PACK_SWAP_BYTES, 0xD00) X(GL_PACK_ROW_LENGTH, 0xD02) X(GL_PACK_SKIP_ROWS, 0xD03)          \
    X(GL_PACK_SKIP_PIXELS, 0xD04) X(GL_PACK_ALIGNMENT, 0xD05) X(GL_PACK_SKIP_IMAGES, 0x806B)       \
    X(GL_PACK_IMAGE_HEIGHT, 0x806C) X(GL_UNPACK_SWAP_BYTES, 0xCF0) X(GL_UNPACK_ROW_LENGTH, 0xCF2)  \
    X(GL_UNPACK_SKIP_ROWS, 0xCF3) X(GL_UNPACK_SKIP_PIXELS, 0xCF4) X(GL_UNPACK_ALIGNMENT, 0xCF5)    \
    X(GL_UNPACK_SKIP_IMAGES, 0x806D) X(GL_UNPACK_IMAGE_HEIGHT, 0x806E)                             \
    X(GL_TEXTURE_1D, 0xDE0) X(GL_TEXTURE_BINDING_1D, 0x8068)                                       \
    X(GL_TEXTURE_2D, 0xDE1) X(GL_TEXTURE_BINDING_2D, 0x8069)                                       \
    X(GL_TEXTURE_3D, 0x806F) X(GL_TEXTURE_BINDING_3D, 0x806A)                                      \
    X(GL_TEXTURE_1D_ARRAY, 0x8C18) X(GL_TEXTURE_BINDING_1D_ARRAY, 0x8C1C)                          \
    X(GL_TEXTURE_2D_ARRAY, 0x8C1A) X(GL_TEXTURE_BINDING_2D_ARRAY, 0x8C1D)                          \
    X(GL_TEXTURE_RECTANGLE, 0x84F5) X(GL_TEXTURE_BINDING_RECTANGLE, 0x84F6)                        \
    X(GL_TEXTURE_CUBE_MAP, 0x8513) X(GL_TEXTURE_BINDING_CUBE_MAP, 0x8514)                          \
    X(GL_TEXTURE_CUBE_MAP_POSITIVE_X, 0x8515) X(GL_TEXTURE_CUBE_MAP_NEGATIVE_Z, 0x851A)            \
    X(GL_TEXTURE_WIDTH, 0x1000) X(GL_TEXTURE_HEIGHT, 0x1001) X(GL_TEXTURE_DEPTH, 0x8071)           \
    X(GL_TEXTURE_INTERNAL_FORMAT, 0x1003) X(GL_TEXTURE_MAX_LEVEL, 0x813D)                          \
    X(GL_TEXTURE_MAG_FILTER, 0x2800) X(GL_TEXTURE_MIN_FILTER, 0x2801) X(GL_NEAREST, 0x2600)        \
    X(GL_RENDERBUFFER, 0x8D41) X(GL_RENDERBUFFER_BINDING, 0x8CA7) X(GL_RENDERBUFFER_WIDTH, 0x8D42) \
    X(GL_RENDERBUFFER_HEIGHT, 0x8D43) X(GL_RENDERBUFFER_INTERNAL_FORMAT, 0x8D44)                   \
    X(GL_RENDERBUFFER_SAMPLES, 0x8CAB) X(GL_BYTE, 0x1400) X(GL_UNSIGNED_BYTE, 0x1401)              \
    X(GL_SHORT, 0x1402) X(GL_UNSIGNED_SHORT, 0x1403) X(GL_INT, 0x1404) X(GL_UNSIGNED_INT, 0x1405)  \
    X(GL_FLOAT, 0x1406) X(GL_HALF_FLOAT, 0x140B) X(GL_RED_INTEGER, 0x8D94)                         \
    X(GL_RG_INTEGER, 0x8228) X(GL_RGBA_INTEGER, 0x8D99)

/* The internal formats that can be shared: X(name, value, channels, wh_channel_type, how integers
 * read). */
#define WHI_GL_FORMATS(X)                                                                          \
    X(GL_RED, 0x1903, 1, U8, NORMALIZED) X(GL_RG, 0x8227, 2, U8, NORMALIZED)                       \
    X(GL_RGBA, 0x1908, 4, U8, NORMALIZED) X(GL_SRGB8_ALPHA8, 0x8C43, 4, U8, NORMALIZED)            \
    X(GL_R8, 0x8229, 1, U8, NORMALIZED) X(GL_RG8, 0x822B, 2, U8, NORMALIZED)                       \
    X(GL_RGBA8, 0x8058, 4, U8, NORMALIZED) X(GL_R16, 0x822A, 1, U16, NORMALIZED)                   \
    X(GL_RG16, 0x822C, 2, U16, NORMALIZED) X(GL_RGBA16, 0x805B, 4, U16, NORMALIZED)                \
    X(GL_R8_SNORM, 0x8F94, 1, I8, NORMALIZED) X(GL_RG8_SNORM, 0x8F95, 2, I8, NORMALIZED)           \
    X(GL_RGBA8_SNORM, 0x8F97, 4, I8, NORMALIZED) X(GL_R16_SNORM, 0x8F98, 1, I16, NORMALIZED)       \
    X(GL_RG16_SNORM, 0x8F99, 2, I16, NORMALIZED) X(GL_RGBA16_SNORM, 0x8F9B, 4, I16, NORMALIZED)    \
    X(GL_LUMINANCE, 0x1909, 1, U8, NORMALIZED) X(GL_LUMINANCE8, 0x8040, 1, U8, NORMALIZED)         \
    X(GL_LUMINANCE16, 0x8042, 1, U16, NORMALIZED) X(GL_LUMINANCE32F_ARB, 0x8818, 1, F32, FLOAT)    \
    X(GL_R16F, 0x822D, 1, F16, FLOAT) X(GL_RG16F, 0x822F, 2, F16, FLOAT)                           \
    X(GL_RGBA16F, 0x881A, 4, F16, FLOAT) X(GL_R32F, 0x822E, 1, F32, FLOAT)                         \
    X(GL_RG32F, 0x8230, 2, F32, FLOAT) X(GL_RGBA32F, 0x8814, 4, F32, FLOAT)                        \
    X(GL_R8UI, 0x8232, 1, U8, INTEGER) X(GL_RG8UI, 0x8238, 2, U8, INTEGER)                         \
    X(GL_RGBA8UI, 0x8D7C, 4, U8, INTEGER) X(GL_R16UI, 0x8234, 1, U16, INTEGER)                     \
    X(GL_RG16UI, 0x823A, 2, U16, INTEGER) X(GL_RGBA16UI, 0x8D76, 4, U16, INTEGER)                  \
    X(GL_R32UI, 0x8236, 1, U32, INTEGER) X(GL_RG32UI, 0x823C, 2, U32, INTEGER)                     \
    X(GL_RGBA32UI, 0x8D70, 4, U32, INTEGER) X(GL_R8I, 0x8231, 1, I8, INTEGER)                      \
    X(GL_RG8I, 0x8237, 2, I8, INTEGER) X(GL_RGBA8I, 0x8D8E, 4, I8, INTEGER)                        \
    X(GL_R16I, 0x8233, 1, I16, INTEGER) X(GL_RG16I, 0x8239, 2, I16, INTEGER)                       \
    X(GL_RGBA16I, 0x8D88, 4, I16, INTEGER) X(GL_R32I, 0x8235, 1, I32, INTEGER)                     \
    X(GL_RG32I, 0x823B, 2, I32, INTEGER) X(GL_RGBA32I, 0x8D82, 4, I32, INTEGER)
// clang-format on

#ifndef GL_VERSION_1_1
#define WHI_GL_ENUMERATOR(name, value) name = (value),
#define WHI_GL_FORMAT_ENUMERATOR(name, value, channels, type, reading) name = (value),
enum { WHI_GL_CONSTANTS(WHI_GL_ENUMERATOR) WHI_GL_FORMATS(WHI_GL_FORMAT_ENUMERATOR) };

typedef unsigned GLenum, GLuint;
typedef int GLint;
#endif

/* X(member of whi_gl_driver, OpenGL's name, result, parameters). The last two are newer than
 * OpenGL 3.2, and are only to be called where the version allows. */
#define WHI_GL_FUNCTIONS(X)                                                                        \
    X(error, glGetError, GLenum, (void))                                                           \
    X(string, glGetString, const unsigned char *, (GLenum))                                        \
    X(integer, glGetIntegerv, void, (GLenum, GLint *))                                             \
    X(finish, glFinish, void, (void))                                                              \
    X(pixel_store, glPixelStorei, void, (GLenum, GLint))                                           \
    X(is_buffer, glIsBuffer, unsigned char, (GLuint))                                              \
    X(buffers_create, glGenBuffers, void, (GLint, GLuint *))                                       \
    X(buffers_delete, glDeleteBuffers, void, (GLint, const GLuint *))                              \
    X(buffer_bind, glBindBuffer, void, (GLenum, GLuint))                                           \
    X(buffer_parameter, glGetBufferParameteri64v, void, (GLenum, GLenum, int64_t *))               \
    X(buffer_define, glBufferData, void, (GLenum, long, const void *, GLenum))                     \
    X(buffer_read, glGetBufferSubData, void, (GLenum, long, long, void *))                         \
    X(buffer_write, glBufferSubData, void, (GLenum, long, long, const void *))                     \
    X(buffer_copy, glCopyBufferSubData, void, (GLenum, GLenum, long, long, long))                  \
    X(is_texture, glIsTexture, unsigned char, (GLuint))                                            \
    X(textures_create, glGenTextures, void, (GLint, GLuint *))                                     \
    X(textures_delete, glDeleteTextures, void, (GLint, const GLuint *))                            \
    X(texture_bind, glBindTexture, void, (GLenum, GLuint))                                         \
    X(texture_parameter, glGetTexParameteriv, void, (GLenum, GLenum, GLint *))                     \
    X(texture_set, glTexParameteri, void, (GLenum, GLenum, GLint))                                 \
    X(level_parameter, glGetTexLevelParameteriv, void, (GLenum, GLint, GLenum, GLint *))           \
    X(level_define, glTexImage2D, void,                                                            \
      (GLenum, GLint, GLint, GLint, GLint, GLint, GLenum, GLenum, const void *))                   \
    X(level_read, glGetTexImage, void, (GLenum, GLint, GLenum, GLenum, void *))                    \
    X(level_write_1d, glTexSubImage1D, void,                                                       \
      (GLenum, GLint, GLint, GLint, GLenum, GLenum, const void *))                                 \
    X(level_write_2d, glTexSubImage2D, void,                                                       \
      (GLenum, GLint, GLint, GLint, GLint, GLint, GLenum, GLenum, const void *))                   \
    X(level_write_3d, glTexSubImage3D, void,                                                       \
      (GLenum, GLint, GLint, GLint, GLint, GLint, GLint, GLint, GLenum, GLenum, const void *))     \
    X(is_renderbuffer, glIsRenderbuffer, unsigned char, (GLuint))                                  \
    X(renderbuffer_bind, glBindRenderbuffer, void, (GLenum, GLuint))                               \
    X(renderbuffer_parameter, glGetRenderbufferParameteriv, void, (GLenum, GLenum, GLint *))       \
    X(barrier, glMemoryBarrier, void, (unsigned))                                                  \
    X(image_copy, glCopyImageSubData, void,                                                        \
      (GLuint, GLenum, GLint, GLint, GLint, GLint, GLuint, GLenum, GLint, GLint, GLint, GLint,     \
       GLint, GLint, GLint))

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define WHI_GL_MEMBER(member, symbol, result, parameters) result(*member) parameters;
typedef struct whi_gl_driver {
    WHI_GL_FUNCTIONS(WHI_GL_MEMBER)
} whi_gl_driver;

/* A stretch of calls into the program's context, whose errors are kept apart from the program's. */
typedef struct whi_gl_visit {
    const whi_gl_driver *gl;
    wh_gl_context context;
    int version; /* 10 * major + minor */
    GLenum programs_error;
} whi_gl_visit;

/* Fails unless a context of desktop OpenGL 3.2 or later is current. */
WH_MUST_USE wh_status whi_gl_enter(whi_gl_visit *visit);
void whi_gl_leave(const whi_gl_visit *visit);

/* Raises the error of the calls since the last check, if any, as "OpenGL cannot <action>: ...". */
WH_MUST_USE wh_status whi_gl_check(const whi_gl_visit *visit, const char *action);

static inline GLint whi_gl_integer(const whi_gl_visit *visit, GLenum key)
{
    GLint value = 0;
    visit->gl->integer(key, &value);
    return value;
}

#endif
