/* Shares a grid's blocks among threads. Blocks are taken in order, so one that waits for an earlier
 * one never waits in vain. */
#include "backend/cpu/exec/fault.h"
#include "backend/cpu/exec/fiber.h"
#include "backend/cpu/exec/services.h"
#include "backend/cpu/watch/probe.h"
#include "base/util.h"
#include "base/workers.h"

#include <limits.h>
#include <sched.h>

enum {
    /* Work shorter than this is done before a worker could wake. */
    ALONE_NANOSECONDS = 20000,
    ALONE_THREADS = 4096, /* taken to be that short, until the kernel has been timed */
    SHARES_PER_SEAT = 8,
    /* Blocks that spin for this long may be waiting for one that has no thread to run on. */
    STALL_NANOSECONDS = 1000000,
    MOST_EXTRA_THREADS = 255
};

typedef struct grid {
    const whi_launch *launch;
    whi_cpu_kernel *kernel;
    uint64_t blocks, threads_per_block;
    whi_survey *survey; /* or NULL */
    unsigned seats;
    _Atomic uint64_t alone_until; /* 0 once the workers may join in */
    _Atomic uint64_t next;
    atomic_bool has_failed;

    pthread_mutex_t lock; /* for the rest */
    whi_error error;
    uint64_t stalled_at, stalled_since;
    unsigned extra_count;
    pthread_t *extras;
} grid;

typedef struct seat {
    grid *grid;
    bool is_first;
    whi_cpu_block block;
    whi_fibers *fibers;
} seat;

static void take_seat(void *data, unsigned number);

static void *take_extra_seat(void *data)
{
    take_seat(data, UINT_MAX);
    return NULL;
}

/* A GPU runs many blocks at once, and some programs count on that to synchronise a small grid. */
static bool keep_waiting(void *data)
{
    grid *work = data;
    uint64_t now = whi_now(), next = work->next;
    pthread_mutex_lock(&work->lock);
    if (next != work->stalled_at) {
        work->stalled_at = next;
        work->stalled_since = now;
    }
    bool is_stalled = now > work->stalled_since + STALL_NANOSECONDS;
    if (is_stalled && next < work->blocks && work->extra_count < MOST_EXTRA_THREADS) {
        work->stalled_since = now;
        work->extra_count += whi_thread_start(&work->extras[work->extra_count], "wherry-block",
                                              take_extra_seat, work) == WH_OK;
    }
    pthread_mutex_unlock(&work->lock);
    if (is_stalled)
        sched_yield();
    return !work->has_failed;
}

static void run_blocks(seat *own, uint64_t first, uint64_t end)
{
    whi_cpu_block *block = &own->block;
    while (first < end && !own->grid->has_failed) {
        uint64_t row = first / block->grid[0];
        block->index[0] = (unsigned)(first % block->grid[0]);
        block->index[1] = (unsigned)(row % block->grid[1]);
        block->index[2] = (unsigned)(row / block->grid[1]);
        uint64_t count = own->fibers ? 1 : whi_min(end - first, block->grid[0] - block->index[0]);
        if (own->fibers)
            whi_fibers_run(own->fibers, keep_waiting, own->grid);
        else
            own->grid->kernel->entry->run_blocks(block, (unsigned)count);
        first += count;
    }
}

/* Shares shrink towards the end, so that all seats finish together. */
static uint64_t share_size(const grid *work)
{
    uint64_t next = work->next, left = next < work->blocks ? work->blocks - next : 0;
    if (work->kernel->entry->waits)
        return 1;
    if (work->seats <= 1)
        return whi_max(1, left);
    if (work->alone_until)
        return whi_max(1, next ? 3 * next : work->blocks / 16);
    return whi_max(1, left / ((uint64_t)work->seats * SHARES_PER_SEAT));
}

static wh_status run_shares(void *data)
{
    seat *own = data;
    grid *work = own->grid;
    bool is_timed = own->is_first && work->seats > 1;
    uint64_t start = is_timed ? whi_now() : 0, now = start, done = 0;
    while (!work->has_failed && !(is_timed && work->alone_until && now > work->alone_until)) {
        uint64_t size = share_size(work), first = atomic_fetch_add(&work->next, size);
        if (first >= work->blocks)
            break;
        size = whi_min(size, work->blocks - first);
        run_blocks(own, first, first + size);
        done += size;
        now = is_timed ? whi_now() : 0;
    }
    if (is_timed && done)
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

static void report(grid *work, const seat *own, wh_status status)
{
    const unsigned *index = own->block.index;
    if (status == WH_ERROR_FAULT)
        whi_error_set(wh_error_native_code(), "the kernel %s faulted in block (%u, %u, %u): %s",
                      work->kernel->entry->name, index[0], index[1], index[2], wh_error_message());
    pthread_mutex_lock(&work->lock);
    whi_error_keep(&work->error, status);
    pthread_mutex_unlock(&work->lock);
    work->has_failed = true;
}

static void take_seat(void *data, unsigned number)
{
    grid *work = data;
    const whi_launch *launch = work->launch;
    seat own = {work,
                number == 0,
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
    unsigned previous_mode = set_float_mode(float_mode(work->kernel->flushes_denormals));
    if (work->survey)
        whi_probe_begin(work->survey, &own.block, own.fibers, __builtin_frame_address(0));
    wh_status status = whi_cpu_guard(run_shares, &own);
    if (work->survey)
        whi_probe_end();
    set_float_mode(previous_mode);
    if (status != WH_OK)
        report(work, &own, status);
    if (own.fibers)
        whi_fibers_give_back(own.fibers);
    whi_cpu_flush_printed();
}

static bool is_short(const grid *work)
{
    uint64_t cost = atomic_load_explicit(&work->kernel->thread_cost, memory_order_relaxed);
    uint64_t threads = cost ? (uint64_t)ALONE_NANOSECONDS * 1000 / cost : ALONE_THREADS;
    return work->blocks <= threads / work->threads_per_block;
}

static void join_extras(grid *work)
{
    pthread_mutex_lock(&work->lock);
    for (unsigned i = 0; i < work->extra_count; i++) {
        pthread_mutex_unlock(&work->lock);
        pthread_join(work->extras[i], NULL);
        pthread_mutex_lock(&work->lock);
    }
    pthread_mutex_unlock(&work->lock);
}

static wh_status run_grid(const whi_launch *launch, whi_survey *survey)
{
    pthread_t extras[MOST_EXTRA_THREADS];
    grid work = {launch,
                 launch->kernel,
                 (uint64_t)launch->grid.x * launch->grid.y * launch->grid.z,
                 (uint64_t)launch->block.x * launch->block.y * launch->block.z,
                 survey,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .extras = extras};
    work.seats = (unsigned)whi_min(work.blocks, whi_worker_count());
    if (work.seats > 1 && is_short(&work)) {
        work.alone_until = whi_now() + (uint64_t)2 * ALONE_NANOSECONDS;
        take_seat(&work, 0);
        work.alone_until = 0;
    }
    if (work.next < work.blocks && !work.has_failed)
        whi_workers_run(work.seats, take_seat, &work);
    if (work.kernel->entry->fiber_main)
        join_extras(&work);
    return whi_error_take(&work.error);
}

wh_status whi_cpu_run(const whi_launch *launch)
{
    if (!launch->watch)
        return run_grid(launch, NULL);
    whi_survey survey;
    whi_survey_begin(&survey, launch);
    wh_status status = run_grid(launch, survey.has_gaps ? NULL : &survey);
    whi_survey_end(&survey, status != WH_OK);
    return status;
}
