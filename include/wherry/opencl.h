/* What only OpenCL has, and the way down to its objects. Handles are the cl_* ones, as `void *`.
 * Adopting retains the handle, so the caller still releases its own reference. <wherry/native.h>
 * gives the cl_context, cl_command_queue and cl_event. The rules in <wherry/wherry.h> hold. */
#ifndef WHERRY_OPENCL_H
#define WHERRY_OPENCL_H

#include <wherry/buffer.h>
#include <wherry/launch.h>

/* The argument for a `local` pointer: how many bytes each work-group gets. */
static inline wh_arg wh_arg_local(uint64_t bytes)
{
    wh_arg arg = wh_arg_u64(bytes);
    arg.kind = WH_ARG_LOCAL;
    return arg;
}

/* A cl_sampler, or a cl_mem or cl_command_queue that Wherry has not adopted. */
static inline wh_arg wh_arg_native(const void *handle)
{
    wh_arg arg = wh_arg_u64((uintptr_t)handle);
    arg.kind = WH_ARG_NATIVE;
    return arg;
}

/* A function of the OpenCL library, such as "clGetDeviceInfo", for queries and for creating
 * objects. Gives WH_ERROR_UNAVAILABLE if there is no library, and WH_ERROR_NOT_FOUND if it lacks
 * this one. */
WH_API WH_MUST_USE wh_status wh_opencl_function(const char *name, void (**function)(void));

/* NULL for an object of another back end. A module's kernels are shared by all who ask for them,
 * and each launch sets their arguments anew. */
WH_API void *wh_opencl_device(const wh_device *device);
WH_API void *wh_opencl_module(const wh_module *module);
WH_API void *wh_opencl_kernel(const wh_kernel *kernel);

/* The cl_mem of device memory. A pooled one may be larger than the buffer. WH_EXPOSURE_NONE is for
 * queries and for wh_opencl_enqueue; one that anybody may retain needs WH_EXPOSURE_PROCESS. */
WH_API WH_MUST_USE wh_status wh_opencl_buffer(wh_buffer *buffer, wh_exposure exposure, void **mem);

/* Each call makes a context of its own, with its own pools. Sub-devices are welcome. */
WH_API WH_MUST_USE wh_status wh_opencl_context_adopt(void *handle, wh_context **context);

/* On an out-of-order queue, only operations that are given a wh_order run out of order. */
WH_API WH_MUST_USE wh_status wh_opencl_stream_adopt(wh_context *context, void *handle,
                                                    wh_stream **stream);
WH_API WH_MUST_USE wh_status wh_opencl_event_adopt(wh_context *context, void *handle,
                                                   wh_event **event);

/* On a queue with profiling, each operation that gives an event is one command with an event of its
 * own, which costs time. Call this before using the stream if profiling is only on for the tracer.
 */
WH_API void wh_opencl_stream_forgo_times(wh_stream *stream);

/* Takes a cl_program that has been built. */
WH_API WH_MUST_USE wh_status wh_opencl_module_adopt(wh_context *context, void *handle,
                                                    wh_module **module);

/* Takes a buffer, a sub-buffer, or an image to pass to kernels. `dispose` is as in wh_buffer_wrap.
 */
WH_API WH_MUST_USE wh_status wh_opencl_buffer_adopt(wh_context *context, void *handle,
                                                    void (*dispose)(void *owner), void *owner,
                                                    wh_buffer **buffer);

/* Makes one clEnqueue call with the queue, wait list and event that it is given, and returns its
 * result. `event` may be NULL. */
typedef int (*wh_opencl_command)(void *data, void *queue, unsigned wait_count, void *const *waits,
                                 void **event);

/* Queues a command that Wherry has no word for: a map, a migration, an acquire. `action` completes
 * "cannot ..." in an error. The command is called before this returns, and cannot be captured. */
WH_API WH_MUST_USE wh_status wh_opencl_enqueue(wh_stream *stream, const char *action,
                                               wh_opencl_command command, void *data,
                                               const wh_order *order);

#endif
