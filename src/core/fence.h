/* A fence stands for all the work that was queued at some moment, on any stream. */
#ifndef WHI_CORE_FENCE_H
#define WHI_CORE_FENCE_H

#include "core/timeline.h"

typedef struct whi_point {
    whi_timeline *timeline;
    uint64_t tick;
} whi_point;

/* Zeroed, it has passed. It keeps its storage from one use to the next. */
typedef struct whi_fence {
    whi_point *points; /* the streams that were busy */
    uint32_t count, capacity;
    bool is_exact; /* markers stand right at its ticks, so waiting for it waits for nothing later */
    bool overflowed; /* there was no memory for the points: it passes when every stream is idle */
} whi_fence;

enum {
    WHI_FENCE_EXACT = 1,
    WHI_FENCE_HOST_WRITES = 2 /* only the work up to each stream's last write to host memory */
};

/* These need the order lock. A NULL `context` takes in every context. */
void whi_fence_take(whi_fence *fence, const wh_context *context, unsigned flags);
bool whi_fence_is_known_passed(whi_fence *fence);
bool whi_fence_poll(whi_fence *fence);

/* Whether new work on `timeline` comes after the fence without being told to. */
bool whi_fence_is_behind(const whi_fence *fence, const whi_timeline *timeline);

/* Makes all new work in `context` come after the fence. False, with nothing done, if the fence
 * reaches outside the context. */
bool whi_fence_gate(const whi_fence *fence, const wh_context *context);

/* These take the lock themselves. */

/* Blocks until it has passed. */
void whi_fence_wait(whi_fence *fence);
/* The same with the least latency, for a call that always blocks. It can be interrupted. */
WH_MUST_USE wh_status whi_fence_spin(whi_fence *fence);
void whi_fence_free(whi_fence *fence);

/* Blocks until the work queued so far is done, and leaves any fault for the program's own wait. */
void whi_await_queued(const wh_context *context, unsigned flags);
WH_MUST_USE wh_status whi_await_queued_or_interrupt(const wh_context *context, unsigned flags);

/* Makes all new work in the context, on any stream, come after all that is queued now. */
void whi_order_all(wh_context *context);

/* Something to destroy once the device is done with it. It may be part of what is destroyed. */
typedef struct whi_retiree {
    void (*destroy)(void *data);
    void *data;
    whi_fence fence;
    struct whi_retiree *next;
} whi_retiree;

/* Calls `destroy(data)`, with no lock held, once the work queued so far in the context is done:
 * now, or in a later call on any thread, and at the latest when the context closes. So `data` must
 * not hold a reference to the context. */
void whi_retire(wh_context *context, whi_retiree *retiree, void (*destroy)(void *data), void *data);

/* Destroys the retirees and the closed streams whose time has come. */
void whi_reap(wh_context *context);

/* OpenCL's user events that are not set yet. Any fence may be behind one, and its setter may first
 * wait for other work, so meanwhile nothing may be made to wait for a fence. */
extern atomic_size_t whi_open_user_events;

#endif
