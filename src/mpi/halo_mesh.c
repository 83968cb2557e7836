/* Checks the lists of cells that the parts of an unstructured mesh trade. */
#include "mpi/comm.h"
#include "mpi/halo.h"
#include "mpi/progress.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Each has an entry for every rank. */
typedef struct tally {
    uint64_t *to_send, *to_receive, *sent_here;
    bool *is_listed;
} tally;

static wh_status check_list(const int64_t *list, size_t count, int64_t cell_count, const char *way,
                            int rank)
{
    if (count && !list)
        return whi_fail(WH_ERROR_VALUE, "the list of cells to %s rank %d is NULL", way, rank);
    for (size_t i = 0; i < count; i++)
        if (list[i] < 0 || list[i] >= cell_count)
            return whi_fail(WH_ERROR_VALUE,
                            "cell %" PRId64 ", to %s rank %d, is not among the fields' %" PRId64,
                            list[i], way, rank, cell_count);
    return WH_OK;
}

static wh_status check_received_once(const whi_pattern *received, int64_t cell_count)
{
    uint8_t *bits = calloc((size_t)cell_count / 8 + 1, 1);
    if (!bits)
        return whi_out_of_memory();
    wh_status status = WH_OK;
    for (uint64_t i = 0; i < received->cell_count && status == WH_OK; i++) {
        int64_t cell = received->cells[i];
        if (bits[cell / 8] & 1 << cell % 8)
            status = whi_fail(WH_ERROR_VALUE, "cell %" PRId64 " is received twice", cell);
        bits[cell / 8] |= 1 << cell % 8;
    }
    free(bits);
    return status;
}

static void add_list(whi_pattern *pattern, int rank, const int64_t *list, size_t count)
{
    if (count)
        memcpy(whi_pattern_add(pattern, rank, count), list, count * sizeof *list);
}

static wh_status read_lists(const wh_mpi_comm *comm, whi_fields fields,
                            const wh_mpi_neighbour *neighbours, size_t count, const tally *counts,
                            whi_pattern *sent, whi_pattern *received)
{
    WHI_TRY(whi_fields_check(comm, fields));
    if (count && !neighbours)
        return whi_fail(WH_ERROR_VALUE, "the list of neighbours is NULL");
    int64_t cell_count = wh_array_describe(fields.arrays[0])->layout.shape[0];
    uint64_t all_sent = 0, all_received = 0;
    for (size_t i = 0; i < count; i++) {
        wh_mpi_neighbour each = neighbours[i];
        if (each.rank < 0 || each.rank >= comm->info.size)
            return whi_fail(WH_ERROR_VALUE, "there is no rank %d: the last one is %d", each.rank,
                            comm->info.size - 1);
        if (counts->is_listed[each.rank])
            return whi_fail(WH_ERROR_VALUE, "rank %d is listed as a neighbour twice", each.rank);
        counts->is_listed[each.rank] = true;
        WHI_TRY(check_list(each.send, each.send_count, cell_count, "send to", each.rank));
        WHI_TRY(
            check_list(each.receive, each.receive_count, cell_count, "receive from", each.rank));
        all_sent += counts->to_send[each.rank] = each.send_count;
        all_received += counts->to_receive[each.rank] = each.receive_count;
    }
    WHI_TRY(whi_pattern_reserve(sent, count, all_sent));
    WHI_TRY(whi_pattern_reserve(received, count, all_received));
    for (size_t i = 0; i < count; i++) {
        add_list(sent, neighbours[i].rank, neighbours[i].send, neighbours[i].send_count);
        add_list(received, neighbours[i].rank, neighbours[i].receive, neighbours[i].receive_count);
    }
    return check_received_once(received, cell_count);
}

/* All ranks are asked, since a rank cannot know who else takes it for a neighbour. */
static wh_status compare_counts(const wh_mpi_comm *comm, const tally *counts)
{
    MPI_Request handle;
    int result = MPI_Ialltoall(counts->to_send, 1, MPI_UINT64_T, counts->sent_here, 1, MPI_UINT64_T,
                               comm->halos, &handle);
    WHI_TRY(whi_mpi_check(whi_progress_await_mpi(result, &handle), "compare the lists' lengths"));
    for (int rank = 0; rank < comm->info.size; rank++)
        if (counts->sent_here[rank] != counts->to_receive[rank])
            return whi_fail(WH_ERROR_VALUE,
                            "the ranks disagree: rank %d sends %" PRIu64
                            " cells to rank %d, which expects %" PRIu64,
                            rank, counts->sent_here[rank], comm->info.rank,
                            counts->to_receive[rank]);
    return WH_OK;
}

wh_status wh_mpi_halo_create_indexed(wh_mpi_comm *comm, wh_array *const *fields, size_t field_count,
                                     const wh_mpi_neighbour *neighbours, size_t neighbour_count,
                                     wh_mpi_halo **halo)
{
    WHI_REQUIRE(halo);
    *halo = NULL;
    WHI_REQUIRE(comm);
    WHI_TRY(whi_mpi_guard());
    whi_fields all = {fields, field_count, 1};
    whi_pattern sent = {0}, received = {0};
    size_t size = (size_t)comm->info.size;
    uint64_t *room = calloc(size, 3 * sizeof *room + sizeof(bool));
    tally counts = {0};
    if (room)
        counts = (tally){room, room + size, room + 2 * size, (bool *)(room + 3 * size)};
    wh_status status =
        room ? read_lists(comm, all, neighbours, neighbour_count, &counts, &sent, &received)
             : whi_out_of_memory();
    wh_status agreed = whi_halo_agree(comm, status, all, "index lists");
    status = status == WH_OK && agreed == WH_OK ? compare_counts(comm, &counts) : agreed;
    free(room);
    if (agreed == WH_OK)
        return whi_halo_build(comm, status, all, &sent, &received, halo);
    whi_pattern_clear(&sent);
    whi_pattern_clear(&received);
    return agreed;
}
