/* One run. Chunks pass these marks in order, and at most `depth` lie between the first and last:
 *
 *     queued      its upload, work and download are on the three streams
 *     landed      the device is done with it
 *     finished    its results are in the caller's memory
 *
 * A berth is used again only once the host has seen its chunk land, so no stream ever waits for an
 * earlier chunk on another. */
#include "base/wait.h"
#include "pipeline/crew.h"
#include "pipeline/pipeline.h"

#include <inttypes.h>
#include <stdlib.h>

enum { USUAL_BLOCK = 256 };

typedef struct flow {
    whi_crew crew;
    const wh_pipeline *pipeline;
    const whi_plan *plan;
    const wh_pipeline_job *job;
    wh_arg *args;
    uint64_t queued, landed, finished;
    uint64_t goal; /* all the chunks, until something stops the run */
    whi_error failure;
    bool is_cancelled;
} flow;

static wh_status copy_lanes(const flow *self, whi_way way, uint64_t chunk)
{
    const whi_plan *plan = self->plan;
    for (const whi_lane *lane = plan->lanes; lane < plan->lanes + plan->lane_count; lane++) {
        if (!lane->goes[way])
            continue;
        const whi_berth *berth = &lane->berths[chunk % plan->depth];
        wh_region device = {.memory = wh_at(berth->device, 0)}, host = {0};
        if (lane->is_staged)
            host.memory = wh_at(berth->pinned[way], 0);
        else
            host.host = whi_lane_host(plan, lane, chunk);
        WHI_TRY(wh_copy_box(self->pipeline->copies[way],
                            WH_OPTIONS(wh_copy_options, .to = way == WHI_UP ? device : host,
                                       .from = way == WHI_UP ? host : device,
                                       .width_bytes = whi_lane_bytes(plan, lane, chunk),
                                       .mode = WH_COPY_BORROWING)));
    }
    return WH_OK;
}

/* A number with no width fits any integer parameter, but counts as 8 bytes in PTX or a cubin. */
static wh_arg number_for(const wh_kernel *kernel, size_t index, uint64_t number)
{
    const wh_kernel_info *info = kernel ? wh_kernel_describe(kernel) : NULL;
    bool is_narrow = info && (int64_t)index < info->param_count &&
                     info->params[index].kind == WH_PARAM_UNKNOWN &&
                     info->params[index].size == sizeof(int32_t) && number <= INT32_MAX;
    return (wh_arg){WH_ARG_UNSIGNED, is_narrow ? sizeof(int32_t) : 0, {.u = number}};
}

static wh_chunk describe(const flow *self, uint64_t index)
{
    const whi_plan *plan = self->plan;
    const wh_pipeline_job *job = self->job;
    wh_chunk chunk = {self->pipeline->compute, whi_items_before(plan, index),
                      whi_items_in(plan, index), self->args, job->arg_count};
    for (size_t i = 0; i < job->arg_count; i++) {
        wh_pipe_role role = job->args[i].role;
        self->args[i] =
            role == WH_PIPE_COUNT || role == WH_PIPE_OFFSET
                ? number_for(job->kernel, i, role == WH_PIPE_COUNT ? chunk.count : chunk.offset)
                : job->args[i].value;
    }
    for (const whi_lane *lane = plan->lanes; lane < plan->lanes + plan->lane_count; lane++)
        self->args[lane->arg] = wh_arg_buffer(lane->berths[index % plan->depth].device);
    return chunk;
}

static wh_status launch(const wh_pipeline_job *job, const wh_chunk *chunk)
{
    uint64_t threads = 0, most = wh_kernel_describe(job->kernel)->max_threads_per_block;
    uint32_t block = job->block ? job->block : (uint32_t)whi_min(USUAL_BLOCK, most);
    if (__builtin_mul_overflow(chunk->count, whi_max(job->threads_per_item, 1), &threads) ||
        threads / block >= UINT32_MAX)
        return whi_fail(WH_ERROR_RANGE, "%" PRIu64 " threads for each of %" PRIu64 " are too many",
                        job->threads_per_item, chunk->count);
    wh_launch_options shape = wh_cover(threads, block);
    shape.shared_bytes = job->shared_bytes;
    return wh_kernel_launch(job->kernel, chunk->stream, &shape, chunk->args, chunk->arg_count);
}

static wh_status hand_over(wh_stream *from, wh_event *event, wh_stream *to)
{
    WHI_TRY(wh_event_record(event, from));
    return wh_stream_wait(to, event);
}

static wh_status queue(const flow *self, uint64_t index)
{
    const wh_pipeline *line = self->pipeline;
    const wh_pipeline_job *job = self->job;
    wh_chunk chunk = describe(self, index);
    WHI_TRY(copy_lanes(self, WHI_UP, index));
    WHI_TRY(hand_over(line->copies[WHI_UP], line->uploaded, line->compute));
    WHI_TRY(job->kernel ? launch(job, &chunk) : job->queue(job->data, &chunk));
    WHI_TRY(hand_over(line->compute, line->computed, line->copies[WHI_DOWN]));
    WHI_TRY(copy_lanes(self, WHI_DOWN, index));
    return wh_event_record(line->landed[index % self->plan->depth], line->copies[WHI_DOWN]);
}

/* If `status` is a failure, ends the run once the first `chunks` are finished. */
static bool stops(flow *self, wh_status status, uint64_t chunks)
{
    if (status != WH_OK) {
        whi_error_keep(&self->failure, status);
        self->goal = chunks;
    }
    return status != WH_OK;
}

static wh_event *next_to_land(const flow *self)
{
    return self->pipeline->landed[self->landed % self->plan->depth];
}

static void collect_landed(flow *self)
{
    for (bool has_landed; self->landed < whi_min(self->queued, self->goal); self->landed++)
        if (stops(self, wh_event_query(next_to_land(self), &has_landed), self->landed) ||
            !has_landed)
            break;
    whi_crew_open(&self->crew, WHI_DOWN, self->landed);
    whi_crew_open(&self->crew, WHI_UP, whi_min(self->landed + self->plan->depth, self->goal));
}

static void report_finished(flow *self)
{
    const wh_pipeline_job *job = self->job;
    while (whi_crew_has_moved(&self->crew, WHI_DOWN, self->finished)) {
        uint64_t done = whi_items_before(self->plan, ++self->finished);
        if (job->progress && !self->is_cancelled && self->failure.status == WH_OK &&
            !job->progress(job->data, done, job->items) && done < job->items) {
            self->is_cancelled = true;
            self->goal = self->queued;
        }
    }
}

static void queue_ready(flow *self)
{
    while (self->queued < whi_min(self->finished + self->plan->depth, self->goal) &&
           whi_crew_has_moved(&self->crew, WHI_UP, self->queued) &&
           !stops(self, queue(self, self->queued), self->queued))
        self->queued++;
}

/* Does all that needs no waiting, and says whether more is to come. */
static bool advance(void *data)
{
    flow *self = data;
    collect_landed(self);
    report_finished(self);
    queue_ready(self);
    return self->finished < self->goal;
}

/* The caller's memory must not be left in use, so an interruption only stops later chunks. */
static void await_landing(flow *self)
{
    bool is_stopping = self->is_cancelled || self->failure.status != WH_OK;
    if (is_stopping)
        whi_interrupts_hold();
    wh_status status = wh_event_synchronize(next_to_land(self));
    if (is_stopping)
        whi_interrupts_allow();
    stops(self, status, status == WH_ERROR_INTERRUPTED ? self->queued : self->landed);
}

/* A chunk that failed may have queued a part of itself. */
static void await_streams(flow *self)
{
    const wh_pipeline *line = self->pipeline;
    whi_interrupts_hold();
    whi_error_keep(&self->failure, wh_stream_synchronize(line->copies[WHI_UP]));
    whi_error_keep(&self->failure, wh_stream_synchronize(line->compute));
    whi_error_keep(&self->failure, wh_stream_synchronize(line->copies[WHI_DOWN]));
    whi_interrupts_allow();
}

wh_status whi_pipeline_flow(wh_pipeline *pipeline, const wh_pipeline_job *job, uint64_t *done)
{
    const whi_plan *plan = &pipeline->plan;
    flow self = {.pipeline = pipeline, .plan = plan, .job = job, .goal = plan->chunk_count};
    self.args = calloc(job->arg_count, sizeof *self.args);
    if (!self.args)
        return whi_out_of_memory();
    whi_crew_init(&self.crew, plan, advance, &self);
    while (advance(&self)) {
        if (whi_crew_has_work(&self.crew))
            whi_crew_work(&self.crew);
        else if (self.landed < self.queued)
            await_landing(&self);
    }
    await_streams(&self);
    free(self.args);
    *done = whi_items_before(plan, self.finished);
    if (self.is_cancelled && self.failure.status == WH_OK)
        return whi_fail(WH_ERROR_CANCELLED, "cancelled after %" PRIu64 " of %" PRIu64 " items",
                        *done, job->items);
    return whi_error_take(&self.failure);
}
