#include "mpi/check.h"

wh_status whi_mpi_check(int result, const char *action)
{
    if (result == MPI_SUCCESS)
        return WH_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(result, text, &length);
    return whi_fail_native(WH_ERROR_SYSTEM, result, "MPI cannot %s: %s", action, text);
}

bool whi_mpi_has_ended(void)
{
    int ended = 0;
    MPI_Finalized(&ended);
    return ended;
}

wh_status whi_mpi_guard(void)
{
    int begun = 0;
    MPI_Initialized(&begun);
    if (!begun)
        return whi_fail(WH_ERROR_STATE, "MPI is not running yet: call MPI_Init_thread first");
    return whi_mpi_has_ended() ? whi_fail(WH_ERROR_STATE, "MPI has been finalized") : WH_OK;
}
