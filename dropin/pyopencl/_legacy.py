"""The commands that enqueue_copy and others replaced. Tutorials and older programs call them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from wherry._opencl import enqueue_copy, enqueue_nd_range_kernel

from ._context import CommandQueue
from ._event import Event, WaitList, enqueue_barrier
from ._kernel import Kernel

_RECTANGLE = "buffer_origin host_origin region buffer_pitches host_pitches wait_for is_blocking"
_IMAGE = "mem origin region hostbuf row_pitch slice_pitch wait_for is_blocking"


def _copy(dest: str, src: str, parameters: str) -> Callable[..., Any]:
    """A command whose `parameters` follow the queue. All but two are keywords of enqueue_copy."""
    names = parameters.split()

    def command(queue: CommandQueue, *args: Any, **keywords: Any) -> Any:
        given = dict(**dict(zip(names, args, strict=False)), **keywords)
        if len(args) > len(names) or dest not in given or src not in given:
            raise TypeError(f"the arguments are queue, {', '.join(names)}")
        if "row_pitch" in names:
            given["pitches"] = given.pop("row_pitch", 0), given.pop("slice_pitch", 0)
        if given.get("byte_count") == -1:
            del given["byte_count"]
        return enqueue_copy(queue, given.pop(dest), given.pop(src), **given)

    return command


enqueue_read_buffer = _copy("hostbuf", "mem", "mem hostbuf device_offset wait_for is_blocking")
enqueue_write_buffer = _copy("mem", "hostbuf", "mem hostbuf device_offset wait_for is_blocking")
enqueue_copy_buffer = _copy("dst", "src", "src dst byte_count src_offset dst_offset wait_for")
enqueue_read_buffer_rect = _copy("hostbuf", "mem", f"mem hostbuf {_RECTANGLE}")
enqueue_write_buffer_rect = _copy("mem", "hostbuf", f"mem hostbuf {_RECTANGLE}")
enqueue_copy_buffer_rect = _copy(
    "dst", "src", "src dst src_origin dst_origin region src_pitches dst_pitches wait_for"
)
enqueue_read_image = _copy("hostbuf", "mem", _IMAGE)
enqueue_write_image = _copy("mem", "hostbuf", _IMAGE)
enqueue_copy_image = _copy("dest", "src", "src dest src_origin dest_origin region wait_for")
enqueue_copy_image_to_buffer = _copy("dest", "src", "src dest origin region offset wait_for")
enqueue_copy_buffer_to_image = _copy("dest", "src", "src dest offset origin region wait_for")


def enqueue_task(queue: CommandQueue, kernel: Kernel, wait_for: WaitList = None) -> Any:
    return enqueue_nd_range_kernel(queue, kernel, (1,), (1,), wait_for=wait_for)


def enqueue_wait_for_events(queue: CommandQueue, wait_for: WaitList = None) -> Event:
    return enqueue_barrier(queue, wait_for)
