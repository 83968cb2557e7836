#include "backend/cpu/exec/fault.h"
#include "backend/cpu/exec/fiber.h"
#include "backend/cpu/exec/grid.h"
#include "backend/cpu/exec/locals.h"
#include "backend/cpu/exec/services.h"
#include "backend/cpu/watch/probe.h"
#include "base/thread.h"
#include "base/util.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>

enum {
    SHARES_PER_SEAT = 8,
    /* Blocks that spin for this long may be waiting for one that has no thread to run on. */
    STALL_NANOSECONDS = 1000000,
    EXTRA_SEAT = INT_MAX
};

typedef struct seat {
    whi_grid *grid;
    bool is_first;
    uint64_t until;
    whi_cpu_block block;
    unsigned joined; /* how many of the launch's blocks that stands for */
    whi_fibers *fibers;
} seat;

static void *take_extra_seat(void *data)
{
    whi_grid_take_seat(data, EXTRA_SEAT);
    return NULL;
}

/* A GPU runs many blocks at once, and some programs count on that to synchronise a small grid. */
static bool keep_waiting(void *data)
{
    whi_grid *work = data;
    uint64_t now = whi_now(), next = work->next;
    pthread_mutex_lock(&work->lock);
    if (next != work->stalled_at) {
        work->stalled_at = next;
        work->stalled_since = now;
    }
    bool is_stalled = now > work->stalled_since + STALL_NANOSECONDS;
    if (is_stalled && next < work->blocks && work->extra_count < WHI_MOST_EXTRA_THREADS) {
        work->stalled_since = now;
        work->extra_count += whi_thread_start(&work->extras[work->extra_count], "wherry-block",
                                              take_extra_seat, work) == WH_OK;
    }
    pthread_mutex_unlock(&work->lock);
    if (is_stalled)
        sched_yield();
    return !work->has_failed;
}

/* Runs some of the `count` blocks from `column` on, and says how many. A wide block must start at a
 * multiple of its width, for blockIdx.x * blockDim.x to come out right. */
static unsigned run_neighbours(seat *own, unsigned column, unsigned count)
{
    const whi_grid *work = own->grid;
    unsigned joined = work->most_joined;
    while (column % joined || joined > count)
        joined /= 2;
    unsigned wide_blocks = joined == work->most_joined ? count / joined : 1;
    own->joined = joined;
    own->block.index[0] = column / joined;
    own->block.size[0] = work->launch->block.x * joined;
    if (own->fibers)
        whi_fibers_run(own->fibers, keep_waiting, own->grid);
    else
        work->kernel->entry->run_blocks(&own->block, wide_blocks);
    return wide_blocks * joined;
}

static void run_blocks(seat *own, uint64_t first, uint64_t end)
{
    whi_cpu_block *block = &own->block;
    while (first < end && !own->grid->has_failed) {
        uint64_t row = first / block->grid[0], column = first % block->grid[0];
        block->index[1] = (unsigned)(row % block->grid[1]);
        block->index[2] = (unsigned)(row / block->grid[1]);
        uint64_t count = own->fibers ? 1 : whi_min(end - first, block->grid[0] - column);
        first += run_neighbours(own, (unsigned)column, (unsigned)count);
    }
}

/* Shares shrink towards the end, so that all seats finish together. */
static uint64_t share_size(const whi_grid *work)
{
    uint64_t next = work->next, left = next < work->blocks ? work->blocks - next : 0;
    if (work->kernel->entry->waits)
        return 1;
    return whi_max(1, work->seats > 1 ? left / ((uint64_t)work->seats * SHARES_PER_SEAT) : left);
}

/* How many blocks fit in the time that is left, going by those that this seat has run. */
static uint64_t share_in_time(uint64_t done, uint64_t spent, uint64_t left)
{
    enum { MOST_GROWTH = 8 };
    return 1 + (left >= MOST_GROWTH * spent
                    ? MOST_GROWTH * done
                    : (uint64_t)((double)done * (double)left / (double)spent));
}

static wh_status run_shares(void *data)
{
    seat *own = data;
    whi_grid *work = own->grid;
    bool is_timed = own->until || (own->is_first && work->most_seats > 1);
    uint64_t start = is_timed ? whi_now() : 0, now = start, done = 0;
    while (!work->has_failed && (!own->until || now < own->until)) {
        uint64_t size = share_size(work);
        if (own->until)
            size = whi_min(size, share_in_time(done, now - start, own->until - now));
        uint64_t first = atomic_fetch_add(&work->next, size);
        if (first >= work->blocks)
            break;
        size = whi_min(size, work->blocks - first);
        run_blocks(own, first, first + size);
        done += size;
        now = is_timed ? whi_now() : 0;
    }
    if (is_timed && own->is_first && done)
        atomic_store_explicit(&work->kernel->thread_cost,
                              1 + (now - start) * 1000 / (done * work->threads_per_block),
                              memory_order_relaxed);
    return WH_OK;
}

/* Returns the setting that it replaces. A kernel that faults leaves the register reset. */
static unsigned set_float_mode(unsigned mode)
{
#if defined(__x86_64__)
    unsigned previous = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(mode);
#else
    uint64_t previous;
    __asm__ volatile("mrs %0, fpcr\nmsr fpcr, %1" : "=&r"(previous) : "r"((uint64_t)mode));
#endif
    return (unsigned)previous;
}

/* Rounding to nearest and no traps, whatever the program has chosen for itself. */
static unsigned float_mode(bool flushes_denormals)
{
#if defined(__x86_64__)
    return flushes_denormals ? 0x9fc0 : 0x1f80;
#else
    return flushes_denormals ? 1U << 24 : 0;
#endif
}

static void report(whi_grid *work, const seat *own, wh_status status)
{
    const unsigned *index = own->block.index;
    char columns[32];
    unsigned first = index[0] * own->joined;
    snprintf(columns, sizeof columns, own->joined > 1 ? "%u to %u" : "%u", first,
             first + own->joined - 1);
    if (status == WH_ERROR_FAULT)
        whi_error_set(wh_error_native_code(), "the kernel %s faulted in block (%s, %u, %u): %s",
                      work->kernel->entry->name, columns, index[1], index[2], wh_error_message());
    pthread_mutex_lock(&work->lock);
    whi_error_keep(&work->error, status);
    pthread_mutex_unlock(&work->lock);
    work->has_failed = true;
}

static wh_status run_in_module(seat *own)
{
    const whi_grid *work = own->grid;
    whi_locals locals;
    WHI_TRY(whi_locals_enter(work->kernel->module_number, &locals));
    unsigned previous_mode = set_float_mode(float_mode(work->kernel->flushes_denormals));
    if (work->survey)
        whi_probe_begin(work->survey, &own->block, own->fibers, locals.start,
                        __builtin_frame_address(0));
    wh_status status = whi_cpu_guard(run_shares, own);
    if (work->survey)
        whi_probe_end();
    set_float_mode(previous_mode);
    whi_locals_leave();
    return status;
}

void whi_grid_take_seat(void *grid, unsigned number)
{
    whi_grid *work = grid;
    const whi_launch *launch = work->launch;
    seat own = {work,
                number == 0,
                number == EXTRA_SEAT ? 0 : work->until,
                {.size = {launch->block.x, launch->block.y, launch->block.z},
                 .grid = {launch->grid.x, launch->grid.y, launch->grid.z},
                 .arguments = launch->args,
                 .services = &whi_cpu_kernel_services}};
    if (work->next >= work->blocks)
        return;
    if (work->kernel->entry->fiber_main) {
        wh_status status = whi_fibers_take(work->kernel, &own.block, !own.is_first, &own.fibers);
        if (status != WH_OK && own.is_first)
            report(work, &own, status);
        if (status != WH_OK)
            return;
    }
    wh_status status = run_in_module(&own);
    if (status != WH_OK)
        report(work, &own, status);
    if (own.fibers)
        whi_fibers_give_back(own.fibers);
    whi_cpu_flush_printed();
}

void whi_grid_join_extras(whi_grid *work)
{
    pthread_mutex_lock(&work->lock);
    for (unsigned i = 0; i < work->extra_count; i++) {
        pthread_mutex_unlock(&work->lock);
        pthread_join(work->extras[i], NULL);
        pthread_mutex_lock(&work->lock);
    }
    pthread_mutex_unlock(&work->lock);
}
