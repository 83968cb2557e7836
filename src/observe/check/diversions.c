/* Stand-ins for the C library's functions that a tripwire would upset.
 *
 * Each takes only integers and pointers, which the 64-bit calling conventions of Linux pass alike,
 * ignoring any that are left over. So one prototype fits all. */
#include "base/util.h"
#include "observe/check/neighbours.h"
#include "observe/check/tripwire.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>

typedef uintptr_t word;
typedef word (*any_function)(word, word, word, word, word, word);

enum { READS = false, WRITES = true };

/* The arguments are a to f. Each entry says how to begin the call. */
/* clang-format off */
#define MEMORY_CALLS(X)                                                                            \
    X(write, bytes(b, c, READS))          X(read, bytes(b, c, WRITES))                             \
    X(pwrite, bytes(b, c, READS))         X(pread, bytes(b, c, WRITES))                            \
    X(pwrite64, bytes(b, c, READS))       X(pread64, bytes(b, c, WRITES))                          \
    X(send, bytes(b, c, READS))           X(recv, bytes(b, c, WRITES))                             \
    X(sendto, bytes(b, c, READS))         X(recvfrom, bytes(b, c, WRITES))                         \
    X(fwrite, bytes(a, b * c, READS))     X(fread, bytes(a, b * c, WRITES))                        \
    X(fwrite_unlocked, bytes(a, b * c, READS)) X(fread_unlocked, bytes(a, b * c, WRITES))          \
    X(writev, pieces(b, c, READS))        X(readv, pieces(b, c, WRITES))                           \
    X(pwritev, pieces(b, c, READS))       X(preadv, pieces(b, c, WRITES))                          \
    X(pwritev2, pieces(b, c, READS))      X(preadv2, pieces(b, c, WRITES))                         \
    X(pwritev64, pieces(b, c, READS))     X(preadv64, pieces(b, c, WRITES))                        \
    X(pwritev64v2, pieces(b, c, READS))   X(preadv64v2, pieces(b, c, WRITES))                      \
    X(process_vm_writev, pieces(b, c, READS)) X(process_vm_readv, pieces(b, c, WRITES))            \
    X(sendmsg, message(b, READS))         X(recvmsg, message(b, WRITES))                           \
    X(vmsplice, pieces(b, c, WRITES))     X(getrandom, bytes(a, b, WRITES))                        \
    X(__read_chk, bytes(b, c, WRITES))    X(__fread_chk, bytes(a, c * d, WRITES))                  \
    X(__pread_chk, bytes(b, c, WRITES))   X(__pread64_chk, bytes(b, c, WRITES))                    \
    X(__recv_chk, bytes(b, c, WRITES))    X(__recvfrom_chk, bytes(b, c, WRITES))
/* clang-format on */
#define SIGNAL_CALLS(X) X(sigaction, ) X(signal, ) X(__sysv_signal, )
#define MASK_CALLS(X) X(pthread_sigmask, ) X(sigprocmask, )
#define ALL_CALLS(X) MEMORY_CALLS(X) SIGNAL_CALLS(X) MASK_CALLS(X)

#define DECLARE(name, begin) static any_function real_##name;
ALL_CALLS(DECLARE)

static unsigned bytes(word start, word size, bool writes)
{
    return whi_system_call_begin((whi_trip){start, start + size, writes}, !size);
}

static unsigned pieces(word list, word count, bool writes)
{
    const struct iovec *piece = (const struct iovec *)list;
    unsigned length = piece && (unsigned)count <= IOV_MAX ? (unsigned)count : 0;
    whi_trip hull = {UINTPTR_MAX, 0, writes};
    for (unsigned i = 0; i < length; i++) {
        hull.start = whi_min(hull.start, (word)piece[i].iov_base);
        hull.end = whi_max(hull.end, (word)piece[i].iov_base + piece[i].iov_len);
    }
    return whi_system_call_begin(hull, length != 1);
}

static unsigned message(word address, bool writes)
{
    const struct msghdr *header = (const struct msghdr *)address;
    return pieces(header ? (word)header->msg_iov : 0, header ? header->msg_iovlen : 0, writes);
}

#define DEFINE_MEMORY_CALL(name, begin)                                                            \
    static word divert_##name(word a, word b, word c, word d, word e, word f)                      \
    {                                                                                              \
        unsigned ticket = begin;                                                                   \
        word result = real_##name(a, b, c, d, e, f);                                               \
        whi_system_call_end(ticket);                                                               \
        return result;                                                                             \
    }
MEMORY_CALLS(DEFINE_MEMORY_CALL)

/* Nobody else gets to see the wires' handler, so none is ever called before it. */
#define DEFINE_SIGNAL_CALL(name, begin)                                                            \
    static word divert_##name(word a, word b, word c, word d, word e, word f)                      \
    {                                                                                              \
        if ((int)a == SIGSEGV)                                                                     \
            whi_tripwires_step_aside();                                                            \
        return real_##name(a, b, c, d, e, f);                                                      \
    }
SIGNAL_CALLS(DEFINE_SIGNAL_CALL)

/* A fault kills a thread that blocks it, so no program can have a use for that. */
static word without_faults(word how, word set, sigset_t *copy)
{
    if (!set || (int)how == SIG_UNBLOCK)
        return set;
    *copy = *(const sigset_t *)set;
    sigdelset(copy, SIGSEGV);
    return (word)copy;
}

#define DEFINE_MASK_CALL(name, begin)                                                              \
    static word divert_##name(word a, word b, word c, word d, word e, word f)                      \
    {                                                                                              \
        sigset_t copy;                                                                             \
        return real_##name(a, without_faults(a, b, &copy), c, d, e, f);                            \
    }
MASK_CALLS(DEFINE_MASK_CALL)

#define LIST(name, begin) {#name, &real_##name, divert_##name},
static const struct diversion {
    const char *name;
    any_function *real, stand_in;
} diversions[] = {ALL_CALLS(LIST)};

int whi_real_sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    return (int)real_sigaction((word)signal, (word)action, (word)old, 0, 0, 0);
}

static void *(*real_dlsym)(void *library, const char *symbol);

static void *divert_dlsym(void *library, const char *symbol)
{
    void *found = real_dlsym(library, symbol);
    for (size_t i = 0; found && i < WHI_COUNT(diversions); i++)
        if (found == (void *)*diversions[i].real)
            return (void *)diversions[i].stand_in;
    return found;
}

static void *stand_in(const char *path, const char *symbol)
{
    /* What dlsym finds can depend on its caller, so only bindings that name a library lose it. */
    if (strcmp(symbol, "dlsym") == 0 && (strstr(path, "/_ctypes") || strstr(path, "/_cffi")))
        return (void *)divert_dlsym;
    for (size_t i = 0; i < WHI_COUNT(diversions); i++)
        if (*symbol == *diversions[i].name && strcmp(symbol, diversions[i].name) == 0)
            return *diversions[i].real ? (void *)diversions[i].stand_in : NULL;
    return NULL;
}

/* A program at a fixed address offers its own stub for an import, which is about to be diverted. */
static void *find_real(const char *name)
{
    void *found = dlsym(RTLD_DEFAULT, name);
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    bool is_stub = found && dladdr1(found, &info, (void **)&symbol, RTLD_DL_SYMENT) &&
                   (!symbol || symbol->st_shndx == SHN_UNDEF);
    return is_stub ? dlsym(RTLD_NEXT, name) : found;
}

static void find_all(void)
{
    real_dlsym = dlsym;
    for (size_t i = 0; i < WHI_COUNT(diversions); i++)
        *diversions[i].real = (any_function)find_real(diversions[i].name);
}

bool whi_divert_system_calls(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_all);
    return real_sigaction && whi_neighbours_divert(stand_in);
}
