/* The timeline: slices of time on lanes, in a fixed amount of memory. */
#ifndef WHI_OBSERVE_TRACE_CHART_H
#define WHI_OBSERVE_TRACE_CHART_H

#include "base/error.h"

enum {
    WHI_MOST_LANES = 1024,
    WHI_MOST_SLICES = 1 << 18,
    WHI_WHOLE_SLICES = 1 << 16, /* the first ones, which are never merged */
    WHI_MIXED_SERIES = UINT16_MAX
};

typedef enum whi_lane_kind { WHI_LANE_THREAD, WHI_LANE_STREAM, WHI_LANE_MEMORY } whi_lane_kind;

typedef struct whi_lane {
    whi_lane_kind kind;
    bool is_open, is_reused;
    char name[80];
} whi_lane;

/* On a memory lane it takes no time, `amount` is the most that was held and `busy` the last. */
typedef struct whi_slice {
    uint64_t start, end;
    uint64_t busy;   /* the sum of its operations' times */
    uint64_t amount; /* bytes, or a launch's threads */
    uint32_t count;  /* of operations */
    uint32_t link;   /* shared by a call and its work on the device, or 0 */
    uint16_t lane, series;
    uint16_t block; /* a launch's threads in a block, or 0 */
    bool is_estimated;
} whi_slice;

/* Zeroed, it is empty. */
typedef struct whi_chart {
    whi_slice slices[WHI_MOST_SLICES]; /* in order of time within each lane */
    whi_lane lanes[WHI_MOST_LANES];
    size_t slice_count, lane_count;
    uint64_t grain;   /* the longest that a merged slice may be */
    uint64_t merged;  /* how many slices have gone into another */
    uint64_t dropped; /* for want of a lane */
} whi_chart;

/* Past the limit, a closed lane is used again. NULL if there is none. */
whi_lane *whi_chart_open_lane(whi_chart *chart, whi_lane_kind kind, const char *format, ...)
    WHI_PRINTF(3);

/* `lane` may be NULL. When the chart is full, short neighbours are merged to make room. */
void whi_chart_add(whi_chart *chart, const whi_lane *lane, whi_slice slice);

#endif
