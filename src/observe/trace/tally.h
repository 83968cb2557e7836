/* Totals over the whole run, which stay exact however much of the timeline is merged. */
#ifndef WHI_OBSERVE_TRACE_TALLY_H
#define WHI_OBSERVE_TRACE_TALLY_H

#include "observe/site.h"

#include <stdbool.h>
#include <stddef.h>

/* X(kind, its category, the host's call). Those up to COMMAND run on a device. */
#define WHI_WORKS(X)                                                                               \
    X(KERNEL, "kernel", "launch")                                                                  \
    X(GRAPH, "graph", "launch")                                                                    \
    X(UPLOAD, "upload", "issue upload")                                                            \
    X(DOWNLOAD, "download", "issue download")                                                      \
    X(COPY, "copy", "issue copy")                                                                  \
    X(FILL, "fill", "issue fill")                                                                  \
    X(CALLBACK, "callback", "issue callback")                                                      \
    X(COMMAND, "command", "issue command")                                                         \
    X(RECORD, "event", "record event")                                                             \
    X(FOLLOW, "event", "make stream wait")                                                         \
    X(WAIT, "wait", "wait")                                                                        \
    X(ALLOCATE, "allocate", "allocate")                                                            \
    X(COMPILE, "compile", "compile")                                                               \
    X(CACHED, "compile", "compile from cache")                                                     \
    X(LOAD, "load", "load module")

#define WHI_WORK_ENUMERATOR(kind, category, call) WHI_WORK_##kind,
typedef enum whi_work { WHI_WORKS(WHI_WORK_ENUMERATOR) } whi_work;

const char *whi_work_category(whi_work kind);
const char *whi_work_call(whi_work kind);

static inline bool whi_work_is_queued(whi_work kind)
{
    return kind <= WHI_WORK_COMMAND;
}

static inline bool whi_work_is_transfer(whi_work kind)
{
    return kind == WHI_WORK_UPLOAD || kind == WHI_WORK_DOWNLOAD;
}

static inline bool whi_work_is_copy(whi_work kind)
{
    return whi_work_is_transfer(kind) || kind == WHI_WORK_COPY;
}

static inline bool whi_work_is_compile(whi_work kind)
{
    return kind == WHI_WORK_COMPILE || kind == WHI_WORK_CACHED;
}

/* Times are in nanoseconds. */
#define WHI_TOTALS(X)                                                                              \
    X(count)                                                                                       \
    X(bytes)                                                                                       \
    X(host_time)                                                                                   \
    X(device_time)                                                                                 \
    X(estimated) /* of `count`: the device's time was not measured */                              \
    X(untimed)   /* of `count`: it is not known at all */                                          \
    X(timed)                                                                                       \
    X(awaited)          /* of `timed`: the device had nothing else to do */                        \
    X(long_time_beside) /* what long operations took from its first operation to its last */       \
    X(lifetime)                                                                                    \
    X(rapid)      /* launches right behind a few operations */                                     \
    X(rapid_time) /* from the end of the last one's call to the end of theirs */                   \
    X(ordinary)   /* large transfers with ordinary host memory */                                  \
    X(ordinary_bytes)                                                                              \
    X(tiny) /* copies that did not have to wait for other work */                                  \
    X(tiny_bytes)                                                                                  \
    X(tiny_time)                                                                                   \
    X(repeats) /* uploads or compiles of what the line had before, or waits for no reason */       \
    X(repeat_bytes)                                                                                \
    X(repeat_time)

#define WHI_TOTAL_MEMBER(name) uint64_t name;
typedef struct whi_totals {
    WHI_TOTALS(WHI_TOTAL_MEMBER)
} whi_totals;

/* One line's calls of one kind, with one kernel or file. */
typedef struct whi_series {
    whi_work kind;
    whi_site site;
    const char *name; /* or "" */
    whi_totals totals;

    uint64_t key;
    uint64_t first_start, long_time_before;
    enum { WHI_UNPROVEN, WHI_PROVEN, WHI_DISPROVEN } sameness; /* of the uploads that look alike */
} whi_series;

enum { WHI_MOST_SERIES = 1 << 13 };

/* Zeroed, it is empty. */
typedef struct whi_tally {
    whi_series series[WHI_MOST_SERIES];
    size_t count;
    bool has_overflowed;
    uint16_t slots[2 * WHI_MOST_SERIES]; /* an index + 1 */
} whi_tally;

/* Copies the name. When there are too many series, new ones share one for each kind. */
whi_series *whi_tally_find(whi_tally *tally, whi_work kind, whi_site site, const char *name);

/* A sum of series, which takes its name and its site from the one with the most time. */
typedef struct whi_group {
    whi_series lead;
    whi_totals totals;
    size_t members;
} whi_group;

uint64_t whi_totals_time(whi_work kind, const whi_totals *totals);

/* Sums the series of one kind that have the same site, or else the same name. `groups` has room for
 * the tally's count; gives how many there are. */
size_t whi_tally_group(const whi_tally *tally, bool by_site, whi_group *groups);

#endif
