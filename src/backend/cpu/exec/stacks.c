#include "backend/cpu/exec/fiber.h"
#include "base/util.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* CUDA allows a thread 512 KiB. Only the pages that are touched take memory. */
    STACK_BYTES = 576 << 10,
    /* Stacks that all began at one offset in a page would fight over a few sets of the cache. */
    STAGGER_BYTES = 320,
    /* With its guard page a stack takes two of the 65,530 mappings that Linux gives a process. */
    MOST_STACKS = 20 << 10
};

static struct {
    pthread_mutex_t lock;
    whi_fibers *idle;
    uint32_t stacks;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

size_t whi_fiber_stride(void)
{
    return STACK_BYTES + (size_t)getpagesize();
}

static void destroy(whi_fibers *fibers)
{
    if (fibers->stacks != MAP_FAILED)
        munmap(fibers->stacks, fibers->capacity * whi_fiber_stride());
    free(fibers->contexts);
    free(fibers);
}

static wh_status create(uint32_t capacity, whi_fibers **created)
{
    whi_fibers *fibers = calloc(1, sizeof *fibers + capacity * sizeof *fibers->at);
    if (!fibers)
        return whi_out_of_memory();
    fibers->capacity = capacity;
    fibers->stacks = mmap(NULL, capacity * whi_fiber_stride(), PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    bool is_made = fibers->stacks != MAP_FAILED;
    for (uint32_t i = 0; is_made && i < capacity; i++)
        is_made = mprotect(fibers->stacks + i * whi_fiber_stride(), (size_t)getpagesize(),
                           PROT_NONE) == 0;
    if (!is_made) {
        int error = errno;
        destroy(fibers);
        return whi_fail(WH_ERROR_MEMORY, "cannot map stacks for %u threads: %s", capacity,
                        strerror(error));
    }
    *created = fibers;
    return WH_OK;
}

/* Takes an idle set that is large enough, or else leave to make one in place of a smaller. */
static bool claim(uint32_t capacity, bool optional, whi_fibers **claimed)
{
    pthread_mutex_lock(&pool.lock);
    whi_fibers **link = &pool.idle;
    while (*link && (*link)->capacity < capacity)
        link = &(*link)->next_idle;
    *claimed = *link;
    if (*link)
        *link = (*link)->next_idle;
    for (bool first = true;
         !*claimed && pool.idle && (first || pool.stacks + capacity > MOST_STACKS); first = false) {
        whi_fibers *smaller = pool.idle;
        pool.idle = smaller->next_idle;
        pool.stacks -= smaller->capacity;
        destroy(smaller);
    }
    bool is_allowed = *claimed || !optional || pool.stacks + capacity <= MOST_STACKS;
    if (is_allowed && !*claimed)
        pool.stacks += capacity;
    pthread_mutex_unlock(&pool.lock);
    return is_allowed;
}

static void start_portable(whi_cpu_fiber *fiber, ucontext_t *context, char *top, size_t size,
                           void (*main)(void))
{
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = top - size, .ss_size = size};
    context->uc_link = NULL;
    makecontext(context, main, 0);
    context->uc_stack = (stack_t){0}; /* or AddressSanitizer clears its shadow at every switch */
    fiber->stack = context;
}

static wh_status prepare(whi_fibers *fibers, const whi_cpu_kernel *kernel, whi_cpu_block *block)
{
    if (kernel->portable_fibers && !fibers->contexts)
        fibers->contexts = calloc(fibers->capacity + 1, sizeof *fibers->contexts);
    if (kernel->portable_fibers && !fibers->contexts)
        return whi_out_of_memory();
    fibers->knows_barriers = kernel->layout;
    fibers->resume = kernel->entry->resume;
    fibers->scheduler.block = block;
    fibers->scheduler.stack = kernel->portable_fibers ? &fibers->contexts[fibers->capacity] : NULL;

    const size_t step = whi_fiber_stride();
    for (uint32_t i = 0, x = 0, y = 0, z = 0; i < fibers->count; i++) {
        whi_cpu_fiber *fiber = &fibers->at[i];
        size_t stagger = i * STAGGER_BYTES % 4096;
        char *top = fibers->stacks + (i + 1) * step - stagger;
        fiber->stack = top - sizeof(void *); /* as it is after a call */
        fiber->resume_at = kernel->entry->fiber_main;
        fiber->block = block;
        fiber->index[0] = x;
        fiber->index[1] = y;
        fiber->index[2] = z;
        fiber->lane_bit = 1U << i % WHI_CPU_LANES;
        fiber->depth = 0;
        if (kernel->portable_fibers)
            start_portable(fiber, &fibers->contexts[i], top, STACK_BYTES - stagger,
                           kernel->entry->fiber_main);
        x = x + 1 < block->size[0] ? x + 1 : 0;
        y = x ? y : y + 1 < block->size[1] ? y + 1 : 0;
        z += !x && !y;
    }
    return WH_OK;
}

wh_status whi_fibers_take(const whi_cpu_kernel *kernel, whi_cpu_block *block, bool optional,
                          whi_fibers **fibers)
{
    uint32_t count = block->size[0] * block->size[1] * block->size[2], capacity = WHI_CPU_LANES;
    while (capacity < count)
        capacity *= 2;
    whi_fibers *taken = NULL;
    if (!claim(capacity, optional, &taken))
        return whi_fail(WH_ERROR_MEMORY, "the process has all the stacks that it may have");
    wh_status status = taken ? WH_OK : create(capacity, &taken);
    if (status != WH_OK) {
        pthread_mutex_lock(&pool.lock);
        pool.stacks -= capacity;
        pthread_mutex_unlock(&pool.lock);
        return status;
    }
    taken->count = count;
    status = prepare(taken, kernel, block);
    if (status == WH_OK)
        *fibers = taken;
    else
        whi_fibers_give_back(taken);
    return status;
}

void whi_fibers_give_back(whi_fibers *fibers)
{
    pthread_mutex_lock(&pool.lock);
    fibers->next_idle = pool.idle;
    pool.idle = fibers;
    pthread_mutex_unlock(&pool.lock);
}
