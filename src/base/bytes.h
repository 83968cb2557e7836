#ifndef WHI_BASE_BYTES_H
#define WHI_BASE_BYTES_H

#include <stddef.h>

/* A memcpy for one part of a copy that is too large for the cache as a whole. Where the processor
 * allows, it writes without first reading the destination, which saves a third of the traffic. */
void whi_copy_past_cache(void *to, const void *from, size_t size);

/* Another, for a destination that is used again soon. It reads ahead on both sides. */
void whi_copy_into_cache(void *to, const void *from, size_t size);

enum { WHI_HUGE_PAGE_BYTES = 2 << 20 };

/* A new array has no pages yet. Threads that share a part of it would all fault on the same huge
 * page, and each clear one only to throw it away, so they first touch a page each. */
static inline void whi_touch_page(void *byte)
{
    __atomic_fetch_add((volatile char *)byte, 0, __ATOMIC_RELAXED);
}

#endif
