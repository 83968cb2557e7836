#include "observe/trace/tally.h"

#include "base/hash.h"
#include "base/scan.h"
#include "base/util.h"

#include <stdlib.h>
#include <string.h>

#define WORDS(kind, category, call) {category, call},
static const char *const words[][2] = {WHI_WORKS(WORDS)};

const char *whi_work_category(whi_work kind)
{
    return words[kind][0];
}

const char *whi_work_call(whi_work kind)
{
    return words[kind][1];
}

static uint16_t *slot_for(whi_tally *tally, whi_series *wanted)
{
    wanted->key = whi_hash(wanted->name, strlen(wanted->name), wanted->site << 8 | wanted->kind);
    for (size_t at = wanted->key;; at++) {
        uint16_t *slot = &tally->slots[at % WHI_COUNT(tally->slots)];
        if (!*slot || tally->series[*slot - 1].key == wanted->key)
            return slot;
    }
}

whi_series *whi_tally_find(whi_tally *tally, whi_work kind, whi_site site, const char *name)
{
    whi_series wanted = {kind, site, name};
    uint16_t *slot = slot_for(tally, &wanted);
    if (*slot)
        return &tally->series[*slot - 1];
    wanted.name = tally->count < WHI_MOST_SERIES - WHI_COUNT(words) ? strdup(name) : NULL;
    if (!wanted.name) {
        tally->has_overflowed = true;
        wanted = (whi_series){kind, WHI_NO_SITE, "(others)"};
        slot = slot_for(tally, &wanted);
    }
    if (!*slot) {
        tally->series[tally->count++] = wanted;
        *slot = (uint16_t)tally->count;
    }
    return &tally->series[*slot - 1];
}

uint64_t whi_totals_time(whi_work kind, const whi_totals *totals)
{
    return whi_work_is_queued(kind) ? totals->device_time : totals->host_time;
}

static int compare_kinds(const whi_group *a, const whi_group *b)
{
    return (int)a->lead.kind - (int)b->lead.kind;
}

static int compare_sites(const void *left, const void *right)
{
    const whi_group *a = left, *b = right;
    return compare_kinds(a, b) ? compare_kinds(a, b) : (int)a->lead.site - (int)b->lead.site;
}

static int compare_names(const void *left, const void *right)
{
    const whi_group *a = left, *b = right;
    int order = compare_kinds(a, b) ? compare_kinds(a, b) : strcmp(a->lead.name, b->lead.name);
    /* Arrays' kernels all have the same few names, so their lines have to tell them apart. */
    return order || !whi_starts_with(a->lead.name, "wh_") ? order : compare_sites(a, b);
}

static void absorb(whi_group *sum, const whi_group *part)
{
#define ADD(name) sum->totals.name += part->totals.name;
    WHI_TOTALS(ADD)
    sum->members++;
    whi_work kind = sum->lead.kind;
    if (whi_totals_time(kind, &part->totals) > whi_totals_time(kind, &sum->lead.totals))
        sum->lead = part->lead;
}

size_t whi_tally_group(const whi_tally *tally, bool by_site, whi_group *groups)
{
    int (*compare)(const void *, const void *) = by_site ? compare_sites : compare_names;
    for (size_t i = 0; i < tally->count; i++)
        groups[i] = (whi_group){tally->series[i], tally->series[i].totals, 1};
    qsort(groups, tally->count, sizeof *groups, compare);
    size_t count = 0;
    for (size_t i = 0; i < tally->count; i++) {
        if (count && compare(&groups[count - 1], &groups[i]) == 0)
            absorb(&groups[count - 1], &groups[i]);
        else
            groups[count++] = groups[i];
    }
    return count;
}
