/* Running a kernel over host data of any size, a chunk at a time. While one chunk is computed, the
 * next is uploaded and the last downloaded, so the device needs room for only a few.
 *
 *     const wh_pipe_arg args[] = {wh_pipe_out(y, sizeof *y), wh_pipe_in(x, sizeof *x),
 *                                 wh_pipe_value(wh_arg_f32(2)), wh_pipe_count()};
 *     wh_pipeline_run(pipeline, WH_OPTIONS(wh_pipeline_job, .items = n, .args = args,
 *                                          .arg_count = 4, .kernel = scale), NULL);
 *
 * The data may be pinned, ordinary or a mapped file; an input may be read-only. */
#ifndef WHERRY_PIPELINE_H
#define WHERRY_PIPELINE_H

#include <wherry/array_dtype.h>
#include <wherry/launch.h>

typedef struct wh_pipeline wh_pipeline;

typedef struct wh_pipeline_options {
    size_t struct_size;
    /* The most bytes in a chunk, over all of a job's data, though a chunk has at least one item.
     * By default it suits the job, and is at most 64 MiB. */
    uint64_t chunk_bytes;
    unsigned depth; /* chunks under way at once, up to 16; by default 4 */
} wh_pipeline_options;

/* Chunks are computed on `stream`, in order. Copies go on two streams of the pipeline's own. */
WH_API WH_MUST_USE wh_status wh_pipeline_create(wh_stream *stream,
                                                const wh_pipeline_options *options,
                                                wh_pipeline **pipeline);
WH_API wh_pipeline *wh_pipeline_retain(wh_pipeline *pipeline);
WH_API void wh_pipeline_release(wh_pipeline *pipeline);

/* What an argument stands for in each chunk. */
typedef enum wh_pipe_role {
    WH_PIPE_VALUE,  /* `value` itself */
    WH_PIPE_IN,     /* a pointer to the chunk's items, uploaded from `host` */
    WH_PIPE_OUT,    /* a pointer to room for them, which must all be written; it is downloaded */
    WH_PIPE_IN_OUT, /* both */
    WH_PIPE_COUNT,  /* the number of items in the chunk */
    WH_PIPE_OFFSET  /* the number of items before it */
} wh_pipe_role;

/* Data that is written must not overlap other data, unless the two are the very same items. */
typedef struct wh_pipe_arg {
    wh_pipe_role role;
    const void *host;
    uint64_t item_bytes;
    /* WH_PIPE_IN only, for stencils and filters: the data has this many items more than the job,
     * and each chunk comes with as many of the items that follow it. */
    uint64_t overlap;
    wh_arg value;
    wh_dtype dtype; /* optional: what the data holds, for the checker */
} wh_pipe_arg;

static inline wh_pipe_arg wh_pipe_data_(wh_pipe_role role, const void *host, uint64_t item_bytes)
{
    wh_pipe_arg arg = {role, host, item_bytes, 0, {WH_ARG_SIGNED, 0, {0}}, WH_DTYPE_AUTO};
    return arg;
}

static inline wh_pipe_arg wh_pipe_in(const void *host, uint64_t item_bytes)
{
    return wh_pipe_data_(WH_PIPE_IN, host, item_bytes);
}

static inline wh_pipe_arg wh_pipe_window(const void *host, uint64_t item_bytes, uint64_t overlap)
{
    wh_pipe_arg arg = wh_pipe_in(host, item_bytes);
    arg.overlap = overlap;
    return arg;
}

static inline wh_pipe_arg wh_pipe_out(void *host, uint64_t item_bytes)
{
    return wh_pipe_data_(WH_PIPE_OUT, host, item_bytes);
}

static inline wh_pipe_arg wh_pipe_in_out(void *host, uint64_t item_bytes)
{
    return wh_pipe_data_(WH_PIPE_IN_OUT, host, item_bytes);
}

static inline wh_pipe_arg wh_pipe_count(void)
{
    return wh_pipe_data_(WH_PIPE_COUNT, NULL, 0);
}

static inline wh_pipe_arg wh_pipe_offset(void)
{
    return wh_pipe_data_(WH_PIPE_OFFSET, NULL, 0);
}

static inline wh_pipe_arg wh_pipe_value(wh_arg value)
{
    wh_pipe_arg arg = wh_pipe_data_(WH_PIPE_VALUE, NULL, 0);
    arg.value = value;
    return arg;
}

/* Only the library makes these, so later versions may add fields at the end. */
typedef struct wh_chunk {
    wh_stream *stream;
    uint64_t offset, count; /* in items */
    const wh_arg *args;     /* the job's, ready for wh_kernel_launch; buffers are borrowed */
    size_t arg_count;
} wh_chunk;

/* Set one of `kernel` and `queue`. Both callbacks run on the calling thread, with no lock held. */
typedef struct wh_pipeline_job {
    size_t struct_size;
    uint64_t items;
    const wh_pipe_arg *args;
    size_t arg_count;
    uint64_t chunk_items; /* if not 0, every chunk but the last has exactly this many */

    /* Launched for each chunk on a row of whole blocks, so it must check against the count. */
    wh_kernel *kernel;
    uint64_t threads_per_item; /* 0 means 1 */
    uint32_t block;            /* 0 means 256, or the kernel's limit if that is less */
    uint32_t shared_bytes;

    /* Queues any work for a chunk on `chunk->stream`. A failure ends the run, with its status. */
    wh_status (*queue)(void *data, const wh_chunk *chunk);

    /* Optional. Called when a chunk's results are in host memory, with the items finished so far.
     * Returning false before the end gives WH_ERROR_CANCELLED. */
    bool (*progress)(void *data, uint64_t done, uint64_t items);
    void *data;
} wh_pipeline_job;

/* Blocks until the stream's earlier work and then the job are done. However it ends, nothing is
 * left running, and `*done`, if wanted, receives the number of items finished. Chunks that were
 * queued are seen through, so unless the device failed, all later items are as they were.
 *
 * Its buffers are kept for the next run. A pipeline runs one job at a time; a second gives
 * WH_ERROR_STATE. */
WH_API WH_MUST_USE wh_status wh_pipeline_run(wh_pipeline *pipeline, const wh_pipeline_job *job,
                                             uint64_t *done);

#endif
