/* A finished trace, in words and as JSON. */
#ifndef WHI_OBSERVE_TRACE_REPORT_H
#define WHI_OBSERVE_TRACE_REPORT_H

#include "base/text.h"
#include "observe/trace/trace.h"

/* summary.c: appends the table, the advice, and what the timeline leaves out. */
void whi_trace_summarize(const whi_trace *trace, whi_text *text);

/* advice.c: appends a line for each thing worth changing, the costliest first. `groups` are by
 * site.
 */
void whi_trace_advise(const whi_trace *trace, const whi_group *groups, size_t count,
                      whi_text *text);

/* Where one process's events go in a file that others share. */
typedef struct whi_trace_part {
    unsigned number; /* from 1 */
    int rank;        /* or -1 */
    int64_t shift;   /* from whi_now's clock to the file's */
    const char *summary;
    /* Writes the text out and empties it. */
    wh_status (*flush)(void *sink, whi_text *text);
    void *sink;
} whi_trace_part;

/* events.c: the elements of "traceEvents", with commas between. They are safe inside HTML too. */
WH_MUST_USE wh_status whi_trace_write_events(const whi_trace *trace, const whi_trace_part *part);

/* Text for a number, which lasts to the end of the statement that asks for it. */
typedef struct whi_figure {
    char text[32];
} whi_figure;

whi_figure whi_figure_count(uint64_t count);
whi_figure whi_figure_time(uint64_t nanoseconds);
whi_figure whi_figure_bytes(uint64_t bytes);

#define WHI_COUNT_TEXT(count) (whi_figure_count(count).text)
#define WHI_TIME_TEXT(nanoseconds) (whi_figure_time(nanoseconds).text)
#define WHI_BYTES_TEXT(bytes) (whi_figure_bytes(bytes).text)

/* Appends a name, with a "?" for each character that a terminal would act on or that is not UTF-8.
 */
void whi_add_printable(whi_text *text, const char *name);

/* Appends the inside of a JSON string, with U+FFFD for each byte that is not UTF-8. */
void whi_add_escaped(whi_text *text, const char *name);

#endif
