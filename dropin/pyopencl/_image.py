"""Images and samplers."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from wherry import _opencl

from . import _errors
from ._constants import channel_order, channel_type, mem_flags, mem_object_type
from ._context import CommandQueue, Context
from ._event import Event, WaitList, enqueue
from ._info import Reference, Wrapper, ask, created, expose, pack, read_with
from ._info_keys import image_info, sampler_info
from ._memory import Layout, MemoryMap, MemoryObject, MemoryObjectHolder, Shape, pattern_bytes

_ORDERS = {
    1: "R A INTENSITY LUMINANCE",
    2: "RG RA Rx",
    3: "RGB RGx sRGB",
    4: "RGBA BGRA ABGR RGBx sRGBx sRGBA sBGRA",
}
_CHANNEL_COUNTS = {
    getattr(channel_order, name): count
    for count, names in _ORDERS.items()
    for name in names.split()
}
_PLAIN_TYPES = {
    "i1": channel_type.SIGNED_INT8,
    "i2": channel_type.SIGNED_INT16,
    "i4": channel_type.SIGNED_INT32,
    "u1": channel_type.UNSIGNED_INT8,
    "u2": channel_type.UNSIGNED_INT16,
    "u4": channel_type.UNSIGNED_INT32,
    "f2": channel_type.HALF_FLOAT,
    "f4": channel_type.FLOAT,
}
_NORMALISED_TYPES = {
    "i1": channel_type.SNORM_INT8,
    "i2": channel_type.SNORM_INT16,
    "u1": channel_type.UNORM_INT8,
    "u2": channel_type.UNORM_INT16,
}
_PACKED_SIZES = {
    channel_type.UNORM_SHORT_565: 2,
    channel_type.UNORM_SHORT_555: 2,
    channel_type.UNORM_INT_101010: 4,
    channel_type.UNORM_INT_101010_2: 4,
}
_TYPE_SIZES = _PACKED_SIZES | {
    kind: int(code[1]) for code, kind in [*_PLAIN_TYPES.items(), *_NORMALISED_TYPES.items()]
}
DTYPE_TO_CHANNEL_TYPE = {np.dtype(code): kind for code, kind in _PLAIN_TYPES.items()}
DTYPE_TO_CHANNEL_TYPE_NORM = {np.dtype(code): kind for code, kind in _NORMALISED_TYPES.items()}
# By the number of dimensions, and whether the last counts layers.
_IMAGE_TYPES = {
    (1, False): mem_object_type.IMAGE1D,
    (2, False): mem_object_type.IMAGE2D,
    (3, False): mem_object_type.IMAGE3D,
    (2, True): mem_object_type.IMAGE1D_ARRAY,
    (3, True): mem_object_type.IMAGE2D_ARRAY,
}


@dataclass(slots=True, unsafe_hash=True, repr=False)
class ImageFormat:
    channel_order: int = 0
    channel_data_type: int = 0

    def _look_up(self, table: dict[int, int], key: int) -> int:
        if key not in table:
            raise _errors.invalid("ImageFormat", f"the size of {self} is not known")
        return table[key]

    @property
    def channel_count(self) -> int:
        return self._look_up(_CHANNEL_COUNTS, self.channel_order)

    @property
    def dtype_size(self) -> int:
        return self._look_up(_TYPE_SIZES, self.channel_data_type)

    @property
    def itemsize(self) -> int:
        return _PACKED_SIZES.get(self.channel_data_type) or self.channel_count * self.dtype_size

    def __repr__(self) -> str:
        order = channel_order.to_string(self.channel_order, "0x%x")
        return f"ImageFormat({order}, {channel_type.to_string(self.channel_data_type, '0x%x')})"


@dataclass
class ImageDescriptor:
    image_type: int = 0
    shape: Sequence[int] = ()
    array_size: int = 0
    pitches: Sequence[int] = ()
    num_mip_levels: int = 0
    num_samples: int = 0
    buffer: MemoryObjectHolder | None = None

    def _pack(self) -> bytes:
        sizes = *padded(self.shape, 1), self.array_size, *padded(self.pitches, 0, 2)
        memory = self.buffer._handle if self.buffer else 0
        counts = self.num_mip_levels, self.num_samples
        return struct.pack("I6NIIP", self.image_type, *sizes, *counts, memory)


def padded(values: Sequence[int] | None, filler: int, length: int = 3) -> list[int]:
    numbers = [] if values is None else [int(value) for value in values]
    if len(numbers) > length or min(numbers, default=0) < 0:
        raise _errors.invalid("transfer", f"expected up to {length} sizes, not {values}")
    return numbers + [filler] * (length - len(numbers))


class Box(NamedTuple):
    """Rows and slices in linear memory. A pitch of 0 means that they touch."""

    width: int
    height: int
    depth: int
    row_pitch: int = 0
    slice_pitch: int = 0

    def end(self, x: int = 0, y: int = 0, z: int = 0) -> int:
        """One past its last byte, when it starts at this origin."""
        row_pitch = self.row_pitch or self.width
        slice_pitch = self.slice_pitch or row_pitch * self.height
        rows, slices = y + self.height - 1, z + self.depth - 1
        return slices * slice_pitch + rows * row_pitch + x + self.width


def texel_box(kind: int, itemsize: int, region: Sequence[int], pitches: Sequence[int]) -> Box:
    width, height, depth = padded(region, 1)
    if kind == mem_object_type.IMAGE1D_ARRAY:  # drivers differ on which pitch parts its layers
        return Box(width * itemsize, height, depth, max(padded(pitches, 0, 2)))
    return Box(width * itemsize, height, depth, *padded(pitches, 0, 2))


def host_address(routine: str, host: Any, needed: int, is_written: bool) -> int:
    address, size = _opencl.locate(host, is_written)
    if needed > size:
        raise _errors.invalid(routine, f"it needs {needed} bytes of host memory, and has {size}")
    return address


def _describe(
    shape: Sequence[int], pitches: Sequence[int], is_array: bool, buffer: MemoryObjectHolder | None
) -> ImageDescriptor:
    kind = _IMAGE_TYPES.get((len(shape), bool(is_array)))
    if kind is None:
        raise _errors.invalid("clCreateImage", f"no such image has the shape {shape}")
    if buffer and kind == mem_object_type.IMAGE1D:
        kind = mem_object_type.IMAGE1D_BUFFER
    if is_array:
        return ImageDescriptor(kind, shape[:-1], shape[-1], pitches, buffer=buffer)
    return ImageDescriptor(kind, shape, 0, pitches, buffer=buffer)


class Image(MemoryObject):
    def __init__(
        self,
        context: Context,
        flags: int,
        format: ImageFormat,
        shape: Sequence[int] | None = None,
        pitches: Sequence[int] | None = None,
        hostbuf: Any = None,
        is_array: bool = False,
        buffer: MemoryObjectHolder | None = None,
        *,
        desc: ImageDescriptor | None = None,
    ) -> None:
        if desc is None:
            if shape is None and hostbuf is None:
                raise _errors.invalid("clCreateImage", "it needs a shape or hostbuf")
            shape = hostbuf.shape if shape is None else shape
            desc = _describe(shape, () if pitches is None else pitches, is_array, buffer)
        address, owner = 0, desc.buffer.at(0) if desc.buffer else None
        if hostbuf is not None:
            sizes = [*desc.shape, desc.array_size] if desc.array_size else desc.shape
            needed = texel_box(desc.image_type, format.itemsize, sizes[:3], desc.pitches).end()
            is_kept = bool(flags & mem_flags.USE_HOST_PTR)
            is_written = is_kept and bool(flags & (mem_flags.READ_WRITE | mem_flags.WRITE_ONLY))
            address = host_address("clCreateImage", hostbuf, needed, is_written)
            self.hostbuf = hostbuf if is_kept else None
        layout = struct.pack("II", format.channel_order, format.channel_data_type)
        arguments = context.int_ptr, flags, layout, desc._pack(), address
        try:
            with created("MemObject", "clCreateImage", *arguments) as handle:
                self._adopt(context, handle, (owner, self.hostbuf), True)
        except _errors.LogicError as error:
            if format in get_supported_image_formats(context, flags, desc.image_type):
                raise
            why = f"the device has no such image of {format}; see get_supported_image_formats"
            raise _errors.refusal("clCreateImage", error.code, why) from None
        if desc.buffer:
            self._note_whole(desc.buffer)

    def get_image_info(self, param: int) -> Any:
        return ask("clGetImageInfo", self, param)

    @property
    def image(self) -> Image:
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        sizes = self.width, self.height, self.depth, self.array_size
        return tuple(size for size in sizes if size)

    def _box(self, region: Sequence[int], pitches: Sequence[int] = ()) -> Box:
        return texel_box(self.type, self.element_size, region, pitches)


create_image = Image
expose(Image, image_info, "get_image_info")
read_with(lambda answer: ImageFormat(*struct.unpack("II", answer)), image_info.FORMAT)


def get_supported_image_formats(context: Context, flags: int, image_type: int) -> list[ImageFormat]:
    asking = "clGetSupportedImageFormats", context.int_ptr, flags, image_type
    count = np.zeros(1, np.uint32)
    _opencl.call(*asking, 0, None, count)
    formats = np.zeros((count[0], 2), np.uint32)
    if formats.size:
        _opencl.call(*asking, len(formats), formats, None)
    return [ImageFormat(*pair) for pair in formats.tolist()]


def image_from_array(
    ctx: Context,
    ary: NDArray[Any],
    num_channels: int | None = None,
    mode: str = "r",
    norm_int: bool = False,
) -> Image:
    """Channels are a vector dtype's components, or else lie along the array's last axis."""
    from .cltypes import vec_type_to_scalar_and_count

    routine = "image_from_array"
    dtype, channels = vec_type_to_scalar_and_count.get(ary.dtype, (ary.dtype, num_channels or 1))
    axes = ary.ndim - (channels > 1 and dtype == ary.dtype)
    if not ary.flags.c_contiguous or ary.shape[axes:] not in ((), (channels,)):
        raise _errors.invalid(routine, f"it needs a C-contiguous array of {channels} channels")
    orders = {1: channel_order.R, 2: channel_order.RG, 3: channel_order.RGB, 4: channel_order.RGBA}
    access = {"r": mem_flags.READ_ONLY, "w": mem_flags.WRITE_ONLY, "rw": mem_flags.READ_WRITE}
    kind = (DTYPE_TO_CHANNEL_TYPE_NORM if norm_int else DTYPE_TO_CHANNEL_TYPE).get(dtype)
    if kind is None or channels not in orders or mode not in access:
        raise _errors.invalid(routine, f"no image has {channels} of {dtype}, in the mode {mode!r}")
    flags, shape = access[mode] | mem_flags.COPY_HOST_PTR, ary.shape[:axes][::-1]
    return Image(ctx, flags, ImageFormat(orders[channels], kind), shape, hostbuf=ary)


def enqueue_fill_image(
    queue: CommandQueue,
    mem: Image,
    color: Any,
    origin: Sequence[int],
    region: Sequence[int],
    wait_for: WaitList = None,
) -> Event:
    box = pack(padded(origin, 0)), pack(padded(region, 1))
    channels = pattern_bytes(color).ljust(16, b"\0")
    return enqueue(queue, wait_for, "clEnqueueFillImage", mem, channels, *box)


def enqueue_map_image(
    queue: CommandQueue,
    img: Image,
    flags: int,
    origin: Sequence[int],
    region: Sequence[int],
    shape: Shape,
    dtype: DTypeLike,
    order: str = "C",
    strides: Sequence[int] | None = None,
    wait_for: WaitList = None,
    is_blocking: bool = True,
) -> tuple[NDArray[Any], Event, int, int]:
    """Gives the array, the event, and the row and slice pitches that the driver chose."""
    routine, layout = "clEnqueueMapImage", Layout(shape, dtype, order, strides)
    found = np.zeros(2, np.uint64)
    box = pack(padded(origin, 0)), pack(padded(region, 1))
    arguments = img, False, flags, *box, found[:1], found[1:]
    address, event = _opencl.enqueue_map(queue, wait_for, None, routine, *arguments)
    mapping, pitches = MemoryMap(queue, img, address), found.tolist()
    if layout.nbytes > img._box(region, pitches).end():
        mapping.release()
        raise _errors.invalid(routine, f"an array of {layout.nbytes} bytes runs past the region")
    if is_blocking:
        event.wait()
    return layout.at(address, mapping), event, pitches[0], pitches[1]


class Sampler(Wrapper, _opencl.Argument):
    """Takes `normalized_coords, addressing_mode, filter_mode`, or a list of keys and values."""

    def __init__(self, context: Context, *settings: Any) -> None:
        if len(settings) == 1:
            context._require((2, 0), "clCreateSamplerWithProperties")
            listed = pack([*settings[0], 0])
            handle = _opencl.create("clCreateSamplerWithProperties", context.int_ptr, listed)
        else:
            normalized, addressing, filtering = settings
            modes = bool(normalized), addressing, filtering
            handle = _opencl.create("clCreateSampler", context.int_ptr, *modes)
        self._settle(Reference("Sampler", handle))

    def _settle(self, reference: Reference) -> None:
        self._reference, self.int_ptr = reference, reference.handle
        self._stand_for_handle(reference.handle)

    @staticmethod
    def from_int_ptr(int_ptr_value: int, retain: bool = True) -> Sampler:
        sampler = Sampler.__new__(Sampler)
        sampler._settle(Reference("Sampler", int_ptr_value, retain))
        return sampler

    def get_info(self, param: int) -> Any:
        return ask("clGetSamplerInfo", self.int_ptr, param)


expose(Sampler, sampler_info)
