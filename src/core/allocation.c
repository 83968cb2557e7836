/* The life of memory that Wherry allocates or pins: from the driver or a pool, and back. */
#include "base/system.h"
#include "base/util.h"
#include "core/buffer.h"
#include "core/context.h"
#include "core/deferred.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

bool whi_host_buffers_own_pages;

/* More than any machine has, and small enough that rounding it up cannot overflow. */
static const uint64_t impossible_size = (uint64_t)1 << 56;

static const char *const kind_names[] = {"device", "pinned", "mapped", "managed", "registered"};

static whi_pool_kind pool_kind(wh_memory_kind kind)
{
    return kind == WH_MEMORY_DEVICE || kind == WH_MEMORY_MANAGED ? WHI_POOL_DEVICE
                                                                 : WHI_POOL_PINNED;
}

bool whi_buffer_is_quarantined(const wh_buffer *buffer)
{
    return buffer->quarantine > buffer->context->waits_ended;
}

/* Hands a released buffer's memory back to the driver. */
static void discard(wh_buffer *buffer)
{
    wh_context *context = buffer->context;
    whi_blocking_begin();
    /* OpenCL itself keeps memory for the commands that name it. */
    if (!whi_buffer_may_be_held_up(buffer))
        whi_fence_wait(&buffer->fence);
    whi_registry_remove(buffer);
    WHI_ANNOUNCE(WHI_ACT_RETURN, .buffer = buffer);
    /* CUDA's free may wait for other libraries' work, but does not promise to. */
    if (context->device->info.backend == WH_BACKEND_CUDA && whi_buffer_is_quarantined(buffer))
        (void)!whi_context_wait(context);
    context->backend->memory_release(context->native, &buffer->memory);
    whi_blocking_end();
    if (buffer->dispose)
        buffer->dispose(buffer->owner);
    whi_fence_free(&buffer->fence);
    free(buffer);
}

static void shrink(whi_pool *pool, uint64_t keep_bytes)
{
    for (;;) {
        whi_order_lock();
        wh_buffer *evicted = whi_pool_evict(pool, keep_bytes);
        whi_order_unlock();
        if (!evicted)
            return;
        discard(evicted);
    }
}

void whi_buffers_trim(wh_context *context)
{
    for (whi_pool_kind kind = 0; kind < WHI_POOL_KINDS; kind++)
        shrink(&context->pools[kind], 0);
}

/* Notes what the memory must wait for before anyone else has it. Needs the order lock. */
static void fence_off(wh_buffer *buffer)
{
    wh_context *context = buffer->context;
    bool is_host = buffer->memory.host;
    /* The address of host memory is out from the start, and any device can use it. */
    bool is_out = is_host || buffer->exposure >= WH_EXPOSURE_ADDRESS;
    bool is_shared = is_host || buffer->crosses_contexts || context->device->is_reached_by_peers;
    bool is_unseen =
        buffer->exposure >= WH_EXPOSURE_LIBRARY || (is_out && context->has_exposed_streams);
    /* Another library may have queued work on the default stream. */
    if (is_out)
        whi_timeline_tick(context->default_stream.timeline);
    whi_fence_take(&buffer->fence, is_shared ? NULL : context,
                   buffer->is_for_one_stream ? 0 : WHI_FENCE_EXACT);
    buffer->quarantine = is_unseen ? context->waits_begun + 1 : 0;
}

static void release(void *object)
{
    wh_buffer *buffer = object;
    WHI_ANNOUNCE(WHI_ACT_FREE, .buffer = buffer);
    wh_context *context = buffer->context;
    whi_pool_kind kind = pool_kind(buffer->kind);
    whi_pool *pool = &context->pools[kind];
    bool is_kept = buffer->is_pooled && buffer->exposure < WH_EXPOSURE_PROCESS &&
                   buffer->memory.size <= pool->limit_bytes;
    if (buffer->is_open_to_kernels)
        whi_open_host_buffers--;

    whi_order_lock();
    fence_off(buffer);
    context->used_bytes[kind] -= buffer->memory.size;
    if (is_kept)
        whi_pool_put(pool, buffer);
    bool is_overfull = pool->cached_bytes > pool->limit_bytes;
    whi_order_unlock();

    if (!is_kept)
        discard(buffer);
    if (is_overfull)
        shrink(pool, pool->limit_bytes);
    whi_release(context);
}

static wh_status acquire(wh_context *context, whi_memory memory, unsigned flags, wh_buffer **out)
{
    wh_buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer)
        return whi_out_of_memory();
    wh_status status = context->backend->memory_acquire(context->native, flags, &memory);
    if (status == WH_OK) {
        whi_buffer_init(buffer, context, &memory);
        status = whi_registry_add(buffer);
        if (status != WH_OK)
            context->backend->memory_release(context->native, &memory);
    }
    if (status != WH_OK) {
        free(buffer);
        return status;
    }
    whi_order_lock();
    context->used_bytes[pool_kind(memory.kind)] += memory.size;
    whi_order_unlock();
    *out = buffer;
    return WH_OK;
}

static void explain_shortage(const wh_context *context, uint64_t size, wh_memory_kind kind,
                             int native_code)
{
    uint64_t available = 0, most = context->device->info.max_buffer_bytes;
    if (most && size > most && size <= context->device->info.memory_bytes)
        whi_error_set(native_code,
                      "cannot allocate %" PRIu64 " bytes: %s allows %" PRIu64 " in one buffer",
                      size, context->device->info.id, most);
    else if (kind != WH_MEMORY_DEVICE ||
             context->backend->memory_available(context->native, &available) != WH_OK)
        whi_error_set(native_code, "out of memory: cannot allocate %" PRIu64 " bytes of %s memory",
                      size, kind_names[kind]);
    else
        whi_error_set(native_code,
                      "out of memory: cannot allocate %" PRIu64 " bytes on %s, which has %" PRIu64
                      " free of %" PRIu64,
                      size, context->device->info.id, available,
                      context->device->info.memory_bytes);
}

static wh_status refuse(const wh_context *context, uint64_t size, wh_memory_kind kind,
                        int native_code)
{
    explain_shortage(context, size, kind, native_code);
    return WH_ERROR_MEMORY;
}

/* Before the driver refuses such a size it takes all free memory, starving other processes. If that
 * is the host's, the system may kill this one. */
static bool can_fit(const wh_context *context, uint64_t size, wh_memory_kind kind)
{
    if (kind == WH_MEMORY_PINNED || kind == WH_MEMORY_MAPPED)
        return size < WHI_GIB || size <= whi_system_spare_memory();
    return kind != WH_MEMORY_DEVICE || size <= context->device->info.memory_bytes;
}

static wh_status acquire_or_make_room(wh_context *context, uint64_t size, uint64_t capacity,
                                      const wh_buffer_options *options, wh_buffer **buffer)
{
    whi_memory memory = {.size = capacity, .kind = options->kind};
    whi_reap(context);
    wh_status status = can_fit(context, size, options->kind)
                           ? acquire(context, memory, options->flags, buffer)
                           : WH_ERROR_MEMORY;
    if (status != WH_ERROR_MEMORY)
        return status;

    /* Deferred work and retirees hold memory too. */
    WHI_TRY(whi_deferred_issue());
    whi_buffers_trim(context);
    whi_reap(context);
    if (!can_fit(context, size, options->kind))
        return refuse(context, size, options->kind, 0);
    memory.size = whi_max(size, 1);
    status = acquire(context, memory, options->flags, buffer);
    return status == WH_ERROR_MEMORY ? refuse(context, size, options->kind, wh_error_native_code())
                                     : status;
}

static wh_buffer *take_cached(wh_context *context, uint64_t size, const wh_buffer_options *options,
                              bool *wants_synchronize)
{
    whi_pool_kind kind = pool_kind(options->kind);
    whi_order_lock();
    wh_buffer *buffer =
        whi_pool_take(&context->pools[kind], size,
                      options->stream ? options->stream->timeline : NULL, wants_synchronize);
    if (buffer)
        context->used_bytes[kind] += buffer->memory.size;
    whi_order_unlock();
    return buffer;
}

static wh_status obtain(wh_context *context, uint64_t size, const wh_buffer_options *options,
                        wh_buffer **buffer)
{
    bool is_pooled = !options->flags && options->kind != WH_MEMORY_MANAGED;
    bool wants_synchronize = false;
    if (is_pooled && (*buffer = take_cached(context, size, options, &wants_synchronize)))
        return WH_OK;

    whi_blocking_begin();
    wh_status status = wants_synchronize ? whi_context_wait(context) : WH_OK;
    if (status == WH_OK && wants_synchronize)
        *buffer = take_cached(context, size, options, &wants_synchronize);
    if (status == WH_OK && !*buffer)
        status = acquire_or_make_room(
            context, size, is_pooled ? whi_pool_capacity(size) : whi_max(size, 1), options, buffer);
    whi_blocking_end();
    if (status == WH_OK)
        (*buffer)->is_pooled = is_pooled;
    return status;
}

static void hand_out(wh_buffer *buffer, uint64_t size, wh_memory_kind kind, bool is_for_one_stream)
{
    buffer->size = size;
    buffer->kind = kind;
    buffer->is_for_one_stream = is_for_one_stream;
    atomic_store_explicit(&buffer->exposure, WH_EXPOSURE_NONE, memory_order_relaxed);
    atomic_store_explicit(&buffer->was_passed_over, false, memory_order_relaxed);
    atomic_store_explicit(&buffer->crosses_contexts, false, memory_order_relaxed);
    atomic_store_explicit(&buffer->is_open_to_kernels, false, memory_order_relaxed);
    if (kind == WH_MEMORY_MAPPED || kind == WH_MEMORY_MANAGED)
        whi_buffer_open_to_kernels(buffer);
    whi_retain(buffer->context);
    whi_object_init(&buffer->object, release);
}

static wh_status create(wh_context *context, uint64_t size, const wh_buffer_options *options,
                        wh_buffer **buffer)
{
    bool is_pinned = pool_kind(options->kind) == WHI_POOL_PINNED;
    uint64_t unit = is_pinned && whi_host_buffers_own_pages ? (uint64_t)getpagesize() : 1;
    WHI_TRY(obtain(context, unit > 1 ? whi_round_up(size, unit) : size, options, buffer));
    hand_out(*buffer, size, options->kind, options->stream);
    return WH_OK;
}

static wh_status check_options(const wh_context *context, const wh_buffer_options *options)
{
    static const unsigned allowed_flags[] = {
        [WH_MEMORY_DEVICE] = WH_BUFFER_UNPOOLED,
        [WH_MEMORY_PINNED] = WH_BUFFER_UNPOOLED | WH_BUFFER_WRITE_COMBINED,
        [WH_MEMORY_MAPPED] = WH_BUFFER_UNPOOLED | WH_BUFFER_WRITE_COMBINED,
        [WH_MEMORY_MANAGED] = WH_BUFFER_UNPOOLED | WH_BUFFER_ATTACH_HOST};
    if ((unsigned)options->kind >= WHI_COUNT(allowed_flags))
        return whi_fail(WH_ERROR_VALUE, "cannot allocate memory of kind %d", (int)options->kind);
    if (options->flags & ~allowed_flags[options->kind])
        return whi_fail(WH_ERROR_VALUE, "the flags %#x do not apply to %s memory", options->flags,
                        kind_names[options->kind]);
    if ((options->kind == WH_MEMORY_MAPPED || options->kind == WH_MEMORY_MANAGED) &&
        !context->device->info.has_mapped_memory)
        return whi_fail(WH_ERROR_UNSUPPORTED, "%s has no %s memory", context->device->info.id,
                        kind_names[options->kind]);
    if (options->stream &&
        (options->kind != WH_MEMORY_DEVICE || options->stream->context != context))
        return whi_fail(WH_ERROR_VALUE,
                        "only device memory can name its stream, and only one of its own context");
    return WH_OK;
}

wh_status wh_buffer_create(wh_context *context, uint64_t size, const wh_buffer_options *given,
                           wh_buffer **buffer)
{
    WHI_REQUIRE(buffer);
    *buffer = NULL;
    WHI_REQUIRE(context);
    wh_buffer_options options;
    WHI_TRY(WHI_READ_OPTIONS(wh_buffer_options, &options, given));
    WHI_TRY(check_options(context, &options));
    WHI_TRY(whi_guard());
    if (size >= impossible_size)
        return refuse(context, size, options.kind, 0);
    /* A graph can be replayed on any stream. */
    if (options.stream && options.stream->capture)
        options.stream = NULL;
    return WHI_ACT(create(context, size, &options, buffer), WHI_ACT_ALLOCATE, .context = context,
                   .size = size, .made = buffer);
}

wh_status wh_buffer_create_pitched(wh_context *context, uint64_t row_bytes, uint64_t rows,
                                   const wh_buffer_options *options, wh_buffer **buffer,
                                   uint64_t *pitch)
{
    WHI_REQUIRE(buffer);
    *buffer = NULL;
    WHI_REQUIRE(context);
    WHI_REQUIRE(pitch);
    uint64_t aligned = whi_round_up(row_bytes, context->device->info.pitch_alignment), size = 0;
    if (aligned < row_bytes || __builtin_mul_overflow(aligned, rows, &size))
        return whi_fail(WH_ERROR_RANGE, "%" PRIu64 " rows of %" PRIu64 " bytes overflow 64 bits",
                        rows, row_bytes);
    WHI_TRY(wh_buffer_create(context, size, options, buffer));
    *pitch = aligned;
    WHI_ANNOUNCE(WHI_ACT_PITCH, .buffer = *buffer, .size = row_bytes, .pitch = aligned);
    return WH_OK;
}

static wh_status pin(wh_context *context, void *host, uint64_t size, wh_buffer **buffer)
{
    whi_blocking_begin();
    wh_status status =
        acquire(context, (whi_memory){0, host, size, WH_MEMORY_REGISTERED}, 0, buffer);
    whi_blocking_end();
    if (status == WH_OK)
        hand_out(*buffer, size, WH_MEMORY_REGISTERED, false);
    return status;
}

wh_status wh_buffer_register(wh_context *context, void *host, uint64_t size,
                             void (*dispose)(void *owner), void *owner, wh_buffer **buffer)
{
    WHI_REQUIRE(buffer);
    *buffer = NULL;
    WHI_REQUIRE(context);
    WHI_REQUIRE(host);
    if (!size || size >= impossible_size)
        return whi_fail(WH_ERROR_VALUE, "cannot register %" PRIu64 " bytes", size);
    WHI_TRY(whi_guard());
    WHI_TRY(WHI_ACT(pin(context, host, size, buffer), WHI_ACT_ALLOCATE, .context = context,
                    .size = size, .made = buffer));
    (*buffer)->dispose = dispose;
    (*buffer)->owner = owner;
    return WH_OK;
}
