"""Arrays on the device."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pycuda._gpuarray import Allocator, GPUArray, custom, splay
from pycuda._vec import vec
from wherry import _core
from wherry._array import Order, Shape, allocate_like_host, upload
from wherry._array_functions import filled, flat_dot, join, range_ends, range_length
from wherry._core import Stream

__all__ = [
    "GPUArray", "all", "any", "arange", "concatenate", "dot", "empty", "empty_like", "if_positive",
    "logical_and", "logical_not", "logical_or", "max", "maximum", "min", "minimum", "multi_put",
    "multi_take", "multi_take_put", "ones", "ones_like", "reshape", "splay", "stack", "subset_dot",
    "subset_max", "subset_min", "subset_sum", "sum", "take", "to_gpu", "to_gpu_async", "transpose",
    "vec", "where", "zeros", "zeros_like",
]  # fmt: skip

# ---- Making arrays ----

empty = GPUArray


def to_gpu(ary: ArrayLike, allocator: Allocator | None = None) -> GPUArray:
    """A copy of a NumPy array, in the same order."""
    return upload(GPUArray, np.asarray(ary), allocator=custom(allocator))


def to_gpu_async(
    ary: ArrayLike, allocator: Allocator | None = None, stream: Stream | None = None
) -> GPUArray:
    """Like `to_gpu`, with the copy queued on `stream`."""
    host = np.asarray(ary)
    result = allocate_like_host(GPUArray, host, allocator=custom(allocator))
    result.set_async(host, stream)
    return result


def zeros(
    shape: Shape,
    dtype: DTypeLike = np.float64,
    allocator: Allocator | None = None,
    order: Order = "C",
) -> GPUArray:
    """An array of zeros."""
    return filled(GPUArray(shape, dtype, allocator, order=order), 0)


def ones(
    shape: Shape,
    dtype: DTypeLike = np.float64,
    allocator: Allocator | None = None,
    order: Order = "C",
) -> GPUArray:
    """An array of ones."""
    return filled(GPUArray(shape, dtype, allocator, order=order), 1)


def empty_like(other_ary: Any, dtype: DTypeLike | None = None, order: Order = "K") -> GPUArray:
    """An array with the shape of another, which may be NumPy's."""
    if not isinstance(other_ary, GPUArray):
        other_ary = allocate_like_host(GPUArray, np.asarray(other_ary))
    result: GPUArray = _core.array_like(other_ary, result_dtype=dtype, order=order)
    return result


def zeros_like(other_ary: Any, dtype: DTypeLike | None = None, order: Order = "K") -> GPUArray:
    """Zeros, with the shape of another array."""
    return filled(empty_like(other_ary, dtype, order), 0)


def ones_like(other_ary: Any, dtype: DTypeLike | None = None, order: Order = "K") -> GPUArray:
    """Ones, with the shape of another array."""
    return filled(empty_like(other_ary, dtype, order), 1)


def arange(
    *args: Any,
    dtype: DTypeLike | None = None,
    stream: Stream | None = None,
    allocator: Allocator | None = None,
    **named_ends: Any,
) -> GPUArray:
    """`arange([start,] stop[, step][, dtype])`. The three numbers can be given by name too."""
    start, stop, step, dtype = range_ends(args, named_ends, dtype)
    result = GPUArray(range_length(start, stop, step), dtype, allocator)
    return _core.array_arange(result, start, step, dtype=dtype, stream=stream)


def concatenate(
    arrays: Iterable[GPUArray], axis: int = 0, allocator: Allocator | None = None
) -> GPUArray:
    """Joins arrays along an axis that they have."""
    return join(arrays, axis, False, allocator=allocator)


def stack(
    arrays: Iterable[GPUArray], axis: int = 0, allocator: Allocator | None = None
) -> GPUArray:
    """Joins arrays along a new axis."""
    return join(arrays, axis, True, allocator=allocator)


def transpose(a: GPUArray, axes: Sequence[int] | None = None) -> GPUArray:
    """A view with the axes permuted, or reversed."""
    return a.transpose(axes)


def reshape(a: GPUArray, *shape: Any, order: Order = "C") -> GPUArray:
    """The same as `GPUArray.reshape`."""
    return a.reshape(*shape, order=order)


# ---- Indexing ----


def take(
    a: GPUArray, indices: GPUArray, out: GPUArray | None = None, stream: Stream | None = None
) -> GPUArray:
    """The elements at flat positions."""
    return _core.array_take(a, indices, None, out=out, stream=stream)


def _outputs(
    arrays: Sequence[GPUArray], shape: Shape | None, out: Sequence[GPUArray] | None
) -> Sequence[GPUArray]:
    if out is not None:
        return out
    if shape is None:
        raise ValueError("give either dest_shape or out")
    return [GPUArray(shape, array.dtype, array.allocator) for array in arrays]


def multi_take(
    arrays: Sequence[GPUArray],
    indices: GPUArray,
    out: Sequence[GPUArray] | None = None,
    stream: Stream | None = None,
) -> list[GPUArray]:
    """`take` from each of the arrays."""
    outputs = _outputs(arrays, indices.shape, out)
    return [take(array, indices, to, stream) for array, to in zip(arrays, outputs, strict=True)]


def multi_put(
    arrays: Sequence[GPUArray],
    dest_indices: GPUArray,
    dest_shape: Shape | None = None,
    out: Sequence[GPUArray] | None = None,
    stream: Stream | None = None,
) -> Sequence[GPUArray]:
    """Scatters each of the arrays into one of its own."""
    outputs = _outputs(arrays, dest_shape, out)
    for values, to in zip(arrays, outputs, strict=True):
        _core.array_put(to, dest_indices, values, stream=stream)
    return outputs


def multi_take_put(
    arrays: Sequence[GPUArray],
    dest_indices: GPUArray,
    src_indices: GPUArray,
    dest_shape: Shape | None = None,
    out: Sequence[GPUArray] | None = None,
    stream: Stream | None = None,
    src_offsets: Sequence[int] | None = None,
) -> Sequence[GPUArray]:
    """`out[k][dest_indices] = arrays[k][src_indices + src_offsets[k]]`."""
    offsets = [0] * len(arrays) if src_offsets is None else src_offsets
    taken = [
        take(array, _core.add(src_indices, offset, stream=stream), stream=stream)
        for array, offset in zip(arrays, offsets, strict=True)
    ]
    return multi_put(taken, dest_indices, dest_shape, out, stream)


# ---- Conditions ----


def where(
    criterion: GPUArray,
    then_: Any,
    else_: Any,
    out: GPUArray | None = None,
    stream: Stream | None = None,
) -> GPUArray:
    """`then_` where the criterion is not zero, and `else_` elsewhere."""
    return _core.where(criterion, then_, else_, out, unsafe=True, stream=stream)


def if_positive(
    criterion: GPUArray,
    then_: Any,
    else_: Any,
    out: GPUArray | None = None,
    stream: Stream | None = None,
) -> GPUArray:
    """`then_` where the criterion is above zero, and `else_` elsewhere."""
    return where(_core.greater(criterion, 0, stream=stream), then_, else_, out, stream)


def _extreme(operation: Any, a: Any, b: Any, out: Any, stream: Stream | None) -> GPUArray:
    """The first array's dtype wins over a float scalar's, and an integer one's over a float's."""
    first, other = (a, b) if isinstance(a, GPUArray) else (b, a)
    if isinstance(other, GPUArray):
        first_wins = first.dtype.kind in "iu" and other.dtype.kind == "f"
    else:
        first_wins = isinstance(first, GPUArray) and first.dtype.kind == "f"
    dtype = first.dtype if first_wins and out is None else None
    result: GPUArray = operation(a, b, out, result_dtype=dtype, unsafe=True, stream=stream)
    return result


def maximum(a: Any, b: Any, out: GPUArray | None = None, stream: Stream | None = None) -> GPUArray:
    """The greater of each pair of elements. NaN loses."""
    return _extreme(_core.fmax, a, b, out, stream)


def minimum(a: Any, b: Any, out: GPUArray | None = None, stream: Stream | None = None) -> GPUArray:
    """The lesser of each pair of elements. NaN loses."""
    return _extreme(_core.fmin, a, b, out, stream)


def logical_and(
    x1: Any, x2: Any, /, out: GPUArray | None = None, *, allocator: Allocator | None = None
) -> GPUArray:
    """Whether both are not zero."""
    result: GPUArray = _core.logical_and(x1, x2, out, allocator=allocator)
    return result


def logical_or(
    x1: Any, x2: Any, /, out: GPUArray | None = None, *, allocator: Allocator | None = None
) -> GPUArray:
    """Whether either is not zero."""
    result: GPUArray = _core.logical_or(x1, x2, out, allocator=allocator)
    return result


def logical_not(
    x: GPUArray, /, out: GPUArray | None = None, *, allocator: Allocator | None = None
) -> GPUArray:
    """Whether it is zero."""
    return _core.logical_not(x, out, allocator=allocator)


# ---- Reductions ----

any, all = GPUArray.any, GPUArray.all


def sum(
    a: GPUArray,
    dtype: DTypeLike | None = None,
    stream: Stream | None = None,
    allocator: Allocator | None = None,
) -> GPUArray:
    """The sum of all the elements, by default in their own dtype."""
    dtype = a.dtype if dtype is None else dtype
    return _core.array_reduce(a, "sum", None, dtype=dtype, stream=stream, allocator=allocator)


def dot(
    a: GPUArray,
    b: GPUArray,
    dtype: DTypeLike | None = None,
    stream: Stream | None = None,
    allocator: Allocator | None = None,
) -> GPUArray:
    """The sum of the products of all the elements."""
    return flat_dot(a, b, dtype=dtype, stream=stream, allocator=allocator)


def max(a: GPUArray, stream: Stream | None = None) -> GPUArray:
    """The greatest element. NaN loses."""
    return _core.array_reduce(a, "fmax", None, stream=stream)


def min(a: GPUArray, stream: Stream | None = None) -> GPUArray:
    """The least element. NaN loses."""
    return _core.array_reduce(a, "fmin", None, stream=stream)


def subset_sum(
    subset: GPUArray,
    a: GPUArray,
    dtype: DTypeLike | None = None,
    stream: Stream | None = None,
    allocator: Allocator | None = None,
) -> GPUArray:
    """`sum` of the elements at the positions in `subset`."""
    return sum(take(a, subset, stream=stream), dtype, stream, allocator)


def subset_dot(
    subset: GPUArray,
    a: GPUArray,
    b: GPUArray,
    dtype: DTypeLike | None = None,
    stream: Stream | None = None,
    allocator: Allocator | None = None,
) -> GPUArray:
    """`dot` of the elements at the positions in `subset`."""
    left, right = take(a, subset, stream=stream), take(b, subset, stream=stream)
    return dot(left, right, dtype, stream, allocator)


def subset_max(subset: GPUArray, a: GPUArray, stream: Stream | None = None) -> GPUArray:
    """`max` of the elements at the positions in `subset`."""
    return max(take(a, subset, stream=stream), stream)


def subset_min(subset: GPUArray, a: GPUArray, stream: Stream | None = None) -> GPUArray:
    """`min` of the elements at the positions in `subset`."""
    return min(take(a, subset, stream=stream), stream)
