"""The Array class: a wherry.Array with a queue, and with PyOpenCL's signatures and dtypes."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

import pyopencl as cl
import wherry
from pyopencl._errors import translate
from pyopencl._storage import Storage
from wherry import _core
from wherry._array import Flags, Order, Shape

if TYPE_CHECKING:
    from typing_extensions import Self

Allocator = Callable[[int], Any]
Queue = cl.CommandQueue | None
WaitList = Iterable[cl.Event] | None

TRUTH = np.dtype(np.int8)  # of comparisons and logical operations
OWN_QUEUE: Any = object()  # a default that differs from None

_OPERANDS = (int, float, complex, np.generic, np.ndarray)


class ArrayHasOffsetError(ValueError):
    """The array starts inside its buffer, so `data` cannot stand for it."""

    def __init__(self, val: str = "the array has an offset: use base_data and offset") -> None:
        super().__init__(val)


class DoubleDowncastWarning(UserWarning):
    """A result is in single precision, because the device has no double precision."""


class InconsistentOpenCLQueueWarning(UserWarning):
    """An array's shared virtual memory is bound to another queue than the array."""


def choose_queue(queue: Queue, values: Iterable[Any]) -> cl.CommandQueue:
    """`queue`, or else that of the first array that has one."""
    if queue is not None:
        return queue
    for value in values:
        if isinstance(value, Array) and value.queue is not None:
            return value.queue
    raise ValueError("the array has no queue: give it one with with_queue()")


def unwrap(value: Any, queue: cl.CommandQueue) -> Any:
    """A value as the engine takes it. Arrays come on `queue`, behind their earlier writes."""
    if isinstance(value, Array):
        value._storage.prepare(queue)
        core = value._elements
        return core if core._stream is queue else _core.array_on_stream(core, queue)
    return tuple(unwrap(item, queue) for item in value) if type(value) is tuple else value


def _class_of(operands: Iterable[Any]) -> type[Array]:
    """A subclass's results are of that subclass."""
    for operand in operands:
        if isinstance(operand, Array):
            return type(operand)
    return Array


def run(
    function: Callable[..., Any],
    *operands: Any,
    queue: Queue = None,
    out: Array | None = None,
    wait_for: WaitList = None,
    **options: Any,
) -> Any:
    """Calls a function of the engine. An array that it gives must be `out`, or new."""
    if queue is None:
        queue = choose_queue(None, (*operands, out))
    if wait_for:
        cl.enqueue_barrier(queue, wait_for=wait_for)
    if out is not None:
        options["out"] = unwrap(out, queue)
    try:
        result = function(*[unwrap(operand, queue) for operand in operands], **options)
    except (wherry.CompileError, wherry.OutOfMemoryError, wherry.DriverError) as error:
        raise translate(error, "an array operation") from None
    if out is None:
        if not isinstance(result, wherry.Array):
            return result
        out = _class_of(operands)._around(result, queue, queue.context, Storage(result._memory))
    out._storage.note_write(queue)
    return out


def change(function: Callable[..., Any], array: Array, *operands: Any, **options: Any) -> None:
    """Calls a function of the engine that writes to its first operand."""
    queue = choose_queue(options.pop("queue", None), (array, *operands))
    run(function, array, *operands, queue=queue, **options)
    array._storage.note_write(queue)


def compute(function: Callable[..., Any], *operands: Any, **options: Any) -> Array:
    """Like `run`, but falls back on single precision where only promotion asks for double."""
    try:
        result: Array = run(function, *operands, **options)
    except wherry.UnsupportedError:
        dtypes = [operand.dtype for operand in operands if isinstance(operand, Array)]
        if options.get("dtype") or any(dtype.char in "dD" for dtype in dtypes):
            raise
        is_complex = any(np.iscomplexobj(operand) for operand in operands)
        result = run(function, *operands, **options, dtype="F" if is_complex else "f")
        message = "the device has no double precision, so the result is in single precision"
        warnings.warn(message, DoubleDowncastWarning, stacklevel=3)
    return result


def _operator(function: Callable[..., Any], form: str = "", **options: Any) -> Any:
    """The method for a binary operator. Its `form` may be "reflected" or "in place"."""

    def method(self: Array, other: Any) -> Any:
        if not isinstance(other, Array) and (
            not isinstance(other, _OPERANDS) or getattr(other, "dtype", None) == np.object_
        ):
            return NotImplemented
        if form == "reflected":
            return compute(function, other, self, **options)
        return compute(function, self, other, out=self if form else None, **options)

    return method


def _operators(function: Callable[..., Any], casts: bool = True) -> tuple[Any, Any, Any]:
    in_place = _operator(function, "in place", unsafe=casts)
    return _operator(function), _operator(function, "reflected"), in_place


def _extents(shape: Any) -> tuple[int, ...]:
    extents = tuple(shape) if np.iterable(shape) else (shape,)
    if not all(hasattr(extent, "__index__") for extent in extents):
        raise ValueError(f"the shape {shape!r} is not made of integers")
    return extents


def _skip(data: Any, offset: int) -> Any:
    if not offset or data is None:
        return data
    return data.at(offset) if isinstance(data, wherry.Buffer) else data.svm_ptr + offset


class Array:
    """An N-dimensional array on an OpenCL device. `cq` is its queue, or else its context."""

    __module__ = "pyopencl.array"
    __array_priority__: ClassVar[int] = 100
    __hash__: ClassVar[None] = None  # type: ignore[assignment]

    _elements: wherry.Array
    _storage: Storage
    queue: Queue
    context: cl.Context

    def __init__(
        self,
        cq: cl.CommandQueue | cl.Context,
        shape: Shape,
        dtype: DTypeLike,
        order: Order = "C",
        allocator: Allocator | None = None,
        data: Any = None,
        offset: int = 0,
        strides: Sequence[int] | None = None,
        events: list[cl.Event] | None = None,
    ) -> None:
        if not isinstance(cq, (cl.CommandQueue, cl.Context)):
            raise TypeError(f"an array needs a CommandQueue or a Context, not {type(cq).__name__}")
        self.queue, self.context = (None, cq) if isinstance(cq, cl.Context) else (cq, cq.context)
        try:
            self._elements = wherry.Array(
                _extents(shape),
                dtype,
                strides=strides,
                order=order,
                memory=_skip(data, offset),
                allocator=allocator,
                stream=self.queue,
                context=self.context,
            )
        except (wherry.OutOfMemoryError, wherry.DriverError) as error:
            raise translate(error, "create_buffer") from None
        self._storage = Storage(self._elements._memory if data is None else data, events)
        self._check_binding()

    @classmethod
    def _around(
        cls, core: wherry.Array, queue: Queue, context: cl.Context, storage: Storage
    ) -> Self:
        self = cls.__new__(cls)
        self._elements, self.queue, self.context, self._storage = core, queue, context, storage
        return self

    def _view(self, core: wherry.Array) -> Self:
        return self._around(core, self.queue, self.context, self._storage)

    def _lay_over(self, data: Any, allocator: Allocator | None, strides: Sequence[int]) -> None:
        home = self.queue or self.context
        layout: Any = {"data": data, "offset": self.offset, "strides": strides}
        self._elements = Array(home, self.shape, self.dtype, "C", allocator, **layout)._elements

    def _new_like_me(self, dtype: DTypeLike | None = None, queue: Queue = None) -> Self:
        """Programs call this, though it is private in PyOpenCL too."""
        return type(self)(
            queue or self.queue or self.context,
            self.shape,
            self.dtype if dtype is None else dtype,
            "F" if self.flags.fnc else "C",
            self.allocator,
        )

    def _check_binding(self) -> None:
        bound = getattr(self._storage.memory, "_queue", None)
        if bound is not None and self.queue is not None and bound != self.queue:
            message = "the array's queue is not the one that its SVM memory is bound to"
            warnings.warn(message, InconsistentOpenCLQueueWarning, stacklevel=3)

    # ---- Description ----

    @property
    def shape(self) -> tuple[int, ...]:
        """The extent of each axis."""
        return self._elements.shape

    @shape.setter
    def shape(self, shape: Shape) -> None:
        reshaped = self.reshape(shape)
        if reshaped._storage is not self._storage:
            raise AttributeError("the array cannot take that shape without a copy: use reshape()")
        self._elements = reshaped._elements

    @property
    def strides(self) -> tuple[int, ...]:
        """The step along each axis, in bytes."""
        return self._elements.strides

    @strides.setter
    def strides(self, strides: Sequence[int]) -> None:
        self._lay_over(self.base_data, self.allocator, strides)

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's dtype."""
        return self._elements.dtype

    @dtype.setter
    def dtype(self, dtype: DTypeLike) -> None:
        self._elements = self._elements.view(dtype)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._elements.ndim

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._elements.size

    @property
    def nbytes(self) -> int:
        """The bytes in all the elements."""
        return self._elements.nbytes

    @property
    def flags(self) -> Flags:
        """Whether the elements are contiguous, and in which order."""
        return self._elements.flags

    @property
    def allocator(self) -> Allocator | None:
        """What gives memory to the results of operations on this array; None for the pool."""
        return self._elements._allocator

    @allocator.setter
    def allocator(self, allocator: Allocator | None) -> None:
        self._lay_over(self.base_data, allocator, self.strides)

    def __len__(self) -> int:
        return len(self._elements)

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"an array of {self.size} elements has no truth value: use any or all")
        return bool(self.get())

    def __str__(self) -> str:
        if self.queue is None:
            return f"<cl.{type(self).__name__} {self.shape} of {self.dtype} with no queue>"
        return str(self.get())

    def __repr__(self) -> str:
        if self.queue is None:
            return str(self)
        return f"cl.{type(self).__name__}{repr(self.get()).removeprefix('array')}"

    # ---- Its memory, queue and events ----

    @property
    def base_data(self) -> Any:
        """The memory that the array lies in, `offset` bytes from the start. None if it is empty."""
        buffer, _ = _core.array_place(self._elements)
        if self._storage.memory is None and buffer is not None and buffer.size:
            self._storage.memory = cl.Buffer._from_core(self.context, buffer)
        return self._storage.memory

    @base_data.setter
    def base_data(self, data: Any) -> None:
        self._lay_over(data, self.allocator, self.strides)
        self._storage = Storage(data, self.events.copy())

    @property
    def offset(self) -> int:
        """Where in `base_data` the first element is, in bytes."""
        buffer, offset = _core.array_place(self._elements)
        return offset if buffer is not None else offset - int(self._storage.memory.svm_ptr)

    @property
    def data(self) -> Any:
        """`base_data`, for an array that starts where that does."""
        if self.offset:
            raise ArrayHasOffsetError
        return self.base_data

    @property
    def events(self) -> list[cl.Event]:
        """What must end before the array is up to date. Its views share the list."""
        return self._storage.events

    @events.setter
    def events(self, events: Iterable[cl.Event]) -> None:
        self._storage.events[:] = events

    def add_event(self, evt: cl.Event) -> None:
        """Makes later operations on the array wait for an event."""
        self._storage.add_event(evt)

    def finish(self) -> None:
        """Waits for `events`, and clears them."""
        self._storage.finish()

    def with_queue(self, queue: Queue) -> Self:
        """A view with another queue, or with none."""
        view = self._view(_core.array_on_stream(self._elements, queue))
        view.queue = queue
        view._check_binding()
        return view

    # ---- To and from the host ----

    def _lies_like(self, host: NDArray[Any]) -> bool:
        same = (host.shape, host.dtype) == (self.shape, self.dtype)
        c, f = self.flags
        return same and bool((c and host.flags.c_contiguous) or (f and host.flags.f_contiguous))

    def _transfer(self, queue: cl.CommandQueue, host: NDArray[Any], uploads: bool) -> cl.Event:
        """Queues a copy that never waits. The event keeps `host` alive."""
        memory, offset = self.base_data, self.offset
        if not self.size or (offset and not isinstance(memory, wherry.Buffer)):
            if uploads:
                self.set(host, queue)
            else:
                self.get(queue, host)
            marker: cl.Event = cl.enqueue_marker(queue)
            return marker
        ends = (memory, host) if uploads else (host, memory)
        if isinstance(memory, wherry.Buffer):
            where = {"dst_offset" if uploads else "src_offset": offset}
        else:
            where = {"byte_count": self.nbytes}
        waits = self.events
        event: cl.Event = cl.enqueue_copy(queue, *ends, is_blocking=False, wait_for=waits, **where)
        return event

    def set(self, ary: ArrayLike, queue: Queue = None, async_: bool | None = False) -> None:
        """Copies host data in, whatever its order and dtype."""
        host = np.asarray(ary)
        if host.shape != self.shape and host.size == self.size:
            host = host.ravel("K").reshape(self.shape, order="F" if self.flags.fnc else "C")
        if async_ and self._lies_like(host):
            self.add_event(self._transfer(choose_queue(queue, [self]), host, uploads=True))
        else:
            # Programs count on the data being there for every queue afterwards.
            queue = choose_queue(queue, [self])
            run(_core.array_set, self, host, True, queue=queue)
            queue.finish()

    def get(self, queue: Queue = None, ary: NDArray[Any] | None = None) -> NDArray[Any]:
        """Copies to `ary`, or to a new NumPy array."""
        source = self
        if ary is not None and ary.shape != self.shape and ary.size == self.size:
            flat = self.with_queue(choose_queue(queue, [self])).ravel("K")
            source = flat.reshape(ary.shape, order="F" if ary.flags.fnc else "C")
        host: NDArray[Any] = run(_core.array_get, source, ary, True, queue=queue)
        return host

    def get_async(
        self, queue: Queue = None, ary: NDArray[Any] | None = None
    ) -> tuple[NDArray[Any], cl.Event]:
        """Queues a copy to `ary`, or to a new NumPy array. Returns that, and the copy's event."""
        queue = choose_queue(queue, [self])
        source = self if self.flags.forc else self.copy(queue)
        if ary is None:
            ary = np.empty(self.shape, self.dtype, "F" if source.flags.fnc else "C")
        if not source._lies_like(ary):
            return source.get(queue, ary), cl.enqueue_marker(queue)
        event = source._transfer(queue, ary, uploads=False)
        self.add_event(event)
        return ary, event

    def map_to_host(
        self,
        queue: Queue = None,
        flags: int | None = None,
        is_blocking: bool = True,
        wait_for: WaitList = None,
    ) -> Any:
        """A NumPy array over the same memory. Unless it `is_blocking`, that and an event."""
        mapped = cl.enqueue_map_buffer(
            choose_queue(queue, [self]),
            self.base_data,
            cl.map_flags.READ | cl.map_flags.WRITE if flags is None else flags,
            self.offset,
            self.shape,
            self.dtype,
            strides=self.strides,
            wait_for=[*(wait_for or ()), *self.events],
            is_blocking=is_blocking,
        )
        return mapped[0] if is_blocking else mapped

    # ---- Views ----

    def _view_or_copy(self, function: Callable[[wherry.Array], wherry.Array]) -> Self:
        core = function(self._elements if self.queue is None else unwrap(self, self.queue))
        if core.base is not None:
            return self._view(core)
        copy = self._around(core, self.queue, self.context, Storage(core._memory))
        copy._storage.note_write(choose_queue(None, [self]))
        return copy

    def reshape(self, *shape: Any, order: Order = "C") -> Self:
        """The same elements in another shape: a view if one can do it, and else a copy."""
        return self._view_or_copy(lambda core: core.reshape(*shape, order=order))

    def ravel(self, order: Order = "C") -> Self:
        """The elements along one contiguous axis: a view if they lie that way, and else a copy."""
        return self._view_or_copy(lambda core: core.ravel(order))

    def view(self, dtype: DTypeLike | None = None) -> Self:
        """The same bytes, as another dtype."""
        return self._view(self._elements.view(dtype))

    def squeeze(self) -> Self:
        """A view without the axes of extent 1."""
        return self._view(self._elements.squeeze())

    def transpose(self, axes: Sequence[int] | None = None) -> Self:
        """A view with the axes permuted, or reversed."""
        return self._view(self._elements.transpose(axes))

    @property
    def T(self) -> Self:
        """A view with the axes reversed."""
        return self.transpose()

    def __getitem__(self, index: Any) -> Self:
        items = index if isinstance(index, tuple) else (index,)
        if any(isinstance(item, (Array, np.ndarray, list, tuple, bool)) for item in items):
            queue = choose_queue(None, (self, *items))
            picks = unwrap(items, queue)
            return self.with_queue(queue)._view_or_copy(lambda core: core[picks])
        # With an ellipsis, even one element is a view.
        return self._view(self._elements[items if ... in items else (*items, ...)])

    # ---- Work on the device ----

    def setitem(
        self, subscript: Any, value: Any, queue: Queue = None, wait_for: WaitList = None
    ) -> None:
        """`self[subscript] = value`."""
        change(wherry.Array.__setitem__, self, subscript, value, queue=queue, wait_for=wait_for)

    def __setitem__(self, subscript: Any, value: Any) -> None:
        self.setitem(subscript, value)

    def fill(self, value: Any, queue: Queue = None, wait_for: WaitList = None) -> Self:
        """Stores one value in every element, and returns the array."""
        change(_core.array_assign, self, value, queue=queue, wait_for=wait_for)
        return self

    def copy(self, queue: Queue = OWN_QUEUE) -> Array:
        """A copy, made on `queue` and given that queue. With None, it is made on this array's."""
        copy: Array = run(_core.array_copy, self, queue=None if queue is OWN_QUEUE else queue)
        return copy.with_queue(None) if queue is None else copy

    def astype(self, dtype: DTypeLike, queue: Queue = None) -> Array:
        """A copy, cast."""
        cast: Array = run(wherry.Array.astype, self, dtype, queue=queue)
        return cast

    def reverse(self, queue: Queue = None) -> Array:
        """A copy with all the elements in reverse order."""
        return self[(slice(None, None, -1),) * self.ndim].copy(choose_queue(queue, [self]))

    def mul_add(self, selffac: Any, other: Array, otherfac: Any, queue: Queue = None) -> Array:
        """`selffac * self + otherfac * other`."""
        left = compute(_core.multiply, self, selffac, queue=queue)
        right = compute(_core.multiply, other, otherfac, queue=left.queue)
        dtype = np.result_type(self.dtype, other.dtype)
        if not all(np.can_cast(each.dtype, dtype, "same_kind") for each in (left, right)):
            return compute(_core.add, left, right)  # a factor has a fraction, or is complex
        return compute(_core.add, left, right, result_dtype=dtype, unsafe=True)

    def _test(self, name: str, queue: Queue, wait_for: WaitList) -> Array:
        truth: Array = run(_core.array_reduce, self, name, None, queue=queue, wait_for=wait_for)
        return truth.view(TRUTH)

    def any(self, queue: Queue = None, wait_for: WaitList = None) -> Array:
        """Whether any element is not zero."""
        return self._test("any", queue, wait_for)

    def all(self, queue: Queue = None, wait_for: WaitList = None) -> Array:
        """Whether no element is zero."""
        return self._test("all", queue, wait_for)

    @property
    def real(self) -> Array:
        """A copy of the real parts; the array itself if it is real."""
        return compute(_core.real, self) if self.dtype.kind == "c" else self

    @property
    def imag(self) -> Array:
        """A copy of the imaginary parts."""
        return compute(_core.imag, self)

    def conj(self) -> Array:
        """The complex conjugate; the array itself if it is real."""
        return compute(_core.conjugate, self) if self.dtype.kind == "c" else self

    conjugate = conj

    def __pos__(self) -> Self:
        return self

    def __neg__(self) -> Array:
        return compute(_core.negative, self)

    def __abs__(self) -> Array:
        return compute(_core.absolute, self)

    def __invert__(self) -> Array:
        return compute(_core.invert, self)

    __add__, __radd__, __iadd__ = _operators(_core.add)
    __sub__, __rsub__, __isub__ = _operators(_core.subtract)
    __mul__, __rmul__, __imul__ = _operators(_core.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _operators(_core.divide, casts=False)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(_core.floor_divide)
    __mod__, __rmod__, __imod__ = _operators(_core.remainder)
    __pow__, __rpow__ = _operators(_core.power)[:2]
    __and__, __rand__, __iand__ = _operators(_core.bitwise_and)
    __or__, __ror__, __ior__ = _operators(_core.bitwise_or)
    __xor__, __rxor__, __ixor__ = _operators(_core.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _operators(_core.left_shift)
    __rshift__, __rrshift__, __irshift__ = _operators(_core.right_shift)
    __eq__ = _operator(_core.equal, result_dtype=TRUTH)
    __ne__ = _operator(_core.not_equal, result_dtype=TRUTH)
    __lt__ = _operator(_core.less, result_dtype=TRUTH)
    __le__ = _operator(_core.less_equal, result_dtype=TRUTH)
    __gt__ = _operator(_core.greater, result_dtype=TRUTH)
    __ge__ = _operator(_core.greater_equal, result_dtype=TRUTH)
