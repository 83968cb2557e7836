#include "backend/cpu/watch/probe.h"

#include "backend/cpu/watch/instrument.h"
#include "base/util.h"

#include <dlfcn.h>
#include <stdlib.h>

enum {
    /* With less stack than this, an overflow could strike while a lock is held. */
    LEAST_STACK_BYTES = 32 << 10,
    PAGE_BYTES = 4096
};

_Thread_local whi_probe *whi_own_probe;

/* Clearing a new one would take longer than a small launch. */
static struct {
    pthread_mutex_t lock;
    whi_probe *idle;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

static whi_probe *take_probe(void)
{
    pthread_mutex_lock(&pool.lock);
    whi_probe *probe = pool.idle;
    pool.idle = probe ? probe->next_idle : NULL;
    pthread_mutex_unlock(&pool.lock);
    return probe ? probe : calloc(1, sizeof *probe);
}

static uintptr_t stack_bottom(void)
{
    static _Thread_local void *bottom;
    pthread_attr_t attributes;
    size_t size;
    if (!bottom && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &bottom, &size);
        pthread_attr_destroy(&attributes);
    }
    return (uintptr_t)bottom;
}

void whi_probe_begin(whi_survey *survey, const whi_cpu_block *block, const whi_fibers *fibers,
                     const void *thread_locals, const void *frame)
{
    uintptr_t bottom = stack_bottom();
    whi_probe *probe = bottom ? take_probe() : NULL;
    if (!probe) {
        survey->has_gaps = true;
        return;
    }
    probe->survey = survey;
    probe->block = block;
    probe->fibers = fibers;
    probe->stack = (whi_stretch){bottom, (uintptr_t)frame};
    probe->thread_locals = (uintptr_t)thread_locals;
    whi_own_probe = probe;
}

static void hand_in(whi_trail *trail)
{
    if (trail->bits && !whi_byte_set_add_word(trail->bytes, trail->word, trail->bits))
        whi_own_probe->survey->has_gaps = true;
    trail->bits = 0;
}

void whi_probe_end(void)
{
    whi_probe *probe = whi_own_probe;
    if (!probe)
        return;
    for (; probe->used; probe->used = probe->used->next_used) {
        hand_in(probe->used);
        probe->used->key = 0;
    }
    probe->recent_count = 0;
    whi_own_probe = NULL;
    pthread_mutex_lock(&pool.lock);
    probe->next_idle = pool.idle;
    pool.idle = probe;
    pthread_mutex_unlock(&pool.lock);
}

void whi_probe_advance(whi_trail *trail, uint64_t offset, uint64_t size)
{
    hand_in(trail);
    trail->word = offset / 64;
    if (size <= 64 - offset % 64)
        trail->bits = UINT64_MAX >> (64 - size) << offset % 64;
    else if (!whi_byte_set_add(trail->bytes, offset, offset + size))
        whi_own_probe->survey->has_gaps = true;
}

whi_stretch whi_probe_variable(const whi_probe *probe, const whi_module_variable *variable)
{
    uintptr_t base = variable->storage == WHI_STORAGE_GLOBAL ? 0 : probe->thread_locals;
    whi_stretch place = {base + variable->place.start, base + variable->place.end};
    if (variable->storage == WHI_STORAGE_DYNAMIC_SHARED)
        place.end = place.start + probe->survey->launch->shared_bytes;
    return place;
}

static bool find_variable(const whi_probe *probe, uintptr_t address, whi_stretch *found)
{
    const whi_layout *layout = probe->survey->kernel->layout;
    for (size_t i = 0; i < layout->variable_count; i++) {
        *found = whi_probe_variable(probe, &layout->variables[i]);
        if (whi_stretch_holds(*found, address))
            return true;
    }
    return false;
}

/* Stacks, arguments, shared memory and the executor's own records. */
static bool find_private(const whi_probe *probe, uintptr_t address, whi_stretch *found)
{
    const whi_launch *launch = probe->survey->launch;
    const whi_fibers *fibers = probe->fibers;
    const whi_stretch places[] = {
        probe->stack, whi_stretch_of(probe->block, sizeof *probe->block),
        whi_stretch_of(launch->args, whi_round_up(launch->args_size, 16)),
        whi_stretch_of(fibers, fibers ? sizeof *fibers + fibers->count * sizeof *fibers->at : 0),
        whi_stretch_of(fibers ? fibers->stacks : NULL,
                       fibers ? fibers->count * whi_fiber_stride() : 0)};
    for (size_t i = 0; i < WHI_COUNT(places); i++)
        if (whi_stretch_holds(*found = places[i], address))
            return true;
    return address - probe->thread_locals < probe->survey->kernel->layout->thread_local_bytes &&
           find_variable(probe, address, found);
}

/* Literals and tables have no symbol, so all of the module is allowed but its variables' margins.
 */
static bool find_in_module(const whi_probe *probe, uintptr_t address, whi_stretch *found)
{
    const whi_layout *layout = probe->survey->kernel->layout;
    if (find_variable(probe, address, found))
        return true;
    *found = layout->image;
    for (size_t i = 0; i < layout->variable_count; i++) {
        const whi_module_variable *variable = &layout->variables[i];
        if (variable->storage != WHI_STORAGE_GLOBAL)
            continue;
        if (address < variable->place.start)
            found->end = whi_min(found->end, variable->place.start);
        else
            found->start = whi_max(found->start, variable->place.end + WHI_VARIABLE_MARGIN);
    }
    return found->start <= address;
}

/* For memory whose bounds are not known. */
static whi_stretch pages_at(uintptr_t address)
{
    uintptr_t page = address / PAGE_BYTES * PAGE_BYTES;
    return (whi_stretch){page, page + (uintptr_t)2 * PAGE_BYTES};
}

static bool find_elsewhere(const whi_probe *probe, uintptr_t address, whi_stretch *found)
{
    if (whi_stretch_holds(probe->survey->kernel->layout->image, address))
        return find_in_module(probe, address, found);
    if (whi_owned_find(address, found))
        return true;
    /* Another module's, the C library's or Wherry's own. */
    *found = pages_at(address);
    Dl_info library;
    return dladdr((const void *)address, &library);
}

whi_stretch whi_probe_stack_at(const whi_probe *probe, uintptr_t frame)
{
    if (!probe->fibers || whi_stretch_holds(probe->stack, frame))
        return probe->stack;
    uintptr_t bottom = frame - (frame - (uintptr_t)probe->fibers->stacks) % whi_fiber_stride();
    return (whi_stretch){bottom, bottom + whi_fiber_stride()};
}

static bool has_stack_to_spare(const whi_probe *probe)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return here - whi_probe_stack_at(probe, here).start >= LEAST_STACK_BYTES;
}

/* Finds what the access starts in, if the kernel may use that, and reports it if it strays. */
static bool find_shared_by_all(const whi_probe *probe, const whi_kernel_access *access,
                               const whi_trail *last, whi_stretch *found, whi_byte_set **bytes)
{
    whi_survey *survey = probe->survey;
    pthread_mutex_lock(&survey->lock);
    whi_region *region = whi_survey_region(survey, access->address);
    bool is_allowed = region && region->is_reachable && !region->extent.is_freed;
    if (is_allowed) {
        *found = (whi_stretch){region->extent.start, region->extent.end};
        *bytes = whi_survey_bytes(survey, region, access->how);
    } else {
        is_allowed = find_elsewhere(probe, access->address, found);
    }
    if ((!is_allowed || access->size > found->end - access->address) && !survey->has_gaps)
        whi_misstep_access(probe, access, region, last);
    if (!is_allowed && !region && whi_survey_is_foreign(survey, access->address)) {
        *found = pages_at(access->address); /* so that the kernel does not crawl */
        is_allowed = true;
    }
    pthread_mutex_unlock(&survey->lock);
    return is_allowed;
}

static bool find_recent(const whi_probe *probe, const whi_kernel_access *access, whi_trail *found)
{
    for (size_t i = 0; i < whi_min(probe->recent_count, WHI_PROBE_RECENTS); i++) {
        const whi_trail *recent = &probe->recents[i];
        uint64_t offset = access->address - recent->start;
        if (offset < recent->size && access->size <= recent->size - offset &&
            (!recent->bytes || recent->key == access->how)) {
            *found = *recent;
            return true;
        }
    }
    return false;
}

static bool find_anew(whi_probe *probe, const whi_kernel_access *access, const whi_trail *last,
                      whi_trail *found)
{
    whi_stretch place;
    whi_byte_set *bytes = NULL;
    if (!find_private(probe, access->address, &place) ||
        access->size > place.end - access->address) {
        if (!has_stack_to_spare(probe)) {
            probe->survey->has_gaps = true;
            return false;
        }
        if (!find_shared_by_all(probe, access, last, &place, &bytes))
            return false;
    }
    *found = (whi_trail){access->how, place.start, place.end - place.start, bytes};
    probe->recents[probe->recent_count++ % WHI_PROBE_RECENTS] = *found;
    return true;
}

void whi_probe_follow(whi_trail *trail, uintptr_t key, uintptr_t address, uint64_t size)
{
    whi_probe *probe = whi_own_probe;
    const whi_kernel_access access = {address, size, key % WHI_TOUCH_KINDS, key / WHI_TOUCH_KINDS};
    whi_trail found;
    if (!find_recent(probe, &access, &found) &&
        !find_anew(probe, &access, trail->key == key ? trail : NULL, &found))
        return;
    hand_in(trail);
    found.key = key;
    found.next_used = trail->key ? trail->next_used : probe->used;
    if (!trail->key)
        probe->used = trail;
    *trail = found;
    uint64_t offset = address - found.start;
    if (found.bytes)
        whi_probe_advance(trail, offset, whi_min(size, found.size - offset));
}

void whi_probe_note_texel(const void *texel, size_t size)
{
    whi_probe_note((uintptr_t)texel, size, WHI_TOUCH_READ, (uintptr_t)whi_probe_note_texel);
}
