/* The process's one pool of worker threads. */
#ifndef WHI_BASE_WORKERS_H
#define WHI_BASE_WORKERS_H

#include "base/thread.h"

/* How long an idle worker stays awake. Waking it costs about this much, and jobs come in bursts. */
enum { WHI_WORKER_SPIN_NANOSECONDS = 50000 };

/* How many threads can usefully run at once: the CPUs that this process may use, shared among the
 * MPI ranks on the machine, or WHERRY_THREADS. Fixed at the first call. */
unsigned whi_worker_count(void);

/* Reports a WHERRY_THREADS that whi_worker_count had to ignore. */
WH_MUST_USE wh_status whi_workers_check(void);

/* Runs `work(data, seat)` here with seat 0, and on as many idle workers as join in before that call
 * ends, each with its own seat below `seats`. So `work` must draw items from a shared counter until
 * none is left. Returns when all calls have. Jobs run side by side: one that is stuck on all the
 * workers does not stop another. */
void whi_workers_run(unsigned seats, void (*work)(void *data, unsigned seat), void *data);

/* One step of a busy wait. */
static inline void whi_spin_pause(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
