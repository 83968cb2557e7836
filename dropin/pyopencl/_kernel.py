"""Kernels. Calling one and setting its arguments are in C."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

import wherry
from wherry import _opencl

from . import _errors
from ._constants import status_code
from ._context import Context
from ._dtypes import DtypedArgument, VectorArg
from ._info import Wrapper, ask, created, expose, pack, words
from ._info_keys import kernel_arg_info, kernel_info, kernel_sub_group_info, kernel_work_group_info
from ._platform import Device
from ._program import Program

_KINDS = {"i": "signed", "u": "unsigned", "f": "float"}
_MOST_DIMENSIONS = 3

Cast = Callable[[Any], Any]


class LocalMemory(_opencl.Argument):
    __slots__ = ("size",)

    def __init__(self, size: int) -> None:
        self._stand_for_local(size)
        self.size = size


def _cast_for(dtype: Any, parameter: wherry.Parameter) -> Cast | None:
    """None where the launch converts to that type anyway."""
    if dtype is None:
        return None
    dtype = np.dtype(dtype)
    if (_KINDS.get(dtype.kind), dtype.itemsize) == (parameter.kind, parameter.size):
        return None
    if dtype.kind != "V":
        return dtype.type  # type: ignore[no-any-return]
    return lambda value: np.array(value, dtype) if isinstance(value, tuple) else value


def _adapter(name: str, types: Sequence[Any], casts: Sequence[Cast | None]) -> Callable[..., Any]:
    """Takes arrays apart, and gives numbers their types."""

    def adapt(*given: Any) -> list[Any]:
        if len(given) != len(types):
            raise TypeError(f"kernel {name} takes {len(types)} arguments, not {len(given)}")
        values: list[Any] = []
        for kind, value in zip(types, given, strict=True):
            if not isinstance(kind, VectorArg):
                values.append(value)
            elif kind.with_offset:
                values += (None, 0) if value is None else (value.base_data, value.offset)
            else:
                values.append(None if value is None else value.data)
        return [cast(value) if cast else value for cast, value in zip(casts, values, strict=True)]

    return adapt


class Kernel(Wrapper, _opencl.Kernel):
    program: Program

    def __init__(self, program: Program, name: str) -> None:
        self._bind(program, program._kernel_named(name))

    @staticmethod
    def from_int_ptr(int_ptr_value: int, retain: bool = True) -> Kernel:
        program = Program.from_int_ptr(ask("clGetKernelInfo", int_ptr_value, kernel_info.PROGRAM))
        kernel = Kernel(program, ask("clGetKernelInfo", int_ptr_value, kernel_info.FUNCTION_NAME))
        if not retain:
            _opencl.call("clReleaseKernel", int_ptr_value)
        return kernel

    def clone(self) -> Kernel:
        twin = Kernel.__new__(Kernel)
        twin._bind(self.program, self._kernel)
        twin._adapt = self._adapt
        twin._copy_args(self)
        return twin

    @property
    def context(self) -> Context:
        return self.program._context

    def set_arg_types(self, arg_types: Iterable[Any]) -> None:
        """Takes a dtype for each number, and None or a VectorArg for each other argument."""
        types, parameters = list(arg_types), self._kernel.parameters or ()
        dtypes: list[Any] = []
        for kind in types:
            if isinstance(kind, VectorArg):
                dtypes += [None, np.int64] if kind.with_offset else [None]
            else:
                dtypes.append(kind.dtype if isinstance(kind, DtypedArgument) else kind)
        name = self._kernel.name
        if len(dtypes) != len(parameters):
            raise TypeError(f"kernel {name} takes {len(parameters)} arguments, not {len(dtypes)}")
        casts = list(map(_cast_for, dtypes, parameters))
        has_work = any(casts) or any(isinstance(kind, VectorArg) for kind in types)
        self._adapt = _adapter(name, types, casts) if has_work else None

    def set_scalar_arg_dtypes(self, arg_dtypes: Iterable[Any]) -> None:
        self.set_arg_types(arg_dtypes)

    def get_info(self, param: int) -> Any:
        if param == kernel_info.PROGRAM:
            return self.program
        return ask("clGetKernelInfo", self.int_ptr, param)

    def get_work_group_info(self, param: int, device: Device | None) -> Any:
        asking = "clGetKernelWorkGroupInfo"
        if param != kernel_work_group_info.LOCAL_MEM_SIZE:
            return ask(asking, self.int_ptr, device and device.int_ptr, param)
        # It counts the local arguments, and the shared cl_kernel has those of the last launch.
        with self._created_in(self.program) as handle:
            for index in range(self.num_args):
                if isinstance(local := self._get_arg(index), LocalMemory):
                    _opencl.call("clSetKernelArg", handle, index, local.size, None)
            return ask(asking, handle, device and device.int_ptr, param)

    def _created_in(self, program: Program) -> AbstractContextManager[int]:
        name = self._kernel.name.encode() + b"\0"
        return created("Kernel", "clCreateKernel", program.int_ptr, name)

    def get_arg_info(self, arg_index: int, param: int) -> Any:
        try:
            return ask("clGetKernelArgInfo", self.int_ptr, arg_index, param)
        except _errors.Error as error:
            if error.code != status_code.KERNEL_ARG_INFO_NOT_AVAILABLE or not self.program._source:
                raise
        # The cache's binary has lost what the source said.
        with self._created_in(self.program._described_twin()) as handle:
            return ask("clGetKernelArgInfo", handle, arg_index, param)

    def _padded(self, index: int, numbers: NDArray[Any]) -> NDArray[Any] | bytes:
        """Three numbers with a fourth, if the parameter is a vector of three."""
        if not re.fullmatch(r"[a-z]+3", self.get_arg_info(index, kernel_arg_info.TYPE_NAME)):
            return numbers
        return numbers.tobytes() + bytes(numbers.itemsize)

    def get_sub_group_info(self, device: Device, param: int, input_value: Any = None) -> Any:
        self.context._require((2, 1), "clGetKernelSubGroupInfo")
        given = pack([] if input_value is None else np.atleast_1d(input_value).tolist())
        is_shape = param == kernel_sub_group_info.LOCAL_SIZE_FOR_SUB_GROUP_COUNT
        answer = np.zeros(_MOST_DIMENSIONS if is_shape else 1, np.uint64)
        asking = "clGetKernelSubGroupInfo", self.int_ptr, device.int_ptr, param
        _opencl.call(*asking, len(given or b""), given, answer.nbytes, answer, None)
        return words(answer.tobytes()) if is_shape else int(answer[0])

    def capture_call(self, output_file: str | IO[str], *args: Any, **kwargs: Any) -> None:
        """Writes a program that repeats this call, instead of making it."""
        from ._capture import write_call

        write_call(self, output_file, *args, **kwargs)


expose(Kernel, kernel_info)
_opencl.connect(kernel_class=Kernel)
