#include "backend/cpu/queue.h"

#include "backend/cpu/stopwatch.h"
#include "base/util.h"
#include "base/wait.h"
#include "base/workers.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    MOST_QUEUED = 4096,
    TASK_ALIGNMENT = 64,
    /* Small kernels end sooner than a sleeping thread wakes. */
    SPIN_NANOSECONDS = 20000
};

/* A task is also the point in the queue where it ends: events and waits refer to tasks. */
typedef struct task {
    wh_status (*run)(void *payload); /* NULL for a task that only marks or waits */
    struct task *after;              /* on another queue */
    struct task *next;
    whi_cpu_stopwatch *stopwatch;
    pthread_t pusher;
    uint64_t ended_at;
    unsigned references;
    atomic_bool done;
    _Alignas(TASK_ALIGNMENT) char payload[];
} task;

struct whi_cpu_queue {
    whi_cpu_queues *queues;
    whi_cpu_queue *next;
    task *first, *last; /* `first` stays queued while it runs */
    size_t length;
    atomic_bool has_news; /* for its thread: a task, or the order to stop */
    bool joins_default, has_thread, stopping;
    pthread_t thread;
    pthread_cond_t news;
};

typedef struct event {
    task *record;
    whi_cpu_queues *queues;
} event;

/* Events cross contexts, so one lock guards all queues. Nothing slow is done under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;

static task *task_of(void *payload)
{
    return (task *)((char *)payload - offsetof(task, payload));
}

static task *create_task(wh_status (*run)(void *), size_t size)
{
    task *created =
        aligned_alloc(TASK_ALIGNMENT, whi_round_up(sizeof(task) + size, TASK_ALIGNMENT));
    if (created)
        *created = (task){.run = run, .pusher = pthread_self(), .references = 1};
    return created;
}

void *whi_cpu_task_create(wh_status (*run)(void *payload), size_t size)
{
    task *created = create_task(run, size);
    return created ? created->payload : NULL;
}

/* From here to the public functions, the lock is held. */

static task *hold(task *held)
{
    if (held)
        held->references++;
    return held;
}

static void drop(task *dropped)
{
    if (dropped && --dropped->references == 0)
        free(dropped);
}

/* The queues' own threads are never interrupted. */
static wh_status await_flag(atomic_bool *flag, pthread_cond_t *changed)
{
    if (*flag)
        return WH_OK;
    whi_wait wait = whi_wait_begin();
    if (whi_worker_count() > 1) {
        pthread_mutex_unlock(&lock);
        while (!*flag && whi_now() < wait.began + SPIN_NANOSECONDS)
            whi_spin_pause();
        pthread_mutex_lock(&lock);
    }
    while (!*flag)
        WHI_TRY(whi_wait_for_signal(&wait, changed, &lock));
    return WH_OK;
}

static wh_status await_task(task *awaited)
{
    if (!hold(awaited))
        return WH_OK;
    wh_status status = await_flag(&awaited->done, &progress);
    drop(awaited);
    return status;
}

static void run_first(whi_cpu_queue *queue)
{
    task *running = queue->first;
    if (running->after)
        await_flag(&running->after->done, &progress);
    drop(running->after);
    if (running->run) {
        pthread_mutex_unlock(&lock);
        whi_cpu_stopwatch_begin(running->stopwatch);
        wh_status status = running->run(running->payload);
        whi_cpu_stopwatch_leave(running->stopwatch);
        /* The call that reports this must not take it for its own want of memory, and try again. */
        if (status == WH_ERROR_MEMORY)
            status = whi_fail(WH_ERROR_FAULT, "queued work could not run: %s", wh_error_message());
        pthread_mutex_lock(&lock);
        if (status != WH_OK && queue->queues->fault.status == WH_OK) {
            whi_error_keep(&queue->queues->fault, status);
            queue->queues->fault_queue = queue;
            queue->queues->fault_thread = running->pusher;
        }
    }
    queue->first = running->next;
    if (!queue->first) {
        queue->last = NULL;
        queue->has_news = queue->stopping;
    }
    queue->length--;
    running->ended_at = whi_now();
    running->done = true;
    drop(running);
    pthread_cond_broadcast(&progress);
}

static void *serve(void *data)
{
    whi_cpu_queue *queue = data;
    pthread_mutex_lock(&lock);
    for (await_flag(&queue->has_news, &queue->news); queue->first;) {
        run_first(queue);
        await_flag(&queue->has_news, &queue->news);
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

/* Takes over the caller's reference. */
static wh_status append(whi_cpu_queue *queue, task *added)
{
    if (!queue->has_thread) {
        wh_status status = whi_thread_start(&queue->thread, "wherry-stream", serve, queue);
        if (status != WH_OK) {
            drop(added->after);
            drop(added);
            return status;
        }
        queue->has_thread = true;
    }
    added->stopwatch = added->run ? whi_cpu_stopwatch_join() : NULL;
    *(queue->last ? &queue->last->next : &queue->first) = added;
    queue->last = added;
    queue->length++;
    queue->has_news = true;
    pthread_cond_signal(&queue->news);
    return WH_OK;
}

static wh_status append_wait(whi_cpu_queue *queue, task *awaited)
{
    if (!awaited || awaited->done)
        return WH_OK;
    task *wait = create_task(NULL, 0);
    if (!wait)
        return whi_out_of_memory();
    wait->after = hold(awaited);
    return append(queue, wait);
}

static bool are_joined(const whi_cpu_queue *queue, const whi_cpu_queue *other)
{
    const whi_cpu_queue *default_queue = queue->queues->default_queue;
    return (queue == default_queue && other->joins_default) ||
           (other == default_queue && queue->joins_default);
}

/* Puts the queue's next task behind the work that CUDA's default stream would make it wait for. */
static wh_status join(whi_cpu_queue *queue)
{
    for (whi_cpu_queue *other = queue->queues->all; other; other = other->next)
        if (are_joined(queue, other))
            WHI_TRY(append_wait(queue, other->last));
    return WH_OK;
}

/* Waits for the work so far on `queue` and those joined to it, or on all if `queue` is NULL. */
static wh_status await_queues(whi_cpu_queues *queues, const whi_cpu_queue *queue)
{
    size_t busy = 0;
    for (whi_cpu_queue *other = queues->all; other; other = other->next)
        busy += other->last != NULL;
    if (!busy)
        return WH_OK;
    task *few[16], **ends = busy <= WHI_COUNT(few) ? few : calloc(busy, sizeof(task *));
    if (!ends)
        return whi_out_of_memory();
    size_t count = 0;
    for (whi_cpu_queue *other = queues->all; other; other = other->next)
        if (other->last && (!queue || other == queue || are_joined(queue, other)))
            ends[count++] = hold(other->last);
    wh_status status = WH_OK;
    for (size_t i = 0; i < count; i++) {
        if (status == WH_OK)
            status = await_flag(&ends[i]->done, &progress);
        drop(ends[i]);
    }
    if (ends != few)
        free(ends);
    return status;
}

static wh_status report_fault(whi_cpu_queues *queues, bool owner_hears)
{
    if (queues->fault.status == WH_OK)
        return WH_OK;
    if (owner_hears || pthread_equal(queues->fault_thread, pthread_self()))
        return whi_error_take(&queues->fault);
    return whi_error_raise(&queues->fault);
}

static wh_status unlock_with(wh_status status)
{
    pthread_mutex_unlock(&lock);
    return status;
}

wh_status whi_cpu_queue_create(whi_cpu_queues *queues, bool joins_default, void **queue)
{
    whi_cpu_queue *created = calloc(1, sizeof *created);
    if (!created)
        return whi_out_of_memory();
    created->queues = queues;
    created->joins_default = joins_default;
    pthread_cond_init(&created->news, NULL);
    pthread_mutex_lock(&lock);
    created->next = queues->all;
    queues->all = created;
    if (!queues->default_queue)
        queues->default_queue = created;
    *queue = created;
    return unlock_with(WH_OK);
}

void whi_cpu_stream_destroy(void *stream)
{
    whi_cpu_queue *queue = stream;
    pthread_mutex_lock(&lock);
    whi_cpu_queue **link = &queue->queues->all;
    while (*link != queue)
        link = &(*link)->next;
    *link = queue->next;
    queue->stopping = true;
    queue->has_news = true;
    pthread_cond_signal(&queue->news);
    pthread_mutex_unlock(&lock);
    if (queue->has_thread)
        pthread_join(queue->thread, NULL);
    pthread_cond_destroy(&queue->news);
    free(queue);
}

/* Needs the lock. Waiting for room for several tasks spares a binding from trading its own lock at
 * each one. */
static wh_status await_room(const whi_cpu_queue *queue)
{
    enum { ROOM = 16 };
    whi_wait wait = whi_wait_begin();
    wh_status status = WH_OK;
    pthread_mutex_unlock(&lock);
    whi_blocking_begin();
    pthread_mutex_lock(&lock);
    while (status == WH_OK && queue->length > MOST_QUEUED - ROOM)
        status = whi_wait_for_signal(&wait, &progress, &lock);
    pthread_mutex_unlock(&lock);
    whi_blocking_end();
    pthread_mutex_lock(&lock);
    return status;
}

wh_status whi_cpu_task_push(whi_cpu_queue *queue, void *payload)
{
    pthread_mutex_lock(&lock);
    wh_status status = queue->length < MOST_QUEUED ? WH_OK : await_room(queue);
    if (status == WH_OK)
        status = join(queue);
    if (status != WH_OK) {
        drop(task_of(payload));
        return unlock_with(status);
    }
    return unlock_with(append(queue, task_of(payload)));
}

wh_status whi_cpu_queues_synchronize(whi_cpu_queues *queues)
{
    pthread_mutex_lock(&lock);
    wh_status status = await_queues(queues, NULL);
    return unlock_with(status != WH_OK ? status : report_fault(queues, true));
}

wh_status whi_cpu_queues_report(whi_cpu_queues *queues)
{
    pthread_mutex_lock(&lock);
    return unlock_with(report_fault(queues, false));
}

wh_status whi_cpu_queue_catch_up(whi_cpu_queue *queue)
{
    whi_cpu_queues *queues = queue->queues;
    pthread_mutex_lock(&lock);
    wh_status status = await_queues(queues, queue);
    return unlock_with(status != WH_OK ? status
                                       : report_fault(queues, queues->fault_queue == queue));
}

wh_status whi_cpu_stream_synchronize(void *stream)
{
    whi_cpu_queue *queue = stream;
    if (queue == queue->queues->default_queue)
        return whi_cpu_queue_catch_up(queue);
    pthread_mutex_lock(&lock);
    wh_status status = await_task(queue->last);
    return unlock_with(status != WH_OK
                           ? status
                           : report_fault(queue->queues, queue->queues->fault_queue == queue));
}

wh_status whi_cpu_stream_query(void *stream, bool *done)
{
    whi_cpu_queue *queue = stream;
    pthread_mutex_lock(&lock);
    *done = !queue->first;
    if (queue == queue->queues->default_queue)
        for (whi_cpu_queue *other = queue->queues->all; other; other = other->next)
            *done = *done && !(other->joins_default && other->first);
    return unlock_with(WH_OK);
}

wh_status whi_cpu_stream_wait(void *stream, void *awaited)
{
    pthread_mutex_lock(&lock);
    return unlock_with(append_wait(stream, ((event *)awaited)->record));
}

wh_status whi_cpu_event_create(void *context, unsigned flags, void **created)
{
    (void)context;
    (void)flags;
    *created = calloc(1, sizeof(event));
    return *created ? WH_OK : whi_out_of_memory();
}

void whi_cpu_event_destroy(void *destroyed)
{
    pthread_mutex_lock(&lock);
    drop(((event *)destroyed)->record);
    pthread_mutex_unlock(&lock);
    free(destroyed);
}

wh_status whi_cpu_event_record(void *recorded, void *stream)
{
    event *self = recorded;
    whi_cpu_queue *queue = stream;
    task *mark = create_task(NULL, 0);
    if (!mark)
        return whi_out_of_memory();
    pthread_mutex_lock(&lock);
    wh_status status = join(queue);
    if (status == WH_OK && queue->first) {
        status = append(queue, hold(mark));
    } else {
        mark->ended_at = whi_now();
        mark->done = true;
    }
    if (status != WH_OK) {
        drop(mark);
        return unlock_with(status);
    }
    drop(self->record);
    *self = (event){mark, queue->queues};
    return unlock_with(WH_OK);
}

wh_status whi_cpu_event_synchronize(void *awaited)
{
    event *self = awaited;
    pthread_mutex_lock(&lock);
    wh_status status = await_task(self->record);
    return unlock_with(status == WH_OK && self->queues ? report_fault(self->queues, false)
                                                       : status);
}

wh_status whi_cpu_event_query(void *queried, bool *done)
{
    pthread_mutex_lock(&lock);
    const task *record = ((event *)queried)->record;
    *done = !record || record->done;
    return unlock_with(WH_OK);
}

wh_status whi_cpu_event_elapsed(void *start, void *end, double *milliseconds)
{
    pthread_mutex_lock(&lock);
    const task *first = ((event *)start)->record, *second = ((event *)end)->record;
    if (!first->done || !second->done)
        return unlock_with(
            whi_fail(WH_ERROR_NOT_READY, "cannot time the events: one has not happened yet"));
    *milliseconds = (double)(int64_t)(second->ended_at - first->ended_at) / 1e6;
    return unlock_with(WH_OK);
}
