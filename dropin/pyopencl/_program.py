"""Programs. Source is built through Wherry's cache; the other kinds are OpenCL's own."""

from __future__ import annotations

import os
import re
import shlex
import warnings
import weakref
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import wherry
from wherry import _opencl

from . import _errors
from ._constants import status_code
from ._context import Context
from ._info import Reference, Wrapper, ask, expose, pack
from ._info_keys import program_build_info, program_info
from ._platform import Device

if TYPE_CHECKING:
    from ._kernel import Kernel

Options = str | bytes | Iterable[str | bytes] | None

_SPIRV_MAGIC = b"\x03\x02\x23\x07"
_ARGUMENT_INFO = "-cl-kernel-arg-info"
_built: weakref.WeakValueDictionary[int, Program] = weakref.WeakValueDictionary()


def is_spirv(s: object) -> bool:
    return isinstance(s, bytes) and s[:4] in (_SPIRV_MAGIC, _SPIRV_MAGIC[::-1])


def _find_pyopencl_include_path() -> str:
    return os.path.join(os.path.dirname(os.path.abspath(__file__)), "cl")


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() not in ("", "0", "n", "no", "f", "false", "off")


def compiler_output(text: str) -> None:
    if not _is_set("PYOPENCL_COMPILER_OUTPUT"):
        text = "The compiler had something to say. Set PYOPENCL_COMPILER_OUTPUT=1 to see it."
    warnings.warn(text, _errors.CompilerWarning, stacklevel=3)


def enable_debugging(platform_or_context: Any) -> None:
    platform = platform_or_context
    if isinstance(platform, Context):
        platform = platform.devices[0].platform
    warnings.warn(f"to debug on {platform.name}, set PYOPENCL_BUILD_OPTIONS=-g", stacklevel=2)


def _join(options: Options) -> str:
    """A list's items go to the driver as they are, and one string is read as a shell reads it."""
    if not isinstance(options, (str, bytes)):
        return " ".join(map(os.fsdecode, options or ()))
    try:
        words = shlex.split(os.fsdecode(options))
    except ValueError as error:
        raise _errors.invalid("reading options", f"{error} in {options!r}") from None
    return " ".join(map(_quote, words))


def _quote(word: str) -> str:
    """Keeps a folder or a macro's value with spaces in it as one word for the driver."""
    found = re.fullmatch(r'(-I|(?:-D)?\w+=|(?!-))([^"\s]+\s[^"]*)', word)
    return f'{found[1]}"{found[2]}"' if found else word


def _split(line: str) -> list[str]:
    """Quotes stay for the driver, except round a folder, which the cache must look into."""
    words = re.findall(r"""(?:\\.|"(?:\\.|[^"])*"|\S)+""", line)
    return [
        word.replace('"', "") if before == "-I" or word.startswith("-I") else word
        for before, word in zip(["", *words], words, strict=False)
    ]


def _device_list(devices: Sequence[Device] | None) -> tuple[int, bytes | None]:
    return len(devices or ()), pack(device.int_ptr for device in devices or ())


def _addresses(strings: Sequence[bytes]) -> bytes | None:
    return pack(_opencl.locate(string, False)[0] for string in strings)


def _c_string(text: str) -> bytes:
    return text.encode(errors="surrogateescape") + b"\0"


class Program(Wrapper, _opencl.Program):
    """Takes `context, source`, `context, spirv`, or `context, devices, binaries`."""

    _source: str | None = None
    _native: Reference | None = None
    _module: wherry.Module | None = None
    _twin: Program | None = None
    _options = ""

    def __init__(
        self, context: Context, source: Any, binaries: Sequence[Any] | None = None
    ) -> None:
        if not isinstance(context, Context):
            raise TypeError(f"expected a Context, not {type(context).__name__}")
        self._context = context
        if binaries is not None:
            self._load(list(source), [bytes(binary) for binary in binaries])
        elif is_spirv(source):
            context._require((2, 1), "clCreateProgramWithIL")
            self._create("clCreateProgramWithIL", source, len(source))
        elif isinstance(source, (str, bytes)):
            self._source = source if isinstance(source, str) else source.decode(errors="replace")
        else:
            raise TypeError(f"expected source or SPIR-V, not {type(source).__name__}")

    def _create(self, function: str, *arguments: Any) -> Reference:
        handle = _opencl.create(function, self._context.int_ptr, *arguments)
        self._native = Reference("Program", handle)
        return self._native

    def _load(self, devices: list[Device], binaries: list[bytes]) -> None:
        if len(devices) != len(binaries):
            raise _errors.invalid("clCreateProgramWithBinary", "each device needs one binary")
        images = pack(map(len, binaries)), _addresses(binaries)
        self._create("clCreateProgramWithBinary", *_device_list(devices), *images, None)

    def _native_handle(self) -> int:
        """OpenCL's own program for the source, rather than the one that came from the cache."""
        if self._native:
            return self._native.handle
        source = _c_string(self._source or "")
        return self._create("clCreateProgramWithSource", 1, _addresses([source]), None).handle

    @staticmethod
    def _around(reference: Reference) -> Program:
        program = Program.__new__(Program)
        program._native = reference
        program._context = ask("clGetProgramInfo", reference.handle, program_info.CONTEXT)
        return program

    @staticmethod
    def from_int_ptr(int_ptr_value: int, retain: bool = True) -> Program:
        reference = Reference("Program", int_ptr_value, retain)
        known = _built.get(int_ptr_value)
        return known if known and known.int_ptr == int_ptr_value else Program._around(reference)

    @property
    def int_ptr(self) -> int:
        return _opencl.module_handle(self._module) if self._module else self._native_handle()

    def _get_prg(self) -> Program:
        return self

    def _full_options(self, options: Options) -> str:
        line = f"{_join(options)} {os.environ.get('PYOPENCL_BUILD_OPTIONS', '')}".strip()
        if "include" in (self._source or ""):
            folder = _find_pyopencl_include_path()
            line += f' -I "{folder}"' if " " in folder else f" -I {folder}"
        return line.strip()

    def build(
        self,
        options: Options = None,
        devices: Sequence[Device] | None = None,
        cache_dir: str | None = None,
    ) -> Program:
        self._module, self._twin, self._options = None, None, self._full_options(options)
        if self._source is None or (devices and set(devices) != set(self._context.devices)):
            self._run_compiler("clBuildProgram", devices, self._options_that_describe())
            return self
        try:
            module = wherry.Module(
                self._source.rstrip("\0"),
                self._context,
                options=_split(self._options),
                name="kernel.cl",
                cache=not _is_set("PYOPENCL_NO_CACHE"),
                cache_dir=cache_dir or self._context.cache_dir,
            )
        except wherry.Error as error:
            self._failure = str(error)
            raise _errors.translate(error, "clBuildProgram") from None
        self._take(module)
        if module.log:
            compiler_output(module.log)
        return self

    def _options_that_describe(self) -> str:
        """Asked to keep parameters, NVIDIA's compiler writes bad PTX for a kernel that has none."""
        if self._source is None or (
            self._context.devices[0].platform.name == "NVIDIA CUDA"
            and re.search(r"\(\s*(void\s*)?\)\s*\{", self._source)
        ):
            return self._options
        return f"{self._options} {_ARGUMENT_INFO}"

    def _described_twin(self) -> Program:
        """The source built anew, to tell its parameters. For the above, each kernel gets some."""
        if self._twin is None:
            bare = [kernel.function_name for kernel in self.all_kernels() if not kernel.num_args]
            head = "".join(f"#define {name}(none) {name}(int wherry_unused)\n" for name in bare)
            twin = Program(self._context, f"{head}{self._source}")
            twin._run_compiler("clBuildProgram", None, f"{self._options} {_ARGUMENT_INFO}")
            self._twin = twin
        return self._twin

    def _take(self, module: wherry.Module) -> wherry.Module:
        self._module = module
        _built[self.int_ptr] = self
        return module

    def _run_compiler(
        self, function: str, devices: Sequence[Device] | None, line: str, *headers: Any
    ) -> None:
        handle = self._native_handle()
        try:
            _opencl.call(function, handle, *_device_list(devices), _c_string(line), *headers, 0, 0)
        except _errors.Error as error:
            logs = (
                ask("clGetProgramBuildInfo", handle, device.int_ptr, program_build_info.LOG)
                for device in devices or ask("clGetProgramInfo", handle, program_info.DEVICES)
            )
            raise _errors.refusal(function, error.code, "\n".join(logs)) from None

    def compile(
        self,
        options: Options = None,
        devices: Sequence[Device] | None = None,
        headers: Iterable[tuple[str, Program]] | None = None,
    ) -> Program:
        headers = list(headers or ())
        names = [_c_string(name) for name, _ in headers]
        handles = pack(header._native_handle() for _, header in headers)
        self._module, self._options = None, self._full_options(options)
        line = self._options_that_describe()
        self._run_compiler(
            "clCompileProgram", devices, line, len(names), handles, _addresses(names)
        )
        return self

    def set_specialization_constant(self, spec_id: int, buffer: Any) -> None:
        self._context._require((2, 2), "clSetProgramSpecializationConstant")
        value = memoryview(buffer).tobytes()
        _opencl.call("clSetProgramSpecializationConstant", self.int_ptr, spec_id, len(value), value)

    def get_info(self, param: int) -> Any:
        if param == program_info.SOURCE and self._source is not None:
            return self._source
        if param != program_info.BINARIES:
            return ask("clGetProgramInfo", self.int_ptr, param)
        binaries = [np.zeros(size, np.uint8) for size in self.binary_sizes]
        places = np.array([binary.ctypes.data for binary in binaries], np.uint64)
        _opencl.call("clGetProgramInfo", self.int_ptr, param, places.nbytes, places, None)
        return [binary.tobytes() for binary in binaries]

    def get_build_info(self, device: Device, param: int) -> Any:
        if self._source is not None and param == program_build_info.OPTIONS:
            return self._options
        if param == program_build_info.LOG and self._module and self._module.log:
            return self._module.log
        if not self._module and "_failure" in vars(self):
            answers = {program_build_info.LOG: self._failure, program_build_info.STATUS: -2}
            if param in answers:
                return answers[param]
        return ask("clGetProgramBuildInfo", self.int_ptr, device.int_ptr, param)

    def _kernel_named(self, name: str) -> wherry.Kernel:
        if not self._module and not self._native:
            message = "the program is not built"
            raise _errors.refusal("clCreateKernel", status_code.INVALID_PROGRAM_EXECUTABLE, message)
        module = self._module or self._take(_opencl.adopt_module(self._context, self.int_ptr))
        try:
            return module.kernel(name)
        except wherry.Error as error:
            raise _errors.translate(error, "clCreateKernel") from None

    def _find_kernel(self, name: str) -> wherry.Kernel:
        """For an attribute that is nothing else."""
        if name.startswith("__") and name.endswith("__"):
            raise AttributeError(name)
        try:
            return self._kernel_named(name)
        except _errors.LogicError as error:
            raise AttributeError(f"{name!r} is no attribute or kernel: {error}") from None

    def all_kernels(self) -> list[Kernel]:
        from ._kernel import Kernel

        names = self.kernel_names.split(";") if self.num_kernels else []
        return [Kernel(self, name) for name in names]


expose(Program, program_info)


def link_program(
    context: Context,
    programs: Iterable[Program],
    options: Options = None,
    devices: Sequence[Device] | None = None,
) -> Program:
    programs = list(programs)
    inputs = len(programs), pack(program._native_handle() for program in programs)
    arguments = *_device_list(devices), _c_string(_join(options)), *inputs, None, None
    handle = _opencl.create("clLinkProgram", context.int_ptr, *arguments)
    return Program._around(Reference("Program", handle))


def create_program_with_built_in_kernels(
    context: Context, devices: Sequence[Device], kernel_names: str | Iterable[str]
) -> Program:
    names = _c_string(kernel_names if isinstance(kernel_names, str) else ";".join(kernel_names))
    arguments = context.int_ptr, *_device_list(devices), names
    handle = _opencl.create("clCreateProgramWithBuiltInKernels", *arguments)
    return Program._around(Reference("Program", handle))
