/* Memory that kernels may use though it is in no buffer: images, texture objects, and what kernels
 * allocate. It is recorded only while whi_cpu_instruments is set. Any thread may call these. */
#ifndef WHI_BACKEND_CPU_WATCH_OWNED_H
#define WHI_BACKEND_CPU_WATCH_OWNED_H

#include "base/error.h"

/* From `start` up to but without `end`. */
typedef struct whi_stretch {
    uintptr_t start, end;
} whi_stretch;

static inline bool whi_stretch_holds(whi_stretch stretch, uintptr_t address)
{
    return address - stretch.start < stretch.end - stretch.start;
}

static inline whi_stretch whi_stretch_of(const void *start, size_t size)
{
    return (whi_stretch){(uintptr_t)start, (uintptr_t)start + size};
}

void whi_owned_add(void *start, size_t size);
void whi_owned_remove(const void *start);

bool whi_owned_find(uintptr_t address, whi_stretch *found);

/* Whether `fits` holds for any of them. None is removed meanwhile. */
bool whi_owned_any(bool (*fits)(whi_stretch stretch, void *data), void *data);

#endif
