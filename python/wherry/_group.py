"""Arrays across several devices in one process."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._array import Array, native_dtype
from ._array_functions import empty
from ._core import Context, Device, GroupCore, Stream, find_device
from ._devices import devices
from .errors import ArgumentError, InvalidValueError

Member = Stream | Context | Device | str
Place = NDArray[Any] | tuple[int, Array]


def stream_of(member: Member) -> Stream:
    """A member's own stream, or else its device's default one."""
    if isinstance(member, Stream):
        return member
    return (member if isinstance(member, Context) else Context(member)).stream


def check_alike(arrays: Sequence[Array | NDArray[Any]], first_axis: int = 0) -> None:
    """They must have one dtype, and one shape from `first_axis` on."""
    if len({(array.dtype, array.shape[first_axis:], array.ndim) for array in arrays}) > 1:
        kinds = ", ".join(f"{array.dtype} {array.shape}" for array in arrays)
        raise InvalidValueError(f"the arrays differ in dtype or shape: {kinds}")


class Group:
    """Devices that work together. Each call is ordered with the streams of its arrays.

    A member is a stream, or a device or context for its default stream. By default the members are
    all the devices of the best device's back end. Lists have an entry for each member.
    """

    def __init__(self, members: Iterable[Member] | None = None) -> None:
        if isinstance(members, str):
            raise ArgumentError(f"a group takes a list of members, such as [{members!r}]")
        members = devices(find_device().backend) if members is None else members
        self._streams = tuple(map(stream_of, members))
        self._core = GroupCore(*self._streams)
        # A pyopencl.CommandQueue has another kind of context than its arrays.
        self._contexts = [vars(Stream)["context"].__get__(stream) for stream in self._streams]

    def __len__(self) -> int:
        return len(self._streams)

    def __repr__(self) -> str:
        return f"<wherry.Group of {', '.join(each.device.id for each in self._contexts)}>"

    @property
    def streams(self) -> tuple[Stream, ...]:
        """The members' streams, on which new arrays do their work."""
        return self._streams

    def synchronize(self) -> None:
        """Waits for all the members."""
        for stream in self._streams:
            stream.synchronize()

    def is_direct(self, to: int, source: int) -> bool:
        """Whether copies between two members stay clear of host memory."""
        return self._core.is_direct(self._number(to), self._number(source))

    def copy(self, array: Array | ArrayLike, to: int | Array) -> Array:
        """Copies to a new array on the member with that number, or into an array on any member."""
        with contextlib.ExitStack() as stack:
            array, source = self._source(stack, array)
            if not isinstance(to, Array):
                to = empty(array.shape, array.dtype, stream=self._streams[self._number(to)])
            check_alike([to, array])
            self._core.copy(self._place(stack, to, is_written=True), source)
        return to

    def replicate(self, array: Array | ArrayLike) -> list[Array]:
        """A copy on each member, of host data or of an array on any member."""
        with contextlib.ExitStack() as stack:
            array, source = self._source(stack, array)
            copies = [empty(array.shape, array.dtype, stream=stream) for stream in self._streams]
            self._core.replicate(tuple(copies), source)
        return copies

    def scatter(self, array: Array | ArrayLike, counts: Iterable[int] | None = None) -> list[Array]:
        """Splits along the first axis, as evenly as can be or into parts of `counts` items."""
        with contextlib.ExitStack() as stack:
            array, source = self._source(stack, array)
            if not array.ndim:
                raise InvalidValueError("an array with no axes cannot be scattered")
            items, *rest = array.shape
            even = (self._core.share(items, member) for member in range(len(self)))
            counts = list(even if counts is None else counts)
            if len(counts) != len(self) or sum(counts) != items or min(counts) < 0:
                raise InvalidValueError(
                    f"{counts} is no split of {items} among {len(self)} members"
                )
            parts = [
                empty((count, *rest), array.dtype, stream=stream)
                for count, stream in zip(counts, self._streams, strict=True)
            ]
            self._core.scatter(tuple(parts), source)
        return parts

    @overload
    def gather(self, parts: Sequence[Array], to: NDArray[Any] | None = None) -> NDArray[Any]: ...
    @overload
    def gather(self, parts: Sequence[Array], to: int | Array) -> Array: ...
    def gather(self, parts: Sequence[Array], to: Any = None) -> Any:
        """Joins along the first axis: on the host, on a member, or into an array."""
        with contextlib.ExitStack() as stack:
            sources = self._one_each(stack, parts, is_written=False)
            check_alike(parts, first_axis=1)
            if not parts[0].ndim:
                raise InvalidValueError("arrays with no axes cannot be gathered")
            shape, dtype = (sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype
            if to is None:
                to = np.empty(shape, dtype)
            elif not isinstance(to, np.ndarray | Array):
                to = empty(shape, dtype, stream=self._streams[self._number(to)])
            if (to.shape, to.dtype) != (shape, dtype):
                raise InvalidValueError(
                    f"the parts make {dtype} {shape}, not {to.dtype} {to.shape}"
                )
            if not isinstance(to, np.ndarray):
                self._core.gather(sources, self._place(stack, to, is_written=True))
            elif to.flags.c_contiguous:
                self._core.gather(sources, to)
            else:
                to[...] = self.gather(parts)
        return to

    def all_reduce(
        self,
        arrays: Sequence[Array],
        op: Literal["sum", "prod", "min", "max"] = "sum",
        out: Sequence[Array] | None = None,
    ) -> list[Array]:
        """Combines the members' arrays element by element, so that each has the same result.

        The results are new arrays, unless they go to `out`, which may be `arrays`.
        """
        with contextlib.ExitStack() as stack:
            sources = self._one_each(stack, arrays, is_written=False)
            if out is None:
                out = [empty(array.shape, array.dtype, stream=array.stream) for array in sources]
            results = self._one_each(stack, out, is_written=True)
            check_alike(sources + results)
            self._core.all_reduce(results, sources, op)
        return list(out)

    def _number(self, member: int) -> int:
        if not isinstance(member, int | np.integer):
            raise ArgumentError(f"expected a member's number, not {type(member).__name__}")
        number = int(member)
        if not 0 <= number < len(self):
            raise InvalidValueError(f"a group of {len(self)} has no member {number}")
        return number

    @contextlib.contextmanager
    def _lent(self, array: Array, member: int, is_written: bool) -> Iterator[Array]:
        """The array in C order on a member's stream. Its own stream waits until it comes back."""
        stream, context = self._streams[member], self._contexts[member]
        if not isinstance(array, Array):
            raise ArgumentError(f"expected an array on a device, not {type(array).__name__}")
        if array.context is not context:
            raise InvalidValueError(
                f"member {member} is on {context.device.id}, but its array is in another "
                f"context, on {array.context.device.id}"
            )
        view = array.on(stream)
        try:
            pack = _core.array_like if is_written else _core.array_copy
            packed = view if view.flags.c_contiguous else pack(view, order="C")
            yield packed
            if is_written and packed is not view:
                _core.array_assign(view, packed)
        finally:
            _core.array_hand_over(array, stream, False)

    def _one_each(
        self, stack: contextlib.ExitStack, arrays: Sequence[Array], is_written: bool
    ) -> tuple[Array, ...]:
        if len(arrays) != len(self):
            raise InvalidValueError(f"{len(self)} members need as many arrays, not {len(arrays)}")
        return tuple(
            stack.enter_context(self._lent(array, member, is_written))
            for member, array in enumerate(arrays)
        )

    def _place(self, stack: contextlib.ExitStack, array: Array, is_written: bool) -> Place:
        """Of the members in the array's context, it prefers the one with the array's stream."""
        able = [n for n, context in enumerate(self._contexts) if context is array.context]
        if not able:
            raise InvalidValueError(f"the array is on {array.context.device.id}, and no member is")
        member = next((n for n in able if self._streams[n] is array.stream), able[0])
        return member, stack.enter_context(self._lent(array, member, is_written))

    def _source(
        self, stack: contextlib.ExitStack, array: Array | ArrayLike
    ) -> tuple[Array | NDArray[Any], Place]:
        if isinstance(array, Array):
            return array, self._place(stack, array, is_written=False)
        host = np.asarray(array)
        host = np.asarray(host, native_dtype(host.dtype), order="C")
        return host, host
