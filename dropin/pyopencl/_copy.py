"""The forms of enqueue_copy for rectangles, images and shared virtual memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from wherry import _opencl

from . import _errors
from ._context import CommandQueue
from ._event import Event, WaitList, enqueue
from ._image import Box, Image, host_address, padded
from ._info import pack
from ._memory import MemoryObjectHolder, enqueue_fill_buffer
from ._svm import SVMPointer, fill_shared

Sizes = Sequence[int]


def _with_host(
    queue: CommandQueue, wait_for: WaitList, host: Any, blocks: bool, function: str, *arguments: Any
) -> Event:
    event: Event = _opencl.enqueue(queue, wait_for, host, function, *arguments)
    if blocks:
        event.wait()
    return event


def _reach(origin: Sizes, region: Sizes, pitches: Sizes | None) -> int:
    return Box(*padded(region, 1), *padded(pitches, 0, 2)).end(*padded(origin, 0))


def _rectangle_with_host(
    queue: CommandQueue,
    dest: Any,
    src: Any,
    *,
    buffer_origin: Sizes,
    host_origin: Sizes,
    region: Sizes,
    buffer_pitches: Sizes | None = None,
    host_pitches: Sizes | None = None,
    wait_for: WaitList = None,
    is_blocking: bool = True,
) -> Event:
    reads = isinstance(src, MemoryObjectHolder)
    buffer, host = (src, dest) if reads else (dest, src)
    routine = "clEnqueueReadBufferRect" if reads else "clEnqueueWriteBufferRect"
    buffer._check_range(routine, 0, _reach(buffer_origin, region, buffer_pitches))
    address = host_address(routine, host, _reach(host_origin, region, host_pitches), reads)
    box = pack(padded(buffer_origin, 0)), pack(padded(host_origin, 0)), pack(padded(region, 1))
    pitches = padded(buffer_pitches, 0, 2) + padded(host_pitches, 0, 2)
    arguments = buffer, False, *box, *pitches, address
    return _with_host(queue, wait_for, host, is_blocking, routine, *arguments)


def _rectangle(
    queue: CommandQueue,
    dest: MemoryObjectHolder,
    src: MemoryObjectHolder,
    *,
    src_origin: Sizes,
    dst_origin: Sizes,
    region: Sizes,
    src_pitches: Sizes | None = None,
    dst_pitches: Sizes | None = None,
    wait_for: WaitList = None,
) -> Event:
    routine = "clEnqueueCopyBufferRect"
    src._check_range(routine, 0, _reach(src_origin, region, src_pitches))
    dest._check_range(routine, 0, _reach(dst_origin, region, dst_pitches))
    box = pack(padded(src_origin, 0)), pack(padded(dst_origin, 0)), pack(padded(region, 1))
    pitches = padded(src_pitches, 0, 2) + padded(dst_pitches, 0, 2)
    return enqueue(queue, wait_for, routine, src, dest, *box, *pitches)


def _image_with_host(
    queue: CommandQueue,
    dest: Any,
    src: Any,
    *,
    origin: Sizes,
    region: Sizes,
    pitches: Sizes | None = None,
    wait_for: WaitList = None,
    is_blocking: bool = True,
) -> Event:
    reads = isinstance(src, Image)
    image, host = (src, dest) if reads else (dest, src)
    routine = "clEnqueueReadImage" if reads else "clEnqueueWriteImage"
    pitches = padded(pitches, 0, 2)
    address = host_address(routine, host, image._box(region, pitches).end(), reads)
    arguments = image, False, pack(padded(origin, 0)), pack(padded(region, 1)), *pitches, address
    return _with_host(queue, wait_for, host, is_blocking, routine, *arguments)


def _image_with_buffer(
    queue: CommandQueue,
    dest: Any,
    src: Any,
    *,
    offset: int,
    origin: Sizes,
    region: Sizes,
    wait_for: WaitList = None,
) -> Event:
    box = pack(padded(origin, 0)), pack(padded(region, 1))
    if isinstance(src, Image):
        dest._check_range("clEnqueueCopyImageToBuffer", offset, src._box(region).end())
        return enqueue(queue, wait_for, "clEnqueueCopyImageToBuffer", src, dest, *box, offset)
    src._check_range("clEnqueueCopyBufferToImage", offset, dest._box(region).end())
    return enqueue(queue, wait_for, "clEnqueueCopyBufferToImage", src, dest, offset, *box)


def _between_images(
    queue: CommandQueue,
    dest: Image,
    src: Image,
    *,
    src_origin: Sizes,
    dest_origin: Sizes,
    region: Sizes,
    wait_for: WaitList = None,
) -> Event:
    box = pack(padded(src_origin, 0)), pack(padded(dest_origin, 0)), pack(padded(region, 1))
    return enqueue(queue, wait_for, "clEnqueueCopyImage", src, dest, *box)


def _shared(
    queue: CommandQueue,
    dest: Any,
    src: Any,
    *,
    byte_count: int | None = None,
    src_offset: int = 0,
    dst_offset: int = 0,
    wait_for: WaitList = None,
    is_blocking: bool = True,
) -> Event:
    routine = "clEnqueueSVMMemcpy"
    queue.context._require((2, 0), routine)

    def locate(side: Any, offset: int, is_written: bool) -> tuple[int, int]:
        is_shared = isinstance(side, SVMPointer)
        found = (
            (side._address(routine), side.size) if is_shared else _opencl.locate(side, is_written)
        )
        return found[0] + int(offset), found[1] - int(offset)

    (to, room), (origin, size) = locate(dest, dst_offset, True), locate(src, src_offset, False)
    count = min(room, size) if byte_count is None else byte_count
    if min(src_offset, dst_offset) < 0 or not 0 <= count <= min(room, size):
        raise _errors.invalid(routine, f"cannot copy {count} bytes, from {size} into {room}")
    if not count:
        return enqueue(queue, wait_for, "clEnqueueMarkerWithWaitList")
    return _with_host(queue, wait_for, (dest, src), is_blocking, routine, False, to, origin, count)


def _kind(side: Any) -> str:
    if isinstance(side, MemoryObjectHolder):
        return "image" if isinstance(side, Image) else "buffer"
    if isinstance(side, SVMPointer):
        return "shared"
    try:
        memoryview(side).release()
    except TypeError:
        return "other"
    except ValueError:  # NumPy has no format for some dtypes
        pass
    return "host"


_FORMS: dict[tuple[str, str], Any] = {
    ("buffer", "host"): _rectangle_with_host,
    ("buffer", "buffer"): _rectangle,
    ("host", "image"): _image_with_host,
    ("buffer", "image"): _image_with_buffer,
    ("image", "image"): _between_images,
    ("host", "shared"): _shared,
    ("shared", "shared"): _shared,
}


def _copy_otherwise(queue: CommandQueue, dest: Any, src: Any, **options: Any) -> Event:
    kinds = _kind(dest), _kind(src)
    form = _FORMS.get(kinds) or _FORMS.get(kinds[::-1])
    names = f"from {type(src).__name__} to {type(dest).__name__}"
    if form is None:
        raise TypeError(f"enqueue_copy cannot copy {names}")
    if form in (_rectangle, _rectangle_with_host) and "region" not in options:
        raise TypeError(f"enqueue_copy {names} does not take all of: {', '.join(options)}")
    if form in (_rectangle, _image_with_buffer, _between_images):
        blocks = options.pop("is_blocking", False)
    else:
        blocks = False
    event: Event = form(queue, dest, src, **options)
    if blocks:
        event.wait()
    return event


_opencl.connect(copy_otherwise=_copy_otherwise)


def enqueue_fill(
    queue: CommandQueue,
    dest: MemoryObjectHolder | SVMPointer,
    pattern: Any,
    size: int,
    *,
    offset: int = 0,
    wait_for: WaitList = None,
) -> Event:
    if isinstance(dest, SVMPointer):
        return fill_shared(queue, dest, pattern, offset, size, wait_for)
    if not isinstance(dest, MemoryObjectHolder):
        raise TypeError(f"enqueue_fill cannot fill {type(dest).__name__}")
    return enqueue_fill_buffer(queue, dest, pattern, offset, size, wait_for)
