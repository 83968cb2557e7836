/* The part of the CUDA driver API that Wherry uses, declared here so that building needs no
 * toolkit. A unit test includes the official <cuda.h> first and checks these lists against it. */
#ifndef WHI_BACKEND_CUDA_DRIVER_H
#define WHI_BACKEND_CUDA_DRIVER_H

#include "base/error.h"

#define WHI_CUDA_CONSTANTS(X)                                                                      \
    X(CUDA_SUCCESS, 0)                                                                             \
    X(CUDA_ERROR_INVALID_VALUE, 1)                                                                 \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                 \
    X(CUDA_ERROR_NOT_INITIALIZED, 3)                                                               \
    X(CUDA_ERROR_STUB_LIBRARY, 34)                                                                 \
    X(CUDA_ERROR_NO_DEVICE, 100)                                                                   \
    X(CUDA_ERROR_INVALID_DEVICE, 101)                                                              \
    X(CUDA_ERROR_INVALID_IMAGE, 200)                                                               \
    X(CUDA_ERROR_NO_BINARY_FOR_GPU, 209)                                                           \
    X(CUDA_ERROR_UNSUPPORTED_LIMIT, 215)                                                           \
    X(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, 217)                                                     \
    X(CUDA_ERROR_INVALID_PTX, 218)                                                                 \
    X(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)                                                     \
    X(CUDA_ERROR_INVALID_HANDLE, 400)                                                              \
    X(CUDA_ERROR_NOT_FOUND, 500)                                                                   \
    X(CUDA_ERROR_NOT_READY, 600)                                                                   \
    X(CUDA_ERROR_ILLEGAL_ADDRESS, 700)                                                             \
    X(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, 701)                                                     \
    X(CUDA_ERROR_LAUNCH_TIMEOUT, 702)                                                              \
    X(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, 704)                                                 \
    X(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, 705)                                                     \
    X(CUDA_ERROR_ASSERT, 710)                                                                      \
    X(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, 712)                                              \
    X(CUDA_ERROR_HARDWARE_STACK_ERROR, 714)                                                        \
    X(CUDA_ERROR_LAUNCH_FAILED, 719)                                                               \
    X(CUDA_ERROR_NOT_SUPPORTED, 801)                                                               \
    X(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900)                                                  \
    X(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, 901)                                                  \
    X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)                                                \
    X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2)                                                      \
    X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 3)                                                      \
    X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 4)                                                      \
    X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5)                                                       \
    X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 6)                                                       \
    X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 7)                                                       \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8)                                          \
    X(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, 9)                                                \
    X(CU_DEVICE_ATTRIBUTE_WARP_SIZE, 10)                                                           \
    X(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, 14)                                                   \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                                                \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                                            \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                                            \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)                                   \
    X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                                                  \
    X(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                                                      \
    X(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 3)                                                       \
    X(CU_FUNC_ATTRIBUTE_NUM_REGS, 4)                                                               \
    X(CU_STREAM_NON_BLOCKING, 1)                                                                   \
    X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)                                                           \
    X(CU_EVENT_BLOCKING_SYNC, 1)                                                                   \
    X(CU_EVENT_DISABLE_TIMING, 2)                                                                  \
    X(CU_EVENT_INTERPROCESS, 4)                                                                    \
    X(CU_MEMHOSTALLOC_PORTABLE, 1)                                                                 \
    X(CU_MEMHOSTALLOC_DEVICEMAP, 2)                                                                \
    X(CU_MEMHOSTALLOC_WRITECOMBINED, 4)                                                            \
    X(CU_MEMHOSTREGISTER_PORTABLE, 1)                                                              \
    X(CU_MEMHOSTREGISTER_DEVICEMAP, 2)                                                             \
    X(CU_MEM_ATTACH_GLOBAL, 1)                                                                     \
    X(CU_MEM_ATTACH_HOST, 2)                                                                       \
    X(CU_MEMORYTYPE_HOST, 1)                                                                       \
    X(CU_MEMORYTYPE_ARRAY, 3)                                                                      \
    X(CU_MEMORYTYPE_UNIFIED, 4)                                                                    \
    X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                                                         \
    X(CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, 1)                                                       \
    X(CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, 1)                                                    \
    X(CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, 2)                                                       \
    X(CU_JIT_INPUT_CUBIN, 0)                                                                       \
    X(CU_GRAPHICS_REGISTER_FLAGS_READ_ONLY, 1)                                                     \
    X(CU_GRAPHICS_REGISTER_FLAGS_WRITE_DISCARD, 2)                                                 \
    X(CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST, 4)                                                  \
    X(CU_JIT_INPUT_PTX, 1)                                                                         \
    X(CU_JIT_INPUT_LIBRARY, 4)                                                                     \
    X(CU_JIT_ERROR_LOG_BUFFER, 5)                                                                  \
    X(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)

/* CUDA_MEMCPY3D. */
/* clang-format off */
#define WHI_CUDA_BOX_FIELDS(X)                                                                     \
    X(size_t, srcXInBytes) X(size_t, srcY) X(size_t, srcZ) X(size_t, srcLOD)                       \
    X(CUmemorytype, srcMemoryType) X(const void *, srcHost) X(CUdeviceptr, srcDevice)              \
    X(CUarray, srcArray) X(void *, reserved0) X(size_t, srcPitch) X(size_t, srcHeight)             \
    X(size_t, dstXInBytes) X(size_t, dstY) X(size_t, dstZ) X(size_t, dstLOD)                       \
    X(CUmemorytype, dstMemoryType) X(void *, dstHost) X(CUdeviceptr, dstDevice)                    \
    X(CUarray, dstArray) X(void *, reserved1) X(size_t, dstPitch) X(size_t, dstHeight)             \
    X(size_t, WidthInBytes) X(size_t, Height) X(size_t, Depth)
/* clang-format on */
#define WHI_CUDA_FIELD(type, name) type name;

#ifndef CUDA_VERSION
#define WHI_CUDA_ENUMERATOR(name, value) name = (value),
enum { WHI_CUDA_CONSTANTS(WHI_CUDA_ENUMERATOR) };

typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef unsigned CUresult, CUdevice_attribute, CUfunction_attribute, CUfunc_cache, CUlimit,
    CUmemorytype, CUpointer_attribute, CUstreamCaptureMode, CUjit_option, CUjitInputType;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUmod_st *CUmodule;
typedef struct CUlinkState_st *CUlinkState;
typedef struct CUfunc_st *CUfunction;
typedef struct CUarray_st *CUarray;
typedef struct CUmipmappedArray_st *CUmipmappedArray;
typedef struct CUgraphicsResource_st *CUgraphicsResource;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphExec_st *CUgraphExec;
typedef struct {
    char reserved[64];
} CUipcMemHandle, CUipcEventHandle;
typedef struct {
    WHI_CUDA_BOX_FIELDS(WHI_CUDA_FIELD)
} CUDA_MEMCPY3D;
/* texture.h has their layouts. */
typedef void CUDA_ARRAY3D_DESCRIPTOR, CUDA_RESOURCE_DESC, CUDA_TEXTURE_DESC,
    CUDA_RESOURCE_VIEW_DESC;
typedef unsigned long long CUtexObject, CUsurfObject;
#endif

/* X(member of whi_cu, the driver's symbol, parameters). All return CUresult. */
#define WHI_CUDA_FUNCTIONS(X)                                                                      \
    X(init, cuInit, (unsigned))                                                                    \
    X(driver_version, cuDriverGetVersion, (int *))                                                 \
    X(error_name, cuGetErrorName, (CUresult, const char **))                                       \
    X(error_text, cuGetErrorString, (CUresult, const char **))                                     \
    X(device_count, cuDeviceGetCount, (int *))                                                     \
    X(device_get, cuDeviceGet, (CUdevice *, int))                                                  \
    X(device_name, cuDeviceGetName, (char *, int, CUdevice))                                       \
    X(device_memory, cuDeviceTotalMem_v2, (size_t *, CUdevice))                                    \
    X(device_attribute, cuDeviceGetAttribute, (int *, CUdevice_attribute, CUdevice))               \
    X(device_can_access, cuDeviceCanAccessPeer, (int *, CUdevice, CUdevice))                       \
    X(primary_retain, cuDevicePrimaryCtxRetain, (CUcontext *, CUdevice))                           \
    X(primary_release, cuDevicePrimaryCtxRelease_v2, (CUdevice))                                   \
    X(context_current, cuCtxGetCurrent, (CUcontext *))                                             \
    X(context_set_current, cuCtxSetCurrent, (CUcontext))                                           \
    X(context_synchronize, cuCtxSynchronize, (void))                                               \
    X(context_limit, cuCtxGetLimit, (size_t *, CUlimit))                                           \
    X(context_set_limit, cuCtxSetLimit, (CUlimit, size_t))                                         \
    X(context_cache, cuCtxGetCacheConfig, (CUfunc_cache *))                                        \
    X(context_set_cache, cuCtxSetCacheConfig, (CUfunc_cache))                                      \
    X(peer_enable, cuCtxEnablePeerAccess, (CUcontext, unsigned))                                   \
    X(peer_disable, cuCtxDisablePeerAccess, (CUcontext))                                           \
    X(profiler_start, cuProfilerStart, (void))                                                     \
    X(profiler_stop, cuProfilerStop, (void))                                                       \
    X(memory_info, cuMemGetInfo_v2, (size_t *, size_t *))                                          \
    X(memory_alloc, cuMemAlloc_v2, (CUdeviceptr *, size_t))                                        \
    X(memory_alloc_managed, cuMemAllocManaged, (CUdeviceptr *, size_t, unsigned))                  \
    X(memory_free, cuMemFree_v2, (CUdeviceptr))                                                    \
    X(memory_range, cuMemGetAddressRange_v2, (CUdeviceptr *, size_t *, CUdeviceptr))               \
    X(memory_attach, cuStreamAttachMemAsync, (CUstream, CUdeviceptr, size_t, unsigned))            \
    X(pointer_attribute, cuPointerGetAttribute, (void *, CUpointer_attribute, CUdeviceptr))        \
    X(host_alloc, cuMemHostAlloc, (void **, size_t, unsigned))                                     \
    X(host_free, cuMemFreeHost, (void *))                                                          \
    X(host_register, cuMemHostRegister_v2, (void *, size_t, unsigned))                             \
    X(host_unregister, cuMemHostUnregister, (void *))                                              \
    X(host_address, cuMemHostGetDevicePointer_v2, (CUdeviceptr *, void *, unsigned))               \
    X(upload_now, cuMemcpyHtoD_v2, (CUdeviceptr, const void *, size_t))                            \
    X(download_now, cuMemcpyDtoH_v2, (void *, CUdeviceptr, size_t))                                \
    X(upload, cuMemcpyHtoDAsync_v2, (CUdeviceptr, const void *, size_t, CUstream))                 \
    X(download, cuMemcpyDtoHAsync_v2, (void *, CUdeviceptr, size_t, CUstream))                     \
    X(copy, cuMemcpyAsync, (CUdeviceptr, CUdeviceptr, size_t, CUstream))                           \
    X(copy_box, cuMemcpy3DAsync_v2, (const CUDA_MEMCPY3D *, CUstream))                             \
    X(fill8, cuMemsetD8Async, (CUdeviceptr, unsigned char, size_t, CUstream))                      \
    X(fill16, cuMemsetD16Async, (CUdeviceptr, unsigned short, size_t, CUstream))                   \
    X(fill32, cuMemsetD32Async, (CUdeviceptr, unsigned, size_t, CUstream))                         \
    X(fill8_rows, cuMemsetD2D8Async,                                                               \
      (CUdeviceptr, size_t, unsigned char, size_t, size_t, CUstream))                              \
    X(fill16_rows, cuMemsetD2D16Async,                                                             \
      (CUdeviceptr, size_t, unsigned short, size_t, size_t, CUstream))                             \
    X(fill32_rows, cuMemsetD2D32Async, (CUdeviceptr, size_t, unsigned, size_t, size_t, CUstream))  \
    X(array_create, cuArray3DCreate_v2, (CUarray *, const CUDA_ARRAY3D_DESCRIPTOR *))              \
    X(array_destroy, cuArrayDestroy, (CUarray))                                                    \
    X(array_level, cuMipmappedArrayGetLevel, (CUarray *, CUmipmappedArray, unsigned))              \
    X(texture_create, cuTexObjectCreate,                                                           \
      (CUtexObject *, const CUDA_RESOURCE_DESC *, const CUDA_TEXTURE_DESC *,                       \
       const CUDA_RESOURCE_VIEW_DESC *))                                                           \
    X(texture_destroy, cuTexObjectDestroy, (CUtexObject))                                          \
    X(surface_create, cuSurfObjectCreate, (CUsurfObject *, const CUDA_RESOURCE_DESC *))            \
    X(surface_destroy, cuSurfObjectDestroy, (CUsurfObject))                                        \
    X(graphics_unregister, cuGraphicsUnregisterResource, (CUgraphicsResource))                     \
    X(graphics_map, cuGraphicsMapResources, (unsigned, CUgraphicsResource *, CUstream))            \
    X(graphics_unmap, cuGraphicsUnmapResources, (unsigned, CUgraphicsResource *, CUstream))        \
    X(graphics_pointer, cuGraphicsResourceGetMappedPointer_v2,                                     \
      (CUdeviceptr *, size_t *, CUgraphicsResource))                                               \
    X(graphics_array, cuGraphicsSubResourceGetMappedArray,                                         \
      (CUarray *, CUgraphicsResource, unsigned, unsigned))                                         \
    X(graphics_levels, cuGraphicsResourceGetMappedMipmappedArray,                                  \
      (CUmipmappedArray *, CUgraphicsResource))                                                    \
    X(stream_create, cuStreamCreateWithPriority, (CUstream *, unsigned, int))                      \
    X(stream_destroy, cuStreamDestroy_v2, (CUstream))                                              \
    X(stream_synchronize, cuStreamSynchronize, (CUstream))                                         \
    X(stream_query, cuStreamQuery, (CUstream))                                                     \
    X(stream_wait, cuStreamWaitEvent, (CUstream, CUevent, unsigned))                               \
    X(stream_call, cuLaunchHostFunc, (CUstream, void (*)(void *), void *))                         \
    X(event_create, cuEventCreate, (CUevent *, unsigned))                                          \
    X(event_destroy, cuEventDestroy_v2, (CUevent))                                                 \
    X(event_record, cuEventRecord, (CUevent, CUstream))                                            \
    X(event_synchronize, cuEventSynchronize, (CUevent))                                            \
    X(event_query, cuEventQuery, (CUevent))                                                        \
    X(event_elapsed, cuEventElapsedTime, (float *, CUevent, CUevent))                              \
    X(capture_begin, cuStreamBeginCapture_v2, (CUstream, CUstreamCaptureMode))                     \
    X(capture_end, cuStreamEndCapture, (CUstream, CUgraph *))                                      \
    X(graph_instantiate, cuGraphInstantiateWithFlags,                                              \
      (CUgraphExec *, CUgraph, unsigned long long))                                                \
    X(graph_destroy, cuGraphDestroy, (CUgraph))                                                    \
    X(graph_exec_destroy, cuGraphExecDestroy, (CUgraphExec))                                       \
    X(graph_launch, cuGraphLaunch, (CUgraphExec, CUstream))                                        \
    X(ipc_memory_export, cuIpcGetMemHandle, (CUipcMemHandle *, CUdeviceptr))                       \
    X(ipc_memory_import, cuIpcOpenMemHandle_v2, (CUdeviceptr *, CUipcMemHandle, unsigned))         \
    X(ipc_memory_close, cuIpcCloseMemHandle, (CUdeviceptr))                                        \
    X(ipc_event_export, cuIpcGetEventHandle, (CUipcEventHandle *, CUevent))                        \
    X(ipc_event_import, cuIpcOpenEventHandle, (CUevent *, CUipcEventHandle))                       \
    X(module_load, cuModuleLoadDataEx,                                                             \
      (CUmodule *, const void *, unsigned, CUjit_option *, void **))                               \
    X(module_unload, cuModuleUnload, (CUmodule))                                                   \
    X(module_function, cuModuleGetFunction, (CUfunction *, CUmodule, const char *))                \
    X(module_global, cuModuleGetGlobal_v2, (CUdeviceptr *, size_t *, CUmodule, const char *))      \
    X(link_create, cuLinkCreate_v2, (unsigned, CUjit_option *, void **, CUlinkState *))            \
    X(link_add_data, cuLinkAddData_v2,                                                             \
      (CUlinkState, CUjitInputType, void *, size_t, const char *, unsigned, CUjit_option *,        \
       void **))                                                                                   \
    X(link_add_file, cuLinkAddFile_v2,                                                             \
      (CUlinkState, CUjitInputType, const char *, unsigned, CUjit_option *, void **))              \
    X(link_complete, cuLinkComplete, (CUlinkState, void **, size_t *))                             \
    X(link_destroy, cuLinkDestroy, (CUlinkState))                                                  \
    X(function_attribute, cuFuncGetAttribute, (int *, CUfunction_attribute, CUfunction))           \
    X(function_set_attribute, cuFuncSetAttribute, (CUfunction, CUfunction_attribute, int))         \
    X(function_set_cache, cuFuncSetCacheConfig, (CUfunction, CUfunc_cache))                        \
    X(occupancy, cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *, CUfunction, int, size_t))    \
    X(launch, cuLaunchKernel,                                                                      \
      (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, \
       void **, void **))

/* NULL where the driver is too old to have them. */
#define WHI_CUDA_OPTIONAL_FUNCTIONS(X)                                                             \
    X(module_function_count, cuModuleGetFunctionCount, (unsigned *, CUmodule))                     \
    X(module_functions, cuModuleEnumerateFunctions, (CUfunction *, unsigned, CUmodule))            \
    X(function_name, cuFuncGetName, (const char **, CUfunction))                                   \
    X(function_param, cuFuncGetParamInfo, (CUfunction, size_t, size_t *, size_t *))

/* From <cudaGL.h>, and NULL where the driver has no graphics. */
#define WHI_CUDA_GL_FUNCTIONS(X)                                                                   \
    X(gl_register_buffer, cuGraphicsGLRegisterBuffer, (CUgraphicsResource *, unsigned, unsigned))  \
    X(gl_register_image, cuGraphicsGLRegisterImage,                                                \
      (CUgraphicsResource *, unsigned, unsigned, unsigned))

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define WHI_CUDA_MEMBER(member, symbol, parameters) CUresult(*member) parameters;
typedef struct whi_cuda_driver {
    WHI_CUDA_FUNCTIONS(WHI_CUDA_MEMBER)
    WHI_CUDA_OPTIONAL_FUNCTIONS(WHI_CUDA_MEMBER)
    WHI_CUDA_GL_FUNCTIONS(WHI_CUDA_MEMBER)
} whi_cuda_driver;

extern whi_cuda_driver whi_cu;

/* Fills whi_cu and starts the driver. */
wh_status whi_cuda_driver_load(void);

/* Raises the driver's error as "cannot <action>: ...". */
wh_status whi_cuda_fail(CUresult result, const char *action) __attribute__((cold));

static inline wh_status whi_cuda_check(CUresult result, const char *action)
{
    return result == CUDA_SUCCESS ? WH_OK : whi_cuda_fail(result, action);
}

/* Makes `context` current, and returns the one that it displaced, if any. A failure here shows in
 * the call that follows. */
static inline CUcontext whi_cuda_enter(CUcontext context)
{
    CUcontext current = NULL;
    whi_cu.context_current(&current);
    if (current == context)
        return NULL;
    whi_cu.context_set_current(context);
    return current;
}

static inline CUresult whi_cuda_leave(CUcontext displaced, CUresult result)
{
    if (displaced)
        whi_cu.context_set_current(displaced);
    return result;
}

/* Evaluates `call`, which gives a CUresult, with `context` current. */
#define WHI_CUDA_IN(context, call)                                                                 \
    __extension__({                                                                                \
        CUcontext displaced_ = whi_cuda_enter(context);                                            \
        whi_cuda_leave(displaced_, call);                                                          \
    })

/* The same, as a wh_status. */
#define WHI_CUDA_DO(context, action, call) whi_cuda_check(WHI_CUDA_IN(context, call), action)

#endif
