/* Send, receive and all-reduce. MPI works on a buffer of the request's own, so the caller's memory
 * is only ever touched by copies in stream order. */
#include "base/util.h"
#include "mpi/comm.h"
#include "mpi/progress.h"

#include <inttypes.h>
#include <wherry/wherry.h>

/* A long all-reduce goes in pieces, which keeps MPI's counts and its scratch memory small. */
static const uint64_t reduce_piece = 64 * WHI_MIB;

static wh_status check_call(wh_mpi_comm *comm, wh_stream *stream, const char *function)
{
    if (!comm || !stream)
        return whi_fail(WH_ERROR_VALUE, "%s: `%s` is NULL", function, comm ? "stream" : "comm");
    WHI_TRY(whi_mpi_guard());
    return whi_comm_check_stream(comm, stream);
}

static wh_status check_envelope(const wh_mpi_comm *comm, wh_mpi_envelope envelope, bool takes_any)
{
    int rank = envelope.rank, tag = envelope.tag;
    if ((rank < 0 || rank >= comm->info.size) && rank != MPI_PROC_NULL &&
        !(takes_any && rank == MPI_ANY_SOURCE))
        return whi_fail(WH_ERROR_VALUE, "there is no rank %d: the last one is %d", rank,
                        comm->info.size - 1);
    if ((tag < 0 || tag > comm->greatest_tag) && !(takes_any && tag == MPI_ANY_TAG))
        return whi_fail(WH_ERROR_VALUE, "the tag must be from 0 to %d, not %d", comm->greatest_tag,
                        tag);
    return WH_OK;
}

/* Checks a destination now, since by the time of the copy the message would be lost. `*landing`
 * gets a reference to its buffer, if it lies in one, and keeps it even if this fails. */
static wh_status hold_landing(const wh_mpi_comm *comm, wh_ptr to, uint64_t size, wh_ptr *landing)
{
    if (!size)
        return WH_OK;
    if (!to.buffer && !to.offset)
        return whi_fail(WH_ERROR_VALUE, "the destination is NULL");
    if (to.buffer || wh_buffer_find(to.offset, landing) != WH_OK)
        *landing = wh_at(wh_buffer_retain(to.buffer), to.offset);
    if (!landing->buffer)
        return WH_OK;
    if (wh_buffer_context(landing->buffer) != comm->info.context)
        return whi_fail(WH_ERROR_VALUE, "the destination is not in the communicator's context");
    uint64_t room = wh_buffer_size(landing->buffer);
    if (landing->offset > room || size > room - landing->offset)
        return whi_fail(WH_ERROR_VALUE,
                        "%" PRIu64 " bytes from byte %" PRIu64
                        " run past the destination's %" PRIu64,
                        size, landing->offset, room);
    return WH_OK;
}

/* Gives a transfer its memory, fills that from `from` unless it is NULL, and records `ready`. */
static wh_status stage(const wh_mpi_comm *comm, wh_stream *stream, whi_transfer *transfer,
                       const wh_ptr *from)
{
    /* CUDA-aware MPIs do not take device memory in non-blocking collectives. */
    bool on_device = comm->is_cuda_aware && transfer->kind != WHI_REDUCE;
    const wh_buffer_options *options =
        WH_OPTIONS(wh_buffer_options, .kind = on_device ? WH_MEMORY_DEVICE : WH_MEMORY_PINNED);
    wh_buffer *memory = NULL;
    uint64_t size = transfer->envelope.size;
    WHI_TRY(wh_buffer_create(comm->info.context, size, options, &memory));
    wh_status status = whi_transfer_use(transfer, wh_at(memory, 0));
    wh_buffer_release(memory);
    WHI_TRY(status);
    if (from)
        WHI_TRY(wh_copy(stream, transfer->memory, *from, size));
    WHI_TRY(whi_comm_event(comm, &transfer->ready));
    return wh_event_record(transfer->ready, stream);
}

static wh_status submit(wh_mpi_request *self, wh_status status, wh_stream *stream,
                        wh_mpi_request **request)
{
    if (status == WH_OK)
        whi_progress_submit(self, stream);
    if (status == WH_OK && request)
        *request = self;
    else
        whi_request_drop(self);
    return status;
}

wh_status wh_mpi_send(wh_mpi_comm *comm, wh_stream *stream, wh_ptr from, uint64_t size, int rank,
                      int tag, wh_mpi_request **request)
{
    if (request)
        *request = NULL;
    wh_mpi_envelope envelope = {rank, tag, rank == MPI_PROC_NULL ? 0 : size};
    WHI_TRY(check_call(comm, stream, __func__));
    WHI_TRY(check_envelope(comm, envelope, false));
    wh_mpi_request *self = NULL;
    WHI_TRY(whi_request_create(comm, 1, &self));
    whi_line *line = &comm->send_lines[rank == MPI_PROC_NULL ? comm->info.rank : rank];
    self->transfers[0] = (whi_transfer){WHI_SEND, comm->messages, envelope, .line = line};
    return submit(self, stage(comm, stream, self->transfers, &from), stream, request);
}

wh_status wh_mpi_receive(wh_mpi_comm *comm, wh_stream *stream, wh_ptr to, uint64_t size, int rank,
                         int tag, wh_mpi_request **request)
{
    WHI_REQUIRE(request);
    *request = NULL;
    wh_mpi_envelope envelope = {rank, tag, rank == MPI_PROC_NULL ? 0 : size};
    WHI_TRY(check_call(comm, stream, __func__));
    WHI_TRY(check_envelope(comm, envelope, true));
    wh_mpi_request *self = NULL;
    WHI_TRY(whi_request_create(comm, 1, &self));
    self->is_cancellable = true;
    self->transfers[0] = (whi_transfer){WHI_RECEIVE, comm->messages, envelope,
                                        .memory_is_idle = true, .line = &comm->receive_line};
    wh_status status = hold_landing(comm, to, envelope.size, &self->transfers[0].landing);
    if (status == WH_OK)
        status = stage(comm, stream, self->transfers, NULL);
    return submit(self, status, stream, request);
}

static wh_status stage_pieces(wh_mpi_request *self, wh_stream *stream, wh_ptr to, wh_ptr from,
                              uint64_t size, uint64_t itemsize, whi_transfer model)
{
    for (size_t i = 0; i < self->count; i++) {
        whi_transfer *piece = &self->transfers[i];
        uint64_t start = i * reduce_piece;
        *piece = model;
        piece->envelope.size = whi_min(reduce_piece, size - start);
        piece->count = (int)(piece->envelope.size / itemsize);
        wh_ptr source = wh_at(from.buffer, from.offset + start);
        WHI_TRY(hold_landing(self->comm, wh_at(to.buffer, to.offset + start), piece->envelope.size,
                             &piece->landing));
        WHI_TRY(stage(self->comm, stream, piece, &source));
    }
    return WH_OK;
}

wh_status wh_mpi_all_reduce(wh_mpi_comm *comm, wh_stream *stream, wh_ptr to, wh_ptr from,
                            uint64_t count, wh_dtype dtype, wh_reduction reduction,
                            wh_mpi_request **request)
{
    WHI_REQUIRE(request);
    *request = NULL;
    WHI_TRY(check_call(comm, stream, __func__));
    whi_transfer model = {WHI_REDUCE, comm->messages, .line = &comm->reduce_line};
    WHI_TRY(whi_mpi_ops_choose(&comm->ops, dtype, reduction, &model.type, &model.op));
    uint64_t itemsize = (uint64_t)wh_dtype_size(dtype), size = 0;
    if (__builtin_mul_overflow(count, itemsize, &size))
        return whi_fail(WH_ERROR_VALUE, "%" PRIu64 " elements do not fit in any memory", count);
    if (to.buffer == from.buffer && to.offset != from.offset &&
        whi_max(to.offset, from.offset) - whi_min(to.offset, from.offset) < size)
        return whi_fail(WH_ERROR_VALUE, "the source and the destination overlap in part");
    wh_ptr whole = {0};
    wh_status status = hold_landing(comm, to, size, &whole);
    wh_buffer_release(whole.buffer);
    WHI_TRY(status);
    wh_mpi_request *self = NULL;
    WHI_TRY(whi_request_create(comm, whi_divide_up(size, reduce_piece), &self));
    return submit(self, stage_pieces(self, stream, to, from, size, itemsize, model), stream,
                  request);
}
