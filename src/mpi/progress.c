#include "mpi/progress.h"

#include "base/thread.h"
#include "base/util.h"

#include <sched.h>
#include <time.h>
#include <wherry/wherry.h>

enum { SPIN_NANOSECONDS = 100000, SHORT_NAP_NANOSECONDS = 10000, LONG_NAP_NANOSECONDS = 1000000 };

/* A thread takes a request out of the queue while it advances it, and holds no lock meanwhile. MPI
 * may spend that time copying a message, so the progress thread and a caller get twice as far. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t thread_is_needed = PTHREAD_COND_INITIALIZER;
static wh_mpi_request *first, **last = &first;
static atomic_size_t unfinished; /* those in the queue, and those that are out */
static bool has_begun, has_thread, is_stopping;
static pthread_t thread;

/* The caller holds the lock. */
static void append(wh_mpi_request *request)
{
    request->next = NULL;
    *last = request;
    last = &request->next;
}

static wh_mpi_request *take_first(void)
{
    pthread_mutex_lock(&lock);
    wh_mpi_request *request = first;
    if (request)
        first = request->next;
    if (!first)
        last = &first;
    pthread_mutex_unlock(&lock);
    return request;
}

static whi_activity run_round(void)
{
    whi_activity activity = WHI_QUIET;
    for (size_t turns = unfinished; turns > 0; turns--) {
        wh_mpi_request *request = take_first();
        if (!request) /* The rest are with other threads, and may be over any moment. */
            return activity == WHI_QUIET ? WHI_STREAMING : activity;
        if (whi_request_advance(request, &activity)) {
            request->is_over = true;
            whi_request_drop(request);
            unfinished--;
        } else {
            pthread_mutex_lock(&lock);
            append(request);
            pthread_mutex_unlock(&lock);
        }
    }
    return activity;
}

/* Runs a round and then rests, for longer the longer nothing has moved. Only a caller that has
 * nothing else to do spins on a long message, as MPI_Wait would. */
static void poll_once(uint64_t *last_move, bool is_caller)
{
    whi_activity activity = run_round();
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
        if (!unfinished) {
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

    for (wh_mpi_request *request = first; request; request = request->next)
        if (request->is_cancellable)
            request->is_unwanted = true;
    for (uint64_t last_move = whi_now(); unfinished;)
        poll_once(&last_move, true);
    return MPI_SUCCESS;
}

static wh_status start_thread(void)
{
    WHI_TRY(whi_thread_start(&thread, "wherry-mpi", serve, NULL));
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
    request->references++;
    request->is_over = false;

    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < request->count; i++) {
        whi_transfer *transfer = &request->transfers[i];
        transfer->stage = WHI_WAITING;
        transfer->ticket = transfer->line->tickets++;
    }
    append(request);
    unfinished++;
    bool is_threaded = has_thread;
    pthread_mutex_unlock(&lock);
    if (is_threaded)
        pthread_cond_signal(&thread_is_needed);
    else
        run_round();
}

void whi_progress_try(void)
{
    run_round();
}

/* It cannot be left for later: a message that is sent from now on must not match. */
void whi_progress_await_cancel(wh_mpi_request *request)
{
    for (uint64_t last_move = whi_now(); !request->is_cancelled && !request->is_over;)
        poll_once(&last_move, true);
}

void whi_progress_await(wh_mpi_request *request)
{
    for (uint64_t last_move = whi_now(); !request->is_over;)
        poll_once(&last_move, true);
}

bool whi_progress_await_for(wh_mpi_request *request, unsigned milliseconds)
{
    uint64_t last_move = whi_now(), end = last_move + milliseconds * UINT64_C(1000000);
    for (bool has_time = true; has_time && !request->is_over; has_time = whi_now() < end)
        poll_once(&last_move, true);
    return request->is_over;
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
