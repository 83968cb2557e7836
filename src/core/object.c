#include "core/object.h"

#include "base/thread.h"

#include <wherry/native.h>

static _Thread_local bool in_callback;
static bool in_forked_child;

/* Objects whose last reference went in a callback, or in a hurry. A thread destroys them, and ends
 * when none is left. */
static struct {
    pthread_mutex_t lock;
    whi_object *first;
    bool has_thread;
} doomed = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void *destroy_doomed(void *unused)
{
    pthread_mutex_lock(&doomed.lock);
    for (whi_object *object; (object = doomed.first);) {
        doomed.first = object->next_doomed;
        pthread_mutex_unlock(&doomed.lock);
        object->destroy(object);
        pthread_mutex_lock(&doomed.lock);
    }
    doomed.has_thread = false;
    pthread_mutex_unlock(&doomed.lock);
    return unused;
}

static void destroy_elsewhere(whi_object *object)
{
    pthread_mutex_lock(&doomed.lock);
    object->next_doomed = doomed.first;
    doomed.first = object;
    pthread_t thread;
    /* If no thread can start, the object waits for the next one that does. */
    if (!doomed.has_thread &&
        whi_thread_start(&thread, "wherry-release", destroy_doomed, NULL) == WH_OK) {
        doomed.has_thread = true;
        pthread_detach(thread);
    }
    pthread_mutex_unlock(&doomed.lock);
}

static whi_object *counted(whi_object *object)
{
    return object->owner ? object->owner : object;
}

void *whi_retain(void *object)
{
    if (object)
        atomic_fetch_add_explicit(&counted(object)->references, 1, memory_order_relaxed);
    return object;
}

bool whi_try_retain(void *object)
{
    atomic_size_t *references = &counted(object)->references;
    size_t seen = *references;
    while (seen && !atomic_compare_exchange_weak(references, &seen, seen + 1))
        continue;
    return seen != 0;
}

void whi_release(void *object)
{
    if (!object)
        return;
    whi_object *self = counted(object);
    if (atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) != 1 ||
        in_forked_child)
        return;
    if (in_callback || wh_is_hurried())
        destroy_elsewhere(self);
    else
        self->destroy(self);
}

wh_status whi_guard(void)
{
    if (in_callback)
        return whi_fail(WH_ERROR_STATE, "a stream callback cannot use a device");
    if (in_forked_child)
        return whi_fail(
            WH_ERROR_STATE,
            "devices cannot be used in a process forked after they were found or opened: start "
            "it with spawn instead of fork");
    return WH_OK;
}

static void note_fork(void)
{
    in_forked_child = true;
}

static void watch_for_fork(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

void whi_guard_against_fork(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_fork);
}

void whi_run_as_callback(void (*run)(void *), void *data)
{
    in_callback = true;
    run(data);
    in_callback = false;
}
