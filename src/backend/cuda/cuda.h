/* The cuda back end's objects, and its slots for backend.h, by the file that has them. */
#ifndef WHI_BACKEND_CUDA_CUDA_H
#define WHI_BACKEND_CUDA_CUDA_H

#include "backend/backend.h"
#include "backend/cuda/driver.h"

/* A stream, event, graph or kernel: the driver's handle, and the context to make current for it. */
typedef struct whi_cuda_object {
    CUcontext context;
    void *handle;
    bool adopted;               /* someone else destroys the handle */
    bool sleeps;                /* a thread that waits for this event should not spin */
    struct whi_words *captured; /* where a stream that captures lists its kernels */
} whi_cuda_object;

typedef struct whi_cuda_context {
    whi_cuda_object self; /* both fields are the CUcontext */
    whi_cuda_object default_stream;
    CUdevice device;
    bool manages_all; /* device memory is allocated as managed, so the host can reach it */
} whi_cuda_context;

static inline CUcontext whi_cuda_context_of(const void *object)
{
    return ((const whi_cuda_object *)object)->context;
}

static inline void *whi_cuda_handle(const void *object)
{
    return ((const whi_cuda_object *)object)->handle;
}

/* device.c */
wh_status whi_cuda_device_count(int *count);
wh_status whi_cuda_device_describe(int index, wh_device_info *info);
wh_status whi_cuda_context_open(int index, void **context, void **default_stream);
void whi_cuda_context_close(void *context);
wh_status whi_cuda_context_synchronize(void *context);

/* memory.c */
wh_status whi_cuda_memory_available(void *context, uint64_t *free_bytes);
wh_status whi_cuda_memory_acquire(void *context, unsigned flags, whi_memory *memory);
void whi_cuda_memory_release(void *context, const whi_memory *memory);
bool whi_cuda_memory_is_pinned(void *context, const void *host);

/* stream.c. whi_cuda_object_create gives an object with no handle yet, and whi_cuda_object_finish
 * hands it out, or frees it if `status` is a failure. */
wh_status whi_cuda_object_create(void *context, whi_cuda_object **object);
wh_status whi_cuda_object_finish(whi_cuda_object *object, wh_status status, void **out);
wh_status whi_cuda_stream_create(void *context, unsigned flags, unsigned priority, void **stream);
void whi_cuda_stream_destroy(void *stream);
/* Leaves the driver's next call on the stream, which cannot be interrupted, nothing to wait for. */
wh_status whi_cuda_stream_await(void *stream);
wh_status whi_cuda_stream_synchronize(void *stream);
wh_status whi_cuda_stream_query(void *stream, bool *done);
wh_status whi_cuda_stream_wait(void *stream, void *event);
wh_status whi_cuda_stream_call(void *stream, void (*run)(void *), void *data);
wh_status whi_cuda_event_create(void *context, unsigned flags, void **event);
void whi_cuda_event_destroy(void *event);
wh_status whi_cuda_event_record(void *event, void *stream);
wh_status whi_cuda_event_synchronize(void *event);
wh_status whi_cuda_event_query(void *event, bool *done);
wh_status whi_cuda_event_elapsed(void *start, void *end, double *milliseconds);

/* copy.c */
wh_status whi_cuda_copy(void *stream, const whi_copy *copy);
wh_status whi_cuda_fill(void *stream, const whi_fill *fill);

/* module.c. A kernel starts with a whi_cuda_object whose handle is its CUfunction. */
extern _Atomic unsigned whi_cuda_printing_modules; /* the loaded ones that may call printf */
wh_status whi_cuda_module_load(void *context, const void *image, size_t size, void **module);
void whi_cuda_module_unload(void *module);
wh_status whi_cuda_module_kernel(void *module, const char *name, void **kernel,
                                 wh_kernel_info *info);
wh_status whi_cuda_module_global(void *module, const char *name, uint64_t *address, uint64_t *size);

/* launch.c */
wh_status whi_cuda_launch(void *stream, const whi_launch *launch);
wh_status whi_cuda_kernel_occupancy(void *kernel, uint32_t block_threads, uint32_t shared_bytes,
                                    uint32_t *blocks);
wh_status whi_cuda_graph_create(void *context, whi_issue issue, void *data, void **graph);
/* Returns when no graph is being captured, with a number that each capture changes. */
uint64_t whi_cuda_await_captures(void);
void whi_cuda_graph_destroy(void *graph);
wh_status whi_cuda_graph_launch(void *graph, void *stream);

/* native.c and stopwatch.c */
extern const whi_native_backend whi_cuda_native;
extern const whi_stopwatches whi_cuda_stopwatches;

#endif
