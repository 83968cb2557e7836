"""Names for type annotations."""

from typing import Any, TypeVar

import numpy as np

from ._array import Allocator
from ._event import WaitList

__all__ = ["Allocator", "DTypeT", "HasBufferInterface", "KernelArg", "SVMInnerT", "WaitList"]

HasBufferInterface = KernelArg = Any
DTypeT = TypeVar("DTypeT", bound=np.dtype[Any])
SVMInnerT = TypeVar("SVMInnerT")
