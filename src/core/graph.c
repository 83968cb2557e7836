/* The core records operations itself, for every back end. One with native graphs is handed the
 * finished list. */
#include "core/graph.h"

#include "base/text.h"
#include "base/util.h"
#include "core/buffer.h"
#include "core/context.h"
#include "core/deferred.h"
#include "core/module.h"

#include <stdlib.h>
#include <string.h>

struct wh_graph {
    whi_object object;
    wh_context *context;
    whi_text ops;  /* of whi_op; each launch owns its block of arguments */
    whi_text kept; /* of references to what they use */
    bool writes_host;
    void *native;
    const whi_backend *backend;
    whi_retiree retiree;

    /* While it is being captured, guarded by capture_lock. */
    uint64_t number;
    wh_stream *origin;
    whi_text guests; /* of references to the streams that joined */
    wh_graph *next_open;
};

static pthread_mutex_t capture_lock = PTHREAD_MUTEX_INITIALIZER;
static wh_graph *open_captures;
static uint64_t last_number;

static whi_op *ops_of(const wh_graph *graph)
{
    return (whi_op *)(void *)graph->ops.data;
}

const whi_op *whi_graph_ops(const wh_graph *graph)
{
    return ops_of(graph);
}

size_t wh_graph_size(const wh_graph *graph)
{
    return graph ? graph->ops.size / sizeof(whi_op) : 0;
}

/* Takes a reference, if there is room to note it. */
static void keep(whi_text *references, void *object)
{
    if (!object)
        return;
    whi_text_append(references, &object, sizeof object);
    if (!references->failed)
        whi_retain(object);
}

static void release_all(whi_text *references)
{
    for (size_t i = 0; i < references->size / sizeof(void *); i++)
        whi_release(((void **)(void *)references->data)[i]);
    whi_text_free(references);
}

static void destroy_unused(void *data)
{
    wh_graph *graph = data;
    WHI_ANNOUNCE(WHI_ACT_GRAPH_CLOSE, .graph = graph);
    if (graph->native)
        graph->backend->graph_destroy(graph->native);
    for (whi_op *op = ops_of(graph), *end = op + wh_graph_size(graph); op && op < end; op++) {
        if (op->kind == WHI_OP_LAUNCH)
            free((void *)op->as.launch.native.args);
        if (op->kind == WHI_OP_CALL)
            whi_release(op->as.call.shared);
    }
    whi_text_free(&graph->ops);
    free(graph);
}

/* Buffers and kernels have fences of their own, so they need not wait for a replay to end. */
static void destroy(void *object)
{
    wh_graph *graph = object;
    wh_context *context = graph->context;
    release_all(&graph->kept);
    whi_retire(context, &graph->retiree, destroy_unused, graph);
    whi_release(context);
}

static void keep_arguments(wh_graph *graph, const whi_op *op)
{
    const wh_kernel_info *info = &op->as.launch.kernel->info;
    keep(&graph->kept, op->as.launch.kernel);
    for (size_t i = 0; i < op->as.launch.arg_count; i++) {
        const wh_arg *arg = &op->as.launch.args[i];
        bool is_pointer = arg->kind == WH_ARG_POINTER;
        wh_ptr place = is_pointer ? arg->as.pointer : wh_address(arg->as.u);
        if (place.buffer) {
            keep(&graph->kept, place.buffer);
        } else if (is_pointer ||
                   (info->param_count > 0 && info->params[i].kind == WH_PARAM_POINTER)) {
            whi_registry_find(place.offset, &place);
            keep(&graph->kept, place.buffer);
            whi_release(place.buffer);
        }
    }
}

/* Appends a copy that owns its block of arguments, or one more reference to its callback. */
static wh_status append(wh_graph *graph, whi_op op)
{
    void *args = NULL;
    if (op.kind == WHI_OP_LAUNCH) {
        whi_launch *launch = &op.as.launch.native;
        size_t range_at = whi_round_up(launch->args_size, sizeof(size_t));
        args = malloc(range_at + sizeof(wh_range));
        if (!args)
            return whi_out_of_memory();
        launch->args = memcpy(args, launch->args, launch->args_size);
        if (launch->range)
            launch->range = memcpy((char *)args + range_at, launch->range, sizeof(wh_range));
        op.as.launch.args = NULL;
    }
    if (op.kind == WHI_OP_CALL)
        op.as.call.run = whi_call_run;
    whi_text_append(&graph->ops, &op, sizeof op);
    if (graph->ops.failed) {
        free(args);
        return whi_out_of_memory();
    }
    graph->writes_host |= op.writes_host;
    return WH_OK;
}

static wh_status append_graph(wh_graph *graph, wh_graph *inner)
{
    keep(&graph->kept, inner);
    WHI_TRY(whi_text_check(&graph->kept));
    for (size_t i = 0; i < wh_graph_size(inner); i++) {
        const whi_op *op = &ops_of(inner)[i];
        WHI_TRY(append(graph, *op));
        if (op->kind == WHI_OP_CALL)
            whi_retain(op->as.call.shared);
    }
    return WH_OK;
}

static wh_status check_recordable(const whi_copy *copy)
{
    if (copy->to.space == WHI_SPACE_ORDINARY || copy->from.space == WHI_SPACE_ORDINARY)
        return whi_fail(WH_ERROR_STATE,
                        "a graph cannot capture a copy of ordinary host memory: use pinned memory");
    if (copy->mode != WH_COPY_QUEUED)
        return whi_fail(WH_ERROR_STATE, "a graph cannot capture a blocking copy");
    return WH_OK;
}

static wh_status record(wh_graph *graph, const whi_op *op)
{
    switch (op->kind) {
    case WHI_OP_GRAPH:
        return append_graph(graph, op->as.graph);
    case WHI_OP_LAUNCH:
        keep_arguments(graph, op);
        break;
    case WHI_OP_COPY:
    case WHI_OP_STAGED_COPY:
        WHI_TRY(check_recordable(&op->as.copy.native));
        keep(&graph->kept, op->as.copy.to);
        keep(&graph->kept, op->as.copy.from);
        break;
    case WHI_OP_NATIVE:
        return whi_fail(WH_ERROR_STATE, "a graph cannot capture a native command");
    case WHI_OP_FILL:
        keep(&graph->kept, op->as.fill.to);
        break;
    default:
        break;
    }
    WHI_TRY(whi_text_check(&graph->kept));
    return append(graph, *op);
}

wh_status whi_capture_record(wh_stream *stream, const whi_op *op, bool *recorded)
{
    pthread_mutex_lock(&capture_lock);
    wh_graph *graph = stream->capture;
    *recorded = graph;
    wh_status status =
        graph ? WHI_ACT(record(graph, op), WHI_ACT_CAPTURE, .graph = graph, .op = op) : WH_OK;
    pthread_mutex_unlock(&capture_lock);
    return status;
}

uint64_t whi_capture_number(const wh_stream *stream)
{
    if (!stream->capture)
        return 0;
    pthread_mutex_lock(&capture_lock);
    const wh_graph *graph = stream->capture;
    uint64_t number = graph ? graph->number : 0;
    pthread_mutex_unlock(&capture_lock);
    return number;
}

static wh_status join(wh_stream *stream, uint64_t number)
{
    wh_graph *graph = open_captures;
    while (graph && graph->number != number)
        graph = graph->next_open;
    if (!graph)
        return whi_fail(WH_ERROR_STATE, "the event was recorded in a capture that has ended");
    if (stream->capture == graph)
        return WH_OK;
    if (stream->capture || stream->context != graph->context)
        return whi_fail(WH_ERROR_STATE,
                        "a stream cannot join the capture of another device, or a second capture");
    keep(&graph->guests, stream);
    WHI_TRY(whi_text_check(&graph->guests));
    stream->capture = graph;
    return WH_OK;
}

wh_status whi_capture_join(wh_stream *stream, uint64_t number)
{
    pthread_mutex_lock(&capture_lock);
    wh_status status = join(stream, number);
    pthread_mutex_unlock(&capture_lock);
    return status;
}

wh_status wh_stream_begin_capture(wh_stream *stream)
{
    WHI_REQUIRE(stream);
    WHI_TRY(whi_deferred_issue());
    wh_graph *graph = calloc(1, sizeof *graph);
    if (!graph)
        return whi_out_of_memory();
    pthread_mutex_lock(&capture_lock);
    bool is_free = !stream->capture;
    if (is_free) {
        *graph = (wh_graph){.context = stream->context,
                            .backend = stream->context->backend,
                            .number = ++last_number,
                            .origin = stream,
                            .next_open = open_captures};
        open_captures = graph;
        stream->capture = graph;
    }
    pthread_mutex_unlock(&capture_lock);
    if (is_free)
        return WH_OK;
    free(graph);
    return whi_fail(WH_ERROR_STATE, "the stream is already capturing a graph");
}

/* Ends the capture that began on `stream`, and returns its graph; NULL if there is none. */
static wh_graph *close_capture(wh_stream *stream)
{
    pthread_mutex_lock(&capture_lock);
    wh_graph **link = &open_captures;
    while (*link && (*link)->origin != stream)
        link = &(*link)->next_open;
    wh_graph *graph = *link;
    if (graph) {
        *link = graph->next_open;
        stream->capture = NULL;
        for (size_t i = 0; i < graph->guests.size / sizeof(wh_stream *); i++)
            ((wh_stream **)(void *)graph->guests.data)[i]->capture = NULL;
    }
    pthread_mutex_unlock(&capture_lock);
    if (graph)
        release_all(&graph->guests);
    return graph;
}

void whi_stream_abandon_capture(wh_stream *stream)
{
    wh_graph *graph = stream->capture ? close_capture(stream) : NULL;
    if (graph) {
        release_all(&graph->kept);
        destroy_unused(graph);
    }
}

static wh_status issue_each(void *data, void *native_stream)
{
    wh_graph *graph = data;
    for (size_t i = 0; i < wh_graph_size(graph); i++)
        WHI_TRY(whi_op_issue(graph->context, native_stream, &ops_of(graph)[i]));
    return WH_OK;
}

/* Each step is a copy, since the checker marks a launch and replays may overlap. */
static wh_status issue_observed(wh_graph *graph, void *native_stream)
{
    for (size_t i = 0; i < wh_graph_size(graph); i++) {
        whi_op step = ops_of(graph)[i];
        WHI_TRY(
            WHI_ACT(whi_op_issue(graph->context, native_stream, &step), WHI_ACT_STEP, .op = &step));
    }
    return WH_OK;
}

wh_status whi_graph_issue(wh_graph *graph, void *native_stream)
{
    return graph->native ? graph->backend->graph_launch(graph->native, native_stream)
                         : (whi_is_observed ? issue_observed(graph, native_stream)
                                            : issue_each(graph, native_stream));
}

static wh_status finish(wh_graph *graph)
{
    WHI_TRY(whi_text_check(&graph->ops));
    WHI_TRY(whi_text_check(&graph->kept));
    if (!graph->backend->graph_create || !wh_graph_size(graph))
        return WH_OK;
    whi_blocking_begin();
    wh_status status =
        graph->backend->graph_create(graph->context->native, issue_each, graph, &graph->native);
    whi_blocking_end();
    return status;
}

wh_status wh_stream_end_capture(wh_stream *stream, wh_graph **out)
{
    WHI_REQUIRE(out);
    *out = NULL;
    WHI_REQUIRE(stream);
    wh_status status = whi_deferred_issue();
    wh_graph *graph = close_capture(stream);
    if (!graph)
        return whi_fail(WH_ERROR_STATE, "no capture was begun on this stream");
    whi_object_init(&graph->object, destroy);
    whi_retain(graph->context);
    if (status == WH_OK)
        status = finish(graph);
    if (status == WH_OK)
        *out = graph;
    else
        whi_release(graph);
    return status;
}

bool wh_stream_is_capturing(const wh_stream *stream)
{
    return stream && stream->capture;
}

wh_status wh_graph_launch(wh_graph *graph, wh_stream *stream, const wh_order *order)
{
    whi_order_reset(order);
    WHI_REQUIRE(graph);
    WHI_REQUIRE(stream);
    if (graph->context != stream->context)
        return whi_fail(WH_ERROR_VALUE, "a graph of %s cannot run on a stream of %s",
                        graph->context->device->info.id, stream->context->device->info.id);
    WHI_TRY(whi_deferred_issue());
    whi_op op = {.kind = WHI_OP_GRAPH, .writes_host = graph->writes_host, .as.graph = graph};
    return whi_submit(stream, &op, order, NULL);
}

wh_graph *wh_graph_retain(wh_graph *graph)
{
    return whi_retain(graph);
}

void wh_graph_release(wh_graph *graph)
{
    whi_release(graph);
}
