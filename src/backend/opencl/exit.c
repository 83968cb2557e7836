/* A CPU driver compiles kernels on its own threads as they are launched, and crashes if the process
 * destroys the compiler's static objects meanwhile. So exiting waits a while for such work. */
#include "backend/opencl/opencl.h"

#include "base/util.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static const uint64_t patience_nanoseconds = 5000000000;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static whi_cl_context *watched;
static _Atomic pid_t watching_process;

/* The C library runs these for the exiting thread before any of the process's own handlers. atexit
 * would come after the destructors that the compiler has registered since. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
int __cxa_thread_atexit_impl(void (*run)(void *), void *data, void *library) __attribute__((weak));

static bool is_busy(whi_cl_context *context)
{
    bool done = true;
    pthread_mutex_lock(&context->lock);
    for (whi_cl_queue *queue = context->queues; queue && done; queue = queue->next)
        if (whi_cl_stream_query(queue, &done) != WH_OK)
            done = true;
    pthread_mutex_unlock(&context->lock);
    return !done;
}

static void drain(void)
{
    pid_t self = getpid();
    if (!atomic_compare_exchange_strong(&watching_process, &self, -1))
        return;
    uint64_t deadline = whi_now() + patience_nanoseconds / (wh_is_hurried() ? 5 : 1);
    pthread_mutex_lock(&lock);
    for (whi_cl_context *context = watched; context; context = context->next_watched)
        while (is_busy(context) && whi_now() < deadline)
            usleep(200);
    pthread_mutex_unlock(&lock);
}

static void drain_early(void *unused)
{
    (void)unused;
    drain();
}

void whi_cl_exit_watch(whi_cl_context *context)
{
    static bool has_early_handler;
    pthread_mutex_lock(&lock);
    if (!watching_process && atexit(drain) == 0)
        watching_process = getpid();
    /* Any other thread would run its handler when it ends. */
    if (!has_early_handler && __cxa_thread_atexit_impl && syscall(SYS_gettid) == getpid())
        has_early_handler = __cxa_thread_atexit_impl(drain_early, NULL, &watched) == 0;
    context->next_watched = watched;
    watched = context;
    pthread_mutex_unlock(&lock);
}

void whi_cl_exit_forget(const whi_cl_context *context)
{
    pthread_mutex_lock(&lock);
    whi_cl_context **link = &watched;
    while (*link && *link != context)
        link = &(*link)->next_watched;
    if (*link)
        *link = context->next_watched;
    pthread_mutex_unlock(&lock);
}
