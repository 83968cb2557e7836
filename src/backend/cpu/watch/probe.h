/* Follows the blocks that one processor runs of a watched launch. */
#ifndef WHI_BACKEND_CPU_WATCH_PROBE_H
#define WHI_BACKEND_CPU_WATCH_PROBE_H

#include "backend/cpu/exec/fiber.h"
#include "backend/cpu/watch/survey.h"

enum { WHI_PROBE_TRAILS = 1024, WHI_PROBE_RECENTS = 16 };

/* An instruction nearly always goes back to the memory that it touched last. So each remembers
 * that, and gathers the bytes of one word of the footprint before it hands them in. */
typedef struct whi_trail {
    uintptr_t key; /* the instruction, and how it touches */
    uintptr_t start, size;
    whi_byte_set *bytes; /* NULL for memory that is in no buffer */
    uint64_t word, bits;
    struct whi_trail *next_used;
} whi_trail;

typedef struct whi_probe {
    struct whi_probe *next_idle;
    whi_survey *survey;
    const whi_cpu_block *block;
    const whi_fibers *fibers; /* or NULL */
    whi_stretch stack;
    uintptr_t thread_locals;
    /* Spare the survey's lock when an instruction goes to and fro. Their key is how they touch. */
    whi_trail recents[WHI_PROBE_RECENTS];
    uint64_t recent_count;
    whi_trail *used; /* those of the trails that have a key */
    whi_trail trails[WHI_PROBE_TRAILS];
} whi_probe;

typedef struct whi_kernel_access {
    uintptr_t address;
    uint64_t size;
    whi_touch how;
    uintptr_t code; /* where its hook returns to */
} whi_kernel_access;

extern _Thread_local whi_probe *whi_own_probe;

/* Between these, what the calling thread's kernels touch goes into the survey. `frame` lies above
 * them on the stack. */
void whi_probe_begin(whi_survey *survey, const whi_cpu_block *block, const whi_fibers *fibers,
                     const void *thread_locals, const void *frame);
void whi_probe_end(void);

/* The rest of whi_probe_note: for other memory than last time, and for another word. */
void whi_probe_follow(whi_trail *trail, uintptr_t key, uintptr_t address, uint64_t size);
void whi_probe_advance(whi_trail *trail, uint64_t offset, uint64_t size);

__attribute__((always_inline)) static inline void whi_probe_note(uintptr_t address, uint64_t size,
                                                                 whi_touch how, uintptr_t code)
{
    whi_probe *probe = whi_own_probe;
    if (!probe || !size)
        return;
    whi_trail *trail = &probe->trails[(code + how) % WHI_PROBE_TRAILS];
    uint64_t key = code * WHI_TOUCH_KINDS + how, offset = address - trail->start;
    if (trail->key != key || offset >= trail->size || size > trail->size - offset)
        whi_probe_follow(trail, key, address, size);
    else if (!trail->bytes)
        return;
    else if (offset / 64 == trail->word && offset % 64 + size <= 64)
        trail->bits |= UINT64_MAX >> (64 - size) << offset % 64;
    else
        whi_probe_advance(trail, offset, size);
}

void whi_probe_note_texel(const void *texel, size_t size);

/* The stack, of the thread or of a fiber, that holds one of the kernel's frames. */
whi_stretch whi_probe_stack_at(const whi_probe *probe, uintptr_t frame);

/* Where a variable of the module is for this processor, with the size that this launch has. */
whi_stretch whi_probe_variable(const whi_probe *probe, const whi_module_variable *variable);

/* misstep.c */

/* Reports an access that is not wholly inside memory that the kernel may use. `landing` is the
 * buffer that it starts in, or NULL, and `last` the instruction's trail. Needs the survey's lock.
 */
void whi_misstep_access(const whi_probe *probe, const whi_kernel_access *access,
                        const whi_region *landing, const whi_trail *last);

/* Reports two threads of the calling processor's block that wait at different barriers. */
void whi_misstep_barrier(const whi_cpu_fiber *one, const whi_cpu_fiber *other);

#endif
