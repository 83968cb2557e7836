"""NumPy arrays in page-locked, managed, aligned and registered memory."""

from __future__ import annotations

import math
import mmap
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

import wherry
from wherry import _core
from wherry._memory import Order, Shape

from ._constants import host_alloc_flags, mem_attach_flags
from ._device_memory import order_of

_ALL_HOST_FLAGS = sum(host_alloc_flags)
_MAPPED, _WRITE_COMBINED = host_alloc_flags.DEVICEMAP, host_alloc_flags.WRITECOMBINED


class HostPointer:
    """The base of a host array's `base`."""

    @property
    def address(self) -> int:
        raise NotImplementedError

    def get_device_pointer(self) -> int:
        return self.address


class PagelockedHostAllocation(wherry.Buffer, HostPointer):
    _flags = 0

    def get_flags(self) -> int:
        return self._flags


HostAllocation = PagelockedHostAllocation


class ManagedAllocation(wherry.Buffer, HostPointer):
    __int__ = HostPointer.get_device_pointer

    def attach(self, mem_flags: int, stream: wherry.Stream | None = None) -> None:
        _core.attach_memory(self, mem_flags, stream)


class RegisteredHostMemory(wherry.Buffer, HostPointer):
    base: NDArray[Any]

    unregister = wherry.Buffer.free


class AlignedHostAllocation(mmap.mmap, HostPointer):
    """Ordinary memory. It goes back to the system with the last array in it."""

    start: int

    @property
    def address(self) -> int:
        """Only memory that is registered has one on the device."""
        return _core.find_buffer(self.start).address

    def free(self) -> None:
        """Gives the pages back now. Arrays in them then read as zeros."""
        self.madvise(mmap.MADV_DONTNEED)


def _zeroed(array: NDArray[Any]) -> NDArray[Any]:
    np.frombuffer(array.base, np.uint8).fill(0)  # type: ignore[arg-type]
    return array


def pagelocked_array(
    base: type[PagelockedHostAllocation], shape: Shape, dtype: DTypeLike, order: Order, flags: int
) -> Any:
    if flags & ~_ALL_HOST_FLAGS:
        raise wherry.InvalidValueError(f"{flags!r} is not a union of host_alloc_flags")
    context, combines = _core.current_context(), flags & _WRITE_COMBINED
    array = _core.host_array(
        base, shape, dtype, order, context, "mapped" if flags & _MAPPED else "pinned", combines
    )
    if flags:
        array.base._flags = int(flags)
    return array


def _awaiting_on_free(array: NDArray[Any]) -> NDArray[Any]:
    array.base._awaits_host_writes = True  # type: ignore[union-attr]
    return array


def pagelocked_empty(
    shape: Shape, dtype: DTypeLike, order: Order = "C", mem_flags: int = 0
) -> NDArray[Any]:
    return _awaiting_on_free(
        pagelocked_array(PagelockedHostAllocation, shape, dtype, order, mem_flags)
    )


def pagelocked_zeros(
    shape: Shape, dtype: DTypeLike, order: Order = "C", mem_flags: int = 0
) -> NDArray[Any]:
    return _zeroed(pagelocked_empty(shape, dtype, order, mem_flags))


def pagelocked_empty_like(array: NDArray[Any], mem_flags: int = 0) -> NDArray[Any]:
    return pagelocked_empty(array.shape, array.dtype, order_of(array), mem_flags)


def pagelocked_zeros_like(array: NDArray[Any], mem_flags: int = 0) -> NDArray[Any]:
    return _zeroed(pagelocked_empty_like(array, mem_flags))


def managed_empty(
    shape: Shape, dtype: DTypeLike, order: Order = "C", mem_flags: int = 0
) -> NDArray[Any]:
    if mem_flags not in (0, mem_attach_flags.GLOBAL, mem_attach_flags.HOST):
        raise wherry.InvalidValueError("new managed memory is attached as GLOBAL or as HOST")
    context, on_host = _core.current_context(), mem_flags == mem_attach_flags.HOST
    array = _core.host_array(ManagedAllocation, shape, dtype, order, context, "managed", 0, on_host)
    return _awaiting_on_free(array)


def managed_zeros(
    shape: Shape, dtype: DTypeLike, order: Order = "C", mem_flags: int = 0
) -> NDArray[Any]:
    return _zeroed(managed_empty(shape, dtype, order, mem_flags))


def managed_empty_like(array: NDArray[Any], mem_flags: int = 0) -> NDArray[Any]:
    return managed_empty(array.shape, array.dtype, order_of(array), mem_flags)


def managed_zeros_like(array: NDArray[Any], mem_flags: int = 0) -> NDArray[Any]:
    return _zeroed(managed_empty_like(array, mem_flags))


def aligned_zeros(
    shape: Shape, dtype: DTypeLike, order: Order = "C", alignment: int = 4096
) -> NDArray[Any]:
    if alignment < 1 or alignment & (alignment - 1):
        raise wherry.InvalidValueError(f"the alignment must be a power of two, not {alignment}")
    size = math.prod(np.broadcast_shapes(shape)) * np.dtype(dtype).itemsize
    try:
        memory = AlignedHostAllocation(-1, size + alignment, flags=mmap.MAP_PRIVATE)
    except OSError as error:
        raise wherry.OutOfMemoryError(f"cannot map {size} bytes: {error}") from None
    first_page = np.frombuffer(memory, np.uint8).ctypes.data
    memory.start = first_page + -first_page % alignment
    return np.ndarray(shape, dtype, memory, memory.start - first_page, order=order)


def aligned_zeros_like(array: NDArray[Any], alignment: int = 4096) -> NDArray[Any]:
    return aligned_zeros(array.shape, array.dtype, order_of(array), alignment)


# Fresh pages are zero at no cost.
aligned_empty = aligned_zeros
aligned_empty_like = aligned_zeros_like


def register_host_memory(ary: NDArray[Any], flags: int = 0) -> NDArray[Any]:
    """An array in the same memory, which is page-locked and mapped while that array lives."""
    memory: Any = RegisteredHostMemory.register(ary, _core.current_context())
    memory.base = ary
    return np.ndarray(ary.shape, ary.dtype, memory, order=order_of(ary))
