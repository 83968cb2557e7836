/* The Trace Event Format, which Perfetto and Chrome open. There can be a quarter of a million
 * slices, so their numbers are not left to printf, which would also follow the locale. */
#include "observe/trace/report.h"

#include "base/util.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define ADD(text, literal) whi_text_append(text, literal, sizeof(literal) - 1)

/* What the slices of one series have in common. */
typedef struct series_text {
    whi_text on_host, on_device;
} series_text;

typedef struct writer {
    const whi_trace *trace;
    const whi_trace_part *part;
    series_text *series;
    whi_text text;
} writer;

static void add_fixed(whi_text *text, uint64_t value, unsigned decimals)
{
    char digits[24], *end = digits + sizeof digits, *at = end;
    for (unsigned place = 0; value || place <= decimals; place++, value /= 10) {
        if (place && place == decimals)
            *--at = '.';
        *--at = (char)('0' + value % 10);
    }
    whi_text_append(text, at, (size_t)(end - at));
}

#define ADD_NUMBER(text, key, value) (ADD(text, ",\"" key "\":"), add_fixed(text, value, 0))
#define ADD_THOUSANDTHS(text, key, value) (ADD(text, ",\"" key "\":"), add_fixed(text, value, 3))

static void add_string(whi_text *text, const char *key, const char *value)
{
    whi_text_printf(text, "\"%s\":\"", key);
    whi_add_escaped(text, value);
    ADD(text, "\"");
}

/* Processes on different machines can have the same id, so these are the file's own. */
static void add_place(writer *self, size_t lane)
{
    enum { LANES_APART = 10000 };
    ADD_NUMBER(&self->text, "pid", self->part->number);
    ADD_NUMBER(&self->text, "tid", (uint64_t)self->part->number * LANES_APART + lane);
}

static void open_event(writer *self, char phase, size_t lane, uint64_t time)
{
    char opening[] = ",\n{\"ph\":\"?\"";
    opening[sizeof opening - 3] = phase;
    ADD(&self->text, opening);
    add_place(self, lane);
    ADD_THOUSANDTHS(&self->text, "ts", time + (uint64_t)self->part->shift);
}

static void add_property(writer *self, const char *name, size_t lane, const char *value)
{
    whi_text_printf(&self->text, "{\"ph\":\"M\",\"name\":\"%s\"", name);
    add_place(self, lane);
    ADD(&self->text, ",\"args\":{");
    add_string(&self->text, "name", value);
    ADD(&self->text, "}}");
}

static void add_order(writer *self, const char *name, size_t lane, uint64_t index)
{
    whi_text_printf(&self->text, ",\n{\"ph\":\"M\",\"name\":\"%s\"", name);
    add_place(self, lane);
    ADD(&self->text, ",\"args\":{\"sort_index\":");
    add_fixed(&self->text, index, 0);
    ADD(&self->text, "}}");
}

static void add_names(writer *self)
{
    const whi_trace_part *part = self->part;
    whi_text name = {0};
    if (part->rank >= 0)
        whi_text_printf(&name, "rank %d: ", part->rank);
    whi_text_printf(&name, "%s (pid %d)", program_invocation_short_name, (int)getpid());
    add_property(self, "process_name", 0, whi_text_string(&name));
    if (part->rank >= 0)
        add_order(self, "process_sort_index", 0, (uint64_t)part->rank);
    ADD(&self->text, ",\n");
    add_property(self, "wherry_summary", 0, part->summary);

    const whi_chart *chart = &self->trace->chart;
    for (size_t i = 0; i < chart->lane_count; i++) {
        const whi_lane *lane = &chart->lanes[i];
        if (lane->kind == WHI_LANE_MEMORY)
            continue;
        whi_text_truncate(&name, 0);
        whi_text_printf(&name, "%s%s", lane->name, lane->is_reused ? ", and later ones" : "");
        ADD(&self->text, ",\n");
        add_property(self, "thread_name", i, whi_text_string(&name));
        add_order(self, "thread_sort_index", i, (uint64_t)lane->kind * WHI_MOST_LANES + i);
    }
    whi_text_free(&name);
}

/* From the event's name to the first of its arguments. */
static void describe(const whi_series *series, bool on_device, whi_text *text)
{
    whi_work kind = series->kind;
    bool is_named_by_kernel = on_device && kind == WHI_WORK_KERNEL;
    ADD(text, ",");
    add_string(text, "name",
               is_named_by_kernel ? series->name
               : on_device        ? whi_work_category(kind)
                                  : whi_work_call(kind));
    ADD(text, ",");
    add_string(text, "cat",
               on_device || !whi_work_is_queued(kind) ? whi_work_category(kind) : "call");
    ADD(text, ",\"args\":{");
    add_string(text, "line", whi_site_text(series->site));
    if (*series->name && !is_named_by_kernel) {
        ADD(text, ",");
        add_string(text, kind == WHI_WORK_KERNEL ? "kernel" : "what", series->name);
    }
}

static void add_particulars(writer *self, const whi_slice *slice, bool on_device)
{
    whi_text *text = &self->text;
    const whi_series *series = &self->trace->tally.series[slice->series];
    series_text *known = &self->series[slice->series];
    whi_text *description = on_device ? &known->on_device : &known->on_host;
    if (!description->size)
        describe(series, on_device, description);
    text->failed |= description->failed;
    whi_text_append(text, whi_text_string(description), description->size);
    if (series->kind == WHI_WORK_KERNEL && on_device) {
        ADD_NUMBER(text, "threads", slice->amount / slice->count);
        if (slice->block)
            ADD_NUMBER(text, "block", slice->block);
    } else if (slice->amount) {
        ADD_NUMBER(text, "bytes", slice->amount);
        if (on_device && slice->busy)
            ADD_THOUSANDTHS(text, "GB/s",
                            (uint64_t)(1e3 * (double)slice->amount / (double)slice->busy));
    }
}

static void add_slice(writer *self, const whi_slice *slice, bool on_device)
{
    whi_text *text = &self->text;
    open_event(self, 'X', slice->lane, slice->start);
    ADD_THOUSANDTHS(text, "dur", slice->end - slice->start);
    if (slice->link) {
        ADD_NUMBER(text, "bind_id", (uint64_t)self->part->number << 32 | slice->link);
        whi_text_add(text, on_device ? ",\"flow_in\":true" : ",\"flow_out\":true");
    }
    if (slice->series == WHI_MIXED_SERIES)
        ADD(text, ",\"name\":\"several\",\"cat\":\"mixed\",\"args\":{\"line\":\"several\"");
    else
        add_particulars(self, slice, on_device);
    if (slice->count > 1) {
        ADD_NUMBER(text, "merged", slice->count);
        ADD_THOUSANDTHS(text, "busy us", slice->busy);
    }
    if (slice->is_estimated)
        ADD(text, ",\"estimated\":true");
    ADD(text, "}}");
}

static void add_level(writer *self, size_t lane, uint64_t time, uint64_t bytes)
{
    open_event(self, 'C', lane, time);
    ADD(&self->text, ",\"name\":\"");
    whi_text_add(&self->text, self->trace->chart.lanes[lane].name);
    ADD(&self->text, "\",\"args\":{\"bytes\":");
    add_fixed(&self->text, bytes, 0);
    ADD(&self->text, "}}");
}

static wh_status add_all(writer *self)
{
    const whi_chart *chart = &self->trace->chart;
    add_names(self);
    for (const whi_slice *each = chart->slices; each < chart->slices + chart->slice_count; each++) {
        whi_lane_kind kind = chart->lanes[each->lane].kind;
        if (kind != WHI_LANE_MEMORY)
            add_slice(self, each, kind == WHI_LANE_STREAM);
        else
            add_level(self, each->lane, each->start, each->amount);
        if (kind == WHI_LANE_MEMORY && each->busy != each->amount)
            add_level(self, each->lane, each->end, each->busy);
        if (self->text.size > 256 * WHI_KIB)
            WHI_TRY(self->part->flush(self->part->sink, &self->text));
    }
    return self->part->flush(self->part->sink, &self->text);
}

wh_status whi_trace_write_events(const whi_trace *trace, const whi_trace_part *part)
{
    writer self = {trace, part, calloc(trace->tally.count + 1, sizeof *self.series)};
    if (!self.series)
        return whi_out_of_memory();
    wh_status status = add_all(&self);
    for (size_t i = 0; i < trace->tally.count; i++) {
        whi_text_free(&self.series[i].on_host);
        whi_text_free(&self.series[i].on_device);
    }
    free(self.series);
    whi_text_free(&self.text);
    return status;
}
