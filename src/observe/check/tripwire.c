#include "observe/check/tripwire.h"

#include "base/util.h"
#include "observe/check/neighbours.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { MOST_WIRES = 256, MOST_CALLS = 64 };

/* It is free while `end` is 0. Others read it without the lock. */
typedef struct range {
    _Atomic uintptr_t start, end;
} range;

typedef struct wire {
    range pages;
    uintptr_t second_page, last_page; /* as it was set */
    whi_wire name;
    int protection;
} wire;

/* Its holder touches no memory of the program's, so a fault's handler may take it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static wire wires[MOST_WIRES];
static atomic_uint wires_used; /* none from here on is set */
static uint64_t wires_made;

static range calls[MOST_CALLS];
static atomic_uint calls_unlisted;

static void (*tell)(const whi_trip *trip);
static struct sigaction programs_action;
static bool is_installed;
static atomic_bool are_faults_blocked;
static pid_t process;

static bool overlaps(const range *self, uintptr_t start, uintptr_t end)
{
    return start < self->end && self->start < end;
}

/* Gives up all of a wire, or pages at one end. They are opened first, since a system call that
 * finds no wire listed goes ahead without the lock. */
static void give_up(wire *self, uintptr_t start, uintptr_t end)
{
    mprotect((void *)start, end - start, PROT_READ | PROT_WRITE);
    if (end < self->pages.end)
        self->pages.start = end;
    else
        self->pages.end = start > self->pages.start ? start : 0;
    while (wires_used && !wires[wires_used - 1].pages.end)
        wires_used--;
    for (const wire *other = wires; other < wires + wires_used; other++) {
        uintptr_t first = whi_max(start, other->pages.start), last = whi_min(end, other->pages.end);
        if (first < last)
            mprotect((void *)first, last - first, other->protection);
    }
}

static void lift(wire *self)
{
    give_up(self, self->pages.start, self->pages.end);
}

/* A page at either end may hold other data too, whose use should not cost the rest. */
static void give_way(wire *self, uintptr_t start, uintptr_t end)
{
    give_up(self, start >= self->last_page ? self->last_page : self->pages.start,
            end <= self->second_page ? self->second_page : self->pages.end);
}

static bool lift_in_the_way(uintptr_t start, uintptr_t end, bool may_write)
{
    bool found = false;
    for (wire *each = wires; each < wires + wires_used; each++) {
        if (overlaps(&each->pages, start, end) && (may_write || each->protection == PROT_NONE)) {
            give_way(each, start, end);
            found = true;
        }
    }
    return found;
}

static bool clear_way(uintptr_t start, uintptr_t end, bool may_write)
{
    bool is_in_the_way = false;
    for (unsigned i = wires_used; i-- > 0;)
        is_in_the_way |= overlaps(&wires[i].pages, start, end);
    if (!is_in_the_way)
        return false;
    pthread_mutex_lock(&lock);
    bool found = lift_in_the_way(start, end, may_write);
    pthread_mutex_unlock(&lock);
    return found;
}

void whi_tripwires_lift_between(uintptr_t start, uintptr_t end)
{
    clear_way(start, end, true);
}

void whi_tripwire_lift(whi_wire name)
{
    if (!name)
        return;
    wire *self = &wires[name % MOST_WIRES];
    pthread_mutex_lock(&lock);
    if (self->name == name && self->pages.end)
        lift(self);
    pthread_mutex_unlock(&lock);
}

/* Another thread may have lifted the wire since the fault. So a fault is only taken for the
 * program's own if it comes again, with no wire made in between. */
static bool deserves_retry(uintptr_t address)
{
    static _Thread_local uintptr_t last_address;
    static _Thread_local uint64_t last_made;
    pthread_mutex_lock(&lock);
    bool is_repeat = last_address == address && last_made == wires_made;
    last_address = is_repeat ? 0 : address;
    last_made = wires_made;
    pthread_mutex_unlock(&lock);
    return !is_repeat;
}

static void pass_on(int signal, siginfo_t *info, void *context)
{
    if (programs_action.sa_handler == SIG_DFL || programs_action.sa_handler == SIG_IGN) {
        whi_real_sigaction(signal, &programs_action, NULL);
        (void)raise(signal);
    } else if (programs_action.sa_flags & SA_SIGINFO) {
        programs_action.sa_sigaction(signal, info, context);
    } else {
        programs_action.sa_handler(signal);
    }
}

static const void *instruction_of(const ucontext_t *context)
{
#if defined __x86_64__
    return (const void *)context->uc_mcontext.gregs[REG_RIP];
#elif defined __aarch64__
    return (const void *)context->uc_mcontext.pc;
#else
    (void)context;
    return NULL;
#endif
}

static size_t signal_stack_left(const ucontext_t *context)
{
    size_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)context->uc_stack.ss_sp;
    return left < context->uc_stack.ss_size ? left : 0;
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    uintptr_t address = (uintptr_t)info->si_addr;
    bool is_denied = info->si_code == SEGV_ACCERR;
    if (is_denied && clear_way(address, address + 1, true))
        tell(&(whi_trip){address, address + 1, true, instruction_of(context),
                         signal_stack_left(context)});
    else if (!is_denied || !deserves_retry(address))
        pass_on(signal, info, context);
    errno = saved_errno;
}

void whi_tripwires_step_aside(void)
{
    /* A child of vfork shares these variables, but has handlers of its own. */
    if (getpid() != process)
        return;
    pthread_mutex_lock(&lock);
    lift_in_the_way(0, UINTPTR_MAX, true);
    if (is_installed)
        whi_real_sigaction(SIGSEGV, &programs_action, NULL);
    is_installed = false;
    pthread_mutex_unlock(&lock);
}

static bool install(void)
{
    struct sigaction ours = {.sa_sigaction = on_fault,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    return is_installed ||
           (is_installed = whi_real_sigaction(SIGSEGV, &ours, &programs_action) == 0);
}

static bool is_in_a_call(uintptr_t start, uintptr_t end)
{
    for (const range *call = calls; call < calls + MOST_CALLS; call++)
        if (overlaps(call, start, end))
            return true;
    return calls_unlisted;
}

/* A wire is listed before the calls are looked at, and a call before the wires: so at least one of
 * the two sees the other. */
whi_wire whi_tripwire_set(uintptr_t start, uintptr_t end, bool allows_reads)
{
    pthread_mutex_lock(&lock);
    unsigned index = 0;
    while (index < wires_used && wires[index].pages.end)
        index++;
    whi_wire name = 0;
    if (index < MOST_WIRES && !are_faults_blocked && install()) {
        wire *self = &wires[index];
        self->name = ++wires_made * MOST_WIRES + index;
        self->protection = allows_reads ? PROT_READ : PROT_NONE;
        self->second_page = start + (uintptr_t)getpagesize();
        self->last_page = end - (uintptr_t)getpagesize();
        self->pages.start = start;
        self->pages.end = end;
        wires_used = (unsigned)whi_max(wires_used, index + 1);
        if (is_in_a_call(start, end) || mprotect((void *)start, end - start, self->protection) != 0)
            lift(self);
        else
            name = self->name;
    }
    pthread_mutex_unlock(&lock);
    return name;
}

unsigned whi_system_call_begin(whi_trip trip, bool is_vague)
{
    int saved_errno = errno;
    unsigned ticket = 0;
    while (ticket < MOST_CALLS &&
           !atomic_compare_exchange_strong(&calls[ticket].end, &(uintptr_t){0}, trip.end | 1))
        ticket++;
    if (ticket < MOST_CALLS)
        calls[ticket].start = trip.start;
    else
        calls_unlisted++;
    if (clear_way(trip.start, trip.end, trip.may_write) && !is_vague)
        tell(&trip);
    errno = saved_errno;
    return ticket;
}

void whi_system_call_end(unsigned ticket)
{
    if (ticket < MOST_CALLS)
        calls[ticket].end = 0;
    else
        calls_unlisted--;
}

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void after_fork(void)
{
    pthread_mutex_unlock(&lock);
}

static void in_child(void)
{
    lift_in_the_way(0, UINTPTR_MAX, true);
    after_fork();
}

void whi_tripwires_start(void (*on_trip)(const whi_trip *trip))
{
    tell = on_trip;
    process = getpid();
    pthread_atfork(before_fork, after_fork, in_child);
}

/* Threads that the checker never meets are likely to have inherited the same mask. */
void whi_tripwires_meet_thread(void)
{
    sigset_t mask;
    if (pthread_sigmask(SIG_BLOCK, NULL, &mask) != 0 || !sigismember(&mask, SIGSEGV))
        return;
    are_faults_blocked = true;
    pthread_mutex_lock(&lock);
    lift_in_the_way(0, UINTPTR_MAX, true);
    pthread_mutex_unlock(&lock);
}

bool whi_tripwires_prepare(void)
{
    /* Another process reading this one's memory, as MPI's do, would fail with no call here. */
    return !whi_neighbour_is_loaded(WHI_NEIGHBOUR_MESSAGING) && whi_divert_system_calls();
}
