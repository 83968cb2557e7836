#include "mpi/request.h"

#include "mpi/comm.h"
#include "mpi/progress.h"

#include <stdlib.h>
#include <wherry/wherry.h>

/* Shorter messages go out in a few fragments at most. */
enum { LONG_MESSAGE = 128 << 10 };

wh_status whi_request_create(wh_mpi_comm *comm, size_t count, wh_mpi_request **request)
{
    wh_mpi_request *self = calloc(1, sizeof *self + count * sizeof *self->transfers);
    if (!self)
        return whi_out_of_memory();
    self->references = 1;
    self->comm = wh_mpi_comm_retain(comm);
    self->count = count;
    pthread_mutex_init(&self->lock, NULL);
    *request = self;
    return WH_OK;
}

void whi_request_drop(wh_mpi_request *request)
{
    if (!request || --request->references)
        return;
    for (size_t i = 0; i < request->count; i++)
        whi_transfer_clear(&request->transfers[i]);
    wh_event_release(request->landed);
    wh_stream_release(request->stream);
    wh_mpi_comm_release(request->comm);
    pthread_mutex_destroy(&request->lock);
    free(request->error.message);
    free(request);
}

/* Copies what has arrived beside the caller's work. If earlier work may still use the destination,
 * that is left to the finish: waiting here would hold up every other request's copies. */
static wh_status land_early(wh_mpi_request *self, whi_transfer *transfer)
{
    bool ready = !transfer->memory_is_idle;
    if (!ready)
        WHI_TRY(wh_event_query(transfer->ready, &ready));
    if (!ready || self->is_unwanted)
        return WH_OK;
    if (!self->landed)
        WHI_TRY(whi_comm_event(self->comm, &self->landed));
    self->has_landings = true;
    WHI_TRY(whi_transfer_land(transfer, self->comm->uploads));
    return wh_event_record(self->landed, self->comm->uploads);
}

static wh_status poll_posted(wh_mpi_request *self, whi_transfer *transfer)
{
    if (self->is_unwanted && self->is_cancellable && !self->is_cancelled) {
        MPI_Cancel(&transfer->handle);
        self->is_cancelled = true;
    }
    WHI_TRY(whi_transfer_poll(transfer));
    if (transfer->stage != WHI_ARRIVED)
        return WH_OK;
    pthread_mutex_lock(&self->lock);
    wh_status status = land_early(self, transfer);
    pthread_mutex_unlock(&self->lock);
    return status;
}

/* Says whether any transfer has left `stage`. */
static bool advance_from(wh_mpi_request *self, whi_transfer_stage stage)
{
    bool has_moved = false;
    for (whi_transfer *each = self->transfers; each < self->transfers + self->count; each++) {
        if (each->stage != stage)
            continue;
        whi_error_keep(&self->error,
                       stage == WHI_WAITING ? whi_transfer_post(each) : poll_posted(self, each));
        has_moved |= each->stage != stage;
    }
    return has_moved;
}

bool whi_request_advance(wh_mpi_request *request, whi_activity *activity)
{
    whi_error_keep(&request->error, whi_comm_bind(request->comm));
    bool has_posted = advance_from(request, WHI_WAITING);
    if (advance_from(request, WHI_POSTED) || has_posted)
        *activity = WHI_MOVED;
    bool is_over = true;
    for (size_t i = 0; i < request->count; i++) {
        const whi_transfer *transfer = &request->transfers[i];
        if (transfer->stage >= WHI_ARRIVED)
            continue;
        is_over = false;
        if (*activity == WHI_QUIET && transfer->envelope.size >= LONG_MESSAGE)
            *activity = WHI_STREAMING;
    }
    return is_over;
}

static wh_status order_stream(wh_mpi_request *self)
{
    if (self->has_landings)
        WHI_TRY(wh_stream_wait(self->stream, self->landed));
    self->has_landings = false;
    for (size_t i = 0; i < self->count && self->error.status == WH_OK; i++)
        if (self->transfers[i].stage == WHI_ARRIVED)
            WHI_TRY(whi_transfer_land(&self->transfers[i], self->stream));
    return WH_OK;
}

wh_status wh_mpi_request_finish(wh_mpi_request *request, wh_mpi_envelope *envelope)
{
    WHI_REQUIRE(request);
    WHI_TRY(whi_comm_check_stream(request->comm, request->stream));
    whi_progress_await(request);
    pthread_mutex_lock(&request->lock);
    whi_error_keep(&request->error, order_stream(request));
    wh_status status = whi_error_raise(&request->error);
    pthread_mutex_unlock(&request->lock);
    if (envelope)
        *envelope = request->count ? request->transfers[0].envelope : (wh_mpi_envelope){0};
    return status;
}

wh_status wh_mpi_request_test(wh_mpi_request *request, bool *done)
{
    WHI_REQUIRE(done);
    *done = false;
    WHI_REQUIRE(request);
    whi_progress_try();
    *done = request->is_over;
    return *done ? wh_mpi_request_finish(request, NULL) : WH_OK;
}

wh_status wh_mpi_request_finish_within(wh_mpi_request *request, unsigned milliseconds, bool *done)
{
    WHI_REQUIRE(done);
    *done = false;
    WHI_REQUIRE(request);
    WHI_TRY(whi_comm_check_stream(request->comm, request->stream));
    *done = whi_progress_await_for(request, milliseconds);
    return *done ? wh_mpi_request_finish(request, NULL) : WH_OK;
}

void wh_mpi_request_release(wh_mpi_request *request)
{
    if (!request)
        return;
    /* The destination is the caller's again: no copy may start now, or overtake later work. */
    pthread_mutex_lock(&request->lock);
    request->is_unwanted = true;
    if (request->has_landings && wh_stream_wait(request->stream, request->landed) != WH_OK)
        (void)!wh_event_synchronize(request->landed);
    pthread_mutex_unlock(&request->lock);
    if (request->is_cancellable)
        whi_progress_await_cancel(request);
    whi_request_drop(request);
}
