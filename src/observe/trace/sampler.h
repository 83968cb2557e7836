/* Which operations get a stopwatch. On a GPU one costs more than a launch, so operations that
 * repeat and are short or steady are sampled, and the rest of them are given the time of their
 * like. */
#ifndef WHI_OBSERVE_TRACE_SAMPLER_H
#define WHI_OBSERVE_TRACE_SAMPLER_H

#include "core/submit.h"
#include "observe/site.h"

/* In nanoseconds. From here on, issuing an operation is no longer what it costs. */
enum { WHI_LONG_OPERATION = 50000 };

/* The latest times of operations that are alike. */
typedef struct whi_profile {
    uint64_t likeness;
    uint64_t samples[3], sample_count;
} whi_profile;

/* Zeroed, it knows nothing. */
typedef struct whi_sampler {
    whi_profile profiles[1 << 12];
    uint64_t operations, dice;
} whi_sampler;

/* The same for operations from one line whose sizes and integer arguments are within a factor of 2.
 */
uint64_t whi_likeness(const whi_op *op, whi_site site);

typedef struct whi_forecast {
    uint64_t time;   /* 0 if it is not known */
    unsigned one_in; /* how few of its like are enough to time */
} whi_forecast;

whi_forecast whi_sampler_forecast(const whi_sampler *sampler, uint64_t likeness);

/* Whether to time the next operation. */
bool whi_sampler_picks(whi_sampler *sampler, whi_forecast forecast);

void whi_sampler_learn(whi_sampler *sampler, uint64_t likeness, uint64_t time);

#endif
