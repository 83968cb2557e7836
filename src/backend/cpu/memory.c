#include "backend/cpu/cpu.h"

#include "backend/watch.h"
#include "base/util.h"

#include <stdlib.h>
#include <sys/mman.h>

/* A GPU forgives kernels that stray a little past either end of an allocation, and programs that
 * do so abound. The margins keep them from corrupting the heap. */
enum { SMALL_MARGIN = WHI_CPU_ALIGNMENT, MAPPED_MARGIN = 64 << 10, LEAST_MAPPED = 128 << 10 };

/* Under the checker the host gets a second mapping, which can be protected from it alone. */
static bool wants_two_views(const whi_memory *memory)
{
    return whi_cpu_instruments &&
           (memory->kind == WH_MEMORY_PINNED || memory->kind == WH_MEMORY_MAPPED);
}

static bool is_mapped(const whi_memory *memory)
{
    return memory->size >= LEAST_MAPPED || wants_two_views(memory);
}

static size_t margin_of(const whi_memory *memory)
{
    return is_mapped(memory) ? MAPPED_MARGIN : SMALL_MARGIN;
}

static size_t extent_of(const whi_memory *memory)
{
    return whi_round_up(memory->size, WHI_CPU_ALIGNMENT) + 2 * margin_of(memory);
}

static char *allocate(const whi_memory *memory)
{
    size_t extent = extent_of(memory);
    if (!is_mapped(memory))
        return aligned_alloc(WHI_CPU_ALIGNMENT, extent);
    int sharing = wants_two_views(memory) ? MAP_SHARED : MAP_PRIVATE;
    char *start = mmap(NULL, extent, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    madvise(start, extent, MADV_HUGEPAGE);
    return start;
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
    char *start = others + memory->size <= whi_cpu_memory_total() ? allocate(memory) : NULL;
    if (!start) {
        self->allocated -= counted;
        return whi_fail(WH_ERROR_MEMORY, "cannot allocate memory: out of memory");
    }
    memory->address = (uintptr_t)start + margin_of(memory);
    char *second =
        wants_two_views(memory) ? mremap(start, 0, extent_of(memory), MREMAP_MAYMOVE) : MAP_FAILED;
    if (memory->kind != WH_MEMORY_DEVICE)
        memory->host = (second != MAP_FAILED ? second : start) + margin_of(memory);
    return WH_OK;
}

void whi_cpu_memory_release(void *context, const whi_memory *memory)
{
    if (memory->kind == WH_MEMORY_REGISTERED)
        return;
    char *start = (char *)(uintptr_t)memory->address - margin_of(memory);
    if (memory->host && (uintptr_t)memory->host != memory->address)
        munmap((char *)memory->host - margin_of(memory), extent_of(memory));
    if (is_mapped(memory))
        munmap(start, extent_of(memory));
    else
        free(start);
    if (counts_as_device_memory(memory))
        ((whi_cpu_context *)context)->allocated -= memory->size;
}
