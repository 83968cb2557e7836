/* A queue cannot touch another context's memory. So that context does the work on a queue of its
 * own, a relay, between two events that keep the work in its place in the first queue. */
#include "backend/opencl/opencl.h"

/* One that still works for another queue will not do: that queue may be held up for long. */
static whi_cl_queue *find_relay(const whi_cl_context *home, const whi_cl_queue *guest)
{
    whi_cl_queue *idle = NULL;
    for (whi_cl_queue *queue = home->queues; queue; queue = queue->next) {
        bool done = false;
        if (queue->guest == guest)
            return queue;
        if (queue->guest && !idle && whi_cl_stream_query(queue, &done) == WH_OK && done)
            idle = queue;
    }
    return idle;
}

static wh_status claim_relay(whi_cl_context *home, const whi_cl_queue *guest, void **relay)
{
    pthread_mutex_lock(&home->lock);
    *relay = find_relay(home, guest);
    pthread_mutex_unlock(&home->lock);
    if (!*relay)
        WHI_TRY(whi_cl_stream_open(home, home->devices[0], relay));
    pthread_mutex_lock(&home->lock);
    ((whi_cl_queue *)*relay)->guest = guest;
    pthread_mutex_unlock(&home->lock);
    return WH_OK;
}

static wh_status follow(whi_cl_queue *follower, whi_cl_queue *leader)
{
    whi_cl_event reached = {NULL, leader->context};
    WHI_TRY(whi_cl_event_record(&reached, leader));
    wh_status status = whi_cl_stream_wait(follower, &reached);
    whi_cl_event_set(&reached, NULL);
    return status;
}

/* Takes up a wh_order's wait list, or gives its event. */
static wh_status tie_in(whi_cl_route *route)
{
    return route->is_linked
               ? whi_cl_check(WHI_CL_COMMAND(route, whi_cl.marker, route->handle), "queue a marker")
               : WH_OK;
}

wh_status whi_cl_relay(whi_cl_route *route, whi_cl_context *home, whi_issue issue, void *data)
{
    void *relay = NULL;
    WHI_TRY(claim_relay(home, route->queue, &relay));
    WHI_TRY(tie_in(route));
    WHI_TRY(follow(relay, route->queue));
    /* Work that fails may have queued a part of itself. */
    wh_status status = issue(data, relay);
    WHI_TRY(follow(route->queue, relay));
    return status == WH_OK ? tie_in(route) : status;
}
