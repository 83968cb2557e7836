#ifndef WHI_CORE_STREAM_H
#define WHI_CORE_STREAM_H

#include "core/object.h"
#include "core/timeline.h"

struct wh_stream {
    whi_object object;
    wh_context *context;
    wh_device *device;
    void *native;
    whi_timeline *timeline;
    wh_graph *_Atomic capture; /* changed under graph.c's lock */
    void *traced;              /* what the tracer knows of it */
    unsigned priority;
    atomic_bool is_exposed;
    bool is_out_of_order; /* so one operation's end says nothing of those before it */
    bool times_commands;  /* its owner reads how long an operation took from the event of that */
};

/* Makes a stream around a back end's one, and takes that over even if it fails. */
WH_MUST_USE wh_status whi_stream_wrap(wh_context *context, void *native, bool joins_default,
                                      wh_stream **stream);

/* A user's callback, shared by the graphs that hold it. */
typedef struct whi_call {
    whi_object object;
    wh_callback callback;
} whi_call;

/* What a back end is given to call, with a whi_call as its data. */
void whi_call_run(void *call);

#endif
