"""PyOpenCL keeps its classes here, and programs name some of them so."""

from typing import Any

import pyopencl

from ._errors import _ErrorRecord
from ._info import NameVersion
from ._pools import PooledBuffer, PooledSVM
from ._program import Program as _Program

__all__ = ["NameVersion", "PooledBuffer", "PooledSVM", "_ErrorRecord", "_Program"]


def __getattr__(name: str) -> Any:
    if name.startswith("__") or not hasattr(pyopencl, name):
        raise AttributeError(f"module 'pyopencl._cl' has no attribute {name!r}")
    return getattr(pyopencl, name)
