/* The opencl back end's objects, and its slots for backend.h, by the file that has them. */
#ifndef WHI_BACKEND_OPENCL_OPENCL_H
#define WHI_BACKEND_OPENCL_OPENCL_H

#include "backend/backend.h"
#include "backend/opencl/token.h"
#include "backend/texture.h"
#include "base/text.h"
#include "base/words.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <wherry/opencl.h>

/* Contexts, routes, events, modules and kernels all start with their OpenCL handle. */

typedef struct whi_cl_queue whi_cl_queue;

enum { WHI_CL_BOUNCE_BYTES = 64 << 10 };

typedef struct whi_cl_bounce {
    atomic_bool is_claimed;
    whi_memory memory;
    cl_event abandoned; /* of a copy that may still use the memory */
} whi_cl_bounce;

typedef struct whi_cl_context {
    cl_context handle;
    cl_platform_id platform;
    cl_device_id *devices;
    cl_uint device_count;
    bool runs_on_host;     /* its first device is the CPU */
    bool has_own_memory;   /* that device does not use the host's */
    bool starts_unflushed; /* its driver is known to start a launch by itself */
    cl_ulong svm;          /* what all its devices can do */
    uint64_t memory_bytes, most_allocation, sub_buffer_alignment;
    _Atomic uint64_t allocated;
    cl_command_queue service; /* for maps, which must not wait behind the program's work */
    pthread_mutex_t lock;     /* guards `queues` and `pins` */
    whi_cl_queue *queues;
    struct whi_cl_pin *pins;
    whi_cl_bounce bounce;
    struct whi_cl_context *next_watched; /* by exit.c */
} whi_cl_context;

/* What the core holds as a stream: a queue, and for the length of one operation with a wh_order,
 * the events that tie that operation's commands in. */
typedef struct whi_cl_route {
    cl_command_queue handle;
    whi_cl_queue *queue;
    bool is_linked, wants_event, has_launched;
    const cl_event *waits; /* for its next command */
    cl_uint wait_count;
    cl_event last, newest; /* of the command before, and of the one that is being queued */
} whi_cl_route;

struct whi_cl_queue {
    whi_cl_route plain;
    whi_cl_context *context;
    whi_cl_queue *next;
    const void *guest; /* the queue that a relay last worked for, under its context's lock */
    bool is_out_of_order;
    bool has_times, is_profiled; /* the driver keeps them, and the queue's owner may read them */
    /* OpenCL cannot say whether a queue is idle, so a query sends a marker after the commands. */
    _Atomic uint64_t commands;
    _Atomic uint64_t commands_awaited; /* so many are known to be done, or nearly */
    /* The event of a late command, and that command's number, which may spare a wait its marker. */
    _Atomic(cl_event) latest;
    _Atomic uint64_t latest_number;
    /* The event of its last command, if that is a launch and nobody has looked at the event. */
    struct whi_cl_event *_Atomic unseen;
    _Atomic uint64_t dropped_unseen; /* how many such events in a row were destroyed */
    pthread_mutex_t probe_lock;
    uint64_t commands_probed;
    cl_event probe;
};

typedef struct whi_cl_event {
    cl_event handle; /* of its latest record, guarded by event.c's lock */
    const whi_cl_context *context;
    whi_cl_queue *_Atomic unseen_in; /* then it may have no handle yet */
} whi_cl_event;

typedef struct whi_cl_twin {
    cl_kernel handle;
    uint64_t svm_arguments;
    struct whi_cl_twin *next;
} whi_cl_twin;

typedef struct whi_cl_kernel {
    cl_kernel handle;
    cl_program program;
    whi_cl_twin *twins; /* see launch.c */
    const whi_cl_context *context;
    pthread_mutex_t lock; /* arguments are set on the kernel itself */
    wh_param *params;
    whi_text names;
    struct whi_cl_kernel *next;
} whi_cl_kernel;

typedef struct whi_cl_image {
    cl_mem handle;
    wh_image_options shape;
} whi_cl_image;

/* device.c. A device that the platforms do not list, such as a sub-device, gets the next index. */
wh_status whi_cl_device_count(int *count);
wh_status whi_cl_device_describe(int index, wh_device_info *info);
cl_device_id whi_cl_device_at(int index);
wh_status whi_cl_device_index(cl_device_id device, int *index);

/* context.c */
wh_status whi_cl_context_create(const int *indices, size_t count, cl_context *handle);
wh_status whi_cl_context_adopt(cl_context handle, void **context, void **default_stream);
wh_status whi_cl_context_open(int index, void **context, void **default_stream);
void whi_cl_context_close(void *context);
wh_status whi_cl_context_synchronize(void *context);

/* exit.c */
void whi_cl_exit_watch(whi_cl_context *context);
void whi_cl_exit_forget(const whi_cl_context *context);

/* memory.c */
wh_status whi_cl_memory_available(void *context, uint64_t *free_bytes);
wh_status whi_cl_memory_acquire(void *context, unsigned flags, whi_memory *memory);
void whi_cl_memory_release(void *context, const whi_memory *memory);
wh_status whi_cl_memory_adopt(void *context, cl_mem mem, whi_memory *memory);
void whi_cl_memory_disown(uint64_t address);
/* Makes a sub-buffer, even of a sub-buffer. */
cl_int whi_cl_memory_part(cl_mem mem, size_t offset, size_t size, cl_mem *part);

/* stopwatch.c. It is told of each command of its thread: before, when it says where the event is to
 * go, and after, with the event if that went where it was `wanted`. */
typedef struct whi_cl_stopwatch whi_cl_stopwatch;
extern const whi_stopwatches whi_cl_stopwatches;
extern atomic_bool whi_cl_has_stopwatches;
extern _Thread_local whi_cl_stopwatch *whi_cl_running_stopwatch;
cl_event *whi_cl_stopwatch_expect(whi_cl_stopwatch *self, cl_event *wanted);
void whi_cl_stopwatch_note(whi_cl_stopwatch *self, cl_event event);

static inline whi_cl_stopwatch *whi_cl_stopwatch_here(void)
{
    return whi_cl_has_stopwatches ? whi_cl_running_stopwatch : NULL;
}

/* stream.c. Every command is queued through WHI_CL_COMMAND, which adds the last three arguments. */
cl_int whi_cl_command_begin(whi_cl_route *route);
cl_int whi_cl_command_end(whi_cl_route *route, cl_int result);

static inline cl_event *whi_cl_command_event(whi_cl_route *route)
{
    cl_event *wanted = route->wants_event ? &route->newest : NULL;
    whi_cl_stopwatch *stopwatch = whi_cl_stopwatch_here();
    return stopwatch ? whi_cl_stopwatch_expect(stopwatch, wanted) : wanted;
}

#define WHI_CL_COMMAND(route, function, ...)                                                       \
    __extension__({                                                                                \
        cl_int begun_ = whi_cl_command_begin(route);                                               \
        begun_ ? begun_                                                                            \
               : whi_cl_command_end(route, function(__VA_ARGS__, (route)->wait_count,              \
                                                    (route)->waits, whi_cl_command_event(route))); \
    })

wh_status whi_cl_stream_open(void *context, cl_device_id device, void **stream);
wh_status whi_cl_stream_adopt(void *context, cl_command_queue handle, void **stream);
wh_status whi_cl_stream_create(void *context, unsigned flags, unsigned priority, void **stream);
void whi_cl_stream_destroy(void *stream);
wh_status whi_cl_stream_synchronize(void *stream);
/* Queues a marker behind all commands so far, and gives a reference to it. */
cl_int whi_cl_stream_mark(whi_cl_queue *queue, cl_event *marker);
/* Blocks until the commands of the current operation are done. */
wh_status whi_cl_route_finish(whi_cl_route *route);
wh_status whi_cl_stream_query(void *stream, bool *done);
wh_status whi_cl_stream_link(void *stream, const whi_links *links, whi_issue issue, void *data);

/* relay.c: `issue` queues work on memory of `home`, which takes its place in the route's order. */
wh_status whi_cl_relay(whi_cl_route *route, whi_cl_context *home, whi_issue issue, void *data);

static inline bool whi_cl_is_abroad(const whi_cl_route *route, const whi_cl_object *object)
{
    return object && object->home->handle != route->queue->context->handle;
}

/* wait.c: what can be interrupted of waiting for an event, which may be NULL, for a whole queue,
 * and for the turn of a route's next command. */
wh_status whi_cl_await(const whi_cl_context *context, cl_event event);
wh_status whi_cl_await_queue(const whi_cl_context *context, cl_command_queue queue);
wh_status whi_cl_await_turn(const whi_cl_route *route);
/* The same before a blocking copy, for which a GPU always waits. */
wh_status whi_cl_await_turn_to_block(const whi_cl_route *route);
/* Retains the event of the command that was just queued. NULL drops the one before. */
void whi_cl_note_latest(whi_cl_queue *queue, cl_event event);

/* callback.c */
wh_status whi_cl_stream_call(void *stream, void (*run)(void *), void *data);

/* event.c. Setting an event takes the caller's reference over, and getting one gives a reference.
 */
void whi_cl_event_set(whi_cl_event *event, cl_event handle);
cl_event whi_cl_event_get(whi_cl_event *event);
uintptr_t whi_cl_event_handle(void *event);
/* Whether the route's launch need not give the event that was asked for. */
bool whi_cl_event_can_wait(const whi_cl_route *route);
/* Sets a new event, for a launch. `handle` is NULL if it could wait. */
void whi_cl_event_set_unseen(whi_cl_event *event, cl_event handle, whi_cl_queue *queue);
/* Comes before whatever is queued next, and before any answer about the queue's progress. */
void whi_cl_event_settle(whi_cl_queue *queue);
wh_status whi_cl_event_status(cl_event handle, bool *done);
wh_status whi_cl_stream_wait(void *stream, void *event);
wh_status whi_cl_event_create(void *context, unsigned flags, void **event);
void whi_cl_event_destroy(void *event);
wh_status whi_cl_event_record(void *event, void *stream);
wh_status whi_cl_event_synchronize(void *event);
wh_status whi_cl_event_query(void *event, bool *done);
wh_status whi_cl_event_elapsed(void *start, void *end, double *milliseconds);

/* bounce.c. A claim gives NULL if the page is taken. */
void *whi_cl_bounce_claim(whi_cl_context *context);
void whi_cl_bounce_release(whi_cl_context *context, cl_event abandoned);
void whi_cl_bounce_end(whi_cl_context *context);

/* copy.c and fill.c */
wh_status whi_cl_copy(void *stream, const whi_copy *copy);
wh_status whi_cl_fill(void *stream, const whi_fill *fill);

/* build.c. `*program` is only set on success. */
typedef struct whi_cl_source {
    const char *text, *options;
    bool keeps_arg_info; /* asks the driver to remember the kernels' parameters */
} whi_cl_source;
bool whi_cl_platform_is(const whi_cl_context *context, const char *name);
wh_status whi_cl_build(const whi_cl_context *context, cl_program program, const char *options,
                       whi_text *log);
wh_status whi_cl_build_source(const whi_cl_context *context, whi_cl_source source, whi_text *log,
                              cl_program *program);

/* binary.c: what the disk cache keeps of a built program, and how that or SPIR-V is built again.
 * `*signatures` points into the image, or is NULL for SPIR-V. */
wh_status whi_cl_binary_write(const whi_cl_context *context, cl_program program,
                              whi_cl_source source, const whi_text *signatures, whi_text *image);
wh_status whi_cl_binary_build(const whi_cl_context *context, const void *image, size_t size,
                              cl_program *program, const char **signatures);

/* probe.c: finds a kind and a size for each type that `source` names. Any that it cannot is left
 * alone. */
void whi_cl_probe_types(const whi_cl_context *context, whi_cl_source source, const whi_words *types,
                        wh_param *params);

/* signature.c: a line of text for each kernel, since a binary need not keep what its source said.
 * Without `source`, typedefs and structs stay unknown. */
wh_status whi_cl_signatures_write(const whi_cl_context *context, cl_program program,
                                  const whi_cl_source *source, whi_text *signatures);
wh_status whi_cl_signature_read(const char *signatures, const char *name, whi_cl_kernel *kernel,
                                int *count);

/* module.c */
wh_status whi_cl_module_load(void *context, const void *image, size_t size, void **module);
/* Retains the program. Without `signatures`, the program itself is asked. */
wh_status whi_cl_module_wrap(void *context, cl_program program, const char *signatures,
                             void **module);
void whi_cl_module_unload(void *module);
wh_status whi_cl_module_kernel(void *module, const char *name, void **kernel, wh_kernel_info *info);

/* launch.c */
wh_status whi_cl_launch(void *stream, const whi_launch *launch);

/* native.c and texture.c */
extern const whi_native_backend whi_cl_native;
extern const whi_texture_backend whi_cl_textures;

#endif
