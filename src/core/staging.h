/* Copies between ordinary memory and a GPU. One thread cannot feed the bus, so several share the
 * filling or emptying of a ring of pinned slots, while the copy engine works on the other slots. */
#ifndef WHI_CORE_STAGING_H
#define WHI_CORE_STAGING_H

#include "backend/backend.h"

#include <pthread.h>
#include <stdatomic.h>

/* Two rings let an upload and a download run at once. With slots of 4 MiB that is 96 MiB at most.
 */
enum { WHI_STAGING_RINGS = 2, WHI_STAGING_SLOTS = 12 };

/* Its memory and event are made when they are first needed. */
typedef struct whi_slot {
    whi_memory memory;
    void *event;
    bool in_flight;
} whi_slot;

typedef struct whi_ring {
    pthread_mutex_t lock;
    whi_slot slots[WHI_STAGING_SLOTS];
    const void *last_stream;
    uint64_t small_bytes; /* of the first slot, in use by small uploads while it is in flight */
} whi_ring;

typedef struct whi_staging {
    whi_ring rings[WHI_STAGING_RINGS];
    _Atomic uint64_t bytes;
    _Atomic uint64_t last_end, burst; /* of copies too small to wake threads for */
} whi_staging;

void whi_staging_init(whi_staging *staging);

/* Frees the slots, once the context's work is done. */
void whi_staging_end(wh_context *context);

bool whi_copy_may_use_threads(const whi_copy *copy);

/* Whether it is one row that fits in one chunk. */
bool whi_copy_is_small(const whi_copy *copy);
bool whi_staging_pays(const wh_context *context, const whi_copy *copy);

/* Has the effect of the back end's own copy. An upload must be small, or one that pays. */
WH_MUST_USE wh_status whi_staging_copy(wh_context *context, void *stream, const whi_copy *copy);

#endif
