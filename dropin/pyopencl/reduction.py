"""Kernels that reduce arrays to one value."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import pyopencl as cl
from pyopencl._array import Allocator, Array, Queue, WaitList, choose_queue, run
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
from pyopencl.tools import dtype_to_ctype


class ReductionKernel:
    """Combines `map_expr` for each index `i` with `reduce_expr`, an expression of `a` and `b`."""

    def __init__(
        self,
        ctx: cl.Context,
        dtype_out: DTypeLike,
        neutral: str | float,
        reduce_expr: str,
        map_expr: str | None = None,
        arguments: Arguments | None = None,
        name: str = "reduce_kernel",
        options: Options = None,
        preamble: str = "",
    ) -> None:
        self.context, self.dtype_out = ctx, np.dtype(dtype_out)
        type_name = dtype_to_ctype(self.dtype_out)
        declared = f"const {type_name} *in" if arguments is None else declare(arguments)
        # The engine takes its result's queue from an array, so a kernel with none is lent one.
        self._borrows_array = "*" not in declared
        self._is_flat = finds_elements_itself(declared, map_expr or "")
        self._kernel = make_kernel(
            "reduction",
            f"{name}_stage1",
            options,
            preamble,
            arguments=declare(declared, "const char *wh_lent" if self._borrows_array else ""),
            operation=map_expr or "in[i]",
            combine=reduce_expr,
            neutral=str(neutral),
            dtype=self.dtype_out,
            type_name=type_name,
        )

    def __call__(
        self,
        *args: Any,
        return_event: bool = False,
        queue: Queue = None,
        allocator: Allocator | None = None,
        wait_for: WaitList = None,
        out: Array | None = None,
        range: slice | range | None = None,
        slice: slice | None = None,
    ) -> Any:
        """Reduces over the first array. Gives the result, or with `return_event` also an event."""
        args = as_they_lie(args) if self._is_flat else args
        if self._borrows_array:
            if range is None:
                raise ValueError("a reduction with no arrays needs a range")
            args = (*args, Array(choose_queue(queue, [out]), 1, np.int8))
        options: dict[str, Any] = {
            "allocator": allocator,
            "out": out,
            "range": as_slice(range),
            "slice": slice,
        }
        if return_event:
            return run_with_event(
                self._kernel, args, queue, wait_for, builder(self._kernel), **options
            )
        return run(self._kernel, *args, queue=queue, wait_for=wait_for, **options)
