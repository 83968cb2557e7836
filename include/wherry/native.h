/* The way down to a back end's own objects, for language bindings and for working beside other
 * libraries. Numbers and handles here are CUDA's; the cpu back end imitates them where a comment
 * says so, and otherwise gives WH_ERROR_UNSUPPORTED. The rules in <wherry/wherry.h> hold. */
#ifndef WHERRY_NATIVE_H
#define WHERRY_NATIVE_H

#include <wherry/array_dtype.h>
#include <wherry/device.h>

typedef enum wh_native_topic {
    WH_NATIVE_DEVICE_ATTRIBUTE, /* a CUdevice_attribute */
    WH_NATIVE_DRIVER_VERSION,   /* 1000 * major + 10 * minor; the key is not used */
    WH_NATIVE_PEER_ACCESS,      /* whether it can reach the device whose index is the key */
    WH_NATIVE_LIMIT,            /* a CUlimit */
    WH_NATIVE_CACHE_CONFIG,     /* a CUfunc_cache; the key is not used */
    WH_NATIVE_PEER_ENABLED,     /* set only: 1 or 0, for the device whose index is the key */
    WH_NATIVE_PROFILER,         /* set only: 1 starts it and 0 stops it */
    WH_NATIVE_KERNEL_ATTRIBUTE  /* a CUfunction_attribute */
} wh_native_topic;

/* The first three topics belong to devices, the next four to contexts, and the last, with
 * WH_NATIVE_CACHE_CONFIG, to kernels. The CPU answers them too. */
WH_API WH_MUST_USE wh_status wh_native_device_get(wh_device *device, wh_native_topic topic, int key,
                                                  int64_t *value);
WH_API WH_MUST_USE wh_status wh_native_context_get(wh_context *context, wh_native_topic topic,
                                                   int key, int64_t *value);
WH_API WH_MUST_USE wh_status wh_native_context_set(wh_context *context, wh_native_topic topic,
                                                   int key, int64_t value);
WH_API WH_MUST_USE wh_status wh_native_kernel_get(wh_kernel *kernel, wh_native_topic topic, int key,
                                                  int64_t *value);
WH_API WH_MUST_USE wh_status wh_native_kernel_set(wh_kernel *kernel, wh_native_topic topic, int key,
                                                  int64_t value);

/* Makes the context the calling thread's current one in the driver, for libraries that expect that.
 * With `current` false the thread is left with none. Does nothing on the CPU. */
WH_API WH_MUST_USE wh_status wh_native_context_bind(wh_context *context, bool current);

/* The CUcontext, CUevent and CUstream; on the CPU, numbers that only tell objects apart. Once a
 * stream's handle is out, memory whose address is out too waits for the whole context before reuse.
 */
WH_API uintptr_t wh_native_context(const wh_context *context);
WH_API uintptr_t wh_native_event(const wh_event *event);
WH_API WH_MUST_USE wh_status wh_native_stream(wh_stream *stream, uintptr_t *handle);
WH_API bool wh_native_stream_is_exposed(const wh_stream *stream);

/* Adopts another library's CUstream, which must outlive the result and the work queued through it.
 */
WH_API WH_MUST_USE wh_status wh_native_stream_adopt(wh_context *context, uintptr_t handle,
                                                    wh_stream **stream);

/* Attaches managed memory with CUmemAttach_flags, in stream order. Does nothing on the CPU. */
WH_API WH_MUST_USE wh_status wh_native_buffer_attach(wh_buffer *buffer, wh_stream *stream,
                                                     unsigned flags);

/* Sharing device memory and events with another process on the same machine. */
typedef struct wh_ipc_handle {
    unsigned char bytes[64];
} wh_ipc_handle;

WH_API WH_MUST_USE wh_status wh_native_buffer_export(wh_buffer *buffer, wh_ipc_handle *handle);
WH_API WH_MUST_USE wh_status wh_native_buffer_import(wh_context *context,
                                                     const wh_ipc_handle *handle,
                                                     wh_buffer **buffer);
WH_API WH_MUST_USE wh_status wh_native_event_export(wh_event *event, wh_ipc_handle *handle);
WH_API WH_MUST_USE wh_status wh_native_event_import(wh_context *context,
                                                    const wh_ipc_handle *handle, wh_event **event);

/* Blocks until queued work that can write to host memory is done, and returns at once if there is
 * none. CUDA's free has that effect, and programs rely on it. Such work is a copy into host memory,
 * or a launch while the context has mapped or managed memory, or pinned memory that kernels know.
 */
WH_API WH_MUST_USE wh_status wh_context_await_host_writes(wh_context *context);

/* Making and releasing objects, and wh_context_await_host_writes, block only now and then. When
 * they are about to they call `pause`, and afterwards `resume` with its result, holding no lock at
 * either time. A binding drops its interpreter's lock there. Set them once, before other threads
 * call in. */
WH_API void wh_set_blocking_hooks(void *(*pause)(void), void (*resume)(void *paused));

/* Makes the calling thread's waits for queued work interruptible; NULL undoes that. Such a wait
 * calls `is_interrupted` on that thread about every 50 ms, and gives WH_ERROR_INTERRUPTED if it
 * says so. The work goes on. The function may use the library. */
WH_API void wh_set_interrupt_check(bool (*is_interrupted)(void));

/* For a thread that unwinds after an interruption, while the device may be stuck. For so long, its
 * releases finish in the background, as in a stream's callback, and wh_context_await_host_writes
 * does not wait. So memory that it has registered or wrapped needs a `dispose`. That ends early
 * with 0, or when the thread next waits for a stream or context with success. */
WH_API void wh_hurry(unsigned milliseconds);
WH_API bool wh_is_hurried(void);

typedef struct wh_source {
    const char *file; /* the same pointer each time, to text that lasts for ever; NULL if unknown */
    uint32_t line;
} wh_source;

/* The checker and the tracer call `hook` to learn which line of a binding's program made this
 * thread's current call. It may run on any thread and under the library's locks, so it must not
 * call the library, nor block unless `may_block`. That is for a thread that was stopped anywhere in
 * its own code, at an access to memory that a copy is using. Set it once, before other threads call
 * in. */
WH_API void wh_set_source_hook(wh_source (*hook)(bool may_block));

enum {
    WH_HINT_UNWRITTEN = 1, /* it is newly adopted or put to a new use, and holds nothing yet */
    WH_HINT_WRITTEN = 2,   /* it may be written in ways that Wherry does not see */
    WH_HINT_REUSED = 4     /* the program may count on the pool to hand its address out again */
};

/* Tells the checker what only a binding knows: those flags, and what the buffer holds, unless
 * `dtype` is WH_DTYPE_AUTO. Does nothing if the checker is off or the buffer is NULL. */
WH_API void wh_buffer_hint(wh_buffer *buffer, wh_dtype dtype, unsigned flags);

/* Starts the trace that WHERRY_TRACE asks for, if any, as the first use of a device otherwise does.
 * It sets environment variables, so that child processes write to the same file. */
WH_API WH_MUST_USE wh_status wh_trace_start(bool *is_on);

/* Has the checker judge the work that is still queued, and ends the trace and writes it, as exit
 * otherwise does: for a process that leaves by _exit or exec. Blocks for up to three seconds for
 * that work. Does nothing if both are off. */
WH_API void wh_finish_reports(void);

#endif
