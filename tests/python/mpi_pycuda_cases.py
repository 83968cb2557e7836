"""What test_mpi.py runs on three ranks: PyCUDA programs that use mpi4py, and the manual's page."""

import numpy as np
from mpi4py import MPI
from mpi_launch import serve
from programs import blocks_of

import pycuda.autoinit
import pycuda.driver as cuda
from pycuda import gpuarray

WORLD = MPI.COMM_WORLD
RANK, SIZE = WORLD.rank, WORLD.size
NEXT, PREVIOUS = (RANK + 1) % SIZE, (RANK - 1) % SIZE
COUNT = 50_000


def values(rank):
    return np.arange(COUNT, dtype=np.float32) + rank


def pass_on(sent, received):
    pycuda.autoinit.context.synchronize()
    WORLD.Sendrecv(sent, NEXT, recvbuf=received, source=PREVIOUS)


def case_pinned_arrays():
    sent, received = (cuda.pagelocked_empty(COUNT, np.float32) for _ in range(2))
    memory, stream = cuda.to_device(values(RANK)), cuda.Stream()
    cuda.memcpy_dtoh_async(sent, memory, stream)
    pass_on(sent, received)
    cuda.memcpy_htod_async(memory, received, stream)
    assert np.array_equal(cuda.from_device_like(memory, sent), values(PREVIOUS))


def case_registered_arrays():
    pinned = cuda.register_host_memory(cuda.aligned_empty(COUNT, np.float32))
    gpuarray.to_gpu(values(RANK)).get(pinned)
    WORLD.Bcast(pinned, root=2)
    assert np.array_equal(gpuarray.to_gpu(pinned).get(), values(2))


def case_as_buffer():
    sent, received = cuda.to_device(values(RANK)), gpuarray.zeros(COUNT, np.float32)
    size = received.nbytes - 8
    pass_on(
        [sent.as_buffer(size), MPI.FLOAT], [received.gpudata.as_buffer(size, offset=8), MPI.FLOAT]
    )
    assert np.array_equal(received.get(), [0, 0, *values(PREVIOUS)[:-2]])


def case_addresses():
    sent, received = gpuarray.to_gpu(values(RANK)), gpuarray.empty(COUNT, np.float32)
    views = [MPI.buffer.fromaddress(each.ptr, each.nbytes) for each in (sent, received)]
    pass_on(*views)
    assert np.array_equal(received.get(), values(PREVIOUS))


def case_gpuarrays():
    doubled, total = 2 * gpuarray.to_gpu(values(RANK)), gpuarray.empty(COUNT, np.float32)
    pycuda.autoinit.context.synchronize()
    WORLD.Allreduce(doubled, total)
    expected = 2 * sum(map(values, range(SIZE)))
    assert np.array_equal((2 * total).get(), 2 * expected)
    pass_on(doubled[10:20], total[:10])
    assert np.array_equal(total.get(), [*2 * values(PREVIOUS)[10:20], *expected[10:]])


def case_the_cuda_array_interface_alone():
    class Exported:
        def __init__(self, array):
            self.__cuda_array_interface__ = array.__cuda_array_interface__

    sent, received = 2 * gpuarray.to_gpu(values(RANK)), gpuarray.empty(COUNT, np.float32)
    pass_on(Exported(sent), Exported(received))
    assert np.array_equal(received.get(), 2 * values(PREVIOUS))


def case_wherry_mpi_takes_pycudas_objects():
    from wherry import mpi

    comm = mpi.Communicator(context=gpuarray.empty(1, np.int8).context)
    received, stream = gpuarray.empty(COUNT, np.float32), cuda.Stream()
    comm.send(cuda.to_device(values(RANK)), NEXT, stream=stream)
    comm.receive(received, PREVIOUS, stream=stream).finish()
    stream.synchronize()
    assert np.array_equal(received.get(), values(PREVIOUS))


def case_the_manuals_page():
    exec(blocks_of("mpi.md", "python"), {})


serve(globals())
