#include "observe/check/contents.h"

#include "base/util.h"
#include "observe/check/neighbours.h"
#include "observe/check/work.h"

#include <inttypes.h>

/* Padding is shorter than the struct's alignment. */
enum { SCALAR_ALIGNMENT = 8, VECTOR_ALIGNMENT = 16, WIDEST_ALIGNMENT = 128 };

/* For each reach, the tick of the last operation that may have written anywhere in it. */
static uint64_t blurred[WH_EXPOSURE_ADDRESS + 1];

void whi_contents_blur(wh_exposure reach, const whi_deed *deed)
{
    for (; reach <= WH_EXPOSURE_ADDRESS; reach++)
        blurred[reach] = whi_max(blurred[reach], deed->moment.tick);
}

/* Adopted OpenCL memory counts as exposed from the start, and is only tracked after a hint. */
static wh_exposure reach_of(const whi_block *block)
{
    return block->is_wrapped ? WH_EXPOSURE_NONE : whi_block_exposure(block);
}

static bool is_tracked(whi_block *block)
{
    if (!block)
        return false;
    if (!block->is_defined)
        block->is_defined = block->defined_end >= block->size ||
                            reach_of(block) > WH_EXPOSURE_ADDRESS ||
                            blurred[reach_of(block)] > block->born;
    if (block->is_defined) {
        whi_byte_set_free(block->defined);
        block->defined = NULL;
    }
    return !block->is_defined;
}

/* The first byte from `at` on that is defined or, if not `is_defined`, that is not; or `end`. */
static uint64_t next(const whi_block *block, uint64_t at, uint64_t end, bool is_defined)
{
    if (at < block->defined_end && is_defined)
        return at;
    at = whi_min(whi_max(at, block->defined_end), end);
    if (block->defined)
        return whi_byte_set_find(block->defined, at, end, is_defined);
    return is_defined ? end : at;
}

static bool has_set(whi_block *block)
{
    return block->defined || (block->defined = whi_check_need(whi_byte_set_create(block->size)));
}

static void define(whi_block *block, uint64_t start, uint64_t end)
{
    if (start <= block->defined_end)
        block->defined_end = whi_max(block->defined_end, end);
    else if (has_set(block) && !whi_byte_set_add(block->defined, start, end))
        whi_check_need(NULL);
}

static void end_write(whi_block *block, const whi_deed *deed)
{
    block->defined_end = next(block, 0, block->size, false);
    block->last_writer = *deed;
    block->is_scattered |= deed->has_atomics;
}

void whi_contents_write(const whi_access *access, const whi_deed *deed)
{
    whi_block *block = access->block;
    if (!is_tracked(block))
        return;
    if (access->is_guess) {
        block->is_defined = true;
    } else if (!access->bytes.set) {
        WHI_EACH_RUN (&access->bytes, start, end)
            define(block, start, end);
    } else if (has_set(block) && !whi_byte_set_add_all(block->defined, access->bytes.set)) {
        whi_check_need(NULL);
    }
    end_write(block, deed);
}

static const char *doubt_about(const whi_block *block)
{
    if (reach_of(block) == WH_EXPOSURE_ADDRESS &&
        (block->backend != WH_BACKEND_CPU || whi_neighbour_is_loaded(WHI_NEIGHBOUR_MESSAGING)))
        return "its address was taken, so another library may have written it";
    if (block->is_scattered)
        return "the kernel that wrote it uses atomics, and may mean to fill only a part";
    return NULL;
}

void whi_contents_copy(const whi_access *to, const whi_access *from, const whi_deed *deed)
{
    whi_block *source = from->block;
    if (!is_tracked(to->block) || !is_tracked(source) || source == to->block ||
        doubt_about(source) || source->row_pitch || !whi_footprint_is_solid(&to->bytes) ||
        !whi_footprint_is_solid(&from->bytes) || whi_work_may_write(source, deed)) {
        whi_contents_write(to, deed);
        return;
    }
    uint64_t shift = to->bytes.start - from->bytes.start, end = from->bytes.end;
    for (uint64_t at = from->bytes.start; (at = next(source, at, end, true)) < end;) {
        uint64_t stop = next(source, at, end, false);
        define(to->block, at + shift, stop + shift);
        at = stop;
    }
    end_write(to->block, deed);
}

static bool is_pitch_padding(const whi_block *block, uint64_t start, uint64_t end)
{
    return block->row_pitch && start % block->row_pitch >= block->row_bytes &&
           end <= whi_round_up(start, block->row_pitch);
}

static bool holds_numbers(const whi_block *block)
{
    return block->dtype < WH_STRUCT && wh_dtype_size(block->dtype) > 1;
}

/* Whether rounding up to at most `alignment` explains the gap. */
static bool is_rounding(uint64_t start, uint64_t end, uint64_t alignment)
{
    return end - start < whi_min(end & -end, alignment);
}

/* Kernels write a struct field by field, which leaves short gaps all through an array of them. */
static bool is_struct_padding(const whi_block *block, uint64_t start, uint64_t end)
{
    if (end - start >= VECTOR_ALIGNMENT || holds_numbers(block) || !start)
        return false;
    return end < block->size || block->defined_end < start ||
           (block->dtype == WH_STRUCT && is_rounding(start, end, SCALAR_ALIGNMENT));
}

/* Whether it finds a run of bytes that should not have been read. */
static bool find_gap(const whi_access *from, uint64_t *start, uint64_t *end)
{
    const whi_block *block = from->block;
    WHI_EACH_RUN (&from->bytes, first, last) {
        for (*start = first; (*start = next(block, *start, last, false)) < last; *start = *end) {
            *end = next(block, *start, last, true);
            if (!is_pitch_padding(block, *start, *end) &&
                !is_struct_padding(block, *start, next(block, *start, block->size, true)))
                return true;
        }
    }
    return false;
}

/* A lone struct, or a widely aligned one, looks just like an array whose end was missed. */
static const char *doubt_about_gap(const whi_block *block, uint64_t start)
{
    bool may_hold_structs =
        block->dtype == WH_STRUCT || (block->was_opaque && !holds_numbers(block));
    if (may_hold_structs &&
        is_rounding(start, next(block, start, block->size, true), WIDEST_ALIGNMENT))
        return "that is fine if those bytes are a struct's padding";
    return doubt_about(block);
}

void whi_contents_download(const whi_access *from, const whi_deed *deed)
{
    whi_block *block = from->block;
    uint64_t start = 0, end = 0;
    if (!is_tracked(block) || !find_gap(from, &start, &end) || whi_work_may_write(block, deed))
        return;
    const char *doubt = doubt_about_gap(block, start);
    whi_finding finding = {"uninitialized", !doubt, {deed->site, block->site}};
    if (!whi_finding_open(&finding,
                          "a download takes bytes %" PRIu64 " to %" PRIu64
                          " of a buffer, which nothing has written",
                          start, end - 1))
        return;
    whi_finding_deed(&finding, deed, "reads it");
    if (block->last_writer.name)
        whi_finding_deed(&finding, &block->last_writer, "writes other parts of it");
    whi_finding_block(&finding, block);
    whi_finding_close(&finding, doubt,
                      block->last_writer.name
                          ? "see that the grid or the copy covers every element, or fill the "
                            "buffer first, or download only what was written"
                          : "upload to it, fill it or have a kernel write it first");
}

void whi_contents_read(const whi_access *access, const whi_deed *deed)
{
    whi_block *block = access->block;
    uint64_t start = 0, end = 0;
    if (!is_tracked(block) || !find_gap(access, &start, &end) || doubt_about_gap(block, start) ||
        whi_work_may_write(block, deed))
        return;
    whi_finding finding = {"uninitialized", false, {deed->site, block->site}};
    if (!whi_finding_open(&finding,
                          "%s %s bytes %" PRIu64 " to %" PRIu64
                          " of a buffer, which nothing has written",
                          deed->name, access->is_update ? "updates" : "reads", start, end - 1))
        return;
    whi_finding_deed(&finding, deed, "reads it");
    whi_finding_block(&finding, block);
    whi_finding_close(&finding, "that is fine if no result that is used depends on them",
                      "upload to it, fill it or have a kernel write it first");
}
