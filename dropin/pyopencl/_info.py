"""Queries: how each answer is read, and how it becomes an attribute."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from wherry import _opencl

from ._constants import Constants
from ._info_keys import (
    command_queue_info,
    context_info,
    device_info,
    event_info,
    kernel_arg_info,
    kernel_info,
    kernel_sub_group_info,
    kernel_work_group_info,
    mem_info,
    pipe_info,
    platform_info,
    program_build_info,
    program_info,
    sampler_info,
)


class NameVersion(NamedTuple):
    version: int = 0
    name: str = ""


@dataclass(slots=True)
class DeviceTopologyAmd:
    bus: int = 0
    device: int = 0
    function: int = 0
    type: int = 1


def unsigned(answer: bytes) -> int:
    return int.from_bytes(answer, "little")


def signed(answer: bytes) -> int:
    return int.from_bytes(answer, "little", signed=True)


def text(answer: bytes) -> str:
    return answer.partition(b"\0")[0].decode(errors="replace")


def words(answer: bytes) -> list[int]:
    return memoryview(answer).cast("Q").tolist()


def pack(values: Iterable[int]) -> bytes | None:
    """An array of sizes, handles or properties to point to. OpenCL wants NULL for an empty one."""
    return b"".join(struct.pack("q" if value < 0 else "Q", value) for value in values) or None


def _versions(answer: bytes) -> list[NameVersion]:
    return [NameVersion(number, text(name)) for number, name in struct.iter_unpack("I64s", answer)]


_READERS: dict[int, Callable[[bytes], Any]] = {}
"""By key, which OpenCL never gives two meanings. An answer with no reader is an unsigned number."""


def read_with(reader: Callable[[bytes], Any], *keys: int) -> None:
    _READERS.update(dict.fromkeys(keys, reader))


def ask(function: str, *arguments: Any) -> Any:
    """Calls a clGet...Info function, whose last argument here is the key."""
    return _READERS.get(arguments[-1], unsigned)(_opencl.query(function, *arguments))


read_with(
    text,
    platform_info.PROFILE,
    platform_info.VERSION,
    platform_info.NAME,
    platform_info.VENDOR,
    platform_info.EXTENSIONS,
    device_info.NAME,
    device_info.VENDOR,
    device_info.DRIVER_VERSION,
    device_info.PROFILE,
    device_info.VERSION,
    device_info.EXTENSIONS,
    device_info.OPENCL_C_VERSION,
    device_info.BUILT_IN_KERNELS,
    device_info.IL_VERSION,
    device_info.SPIR_VERSIONS,
    device_info.BOARD_NAME_AMD,
    program_info.SOURCE,
    program_info.KERNEL_NAMES,
    program_build_info.OPTIONS,
    program_build_info.LOG,
    kernel_info.FUNCTION_NAME,
    kernel_info.ATTRIBUTES,
    kernel_arg_info.TYPE_NAME,
    kernel_arg_info.NAME,
)
read_with(
    words,
    device_info.MAX_WORK_ITEM_SIZES,
    device_info.PARTITION_PROPERTIES,
    device_info.PARTITION_TYPE,
    device_info.PARTITION_AFFINITY_DOMAIN,
    device_info.GLOBAL_FREE_MEMORY_AMD,
    command_queue_info.PROPERTIES_ARRAY,
    mem_info.PROPERTIES,
    pipe_info.PROPERTIES,
    sampler_info.PROPERTIES,
    program_info.BINARY_SIZES,
    kernel_work_group_info.COMPILE_WORK_GROUP_SIZE,
    kernel_work_group_info.GLOBAL_WORK_SIZE,
    kernel_sub_group_info.LOCAL_SIZE_FOR_SUB_GROUP_COUNT,
)
read_with(
    _versions,
    platform_info.EXTENSIONS_WITH_VERSION,
    device_info.EXTENSIONS_WITH_VERSION,
    device_info.ILS_WITH_VERSION,
    device_info.BUILT_IN_KERNELS_WITH_VERSION,
    device_info.OPENCL_C_ALL_VERSIONS,
    device_info.OPENCL_C_FEATURES,
)
read_with(signed, event_info.COMMAND_EXECUTION_STATUS, program_build_info.STATUS)
read_with(bytes, program_info.IL, context_info.PROPERTIES)
read_with(lambda answer: struct.unpack("f", answer)[0], sampler_info.LOD_MIN, sampler_info.LOD_MAX)
read_with(
    lambda answer: list(memoryview(answer).cast("I")), device_info.SIMULTANEOUS_INTEROPS_INTEL
)
read_with(lambda answer: DeviceTopologyAmd(*answer[21:24]), device_info.TOPOLOGY_AMD)


def expose(cls: type, keys: type[Constants], method: str = "get_info") -> None:
    """Gives `cls` an attribute, in lower case, for each key that it has none for."""

    def attribute(key: int) -> property:
        return property(lambda self: getattr(self, method)(key))

    for name, key in keys._items():
        if not hasattr(cls, name.lower()) and name.lower() not in cls.__annotations__:
            setattr(cls, name.lower(), attribute(key))


class _Inherited:
    """Reads a property of a base class, unless the object has an attribute of that name."""

    def __init__(self, original: Any) -> None:
        self._original = original

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self._original.__get__(instance, owner)


def leave_free(cls: type, *names: str) -> None:
    """Lets programs set attributes whose names are unused in PyOpenCL, but not in Wherry."""
    for name in names:
        setattr(cls, name, _Inherited(getattr(cls, name)))


@contextmanager
def created(kind: str, function: str, *arguments: Any) -> Iterator[int]:
    """A new handle, whose reference lasts for the block. `kind` completes "clRelease"."""
    handle = _opencl.create(function, *arguments)
    try:
        yield handle
    finally:
        _opencl.call(f"clRelease{kind}", handle)


class Wrapper:
    """An OpenCL object, which equals any other for the same handle."""

    __slots__ = ()

    @property
    def _identity(self) -> int:
        return int(self.int_ptr)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Wrapper) and self._identity == other._identity

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return self._identity

    def __repr__(self) -> str:
        return f"<pyopencl.{type(self).__name__} at {self._identity:#x}>"

    def __reduce__(self) -> NoReturn:
        """Its handle would mean nothing in another process, and a copy would release it twice."""
        raise TypeError(f"cannot pickle or copy a pyopencl.{type(self).__name__}")

    def _hand_over(self, kind: str, retain: bool) -> None:
        """Ends from_int_ptr, which without `retain` takes over its caller's reference."""
        if not retain:
            _opencl.call(f"clRelease{kind}", self._identity)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


class Reference:
    """Owns one reference to a handle that Wherry has no object for."""

    def __init__(self, kind: str, handle: int, retain: bool = False) -> None:
        if retain:
            _opencl.call(f"clRetain{kind}", handle)
        self._kind, self.handle = kind, handle

    def __del__(self, library: Any = _opencl) -> None:
        if hasattr(self, "handle") and not library.is_closing():
            library.call(f"clRelease{self._kind}", self.handle)
