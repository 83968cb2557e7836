/* Each rule looks at one line's totals. If it has something to say it appends that, and gives the
 * time at stake; otherwise it gives 0. */
#include "observe/trace/report.h"

#include "base/util.h"
#include "core/device.h"

#include <stdlib.h>

static void open_advice(whi_text *text, uint64_t count, const char *what, const whi_group *line)
{
    whi_text_printf(text, "%s %s at ", WHI_COUNT_TEXT(count), what);
    whi_add_printable(text, whi_site_text(line->lead.site));
}

static const char *copies(const whi_group *line)
{
    return line->lead.kind == WHI_WORK_UPLOAD     ? "uploads"
           : line->lead.kind == WHI_WORK_DOWNLOAD ? "downloads"
                                                  : "copies";
}

/* A full queue also makes a launch take as long as its kernel, so the device must have been faster
 * by a margin, or seen to wait. And beside long work, short launches cost nothing. */
static uint64_t launch_bound(const whi_group *line, whi_text *text)
{
    const whi_totals *all = &line->totals;
    uint64_t known = all->count - all->untimed;
    if (all->rapid < 500 || 2 * all->rapid < all->count || 2 * known < all->count)
        return 0;
    uint64_t issue = all->rapid_time / all->rapid, run = all->device_time / known;
    bool device_waited = 4 * run < 3 * issue || (run < issue && 2 * all->awaited > all->timed);
    if (!device_waited || run >= WHI_LONG_OPERATION || 2 * all->long_time_beside > all->lifetime)
        return 0;
    open_advice(text, all->count, "launches", line);
    whi_text_printf(text,
                    " took longer to issue than to run (%s against %s each): capture them in "
                    "a graph, or give each more work",
                    WHI_TIME_TEXT(issue), WHI_TIME_TEXT(run));
    return (issue - run) * all->rapid;
}

/* The host's time for a copy would include its wait for earlier work. */
static uint64_t time_to_move(const whi_totals *all, uint64_t bytes)
{
    return (uint64_t)((double)all->device_time * (double)bytes / (double)all->bytes);
}

/* Pinning costs more than one copy saves. */
static uint64_t ordinary_memory(const whi_group *line, whi_text *text)
{
    const whi_totals *all = &line->totals;
    if (all->ordinary < 3 || !whi_work_is_transfer(line->lead.kind))
        return 0;
    open_advice(text, all->ordinary, copies(line), line);
    uint64_t time = time_to_move(all, all->ordinary_bytes);
    whi_text_printf(text,
                    " used ordinary host memory (%s in %s), which holds the host up: make them "
                    "asynchronous, with pinned (page-locked) memory",
                    WHI_BYTES_TEXT(all->ordinary_bytes), WHI_TIME_TEXT(time));
    return time / 2;
}

static uint64_t tiny_copies(const whi_group *line, whi_text *text)
{
    const whi_totals *all = &line->totals;
    if (all->tiny < 200)
        return 0;
    open_advice(text, all->tiny, copies(line), line);
    whi_text_printf(text,
                    " moved only %s each, and took the host %s: gather small copies into "
                    "fewer, larger ones%s",
                    WHI_BYTES_TEXT(all->tiny_bytes / all->tiny), WHI_TIME_TEXT(all->tiny_time),
                    whi_work_is_transfer(line->lead.kind) ? ", or keep the values on the device"
                                                          : "");
    return all->tiny_time;
}

static uint64_t repeated_uploads(const whi_group *line, whi_text *text)
{
    const whi_totals *all = &line->totals;
    if (line->lead.sameness != WHI_PROVEN || all->repeat_bytes < WHI_MIB)
        return 0;
    uint64_t time = time_to_move(all, all->repeat_bytes);
    open_advice(text, all->repeats, "uploads", line);
    whi_text_printf(text,
                    " sent the same data again (%s in %s, judged by samples): upload it once "
                    "and keep it on the device",
                    WHI_BYTES_TEXT(all->repeat_bytes), WHI_TIME_TEXT(time));
    return time;
}

/* What a wait wastes is the device's idle time after it, not the wait itself. */
static uint64_t needless_waits(const whi_group *line, whi_text *text)
{
    enum { RESTART = 10000, LONGEST_WORTH_SAVING = 50 * RESTART };
    const whi_totals *all = &line->totals;
    if (line->lead.kind != WHI_WORK_WAIT || all->repeats < 100 ||
        all->repeat_time / all->repeats > LONGEST_WORTH_SAVING)
        return 0;
    open_advice(text, all->repeats, "waits", line);
    whi_text_add(text, " only came between operations of one stream, which run in order anyway: "
                       "unless they are for timing, synchronize once at the end");
    return whi_min(all->repeat_time, all->repeats * RESTART);
}

static uint64_t recompiles(const whi_group *line, whi_text *text)
{
    const whi_totals *all = &line->totals;
    if (!whi_work_is_compile(line->lead.kind))
        return 0;
    if (all->repeats >= 4) {
        open_advice(text, all->repeats, "compiles", line);
        whi_text_printf(text,
                        " were of a source that it had compiled before, and took %s: compile "
                        "once and keep the module",
                        WHI_TIME_TEXT(all->repeat_time));
        return all->repeat_time;
    }
    if (line->lead.kind != WHI_WORK_COMPILE || line->lead.totals.count < 10)
        return 0;
    open_advice(text, line->lead.totals.count, "compiles", line);
    whi_text_printf(text,
                    " took %s: if their sources differ only in values, compile once and pass "
                    "those as arguments",
                    WHI_TIME_TEXT(line->lead.totals.host_time));
    return line->lead.totals.host_time;
}

static uint64_t no_overlap(const whi_traced_device *device, const whi_group *line, whi_text *text)
{
    const whi_overlap *overlap = &device->overlap;
    uint64_t kernels = overlap->kernels.length, transfers = overlap->transfers.length;
    uint64_t shorter = whi_min(kernels, transfers);
    if (overlap->turns < 4 || shorter < 1000000 || 10 * shorter < overlap->anything.length ||
        10 * (whi_overlap_hidden(overlap) + overlap->late) > shorter)
        return 0;
    whi_text_printf(text, "%s took turns between kernels (%s) and transfers (%s, above all at ",
                    device->device->info.id, WHI_TIME_TEXT(kernels), WHI_TIME_TEXT(transfers));
    whi_add_printable(text, whi_site_text(line->lead.site));
    whi_text_add(text, "): if the pieces are independent, overlap them, with pinned memory and a "
                       "stream for each");
    return shorter;
}

enum { MOST_ADVICE = 6, MOST_OF_A_KIND = 2 };

typedef struct advice {
    uint64_t stake;
    whi_text text;
} advice;

/* Keeps the list in order, and takes `fresh` over. */
static void offer(advice *list, size_t room, advice fresh)
{
    for (size_t i = 0; i < room; i++)
        if (fresh.stake > list[i].stake) {
            advice lesser = list[i];
            list[i] = fresh;
            fresh = lesser;
        }
    whi_text_free(&fresh.text);
}

/* The line whose transfers took longest, if those are large enough to be worth overlapping. */
static const whi_group *chief_transfers(const whi_group *groups, size_t count)
{
    const whi_group *chief = NULL;
    for (const whi_group *each = groups; each < groups + count; each++)
        if (whi_work_is_transfer(each->lead.kind) &&
            (!chief || each->totals.device_time > chief->totals.device_time))
            chief = each;
    return chief && chief->totals.bytes / chief->totals.count >= WHI_BULKY_BYTES ? chief : NULL;
}

void whi_trace_advise(const whi_trace *trace, const whi_group *groups, size_t count, whi_text *text)
{
    static uint64_t (*const rules[])(const whi_group *, whi_text *) = {
        launch_bound, ordinary_memory, tiny_copies, repeated_uploads, needless_waits, recompiles};
    advice best[MOST_ADVICE] = {0};
    for (size_t rule = 0; rule < WHI_COUNT(rules); rule++) {
        advice alike[MOST_OF_A_KIND] = {0};
        for (const whi_group *line = groups; line < groups + count; line++) {
            advice fresh = {0};
            fresh.stake = line->lead.site ? rules[rule](line, &fresh.text) : 0;
            offer(alike, MOST_OF_A_KIND, fresh);
        }
        for (size_t i = 0; i < MOST_OF_A_KIND; i++)
            offer(best, MOST_ADVICE, alike[i]);
    }
    const whi_group *chief = chief_transfers(groups, count);
    for (const whi_traced_device *each = trace->devices; chief && each; each = each->next) {
        advice fresh = {0};
        fresh.stake = no_overlap(each, chief, &fresh.text);
        offer(best, MOST_ADVICE, fresh);
    }
    for (size_t i = 0; i < MOST_ADVICE && best[i].stake; i++) {
        whi_text_printf(text, "  advice: %s\n", whi_text_string(&best[i].text));
        whi_text_free(&best[i].text);
    }
}
