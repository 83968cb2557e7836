/* How long a device was busy with kernels, with transfers, and with anything at all. Operations are
 * learnt of out of order, so they wait here to be sorted. */
#ifndef WHI_OBSERVE_TRACE_OVERLAP_H
#define WHI_OBSERVE_TRACE_OVERLAP_H

#include "backend/stopwatch.h"
#include "observe/trace/tally.h"

/* From here on, how a transfer is made matters more than that it is made. */
enum { WHI_BULKY_BYTES = 256 << 10 };

/* The length of a union of intervals that come in the order of their starts. */
typedef struct whi_cover {
    uint64_t length, reach;
} whi_cover;

typedef struct whi_spell {
    whi_interval run;
    whi_work kind;
    bool is_bulky;
} whi_spell;

/* Zeroed, it is empty. */
typedef struct whi_overlap {
    whi_cover kernels, transfers, either, anything;
    uint64_t sum;   /* of all operations' times */
    uint64_t late;  /* of that, what came too late to be sorted in, and counts as alone */
    uint64_t turns; /* how often a kernel came after a bulky transfer */
    uint64_t swept_to;
    bool is_after_transfer, is_unsorted;
    size_t waiting_count;
    whi_spell waiting[1 << 15];
} whi_overlap;

void whi_overlap_add(whi_overlap *overlap, whi_spell spell);

/* Brings the figures up to date with all that was added. */
void whi_overlap_settle(whi_overlap *overlap);

/* The time in which a transfer and a kernel both ran. */
static inline uint64_t whi_overlap_hidden(const whi_overlap *overlap)
{
    return overlap->kernels.length + overlap->transfers.length - overlap->either.length;
}

#endif
