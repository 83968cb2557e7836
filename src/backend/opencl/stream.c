#include "backend/opencl/opencl.h"

#include "base/wait.h"

#include <stdlib.h>

/* On an out-of-order queue, barriers keep the commands of an operation with no wh_order in order.
 */
static cl_int keep_in_order(const whi_cl_route *route)
{
    return route->queue->is_out_of_order && !route->is_linked
               ? whi_cl.barrier(route->handle, 0, NULL, NULL)
               : CL_SUCCESS;
}

cl_int whi_cl_command_begin(whi_cl_route *route)
{
    whi_cl_event_settle(route->queue);
    return keep_in_order(route);
}

cl_int whi_cl_command_end(whi_cl_route *route, cl_int result)
{
    whi_cl_stopwatch *stopwatch = whi_cl_stopwatch_here();
    if (stopwatch)
        whi_cl_stopwatch_note(stopwatch, result ? NULL : route->newest);
    if (result)
        return result;
    route->queue->commands++;
    if (route->is_linked) {
        if (route->last)
            whi_cl.event_release(route->last);
        route->last = route->newest;
        route->newest = NULL;
        route->wait_count = route->queue->is_out_of_order && route->last;
        route->waits = route->wait_count ? &route->last : NULL;
    }
    result = keep_in_order(route);
    /* Without a flush a driver may hold a command back until someone waits. */
    bool is_spared =
        route->has_launched && !route->wants_event && route->queue->context->starts_unflushed;
    return result || is_spared ? result : whi_cl.flush(route->handle);
}

wh_status whi_cl_stream_adopt(void *context, cl_command_queue handle, void **stream)
{
    const char *action = "adopt the queue";
    whi_cl_context *home = context;
    cl_context owner = NULL;
    cl_ulong properties = 0;
    WHI_TRY(whi_cl_check(WHI_CL_ASK(queue_info, &owner, handle, CL_QUEUE_CONTEXT), action));
    WHI_TRY(whi_cl_check(WHI_CL_ASK(queue_info, &properties, handle, CL_QUEUE_PROPERTIES), action));
    if (owner != home->handle)
        return whi_cl_fail(CL_INVALID_CONTEXT, action);
    whi_cl_queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return whi_out_of_memory();
    whi_cl.queue_retain(handle);
    queue->plain = (whi_cl_route){handle, queue};
    queue->context = home;
    queue->is_out_of_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    queue->has_times = queue->is_profiled = properties & CL_QUEUE_PROFILING_ENABLE;
    pthread_mutex_init(&queue->probe_lock, NULL);
    pthread_mutex_lock(&home->lock);
    queue->next = home->queues;
    home->queues = queue;
    pthread_mutex_unlock(&home->lock);
    *stream = queue;
    return WH_OK;
}

wh_status whi_cl_stream_open(void *context, cl_device_id device, void **stream)
{
    cl_int result = CL_SUCCESS;
    cl_command_queue handle = whi_cl.queue_create(((whi_cl_context *)context)->handle, device,
                                                  CL_QUEUE_PROFILING_ENABLE, &result);
    WHI_TRY(whi_cl_check(result, "create a stream"));
    wh_status status = whi_cl_stream_adopt(context, handle, stream);
    whi_cl.queue_release(handle);
    return status;
}

wh_status whi_cl_stream_create(void *context, unsigned flags, unsigned priority, void **stream)
{
    (void)priority;
    if (flags & WH_STREAM_JOINS_DEFAULT)
        return whi_fail(WH_ERROR_UNSUPPORTED, "an OpenCL stream cannot join the default stream");
    return whi_cl_stream_open(context, ((whi_cl_context *)context)->devices[0], stream);
}

static void forget_probe(whi_cl_queue *queue)
{
    if (queue->probe)
        whi_cl.event_release(queue->probe);
    queue->probe = NULL;
}

void whi_cl_stream_destroy(void *stream)
{
    whi_cl_queue *queue = stream;
    whi_cl_event_settle(queue);
    pthread_mutex_lock(&queue->context->lock);
    whi_cl_queue **link = &queue->context->queues;
    while (*link != queue)
        link = &(*link)->next;
    *link = queue->next;
    pthread_mutex_unlock(&queue->context->lock);
    forget_probe(queue);
    whi_cl_note_latest(queue, NULL);
    whi_cl.queue_release(queue->plain.handle);
    pthread_mutex_destroy(&queue->probe_lock);
    free(queue);
}

static wh_status finish(whi_cl_queue *queue)
{
    uint64_t commands = queue->commands;
    WHI_TRY(whi_cl_check(whi_cl.finish(queue->plain.handle), "wait for the stream"));
    queue->commands_awaited = commands;

    pthread_mutex_lock(&queue->probe_lock);
    if (commands >= queue->commands_probed) {
        queue->commands_probed = commands;
        forget_probe(queue);
    }
    pthread_mutex_unlock(&queue->probe_lock);
    return WH_OK;
}

wh_status whi_cl_stream_synchronize(void *stream)
{
    whi_cl_queue *queue = ((whi_cl_route *)stream)->queue;
    whi_cl_event_settle(queue);
    WHI_TRY(whi_cl_await_turn(&queue->plain));
    return finish(queue);
}

wh_status whi_cl_route_finish(whi_cl_route *route)
{
    bool done = false;
    if (route->last && whi_cl_event_status(route->last, &done) == WH_OK && done)
        return WH_OK;
    /* Other commands of an out-of-order queue may wait for something that the caller has yet to do.
     */
    return route->last && route->queue->is_out_of_order
               ? whi_cl_check(whi_cl.event_wait(1, &route->last), "wait for the command")
               : finish(route->queue);
}

static cl_int send_probe(whi_cl_queue *queue)
{
    uint64_t commands = queue->commands;
    cl_event marker = NULL;
    whi_cl_event_settle(queue);
    cl_int result = whi_cl.marker(queue->plain.handle, 0, NULL, &marker);
    if (result)
        return result;
    forget_probe(queue);
    queue->probe = marker;
    queue->commands_probed = commands;
    return whi_cl.flush(queue->plain.handle);
}

cl_int whi_cl_stream_mark(whi_cl_queue *queue, cl_event *marker)
{
    pthread_mutex_lock(&queue->probe_lock);
    cl_int result = send_probe(queue);
    if (!result)
        whi_cl.event_retain(*marker = queue->probe);
    pthread_mutex_unlock(&queue->probe_lock);
    return result;
}

static wh_status probe(whi_cl_queue *queue, bool *done)
{
    if (queue->commands > queue->commands_probed)
        WHI_TRY(whi_cl_check(send_probe(queue), "query the stream"));
    return whi_cl_event_status(queue->probe, done);
}

wh_status whi_cl_stream_query(void *stream, bool *done)
{
    whi_cl_queue *queue = ((whi_cl_route *)stream)->queue;
    pthread_mutex_lock(&queue->probe_lock);
    wh_status status = probe(queue, done);
    pthread_mutex_unlock(&queue->probe_lock);
    return status;
}

static wh_status issue_linked(whi_cl_route *route, const whi_links *links, whi_issue issue,
                              void *data)
{
    wh_status status = issue(data, route);
    /* An operation with no command of its own still waits, and still gives an event. */
    if (status == WH_OK && !route->last && !route->has_launched &&
        (route->wait_count || links->done))
        status =
            whi_cl_check(WHI_CL_COMMAND(route, whi_cl.marker, route->handle), "queue a marker");
    if (route->last && !route->queue->is_out_of_order && whi_is_interruptible())
        whi_cl_note_latest(route->queue, route->last);
    if (status == WH_OK && links->done && route->has_launched)
        whi_cl_event_set_unseen(links->done, route->last, route->queue);
    else if (status == WH_OK && links->done)
        whi_cl_event_set(links->done, route->last);
    else if (route->last)
        whi_cl.event_release(route->last);
    return status;
}

wh_status whi_cl_stream_link(void *stream, const whi_links *links, whi_issue issue, void *data)
{
    whi_cl_queue *queue = stream;
    whi_cl_event_settle(queue);
    cl_event waits[WHI_MOST_LINKS];
    cl_uint count = 0;
    for (size_t i = 0; i < links->after_count; i++)
        if ((waits[count] = whi_cl_event_get(links->after[i])))
            count++;

    whi_cl_route route = {queue->plain.handle,
                          queue,
                          .is_linked = true,
                          .wants_event = links->done || queue->is_out_of_order,
                          .waits = count ? waits : NULL,
                          .wait_count = count};
    wh_status status = issue_linked(&route, links, issue, data);
    while (count--)
        whi_cl.event_release(waits[count]);
    return status;
}
