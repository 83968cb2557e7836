#include "core/event.h"

#include "base/util.h"
#include "core/context.h"
#include "core/deferred.h"
#include "core/graph.h"

#include <stdlib.h>

static void destroy(void *object)
{
    wh_event *event = object;
    WHI_ANNOUNCE(WHI_ACT_EVENT_CLOSE, .event = event);
    event->context->backend->event_destroy(event->native);
    pthread_mutex_destroy(&event->lock);
    whi_release(event->context);
    free(event);
}

wh_status whi_event_wrap(wh_context *context, void *native, unsigned flags, wh_event **event)
{
    /* Unlike calloc, malloc does not take the lock that a CPU driver's threads contend for. */
    wh_event *self = malloc(sizeof *self);
    if (!self) {
        context->backend->event_destroy(native);
        return whi_out_of_memory();
    }
    *self = (wh_event){.context = whi_retain(context), .native = native, .flags = flags};
    whi_object_init(&self->object, destroy);
    pthread_mutex_init(&self->lock, NULL);
    *event = self;
    return WH_OK;
}

wh_status wh_event_create(wh_context *context, const wh_event_options *given, wh_event **event)
{
    WHI_REQUIRE(event);
    *event = NULL;
    WHI_REQUIRE(context);
    wh_event_options options;
    WHI_TRY(WHI_READ_OPTIONS(wh_event_options, &options, given));
    if (options.flags & ~(unsigned)(WH_EVENT_UNTIMED | WH_EVENT_SLEEPS | WH_EVENT_INTERPROCESS))
        return whi_fail(WH_ERROR_VALUE, "%#x are not event flags", options.flags);
    if (options.flags & WH_EVENT_INTERPROCESS && !(options.flags & WH_EVENT_UNTIMED))
        return whi_fail(WH_ERROR_VALUE, "an interprocess event must be untimed too");
    WHI_TRY(whi_guard());
    void *native = NULL;
    WHI_TRY(context->backend->event_create(context->native, options.flags, &native));
    return whi_event_wrap(context, native, options.flags, event);
}

wh_event *wh_event_retain(wh_event *event)
{
    return whi_retain(event);
}

void wh_event_release(wh_event *event)
{
    whi_release(event);
}

static whi_record latest_record(wh_event *event)
{
    pthread_mutex_lock(&event->lock);
    whi_record record = event->record;
    pthread_mutex_unlock(&event->lock);
    return record;
}

bool whi_event_is_plain(wh_event *event, const wh_context *context)
{
    return event->context == context && !latest_record(event).capture;
}

wh_status wh_event_record(wh_event *event, wh_stream *stream)
{
    WHI_REQUIRE(event);
    WHI_REQUIRE(stream);
    if (event->context != stream->context)
        return whi_fail(WH_ERROR_VALUE, "an event of %s cannot be recorded on a stream of %s",
                        event->context->device->info.id, stream->context->device->info.id);
    WHI_TRY(whi_deferred_issue());
    whi_record record = {.capture = whi_capture_number(stream)};
    if (!record.capture) {
        WHI_TRY(whi_timeline_prepare(stream->timeline));
        record.point = (whi_point){stream->timeline, stream->timeline->queued};
    }
    pthread_mutex_lock(&event->lock);
    wh_status status =
        record.capture
            ? WH_OK
            : WHI_ACT(event->context->backend->event_record(event->native, stream->native),
                      WHI_ACT_RECORD, .stream = stream, .event = event);
    if (status == WH_OK)
        event->record = record;
    pthread_mutex_unlock(&event->lock);
    /* The record itself can sit behind other streams' work, and the stream must outlast it. */
    if (!record.capture)
        whi_timeline_tick(stream->timeline);
    return status;
}

wh_status wh_stream_wait(wh_stream *stream, wh_event *event)
{
    WHI_REQUIRE(stream);
    WHI_REQUIRE(event);
    const whi_backend *backend = stream->context->backend;
    if (event->context->backend != backend)
        return whi_fail(WH_ERROR_VALUE, "a stream of %s cannot wait for an event of %s",
                        stream->context->device->info.id, event->context->device->info.id);
    WHI_TRY(whi_deferred_issue());
    whi_record record = latest_record(event);
    if (record.capture)
        return whi_capture_join(stream, record.capture);
    if (stream->capture)
        return record.point.timeline
                   ? whi_fail(WH_ERROR_STATE, "a stream that captures a graph cannot wait for an "
                                              "event from outside the capture")
                   : WH_OK;
    WHI_TRY(whi_timeline_prepare(stream->timeline));
    WHI_TRY(WHI_ACT(backend->stream_wait(stream->native, event->native), WHI_ACT_WAIT,
                    .stream = stream, .event = event));
    whi_timeline_tick(stream->timeline);
    return WH_OK;
}

static wh_status prepare_to_look(wh_event *event, whi_record *record)
{
    WHI_TRY(whi_deferred_issue());
    *record = latest_record(event);
    if (record->capture)
        return whi_fail(WH_ERROR_STATE,
                        "the event was recorded in a graph's capture, so it never happens");
    return WH_OK;
}

/* Another thread may have recorded it anew meanwhile, and then it says nothing of `record`. */
static void note_happened(wh_event *event, whi_record record)
{
    whi_point now = latest_record(event).point;
    if (now.timeline && now.timeline == record.point.timeline && now.tick == record.point.tick)
        whi_timeline_reached(now.timeline, now.tick);
}

wh_status wh_event_synchronize(wh_event *event)
{
    WHI_REQUIRE(event);
    whi_record record;
    WHI_TRY(prepare_to_look(event, &record));
    WHI_TRY(WHI_ACT(event->context->backend->event_synchronize(event->native), WHI_ACT_AWAIT_EVENT,
                    .event = event));
    note_happened(event, record);
    return WH_OK;
}

wh_status wh_event_query(wh_event *event, bool *done)
{
    WHI_REQUIRE(event);
    WHI_REQUIRE(done);
    *done = false;
    whi_record record;
    WHI_TRY(prepare_to_look(event, &record));
    WHI_TRY(WHI_ACT(event->context->backend->event_query(event->native, done), WHI_ACT_AWAIT_EVENT,
                    .event = event, .done = done));
    if (!*done)
        return WH_OK;
    note_happened(event, record);
    return whi_context_take_fault(event->context);
}

static wh_status check_timed(wh_event *event, const char *which)
{
    whi_record record;
    WHI_TRY(prepare_to_look(event, &record));
    if (event->flags & WH_EVENT_UNTIMED)
        return whi_fail(WH_ERROR_VALUE, "the %s event was made without timing", which);
    if (!record.point.timeline)
        return whi_fail(WH_ERROR_STATE, "the %s event has not been recorded", which);
    return WH_OK;
}

wh_status wh_event_elapsed(wh_event *start, wh_event *end, double *milliseconds)
{
    WHI_REQUIRE(start);
    WHI_REQUIRE(end);
    WHI_REQUIRE(milliseconds);
    if (start->context != end->context)
        return whi_fail(WH_ERROR_VALUE, "events of different devices have no common clock");
    WHI_TRY(check_timed(start, "start"));
    WHI_TRY(check_timed(end, "end"));
    WHI_TRY(start->context->backend->event_elapsed(start->native, end->native, milliseconds));
    /* Only an event that has happened has a time. */
    WHI_ANNOUNCE(WHI_ACT_EVENT_TIMED, .event = end);
    return WH_OK;
}
