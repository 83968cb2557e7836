#include "observe/trace/signals.h"

#include "base/thread.h"
#include "base/util.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static void (*finish_hook)(void);
static bool (*is_busy_hook)(void);
static pid_t catcher;
static sem_t alarm_bell;
static atomic_int caught;

static void die_of(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    raise(number);
}

/* The program must not go on as if nothing had happened, nor hang if the trace cannot be finished.
 */
void whi_signals_yield(void)
{
    enum { PATIENCE_SECONDS = 10 };
    if (!caught)
        return;
    for (unsigned left = PATIENCE_SECONDS; left;)
        left = sleep(left);
    die_of(caught);
}

static void handle(int number)
{
    int saved = errno;
    /* A second Ctrl-C is impatience, but SIGTERM often comes twice: to a process and to its group.
     */
    if (getpid() != catcher || (atomic_exchange(&caught, number) && number == SIGINT))
        die_of(number);
    sem_post(&alarm_bell);
    if (!is_busy_hook())
        whi_signals_yield();
    errno = saved;
}

static void *await_signal(void *unused)
{
    while (sem_wait(&alarm_bell) != 0)
        continue;
    finish_hook();
    die_of(caught);
    return unused;
}

/* The first process of a container does not die of a signal that it has not asked for. */
static bool can_die(void)
{
    return getpid() != 1;
}

void whi_signals_claim(void)
{
    static const int numbers[] = {SIGTERM, SIGINT};
    for (size_t i = 0; can_die() && i < WHI_COUNT(numbers); i++) {
        struct sigaction before, ours = {.sa_handler = handle, .sa_flags = SA_RESTART | SA_NODEFER};
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(numbers[i], &ours, NULL);
    }
}

void whi_signals_catch(void (*finish)(void), bool (*is_busy)(void))
{
    if (catcher || !can_die())
        return;
    finish_hook = finish;
    is_busy_hook = is_busy;
    pthread_t thread;
    if (sem_init(&alarm_bell, 0, 0) != 0 ||
        whi_thread_start(&thread, "wherry-trace", await_signal, NULL) != WH_OK)
        return;
    pthread_detach(thread);
    catcher = getpid();
    whi_signals_claim();
}
