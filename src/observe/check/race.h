/* Finds stream races, by comparing each access to a block with those that it remembers. */
#ifndef WHI_OBSERVE_CHECK_RACE_H
#define WHI_OBSERVE_CHECK_RACE_H

#include "observe/check/block.h"

typedef struct whi_access {
    whi_block *block; /* with a reference; NULL for memory that the checker does not know */
    whi_footprint bytes;
    size_t weight; /* the memory that `bytes` takes */
    bool writes, is_atomic;
    bool is_update; /* what it writes depends on what was there */
    /* A kernel was given this address, and what it does there is not known. The footprint is one
     * byte, so that kernels that are given different parts of a buffer do not meet. */
    bool is_guess;
} whi_access;

typedef struct whi_history whi_history;

/* Call this for an operation only after all that come before it. It takes over the footprint. */
void whi_race_check(whi_access *access, const whi_deed *deed, const whi_clock *clock);

void whi_history_free(whi_history *history);

#endif
