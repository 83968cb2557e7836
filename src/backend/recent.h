/* A GPU reports a fault late, and does not say whose it is. So its latest launches are remembered.
 */
#ifndef WHI_BACKEND_RECENT_H
#define WHI_BACKEND_RECENT_H

#include "base/text.h"

#include <stdatomic.h>

enum { WHI_RECENT_COUNT = 8, WHI_RECENT_NAME_BYTES = 96 };

/* Starts zeroed. Threads that launch at once may lose an entry, which spares them a lock. */
typedef struct whi_recent {
    const char *_Atomic names[WHI_RECENT_COUNT];
    atomic_uint newest;
    char kept[WHI_RECENT_COUNT][WHI_RECENT_NAME_BYTES]; /* the names of what is gone */
} whi_recent;

/* Borrows `name` until whi_recent_let_go. A run of one kernel's launches makes one entry. */
static inline void whi_recent_note(whi_recent *recent, const char *name)
{
    unsigned at = atomic_load_explicit(&recent->newest, memory_order_relaxed);
    if (atomic_load_explicit(&recent->names[at], memory_order_relaxed) == name)
        return;
    at = (at + 1) % WHI_RECENT_COUNT;
    atomic_store_explicit(&recent->names[at], name, memory_order_release);
    atomic_store_explicit(&recent->newest, at, memory_order_relaxed);
}

extern whi_recent whi_recent_on_cuda, whi_recent_on_opencl;

/* Call it before freeing a name that may have been noted. */
void whi_recent_let_go(const char *name);

/* Adds the names to this thread's last error. */
void whi_recent_explain(whi_recent *recent);

#endif
