"""OpenGL's buffers, textures and renderbuffers, for kernels to use."""

from __future__ import annotations

from typing import Any

import wherry
from wherry import _core, _opencl

from .._constants import Constant
from .._context import Context, Device
from .._cuda_array import Array, array3d_flags

_PIECES = 1
_IMAGE_USES = 0x4 | 0x8  # CUDA's flags for surfaces and for gathering, which are always allowed


class graphics_map_flags(Constant):
    NONE = 0
    READ_ONLY = 1
    WRITE_DISCARD = 2


map_flags = graphics_map_flags


def init() -> None:
    """Only checks that there are both contexts: any of Wherry's can share with OpenGL."""
    _core.current_context()
    _core.gl_context()


def make_context(dev: Device, flags: int = 0) -> Context:
    return dev.make_context(flags)


class RegisteredObject(_core.GLObject):
    def __init__(self, bufobj: Any, target: int, flags: int) -> None:
        access = flags & ~_IMAGE_USES
        if access not in tuple(graphics_map_flags):
            raise wherry.InvalidValueError(f"{flags!r} is not one of graphics_map_flags")
        name = getattr(bufobj, "value", bufobj)
        super().__init__(_core.current_context(), name, target, 0, access, 0, _PIECES)
        self._name = int(name)

    def gl_handle(self) -> int:
        return self._name

    def unregister(self) -> None:
        self.close()

    def map(self, stream: wherry.Stream | None = None) -> RegisteredMapping:
        return RegisteredMapping(self, stream)


class RegisteredBuffer(RegisteredObject):
    def __init__(self, bufobj: Any, flags: int = graphics_map_flags.NONE) -> None:
        super().__init__(bufobj, 0, flags)


class RegisteredImage(RegisteredObject):
    def __init__(self, bufobj: Any, target: int, flags: int = graphics_map_flags.NONE) -> None:
        if not target:
            raise wherry.InvalidValueError("0 is not the target of a texture or renderbuffer")
        super().__init__(bufobj, target, flags)


class RegisteredMapping:
    """The time for which the device has an object. It ends at `unmap`, or when this is dropped."""

    _owner: RegisteredObject | None = None

    def __init__(self, owner: RegisteredObject, stream: wherry.Stream | None) -> None:
        self._stream = stream or owner.context.stream
        _core.gl_hand_over(self._stream, [owner], True)
        self._owner = owner

    def _mapped(self) -> RegisteredObject:
        if self._owner is None:
            raise wherry.StateError("the OpenGL object has been unmapped")
        return self._owner

    def unmap(self, stream: wherry.Stream | None = None) -> None:
        _core.gl_hand_over(stream or self._stream, [self._mapped()], False)
        self._owner = None

    def device_ptr_and_size(self) -> tuple[int, int]:
        memory = self._mapped()._buffer
        return memory.address, memory.size

    def array(self, index: int, level: int) -> Array:
        """`index` counts an array texture's layers, or a cube map's faces."""
        array, texel, (width, height, depth, _) = self._mapped()._image(Array, index, level)
        array._describe(texel, width, height, depth, array3d_flags.SURFACE_LDST)
        return array

    def __del__(self, is_closing: Any = _opencl.is_closing) -> None:
        if self._owner is not None and not is_closing() and self._owner.is_mapped:
            self.unmap()


class BufferObjectMapping(RegisteredMapping):
    def device_ptr(self) -> int:
        return self.device_ptr_and_size()[0]

    def size(self) -> int:
        return self.device_ptr_and_size()[1]


class BufferObject(RegisteredBuffer):
    """The interface from before CUDA 3."""

    handle = RegisteredBuffer.gl_handle

    def map(self, stream: wherry.Stream | None = None) -> BufferObjectMapping:
        return BufferObjectMapping(self, stream)
