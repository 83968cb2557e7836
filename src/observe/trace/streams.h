/* Follows queued operations until it is known when the device ran them, and then books them. */
#ifndef WHI_OBSERVE_TRACE_STREAMS_H
#define WHI_OBSERVE_TRACE_STREAMS_H

#include "observe/trace/trace.h"

typedef struct whi_pending {
    void *stopwatch;   /* NULL if it is to be estimated */
    uint64_t earliest; /* that it can have started */
    uint64_t latest;   /* that it can have ended, or 0 if the host has not seen that */
    uint64_t amount, likeness;
    uint32_t estimate, link;
    uint16_t series, block;
} whi_pending;

enum { WHI_MOST_TRACKS = 8 };

typedef struct whi_traced_stream {
    struct whi_traced_stream *next;
    const wh_context *context;
    whi_traced_device *device;
    const whi_stopwatches *stopwatches;
    void *clock; /* which the default stream owns */
    unsigned number;
    bool is_default, is_out_of_order, is_closed;

    /* Only an out-of-order stream needs more than one. */
    struct {
        whi_lane *lane;
        uint64_t reach;
    } tracks[WHI_MOST_TRACKS];

    whi_pending *pending; /* a ring */
    size_t capacity, first, count, timed_count, timed_since_look;
    uint64_t last_queued_at, long_operations_seen;
} whi_traced_stream;

/* These give NULL if memory has run out. */
whi_traced_device *whi_traced_device_of(whi_trace *trace, const wh_device *device);
whi_traced_stream *whi_traced_stream_of(whi_trace *trace, wh_stream *stream);

/* Decides whether the next operation needs a stopwatch, and else sets its estimate. */
bool whi_traced_stream_must_time(whi_trace *trace, whi_traced_stream *stream, uint64_t now,
                                 whi_pending *next);

/* Takes the stopwatch over. */
void whi_traced_stream_push(whi_trace *trace, whi_traced_stream *stream, const whi_pending *queued);

/* The host has seen, at `now`, the end of all that it had queued on the stream before `asked_at`.
 */
void whi_traced_stream_idle(whi_traced_stream *stream, uint64_t asked_at, uint64_t now);

/* Books what the devices have finished, and gives whether any stopwatch is still running. */
bool whi_traced_streams_collect(whi_trace *trace);

/* The default stream's end is that of its whole context, whose work is done. */
void whi_traced_stream_close(whi_trace *trace, wh_stream *stream);

/* Books everything, at the end of the trace. What is still running counts as untimed. */
void whi_traced_streams_settle(whi_trace *trace);

#endif
