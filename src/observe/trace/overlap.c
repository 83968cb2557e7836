#include "observe/trace/overlap.h"

#include "base/util.h"

#include <stdlib.h>
#include <string.h>

static void extend(whi_cover *cover, whi_interval run, bool is_late)
{
    uint64_t start = is_late ? run.start : whi_max(run.start, cover->reach);
    cover->length += whi_max(run.end, start) - start;
    cover->reach = is_late ? cover->reach : whi_max(cover->reach, run.end);
}

static void count(whi_overlap *self, const whi_spell *spell, bool is_late)
{
    bool is_kernel = spell->kind <= WHI_WORK_GRAPH, is_transfer = whi_work_is_transfer(spell->kind);
    extend(&self->anything, spell->run, is_late);
    if (!is_kernel && !is_transfer)
        return;
    extend(is_kernel ? &self->kernels : &self->transfers, spell->run, is_late);
    extend(&self->either, spell->run, is_late);
    self->turns += is_kernel && self->is_after_transfer;
    self->is_after_transfer = is_transfer && (spell->is_bulky || self->is_after_transfer);
}

static int compare_starts(const void *left, const void *right)
{
    const whi_spell *a = left, *b = right;
    return (a->run.start > b->run.start) - (a->run.start < b->run.start);
}

static void sweep(whi_overlap *self, size_t spells)
{
    if (self->is_unsorted)
        qsort(self->waiting, self->waiting_count, sizeof *self->waiting, compare_starts);
    self->is_unsorted = false;
    for (size_t i = 0; i < spells; i++) {
        count(self, &self->waiting[i], false);
        self->swept_to = self->waiting[i].run.start;
    }
    self->waiting_count -= spells;
    memmove(self->waiting, self->waiting + spells, self->waiting_count * sizeof *self->waiting);
}

void whi_overlap_add(whi_overlap *overlap, whi_spell spell)
{
    whi_interval run = spell.run;
    if (overlap->waiting_count == WHI_COUNT(overlap->waiting))
        sweep(overlap, overlap->waiting_count / 2);
    overlap->sum += run.end - run.start;
    if (run.start < overlap->swept_to) {
        overlap->late += run.end - run.start;
        count(overlap, &spell, true);
        return;
    }
    size_t at = overlap->waiting_count++;
    overlap->is_unsorted |= at && run.start < overlap->waiting[at - 1].run.start;
    overlap->waiting[at] = spell;
}

void whi_overlap_settle(whi_overlap *overlap)
{
    sweep(overlap, overlap->waiting_count);
}
