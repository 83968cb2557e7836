/* Moves the process's requests along, in rounds. A stream callback may not call the driver, which
 * MPI and the copies to the device both do, so events are polled instead: by a thread of its own
 * where MPI allows one, and by whichever caller tests or waits. */
#ifndef WHI_MPI_PROGRESS_H
#define WHI_MPI_PROGRESS_H

#include "mpi/request.h"

/* Starts the thread if MPI allows it, and has MPI_Finalize wait for all requests. */
WH_MUST_USE wh_status whi_progress_begin(bool *is_threaded);

/* Takes a reference to the request, which holds `stream` from then on. */
void whi_progress_submit(wh_mpi_request *request, wh_stream *stream);

/* Runs one round. */
void whi_progress_try(void);

/* Blocks until MPI has been told that a receive is unwanted. */
void whi_progress_await_cancel(wh_mpi_request *request);

/* These block and run rounds meanwhile, since other ranks may be waiting for this one's requests.
 * The second says whether the request is over. The last takes the result of the call that made
 * `handle`, and returns MPI's. */
void whi_progress_await(wh_mpi_request *request);
bool whi_progress_await_for(wh_mpi_request *request, unsigned milliseconds);
int whi_progress_await_mpi(int result, MPI_Request *handle);

#endif
