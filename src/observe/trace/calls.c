#include "observe/trace/calls.h"

#include "base/util.h"
#include "core/buffer.h"
#include "core/context.h"
#include "core/module.h"

#include <sys/syscall.h>
#include <unistd.h>

bool whi_trace_shows(const whi_act *act)
{
    return act->kind == WHI_ACT_OPERATION ||
           (act->kind >= WHI_ACT_RECORD && act->kind <= WHI_ACT_AWAIT_HOST_WRITES);
}

void whi_trace_operation_begin(whi_trace *trace, const whi_act *act, whi_traced_call *call)
{
    const whi_op *op = act->op;
    bool is_empty =
        op->kind == WHI_OP_NOTHING || (op->kind == WHI_OP_GRAPH && !wh_graph_size(op->as.graph));
    call->stream = is_empty ? NULL : whi_traced_stream_of(trace, act->stream);
    if (!call->stream)
        return;
    if (!call->stream->stopwatches->are_cheap)
        call->pending.likeness = whi_likeness(op, call->site);
    call->wants_stopwatch =
        whi_traced_stream_must_time(trace, call->stream, call->time.start, &call->pending) ||
        op->kind == WHI_OP_CALL || op->kind == WHI_OP_NATIVE;
    if (op->kind == WHI_OP_LAUNCH)
        call->timed = trace->last_timed == call->stream ? WHI_TIMED_NEXT_LAUNCH : WHI_TIMED_LAUNCH;
    else if (op->kind == WHI_OP_STAGED_COPY || op->kind == WHI_OP_CALL)
        call->timed = WHI_TIMED_ANYTHING;
    else
        call->timed = WHI_TIMED_COMMANDS;
    trace->last_timed = NULL;
}

static whi_lane *open_thread_lane(whi_trace *trace)
{
    return syscall(SYS_gettid) == getpid()
               ? whi_chart_open_lane(&trace->chart, WHI_LANE_THREAD, "main thread")
               : whi_chart_open_lane(&trace->chart, WHI_LANE_THREAD, "thread %u",
                                     ++trace->thread_count);
}

static whi_series *book(whi_trace *trace, whi_traced_thread *thread, const whi_traced_call *call,
                        whi_work kind, const char *name, uint64_t bytes)
{
    whi_series *series = whi_tally_find(&trace->tally, kind, call->site, name);
    series->totals.count++;
    series->totals.bytes += bytes;
    series->totals.host_time += call->time.end - call->time.start;
    if (!thread->lane)
        thread->lane = open_thread_lane(trace);
    if (call->is_outermost)
        whi_chart_add(&trace->chart, thread->lane,
                      (whi_slice){call->time.start, call->time.end,
                                  .amount = whi_work_is_queued(kind) ? 0 : bytes,
                                  .link = call->pending.link,
                                  .series = (uint16_t)(series - trace->tally.series)});
    return series;
}

static whi_work kind_of(const whi_op *op)
{
    static const whi_work kinds[] = {[WHI_OP_LAUNCH] = WHI_WORK_KERNEL,
                                     [WHI_OP_FILL] = WHI_WORK_FILL,
                                     [WHI_OP_CALL] = WHI_WORK_CALLBACK,
                                     [WHI_OP_GRAPH] = WHI_WORK_GRAPH,
                                     [WHI_OP_NATIVE] = WHI_WORK_COMMAND};
    if (op->kind != WHI_OP_COPY && op->kind != WHI_OP_STAGED_COPY)
        return kinds[op->kind];
    bool from_host = whi_side_is_host(&op->as.copy.native.from);
    return from_host == whi_side_is_host(&op->as.copy.native.to) ? WHI_WORK_COPY
           : from_host                                           ? WHI_WORK_UPLOAD
                                                                 : WHI_WORK_DOWNLOAD;
}

static void measure_launch(const whi_launch *launch, whi_pending *pending)
{
    const wh_range *range = launch->range;
    uint64_t block = range ? 1 : (uint64_t)launch->block.x * launch->block.y * launch->block.z;
    pending->amount = range ? 1 : block * launch->grid.x * launch->grid.y * launch->grid.z;
    for (uint32_t i = 0; range && i < range->dimensions; i++) {
        pending->amount *= range->global[i];
        block *= range->local[i];
    }
    pending->block = (uint16_t)block;
}

static void end_operation(whi_trace *trace, whi_traced_thread *thread, const whi_act *act,
                          whi_traced_call *call)
{
    const whi_op *op = act->op;
    whi_pending *pending = &call->pending;
    whi_work kind = kind_of(op);
    bool is_done = false;
    if (kind == WHI_WORK_KERNEL) {
        measure_launch(&op->as.launch.native, pending);
    } else if (whi_work_is_copy(kind)) {
        const whi_copy *copy = &op->as.copy.native;
        pending->amount = whi_copy_bytes(copy);
        is_done = copy->mode == WH_COPY_BLOCKING || copy->to.space == WHI_SPACE_ORDINARY;
    } else if (kind == WHI_WORK_FILL) {
        const whi_fill *fill = &op->as.fill.native;
        pending->amount = fill->count * fill->rows * fill->pattern_size;
    }
    pending->link = (uint32_t)++trace->operations;
    whi_series *series = kind == WHI_WORK_KERNEL
                             ? book(trace, thread, call, kind, op->as.launch.kernel->name, 0)
                             : book(trace, thread, call, kind, "", pending->amount);
    pending->series = (uint16_t)(series - trace->tally.series);
    pending->earliest = pending->stopwatch || is_done ? call->time.start : call->time.end;
    whi_traced_stream_push(trace, call->stream, pending);
    if (is_done && !call->stream->is_out_of_order)
        whi_traced_stream_idle(call->stream, call->time.start, call->time.end);
    trace->last_timed = pending->stopwatch ? call->stream : NULL;
    whi_habits_operation(&trace->habits, &thread->routine, series, call->stream, op, call->time);
}

/* A question is not shown, since a program may ask it a million times. */
static void end_wait(whi_trace *trace, whi_traced_thread *thread, const whi_act *act,
                     const whi_traced_call *call)
{
    enum { LEAST_REAL_WAIT = 5000 };
    static const char *const names[] = {"for a stream", "for an event", "for the device",
                                        "for writes to host memory"};
    bool is_for_all = act->kind == WHI_ACT_AWAIT_STREAM || act->kind == WHI_ACT_AWAIT_CONTEXT;
    if (act->kind == WHI_ACT_AWAIT_HOST_WRITES &&
        call->time.end - call->time.start < LEAST_REAL_WAIT)
        return;
    whi_series *series = act->done ? NULL
                                   : book(trace, thread, call, WHI_WORK_WAIT,
                                          names[act->kind - WHI_ACT_AWAIT_STREAM], 0);
    whi_habits_wait(&thread->routine, is_for_all ? series : NULL, call->time);
    if (!is_for_all || act->status != WH_OK || (act->done && !*act->done))
        return;
    for (whi_traced_stream *each = trace->streams; each; each = each->next)
        if (act->stream ? each == act->stream->traced : each->context == act->context)
            whi_traced_stream_idle(each, call->time.start, call->time.end);
}

static bool is_pinned(const wh_buffer *buffer)
{
    return buffer->kind != WH_MEMORY_DEVICE && buffer->kind != WH_MEMORY_MANAGED;
}

static void change_level(whi_trace *trace, wh_buffer *buffer, whi_site site, bool adds)
{
    whi_traced_device *device = whi_traced_device_of(trace, buffer->context->device);
    if (!device)
        return;
    whi_level *level = is_pinned(buffer) ? &trace->pinned : &device->memory;
    buffer->is_traced = adds;
    level->bytes = adds ? level->bytes + buffer->size : level->bytes - buffer->size;
    if (level->bytes > level->peak) {
        level->peak = level->bytes;
        level->peak_site = site;
    }
    if (!level->lane)
        level->lane = whi_chart_open_lane(&trace->chart, WHI_LANE_MEMORY, "%s memory",
                                          is_pinned(buffer) ? "pinned" : device->device->info.id);
    uint64_t now = whi_now();
    whi_chart_add(&trace->chart, level->lane, (whi_slice){now, now, level->bytes, level->bytes});
}

void whi_trace_hold(whi_trace *trace, wh_buffer *buffer, whi_site site)
{
    change_level(trace, buffer, site, true);
}

void whi_trace_free(whi_trace *trace, wh_buffer *buffer)
{
    if (buffer->is_traced)
        change_level(trace, buffer, WHI_NO_SITE, false);
}

void whi_trace_call_end(whi_trace *trace, whi_traced_thread *thread, const whi_act *act,
                        whi_traced_call *call)
{
    bool is_ok = act->status == WH_OK;
    switch (act->kind) {
    case WHI_ACT_OPERATION:
        if (is_ok && call->stream)
            end_operation(trace, thread, act, call);
        else if (call->stream && call->pending.stopwatch)
            call->stream->stopwatches->release(call->pending.stopwatch);
        break;
    case WHI_ACT_RECORD:
    case WHI_ACT_WAIT:
        book(trace, thread, call, act->kind == WHI_ACT_WAIT ? WHI_WORK_FOLLOW : WHI_WORK_RECORD, "",
             0);
        trace->last_timed = NULL;
        whi_habits_event(&thread->routine);
        break;
    case WHI_ACT_ALLOCATE:
        book(trace, thread, call, WHI_WORK_ALLOCATE, "", is_ok ? act->size : 0);
        if (is_ok)
            whi_trace_hold(trace, *act->made, call->site);
        break;
    case WHI_ACT_COMPILE: {
        whi_work kind = is_ok && *act->was_cached ? WHI_WORK_CACHED : WHI_WORK_COMPILE;
        whi_habits_compile(&trace->habits, book(trace, thread, call, kind, act->name, 0), act->job,
                           call->time);
        break;
    }
    case WHI_ACT_LOAD:
        book(trace, thread, call, WHI_WORK_LOAD, "", 0);
        break;
    case WHI_ACT_AWAIT_STREAM:
    case WHI_ACT_AWAIT_EVENT:
    case WHI_ACT_AWAIT_CONTEXT:
    case WHI_ACT_AWAIT_HOST_WRITES:
        end_wait(trace, thread, act, call);
        break;
    default:
        break;
    }
}
