"""Compile kernels at run time, move data and launch work, on a GPU or on the CPU."""

from . import _array_exchange, _array_functions, _array_kernels, _array_math, _process, gl, random
from ._array import Array
from ._array_exchange import *  # noqa: F403
from ._array_functions import *  # noqa: F403
from ._array_kernels import *  # noqa: F403
from ._array_math import *  # noqa: F403
from ._core import (
    BACKENDS,
    VERSION,
    Buffer,
    Context,
    Device,
    Event,
    Graph,
    Kernel,
    Local,
    MemoryInfo,
    Module,
    Parameter,
    Stream,
    compile,
    device_count,
    find_device,
)
from ._devices import devices
from ._group import Group
from ._install import install
from ._memory import Region, download, pinned_empty, upload
from ._pipeline import In, InOut, Out, Pipeline
from ._texture import Image, Surface, Texture
from .errors import (
    ArgumentError,
    CancelledError,
    CompileError,
    DriverError,
    Error,
    FaultError,
    InvalidValueError,
    LaunchError,
    LogicError,
    NotFoundError,
    NotReadyError,
    OutOfMemoryError,
    RangeError,
    ResourceError,
    StateError,
    UnavailableError,
    UnsupportedError,
)

__version__ = VERSION

__all__ = [
    "BACKENDS",
    "ArgumentError",
    "Array",
    "Buffer",
    "CancelledError",
    "CompileError",
    "Context",
    "Device",
    "DriverError",
    "Error",
    "Event",
    "FaultError",
    "Graph",
    "Group",
    "Image",
    "In",
    "InOut",
    "InvalidValueError",
    "Kernel",
    "LaunchError",
    "Local",
    "LogicError",
    "MemoryInfo",
    "Module",
    "NotFoundError",
    "NotReadyError",
    "Out",
    "OutOfMemoryError",
    "Parameter",
    "Pipeline",
    "RangeError",
    "Region",
    "ResourceError",
    "StateError",
    "Stream",
    "Surface",
    "Texture",
    "UnavailableError",
    "UnsupportedError",
    "compile",
    "device_count",
    "devices",
    "download",
    "find_device",
    "gl",
    "install",
    "pinned_empty",
    "random",
    "upload",
]
__all__ += _array_exchange.__all__
__all__ += _array_functions.__all__
__all__ += _array_kernels.__all__
__all__ += _array_math.__all__

_process.start()
