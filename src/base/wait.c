#include "base/wait.h"

#include "base/util.h"
#include "base/workers.h"

#include <sched.h>
#include <stdatomic.h>
#include <time.h>
#include <wherry/native.h>

enum {
    MILLISECOND = 1000000,
    SECOND = 1000 * MILLISECOND,
    BETWEEN_CHECKS = 50 * MILLISECOND,
    SPINS_UNTIL = MILLISECOND,
    YIELDS_UNTIL = 250 * MILLISECOND
};

static void *(*pause_hook)(void);
static void (*resume_hook)(void *);

typedef struct thread_state {
    bool (*is_interrupted)(void);
    unsigned blocking_depth, holds;
    void *paused;
    uint64_t hurried_until;
} thread_state;

static _Thread_local thread_state own;
static atomic_bool has_hurried; /* any thread, ever */

void wh_set_blocking_hooks(void *(*pause)(void), void (*resume)(void *paused))
{
    pause_hook = resume ? pause : NULL;
    resume_hook = pause ? resume : NULL;
}

void wh_set_interrupt_check(bool (*is_interrupted)(void))
{
    own.is_interrupted = is_interrupted;
}

void wh_hurry(unsigned milliseconds)
{
    has_hurried = true;
    own.hurried_until = whi_now() + (uint64_t)milliseconds * MILLISECOND;
}

bool wh_is_hurried(void)
{
    if (!has_hurried || !own.hurried_until)
        return false;
    if (whi_now() >= own.hurried_until)
        own.hurried_until = 0;
    return own.hurried_until;
}

void whi_hurry_end(void)
{
    if (has_hurried)
        own.hurried_until = 0;
}

void whi_blocking_begin(void)
{
    if (own.blocking_depth++ == 0 && pause_hook)
        own.paused = pause_hook();
}

void whi_blocking_end(void)
{
    if (--own.blocking_depth == 0 && resume_hook)
        resume_hook(own.paused);
}

void whi_interrupts_hold(void)
{
    own.holds++;
}

void whi_interrupts_allow(void)
{
    own.holds--;
}

bool whi_is_interruptible(void)
{
    return own.is_interrupted && !own.blocking_depth && !own.holds;
}

whi_wait whi_wait_begin(void)
{
    uint64_t now = whi_now();
    return (whi_wait){whi_is_interruptible(), .began = now, .next_check = now + BETWEEN_CHECKS};
}

/* The check's own calls to the library start afresh. */
static wh_status ask_program(whi_wait *wait)
{
    thread_state outer = own;
    own.blocking_depth = 0;
    bool is_interrupted = own.is_interrupted && own.is_interrupted();
    own.blocking_depth = outer.blocking_depth;
    own.paused = outer.paused;
    wait->next_check = whi_now() + BETWEEN_CHECKS;
    return is_interrupted
               ? whi_fail(WH_ERROR_INTERRUPTED, "the wait was interrupted; the work goes on")
               : WH_OK;
}

wh_status whi_wait_check(whi_wait *wait)
{
    return wait->is_interruptible && whi_now() >= wait->next_check ? ask_program(wait) : WH_OK;
}

wh_status whi_wait_rest(whi_wait *wait)
{
    uint64_t waited = whi_now() - wait->began;
    if (wait->sleeps || waited >= YIELDS_UNTIL)
        nanosleep(&(struct timespec){0, (long)whi_min(waited / 1024 + 1, MILLISECOND)}, NULL);
    else if (waited >= SPINS_UNTIL)
        sched_yield();
    else
        whi_spin_pause();
    return waited < BETWEEN_CHECKS ? WH_OK : whi_wait_check(wait);
}

wh_status whi_wait_for_signal(whi_wait *wait, pthread_cond_t *signal, pthread_mutex_t *lock)
{
    if (!wait->is_interruptible) {
        pthread_cond_wait(signal, lock);
        return WH_OK;
    }
    uint64_t now = whi_now();
    if (now < wait->next_check) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        uint64_t nanoseconds = (uint64_t)until.tv_nsec + (wait->next_check - now);
        until.tv_sec += (time_t)(nanoseconds / SECOND);
        until.tv_nsec = (long)(nanoseconds % SECOND);
        pthread_cond_timedwait(signal, lock, &until);
        return WH_OK;
    }
    pthread_mutex_unlock(lock);
    wh_status status = ask_program(wait);
    pthread_mutex_lock(lock);
    return status;
}
