"""Platforms and devices."""

from __future__ import annotations

import os
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

import wherry
from wherry import _opencl

from . import _errors
from ._constants import device_type, status_code
from ._info import Reference, Wrapper, ask, expose, pack, read_with, unsigned, words
from ._info_keys import command_queue_info, context_info, device_info, platform_info, program_info


def get_cl_header_version() -> tuple[int, int]:
    return (3, 0)


def _list_handles(function: str, *arguments: Any) -> list[int]:
    """Calls a function whose last three arguments are a capacity, an array and a count."""
    count = np.zeros(1, np.uint32)
    _opencl.call(function, *arguments, 0, None, count)
    handles = np.zeros(count[0], np.uint64)
    if handles.size:
        _opencl.call(function, *arguments, handles.size, handles, None)
    return [int(handle) for handle in handles]


def require(present: tuple[int, int], needed: tuple[int, int], routine: str) -> None:
    """The loader would pass the call to an older driver that has no such function, and crash."""
    if present < needed:
        message = "it needs OpenCL {}.{}, and the platform has {}.{}".format(*needed, *present)
        raise _errors.refusal(routine, status_code.INVALID_OPERATION, message)


class _Versioned(Wrapper):
    def _get_cl_version(self) -> tuple[int, int]:
        found = re.match(r"OpenCL (\d+)\.(\d+)", self.version)
        if not found:
            raise _errors.invalid("_get_cl_version", f"cannot read the version {self.version!r}")
        return int(found[1]), int(found[2])


class Platform(_Versioned):
    int_ptr: int

    @staticmethod
    def from_int_ptr(int_ptr_value: int, retain: bool = True) -> Platform:
        platform = Platform()
        platform.int_ptr = int_ptr_value
        return platform

    def get_info(self, param: int) -> Any:
        return ask("clGetPlatformInfo", self.int_ptr, param)

    def get_devices(self, device_type: int = device_type.ALL) -> list[Device]:
        try:
            handles = _list_handles("clGetDeviceIDs", self.int_ptr, device_type)
        except _errors.Error as error:
            if error.code != status_code.DEVICE_NOT_FOUND:
                raise
            return []
        return [Device.from_int_ptr(handle) for handle in handles]

    def __repr__(self) -> str:
        return f"<pyopencl.Platform '{self.name}' at {self.int_ptr:#x}>"


class Device(_Versioned):
    int_ptr: int
    _reference: Reference

    @staticmethod
    def from_int_ptr(int_ptr_value: int, retain: bool = True) -> Device:
        device = Device()
        device.int_ptr = int_ptr_value
        device._reference = Reference("Device", int_ptr_value, retain)
        return device

    def get_info(self, param: int) -> Any:
        return ask("clGetDeviceInfo", self.int_ptr, param)

    def create_sub_devices(self, properties: Sequence[int]) -> list[Device]:
        handles = _list_handles("clCreateSubDevices", self.int_ptr, pack([*properties, 0, 0]))
        return [Device.from_int_ptr(handle, retain=False) for handle in handles]

    def device_and_host_timer(self) -> tuple[int, int]:
        require(self.platform._get_cl_version(), (2, 1), "clGetDeviceAndHostTimer")
        times = np.zeros(2, np.uint64)
        _opencl.call("clGetDeviceAndHostTimer", self.int_ptr, times[:1], times[1:])
        return int(times[0]), int(times[1])

    def host_timer(self) -> int:
        require(self.platform._get_cl_version(), (2, 1), "clGetHostTimer")
        time = np.zeros(1, np.uint64)
        _opencl.call("clGetHostTimer", self.int_ptr, time)
        return int(time[0])

    @property
    def hashable_model_and_version_identifier(self) -> tuple[Any, ...]:
        return ("v1", self.vendor, self.vendor_id, self.name, self.version)

    @property
    def persistent_unique_id(self) -> tuple[Any, ...]:
        warnings.warn("use hashable_model_and_version_identifier", DeprecationWarning, stacklevel=2)
        return self.hashable_model_and_version_identifier

    def __repr__(self) -> str:
        names = f"'{self.name.strip()}' on '{self.platform.name.strip()}'"
        return f"<pyopencl.Device {names} at {self.int_ptr:#x}>"


expose(Platform, platform_info)
expose(Device, device_info)
read_with(lambda answer: Platform.from_int_ptr(unsigned(answer)), device_info.PLATFORM)
read_with(
    lambda answer: Device.from_int_ptr(unsigned(answer)) if any(answer) else None,
    device_info.PARENT_DEVICE,
    command_queue_info.DEVICE,
)
read_with(
    lambda answer: [Device.from_int_ptr(handle) for handle in words(answer)],
    context_info.DEVICES,
    program_info.DEVICES,
)


def get_platforms() -> list[Platform]:
    try:
        return [Platform.from_int_ptr(handle) for handle in _list_handles("clGetPlatformIDs")]
    except _errors.Error:
        try:
            wherry.device_count("opencl")
        except wherry.Error as advice:
            raise _errors.translate(advice, "clGetPlatformIDs") from None
        raise


def unload_platform_compiler(platform: Platform) -> None:
    _opencl.call("clUnloadPlatformCompiler", platform.int_ptr)


def _pick(what: str, choices: Sequence[Any], answer: str) -> Any:
    """The choice with this number, or the first whose name holds these letters."""
    answer = answer.strip().lower()
    if answer.isdigit() and int(answer) < len(choices):
        return choices[int(answer)]
    for choice in choices:
        if answer in choice.name.lower():
            return choice
    listed = ", ".join(f"[{number}] {choice.name}" for number, choice in enumerate(choices))
    message = f"{answer!r} names no {what}; there are: {listed or 'none'}"
    raise _errors.refusal("choose_devices", status_code.DEVICE_NOT_FOUND, message)


def _prompt(what: str, choices: Sequence[Any]) -> str:
    if len(choices) < 2:
        return ""
    print(f"Choose {what}:", *(f"[{n}] {choice}" for n, choice in enumerate(choices)), sep="\n")
    return input("Choice [0]: ")


def _usable_platforms() -> list[Platform]:
    try:
        wherry.device_count("opencl")
        return get_platforms()
    except wherry.Error as error:
        raise _errors.refusal("choose_devices", status_code.DEVICE_NOT_FOUND, str(error)) from None


def _named_by_wherry() -> Device | None:
    name = os.environ.get("WHERRY_DEVICE", "")
    if name.partition(":")[0] != "opencl":
        return None
    try:
        return Device.from_int_ptr(_opencl.device_handle(wherry.find_device(name)))
    except wherry.Error as error:
        raise _errors.refusal("choose_devices", status_code.DEVICE_NOT_FOUND, str(error)) from None


def choose_devices(
    interactive: bool | None = None, answers: Sequence[object] | None = None
) -> list[Device]:
    """Follows `answers`, PYOPENCL_CTX, WHERRY_DEVICE or the user, in that order."""
    platforms = _usable_platforms()
    if answers is None:
        setting = os.environ.get("PYOPENCL_CTX", os.environ.get("PYOPENCL_TEST"))
        if setting is None and (named := _named_by_wherry()):
            return [named]
        answers = [] if setting is None else setting.split(";")[0].split(":")
    replies = [str(answer) for answer in answers]
    if interactive is None:
        interactive = not replies and sys.stdin is not None and sys.stdin.isatty()

    if interactive and not replies:
        replies.append(_prompt("a platform", platforms))
    if replies and replies[0]:
        platform = _pick("platform", platforms, replies[0])
    else:
        platform = next(platform for platform in platforms if platform.get_devices())
    devices = platform.get_devices()
    if len(replies) < 2:
        replies = [
            *(replies or [""]),
            _prompt("devices, with commas", devices) if interactive else "",
        ]
    return [_pick("device", devices, answer) for answer in replies[1].split(",")]
