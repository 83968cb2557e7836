"""Shared virtual memory."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

import wherry
from wherry import _opencl

from . import _errors
from ._constants import map_flags, mem_flags, svm_mem_flags
from ._context import CommandQueue, Context
from ._event import Event, WaitList, enqueue
from ._info import pack
from ._memory import Buffer, Layout, Shape, pattern_bytes

_FINE = svm_mem_flags.READ_WRITE | svm_mem_flags.SVM_FINE_GRAIN_BUFFER


def allocate_shared(context: Context, size: int, alignment: int, flags: int) -> wherry.Buffer:
    context._require((2, 0), "clSVMAlloc")
    return _opencl.allocate_shared(context, size, alignment, flags)


class SVMPointer(_opencl.Argument):
    svm_ptr: int
    size: int

    def _address(self, routine: str) -> int:
        return self.svm_ptr

    @property
    def buf(self) -> Any:
        """The memory, as an object with the buffer interface."""
        return Layout(self.size, np.uint8, "C").at(self._address("SVMPointer.buf"), self._owner())

    def _owner(self) -> object:
        return self

    def map(
        self,
        queue: CommandQueue,
        *,
        flags: int,
        is_blocking: bool = True,
        wait_for: WaitList = None,
        size: int | None = None,
    ) -> SVMMap:
        queue.context._require((2, 0), "clEnqueueSVMMap")
        size = self.size if size is None else size
        if size > self.size:
            raise _errors.invalid("clEnqueueSVMMap", f"{size} bytes run past {self.size}")
        arguments = False, flags, self._address("clEnqueueSVMMap"), size
        event = enqueue(queue, wait_for, "clEnqueueSVMMap", *arguments)
        if is_blocking:
            event.wait()
        return SVMMap(self, self.buf, queue, event)

    def map_ro(self, queue: CommandQueue, **options: Any) -> SVMMap:
        return self.map(queue, flags=map_flags.READ, **options)

    def map_rw(self, queue: CommandQueue, **options: Any) -> SVMMap:
        return self.map(queue, flags=map_flags.READ | map_flags.WRITE, **options)

    def as_buffer(
        self, ctx: Context, *, flags: int | None = None, size: int | None = None
    ) -> Buffer:
        flags = mem_flags.READ_WRITE if flags is None else flags
        return Buffer(ctx, flags | mem_flags.USE_HOST_PTR, size or self.size, self.buf)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SVMPointer) and self.svm_ptr == other.svm_ptr

    def __hash__(self) -> int:
        return self.svm_ptr


class SVM(SVMPointer):
    """Marks an array as lying in shared virtual memory."""

    def __init__(self, mem: Any) -> None:
        self.mem = mem
        self.svm_ptr, self.size = _opencl.locate(mem, False)
        self._stand_for_pointer(self.svm_ptr)

    @property
    def buf(self) -> Any:
        return self.mem


class SVMAllocation(SVMPointer):
    """Whatever queue it is bound to, it is only freed once all work queued so far is done."""

    _memory: wherry.Buffer | None

    def __init__(
        self,
        context: Context,
        size: int,
        alignment: int,
        flags: int,
        queue: CommandQueue | None = None,
    ) -> None:
        self._settle(context, allocate_shared(context, size, alignment, flags), queue)

    def _settle(self, context: Context, memory: wherry.Buffer, queue: CommandQueue | None) -> None:
        self._memory, self._context, self._queue = memory, context, queue
        self.svm_ptr, self.size = memory.address, memory.size
        self._stand_for_pointer(memory)

    def _live_memory(self, routine: str) -> wherry.Buffer:
        if self._memory is None:
            raise _errors.invalid(routine, "the shared virtual memory was released")
        return self._memory

    def _address(self, routine: str) -> int:
        self._live_memory(routine)
        return self.svm_ptr

    def _owner(self) -> object:
        return self._live_memory("SVMPointer.buf").at(0)

    def release(self) -> None:
        self._live_memory("SVMAllocation.release").free()
        self._memory = None

    def enqueue_release(
        self, queue: CommandQueue | None = None, wait_for: WaitList = None
    ) -> Event:
        queue = queue or self._queue
        if queue is None:
            raise _errors.invalid("SVMAllocation.enqueue_release", "it needs a queue")
        event = enqueue(queue, wait_for, "clEnqueueMarkerWithWaitList")
        self.release()
        return event

    def bind_to_queue(self, queue: CommandQueue) -> None:
        self._queue = queue

    def unbind_from_queue(self) -> None:
        self._queue = None


class SVMMap:
    """Gives the mapped array in a `with` block, and unmaps it at the end."""

    def __init__(self, svm: SVMPointer, array: Any, queue: CommandQueue, event: Event) -> None:
        self.svm, self.array, self.queue, self.event = svm, array, queue, event
        self._is_mapped = True

    def release(self, queue: CommandQueue | None = None, wait_for: WaitList = None) -> Event:
        if not self._is_mapped:
            raise _errors.invalid("SVMMap.release", "it is unmapped already")
        event = enqueue(queue or self.queue, wait_for, "clEnqueueSVMUnmap", self.svm.svm_ptr)
        self._is_mapped = False
        return event

    def __enter__(self) -> Any:
        return self.array

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __del__(self, is_closing: Any = _opencl.is_closing) -> None:
        if self._is_mapped and not is_closing():
            self.release()


def svm_empty(
    ctx: Context,
    flags: int,
    shape: Shape,
    dtype: DTypeLike,
    order: str = "C",
    alignment: int | None = None,
    queue: CommandQueue | None = None,
) -> NDArray[Any]:
    layout = Layout(shape, dtype, order)
    allocation = SVMAllocation(ctx, layout.nbytes, alignment or 0, flags, queue)
    return layout.at(allocation.svm_ptr, allocation)


def svm_empty_like(
    ctx: Context, flags: int, ary: NDArray[Any], alignment: int | None = None
) -> NDArray[Any]:
    order = "F" if ary.flags.f_contiguous and not ary.flags.c_contiguous else "C"
    return svm_empty(ctx, flags, ary.shape, ary.dtype, order, alignment)


def csvm_empty(ctx: Context, *args: Any, **kwargs: Any) -> NDArray[Any]:
    return svm_empty(ctx, svm_mem_flags.READ_WRITE, *args, **kwargs)


def csvm_empty_like(ctx: Context, ary: NDArray[Any], alignment: int | None = None) -> NDArray[Any]:
    return svm_empty_like(ctx, svm_mem_flags.READ_WRITE, ary, alignment)


def fsvm_empty(ctx: Context, *args: Any, **kwargs: Any) -> NDArray[Any]:
    return svm_empty(ctx, _FINE, *args, **kwargs)


def fsvm_empty_like(ctx: Context, ary: NDArray[Any], alignment: int | None = None) -> NDArray[Any]:
    return svm_empty_like(ctx, _FINE, ary, alignment)


def fill_shared(
    queue: CommandQueue, dest: Any, pattern: Any, offset: int, size: int | None, wait_for: WaitList
) -> Event:
    routine, pattern = "clEnqueueSVMMemFill", pattern_bytes(pattern)
    queue.context._require((2, 0), routine)
    dest = dest if isinstance(dest, SVMPointer) else SVM(dest)
    size = dest.size - offset if size is None else size
    if not 0 <= offset <= offset + size <= dest.size:
        raise _errors.invalid(routine, f"{size} bytes at offset {offset} run past {dest.size}")
    if not size:
        return enqueue(queue, wait_for, "clEnqueueMarkerWithWaitList")
    address = dest._address(routine) + int(offset)
    return enqueue(queue, wait_for, routine, address, pattern, len(pattern), size)


def enqueue_svm_memfill(
    queue: CommandQueue,
    dest: Any,
    pattern: Any,
    byte_count: int | None = None,
    wait_for: WaitList = None,
) -> Event:
    return fill_shared(queue, dest, pattern, 0, byte_count, wait_for)


def enqueue_svm_migrate_mem(
    queue: CommandQueue, svms: Iterable[SVMPointer], flags: int, wait_for: WaitList = None
) -> Event:
    routine, svms = "clEnqueueSVMMigrateMem", list(svms)
    queue.context._require((2, 1), routine)
    addresses, sizes = pack(svm._address(routine) for svm in svms), pack(svm.size for svm in svms)
    return enqueue(queue, wait_for, routine, len(svms), addresses, sizes, flags)
