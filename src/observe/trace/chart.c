#include "observe/trace/chart.h"

#include "base/util.h"

#include <stdarg.h>
#include <stdio.h>

static whi_lane *reopen(whi_chart *chart, whi_lane_kind kind)
{
    for (whi_lane *lane = chart->lanes + chart->lane_count; lane-- > chart->lanes;)
        if (!lane->is_open && lane->kind == kind) {
            lane->is_open = lane->is_reused = true;
            return lane;
        }
    return NULL;
}

whi_lane *whi_chart_open_lane(whi_chart *chart, whi_lane_kind kind, const char *format, ...)
{
    whi_lane *lane = chart->lane_count >= WHI_MOST_LANES / 4 ? reopen(chart, kind) : NULL;
    if (lane || chart->lane_count == WHI_MOST_LANES)
        return lane;
    lane = &chart->lanes[chart->lane_count++];
    *lane = (whi_lane){kind, .is_open = true};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(lane->name, sizeof lane->name, format, arguments);
    va_end(arguments);
    return lane;
}

static void absorb(whi_slice *sum, const whi_slice *part, whi_lane_kind kind)
{
    bool is_level = kind == WHI_LANE_MEMORY;
    sum->end = whi_max(sum->end, part->end);
    sum->busy = is_level ? part->busy : sum->busy + part->busy;
    sum->amount = is_level ? whi_max(sum->amount, part->amount) : sum->amount + part->amount;
    sum->count += part->count;
    sum->link = 0;
    sum->series = sum->series == part->series ? sum->series : WHI_MIXED_SERIES;
    sum->is_estimated |= part->is_estimated;
}

static void merge_within_grain(whi_chart *chart)
{
    whi_slice *latest[WHI_MOST_LANES] = {0};
    whi_slice *kept = chart->slices + WHI_WHOLE_SLICES;
    for (const whi_slice *each = kept; each < chart->slices + chart->slice_count; each++) {
        whi_slice *before = latest[each->lane];
        if (before && each->end <= before->start + chart->grain &&
            before->count <= UINT32_MAX - each->count) {
            absorb(before, each, chart->lanes[each->lane].kind);
            chart->merged++;
        } else {
            *kept = *each;
            latest[each->lane] = kept++;
        }
    }
    chart->slice_count = (size_t)(kept - chart->slices);
}

static void make_room(whi_chart *chart)
{
    enum { FINEST_GRAIN = 16000 };
    for (chart->grain = whi_max(chart->grain, FINEST_GRAIN);; chart->grain *= 2) {
        merge_within_grain(chart);
        if (chart->slice_count <= WHI_MOST_SLICES / 2)
            return;
    }
}

void whi_chart_add(whi_chart *chart, const whi_lane *lane, whi_slice slice)
{
    if (!lane) {
        chart->dropped++;
        return;
    }
    if (chart->slice_count == WHI_MOST_SLICES)
        make_room(chart);
    slice.lane = (uint16_t)(lane - chart->lanes);
    slice.count = 1;
    if (lane->kind != WHI_LANE_MEMORY)
        slice.busy = slice.end - slice.start;
    chart->slices[chart->slice_count++] = slice;
}
