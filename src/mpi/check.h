/* MPI's failures as Wherry's. */
#ifndef WHI_MPI_CHECK_H
#define WHI_MPI_CHECK_H

#include "base/error.h"

#include <wherry/mpi.h>

/* `action` completes "MPI cannot ...". */
WH_MUST_USE wh_status whi_mpi_check(int result, const char *action);

/* Refuses a call before MPI_Init or after MPI_Finalize, where MPI itself would abort. */
WH_MUST_USE wh_status whi_mpi_guard(void);

bool whi_mpi_has_ended(void);

#endif
