"""Kernels that run a statement for each element."""

from __future__ import annotations

from typing import Any

import pyopencl as cl
from pyopencl._array import Queue, WaitList, choose_queue, run
from pyopencl._fragments import (
    Arguments,
    Options,
    as_they_lie,
    declare,
    finds_elements_itself,
    make_kernel,
    run_with_event,
)
from pyopencl.tools import Argument, ScalarArg, VectorArg, dtype_to_ctype

__all__ = ["Argument", "ElementwiseKernel", "ScalarArg", "VectorArg", "dtype_to_ctype"]


class ElementwiseKernel:
    """Runs `operation` for each index `i` of its first array, which has `n` elements."""

    def __init__(
        self,
        context: cl.Context,
        arguments: Arguments,
        operation: str,
        name: str = "elwise_kernel",
        options: Options = None,
        *,
        preamble: str = "",
        loop_prep: str = "",
        after_loop: str = "",
    ) -> None:
        self.context, self.arguments, self.operation = context, arguments, operation
        self.name, self.options = name, options
        declared = declare(arguments)
        self._is_flat = finds_elements_itself(declared, f"{loop_prep} {operation} {after_loop}")
        self._kernel = make_kernel(
            "elementwise",
            name,
            options,
            preamble,
            arguments=declared,
            operation=operation,
            before_loop=loop_prep,
            after_loop=after_loop,
        )

    def __call__(
        self,
        *args: Any,
        range: slice | None = None,
        slice: slice | None = None,
        queue: Queue = None,
        wait_for: WaitList = None,
    ) -> cl.Event:
        """Queues it, for all the indices, for a `range` of them or for a `slice` of the array."""
        args = as_they_lie(args) if self._is_flat else args
        queue, before = choose_queue(queue, args), None
        if queue.properties & cl.command_queue_properties.PROFILING_ENABLE:
            # Neither compiling nor waiting belongs in the profile.
            run(
                lambda *_: self._kernel.module(queue.context), *args, queue=queue, wait_for=wait_for
            )
            before, wait_for = cl.enqueue_marker(queue), None
        _, after = run_with_event(self._kernel, args, queue, wait_for, range=range, slice=slice)
        after._command_type, after._start = cl.command_type.NDRANGE_KERNEL, before
        return after
