/* Decides which lanes run next. It takes one warp as far as it can go, and then the next. The lanes
 * that it picks pass control straight from one to another, and the last passes it back. */
#include "backend/cpu/exec/fiber.h"

#include "backend/cpu/watch/probe.h"

#include <string.h>

enum {
    /* How often a loop may give way before the rest of its warp stops waiting for it to end. */
    PATIENCE = 64,
    ROUNDS_BETWEEN_CHECKS = 16
};

typedef struct warp {
    whi_cpu_fiber *lanes;
    unsigned all, ready, linked, patience;
    unsigned waiting[WHI_CPU_WAIT_KINDS];
} warp;

static unsigned first_of(unsigned lanes)
{
    return (unsigned)__builtin_ctz(lanes);
}

static void run_lanes(whi_fibers *fibers, warp *running, unsigned lanes)
{
    if (lanes != running->linked) {
        for (unsigned rest = lanes; rest;) {
            whi_cpu_fiber *lane = &running->lanes[first_of(rest)];
            rest &= rest - 1;
            lane->next = rest ? &running->lanes[first_of(rest)] : &fibers->scheduler;
        }
        running->linked = lanes;
    }
    whi_cpu_block *block = fibers->scheduler.block;
    memcpy(block->waiting, running->waiting, sizeof block->waiting);
    fibers->scheduler.next = &running->lanes[first_of(lanes)];
    fibers->resume(&fibers->scheduler);
    for (int kind = 0; kind < WHI_CPU_WAIT_KINDS; kind++) /* as wide as the stores were */
        running->waiting[kind] = ((volatile unsigned *)block->waiting)[kind];
}

static unsigned release(warp *running, whi_cpu_block *block, whi_cpu_wait kind, unsigned group)
{
    unsigned ballot = 0;
    for (unsigned rest = group; rest; rest &= rest - 1) {
        const whi_cpu_fiber *lane = &running->lanes[first_of(rest)];
        block->values[first_of(rest)] = lane->value;
        ballot |= lane->value ? lane->lane_bit : 0;
    }
    for (unsigned rest = group; rest; rest &= rest - 1) {
        running->lanes[first_of(rest)].group = group;
        running->lanes[first_of(rest)].ballot = ballot;
    }
    running->waiting[kind] &= ~group;
    return group;
}

/* A set of lanes that wait with one mask, if all that it names are there or have exited. */
static unsigned complete_group(const warp *running)
{
    unsigned waiting = running->waiting[WHI_CPU_AT_WARP_SYNC];
    unsigned live = running->all & ~running->waiting[WHI_CPU_EXITED];
    for (unsigned rest = waiting; rest; rest &= rest - 1) {
        unsigned group = running->lanes[first_of(rest)].group & live, agreed = 0;
        if (group & ~waiting)
            continue;
        for (unsigned others = group; others; others &= others - 1)
            agreed += (running->lanes[first_of(others)].group & live) == group;
        if (agreed == (unsigned)__builtin_popcount(group))
            return group;
    }
    return 0;
}

/* Negative if `a` is behind `b`. A lane inside a call is behind one that has come out of it. */
static int compare_positions(const whi_cpu_fiber *a, const whi_cpu_fiber *b)
{
    for (unsigned i = 0; i < a->depth && i < b->depth; i++)
        if (a->position[i] != b->position[i])
            return a->position[i] < b->position[i] ? -1 : 1;
    return (int)b->depth - (int)a->depth;
}

static unsigned hindmost_group(const warp *running)
{
    unsigned group = 0;
    for (unsigned rest = running->waiting[WHI_CPU_CONVERGING]; rest; rest &= rest - 1) {
        const whi_cpu_fiber *lane = &running->lanes[first_of(rest)];
        int order = group ? compare_positions(lane, &running->lanes[first_of(group)]) : 0;
        if (order <= 0)
            group = (order ? 0 : group) | lane->lane_bit;
    }
    return group;
}

static unsigned next_lanes(warp *running, whi_cpu_block *block)
{
    const unsigned *waiting = running->waiting;
    unsigned group = waiting[WHI_CPU_AT_WARP_SYNC] ? complete_group(running) : 0;
    if (group)
        return release(running, block, WHI_CPU_AT_WARP_SYNC, group);
    bool is_looping = waiting[WHI_CPU_SPINNING] || waiting[WHI_CPU_PAUSED];
    if (waiting[WHI_CPU_CONVERGING]) {
        if (is_looping && running->patience) {
            running->patience--;
            return 0;
        }
        group = hindmost_group(running);
        if (!is_looping && group == waiting[WHI_CPU_CONVERGING]) /* the warp is together again */
            running->patience = PATIENCE;
        return release(running, block, WHI_CPU_CONVERGING, group);
    }
    /* The mask names lanes that will never come. CUDA leaves that undefined; this goes on. */
    group = waiting[WHI_CPU_AT_WARP_SYNC];
    if (group && !is_looping)
        return release(running, block, WHI_CPU_AT_WARP_SYNC,
                       group & running->lanes[first_of(group)].group);
    return 0;
}

/* Makes ready the lanes that wait in this way, and says whether there were any. */
static bool wake(warp *warps, unsigned count, whi_cpu_wait kind)
{
    unsigned any = 0;
    for (warp *each = warps; each < warps + count; each++) {
        any |= each->waiting[kind];
        each->ready |= each->waiting[kind];
        each->waiting[kind] = 0;
    }
    return any;
}

/* The lanes that are ready have just been woken from a barrier, which should be the same for all.
 */
static void compare_barriers(const warp *warps, unsigned count)
{
    const whi_cpu_fiber *first = NULL;
    for (const warp *each = warps; each < warps + count; each++)
        for (unsigned rest = each->ready; rest; rest &= rest - 1) {
            const whi_cpu_fiber *lane = &each->lanes[first_of(rest)];
            first = first ? first : lane;
            if (lane->barrier.token != first->barrier.token ||
                lane->barrier.line != first->barrier.line) {
                whi_misstep_barrier(first, lane);
                return;
            }
        }
}

void whi_fibers_run(whi_fibers *fibers, bool (*keep_waiting)(void *data), void *data)
{
    whi_cpu_block *block = fibers->scheduler.block;
    warp warps[WHI_CPU_MOST_THREADS / WHI_CPU_LANES];
    unsigned count = 0;
    for (uint32_t first = 0; first < fibers->count; first += WHI_CPU_LANES) {
        uint32_t left = fibers->count - first;
        unsigned all = left < WHI_CPU_LANES ? (1U << left) - 1 : ~0U;
        warps[count++] = (warp){&fibers->at[first], all, all, .patience = PATIENCE};
    }

    for (unsigned rounds = 0;;) {
        for (warp *each = warps; each < warps + count; each++)
            for (; each->ready; each->ready = next_lanes(each, block))
                run_lanes(fibers, each, each->ready);

        bool spins = wake(warps, count, WHI_CPU_SPINNING);
        if (wake(warps, count, WHI_CPU_PAUSED) || spins) {
            if (++rounds % ROUNDS_BETWEEN_CHECKS == 0 && !keep_waiting(data))
                return;
        } else if (wake(warps, count, WHI_CPU_AT_BARRIER)) {
            if (fibers->knows_barriers)
                compare_barriers(warps, count);
            block->tally = block->votes;
            block->votes = 0;
        } else {
            return;
        }
    }
}
