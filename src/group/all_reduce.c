/* Each member collects one slice from all of them and folds it, and then all fetch the results. So
 * a link carries twice its share of the data, however many members there are, and no element is
 * computed twice. */
#include "group/group.h"

#include <inttypes.h>
#include <stdlib.h>

/* Reduced in one round, which bounds the scratch memory. */
static const uint64_t span_bytes = 256 * WHI_MIB;
/* A smaller slice costs more in calls than sharing it out saves. */
static const uint64_t least_slice_bytes = 256 * WHI_KIB;
static const uint64_t row_alignment = 256;

typedef struct reduction_job {
    const wh_group *group;
    const wh_ptr *to, *from;
    wh_dtype dtype;
    wh_op op;
    whi_move *moves; /* room for one between each two members */
} reduction_job;

/* The bytes that one member folds. Its scratch has a row of them from each member. */
typedef struct slice {
    uint64_t start, size, pitch;
    wh_buffer *scratch;
} slice;

static wh_group_place in_list(const wh_ptr *list, size_t member, const slice *part)
{
    return whi_place_plus(wh_on_member(member, list[member]), part->start);
}

static wh_status collect(const reduction_job *job, slice *slices, size_t owners)
{
    const wh_group *group = job->group;
    size_t count = 0;
    for (size_t owner = 0; owner < owners; owner++) {
        const whi_member *member = &group->members[owner];
        slice *part = &slices[owner];
        WHI_TRY(wh_buffer_create(member->context, part->pitch * group->size,
                                 WH_OPTIONS(wh_buffer_options, .stream = member->stream),
                                 &part->scratch));
        /* Each starts with its own, so that they do not all pull from the same member at once. */
        for (size_t turn = 0; turn < group->size; turn++) {
            size_t source = (owner + turn) % group->size;
            wh_ptr row = wh_at(part->scratch, source * part->pitch);
            job->moves[count++] =
                (whi_move){wh_on_member(owner, row), in_list(job->from, source, part), part->size};
        }
    }
    return whi_moves_make(group, job->moves, count);
}

/* Leaves the result in the first row. */
static wh_status fold(const reduction_job *job, const whi_member *owner, const slice *part)
{
    int64_t count = (int64_t)part->size / wh_dtype_size(job->dtype);
    wh_layout layout = {job->dtype, 1, &count, NULL};
    wh_array *total;
    WHI_TRY(wh_array_wrap(owner->context, wh_at(part->scratch, 0), layout, &total));
    wh_status status = WH_OK;
    for (size_t i = 1; i < job->group->size && status == WH_OK; i++) {
        wh_array *row;
        status = wh_array_wrap(owner->context, wh_at(part->scratch, i * part->pitch), layout, &row);
        if (status == WH_OK)
            status =
                wh_array_apply(owner->stream, job->op, (wh_operand[]){wh_of(total), wh_of(row)}, 2,
                               WH_OPTIONS(wh_array_options, .out = total), NULL);
        wh_array_release(row);
    }
    wh_array_release(total);
    return status == WH_OK ? wh_array_flush() : status;
}

/* The others fetch from the owner's result, so that no other stream ever uses its scratch. */
static wh_status spread(const reduction_job *job, const slice *slices, size_t owners)
{
    const wh_group *group = job->group;
    size_t count = 0;
    for (size_t owner = 0; owner < owners; owner++) {
        const slice *part = &slices[owner];
        wh_group_place result = in_list(job->to, owner, part);
        WHI_TRY(wh_copy(group->members[owner].stream, result.memory, wh_at(part->scratch, 0),
                        part->size));
        for (size_t turn = 1; turn < group->size; turn++)
            job->moves[count++] = (whi_move){in_list(job->to, (owner + turn) % group->size, part),
                                             result, part->size};
    }
    return whi_moves_make(group, job->moves, count);
}

static wh_status reduce_span(const reduction_job *job, uint64_t start, uint64_t size)
{
    const wh_group *group = job->group;
    uint64_t pitch = whi_round_up(whi_divide_up(size, group->size), row_alignment);
    pitch = whi_max(pitch, whi_min(least_slice_bytes, whi_round_up(size, row_alignment)));
    slice slices[WHI_MOST_MEMBERS];
    size_t owners = 0;
    for (uint64_t at = 0; at < size; at += pitch)
        slices[owners++] = (slice){start + at, whi_min(pitch, size - at), pitch, NULL};
    wh_status status = collect(job, slices, owners);
    for (size_t i = 0; i < owners && status == WH_OK; i++)
        status = fold(job, &group->members[i], &slices[i]);
    if (status == WH_OK)
        status = spread(job, slices, owners);
    for (size_t i = 0; i < owners; i++)
        wh_buffer_release(slices[i].scratch);
    return status;
}

static wh_status check_members(const reduction_job *job, uint64_t size)
{
    const wh_group *group = job->group;
    bool needs_doubles = job->dtype == WH_FLOAT64 || job->dtype == WH_COMPLEX128;
    whi_move own[WHI_MOST_MEMBERS];
    for (size_t i = 0; i < group->size; i++) {
        own[i] = (whi_move){wh_on_member(i, job->to[i]), wh_on_member(i, job->from[i]), size};
        if (needs_doubles && !group->members[i].device->has_doubles)
            return whi_fail(WH_ERROR_UNSUPPORTED, "member %zu, on %s, has no double precision", i,
                            group->members[i].device->id);
    }
    return whi_moves_check(group, own, group->size);
}

wh_status wh_group_all_reduce(wh_group *group, const wh_ptr *to, const wh_ptr *from, uint64_t count,
                              wh_dtype dtype, wh_reduction reduction)
{
    static const wh_op ops[] = {[WH_REDUCE_SUM] = WH_OP_ADD,
                                [WH_REDUCE_PROD] = WH_OP_MULTIPLY,
                                [WH_REDUCE_MIN] = WH_OP_MINIMUM,
                                [WH_REDUCE_MAX] = WH_OP_MAXIMUM};
    WHI_REQUIRE(group);
    WHI_REQUIRE(to);
    WHI_REQUIRE(from);
    if ((unsigned)reduction >= WHI_COUNT(ops))
        return whi_fail(WH_ERROR_VALUE,
                        "an all-reduce is a sum, a product, a minimum or a maximum");
    if (dtype < WH_BOOL || dtype >= WH_STRUCT)
        return whi_fail(WH_ERROR_TYPE, "an all-reduce takes numbers, not %s", wh_dtype_name(dtype));
    uint64_t size = 0;
    if (__builtin_mul_overflow(count, wh_dtype_size(dtype), &size))
        return whi_fail(WH_ERROR_RANGE, "%" PRIu64 " elements are too many", count);
    reduction_job job = {group, to, from, dtype, ops[reduction]};
    WHI_TRY(check_members(&job, size));
    job.moves = calloc(group->size * group->size, sizeof *job.moves);
    if (!job.moves)
        return whi_out_of_memory();
    wh_status status = WH_OK;
    for (uint64_t at = 0; at < size && status == WH_OK; at += span_bytes)
        status = reduce_span(&job, at, whi_min(span_bytes, size - at));
    free(job.moves);
    return status;
}
