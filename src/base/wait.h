/* Waits that the program can interrupt; see wh_set_interrupt_check. */
#ifndef WHI_BASE_WAIT_H
#define WHI_BASE_WAIT_H

#include "base/error.h"

#include <pthread.h>

/* Brackets a wait in a call that does not usually block; see wh_set_blocking_hooks. They nest, and
 * no lock may be held at the outermost pair. A wait that begins inside one is not interruptible. */
void whi_blocking_begin(void);
void whi_blocking_end(void);

/* Brackets other work that must not be given up half way, or that holds a lock. They nest. */
void whi_interrupts_hold(void);
void whi_interrupts_allow(void);

/* If not, a driver's own blocking call is the best way to wait. */
bool whi_is_interruptible(void);

/* For a wait that has succeeded: the program has carried on. See wh_hurry. */
void whi_hurry_end(void);

typedef struct whi_wait {
    bool is_interruptible;
    bool sleeps; /* set it where a core matters more than latency */
    uint64_t began, next_check;
} whi_wait;

whi_wait whi_wait_begin(void);

/* Each of these is one turn of a loop that waits, and gives WH_ERROR_INTERRUPTED when the loop
 * should end. The program's check may call the library, so the caller holds no other lock. */

/* Takes no time. */
WH_MUST_USE wh_status whi_wait_check(whi_wait *wait);

/* Spins at first, and sleeps once that adds little to the wait. */
WH_MUST_USE wh_status whi_wait_rest(whi_wait *wait);

/* pthread_cond_wait, which may end early. */
WH_MUST_USE wh_status whi_wait_for_signal(whi_wait *wait, pthread_cond_t *signal,
                                          pthread_mutex_t *lock);

#endif
