"""Contexts and command queues."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

from wherry import _core, _opencl

from . import _errors
from ._constants import command_queue_properties, context_properties, device_type, status_code
from ._info import Wrapper, ask, created, expose, leave_free, pack, read_with, unsigned, words
from ._info_keys import (
    command_queue_info,
    context_info,
    event_info,
    kernel_info,
    mem_info,
    program_info,
    sampler_info,
)
from ._platform import Device, Platform, choose_devices, get_platforms, require
from ._tracing import PROFILING, with_profiling

# There is one object for each handle, since Wherry's pools and stream order belong to the object.
_contexts: weakref.WeakValueDictionary[int, Context] = weakref.WeakValueDictionary()
_queues: weakref.WeakValueDictionary[int, CommandQueue] = weakref.WeakValueDictionary()

_GL_PROPERTIES = range(context_properties.GL_CONTEXT_KHR, context_properties.CGL_SHAREGROUP_KHR + 1)


def has_gl_sharing(device: Device) -> bool:
    return "cl_khr_gl_sharing" in device.extensions.split()


def _to_word(value: Any) -> int:
    """A property's value: a number, an object of this package, or a ctypes pointer."""
    value = getattr(value, "int_ptr", value)
    value = getattr(value, "value", value)
    return int.from_bytes(bytes(value), "little") if hasattr(value, "contents") else int(value or 0)


def _devices_of_type(properties: dict[int, Any], kind: int) -> list[Device]:
    named = properties.get(context_properties.PLATFORM)
    for platform in [Platform.from_int_ptr(_to_word(named))] if named else get_platforms():
        if devices := platform.get_devices(kind):
            return devices
    why = f"there is no {device_type.to_string(kind, '%d')} device; `wherry devices` lists them all"
    raise _errors.refusal("clCreateContextFromType", status_code.DEVICE_NOT_FOUND, why)


class Context(Wrapper, _opencl.Context):
    cache_dir: str | None = None
    _devices: list[Device]
    _version: tuple[int, int]

    def __init__(
        self,
        devices: Iterable[Device] | None = None,
        properties: Iterable[tuple[int, Any]] | None = None,
        dev_type: int | None = None,
        cache_dir: str | None = None,
    ) -> None:
        settings = dict(properties or ())
        if devices is None:
            devices = _devices_of_type(settings, dev_type or device_type.DEFAULT)
        elif dev_type is not None:
            raise _errors.invalid("Context", "give devices or dev_type, not both")
        self.cache_dir, devices = cache_dir, list(devices)
        # If the driver will not share with this OpenGL context, Wherry does it by copy.
        if context_properties.GL_CONTEXT_KHR in settings and all(map(has_gl_sharing, devices)):
            with contextlib.suppress(_errors.Error):
                self._create(devices, settings)
                return
        self._create(devices, {key: settings[key] for key in settings if key not in _GL_PROPERTIES})

    def _create(self, devices: list[Device], settings: dict[int, Any]) -> None:
        handles = [device.int_ptr for device in devices]
        flat = [word for key, value in settings.items() for word in (key, _to_word(value))]
        arguments = pack([*flat, 0]) if flat else None, len(handles), pack(handles), None, None
        with created("Context", "clCreateContext", *arguments) as handle:
            self._settle(handle)

    def _settle(self, handle: int) -> None:
        self._adopt(handle)
        self._devices = self.get_info(context_info.DEVICES)
        self._has_one_device = len(self._devices) == 1
        self._version = self._devices[0].platform._get_cl_version()
        _contexts[handle] = self

    @staticmethod
    def from_int_ptr(int_ptr_value: int, retain: bool = True) -> Context:
        context = _contexts.get(int_ptr_value)
        if context is None:
            context = Context.__new__(Context)
            context._settle(int_ptr_value)
        context._hand_over("Context", retain)
        return context

    @property
    def int_ptr(self) -> int:
        return super().handle

    @property
    def devices(self) -> list[Device]:
        return list(self._devices)

    def get_info(self, param: int) -> Any:
        return ask("clGetContextInfo", self.int_ptr, param)

    def set_default_device_command_queue(self, device: Device, queue: CommandQueue) -> None:
        self._require((2, 1), "clSetDefaultDeviceCommandQueue")
        _opencl.call("clSetDefaultDeviceCommandQueue", self.int_ptr, device.int_ptr, queue.int_ptr)

    def _get_cl_version(self) -> tuple[int, int]:
        return self._version

    def _require(self, version: tuple[int, int], routine: str) -> None:
        require(self._version, version, routine)

    def __repr__(self) -> str:
        return f"<pyopencl.Context at {self.int_ptr:#x} on {', '.join(map(repr, self._devices))}>"


class CommandQueue(Wrapper, _opencl.Queue):
    context: Context
    device: Device
    int_ptr: int
    properties: int
    _hides_profiling = False

    def __init__(
        self,
        context: Context,
        device: Device | None = None,
        properties: int | Sequence[int] | None = 0,
    ) -> None:
        if not isinstance(context, Context):
            raise TypeError(f"expected a Context, not {type(context).__name__}")
        if device and not isinstance(device, Device):
            raise TypeError(f"expected a Device, not {device!r}; give properties by keyword")
        if properties and not isinstance(properties, Sequence):
            on_device = properties & command_queue_properties.ON_DEVICE
            properties = [command_queue_info.PROPERTIES, properties] if on_device else properties
        if _core.start_trace() and (profiled := with_profiling(properties)):
            self._hides_profiling = True
            self._asked_for = (
                [*properties, 0] if properties and isinstance(properties, Sequence) else []
            )
            properties = profiled
        place = context.int_ptr, (device or context._devices[0]).int_ptr
        if properties and isinstance(properties, Sequence):
            context._require((2, 0), "clCreateCommandQueueWithProperties")
            making = "clCreateCommandQueueWithProperties", *place, pack([*properties, 0])
            with created("CommandQueue", *making) as handle:
                self._settle(context, handle)
        else:
            with created("CommandQueue", "clCreateCommandQueue", *place, properties or 0) as handle:
                self._settle(context, handle)

    def _settle(self, context: Context, handle: int) -> None:
        self.int_ptr = handle
        self.properties = self.get_info(command_queue_info.PROPERTIES)
        self._adopt(context, handle, self.properties)
        self.device = self.get_info(command_queue_info.DEVICE)
        _queues[handle] = self

    @staticmethod
    def from_int_ptr(int_ptr_value: int, retain: bool = True) -> CommandQueue:
        queue = _queues.get(int_ptr_value)
        if queue is None:
            queue = CommandQueue.__new__(CommandQueue)
            context = ask("clGetCommandQueueInfo", int_ptr_value, command_queue_info.CONTEXT)
            queue._settle(context, int_ptr_value)
        queue._hand_over("CommandQueue", retain)
        return queue

    def get_info(self, param: int) -> Any:
        answer = ask("clGetCommandQueueInfo", self.int_ptr, param)
        if self._hides_profiling and param == command_queue_info.PROPERTIES:
            return answer & ~PROFILING
        if self._hides_profiling and param == command_queue_info.PROPERTIES_ARRAY:
            return self._asked_for
        return answer

    def flush(self) -> None:
        """Gets all its work under way, including what other libraries queued through `int_ptr`."""
        self._issue_deferred()
        _opencl.call("clFlush", self.int_ptr)

    def _get_cl_version(self) -> tuple[int, int]:
        return self.device._get_cl_version()

    def _as_argument(self) -> _opencl.Argument:
        argument = _opencl.Argument()
        argument._stand_for_handle(self.int_ptr)
        return argument

    def __enter__(self) -> CommandQueue:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not KeyboardInterrupt:  # it may be meant for a kernel that never ends
            self.finish()
        self._has_exited = True


def known_queue(handle: int) -> CommandQueue | None:
    return _queues.get(handle)


def _read_properties(answer: bytes) -> list[tuple[int, Any]]:
    flat = words(answer)
    return [
        (key, Platform.from_int_ptr(value) if key == context_properties.PLATFORM else value)
        for key, value in zip(flat[::2], flat[1::2], strict=False)
    ]


expose(Context, context_info)
expose(CommandQueue, command_queue_info)
leave_free(Context, "device", "handle", "stream")
leave_free(CommandQueue, "handle", "is_capturing", "priority")
read_with(_read_properties, context_info.PROPERTIES)
read_with(
    lambda answer: Context.from_int_ptr(unsigned(answer)),
    command_queue_info.CONTEXT,
    mem_info.CONTEXT,
    sampler_info.CONTEXT,
    program_info.CONTEXT,
    kernel_info.CONTEXT,
    event_info.CONTEXT,
)
read_with(
    lambda answer: CommandQueue.from_int_ptr(unsigned(answer)) if any(answer) else None,
    event_info.COMMAND_QUEUE,
)


def create_some_context(
    interactive: bool | None = None,
    answers: Sequence[object] | None = None,
    cache_dir: str | None = None,
) -> Context:
    return Context(choose_devices(interactive, answers), cache_dir=cache_dir)
