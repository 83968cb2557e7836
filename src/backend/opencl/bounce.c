/* A context's pinned page, for small blocking copies. A copy through it that does not block, and a
 * wait for that, are quicker on a GPU than the driver's blocking call. The wait can be interrupted
 * too, since the driver never sees the caller's memory. */
#include "backend/opencl/opencl.h"

static bool is_free(whi_cl_bounce *self)
{
    bool done = true;
    if (whi_cl_event_status(self->abandoned, &done) == WH_OK && !done)
        return false;
    if (self->abandoned)
        whi_cl.event_release(self->abandoned);
    self->abandoned = NULL;
    return true;
}

void *whi_cl_bounce_claim(whi_cl_context *context)
{
    whi_cl_bounce *self = &context->bounce;
    if (atomic_exchange(&self->is_claimed, true))
        return NULL;
    whi_memory memory = {.size = WHI_CL_BOUNCE_BYTES, .kind = WH_MEMORY_PINNED};
    if (!self->memory.host && whi_cl_memory_acquire(context, 0, &memory) == WH_OK)
        self->memory = memory;
    if (self->memory.host && is_free(self))
        return self->memory.host;
    self->is_claimed = false;
    return NULL;
}

void whi_cl_bounce_release(whi_cl_context *context, cl_event abandoned)
{
    if (abandoned)
        whi_cl.event_retain(abandoned);
    context->bounce.abandoned = abandoned;
    context->bounce.is_claimed = false;
}

void whi_cl_bounce_end(whi_cl_context *context)
{
    if (context->bounce.memory.host && is_free(&context->bounce))
        whi_cl_memory_release(context, &context->bounce.memory);
}
