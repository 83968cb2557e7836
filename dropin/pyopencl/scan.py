"""Kernels that give running results."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import DTypeLike

import pyopencl as cl
import wherry
from pyopencl._array import Allocator, Array, Queue, WaitList, change
from pyopencl._fragments import Arguments, Options, builder, declare, make_kernel, run_with_event
from pyopencl.array import empty_like
from pyopencl.tools import dtype_to_ctype
from wherry import _core

_COMBINE = """
#line 1 "wherry/scan"
typedef {type_name} scan_type;
scan_type wh_scan_expr(scan_type a, scan_type b, bool across_seg_boundary)
{{
#line 1 "scan_expr"
    return ({scan_expr}
    );
}}
"""

# A flag travels with each value: 2 if a segment starts at the last of the values that it sums, and
# else 1 if one starts at any of them.
_SEGMENTED = """
typedef struct { scan_type value; union { char starts; scan_type room; } flag; } wh_item;
wh_item wh_join(wh_item a, wh_item b)
{
    b.value = wh_scan_expr(a.value, b.value, b.flag.starts);
    b.flag.starts = b.flag.starts ? b.flag.starts : a.flag.starts != 0;
    return b;
}
"""

_UNSEGMENTED = """
typedef struct { scan_type value; } wh_item;
wh_item wh_join(wh_item a, wh_item b)
{
    b.value = wh_scan_expr(a.value, b.value, false);
    return b;
}
"""


class ScanPerformanceWarning(UserWarning):
    """Never issued; programs name it in their warning filters."""


def _mentions(text: str, name: str) -> bool:
    return re.search(rf"\b{name}\b", text) is not None


class GenericScanKernel:
    """Scans `input_expr` with `scan_expr`, and runs `output_statement` on each result.

    The three steps are three of the engine's kernels, which share a temporary array.
    """

    def __init__(
        self,
        ctx: cl.Context,
        dtype: DTypeLike,
        arguments: Arguments,
        input_expr: str,
        scan_expr: str,
        neutral: str | float | None,
        output_statement: str,
        is_segment_start_expr: str | None = None,
        input_fetch_exprs: Iterable[tuple[str, str, int]] | None = None,
        index_dtype: DTypeLike | None = None,
        name_prefix: str = "scan",
        options: Options = None,
        preamble: str = "",
        devices: object = None,
    ) -> None:
        self.context, self.dtype = ctx, np.dtype(dtype)
        self.index_dtype = np.dtype(np.int32 if index_dtype is None else index_dtype)
        self._item = np.dtype((np.void, self.dtype.itemsize * (2 if is_segment_start_expr else 1)))
        preamble += _COMBINE.format(type_name=dtype_to_ctype(self.dtype), scan_expr=scan_expr)
        preamble += _SEGMENTED if is_segment_start_expr else _UNSEGMENTED
        preamble += f"typedef {dtype_to_ctype(self.index_dtype)} index_type;\n"
        declared = declare(arguments, "wh_item *wh_items", "long wh_length")

        def step(name: str, statements: str) -> _core.ArrayKernel:
            length = "" if _mentions(declared, "N") else "const index_type N = wh_length;"
            operation = (
                f"const long wh_i = i; {{ const index_type i = wh_i; {length} {statements}\n;}}"
            )
            name = f"{name_prefix}_{name}"
            return make_kernel(
                "elementwise", name, options, preamble, arguments=declared, operation=operation
            )

        self._read = step(
            "input", self._reading(input_expr, is_segment_start_expr, input_fetch_exprs or ())
        )
        self._scan = make_kernel(
            "scan",
            f"{name_prefix}_scan",
            options,
            preamble,
            combine="wh_join(a, b)",
            dtype=self._item,
            type_name="wh_item",
        )
        self._write = step(
            "output", self._writing(output_statement, neutral, is_segment_start_expr)
        )

    @staticmethod
    def _reading(
        input_expr: str, starts: str | None, fetches: Iterable[tuple[str, str, int]]
    ) -> str:
        text = ""
        for name, array, offset in fetches:
            if offset not in (0, -1):
                raise ValueError(f"{name} can be fetched at an offset of 0 or -1, not {offset}")
            text += f"__typeof__((void)0, {array}[0]) {name} = {array}[i > 0 ? i + {offset} : 0]; "
        text += f"const scan_type wh_value = ({input_expr}\n); wh_items[i].value = wh_value;"
        if starts:
            text += (
                f"{{ const scan_type a = wh_value; wh_items[i].flag.starts = 2 * !!({starts}\n); }}"
            )
        return text

    @staticmethod
    def _writing(statement: str, neutral: str | float | None, starts: str | None) -> str:
        text = "const scan_type item = wh_items[i].value;"
        if _mentions(statement, "prev_item"):
            if neutral is None:
                raise ValueError("prev_item needs a neutral element")
            first = "i == 0 || wh_items[i].flag.starts == 2" if starts else "i == 0"
            text += f"scan_type prev_item = {neutral}; "
            text += f"if (!({first})) prev_item = wh_items[i - 1].value;"
        if _mentions(statement, "last_item"):
            if starts:
                raise ValueError("a segmented scan has no last_item")
            text += "const scan_type last_item = wh_items[wh_length - 1].value;"
        return f"{text} {{ {statement}\n;}}"

    def _run(self, *args: Any, size: int | None) -> None:
        first = next((arg for arg in args if isinstance(arg, wherry.Array)), None)
        if first is None:
            raise TypeError("a scan needs an array among its arguments")
        length = first.size if size is None else int(size)
        if length > np.iinfo(self.index_dtype.str).max:
            raise ValueError(f"{length} elements are too many for an index of {self.index_dtype}")
        if length:
            items = wherry.Array(length, self._item, stream=first.stream)
            self._read(*args, items, length, range=slice(length))
            self._scan(items, None, out=items)
            self._write(*args, items, length, range=slice(length))

    def __call__(
        self,
        *args: Any,
        queue: Queue = None,
        allocator: Allocator | None = None,
        size: int | None = None,
        wait_for: WaitList = None,
    ) -> cl.Event:
        """Queues it, for `size` elements or for those of the first array."""
        build = builder(self._read, self._scan, self._write)
        return run_with_event(self._run, args, queue, wait_for, build, size=size)[1]


GenericDebugScanKernel = GenericScanKernel


class InclusiveScanKernel:
    """Running results of `scan_expr`, an associative expression of `a` and `b`."""

    _exclusive: ClassVar[bool] = False

    def __init__(
        self,
        ctx: cl.Context,
        dtype: DTypeLike,
        scan_expr: str,
        neutral: str | float | None = None,
        name_prefix: str = "scan",
        options: Options = None,
        preamble: str = "",
        devices: object = None,
    ) -> None:
        if self._exclusive and neutral is None:
            raise ValueError("an exclusive scan needs a neutral element")
        self.context, self.dtype = ctx, np.dtype(dtype)
        type_name = dtype_to_ctype(self.dtype)
        self._kernel = make_kernel(
            "scan",
            f"{name_prefix}_scan",
            options,
            preamble + _COMBINE.format(type_name=type_name, scan_expr=scan_expr),
            combine="wh_scan_expr(a, b, false)",
            neutral=None if neutral is None else str(neutral),
            dtype=self.dtype,
            type_name=type_name,
        )

    def _run(self, out: wherry.Array, source: wherry.Array) -> None:
        if out.ndim == 1:
            self._kernel(source, None, exclusive=self._exclusive, out=out)
        else:
            out[...] = self._kernel(source, None, exclusive=self._exclusive).reshape(out.shape)

    def __call__(
        self,
        input_ary: Array,
        output_ary: Array | Literal["new"] | None = None,
        allocator: Allocator | None = None,
        queue: Queue = None,
    ) -> Array:
        """Scans all the elements in C order: in place, into `output_ary`, or into a "new" array."""
        if isinstance(output_ary, str):
            output_ary = empty_like(input_ary, allocator=allocator)
        out = input_ary if output_ary is None else output_ary
        change(self._run, out, input_ary, queue=queue)
        return out


class ExclusiveScanKernel(InclusiveScanKernel):
    """The same, where each result leaves out its own element."""

    _exclusive = True
