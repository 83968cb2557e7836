"""PyOpenCL's exceptions and warnings."""

from __future__ import annotations

import builtins
from typing import Any

import wherry
from wherry import _opencl

from ._constants import status_code


class _ErrorRecord:
    def __init__(self, msg: str, code: int, routine: str) -> None:
        self._msg, self._code, self._routine = msg, code, routine

    def code(self) -> int:
        return self._code

    def routine(self) -> str:
        return self._routine

    def what(self) -> str:
        return self._msg

    def __str__(self) -> str:
        name = status_code.to_string(self._code, "<unknown error %d>")
        return f"{self._routine} failed: {name}" + (f" - {self._msg}" if self._msg else "")

    def __repr__(self) -> str:
        return repr(str(self))


class Error(wherry.Error):
    """Holds an _ErrorRecord, or a plain message where a program raises one itself."""

    @property
    def what(self) -> Any:
        return self.args[0]

    @property
    def code(self) -> int:
        return int(self.what.code())

    @property
    def routine(self) -> str:
        return str(self.what.routine())


class LogicError(Error):
    pass


class MemoryError(Error):
    pass


class RuntimeError(Error):
    pass


class ArgumentError(LogicError, TypeError):
    """PyOpenCL raises either of these for an argument of the wrong kind."""


class InvalidValueError(LogicError, ValueError):
    """PyOpenCL raises either of these for an argument with a wrong value."""


class CompilerWarning(UserWarning):
    pass


class CommandQueueUsedAfterExit(UserWarning):
    pass


class RepeatedKernelRetrieval(UserWarning):
    """Never given: looking a kernel up again costs next to nothing."""


_BUILDING = ("clBuildProgram", "clCompileProgram", "clLinkProgram")

_CODES: tuple[tuple[type[BaseException], int], ...] = (
    (wherry.UnavailableError, status_code.PLATFORM_NOT_FOUND_KHR),
    (wherry.CompileError, status_code.BUILD_PROGRAM_FAILURE),
    (builtins.MemoryError, status_code.MEM_OBJECT_ALLOCATION_FAILURE),
    (wherry.StateError, status_code.INVALID_OPERATION),
    (wherry.UnsupportedError, status_code.INVALID_OPERATION),
    (wherry.DriverError, status_code.OUT_OF_RESOURCES),
    (BaseException, status_code.INVALID_VALUE),
)


def refusal(routine: str, code: int, message: str = "", kind: type[Error] | None = None) -> Error:
    """The exception for one of OpenCL's error codes."""
    if code == status_code.MEM_OBJECT_ALLOCATION_FAILURE:
        kind = MemoryError
    elif code > status_code.INVALID_VALUE or routine in _BUILDING:
        kind = RuntimeError
    if code == status_code.PROFILING_INFO_NOT_AVAILABLE and not message:
        message = "the queue needs the property PROFILING_ENABLE, and the command must have ended"
    error = (kind or LogicError)(_ErrorRecord(message, code, routine))
    error.native_code = code
    return error


def invalid(routine: str, message: str) -> Error:
    return refusal(routine, status_code.INVALID_VALUE, message, InvalidValueError)


def translate(error: wherry.Error, routine: str) -> Error:
    """PyOpenCL's exception for one of Wherry's."""
    if isinstance(error, Error):
        return error
    code = error.native_code or next(code for kind, code in _CODES if isinstance(error, kind))
    if isinstance(error, TypeError):
        if not error.native_code and routine in ("clSetKernelArg", "clEnqueueNDRangeKernel"):
            code = status_code.INVALID_KERNEL_ARGS
        return refusal(routine, code, str(error), ArgumentError)
    is_value = isinstance(error, (ValueError, OverflowError))
    return refusal(routine, code, str(error), InvalidValueError if is_value else None)


_opencl.connect(translate=translate, refusal=refusal, used_after_exit=CommandQueueUsedAfterExit)
