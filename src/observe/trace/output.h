/* The one file that all the processes of a run write: its ranks, and their children. Each adds its
 * events under a lock as it ends, so the file is whole between any two of them. */
#ifndef WHI_OBSERVE_TRACE_OUTPUT_H
#define WHI_OBSERVE_TRACE_OUTPUT_H

#include "base/file.h"
#include "observe/trace/trace.h"

typedef struct whi_trace_output {
    whi_path path;
    uint64_t run;
    int rank; /* or -1 */
} whi_trace_output;

/* Makes sure that the file can be written, and empties it unless it belongs to this run. Sets the
 * environment so that children join the run. */
WH_MUST_USE wh_status whi_trace_output_open(const char *path, whi_trace_output *output);

/* One that fails leaves what the others wrote. */
WH_MUST_USE wh_status whi_trace_output_add(const whi_trace_output *output, const whi_trace *trace,
                                           const char *summary);

#endif
