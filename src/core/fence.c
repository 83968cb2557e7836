#include "core/fence.h"

#include "base/util.h"
#include "core/context.h"

#include <sched.h>
#include <stdlib.h>

atomic_size_t whi_open_user_events;

static void add_point(whi_fence *fence, whi_timeline *timeline, uint64_t tick)
{
    if (fence->count == fence->capacity) {
        uint32_t capacity = 2 * fence->capacity + 2;
        whi_point *points = realloc(fence->points, capacity * sizeof *points);
        if (!points) {
            fence->overflowed = true;
            return;
        }
        fence->points = points;
        fence->capacity = capacity;
    }
    fence->points[fence->count++] = (whi_point){timeline, tick};
}

void whi_fence_take(whi_fence *fence, const wh_context *context, unsigned flags)
{
    fence->count = 0;
    fence->overflowed = false;
    fence->is_exact = flags & WHI_FENCE_EXACT;
    for (whi_timeline *timeline = whi_timelines(); timeline; timeline = timeline->next) {
        uint64_t tick =
            flags & WHI_FENCE_HOST_WRITES ? timeline->last_host_write : timeline->queued;
        if (tick <= timeline->finished || (context && timeline->context != context))
            continue;
        add_point(fence, timeline, tick);
        if (fence->is_exact)
            whi_timeline_want_exact_cut(timeline);
    }
}

bool whi_fence_is_known_passed(whi_fence *fence)
{
    for (uint32_t i = fence->count; i-- > 0;)
        if (fence->points[i].tick <= fence->points[i].timeline->finished)
            fence->points[i] = fence->points[--fence->count];
    return !fence->count && !fence->overflowed;
}

bool whi_fence_poll(whi_fence *fence)
{
    bool all_idle = true;
    if (fence->overflowed)
        for (whi_timeline *timeline = whi_timelines(); timeline; timeline = timeline->next)
            all_idle &= whi_timeline_poll(timeline, timeline->queued);
    fence->overflowed = !all_idle;
    for (uint32_t i = 0; i < fence->count; i++)
        whi_timeline_poll(fence->points[i].timeline, fence->points[i].tick);
    return whi_fence_is_known_passed(fence);
}

bool whi_fence_is_behind(const whi_fence *fence, const whi_timeline *timeline)
{
    for (uint32_t i = 0; i < fence->count; i++)
        if (!whi_timeline_follows(timeline, fence->points[i].timeline))
            return false;
    return !fence->overflowed;
}

bool whi_fence_gate(const whi_fence *fence, const wh_context *context)
{
    for (uint32_t i = 0; i < fence->count; i++)
        if (fence->points[i].timeline->context != context)
            return false;
    for (uint32_t i = 0; i < fence->count && !fence->overflowed; i++)
        whi_timeline_raise_gate(fence->points[i].timeline, fence->points[i].tick);
    return !fence->overflowed;
}

static bool poll_locking(whi_fence *fence)
{
    whi_order_lock();
    bool passed = whi_fence_poll(fence);
    whi_order_unlock();
    return passed;
}

/* Polls, since a marker's event may be recorded anew as soon as the lock is let go. */
static wh_status await(whi_fence *fence, bool may_give_up)
{
    enum { BUSY_NANOSECONDS = 2000000 };
    if (poll_locking(fence))
        return WH_OK;
    whi_wait wait = whi_wait_begin();
    wait.is_interruptible &= may_give_up;
    wh_status status = WH_OK;
    whi_blocking_begin();
    while (status == WH_OK && !poll_locking(fence)) {
        /* Other threads need the lock, and a CPU's kernels need the core. */
        sched_yield();
        wait.sleeps = whi_now() - wait.began > BUSY_NANOSECONDS;
        status = whi_wait_rest(&wait);
    }
    whi_blocking_end();
    return status;
}

void whi_fence_wait(whi_fence *fence)
{
    await(fence, false);
}

void whi_fence_free(whi_fence *fence)
{
    free(fence->points);
    *fence = (whi_fence){0};
}

static wh_status await_queued(const wh_context *context, unsigned flags, bool may_give_up)
{
    whi_fence fence = {0};
    whi_order_lock();
    whi_fence_take(&fence, context, flags);
    whi_order_unlock();
    wh_status status = fence.count || fence.overflowed ? await(&fence, may_give_up) : WH_OK;
    whi_fence_free(&fence);
    return status;
}

void whi_await_queued(const wh_context *context, unsigned flags)
{
    await_queued(context, flags, false);
}

wh_status whi_await_queued_or_interrupt(const wh_context *context, unsigned flags)
{
    return await_queued(context, flags, true);
}

wh_status whi_fence_spin(whi_fence *fence)
{
    for (whi_wait wait = whi_wait_begin(); !poll_locking(fence);)
        WHI_TRY(whi_wait_rest(&wait));
    return WH_OK;
}

void whi_order_all(wh_context *context)
{
    WHI_ANNOUNCE(WHI_ACT_ORDER_ALL, .context = context);
    whi_order_lock();
    for (whi_timeline *timeline = whi_timelines(); timeline; timeline = timeline->next) {
        if (timeline->context == context && timeline->queued > timeline->finished) {
            whi_timeline_want_exact_cut(timeline);
            whi_timeline_raise_gate(timeline, timeline->queued);
        }
    }
    whi_order_unlock();
}

void whi_retire(wh_context *context, whi_retiree *retiree, void (*destroy)(void *data), void *data)
{
    *retiree = (whi_retiree){destroy, data};
    whi_order_lock();
    whi_fence_take(&retiree->fence, context, 0);
    *(context->newest_retiree ? &context->newest_retiree->next : &context->oldest_retiree) =
        retiree;
    context->newest_retiree = retiree;
    whi_order_unlock();
    whi_reap(context);
}

/* A later fence covers an earlier one, so retirees become due in order. */
static whi_retiree *take_due(wh_context *context)
{
    whi_order_lock();
    whi_retiree *due = context->oldest_retiree;
    if (due && whi_fence_poll(&due->fence)) {
        context->oldest_retiree = due->next;
        if (!due->next)
            context->newest_retiree = NULL;
    } else {
        due = NULL;
        whi_timelines_sweep();
    }
    whi_order_unlock();
    return due;
}

void whi_reap(wh_context *context)
{
    for (whi_retiree *due; (due = take_due(context));) {
        whi_fence_free(&due->fence);
        whi_blocking_begin();
        due->destroy(due->data);
        whi_blocking_end();
    }
}
