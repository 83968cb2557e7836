#include "observe/check/race.h"

#include "base/util.h"
#include "observe/check/order.h"
#include "observe/check/work.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Beyond these, the oldest accesses that nobody has waited for are forgotten. */
enum { MOST_ENTRIES = 256 };
static const size_t least_allowance = 4 * WHI_MIB;

typedef struct entry {
    whi_access access; /* without a reference to its block */
    whi_deed deed;
} entry;

struct whi_history {
    unsigned count, capacity;
    entry entries[]; /* the oldest first */
};

void whi_history_free(whi_history *history)
{
    for (unsigned i = 0; history && i < history->count; i++)
        whi_byte_set_free(history->entries[i].access.bytes.set);
    free(history);
}

static const char *verb_of(const whi_access *access)
{
    static const char *const verbs[2][2] = {{"reads it", "writes it"},
                                            {"may read it", "may write it"}};
    return verbs[access->is_guess][access->writes];
}

static const char *doubt_about(const entry *first, const entry *second)
{
    if (first->access.is_guess || second->access.is_guess)
        return "only the cpu device sees what a kernel touches; a const parameter counts as a read";
    if (first->deed.has_atomics && second->deed.has_atomics)
        return "both kernels use atomics, and may be ordering each other with them";
    return whi_order_doubt(second->deed.is_held ? &second->deed : &first->deed);
}

static void report(const entry *a, const entry *b, uint64_t offset)
{
    const entry *first = a->deed.moment.tick < b->deed.moment.tick ? a : b;
    const entry *second = first == a ? b : a;
    const char *doubt = doubt_about(first, second);
    whi_finding finding = {"stream-race", !doubt, {first->deed.site, second->deed.site}};
    if (!whi_finding_open(&finding,
                          "nothing orders %s and %s, which meet at byte %" PRIu64 " of a buffer",
                          first->deed.name, second->deed.name, offset))
        return;
    whi_finding_deed(&finding, &first->deed, verb_of(&first->access));
    whi_finding_deed(&finding, &second->deed, verb_of(&second->access));
    whi_finding_block(&finding, a->access.block);
    whi_finding_close(&finding, doubt,
                      a->access.block->backend == WH_BACKEND_OPENCL
                          ? "make the second wait for the event of the first"
                          : "record an event after the first and make the second's stream wait for "
                            "it, or put both on one stream");
}

static bool conflict(const whi_access *a, const whi_access *b)
{
    return (a->writes || b->writes) && !(a->is_atomic && b->is_atomic);
}

/* Whether anything later that would race with `old` would race with `new` too. */
static bool supersedes(const whi_access *new, const whi_access *old)
{
    return new->writes >= old->writes &&new->is_atomic <= old->is_atomic &&new->is_guess <=
           old->is_guess &&whi_footprint_covers(&new->bytes, &old->bytes);
}

static void forget_oldest(whi_history *history)
{
    whi_byte_set_free(history->entries[0].access.bytes.set);
    memmove(history->entries, history->entries + 1, --history->count * sizeof(entry));
}

static bool make_room(whi_block *block, size_t weight)
{
    whi_history *history = block->history;
    while (history && history->count &&
           (history->count == MOST_ENTRIES || weight > least_allowance + block->size)) {
        weight -= history->entries[0].access.weight;
        forget_oldest(history);
    }
    if (history && history->count < history->capacity)
        return true;
    unsigned count = history ? history->count : 0, capacity = count ? 2 * count : 2;
    history = whi_check_need(realloc(history, sizeof *history + capacity * sizeof(entry)));
    if (!history)
        return false;
    *history = (whi_history){count, capacity};
    block->history = history;
    return true;
}

void whi_race_check(whi_access *access, const whi_deed *deed, const whi_clock *clock)
{
    whi_history *history = access->block->history;
    const entry new = {*access, *deed};
    size_t weight = access->weight;
    unsigned kept = 0;
    for (unsigned i = 0; history && i < history->count; i++) {
        entry *old = &history->entries[i];
        bool is_before = whi_clock_covers(clock, old->deed.moment);
        uint64_t offset = 0;
        if (!is_before && conflict(&old->access, access) &&
            whi_footprints_meet(&old->access.bytes, &access->bytes, &offset))
            report(old, &new, offset);
        if (is_before &&
            (whi_work_all_follows(old->deed.moment) || supersedes(access, &old->access))) {
            whi_byte_set_free(old->access.bytes.set);
        } else {
            weight += old->access.weight;
            if (kept++ != i)
                history->entries[kept - 1] = *old;
        }
    }
    if (history)
        history->count = kept;
    if (!make_room(access->block, weight))
        return;
    history = access->block->history;
    history->entries[history->count++] = new;
    access->bytes.set = NULL;
}
