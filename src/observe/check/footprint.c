#include "observe/check/footprint.h"

#include "base/util.h"

whi_footprint whi_footprint_box(uint64_t start, uint64_t width, uint64_t height, uint64_t depth,
                                uint64_t row_pitch, uint64_t slice_rows)
{
    uint64_t end = start + ((depth - 1) * slice_rows + height - 1) * row_pitch + width;
    if (end - start == width * height * depth)
        return (whi_footprint){start, end};
    uint64_t slice_pitch = (depth > 1 ? slice_rows : height) * row_pitch;
    return (whi_footprint){start, end, width, height, row_pitch, slice_pitch};
}

/* `at` lies between the box's ends. */
static uint64_t next_in_box(const whi_footprint *box, uint64_t at, bool is_in)
{
    uint64_t in_slice = (at - box->start) % box->slice_pitch, slice = at - in_slice;
    uint64_t row = in_slice / box->row_pitch, row_start = slice + row * box->row_pitch;
    bool has_it = row < box->height && at - row_start < box->width;
    if (has_it == is_in)
        return at;
    if (!has_it)
        return row + 1 < box->height ? row_start + box->row_pitch : slice + box->slice_pitch;
    return box->width == box->row_pitch ? slice + box->height * box->row_pitch
                                        : row_start + box->width;
}

uint64_t whi_footprint_next(const whi_footprint *self, uint64_t at, bool is_in)
{
    if (is_in)
        at = whi_max(at, self->start);
    if (at < self->start || at >= self->end)
        return is_in ? UINT64_MAX : at;
    if (whi_footprint_is_solid(self))
        return is_in ? at : self->end;
    at = self->set ? whi_byte_set_find(self->set, at, self->end, is_in)
                   : next_in_box(self, at, is_in);
    return is_in && at >= self->end ? UINT64_MAX : at;
}

/* The first byte of `a` that `b` has or, if not `is_in`, lacks. They leapfrog. */
static uint64_t first_with(const whi_footprint *a, const whi_footprint *b, bool is_in)
{
    uint64_t at = whi_footprint_next(a, is_in ? b->start : 0, true);
    for (uint64_t next; at != UINT64_MAX && (next = whi_footprint_next(b, at, is_in)) != at;)
        at = whi_footprint_next(a, next, true);
    return at;
}

bool whi_footprints_meet(const whi_footprint *a, const whi_footprint *b, uint64_t *offset)
{
    if (a->end <= b->start || b->end <= a->start)
        return false;
    if (a->set && b->set)
        return whi_byte_set_meet(a->set, b->set, offset);
    return (*offset = first_with(a, b, true)) != UINT64_MAX;
}

bool whi_footprint_covers(const whi_footprint *self, const whi_footprint *part)
{
    if (self->start <= part->start && part->end <= self->end && whi_footprint_is_solid(self))
        return true;
    if (self->set && part->set)
        return whi_byte_set_covers(self->set, part->set);
    return first_with(part, self, false) == UINT64_MAX;
}
