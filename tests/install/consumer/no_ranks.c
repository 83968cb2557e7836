/* Calls into wherry_mpi without starting MPI. */
#include <stdio.h>
#include <wherry/mpi.h>

int main(void)
{
    wh_device *device = NULL;
    if (wh_mpi_device_find(MPI_COMM_WORLD, NULL, &device) != WH_OK)
        puts(wh_error_message());
    return 0;
}
