/* What the core asks of a back end. The core has validated every argument, and destroys nothing
 * that queued work may still use. Every slot may be called from any thread. Contexts, streams,
 * events, modules and kernels are the back end's own pointers. */
#ifndef WHI_BACKEND_BACKEND_H
#define WHI_BACKEND_BACKEND_H

#include "backend/stopwatch.h"
#include "base/error.h"

#include <wherry/native.h>
#include <wherry/wherry.h>

/* One allocation. */
typedef struct whi_memory {
    uint64_t address; /* as kernels see it */
    void *host;       /* NULL for device memory */
    uint64_t size;
    wh_memory_kind kind;
    bool is_host_only; /* copies reach it, but kernels do not */
} whi_memory;

/* A back end whose memory has no addresses lends it some, which no real memory can have. They mean
 * nothing to a kernel. */
static inline bool whi_is_lent_address(uint64_t address)
{
    return address >> 62 == 1;
}

typedef enum whi_space {
    WHI_SPACE_DEVICE,   /* anything that is given by its device address */
    WHI_SPACE_PINNED,   /* host memory that the device can reach */
    WHI_SPACE_ORDINARY, /* host memory that must be finished with when the copy call returns */
    WHI_SPACE_IMAGE
} whi_space;

typedef struct whi_side {
    whi_space space;
    uint64_t address; /* of the box's first byte; unused for an image */
    uint64_t row_pitch, slice_rows;
    void *image;
    uint64_t image_x_bytes, image_y, image_z;
} whi_side;

static inline bool whi_side_is_host(const whi_side *side)
{
    return side->space == WHI_SPACE_PINNED || side->space == WHI_SPACE_ORDINARY;
}

/* Where a row starts, counting on through the slices of a box that is `height` rows high. */
static inline uint64_t whi_side_row(const whi_side *side, uint64_t height, uint64_t row)
{
    return side->address + (row / height * side->slice_rows + row % height) * side->row_pitch;
}

/* No extent is zero. A box that is contiguous on both sides arrives as a single row. */
typedef struct whi_copy {
    whi_side to, from;
    uint64_t width, height, depth;
    wh_copy_mode mode;
} whi_copy;

static inline uint64_t whi_copy_bytes(const whi_copy *copy)
{
    return copy->width * copy->height * copy->depth;
}

typedef struct whi_fill {
    uint64_t address, count, rows, row_pitch;
    unsigned char pattern[16];
    size_t pattern_size;
    bool is_host_memory;
} whi_fill;

/* `args` is laid out as the kernel's wh_params say, and lasts only for the call. */
typedef struct whi_launch {
    void *kernel;
    wh_dim3 grid, block;
    uint32_t shared_bytes;
    uint32_t args_size;
    const void *args;
    const wh_kernel_info *info;
    const wh_range *range;      /* if not NULL, instead of `grid` and `block` */
    uint32_t free_shared_bytes; /* what the kernel's static shared memory leaves */
    struct whi_watch *watch;    /* or NULL; only the cpu back end looks at it */
} whi_launch;

/* What stands in `args` for a parameter of unknown size. The value itself comes after the others.
 */
typedef struct whi_loose_arg {
    wh_param_kind kind;
    uint32_t size, offset;
} whi_loose_arg;

/* Queues some work on the stream that it is given. */
typedef wh_status (*whi_issue)(void *data, void *stream);

enum { WHI_MOST_LINKS = 64 };

/* A wh_order, in the back end's events. */
typedef struct whi_links {
    void *const *after;
    size_t after_count;
    void *done; /* or NULL */
} whi_links;

typedef struct whi_backend {
    const char *name;
    bool checks_addresses; /* so those that Wherry does not know can be passed on to it */
    bool waits_blindly;    /* its context_synchronize, unlike other waits, cannot be interrupted */

    /* Loads the driver; called once. WH_ERROR_UNAVAILABLE says what was tried and how to get it. */
    wh_status (*device_count)(int *count);
    wh_status (*device_describe)(int index, wh_device_info *info);

    wh_status (*context_open)(int index, void **context, void **default_stream);
    void (*context_close)(void *context);
    wh_status (*context_synchronize)(void *context);
    /* Optional: reports a fault without waiting, for a back end whose queries do not. */
    wh_status (*fault_take)(void *context);
    wh_status (*memory_available)(void *context, uint64_t *free_bytes);

    /* `memory` arrives with its kind and size, and its host address if it is to be registered. */
    wh_status (*memory_acquire)(void *context, unsigned flags, whi_memory *memory);
    void (*memory_release)(void *context, const whi_memory *memory);
    /* Optional: whether another library has pinned this host address. */
    bool (*memory_is_pinned)(void *context, const void *host);

    wh_status (*stream_create)(void *context, unsigned flags, unsigned priority, void **stream);
    void (*stream_destroy)(void *stream);
    wh_status (*stream_synchronize)(void *stream);
    /* The core makes queries of its own, so they must not use up the report of a fault. */
    wh_status (*stream_query)(void *stream, bool *done);
    wh_status (*stream_wait)(void *stream, void *event);
    wh_status (*stream_call)(void *stream, void (*run)(void *), void *data);
    /* Optional: ties the work of `issue` in through the back end's own wait lists and events.
     * Without it the core makes the stream wait, and records an event. */
    wh_status (*stream_link)(void *stream, const whi_links *links, whi_issue issue, void *data);

    /* An event may be destroyed while streams still wait for it. */
    wh_status (*event_create)(void *context, unsigned flags, void **event);
    void (*event_destroy)(void *event);
    wh_status (*event_record)(void *event, void *stream);
    wh_status (*event_synchronize)(void *event);
    wh_status (*event_query)(void *event, bool *done);
    wh_status (*event_elapsed)(void *start, void *end, double *milliseconds);

    wh_status (*copy)(void *stream, const whi_copy *copy);
    wh_status (*fill)(void *stream, const whi_fill *fill);
    wh_status (*launch)(void *stream, const whi_launch *launch);

    /* `image` is followed by a NUL, and lasts as long as the module. */
    wh_status (*module_load)(void *context, const void *image, size_t size, void **module);
    void (*module_unload)(void *module);
    /* Fills all of `info` but its name. The kernel and `info->params` belong to the module. The
     * core calls this and module_global under the module's lock, once for each name. */
    wh_status (*module_kernel)(void *module, const char *name, void **kernel, wh_kernel_info *info);
    /* These two are optional. */
    wh_status (*module_global)(void *module, const char *name, uint64_t *address, uint64_t *size);
    wh_status (*kernel_occupancy)(void *kernel, uint32_t block_threads, uint32_t shared_bytes,
                                  uint32_t *blocks);

    /* Optional: native graphs. Without them the core replays the operations one by one. */
    wh_status (*graph_create)(void *context, whi_issue issue, void *data, void **graph);
    void (*graph_destroy)(void *graph);
    wh_status (*graph_launch)(void *graph, void *stream);

    const struct whi_native_backend *native;
    const struct whi_texture_backend *textures;
    const struct whi_gl_backend *gl; /* optional */
    const whi_stopwatches *stopwatches;
} whi_backend;

/* Memory that the driver made out of other memory: a part of it, or an image over it. */
typedef struct whi_lineage {
    uintptr_t parent; /* as memory_handle gives it */
    uint64_t offset;
    bool is_image;
} whi_lineage;

/* What stands behind <wherry/native.h>. All slots but `handle` are optional. */
typedef struct whi_native_backend {
    wh_status (*device_get)(int index, wh_native_topic topic, int key, int64_t *value);
    wh_status (*context_get)(void *context, wh_native_topic topic, int key, int64_t *value);
    wh_status (*context_set)(void *context, wh_native_topic topic, int key, int64_t value);
    wh_status (*kernel_get)(void *kernel, wh_native_topic topic, int key, int64_t *value);
    wh_status (*kernel_set)(void *kernel, wh_native_topic topic, int key, int64_t value);
    /* The driver's handle for a context, stream or event. */
    uintptr_t (*handle)(const void *object);
    uintptr_t (*event_handle)(void *event); /* where an event may have yet to get one */
    /* For lent addresses, which do not show that two allocations share memory. Both or neither. */
    uintptr_t (*memory_handle)(uint64_t address); /* 0 if the address is not the back end's */
    bool (*memory_lineage)(uint64_t address, whi_lineage *lineage);

    wh_status (*context_bind)(void *context, bool current);
    wh_status (*stream_adopt)(void *context, uintptr_t handle, void **stream);
    wh_status (*memory_attach)(void *stream, uint64_t address, unsigned flags);
    wh_status (*memory_export)(void *context, uint64_t address, wh_ipc_handle *handle);
    wh_status (*memory_import)(void *context, const wh_ipc_handle *handle, whi_memory *memory);
    void (*memory_unimport)(void *context, const whi_memory *memory);
    wh_status (*event_export)(void *event, wh_ipc_handle *handle);
    wh_status (*event_import)(void *context, const wh_ipc_handle *handle, void **event);
} whi_native_backend;

/* The CUfunction_attribute behind wh_kernel_allow_shared. */
enum { WHI_KERNEL_MAX_DYNAMIC_SHARED = 8 };

extern const whi_backend whi_cuda_backend, whi_cpu_backend, whi_cl_backend;

#endif
