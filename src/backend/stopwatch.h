/* How the tracer learns when a device ran an operation. A stopwatch is started and stopped by one
 * thread, round the call that queues the operation. Nothing here waits for queued work, uses up the
 * report of a fault or touches the thread's error record. */
#ifndef WHI_BACKEND_STOPWATCH_H
#define WHI_BACKEND_STOPWATCH_H

#include <stdbool.h>
#include <stdint.h>

/* On whi_now's clock. */
typedef struct whi_interval {
    uint64_t start, end;
} whi_interval;

typedef enum whi_timed {
    WHI_TIMED_LAUNCH,
    WHI_TIMED_NEXT_LAUNCH, /* the device was given nothing since the last stopwatch stopped */
    WHI_TIMED_COMMANDS,    /* that this thread queues */
    WHI_TIMED_ANYTHING
} whi_timed;

typedef enum whi_reading { WHI_READING_DUE, WHI_READING_TAKEN, WHI_READING_LOST } whi_reading;

typedef struct whi_stopwatches {
    bool are_cheap; /* so every operation can have one */

    /* Optional: what a context's stopwatches share. It closes after the last is released. */
    void *(*clock_open)(void *context);
    void (*clock_close)(void *clock);

    /* NULL if there is none to be had. */
    void *(*start)(void *clock, void *stream, whi_timed timed);
    void (*stop)(void *stopwatch, void *stream);
    whi_reading (*read)(void *stopwatch, whi_interval *run);
    void (*release)(void *stopwatch);
} whi_stopwatches;

#endif
