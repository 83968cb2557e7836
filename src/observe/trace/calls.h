/* Turns the core's acts into the trace's slices and totals. */
#ifndef WHI_OBSERVE_TRACE_CALLS_H
#define WHI_OBSERVE_TRACE_CALLS_H

#include "observe/trace/streams.h"

/* An act that is under way. */
typedef struct whi_traced_call {
    whi_interval time;
    whi_site site;
    bool is_outermost, wants_stopwatch;
    whi_timed timed;
    whi_traced_stream *stream; /* of an operation */
    whi_pending pending;
} whi_traced_call;

/* Zeroed, it has done nothing. */
typedef struct whi_traced_thread {
    whi_lane *lane;
    whi_routine routine;
} whi_traced_thread;

/* Whether the act is a call that the timeline shows. */
bool whi_trace_shows(const whi_act *act);

/* Fills in the call, whose start and site are set, and says whether it needs a stopwatch. */
void whi_trace_operation_begin(whi_trace *trace, const whi_act *act, whi_traced_call *call);

/* For every such act. It takes the call's stopwatch over. */
void whi_trace_call_end(whi_trace *trace, whi_traced_thread *thread, const whi_act *act,
                        whi_traced_call *call);

/* The program has gained or given up some memory. */
void whi_trace_hold(whi_trace *trace, wh_buffer *buffer, whi_site site);
void whi_trace_free(whi_trace *trace, wh_buffer *buffer);

#endif
