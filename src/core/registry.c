#include "core/buffer.h"

#include <inttypes.h>
#include <pthread.h>
#include <search.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static void *spans;

/* Spans that overlap are equal. */
static int compare(const void *left, const void *right)
{
    const whi_span *a = left, *b = right;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

static wh_status file(whi_span *span, wh_buffer *buffer, uint64_t start)
{
    *span = (whi_span){start, start + buffer->memory.size};
    whi_span **found = tsearch(span, &spans, compare);
    if (!found)
        return whi_out_of_memory();
    if (*found != span)
        return whi_fail(WH_ERROR_STATE, "the memory at %#" PRIx64 " is already part of a buffer",
                        start);
    span->buffer = buffer;
    return WH_OK;
}

wh_status whi_registry_add(wh_buffer *buffer)
{
    uint64_t host = (uintptr_t)buffer->memory.host;
    pthread_rwlock_wrlock(&lock);
    wh_status status = file(&buffer->spans[0], buffer, buffer->memory.address);
    if (status == WH_OK && host && host != buffer->memory.address)
        status = file(&buffer->spans[1], buffer, host);
    pthread_rwlock_unlock(&lock);
    if (status != WH_OK)
        whi_registry_remove(buffer);
    return status;
}

void whi_registry_remove(wh_buffer *buffer)
{
    pthread_rwlock_wrlock(&lock);
    for (whi_span *span = buffer->spans; span < buffer->spans + 2; span++) {
        if (span->buffer)
            tdelete(span, &spans, compare);
        span->buffer = NULL;
    }
    pthread_rwlock_unlock(&lock);
}

whi_lookup whi_registry_find(uint64_t address, wh_ptr *place)
{
    whi_lookup result = WHI_LOOKUP_UNKNOWN;
    pthread_rwlock_rdlock(&lock);
    whi_span **found = tfind(&(whi_span){address, address + 1}, &spans, compare);
    if (found)
        result = whi_try_retain((*found)->buffer) ? WHI_LOOKUP_LIVE : WHI_LOOKUP_FREED;
    *place = result == WHI_LOOKUP_LIVE ? wh_at((*found)->buffer, address - (*found)->start)
                                       : wh_address(0);
    if (result == WHI_LOOKUP_FREED && (*found)->buffer->was_passed_over) {
        result = WHI_LOOKUP_PASSED_OVER;
        place->offset = (*found)->end - address;
    }
    pthread_rwlock_unlock(&lock);
    return result;
}
