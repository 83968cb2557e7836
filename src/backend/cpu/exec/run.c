/* Chooses how many threads run a launch. */
#include "backend/cpu/exec/grid.h"
#include "base/util.h"
#include "base/workers.h"

#include <limits.h>

enum {
    /* Work shorter than this is done before a worker could wake. */
    ALONE_NANOSECONDS = 20000,
    ALONE_THREADS = 4096, /* taken to be that short, until the kernel has been timed */
    NARROW_BLOCK = 64,    /* rows no longer than this gain by being joined */
    /* A contest times the cores together, and then one alone for a quarter as long. */
    CONTEST_NANOSECONDS = 200000,
    CONTEST_BLOCKS_PER_SEAT = 64,
    LAUNCHES_BETWEEN_CONTESTS = 16
};

static bool is_short(const whi_grid *work)
{
    uint64_t cost = atomic_load_explicit(&work->kernel->thread_cost, memory_order_relaxed);
    uint64_t threads = cost ? (uint64_t)ALONE_NANOSECONDS * 1000 / cost : ALONE_THREADS;
    return work->blocks <= threads / work->threads_per_block;
}

/* The place along x must fit an int, or it might wrap in the middle of a wide block. */
static unsigned most_joined(const whi_launch *launch)
{
    const whi_cpu_kernel *kernel = launch->kernel;
    unsigned width = launch->block.x, joined = 1;
    if (kernel->entry->may_widen && !launch->watch && width <= NARROW_BLOCK &&
        (uint64_t)launch->grid.x * width <= INT_MAX)
        while (2 * joined * width <= WHI_CPU_MOST_THREADS)
            joined *= 2;
    return joined;
}

static bool is_unfinished(const whi_grid *work)
{
    return work->next < work->blocks && !work->has_failed;
}

/* Runs blocks for about that long, or with 0 to the end. Gives their number for each nanosecond. */
static double run_stretch(whi_grid *work, unsigned seats, uint64_t nanoseconds)
{
    if (!is_unfinished(work))
        return 0;
    uint64_t first = work->next, start = nanoseconds ? whi_now() : 0;
    work->seats = seats;
    work->until = nanoseconds ? start + nanoseconds : 0;
    whi_workers_run(seats, whi_grid_take_seat, work);
    return nanoseconds ? (double)(work->next - first) / (double)(whi_now() - start) : 0;
}

/* Cores that fight over the same atomics can be far slower together than one is alone. Either may
 * win in different parts of a grid, so the contest is held again at growing intervals. */
static void run_by_contest(whi_grid *work)
{
    const double clear_lead = 1.25;
    for (uint64_t interval = 8; is_unfinished(work); interval *= 4) {
        uint64_t start = whi_now();
        double together = run_stretch(work, work->most_seats, CONTEST_NANOSECONDS);
        double alone = run_stretch(work, 1, CONTEST_NANOSECONDS / 4);
        if (is_unfinished(work))
            work->kernel->uncontested_launches =
                together > clear_lead * alone ? LAUNCHES_BETWEEN_CONTESTS : 0;
        run_stretch(work, alone > clear_lead * together ? 1 : work->most_seats,
                    interval * (whi_now() - start));
    }
}

static bool needs_contest(const whi_grid *work)
{
    whi_cpu_kernel *kernel = work->kernel;
    return kernel->entry->contends && !kernel->entry->waits && work->most_seats > 1 &&
           work->blocks >= (uint64_t)work->most_seats * CONTEST_BLOCKS_PER_SEAT &&
           (kernel->uncontested_launches <= 0 || kernel->uncontested_launches-- <= 0);
}

static wh_status run_grid(const whi_launch *launch, whi_survey *survey)
{
    pthread_t extras[WHI_MOST_EXTRA_THREADS];
    whi_grid work = {launch,
                     launch->kernel,
                     (uint64_t)launch->grid.x * launch->grid.y * launch->grid.z,
                     (uint64_t)launch->block.x * launch->block.y * launch->block.z,
                     survey,
                     most_joined(launch),
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .extras = extras};
    work.most_seats = (unsigned)whi_min(work.blocks, whi_worker_count());
    if (work.most_seats > 1 && is_short(&work))
        run_stretch(&work, 1, (uint64_t)2 * ALONE_NANOSECONDS);
    if (needs_contest(&work))
        run_by_contest(&work);
    run_stretch(&work, work.most_seats, 0);
    if (work.kernel->entry->fiber_main)
        whi_grid_join_extras(&work);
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
