#include "backend/cpu/stopwatch.h"

#include "base/util.h"

#include <stdatomic.h>
#include <stdlib.h>

struct whi_cpu_stopwatch {
    atomic_uint references; /* its owner's, and one for each part that has not ended */
    _Atomic uint64_t start, end;
    whi_cpu_stopwatch *outer;
};

static atomic_bool is_in_use;
static _Thread_local whi_cpu_stopwatch *running;

whi_cpu_stopwatch *whi_cpu_stopwatch_join(void)
{
    whi_cpu_stopwatch *self = is_in_use ? running : NULL;
    if (self)
        self->references++;
    return self;
}

void whi_cpu_stopwatch_begin(whi_cpu_stopwatch *self)
{
    if (self && !self->start)
        atomic_store_explicit(&self->start, whi_now(), memory_order_relaxed);
}

static void release(void *released)
{
    whi_cpu_stopwatch *self = released;
    if (--self->references == 0)
        free(self);
}

void whi_cpu_stopwatch_leave(whi_cpu_stopwatch *self)
{
    if (!self)
        return;
    atomic_store_explicit(&self->end, whi_now(), memory_order_relaxed);
    release(self);
}

static void *start(void *clock, void *stream, whi_timed timed)
{
    (void)clock;
    (void)stream;
    (void)timed;
    whi_cpu_stopwatch *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    if (!is_in_use)
        is_in_use = true;
    *self = (whi_cpu_stopwatch){.references = 1, .outer = running};
    return running = self;
}

static void stop(void *stopped, void *stream)
{
    (void)stream;
    running = ((whi_cpu_stopwatch *)stopped)->outer;
}

static whi_reading take_reading(void *read, whi_interval *run)
{
    const whi_cpu_stopwatch *self = read;
    if (self->references > 1)
        return WHI_READING_DUE;
    *run = (whi_interval){self->start, self->end};
    return run->start ? WHI_READING_TAKEN : WHI_READING_LOST;
}

const whi_stopwatches whi_cpu_stopwatches = {
    .are_cheap = true, .start = start, .stop = stop, .read = take_reading, .release = release};
