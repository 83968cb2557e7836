/* Operations, from their call until they are checked.
 *
 * What a kernel touches is known only when it ends. So an operation settles, which is when it is
 * checked, after it is ready and after all that come before it. Whatever settled earlier is then
 * either before it or in a race with it, however the device ran them. */
#ifndef WHI_OBSERVE_CHECK_WORK_H
#define WHI_OBSERVE_CHECK_WORK_H

#include "backend/watch.h"
#include "core/submit.h"
#include "observe/check/race.h"

typedef struct whi_work {
    whi_watch watch;               /* first, so that one is the other */
    struct whi_work *next_waiting; /* on its lane */
    struct whi_work *next_step;    /* of the same call */
    whi_op_kind kind;
    whi_deed deed;
    bool is_issued, has_failed;
    bool is_running; /* the back end has its watch */
    bool is_exact;   /* a launch's guesses have been replaced */
    bool is_stale;   /* a launch that has been reported for a freed argument */
    bool is_download;
    unsigned count, capacity;
    whi_access *accesses; /* a copy's are its destination and its source */
    whi_access few[4];
    whi_clock clock;
} whi_work;

/* A zeroed record, or NULL if memory has run out. */
whi_work *whi_work_create(whi_op_kind kind);

/* Takes a reference to the block, and takes over the footprint. */
void whi_work_add(whi_work *work, whi_access access);

/* Once it is stamped. It is freed when it settles. */
void whi_work_queue(whi_work *work);

/* Checks the work that can be. With `at_exit`, kernels that still run are passed over. */
void whi_work_settle(bool at_exit);

bool whi_work_is_settled(void);

/* Whether all work that has yet to settle, or to be called for, comes after the moment. */
bool whi_work_all_follows(whi_moment moment);

/* Whether work that was called for before `deed` and has yet to settle may write the block. */
bool whi_work_may_write(const whi_block *block, const whi_deed *deed);

/* kernel.c: the watch that a launch on the cpu device gets. */
extern const whi_watch whi_kernel_watch;

#endif
