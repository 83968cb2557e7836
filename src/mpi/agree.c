#include "mpi/agree.h"

#include "base/hash.h"
#include "mpi/progress.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { MOST_TEXT = 1024 };

static const char comparing[] = "compare notes with the other ranks";

wh_status whi_mpi_meet(MPI_Comm ranks)
{
    WHI_TRY(whi_mpi_guard());
    if (ranks == MPI_COMM_NULL)
        return whi_fail(WH_ERROR_VALUE, "the communicator is MPI_COMM_NULL");
    int is_inter = 0;
    WHI_TRY(whi_mpi_check(MPI_Comm_test_inter(ranks, &is_inter), "use the communicator"));
    if (is_inter)
        return whi_fail(WH_ERROR_UNSUPPORTED, "an intercommunicator has to be merged first");
    MPI_Request handle;
    return whi_mpi_check(whi_progress_await_mpi(MPI_Ibarrier(ranks, &handle), &handle), comparing);
}

static wh_status broadcast(MPI_Comm ranks, int root, void *bytes, int size)
{
    MPI_Request handle;
    int result = MPI_Ibcast(bytes, size, MPI_BYTE, root, ranks, &handle);
    return whi_mpi_check(whi_progress_await_mpi(result, &handle), comparing);
}

static wh_status hear_of_failure(MPI_Comm ranks, wh_status status)
{
    struct {
        wh_status status;
        char message[3 * MOST_TEXT];
    } failure = {status, ""};
    int first = INT_MAX;
    if (status != WH_OK) {
        MPI_Comm_rank(ranks, &first);
        snprintf(failure.message, sizeof failure.message, "%s", wh_error_message());
    }
    MPI_Request handle;
    int result = MPI_Iallreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, ranks, &handle);
    WHI_TRY(whi_mpi_check(whi_progress_await_mpi(result, &handle), comparing));
    if (first == INT_MAX)
        return WH_OK;
    WHI_TRY(broadcast(ranks, first, &failure, sizeof failure));
    return whi_fail(failure.status, "on rank %d: %s", first, failure.message);
}

wh_status whi_mpi_share_failure(MPI_Comm ranks, wh_status status)
{
    whi_error own = {0};
    whi_error_keep(&own, status);
    wh_status heard = hear_of_failure(ranks, status);
    return status != WH_OK ? whi_error_take(&own) : heard;
}

wh_status whi_mpi_agree_on(MPI_Comm ranks, const char *description)
{
    uint64_t hash = whi_hash(description, strlen(description), 0);
    struct {
        uint64_t hash;
        char text[MOST_TEXT];
    } first = {hash, ""};
    snprintf(first.text, sizeof first.text, "%s", description);
    WHI_TRY(broadcast(ranks, 0, &first, sizeof first));
    int rank = 0;
    MPI_Comm_rank(ranks, &rank);
    return whi_mpi_agree(ranks, hash == first.hash
                                    ? WH_OK
                                    : whi_fail(WH_ERROR_VALUE,
                                               "the ranks disagree: rank 0 has %s, but rank %d has "
                                               "%s",
                                               first.text, rank, description));
}
