/* The part of OpenCL that Wherry uses, declared here so that building needs no SDK. A unit test
 * includes the official <CL/cl.h> first and checks these lists against it. */
#ifndef WHI_BACKEND_OPENCL_DRIVER_H
#define WHI_BACKEND_OPENCL_DRIVER_H

#include "base/error.h"

/* X(name, value, the status that it becomes) */
#define WHI_CL_ERRORS(X)                                                                           \
    X(CL_DEVICE_NOT_FOUND, -1, WH_ERROR_NOT_FOUND)                                                 \
    X(CL_DEVICE_NOT_AVAILABLE, -2, WH_ERROR_SYSTEM)                                                \
    X(CL_COMPILER_NOT_AVAILABLE, -3, WH_ERROR_UNAVAILABLE)                                         \
    X(CL_MEM_OBJECT_ALLOCATION_FAILURE, -4, WH_ERROR_MEMORY)                                       \
    X(CL_OUT_OF_RESOURCES, -5, WH_ERROR_LAUNCH)                                                    \
    X(CL_OUT_OF_HOST_MEMORY, -6, WH_ERROR_MEMORY)                                                  \
    X(CL_PROFILING_INFO_NOT_AVAILABLE, -7, WH_ERROR_STATE)                                         \
    X(CL_MEM_COPY_OVERLAP, -8, WH_ERROR_VALUE)                                                     \
    X(CL_IMAGE_FORMAT_MISMATCH, -9, WH_ERROR_VALUE)                                                \
    X(CL_IMAGE_FORMAT_NOT_SUPPORTED, -10, WH_ERROR_UNSUPPORTED)                                    \
    X(CL_BUILD_PROGRAM_FAILURE, -11, WH_ERROR_COMPILE)                                             \
    X(CL_MAP_FAILURE, -12, WH_ERROR_MEMORY)                                                        \
    X(CL_MISALIGNED_SUB_BUFFER_OFFSET, -13, WH_ERROR_VALUE)                                        \
    X(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, -14, WH_ERROR_FAULT)                           \
    X(CL_INVALID_VALUE, -30, WH_ERROR_VALUE)                                                       \
    X(CL_INVALID_DEVICE, -33, WH_ERROR_VALUE)                                                      \
    X(CL_INVALID_CONTEXT, -34, WH_ERROR_VALUE)                                                     \
    X(CL_INVALID_QUEUE_PROPERTIES, -35, WH_ERROR_UNSUPPORTED)                                      \
    X(CL_INVALID_COMMAND_QUEUE, -36, WH_ERROR_FAULT)                                               \
    X(CL_INVALID_HOST_PTR, -37, WH_ERROR_VALUE)                                                    \
    X(CL_INVALID_MEM_OBJECT, -38, WH_ERROR_VALUE)                                                  \
    X(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, -39, WH_ERROR_UNSUPPORTED)                               \
    X(CL_INVALID_IMAGE_SIZE, -40, WH_ERROR_VALUE)                                                  \
    X(CL_INVALID_SAMPLER, -41, WH_ERROR_VALUE)                                                     \
    X(CL_INVALID_BINARY, -42, WH_ERROR_VALUE)                                                      \
    X(CL_INVALID_BUILD_OPTIONS, -43, WH_ERROR_VALUE)                                               \
    X(CL_INVALID_PROGRAM, -44, WH_ERROR_VALUE)                                                     \
    X(CL_INVALID_PROGRAM_EXECUTABLE, -45, WH_ERROR_STATE)                                          \
    X(CL_INVALID_KERNEL_NAME, -46, WH_ERROR_NOT_FOUND)                                             \
    X(CL_INVALID_ARG_INDEX, -49, WH_ERROR_TYPE)                                                    \
    X(CL_INVALID_ARG_VALUE, -50, WH_ERROR_TYPE)                                                    \
    X(CL_INVALID_ARG_SIZE, -51, WH_ERROR_TYPE)                                                     \
    X(CL_INVALID_KERNEL_ARGS, -52, WH_ERROR_TYPE)                                                  \
    X(CL_INVALID_WORK_DIMENSION, -53, WH_ERROR_VALUE)                                              \
    X(CL_INVALID_WORK_GROUP_SIZE, -54, WH_ERROR_VALUE)                                             \
    X(CL_INVALID_WORK_ITEM_SIZE, -55, WH_ERROR_VALUE)                                              \
    X(CL_INVALID_GLOBAL_OFFSET, -56, WH_ERROR_VALUE)                                               \
    X(CL_INVALID_EVENT_WAIT_LIST, -57, WH_ERROR_VALUE)                                             \
    X(CL_INVALID_EVENT, -58, WH_ERROR_VALUE)                                                       \
    X(CL_INVALID_OPERATION, -59, WH_ERROR_STATE)                                                   \
    X(CL_INVALID_GL_OBJECT, -60, WH_ERROR_VALUE)                                                   \
    X(CL_INVALID_BUFFER_SIZE, -61, WH_ERROR_MEMORY)                                                \
    X(CL_INVALID_GLOBAL_WORK_SIZE, -63, WH_ERROR_VALUE)                                            \
    X(CL_INVALID_IMAGE_DESCRIPTOR, -65, WH_ERROR_VALUE)

// clang-format off
#define WHI_CL_CONSTANTS(X)                                                                        \
    X(CL_SUCCESS, 0) X(CL_COMPLETE, 0) X(CL_PLATFORM_VERSION, 0x901) X(CL_PLATFORM_NAME, 0x902)    \
    X(CL_DEVICE_TYPE_CPU, 2) X(CL_DEVICE_TYPE_GPU, 4) X(CL_DEVICE_TYPE_ACCELERATOR, 8)             \
    X(CL_DEVICE_TYPE, 0x1000) X(CL_CONTEXT_PROPERTIES, 0x1082) X(CL_GL_CONTEXT_KHR, 0x2008)        \
    X(CL_DEVICE_MAX_COMPUTE_UNITS, 0x1002) X(CL_DEVICE_MAX_WORK_GROUP_SIZE, 0x1004)                \
    X(CL_DEVICE_MAX_WORK_ITEM_SIZES, 0x1005) X(CL_DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010)               \
    X(CL_DEVICE_IMAGE_SUPPORT, 0x1016) X(CL_DEVICE_MEM_BASE_ADDR_ALIGN, 0x1019)                    \
    X(CL_DEVICE_GLOBAL_MEM_SIZE, 0x101F) X(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, 0x1020)             \
    X(CL_DEVICE_LOCAL_MEM_SIZE, 0x1023) X(CL_DEVICE_NAME, 0x102B) X(CL_DRIVER_VERSION, 0x102D)     \
    X(CL_DEVICE_VERSION, 0x102F) X(CL_DEVICE_EXTENSIONS, 0x1030) X(CL_DEVICE_PLATFORM, 0x1031)     \
    X(CL_DEVICE_DOUBLE_FP_CONFIG, 0x1032) X(CL_DEVICE_HOST_UNIFIED_MEMORY, 0x1035)                 \
    X(CL_DEVICE_SVM_CAPABILITIES, 0x1053) X(CL_DEVICE_IL_VERSION, 0x105B)                          \
    X(CL_DEVICE_SVM_FINE_GRAIN_BUFFER, 2) X(CL_DEVICE_SVM_ATOMICS, 8)                              \
    X(CL_CONTEXT_DEVICES, 0x1081) X(CL_CONTEXT_PLATFORM, 0x1084) X(CL_QUEUE_CONTEXT, 0x1090)       \
    X(CL_QUEUE_DEVICE, 0x1091) X(CL_QUEUE_PROPERTIES, 0x1093)                                      \
    X(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 1) X(CL_QUEUE_PROFILING_ENABLE, 2)                   \
    X(CL_MEM_READ_WRITE, 1) X(CL_MEM_ALLOC_HOST_PTR, 0x10) X(CL_MEM_SVM_FINE_GRAIN_BUFFER, 0x400)  \
    X(CL_MEM_SVM_ATOMICS, 0x800) X(CL_MAP_READ, 1) X(CL_MAP_WRITE, 2) X(CL_MEM_TYPE, 0x1100)       \
    X(CL_MEM_SIZE, 0x1102) X(CL_MEM_CONTEXT, 0x1106) X(CL_MEM_ASSOCIATED_MEMOBJECT, 0x1107)        \
    X(CL_MEM_OFFSET, 0x1108) X(CL_BUFFER_CREATE_TYPE_REGION, 0x1220)                               \
    X(CL_MEM_OBJECT_BUFFER, 0x10F0) X(CL_MEM_OBJECT_IMAGE2D, 0x10F1)                               \
    X(CL_MEM_OBJECT_IMAGE3D, 0x10F2) X(CL_MEM_OBJECT_IMAGE2D_ARRAY, 0x10F3)                        \
    X(CL_MEM_OBJECT_IMAGE1D, 0x10F4) X(CL_MEM_OBJECT_IMAGE1D_ARRAY, 0x10F5) X(CL_R, 0x10B0)        \
    X(CL_RG, 0x10B2) X(CL_RGBA, 0x10B5) X(CL_SNORM_INT8, 0x10D0) X(CL_SNORM_INT16, 0x10D1)         \
    X(CL_UNORM_INT8, 0x10D2) X(CL_UNORM_INT16, 0x10D3) X(CL_SIGNED_INT8, 0x10D7)                   \
    X(CL_SIGNED_INT16, 0x10D8) X(CL_SIGNED_INT32, 0x10D9) X(CL_UNSIGNED_INT8, 0x10DA)              \
    X(CL_UNSIGNED_INT16, 0x10DB) X(CL_UNSIGNED_INT32, 0x10DC) X(CL_HALF_FLOAT, 0x10DD)             \
    X(CL_FLOAT, 0x10DE) X(CL_ADDRESS_CLAMP_TO_EDGE, 0x1131) X(CL_ADDRESS_CLAMP, 0x1132)            \
    X(CL_ADDRESS_REPEAT, 0x1133) X(CL_ADDRESS_MIRRORED_REPEAT, 0x1134)                             \
    X(CL_FILTER_NEAREST, 0x1140) X(CL_FILTER_LINEAR, 0x1141) X(CL_PROGRAM_BINARY_SIZES, 0x1165)    \
    X(CL_EVENT_COMMAND_TYPE, 0x11D1) X(CL_COMMAND_USER, 0x1204)                                    \
    X(CL_PROGRAM_BINARIES, 0x1166) X(CL_PROGRAM_KERNEL_NAMES, 0x1168)                              \
    X(CL_PROGRAM_NUM_KERNELS, 0x1167)                                                              \
    X(CL_PROGRAM_BUILD_LOG, 0x1183) X(CL_KERNEL_NUM_ARGS, 0x1191)                                  \
    X(CL_KERNEL_ARG_ADDRESS_QUALIFIER, 0x1196) X(CL_KERNEL_ARG_ACCESS_QUALIFIER, 0x1197)           \
    X(CL_KERNEL_ARG_TYPE_NAME, 0x1198) X(CL_KERNEL_ARG_NAME, 0x119A)                               \
    X(CL_KERNEL_ARG_ADDRESS_LOCAL, 0x119C) X(CL_KERNEL_ARG_ADDRESS_PRIVATE, 0x119E)                \
    X(CL_KERNEL_ARG_ACCESS_NONE, 0x11A3) X(CL_KERNEL_WORK_GROUP_SIZE, 0x11B0)                      \
    X(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, 0x11B1) X(CL_KERNEL_LOCAL_MEM_SIZE, 0x11B2)               \
    X(CL_KERNEL_PRIVATE_MEM_SIZE, 0x11B4) X(CL_EVENT_COMMAND_EXECUTION_STATUS, 0x11D3)             \
    X(CL_PROFILING_COMMAND_QUEUED, 0x1280) X(CL_PROFILING_COMMAND_START, 0x1282)                   \
    X(CL_PROFILING_COMMAND_END, 0x1283)
// clang-format on

#ifndef CL_VERSION_1_2
#define WHI_CL_ERROR_ENUMERATOR(name, value, status) name = (value),
#define WHI_CL_ENUMERATOR(name, value) name = (value),
enum { WHI_CL_ERRORS(WHI_CL_ERROR_ENUMERATOR) WHI_CL_CONSTANTS(WHI_CL_ENUMERATOR) };

typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_ulong;
/* NOLINTBEGIN(bugprone-reserved-identifier) */
typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_context *cl_context;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_mem *cl_mem;
typedef struct _cl_sampler *cl_sampler;
typedef struct _cl_program *cl_program;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_event *cl_event;
/* NOLINTEND(bugprone-reserved-identifier) */
typedef struct {
    cl_uint image_channel_order, image_channel_data_type;
} cl_image_format;
typedef struct {
    cl_uint image_type;
    size_t image_width, image_height, image_depth, image_array_size, image_row_pitch,
        image_slice_pitch;
    cl_uint num_mip_levels, num_samples;
    cl_mem buffer;
} cl_image_desc;
#endif

/* The parameters that end every query, and every command. */
#define WHI_CL_ANSWER cl_uint, size_t, void *, size_t *
#define WHI_CL_EVENTS cl_uint, const cl_event *, cl_event *
#define WHI_CL_RECT const size_t *, const size_t *, const size_t *, size_t, size_t, size_t, size_t

/* X(member of whi_cl, the library's symbol, result, parameters): OpenCL 1.2. */
#define WHI_CL_FUNCTIONS(X)                                                                        \
    X(platforms, clGetPlatformIDs, cl_int, (cl_uint, cl_platform_id *, cl_uint *))                 \
    X(platform_info, clGetPlatformInfo, cl_int, (cl_platform_id, WHI_CL_ANSWER))                   \
    X(extension, clGetExtensionFunctionAddressForPlatform, void *, (cl_platform_id, const char *)) \
    X(devices, clGetDeviceIDs, cl_int,                                                             \
      (cl_platform_id, cl_ulong, cl_uint, cl_device_id *, cl_uint *))                              \
    X(device_info, clGetDeviceInfo, cl_int, (cl_device_id, WHI_CL_ANSWER))                         \
    X(device_retain, clRetainDevice, cl_int, (cl_device_id))                                       \
    X(context_create, clCreateContext, cl_context,                                                 \
      (const intptr_t *, cl_uint, const cl_device_id *,                                            \
       void (*)(const char *, const void *, size_t, void *), void *, cl_int *))                    \
    X(context_info, clGetContextInfo, cl_int, (cl_context, WHI_CL_ANSWER))                         \
    X(context_retain, clRetainContext, cl_int, (cl_context))                                       \
    X(context_release, clReleaseContext, cl_int, (cl_context))                                     \
    X(queue_create, clCreateCommandQueue, cl_command_queue,                                        \
      (cl_context, cl_device_id, cl_ulong, cl_int *))                                              \
    X(queue_info, clGetCommandQueueInfo, cl_int, (cl_command_queue, WHI_CL_ANSWER))                \
    X(queue_retain, clRetainCommandQueue, cl_int, (cl_command_queue))                              \
    X(queue_release, clReleaseCommandQueue, cl_int, (cl_command_queue))                            \
    X(flush, clFlush, cl_int, (cl_command_queue))                                                  \
    X(finish, clFinish, cl_int, (cl_command_queue))                                                \
    X(marker, clEnqueueMarkerWithWaitList, cl_int, (cl_command_queue, WHI_CL_EVENTS))              \
    X(barrier, clEnqueueBarrierWithWaitList, cl_int, (cl_command_queue, WHI_CL_EVENTS))            \
    X(event_create, clCreateUserEvent, cl_event, (cl_context, cl_int *))                           \
    X(event_set, clSetUserEventStatus, cl_int, (cl_event, cl_int))                                 \
    X(event_call, clSetEventCallback, cl_int,                                                      \
      (cl_event, cl_int, void (*)(cl_event, cl_int, void *), void *))                              \
    X(event_wait, clWaitForEvents, cl_int, (cl_uint, const cl_event *))                            \
    X(event_info, clGetEventInfo, cl_int, (cl_event, WHI_CL_ANSWER))                               \
    X(event_profile, clGetEventProfilingInfo, cl_int, (cl_event, WHI_CL_ANSWER))                   \
    X(event_retain, clRetainEvent, cl_int, (cl_event))                                             \
    X(event_release, clReleaseEvent, cl_int, (cl_event))                                           \
    X(buffer_create, clCreateBuffer, cl_mem, (cl_context, cl_ulong, size_t, void *, cl_int *))     \
    X(sub_buffer_create, clCreateSubBuffer, cl_mem,                                                \
      (cl_mem, cl_ulong, cl_uint, const void *, cl_int *))                                         \
    X(image_create, clCreateImage, cl_mem,                                                         \
      (cl_context, cl_ulong, const cl_image_format *, const cl_image_desc *, void *, cl_int *))    \
    X(mem_info, clGetMemObjectInfo, cl_int, (cl_mem, WHI_CL_ANSWER))                               \
    X(mem_retain, clRetainMemObject, cl_int, (cl_mem))                                             \
    X(mem_release, clReleaseMemObject, cl_int, (cl_mem))                                           \
    X(map, clEnqueueMapBuffer, void *,                                                             \
      (cl_command_queue, cl_mem, cl_uint, cl_ulong, size_t, size_t, WHI_CL_EVENTS, cl_int *))      \
    X(unmap, clEnqueueUnmapMemObject, cl_int, (cl_command_queue, cl_mem, void *, WHI_CL_EVENTS))   \
    X(sampler_create, clCreateSampler, cl_sampler,                                                 \
      (cl_context, cl_uint, cl_uint, cl_uint, cl_int *))                                           \
    X(sampler_release, clReleaseSampler, cl_int, (cl_sampler))                                     \
    X(read, clEnqueueReadBuffer, cl_int,                                                           \
      (cl_command_queue, cl_mem, cl_uint, size_t, size_t, void *, WHI_CL_EVENTS))                  \
    X(write, clEnqueueWriteBuffer, cl_int,                                                         \
      (cl_command_queue, cl_mem, cl_uint, size_t, size_t, const void *, WHI_CL_EVENTS))            \
    X(copy, clEnqueueCopyBuffer, cl_int,                                                           \
      (cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t, WHI_CL_EVENTS))                   \
    X(read_box, clEnqueueReadBufferRect, cl_int,                                                   \
      (cl_command_queue, cl_mem, cl_uint, WHI_CL_RECT, void *, WHI_CL_EVENTS))                     \
    X(write_box, clEnqueueWriteBufferRect, cl_int,                                                 \
      (cl_command_queue, cl_mem, cl_uint, WHI_CL_RECT, const void *, WHI_CL_EVENTS))               \
    X(copy_box, clEnqueueCopyBufferRect, cl_int,                                                   \
      (cl_command_queue, cl_mem, cl_mem, WHI_CL_RECT, WHI_CL_EVENTS))                              \
    X(fill, clEnqueueFillBuffer, cl_int,                                                           \
      (cl_command_queue, cl_mem, const void *, size_t, size_t, size_t, WHI_CL_EVENTS))             \
    X(read_image, clEnqueueReadImage, cl_int,                                                      \
      (cl_command_queue, cl_mem, cl_uint, const size_t *, const size_t *, size_t, size_t, void *,  \
       WHI_CL_EVENTS))                                                                             \
    X(write_image, clEnqueueWriteImage, cl_int,                                                    \
      (cl_command_queue, cl_mem, cl_uint, const size_t *, const size_t *, size_t, size_t,          \
       const void *, WHI_CL_EVENTS))                                                               \
    X(copy_image, clEnqueueCopyImage, cl_int,                                                      \
      (cl_command_queue, cl_mem, cl_mem, const size_t *, const size_t *, const size_t *,           \
       WHI_CL_EVENTS))                                                                             \
    X(copy_from_image, clEnqueueCopyImageToBuffer, cl_int,                                         \
      (cl_command_queue, cl_mem, cl_mem, const size_t *, const size_t *, size_t, WHI_CL_EVENTS))   \
    X(copy_to_image, clEnqueueCopyBufferToImage, cl_int,                                           \
      (cl_command_queue, cl_mem, cl_mem, size_t, const size_t *, const size_t *, WHI_CL_EVENTS))   \
    X(program_from_source, clCreateProgramWithSource, cl_program,                                  \
      (cl_context, cl_uint, const char **, const size_t *, cl_int *))                              \
    X(program_from_binary, clCreateProgramWithBinary, cl_program,                                  \
      (cl_context, cl_uint, const cl_device_id *, const size_t *, const unsigned char **,          \
       cl_int *, cl_int *))                                                                        \
    X(program_build, clBuildProgram, cl_int,                                                       \
      (cl_program, cl_uint, const cl_device_id *, const char *, void (*)(cl_program, void *),      \
       void *))                                                                                    \
    X(program_info, clGetProgramInfo, cl_int, (cl_program, WHI_CL_ANSWER))                         \
    X(program_build_info, clGetProgramBuildInfo, cl_int,                                           \
      (cl_program, cl_device_id, WHI_CL_ANSWER))                                                   \
    X(program_retain, clRetainProgram, cl_int, (cl_program))                                       \
    X(program_release, clReleaseProgram, cl_int, (cl_program))                                     \
    X(kernel_create, clCreateKernel, cl_kernel, (cl_program, const char *, cl_int *))              \
    X(kernel_info, clGetKernelInfo, cl_int, (cl_kernel, WHI_CL_ANSWER))                            \
    X(kernel_arg_info, clGetKernelArgInfo, cl_int, (cl_kernel, cl_uint, WHI_CL_ANSWER))            \
    X(kernel_group_info, clGetKernelWorkGroupInfo, cl_int,                                         \
      (cl_kernel, cl_device_id, WHI_CL_ANSWER))                                                    \
    X(kernel_set_arg, clSetKernelArg, cl_int, (cl_kernel, cl_uint, size_t, const void *))          \
    X(kernel_release, clReleaseKernel, cl_int, (cl_kernel))                                        \
    X(launch, clEnqueueNDRangeKernel, cl_int,                                                      \
      (cl_command_queue, cl_kernel, cl_uint, const size_t *, const size_t *, const size_t *,       \
       WHI_CL_EVENTS))

/* OpenCL 2 and cl_khr_gl_sharing: NULL in a library that lacks them, and only to be called for
 * devices that have them. */
#define WHI_CL_OPTIONAL_FUNCTIONS(X)                                                               \
    X(gl_buffer, clCreateFromGLBuffer, cl_mem, (cl_context, cl_ulong, cl_uint, cl_int *))          \
    X(gl_renderbuffer, clCreateFromGLRenderbuffer, cl_mem,                                         \
      (cl_context, cl_ulong, cl_uint, cl_int *))                                                   \
    X(gl_texture, clCreateFromGLTexture, cl_mem,                                                   \
      (cl_context, cl_ulong, cl_uint, cl_int, cl_uint, cl_int *))                                  \
    X(gl_acquire, clEnqueueAcquireGLObjects, cl_int,                                               \
      (cl_command_queue, cl_uint, const cl_mem *, WHI_CL_EVENTS))                                  \
    X(gl_release, clEnqueueReleaseGLObjects, cl_int,                                               \
      (cl_command_queue, cl_uint, const cl_mem *, WHI_CL_EVENTS))                                  \
    X(svm_alloc, clSVMAlloc, void *, (cl_context, cl_ulong, size_t, cl_uint))                      \
    X(svm_free, clSVMFree, void, (cl_context, void *))                                             \
    X(svm_copy, clEnqueueSVMMemcpy, cl_int,                                                        \
      (cl_command_queue, cl_uint, void *, const void *, size_t, WHI_CL_EVENTS))                    \
    X(svm_fill, clEnqueueSVMMemFill, cl_int,                                                       \
      (cl_command_queue, void *, const void *, size_t, size_t, WHI_CL_EVENTS))                     \
    X(kernel_set_pointer, clSetKernelArgSVMPointer, cl_int, (cl_kernel, cl_uint, const void *))    \
    X(program_from_il, clCreateProgramWithIL, cl_program,                                          \
      (cl_context, const void *, size_t, cl_int *))

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define WHI_CL_MEMBER(member, symbol, result, parameters) result(*member) parameters;
typedef struct whi_cl_driver {
    WHI_CL_FUNCTIONS(WHI_CL_MEMBER)
    WHI_CL_OPTIONAL_FUNCTIONS(WHI_CL_MEMBER)
    void *library;
} whi_cl_driver;

extern whi_cl_driver whi_cl;

/* Fills whi_cl, the first time. */
wh_status whi_cl_driver_load(void);

/* What to install, for the end of a message. */
extern const char whi_cl_advice[];

/* Raises the driver's error as "cannot <action>: ...". */
wh_status whi_cl_fail(cl_int result, const char *action) __attribute__((cold));

static inline wh_status whi_cl_check(cl_int result, const char *action)
{
    return result == CL_SUCCESS ? WH_OK : whi_cl_fail(result, action);
}

/* Asks `function(subject..., key, ...)` for a value of the size of `*answer`. */
#define WHI_CL_ASK(function, answer, ...)                                                          \
    whi_cl.function(__VA_ARGS__, sizeof(__typeof__(*(answer))), answer, NULL)

/* The same for a string, which is appended to a whi_text. */
#define WHI_CL_ASK_TEXT(function, text, ...)                                                       \
    __extension__({                                                                                \
        size_t size_ = 0, start_ = (text)->size;                                                   \
        cl_int result_ = whi_cl.function(__VA_ARGS__, 0, NULL, &size_);                            \
        char *room_ = result_ || !size_ ? NULL : whi_text_extend(text, size_);                     \
        if (room_) {                                                                               \
            result_ = whi_cl.function(__VA_ARGS__, size_, room_, NULL);                            \
            whi_text_truncate(text, start_ + (result_ ? 0 : strlen(room_)));                       \
        }                                                                                          \
        result_;                                                                                   \
    })

#endif
