#include "observe/trace/report.h"

#include "base/util.h"
#include "core/device.h"

#include <stdlib.h>

static uint64_t time_of(const whi_group *group)
{
    return whi_totals_time(group->lead.kind, &group->totals);
}

/* The device's work comes before the host's. */
static int compare_rows(const void *left, const void *right)
{
    const whi_group *a = left, *b = right;
    int order = whi_work_is_queued(b->lead.kind) - whi_work_is_queued(a->lead.kind);
    return order ? order : (time_of(a) < time_of(b)) - (time_of(a) > time_of(b));
}

static void add_figures(whi_text *text, uint64_t time, const whi_totals *totals)
{
    uint64_t known = totals->count - totals->untimed;
    whi_text_printf(text, "  %c%8s %11s %9s  ", totals->estimated ? '~' : ' ',
                    known ? WHI_TIME_TEXT(time) : "?", WHI_COUNT_TEXT(totals->count),
                    known ? WHI_TIME_TEXT(time / known) : "?");
}

static void add_row(whi_text *text, const whi_group *group)
{
    const whi_series *lead = &group->lead;
    const whi_totals *totals = &group->totals;
    add_figures(text, time_of(group), totals);
    whi_text_add(text, whi_work_is_queued(lead->kind) ? whi_work_category(lead->kind)
                                                      : whi_work_call(lead->kind));
    whi_text_add(text, *lead->name ? " " : "");
    whi_add_printable(text, lead->name);
    if (totals->bytes)
        whi_text_printf(text, ", %s", WHI_BYTES_TEXT(totals->bytes));
    if (totals->bytes / totals->count >= WHI_KIB && totals->device_time && !totals->untimed)
        whi_text_printf(text, " at %.3g GB/s", (double)totals->bytes / (double)totals->device_time);
    whi_text_add(text, ", ");
    whi_add_printable(text, whi_site_text(lead->site));
    if (group->members > 1)
        whi_text_printf(text, " and %zu more", group->members - 1);
    whi_text_add(text, "\n");
}

/* Copies and compiles are shown however little they took. */
static void add_section(whi_text *text, const char *title, const whi_group *groups, size_t count,
                        size_t most_rows)
{
    if (count)
        whi_text_printf(text, "  %9s %11s %9s\n", title, "count", "each");
    whi_totals rest = {0};
    size_t rest_rows = 0;
    unsigned kinds_shown = 0;
    uint64_t rest_time = 0;
    for (const whi_group *each = groups; each < groups + count; each++) {
        whi_work kind = each->lead.kind;
        bool is_due =
            (whi_work_is_copy(kind) || whi_work_is_compile(kind)) && !(kinds_shown >> kind & 1);
        if (each < groups + most_rows || count == most_rows + 1 || is_due) {
            add_row(text, each);
            kinds_shown |= 1U << kind;
            continue;
        }
        rest_rows++;
        rest_time += time_of(each);
        rest.count += each->totals.count;
        rest.estimated += each->totals.estimated;
        rest.untimed += each->totals.untimed;
    }
    if (rest_rows) {
        add_figures(text, rest_time, &rest);
        whi_text_printf(text, "%zu more\n", rest_rows);
    }
}

static void add_table(const whi_trace *trace, whi_group *groups, whi_text *text)
{
    enum { DEVICE_ROWS = 8, HOST_ROWS = 4 };
    size_t count = whi_tally_group(&trace->tally, false, groups), queued = 0;
    qsort(groups, count, sizeof *groups, compare_rows);
    while (queued < count && whi_work_is_queued(groups[queued].lead.kind))
        queued++;
    /* Of the host's time, only compiles and what is a hundredth of the run are worth a row. */
    size_t shown = queued;
    for (const whi_group *each = groups + queued; each < groups + count; each++)
        if (whi_work_is_compile(each->lead.kind) ||
            100 * time_of(each) >= trace->ended - trace->began)
            groups[shown++] = *each;
    add_section(text, "device", groups, queued, DEVICE_ROWS);
    add_section(text, "host", groups + queued, shown - queued, HOST_ROWS);
}

static unsigned percent(uint64_t part, uint64_t whole)
{
    return (unsigned)whi_min((uint64_t)(100.0 * (double)part / (double)whi_max(whole, 1) + 0.5),
                             100);
}

static void add_peak(whi_text *text, const char *owner, const whi_level *level)
{
    if (!level->peak)
        return;
    whi_text_printf(text, "  %s peak memory: %s, at ", owner, WHI_BYTES_TEXT(level->peak));
    whi_add_printable(text, whi_site_text(level->peak_site));
    whi_text_add(text, "\n");
}

static void add_device(const whi_trace *trace, const whi_traced_device *device, whi_text *text)
{
    const whi_overlap *overlap = &device->overlap;
    const char *id = device->device->info.id, *about = device->has_estimates ? "~" : "";
    uint64_t busy = overlap->anything.length;
    if (overlap->sum) {
        whi_text_printf(text, "  %s busy: %s%s, %u%% of the run; overlap: %s%s%s", id, about,
                        WHI_TIME_TEXT(busy), percent(busy, trace->ended - trace->began),
                        overlap->late ? "at least " : "", overlap->sum > busy ? about : "",
                        overlap->sum > busy ? WHI_TIME_TEXT(overlap->sum - busy) : "none");
        unsigned hidden = percent(whi_overlap_hidden(overlap), overlap->transfers.length);
        if (hidden)
            whi_text_printf(text, ", hiding %u%% of transfers behind kernels", hidden);
        whi_text_add(text, "\n");
    }
    add_peak(text, id, &device->memory);
}

static void add_notes(const whi_trace *trace, whi_text *text)
{
    uint64_t estimated = 0, untimed = 0;
    for (size_t i = 0; i < trace->tally.count; i++) {
        estimated += trace->tally.series[i].totals.estimated;
        untimed += trace->tally.series[i].totals.untimed;
    }
    const whi_chart *chart = &trace->chart;
    if (estimated)
        whi_text_printf(text,
                        "  note: ~ marks estimates: %s repeated operations were given the time "
                        "of samples of their like\n",
                        WHI_COUNT_TEXT(estimated));
    if (untimed)
        whi_text_printf(text,
                        "  note: the device's times leave out %s operations that had not "
                        "ended, or that it could not time\n",
                        WHI_COUNT_TEXT(untimed));
    if (chart->merged)
        whi_text_printf(text,
                        "  note: the timeline has merged %s short slices into others, of up to "
                        "%s; the table counts each\n",
                        WHI_COUNT_TEXT(chart->merged), WHI_TIME_TEXT(chart->grain));
    if (chart->dropped)
        whi_text_printf(text, "  note: the timeline has dropped %s slices, for want of lanes\n",
                        WHI_COUNT_TEXT(chart->dropped));
    if (trace->tally.has_overflowed)
        whi_text_add(
            text, "  note: there were too many names and lines; the later ones are \"(others)\"\n");
}

void whi_trace_summarize(const whi_trace *trace, whi_text *text)
{
    whi_group *groups = calloc(trace->tally.count + 1, sizeof *groups);
    if (!groups) {
        text->failed = true;
        return;
    }
    add_table(trace, groups, text);
    for (const whi_traced_device *each = trace->devices; each; each = each->next)
        add_device(trace, each, text);
    add_peak(text, "pinned", &trace->pinned);
    whi_trace_advise(trace, groups, whi_tally_group(&trace->tally, true, groups), text);
    add_notes(trace, text);
    free(groups);
}
