/* OpenCL's own waits cannot be interrupted. Where that matters these come first, and leave them
 * nothing to wait for. */
#include "backend/opencl/opencl.h"

#include "base/wait.h"

/* They outlive a wait that is given up, as its callback does. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t some_ended = PTHREAD_COND_INITIALIZER;
static _Atomic uint64_t endings;

static void announce_end(cl_event event, cl_int state, void *unused)
{
    (void)event, (void)state, (void)unused;
    pthread_mutex_lock(&lock);
    endings++;
    pthread_mutex_unlock(&lock);
    pthread_cond_broadcast(&some_ended);
}

/* A failure is left for the driver's own wait to report. */
static bool is_pending(cl_event event)
{
    cl_int state = CL_COMPLETE;
    return !WHI_CL_ASK(event_info, &state, event, CL_EVENT_COMMAND_EXECUTION_STATUS) &&
           state > CL_COMPLETE;
}

wh_status whi_cl_await(const whi_cl_context *context, cl_event event)
{
    if (!event || !whi_is_interruptible() || !is_pending(event))
        return WH_OK;
    /* Spinning would take a core from a CPU's kernels, and a GPU's callbacks come late. */
    bool is_told = context->runs_on_host &&
                   whi_cl.event_call(event, CL_COMPLETE, announce_end, NULL) == CL_SUCCESS;
    whi_wait wait = whi_wait_begin();
    wh_status status = WH_OK;
    for (uint64_t seen = endings; status == WH_OK && is_pending(event); seen = endings) {
        if (!is_told) {
            status = whi_wait_rest(&wait);
            continue;
        }
        pthread_mutex_lock(&lock);
        if (endings == seen)
            status = whi_wait_for_signal(&wait, &some_ended, &lock);
        pthread_mutex_unlock(&lock);
    }
    return status;
}

wh_status whi_cl_await_queue(const whi_cl_context *context, cl_command_queue queue)
{
    cl_event marker = NULL;
    if (!whi_is_interruptible() || whi_cl.marker(queue, 0, NULL, &marker) != CL_SUCCESS)
        return WH_OK;
    wh_status status = whi_cl.flush(queue) == CL_SUCCESS ? whi_cl_await(context, marker) : WH_OK;
    whi_cl.event_release(marker);
    return status;
}

void whi_cl_note_latest(whi_cl_queue *queue, cl_event event)
{
    if (event)
        whi_cl.event_retain(event);
    atomic_store_explicit(&queue->latest_number, queue->commands, memory_order_relaxed);
    cl_event replaced = atomic_exchange(&queue->latest, event);
    if (replaced)
        whi_cl.event_release(replaced);
}

static bool follows_unfinished_work(const whi_cl_route *route)
{
    const whi_cl_queue *queue = route->queue;
    return !(queue->is_out_of_order && route->is_linked) &&
           queue->commands != queue->commands_awaited;
}

wh_status whi_cl_await_turn(const whi_cl_route *route)
{
    whi_cl_queue *queue = route->queue;
    if (!whi_is_interruptible())
        return WH_OK;
    for (cl_uint i = 0; i < route->wait_count; i++)
        WHI_TRY(whi_cl_await(queue->context, route->waits[i]));
    if (!follows_unfinished_work(route))
        return WH_OK;
    cl_event latest =
        queue->latest_number == queue->commands ? atomic_exchange(&queue->latest, NULL) : NULL;
    if (!latest)
        return whi_cl_await_queue(queue->context, route->handle);
    wh_status status = whi_cl_await(queue->context, latest);
    whi_cl.event_release(latest);
    return status;
}

/* NVIDIA's driver can spin in a blocking copy while it holds a lock that an earlier upload needs,
 * and then never ends. A failure here is left for the copy to report. */
wh_status whi_cl_await_turn_to_block(const whi_cl_route *route)
{
    if (whi_is_interruptible() || !route->queue->context->has_own_memory)
        return whi_cl_await_turn(route);
    if (route->wait_count)
        whi_cl.event_wait(route->wait_count, route->waits);
    if (follows_unfinished_work(route))
        whi_cl.finish(route->handle);
    return WH_OK;
}
