"""Running a kernel over host arrays of any size, a chunk at a time."""

import enum
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ._array import Array
from ._core import Context, Kernel, PipelineCore, Stream
from .errors import ArgumentError, InvalidValueError


class Role(enum.Enum):
    """The numbers are those of wh_pipe_role."""

    VALUE, IN, OUT, IN_OUT, COUNT, OFFSET = range(6)


class Data:
    """A host array that flows through a pipeline. Its items lie along the first axis."""

    role: ClassVar[Role]
    overlap = 0

    def __init__(self, array: NDArray[Any]) -> None:
        name = type(self).__name__
        if not isinstance(array, np.ndarray):
            raise ArgumentError(f"{name} takes a NumPy array, not {type(array).__name__}")
        if not array.ndim or not array.flags.c_contiguous:
            raise InvalidValueError(f"{name} takes an array with axes, contiguous in C order")
        if not array.dtype.isnative:
            raise InvalidValueError(f"{name} takes the machine's byte order, not {array.dtype}")
        self.array = array


class In(Data):
    """An input. With `overlap` it has that many items more than the job, and so has each chunk."""

    role = Role.IN

    def __init__(self, array: NDArray[Any], overlap: int = 0) -> None:
        super().__init__(array)
        self.overlap = operator.index(overlap)
        if not 0 <= self.overlap <= len(array):
            raise InvalidValueError(f"{len(array)} items cannot have an overlap of {overlap}")


class Out(Data):
    """An output, of which the kernel must write all."""

    role = Role.OUT


class InOut(Data):
    """An array that is changed in place."""

    role = Role.IN_OUT


def spelled_out(arg: object) -> tuple[int, NDArray[Any] | None, int, int]:
    """An argument's role, array, bytes in an item, and overlap."""
    if isinstance(arg, Data):
        item_bytes = arg.array.itemsize * math.prod(arg.array.shape[1:])
        return arg.role.value, arg.array, item_bytes, arg.overlap
    return (arg if isinstance(arg, Role) else Role.VALUE).value, None, 0, 0


def item_count(args: Sequence[object]) -> int:
    """The number of items, on which all the data must agree."""
    counts = [len(arg.array) - arg.overlap for arg in args if isinstance(arg, Data)]
    if not counts:
        raise ArgumentError("a pipeline needs an argument that is In, Out or InOut")
    if len(set(counts)) > 1:
        raise InvalidValueError(f"the arrays differ in their lengths, less overlaps: {counts}")
    return counts[0]


def positive(name: str, value: int | None) -> int:
    """An optional size for the C API, where 0 means the default."""
    if value is None:
        return 0
    if not isinstance(value, int | np.integer):
        raise ArgumentError(f"{name} must be an integer, not {type(value).__name__}")
    if value < 1:
        raise InvalidValueError(f"{name} must be at least 1, not {value}")
    return int(value)


class Pipeline:
    """Streams host arrays through a device, with upload, compute and download overlapped.

    Chunks are computed on `stream`, in order. `chunk_bytes` bounds a chunk, over all the arrays,
    and `depth` chunks are under way at once. Buffers are kept from run to run.
    """

    COUNT: ClassVar[object] = Role.COUNT
    """As an argument, the number of items in the chunk."""
    OFFSET: ClassVar[object] = Role.OFFSET
    """As an argument, the number of items before the chunk."""

    def __init__(
        self,
        stream: Stream | None = None,
        *,
        chunk_bytes: int | None = None,
        depth: int | None = None,
    ) -> None:
        self._stream = Context().stream if stream is None else stream
        self._core = PipelineCore(
            self._stream, positive("chunk_bytes", chunk_bytes), positive("depth", depth)
        )

    @property
    def stream(self) -> Stream:
        """Where chunks are computed."""
        return self._stream

    @property
    def done(self) -> int:
        """How many items the last run finished. If it was stopped, the rest are as they were."""
        return self._core.done

    def run(
        self,
        work: Callable[..., object],
        *args: object,
        progress: Callable[[int, int], object] | None = None,
        chunk_items: int | None = None,
        threads_per_item: int | None = None,
        block: int | None = None,
        shared: int = 0,
    ) -> None:
        """Launches a kernel for each chunk, or calls a function, and waits for all the results.

        In place of each `In`, `Out` and `InOut`, a kernel gets a pointer to the chunk's items and a
        function gets them as an `Array` on the pipeline's stream, where it must queue its work.
        `progress(done, items)` follows each chunk, and cancels by returning False or by raising.
        """
        self._core.done = 0
        inner = getattr(work, "_kernel", None)  # of a pyopencl.Kernel
        work = inner if isinstance(inner, Kernel) else work
        if not callable(work) or not (progress is None or callable(progress)):
            raise ArgumentError("the work must be a kernel or a function, and progress a function")
        if not isinstance(work, Kernel):
            if threads_per_item or block or shared:
                raise ArgumentError("threads_per_item, block and shared are only for a kernel")
            work = self._with_arrays(work, args)
        self._core.run(
            work,
            tuple(map(spelled_out, args)),
            tuple(0 if isinstance(arg, Data | Role) else arg for arg in args),
            progress,
            item_count(args),
            positive("chunk_items", chunk_items),
            positive("threads_per_item", threads_per_item),
            positive("block", block),
            shared,
        )

    def _with_arrays(
        self, function: Callable[..., object], args: Sequence[object]
    ) -> Callable[[int, list[object]], None]:
        def for_chunk(arg: object, given: object, count: int) -> object:
            if isinstance(arg, Data):
                shape = (count + arg.overlap, *arg.array.shape[1:])
                return Array(shape, arg.array.dtype, memory=given, stream=self._stream)
            return given if isinstance(arg, Role) else arg

        def queue(count: int, given: list[object]) -> None:
            function(*(for_chunk(arg, each, count) for arg, each in zip(args, given, strict=True)))

        return queue
