"""A PyCUDA program that gives the checker the most to do: small frames of pinned memory."""

import itertools
import resource

import numpy as np
from worker import Rounds, check, seconds_per_call, serve

import pycuda.autoinit
import pycuda.driver as cuda
from pycuda.compiler import SourceModule

ITEMS = 256
OPERATIONS_IN_A_FRAME = 6

step = SourceModule("__global__ void step(int *x) { x[threadIdx.x] += 1; }").get_function("step")
sent, received = (cuda.pagelocked_zeros(ITEMS, np.int32) for _ in range(2))
compute, copy = cuda.Stream(), cuda.Stream()


def frame() -> None:
    data = cuda.mem_alloc(sent.nbytes)
    sent[:] = received
    cuda.memcpy_htod_async(int(data), sent, compute)
    step(data, block=(ITEMS, 1, 1), stream=compute)
    copy.wait_for_event(cuda.Event().record(compute))
    cuda.memcpy_dtoh_async(received, data, copy)
    copy.synchronize()


def run_frames(count: int) -> float:
    received[:] = 0
    seconds = seconds_per_call(frame, count, cuda.Context.synchronize)
    check((received == count).all(), "frames were lost")
    return seconds


def frames() -> Rounds:
    while True:
        yield run_frames(1000)


def growth() -> Rounds:
    for operations in itertools.chain([50_000], itertools.repeat(1_000_000)):
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        run_frames(operations // OPERATIONS_IN_A_FRAME)
        yield 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)


serve(pycuda.autoinit.device.name(), {"frame": frames, "million": growth})
