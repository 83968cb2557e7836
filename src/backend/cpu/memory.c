#include "backend/cpu/cpu.h"

#include "backend/cpu/watch/twin.h"
#include "backend/watch.h"
#include "base/util.h"

#include <stdlib.h>
#include <sys/mman.h>

/* A GPU forgives kernels that stray a little past either end of an allocation, and programs that
 * do so abound. The margins keep them from corrupting the heap. */
enum { SMALL_MARGIN = WHI_CPU_ALIGNMENT, MAPPED_MARGIN = 64 << 10, LEAST_MAPPED = 128 << 10 };

enum { STAGGER_SPAN = 4096 }; /* no page is smaller */

static bool is_mapped(const whi_memory *memory)
{
    return memory->size >= LEAST_MAPPED;
}

static size_t extent_of(const whi_memory *memory, size_t margin)
{
    return whi_round_up(memory->size, WHI_CPU_ALIGNMENT) + 2 * margin;
}

static bool allocate_twins(whi_memory *memory)
{
    whi_twins twins;
    if (!whi_cpu_instruments ||
        (memory->kind != WH_MEMORY_PINNED && memory->kind != WH_MEMORY_MAPPED) ||
        !whi_twins_map(extent_of(memory, MAPPED_MARGIN), &twins))
        return false;
    memory->address = (uintptr_t)twins.device + MAPPED_MARGIN;
    memory->host = twins.host + MAPPED_MARGIN;
    return true;
}

static char *map(size_t extent)
{
    char *start = mmap(NULL, extent, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    madvise(start, extent, MADV_HUGEPAGE);
    return start;
}

/* A core mistakes a load for one of a recent store's if their addresses end alike, which can slow a
 * stencil several times over. So large allocations start at different places in a page. */
static size_t next_stagger(const whi_memory *memory)
{
    static atomic_size_t count;
    bool staggers = is_mapped(memory) && memory->kind == WH_MEMORY_DEVICE;
    return staggers ? count++ * 3 * WHI_CPU_ALIGNMENT % STAGGER_SPAN : 0;
}

static bool allocate(whi_memory *memory)
{
    size_t margin = is_mapped(memory) ? MAPPED_MARGIN : SMALL_MARGIN;
    size_t extent = extent_of(memory, margin);
    char *start = is_mapped(memory) ? map(extent) : aligned_alloc(WHI_CPU_ALIGNMENT, extent);
    if (!start)
        return false;
    memory->address = (uintptr_t)start + margin + next_stagger(memory);
    if (memory->kind != WH_MEMORY_DEVICE)
        memory->host = start + margin;
    return true;
}

static bool counts_as_device_memory(const whi_memory *memory)
{
    return memory->kind == WH_MEMORY_DEVICE || memory->kind == WH_MEMORY_MANAGED;
}

wh_status whi_cpu_memory_available(void *context, uint64_t *free_bytes)
{
    uint64_t total = whi_cpu_memory_total();
    *free_bytes = total - whi_min(total, ((whi_cpu_context *)context)->allocated);
    return WH_OK;
}

wh_status whi_cpu_memory_acquire(void *context, unsigned flags, whi_memory *memory)
{
    (void)flags;
    if (memory->kind == WH_MEMORY_REGISTERED) {
        memory->address = (uintptr_t)memory->host;
        return WH_OK;
    }
    /* The system would promise more than it has, and kill the process when that is touched. */
    whi_cpu_context *self = context;
    uint64_t counted = counts_as_device_memory(memory) ? memory->size : 0;
    uint64_t others = atomic_fetch_add(&self->allocated, counted);
    if (others + memory->size <= whi_cpu_memory_total() &&
        (allocate_twins(memory) || allocate(memory)))
        return WH_OK;
    self->allocated -= counted;
    return whi_fail(WH_ERROR_MEMORY, "cannot allocate memory: out of memory");
}

void whi_cpu_memory_release(void *context, const whi_memory *memory)
{
    if (memory->kind == WH_MEMORY_REGISTERED)
        return;
    char *first = (char *)(uintptr_t)memory->address, *host = memory->host;
    size_t mapped_extent = extent_of(memory, MAPPED_MARGIN);
    if (host && host != first)
        whi_twins_unmap((whi_twins){first - MAPPED_MARGIN, host - MAPPED_MARGIN, mapped_extent});
    else if (is_mapped(memory))
        munmap(first - memory->address % STAGGER_SPAN - MAPPED_MARGIN, mapped_extent);
    else
        free(first - SMALL_MARGIN);
    if (counts_as_device_memory(memory))
        ((whi_cpu_context *)context)->allocated -= memory->size;
}
