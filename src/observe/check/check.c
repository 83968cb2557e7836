/* The checker as an observer: WHERRY_CHECK, its lock, and which part hears of which act. */
#include "observe/check/check.h"

#include "base/util.h"
#include "core/context.h"
#include "core/event.h"
#include "observe/check/loan.h"
#include "observe/check/operation.h"
#include "observe/check/order.h"
#include "observe/check/quotation.h"
#include "observe/check/signature.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_on;
static bool has_run_out;
static _Thread_local unsigned depth;
static _Thread_local bool is_known;

/* What this thread's latest wait stood for when it began. A signal's handler may start another. */
static _Thread_local whi_clock awaited;
static _Thread_local const whi_act *latest_wait;

bool whi_check_enter(void)
{
    if (!is_on)
        return false;
    pthread_mutex_lock(&lock);
    if (!is_on) {
        pthread_mutex_unlock(&lock);
        return false;
    }
    depth++;
    return true;
}

void whi_check_leave(void)
{
    if (has_run_out) {
        is_on = false;
        whi_tripwires_lift_between(0, UINTPTR_MAX);
        (void)fputs("wherry: the checker is out of memory, and checks nothing more\n", stderr);
    }
    depth--;
    pthread_mutex_unlock(&lock);
}

bool whi_check_is_inside(void)
{
    return depth;
}

bool whi_check_knows_thread(void)
{
    return is_known;
}

void *whi_check_need(void *allocated)
{
    has_run_out |= !allocated;
    return allocated;
}

static bool is_await(const whi_act *act)
{
    return act->kind >= WHI_ACT_AWAIT_STREAM && act->kind <= WHI_ACT_AWAIT_HOST_WRITES;
}

/* Asked before the lock is taken, since a binding may have to look at its interpreter. */
static whi_site site_of(const whi_act *act)
{
    switch (act->kind) {
    case WHI_ACT_CAPTURE:
    case WHI_ACT_ALLOCATE:
    case WHI_ACT_COMPILE:
    case WHI_ACT_WRAP:
    case WHI_ACT_FREE:
    case WHI_ACT_REFUSE_RANGE:
    case WHI_ACT_REFUSE_ADDRESS:
        return whi_site_here();
    default:
        return WHI_NO_SITE;
    }
}

static void before(const whi_act *act, whi_memo *memo)
{
    if (!is_known)
        whi_tripwires_meet_thread();
    is_known = true;
    if (is_await(act) && whi_check_enter()) {
        whi_awaited(latest_wait = act, &awaited);
        whi_check_leave();
    }
    if (act->kind != WHI_ACT_OPERATION && act->kind != WHI_ACT_STEP)
        return;
    whi_site site = act->kind == WHI_ACT_OPERATION ? whi_site_here() : WHI_NO_SITE;
    depth++;
    if (!whi_check_enter())
        return;
    if (act->kind == WHI_ACT_OPERATION)
        whi_operation_begin(act, memo, site);
    else
        whi_step_begin(act, memo);
    whi_check_leave();
}

/* What the act tells the host of queued work, if anything. */
static const whi_clock *news_of(const whi_act *act)
{
    if (is_await(act) && act != latest_wait)
        whi_awaited(latest_wait = act, &awaited);
    if (is_await(act))
        return &awaited;
    if (act->kind == WHI_ACT_EVENT_TIMED)
        return act->event->object.shadow;
    /* A callback may tell other threads that its turn has come. */
    if (act->kind == WHI_ACT_CALLBACK)
        return act->call->object.shadow;
    /* Without a pool, a free waits for all the work before it. */
    const wh_buffer *freed = act->kind == WHI_ACT_FREE ? act->buffer : NULL;
    if (freed && !freed->is_pooled && freed->exposure != WH_EXPOSURE_PROCESS &&
        !freed->object.owner)
        return whi_context_clock(freed->context);
    return NULL;
}

static void end_operation(const whi_act *act, const whi_memo *memo)
{
    uint64_t ticks[2];
    bool wants_wires = false;
    if (whi_check_enter()) {
        if (act->kind == WHI_ACT_OPERATION)
            wants_wires = whi_operation_end(act, memo, ticks);
        else
            whi_step_end(act, memo);
        whi_check_leave();
    }
    if (wants_wires)
        whi_loans_set_wires(act, ticks[0], ticks[1]);
    depth--;
}

static void follow(const whi_act *act, whi_site site)
{
    const whi_clock *news = news_of(act);
    if (news) {
        whi_host_learns(news);
        whi_loans_end_covered();
    }
    if (act->kind == WHI_ACT_FREE && act->buffer->object.shadow && act->buffer->memory.host)
        whi_loans_end_in(act->buffer->object.shadow);
    if (act->kind == WHI_ACT_CALLBACK_CLOSE)
        free(act->call->object.shadow);
    if (act->kind == WHI_ACT_COMPILE)
        whi_quotation_note_compile(site);
    whi_follow_streams(act);
    whi_follow_buffers(act, site);
    whi_follow_modules(act);
    whi_follow_graphs(act, site);
}

static void after(const whi_act *act, whi_memo *memo)
{
    if (act->kind == WHI_ACT_OPERATION || act->kind == WHI_ACT_STEP) {
        end_operation(act, memo);
        return;
    }
    /* A wait that reports a kernel's fault has waited all the same. */
    bool has_happened = act->status == WH_OK ? !act->done || *act->done
                                             : act->kind == WHI_ACT_CAPTURE ||
                                                   (is_await(act) && act->status == WH_ERROR_FAULT);
    whi_site site = has_happened ? site_of(act) : WHI_NO_SITE;
    if (!has_happened || !whi_check_enter())
        return;
    follow(act, site);
    whi_check_leave();
    /* Early, so that no call on the new memory is under way unseen when its first wire is set. */
    if (act->kind == WHI_ACT_ALLOCATE && (*act->made)->memory.host)
        whi_tripwires_prepare();
}

void wh_buffer_hint(wh_buffer *buffer, wh_dtype dtype, unsigned flags)
{
    if (!buffer || !whi_check_enter())
        return;
    whi_block_hint(buffer, dtype, flags);
    whi_check_leave();
}

static bool is_settled(void)
{
    if (!whi_check_enter())
        return true;
    bool answer = whi_work_is_settled();
    whi_check_leave();
    return answer;
}

/* Kernels that nobody has waited for get a moment to say what they touched. */
static void finish(void)
{
    enum { PATIENCE_NANOSECONDS = 2000000000, NAP_MICROSECONDS = 1000 };
    for (uint64_t end = whi_now() + PATIENCE_NANOSECONDS; !is_settled() && whi_now() < end;)
        usleep(NAP_MICROSECONDS);
    if (!whi_check_enter())
        return;
    whi_work_settle(true);
    whi_loans_end_all();
    whi_check_leave();
}

/* After every exit handler, since a program's own may still free memory. */
__attribute__((destructor)) static void report_leaks(void)
{
    if (!whi_check_enter())
        return;
    whi_report_leaks();
    whi_check_leave();
}

/* A child cannot use the devices, and another thread may have had the lock. */
static void stop_in_child(void)
{
    is_on = false;
}

static wh_status start(bool *watches)
{
    uint64_t setting = 0;
    WHI_TRY(whi_setting_number("WHERRY_CHECK", 0, 1, &setting));
    if (!setting)
        return WH_OK;
    whi_findings_start();
    whi_tripwires_start(whi_loans_on_trip);
    pthread_atfork(NULL, NULL, stop_in_child);
    *watches = whi_cpu_instruments = whi_host_buffers_own_pages = true;
    is_on = true;
    return WH_OK;
}

__attribute__((constructor)) static void offer(void)
{
    static const whi_observer observer = {start, before, after, finish};
    whi_observer_offer(&observer);
}
