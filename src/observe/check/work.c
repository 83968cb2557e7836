#include "observe/check/work.h"

#include "observe/check/contents.h"
#include "observe/check/order.h"

#include <stdlib.h>
#include <string.h>

typedef struct line {
    whi_work *first, *last;
} line;

static line waiting[WHI_LANES];
static uint64_t busy_lanes; /* a bit for each */
static whi_work *abandoned; /* at exit; the back end still has their watches */

#define EACH_BUSY_LANE(lane)                                                                       \
    for (uint64_t rest = busy_lanes, lane; rest && ((lane) = (uint64_t)__builtin_ctzll(rest), 1);  \
         rest &= rest - 1)

whi_work *whi_work_create(whi_op_kind kind)
{
    whi_work *work = whi_check_need(malloc(sizeof *work));
    if (!work)
        return NULL;
    memset(work, 0, offsetof(whi_work, few));
    work->kind = kind;
    work->accesses = work->few;
    work->capacity = sizeof work->few / sizeof *work->few;
    return work;
}

static bool grow(whi_work *work)
{
    whi_access *more = whi_check_need(malloc(2 * sizeof *more * work->capacity));
    if (!more)
        return false;
    memcpy(more, work->accesses, work->count * sizeof *more);
    if (work->accesses != work->few)
        free(work->accesses);
    work->accesses = more;
    work->capacity *= 2;
    return true;
}

void whi_work_add(whi_work *work, whi_access access)
{
    if (work->count == work->capacity && !grow(work)) {
        whi_byte_set_free(access.bytes.set);
        return;
    }
    if (access.block)
        whi_block_retain(access.block);
    work->accesses[work->count++] = access;
}

static void destroy(whi_work *work)
{
    for (unsigned i = 0; i < work->count; i++) {
        whi_byte_set_free(work->accesses[i].bytes.set);
        whi_block_release(work->accesses[i].block);
    }
    if (work->accesses != work->few)
        free(work->accesses);
    free(work);
}

void whi_work_queue(whi_work *work)
{
    line *own = &waiting[work->deed.moment.lane];
    *(own->first ? &own->last->next_waiting : &own->first) = work;
    own->last = work;
    busy_lanes |= (uint64_t)1 << work->deed.moment.lane;
}

/* The order within a launch is not known, so whatever it stores may have come first. */
static void follow_accesses(const whi_work *work)
{
    const whi_access *end = work->accesses + work->count;
    for (const whi_access *each = work->accesses; each < end; each++)
        if (each->is_guess ? !work->is_exact : each->writes && !each->is_update)
            whi_contents_write(each, &work->deed);
    for (const whi_access *each = work->accesses; work->is_exact && each < end; each++)
        if (each->is_update || (!each->is_guess && !each->writes && !each->is_atomic))
            whi_contents_read(each, &work->deed);
    for (const whi_access *each = work->accesses; each < end; each++)
        if (each->is_update)
            whi_contents_write(each, &work->deed);
}

static void follow_contents(const whi_work *work)
{
    const whi_access *accesses = work->accesses;
    if (work->is_download) {
        whi_contents_download(&accesses[1], &work->deed);
    } else if (work->kind == WHI_OP_COPY) {
        whi_contents_copy(&accesses[0], &accesses[1], &work->deed);
    } else {
        follow_accesses(work);
    }
    if (work->kind == WHI_OP_NATIVE)
        whi_contents_blur(WH_EXPOSURE_NONE, &work->deed);
    if (work->kind == WHI_OP_CALL || (work->kind == WHI_OP_LAUNCH && !work->is_exact))
        whi_contents_blur(WH_EXPOSURE_ADDRESS, &work->deed);
}

static void check(whi_work *work)
{
    follow_contents(work);
    for (whi_access *access = work->accesses; access < work->accesses + work->count; access++)
        if (access->block && !(access->is_guess && work->is_exact))
            whi_race_check(access, &work->deed, &work->clock);
}

static bool is_due(const whi_work *work)
{
    if (!work->is_issued || work->is_running)
        return false;
    EACH_BUSY_LANE (lane)
        if (waiting[lane].first != work &&
            whi_clock_covers(&work->clock, waiting[lane].first->deed.moment))
            return false;
    return true;
}

static bool settle_first(line *own, bool at_exit)
{
    whi_work *work = own->first;
    bool is_abandoned = at_exit && work->is_running;
    work->is_running &= !is_abandoned;
    bool is_settled = is_due(work);
    if (is_settled && !work->has_failed)
        check(work);
    work->is_running |= is_abandoned;
    if (!is_settled)
        return false;
    if (!(own->first = work->next_waiting))
        busy_lanes &= ~((uint64_t)1 << work->deed.moment.lane);
    if (is_abandoned) {
        work->next_waiting = abandoned;
        abandoned = work;
    } else {
        destroy(work);
    }
    return true;
}

void whi_work_settle(bool at_exit)
{
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        EACH_BUSY_LANE (lane)
            has_moved |= settle_first(&waiting[lane], at_exit);
    }
}

bool whi_work_is_settled(void)
{
    return !busy_lanes;
}

bool whi_work_all_follows(whi_moment moment)
{
    if (!whi_clock_covers(whi_host_clock(), moment))
        return false;
    EACH_BUSY_LANE (lane)
        if (!whi_clock_covers(&waiting[lane].first->clock, moment))
            return false;
    return true;
}

static bool may_write(const whi_work *work, const whi_block *block)
{
    for (unsigned i = 0; i < work->count; i++)
        if (work->accesses[i].block == block && work->accesses[i].writes)
            return true;
    return work->kind == WHI_OP_LAUNCH && whi_block_exposure(block) != WH_EXPOSURE_NONE;
}

bool whi_work_may_write(const whi_block *block, const whi_deed *deed)
{
    EACH_BUSY_LANE (lane)
        for (const whi_work *work = waiting[lane].first;
             work && work->deed.moment.tick < deed->moment.tick; work = work->next_waiting)
            if (may_write(work, block))
                return true;
    return false;
}
