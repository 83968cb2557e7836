/* What grids and meshes share: once each has listed its cells, the exchange is the same. */
#ifndef WHI_MPI_HALO_H
#define WHI_MPI_HALO_H

#include "mpi/packer.h"

/* Collective. Fails on all ranks if `status` is a failure on one, if one has bad fields, or if they
 * differ in their fields' dtypes and components or in `plan`, which completes "rank 1 has ...". */
WH_MUST_USE wh_status whi_halo_agree(wh_mpi_comm *comm, wh_status status, whi_fields fields,
                                     const char *plan);

/* Collective, and likewise passes on a failure in `status`. Clears both patterns. */
WH_MUST_USE wh_status whi_halo_build(wh_mpi_comm *comm, wh_status status, whi_fields fields,
                                     whi_pattern *sent, whi_pattern *received, wh_mpi_halo **halo);

#endif
