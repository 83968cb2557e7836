/* A launch in progress. run.c cuts it into stretches of time and chooses how many threads take a
 * seat in each; seat.c is what a thread does there. Blocks are taken in order, so one that waits
 * for an earlier one never waits in vain. */
#ifndef WHI_BACKEND_CPU_EXEC_GRID_H
#define WHI_BACKEND_CPU_EXEC_GRID_H

#include "backend/cpu/exec/module.h"
#include "backend/cpu/watch/survey.h"

#include <pthread.h>

enum { WHI_MOST_EXTRA_THREADS = 255 };

typedef struct whi_grid {
    const whi_launch *launch;
    whi_cpu_kernel *kernel;
    uint64_t blocks, threads_per_block;
    whi_survey *survey;   /* or NULL */
    unsigned most_joined; /* how many blocks may run as one; a power of two */
    unsigned most_seats;
    atomic_uint seats;      /* in this stretch */
    _Atomic uint64_t until; /* when this stretch ends, or 0 if it runs all that is left */
    _Atomic uint64_t next;
    atomic_bool has_failed;

    pthread_mutex_t lock; /* for the rest */
    whi_error error;
    uint64_t stalled_at, stalled_since;
    unsigned extra_count;
    pthread_t *extras;
} whi_grid;

/* Runs blocks until the stretch ends. It is work for whi_workers_run. */
void whi_grid_take_seat(void *grid, unsigned number);

/* Waits for the threads that were added because blocks waited for each other. */
void whi_grid_join_extras(whi_grid *work);

#endif
