#include "pipeline/plan.h"

#include <inttypes.h>
#include <stdlib.h>

/* A chunk must outlast the calls that queue it. Staged ones wait longer for those, between the
 * leader's pieces, and yet must stay small enough for the processor's cache. */
static const uint64_t least_chunk_bytes = 4 * WHI_MIB, most_chunk_bytes = 64 * WHI_MIB;
static const uint64_t staged_chunk_bytes = 8 * WHI_MIB;
/* The first upload and the last download overlap with nothing, so they should be a small part. */
static const uint64_t fewest_chunks = 16;

static bool is_data(wh_pipe_role role)
{
    return role == WH_PIPE_IN || role == WH_PIPE_OUT || role == WH_PIPE_IN_OUT;
}

static uint64_t whole_bytes(const whi_plan *plan, const whi_lane *lane)
{
    return (plan->items + lane->overlap) * lane->item_bytes;
}

static wh_status check_arg(const wh_pipe_arg *arg, size_t number, uint64_t items)
{
    if ((unsigned)arg->role > WH_PIPE_OFFSET)
        return whi_fail(WH_ERROR_VALUE, "argument %zu has no role %d", number, (int)arg->role);
    if (arg->overlap && arg->role != WH_PIPE_IN)
        return whi_fail(WH_ERROR_VALUE, "argument %zu has an overlap, which only an input can have",
                        number);
    if (!is_data(arg->role))
        return WH_OK;
    if (!arg->item_bytes)
        return whi_fail(WH_ERROR_VALUE, "argument %zu has items of 0 bytes", number);
    if (!arg->host && items)
        return whi_fail(WH_ERROR_VALUE, "the host memory of argument %zu is NULL", number);
    uint64_t end = 0;
    if (__builtin_add_overflow(items, arg->overlap, &end) ||
        __builtin_mul_overflow(end, arg->item_bytes, &end) ||
        __builtin_add_overflow(end, (uintptr_t)arg->host, &end) || end > INT64_MAX)
        return whi_fail(WH_ERROR_VALUE, "argument %zu runs past the end of the address space",
                        number);
    return WH_OK;
}

/* Whether the device copies all of a buffer's host memory in the background, at full speed. */
static bool is_pinned_for(wh_context *context, const wh_buffer *buffer)
{
    wh_backend backend = wh_device_describe(wh_context_device(context))->backend;
    wh_context *home = wh_buffer_context(buffer);
    if (backend == WH_BACKEND_OPENCL)
        return home == context && wh_buffer_kind(buffer) != WH_MEMORY_REGISTERED;
    return wh_device_describe(wh_context_device(home))->backend == backend;
}

static wh_status choose_route(wh_context *context, whi_lane *lane, uint64_t size)
{
    wh_ptr place;
    lane->is_staged = !wh_device_describe(wh_context_device(context))->shares_host_memory;
    if (wh_buffer_find((uintptr_t)lane->host, &place) != WH_OK)
        return WH_OK;
    bool is_host = wh_buffer_host(place.buffer) != NULL;
    bool fits = size <= wh_buffer_size(place.buffer) - place.offset;
    /* Only the start of the data may have been registered. */
    bool may_run_on = wh_buffer_kind(place.buffer) == WH_MEMORY_REGISTERED;
    if (fits && is_pinned_for(context, place.buffer))
        lane->is_staged = false;
    wh_buffer_release(place.buffer);
    if (!is_host)
        return whi_fail(WH_ERROR_VALUE, "argument %zu is device memory, not host memory",
                        lane->arg + 1);
    if (!fits && !may_run_on)
        return whi_fail(WH_ERROR_VALUE, "the %" PRIu64 " bytes of argument %zu run past its buffer",
                        size, lane->arg + 1);
    return WH_OK;
}

/* A chunk is downloaded while later ones are uploaded, so it may overwrite only its own input. */
static wh_status check_apart(const whi_plan *plan, whi_lane *a, whi_lane *b)
{
    uintptr_t a_start = (uintptr_t)a->host, b_start = (uintptr_t)b->host;
    unsigned writers = a->goes[WHI_DOWN] + b->goes[WHI_DOWN];
    if (!writers || a_start >= b_start + whole_bytes(plan, b) ||
        b_start >= a_start + whole_bytes(plan, a))
        return WH_OK;
    a->is_alone = b->is_alone = false;
    if (writers == 1 && a_start == b_start && a->item_bytes == b->item_bytes && !a->overlap &&
        !b->overlap)
        return WH_OK;
    return whi_fail(WH_ERROR_VALUE, "arguments %zu and %zu overlap in memory, and %s written",
                    a->arg + 1, b->arg + 1, writers == 1 ? "one is" : "both are");
}

static wh_status add_lane(wh_context *context, whi_plan *plan, const wh_pipe_arg *arg, size_t index)
{
    whi_lane *lane = &plan->lanes[plan->lane_count++];
    *lane = (whi_lane){.arg = index,
                       .host = (char *)arg->host,
                       .item_bytes = arg->item_bytes,
                       .overlap = arg->overlap,
                       .goes = {arg->role != WH_PIPE_OUT, arg->role != WH_PIPE_IN},
                       .is_alone = true};
    if (!plan->items)
        return WH_OK;
    for (whi_lane *earlier = plan->lanes; earlier < lane; earlier++)
        WHI_TRY(check_apart(plan, earlier, lane));
    return choose_route(context, lane, whole_bytes(plan, lane));
}

static uint64_t choose_chunk_items(const whi_plan *plan, uint64_t chunk_bytes)
{
    /* So that chunks start on cache lines wherever the data does, and are whole blocks. */
    enum { ROUND_NUMBER = 1024 };
    uint64_t item_bytes = 0, overlap_bytes = 0, least = least_chunk_bytes, most = most_chunk_bytes;
    for (const whi_lane *lane = plan->lanes; lane < plan->lanes + plan->lane_count; lane++) {
        item_bytes += lane->item_bytes;
        overlap_bytes += lane->overlap * lane->item_bytes;
        if (lane->is_staged)
            least = most = staged_chunk_bytes;
    }
    item_bytes = whi_max(item_bytes, 1);
    uint64_t items = 0;
    if (chunk_bytes) {
        items = (chunk_bytes - whi_min(overlap_bytes, chunk_bytes)) / item_bytes;
    } else {
        items = whi_max(plan->items / fewest_chunks, least / item_bytes);
        /* An overlap is uploaded with every chunk, and should not outweigh it. */
        items = whi_max(whi_min(items, most / item_bytes), overlap_bytes / item_bytes);
    }
    return items > ROUND_NUMBER && items < plan->items ? items - items % ROUND_NUMBER : items;
}

wh_status whi_plan_make(wh_context *context, const wh_pipeline_options *options,
                        const wh_pipeline_job *job, whi_plan *plan)
{
    *plan = (whi_plan){.items = job->items};
    if (!job->kernel == !job->queue)
        return whi_fail(WH_ERROR_VALUE, "a job needs exactly one of a kernel and a queue function");
    size_t lanes = 0;
    for (size_t i = 0; job->args && i < job->arg_count; i++) {
        WHI_TRY(check_arg(&job->args[i], i + 1, job->items));
        lanes += is_data(job->args[i].role);
    }
    if (!lanes)
        return whi_fail(WH_ERROR_VALUE, "a job needs at least one input or output");
    plan->lanes = calloc(lanes, sizeof *plan->lanes);
    if (!plan->lanes)
        return whi_out_of_memory();
    for (size_t i = 0; i < job->arg_count; i++)
        if (is_data(job->args[i].role))
            WHI_TRY(add_lane(context, plan, &job->args[i], i));
    uint64_t wanted =
        job->chunk_items ? job->chunk_items : choose_chunk_items(plan, options->chunk_bytes);
    plan->chunk_items = whi_max(whi_min(wanted, plan->items), 1);
    plan->chunk_count = whi_divide_up(plan->items, plan->chunk_items);
    plan->depth = (unsigned)whi_min(options->depth, plan->chunk_count);
    return WH_OK;
}
