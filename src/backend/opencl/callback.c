/* OpenCL's own callbacks hold nothing back and must not block. So a host function gets a thread
 * when its turn comes, and the queue waits for an event that the thread sets. */
#include "backend/opencl/opencl.h"

#include "base/thread.h"

#include <stdlib.h>

typedef struct host_call {
    void (*run)(void *);
    void *data;
    cl_event finished;
} host_call;

static void *run_call(void *data)
{
    host_call *call = data;
    call->run(call->data);
    whi_cl.event_set(call->finished, CL_COMPLETE);
    whi_cl.event_release(call->finished);
    free(call);
    return NULL;
}

static void start_call(cl_event turn, cl_int state, void *call)
{
    (void)turn;
    (void)state;
    pthread_t thread;
    if (whi_thread_start(&thread, "wherry-call", run_call, call) == WH_OK)
        pthread_detach(thread);
    else
        run_call(call);
}

static cl_int hold_queue(whi_cl_route *route, host_call *call)
{
    cl_event turn = NULL;
    whi_cl_event_settle(route->queue);
    cl_int result = whi_cl.marker(route->handle, route->wait_count, route->waits, &turn);
    if (result)
        return result;
    result = whi_cl.barrier(route->handle, 1, &call->finished, whi_cl_command_event(route));
    result = whi_cl_command_end(route, result);
    if (!result)
        result = whi_cl.event_call(turn, CL_COMPLETE, start_call, call);
    whi_cl.event_release(turn);
    return result;
}

wh_status whi_cl_stream_call(void *stream, void (*run)(void *), void *data)
{
    whi_cl_route *route = stream;
    host_call *call = malloc(sizeof *call);
    if (!call)
        return whi_out_of_memory();
    cl_int result = CL_SUCCESS;
    cl_event finished = whi_cl.event_create(route->queue->context->handle, &result);
    *call = (host_call){run, data, finished};
    if (!result)
        result = hold_queue(route, call);
    if (!result)
        return WH_OK;
    if (finished) {
        whi_cl.event_set(finished, CL_COMPLETE);
        whi_cl.event_release(finished);
    }
    free(call);
    return whi_cl_fail(result, "queue the callback");
}
