#include "core/pool.h"

#include "base/util.h"
#include "core/buffer.h"
#include "core/context.h"

enum {
    SMALLEST = 512,
    MOST_SEARCHED = 16,
    /* Up to this many buffers of a size may wait for their work, so that streams stay independent
     * of each other. Then reuse goes through a gate, and the pool stops growing. */
    FEW_WAITING = 4,
    /* The same where reuse is dear: it takes a synchronize, or a gate that waits for later work
       too. */
    MANY_WAITING = 64
};
static const uint64_t most_waiting_bytes = 256 * WHI_MIB;
static const uint64_t driver_page = 2 * WHI_MIB;

_Atomic uint64_t whi_pool_turnover;

/* The distance between the sizes around `size`. */
static unsigned step_bits(uint64_t size)
{
    enum { STEPS_BITS = 3, SMALLEST_BITS = 9 };
    unsigned top_bit = 63 - (unsigned)__builtin_clzll(whi_max(size, SMALLEST) - 1);
    return (unsigned)whi_max(top_bit - STEPS_BITS, SMALLEST_BITS);
}

static uint64_t steps_in(uint64_t size, unsigned bits)
{
    return ((whi_max(size, 1) - 1) >> bits) + 1;
}

static size_t bin_index(uint64_t size)
{
    unsigned bits = step_bits(size);
    return (size_t)bits * WHI_POOL_STEPS + steps_in(size, bits) - 1;
}

uint64_t whi_pool_capacity(uint64_t size)
{
    unsigned bits = step_bits(size);
    return whi_min(steps_in(size, bits) << bits, whi_round_up(whi_max(size, 1), driver_page));
}

static void link_newest(whi_pool_list *list, whi_pool_order order, wh_buffer *buffer)
{
    buffer->links[order] = (whi_pool_link){list->newest, NULL};
    *(list->newest ? &list->newest->links[order].newer : &list->oldest) = buffer;
    list->newest = buffer;
    list->count++;
}

static void unlink_from(whi_pool_list *list, whi_pool_order order, wh_buffer *buffer)
{
    whi_pool_link link = buffer->links[order];
    *(link.older ? &link.older->links[order].newer : &list->oldest) = link.newer;
    *(link.newer ? &link.newer->links[order].older : &list->newest) = link.older;
    list->count--;
}

void whi_pool_put(whi_pool *pool, wh_buffer *buffer)
{
    link_newest(&pool->bins[bin_index(buffer->memory.size)], WHI_POOL_BY_SIZE, buffer);
    link_newest(&pool->all, WHI_POOL_BY_AGE, buffer);
    pool->cached_bytes += buffer->memory.size;
}

static wh_buffer *take_out(whi_pool *pool, wh_buffer *buffer)
{
    unlink_from(&pool->bins[bin_index(buffer->memory.size)], WHI_POOL_BY_SIZE, buffer);
    unlink_from(&pool->all, WHI_POOL_BY_AGE, buffer);
    pool->cached_bytes -= buffer->memory.size;
    return buffer;
}

/* The host, and other devices' kernels, do not wait at gates. */
static bool obeys_gates(const wh_buffer *buffer)
{
    return !buffer->memory.host && !buffer->context->device->is_reached_by_peers &&
           !whi_buffer_may_be_held_up(buffer);
}

/* Whether it can be used with no question to the device, and without holding any stream up. */
static bool claim_at_once(wh_buffer *buffer, const whi_timeline *user)
{
    whi_fence *fence = &buffer->fence;
    if (whi_fence_is_known_passed(fence))
        return true;
    if (user)
        return whi_fence_is_behind(fence, user);
    if (!obeys_gates(buffer))
        return false;
    /* No present stream has to wait for this gate; it is there for those made later. */
    for (uint32_t i = 0; i < fence->count; i++)
        if (!whi_timeline_leads_all(fence->points[i].timeline))
            return false;
    return fence->is_exact && whi_fence_gate(fence, buffer->context);
}

static bool are_many_waiting(const whi_pool_list *bin, uint64_t size)
{
    return bin->count >= MANY_WAITING || bin->count * size >= most_waiting_bytes;
}

static bool claim_by_waiting(wh_buffer *buffer, const whi_pool_list *bin)
{
    whi_fence *fence = &buffer->fence;
    bool has_grown_enough = are_many_waiting(bin, buffer->memory.size) ||
                            (fence->is_exact && bin->count >= FEW_WAITING);
    return (has_grown_enough && obeys_gates(buffer) && whi_fence_gate(fence, buffer->context)) ||
           whi_fence_poll(fence);
}

static bool is_held_back(wh_buffer *buffer)
{
    if (buffer->held_until <= whi_pool_turnover)
        return false;
    buffer->was_passed_over = true;
    return true;
}

static bool suits(wh_buffer *buffer, uint64_t size)
{
    return buffer->memory.size >= size && !is_held_back(buffer) &&
           !whi_buffer_is_quarantined(buffer);
}

wh_buffer *whi_pool_take(whi_pool *pool, uint64_t size, const whi_timeline *user,
                         bool *wants_synchronize)
{
    const whi_pool_list *bin = &pool->bins[bin_index(size)];
    /* The newest is the likeliest to be in the device's cache, and the oldest to be done with. */
    wh_buffer *buffer = bin->newest;
    for (int i = 0; buffer && i < MOST_SEARCHED;
         i++, buffer = buffer->links[WHI_POOL_BY_SIZE].older)
        if (suits(buffer, size) && claim_at_once(buffer, user))
            return take_out(pool, buffer);

    bool some_quarantined = false;
    for (buffer = bin->oldest; buffer && !suits(buffer, size);
         buffer = buffer->links[WHI_POOL_BY_SIZE].newer)
        some_quarantined |= buffer->memory.size >= size && !is_held_back(buffer);
    if (buffer && claim_by_waiting(buffer, bin))
        return take_out(pool, buffer);
    *wants_synchronize = some_quarantined && are_many_waiting(bin, size);
    return NULL;
}

wh_buffer *whi_pool_evict(whi_pool *pool, uint64_t keep_bytes)
{
    return pool->cached_bytes > keep_bytes ? take_out(pool, pool->all.oldest) : NULL;
}
