/* Wherry's dtypes and reductions as MPI's. */
#ifndef WHI_MPI_REDUCTION_H
#define WHI_MPI_REDUCTION_H

#include "mpi/check.h"

/* MPI's own minimum leaves NaN to chance, and some versions saturate narrow integers or compare
 * unsigned ones as signed. So all but the plain sums, which networks accelerate, are done here. */
typedef struct whi_mpi_ops {
    MPI_Op by_reduction[WH_REDUCE_FMAX + 1];
    int count;
} whi_mpi_ops;

WH_MUST_USE wh_status whi_mpi_ops_create(whi_mpi_ops *ops);
void whi_mpi_ops_free(whi_mpi_ops *ops);

WH_MUST_USE wh_status whi_mpi_ops_choose(const whi_mpi_ops *ops, wh_dtype dtype,
                                         wh_reduction reduction, MPI_Datatype *type, MPI_Op *op);

#endif
