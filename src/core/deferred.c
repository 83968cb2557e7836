#include "core/deferred.h"

#include "core/object.h"

static wh_status (*_Atomic pending)(void);
static _Thread_local unsigned suspensions;

void whi_deferred_set(wh_status (*issue)(void))
{
    pending = issue;
}

void whi_deferred_suspend(void)
{
    suspensions++;
}

void whi_deferred_resume(void)
{
    suspensions--;
}

wh_status whi_deferred_issue(void)
{
    WHI_TRY(whi_guard());
    wh_status (*issue)(void) = pending;
    if (!issue || suspensions)
        return WH_OK;
    suspensions++;
    whi_interrupts_hold();
    wh_status status = issue();
    whi_interrupts_allow();
    suspensions--;
    return status;
}
