"""CUDA arrays, the storage behind textures and surfaces. `pycuda.driver` exports these names."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from wherry import Region, _core
from wherry import _texture as texture
from wherry.errors import ArgumentError, InvalidValueError

from ._constants import Constant

_Box = tuple[int, int, int]  # bytes in a row, rows and slices


class array_format(Constant):
    UNSIGNED_INT8 = 0x01
    UNSIGNED_INT16 = 0x02
    UNSIGNED_INT32 = 0x03
    SIGNED_INT8 = 0x08
    SIGNED_INT16 = 0x09
    SIGNED_INT32 = 0x0A
    HALF = 0x10
    FLOAT = 0x20


class array3d_flags(Constant):
    LAYERED = ARRAY3D_LAYERED = 1
    SURFACE_LDST = 2
    CUBEMAP = 4
    TEXTURE_GATHER = 8


setattr(array3d_flags, "2DARRAY", array3d_flags.LAYERED)


class array_cubemap_face(Constant):
    POSITIVE_X = 0
    NEGATIVE_X = 1
    POSITIVE_Y = 2
    NEGATIVE_Y = 3
    POSITIVE_Z = 4
    NEGATIVE_Z = 5


# In the order of wherry._texture.CHANNEL_TYPES.
FORMATS = tuple(map(array_format, (0x20, 0x10, 0x01, 0x02, 0x03, 0x08, 0x09, 0x0A)))

# How pycuda-helpers.hpp expects the types that textures lack.
SPLIT_TYPES: dict[np.dtype[Any], tuple[array_format, int]] = {
    np.dtype(np.float64): (array_format.SIGNED_INT32, 2),
    np.dtype(np.complex64): (array_format.UNSIGNED_INT32, 2),
    np.dtype(np.complex128): (array_format.SIGNED_INT32, 4),
}


def dtype_to_array_format(dtype: DTypeLike) -> array_format:
    if np.dtype(dtype) not in texture.CHANNEL_TYPES:
        raise ArgumentError(f"no array_format holds {np.dtype(dtype)}")
    return FORMATS[texture.channel_type(dtype)]


def texel_format(format: int, channels: int) -> tuple[int, int]:
    """The wh_texel_format for an `array_format` and a number of channels."""
    if format not in FORMATS:
        raise InvalidValueError(f"{format!r} is not an array_format")
    if channels not in (1, 2, 4):
        raise InvalidValueError(f"a texel has 1, 2 or 4 channels, not {channels!r}")
    return FORMATS.index(format), int(channels)


def texel_size(texel: tuple[int, int]) -> int:
    return int(texture.CHANNEL_TYPES[texel[0]].itemsize) * texel[1]


@dataclass
class ArrayDescriptor:
    width: int = 0
    height: int = 0
    format: int = 0
    num_channels: int = 0


@dataclass
class ArrayDescriptor3D(ArrayDescriptor):
    depth: int = 0
    flags: int = 0


def _image_flags(flags: int) -> int:
    if flags & ~sum(array3d_flags):
        raise InvalidValueError(f"{flags:#x} is not a combination of array3d_flags")
    cube = texture.CUBEMAP_LAYERED if flags & array3d_flags.LAYERED else texture.CUBEMAP
    return (
        texture.SURFACE * bool(flags & array3d_flags.SURFACE_LDST)
        | texture.GATHER * bool(flags & array3d_flags.TEXTURE_GATHER)
        | cube * bool(flags & array3d_flags.CUBEMAP)
    )


class Array(_core.Image):
    """Memory that kernels reach through textures and surfaces."""

    def __init__(self, descriptor: ArrayDescriptor) -> None:
        if not isinstance(descriptor, ArrayDescriptor):
            raise ArgumentError("an Array is made from an ArrayDescriptor or ArrayDescriptor3D")
        depth, flags = getattr(descriptor, "depth", 0), getattr(descriptor, "flags", 0)
        plane = descriptor.width, descriptor.height
        texel = texel_format(descriptor.format, descriptor.num_channels)
        is_layered = flags & (array3d_flags.LAYERED | array3d_flags.CUBEMAP)
        if is_layered and not depth:
            raise InvalidValueError("a layered array needs a depth, which counts its layers")
        extents = (*plane, 0, depth) if is_layered else (*plane, depth, 0)
        super().__init__(_core.current_context(), texel, extents, _image_flags(flags))
        self._describe(texel, *plane, depth, flags)

    def _describe(
        self, texel: tuple[int, int], width: int, height: int, depth: int, flags: int
    ) -> None:
        self._layout = ArrayDescriptor3D(width, height, FORMATS[texel[0]], texel[1], depth, flags)
        self._texel = texel
        self._box = width * texel_size(texel), height or 1, depth or 1

    def get_descriptor(self) -> ArrayDescriptor:
        layout = self._layout
        return ArrayDescriptor(layout.width, layout.height, layout.format, layout.num_channels)

    def get_descriptor_3d(self) -> ArrayDescriptor3D:
        return replace(self._layout)


def checked_array(array: object) -> Array:
    if not isinstance(array, Array):
        raise ArgumentError(f"expected an Array, not {type(array).__name__}")
    return array


def _slowest_axis_first(array: Any, order: str) -> Any:
    if order not in ("C", "F"):
        raise InvalidValueError(f'order is "C" or "F", not {order!r}')
    return array if order == "C" else array.T


def _filled_array(source: Any, shape: tuple[int, ...], channels: int, for_surface: bool) -> Array:
    """An array with the values of `source`, which is in C order."""
    if len(shape) not in (2, 3) or 0 in shape:
        raise InvalidValueError(f"a CUDA array takes 2 or 3 axes, none of them empty, not {shape}")
    format, parts = SPLIT_TYPES.get(source.dtype) or (dtype_to_array_format(source.dtype), 1)
    layout = ArrayDescriptor3D(shape[-1], shape[-2], format, channels * parts)
    layout.depth = shape[0] if len(shape) == 3 else 0
    if for_surface:
        layout.flags = array3d_flags.SURFACE_LDST
        if len(shape) == 2:  # PyCUDA's 2-D surfaces are one layer of a layered array
            layout.depth, layout.flags = 1, layout.flags | array3d_flags.LAYERED
    array = Array(layout)
    _copy(Region(array), Region(source), array._box)
    return array


def np_to_array(nparray: ArrayLike, order: str, allowSurfaceBind: bool = False) -> Array:
    """With order "C", `tex2D(x, y)` reads `nparray[y, x]`; with "F", `nparray[x, y]`."""
    host = np.ascontiguousarray(_slowest_axis_first(np.asarray(nparray), order))
    return _filled_array(host, host.shape, 1, allowSurfaceBind)


def gpuarray_to_array(gpuarray: Any, order: str, allowSurfaceBind: bool = False) -> Array:
    """`np_to_array` for a `GPUArray`."""
    source = _slowest_axis_first(gpuarray, order)
    if not source.flags.c_contiguous:
        packed = type(source)(source.shape, source.dtype)
        packed[...] = source
        source = packed
    return _filled_array(source, source.shape, 1, allowSurfaceBind)


def matrix_to_array(matrix: ArrayLike, order: str, allow_double_hack: bool = False) -> Array:
    """`np_to_array` for two axes. Doubles need `allow_double_hack`, and `fp_tex_double`."""
    matrix = np.asarray(matrix)
    if matrix.ndim != 2:
        raise InvalidValueError(f"a matrix has 2 axes, not {matrix.ndim}")
    if not allow_double_hack:
        dtype_to_array_format(matrix.dtype)
    return np_to_array(matrix, order)


def make_multichannel_2d_array(ndarray: ArrayLike, order: str) -> Array:
    """The axes are height, width and channel with order "C", and the reverse with "F"."""
    host = np.ascontiguousarray(_slowest_axis_first(np.asarray(ndarray), order))
    if host.ndim != 3:
        raise InvalidValueError(f"a matrix with channels has 3 axes, not {host.ndim}")
    dtype_to_array_format(host.dtype)
    return _filled_array(host, host.shape[:2], host.shape[2], False)


def _copy(to: Region, source: Region, box: _Box, blocking: bool = True) -> None:
    _core.current_context().stream.copy_box(to, source, *box, blocking=blocking)


def _boxes(array: Array, start: int, size: int) -> Iterator[tuple[Region, int, _Box]]:
    """Cuts a run of the array's bytes into boxes: the corner, the bytes before it, the extents."""
    row, height, depth = checked_array(array)._box
    if start < 0 or size < 0 or start + size > row * height * depth:
        raise InvalidValueError(
            f"{size} bytes at offset {start} do not fit an array of {row * height * depth} bytes"
        )
    done = 0
    while done < size:
        line, x = divmod(start + done, row)
        z, y = divmod(line, height)
        width = min(row - x, size - done)
        rows = min(height - y, (size - done) // row) if width == row else 1
        yield Region(array, x, y, z), done, (width, rows, 1)
        done += width * rows


def _bytes_of(buffer: Any) -> np.ndarray[Any, np.dtype[np.uint8]]:
    if isinstance(buffer, np.ndarray) and buffer.flags.f_contiguous:
        buffer = buffer.T
    return np.frombuffer(buffer, np.uint8)


def memcpy_htoa(ary: Array, index: int, src: Any) -> None:
    host = _bytes_of(src)
    for corner, done, box in _boxes(ary, index, host.size):
        _copy(corner, Region(host[done:]), box)


def memcpy_atoh(dest: Any, ary: Array, index: int) -> None:
    host = _bytes_of(dest)
    for corner, done, box in _boxes(ary, index, host.size):
        _copy(Region(host[done:]), corner, box)


def address_of(pointer: Any) -> int:
    return int(getattr(pointer, "gpudata", pointer))


def memcpy_dtoa(ary: Array, index: int, src: Any, len: int) -> None:
    for corner, done, box in _boxes(ary, index, len):
        _copy(corner, Region(address_of(src) + done), box, blocking=False)


def memcpy_atod(dest: Any, ary: Array, index: int, len: int) -> None:
    for corner, done, box in _boxes(ary, index, len):
        _copy(Region(address_of(dest) + done), corner, box)


def memcpy_atoa(dest: Array, dest_index: int, src: Array, src_index: int, len: int) -> None:
    between = _core.mem_alloc(len or 1)  # the two may break their rows at different places
    memcpy_atod(between, src, src_index, len)
    memcpy_dtoa(dest, dest_index, between, len)
