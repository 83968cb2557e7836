#include "backend/cpu/exec/fault.h"

#include "base/util.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum {
    /* CUresult */
    ILLEGAL_ADDRESS = 700,
    ASSERTION_FAILED = 710,
    LAUNCH_FAILED = 719,

    SIGNAL_STACK_BYTES = 128 << 10,
    NEAR_STACK_BYTES = 16 << 10
};

typedef struct guard {
    sigjmp_buf escape;
    volatile sig_atomic_t is_armed;
    int signal, signal_code;
    sigset_t blocked; /* before the handler ran; sigsetjmp would spend a system call to learn it */
    uintptr_t address, stack;
    int native_code;
    char cause[512];
    char signal_stack[SIGNAL_STACK_BYTES]; /* a stack that has overflowed cannot run the handler */
} guard;

static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
static struct sigaction previous[NSIG];

/* Not thread-local variables, whose first use may allocate, which a handler must not do. */
static pthread_key_t guards;
static bool is_installed, has_key;

#ifdef __x86_64__
/* The size of a div or idiv instruction, or 0 for any other. */
static size_t division_size(const unsigned char *code, bool *is_wide, bool *is_byte)
{
    const unsigned char *at = code;
    while (*at == 0x64 || *at == 0x66 || *at == 0x67 || (*at & 0xf0) == 0x40) /* prefixes */
        *is_wide = (*at++ & 0xf8) == 0x48;
    unsigned mode = at[1] >> 6, operation = at[1] >> 3 & 7, base = at[1] & 7;
    if ((*at != 0xf6 && *at != 0xf7) || operation < 6)
        return 0;
    *is_byte = *at == 0xf6;
    at += 2;
    if (mode != 3 && base == 4)
        base = *at++ & 7;
    size_t displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    return (size_t)(at - code) + displacement;
}

/* A GPU gives all ones for x / 0, and wraps the most negative number divided by -1. */
static bool finish_division(ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    bool is_wide = false, is_byte = false;
    size_t size = division_size((const unsigned char *)registers[REG_RIP], &is_wide, &is_byte);
    if (!size)
        return false;
    greg_t ones = is_wide ? -1 : (greg_t)UINT32_MAX, lowest = is_wide ? INT64_MIN : (greg_t)1 << 31;
    bool overflows = (registers[REG_RAX] & ones) == lowest && (registers[REG_RDX] & ones) == ones;
    if (is_byte) {
        registers[REG_RAX] |= UINT16_MAX; /* both results are in ax */
    } else {
        registers[REG_RAX] = overflows ? lowest : ones;
        registers[REG_RDX] = overflows ? 0 : ones;
    }
    registers[REG_RIP] += (greg_t)size;
    return true;
}

static uintptr_t stack_pointer(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}
#else
/* Other processors do not trap. */
static bool finish_division(ucontext_t *context)
{
    (void)context;
    return false;
}

static uintptr_t stack_pointer(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.sp;
}
#endif

static void pass_on(int signal, siginfo_t *info, void *context)
{
    const struct sigaction *theirs = &previous[signal];
    if (theirs->sa_handler == SIG_DFL || theirs->sa_handler == SIG_IGN) {
        if (theirs->sa_handler == SIG_IGN && info->si_code <= 0)
            return;
        sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        raise(signal);
    } else if (theirs->sa_flags & SA_SIGINFO) {
        theirs->sa_sigaction(signal, info, context);
    } else {
        theirs->sa_handler(signal);
    }
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    guard *own = pthread_getspecific(guards);
    if (!own || !own->is_armed || info->si_code == SI_USER) {
        pass_on(signal, info, context);
        return;
    }
    /* A later handler, such as Python's faulthandler, has stood down and raised the signal again.
     * When that returns, the instruction faults once more and comes here directly. */
    if (info->si_code < 0 || (signal == SIGFPE && finish_division(context)))
        return;
    own->signal = signal;
    own->signal_code = info->si_code;
    own->address = (uintptr_t)info->si_addr;
    own->stack = stack_pointer(context);
    own->blocked = ((ucontext_t *)context)->uc_sigmask;
    siglongjmp(own->escape, 1);
}

static void drop_guard(void *dropped)
{
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && current.ss_sp == ((guard *)dropped)->signal_stack)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    free(dropped);
}

void whi_cpu_catch_faults(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!has_key)
        has_key = pthread_key_create(&guards, drop_guard) == 0;
    struct sigaction ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; has_key && i < WHI_COUNT(signals); i++) {
        struct sigaction current;
        if (sigaction(signals[i], NULL, &current) == 0 &&
            (!is_installed || current.sa_handler == SIG_DFL)) {
            previous[signals[i]] = current;
            sigaction(signals[i], &ours, NULL);
        }
    }
    is_installed = has_key;
    pthread_mutex_unlock(&lock);
}

static guard *own_guard(void)
{
    guard *own = has_key ? pthread_getspecific(guards) : NULL;
    if (own || !has_key)
        return own;
    own = malloc(sizeof *own);
    if (!own)
        return NULL;
    own->is_armed = false;
    if (pthread_setspecific(guards, own) != 0) {
        free(own);
        return NULL;
    }
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && current.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = own->signal_stack, .ss_size = SIGNAL_STACK_BYTES}, NULL);
    return own;
}

void whi_cpu_explain_trap(const char *reason, const char *file, unsigned line,
                          const unsigned *thread)
{
    guard *own = pthread_getspecific(guards);
    int size = file ? snprintf(own->cause, sizeof own->cause, "%.200s:%u: ", file, line) : 0;
    snprintf(own->cause + size, sizeof own->cause - (size_t)size, "%.200s in thread (%u, %u, %u)",
             reason, thread[0], thread[1], thread[2]);
    own->native_code = file ? ASSERTION_FAILED : LAUNCH_FAILED;
}

static wh_status describe(const guard *own)
{
    if (*own->cause)
        return whi_fail_native(WH_ERROR_FAULT, own->native_code, "%s", own->cause);
    if (own->signal != SIGSEGV && own->signal != SIGBUS)
        return whi_fail_native(WH_ERROR_FAULT, LAUNCH_FAILED,
                               "it reached code whose behaviour is undefined (%s)",
                               strsignal(own->signal));
    if (own->signal_code == SI_KERNEL) /* x86-64 tells no address for these */
        return whi_fail_native(WH_ERROR_FAULT, ILLEGAL_ADDRESS,
                               "illegal memory access, at a wild or misaligned address");
    if (own->address - own->stack + NEAR_STACK_BYTES < (uintptr_t)2 * NEAR_STACK_BYTES)
        return whi_fail_native(WH_ERROR_FAULT, ILLEGAL_ADDRESS,
                               "stack overflow: recursion too deep, or local arrays too large");
    return whi_fail_native(WH_ERROR_FAULT, ILLEGAL_ADDRESS,
                           "illegal memory access at address %#llx",
                           (unsigned long long)own->address);
}

wh_status whi_cpu_guard(wh_status (*run)(void *), void *data)
{
    guard *volatile own = own_guard();
    if (!own)
        return whi_out_of_memory();
    *own->cause = '\0';
    if (sigsetjmp(own->escape, 0)) {
        own->is_armed = false;
        pthread_sigmask(SIG_SETMASK, &own->blocked, NULL);
        return describe(own);
    }
    own->is_armed = true;
    wh_status status = run(data);
    own->is_armed = false;
    return status;
}
