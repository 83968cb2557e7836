#include "observe/trace/streams.h"

#include "base/util.h"
#include "core/context.h"

#include <stdlib.h>

/* OpenCL's queues have no limit of their own. */
enum { MOST_PENDING = 1 << 16 };

whi_traced_device *whi_traced_device_of(whi_trace *trace, const wh_device *device)
{
    whi_traced_device **link = &trace->devices;
    while (*link && (*link)->device != device)
        link = &(*link)->next;
    if (!*link && (*link = calloc(1, sizeof **link)))
        (*link)->device = device;
    return *link;
}

static whi_traced_stream *open_stream(whi_trace *trace, wh_stream *stream)
{
    wh_context *context = stream->context;
    const whi_traced_stream *owner = context->default_stream.traced;
    bool is_default = stream == &context->default_stream;
    whi_traced_device *device = whi_traced_device_of(trace, stream->device);
    whi_traced_stream *self = device && (owner || is_default) ? malloc(sizeof *self) : NULL;
    if (!self)
        return NULL;
    const whi_stopwatches *stopwatches = context->backend->stopwatches;
    *self = (whi_traced_stream){trace->streams,
                                context,
                                device,
                                stopwatches,
                                .number = is_default ? 0 : ++device->stream_count,
                                .is_default = is_default,
                                .is_out_of_order = stream->is_out_of_order};
    if (stopwatches->clock_open)
        self->clock = owner ? owner->clock : stopwatches->clock_open(context->native);
    return stream->traced = trace->streams = self;
}

whi_traced_stream *whi_traced_stream_of(whi_trace *trace, wh_stream *stream)
{
    return stream->traced ? stream->traced : open_stream(trace, stream);
}

bool whi_traced_stream_must_time(whi_trace *trace, whi_traced_stream *stream, uint64_t now,
                                 whi_pending *next)
{
    enum { PAUSE = 1000000 };
    if (stream->stopwatches->are_cheap || stream->is_out_of_order)
        return true;
    whi_forecast forecast = whi_sampler_forecast(&trace->sampler, next->likeness);
    next->estimate = (uint32_t)whi_min(forecast.time, UINT32_MAX);
    /* Long work on another stream may hold this one up, which no estimate would show. */
    bool must = now > stream->last_queued_at + PAUSE ||
                stream->long_operations_seen != trace->long_operations;
    trace->long_operations += forecast.time >= WHI_LONG_OPERATION || !forecast.time;
    stream->long_operations_seen = trace->long_operations;
    stream->last_queued_at = now;
    return whi_sampler_picks(&trace->sampler, forecast) || must;
}

static whi_pending *pending_at(const whi_traced_stream *self, size_t index)
{
    return &self->pending[(self->first + index) & (self->capacity - 1)];
}

static const whi_lane *lane_of(whi_trace *trace, whi_traced_stream *self, size_t track)
{
    whi_lane **lane = &self->tracks[track].lane;
    const char *device = self->device->device->info.id;
    if (!*lane && self->is_default)
        *lane = whi_chart_open_lane(&trace->chart, WHI_LANE_STREAM, "%s default stream", device);
    else if (!*lane)
        *lane = whi_chart_open_lane(&trace->chart, WHI_LANE_STREAM, "%s stream %u%s", device,
                                    self->number, track ? ", side by side" : "");
    return *lane;
}

/* Makes `run` follow what is on its lane. The clocks that it was read from differ a little. */
static const whi_lane *fit_on_lane(whi_trace *trace, whi_traced_stream *self, whi_interval *run)
{
    enum { GAP = 2, MOST_CLOCK_ERROR = 20000 };
    size_t at = 0;
    while (self->is_out_of_order && at + 1 < WHI_MOST_TRACKS && self->tracks[at].reach > run->start)
        at++;
    if (run->start < self->tracks[at].reach) {
        uint64_t excess = self->tracks[at].reach - run->start;
        run->start += excess;
        run->end = whi_max(run->end + whi_min(excess, MOST_CLOCK_ERROR), run->start);
    }
    self->tracks[at].reach = run->end + GAP;
    return lane_of(trace, self, at);
}

static void book(whi_trace *trace, whi_traced_stream *self, const whi_pending *done,
                 whi_interval run)
{
    enum { IDLE_LATENCY = 20000 };
    if (run.start < done->earliest)
        run = (whi_interval){done->earliest, done->earliest + run.end - run.start};
    const whi_lane *lane = fit_on_lane(trace, self, &run);
    whi_chart_add(&trace->chart, lane,
                  (whi_slice){run.start, run.end, .amount = done->amount, .link = done->link,
                              .series = done->series, .block = done->block,
                              .is_estimated = !done->stopwatch});

    whi_series *series = &trace->tally.series[done->series];
    whi_totals *totals = &series->totals;
    whi_traced_device *device = self->device;
    uint64_t time = run.end - run.start;
    whi_overlap_add(&device->overlap,
                    (whi_spell){run, series->kind, done->amount >= WHI_BULKY_BYTES});
    device->has_estimates |= !done->stopwatch;
    trace->long_time += time >= WHI_LONG_OPERATION ? time : 0;
    if (!series->first_start) {
        series->first_start = run.start;
        series->long_time_before = trace->long_time;
    }
    totals->device_time += time;
    totals->estimated += !done->stopwatch;
    totals->timed += !!done->stopwatch;
    totals->awaited += done->stopwatch && run.start < done->earliest + IDLE_LATENCY;
    totals->lifetime = whi_max(run.end, series->first_start) - series->first_start;
    totals->long_time_beside = trace->long_time - series->long_time_before;
}

static void drop_first(whi_traced_stream *self)
{
    void *stopwatch = pending_at(self, 0)->stopwatch;
    if (stopwatch)
        self->stopwatches->release(stopwatch);
    self->timed_count -= !!stopwatch;
    self->first++;
    self->count--;
}

static void give_up_on_first(whi_trace *trace, whi_traced_stream *self)
{
    trace->tally.series[pending_at(self, 0)->series].totals.untimed++;
    drop_first(self);
}

/* Lays the first `count` operations out one after another, squeezed if need be to end by `limit`.
 */
static void book_estimates(whi_trace *trace, whi_traced_stream *self, size_t count, uint64_t limit)
{
    uint64_t left = 0;
    for (size_t i = 0; i < count; i++) {
        whi_pending *each = pending_at(self, i);
        whi_forecast fresh = whi_sampler_forecast(&trace->sampler, each->likeness);
        each->estimate = fresh.time ? (uint32_t)whi_min(fresh.time, UINT32_MAX) : each->estimate;
        left += each->estimate;
    }
    while (count--) {
        const whi_pending *each = pending_at(self, 0);
        uint64_t start = whi_max(each->earliest, self->tracks[0].reach), time = each->estimate;
        uint64_t room = whi_max(limit, start) - start;
        if (room < left)
            time = (uint64_t)((double)time * (double)room / (double)left);
        if (each->latest)
            time = whi_min(time, whi_max(each->latest, start) - start);
        left -= each->estimate;
        if (each->estimate) {
            book(trace, self, each, (whi_interval){start, start + time});
            drop_first(self);
        } else {
            give_up_on_first(trace, self);
        }
    }
}

static size_t leading_estimates(const whi_traced_stream *self)
{
    size_t count = self->timed_count ? 0 : self->count;
    while (count < self->count && !pending_at(self, count)->stopwatch)
        count++;
    return count;
}

static void collect(whi_trace *trace, whi_traced_stream *self)
{
    self->timed_since_look = 0;
    while (self->timed_count) {
        size_t before = leading_estimates(self);
        const whi_pending *timed = pending_at(self, before);
        whi_interval run = {0};
        whi_reading reading = self->stopwatches->read(timed->stopwatch, &run);
        if (reading == WHI_READING_DUE)
            return;
        if (reading == WHI_READING_LOST) {
            for (size_t i = 0; i <= before; i++)
                give_up_on_first(trace, self);
            continue;
        }
        /* The end of a blocking call is known better than the device's word on it. */
        if (timed->latest > run.start)
            run.end = whi_min(run.end, timed->latest);
        if (!self->stopwatches->are_cheap)
            whi_sampler_learn(&trace->sampler, timed->likeness, whi_max(run.end - run.start, 1));
        book_estimates(trace, self, before, run.start);
        book(trace, self, timed, run);
        drop_first(self);
    }
}

static void settle(whi_trace *trace, whi_traced_stream *self)
{
    collect(trace, self);
    if (!self->timed_count)
        book_estimates(trace, self, self->count, whi_now());
    while (self->count)
        give_up_on_first(trace, self);
}

static bool grow(whi_traced_stream *self)
{
    size_t capacity = whi_max(2 * self->capacity, 16);
    whi_pending *larger = capacity <= MOST_PENDING ? malloc(capacity * sizeof *larger) : NULL;
    if (!larger)
        return false;
    for (size_t i = 0; i < self->count; i++)
        larger[i] = *pending_at(self, i);
    free(self->pending);
    self->pending = larger;
    self->capacity = capacity;
    self->first = 0;
    return true;
}

void whi_traced_stream_push(whi_trace *trace, whi_traced_stream *stream, const whi_pending *queued)
{
    enum { TIMED_BETWEEN_LOOKS = 8, OPERATIONS_BETWEEN_ROUNDS = 1024 };
    lane_of(trace, stream, 0); /* now, so that lanes come in the order of their first use */
    if (stream->count == stream->capacity && !grow(stream)) {
        collect(trace, stream);
        if (stream->count && stream->count == stream->capacity)
            give_up_on_first(trace, stream);
    }
    if (!stream->capacity) {
        trace->tally.series[queued->series].totals.untimed++;
        if (queued->stopwatch)
            stream->stopwatches->release(queued->stopwatch);
        return;
    }
    *pending_at(stream, stream->count++) = *queued;
    stream->timed_count += !!queued->stopwatch;
    if (trace->operations % OPERATIONS_BETWEEN_ROUNDS == 0)
        whi_traced_streams_collect(trace);
    else if (queued->stopwatch && ++stream->timed_since_look == TIMED_BETWEEN_LOOKS)
        collect(trace, stream);
}

void whi_traced_stream_idle(whi_traced_stream *stream, uint64_t asked_at, uint64_t now)
{
    for (size_t i = stream->count; i-- > 0 && !pending_at(stream, i)->latest;)
        if (pending_at(stream, i)->earliest <= asked_at)
            pending_at(stream, i)->latest = now;
}

static void destroy(whi_trace *trace, whi_traced_stream **link)
{
    whi_traced_stream *self = *link;
    settle(trace, self);
    for (size_t i = 0; i < WHI_MOST_TRACKS; i++)
        if (self->tracks[i].lane)
            self->tracks[i].lane->is_open = false;
    if (self->is_default && self->clock)
        self->stopwatches->clock_close(self->clock);
    *link = self->next;
    free(self->pending);
    free(self);
}

bool whi_traced_streams_collect(whi_trace *trace)
{
    bool is_running = false;
    for (whi_traced_stream **link = &trace->streams, *each; (each = *link);) {
        collect(trace, each);
        is_running |= each->timed_count > 0;
        if (each->is_closed && !each->timed_count)
            destroy(trace, link);
        else
            link = &each->next;
    }
    return is_running;
}

void whi_traced_stream_close(whi_trace *trace, wh_stream *stream)
{
    whi_traced_stream *self = stream->traced;
    if (!self)
        return;
    stream->traced = NULL;
    self->is_closed = true;
    if (!self->is_default) {
        whi_traced_streams_collect(trace);
        return;
    }
    /* The default stream was opened first, and so comes last. */
    for (whi_traced_stream **link = &trace->streams; *link;)
        if ((*link)->context == stream->context)
            destroy(trace, link);
        else
            link = &(*link)->next;
}

void whi_traced_streams_settle(whi_trace *trace)
{
    for (whi_traced_stream *each = trace->streams; each; each = each->next)
        settle(trace, each);
    for (whi_traced_device *each = trace->devices; each; each = each->next)
        whi_overlap_settle(&each->overlap);
}
