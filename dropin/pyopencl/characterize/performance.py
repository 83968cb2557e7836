"""Rough measurements of a device, on the host's clock. Times are in seconds."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import pyopencl as cl

_LEAST_SECONDS = 0.1
_ADDS = 1024

_ADDING = """
kernel void add(global {type} *out, {type} step)
{{
    {type} a = get_global_id(0), b = step, c = a + 1, d = b + 1;
    for (int i = 0; i < {rounds}; i++)
        a += b, c += d, b += a, d += c;
    out[get_global_id(0)] = b + d;
}}
"""


def _seconds(queue: cl.CommandQueue, command: Callable[[], object]) -> float:
    """For one of a run of commands, which doubles until it is long enough to time."""
    command()
    count = 1
    while True:
        queue.finish()
        start = time.perf_counter()
        for _ in range(count):
            command()
        queue.finish()
        if (elapsed := time.perf_counter() - start) >= _LEAST_SECONDS:
            return elapsed / count
        count *= 2


class HostToDeviceTransfer:
    def __init__(self, queue: cl.CommandQueue, block_size: int) -> None:
        self.queue = queue
        self._to, self._from = self._ends(block_size)

    def _ends(self, size: int) -> tuple[Any, Any]:
        return cl.Buffer(self.queue.context, cl.mem_flags.READ_WRITE, size), np.ones(size, np.uint8)

    def do(self) -> None:
        cl.enqueue_copy(self.queue, self._to, self._from)


class DeviceToHostTransfer(HostToDeviceTransfer):
    def _ends(self, size: int) -> tuple[Any, Any]:
        return super()._ends(size)[::-1]


class DeviceToDeviceTransfer(HostToDeviceTransfer):
    def _ends(self, size: int) -> tuple[Any, Any]:
        return super()._ends(size)[0], super()._ends(size)[0]


def transfer_latency(queue: cl.CommandQueue, transfer_type: type[HostToDeviceTransfer]) -> float:
    return _seconds(queue, transfer_type(queue, 1).do)


def transfer_bandwidth(
    queue: cl.CommandQueue, transfer_type: type[HostToDeviceTransfer], block_size: int
) -> float:
    """In bytes a second."""
    return block_size / _seconds(queue, transfer_type(queue, block_size).do)


def get_profiling_overhead(ctx: cl.Context) -> tuple[float, float]:
    """What profiling adds to a command's latency, and the latency without it."""
    plain, profiled = (
        transfer_latency(cl.CommandQueue(ctx, properties=properties), DeviceToDeviceTransfer)
        for properties in (0, cl.command_queue_properties.PROFILING_ENABLE)
    )
    return profiled - plain, plain


def get_empty_kernel_time(queue: cl.CommandQueue) -> float:
    kernel = cl.Program(queue.context, "kernel void idle(int unused) {}").build().idle
    return _seconds(queue, lambda: kernel(queue, (1,), (1,), 0))


def get_add_rate(queue: cl.CommandQueue, type: str = "float") -> float:
    """Additions a second, of one of OpenCL C's scalar types."""
    kernel = cl.Program(queue.context, _ADDING.format(type=type, rounds=_ADDS // 4)).build().add
    items = 4096 * int(queue.device.max_compute_units)
    out = cl.Buffer(queue.context, cl.mem_flags.WRITE_ONLY, 8 * items)
    return items * _ADDS / _seconds(queue, lambda: kernel(queue, (items,), None, out, 0))
