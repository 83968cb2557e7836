/* Buffers in use: their addresses, who has seen them, and the checks on a range in one. */
#include "core/buffer.h"

#include "core/context.h"
#include "core/deferred.h"

#include <inttypes.h>
#include <stdlib.h>

atomic_size_t whi_open_host_buffers;

void whi_buffer_init(wh_buffer *buffer, wh_context *context, const whi_memory *memory)
{
    buffer->context = context;
    buffer->memory = *memory;
    buffer->size = memory->size;
    buffer->kind = memory->kind;
}

void whi_buffer_open_to_kernels(wh_buffer *buffer)
{
    if (buffer->memory.host && !buffer->is_open_to_kernels &&
        !atomic_exchange(&buffer->is_open_to_kernels, true))
        whi_open_host_buffers++;
}

typedef struct wrapped {
    wh_buffer buffer;
    whi_retiree retiree;
} wrapped;

static void dispose_wrapped(void *data)
{
    wrapped *self = data;
    self->buffer.dispose(self->buffer.owner);
    free(self);
}

static void release_wrapped(void *object)
{
    wrapped *self = object;
    WHI_ANNOUNCE(WHI_ACT_FREE, .buffer = &self->buffer);
    wh_context *context = self->buffer.context;
    if (self->buffer.dispose && self->buffer.crosses_contexts)
        whi_await_queued(NULL, 0);
    if (self->buffer.dispose)
        whi_retire(context, &self->retiree, dispose_wrapped, self);
    else
        free(self);
    whi_release(context);
}

wh_status wh_buffer_wrap(wh_context *context, uint64_t address, uint64_t size,
                         void (*dispose)(void *owner), void *owner, wh_buffer **buffer)
{
    WHI_REQUIRE(buffer);
    *buffer = NULL;
    WHI_REQUIRE(context);
    if ((!address && size) || address + size < address)
        return whi_fail(WH_ERROR_VALUE, "cannot wrap %" PRIu64 " bytes at %#" PRIx64, size,
                        address);
    wrapped *self = calloc(1, sizeof *self);
    if (!self)
        return whi_out_of_memory();
    whi_buffer_init(&self->buffer, whi_retain(context),
                    &(whi_memory){.address = address, .size = size});
    whi_object_init(&self->buffer.object, release_wrapped);
    self->buffer.exposure = WH_EXPOSURE_PROCESS;
    self->buffer.dispose = dispose;
    self->buffer.owner = owner;
    *buffer = &self->buffer;
    WHI_ANNOUNCE(WHI_ACT_WRAP, .buffer = *buffer);
    return WH_OK;
}

wh_status wh_buffer_find(uint64_t address, wh_ptr *place)
{
    WHI_REQUIRE(place);
    if (whi_registry_find(address, place) == WHI_LOOKUP_LIVE &&
        (place->offset < place->buffer->size || !place->offset))
        return WH_OK;
    whi_release(place->buffer);
    *place = wh_address(0);
    return whi_fail(WH_ERROR_NOT_FOUND, "no buffer holds the address %#" PRIx64, address);
}

wh_buffer *wh_buffer_retain(wh_buffer *buffer)
{
    return whi_retain(buffer);
}

void wh_buffer_release(wh_buffer *buffer)
{
    whi_release(buffer);
}

wh_context *wh_buffer_context(const wh_buffer *buffer)
{
    return buffer ? buffer->context : NULL;
}

uint64_t wh_buffer_size(const wh_buffer *buffer)
{
    return buffer ? buffer->size : 0;
}

wh_memory_kind wh_buffer_kind(const wh_buffer *buffer)
{
    return buffer ? buffer->kind : WH_MEMORY_DEVICE;
}

void *wh_buffer_host(const wh_buffer *buffer)
{
    return buffer ? buffer->memory.host : NULL;
}

wh_exposure wh_buffer_exposure(const wh_buffer *buffer)
{
    return buffer ? buffer->exposure : WH_EXPOSURE_NONE;
}

/* Other libraries do not pass through gates. This puts the streams that they may use behind the
 * memory's previous user, or else waits for that user here. */
static wh_status clear_for_others(wh_buffer *buffer, wh_exposure exposure)
{
    wh_context *context = buffer->context;
    whi_timeline *default_timeline = context->default_stream.timeline;
    whi_order_lock();
    bool is_clear = whi_fence_is_known_passed(&buffer->fence);
    bool default_stream_only = exposure == WH_EXPOSURE_ADDRESS && !context->has_exposed_streams;
    bool is_behind = default_stream_only && whi_fence_is_behind(&buffer->fence, default_timeline);
    bool is_gated = !is_clear && !is_behind && default_stream_only && buffer->fence.is_exact &&
                    whi_fence_gate(&buffer->fence, context);
    whi_order_unlock();
    if (is_gated)
        return whi_timeline_prepare(default_timeline);
    if (!is_clear && !is_behind)
        whi_fence_wait(&buffer->fence);
    return WH_OK;
}

wh_status whi_buffer_expose(wh_buffer *buffer, wh_exposure exposure)
{
    if (exposure == WH_EXPOSURE_NONE)
        return WH_OK;
    if ((unsigned)exposure > WH_EXPOSURE_PROCESS)
        return whi_fail(WH_ERROR_VALUE, "there is no exposure number %d", (int)exposure);
    wh_exposure before = buffer->exposure;
    while (before < exposure && !atomic_compare_exchange_weak(&buffer->exposure, &before, exposure))
        continue;
    WHI_TRY(whi_deferred_issue());
    whi_buffer_open_to_kernels(buffer);
    return clear_for_others(buffer, exposure);
}

wh_status whi_refuse_with_gl(const char *role)
{
    return whi_fail(WH_ERROR_STATE, "%s belongs to OpenGL: map (acquire) it before using it", role);
}

wh_status wh_buffer_address(wh_buffer *buffer, wh_exposure exposure, uint64_t *address)
{
    WHI_REQUIRE(buffer);
    WHI_REQUIRE(address);
    if ((exposure == WH_EXPOSURE_LIBRARY || exposure == WH_EXPOSURE_PROCESS) &&
        whi_is_lent_address(buffer->memory.address))
        return whi_fail(WH_ERROR_UNSUPPORTED,
                        "the memory of %s has no address that another library could use",
                        buffer->context->device->info.id);
    if (exposure != WH_EXPOSURE_NONE && buffer->is_with_gl)
        return whi_refuse_with_gl("the memory");
    WHI_TRY(whi_buffer_expose(buffer, exposure));
    *address = buffer->memory.address;
    return WH_OK;
}

wh_status whi_buffer_lend(wh_buffer *buffer, const wh_context *user, const char *role)
{
    if (buffer->context->backend != user->backend)
        return whi_fail(WH_ERROR_VALUE, "%s is memory of %s, which %s cannot reach", role,
                        buffer->context->device->info.id, user->device->info.id);
    buffer->crosses_contexts = true;
    /* A gate only binds the streams of its own context. */
    whi_fence_wait(&buffer->fence);
    return WH_OK;
}

static wh_status refuse_range(wh_ptr place, uint64_t size, const char *role)
{
    WHI_ANNOUNCE(WHI_ACT_REFUSE_RANGE, .buffer = place.buffer,
                 .address = place.buffer->memory.address + place.offset, .size = size,
                 .name = role);
    return whi_fail(WH_ERROR_VALUE,
                    "%s runs past its buffer: %" PRIu64 " bytes at offset %" PRIu64 " of %" PRIu64,
                    role, size, place.offset, place.buffer->size);
}

/* Takes over the reference in `place`. */
static wh_status claim_range(const wh_context *user, wh_ptr place, uint64_t size, const char *role,
                             wh_buffer **buffer)
{
    wh_status status = WH_OK;
    if (place.offset > place.buffer->size || size > place.buffer->size - place.offset)
        status = refuse_range(place, size, role);
    else if (place.buffer->is_with_gl)
        status = whi_refuse_with_gl(role);
    else if (place.buffer->context != user)
        status = whi_buffer_lend(place.buffer, user, role);
    if (status == WH_OK)
        *buffer = place.buffer;
    else
        whi_release(place.buffer);
    return status;
}

static wh_status refuse_freed(const char *role, uint64_t address)
{
    WHI_ANNOUNCE(WHI_ACT_REFUSE_ADDRESS, .address = address, .name = role);
    return whi_fail(WH_ERROR_VALUE, "%s, at %#" PRIx64 ", is memory that has been freed", role,
                    address);
}

wh_status whi_resolve(const wh_context *user, wh_ptr place, uint64_t size, const char *role,
                      wh_buffer **buffer, uint64_t *address)
{
    *buffer = NULL;
    *address = place.offset;
    whi_lookup found =
        whi_retain(place.buffer) ? WHI_LOOKUP_LIVE : whi_registry_find(*address, &place);
    /* The call would have worked without the checker, which reports it. */
    if (found == WHI_LOOKUP_PASSED_OVER && size <= place.offset)
        return WH_OK;
    if (found == WHI_LOOKUP_FREED || found == WHI_LOOKUP_PASSED_OVER)
        return refuse_freed(role, *address);
    if (found == WHI_LOOKUP_UNKNOWN) {
        /* A driver checks other libraries' addresses itself. The CPU would crash. */
        if (*address && user->backend->checks_addresses)
            return WH_OK;
        WHI_ANNOUNCE(WHI_ACT_REFUSE_ADDRESS, .address = *address, .name = role);
        return whi_fail(WH_ERROR_VALUE, "%s, at %#" PRIx64 ", is not device memory", role,
                        *address);
    }
    *address = place.buffer->memory.address + place.offset;
    return claim_range(user, place, size, role, buffer);
}

wh_status whi_resolve_host(const wh_context *user, const void *host, uint64_t size,
                           const char *role, wh_buffer **buffer)
{
    *buffer = NULL;
    wh_ptr place;
    whi_lookup found = whi_registry_find((uintptr_t)host, &place);
    if (found != WHI_LOOKUP_LIVE)
        return found == WHI_LOOKUP_FREED ? refuse_freed(role, (uintptr_t)host) : WH_OK;
    const wh_buffer *holder = place.buffer;
    bool is_on_gpu =
        !holder->memory.host && holder->context->device->info.backend != WH_BACKEND_CPU;
    /* The CPU's device memory, and memory pinned for another back end, are plain memory here. So
     * is a range of which only the start was registered. */
    bool is_ordinary = !holder->memory.host || holder->context->backend != user->backend ||
                       (holder->kind == WH_MEMORY_REGISTERED && size > holder->size - place.offset);
    if (!is_ordinary)
        return claim_range(user, place, size, role, buffer);
    whi_release(place.buffer);
    return is_on_gpu
               ? whi_fail(WH_ERROR_VALUE, "%s is given as host memory, but is on the GPU", role)
               : WH_OK;
}
