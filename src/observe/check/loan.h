/* Host memory that is on loan to queued work, until something orders the host after that work.
 *
 * A source is checksummed at both ends of its loan. A destination gets a tripwire. */
#ifndef WHI_OBSERVE_CHECK_LOAN_H
#define WHI_OBSERVE_CHECK_LOAN_H

#include "core/submit.h"
#include "observe/check/block.h"
#include "observe/check/tripwire.h"

typedef enum whi_loan_kind {
    WHI_LOAN_SOURCE,
    WHI_LOAN_DESTINATION,
    WHI_LOAN_MAPPED /* to a kernel */
} whi_loan_kind;

/* Before an operation uses the host addresses `bytes`, for however short a time. */
void whi_loans_make_way(const whi_footprint *bytes, bool writes, const whi_deed *deed);

/* `block` is NULL for ordinary memory. */
void whi_loan_begin(whi_loan_kind kind, whi_block *block, const whi_footprint *bytes,
                    const whi_deed *deed);

/* Before an operation that may use any host memory. */
void whi_loans_blur(const whi_deed *deed);

/* For the operations from the tick `first` up to `last`, of a call that has failed. */
void whi_loans_cancel(uint64_t first, uint64_t last);

/* Whether those operations have loans that want a wire. */
bool whi_loans_want_wires(uint64_t first, uint64_t last);

/* Sets those wires, once the back end has the operations. Call it without the lock. */
void whi_loans_set_wires(const whi_act *act, uint64_t first, uint64_t last);

/* Ends the loans that the host's clock now covers, or those of a block that is being freed. */
void whi_loans_end_covered(void);
void whi_loans_end_in(const whi_block *block);
void whi_loans_end_all(void);

/* For whi_tripwires_start. */
void whi_loans_on_trip(const whi_trip *trip);

#endif
