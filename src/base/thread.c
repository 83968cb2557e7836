#include "base/thread.h"

#include "base/util.h"

#include <signal.h>
#include <string.h>

enum { STACK_BYTES = 8 << 20 };

wh_status whi_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *data)
{
    static const int own_faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGPROF};
    sigset_t blocked, previous;
    sigfillset(&blocked);
    for (size_t i = 0; i < WHI_COUNT(own_faults); i++)
        sigdelset(&blocked, own_faults[i]);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    int error = pthread_create(thread, &attributes, run, data);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    if (error)
        return whi_fail(WH_ERROR_SYSTEM, "cannot start the thread %s: %s", name, strerror(error));
    pthread_setname_np(*thread, name);
    return WH_OK;
}
