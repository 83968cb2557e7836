#include "core/submit.h"

#include "core/buffer.h"
#include "core/context.h"
#include "core/event.h"
#include "core/graph.h"

/* Wherry's whole share of a launch is a few hundred instructions, so each call on the way counts.
 */
#define ON_LAUNCH_PATH __attribute__((always_inline)) static inline

wh_status whi_op_issue(wh_context *context, void *native_stream, const whi_op *op)
{
    const whi_backend *backend = context->backend;
    switch (op->kind) {
    case WHI_OP_LAUNCH:
        return backend->launch(native_stream, &op->as.launch.native);
    case WHI_OP_COPY:
        return backend->copy(native_stream, &op->as.copy.native);
    case WHI_OP_STAGED_COPY:
        return whi_staging_copy(context, native_stream, &op->as.copy.native);
    case WHI_OP_FILL:
        return backend->fill(native_stream, &op->as.fill.native);
    case WHI_OP_CALL:
        return backend->stream_call(native_stream, op->as.call.run, op->as.call.shared);
    case WHI_OP_GRAPH:
        return whi_graph_issue(op->as.graph, native_stream);
    case WHI_OP_NATIVE:
        return op->as.native.issue(op->as.native.data, native_stream);
    default:
        return WH_OK;
    }
}

__attribute__((noinline)) static void note_copy(whi_timeline *timeline, const whi_op *op,
                                                uint64_t before, uint64_t tick)
{
    const whi_copy *copy = &op->as.copy.native;
    bool is_done = copy->mode == WH_COPY_BLOCKING || copy->to.space == WHI_SPACE_ORDINARY ||
                   (copy->mode == WH_COPY_HOST_DONE && whi_side_is_host(&copy->to));
    /* Ticks in between belong to other threads, whose work may have come after the copy. */
    if (is_done || copy->mode == WH_COPY_HOST_DONE)
        whi_timeline_reached(timeline, is_done && tick == before + 1 ? tick : before);
    /* So that a free that waits for this copy does not wait for the work behind it too. */
    if (!is_done && op->writes_host) {
        whi_order_lock();
        whi_timeline_want_marker(timeline);
        whi_order_unlock();
    }
}

typedef struct linked_op {
    wh_context *context;
    const whi_op *op;
} linked_op;

static wh_status issue_linked(void *data, void *native_stream)
{
    const linked_op *linked = data;
    return whi_op_issue(linked->context, native_stream, linked->op);
}

static wh_status link_in(wh_stream *stream, const whi_op *op, const wh_order *order, wh_event *done)
{
    void *after[WHI_MOST_LINKS];
    for (size_t i = 0; i < order->after_count; i++)
        after[i] = order->after[i]->native;
    whi_links links = {after, order->after_count, done ? done->native : NULL};
    return stream->context->backend->stream_link(stream->native, &links, issue_linked,
                                                 &(linked_op){stream->context, op});
}

ON_LAUNCH_PATH wh_status issue(wh_stream *stream, const whi_op *op)
{
    return op->kind == WHI_OP_LAUNCH
               ? stream->context->backend->launch(stream->native, &op->as.launch.native)
               : whi_op_issue(stream->context, stream->native, op);
}

/* With an `order` the back end links it in, and `done`, if given, becomes the operation's end. */
ON_LAUNCH_PATH wh_status queue(wh_stream *stream, const whi_op *op, const wh_order *order,
                               wh_event *done)
{
    whi_timeline *timeline = stream->timeline;
    WHI_TRY(whi_timeline_prepare(timeline));
    uint64_t before = timeline->queued;
    wh_status status =
        WHI_ACT(order ? link_in(stream, op, order, done) : issue(stream, op), WHI_ACT_OPERATION,
                .stream = stream, .op = op, .order = order, .event = done);
    /* An operation that fails may have queued a part of itself. */
    uint64_t tick = whi_timeline_tick(timeline);
    bool runs_kernels = op->kind == WHI_OP_LAUNCH || op->kind == WHI_OP_GRAPH;
    if (op->writes_host || (runs_kernels && whi_open_host_buffers)) {
        atomic_store_explicit(&stream->context->has_host_writers, true, memory_order_relaxed);
        timeline->last_host_write = tick;
    }
    if (done)
        done->record.point = (whi_point){timeline, stream->is_out_of_order ? 0
                                                   : tick == before + 1    ? tick
                                                                           : before};
    if (status == WH_OK && !stream->is_out_of_order &&
        (op->kind == WHI_OP_COPY || op->kind == WHI_OP_STAGED_COPY))
        note_copy(timeline, op, before, tick);
    return status;
}

ON_LAUNCH_PATH wh_status queue_or_record(wh_stream *stream, const whi_op *op, bool *queued)
{
    bool recorded = false;
    if (op->kind != WHI_OP_NOTHING && stream->capture)
        WHI_TRY(whi_capture_record(stream, op, &recorded));
    if (op->kind != WHI_OP_NOTHING && !recorded)
        WHI_TRY(queue(stream, op, NULL, NULL));
    if (queued)
        *queued = true;
    return WH_OK;
}

static wh_status submit_between_events(wh_stream *stream, const whi_op *op, const wh_order *order,
                                       wh_event *done, bool *queued)
{
    for (size_t i = 0; i < order->after_count; i++)
        WHI_TRY(wh_stream_wait(stream, order->after[i]));
    WHI_TRY(queue_or_record(stream, op, queued));
    return done ? wh_event_record(done, stream) : WH_OK;
}

static wh_status submit_linked(wh_stream *stream, const whi_op *op, const wh_order *order,
                               wh_event *done, bool *queued)
{
    WHI_TRY(queue(stream, op, order, done));
    if (queued)
        *queued = true;
    return WH_OK;
}

static bool can_link(const wh_stream *stream, const wh_order *order)
{
    bool can = stream->context->backend->stream_link && !stream->capture &&
               order->after_count <= WHI_MOST_LINKS;
    for (size_t i = 0; can && i < order->after_count; i++)
        can = order->after[i] && whi_event_is_plain(order->after[i], stream->context);
    return can;
}

__attribute__((noinline)) static wh_status submit_in_order(wh_stream *stream, const whi_op *op,
                                                           const wh_order *order, bool *queued)
{
    if (order->after_count && !order->after)
        return whi_fail(WH_ERROR_VALUE, "wh_order has an after_count of %zu, but no events",
                        order->after_count);
    wh_event *done = NULL;
    if (order->done)
        WHI_TRY(wh_event_create(stream->context, NULL, &done));
    wh_status status = (can_link(stream, order) ? submit_linked : submit_between_events)(
        stream, op, order, done, queued);
    if (status == WH_OK && done)
        *order->done = done;
    else
        wh_event_release(done);
    return status;
}

ON_LAUNCH_PATH wh_status submit(wh_stream *stream, const whi_op *op, const wh_order *order,
                                bool *queued)
{
    return order ? submit_in_order(stream, op, order, queued) : queue_or_record(stream, op, queued);
}

/* A launch can need memory, for its threads' stacks or for the kernel's own code, and an OpenCL
 * driver allocates a buffer at its first use. */
__attribute__((cold, noinline)) static wh_status make_room(wh_stream *stream, const whi_op *op,
                                                           const wh_order *order, bool *queued)
{
    /* These may have queued something that must not run twice. */
    if (op->kind == WHI_OP_GRAPH || op->kind == WHI_OP_CALL || *queued)
        return WH_ERROR_MEMORY;
    whi_buffers_trim(stream->context);
    return submit(stream, op, order, queued);
}

wh_status whi_submit(wh_stream *stream, const whi_op *op, const wh_order *order, bool *queued)
{
    bool own = false;
    queued = queued ? queued : &own;
    wh_status status = submit(stream, op, order, queued);
    return status == WH_ERROR_MEMORY ? make_room(stream, op, order, queued) : status;
}
