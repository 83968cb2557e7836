"""Kernels that give running results."""

from __future__ import annotations

from collections.abc import Iterable
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import DTypeLike

from pycuda._gpuarray import Allocator, GPUArray
from pycuda.tools import dtype_to_ctype
from wherry import ScanKernel, _core
from wherry._core import Stream


class InclusiveScanKernel:
    """Running results of `scan_expr`, an associative expression of `a` and `b`."""

    _exclusive: ClassVar[bool] = False

    def __init__(
        self,
        dtype: DTypeLike,
        scan_expr: str,
        neutral: str | float | None = None,
        name_prefix: str = "scan",
        options: Iterable[str] | None = None,
        preamble: str = "",
        devices: object = None,
    ) -> None:
        if self._exclusive and neutral is None:
            raise ValueError("an exclusive scan needs a neutral element")
        self.dtype = np.dtype(dtype)
        self._kernel = ScanKernel(
            scan_expr,
            self.dtype,
            None if neutral is None else str(neutral),
            type_name=dtype_to_ctype(self.dtype),
            name=f"{name_prefix}_kernel",
            preamble=preamble,
            options=options or (),
        )

    def __call__(
        self,
        input_ary: GPUArray,
        output_ary: GPUArray | Literal["new"] | None = None,
        allocator: Allocator | None = None,
        stream: Stream | None = None,
    ) -> GPUArray:
        """Scans all the elements in C order: in place, into `output_ary`, or into a "new" array."""
        if isinstance(output_ary, str):
            output_ary = _core.array_like(input_ary, allocator=allocator)
        out = input_ary if output_ary is None else output_ary
        if out.ndim == 1:
            return self._kernel(input_ary, exclusive=self._exclusive, out=out, stream=stream)
        flat = self._kernel(input_ary, exclusive=self._exclusive, stream=stream)
        return out.fill(flat.reshape(out.shape), stream)


class ExclusiveScanKernel(InclusiveScanKernel):
    """The same, where each result leaves out its own element."""

    _exclusive = True
