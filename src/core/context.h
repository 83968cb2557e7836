#ifndef WHI_CORE_CONTEXT_H
#define WHI_CORE_CONTEXT_H

#include "core/device.h"
#include "core/fence.h"
#include "core/pool.h"
#include "core/staging.h"
#include "core/stream.h"

typedef enum whi_pool_kind { WHI_POOL_DEVICE, WHI_POOL_PINNED, WHI_POOL_KINDS } whi_pool_kind;

struct wh_context {
    whi_object object;
    wh_device *device;
    const whi_backend *backend;
    void *native;
    wh_stream default_stream;
    whi_staging staging;

    atomic_bool has_host_writers; /* or has had: operations that may write host memory */
    atomic_bool has_exposed_streams;
    atomic_bool has_joined_streams;       /* or has had */
    _Atomic uint64_t after_unseen_upload; /* the default stream's tick; see copy.c */
    atomic_bool has_independent_streams;  /* or has had: streams that do not join the default */
    _Atomic uint64_t peers; /* a bit for each device whose memory its kernels may use */
    /* The numbers of the last wait for the whole context to start, and of the last to succeed. */
    _Atomic uint64_t waits_begun, waits_ended;

    /* Guarded by the order lock. */
    whi_pool pools[WHI_POOL_KINDS];
    uint64_t used_bytes[WHI_POOL_KINDS];
    whi_retiree *oldest_retiree, *newest_retiree;
};

/* Makes a context around a back end's one, and takes that over even if it fails. */
WH_MUST_USE wh_status whi_context_wrap(wh_device *device, void *native, void *default_stream,
                                       wh_context **context);

/* opencl.c: a context of several devices, and a stream on one of those. */
WH_MUST_USE wh_status whi_opencl_context_create(wh_device *const *devices, size_t count,
                                                wh_context **context);
WH_MUST_USE wh_status whi_opencl_stream_create(wh_context *context, const wh_device *device,
                                               wh_stream **stream);

/* wh_context_synchronize without its checks, and without issuing deferred work. */
WH_MUST_USE wh_status whi_context_wait(wh_context *context);

/* For a query that has found work done: reports a fault that the back end's queries keep quiet
 * about. */
static inline WH_MUST_USE wh_status whi_context_take_fault(const wh_context *context)
{
    return context->backend->fault_take ? context->backend->fault_take(context->native) : WH_OK;
}

#endif
