"""OpenGL's buffers, textures and renderbuffers, for kernels to use."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Literal, SupportsIndex

from . import _core
from ._texture import CHANNEL_TYPES, Image, _choose

__all__ = ["SharedBuffer", "SharedImage", "map", "mapped", "unmap"]

Access = Literal["read_write", "read_only", "write_discard"]
Path = Literal["native", "copy"]

# Each in the order of its enumeration in <wherry/gl.h>.
_ACCESSES = ("read_write", "read_only", "write_discard")
_PATHS = (None, "native", "copy")
_GL_TEXTURE_2D = 0xDE1


class _Shared(_core.GLObject):
    def _share(
        self,
        context: _core.Context | None,
        store: tuple[SupportsIndex, SupportsIndex, SupportsIndex],
        access: Access,
        path: Path | None,
    ) -> None:
        choices = _choose("access", access, _ACCESSES), _choose("path", path, _PATHS)
        super().__init__(context, *store, *choices, 0)


class SharedBuffer(_Shared):
    """An OpenGL buffer. While it is mapped, `buffer` is its memory."""

    def __init__(
        self,
        name: SupportsIndex,
        *,
        access: Access = "read_write",
        path: Path | None = None,
        context: _core.Context | None = None,
    ) -> None:
        self._share(context, (name, 0, 0), access, path)
        self.buffer = self._buffer


class SharedImage(_Shared):
    """A renderbuffer, or a level of a texture or of a cube map's face. While it is mapped, `image`
    holds its texels. Make a `Texture` or `Surface` over that anew after each map."""

    def __init__(
        self,
        name: SupportsIndex,
        target: SupportsIndex = _GL_TEXTURE_2D,
        level: SupportsIndex = 0,
        *,
        access: Access = "read_write",
        path: Path | None = None,
        context: _core.Context | None = None,
    ) -> None:
        self._share(context, (name, target, level), access, path)
        self.image, (kind, channels), extents = self._image(Image, 0, level)
        self.image._describe(extents, CHANNEL_TYPES[kind], channels)


def _hand_over(objects: tuple[_Shared, ...], stream: _core.Stream | None, maps: bool) -> None:
    if objects:
        home = getattr(objects[0], "context", None) or _core.Context()
        _core.gl_hand_over(stream or home.stream, objects, maps)


def map(*objects: _Shared, stream: _core.Stream | None = None) -> None:
    """Gives the objects to the device. Later work on the stream sees what OpenGL wrote."""
    _hand_over(objects, stream, True)


def unmap(*objects: _Shared, stream: _core.Stream | None = None) -> None:
    """Gives them back. Later OpenGL commands see what the stream's work wrote."""
    _hand_over(objects, stream, False)


@contextlib.contextmanager
def mapped(*objects: _Shared, stream: _core.Stream | None = None) -> Iterator[None]:
    """Maps the objects for the length of a `with` block."""
    map(*objects, stream=stream)
    try:
        yield
    finally:
        unmap(*objects, stream=stream)
