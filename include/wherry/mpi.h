/* wherry_mpi: messages, all-reduce and halo exchange for device memory. It is a library of its own,
 * built against your MPI. The rules in <wherry/wherry.h> hold, with these additions.
 *
 * Ownership.  A request or a halo has one owner, so there is no retain. Each keeps its
 * communicator.
 *
 * Order.  An operation takes its data after the work that is queued on its stream so far, and later
 * work may overwrite that data at once. What it receives is there for the work that is queued on
 * the same stream after its finish. No operation can be captured in a graph.
 *
 * Progress.  Under MPI_THREAD_MULTIPLE a thread moves all operations along. At lower levels they
 * move only inside this library's calls, so finish them before you block in MPI yourself.
 *
 * Threads.  Every function here counts as an MPI call for MPI's rules on threads.
 *
 * Collective.  All ranks make such calls in the same order. Set-up calls block, and if one fails on
 * any rank it fails on all. */
#ifndef WHERRY_MPI_H
#define WHERRY_MPI_H

#include <mpi.h>
#include <wherry/array_math.h>
#include <wherry/device.h>

#define WH_MPI_MAX_DIMS 3

typedef struct wh_mpi_comm wh_mpi_comm;
typedef struct wh_mpi_request wh_mpi_request;
typedef struct wh_mpi_halo wh_mpi_halo;

/* ---- Devices and communicators ---- */

/* Collective. Deals a machine's devices out to its ranks in turn, so that ranks share only when
 * they outnumber them. `id` is as for wh_device_find. It or WHERRY_DEVICE may choose the back end,
 * as in "opencl", or with a number the very device. */
WH_API WH_MUST_USE wh_status wh_mpi_device_find(MPI_Comm ranks, const char *id, wh_device **device);

enum {
    /* Everything goes through pinned memory and MPI, even where MPI could reach the device's memory
     * and even from a rank to itself. WHERRY_MPI_STAGED=1 sets it too. */
    WH_MPI_STAGED = 1
};

typedef struct wh_mpi_comm_options {
    size_t struct_size;
    unsigned flags;
} wh_mpi_comm_options;

/* Collective. Joins the ranks of an intracommunicator, each with a context of its own choice.
 * `ranks` is duplicated: it may be freed, and its messages never match those sent here. */
WH_API WH_MUST_USE wh_status wh_mpi_comm_create(MPI_Comm ranks, wh_context *context,
                                                const wh_mpi_comm_options *options,
                                                wh_mpi_comm **comm);
WH_API wh_mpi_comm *wh_mpi_comm_retain(wh_mpi_comm *comm);

/* Any object may be released after MPI_Finalize too. */
WH_API void wh_mpi_comm_release(wh_mpi_comm *comm);

/* Only the library makes these, so later versions may add fields at the end. */
typedef struct wh_mpi_comm_info {
    wh_context *context;
    int rank, size;
    /* The Cartesian topology, as MPI_Cart_get gives it. `ndim` is 0 if there is none, or if it has
     * too many axes. */
    int ndim;
    int dims[WH_MPI_MAX_DIMS], periods[WH_MPI_MAX_DIMS], coords[WH_MPI_MAX_DIMS];
    /* MPI is handed device memory: the device is the cpu, or MPI says that it is CUDA-aware. In
     * that second case a thread that calls in here is left with the context as its current one. */
    bool is_direct;
    bool has_progress_thread;
} wh_mpi_comm_info;

WH_API const wh_mpi_comm_info *wh_mpi_comm_describe(const wh_mpi_comm *comm);

/* Splits a grid over a Cartesian communicator as evenly as it goes, and gives this rank's block.
 * All three lists have an entry for each axis. */
WH_API WH_MUST_USE wh_status wh_mpi_block(const wh_mpi_comm *comm, const int64_t *grid_shape,
                                          int64_t *start, int64_t *shape);

/* ---- Messages ---- */

/* Sends `size` bytes, of any number. Messages to one rank are matched in the order of the calls,
 * whatever their streams. `request` may be NULL. `rank` may be MPI_PROC_NULL. */
WH_API WH_MUST_USE wh_status wh_mpi_send(wh_mpi_comm *comm, wh_stream *stream, wh_ptr from,
                                         uint64_t size, int rank, int tag,
                                         wh_mpi_request **request);

/* Receives a message of up to `size` bytes; a longer one fails the request with WH_ERROR_RANGE.
 * Takes MPI_ANY_SOURCE, MPI_PROC_NULL and MPI_ANY_TAG. Leave `to` alone until the finish. */
WH_API WH_MUST_USE wh_status wh_mpi_receive(wh_mpi_comm *comm, wh_stream *stream, wh_ptr to,
                                            uint64_t size, int rank, int tag,
                                            wh_mpi_request **request);

/* Collective, and does not block. Combines `count` elements across the ranks, which must agree on
 * the last three values. `to` may be `from`. It takes the reductions up to WH_REDUCE_FMAX, with
 * WH_REDUCE_ANY and WH_REDUCE_ALL for WH_BOOL, and every numeric dtype but WH_FLOAT16. */
WH_API WH_MUST_USE wh_status wh_mpi_all_reduce(wh_mpi_comm *comm, wh_stream *stream, wh_ptr to,
                                               wh_ptr from, uint64_t count, wh_dtype dtype,
                                               wh_reduction reduction, wh_mpi_request **request);

/* What a receive got. */
typedef struct wh_mpi_envelope {
    int rank, tag;
    uint64_t size;
} wh_mpi_envelope;

/* Blocks until MPI is done with the operation, and reports its failure. The last copy to the device
 * may still be on its way, in stream order. `envelope` may be NULL. It may be called again. */
WH_API WH_MUST_USE wh_status wh_mpi_request_finish(wh_mpi_request *request,
                                                   wh_mpi_envelope *envelope);

/* Moves all operations along, and finishes this one if that takes no waiting. */
WH_API WH_MUST_USE wh_status wh_mpi_request_test(wh_mpi_request *request, bool *done);

/* A finish that gives up after about so long. Unless it is `done`, the operation goes on. */
WH_API WH_MUST_USE wh_status wh_mpi_request_finish_within(wh_mpi_request *request,
                                                          unsigned milliseconds, bool *done);

/* An unfinished receive is cancelled. Any other operation goes on, and MPI_Finalize waits for it.
 * What an unfinished one leaves in `to` is unspecified, but the stream's later work may use it. */
WH_API void wh_mpi_request_release(wh_mpi_request *request);

/* ---- Halo exchange ----
 *
 * A halo fills the ghost cells of some fields from the ranks that own those cells. A field is an
 * array, of any dtype and strides, whose first axes count the cells. Further axes are a cell's
 * components, and must be contiguous. All the fields for one neighbour travel together. Ranks that
 * disagree on the fields, the options or the cells that they share get WH_ERROR_VALUE. */

typedef struct wh_mpi_halo_options {
    size_t struct_size;
    /* How many layers at the start and at the end of each axis are ghosts. They may be wider than a
     * neighbour's block. Those past an edge that is not periodic are never written. */
    int64_t below[WH_MPI_MAX_DIMS], above[WH_MPI_MAX_DIMS];
    bool corners; /* also fills the cells that are ghosts along several axes */
} wh_mpi_halo_options;

/* Collective, for blocks of a grid on a Cartesian communicator, whose axes are the fields' first.
 * The fields have one shape there, ghosts included, which may differ from rank to rank. */
WH_API WH_MUST_USE wh_status wh_mpi_halo_create(wh_mpi_comm *comm, wh_array *const *fields,
                                                size_t field_count,
                                                const wh_mpi_halo_options *options,
                                                wh_mpi_halo **halo);

/* Positions along the fields' first axis, in host memory. The k-th cell that one rank sends to
 * another is the k-th that the other receives from it. */
typedef struct wh_mpi_neighbour {
    int rank;
    const int64_t *send, *receive;
    size_t send_count, receive_count;
} wh_mpi_neighbour;

/* Collective, for unstructured meshes. The lists are copied. */
WH_API WH_MUST_USE wh_status wh_mpi_halo_create_indexed(wh_mpi_comm *comm, wh_array *const *fields,
                                                        size_t field_count,
                                                        const wh_mpi_neighbour *neighbours,
                                                        size_t neighbour_count, wh_mpi_halo **halo);

/* Starts an exchange, once the one before is finished. Until the finish the ghosts keep their old
 * values, and the fields may be read and written. `fields` is NULL for the halo's own, or else as
 * many others with the same layouts. One thread at a time may use a halo. */
WH_API WH_MUST_USE wh_status wh_mpi_halo_start(wh_mpi_halo *halo, wh_stream *stream,
                                               wh_array *const *fields);

/* Blocks until the messages have come and gone, and then queues the writing of the ghosts. */
WH_API WH_MUST_USE wh_status wh_mpi_halo_finish(wh_mpi_halo *halo);

/* Moves all operations along, and finishes this exchange if that takes no waiting. */
WH_API WH_MUST_USE wh_status wh_mpi_halo_test(wh_mpi_halo *halo, bool *done);

/* A finish that gives up after about so long. Unless it is `done`, the exchange goes on. */
WH_API WH_MUST_USE wh_status wh_mpi_halo_finish_within(wh_mpi_halo *halo, unsigned milliseconds,
                                                       bool *done);

/* An unfinished exchange still serves the neighbours, but writes no ghosts here. */
WH_API void wh_mpi_halo_release(wh_mpi_halo *halo);

#endif
