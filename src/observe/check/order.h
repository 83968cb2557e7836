/* What the program has put in order, whatever happened to run first.
 *
 * The host has one clock for all its threads: they order each other in ways that cannot be seen. */
#ifndef WHI_OBSERVE_CHECK_ORDER_H
#define WHI_OBSERVE_CHECK_ORDER_H

#include "core/observer.h"
#include "observe/check/check.h"

enum {
    WHI_STAMP_WRITES_HOST = 1, /* a free in the PyCUDA drop-in waits for it */
    WHI_STAMP_HOLDS = 2,       /* it may wait for the host */
    WHI_STAMP_SIGNALS = 4,     /* it may tell the host how far the stream has got */
    WHI_STAMP_MAY_BAR = 8      /* it may be a marker or a barrier */
};

/* Puts an operation on its stream. Sets `clock`, and the deed's moment, stream and `is_held`.
 * `links`, which may be NULL, is a wait list that the back end is given. */
void whi_stamp(const wh_stream *stream, const wh_order *links, unsigned flags, whi_deed *deed,
               whi_clock *clock);

/* The last tick that was given out. */
uint64_t whi_last_tick(void);

/* Follows the acts on streams and events, and ignores others. */
void whi_follow_streams(const whi_act *act);

/* Makes an event or a callback stand for `clock`. */
void whi_clock_attach(void **shadow, const whi_clock *clock);

/* What the host will know once an act of waiting has succeeded. */
void whi_awaited(const whi_act *act, whi_clock *clock);

const whi_clock *whi_context_clock(const wh_context *context);
const whi_clock *whi_host_clock(void);
void whi_host_learns(const whi_clock *clock);

/* The host may have learnt of this work in some way that cannot be seen. */
void whi_host_may_learn(const whi_clock *clock);

/* NULL if nothing unseen could have put the host or other work after `deed`; else what could. */
const char *whi_order_doubt(const whi_deed *deed);

#endif
