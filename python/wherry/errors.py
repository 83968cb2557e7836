"""The exceptions. Each is an `Error`, and also the built-in exception that says the same."""


class Error(Exception):
    """Any failure that Wherry reports."""

    native_code: int = 0
    """The driver's own code (a CUresult on CUDA), or 0 if the driver had no part."""


class LogicError(Error):
    """A mistake in the program, rather than a state of the machine."""


class InvalidValueError(LogicError, ValueError):
    """An argument has an invalid value."""


class ArgumentError(LogicError, TypeError):
    """Arguments are of the wrong kind or number."""


class RangeError(LogicError, OverflowError):
    """A number does not fit its destination."""


class StateError(LogicError):
    """The object's state does not allow this: it was freed, say, or is capturing."""


class NotFoundError(LogicError, LookupError):
    """Nothing has that name."""


class UnsupportedError(LogicError, NotImplementedError):
    """The device cannot do this."""


class OutOfMemoryError(Error, MemoryError):
    """Device, pinned or host memory ran out, even after the pools were emptied."""


class CompileError(Error):
    """The source does not compile. The message holds the compiler's log."""

    def __init__(
        self,
        msg: str,
        command_line: list[str] | None = None,
        stdout: str | None = None,
        stderr: str | None = None,
    ) -> None:
        super().__init__(msg)
        self.msg = msg
        self.command_line = command_line or []
        self.stdout = stdout or ""
        self.stderr = msg if stderr is None else stderr


class LaunchError(Error):
    """A kernel could not start, or did not finish."""


class ResourceError(LaunchError, LogicError):
    """The launch needs more threads, registers or shared memory than the device has."""


class FaultError(LaunchError, LogicError):
    """A kernel faulted. The next call that waits for the device reports it."""


class DriverError(Error, RuntimeError):
    """The driver or the operating system failed."""


class UnavailableError(DriverError):
    """A driver, device or compiler is not installed."""


class NotReadyError(DriverError):
    """The work has not finished."""


class CancelledError(Error):
    """A progress function stopped the work."""


_BY_STATUS: dict[str, type[Error]] = {
    "WH_ERROR_VALUE": InvalidValueError,
    "WH_ERROR_TYPE": ArgumentError,
    "WH_ERROR_RANGE": RangeError,
    "WH_ERROR_STATE": StateError,
    "WH_ERROR_NOT_FOUND": NotFoundError,
    "WH_ERROR_NOT_READY": NotReadyError,
    "WH_ERROR_MEMORY": OutOfMemoryError,
    "WH_ERROR_UNSUPPORTED": UnsupportedError,
    "WH_ERROR_UNAVAILABLE": UnavailableError,
    "WH_ERROR_COMPILE": CompileError,
    "WH_ERROR_LAUNCH": ResourceError,
    "WH_ERROR_FAULT": FaultError,
    "WH_ERROR_SYSTEM": DriverError,
    "WH_ERROR_CANCELLED": CancelledError,
}
