/* An operation is timed by the events of its first and last commands. The driver also stamps the
 * moment when each was queued, which ties its clock to the host's. */
#include "backend/opencl/opencl.h"

#include "base/util.h"

#include <stdlib.h>

typedef struct command {
    cl_event event;
    uint64_t queued_at;
} command;

struct whi_cl_stopwatch {
    command first, last; /* `last` has no event if there is only one */
    command *expected;
    bool has_markers;
    whi_cl_stopwatch *outer;
};

atomic_bool whi_cl_has_stopwatches;
_Thread_local whi_cl_stopwatch *whi_cl_running_stopwatch;

cl_event *whi_cl_stopwatch_expect(whi_cl_stopwatch *self, cl_event *wanted)
{
    command *next = self->first.event ? &self->last : &self->first;
    if (next->event)
        whi_cl.event_release(next->event);
    *next = (command){NULL, whi_now()};
    self->expected = next;
    return wanted ? wanted : &next->event;
}

void whi_cl_stopwatch_note(whi_cl_stopwatch *self, cl_event event)
{
    if (self->expected && !self->expected->event && event)
        whi_cl.event_retain(self->expected->event = event);
    self->expected = NULL;
}

static void mark(void *stream)
{
    whi_cl_route *route = stream;
    (void)WHI_CL_COMMAND(route, whi_cl.marker, route->handle);
}

static void *start(void *clock, void *stream, whi_timed timed)
{
    (void)clock;
    const whi_cl_queue *queue = ((whi_cl_route *)stream)->queue;
    whi_cl_stopwatch *self = queue->has_times ? calloc(1, sizeof *self) : NULL;
    if (!self)
        return NULL;
    if (!whi_cl_has_stopwatches)
        whi_cl_has_stopwatches = true;
    self->outer = whi_cl_running_stopwatch;
    whi_cl_running_stopwatch = self;
    /* Out of order, a marker would hold up what the operation alone does not. */
    self->has_markers = timed == WHI_TIMED_ANYTHING && !queue->is_out_of_order;
    if (self->has_markers)
        mark(stream);
    return self;
}

static void stop(void *stopped, void *stream)
{
    whi_cl_stopwatch *self = stopped;
    if (self->has_markers)
        mark(stream);
    whi_cl_running_stopwatch = self->outer;
}

static bool read_times(const command *self, whi_interval *run)
{
    cl_ulong queued = 0, started = 0, ended = 0;
    if (WHI_CL_ASK(event_profile, &queued, self->event, CL_PROFILING_COMMAND_QUEUED) ||
        WHI_CL_ASK(event_profile, &started, self->event, CL_PROFILING_COMMAND_START) ||
        WHI_CL_ASK(event_profile, &ended, self->event, CL_PROFILING_COMMAND_END) || ended < started)
        return false;
    run->start = self->queued_at + (queued && started > queued ? started - queued : 0);
    run->end = run->start + (ended - started);
    return true;
}

static whi_reading take_reading(void *read, whi_interval *run)
{
    const whi_cl_stopwatch *self = read;
    const command *last = self->last.event ? &self->last : &self->first;
    cl_int state = CL_COMPLETE;
    if (!last->event ||
        WHI_CL_ASK(event_info, &state, last->event, CL_EVENT_COMMAND_EXECUTION_STATUS))
        return WHI_READING_LOST;
    if (state > CL_COMPLETE)
        return WHI_READING_DUE;
    whi_interval tail;
    if (!read_times(&self->first, run) || (last != &self->first && !read_times(last, &tail)))
        return WHI_READING_LOST;
    if (last != &self->first)
        run->end = whi_max(run->end, tail.end);
    return WHI_READING_TAKEN;
}

static void release(void *released)
{
    whi_cl_stopwatch *self = released;
    if (self->first.event)
        whi_cl.event_release(self->first.event);
    if (self->last.event)
        whi_cl.event_release(self->last.event);
    free(self);
}

const whi_stopwatches whi_cl_stopwatches = {
    .start = start, .stop = stop, .read = take_reading, .release = release};
