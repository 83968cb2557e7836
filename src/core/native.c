#include "core/buffer.h"
#include "core/context.h"
#include "core/deferred.h"
#include "core/event.h"
#include "core/module.h"

#include <stdlib.h>
#include <wherry/opencl.h>

#define TOPIC(name) (1U << WH_NATIVE_##name)

static wh_status check_topic(const wh_device *device, wh_native_topic topic, unsigned allowed,
                             const char *function)
{
    if ((unsigned)topic > WH_NATIVE_KERNEL_ATTRIBUTE || !(allowed >> topic & 1))
        return whi_fail(WH_ERROR_VALUE, "%s does not take topic %d", function, (int)topic);
    if (!device->backend->native->device_get)
        return whi_fail(WH_ERROR_UNSUPPORTED, "%s has none of CUDA's attributes and settings",
                        device->info.id);
    return whi_guard();
}

static wh_status unsupported(const wh_context *context, const char *what)
{
    return whi_fail(WH_ERROR_UNSUPPORTED, "%s cannot %s", context->device->info.id, what);
}

wh_status wh_native_device_get(wh_device *device, wh_native_topic topic, int key, int64_t *value)
{
    WHI_REQUIRE(device);
    WHI_REQUIRE(value);
    WHI_TRY(check_topic(device, topic,
                        TOPIC(DEVICE_ATTRIBUTE) | TOPIC(DRIVER_VERSION) | TOPIC(PEER_ACCESS),
                        __func__));
    wh_device *peer = NULL;
    if (topic == WH_NATIVE_PEER_ACCESS)
        WHI_TRY(wh_device_get(device->info.backend, key, &peer));
    return device->backend->native->device_get(device->info.index, topic, key, value);
}

wh_status wh_native_context_get(wh_context *context, wh_native_topic topic, int key, int64_t *value)
{
    WHI_REQUIRE(context);
    WHI_REQUIRE(value);
    WHI_TRY(check_topic(context->device, topic, TOPIC(LIMIT) | TOPIC(CACHE_CONFIG), __func__));
    return context->backend->native->context_get(context->native, topic, key, value);
}

static wh_status set_peer_access(wh_context *context, int index, bool enabled)
{
    wh_device *peer = NULL;
    WHI_TRY(wh_device_get(context->device->info.backend, index, &peer));
    if (peer == context->device || index >= 64)
        return whi_fail(WH_ERROR_VALUE, "%s cannot be a peer of %s", peer->info.id,
                        context->device->info.id);
    uint64_t bit = (uint64_t)1 << index;
    if (enabled == ((context->peers & bit) != 0))
        return whi_fail(WH_ERROR_STATE, "peer access from %s to %s is already %s",
                        context->device->info.id, peer->info.id, enabled ? "on" : "off");
    WHI_TRY(context->backend->native->context_set(context->native, WH_NATIVE_PEER_ENABLED, index,
                                                  enabled));
    context->peers ^= bit;
    if (enabled) {
        peer->is_reached_by_peers = true;
        /* Its memory may have been handed out behind gates, which do not bind this context. */
        whi_await_queued(NULL, 0);
    }
    return WH_OK;
}

wh_status wh_native_context_set(wh_context *context, wh_native_topic topic, int key, int64_t value)
{
    WHI_REQUIRE(context);
    WHI_TRY(check_topic(context->device, topic,
                        TOPIC(LIMIT) | TOPIC(CACHE_CONFIG) | TOPIC(PEER_ENABLED) | TOPIC(PROFILER),
                        __func__));
    WHI_TRY(whi_deferred_issue());
    if (topic == WH_NATIVE_PEER_ENABLED)
        return set_peer_access(context, key, value != 0);
    wh_status status = context->backend->native->context_set(context->native, topic, key, value);
    if (status != WH_ERROR_MEMORY)
        return status;
    /* Stacks and the heap come out of device memory. */
    whi_buffers_trim(context);
    return context->backend->native->context_set(context->native, topic, key, value);
}

wh_status wh_native_kernel_get(wh_kernel *kernel, wh_native_topic topic, int key, int64_t *value)
{
    WHI_REQUIRE(kernel);
    WHI_REQUIRE(value);
    WHI_TRY(check_topic(kernel->module->context->device, topic,
                        TOPIC(KERNEL_ATTRIBUTE) | TOPIC(CACHE_CONFIG), __func__));
    return kernel->module->context->backend->native->kernel_get(kernel->native, topic, key, value);
}

wh_status wh_native_kernel_set(wh_kernel *kernel, wh_native_topic topic, int key, int64_t value)
{
    WHI_REQUIRE(kernel);
    WHI_TRY(check_topic(kernel->module->context->device, topic,
                        TOPIC(KERNEL_ATTRIBUTE) | TOPIC(CACHE_CONFIG), __func__));
    if (value < INT32_MIN || value > INT32_MAX)
        return whi_fail(WH_ERROR_RANGE, "%lld is too large for a kernel's setting",
                        (long long)value);
    if (topic == WH_NATIVE_KERNEL_ATTRIBUTE && key == WHI_KERNEL_MAX_DYNAMIC_SHARED)
        return wh_kernel_allow_shared(kernel, (uint32_t)value);
    return kernel->module->context->backend->native->kernel_set(kernel->native, topic, key, value);
}

wh_status wh_native_context_bind(wh_context *context, bool current)
{
    WHI_REQUIRE(context);
    WHI_TRY(whi_deferred_issue());
    const whi_native_backend *native = context->backend->native;
    return native->context_bind ? native->context_bind(context->native, current) : WH_OK;
}

uintptr_t wh_native_context(const wh_context *context)
{
    return context ? context->backend->native->handle(context->native) : 0;
}

uintptr_t wh_native_event(const wh_event *event)
{
    if (!event)
        return 0;
    const whi_native_backend *native = event->context->backend->native;
    return native->event_handle ? native->event_handle(event->native)
                                : native->handle(event->native);
}

static wh_status expose(wh_stream *stream)
{
    stream->is_exposed = true;
    WHI_ANNOUNCE(WHI_ACT_STREAM_EXPOSE, .stream = stream);
    /* A fence covers the default stream in any case. */
    if (stream != &stream->context->default_stream)
        stream->context->has_exposed_streams = true;
    WHI_TRY(whi_deferred_issue());
    return whi_timeline_prepare(stream->timeline);
}

wh_status wh_native_stream(wh_stream *stream, uintptr_t *handle)
{
    WHI_REQUIRE(stream);
    WHI_REQUIRE(handle);
    WHI_TRY(expose(stream));
    *handle = stream->context->backend->native->handle(stream->native);
    return WH_OK;
}

bool wh_native_stream_is_exposed(const wh_stream *stream)
{
    return stream && stream->is_exposed;
}

wh_status wh_native_stream_adopt(wh_context *context, uintptr_t handle, wh_stream **stream)
{
    /* That handle names another stream on each thread. CUDA orders all of those with the default
     * stream, which can therefore stand in for them. */
    enum { PER_THREAD_DEFAULT = 2 };
    WHI_REQUIRE(stream);
    *stream = NULL;
    WHI_REQUIRE(context);
    WHI_TRY(whi_guard());
    wh_stream *adopted = NULL;
    if (handle <= PER_THREAD_DEFAULT) {
        adopted = whi_retain(&context->default_stream);
    } else if (context->device->info.backend == WH_BACKEND_OPENCL) {
        WHI_TRY(wh_opencl_stream_adopt(context, (void *)handle, &adopted));
    } else if (context->backend->native->stream_adopt) {
        void *native = NULL;
        WHI_TRY(context->backend->native->stream_adopt(context->native, handle, &native));
        WHI_TRY(whi_stream_wrap(context, native, false, &adopted));
    } else {
        return unsupported(context, "adopt another library's stream");
    }
    wh_status status = expose(adopted);
    if (status == WH_OK)
        *stream = adopted;
    else
        whi_release(adopted);
    return status;
}

wh_status wh_native_buffer_attach(wh_buffer *buffer, wh_stream *stream, unsigned flags)
{
    WHI_REQUIRE(buffer);
    WHI_REQUIRE(stream);
    if (buffer->kind != WH_MEMORY_MANAGED || buffer->context != stream->context)
        return whi_fail(WH_ERROR_VALUE,
                        "only managed memory can be attached, and to a stream of its own device");
    WHI_TRY(whi_deferred_issue());
    if (stream->capture)
        return whi_fail(WH_ERROR_STATE, "a graph cannot capture the attaching of managed memory");
    const whi_native_backend *native = stream->context->backend->native;
    if (!native->memory_attach)
        return WH_OK;
    WHI_TRY(whi_timeline_prepare(stream->timeline));
    WHI_TRY(native->memory_attach(stream->native, buffer->memory.address, flags));
    whi_timeline_tick(stream->timeline);
    return WH_OK;
}

wh_status wh_native_buffer_export(wh_buffer *buffer, wh_ipc_handle *handle)
{
    WHI_REQUIRE(buffer);
    WHI_REQUIRE(handle);
    const wh_context *context = buffer->context;
    if (!context->backend->native->memory_export)
        return unsupported(context, "share memory with another process");
    uint64_t address = 0;
    WHI_TRY(wh_buffer_address(buffer, WH_EXPOSURE_PROCESS, &address));
    return context->backend->native->memory_export(context->native, address, handle);
}

/* Lives until the retirees are reaped, which the context waits for. */
typedef struct import {
    const wh_context *context;
    whi_memory memory;
} import;

static void close_import(void *data)
{
    import *self = data;
    self->context->backend->native->memory_unimport(self->context->native, &self->memory);
    free(self);
}

wh_status wh_native_buffer_import(wh_context *context, const wh_ipc_handle *handle,
                                  wh_buffer **buffer)
{
    WHI_REQUIRE(buffer);
    *buffer = NULL;
    WHI_REQUIRE(context);
    WHI_REQUIRE(handle);
    if (!context->backend->native->memory_import)
        return unsupported(context, "share memory with another process");
    WHI_TRY(whi_guard());
    import *self = calloc(1, sizeof *self);
    if (!self)
        return whi_out_of_memory();
    self->context = context;
    wh_status status =
        context->backend->native->memory_import(context->native, handle, &self->memory);
    if (status != WH_OK) {
        free(self);
        return status;
    }
    status = wh_buffer_wrap(context, self->memory.address, self->memory.size, close_import, self,
                            buffer);
    if (status != WH_OK)
        close_import(self);
    return status;
}

wh_status wh_native_event_export(wh_event *event, wh_ipc_handle *handle)
{
    WHI_REQUIRE(event);
    WHI_REQUIRE(handle);
    if (!event->context->backend->native->event_export)
        return unsupported(event->context, "share events with another process");
    if (!(event->flags & WH_EVENT_INTERPROCESS))
        return whi_fail(WH_ERROR_VALUE, "only an event made as interprocess can be exported");
    WHI_TRY(whi_guard());
    return event->context->backend->native->event_export(event->native, handle);
}

wh_status wh_native_event_import(wh_context *context, const wh_ipc_handle *handle, wh_event **event)
{
    WHI_REQUIRE(event);
    *event = NULL;
    WHI_REQUIRE(context);
    WHI_REQUIRE(handle);
    if (!context->backend->native->event_import)
        return unsupported(context, "share events with another process");
    WHI_TRY(whi_guard());
    void *native = NULL;
    WHI_TRY(context->backend->native->event_import(context->native, handle, &native));
    return whi_event_wrap(context, native, WH_EVENT_UNTIMED | WH_EVENT_INTERPROCESS, event);
}
