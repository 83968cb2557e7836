#ifndef WHI_CORE_BUFFER_H
#define WHI_CORE_BUFFER_H

#include "core/fence.h"
#include "core/object.h"
#include "core/pool.h"

/* The addresses under which registry.c files a buffer. */
typedef struct whi_span {
    uint64_t start, end;
    wh_buffer *buffer; /* NULL while it is not filed */
} whi_span;

/* A pooled buffer outlives its last reference: this struct is what the pool keeps. */
struct wh_buffer {
    whi_object object;
    wh_context *context;
    whi_memory memory; /* the whole allocation */
    uint64_t size;     /* what was asked for */
    wh_memory_kind kind;
    _Atomic wh_exposure exposure;
    atomic_bool crosses_contexts;
    atomic_bool is_open_to_kernels; /* host memory that counts in whi_open_host_buffers */
    atomic_bool is_with_gl;         /* it is an OpenGL object's, which is not mapped */
    bool is_pooled, is_for_one_stream;
    bool is_traced;    /* so it counts among the memory that the program holds */
    whi_span spans[2]; /* the device's addresses, and the host's if they differ */

    /* Guarded by the order lock. The fence is for the memory's previous user. */
    whi_fence fence;
    uint64_t quarantine; /* the number of the context wait that frees it */
    whi_pool_link links[WHI_POOL_ORDERS];

    /* The checker keeps it from reuse until whi_pool_turnover gets here. */
    uint64_t held_until;
    atomic_bool was_passed_over; /* but for that, it might be in use again */

    /* For registered and wrapped memory, once the device is done with it. */
    void (*dispose)(void *owner);
    void *owner;
};

/* How many buffers of host memory any launch might write to. */
extern atomic_size_t whi_open_host_buffers;

/* Whether its fence may not pass until the program does something. */
static inline bool whi_buffer_may_be_held_up(const wh_buffer *buffer)
{
    return whi_is_lent_address(buffer->memory.address) && whi_open_user_events;
}

/* allocation.c */

/* Makes pinned buffers whole pages, which the checker can protect. Set before the first is made. */
extern bool whi_host_buffers_own_pages;

bool whi_buffer_is_quarantined(const wh_buffer *buffer);

/* Gives all cached memory back, once queued work is done with it. Worth trying, once, after any
 * allocation on the device has failed. */
void whi_buffers_trim(wh_context *context);

/* buffer.c */

/* Sets up a zeroed buffer around `memory`, with no references to it or from it yet. */
void whi_buffer_init(wh_buffer *buffer, wh_context *context, const whi_memory *memory);
void whi_buffer_open_to_kernels(wh_buffer *buffer);
WH_MUST_USE wh_status whi_buffer_expose(wh_buffer *buffer, wh_exposure exposure);

/* The error for using a buffer or image that `is_with_gl`. */
wh_status whi_refuse_with_gl(const char *role) __attribute__((cold));

/* Readies a buffer for use by a stream of `user`, which is not its own context. `role` names it in
 * an error. */
WH_MUST_USE wh_status whi_buffer_lend(wh_buffer *buffer, const wh_context *user, const char *role);

/* Checks that `size` bytes at `place` exist, and gives their address. `*buffer` receives a
 * reference to the buffer that holds them, or NULL for another library's memory. */
WH_MUST_USE wh_status whi_resolve(const wh_context *user, wh_ptr place, uint64_t size,
                                  const char *role, wh_buffer **buffer, uint64_t *address);

/* The same for a host address, which belongs to no buffer if it is ordinary memory. */
WH_MUST_USE wh_status whi_resolve_host(const wh_context *user, const void *host, uint64_t size,
                                       const char *role, wh_buffer **buffer);

/* registry.c: finds buffers by address, over the whole process. */
WH_MUST_USE wh_status whi_registry_add(wh_buffer *buffer);
void whi_registry_remove(wh_buffer *buffer);

typedef enum whi_lookup {
    WHI_LOOKUP_UNKNOWN,
    WHI_LOOKUP_FREED,
    WHI_LOOKUP_PASSED_OVER, /* freed too; the offset of `place` receives the bytes from there on */
    WHI_LOOKUP_LIVE
} whi_lookup;

/* If the address is in a live buffer's allocation, `place` receives a reference to that buffer. */
whi_lookup whi_registry_find(uint64_t address, wh_ptr *place);

#endif
