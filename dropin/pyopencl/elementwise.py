"""Kernels that run a statement for each element."""

from __future__ import annotations

from typing import Any

import pyopencl as cl
from pyopencl._array import Queue, WaitList
from pyopencl._fragments import (
    Arguments,
    Options,
    as_slice,
    as_they_lie,
    builder,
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
        range: slice | range | None = None,
        slice: slice | None = None,
        queue: Queue = None,
        wait_for: WaitList = None,
    ) -> cl.Event:
        """Queues it, for all the indices, for a `range` of them or for a `slice` of the array."""
        args = as_they_lie(args) if self._is_flat else args
        build = builder(self._kernel)
        _, event = run_with_event(
            self._kernel, args, queue, wait_for, build, range=as_slice(range), slice=slice
        )
        return event
