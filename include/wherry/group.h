/* Moving data among several devices in one process. A group's members are streams, on devices of
 * any back ends, and several may share a device.
 *
 * Each call takes its place in the order of the streams that it involves: it sees their earlier
 * work, and their later work sees it, on the side that is read too. Between members of one back end
 * it only queues work. Between back ends, which share no events, it blocks while the data passes
 * through the host. A call with host memory, pinned or not, blocks until it is finished with that.
 *
 * Lists have an entry for each member, and memory must be of that member's context. A destination
 * may be exactly its own source, and must not otherwise overlap any memory of the call. Arguments
 * are checked before anything is queued. Any thread may make any call. */
#ifndef WHERRY_GROUP_H
#define WHERRY_GROUP_H

#include <wherry/array_math.h>

typedef struct wh_group wh_group;

/* Turns peer access on, for good, between all of the devices that allow it. Blocks if it does. */
WH_API WH_MUST_USE wh_status wh_group_create(wh_stream *const *streams, size_t count,
                                             wh_group **group);
WH_API wh_group *wh_group_retain(wh_group *group);
WH_API void wh_group_release(wh_group *group);
WH_API size_t wh_group_size(const wh_group *group);

/* NULL if there is no such member. */
WH_API wh_stream *wh_group_stream(const wh_group *group, size_t member);

/* Whether copies between two members stay clear of host memory. */
WH_API bool wh_group_is_direct(const wh_group *group, size_t to, size_t from);

/* A member's part when `items` are split as evenly as can be. The first members get the extras. */
WH_API uint64_t wh_group_share(const wh_group *group, uint64_t items, size_t member);

/* Host memory, or if that is NULL a member's. */
typedef struct wh_group_place {
    const void *host; /* written to, if this is a destination */
    size_t member;
    wh_ptr memory;
} wh_group_place;

static inline wh_group_place wh_on_host(const void *host)
{
    wh_group_place place = {host, 0, {NULL, 0}};
    return place;
}

static inline wh_group_place wh_on_member(size_t member, wh_ptr memory)
{
    wh_group_place place = {NULL, member, memory};
    return place;
}

/* At least one end is on a member. */
WH_API WH_MUST_USE wh_status wh_group_copy(wh_group *group, wh_group_place to, wh_group_place from,
                                           uint64_t size);

/* Gives each member the same bytes. */
WH_API WH_MUST_USE wh_status wh_group_replicate(wh_group *group, const wh_ptr *to,
                                                wh_group_place from, uint64_t size);

/* Cuts `from` into consecutive parts of `sizes` bytes, any of which may be 0. */
WH_API WH_MUST_USE wh_status wh_group_scatter(wh_group *group, const wh_ptr *to,
                                              wh_group_place from, const uint64_t *sizes);

/* The reverse. */
WH_API WH_MUST_USE wh_status wh_group_gather(wh_group *group, wh_group_place to, const wh_ptr *from,
                                             const uint64_t *sizes);

/* Combines `count` elements across the members, by WH_REDUCE_SUM, PROD, MIN or MAX, in `dtype`.
 * Each element is computed once, as ((m0 + m1) + m2) + ..., so all members get the same bits, on
 * every call. It borrows at most about 256 MiB for each member, and its first
 * use with a dtype compiles a kernel, as in <wherry/array.h>. */
WH_API WH_MUST_USE wh_status wh_group_all_reduce(wh_group *group, const wh_ptr *to,
                                                 const wh_ptr *from, uint64_t count, wh_dtype dtype,
                                                 wh_reduction reduction);

#endif
