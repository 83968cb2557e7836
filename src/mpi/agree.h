/* Collective checks, so that no rank goes on to wait for one that has given up. They all block. */
#ifndef WHI_MPI_AGREE_H
#define WHI_MPI_AGREE_H

#include "mpi/check.h"

/* Refuses what is no running MPI's intracommunicator, and then waits for all of its ranks. After
 * that a blocking collective cannot keep one of them waiting for this rank's requests. */
WH_MUST_USE wh_status whi_mpi_meet(MPI_Comm ranks);

/* Gives `status` if it is a failure, and otherwise the failure of the first rank that has one. */
WH_MUST_USE wh_status whi_mpi_share_failure(MPI_Comm ranks, wh_status status);

/* The same, in a form that shows an analyser that a failure stays one. */
static inline WH_MUST_USE wh_status whi_mpi_agree(MPI_Comm ranks, wh_status status)
{
    wh_status shared = whi_mpi_share_failure(ranks, status);
    return status != WH_OK ? status : shared;
}

/* Fails on all ranks unless they have the same `description`, which completes "rank 1 has ...". */
WH_MUST_USE wh_status whi_mpi_agree_on(MPI_Comm ranks, const char *description);

#endif
