#include "backend/cuda/cuda.h"

#include "base/wait.h"

#include <stdlib.h>

wh_status whi_cuda_object_create(void *context, whi_cuda_object **object)
{
    *object = calloc(1, sizeof **object);
    if (!*object)
        return whi_out_of_memory();
    (*object)->context = whi_cuda_context_of(context);
    return WH_OK;
}

wh_status whi_cuda_object_finish(whi_cuda_object *object, wh_status status, void **out)
{
    if (status == WH_OK)
        *out = object;
    else
        free(object);
    return status;
}

static wh_status read_progress(CUresult result, bool *done)
{
    *done = result == CUDA_SUCCESS;
    return result == CUDA_ERROR_NOT_READY ? WH_OK
                                          : whi_cuda_check(result, "query the GPU's progress");
}

wh_status whi_cuda_stream_create(void *context, unsigned flags, unsigned priority, void **stream)
{
    whi_cuda_object *object = NULL;
    WHI_TRY(whi_cuda_object_create(context, &object));
    CUstream handle = NULL;
    unsigned native_flags = flags & WH_STREAM_JOINS_DEFAULT ? 0 : CU_STREAM_NON_BLOCKING;
    wh_status status = WHI_CUDA_DO(object->context, "create a stream",
                                   whi_cu.stream_create(&handle, native_flags, -(int)priority));
    object->handle = handle;
    return whi_cuda_object_finish(object, status, stream);
}

void whi_cuda_stream_destroy(void *stream)
{
    whi_cuda_object *object = stream;
    if (!object->adopted)
        WHI_CUDA_IN(object->context, whi_cu.stream_destroy(object->handle));
    free(object);
}

/* The driver's own waits cannot be interrupted, and a loop of queries is as quick. */
static wh_status spin(const whi_cuda_object *object, bool is_event, bool *is_done)
{
    *is_done = false;
    if (!whi_is_interruptible())
        return WH_OK;
    whi_wait wait = whi_wait_begin();
    wait.sleeps = object->sleeps;
    CUresult result;
    while (
        (result = WHI_CUDA_IN(object->context, is_event ? whi_cu.event_query(object->handle)
                                                        : whi_cu.stream_query(object->handle))) ==
        CUDA_ERROR_NOT_READY)
        WHI_TRY(whi_wait_rest(&wait));
    /* Only a wait brings out what kernels have printed, failed assertions included. */
    *is_done = result == CUDA_SUCCESS && !whi_cuda_printing_modules;
    return WH_OK;
}

wh_status whi_cuda_stream_await(void *stream)
{
    bool is_done = false;
    return spin(stream, false, &is_done);
}

wh_status whi_cuda_stream_synchronize(void *stream)
{
    bool is_done = false;
    WHI_TRY(spin(stream, false, &is_done));
    return is_done ? WH_OK
                   : WHI_CUDA_DO(whi_cuda_context_of(stream), "wait for the stream",
                                 whi_cu.stream_synchronize(whi_cuda_handle(stream)));
}

wh_status whi_cuda_stream_query(void *stream, bool *done)
{
    return read_progress(
        WHI_CUDA_IN(whi_cuda_context_of(stream), whi_cu.stream_query(whi_cuda_handle(stream))),
        done);
}

wh_status whi_cuda_stream_wait(void *stream, void *event)
{
    return WHI_CUDA_DO(whi_cuda_context_of(stream), "make the stream wait",
                       whi_cu.stream_wait(whi_cuda_handle(stream), whi_cuda_handle(event), 0));
}

wh_status whi_cuda_stream_call(void *stream, void (*run)(void *), void *data)
{
    return WHI_CUDA_DO(whi_cuda_context_of(stream), "queue the callback",
                       whi_cu.stream_call(whi_cuda_handle(stream), run, data));
}

wh_status whi_cuda_event_create(void *context, unsigned flags, void **event)
{
    whi_cuda_object *object = NULL;
    WHI_TRY(whi_cuda_object_create(context, &object));
    CUevent handle = NULL;
    unsigned native_flags = (flags & WH_EVENT_UNTIMED ? CU_EVENT_DISABLE_TIMING : 0) |
                            (flags & WH_EVENT_SLEEPS ? CU_EVENT_BLOCKING_SYNC : 0) |
                            (flags & WH_EVENT_INTERPROCESS ? CU_EVENT_INTERPROCESS : 0);
    wh_status status =
        WHI_CUDA_DO(object->context, "create an event", whi_cu.event_create(&handle, native_flags));
    object->handle = handle;
    object->sleeps = flags & WH_EVENT_SLEEPS;
    return whi_cuda_object_finish(object, status, event);
}

void whi_cuda_event_destroy(void *event)
{
    WHI_CUDA_IN(whi_cuda_context_of(event), whi_cu.event_destroy(whi_cuda_handle(event)));
    free(event);
}

wh_status whi_cuda_event_record(void *event, void *stream)
{
    return WHI_CUDA_DO(whi_cuda_context_of(stream), "record the event",
                       whi_cu.event_record(whi_cuda_handle(event), whi_cuda_handle(stream)));
}

wh_status whi_cuda_event_synchronize(void *event)
{
    bool is_done = false;
    WHI_TRY(spin(event, true, &is_done));
    return is_done ? WH_OK
                   : WHI_CUDA_DO(whi_cuda_context_of(event), "wait for the event",
                                 whi_cu.event_synchronize(whi_cuda_handle(event)));
}

wh_status whi_cuda_event_query(void *event, bool *done)
{
    return read_progress(
        WHI_CUDA_IN(whi_cuda_context_of(event), whi_cu.event_query(whi_cuda_handle(event))), done);
}

wh_status whi_cuda_event_elapsed(void *start, void *end, double *milliseconds)
{
    float elapsed = 0;
    WHI_TRY(
        WHI_CUDA_DO(whi_cuda_context_of(start), "time the events",
                    whi_cu.event_elapsed(&elapsed, whi_cuda_handle(start), whi_cuda_handle(end))));
    *milliseconds = elapsed;
    return WH_OK;
}
