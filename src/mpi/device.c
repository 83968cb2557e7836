#include "base/util.h"
#include "mpi/agree.h"

#include <string.h>

static wh_status find_local_rank(MPI_Comm ranks, int *rank)
{
    MPI_Comm machine = MPI_COMM_NULL;
    WHI_TRY(
        whi_mpi_check(MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine),
                      "find the ranks on this machine"));
    MPI_Comm_rank(machine, rank);
    MPI_Comm_free(&machine);
    return WH_OK;
}

/* OpenCL lists the CPU and other makers' devices after the best one, and no rank wants those. */
static wh_status count_alike(const wh_device_info *first, int *alike)
{
    int count = 0;
    WHI_TRY(wh_device_count(first->backend, &count));
    for (*alike = 1; *alike < count; ++*alike) {
        wh_device *next = NULL;
        WHI_TRY(wh_device_get(first->backend, *alike, &next));
        if (first->backend == WH_BACKEND_OPENCL &&
            strcmp(wh_device_describe(next)->name, first->name) != 0)
            break;
    }
    return WH_OK;
}

static wh_status deal(const char *id, int local_rank, wh_device **device)
{
    WHI_TRY(wh_device_find(id, device));
    const char *name = id ? id : whi_setting("WHERRY_DEVICE");
    if (name && strchr(name, ':'))
        return WH_OK;
    const wh_device_info *first = wh_device_describe(*device);
    int count = 1;
    WHI_TRY(count_alike(first, &count));
    return wh_device_get(first->backend, local_rank % count, device);
}

wh_status wh_mpi_device_find(MPI_Comm ranks, const char *id, wh_device **device)
{
    WHI_REQUIRE(device);
    *device = NULL;
    int local_rank = 0;
    wh_device *found = NULL;
    WHI_TRY(whi_mpi_meet(ranks));
    WHI_TRY(find_local_rank(ranks, &local_rank));
    WHI_TRY(whi_mpi_agree(ranks, deal(id, local_rank, &found)));
    *device = found;
    return WH_OK;
}
