"""Arrays on the device."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

import pyopencl as cl
from pyopencl import cltypes as vec
from pyopencl._array import (
    OWN_QUEUE,
    TRUTH,
    Allocator,
    Array,
    ArrayHasOffsetError,
    DoubleDowncastWarning,
    InconsistentOpenCLQueueWarning,
    Queue,
    WaitList,
    change,
    choose_queue,
    compute,
    run,
)
from wherry import _core
from wherry._array import Order, Shape, native_dtype
from wherry._array_functions import filled, flat_dot, join, range_ends, range_length

__all__ = [
    "Allocator", "Array", "ArrayHasOffsetError", "DoubleDowncastWarning",
    "InconsistentOpenCLQueueWarning", "all", "any", "arange", "as_strided", "concatenate", "cumsum",
    "diff", "dot", "empty", "empty_like", "hstack", "if_positive", "logical_and", "logical_not",
    "logical_or", "max", "maximum", "min", "minimum", "multi_put", "multi_take", "multi_take_put",
    "reshape", "stack", "subset_dot", "subset_max", "subset_min", "sum", "take", "to_device",
    "transpose", "vdot", "vec", "zeros", "zeros_like",
]  # fmt: skip

Slice = slice | None

# ---- Making arrays ----

empty = Array


def to_device(
    queue: cl.CommandQueue,
    ary: ArrayLike,
    allocator: Allocator | None = None,
    async_: bool | None = False,
    array_queue: Queue = OWN_QUEUE,
) -> Array:
    """A copy of a NumPy array, in the same order. It gets `array_queue`, or else `queue`."""
    host = np.asarray(ary)
    dtype = native_dtype(host.dtype)
    strides = _core.array_dense_strides(host, dtype)
    result = Array(queue, host.shape, dtype, allocator=allocator, strides=strides)
    result.set(host, async_=async_)
    return result if array_queue is OWN_QUEUE else result.with_queue(array_queue)


def _zeroed(array: Array) -> Array:
    change(filled, array, 0)
    return array


def zeros(
    queue: cl.CommandQueue,
    shape: Shape,
    dtype: DTypeLike,
    order: Order = "C",
    allocator: Allocator | None = None,
) -> Array:
    """An array of zeros."""
    return _zeroed(Array(queue, shape, dtype, order, allocator))


def empty_like(ary: Array, queue: Queue = OWN_QUEUE, allocator: Allocator | None = None) -> Array:
    """An array with the shape, dtype and order of another, whose elements are undefined."""
    queue = ary.queue if queue is OWN_QUEUE else queue
    strides = ary.strides if ary.flags.forc else None
    allocator = ary.allocator if allocator is None else allocator
    home = queue or ary.context
    return type(ary)(home, ary.shape, ary.dtype, allocator=allocator, strides=strides)


def zeros_like(ary: Array) -> Array:
    """Zeros, with the shape, dtype and order of another array."""
    return _zeroed(empty_like(ary))


def arange(
    queue: cl.CommandQueue,
    *args: Any,
    dtype: DTypeLike | None = None,
    allocator: Allocator | None = None,
    wait_for: WaitList = None,
    **named_ends: Any,
) -> Array:
    """`arange(queue, [start,] stop[, step][, dtype])`. The numbers can be given by name too."""
    start, stop, step, dtype = range_ends(args, named_ends, dtype)
    result = Array(queue, range_length(start, stop, step), dtype, allocator=allocator)
    change(_core.array_arange, result, start, step, dtype=dtype, wait_for=wait_for)
    return result


def _join(arrays: Iterable[Array], axis: int, is_new: bool, queue: Queue, **options: Any) -> Array:
    parts = tuple(arrays)
    if not parts:
        raise ValueError("there are no arrays to join")
    joined: Array = run(join, parts, axis, is_new, queue=choose_queue(queue, parts), **options)
    return joined


def concatenate(
    arrays: Iterable[Array], axis: int = 0, queue: Queue = None, allocator: Allocator | None = None
) -> Array:
    """Joins arrays along an axis that they have."""
    return _join(arrays, axis, False, queue, allocator=allocator)


def hstack(arrays: Sequence[Array], queue: Queue = None) -> Array:
    """Joins arrays along their last axis."""
    return _join(arrays, -1, False, queue)


def stack(arrays: Iterable[Array], axis: int = 0, queue: Queue = None) -> Array:
    """Joins arrays along a new axis."""
    return _join(arrays, axis, True, queue)


def diff(array: Array, queue: Queue = None, allocator: Allocator | None = None) -> Array:
    """The differences of neighbours along the last axis."""
    later, earlier = array[..., 1:], array[..., :-1]
    return compute(_core.subtract, later, earlier, queue=queue, allocator=allocator)


# ---- Views ----


def transpose(a: Array, axes: Sequence[int] | None = None) -> Array:
    """A view with the axes permuted, or reversed."""
    return a.transpose(axes)


def reshape(a: Array, shape: Shape) -> Array:
    """The same elements in another shape."""
    return a.reshape(shape)


def as_strided(
    ary: Array, shape: Shape | None = None, strides: Sequence[int] | None = None
) -> Array:
    """A view with any shape and strides that stay inside the memory."""
    view = Array(
        ary.queue or ary.context,
        ary.shape if shape is None else shape,
        ary.dtype,
        allocator=ary.allocator,
        data=ary.base_data,
        offset=ary.offset,
        strides=ary.strides if strides is None else strides,
    )
    return ary._view(view._elements)


# ---- Indexing ----


def take(
    a: Array,
    indices: Array,
    out: Array | None = None,
    queue: Queue = None,
    wait_for: WaitList = None,
) -> Array:
    """The elements at flat positions."""
    taken: Array = run(_core.array_take, a, indices, None, out=out, queue=queue, wait_for=wait_for)
    return taken


def multi_take(
    arrays: Sequence[Array], indices: Array, out: Sequence[Array] | None = None, queue: Queue = None
) -> list[Array]:
    """`take` from each of the arrays."""
    outputs = [None] * len(arrays) if out is None else out
    return [take(array, indices, to, queue) for array, to in zip(arrays, outputs, strict=True)]


def multi_put(
    arrays: Sequence[Array],
    dest_indices: Array,
    dest_shape: Shape | None = None,
    out: Sequence[Array] | None = None,
    queue: Queue = None,
    wait_for: WaitList = None,
) -> Sequence[Array]:
    """Scatters each array into one of its own. As in NumPy's `put`, too few values repeat."""
    queue = choose_queue(queue, (*arrays, dest_indices))
    if out is None:
        if dest_shape is None:
            raise ValueError("give either dest_shape or out")
        out = [Array(queue, dest_shape, each.dtype, allocator=each.allocator) for each in arrays]
    if wait_for:
        cl.enqueue_barrier(queue, wait_for=wait_for)
    for array, to in zip(arrays, out, strict=True):
        values = array
        if array.shape != dest_indices.shape and array.size != 1:
            counting = arange(queue, dest_indices.size, dtype=np.int64).reshape(dest_indices.shape)
            values = run(_core.array_take, array, counting, None, mode="wrap", queue=queue)
        change(_core.array_put, to, dest_indices, values, queue=queue)
    return out


def multi_take_put(
    arrays: Sequence[Array],
    dest_indices: Array,
    src_indices: Array,
    dest_shape: Shape | None = None,
    out: Sequence[Array] | None = None,
    queue: Queue = None,
    src_offsets: Sequence[int] | None = None,
) -> Sequence[Array]:
    """`out[k][dest_indices] = arrays[k][src_indices + src_offsets[k]]`."""
    queue = choose_queue(queue, (*arrays, src_indices))
    sources = src_indices.with_queue(queue)
    offsets = [0] * len(arrays) if src_offsets is None else src_offsets
    taken = [
        take(array, sources + offset if offset else sources, queue=queue)
        for array, offset in zip(arrays, offsets, strict=True)
    ]
    return multi_put(taken, dest_indices, dest_shape, out, queue)


# ---- Conditions. Given no arrays, each is NumPy's function. ----


def _apply(name: str, *operands: Any, out: Array | None, queue: Queue, **options: Any) -> Any:
    if builtins.any(isinstance(operand, Array) for operand in operands):
        return compute(getattr(_core, name), *operands, out=out, queue=queue, **options)
    value = getattr(np, name)(*operands)[()]
    return value if out is None else out.fill(value, queue)


def if_positive(
    criterion: Any, then_: Any, else_: Any, out: Array | None = None, queue: Queue = None
) -> Any:
    """`then_` where the criterion is above zero, and `else_` elsewhere."""
    if isinstance(criterion, Array):
        queue = choose_queue(queue, (criterion, then_, else_, out))
    positive = _apply("greater", criterion, 0, out=None, queue=queue)
    return _apply("where", positive, then_, else_, out=out, queue=queue, unsafe=True)


def maximum(a: Any, b: Any, out: Array | None = None, queue: Queue = None) -> Any:
    """The greater of each pair of elements. NaN wins."""
    return _apply("maximum", a, b, out=out, queue=queue, unsafe=True)


def minimum(a: Any, b: Any, out: Array | None = None, queue: Queue = None) -> Any:
    """The lesser of each pair of elements. NaN wins."""
    return _apply("minimum", a, b, out=out, queue=queue, unsafe=True)


def logical_and(x1: Any, x2: Any, /, out: Array | None = None, queue: Queue = None) -> Any:
    """Whether both are not zero."""
    return _apply("logical_and", x1, x2, out=out, queue=queue, result_dtype=TRUTH, unsafe=True)


def logical_or(x1: Any, x2: Any, /, out: Array | None = None, queue: Queue = None) -> Any:
    """Whether either is not zero."""
    return _apply("logical_or", x1, x2, out=out, queue=queue, result_dtype=TRUTH, unsafe=True)


def logical_not(x: Any, /, out: Array | None = None, queue: Queue = None) -> Any:
    """Whether it is zero."""
    return _apply("logical_not", x, out=out, queue=queue, result_dtype=TRUTH, unsafe=True)


# ---- Reductions and scans. `slice` limits them to some of the elements, in memory order. ----

any, all = Array.any, Array.all


def _limited(a: Array, slice: Slice, queue: Queue) -> Array:
    return a if slice is None else a.with_queue(choose_queue(queue, [a])).ravel("K")[slice]


def _reduce(
    name: str, combine: Callable[..., Any], a: Array, initial: Any, queue: Queue, dtype: Any
) -> Array:
    if initial is None:
        result: Array = run(_core.array_reduce, a, name, None, dtype=dtype, queue=queue)
        return result
    start = np.array(initial).astype(dtype)
    if not a.size:
        return to_device(choose_queue(queue, [a]), start, a.allocator)
    return compute(combine, _reduce(name, combine, a, None, queue, dtype), start)


def sum(
    a: Array,
    dtype: DTypeLike | None = None,
    queue: Queue = None,
    slice: Slice = None,
    initial: Any = None,
) -> Array:
    """The sum of all the elements, by default in their own dtype."""
    dtype = a.dtype if dtype is None else dtype
    return _reduce("sum", _core.add, _limited(a, slice, queue), initial, queue, dtype)


def max(a: Array, queue: Queue = None, initial: Any = None) -> Array:
    """The greatest element. NaN wins."""
    return _reduce("max", _core.maximum, a, initial, queue, a.dtype)


def min(a: Array, queue: Queue = None, initial: Any = None) -> Array:
    """The least element. NaN wins."""
    return _reduce("min", _core.minimum, a, initial, queue, a.dtype)


def _dot(a: Array, b: Array, queue: Queue, slice: Slice, **options: Any) -> Array:
    queue = choose_queue(queue, (a, b))
    if slice is not None:
        a, b = (each.with_queue(queue).ravel()[slice] for each in (a, b))
    product: Array = run(flat_dot, a, b, queue=queue, **options)
    return product


def dot(
    a: Array, b: Array, dtype: DTypeLike | None = None, queue: Queue = None, slice: Slice = None
) -> Array:
    """The sum of the products of all the elements."""
    return _dot(a, b, queue, slice, dtype=dtype)


def vdot(
    a: Array, b: Array, dtype: DTypeLike | None = None, queue: Queue = None, slice: Slice = None
) -> Array:
    """`dot`, with the first array conjugated."""
    return _dot(a, b, queue, slice, dtype=dtype, conjugate=True)


def subset_dot(
    subset: Array,
    a: Array,
    b: Array,
    dtype: DTypeLike | None = None,
    queue: Queue = None,
    slice: Slice = None,
) -> Array:
    """`dot` of the elements at the positions in `subset`."""
    positions = _limited(subset, slice, queue)
    return dot(take(a, positions, queue=queue), take(b, positions, queue=queue), dtype)


def subset_max(subset: Array, a: Array, queue: Queue = None, slice: Slice = None) -> Array:
    """`max` of the elements at the positions in `subset`."""
    return max(take(a, _limited(subset, slice, queue), queue=queue))


def subset_min(subset: Array, a: Array, queue: Queue = None, slice: Slice = None) -> Array:
    """`min` of the elements at the positions in `subset`."""
    return min(take(a, _limited(subset, slice, queue), queue=queue))


def cumsum(
    a: Array,
    output_dtype: DTypeLike | None = None,
    queue: Queue = None,
    wait_for: WaitList = None,
    return_event: bool = False,
) -> Any:
    """Running sums of the flat array, in its shape. With `return_event`, an event comes first."""
    dtype = a.dtype if output_dtype is None else output_dtype
    flat = run(_core.array_scan, a, "sum", None, dtype=dtype, queue=queue, wait_for=wait_for)
    return (flat.events[-1], flat.reshape(a.shape)) if return_event else flat.reshape(a.shape)
