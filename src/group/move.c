/* Copies between members, and the events that keep them in order. */
#include "group/group.h"

#include <inttypes.h>

static const uint64_t relay_bytes = 32 * WHI_MIB;

static wh_status check_place(const wh_group *group, wh_group_place place, uint64_t size,
                             const char *role)
{
    const wh_buffer *buffer = place.memory.buffer;
    if (place.host)
        return WH_OK;
    if (place.member >= group->size)
        return whi_fail(WH_ERROR_VALUE, "the %s is on member %zu, but the group has only %zu", role,
                        place.member, group->size);
    const whi_member *member = &group->members[place.member];
    if (!buffer)
        return place.memory.offset || !size
                   ? WH_OK
                   : whi_fail(WH_ERROR_VALUE, "member %zu's %s is NULL", place.member, role);
    if (wh_buffer_context(buffer) != member->context)
        return whi_fail(WH_ERROR_VALUE,
                        "member %zu is on %s, but its %s is in another context, on %s",
                        place.member, member->device->id, role,
                        wh_device_describe(wh_context_device(wh_buffer_context(buffer)))->id);
    uint64_t room = wh_buffer_size(buffer), offset = place.memory.offset;
    if (offset > room || size > room - offset)
        return whi_fail(WH_ERROR_VALUE,
                        "member %zu's %s runs past its buffer: %" PRIu64 " bytes at offset %" PRIu64
                        " of %" PRIu64,
                        place.member, role, size, offset, room);
    return WH_OK;
}

static bool are_the_same(wh_group_place a, wh_group_place b)
{
    return !a.host && !b.host && a.memory.buffer == b.memory.buffer &&
           a.memory.offset == b.memory.offset;
}

/* Whether a move would change `size` bytes at `place`, or a part of them. One that is in place may
 * share all of its memory. */
static bool disturbs(const whi_move *move, wh_group_place place, uint64_t size)
{
    wh_ptr to = move->to.memory, other = place.memory;
    if (move->to.host || place.host || to.buffer != other.buffer || !move->size || !size)
        return false;
    if (are_the_same(move->to, place) && move->size == size)
        return !are_the_same(move->to, move->from);
    return to.offset <= other.offset ? other.offset - to.offset < move->size
                                     : to.offset - other.offset < size;
}

static wh_status check_apart(const whi_move *move, const whi_move *other)
{
    if (disturbs(move, other->from, other->size))
        return whi_fail(WH_ERROR_VALUE, "member %zu's destination overlaps member %zu's source",
                        move->to.member, other->from.member);
    if (move != other && disturbs(move, other->to, other->size))
        return whi_fail(WH_ERROR_VALUE, "the destinations of members %zu and %zu overlap",
                        move->to.member, other->to.member);
    return WH_OK;
}

wh_status whi_moves_check(const wh_group *group, const whi_move *moves, size_t count)
{
    for (const whi_move *move = moves; move < moves + count; move++) {
        if (move->to.host && move->from.host)
            return whi_fail(WH_ERROR_VALUE,
                            "a group does not copy from host memory to host memory");
        WHI_TRY(check_place(group, move->to, move->size, "destination"));
        WHI_TRY(check_place(group, move->from, move->size, "source"));
    }
    for (const whi_move *move = moves; move < moves + count; move++)
        for (const whi_move *other = moves; other < moves + count; other++)
            WHI_TRY(check_apart(move, other));
    return WH_OK;
}

/* Whether the move is a copy on the destination's stream, out of another stream's memory. */
static bool is_pulled(const wh_group *group, const whi_move *move)
{
    if (!move->size || move->to.host || move->from.host)
        return false;
    const whi_member *to = &group->members[move->to.member];
    const whi_member *from = &group->members[move->from.member];
    return to->stream != from->stream && to->device->backend == from->device->backend;
}

typedef enum side { SOURCES, DESTINATIONS } side;

static wh_status mark(const whi_member *member, wh_event **event)
{
    WHI_TRY(wh_event_create(member->context,
                            WH_OPTIONS(wh_event_options, .flags = WH_EVENT_UNTIMED), event));
    return wh_event_record(*event, member->stream);
}

/* Puts one side of each pulled move behind the other. All the marks come before any wait, or each
 * stream would wait for its partner's partners too. */
static wh_status line_up(const wh_group *group, const whi_move *moves, size_t count, side first)
{
    wh_event *marks[WHI_MOST_MEMBERS] = {0};
    wh_status status = WH_OK;
    for (const whi_move *move = moves; move < moves + count && status == WH_OK; move++) {
        size_t leader = first == SOURCES ? move->from.member : move->to.member;
        if (is_pulled(group, move) && !marks[leader])
            status = mark(&group->members[leader], &marks[leader]);
    }
    for (const whi_move *move = moves; move < moves + count && status == WH_OK; move++) {
        size_t leader = first == SOURCES ? move->from.member : move->to.member;
        size_t follower = first == SOURCES ? move->to.member : move->from.member;
        if (is_pulled(group, move))
            status = wh_stream_wait(group->members[follower].stream, marks[leader]);
    }
    for (size_t i = 0; i < group->size; i++)
        wh_event_release(marks[i]);
    return status;
}

/* Pinned host memory is copied in the background, and belongs to no stream that the others could
 * wait for. So the host waits, and it is then as safe to use as ordinary memory. */
static wh_status await_host_moves(const wh_group *group, const whi_move *moves, size_t count)
{
    for (const whi_move *move = moves; move < moves + count; move++) {
        size_t member = move->to.host ? move->from.member : move->to.member;
        if (move->to.host || move->from.host)
            WHI_TRY(wh_stream_synchronize(group->members[member].stream));
    }
    return WH_OK;
}

/* The source's pinned memory is ordinary to the other back end, so an upload is done with it. */
static wh_status relay(const whi_member *to, const whi_member *from, const whi_move *move)
{
    wh_buffer *pinned;
    WHI_TRY(wh_buffer_create(from->context, whi_min(move->size, relay_bytes),
                             WH_OPTIONS(wh_buffer_options, .kind = WH_MEMORY_PINNED), &pinned));
    wh_status status = WH_OK;
    for (uint64_t at = 0; at < move->size && status == WH_OK; at += relay_bytes) {
        uint64_t size = whi_min(relay_bytes, move->size - at);
        status = wh_copy_box(from->stream,
                             WH_OPTIONS(wh_copy_options, .to.memory = wh_at(pinned, 0),
                                        .from.memory = whi_place_plus(move->from, at).memory,
                                        .width_bytes = size, .mode = WH_COPY_BLOCKING));
        if (status == WH_OK)
            status = wh_upload(to->stream, whi_place_plus(move->to, at).memory,
                               wh_buffer_host(pinned), size);
    }
    wh_buffer_release(pinned);
    return status;
}

static wh_status make(const wh_group *group, const whi_move *move)
{
    if (!move->size || are_the_same(move->to, move->from))
        return WH_OK;
    if (move->from.host)
        return wh_upload(group->members[move->to.member].stream, move->to.memory, move->from.host,
                         move->size);
    const whi_member *from = &group->members[move->from.member];
    if (move->to.host)
        return wh_download(from->stream, (void *)move->to.host, move->from.memory, move->size);
    const whi_member *to = &group->members[move->to.member];
    if (to->device->backend != from->device->backend)
        return relay(to, from, move);
    return wh_copy(to->stream, move->to.memory, move->from.memory, move->size);
}

wh_status whi_moves_make(const wh_group *group, const whi_move *moves, size_t count)
{
    WHI_TRY(await_host_moves(group, moves, count));
    WHI_TRY(line_up(group, moves, count, SOURCES));
    whi_error failure = {0};
    for (size_t i = 0; i < count && failure.status == WH_OK; i++)
        whi_error_keep(&failure, make(group, &moves[i]));
    /* Even after a failure, the sources must outlast the copies that were queued. */
    whi_error_keep(&failure, line_up(group, moves, count, DESTINATIONS));
    whi_error_keep(&failure, await_host_moves(group, moves, count));
    return whi_error_take(&failure);
}
