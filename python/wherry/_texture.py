"""Images, and the textures and surfaces through which kernels use them."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._memory import Region
from .errors import ArgumentError, InvalidValueError

AddressMode = Literal["clamp", "border", "wrap", "mirror"]
FilterMode = Literal["point", "linear"]

# Each in the order of its enumeration in <wherry/texture.h>.
CHANNEL_TYPES = tuple(np.dtype(code) for code in ("f4", "f2", "u1", "u2", "u4", "i1", "i2", "i4"))
ADDRESS_MODES = ("clamp", "border", "wrap", "mirror")
FILTER_MODES = ("point", "linear")
SURFACE, GATHER, CUBEMAP, CUBEMAP_LAYERED = 1, 2, 4, 8

_T = TypeVar("_T")


def _choose(what: str, value: object, choices: Sequence[object]) -> int:
    if value not in choices:
        raise InvalidValueError(f"{what} is one of {', '.join(map(str, choices))}, not {value}")
    return choices.index(value)


def channel_type(dtype: DTypeLike) -> int:
    """The wh_channel_type for a dtype."""
    return _choose("a channel's dtype", np.dtype(dtype), CHANNEL_TYPES)


def _padded(what: str, values: Sequence[_T], size: int, filler: _T) -> tuple[_T, ...]:
    if not 1 <= len(values) <= size:
        raise InvalidValueError(f"{what} takes 1 to {size} values, not {len(values)}")
    return (*values, *[filler] * (size - len(values)))


def _extents(shape: int | Sequence[int]) -> tuple[int, ...]:
    extents = tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))
    if min(extents, default=0) < 1:
        raise InvalidValueError(f"the shape {extents} holds no texels")
    return extents


class Image(_core.Image):
    """Texels in the device's own layout: a CUDA array. The contents start out undefined.

    `shape` is in NumPy's order, so `tex2D(t, x, y)` reads `[y, x]`. If the image is `layered` or a
    `cubemap`, its first axis counts layers or faces. `surface` allows a `Surface` over it.
    """

    def __init__(
        self,
        shape: int | Sequence[int],
        dtype: DTypeLike = np.float32,
        *,
        channels: int = 1,
        layered: bool = False,
        cubemap: bool = False,
        surface: bool = False,
        gather: bool = False,
        context: _core.Context | None = None,
    ) -> None:
        shape = _extents(shape)
        _choose("the number of channels", channels, (1, 2, 4))
        layers, extents = (shape[0], shape[1:]) if layered or cubemap else (0, shape)
        width, height, depth = _padded("the shape of an image or layer", extents[::-1], 3, 0)
        flags = SURFACE * bool(surface) | GATHER * bool(gather)
        if cubemap:
            flags |= CUBEMAP_LAYERED if layered else CUBEMAP
        texel = channel_type(dtype), channels
        super().__init__(context, texel, (width, height, depth, layers), flags)
        self._describe((width, height, depth, layers), dtype, channels)

    def _describe(self, extents: tuple[int, ...], dtype: DTypeLike, channels: int) -> None:
        width, height, depth, layers = extents
        self.shape = tuple(extent for extent in extents[::-1] if extent)
        self.dtype, self.channels = np.dtype(dtype), channels
        self._box = width * channels * self.dtype.itemsize, height or 1, depth or layers or 1

    @classmethod
    def from_array(cls, array: ArrayLike, *, channels: int = 1, **options: Any) -> Image:
        """A new image with the array's values. With several channels, they are its last axis."""
        array = np.asarray(array)
        shape = array.shape[:-1] if channels > 1 else array.shape
        image = cls(shape, array.dtype, channels=channels, **options)
        image.set(array)
        image.context.stream.synchronize()
        return image

    @property
    def _array_shape(self) -> tuple[int, ...]:
        return (*self.shape, self.channels) if self.channels > 1 else self.shape

    def set(self, array: ArrayLike, stream: _core.Stream | None = None) -> None:
        """Uploads a host array of the image's shape and dtype, with any strides."""
        array = np.ascontiguousarray(array)
        if (array.shape, array.dtype) != (self._array_shape, self.dtype):
            raise InvalidValueError(
                f"the image holds {self.dtype} of shape {self._array_shape}, "
                f"not {array.dtype} of shape {array.shape}"
            )
        self._copy(self, array, stream)

    def get(self, stream: _core.Stream | None = None) -> NDArray[Any]:
        """Downloads the image into a new array."""
        array = np.empty(self._array_shape, self.dtype)
        self._copy(array, self, stream)
        return array

    def copy_from(self, memory: object, stream: _core.Stream | None = None) -> None:
        """Fills the image from device memory that holds its texels in C order."""
        self._copy(self, memory, stream)

    def copy_to(self, memory: object, stream: _core.Stream | None = None) -> None:
        """Writes the texels to device memory, in C order."""
        self._copy(memory, self, stream)

    def _copy(self, to: object, source: object, stream: _core.Stream | None) -> None:
        (stream or self.context.stream).copy_box(Region(to), Region(source), *self._box)

    def __repr__(self) -> str:
        return f"wherry.Image({self.shape}, {self.dtype}, channels={self.channels})"


class Texture(_core.Texture):
    """A way to sample an `Image` or device memory. Kernels take it as a `cudaTextureObject_t`.

    Memory needs a `shape`: `(width,)` for `tex1Dfetch`, or `(height, width)` for `tex2D`, with rows
    `pitch` bytes apart. `address` is one mode for all axes, or one each in the order x, y, z.
    """

    def __init__(
        self,
        source: object,
        shape: int | Sequence[int] | None = None,
        dtype: DTypeLike = np.float32,
        *,
        channels: int = 1,
        pitch: int = 0,
        address: AddressMode | Sequence[AddressMode] = "clamp",
        filter: FilterMode = "point",
        normalized_coordinates: bool = False,
        normalized_reads: bool = False,
        border: float | Sequence[float] = 0,
        context: _core.Context | None = None,
    ) -> None:
        names = [address] * 3 if isinstance(address, str) else address
        modes = [_choose("an address mode", name, ADDRESS_MODES) for name in names]
        colour = np.full(4, border).tolist() if np.ndim(border) == 0 else np.ravel(border).tolist()
        sampling = (
            _padded("address", modes, 3, 0),
            _choose("filter", filter, FILTER_MODES),
            normalized_coordinates,
            normalized_reads,
            _padded("border", colour, 4, 0.0),
        )
        if isinstance(source, _core.Image) != (shape is None):
            raise ArgumentError("a texture takes a shape if it is over memory, and only then")
        if shape is None:
            super().__init__(context, source, sampling)
        else:
            width, height = _padded("the shape of memory", _extents(shape)[::-1], 2, 0)
            texel = channel_type(dtype), channels
            super().__init__(context, source, sampling, texel, (width, height, pitch))

    def bind(self, module: _core.Module, name: str) -> None:
        """Makes the module's `texture<...> name;` mean this texture, for all later work."""
        _core.bind_reference(module, name, self)


class Surface(_core.Surface):
    """Lets kernels read and write an `Image`. They take it as a `cudaSurfaceObject_t`."""

    def bind(self, module: _core.Module, name: str) -> None:
        """Makes the module's `surface<...> name;` mean this surface, for all later work."""
        _core.bind_reference(module, name, self)
