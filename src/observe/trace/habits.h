/* Gathers, call by call, the evidence that advice.c judges. */
#ifndef WHI_OBSERVE_TRACE_HABITS_H
#define WHI_OBSERVE_TRACE_HABITS_H

#include "backend/stopwatch.h"
#include "observe/trace/tally.h"

/* What a thread did last. Zeroed, nothing. */
typedef struct whi_routine {
    const void *stream; /* of its last operation */
    whi_site site;
    uint64_t queued_at;
    uint64_t streak; /* of operations with no wait or event between, as a graph could hold them */
    /* Since the last wait, all work went to one stream and left the host's memory alone. */
    bool has_work, has_reason_to_wait;
    whi_series *doubtful_wait;
    whi_interval wait;
} whi_routine;

/* Something that a line has uploaded or compiled. */
typedef struct whi_sighting {
    uint64_t key, count, whole_hash;
} whi_sighting;

/* Zeroed, it is empty. */
typedef struct whi_habits {
    whi_sighting sightings[1 << 12];
} whi_habits;

struct whi_op;
struct whi_compile_job;

/* Each follows a call that has succeeded, and took the time `call`. */
void whi_habits_operation(whi_habits *habits, whi_routine *routine, whi_series *series,
                          const void *stream, const struct whi_op *op, whi_interval call);
void whi_habits_compile(whi_habits *habits, whi_series *series, const struct whi_compile_job *job,
                        whi_interval call);

/* The thread has recorded an event, or made a stream wait for one. */
void whi_habits_event(whi_routine *routine);

/* `series` is NULL for a wait that may well have a reason of its own, as one for an event has. */
void whi_habits_wait(whi_routine *routine, whi_series *series, whi_interval call);

#endif
