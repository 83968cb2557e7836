#ifndef WHI_CORE_GRAPH_H
#define WHI_CORE_GRAPH_H

#include "core/submit.h"

/* Adds the operation to the stream's capture, unless that has just ended. */
WH_MUST_USE wh_status whi_capture_record(wh_stream *stream, const whi_op *op, bool *recorded);

/* Each capture has a number of its own; 0 if the stream is in none. */
uint64_t whi_capture_number(const wh_stream *stream);
WH_MUST_USE wh_status whi_capture_join(wh_stream *stream, uint64_t number);

/* For a stream that is being destroyed. */
void whi_stream_abandon_capture(wh_stream *stream);

/* There are wh_graph_size of them. A launch has its block of arguments, but no wh_args. */
const whi_op *whi_graph_ops(const wh_graph *graph);

WH_MUST_USE wh_status whi_graph_issue(wh_graph *graph, void *native_stream);

#endif
