#include "observe/check/order.h"

#include "core/context.h"
#include "core/event.h"
#include "observe/check/neighbours.h"

#include <stdlib.h>

typedef struct context_shadow {
    whi_clock all, joined, host_writes;
    whi_clock floor; /* what all new work must follow */
} context_shadow;

/* The two clocks differ only for an out-of-order queue. */
typedef struct stream_shadow {
    whi_clock all;
    whi_clock floor; /* what its next operation must follow */
    unsigned number, lane;
    bool is_exposed;
} stream_shadow;

typedef struct lane {
    uint64_t tip;
    uint64_t first_hold, last_hold; /* of the operations that may still wait for the host */
} lane;

static lane lanes[WHI_LANES];
static unsigned lanes_used, streams_opened, streams_exposed;
static uint64_t last_tick;
static whi_clock host, rumour;
static bool has_cuda;

static context_shadow *shadow_of_context(const wh_context *context)
{
    return context->object.shadow;
}

static stream_shadow *shadow_of(const wh_stream *stream)
{
    return stream->object.shadow;
}

static bool is_default(const wh_stream *stream)
{
    return stream == &stream->context->default_stream;
}

uint64_t whi_last_tick(void)
{
    return last_tick;
}

const whi_clock *whi_context_clock(const wh_context *context)
{
    return &shadow_of_context(context)->all;
}

const whi_clock *whi_host_clock(void)
{
    return &host;
}

void whi_host_learns(const whi_clock *clock)
{
    whi_clock_join(&host, clock);
}

void whi_host_may_learn(const whi_clock *clock)
{
    whi_clock_join(&rumour, clock);
}

/* Any lane will do whose last operation comes before. With none to be had, the stalest is taken,
 * which orders more than the program did: that can hide a race, but not invent one. */
static unsigned choose_lane(const whi_clock *clock, unsigned last_used)
{
    if (last_used < lanes_used && whi_clock_at(clock, last_used) >= lanes[last_used].tip)
        return last_used;
    unsigned stalest = 0;
    for (unsigned i = 0; i < lanes_used; i++) {
        if (whi_clock_at(clock, i) >= lanes[i].tip)
            return i;
        stalest = lanes[i].tip < lanes[stalest].tip ? i : stalest;
    }
    return lanes_used < WHI_LANES ? lanes_used++ : stalest;
}

static void note_hold(whi_moment moment)
{
    lane *own = &lanes[moment.lane];
    if (own->last_hold <= whi_clock_at(&host, moment.lane))
        own->first_hold = moment.tick;
    own->last_hold = moment.tick;
}

static bool is_held(const whi_clock *clock)
{
    for (unsigned i = 0; i < clock->width; i++) {
        uint64_t known = whi_clock_at(&host, i);
        if (lanes[i].last_hold > known && clock->ticks[i] > known &&
            clock->ticks[i] >= lanes[i].first_hold)
            return true;
    }
    return false;
}

/* Adds what CUDA's default stream makes new work on `stream` wait for. */
static void join_implicit(const wh_stream *stream, whi_clock *clock)
{
    if (is_default(stream))
        whi_clock_join(clock, &shadow_of_context(stream->context)->joined);
    else if (stream->timeline->joins_default)
        whi_clock_join(clock, &shadow_of(&stream->context->default_stream)->all);
}

static void publish(const wh_stream *stream, const whi_clock *clock, bool raises_floor)
{
    context_shadow *context = shadow_of_context(stream->context);
    whi_clock_join(&shadow_of(stream)->all, clock);
    whi_clock_join(&context->all, clock);
    if (raises_floor)
        whi_clock_join(&shadow_of(stream)->floor, clock);
    if (stream->timeline->joins_default)
        whi_clock_join(&context->joined, clock);
}

/* A user event, or one that another library or process records. */
static bool is_foreign(const wh_event *event)
{
    return event->flags & WH_EVENT_INTERPROCESS ||
           (!event->object.shadow && event->record.point.timeline);
}

static void join_event(whi_clock *clock, const wh_event *event)
{
    if (event->object.shadow)
        whi_clock_join(clock, event->object.shadow);
}

void whi_stamp(const wh_stream *stream, const wh_order *links, unsigned flags, whi_deed *deed,
               whi_clock *clock)
{
    stream_shadow *own = shadow_of(stream);
    bool may_bar = flags & WHI_STAMP_MAY_BAR;
    bool follows_all = !links || (may_bar && !links->after_count);
    clock->width = 0;
    whi_clock_join(clock, follows_all ? &own->all : &own->floor);
    whi_clock_join(clock, &host);
    whi_clock_join(clock, &shadow_of_context(stream->context)->floor);
    join_implicit(stream, clock);
    for (size_t i = 0; links && i < links->after_count; i++) {
        join_event(clock, links->after[i]);
        flags |= is_foreign(links->after[i]) ? WHI_STAMP_HOLDS : 0;
    }

    own->lane = choose_lane(clock, own->lane);
    deed->moment = (whi_moment){lanes[own->lane].tip = ++last_tick, own->lane};
    deed->stream = own->number;
    whi_clock_add(clock, deed->moment);
    if (flags & WHI_STAMP_HOLDS)
        note_hold(deed->moment);
    deed->is_held = is_held(clock);

    publish(stream, clock, !stream->is_out_of_order || !links || may_bar);
    if (flags & WHI_STAMP_WRITES_HOST)
        whi_clock_join(&shadow_of_context(stream->context)->host_writes, clock);
    if (flags & WHI_STAMP_SIGNALS)
        whi_host_may_learn(clock);
}

void whi_clock_attach(void **shadow, const whi_clock *clock)
{
    if (!*shadow && !(*shadow = whi_check_need(malloc(sizeof *clock))))
        return;
    ((whi_clock *)*shadow)->width = 0;
    whi_clock_join(*shadow, clock);
}

static void record(const wh_stream *stream, wh_event *event)
{
    whi_clock *clock = &shadow_of(stream)->all;
    join_implicit(stream, clock);
    publish(stream, clock, false);
    whi_clock_attach(&event->object.shadow, clock);
}

static void wait(const wh_stream *stream, wh_event *event)
{
    whi_clock clock;
    if (is_foreign(event))
        whi_stamp(stream, NULL, WHI_STAMP_HOLDS, &(whi_deed){0}, &clock);
    if (event->object.shadow)
        publish(stream, event->object.shadow, true);
}

static void open_stream(wh_stream *stream)
{
    stream_shadow *own = stream->object.shadow = whi_check_need(calloc(1, sizeof *own));
    if (is_default(stream))
        stream->context->object.shadow = whi_check_need(calloc(1, sizeof(context_shadow)));
    else if (own)
        own->number = ++streams_opened;
    has_cuda |= stream->device->info.backend == WH_BACKEND_CUDA;
}

static void expose(stream_shadow *own)
{
    streams_exposed += !own->is_exposed;
    own->is_exposed = true;
}

static void close_stream(const wh_stream *stream)
{
    stream_shadow *own = shadow_of(stream);
    if (own->is_exposed) {
        streams_exposed--;
        whi_host_may_learn(&shadow_of_context(stream->context)->all);
    }
    if (is_default(stream)) {
        whi_host_learns(&shadow_of_context(stream->context)->all);
        free(shadow_of_context(stream->context));
    }
    free(own);
}

void whi_follow_streams(const whi_act *act)
{
    switch (act->kind) {
    case WHI_ACT_STREAM_OPEN:
        open_stream(act->stream);
        break;
    case WHI_ACT_STREAM_CLOSE:
        close_stream(act->stream);
        break;
    case WHI_ACT_STREAM_EXPOSE:
        expose(shadow_of(act->stream));
        break;
    case WHI_ACT_STREAM_ADOPT:
        /* A binding makes its queues itself, but waits for them through Wherry. */
        if (!whi_sites_are_scripted())
            expose(shadow_of(act->stream));
        break;
    case WHI_ACT_ORDER_ALL:
        whi_clock_join(&shadow_of_context(act->context)->floor, whi_context_clock(act->context));
        break;
    case WHI_ACT_RECORD:
        record(act->stream, act->event);
        break;
    case WHI_ACT_WAIT:
        wait(act->stream, act->event);
        break;
    case WHI_ACT_EVENT_CLOSE:
        free(act->event->object.shadow);
        break;
    default:
        break;
    }
}

void whi_awaited(const whi_act *act, whi_clock *clock)
{
    clock->width = 0;
    if (act->kind == WHI_ACT_AWAIT_STREAM) {
        whi_clock_join(clock, &shadow_of(act->stream)->all);
        if (is_default(act->stream))
            join_implicit(act->stream, clock);
    } else if (act->kind == WHI_ACT_AWAIT_EVENT) {
        join_event(clock, act->event);
        if (is_foreign(act->event))
            whi_host_may_learn(&shadow_of_context(act->event->context)->all);
    } else {
        const context_shadow *context = shadow_of_context(act->context);
        whi_clock_join(clock, act->kind == WHI_ACT_AWAIT_HOST_WRITES ? &context->host_writes
                                                                     : &context->all);
    }
}

const char *whi_order_doubt(const whi_deed *deed)
{
    if (deed->is_held)
        return "the work may be waiting for the host, in a kernel, a callback or a user event";
    if (streams_exposed)
        return "another library has a stream's handle, and its waits cannot be seen";
    if (whi_clock_covers(&rumour, deed->moment))
        return "the program may have waited in a way that cannot be seen, such as polling a flag";
    if (has_cuda && whi_neighbour_is_loaded(WHI_NEIGHBOUR_CUDA))
        return "another CUDA library is loaded, and its waits cannot be seen";
    return NULL;
}
