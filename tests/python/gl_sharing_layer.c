/* A layer for the OpenCL loader that gives PoCL enough of cl_khr_gl_sharing to test the native path
 * with. A buffer must be mapped persistently, and really is shared; a texture must be 2-D and of
 * four floats, and is read once. Each acquire and release is printed. */
#define CL_TARGET_OPENCL_VERSION 300
#define GL_GLEXT_PROTOTYPES
#include <CL/cl_layer.h>
#include <GL/gl.h>

#include <stdio.h>
#include <string.h>

static const cl_icd_dispatch *below;
static cl_context_properties gl_context;

static cl_int answer(const void *bytes, size_t size, size_t room, void *out, size_t *size_out)
{
    if (out && room < size)
        return CL_INVALID_VALUE;
    if (out)
        memcpy(out, bytes, size);
    if (size_out)
        *size_out = size;
    return CL_SUCCESS;
}

static cl_int device_info(cl_device_id device, cl_device_info key, size_t room, void *out,
                          size_t *size)
{
    static const char extensions[] = "cl_khr_gl_sharing";
    return key == CL_DEVICE_EXTENSIONS ? answer(extensions, sizeof extensions, room, out, size)
                                       : below->clGetDeviceInfo(device, key, room, out, size);
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices,
                                 void (*notify)(const char *, const void *, size_t, void *),
                                 void *data, cl_int *result)
{
    for (; properties && *properties; properties += 2)
        if (*properties == CL_GL_CONTEXT_KHR)
            gl_context = properties[1];
    return below->clCreateContext(NULL, count, devices, notify, data, result);
}

static cl_int context_info(cl_context context, cl_context_info key, size_t room, void *out,
                           size_t *size)
{
    const cl_context_properties properties[] = {CL_GL_CONTEXT_KHR, gl_context, 0};
    return key == CL_CONTEXT_PROPERTIES ? answer(properties, sizeof properties, room, out, size)
                                        : below->clGetContextInfo(context, key, room, out, size);
}

static cl_mem share_buffer(cl_context context, cl_mem_flags flags, GLuint name, cl_int *result)
{
    void *host = NULL;
    GLint size = 0;
    glGetNamedBufferPointerv(name, GL_BUFFER_MAP_POINTER, &host);
    glGetNamedBufferParameteriv(name, GL_BUFFER_SIZE, &size);
    *result = CL_INVALID_GL_OBJECT;
    return host ? below->clCreateBuffer(context, flags | CL_MEM_USE_HOST_PTR, size, host, result)
                : NULL;
}

static cl_mem share_texture(cl_context context, cl_mem_flags flags, GLenum target, GLint level,
                            GLuint name, cl_int *result)
{
    GLint width = 0, height = 0;
    glGetTextureLevelParameteriv(name, level, GL_TEXTURE_WIDTH, &width);
    glGetTextureLevelParameteriv(name, level, GL_TEXTURE_HEIGHT, &height);
    float texels[1024];
    glGetTextureImage(name, level, GL_RGBA, GL_FLOAT, sizeof texels, texels);
    cl_image_desc shape = {target == GL_TEXTURE_2D ? CL_MEM_OBJECT_IMAGE2D : 0, width, height};
    return below->clCreateImage(context, flags | CL_MEM_COPY_HOST_PTR,
                                &(cl_image_format){CL_RGBA, CL_FLOAT}, &shape, texels, result);
}

static cl_int acquire(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                      cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    dprintf(1, "acquire %u\n", count);
    return below->clEnqueueMigrateMemObjects(queue, count, objects, 0, wait_count, waits, event);
}

static cl_int release(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                      cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    dprintf(1, "release %u\n", count);
    return below->clEnqueueMigrateMemObjects(queue, count, objects, CL_MIGRATE_MEM_OBJECT_HOST,
                                             wait_count, waits, event);
}

cl_int clGetLayerInfo(cl_layer_info key, size_t room, void *out, size_t *size)
{
    cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    return key == CL_LAYER_API_VERSION ? answer(&version, sizeof version, room, out, size)
                                       : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                   const cl_icd_dispatch **out)
{
    static cl_icd_dispatch ours;
    (void)count;
    below = target;
    ours = (cl_icd_dispatch){.clGetDeviceInfo = device_info,
                             .clCreateContext = create_context,
                             .clGetContextInfo = context_info,
                             .clCreateFromGLBuffer = share_buffer,
                             .clCreateFromGLTexture = share_texture,
                             .clEnqueueAcquireGLObjects = acquire,
                             .clEnqueueReleaseGLObjects = release};
    *count_out = sizeof ours / sizeof(void *);
    *out = &ours;
    return CL_SUCCESS;
}
