/* Reference counting, and the checks that every call into a device starts with. */
#ifndef WHI_CORE_OBJECT_H
#define WHI_CORE_OBJECT_H

#include "base/error.h"
#include "base/wait.h"
#include "core/observer.h"

#include <stdatomic.h>

/* The first member of every counted object. */
typedef struct whi_object {
    atomic_size_t references;
    struct whi_object *owner; /* if not NULL, references count on it instead, and it frees this */
    void (*destroy)(void *self);
    struct whi_object *next_doomed;
    void *shadow; /* what the checker knows of it */
} whi_object;

static inline void whi_object_init(whi_object *object, void (*destroy)(void *self))
{
    atomic_store_explicit(&object->references, 1, memory_order_relaxed);
    object->destroy = destroy;
}

/* Both accept NULL. */
void *whi_retain(void *object);
void whi_release(void *object);

/* For an object found in a table that holds no reference: false if its last one has gone. */
bool whi_try_retain(void *object);

/* Refuses a call that needs a device from a stream callback or a forked child. */
WH_MUST_USE wh_status whi_guard(void);

/* From now on, a forked child cannot use devices. */
void whi_guard_against_fork(void);

/* Runs a user's function where the driver forbids calls to itself. */
void whi_run_as_callback(void (*run)(void *), void *data);

#endif
