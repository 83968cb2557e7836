"""Kernels that reduce arrays to one value."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from pycuda._gpuarray import Allocator, GPUArray
from pycuda.elementwise import declare
from pycuda.tools import ScalarArg, VectorArg, dtype_to_ctype
from wherry import _core


class ReductionKernel:
    """Combines `map_expr` for each index `i` with `reduce_expr`, an expression of `a` and `b`."""

    def __init__(
        self,
        dtype_out: DTypeLike,
        neutral: str | float,
        reduce_expr: str,
        map_expr: str | None = None,
        arguments: str | Iterable[VectorArg | ScalarArg] | None = None,
        name: str = "reduce_kernel",
        keep: bool = False,
        options: Iterable[str] | None = None,
        preamble: str = "",
        allocator: Allocator | None = None,
    ) -> None:
        self.dtype_out = np.dtype(dtype_out)
        self._allocator = allocator
        type_name = dtype_to_ctype(self.dtype_out)
        self._kernel = _core.ArrayKernel(
            "reduction",
            f"{name}_stage1",  # the name alone may be a function's, such as `norm`
            arguments=f"const {type_name} *in" if arguments is None else declare(arguments),
            operation=map_expr or "in[i]",
            combine=reduce_expr,
            neutral=str(neutral),
            dtype=self.dtype_out,
            type_name=type_name,
            preamble=preamble,
            options=tuple(options or ()),
        )

    def __call__(self, *args: Any, allocator: Allocator | None = None, **options: Any) -> GPUArray:
        """Reduces over the first array. It also takes `stream` and `out`."""
        result: GPUArray = self._kernel(*args, allocator=allocator or self._allocator, **options)
        return result
