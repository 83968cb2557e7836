/* Whoever runs a part of a timed operation stamps its stopwatch: a queue's thread, or the caller.
 */
#ifndef WHI_BACKEND_CPU_STOPWATCH_H
#define WHI_BACKEND_CPU_STOPWATCH_H

#include "backend/stopwatch.h"

typedef struct whi_cpu_stopwatch whi_cpu_stopwatch;

/* Adds a part to the operation that this thread is timing. NULL if there is none. */
whi_cpu_stopwatch *whi_cpu_stopwatch_join(void);

/* Parts run one after another. Leaving without having begun is fine. Both accept NULL. */
void whi_cpu_stopwatch_begin(whi_cpu_stopwatch *self);
void whi_cpu_stopwatch_leave(whi_cpu_stopwatch *self);

extern const whi_stopwatches whi_cpu_stopwatches;

#endif
