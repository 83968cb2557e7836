#include "backend/cpu/exec/standby.h"

#include "base/thread.h"
#include "base/util.h"

#include <time.h>

enum { PATIENCE_NANOSECONDS = 1000000000, NAP_NANOSECONDS = 100000000 };

static struct {
    pthread_mutex_t lock;
    whi_words command; /* empty if none stands by */
    whi_process process;
    uint64_t leaves_at;
    bool has_timer, is_exiting;
} standby = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Needs the lock. */
static void dismiss(void)
{
    if (standby.command.count)
        whi_process_dismiss(&standby.process);
    whi_words_free(&standby.command);
}

static void *dismiss_when_due(void *unused)
{
    pthread_mutex_lock(&standby.lock);
    while (standby.command.count && whi_now() < standby.leaves_at) {
        pthread_mutex_unlock(&standby.lock);
        nanosleep(&(struct timespec){0, NAP_NANOSECONDS}, NULL);
        pthread_mutex_lock(&standby.lock);
    }
    dismiss();
    standby.has_timer = false;
    pthread_mutex_unlock(&standby.lock);
    return unused;
}

static void before_fork(void)
{
    pthread_mutex_lock(&standby.lock);
    dismiss();
}

static void in_parent(void)
{
    pthread_mutex_unlock(&standby.lock);
}

static void in_child(void)
{
    standby.has_timer = false;
    pthread_mutex_unlock(&standby.lock);
}

static void watch_for_fork(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

__attribute__((destructor)) static void at_exit(void)
{
    pthread_mutex_lock(&standby.lock);
    dismiss();
    standby.is_exiting = true;
    pthread_mutex_unlock(&standby.lock);
}

/* Needs the lock. */
static bool keep_time(void)
{
    pthread_t timer;
    standby.leaves_at = whi_now() + PATIENCE_NANOSECONDS;
    if (!standby.has_timer &&
        whi_thread_start(&timer, "wherry-standby", dismiss_when_due, NULL) == WH_OK) {
        pthread_detach(timer);
        standby.has_timer = true;
    }
    return standby.has_timer;
}

void whi_standby_post(const whi_words *command)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_fork);
    pthread_mutex_lock(&standby.lock);
    if (!standby.command.count && !standby.is_exiting && keep_time()) {
        whi_words_add_all(&standby.command, "", command);
        if (standby.command.failed ||
            whi_process_start(whi_words_list(command), &standby.process) != WH_OK)
            whi_words_free(&standby.command);
    }
    pthread_mutex_unlock(&standby.lock);
}

bool whi_standby_take(const whi_words *command, whi_process *process)
{
    pthread_mutex_lock(&standby.lock);
    /* Ctrl-C at a prompt reaches it too. */
    bool fits = standby.command.count && whi_words_are_same(command, &standby.command) &&
                whi_process_is_quiet(&standby.process);
    if (fits) {
        *process = standby.process;
        whi_words_free(&standby.command);
    }
    dismiss();
    pthread_mutex_unlock(&standby.lock);
    return fits;
}
