/* All that one process's trace holds. tracer.c's lock guards it. */
#ifndef WHI_OBSERVE_TRACE_TRACE_H
#define WHI_OBSERVE_TRACE_TRACE_H

#include "observe/trace/chart.h"
#include "observe/trace/habits.h"
#include "observe/trace/overlap.h"
#include "observe/trace/sampler.h"

/* Memory that the program holds. */
typedef struct whi_level {
    whi_lane *lane;
    uint64_t bytes, peak;
    whi_site peak_site;
} whi_level;

typedef struct whi_traced_device {
    struct whi_traced_device *next;
    const wh_device *device;
    whi_level memory;
    unsigned stream_count;
    bool has_estimates;
    whi_overlap overlap;
} whi_traced_device;

/* Zeroed, it is empty. */
typedef struct whi_trace {
    uint64_t began, ended;
    whi_tally tally;
    whi_chart chart;
    whi_sampler sampler;
    whi_habits habits;
    whi_level pinned;
    whi_traced_device *devices;
    struct whi_traced_stream *streams;
    const struct whi_traced_stream *last_timed; /* if nothing has been queued since */
    uint64_t operations;
    uint64_t long_operations; /* that have been queued and were not known to be short */
    uint64_t long_time;       /* the sum of the times of those that were long */
    unsigned thread_count;
} whi_trace;

#endif
