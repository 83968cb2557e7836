/* What the parts of the checker share. One lock guards them all, and their functions need it unless
 * they say otherwise. Nothing waits for a device under it. */
#ifndef WHI_OBSERVE_CHECK_CHECK_H
#define WHI_OBSERVE_CHECK_CHECK_H

#include "observe/check/clock.h"
#include "observe/site.h"

#include <stddef.h>

/* An operation, as a finding remembers it. */
typedef struct whi_deed {
    whi_moment moment;
    whi_site site;
    whi_site replay_site; /* if `site` is where it was captured in a graph */
    const char *name;     /* "kernel blur", "a download"; lasts for ever */
    unsigned stream;      /* its number; 0 for a default stream */
    bool is_held;         /* it is, or comes after, something that may wait for the host */
    bool has_atomics;
} whi_deed;

/* False, without the lock, if the checker is off. */
bool whi_check_enter(void);
void whi_check_leave(void);

/* Whether this thread has the lock, or is in a back end's call. These two need no lock. */
bool whi_check_is_inside(void);

/* Whether it has queued work or waited for it, as a driver's threads never do. */
bool whi_check_knows_thread(void);

/* Passes on the result of an allocation. After a NULL the checker gives up, since with gaps in its
 * books it would raise false alarms. */
void *whi_check_need(void *allocated);

#endif
