"""Buffers and pipes, and the commands that map, fill and migrate memory."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

import wherry
from wherry import _opencl

from . import _errors
from ._constants import command_type, mem_flags, mem_object_type, status_code
from ._context import CommandQueue, Context
from ._event import Event, WaitList, enqueue
from ._info import Wrapper, ask, created, expose, leave_free, pack, read_with, unsigned
from ._info_keys import image_info, mem_info, pipe_info

Shape = SupportsIndex | Sequence[SupportsIndex]

_CL_BUFFER_CREATE_TYPE_REGION = 0x1220
_SAFE_FILL_REACH = 2**31 - 1  # the core takes NVIDIA's driver past its limit
_HOST_POINTER_FLAGS = mem_flags.USE_HOST_PTR | mem_flags.ALLOC_HOST_PTR | mem_flags.COPY_HOST_PTR


class Layout:
    """How a NumPy array lies over memory that OpenCL provides."""

    def __init__(
        self, shape: Shape, dtype: DTypeLike, order: str, strides: Sequence[int] | None = None
    ) -> None:
        self.dtype = np.dtype(dtype)
        self.shape = [operator.index(length) for length in np.atleast_1d(np.array(shape, object))]
        if self.dtype.hasobject or order not in ("C", "F") or min(self.shape, default=0) < 0:
            raise _errors.invalid("array", f"cannot lay out {shape} of {self.dtype} in {order!r}")
        if strides is None:
            axes = range(len(self.shape))
            inner = [self.shape[axis + 1 :] if order == "C" else self.shape[:axis] for axis in axes]
            strides = [self.dtype.itemsize * math.prod(lengths) for lengths in inner]
        if len(strides) != len(self.shape) or min(strides, default=0) < 0:
            raise _errors.invalid("array", f"the strides {strides} do not suit the shape {shape}")
        self.strides = strides
        reach = sum(step * (length - 1) for step, length in zip(strides, self.shape, strict=True))
        self.nbytes = reach + self.dtype.itemsize if all(self.shape) else 0

    def at(self, address: int, base: object) -> NDArray[Any]:
        return _opencl.array_at(address, self.dtype, self.shape, self.strides, base)


class MemoryObjectHolder(Wrapper, _opencl.Memory):
    context: Context
    _whole: MemoryObjectHolder | None = None  # for a sub-buffer, or an image over a buffer

    @property
    def int_ptr(self) -> int:
        """The cl_mem. Once it is out, the memory is not reused and work on it is not held back."""
        if self._whole is not None:
            _ = self._whole.int_ptr
        return super().int_ptr

    def _note_whole(self, whole: MemoryObjectHolder) -> None:
        # A twin, since the program may release the original.
        self._whole = whole._whole or MemoryObjectHolder._from_core(whole.context, whole)

    @property
    def _identity(self) -> int:
        return self._handle

    def get_info(self, param: int) -> Any:
        if param == mem_info.SIZE:  # a pooled cl_mem may be larger
            return self.size
        if param == mem_info.FLAGS and self._flags:
            return self._flags
        return ask("clGetMemObjectInfo", self, param)

    def get_host_array(self, shape: Shape, dtype: DTypeLike, order: str = "C") -> NDArray[Any]:
        routine = "MemoryObject.get_host_array"
        if not self.flags & mem_flags.USE_HOST_PTR:
            raise _errors.invalid(routine, "it was not made with USE_HOST_PTR")
        layout = Layout(shape, dtype, order)
        self._check_range(routine, 0, layout.nbytes)
        return layout.at(self.get_info(mem_info.HOST_PTR), self)

    def release(self) -> None:
        """Gives the memory up now. Commands that are queued still keep it."""
        try:
            super().free()
        except wherry.Error as error:
            raise _errors.translate(error, "MemoryObject.release") from None
        self._whole = None

    def _check_range(self, routine: str, offset: int, size: int) -> None:
        room = self.size
        if not 0 <= int(offset) <= int(offset) + int(size) <= room:
            message = f"{size} bytes at offset {offset} do not lie in a buffer of {room}"
            raise _errors.invalid(routine, message)


class MemoryObject(MemoryObjectHolder):
    @staticmethod
    def from_int_ptr(int_ptr_value: int, retain: bool = True) -> MemoryObject:
        from ._image import Image

        kind = ask("clGetMemObjectInfo", int_ptr_value, mem_info.TYPE)
        cls = {mem_object_type.BUFFER: Buffer, mem_object_type.PIPE: Pipe}.get(kind, Image)
        memory: MemoryObject = _opencl.Memory.__new__(cls)
        context = ask("clGetMemObjectInfo", int_ptr_value, mem_info.CONTEXT)
        memory._adopt(context, int_ptr_value, None, cls is not Buffer)
        memory._hand_over("MemObject", retain)
        return memory


class Buffer(MemoryObject):
    """Buffer(context, flags, size=0, hostbuf=None)"""

    def get_sub_region(self, origin: int, size: int, flags: int = 0) -> Buffer:
        self._check_range("clCreateSubBuffer", origin, size)
        # OpenCL has no sub-buffer of a sub-buffer.
        parent = self.associated_memobject or self
        region = pack([origin + self.offset, size])
        arguments = parent, flags & ~_HOST_POINTER_FLAGS, _CL_BUFFER_CREATE_TYPE_REGION, region
        part = Buffer.__new__(Buffer)
        with created("MemObject", "clCreateSubBuffer", *arguments) as handle:
            part._adopt(self.context, handle, self.at(0), False)
        part._note_whole(self)
        return part

    def __getitem__(self, span: slice) -> Buffer:
        if not isinstance(span, slice):
            raise TypeError("a buffer is indexed by a slice of bytes")
        start, stop, step = span.indices(self.size)
        if step != 1 or stop <= start:
            raise _errors.invalid("Buffer.__getitem__", "the slice must hold bytes, in steps of 1")
        return self.get_sub_region(start, stop - start)


class Pipe(MemoryObject):
    def __init__(
        self,
        context: Context,
        flags: int,
        packet_size: int,
        max_packets: int,
        properties: Sequence[int] = (),
    ) -> None:
        context._require((2, 0), "clCreatePipe")
        listed = pack([*properties, 0]) if properties else None
        arguments = context.int_ptr, flags, packet_size, max_packets, listed
        with created("MemObject", "clCreatePipe", *arguments) as handle:
            self._adopt(context, handle, None, True)

    def get_pipe_info(self, param: int) -> Any:
        return ask("clGetPipeInfo", self, param)


expose(MemoryObjectHolder, mem_info)
leave_free(MemoryObjectHolder, "address", "kind")
expose(Pipe, pipe_info, "get_pipe_info")
read_with(
    lambda answer: MemoryObject.from_int_ptr(unsigned(answer)) if any(answer) else None,
    mem_info.ASSOCIATED_MEMOBJECT,
    image_info.BUFFER,
)


class MemoryMap:
    """The base of a mapped array. The memory is unmapped on release, or when this is dropped."""

    def __init__(self, queue: CommandQueue, memory: MemoryObjectHolder, address: int) -> None:
        self._queue, self._address = queue, address
        # A twin, so that the array outlives the original's release.
        self._memory = MemoryObjectHolder._from_core(memory.context, memory)
        self._is_mapped = True

    def release(self, queue: CommandQueue | None = None, wait_for: WaitList = None) -> Event:
        if not self._is_mapped:
            raise _errors.invalid("MemoryMap.release", "it is unmapped already")
        unmapping = "clEnqueueUnmapMemObject", self._memory, self._address
        event = enqueue(queue or self._queue, wait_for, *unmapping)
        self._is_mapped = False
        return event

    def __enter__(self) -> MemoryMap:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __del__(self, is_closing: Any = _opencl.is_closing) -> None:
        if self._is_mapped and not is_closing():
            self.release()


def enqueue_map_buffer(
    queue: CommandQueue,
    buf: MemoryObjectHolder,
    flags: int,
    offset: int,
    shape: Shape,
    dtype: DTypeLike,
    order: str = "C",
    strides: Sequence[int] | None = None,
    wait_for: WaitList = None,
    is_blocking: bool = True,
) -> tuple[NDArray[Any], Event]:
    routine, layout = "clEnqueueMapBuffer", Layout(shape, dtype, order, strides)
    buf._check_range(routine, offset, layout.nbytes)
    arguments = buf, False, flags, offset, layout.nbytes
    address, event = _opencl.enqueue_map(queue, wait_for, None, routine, *arguments)
    mapping = MemoryMap(queue, buf, address)
    if is_blocking:
        event.wait()  # unlike the driver's own wait, this can be interrupted
    return layout.at(address, mapping), event


def pattern_bytes(pattern: Any) -> bytes:
    if isinstance(pattern, (np.ndarray, np.generic)):
        return pattern.tobytes()
    return memoryview(pattern).tobytes()


def enqueue_fill_buffer(
    queue: CommandQueue,
    mem: MemoryObjectHolder,
    pattern: Any,
    offset: int,
    size: int,
    wait_for: WaitList = None,
) -> Event:
    routine, pattern = "clEnqueueFillBuffer", pattern_bytes(pattern)
    mem._check_range(routine, offset, size)
    if not size:
        return enqueue(queue, wait_for, "clEnqueueMarkerWithWaitList")
    is_whole = len(pattern) in (1, 2, 4, 8, 16) and size % len(pattern) == 0
    is_one_command = int(offset) + int(size) <= _SAFE_FILL_REACH
    # The core takes the usual fills, so that the checker and the tracer know what they do.
    if is_whole and is_one_command and offset % len(pattern) == 0:
        event: Event = _opencl.enqueue_fill(
            queue, wait_for, mem, pattern, int(offset), int(size) // len(pattern)
        )
        return event
    if is_one_command or not is_whole:
        return enqueue(queue, wait_for, routine, mem, pattern, len(pattern), offset, size)
    start = enqueue(queue, wait_for, "clEnqueueMarkerWithWaitList")
    try:
        queue.fill(mem.at(offset), pattern, size // len(pattern))
    except wherry.Error as error:
        raise _errors.translate(error, routine) from None
    event = enqueue(queue, None, "clEnqueueMarkerWithWaitList")
    event._command_type, event._start = command_type.FILL_BUFFER, start
    return event


def enqueue_migrate_mem_objects(
    queue: CommandQueue,
    mem_objects: Iterable[MemoryObjectHolder],
    flags: int = 0,
    wait_for: WaitList = None,
) -> Event:
    routine = "clEnqueueMigrateMemObjects"
    twins = [MemoryObjectHolder._from_core(queue.context, memory) for memory in mem_objects]
    return enqueue(queue, wait_for, routine, len(twins), pack(t._handle for t in twins), flags)


def enqueue_copy_buffer_p2p_amd(*args: object, **kwargs: object) -> Event:
    message = "use enqueue_copy, which also copies between contexts"
    raise _errors.refusal("clEnqueueCopyBufferP2PAMD", status_code.INVALID_OPERATION, message)
