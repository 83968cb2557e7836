"""PyOpenCL's allocators and pools. Those for buffers draw on the context's own pool."""

from __future__ import annotations

from typing import Any

import wherry
from wherry._ledger import Ledger

from . import _errors
from ._constants import mem_flags, svm_mem_flags
from ._context import CommandQueue, Context
from ._memory import Buffer
from ._svm import SVMAllocation, allocate_shared


class PooledBuffer(Buffer):
    def bind_to_queue(self, queue: CommandQueue) -> None:
        """Not needed: memory is not reused before the work on all queues is done with it."""

    def unbind_from_queue(self) -> None:
        """Not needed, as above."""


class AllocatorBase:
    def __init__(self, context: Context, flags: int) -> None:
        if flags & (mem_flags.USE_HOST_PTR | mem_flags.COPY_HOST_PTR):
            raise _errors.invalid("Allocator", "an allocator has no host memory to use or copy")
        self._context, self._flags = context, flags
        self._is_pooled = flags in (
            0,
            mem_flags.READ_WRITE,
            mem_flags.READ_ONLY,
            mem_flags.WRITE_ONLY,
        )

    def _allocate(self, cls: type[Any], size: int) -> Any:
        if not self._is_pooled:
            return cls(self._context, self._flags, size)
        block = cls._from_core(self._context, size)
        block._flags = self._flags
        return block

    def __call__(self, size: int) -> Buffer | None:
        return self._allocate(Buffer, size) if size else None


class DeferredAllocator(AllocatorBase):
    def __init__(self, context: Context, mem_flags: int = mem_flags.READ_WRITE) -> None:
        super().__init__(context, mem_flags)


class ImmediateAllocator(AllocatorBase):
    def __init__(self, queue: CommandQueue, mem_flags: int = mem_flags.READ_WRITE) -> None:
        super().__init__(queue.context, mem_flags)


class MemoryPool(Ledger):
    def __init__(self, allocator: AllocatorBase, leading_bits_in_bin_id: int = 4) -> None:
        self._allocator = allocator
        if not allocator._is_pooled:
            self.stop_holding()

    def allocate(self, size: int) -> PooledBuffer:  # type: ignore[override]
        block: PooledBuffer = self._allocator._allocate(PooledBuffer, size)
        self._enter(block)
        return block

    __call__ = allocate


class SVMAllocator:
    def __init__(
        self,
        context: Context,
        alignment: int = 0,
        flags: int = svm_mem_flags.READ_WRITE,
        queue: CommandQueue | None = None,
    ) -> None:
        self._context, self._alignment, self._flags, self._queue = context, alignment, flags, queue

    def _acquire(self, size: int) -> wherry.Buffer:
        return allocate_shared(self._context, size, self._alignment, self._flags)

    def __call__(self, size: int) -> SVMAllocation:
        return SVMAllocation(self._context, size, self._alignment, self._flags, self._queue)


class PooledSVM(SVMAllocation):
    pass


class _Lease:
    """Owns a block while it is lent. The core drops it once queued work is done with the block."""

    def __init__(self, memory: wherry.Buffer, shelf: list[wherry.Buffer]) -> None:
        self._memory, self._shelf = memory, shelf

    def __del__(self) -> None:
        self._shelf.append(self._memory)


class SVMPool(Ledger):
    """Holds its own blocks, since the context's pool has no shared virtual memory."""

    def __init__(self, allocator: SVMAllocator, leading_bits_in_bin_id: int = 4) -> None:
        self._allocator, self._is_holding = allocator, True
        self._shelves: dict[int, list[wherry.Buffer]] = {}

    def _acquire(self, size: int) -> wherry.Buffer:
        try:
            return self._allocator._acquire(size)
        except _errors.MemoryError:
            self.free_held()
            return self._allocator._acquire(size)

    def _lend(self, size: int) -> wherry.Buffer:
        number = self.bin_number(size)
        try:
            memory = self._shelves[number].pop()
        except LookupError:
            memory = self._acquire(self.alloc_size(number))
        lease = _Lease(memory, self._shelves.setdefault(number, []))
        return wherry.Buffer.wrap(memory.address, size, lease, self._allocator._context)

    def allocate(self, size: int) -> PooledSVM:  # type: ignore[override]
        memory = self._lend(size) if size and self._is_holding else self._acquire(size)
        self._enter(memory)
        block = PooledSVM.__new__(PooledSVM)
        block._settle(self._allocator._context, memory, self._allocator._queue)
        return block

    __call__ = allocate

    def free_held(self) -> None:
        for shelf in self._shelves.values():
            shelf.clear()
        super().free_held()

    def stop_holding(self) -> None:
        self._is_holding, self._shelves = False, {}
        super().stop_holding()
