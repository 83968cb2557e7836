#include "core/observer.h"

#include <wherry/native.h>

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

bool whi_is_observed;

static const whi_observer *offered[WHI_MOST_OBSERVERS], *watching[WHI_MOST_OBSERVERS];
static size_t offered_count, watching_count;
static whi_error start_failure;
static pid_t starter;
static _Thread_local whi_act *innermost;

void whi_observer_offer(const whi_observer *observer)
{
    if (offered_count < WHI_MOST_OBSERVERS)
        offered[offered_count++] = observer;
}

static void finish(void)
{
    for (size_t i = 0; i < watching_count && getpid() == starter; i++)
        watching[i]->finish();
}

void wh_finish_reports(void)
{
    for (size_t i = 0; i < offered_count; i++)
        offered[i]->finish();
}

static void start(void)
{
    for (size_t i = 0; i < offered_count; i++) {
        bool watches = false;
        wh_status status = offered[i]->start(&watches);
        if (status != WH_OK)
            whi_error_keep(&start_failure, status);
        else if (watches)
            watching[watching_count++] = offered[i];
    }
    starter = getpid();
    whi_is_observed = watching_count > 0;
    if (whi_is_observed && atexit(finish) != 0)
        whi_error_keep(&start_failure, whi_out_of_memory());
}

wh_status whi_observers_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return whi_error_raise(&start_failure);
}

void whi_act_begin(whi_act *act)
{
    act->outer = innermost;
    innermost = act;
    for (size_t i = 0; i < watching_count; i++)
        watching[i]->before(act, &act->memos[i]);
}

static void tell_outcome(whi_act *act)
{
    for (size_t i = watching_count; i-- > 0;)
        watching[i]->after(act, &act->memos[i]);
}

wh_status whi_act_end(wh_status status)
{
    whi_act *act = innermost;
    act->status = status;
    tell_outcome(act);
    innermost = act->outer;
    return status;
}

void whi_act_announce(whi_act *act)
{
    act->outer = innermost;
    tell_outcome(act);
}
