#include "backend/cpu/watch/owned.h"

#include "backend/watch.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

typedef struct record {
    whi_stretch stretch;
    struct record *next, **link;
} record;

static struct {
    pthread_mutex_t lock;
    void *tree;
    record *all;
    bool has_gaps; /* memory ran out, so any address may be one that went unrecorded */
} owned = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Records that overlap are equal. */
static int compare(const void *left, const void *right)
{
    const whi_stretch *a = left, *b = right;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

static record *record_at(uintptr_t address)
{
    record **found = tfind(&(whi_stretch){address, address + 1}, &owned.tree, compare);
    return found ? *found : NULL;
}

void whi_owned_add(void *start, size_t size)
{
    if (!whi_cpu_instruments || !start || !size)
        return;
    record *added = malloc(sizeof *added);
    pthread_mutex_lock(&owned.lock);
    if (added)
        *added = (record){whi_stretch_of(start, size), owned.all, &owned.all};
    record **filed = added ? tsearch(added, &owned.tree, compare) : NULL;
    if (filed && *filed == added) {
        if (owned.all)
            owned.all->link = &added->next;
        owned.all = added;
    } else {
        owned.has_gaps = true;
        free(added);
    }
    pthread_mutex_unlock(&owned.lock);
}

void whi_owned_remove(const void *start)
{
    if (!whi_cpu_instruments)
        return;
    pthread_mutex_lock(&owned.lock);
    record *removed = record_at((uintptr_t)start);
    if (removed) {
        tdelete(removed, &owned.tree, compare);
        *removed->link = removed->next;
        if (removed->next)
            removed->next->link = removed->link;
    }
    pthread_mutex_unlock(&owned.lock);
    free(removed);
}

bool whi_owned_find(uintptr_t address, whi_stretch *found)
{
    pthread_mutex_lock(&owned.lock);
    const record *holder = record_at(address);
    bool is_found = holder || owned.has_gaps;
    *found = holder ? holder->stretch : (whi_stretch){address, UINTPTR_MAX};
    pthread_mutex_unlock(&owned.lock);
    return is_found;
}

bool whi_owned_any(bool (*fits)(whi_stretch stretch, void *data), void *data)
{
    pthread_mutex_lock(&owned.lock);
    const record *each = owned.all;
    while (each && !fits(each->stretch, data))
        each = each->next;
    pthread_mutex_unlock(&owned.lock);
    return each;
}
