#include "core/timeline.h"

#include "core/context.h"

#include <pthread.h>
#include <stdlib.h>

struct whi_marker {
    void *event;
    uint64_t tick;
    whi_marker *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static whi_timeline *in_use, *unused;
static uint64_t last_gate_serial;

void whi_order_lock(void)
{
    pthread_mutex_lock(&lock);
}

void whi_order_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

whi_timeline *whi_timelines(void)
{
    return in_use;
}

void whi_timeline_reached(whi_timeline *timeline, uint64_t tick)
{
    uint64_t known = timeline->finished;
    while (known < tick && !atomic_compare_exchange_weak(&timeline->finished, &known, tick))
        continue;
}

/* A query that fails means that the context is dead, and then none of its work will run. One that
 * only lacked memory says nothing. */
static bool is_over(wh_status status, const bool *done)
{
    return status == WH_OK ? *done : status != WH_ERROR_MEMORY;
}

static bool has_happened(const whi_timeline *timeline, const whi_marker *marker)
{
    bool done = false;
    return marker->tick <= timeline->finished ||
           is_over(timeline->context->backend->event_query(marker->event, &done), &done);
}

static bool retire_oldest_marker(whi_timeline *timeline)
{
    whi_marker *marker = timeline->oldest;
    if (!marker || !has_happened(timeline, marker))
        return false;
    whi_timeline_reached(timeline, marker->tick);
    timeline->oldest = marker->next;
    if (!timeline->oldest)
        timeline->newest = NULL;
    marker->next = timeline->spare;
    timeline->spare = marker;
    return true;
}

static wh_status ensure_spare_marker(whi_timeline *timeline)
{
    if (timeline->spare || retire_oldest_marker(timeline))
        return WH_OK;
    whi_marker *marker = calloc(1, sizeof *marker);
    if (!marker)
        return whi_out_of_memory();
    const wh_context *context = timeline->context;
    wh_status status =
        context->backend->event_create(context->native, WH_EVENT_UNTIMED, &marker->event);
    if (status == WH_OK)
        timeline->spare = marker;
    else
        free(marker);
    return status;
}

/* Sees to it that a marker covers the work queued so far, unless that is known to be done. */
static wh_status mark(whi_timeline *timeline)
{
    uint64_t tick = timeline->queued;
    if (tick > timeline->finished && (!timeline->newest || timeline->newest->tick < tick)) {
        WHI_TRY(ensure_spare_marker(timeline));
        whi_marker *marker = timeline->spare;
        WHI_TRY(timeline->context->backend->event_record(marker->event, timeline->stream));
        timeline->spare = marker->next;
        *marker = (whi_marker){marker->event, tick, NULL};
        *(timeline->newest ? &timeline->newest->next : &timeline->oldest) = marker;
        timeline->newest = marker;
    }
    timeline->wants_marker = timeline->wants_exact_cut = false;
    return WH_OK;
}

bool whi_timeline_poll(whi_timeline *timeline, uint64_t tick)
{
    if (tick <= timeline->finished)
        return true;
    if (timeline->newest && timeline->newest->tick >= tick) {
        while (tick > timeline->finished && retire_oldest_marker(timeline))
            continue;
        return tick <= timeline->finished;
    }
    uint64_t queued = timeline->queued;
    bool idle = false;
    if (is_over(timeline->context->backend->stream_query(timeline->stream, &idle), &idle)) {
        whi_timeline_reached(timeline, queued);
        return true;
    }
    /* A stream that is kept busy may never be seen idle. The marker waits for its next operation,
     * because an event on the default stream would make the joined streams wait for each other. */
    whi_timeline_want_marker(timeline);
    return false;
}

bool whi_timeline_follows(const whi_timeline *later, const whi_timeline *earlier)
{
    return later == earlier ||
           (later->context == earlier->context && ((later->is_default && earlier->joins_default) ||
                                                   (later->joins_default && earlier->is_default)));
}

bool whi_timeline_leads_all(const whi_timeline *timeline)
{
    for (const whi_timeline *other = in_use; other; other = other->next)
        if (other->context == timeline->context && !other->closed &&
            !whi_timeline_follows(other, timeline))
            return false;
    return true;
}

static void give_chores_to_all(const wh_context *context)
{
    for (whi_timeline *timeline = in_use; timeline; timeline = timeline->next)
        if (timeline->context == context && !timeline->has_chores)
            timeline->has_chores = true;
}

void whi_timeline_want_marker(whi_timeline *timeline)
{
    timeline->wants_marker = true;
    timeline->has_chores = true;
}

void whi_timeline_want_exact_cut(whi_timeline *timeline)
{
    if (timeline->wants_exact_cut ||
        (timeline->newest && timeline->newest->tick == timeline->queued))
        return;
    timeline->wants_exact_cut = true;
    give_chores_to_all(timeline->context);
}

void whi_timeline_raise_gate(whi_timeline *timeline, uint64_t tick)
{
    if (tick <= timeline->gate || tick <= timeline->finished)
        return;
    timeline->gate = tick;
    timeline->gate_serial = ++last_gate_serial;
    give_chores_to_all(timeline->context);
}

static wh_status obey_gate(whi_timeline *timeline, whi_timeline *gated)
{
    if (!gated->newest || gated->newest->tick < gated->gate)
        WHI_TRY(mark(gated));
    const whi_marker *marker = gated->oldest;
    while (marker && marker->tick < gated->gate)
        marker = marker->next;
    return marker ? timeline->context->backend->stream_wait(timeline->stream, marker->event)
                  : WH_OK;
}

static wh_status do_chores(whi_timeline *timeline)
{
    for (whi_timeline *other = in_use; other; other = other->next)
        if (other->context == timeline->context && other->wants_exact_cut)
            WHI_TRY(mark(other));
    if (timeline->wants_marker)
        WHI_TRY(mark(timeline));
    for (whi_timeline *other = in_use; other; other = other->next)
        if (other->context == timeline->context && other->gate > other->finished &&
            other->gate_serial > timeline->serial_obeyed && !whi_timeline_follows(timeline, other))
            WHI_TRY(obey_gate(timeline, other));
    timeline->serial_obeyed = last_gate_serial;
    timeline->has_chores = false;
    return WH_OK;
}

wh_status whi_timeline_do_chores(whi_timeline *timeline)
{
    whi_order_lock();
    wh_status status = do_chores(timeline);
    whi_order_unlock();
    return status;
}

static void destroy_markers(const whi_backend *backend, whi_marker *marker)
{
    while (marker) {
        whi_marker *next = marker->next;
        backend->event_destroy(marker->event);
        free(marker);
        marker = next;
    }
}

/* Moves the timeline at `link`, whose work is done, to the unused ones. */
static void shelve(whi_timeline **link)
{
    whi_timeline *timeline = *link;
    const whi_backend *backend = timeline->context->backend;
    destroy_markers(backend, timeline->oldest);
    destroy_markers(backend, timeline->spare);
    timeline->oldest = timeline->newest = timeline->spare = NULL;
    if (!timeline->is_default)
        backend->stream_destroy(timeline->stream);
    whi_timeline_reached(timeline, timeline->queued);
    *link = timeline->next;
    timeline->next = unused;
    unused = timeline;
}

void whi_timelines_sweep(void)
{
    for (whi_timeline **link = &in_use; *link;) {
        if ((*link)->closed && whi_timeline_poll(*link, (*link)->queued))
            shelve(link);
        else
            link = &(*link)->next;
    }
}

void whi_timelines_end(wh_context *context)
{
    whi_order_lock();
    for (whi_timeline **link = &in_use; *link;) {
        if ((*link)->context == context)
            shelve(link);
        else
            link = &(*link)->next;
    }
    whi_order_unlock();
}

wh_status whi_timeline_open(wh_context *context, void *stream, bool is_default, bool joins_default,
                            whi_timeline **timeline)
{
    whi_order_lock();
    whi_timeline *opened = unused ? unused : calloc(1, sizeof *opened);
    if (opened) {
        unused = opened->next;
        opened->next = in_use;
        opened->context = context;
        opened->stream = stream;
        opened->is_default = is_default;
        opened->joins_default = joins_default;
        opened->closed = opened->wants_marker = opened->wants_exact_cut = false;
        opened->serial_obeyed = 0;
        opened->has_chores = true;
        in_use = opened;
    }
    whi_order_unlock();
    *timeline = opened;
    return opened ? WH_OK : whi_out_of_memory();
}

void whi_timeline_close(whi_timeline *timeline)
{
    whi_order_lock();
    /* With a marker, an adopted stream is never touched again. Without, polling asks the stream. */
    if (mark(timeline) != WH_OK)
        timeline->wants_exact_cut = false;
    timeline->closed = true;
    whi_timelines_sweep();
    whi_order_unlock();
}
