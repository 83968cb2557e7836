#ifndef WHI_GROUP_GROUP_H
#define WHI_GROUP_GROUP_H

#include "base/util.h"

#include <stdatomic.h>
#include <wherry/wherry.h>

enum { WHI_MOST_MEMBERS = 64 };

typedef struct whi_member {
    wh_stream *stream;
    wh_context *context;
    const wh_device_info *device;
    uint64_t direct_from; /* a bit for each member */
} whi_member;

struct wh_group {
    atomic_uint references;
    size_t size;
    whi_member members[];
};

typedef struct whi_move {
    wh_group_place to, from;
    uint64_t size;
} whi_move;

static inline wh_group_place whi_place_plus(wh_group_place place, uint64_t bytes)
{
    if (place.host)
        place.host = (const char *)place.host + bytes;
    else
        place.memory.offset += bytes;
    return place;
}

/* Refuses moves that are out of bounds, have memory of the wrong device, or depend on each other.
 */
WH_MUST_USE wh_status whi_moves_check(const wh_group *group, const whi_move *moves, size_t count);

/* Makes moves that do not depend on each other, in the order of all the streams concerned. */
WH_MUST_USE wh_status whi_moves_make(const wh_group *group, const whi_move *moves, size_t count);

#endif
