#include "mpi/comm.h"

#include "base/util.h"
#include "mpi/agree.h"
#include "mpi/progress.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <wherry/native.h>
#include <wherry/wherry.h>

/* Open MPI and MPICH both answer this, if they have it, for the run that is under way. */
int MPIX_Query_cuda_support(void) __attribute__((weak)); /* NOLINT(*-redundant-declaration) */

wh_mpi_comm *wh_mpi_comm_retain(wh_mpi_comm *comm)
{
    if (comm)
        comm->references++;
    return comm;
}

static void free_channel(MPI_Comm *channel)
{
    if (*channel != MPI_COMM_NULL && !whi_mpi_has_ended())
        MPI_Comm_free(channel);
}

void wh_mpi_comm_release(wh_mpi_comm *comm)
{
    if (!comm || --comm->references)
        return;
    free_channel(&comm->messages);
    free_channel(&comm->halos);
    if (!whi_mpi_has_ended())
        whi_mpi_ops_free(&comm->ops);
    wh_kernel_release(comm->move_cells);
    wh_stream_release(comm->downloads);
    wh_stream_release(comm->uploads);
    wh_context_release(comm->info.context);
    free(comm->send_lines);
    free(comm);
}

static void describe_ranks(wh_mpi_comm *self, MPI_Comm ranks)
{
    wh_mpi_comm_info *info = &self->info;
    int topology = MPI_UNDEFINED, ndim = 0, *greatest_tag = NULL, has_greatest_tag = 0;
    MPI_Comm_rank(ranks, &info->rank);
    MPI_Comm_size(ranks, &info->size);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &greatest_tag, &has_greatest_tag);
    self->greatest_tag = has_greatest_tag ? *greatest_tag : INT16_MAX;
    MPI_Topo_test(ranks, &topology);
    if (topology == MPI_CART)
        MPI_Cartdim_get(ranks, &ndim);
    for (int axis = 0; axis < WH_MPI_MAX_DIMS; axis++)
        info->dims[axis] = 1;
    if (ndim >= 1 && ndim <= WH_MPI_MAX_DIMS) {
        info->ndim = ndim;
        MPI_Cart_get(ranks, ndim, info->dims, info->periods, info->coords);
    }
}

static wh_status choose_path(wh_mpi_comm *self, const wh_mpi_comm_options *given)
{
    wh_mpi_comm_options options;
    WHI_TRY(WHI_READ_OPTIONS(wh_mpi_comm_options, &options, given));
    if (options.flags & ~(unsigned)WH_MPI_STAGED)
        return whi_fail(WH_ERROR_VALUE, "%#x are not communicator flags", options.flags);
    uint64_t staged_by_setting = 0;
    WHI_TRY(whi_setting_number("WHERRY_MPI_STAGED", 0, 1, &staged_by_setting));
    self->is_staged = options.flags & WH_MPI_STAGED || staged_by_setting;
    wh_backend backend = wh_device_describe(wh_context_device(self->info.context))->backend;
    self->is_cuda_aware = !self->is_staged && backend == WH_BACKEND_CUDA &&
                          MPIX_Query_cuda_support && MPIX_Query_cuda_support() == 1;
    self->info.is_direct = self->is_cuda_aware || (!self->is_staged && backend == WH_BACKEND_CPU);
    return WH_OK;
}

/* All that takes no other rank. */
static wh_status prepare(MPI_Comm ranks, wh_context *context, const wh_mpi_comm_options *options,
                         wh_mpi_comm **comm)
{
    if (!context)
        return whi_fail(WH_ERROR_VALUE, "wh_mpi_comm_create: `context` is NULL");
    wh_mpi_comm *self = *comm = calloc(1, sizeof *self);
    if (!self)
        return whi_out_of_memory();
    self->references = 1;
    self->messages = self->halos = MPI_COMM_NULL;
    self->info.context = wh_context_retain(context);
    describe_ranks(self, ranks);
    self->send_lines = calloc((size_t)self->info.size, sizeof *self->send_lines);
    if (!self->send_lines)
        return whi_out_of_memory();
    WHI_TRY(choose_path(self, options));
    WHI_TRY(whi_mpi_ops_create(&self->ops));
    const wh_stream_options *urgent = WH_OPTIONS(wh_stream_options, .priority = UINT_MAX);
    WHI_TRY(wh_stream_create(context, urgent, &self->downloads));
    WHI_TRY(wh_stream_create(context, urgent, &self->uploads));
    return whi_progress_begin(&self->info.has_progress_thread);
}

static wh_status open_channel(MPI_Comm ranks, MPI_Comm *channel)
{
    const char *action = "duplicate the communicator";
    WHI_TRY(whi_mpi_check(MPI_Comm_dup(ranks, channel), action));
    return whi_mpi_check(MPI_Comm_set_errhandler(*channel, MPI_ERRORS_RETURN), action);
}

wh_status wh_mpi_comm_create(MPI_Comm ranks, wh_context *context,
                             const wh_mpi_comm_options *options, wh_mpi_comm **comm)
{
    WHI_REQUIRE(comm);
    *comm = NULL;
    WHI_TRY(whi_mpi_meet(ranks));
    wh_mpi_comm *self = NULL;
    wh_status status = whi_mpi_agree(ranks, prepare(ranks, context, options, &self));
    if (status == WH_OK)
        status = open_channel(ranks, &self->messages);
    if (status == WH_OK)
        status = open_channel(ranks, &self->halos);
    if (status == WH_OK)
        *comm = self;
    else
        wh_mpi_comm_release(self);
    return status;
}

const wh_mpi_comm_info *wh_mpi_comm_describe(const wh_mpi_comm *comm)
{
    return comm ? &comm->info : NULL;
}

wh_status whi_comm_check_cartesian(const wh_mpi_comm *comm)
{
    if (comm->info.ndim)
        return WH_OK;
    return whi_fail(WH_ERROR_VALUE,
                    "a grid needs a Cartesian communicator of 1 to %d axes, from MPI_Cart_create",
                    WH_MPI_MAX_DIMS);
}

wh_status wh_mpi_block(const wh_mpi_comm *comm, const int64_t *grid_shape, int64_t *start,
                       int64_t *shape)
{
    WHI_REQUIRE(comm);
    WHI_REQUIRE(grid_shape);
    WHI_REQUIRE(start);
    WHI_REQUIRE(shape);
    WHI_TRY(whi_comm_check_cartesian(comm));
    for (int axis = 0; axis < comm->info.ndim; axis++) {
        int64_t cells = grid_shape[axis], place = comm->info.coords[axis];
        if (cells < 0)
            return whi_fail(WH_ERROR_VALUE, "axis %d cannot have %" PRId64 " cells", axis, cells);
        int64_t each = cells / comm->info.dims[axis], left_over = cells % comm->info.dims[axis];
        start[axis] = place * each + (place < left_over ? place : left_over);
        shape[axis] = each + (place < left_over);
    }
    return WH_OK;
}

wh_status whi_comm_check_stream(const wh_mpi_comm *comm, wh_stream *stream)
{
    wh_context *ours = comm->info.context, *theirs = wh_stream_context(stream);
    if (theirs != ours)
        return whi_fail(WH_ERROR_VALUE,
                        "the stream belongs to a context of %s, and not to the communicator's, "
                        "of %s",
                        wh_device_describe(wh_context_device(theirs))->id,
                        wh_device_describe(wh_context_device(ours))->id);
    if (wh_stream_is_capturing(stream))
        return whi_fail(WH_ERROR_STATE, "MPI needs the host, so a graph cannot capture it");
    return WH_OK;
}

wh_status whi_comm_event(const wh_mpi_comm *comm, wh_event **event)
{
    return wh_event_create(comm->info.context,
                           WH_OPTIONS(wh_event_options, .flags = WH_EVENT_UNTIMED), event);
}

wh_status whi_comm_bind(const wh_mpi_comm *comm)
{
    return comm->is_cuda_aware ? wh_native_context_bind(comm->info.context, true) : WH_OK;
}
