/* Runs a block as one fiber for each thread. */
#ifndef WHI_BACKEND_CPU_EXEC_FIBER_H
#define WHI_BACKEND_CPU_EXEC_FIBER_H

#include "backend/cpu/exec/module.h"

#include <ucontext.h>

/* Fibers with their stacks, for one processor at a time. */
typedef struct whi_fibers {
    struct whi_fibers *next_idle;
    uint32_t capacity, count;
    bool knows_barriers; /* the kernel is a watched one */
    char *stacks;
    ucontext_t *contexts; /* of portable fibers, and then the scheduler's */
    void (*resume)(whi_cpu_fiber *scheduler);
    whi_cpu_fiber scheduler;
    whi_cpu_fiber at[];
} whi_fibers;

/* From one fiber's stack to the next, with its guard page. */
size_t whi_fiber_stride(void);

/* Gives fibers that are ready to run the kernel for `block`. The process can have only so many
 * stacks: past that, if they are `optional`, the result is WH_ERROR_MEMORY. */
WH_MUST_USE wh_status whi_fibers_take(const whi_cpu_kernel *kernel, whi_cpu_block *block,
                                      bool optional, whi_fibers **fibers);
void whi_fibers_give_back(whi_fibers *fibers);

/* Runs the block at block->index. Now and then while threads spin it calls `keep_waiting`. If that
 * says no it returns at once, and the fibers can only be given back. */
void whi_fibers_run(whi_fibers *fibers, bool (*keep_waiting)(void *data), void *data);

#endif
