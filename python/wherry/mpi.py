"""Messages, all-reduce and halo exchange for device memory, on mpi4py's communicators.

An operation takes its data in the order of its stream, which by default is the array's own. What it
receives is there for the work that is queued on that stream after its `finish`. Naming a `stream`
is like passing `array.on(stream)`.
"""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Mapping, Sequence
from ctypes import byref, c_bool, c_void_p, sizeof
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._array import Array
from ._array_exchange import _on_device
from ._core import Buffer, Context, Device, Stream, c_handle
from .errors import ArgumentError, Error, InvalidValueError, RangeError, UnavailableError

try:
    from mpi4py import MPI
except ModuleNotFoundError as error:
    raise UnavailableError("wherry.mpi needs mpi4py: pip install mpi4py") from error

from . import _mpi_library as c
from ._mpi_library import library

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Communicator", "Envelope", "Halo", "Request", "find_device"]

Reduction = Literal["sum", "prod", "min", "max", "fmin", "fmax", "any", "all"]
Width = SupportsIndex | Sequence[SupportsIndex | tuple[SupportsIndex, SupportsIndex]]

_MILLISECONDS_BETWEEN_SIGNALS = 50


def _integer(value: Any, what: str, bits: int = 32) -> int:
    """ctypes would cut off the high bits without a word."""
    if not isinstance(value, SupportsIndex):
        raise ArgumentError(f"{what} must be an integer, not {type(value).__name__}")
    number = operator.index(value)
    if not -(1 << bits - 1) <= number < 1 << bits - 1:
        raise RangeError(f"{what} cannot be {number}")
    return number


def _mpi_handle(comm: MPI.Comm | None) -> Any:
    comm = MPI.COMM_WORLD if comm is None else comm
    if not isinstance(comm, MPI.Comm):
        raise ArgumentError(f"expected an mpi4py communicator, not {type(comm).__name__}")
    return c.MpiComm.from_address(MPI._addressof(comm)).value


def _to_array(data: Any, stream: Stream | None) -> Array:
    """A view of our own, whose C handle no other thread can take away during a call."""
    if isinstance(data, Buffer):
        return Array(data.size, np.uint8, memory=data, context=data.context, stream=stream)
    array = data if isinstance(data, Array) else _on_device(data, False, None, stream)
    if array is None:
        raise ArgumentError(
            f"expected Wherry's or PyCUDA's array or buffer, or another library's CUDA array, not "
            f"{type(data).__module__}.{type(data).__name__}; mpi4py itself takes host memory"
        )
    return array.on(stream or array._stream)


def _to_contiguous(data: Any, stream: Stream | None) -> Array:
    array = _to_array(data, stream)
    if not array.flags.forc:
        raise InvalidValueError("a message must be contiguous: make a copy of the array")
    return array


def _check_one_stream(arrays: Sequence[Array]) -> None:
    if len({c_handle(array.stream) for array in arrays}) > 1:
        raise InvalidValueError("the arrays are on different streams: say which one to use")


def _place(array: Array) -> Any:
    return library().wh_array_place(c_handle(array))


class _Handle(c_void_p):
    """Owns the C object that a call puts into it."""

    def __init__(self, release: Callable[[c_void_p], None]) -> None:
        self._release = release

    def __del__(self) -> None:
        self._release(self)


def _fail_together(create: Callable[..., None], *arguments: Any) -> None:
    """Joins a collective set-up with arguments that it refuses, so that no rank waits for ever."""
    with contextlib.suppress(Error):
        create(*arguments, byref(c_void_p()))


def _finish(finish_within: Callable[..., None], handle: _Handle) -> None:
    """Waits in turns, between which Python runs the handlers of signals."""
    done = c_bool()
    while not done:
        finish_within(handle, _MILLISECONDS_BETWEEN_SIGNALS, byref(done))


def find_device(comm: MPI.Comm | None = None, device: str | None = None) -> Device:
    """Collective. Deals each machine's devices out to its ranks; `device` may name a back end."""
    found = c_void_p()
    name = None if device is None else device.encode()
    library().wh_mpi_device_find(_mpi_handle(comm), name, byref(found))
    return _core.find_device(library().wh_device_describe(found).contents.id.decode())


class Envelope(NamedTuple):
    """What a receive got."""

    rank: int
    tag: int
    nbytes: int


class Request:
    """An operation under way. Dropping an unfinished receive cancels it; the others go on."""

    def __init__(self) -> None:
        self._handle = _Handle(library().wh_mpi_request_release)

    def test(self) -> bool:
        """Moves all operations along, and finishes this one if that takes no waiting."""
        done = c_bool()
        library().wh_mpi_request_test(self._handle, byref(done))
        return done.value

    def finish(self) -> Envelope:
        """Waits until MPI is done. The last copy to the device may follow, in stream order."""
        _finish(library().wh_mpi_request_finish_within, self._handle)
        envelope = c.Envelope()
        library().wh_mpi_request_finish(self._handle, byref(envelope))
        return Envelope(envelope.rank, envelope.tag, envelope.size)


class Communicator:
    """The ranks of an mpi4py communicator, by default the world, each with a context.

    Making one is collective. Without a context, a rank gets that of `find_device`. With `staged`
    everything goes through pinned memory and MPI, even where it need not.
    """

    def __init__(
        self, comm: MPI.Comm | None = None, context: Context | None = None, *, staged: bool = False
    ) -> None:
        ranks, create = _mpi_handle(comm), library().wh_mpi_comm_create
        # A rank that has a context still takes part, since others may have none.
        device = find_device(comm, None if context is None else "cpu:0")
        try:
            self.context = Context(device) if context is None else context
            if not isinstance(self.context, Context):
                raise ArgumentError(f"expected a wherry.Context, not {type(context).__name__}")
        except Exception:
            _fail_together(create, ranks, None, None)
            raise
        options = c.CommOptions(sizeof(c.CommOptions), c.STAGED if staged else 0)
        self._handle = _Handle(library().wh_mpi_comm_release)
        create(ranks, c_handle(self.context), byref(options), byref(self._handle))
        info = library().wh_mpi_comm_describe(self._handle).contents
        self._ndim: int = info.ndim
        self.rank: int = info.rank
        self.size: int = info.size
        self.is_direct: bool = info.is_direct
        """Whether MPI is handed device memory: on the cpu device, or if MPI is CUDA-aware."""
        self.has_progress_thread: bool = info.has_progress_thread

    def _check_axes(self, count: int, what: str) -> None:
        if self._ndim and count != self._ndim:
            raise InvalidValueError(f"{what} has {count} axes, and the communicator {self._ndim}")

    def block(self, shape: Sequence[SupportsIndex]) -> tuple[slice, ...]:
        """This rank's part of a grid that is split evenly over a Cartesian communicator."""
        self._check_axes(len(shape), "the grid")
        grid = c.Extents(*(_integer(extent, "an extent", 64) for extent in shape[: self._ndim]))
        starts, extents = c.Extents(), c.Extents()
        library().wh_mpi_block(self._handle, grid, starts, extents)
        return tuple(slice(starts[i], starts[i] + extents[i]) for i in range(self._ndim))

    def _post(self, function: Any, array: Array, *arguments: Any) -> Request:
        request, stream = Request(), array.stream
        function(self._handle, c_handle(stream), _place(array), *arguments, byref(request._handle))
        return request

    def send(self, data: Any, rank: int, tag: int = 0, *, stream: Stream | None = None) -> Request:
        """Sends the bytes of a contiguous array or a buffer, which later work may overwrite."""
        array = _to_contiguous(data, stream)
        envelope = _integer(rank, "the rank"), _integer(tag, "the tag")
        return self._post(library().wh_mpi_send, array, array.nbytes, *envelope)

    def receive(
        self,
        out: Any,
        rank: int = MPI.ANY_SOURCE,
        tag: int = MPI.ANY_TAG,
        *,
        stream: Stream | None = None,
    ) -> Request:
        """Receives a message that is no longer than `out`, which is off limits until the finish."""
        array = _to_contiguous(out, stream)
        envelope = _integer(rank, "the rank"), _integer(tag, "the tag")
        return self._post(library().wh_mpi_receive, array, array.nbytes, *envelope)

    def all_reduce(
        self, data: Any, op: Reduction = "sum", out: Any = None, *, stream: Stream | None = None
    ) -> Request:
        """Collective. Combines the ranks' arrays element by element: in place, or to `out`."""
        if op not in c.REDUCTIONS:
            raise InvalidValueError(f"op must be one of {', '.join(c.REDUCTIONS)}, not {op!r}")
        if isinstance(data, Buffer) or isinstance(out, Buffer):
            raise ArgumentError("all_reduce takes arrays, since a buffer has no dtype")
        source = _to_contiguous(data, stream)
        result = source if out is None else _to_contiguous(out, stream)
        layouts = [(each.shape, each.dtype, each.flags.fnc) for each in (source, result)]
        if layouts[0] != layouts[1]:
            raise InvalidValueError("out must have the shape, dtype and order of the data")
        _check_one_stream([source, result])
        dtype = library().wh_array_describe(c_handle(source))[0]
        arguments = _place(source), source.size, dtype, c.REDUCTIONS.index(op)
        return self._post(library().wh_mpi_all_reduce, result, *arguments)


def _check_communicator(comm: object) -> None:
    if not isinstance(comm, Communicator):
        raise ArgumentError(f"a halo takes a wherry.mpi.Communicator, not {type(comm).__name__}")


def _to_fields(fields: Any, stream: Stream | None = None) -> list[Array]:
    listed = fields if isinstance(fields, (list, tuple)) else [fields]
    return [_to_array(field, stream) for field in listed]


def _handles(arrays: Sequence[Array]) -> Any:
    return (c_void_p * len(arrays))(*map(c_handle, arrays))


def _to_cells(indices: ArrayLike) -> NDArray[np.int64]:
    cells = np.asarray(indices)
    if cells.ndim != 1 or (cells.size and cells.dtype.kind not in "iu"):
        raise ArgumentError("a list of cells must be a one-dimensional array of integers")
    return np.ascontiguousarray(cells, np.int64)


class Halo:
    """Fills the ghost cells of one field, or of a list of them, from the ranks that own the cells.

    Making one is collective, on a Cartesian communicator. The fields include their ghosts: `width`
    layers at both ends of each axis, or for each axis a width or a pair `(below, above)`. Axes
    past the communicator's are a cell's components. `corners` also fills the cells that are ghosts
    along several axes.
    """

    def __init__(
        self, comm: Communicator, fields: Any, width: Width = 1, *, corners: bool = False
    ) -> None:
        _check_communicator(comm)
        create = library().wh_mpi_halo_create
        options = c.HaloOptions(sizeof(c.HaloOptions), corners=bool(corners))
        try:
            self._fields = _to_fields(fields)
            widths: Any = width if np.iterable(width) else [width] * comm._ndim
            comm._check_axes(len(widths), "the width")
            for axis, ends in enumerate(widths[: comm._ndim]):
                below, above = ends if np.iterable(ends) else (ends, ends)
                options.below[axis] = _integer(below, "a width", 64)
                options.above[axis] = _integer(above, "a width", 64)
        except Exception:
            _fail_together(create, comm._handle, None, 0, None)
            raise
        self._create(create, comm, byref(options))

    @classmethod
    def indexed(
        cls,
        comm: Communicator,
        fields: Any,
        send: Mapping[int, ArrayLike],
        receive: Mapping[int, ArrayLike],
    ) -> Self:
        """Collective, for a mesh. Both map a rank to positions along the fields' first axis.

        The k-th cell that one rank sends to another is the k-th that the other receives from it.
        """
        _check_communicator(comm)
        self, create = cls.__new__(cls), library().wh_mpi_halo_create_indexed
        try:
            self._fields = _to_fields(fields)
            lists = {
                _integer(rank, "a rank"): [_to_cells(way.get(rank, ())) for way in (send, receive)]
                for rank in {*send, *receive}
            }
        except Exception:
            _fail_together(create, comm._handle, None, 0, None, 0)
            raise
        neighbours = [
            c.Neighbour(rank, sent.ctypes.data, received.ctypes.data, sent.size, received.size)
            for rank, (sent, received) in lists.items()
        ]
        self._create(create, comm, (c.Neighbour * len(lists))(*neighbours), len(lists))
        return self

    def _create(self, create: Any, comm: Communicator, *plan: Any) -> None:
        self._handle = _Handle(library().wh_mpi_halo_release)
        create(comm._handle, _handles(self._fields), len(self._fields), *plan, byref(self._handle))

    def start(self, fields: Any = None, *, stream: Stream | None = None) -> Self:
        """Starts an exchange, of the halo's own fields or of others that are laid out like them.

        The fields stay usable meanwhile, with their old ghosts. `with halo.start():` finishes it at
        the end of the block.
        """
        arrays = _to_fields(self._fields if fields is None else fields, stream)
        if len(arrays) != len(self._fields):
            raise InvalidValueError(f"the halo has {len(self._fields)} fields, not {len(arrays)}")
        _check_one_stream(arrays)
        stream = arrays[0].stream
        library().wh_mpi_halo_start(self._handle, c_handle(stream), _handles(arrays))
        return self

    def test(self) -> bool:
        """Moves all operations along, and finishes this exchange if that takes no waiting."""
        done = c_bool()
        library().wh_mpi_halo_test(self._handle, byref(done))
        return done.value

    def finish(self) -> None:
        """Waits until the messages have come and gone, and queues the writing of the ghosts."""
        _finish(library().wh_mpi_halo_finish_within, self._handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.finish()
