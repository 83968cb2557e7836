/* Events. A launch's event is a third of its cost on some drivers, and PyOpenCL's interface gives
 * one that most programs drop at once. While a queue's events go that way its launches ask for
 * none, and an event that is kept after all gets a marker, right behind its launch. */
#include "backend/opencl/opencl.h"

#include <stdlib.h>

/* An OpenCL event happens once, so recording replaces it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Needs the lock. Does nothing for NULL, or for an event that has been seen. */
static void end_unseen(whi_cl_event *event, bool is_kept)
{
    whi_cl_queue *queue = event ? event->unseen_in : NULL;
    if (!queue)
        return;
    cl_command_queue handle = queue->plain.handle;
    /* With no marker to be had, the launch must be over: an event with no handle says so. */
    if (is_kept && !event->handle)
        (whi_cl.marker(handle, 0, NULL, &event->handle) ? whi_cl.finish : whi_cl.flush)(handle);
    atomic_store_explicit(&queue->dropped_unseen, is_kept ? 0 : queue->dropped_unseen + 1,
                          memory_order_relaxed);
    atomic_store_explicit(&queue->unseen, NULL, memory_order_release);
    atomic_store_explicit(&event->unseen_in, NULL, memory_order_release);
}

static bool is_plain(const whi_cl_queue *queue)
{
    return !queue->is_out_of_order && !queue->is_profiled;
}

bool whi_cl_event_can_wait(const whi_cl_route *route)
{
    enum { HABIT = 8 };
    return route->queue->dropped_unseen >= HABIT;
}

void whi_cl_event_set_unseen(whi_cl_event *event, cl_event handle, whi_cl_queue *queue)
{
    event->handle = handle;
    if (!is_plain(queue))
        return;
    pthread_mutex_lock(&lock);
    end_unseen(queue->unseen, true); /* another thread's */
    atomic_store_explicit(&event->unseen_in, queue, memory_order_release);
    atomic_store_explicit(&queue->unseen, event, memory_order_release);
    pthread_mutex_unlock(&lock);
}

void whi_cl_event_settle(whi_cl_queue *queue)
{
    if (!queue->unseen)
        return;
    pthread_mutex_lock(&lock);
    end_unseen(queue->unseen, true);
    pthread_mutex_unlock(&lock);
}

void whi_cl_event_set(whi_cl_event *event, cl_event handle)
{
    pthread_mutex_lock(&lock);
    end_unseen(event, false);
    cl_event replaced = event->handle;
    event->handle = handle;
    pthread_mutex_unlock(&lock);
    if (replaced)
        whi_cl.event_release(replaced);
}

cl_event whi_cl_event_get(whi_cl_event *event)
{
    pthread_mutex_lock(&lock);
    end_unseen(event, true);
    cl_event handle = event->handle;
    if (handle)
        whi_cl.event_retain(handle);
    pthread_mutex_unlock(&lock);
    return handle;
}

static wh_status put_back(cl_event handle, wh_status status)
{
    if (handle)
        whi_cl.event_release(handle);
    return status;
}

uintptr_t whi_cl_event_handle(void *event)
{
    cl_event handle = whi_cl_event_get(event);
    put_back(handle, WH_OK);
    return (uintptr_t)handle;
}

wh_status whi_cl_event_status(cl_event handle, bool *done)
{
    cl_int state = CL_COMPLETE;
    if (handle)
        WHI_TRY(
            whi_cl_check(WHI_CL_ASK(event_info, &state, handle, CL_EVENT_COMMAND_EXECUTION_STATUS),
                         "query the event"));
    *done = state <= CL_COMPLETE;
    return state >= CL_COMPLETE ? WH_OK
                                : whi_fail_native(WH_ERROR_FAULT, state,
                                                  "a command ended with OpenCL error %d", state);
}

wh_status whi_cl_event_create(void *context, unsigned flags, void **event)
{
    if (flags & WH_EVENT_INTERPROCESS)
        return whi_fail(WH_ERROR_UNSUPPORTED, "OpenCL cannot share events with another process");
    whi_cl_event *created = malloc(sizeof *created);
    if (!created)
        return whi_out_of_memory();
    *created = (whi_cl_event){NULL, context};
    *event = created;
    return WH_OK;
}

void whi_cl_event_destroy(void *event)
{
    whi_cl_event_set(event, NULL);
    free(event);
}

wh_status whi_cl_event_record(void *event, void *stream)
{
    const whi_cl_route *route = stream;
    /* Within an operation its last command's event will do, which spares a marker. */
    cl_event last = route->queue->is_out_of_order ? NULL : route->last;
    cl_int result = last ? whi_cl.event_retain(last) : whi_cl_stream_mark(route->queue, &last);
    WHI_TRY(whi_cl_check(result, "record the event"));
    whi_cl_event_set(event, last);
    return WH_OK;
}

static void pass_on(cl_event happened, cl_int state, void *stand_in)
{
    (void)happened;
    whi_cl.event_set(stand_in, state);
    whi_cl.event_release(stand_in);
}

/* A queue only waits for events of its own context, so one of those stands in for `*handle`. */
static cl_int bridge(cl_context context, cl_event *handle)
{
    cl_int result = CL_SUCCESS;
    cl_event stand_in = whi_cl.event_create(context, &result);
    if (result)
        return result;
    whi_cl.event_retain(stand_in);
    result = whi_cl.event_call(*handle, CL_COMPLETE, pass_on, stand_in);
    if (result)
        pass_on(NULL, result, stand_in);
    whi_cl.event_release(*handle);
    *handle = stand_in;
    return result;
}

wh_status whi_cl_stream_wait(void *stream, void *event)
{
    whi_cl_queue *queue = ((whi_cl_route *)stream)->queue;
    cl_event handle = whi_cl_event_get(event);
    if (!handle)
        return WH_OK;
    whi_cl_event_settle(queue);
    bool is_foreign = ((const whi_cl_event *)event)->context->handle != queue->context->handle;
    cl_int result = is_foreign ? bridge(queue->context->handle, &handle) : CL_SUCCESS;
    if (!result)
        result = whi_cl_command_end(&queue->plain,
                                    whi_cl.barrier(queue->plain.handle, 1, &handle, NULL));
    return put_back(handle, whi_cl_check(result, "make the stream wait"));
}

wh_status whi_cl_event_synchronize(void *event)
{
    cl_event handle = whi_cl_event_get(event);
    wh_status status = whi_cl_await(((const whi_cl_event *)event)->context, handle);
    if (status == WH_OK && handle)
        status = whi_cl_check(whi_cl.event_wait(1, &handle), "wait for the event");
    return put_back(handle, status);
}

wh_status whi_cl_event_query(void *event, bool *done)
{
    cl_event handle = whi_cl_event_get(event);
    return put_back(handle, whi_cl_event_status(handle, done));
}

static wh_status read_time(whi_cl_event *event, cl_ulong *nanoseconds)
{
    cl_event handle = whi_cl_event_get(event);
    bool done = false;
    wh_status status = whi_cl_event_status(handle, &done);
    if (status == WH_OK && !done)
        status = whi_fail(WH_ERROR_NOT_READY, "cannot time the events: one has not happened yet");
    if (status == WH_OK)
        status =
            whi_cl_check(WHI_CL_ASK(event_profile, nanoseconds, handle, CL_PROFILING_COMMAND_END),
                         "time the events");
    return put_back(handle, status);
}

wh_status whi_cl_event_elapsed(void *start, void *end, double *milliseconds)
{
    cl_ulong first = 0, second = 0;
    WHI_TRY(read_time(start, &first));
    WHI_TRY(read_time(end, &second));
    *milliseconds = (double)(int64_t)(second - first) / 1e6;
    return WH_OK;
}
