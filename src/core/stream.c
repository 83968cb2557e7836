#include "core/stream.h"

#include "base/util.h"
#include "core/context.h"
#include "core/deferred.h"
#include "core/graph.h"
#include "core/submit.h"

#include <stdlib.h>

static void destroy(void *object)
{
    wh_stream *stream = object;
    WHI_ANNOUNCE(WHI_ACT_STREAM_CLOSE, .stream = stream);
    whi_stream_abandon_capture(stream);
    whi_timeline_close(stream->timeline);
    whi_release(stream->context);
    free(stream);
}

wh_status whi_stream_wrap(wh_context *context, void *native, bool joins_default, wh_stream **stream)
{
    wh_stream *self = calloc(1, sizeof *self);
    wh_status status =
        self ? whi_timeline_open(context, native, false, joins_default, &self->timeline)
             : whi_out_of_memory();
    if (status != WH_OK) {
        context->backend->stream_destroy(native);
        free(self);
        return status;
    }
    whi_object_init(&self->object, destroy);
    self->context = whi_retain(context);
    *(joins_default ? &context->has_joined_streams : &context->has_independent_streams) = true;
    self->device = context->device;
    self->native = native;
    *stream = self;
    WHI_ANNOUNCE(WHI_ACT_STREAM_OPEN, .stream = self);
    return WH_OK;
}

wh_status wh_stream_create(wh_context *context, const wh_stream_options *given, wh_stream **stream)
{
    WHI_REQUIRE(stream);
    *stream = NULL;
    WHI_REQUIRE(context);
    wh_stream_options options;
    WHI_TRY(WHI_READ_OPTIONS(wh_stream_options, &options, given));
    if (options.flags & ~(unsigned)WH_STREAM_JOINS_DEFAULT)
        return whi_fail(WH_ERROR_VALUE, "%#x are not stream flags", options.flags);
    WHI_TRY(whi_guard());
    if (options.device && options.device != context->device) {
        if (options.flags || options.device->info.backend != WH_BACKEND_OPENCL ||
            options.device->backend != context->backend)
            return whi_fail(WH_ERROR_VALUE, "the context of %s cannot have this stream on %s",
                            context->device->info.id, options.device->info.id);
        return whi_opencl_stream_create(context, options.device, stream);
    }
    unsigned priority = (unsigned)whi_min(options.priority, context->device->info.max_priority);
    void *native = NULL;
    WHI_TRY(context->backend->stream_create(context->native, options.flags, priority, &native));
    WHI_TRY(whi_stream_wrap(context, native, options.flags & WH_STREAM_JOINS_DEFAULT, stream));
    (*stream)->priority = priority;
    return WH_OK;
}

wh_stream *wh_stream_retain(wh_stream *stream)
{
    return whi_retain(stream);
}

void wh_stream_release(wh_stream *stream)
{
    whi_release(stream);
}

wh_context *wh_stream_context(const wh_stream *stream)
{
    return stream ? stream->context : NULL;
}

unsigned wh_stream_priority(const wh_stream *stream)
{
    return stream ? stream->priority : 0;
}

static wh_status prepare_to_look(wh_stream *stream)
{
    WHI_TRY(whi_deferred_issue());
    if (stream->capture)
        return whi_fail(WH_ERROR_STATE,
                        "cannot wait for or query a stream while it captures a graph");
    return WH_OK;
}

wh_status wh_stream_synchronize(wh_stream *stream)
{
    WHI_REQUIRE(stream);
    WHI_TRY(prepare_to_look(stream));
    uint64_t tick = stream->timeline->queued;
    WHI_TRY(WHI_ACT(stream->context->backend->stream_synchronize(stream->native),
                    WHI_ACT_AWAIT_STREAM, .stream = stream));
    whi_timeline_reached(stream->timeline, tick);
    whi_hurry_end();
    whi_reap(stream->context);
    return WH_OK;
}

static wh_status ask(const wh_stream *stream, uint64_t tick, bool *done)
{
    /* OpenCL's answer lags by a marker's round trip, and only covers what Wherry has queued. */
    *done = stream->device->info.backend == WH_BACKEND_OPENCL && tick <= stream->timeline->finished;
    return *done ? WH_OK : stream->context->backend->stream_query(stream->native, done);
}

wh_status wh_stream_query(wh_stream *stream, bool *done)
{
    WHI_REQUIRE(stream);
    WHI_REQUIRE(done);
    *done = false;
    WHI_TRY(prepare_to_look(stream));
    const wh_context *context = stream->context;
    uint64_t tick = stream->timeline->queued;
    WHI_TRY(WHI_ACT(ask(stream, tick, done), WHI_ACT_AWAIT_STREAM, .stream = stream, .done = done));
    if (!*done)
        return WH_OK;
    whi_timeline_reached(stream->timeline, tick);
    return whi_context_take_fault(context);
}

void whi_call_run(void *call)
{
    const wh_callback *callback = &((whi_call *)call)->callback;
    WHI_ANNOUNCE(WHI_ACT_CALLBACK, .call = call);
    whi_run_as_callback(callback->run, callback->data);
}

static void destroy_call(void *object)
{
    whi_call *call = object;
    WHI_ANNOUNCE(WHI_ACT_CALLBACK_CLOSE, .call = call);
    if (call->callback.dispose)
        call->callback.dispose(call->callback.data);
    free(call);
}

static void run_and_destroy(void *call)
{
    whi_call_run(call);
    whi_run_as_callback(destroy_call, call);
}

wh_status wh_stream_call(wh_stream *stream, wh_callback callback, const wh_order *order)
{
    whi_order_reset(order);
    WHI_REQUIRE(stream);
    WHI_REQUIRE(callback.run);
    WHI_TRY(whi_deferred_issue());
    whi_call *call = calloc(1, sizeof *call);
    if (!call)
        return whi_out_of_memory();
    whi_object_init(&call->object, destroy_call);
    call->callback = callback;

    /* Once it is queued or recorded, the back end or the graph has the one reference. */
    bool queued = false;
    whi_op op = {.kind = WHI_OP_CALL, .as.call = {call, run_and_destroy}};
    wh_status status = whi_submit(stream, &op, order, &queued);
    if (!queued) {
        WHI_ANNOUNCE(WHI_ACT_CALLBACK_CLOSE, .call = call);
        free(call);
    }
    return status;
}
