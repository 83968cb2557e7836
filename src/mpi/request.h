/* A request is some transfers that finish together. A halo submits the same one again and again. */
#ifndef WHI_MPI_REQUEST_H
#define WHI_MPI_REQUEST_H

#include "mpi/transfer.h"

#include <pthread.h>
#include <stdatomic.h>

struct wh_mpi_request {
    atomic_size_t references;
    wh_mpi_comm *comm;
    wh_stream *stream;
    bool is_cancellable;
    whi_line lines[2]; /* for a halo's sends and receives */

    /* From the submission until `is_over`, the rest belongs to the thread that advances it. */
    atomic_bool is_over, is_unwanted, is_cancelled;
    wh_mpi_request *next;
    whi_error error;
    wh_event *landed;     /* follows the copies that were queued on the communicator's stream */
    bool has_landings;    /* that `stream` has yet to wait for */
    pthread_mutex_t lock; /* for queueing the landings, and for waiting for them */

    size_t count;
    whi_transfer transfers[];
};

/* The transfers start out zeroed. */
WH_MUST_USE wh_status whi_request_create(wh_mpi_comm *comm, size_t count, wh_mpi_request **request);

/* Drops a reference, and cancels nothing. */
void whi_request_drop(wh_mpi_request *request);

/* What a round of progress found, from the least reason to look again soon to the most. */
typedef enum whi_activity {
    WHI_QUIET,
    WHI_STREAMING, /* there is a long message, which MPI may move only while it is polled */
    WHI_MOVED
} whi_activity;

/* Moves the transfers along, and says whether MPI is done with them all. */
bool whi_request_advance(wh_mpi_request *request, whi_activity *activity);

#endif
