/* A cpu context that stages its copies as a GPU's does, and whose copies can be made to fail. */
#ifndef WHERRY_TESTS_STAGING_CPU_H
#define WHERRY_TESTS_STAGING_CPU_H

#include "core/context.h"

#include <stdlib.h>

static wh_context *context;
static whi_backend staging_cpu;
static atomic_int copies_before_failure;

static wh_status failing_copy(void *stream, const whi_copy *copy)
{
    if (--copies_before_failure == 0)
        return whi_fail(WH_ERROR_SYSTEM, "the bus is on fire");
    return whi_cpu_backend.copy(stream, copy);
}

static int open_context(void **state)
{
    (void)state;
    setenv("WHERRY_THREADS", "4", 1);
    if (wh_context_open("cpu", &context) != WH_OK)
        return 1;
    staging_cpu = whi_cpu_backend;
    context->device->info.shares_host_memory = false;
    staging_cpu.copy = failing_copy;
    context->backend = &staging_cpu;
    return 0;
}

static int close_context(void **state)
{
    (void)state;
    wh_context_release(context);
    return 0;
}

#endif
