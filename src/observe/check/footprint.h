/* The bytes of one buffer that an operation touches: a box, or any set at all. */
#ifndef WHI_OBSERVE_CHECK_FOOTPRINT_H
#define WHI_OBSERVE_CHECK_FOOTPRINT_H

#include "base/byte_set.h"

/* All its bytes lie from `start` up to `end`. With no `set` and no `row_pitch` it has them all. */
typedef struct whi_footprint {
    uint64_t start, end;
    uint64_t width, height, row_pitch, slice_pitch;
    whi_byte_set *set; /* owned */
} whi_footprint;

whi_footprint whi_footprint_box(uint64_t start, uint64_t width, uint64_t height, uint64_t depth,
                                uint64_t row_pitch, uint64_t slice_rows);

static inline bool whi_footprint_is_solid(const whi_footprint *self)
{
    return !self->set && !self->row_pitch;
}

/* The first offset from `at` on that it has or, if not `is_in`, lacks. UINT64_MAX if none. */
uint64_t whi_footprint_next(const whi_footprint *self, uint64_t at, bool is_in);

/* Whether they share a byte, and if so the first. */
bool whi_footprints_meet(const whi_footprint *a, const whi_footprint *b, uint64_t *offset);
bool whi_footprint_covers(const whi_footprint *self, const whi_footprint *part);

/* Runs the next statement for each unbroken run of its bytes. */
#define WHI_EACH_RUN(footprint, first, last)                                                       \
    for (uint64_t first = whi_footprint_next(footprint, 0, true), last;                            \
         (first) != UINT64_MAX && ((last) = whi_footprint_next(footprint, first, false));          \
         (first) = whi_footprint_next(footprint, last, true))

#endif
