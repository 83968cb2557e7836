/* Lets a layer above the core hold work back without anyone being able to tell. While work is
 * pending, the core has it issued before any enqueue, wait, query or capture, and before it hands
 * out an address or a stream's handle. */
#ifndef WHI_CORE_DEFERRED_H
#define WHI_CORE_DEFERRED_H

#include <wherry/status.h>

/* Says that work is pending, and how to issue it; NULL says that none is. `issue` is called with no
 * lock held, possibly on several threads at once, and its failure fails the call that set it off.
 * Pass NULL only once all the work is queued, so that other threads cannot overtake it. */
void whi_deferred_set(wh_status (*issue)(void));

/* For the core: whi_guard, and then has pending work issued. */
WH_MUST_USE wh_status whi_deferred_issue(void);

#endif
