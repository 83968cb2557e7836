"""Kernels. Their plain and prepared calls are in C."""

from __future__ import annotations

import functools
import numbers
import re
import struct
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

import wherry
from wherry import _core

from ._constants import function_attribute, shared_config
from ._device_memory import mem_alloc_like


class ArgumentHandler(_core.ArgumentHandler):
    """A host array that stands for device memory during a call."""

    def __init__(self, array: object) -> None:
        self.array = array
        self.dev_alloc: _core.DeviceAllocation | None = None

    def get_device_alloc(self) -> _core.DeviceAllocation:
        if self.dev_alloc is None:
            self.dev_alloc = mem_alloc_like(self.array)
        return self.dev_alloc

    def pre_call(self, stream: wherry.Stream | None) -> None:
        pass

    def post_call(self, stream: wherry.Stream | None) -> None:
        pass


class In(ArgumentHandler):
    def pre_call(self, stream: wherry.Stream | None) -> None:
        _core.memcpy_htod(self.get_device_alloc(), self.array, stream)


class Out(ArgumentHandler):
    def post_call(self, stream: wherry.Stream | None) -> None:
        _core.memcpy_dtoh(self.array, self.get_device_alloc(), stream)


class InOut(In, Out):
    pass


def _declared_types(arg_types: Iterable[Any]) -> Iterator[np.dtype[Any] | None]:
    """A dtype for each argument of a prepared call, or None for pointers and raw bytes."""
    for entry in arg_types:
        if not isinstance(entry, str):
            yield None if entry is None else np.dtype(entry)
            continue
        for count, code in re.findall(r"(\d*)([^\s@=<])", entry):
            if code not in "xcbB?hHiIlLqQnNefdFDsP":
                raise wherry.InvalidValueError(f"{code!r} in {entry!r} is not a type character")
            repeats = {"x": 0, "s": 1}.get(code, int(count or 1))
            dtype = None if code in "csPx" else np.dtype({"n": "p", "N": "P"}.get(code, code))
            yield from [dtype] * repeats


def _type_characters(entry: Any) -> str:
    if entry is None or isinstance(entry, str):
        return "P" if entry is None else entry
    dtype: np.dtype[Any] = np.dtype(entry)
    return f"{dtype.itemsize}s" if dtype.kind == "V" else dtype.char


_NUMBERS_BY_KIND: dict[str, Any] = {
    **dict.fromkeys("biu", numbers.Integral),
    "f": numbers.Real,
    "c": numbers.Complex,
}


def _as_declared(dtype: np.dtype[Any], value: Any) -> object:
    if not isinstance(value, numbers.Number):
        return value
    if not isinstance(value, _NUMBERS_BY_KIND[dtype.kind]):
        raise wherry.ArgumentError(f"{value!r} is not of the prepared type {dtype}")
    if dtype.kind in "iu" and getattr(value, "itemsize", 0) != dtype.itemsize:
        limits = np.iinfo(dtype)
        if not limits.min <= int(value) <= limits.max:
            raise wherry.RangeError(f"{value} does not fit the prepared type {dtype}")
    return np.asarray(value).astype(dtype)


def _with_sign_of(parameter: wherry.Parameter, dtype: np.dtype[Any]) -> Callable[[Any], object]:
    """A number that only the prepared type can hold passes its bits, as a NumPy integer does."""
    half = 1 << 8 * parameter.size - 1
    least, end = (-half, 0) if dtype.kind == "i" else (half, 2 * half)
    return lambda value: dtype.type(value) if type(value) is int and least <= value < end else value


def _converter(
    dtype: np.dtype[Any] | None, parameter: wherry.Parameter | None
) -> Callable[[Any], object] | None:
    """Prepared types count only where the signature leaves a type open, or has the other sign."""
    if dtype is None or dtype.kind not in _NUMBERS_BY_KIND:
        return None
    if parameter is None or parameter.kind in ("unknown", "struct"):
        return functools.partial(_as_declared, dtype)
    signs_differ = (dtype.kind, parameter.kind) in (("i", "unsigned"), ("u", "signed"))
    if signs_differ and dtype.itemsize == parameter.size:
        return _with_sign_of(parameter, dtype)
    return None


class _Attribute:
    """A function_attribute, read as an attribute of the function."""

    def __init__(self, attribute: function_attribute) -> None:
        self._attribute = attribute

    def __get__(self, function: Function | None, owner: type) -> Any:
        return self if function is None else function.get_attribute(self._attribute)


class Function(_core.Function):
    """A __global__ function: `function(*args, block=(x, y, z), grid=(x, y), stream=None)`."""

    module: wherry.Module
    arg_format: str  # once prepared: the types, in the notation of the struct module
    texrefs: Iterable[object] = ()
    _set_arguments: tuple[object, ...] | None = None
    _argument_block = b""

    shared_size_bytes = smem = _Attribute(function_attribute.SHARED_SIZE_BYTES)
    const_size_bytes = _Attribute(function_attribute.CONST_SIZE_BYTES)
    local_size_bytes = lmem = _Attribute(function_attribute.LOCAL_SIZE_BYTES)
    num_regs = _Attribute(function_attribute.NUM_REGS)
    ptx_version = _Attribute(function_attribute.PTX_VERSION)
    binary_version = _Attribute(function_attribute.BINARY_VERSION)
    cache_mode_ca = _Attribute(function_attribute.CACHE_MODE_CA)
    max_dynamic_shared_size_bytes = _Attribute(function_attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES)
    preferred_shared_memory_carveout = _Attribute(
        function_attribute.PREFERRED_SHARED_MEMORY_CARVEOUT
    )

    def get_attribute(self, attr: int) -> int:
        return _core.native_get(self, _core.NATIVE_KERNEL_ATTRIBUTE, attr)

    def set_attribute(self, attr: int, value: int) -> None:
        _core.native_set(self, _core.NATIVE_KERNEL_ATTRIBUTE, attr, value)

    def set_cache_config(self, fc: int) -> None:
        _core.native_set(self, _core.NATIVE_CACHE_CONFIG, 0, fc)

    def set_shared_config(self, sc: int) -> None:
        """Has no effect: every device that CUDA 12 supports has a fixed bank size."""
        shared_config(sc)

    def _time(self, stream: wherry.Stream | None, run: Callable[[], object]) -> Callable[[], float]:
        start = wherry.Event(self.context).record(stream)
        run()
        end = wherry.Event(self.context).record(stream)
        return lambda: end.synchronize().milliseconds_since(start) / 1000

    def _call_with_extras(
        self,
        *args: object,
        stream: wherry.Stream | None = None,
        time_kernel: bool = False,
        **shape: Any,
    ) -> float | None:
        """The C call hands over those with argument handlers or `time_kernel`."""
        handlers = [arg for arg in args if isinstance(arg, ArgumentHandler)]
        values = [a.get_device_alloc() if isinstance(a, ArgumentHandler) else a for a in args]
        launch = functools.partial(_core.Function.__call__, self, *values, stream=stream, **shape)
        for handler in handlers:
            handler.pre_call(stream)
        seconds = self._time(stream, launch)() if time_kernel else launch()
        for handler in handlers:
            handler.post_call(stream)
        return seconds

    def prepare(
        self,
        arg_types: Iterable[Any],
        *older: Any,
        block: Iterable[int] | None = None,
        shared: int | None = None,
        texrefs: Iterable[object] = (),
    ) -> Function:
        """Readies the prepared calls. Releases have differed in the order of the other options."""
        for option in older:
            if isinstance(option, numbers.Integral):
                shared = int(option)
            elif option and isinstance(option[0], numbers.Real):
                block = option
            elif option:
                texrefs = option

        entries = [arg_types] if isinstance(arg_types, str) else list(arg_types)
        types = list(_declared_types(entries))
        known = self.parameters
        if known is not None and len(known) != len(types):
            raise wherry.ArgumentError(
                f"kernel {self.name} takes {len(known)} arguments, but {len(types)} are prepared"
            )
        converters = tuple(map(_converter, types, known or [None] * len(types)))
        if block is not None:
            self.set_block_shape(*block)
        if shared is not None:
            self.set_shared_size(shared)
        self.texrefs = list(texrefs)
        self.arg_format = "".join(map(_type_characters, entries))
        self._converters = converters if any(converters) else None
        return self

    def prepared_timed_call(
        self, grid: Any, *args: object, shared_size: int | None = None
    ) -> Callable[[], float]:
        """Returns a function that waits for the kernel and gives its time in seconds."""
        return self._time(None, lambda: self.prepared_call(grid, *args, shared_size=shared_size))

    # The oldest interface sets the arguments first, whole or by offset, and then launches.

    def param_set(self, *args: object) -> None:
        self._set_arguments = args

    def param_set_size(self, size: int) -> None:
        self._argument_block = self._argument_block[:size].ljust(size, b"\0")

    def param_setv(self, offset: int, buffer: Any) -> None:
        data = bytes(memoryview(buffer))
        block = self._argument_block.ljust(offset, b"\0")
        self._argument_block = block[:offset] + data + block[offset + len(data) :]
        self._set_arguments = None

    def param_seti(self, offset: int, value: int) -> None:
        self.param_setv(offset, struct.pack("i" if value < 0 else "I", value))

    def param_setf(self, offset: int, value: float) -> None:
        self.param_setv(offset, struct.pack("f", value))

    def param_set_texref(self, texref: object) -> None:
        self.texrefs = [*self.texrefs, texref]

    def launch_grid_async(self, width: int, height: int, stream: wherry.Stream | None) -> None:
        args = self._set_arguments
        if args is None:
            block = self._argument_block
            args = tuple(block[p.offset : p.offset + p.size] for p in self.parameters or ())
        self(*args, grid=(width, height), stream=stream)

    def launch_grid(self, width: int, height: int) -> None:
        self.launch_grid_async(width, height, None)

    def launch(self) -> None:
        self.launch_grid(1, 1)


for _each in function_attribute:
    setattr(Function, _each.name, _Attribute(_each))
