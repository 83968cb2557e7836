"""OpenGL's buffers, textures and renderbuffers as memory objects."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import wherry
from wherry import _core

from . import _errors
from ._constants import (
    context_properties,
    gl_context_info,
    gl_object_type,
    gl_texture_info,
    mem_flags,
    status_code,
)
from ._context import CommandQueue, Context, _to_word, has_gl_sharing
from ._event import Event, WaitList
from ._image import Image
from ._info_keys import mem_info
from ._memory import Buffer, MemoryObject
from ._platform import Device, Platform, get_platforms

_GL_RENDERBUFFER = 0x8D41
# Every other target of a texture is a plain 2-D one.
_OBJECT_TYPES = {
    0: gl_object_type.BUFFER,
    _GL_RENDERBUFFER: gl_object_type.RENDERBUFFER,
    0x0DE0: gl_object_type.TEXTURE1D,
    0x8C18: gl_object_type.TEXTURE1D_ARRAY,
    0x8C1A: gl_object_type.TEXTURE2D_ARRAY,
    0x806F: gl_object_type.TEXTURE3D,
}
_ACCESS_FLAGS = (0, mem_flags.READ_WRITE, mem_flags.READ_ONLY, mem_flags.WRITE_ONLY)

_Shared = TypeVar("_Shared", bound="_GLMemory")


def have_gl() -> bool:
    return True


@contextlib.contextmanager
def _blaming(routine: str) -> Iterator[None]:
    try:
        yield
    except wherry.NotFoundError as error:
        raise _errors.refusal(routine, status_code.INVALID_GL_OBJECT, str(error)) from None
    except wherry.Error as error:
        raise _errors.translate(error, routine) from None


def get_gl_sharing_context_properties() -> list[tuple[int, int]]:
    """What a `Context` needs to share natively with the current OpenGL context."""
    with _blaming("get_gl_sharing_context_properties"):
        handle, display, is_egl = _core.gl_context()
    key = context_properties.EGL_DISPLAY_KHR if is_egl else context_properties.GLX_DISPLAY_KHR
    return [(context_properties.GL_CONTEXT_KHR, handle), (key, display)]


def get_gl_context_info_khr(
    properties: Iterable[tuple[int, Any]], param_name: int, platform: Platform | None = None
) -> Device | list[Device]:
    """Every device can share, if only by copy. Those whose driver does it natively come first."""
    keys = (
        gl_context_info.CURRENT_DEVICE_FOR_GL_CONTEXT_KHR,
        gl_context_info.DEVICES_FOR_GL_CONTEXT_KHR,
    )
    if param_name not in keys:
        raise _errors.invalid("clGetGLContextInfoKHR", f"{param_name!r} is not a gl_context_info")
    named = dict(properties).get(context_properties.PLATFORM, platform)
    platform = Platform.from_int_ptr(_to_word(named)) if named else get_platforms()[0]
    devices = sorted(platform.get_devices(), key=has_gl_sharing, reverse=True)
    return devices[0] if param_name == keys[0] else devices


class _GLMemory(MemoryObject):
    """The flags only bind kernels, and a kernel may write just a part. So whatever they are, the
    contents go both ways."""

    _shared: _core.GLObject
    _store: tuple[int, int, int]
    _flags: int

    @classmethod
    def _share(
        cls: type[_Shared], routine: str, context: Context, flags: int, *store: Any
    ) -> _Shared:
        if not isinstance(context, Context):
            raise TypeError(f"expected a Context, not {type(context).__name__}")
        if flags not in _ACCESS_FLAGS:
            raise _errors.invalid(routine, "the flags are READ_WRITE, READ_ONLY or WRITE_ONLY")
        name, target, level = (getattr(number, "value", number) for number in store)
        with _blaming(routine):
            shared = _core.GLObject(context, name, target, level, 0, 0, 0)
        self = cls._from_core(context, shared._buffer)
        self._shared, self._flags = shared, flags or mem_flags.READ_WRITE
        self._is_image = bool(target)
        self._store = int(name), int(target), int(level)
        return self

    def __init__(self, *args: object, **kwargs: object) -> None:
        """`__new__` has done it all."""

    @property
    def why_copied(self) -> str | None:
        """None if the driver shares it natively, and otherwise the reason. PyOpenCL lacks this."""
        return self._shared.why_copied

    def get_info(self, param: int) -> Any:
        return self._flags if param == mem_info.FLAGS else super().get_info(param)

    def get_gl_object_info(self) -> tuple[int, int]:
        """The `gl_object_type`, and OpenGL's name."""
        name, target, _ = self._store
        return _OBJECT_TYPES.get(target, gl_object_type.TEXTURE2D), name

    gl_object = property(get_gl_object_info)

    def release(self) -> None:
        super().release()
        self._shared.close()


class GLBuffer(_GLMemory, Buffer):
    def __new__(cls, context: Context, flags: int, bufobj: Any) -> GLBuffer:
        return cls._share("clCreateFromGLBuffer", context, flags, bufobj, 0, 0)


class GLRenderBuffer(_GLMemory, Image):
    def __new__(cls, context: Context, flags: int, bufobj: Any) -> GLRenderBuffer:
        return cls._share("clCreateFromGLRenderbuffer", context, flags, bufobj, _GL_RENDERBUFFER, 0)


class GLTexture(_GLMemory, Image):
    def __new__(
        cls,
        context: Context,
        flags: int,
        texture_target: int,
        miplevel: int,
        texture: Any,
        dims: int | None = None,
    ) -> GLTexture:
        """The target says how many dimensions there are, so `dims` is not needed."""
        routine = "clCreateFromGLTexture"
        if texture_target in (0, _GL_RENDERBUFFER):
            raise _errors.invalid(routine, f"{texture_target:#x} is not the target of a texture")
        return cls._share(routine, context, flags, texture, texture_target, miplevel)

    def get_gl_texture_info(self, param: int) -> int:
        _, target, level = self._store
        if param not in (gl_texture_info.TEXTURE_TARGET, gl_texture_info.MIPMAP_LEVEL):
            raise _errors.invalid("clGetGLTextureInfo", f"{param!r} is not a gl_texture_info")
        return target if param == gl_texture_info.TEXTURE_TARGET else level

    texture_target = property(lambda self: self._store[1])
    mipmap_level = property(lambda self: self._store[2])


def _hand_over(
    queue: CommandQueue, mem_objects: Iterable[MemoryObject], maps: bool, wait_for: WaitList
) -> Event:
    shared = []
    for memory in mem_objects:
        if not isinstance(memory, _GLMemory):
            routine = "clEnqueueAcquireGLObjects" if maps else "clEnqueueReleaseGLObjects"
            message = f"a {type(memory).__name__} is not an OpenGL object"
            raise _errors.refusal(routine, status_code.INVALID_GL_OBJECT, message)
        shared.append(memory._shared)
    event: Event = _core.gl_enqueue(queue, shared, maps, wait_for)
    return event


def enqueue_acquire_gl_objects(
    queue: CommandQueue, mem_objects: Iterable[MemoryObject], wait_for: WaitList = None
) -> Event:
    return _hand_over(queue, mem_objects, True, wait_for)


def enqueue_release_gl_objects(
    queue: CommandQueue, mem_objects: Iterable[MemoryObject], wait_for: WaitList = None
) -> Event:
    """Blocks until the queue's work is done and OpenGL can see it."""
    return _hand_over(queue, mem_objects, False, wait_for)
