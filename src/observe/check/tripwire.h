/* Notices the host's first use of some pages, by protecting them. The use itself then goes ahead.
 *
 * A system call cannot fault: it would fail. So the C library's calls that pass memory to the
 * system are diverted, to lift the wires in their way first. These need no lock. */
#ifndef WHI_OBSERVE_CHECK_TRIPWIRE_H
#define WHI_OBSERVE_CHECK_TRIPWIRE_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* 0 is no wire. */
typedef uint64_t whi_wire;

typedef struct whi_trip {
    uintptr_t start, end;
    bool may_write;
    const void *instruction; /* that faulted; NULL for a system call */
    size_t stack_left;       /* if it is on a stack for signals, which may be small; else 0 */
} whi_trip;

/* Called on the thread that tripped, once the wires are out of its way. That may be in a signal
 * handler, but one that stopped the thread at a use of a copy's memory: so not inside malloc. */
void whi_tripwires_start(void (*on_trip)(const whi_trip *trip));

/* Call it once on each thread that is seen. If that one blocks faults, there are no more wires. */
void whi_tripwires_meet_thread(void);

/* Whether wires are safe in this process. Call it before each whi_tripwire_set, with no lock. */
bool whi_tripwires_prepare(void);

/* Protects whole pages, which must be readable and writable. Gives 0 if it cannot. */
whi_wire whi_tripwire_set(uintptr_t start, uintptr_t end, bool allows_reads);

/* Does nothing if it has been lifted already. */
void whi_tripwire_lift(whi_wire name);
void whi_tripwires_lift_between(uintptr_t start, uintptr_t end);

/* The rest is for diversions.c. */

/* Keeps wires off the memory until the call ends. With `is_vague` the call may not use it all. */
unsigned whi_system_call_begin(whi_trip trip, bool is_vague);
void whi_system_call_end(unsigned ticket);

/* Lifts all wires and puts the program's own handler back, for a program that asks about it. */
void whi_tripwires_step_aside(void);

/* diversions.c */
bool whi_divert_system_calls(void);
int whi_real_sigaction(int signal, const struct sigaction *action, struct sigaction *old);

#endif
