/* Turns the core's operations, and the graphs that hold them, into work to check. */
#ifndef WHI_OBSERVE_CHECK_OPERATION_H
#define WHI_OBSERVE_CHECK_OPERATION_H

#include "observe/check/work.h"

/* The memo is the operation's. Ending it says whether the call needs whi_loans_set_wires for the
 * ticks that it gives. */
void whi_operation_begin(const whi_act *act, whi_memo *memo, whi_site site);
bool whi_operation_end(const whi_act *act, const whi_memo *memo, uint64_t ticks[2]);

/* For each operation of a graph that the core replays itself. */
void whi_step_begin(const whi_act *act, whi_memo *memo);
void whi_step_end(const whi_act *act, const whi_memo *memo);

/* Follows the acts on graphs, and ignores others. */
void whi_follow_graphs(const whi_act *act, whi_site site);

#endif
