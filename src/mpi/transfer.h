/* One MPI operation, from the event that it waits for to the copy that takes its result to the
 * device. */
#ifndef WHI_MPI_TRANSFER_H
#define WHI_MPI_TRANSFER_H

#include "mpi/check.h"

#include <stdatomic.h>

typedef enum whi_transfer_kind { WHI_SEND, WHI_RECEIVE, WHI_REDUCE } whi_transfer_kind;

typedef enum whi_transfer_stage {
    WHI_WAITING,
    WHI_POSTED,
    WHI_ARRIVED, /* MPI is done, but the copy to `landing` has not been queued */
    WHI_DONE
} whi_transfer_stage;

/* Keeps transfers in order: one is posted only after those that were submitted before it. */
typedef struct whi_line {
    uint64_t tickets;
    _Atomic uint64_t serving;
} whi_line;

/* It has a reference to each of its buffers and to its event. */
typedef struct whi_transfer {
    whi_transfer_kind kind;
    MPI_Comm channel;
    wh_mpi_envelope envelope; /* a receive's becomes that of the message */
    MPI_Datatype type;        /* these three are a reduction's */
    MPI_Op op;
    int count;

    wh_ptr memory; /* what MPI works on, at `address` */
    void *address;
    wh_ptr landing; /* where `memory` is copied afterwards; all zeros for nowhere */

    wh_event *ready;     /* once this has happened, `memory` may be used and `landing` written */
    bool memory_is_idle; /* so it may be posted before then */
    whi_line *line;
    uint64_t ticket;

    whi_transfer_stage stage;
    MPI_Request handle;
} whi_transfer;

/* Sets `memory` and `address`. The buffer is pinned, or device memory that MPI can reach. */
WH_MUST_USE wh_status whi_transfer_use(whi_transfer *transfer, wh_ptr memory);

/* Each moves the transfer to a later stage if it can. One that fails is WHI_DONE. */
WH_MUST_USE wh_status whi_transfer_post(whi_transfer *transfer);
WH_MUST_USE wh_status whi_transfer_poll(whi_transfer *transfer);
WH_MUST_USE wh_status whi_transfer_land(whi_transfer *transfer, wh_stream *stream);

void whi_transfer_clear(whi_transfer *transfer);

#endif
