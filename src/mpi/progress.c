#include "mpi/progress.h"

#include "base/util.h"

#include <sched.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <wherry/wherry.h>

enum { SPIN_NANOSECONDS = 100000, SHORT_NAP_NANOSECONDS = 10000, LONG_NAP_NANOSECONDS = 1000000 };

typedef struct queue {
    wh_mpi_request *first, **end;
} queue;

/* A round holds this lock, for as long as MPI takes to copy a message. */
static pthread_mutex_t round_lock = PTHREAD_MUTEX_INITIALIZER;
static queue running = {NULL, &running.first};
static uint64_t rounds;

/* So the rest has a lock of its own, and a submission never waits for a round. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t thread_is_needed = PTHREAD_COND_INITIALIZER;
static queue submitted = {NULL, &submitted.first};
static atomic_size_t unfinished;
static size_t waiting_callers;
static bool has_begun, has_thread, is_stopping;
static pthread_t thread;

static void take_submissions(void)
{
    pthread_mutex_lock(&lock);
    if (submitted.first) {
        *running.end = submitted.first;
        running.end = submitted.end;
        submitted = (queue){NULL, &submitted.first};
    }
    pthread_mutex_unlock(&lock);
}

/* The caller holds round_lock. */
static whi_activity run_round(void)
{
    take_submissions();
    rounds++;
    whi_activity activity = WHI_QUIET;
    for (running.end = &running.first; *running.end;) {
        wh_mpi_request *request = *running.end;
        if (!whi_request_advance(request, rounds, &activity)) {
            running.end = &request->next;
            continue;
        }
        *running.end = request->next;
        unfinished--;
        request->is_over = true;
        whi_request_drop(request);
    }
    return activity;
}

static whi_activity try_round(void)
{
    if (pthread_mutex_trylock(&round_lock) != 0)
        return WHI_STREAMING;
    whi_activity activity = run_round();
    pthread_mutex_unlock(&round_lock);
    return activity;
}

/* Runs a round and then rests, for longer the longer nothing has moved. Only a caller that has
 * nothing else to do spins on a long message, as MPI_Wait would. */
static void poll_once(uint64_t *last_move, bool is_caller)
{
    whi_activity activity = try_round();
    if (activity == WHI_MOVED) {
        *last_move = whi_now();
        return;
    }
    uint64_t idle = whi_now() - *last_move;
    if (idle < SPIN_NANOSECONDS || (activity == WHI_STREAMING && is_caller)) {
        sched_yield();
        return;
    }
    uint64_t nap = activity == WHI_STREAMING ? SHORT_NAP_NANOSECONDS
                                             : whi_min(idle / 16, LONG_NAP_NANOSECONDS);
    nanosleep(&(struct timespec){0, (long)nap}, NULL);
}

static void *serve(void *unused)
{
    (void)unused;
    uint64_t last_move = whi_now();
    pthread_mutex_lock(&lock);
    while (!is_stopping) {
        if (!unfinished || waiting_callers) {
            pthread_cond_wait(&thread_is_needed, &lock);
            last_move = whi_now();
            continue;
        }
        pthread_mutex_unlock(&lock);
        poll_once(&last_move, false);
        pthread_mutex_lock(&lock);
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

/* MPI_Finalize calls this first of all, while MPI still works. */
static int end(MPI_Comm self, int key, void *value, void *state)
{
    (void)self, (void)key, (void)value, (void)state;
    pthread_mutex_lock(&lock);
    is_stopping = true;
    pthread_cond_signal(&thread_is_needed);
    pthread_mutex_unlock(&lock);
    if (has_thread)
        pthread_join(thread, NULL);

    pthread_mutex_lock(&round_lock);
    take_submissions();
    for (wh_mpi_request *request = running.first; request; request = request->next)
        request->is_unwanted = request->is_cancellable;
    pthread_mutex_unlock(&round_lock);
    for (uint64_t last_move = whi_now(); unfinished;)
        poll_once(&last_move, true);
    return MPI_SUCCESS;
}

static wh_status start_thread(void)
{
    /* The program's signals belong to its own threads. */
    sigset_t blocked, previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    int error = pthread_create(&thread, NULL, serve, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error)
        return whi_fail(WH_ERROR_SYSTEM, "cannot start the progress thread: %s", strerror(error));
    pthread_setname_np(thread, "wherry-mpi");
    has_thread = true;
    return WH_OK;
}

static wh_status begin(void)
{
    const char *action = "watch for MPI_Finalize";
    int key = MPI_KEYVAL_INVALID, level = MPI_THREAD_SINGLE;
    if (!has_begun) {
        WHI_TRY(
            whi_mpi_check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end, &key, NULL), action));
        WHI_TRY(whi_mpi_check(MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL), action));
        has_begun = true;
    }
    MPI_Query_thread(&level);
    return level == MPI_THREAD_MULTIPLE && !has_thread ? start_thread() : WH_OK;
}

wh_status whi_progress_begin(bool *is_threaded)
{
    pthread_mutex_lock(&lock);
    wh_status status = begin();
    *is_threaded = has_thread;
    pthread_mutex_unlock(&lock);
    return status;
}

void whi_progress_submit(wh_mpi_request *request, wh_stream *stream)
{
    wh_stream_retain(stream);
    wh_stream_release(request->stream);
    request->stream = stream;
    for (size_t i = 0; i < request->count; i++)
        request->transfers[i].stage = WHI_WAITING;
    request->references++;
    request->is_over = false;
    request->next = NULL;

    pthread_mutex_lock(&lock);
    *submitted.end = request;
    submitted.end = &request->next;
    unfinished++;
    bool is_threaded = has_thread;
    pthread_mutex_unlock(&lock);
    if (is_threaded)
        pthread_cond_signal(&thread_is_needed);
    else
        try_round();
}

void whi_progress_try(void)
{
    try_round();
}

/* The round cannot be left for later: a message that is sent from now on must not match. */
void whi_progress_cancel(wh_mpi_request *request)
{
    request->is_unwanted = true;
    pthread_mutex_lock(&round_lock);
    run_round();
    pthread_mutex_unlock(&round_lock);
}

/* The thread stands aside while a caller polls, since the two may share a core. */
static void count_waiting_caller(int change)
{
    pthread_mutex_lock(&lock);
    waiting_callers += change;
    if (!waiting_callers && unfinished)
        pthread_cond_signal(&thread_is_needed);
    pthread_mutex_unlock(&lock);
}

void whi_progress_await(wh_mpi_request *request)
{
    count_waiting_caller(1);
    for (uint64_t last_move = whi_now(); !request->is_over;)
        poll_once(&last_move, true);
    count_waiting_caller(-1);
}

int whi_progress_await_mpi(int result, MPI_Request *handle)
{
    int done = 0;
    uint64_t last_move = whi_now();
    while (result == MPI_SUCCESS &&
           (result = MPI_Test(handle, &done, MPI_STATUS_IGNORE)) == MPI_SUCCESS && !done)
        poll_once(&last_move, true);
    return result;
}
