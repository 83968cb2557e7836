/* An exchange, where the messages are staged:
 *
 *     the caller's stream   pack | the caller's own work ............. | unpack
 *     downloads                  | piece 1 | piece 2 | ...
 *     MPI                                  | piece 1 | piece 2 | ...
 *     uploads                                        | piece 1 | piece 2
 *
 * Only the caller's stream touches the fields. A piece is posted once its event has happened, and
 * that follows the last exchange's unpacking, so one set of buffers is enough. */
#include "mpi/halo.h"

#include "base/util.h"
#include "mpi/agree.h"
#include "mpi/comm.h"
#include "mpi/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wherry/wherry.h>

/* Long enough for the bus and the network, and short enough for the three stages to overlap. */
static const uint64_t piece_size = WHI_MIB;

typedef enum halo_state { UNUSED, STARTED, FINISHED } halo_state;

struct wh_mpi_halo {
    wh_mpi_request *request; /* the pieces to receive, and then those to send */
    whi_packer *outgoing, *incoming;
    wh_event *packed, *unpacked;
    struct {
        uint64_t from, to, size;
    } to_self; /* the message that needs no MPI */
    halo_state state;
    size_t field_count;
    wh_array **own, **current; /* the fields from set-up, and those of the exchange under way */
};

static void describe_fields(FILE *text, whi_fields fields)
{
    for (size_t i = 0; i < fields.count; i++) {
        const wh_array_info *info = wh_array_describe(fields.arrays[i]);
        fprintf(text, "%s%s", i ? ", " : "", wh_dtype_name(info->layout.dtype));
        if (info->layout.dtype >= WH_STRUCT)
            fprintf(text, " of %" PRId64 " bytes", info->itemsize);
        for (int axis = fields.ndim; axis < info->layout.ndim; axis++)
            fprintf(text, "[%" PRId64 "]", info->layout.shape[axis]);
    }
}

static wh_status describe(const wh_mpi_comm *comm, whi_fields fields, const char *plan,
                          char **description)
{
    WHI_TRY(whi_fields_check(comm, fields));
    size_t length = 0;
    FILE *text = open_memstream(description, &length);
    if (!text)
        return whi_out_of_memory();
    fprintf(text, "%s for cells of (", plan);
    describe_fields(text, fields);
    fputc(')', text);
    return fclose(text) == 0 ? WH_OK : whi_out_of_memory();
}

wh_status whi_halo_agree(wh_mpi_comm *comm, wh_status status, whi_fields fields, const char *plan)
{
    char *description = NULL;
    status =
        whi_mpi_agree(comm->halos, status ? status : describe(comm, fields, plan, &description));
    if (status == WH_OK)
        status = whi_mpi_agree_on(comm->halos, description);
    free(description);
    return status;
}

static bool needs_mpi(const wh_mpi_comm *comm, const whi_peer *peer)
{
    return peer->rank != comm->info.rank || comm->is_staged;
}

static size_t count_pieces(const wh_mpi_comm *comm, const whi_pattern *pattern)
{
    size_t count = 0;
    for (size_t i = 0; i < pattern->peer_count; i++)
        if (needs_mpi(comm, &pattern->peers[i]))
            count += whi_divide_up(pattern->peers[i].size, piece_size);
    return count;
}

/* `on_device` is the piece's place among the messages, and `memory` is what MPI gets for them. */
static wh_status prepare_piece(wh_mpi_halo *self, whi_transfer *piece, wh_ptr on_device,
                               wh_buffer *memory)
{
    bool is_staged = memory != on_device.buffer;
    WHI_TRY(whi_transfer_use(piece, wh_at(memory, on_device.offset)));
    if (is_staged && piece->kind == WHI_SEND)
        return whi_comm_event(self->request->comm, &piece->ready);
    piece->ready = wh_event_retain(self->packed);
    if (is_staged)
        piece->landing = wh_at(wh_buffer_retain(on_device.buffer), on_device.offset);
    return WH_OK;
}

static wh_status cut_into_pieces(wh_mpi_halo *self, whi_transfer_kind kind, int tag,
                                 const whi_pattern *pattern, whi_transfer *piece)
{
    wh_mpi_comm *comm = self->request->comm;
    wh_buffer *messages = whi_packer_messages(kind == WHI_SEND ? self->outgoing : self->incoming);
    wh_buffer *pinned = NULL;
    if (!comm->info.is_direct && count_pieces(comm, pattern))
        WHI_TRY(wh_buffer_create(comm->info.context, wh_buffer_size(messages),
                                 WH_OPTIONS(wh_buffer_options, .kind = WH_MEMORY_PINNED), &pinned));
    wh_status status = WH_OK;
    for (const whi_peer *peer = pattern->peers; peer < pattern->peers + pattern->peer_count;
         peer++) {
        if (!needs_mpi(comm, peer)) {
            *(kind == WHI_SEND ? &self->to_self.from : &self->to_self.to) = peer->start;
            self->to_self.size = peer->size;
            continue;
        }
        for (uint64_t at = 0; at < peer->size && status == WH_OK; at += piece_size, piece++) {
            wh_mpi_envelope envelope = {peer->rank, tag, whi_min(piece_size, peer->size - at)};
            *piece =
                (whi_transfer){kind, comm->halos, envelope, .line = &self->request->lines[kind]};
            status = prepare_piece(self, piece, wh_at(messages, peer->start + at),
                                   pinned ? pinned : messages);
        }
    }
    wh_buffer_release(pinned);
    return status;
}

static wh_status build(wh_mpi_comm *comm, int tag, whi_fields fields, whi_pattern *sent,
                       whi_pattern *received, wh_mpi_halo **halo)
{
    wh_mpi_halo *self = *halo = calloc(1, sizeof *self);
    if (!self || !(self->own = calloc(2 * fields.count, sizeof *self->own)))
        return whi_out_of_memory();
    self->current = self->own + fields.count;
    for (; self->field_count < fields.count; self->field_count++)
        self->own[self->field_count] = wh_array_retain(fields.arrays[self->field_count]);
    WHI_TRY(whi_comm_event(comm, &self->packed));
    WHI_TRY(whi_comm_event(comm, &self->unpacked));
    WHI_TRY(whi_packer_create(comm, fields, sent, &self->outgoing));
    WHI_TRY(whi_packer_create(comm, fields, received, &self->incoming));
    size_t receives = count_pieces(comm, received);
    WHI_TRY(whi_request_create(comm, receives + count_pieces(comm, sent), &self->request));
    WHI_TRY(cut_into_pieces(self, WHI_RECEIVE, tag, received, self->request->transfers));
    return cut_into_pieces(self, WHI_SEND, tag, sent, self->request->transfers + receives);
}

wh_status whi_halo_build(wh_mpi_comm *comm, wh_status status, whi_fields fields, whi_pattern *sent,
                         whi_pattern *received, wh_mpi_halo **halo)
{
    int tag = (int)(comm->halo_count++ % INT16_MAX); /* every MPI has that many */
    wh_mpi_halo *self = NULL;
    status = whi_mpi_agree(comm->halos,
                           status ? status : build(comm, tag, fields, sent, received, &self));
    whi_pattern_clear(sent);
    whi_pattern_clear(received);
    if (status == WH_OK)
        *halo = self;
    else
        wh_mpi_halo_release(self);
    return status;
}

static void release_fields(wh_array **fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        wh_array_release(fields[i]);
        fields[i] = NULL;
    }
}

void wh_mpi_halo_release(wh_mpi_halo *halo)
{
    if (!halo)
        return;
    whi_packer_destroy(halo->outgoing);
    whi_packer_destroy(halo->incoming);
    wh_event_release(halo->packed);
    wh_event_release(halo->unpacked);
    release_fields(halo->own, 2 * halo->field_count);
    whi_request_drop(halo->request);
    free(halo->own);
    free(halo);
}

static bool is_laid_out_like(const wh_array *array, const wh_array *model)
{
    if (!array || wh_array_context(array) != wh_array_context(model))
        return false;
    wh_layout a = wh_array_describe(array)->layout, b = wh_array_describe(model)->layout;
    bool same = a.dtype == b.dtype && a.ndim == b.ndim;
    for (int axis = 0; same && axis < a.ndim; axis++)
        same = a.shape[axis] == b.shape[axis] &&
               (a.shape[axis] < 2 || a.strides[axis] == b.strides[axis]);
    return same;
}

static wh_status queue_downloads(wh_mpi_halo *self)
{
    wh_mpi_request *request = self->request;
    wh_stream *stream = request->comm->downloads;
    if (request->comm->info.is_direct || !request->count)
        return WH_OK;
    WHI_TRY(wh_stream_wait(stream, self->packed));
    for (whi_transfer *piece = request->transfers; piece < request->transfers + request->count;
         piece++) {
        if (piece->kind != WHI_SEND)
            continue;
        wh_ptr from = wh_at(whi_packer_messages(self->outgoing), piece->memory.offset);
        WHI_TRY(wh_copy(stream, piece->memory, from, piece->envelope.size));
        WHI_TRY(wh_event_record(piece->ready, stream));
    }
    return WH_OK;
}

wh_status wh_mpi_halo_start(wh_mpi_halo *halo, wh_stream *stream, wh_array *const *fields)
{
    WHI_REQUIRE(halo);
    WHI_REQUIRE(stream);
    WHI_TRY(whi_mpi_guard());
    WHI_TRY(whi_comm_check_stream(halo->request->comm, stream));
    if (halo->state == STARTED)
        return whi_fail(WH_ERROR_STATE, "the halo's last exchange has not been finished");
    if (halo->request->error.status != WH_OK)
        return whi_error_raise(&halo->request->error);
    for (size_t i = 0; fields && i < halo->field_count; i++)
        if (!is_laid_out_like(fields[i], halo->own[i]))
            return whi_fail(WH_ERROR_VALUE,
                            "field %zu differs from the halo's own in context, dtype, shape or "
                            "strides",
                            i);
    fields = fields ? fields : halo->own;

    WHI_TRY(wh_stream_wait(stream, halo->unpacked));
    WHI_TRY(whi_packer_pack(halo->outgoing, stream, fields));
    WHI_TRY(wh_event_record(halo->packed, stream));
    WHI_TRY(queue_downloads(halo));
    WHI_TRY(wh_copy(stream, wh_at(whi_packer_messages(halo->incoming), halo->to_self.to),
                    wh_at(whi_packer_messages(halo->outgoing), halo->to_self.from),
                    halo->to_self.size));
    for (size_t i = 0; i < halo->field_count; i++)
        halo->current[i] = wh_array_retain(fields[i]);
    halo->state = STARTED;
    whi_progress_submit(halo->request, stream);
    return WH_OK;
}

wh_status wh_mpi_halo_finish(wh_mpi_halo *halo)
{
    WHI_REQUIRE(halo);
    wh_mpi_request *request = halo->request;
    if (halo->state == UNUSED)
        return whi_fail(WH_ERROR_STATE, "no exchange has been started on the halo");
    if (halo->state == FINISHED)
        return whi_error_raise(&request->error);
    WHI_TRY(whi_comm_check_stream(request->comm, request->stream));
    wh_status status = wh_mpi_request_finish(request, NULL);
    if (status == WH_OK)
        status = whi_packer_unpack(halo->incoming, request->stream, halo->current);
    if (status == WH_OK)
        status = wh_event_record(halo->unpacked, request->stream);
    whi_error_keep(&request->error, status);
    release_fields(halo->current, halo->field_count);
    halo->state = FINISHED;
    return whi_error_raise(&request->error);
}

wh_status wh_mpi_halo_test(wh_mpi_halo *halo, bool *done)
{
    WHI_REQUIRE(done);
    *done = false;
    WHI_REQUIRE(halo);
    whi_progress_try();
    *done = halo->request->is_over;
    return *done || halo->state == UNUSED ? wh_mpi_halo_finish(halo) : WH_OK;
}

wh_status wh_mpi_halo_finish_within(wh_mpi_halo *halo, unsigned milliseconds, bool *done)
{
    WHI_REQUIRE(done);
    *done = false;
    WHI_REQUIRE(halo);
    if (halo->state == STARTED) {
        WHI_TRY(whi_comm_check_stream(halo->request->comm, halo->request->stream));
        if (!whi_progress_await_for(halo->request, milliseconds))
            return WH_OK;
    }
    *done = halo->state != UNUSED;
    return wh_mpi_halo_finish(halo);
}
