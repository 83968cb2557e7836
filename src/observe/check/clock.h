/* Happens-before, as vector clocks. A lane is a chain of operations, each ordered after the one
 * before it: usually a stream. Ticks come from one counter, so they also give the order of calls.
 */
#ifndef WHI_OBSERVE_CHECK_CLOCK_H
#define WHI_OBSERVE_CHECK_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

enum { WHI_LANES = 64 };

typedef struct whi_moment {
    uint64_t tick;
    unsigned lane;
} whi_moment;

/* The last tick on each lane that is known to come before. A `width` of 0 makes it empty. */
typedef struct whi_clock {
    unsigned width;
    uint64_t ticks[WHI_LANES];
} whi_clock;

static inline uint64_t whi_clock_at(const whi_clock *clock, unsigned lane)
{
    return lane < clock->width ? clock->ticks[lane] : 0;
}

static inline bool whi_clock_covers(const whi_clock *clock, whi_moment moment)
{
    return whi_clock_at(clock, moment.lane) >= moment.tick;
}

static inline void whi_clock_add(whi_clock *clock, whi_moment moment)
{
    while (clock->width <= moment.lane)
        clock->ticks[clock->width++] = 0;
    if (clock->ticks[moment.lane] < moment.tick)
        clock->ticks[moment.lane] = moment.tick;
}

static inline void whi_clock_join(whi_clock *clock, const whi_clock *other)
{
    for (unsigned lane = 0; lane < other->width; lane++)
        if (lane >= clock->width || clock->ticks[lane] < other->ticks[lane])
            clock->ticks[lane] = other->ticks[lane];
    if (clock->width < other->width)
        clock->width = other->width;
}

#endif
