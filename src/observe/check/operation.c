#include "observe/check/operation.h"

#include "base/util.h"
#include "core/context.h"
#include "core/event.h"
#include "core/graph.h"
#include "core/module.h"
#include "observe/check/loan.h"
#include "observe/check/order.h"
#include "observe/check/signature.h"

#include <stdlib.h>
#include <string.h>

/* The work of the next step of the graph that this thread is replaying. */
static _Thread_local whi_work *next_step;

/* Memory that has gone back to a driver may be another library's by now. Only CUDA's can say. */
static bool is_stale(const whi_block *block, const wh_context *context, uint64_t address)
{
    const whi_backend *backend = context->backend;
    if (block->buffer || !block->is_returned)
        return !block->buffer;
    if (context->device->info.backend == WH_BACKEND_CUDA)
        return !backend->memory_is_pinned(context->native, (const void *)(uintptr_t)address);
    return context->device->info.backend == WH_BACKEND_CPU;
}

static whi_footprint host_bytes(const whi_block *block, whi_footprint bytes)
{
    bytes.start += (uintptr_t)block->memory.host;
    bytes.end += (uintptr_t)block->memory.host;
    return bytes;
}

/* ---- Launches ---- */

static void add_pointer(whi_work *work, const wh_context *context, const whi_op *op, int index)
{
    uint64_t address = 0;
    wh_kernel *kernel = op->as.launch.kernel;
    memcpy(&address, (const char *)op->as.launch.native.args + kernel->info.params[index].offset,
           sizeof address);
    whi_spot spot = whi_block_find(address);
    if (spot.block && spot.block->buffer) {
        whi_pointee pointee = whi_outline_of(kernel)->pointees[index];
        spot.block->was_opaque |= pointee.is_opaque;
        whi_work_add(work, (whi_access){spot.block,
                                        {spot.offset, spot.offset + 1},
                                        .writes = !pointee.is_const,
                                        .is_guess = true});
        whi_check_dtype(kernel, index, spot.block, work->deed.site);
        return;
    }
    const wh_arg *arg = op->as.launch.args ? &op->as.launch.args[index] : NULL;
    if (!spot.block || (arg && arg->kind == WH_ARG_POINTER && arg->as.pointer.buffer) ||
        (spot.block->last_exposure == WH_EXPOSURE_NONE && !spot.block->memory.host) ||
        !is_stale(spot.block, context, address))
        return;
    whi_spot before = whi_block_find(address - 1);
    bool may_be_end = before.block && before.block->buffer &&
                      before.offset + 1 == before.block->size &&
                      (!arg || whi_block_exposure(before.block) != WH_EXPOSURE_NONE);
    whi_report_stale(spot.block, work->deed.site, work->deed.name,
                     may_be_end ? "it is also where a live buffer ends" : NULL);
    work->is_stale = !may_be_end;
}

/* Structs and integers hide pointers. */
static void add_hidden_pointers(whi_work *work, const whi_launch *launch, uint32_t start,
                                uint32_t end)
{
    uint64_t address = 0;
    for (uint64_t at = whi_round_up(start, sizeof address); at + sizeof address <= end;
         at += sizeof address) {
        memcpy(&address, (const char *)launch->args + at, sizeof address);
        whi_spot spot = address > UINT16_MAX ? whi_block_find(address) : (whi_spot){0};
        if (spot.block && spot.block->buffer)
            whi_work_add(work, (whi_access){spot.block,
                                            {spot.offset, spot.offset + 1},
                                            .writes = true,
                                            .is_guess = true});
    }
}

static unsigned plan_launch(whi_work *work, const wh_context *context, const whi_op *op)
{
    wh_kernel *kernel = op->as.launch.kernel;
    const whi_launch *launch = &op->as.launch.native;
    const whi_outline *outline = whi_outline_of(kernel);
    if (!outline)
        return 0;
    work->deed.name = outline->name;
    bool can_hide = context->device->info.backend != WH_BACKEND_OPENCL;
    for (int i = 0; i < kernel->info.param_count; i++) {
        const wh_param *param = &kernel->info.params[i];
        bool may_point =
            can_hide && param->kind == WH_PARAM_UNKNOWN && param->size == sizeof(void *);
        if (param->kind == WH_PARAM_POINTER || param->kind == WH_PARAM_IMAGE || may_point)
            add_pointer(work, context, op, i);
        else if (can_hide && param->kind != WH_PARAM_FLOAT)
            add_hidden_pointers(work, launch, param->offset, param->offset + param->size);
    }
    if (kernel->is_loose)
        add_hidden_pointers(work, launch, kernel->args_size, launch->args_size);

    unsigned flags = whi_open_host_buffers ? WHI_STAMP_WRITES_HOST : 0;
    for (unsigned i = 0; i < work->count; i++) {
        const whi_block *block = work->accesses[i].block;
        if (block->memory.host && block->kind != WH_MEMORY_MANAGED)
            flags |= WHI_STAMP_HOLDS | (work->accesses[i].writes ? WHI_STAMP_SIGNALS : 0);
    }
    return flags;
}

static void lend_to_kernel(const whi_work *work)
{
    for (const whi_access *each = work->accesses; each < work->accesses + work->count; each++) {
        if (!each->block->memory.host || !each->block->size)
            continue;
        whi_footprint bytes = host_bytes(each->block, (whi_footprint){0, each->block->size});
        whi_loans_make_way(&bytes, each->writes, &work->deed);
        if (each->writes)
            whi_loan_begin(WHI_LOAN_MAPPED, each->block, &bytes, &work->deed);
    }
}

/* ---- Copies and fills ---- */

static whi_footprint bytes_of(const whi_copy *copy, const whi_side *side, uint64_t start)
{
    return whi_footprint_box(start, copy->width, copy->height, copy->depth, side->row_pitch,
                             side->slice_rows);
}

static void add_side(whi_work *work, const wh_context *context, const whi_copy *copy,
                     const whi_side *side)
{
    bool is_device = side->space == WHI_SPACE_DEVICE;
    whi_spot spot = is_device || side->space == WHI_SPACE_PINNED ? whi_block_find(side->address)
                                                                 : (whi_spot){0};
    if (spot.block && is_device && is_stale(spot.block, context, side->address))
        whi_report_stale(spot.block, work->deed.site, work->deed.name, NULL);
    whi_footprint bytes = bytes_of(copy, side, spot.offset);
    bool is_known = spot.block && spot.block->buffer && bytes.end <= spot.block->size;
    whi_work_add(work,
                 (whi_access){is_known ? spot.block : NULL, bytes, .writes = side == &copy->to});
}

static void plan_copy(whi_work *work, const wh_context *context, const whi_copy *copy)
{
    bool to_host = whi_side_is_host(&copy->to), from_host = whi_side_is_host(&copy->from);
    work->is_download = to_host && !from_host;
    work->deed.name = to_host == from_host ? "a copy" : to_host ? "a download" : "an upload";
    add_side(work, context, copy, &copy->to);
    add_side(work, context, copy, &copy->from);
}

static whi_copy fill_as_copy(const whi_fill *fill)
{
    return (whi_copy){.to = {WHI_SPACE_DEVICE, fill->address, fill->row_pitch, fill->rows},
                      .width = fill->count * fill->pattern_size,
                      .height = fill->rows,
                      .depth = 1};
}

/* Whether the host has waited for the copy by the time that the call returns. A small staged upload
 * is a synchronous one, which the core lets end late where nothing can tell. */
static bool blocks(const whi_op *op)
{
    const whi_copy *copy = &op->as.copy.native;
    return (op->kind == WHI_OP_COPY || op->kind == WHI_OP_STAGED_COPY) &&
           (copy->mode != WH_COPY_QUEUED || copy->to.space == WHI_SPACE_ORDINARY ||
            (op->kind == WHI_OP_STAGED_COPY && whi_copy_is_small(copy)));
}

static void lend_side(const whi_work *work, const whi_access *access, const whi_copy *copy,
                      const whi_side *side, bool is_lent)
{
    whi_block *block = access->block;
    bool is_pinned = block && block->memory.host;
    if (!is_pinned && !whi_side_is_host(side))
        return;
    whi_footprint bytes =
        is_pinned ? host_bytes(block, access->bytes) : bytes_of(copy, side, side->address);
    whi_loans_make_way(&bytes, access->writes, &work->deed);
    /* A driver reads and writes ordinary memory with the processor, or pins it on the way. */
    if (!is_pinned || (whi_side_is_host(&copy->to) && whi_side_is_host(&copy->from)))
        whi_tripwires_lift_between(bytes.start, bytes.end);
    if (is_lent && side->space != WHI_SPACE_ORDINARY && is_pinned == (block != NULL))
        whi_loan_begin(access->writes ? WHI_LOAN_DESTINATION : WHI_LOAN_SOURCE, block, &bytes,
                       &work->deed);
}

/* ---- Any operation ---- */

/* Notes its accesses, and gives the flags for its stamp. */
static unsigned plan(whi_work *work, const wh_context *context, const whi_op *op)
{
    unsigned flags = op->writes_host ? WHI_STAMP_WRITES_HOST : 0;
    switch (work->kind) {
    case WHI_OP_LAUNCH:
        return plan_launch(work, context, op);
    case WHI_OP_COPY:
        plan_copy(work, context, &op->as.copy.native);
        return flags;
    case WHI_OP_FILL: {
        whi_copy copy = fill_as_copy(&op->as.fill.native);
        work->deed.name = "a fill";
        add_side(work, context, &copy, &copy.to);
        return flags;
    }
    case WHI_OP_CALL:
        return WHI_STAMP_HOLDS;
    default:
        return WHI_STAMP_MAY_BAR;
    }
}

static void lend(const whi_work *work, const whi_op *op)
{
    if (work->kind == WHI_OP_LAUNCH) {
        lend_to_kernel(work);
    } else if (work->kind == WHI_OP_COPY) {
        const whi_copy *copy = &op->as.copy.native;
        lend_side(work, &work->accesses[1], copy, &copy->from, !blocks(op));
        lend_side(work, &work->accesses[0], copy, &copy->to, !blocks(op));
    } else if (work->kind == WHI_OP_FILL) {
        whi_copy copy = fill_as_copy(&op->as.fill.native);
        lend_side(work, &work->accesses[0], &copy, &copy.to, true);
    } else if (work->kind == WHI_OP_NATIVE) {
        whi_loans_blur(&work->deed);
    }
}

/* When a callback starts, all that is before it has happened. It has not, and may yet write. */
static void note_turn(whi_call *call, const whi_work *work)
{
    whi_clock before = work->clock;
    before.ticks[work->deed.moment.lane]--;
    whi_clock_attach(&call->object.shadow, &before);
}

static whi_work *begin(const wh_stream *stream, const whi_op *op, const wh_order *links,
                       whi_site site, whi_site replay_site)
{
    whi_work *work = whi_work_create(op->kind == WHI_OP_STAGED_COPY ? WHI_OP_COPY : op->kind);
    if (!work)
        return NULL;
    work->deed.site = site;
    work->deed.replay_site = replay_site;
    whi_stamp(stream, links, plan(work, stream->context, op), &work->deed, &work->clock);
    whi_work_queue(work);
    lend(work, op);
    if (op->kind == WHI_OP_CALL)
        note_turn(op->as.call.shared, work);
    return work;
}

/* The operation is the core's own copy, made for this one call. */
static void watch(whi_work *work, const whi_op *op)
{
    if (!work || op->kind != WHI_OP_LAUNCH ||
        op->as.launch.kernel->module->context->device->info.backend != WH_BACKEND_CPU)
        return;
    work->watch = whi_kernel_watch;
    work->is_running = true;
    ((whi_op *)op)->as.launch.native.watch = &work->watch;
}

/* A graph's shadow holds the site of each of its operations. */
static whi_text *sites_of(const wh_graph *graph)
{
    return ((const whi_object *)(const void *)graph)->shadow;
}

/* The steps run in one line, so each is given the wait list and the event of the one before. */
static void begin_replay(const whi_act *act, whi_work *first)
{
    const wh_graph *graph = act->op->as.graph;
    whi_work *last = first;
    for (size_t i = 0; last && sites_of(graph) && i < wh_graph_size(graph); i++) {
        whi_site site = ((const whi_site *)(void *)sites_of(graph)->data)[i];
        last = last->next_step =
            begin(act->stream, &whi_graph_ops(graph)[i], NULL, site, first->deed.site);
    }
    next_step = first->next_step;
}

void whi_operation_begin(const whi_act *act, whi_memo *memo, whi_site site)
{
    whi_work *work = memo->pointer = begin(act->stream, act->op, act->order, site, WHI_NO_SITE);
    watch(work, act->op);
    if (work && act->op->kind == WHI_OP_GRAPH)
        begin_replay(act, work);
}

void whi_step_begin(const whi_act *act, whi_memo *memo)
{
    whi_work *work = memo->pointer = next_step;
    next_step = work ? work->next_step : NULL;
    watch(work, act->op);
}

void whi_step_end(const whi_act *act, const whi_memo *memo)
{
    if (memo->pointer && act->status != WH_OK)
        ((whi_work *)memo->pointer)->is_running = false;
}

bool whi_operation_end(const whi_act *act, const whi_memo *memo, uint64_t ticks[2])
{
    whi_work *first = memo->pointer, *last = first;
    if (!first)
        return false;
    bool has_failed = act->status != WH_OK;
    first->is_running &= !has_failed;
    for (whi_work *work = first; work; work = work->next_step) {
        work->is_issued = true;
        work->has_failed = has_failed;
        last = work;
    }
    next_step = NULL;
    ticks[0] = first->deed.moment.tick;
    ticks[1] = last->deed.moment.tick;
    if (has_failed) {
        whi_loans_cancel(ticks[0], ticks[1]);
    } else if (act->event) {
        whi_clock_attach(&act->event->object.shadow, &last->clock);
    }
    /* A blocking copy that reports an earlier kernel's fault has still waited for that. */
    if (blocks(act->op) && (!has_failed || act->status == WH_ERROR_FAULT)) {
        whi_host_learns(&last->clock);
        whi_loans_end_covered();
    }
    whi_work_settle(false);
    return whi_loans_want_wires(ticks[0], ticks[1]);
}

void whi_follow_graphs(const whi_act *act, whi_site site)
{
    if (act->kind != WHI_ACT_CAPTURE && act->kind != WHI_ACT_GRAPH_CLOSE)
        return;
    whi_text *sites = sites_of(act->graph);
    if (act->kind == WHI_ACT_GRAPH_CLOSE) {
        if (sites)
            whi_text_free(sites);
        free(sites);
        return;
    }
    if (!sites && !(sites = whi_check_need(calloc(1, sizeof *sites))))
        return;
    ((whi_object *)(void *)act->graph)->shadow = sites;
    const whi_text *inner = act->op->kind == WHI_OP_GRAPH ? sites_of(act->op->as.graph) : NULL;
    if (inner && act->status == WH_OK)
        whi_text_append(sites, inner->data, inner->size);
    while (!sites->failed && sites->size < wh_graph_size(act->graph) * sizeof site)
        whi_text_append(sites, &site, sizeof site);
    if (sites->failed)
        whi_check_need(NULL);
}
