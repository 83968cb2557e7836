/* The pipeline object, and the buffers that it keeps from run to run. */
#include "pipeline/pipeline.h"

#include <stdlib.h>
#include <string.h>
#include <wherry/native.h>

enum { USUAL_DEPTH = 4 };

static void drop_plan(whi_plan *plan)
{
    for (size_t i = 0; i < plan->lane_count; i++) {
        whi_berth *berths = plan->lanes[i].berths;
        for (whi_berth *berth = berths; berth < berths + WHI_MOST_DEPTH; berth++) {
            wh_buffer_release(berth->device);
            wh_buffer_release(berth->pinned[WHI_UP]);
            wh_buffer_release(berth->pinned[WHI_DOWN]);
        }
    }
    free(plan->lanes);
    *plan = (whi_plan){0};
}

static wh_status equip(wh_pipeline *self)
{
    wh_context *context = wh_stream_context(self->compute);
    const wh_event_options *untimed = WH_OPTIONS(wh_event_options, .flags = WH_EVENT_UNTIMED);
    WHI_TRY(wh_stream_create(context, NULL, &self->copies[WHI_UP]));
    WHI_TRY(wh_stream_create(context, NULL, &self->copies[WHI_DOWN]));
    WHI_TRY(wh_event_create(context, untimed, &self->uploaded));
    WHI_TRY(wh_event_create(context, untimed, &self->computed));
    for (unsigned i = 0; i < self->options.depth; i++)
        WHI_TRY(wh_event_create(context, untimed, &self->landed[i]));
    return WH_OK;
}

wh_status wh_pipeline_create(wh_stream *stream, const wh_pipeline_options *given,
                             wh_pipeline **pipeline)
{
    WHI_REQUIRE(pipeline);
    *pipeline = NULL;
    WHI_REQUIRE(stream);
    wh_pipeline_options options;
    WHI_TRY(WHI_READ_OPTIONS(wh_pipeline_options, &options, given));
    if (options.depth > WHI_MOST_DEPTH)
        return whi_fail(WH_ERROR_VALUE, "a pipeline's depth is at most %d, not %u", WHI_MOST_DEPTH,
                        options.depth);
    options.depth = options.depth ? options.depth : USUAL_DEPTH;
    wh_pipeline *self = malloc(sizeof *self);
    if (!self)
        return whi_out_of_memory();
    *self = (wh_pipeline){.references = 1, .options = options, .compute = wh_stream_retain(stream)};
    wh_status status = equip(self);
    if (status == WH_OK)
        *pipeline = self;
    else
        wh_pipeline_release(self);
    return status;
}

wh_pipeline *wh_pipeline_retain(wh_pipeline *pipeline)
{
    if (pipeline)
        pipeline->references++;
    return pipeline;
}

void wh_pipeline_release(wh_pipeline *pipeline)
{
    if (!pipeline || --pipeline->references)
        return;
    drop_plan(&pipeline->plan);
    for (unsigned i = 0; i < WHI_MOST_DEPTH; i++)
        wh_event_release(pipeline->landed[i]);
    wh_event_release(pipeline->uploaded);
    wh_event_release(pipeline->computed);
    wh_stream_release(pipeline->copies[WHI_UP]);
    wh_stream_release(pipeline->copies[WHI_DOWN]);
    wh_stream_release(pipeline->compute);
    free(pipeline);
}

static bool is_staged(const whi_lane *lane, whi_way way)
{
    return lane->is_staged && lane->goes[way];
}

/* Buffers are taken over all together or not at all, so that they never add up over runs. */
static bool can_take_over(const whi_plan *plan, const whi_plan *old)
{
    bool can = plan->lane_count == old->lane_count;
    for (size_t i = 0; can && i < plan->lane_count; i++) {
        const whi_lane *lane = &plan->lanes[i];
        const whi_berth *last = &old->lanes[i].berths[plan->depth - 1];
        can = wh_buffer_size(last->device) >= whi_lane_bytes(plan, lane, 0) &&
              (last->pinned[WHI_UP] || !is_staged(lane, WHI_UP)) &&
              (last->pinned[WHI_DOWN] || !is_staged(lane, WHI_DOWN));
    }
    return can;
}

static wh_status allocate(wh_context *context, const whi_plan *plan, whi_lane *lane)
{
    const wh_buffer_options *pinned = WH_OPTIONS(wh_buffer_options, .kind = WH_MEMORY_PINNED);
    uint64_t size = whi_lane_bytes(plan, lane, 0);
    for (whi_berth *berth = lane->berths; berth < lane->berths + plan->depth; berth++) {
        WHI_TRY(wh_buffer_create(context, size, NULL, &berth->device));
        for (whi_way way = 0; way < WHI_WAYS; way++)
            if (is_staged(lane, way))
                WHI_TRY(wh_buffer_create(context, size, pinned, &berth->pinned[way]));
    }
    return WH_OK;
}

/* Makes `plan` the pipeline's own, with buffers, and leaves what is to be dropped in its place. */
static wh_status adopt(wh_pipeline *self, whi_plan *plan)
{
    if (can_take_over(plan, &self->plan)) {
        for (size_t i = 0; i < plan->lane_count; i++)
            memcpy(plan->lanes[i].berths, self->plan.lanes[i].berths, sizeof plan->lanes->berths);
        free(self->plan.lanes);
    } else {
        drop_plan(&self->plan);
        for (size_t i = 0; i < plan->lane_count; i++)
            WHI_TRY(allocate(wh_stream_context(self->compute), plan, &plan->lanes[i]));
    }
    self->plan = *plan;
    *plan = (whi_plan){0};
    return WH_OK;
}

/* An earlier run's results would hide from the checker what this one fails to write. */
static void tell_checker(const whi_plan *plan, const wh_pipeline_job *job)
{
    for (const whi_lane *lane = plan->lanes; lane < plan->lanes + plan->lane_count; lane++)
        for (unsigned i = 0; i < plan->depth; i++)
            wh_buffer_hint(lane->berths[i].device, job->args[lane->arg].dtype, WH_HINT_UNWRITTEN);
}

static wh_status plan_and_run(wh_pipeline *self, const wh_pipeline_job *job, whi_plan *plan,
                              uint64_t *done)
{
    WHI_TRY(whi_plan_make(wh_stream_context(self->compute), &self->options, job, plan));
    /* Earlier work may still be writing the inputs, or reading the outputs. */
    WHI_TRY(wh_stream_synchronize(self->compute));
    if (!job->items)
        return WH_OK;
    WHI_TRY(adopt(self, plan));
    tell_checker(&self->plan, job);
    return whi_pipeline_flow(self, job, done);
}

wh_status wh_pipeline_run(wh_pipeline *pipeline, const wh_pipeline_job *job, uint64_t *done)
{
    uint64_t unwanted;
    done = done ? done : &unwanted;
    *done = 0;
    WHI_REQUIRE(pipeline);
    WHI_REQUIRE(job);
    wh_pipeline_job resized;
    WHI_TRY(WHI_READ_OPTIONS(wh_pipeline_job, &resized, job));
    if (atomic_exchange(&pipeline->is_running, true))
        return whi_fail(WH_ERROR_STATE, "the pipeline is already running a job");
    whi_plan plan;
    wh_status status = plan_and_run(pipeline, &resized, &plan, done);
    drop_plan(&plan);
    pipeline->is_running = false;
    return status;
}
