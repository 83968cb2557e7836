/* Released buffers, kept for reuse. Every function but whi_pool_capacity needs the order lock. */
#ifndef WHI_CORE_POOL_H
#define WHI_CORE_POOL_H

#include "core/timeline.h"

/* Eight sizes for each doubling, so a buffer wastes at most an eighth. */
enum { WHI_POOL_STEPS = 8, WHI_POOL_BINS = 64 * WHI_POOL_STEPS };

typedef struct whi_pool_link {
    wh_buffer *older, *newer;
} whi_pool_link;

typedef struct whi_pool_list {
    wh_buffer *oldest, *newest;
    size_t count;
} whi_pool_list;

/* A cached buffer is in two lists: that of its size, and that of the whole pool. */
typedef enum whi_pool_order { WHI_POOL_BY_SIZE, WHI_POOL_BY_AGE, WHI_POOL_ORDERS } whi_pool_order;

typedef struct whi_pool {
    whi_pool_list bins[WHI_POOL_BINS], all;
    uint64_t cached_bytes, limit_bytes;
} whi_pool;

/* Counts up as the checker holds freed buffers back; see `held_until`. */
extern _Atomic uint64_t whi_pool_turnover;

/* How much to allocate for a buffer of `size` bytes, so that it suits others later. */
uint64_t whi_pool_capacity(uint64_t size);

void whi_pool_put(whi_pool *pool, wh_buffer *buffer);

/* Takes out a buffer that is safe to use, for device memory perhaps by raising a gate. `user` is
 * the one stream that will use it, or NULL. With nothing to give, it sets `*wants_synchronize` if
 * many buffers are only waiting for the context to be synchronized. */
wh_buffer *whi_pool_take(whi_pool *pool, uint64_t size, const whi_timeline *user,
                         bool *wants_synchronize);

/* Takes out the buffer that has been cached longest, if more than `keep_bytes` are cached. */
wh_buffer *whi_pool_evict(whi_pool *pool, uint64_t keep_bytes);

#endif
