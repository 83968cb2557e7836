#ifndef WHI_MPI_COMM_H
#define WHI_MPI_COMM_H

#include "mpi/reduction.h"
#include "mpi/transfer.h"

#include <stdatomic.h>

struct wh_mpi_comm {
    atomic_size_t references;
    wh_mpi_comm_info info;
    bool is_staged, is_cuda_aware;
    int greatest_tag;

    MPI_Comm messages; /* the program's sends, receives and all-reduces */
    MPI_Comm halos;    /* their set-up, and their messages under a tag for each */
    unsigned halo_count;
    whi_line *send_lines; /* one for each rank */
    whi_line receive_line, reduce_line;
    whi_mpi_ops ops;

    wh_stream *downloads, *uploads;
    wh_kernel *move_cells; /* compiled for the first halo */
};

/* Refuses a stream of another context, and one that captures a graph. */
WH_MUST_USE wh_status whi_comm_check_stream(const wh_mpi_comm *comm, wh_stream *stream);

WH_MUST_USE wh_status whi_comm_check_cartesian(const wh_mpi_comm *comm);

WH_MUST_USE wh_status whi_comm_event(const wh_mpi_comm *comm, wh_event **event);

/* A CUDA-aware MPI works in the calling thread's current context. */
WH_MUST_USE wh_status whi_comm_bind(const wh_mpi_comm *comm);

#endif
