/* Hears from the cpu device what a launch touches, and what it does wrong. */
#include "base/hash.h"
#include "observe/check/order.h"
#include "observe/check/quotation.h"
#include "observe/check/work.h"

#include <string.h>

static const whi_block *named_block(const whi_work *work, uint64_t address, uint64_t *start)
{
    for (unsigned i = 0; i < work->count; i++) {
        const whi_block *block = work->accesses[i].block;
        *start = block->memory.address;
        if (address - *start < block->size)
            return block;
    }
    return NULL;
}

static bool describe(const whi_work *work, uint64_t address, whi_extent *extent)
{
    uint64_t start = 0, tick = work->deed.moment.tick;
    const whi_block *block = named_block(work, address, &start);
    if (!block) {
        whi_spot spot = whi_block_find(address);
        block = spot.block;
        start = address - spot.offset;
    }
    if (!block || block->is_vague || block->is_returned)
        return false;
    /* A later buffer may stand where the launch's own stood, which had another size. */
    bool is_later = block->born >= tick;
    *extent = (whi_extent){.start = start,
                           .end = start + (is_later ? block->memory.size : block->size),
                           .is_freed = !block->buffer && block->died < tick,
                           .is_private = !is_later && !block->memory.host &&
                                         whi_block_exposure(block) == WH_EXPOSURE_NONE,
                           .owner = (void *)block};
    return address < extent->end;
}

static bool find(whi_watch *watch, uint64_t address, whi_extent *extent)
{
    if (!whi_check_enter())
        return false;
    whi_work *work = (whi_work *)watch;
    bool found = describe(work, address, extent);
    /* A guess keeps the block for as long as the launch may name it. */
    if (found && !named_block(work, address, &(uint64_t){0}))
        whi_work_add(work, (whi_access){extent->owner, .is_guess = true});
    whi_check_leave();
    return found;
}

static void add_kernel_line(whi_finding *finding, const char *source, const whi_kernel_line *line)
{
    if (!line->number)
        return;
    whi_text place = {0};
    if (!line->text || !whi_quotation_find(source, line->number, finding->sites[0], &place))
        whi_text_printf(&place, "%s:%u", line->file, line->number);
    whi_finding_at(finding, whi_text_string(&place), "%s", line->text ? line->text : "here");
    whi_text_free(&place);
}

static void report(const whi_work *work, const whi_misstep *misstep)
{
    static const char *const kinds[] = {[WHI_MISSTEP_OUT_OF_BOUNDS] = "out-of-bounds",
                                        [WHI_MISSTEP_USE_AFTER_FREE] = "use-after-free",
                                        [WHI_MISSTEP_BARRIER] = "barrier",
                                        [WHI_MISSTEP_UNSEEN] = "unchecked"};
    const char *code = misstep->lines[0].text ? misstep->lines[0].text : work->deed.name;
    whi_finding finding = {kinds[misstep->kind],
                           !misstep->doubt,
                           {work->deed.site},
                           whi_hash(code, strlen(code), misstep->lines[0].number)};
    if ((work->is_stale && misstep->kind == WHI_MISSTEP_USE_AFTER_FREE) ||
        !whi_finding_open(&finding, "%s", misstep->what))
        return;
    add_kernel_line(&finding, misstep->source, &misstep->lines[0]);
    add_kernel_line(&finding, misstep->source, &misstep->lines[1]);
    whi_finding_deed(&finding, &work->deed, "is launched");
    if (misstep->buffer)
        whi_finding_block(&finding, misstep->buffer->owner);
    whi_finding_close(&finding, misstep->doubt, misstep->fix);
}

static void misstep(whi_watch *watch, const whi_misstep *misstep)
{
    if (!whi_check_enter())
        return;
    report((whi_work *)watch, misstep);
    whi_check_leave();
}

static void add_touch(whi_work *work, whi_block *block, whi_touch how, whi_byte_set *bytes)
{
    uint64_t start = whi_byte_set_find(bytes, 0, block->size, true);
    uint64_t end = whi_byte_set_find(bytes, start, block->size, false);
    whi_access access = {block,
                         {start, end},
                         .writes = whi_touch_writes(how),
                         .is_atomic = how >= WHI_TOUCH_ATOMIC_READ,
                         .is_update = how == WHI_TOUCH_ATOMIC_UPDATE};
    if (whi_byte_set_find(bytes, end, block->size, true) < block->size) {
        access.bytes = (whi_footprint){start, block->size, .set = bytes};
        access.weight = whi_byte_set_compact(bytes);
    } else {
        whi_byte_set_free(bytes);
    }
    whi_work_add(work, access);
    work->deed.has_atomics |= access.is_atomic;
    if (access.is_atomic && access.writes && block->memory.host)
        whi_host_may_learn(&work->clock);
}

static void touch(whi_watch *watch, const whi_extent *buffer, whi_touch how, whi_byte_set *bytes)
{
    if (!whi_check_enter()) {
        whi_byte_set_free(bytes);
        return;
    }
    whi_work *work = (whi_work *)watch;
    whi_block *block = buffer->owner;
    /* A later buffer may have been found through a pointer in memory, or not be the one at all. */
    if (block->born < work->deed.moment.tick) {
        add_touch(work, block, how, bytes);
    } else {
        block->is_defined = true;
        whi_byte_set_free(bytes);
    }
    whi_check_leave();
}

static void end(whi_watch *watch, bool is_exact)
{
    if (!whi_check_enter())
        return;
    whi_work *work = (whi_work *)watch;
    work->is_running = false;
    work->is_exact = is_exact;
    whi_work_settle(false);
    whi_check_leave();
}

const whi_watch whi_kernel_watch = {find, misstep, touch, end};
