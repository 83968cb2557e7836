#include "core/deferred.h"

#include "core/object.h"

static wh_status (*_Atomic pending)(void);
static _Thread_local bool is_issuing;

void whi_deferred_set(wh_status (*issue)(void))
{
    if (issue)
        pending = issue;
    else
        atomic_store_explicit(&pending, NULL, memory_order_release);
}

wh_status whi_deferred_issue(void)
{
    WHI_TRY(whi_guard());
    wh_status (*issue)(void) = pending;
    if (!issue || is_issuing)
        return WH_OK;
    is_issuing = true;
    whi_interrupts_hold();
    wh_status status = issue();
    whi_interrupts_allow();
    is_issuing = false;
    return status;
}
