/* The group object, and the calls that only move bytes. */
#include "group/group.h"

#include <stdlib.h>
#include <wherry/native.h>

/* Without peer access a copy still works, so a refusal only shows in wh_group_is_direct. */
static bool open_way(const whi_member *to, const whi_member *from)
{
    int64_t can_reach = 0;
    if (to->context == from->context)
        return true;
    if (to->device->backend != from->device->backend ||
        wh_native_device_get(wh_context_device(to->context), WH_NATIVE_PEER_ACCESS,
                             from->device->index, &can_reach) != WH_OK ||
        !can_reach)
        return false;
    wh_status status =
        wh_native_context_set(to->context, WH_NATIVE_PEER_ENABLED, from->device->index, true);
    bool was_on = status == WH_ERROR_STATE;
    return status == WH_OK || was_on;
}

wh_status wh_group_create(wh_stream *const *streams, size_t count, wh_group **group)
{
    WHI_REQUIRE(group);
    *group = NULL;
    if (count < 1 || count > WHI_MOST_MEMBERS)
        return whi_fail(WH_ERROR_VALUE, "a group has from 1 to %d members, not %zu",
                        WHI_MOST_MEMBERS, count);
    WHI_REQUIRE(streams);
    for (size_t i = 0; i < count; i++)
        WHI_REQUIRE(streams[i]);
    wh_group *self = malloc(sizeof *self + count * sizeof *self->members);
    if (!self)
        return whi_out_of_memory();
    *self = (wh_group){.references = 1, .size = count};
    for (size_t i = 0; i < count; i++) {
        wh_context *context = wh_stream_context(streams[i]);
        self->members[i] = (whi_member){wh_stream_retain(streams[i]), context,
                                        wh_device_describe(wh_context_device(context))};
    }
    for (whi_member *to = self->members; to < self->members + count; to++)
        for (size_t from = 0; from < count; from++)
            to->direct_from |= (uint64_t)open_way(to, &self->members[from]) << from;
    *group = self;
    return WH_OK;
}

wh_group *wh_group_retain(wh_group *group)
{
    if (group)
        group->references++;
    return group;
}

void wh_group_release(wh_group *group)
{
    if (!group || --group->references)
        return;
    for (size_t i = 0; i < group->size; i++)
        wh_stream_release(group->members[i].stream);
    free(group);
}

size_t wh_group_size(const wh_group *group)
{
    return group ? group->size : 0;
}

wh_stream *wh_group_stream(const wh_group *group, size_t member)
{
    return member < wh_group_size(group) ? group->members[member].stream : NULL;
}

bool wh_group_is_direct(const wh_group *group, size_t to, size_t from)
{
    return whi_max(to, from) < wh_group_size(group) && group->members[to].direct_from >> from & 1;
}

uint64_t wh_group_share(const wh_group *group, uint64_t items, size_t member)
{
    return member < wh_group_size(group) ? items / group->size + (member < items % group->size) : 0;
}

static wh_status check_and_make(const wh_group *group, const whi_move *moves, size_t count)
{
    WHI_TRY(whi_moves_check(group, moves, count));
    return whi_moves_make(group, moves, count);
}

wh_status wh_group_copy(wh_group *group, wh_group_place to, wh_group_place from, uint64_t size)
{
    WHI_REQUIRE(group);
    return check_and_make(group, &(whi_move){to, from, size}, 1);
}

wh_status wh_group_replicate(wh_group *group, const wh_ptr *to, wh_group_place from, uint64_t size)
{
    WHI_REQUIRE(group);
    WHI_REQUIRE(to);
    whi_move moves[WHI_MOST_MEMBERS];
    for (size_t i = 0; i < group->size; i++)
        moves[i] = (whi_move){wh_on_member(i, to[i]), from, size};
    return check_and_make(group, moves, group->size);
}

wh_status wh_group_scatter(wh_group *group, const wh_ptr *to, wh_group_place from,
                           const uint64_t *sizes)
{
    WHI_REQUIRE(group);
    WHI_REQUIRE(to);
    WHI_REQUIRE(sizes);
    whi_move moves[WHI_MOST_MEMBERS];
    for (size_t i = 0; i < group->size; from = whi_place_plus(from, sizes[i++]))
        moves[i] = (whi_move){wh_on_member(i, to[i]), from, sizes[i]};
    return check_and_make(group, moves, group->size);
}

wh_status wh_group_gather(wh_group *group, wh_group_place to, const wh_ptr *from,
                          const uint64_t *sizes)
{
    WHI_REQUIRE(group);
    WHI_REQUIRE(from);
    WHI_REQUIRE(sizes);
    whi_move moves[WHI_MOST_MEMBERS];
    for (size_t i = 0; i < group->size; to = whi_place_plus(to, sizes[i++]))
        moves[i] = (whi_move){to, wh_on_member(i, from[i]), sizes[i]};
    return check_and_make(group, moves, group->size);
}
