#include "mpi/transfer.h"

#include <inttypes.h>
#include <limits.h>
#include <wherry/wherry.h>

wh_status whi_transfer_use(whi_transfer *transfer, wh_ptr memory)
{
    uint64_t address = (uintptr_t)wh_buffer_host(memory.buffer);
    if (!address)
        WHI_TRY(wh_buffer_address(memory.buffer, WH_EXPOSURE_LIBRARY, &address));
    transfer->memory = wh_at(wh_buffer_retain(memory.buffer), memory.offset);
    transfer->address = (void *)(uintptr_t)(address + memory.offset);
    return WH_OK;
}

/* MPI counts in ints, so a long message is one element of a type of its own. It stays one message,
 * and so matches a receive of any size as others do. */
static int describe_bytes(uint64_t size, MPI_Datatype *type, int *count)
{
    enum { BLOCK = 1 << 30 };
    *type = MPI_BYTE;
    *count = size <= INT_MAX ? (int)size : 1;
    if (size <= INT_MAX)
        return MPI_SUCCESS;
    MPI_Datatype parts[] = {MPI_DATATYPE_NULL, MPI_BYTE};
    int counts[] = {(int)(size / BLOCK), (int)(size % BLOCK)};
    MPI_Aint starts[] = {0, (MPI_Aint)(size - size % BLOCK)};
    int result = MPI_Type_contiguous(BLOCK, MPI_BYTE, &parts[0]);
    if (result != MPI_SUCCESS)
        return result;
    result = MPI_Type_create_struct(2, counts, starts, parts, type);
    MPI_Type_free(&parts[0]);
    return result == MPI_SUCCESS ? MPI_Type_commit(type) : result;
}

static wh_status begin(whi_transfer *self)
{
    if (self->kind == WHI_REDUCE)
        return whi_mpi_check(MPI_Iallreduce(MPI_IN_PLACE, self->address, self->count, self->type,
                                            self->op, self->channel, &self->handle),
                             "start the all-reduce");
    int rank = self->envelope.rank, tag = self->envelope.tag;
    MPI_Datatype type = MPI_BYTE;
    int count = 0, result = describe_bytes(self->envelope.size, &type, &count);
    if (result == MPI_SUCCESS)
        result =
            self->kind == WHI_SEND
                ? MPI_Isend(self->address, count, type, rank, tag, self->channel, &self->handle)
                : MPI_Irecv(self->address, count, type, rank, tag, self->channel, &self->handle);
    if (type != MPI_BYTE)
        MPI_Type_free(&type); /* MPI keeps it for as long as the message needs it */
    return whi_mpi_check(result, "post the message");
}

wh_status whi_transfer_post(whi_transfer *transfer)
{
    if (transfer->line->serving != transfer->ticket)
        return WH_OK;
    bool ready = transfer->memory_is_idle;
    wh_status status = ready ? WH_OK : wh_event_query(transfer->ready, &ready);
    if (status == WH_OK && !ready)
        return WH_OK;
    if (status == WH_OK)
        status = begin(transfer);
    transfer->stage = status == WH_OK ? WHI_POSTED : WHI_DONE;
    transfer->line->serving++;
    return status;
}

static wh_status read_envelope(whi_transfer *self, int result, const MPI_Status *outcome)
{
    int class = MPI_SUCCESS, cancelled = 0;
    MPI_Error_class(result, &class);
    if (class == MPI_ERR_TRUNCATE)
        return whi_fail_native(WH_ERROR_RANGE, result,
                               "the message from rank %d with tag %d is longer than the %" PRIu64
                               " bytes that the receive has room for",
                               outcome->MPI_SOURCE, outcome->MPI_TAG, self->envelope.size);
    WHI_TRY(whi_mpi_check(result, "receive the message"));
    MPI_Test_cancelled(outcome, &cancelled);
    if (cancelled)
        return whi_fail(WH_ERROR_STATE, "MPI was finalized before the message came");
    /* In bytes, since Open MPI cannot count a part of a long message's own type. */
    MPI_Count size = MPI_UNDEFINED;
    MPI_Get_elements_x(outcome, MPI_BYTE, &size);
    if (size < 0)
        return whi_fail(WH_ERROR_SYSTEM, "MPI cannot say how long the message was");
    self->envelope = (wh_mpi_envelope){outcome->MPI_SOURCE, outcome->MPI_TAG, (uint64_t)size};
    return WH_OK;
}

wh_status whi_transfer_poll(whi_transfer *transfer)
{
    int done = 0;
    MPI_Status outcome = {0};
    int result = MPI_Test(&transfer->handle, &done, &outcome);
    if (result == MPI_SUCCESS && !done)
        return WH_OK;
    wh_status status =
        transfer->kind == WHI_RECEIVE
            ? read_envelope(transfer, result, &outcome)
            : whi_mpi_check(result, transfer->kind == WHI_SEND ? "send the message" : "all-reduce");
    bool lands = transfer->landing.buffer || transfer->landing.offset;
    transfer->stage = status == WH_OK && lands ? WHI_ARRIVED : WHI_DONE;
    return status;
}

wh_status whi_transfer_land(whi_transfer *transfer, wh_stream *stream)
{
    transfer->stage = WHI_DONE;
    WHI_TRY(wh_stream_wait(stream, transfer->ready));
    return wh_copy(stream, transfer->landing, transfer->memory, transfer->envelope.size);
}

void whi_transfer_clear(whi_transfer *transfer)
{
    wh_buffer_release(transfer->memory.buffer);
    wh_buffer_release(transfer->landing.buffer);
    wh_event_release(transfer->ready);
}
