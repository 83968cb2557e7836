/* A job, checked and cut into chunks. */
#ifndef WHI_PIPELINE_PLAN_H
#define WHI_PIPELINE_PLAN_H

#include "base/util.h"

#include <wherry/wherry.h>

enum { WHI_MOST_DEPTH = 16 };

typedef enum whi_way { WHI_UP, WHI_DOWN, WHI_WAYS } whi_way;

/* Where a lane keeps one chunk. */
typedef struct whi_berth {
    wh_buffer *device;
    wh_buffer *pinned[WHI_WAYS]; /* for each way that it is staged */
} whi_berth;

/* One argument that is data. */
typedef struct whi_lane {
    size_t arg;
    char *host;
    uint64_t item_bytes, overlap;
    bool goes[WHI_WAYS];
    bool is_staged; /* threads move it through pinned memory */
    bool is_alone;  /* no other lane has the same items */
    whi_berth berths[WHI_MOST_DEPTH];
} whi_lane;

typedef struct whi_plan {
    whi_lane *lanes;
    size_t lane_count;
    uint64_t items, chunk_items, chunk_count;
    unsigned depth;
} whi_plan;

/* The berths are left empty. The caller frees `plan->lanes`, even if this fails. */
WH_MUST_USE wh_status whi_plan_make(wh_context *context, const wh_pipeline_options *options,
                                    const wh_pipeline_job *job, whi_plan *plan);

static inline uint64_t whi_items_before(const whi_plan *plan, uint64_t chunk)
{
    return chunk < plan->chunk_count ? chunk * plan->chunk_items : plan->items;
}

static inline uint64_t whi_items_in(const whi_plan *plan, uint64_t chunk)
{
    return whi_items_before(plan, chunk + 1) - whi_items_before(plan, chunk);
}

static inline char *whi_lane_host(const whi_plan *plan, const whi_lane *lane, uint64_t chunk)
{
    return lane->host + whi_items_before(plan, chunk) * lane->item_bytes;
}

/* No chunk is larger than the first. */
static inline uint64_t whi_lane_bytes(const whi_plan *plan, const whi_lane *lane, uint64_t chunk)
{
    return (whi_items_in(plan, chunk) + lane->overlap) * lane->item_bytes;
}

#endif
