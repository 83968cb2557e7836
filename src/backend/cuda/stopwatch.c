/* An operation is timed by an event on each side. CUDA only gives the time between two events, as a
 * float, so the host's clock comes in through an anchor: a recent event on an idle stream. */
#include "backend/cuda/cuda.h"

#include "base/util.h"

#include <pthread.h>
#include <stdlib.h>

/* In nanoseconds. */
static const uint64_t anchor_lifetime = 100000000, anchor_patience = 40000;
static const int64_t most_latency = 4000;
/* Another library's work cannot be seen, but does not fit between two calls as close as this. */
static const uint64_t neighbour_gap = 10000;

typedef struct mark {
    CUevent event;
    uint64_t recorded_at;
    unsigned references;
    struct mark *next_spare;
} mark;

typedef struct device_clock {
    CUcontext context;
    CUstream idle_stream;
    bool launches_block;
    pthread_mutex_t lock; /* guards the rest, and marks' references */
    mark *anchor, *spare;
    uint64_t anchor_tried_at;
    mark *last_end;
    const void *last_stream;
} device_clock;

typedef struct stopwatch {
    device_clock *clock;
    mark *anchor, *begin, *end;
    bool is_launch;
    uint64_t issued_at;
} stopwatch;

/* From here to `record`, the lock is held. */

static mark *hold(mark *held)
{
    if (held)
        held->references++;
    return held;
}

static void drop(device_clock *clock, mark *dropped)
{
    if (dropped && --dropped->references == 0) {
        dropped->next_spare = clock->spare;
        clock->spare = dropped;
    }
}

static mark *obtain(device_clock *clock)
{
    mark *spare = clock->spare;
    if (spare) {
        clock->spare = spare->next_spare;
        return hold(spare);
    }
    mark *made = calloc(1, sizeof *made);
    if (made && WHI_CUDA_IN(clock->context, whi_cu.event_create(&made->event, 0)) == CUDA_SUCCESS)
        return hold(made);
    free(made);
    return NULL;
}

/* A mark that could not be recorded has no time. */
static void record(const device_clock *clock, mark *self, CUstream stream)
{
    CUresult result = WHI_CUDA_IN(clock->context, whi_cu.event_record(self->event, stream));
    self->recorded_at = result == CUDA_SUCCESS ? whi_now() : 0;
}

/* Streams share the hardware's queues, and processes the GPU, so even an idle stream can be slow.
 * Then the old anchor stays. Needs the lock. */
static bool renew_anchor(device_clock *clock, uint64_t patience)
{
    clock->anchor_tried_at = whi_now();
    mark *fresh = obtain(clock);
    if (!fresh)
        return false;
    /* After a pause the driver takes tens of microseconds over a record, at no telling which end.
     */
    record(clock, fresh, clock->idle_stream);
    record(clock, fresh, clock->idle_stream);
    CUresult result = CUDA_ERROR_NOT_READY;
    uint64_t waited = 0;
    while (fresh->recorded_at && result == CUDA_ERROR_NOT_READY && waited <= patience) {
        result = WHI_CUDA_IN(clock->context, whi_cu.event_query(fresh->event));
        waited = whi_now() - fresh->recorded_at;
    }
    bool is_prompt = result == CUDA_SUCCESS && waited <= anchor_patience;
    if (!is_prompt && (result != CUDA_SUCCESS || clock->anchor)) {
        drop(clock, fresh);
        return false;
    }
    fresh->recorded_at += is_prompt ? 0 : waited;
    drop(clock, clock->anchor);
    clock->anchor = fresh;
    return is_prompt;
}

static void *clock_open(void *context)
{
    enum { FIRST_TRIES = 4 };
    device_clock *clock = calloc(1, sizeof *clock);
    if (!clock)
        return NULL;
    clock->context = whi_cuda_context_of(context);
    if (WHI_CUDA_IN(clock->context,
                    whi_cu.stream_create(&clock->idle_stream, CU_STREAM_NON_BLOCKING, 0)) !=
        CUDA_SUCCESS) {
        free(clock);
        return NULL;
    }
    const char *blocking = whi_setting("CUDA_LAUNCH_BLOCKING");
    clock->launches_block = blocking && *blocking != '0';
    pthread_mutex_init(&clock->lock, NULL);
    for (int i = 0; i < FIRST_TRIES && !renew_anchor(clock, anchor_lifetime); i++)
        continue;
    return clock;
}

static void clock_close(void *closed)
{
    device_clock *clock = closed;
    drop(clock, clock->anchor);
    drop(clock, clock->last_end);
    for (mark *each = clock->spare, *next; each; each = next) {
        next = each->next_spare;
        WHI_CUDA_IN(clock->context, whi_cu.event_destroy(each->event));
        free(each);
    }
    WHI_CUDA_IN(clock->context, whi_cu.stream_destroy(clock->idle_stream));
    pthread_mutex_destroy(&clock->lock);
    free(clock);
}

static void release(void *released)
{
    stopwatch *self = released;
    pthread_mutex_lock(&self->clock->lock);
    drop(self->clock, self->anchor);
    drop(self->clock, self->begin);
    drop(self->clock, self->end);
    pthread_mutex_unlock(&self->clock->lock);
    free(self);
}

static void *start(void *shared, void *stream, whi_timed timed)
{
    device_clock *clock = shared;
    stopwatch *self = clock ? malloc(sizeof *self) : NULL;
    if (!self)
        return NULL;
    uint64_t now = whi_now();
    pthread_mutex_lock(&clock->lock);
    if (now > clock->anchor_tried_at + anchor_lifetime)
        renew_anchor(clock, anchor_patience);
    bool shares = timed == WHI_TIMED_NEXT_LAUNCH && clock->last_stream == stream &&
                  now - clock->last_end->recorded_at < neighbour_gap;
    *self = (stopwatch){clock, hold(clock->anchor), shares ? hold(clock->last_end) : obtain(clock),
                        obtain(clock), timed <= WHI_TIMED_NEXT_LAUNCH && !clock->launches_block};
    pthread_mutex_unlock(&clock->lock);
    if (!self->anchor || !self->begin || !self->end) {
        release(self);
        return NULL;
    }
    if (!shares)
        record(clock, self->begin, whi_cuda_handle(stream));
    return self;
}

static void stop(void *stopped, void *stream)
{
    stopwatch *self = stopped;
    device_clock *clock = self->clock;
    self->issued_at = whi_now();
    record(clock, self->end, whi_cuda_handle(stream));
    pthread_mutex_lock(&clock->lock);
    drop(clock, clock->last_end);
    clock->last_end = hold(self->end);
    clock->last_stream = stream;
    pthread_mutex_unlock(&clock->lock);
}

static CUresult measure(const stopwatch *self, const mark *from, int64_t *nanoseconds)
{
    float milliseconds = 0;
    CUresult result = WHI_CUDA_IN(
        self->clock->context, whi_cu.event_elapsed(&milliseconds, from->event, self->end->event));
    *nanoseconds = (int64_t)((double)milliseconds * 1e6);
    return result;
}

static whi_reading take_reading(void *read, whi_interval *run)
{
    const stopwatch *self = read;
    if (!self->begin->recorded_at || !self->end->recorded_at)
        return WHI_READING_LOST;
    int64_t length = 0, since_anchor = 0;
    CUresult result = measure(self, self->begin, &length);
    if (result == CUDA_SUCCESS)
        result = measure(self, self->anchor, &since_anchor);
    if (result != CUDA_SUCCESS)
        return result == CUDA_ERROR_NOT_READY ? WHI_READING_DUE : WHI_READING_LOST;
    run->end = self->anchor->recorded_at + (uint64_t)since_anchor;
    run->start = run->end - (uint64_t)length;
    /* On an idle stream the first event passes at once, and the kernel only comes when the call
     * that launches it ends. */
    int64_t latency = (int64_t)(run->start - self->begin->recorded_at);
    uint64_t arrival =
        self->issued_at + (uint64_t)(latency < most_latency ? latency : most_latency);
    if (self->is_launch)
        run->start = whi_min(whi_max(run->start, arrival), run->end);
    return WHI_READING_TAKEN;
}

const whi_stopwatches whi_cuda_stopwatches = {.clock_open = clock_open,
                                              .clock_close = clock_close,
                                              .start = start,
                                              .stop = stop,
                                              .read = take_reading,
                                              .release = release};
