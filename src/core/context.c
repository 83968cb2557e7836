#include "core/context.h"

#include "base/system.h"
#include "base/util.h"
#include "core/buffer.h"
#include "core/deferred.h"
#include "core/graph.h"

#include <stdlib.h>

/* Guards each device's pointer to its context. */
static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;

wh_status whi_context_wait(wh_context *context)
{
    whi_fence queued = {0};
    whi_order_lock();
    whi_fence_take(&queued, context, 0);
    uint64_t number = ++context->waits_begun;
    whi_order_unlock();

    bool polls_first = context->backend->waits_blindly && queued.count && whi_is_interruptible();
    wh_status status = polls_first ? whi_fence_spin(&queued) : WH_OK;
    if (status == WH_OK)
        status = context->backend->context_synchronize(context->native);
    if (status == WH_OK) {
        for (uint32_t i = 0; i < queued.count; i++)
            whi_timeline_reached(queued.points[i].timeline, queued.points[i].tick);
        whi_order_lock();
        context->waits_ended = whi_max(context->waits_ended, number);
        whi_order_unlock();
    }
    whi_fence_free(&queued);
    return status;
}

static void destroy(void *object)
{
    wh_context *context = object;
    whi_blocking_begin();
    pthread_mutex_lock(&open_lock);
    if (context->device->context == context)
        context->device->context = NULL;
    pthread_mutex_unlock(&open_lock);

    whi_stream_abandon_capture(&context->default_stream);
    whi_await_queued(context, 0);
    whi_reap(context);
    WHI_ANNOUNCE(WHI_ACT_STREAM_CLOSE, .stream = &context->default_stream);
    whi_buffers_trim(context);
    whi_staging_end(context);
    whi_timelines_end(context);
    context->backend->context_close(context->native);
    free(context);
    whi_blocking_end();
}

/* Other libraries in the process cannot ask a pool for memory back, so most is left to them. */
static wh_status set_pool_limits(wh_context *context, const wh_device_info *info)
{
    uint64_t device_mib = info->memory_bytes / WHI_MIB / (info->shares_host_memory ? 8 : 4);
    uint64_t pinned_mib = whi_min(whi_system_spare_memory() / 8, 4 * WHI_GIB) / WHI_MIB;
    WHI_TRY(whi_setting_number("WHERRY_POOL_MIB", 0, UINT32_MAX, &device_mib));
    WHI_TRY(whi_setting_number("WHERRY_PINNED_POOL_MIB", 0, UINT32_MAX, &pinned_mib));
    context->pools[WHI_POOL_DEVICE].limit_bytes = device_mib * WHI_MIB;
    context->pools[WHI_POOL_PINNED].limit_bytes = pinned_mib * WHI_MIB;
    return WH_OK;
}

wh_status whi_context_wrap(wh_device *device, void *native, void *default_stream,
                           wh_context **context)
{
    wh_context *self = calloc(1, sizeof *self);
    wh_status status = self ? set_pool_limits(self, &device->info) : whi_out_of_memory();
    if (status == WH_OK) {
        whi_object_init(&self->object, destroy);
        self->device = device;
        self->backend = device->backend;
        self->native = native;
        self->default_stream = (wh_stream){.object.owner = &self->object,
                                           .context = self,
                                           .device = device,
                                           .native = default_stream};
        status =
            whi_timeline_open(self, default_stream, true, false, &self->default_stream.timeline);
    }
    if (status != WH_OK) {
        device->backend->context_close(native);
        free(self);
        return status;
    }
    whi_staging_init(&self->staging);
    whi_guard_against_fork();
    *context = self;
    WHI_ANNOUNCE(WHI_ACT_STREAM_OPEN, .stream = &self->default_stream);
    return WH_OK;
}

static wh_status share_or_start(wh_device *device, wh_context **context)
{
    if (!device->context || !whi_try_retain(device->context)) {
        void *native = NULL, *default_stream = NULL;
        WHI_TRY(device->backend->context_open(device->info.index, &native, &default_stream));
        WHI_TRY(whi_context_wrap(device, native, default_stream, &device->context));
    }
    *context = device->context;
    return WH_OK;
}

static wh_status span_devices(wh_device *const *devices, size_t count, wh_context **context)
{
    for (size_t i = 0; i < count; i++)
        if (!devices[i] || devices[i]->info.backend != WH_BACKEND_OPENCL)
            return whi_fail(
                WH_ERROR_UNSUPPORTED,
                "only OpenCL devices can share a context: any other has one device, not %zu",
                count);
    return whi_opencl_context_create(devices, count, context);
}

wh_status wh_context_create(wh_device *const *devices, size_t count, wh_context **context)
{
    WHI_REQUIRE(context);
    *context = NULL;
    if (!devices || !count || !devices[0])
        return whi_fail(WH_ERROR_VALUE, "a context needs a device");
    WHI_TRY(whi_guard());
    whi_blocking_begin();
    pthread_mutex_lock(&open_lock);
    wh_status status =
        count == 1 ? share_or_start(devices[0], context) : span_devices(devices, count, context);
    pthread_mutex_unlock(&open_lock);
    whi_blocking_end();
    return status;
}

wh_status wh_context_open(const char *device_id, wh_context **context)
{
    WHI_REQUIRE(context);
    *context = NULL;
    wh_device *device = NULL;
    WHI_TRY(wh_device_find(device_id, &device));
    return wh_context_create(&device, 1, context);
}

wh_context *wh_context_retain(wh_context *context)
{
    return whi_retain(context);
}

void wh_context_release(wh_context *context)
{
    whi_release(context);
}

wh_device *wh_context_device(const wh_context *context)
{
    return context ? context->device : NULL;
}

wh_stream *wh_context_stream(wh_context *context)
{
    return context ? &context->default_stream : NULL;
}

wh_status wh_context_synchronize(wh_context *context)
{
    WHI_REQUIRE(context);
    WHI_TRY(whi_deferred_issue());
    WHI_TRY(WHI_ACT(whi_context_wait(context), WHI_ACT_AWAIT_CONTEXT, .context = context));
    whi_hurry_end();
    whi_reap(context);
    return WH_OK;
}

wh_status wh_context_await_host_writes(wh_context *context)
{
    WHI_REQUIRE(context);
    WHI_TRY(whi_guard());
    if (wh_is_hurried())
        return WH_OK;
    return WHI_ACT(context->has_host_writers
                       ? whi_await_queued_or_interrupt(context, WHI_FENCE_HOST_WRITES)
                       : WH_OK,
                   WHI_ACT_AWAIT_HOST_WRITES, .context = context);
}

wh_status wh_context_memory(wh_context *context, wh_memory_info *info)
{
    WHI_REQUIRE(context);
    WHI_REQUIRE(info);
    WHI_TRY(whi_deferred_issue());
    whi_reap(context);
    *info = (wh_memory_info){.total_bytes = context->device->info.memory_bytes,
                             .staging_bytes = context->staging.bytes};
    WHI_TRY(context->backend->memory_available(context->native, &info->free_bytes));
    whi_order_lock();
    info->used_bytes = context->used_bytes[WHI_POOL_DEVICE];
    info->cached_bytes = context->pools[WHI_POOL_DEVICE].cached_bytes;
    info->pinned_used_bytes = context->used_bytes[WHI_POOL_PINNED];
    info->pinned_cached_bytes = context->pools[WHI_POOL_PINNED].cached_bytes;
    whi_order_unlock();
    info->free_bytes = whi_min(info->free_bytes + info->cached_bytes, info->total_bytes);
    return WH_OK;
}

wh_status wh_context_trim(wh_context *context)
{
    WHI_REQUIRE(context);
    WHI_TRY(whi_deferred_issue());
    whi_buffers_trim(context);
    whi_reap(context);
    return WH_OK;
}
