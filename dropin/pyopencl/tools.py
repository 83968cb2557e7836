"""Pools, the names of dtypes, caches for each context, and helpers for tests."""

# ruff: noqa: F401

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Hashable
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from wherry._ledger import bitlog2

from ._dtypes import (
    Argument,
    DtypedArgument,
    OtherArg,
    ScalarArg,
    TypeNameNotKnown,
    VectorArg,
    dtype_to_ctype,
    get_arg_list_arg_types,
    get_arg_list_scalar_arg_dtypes,
    get_arg_offset_adjuster_code,
    get_or_register_dtype,
    parse_arg_list,
    parse_c_arg,
    register_dtype,
)
from ._gl import get_gl_sharing_context_properties
from ._pools import (
    AllocatorBase,
    DeferredAllocator,
    ImmediateAllocator,
    MemoryPool,
    PooledBuffer,
    PooledSVM,
    SVMAllocator,
    SVMPool,
)
from ._program import is_spirv
from ._structs import dtype_to_c_struct, match_dtype_to_c_struct
from ._testing import (
    get_pyopencl_fixture_arg_names,
    get_pyopencl_fixture_arg_values,
    get_test_platforms_and_devices,
    pytest_generate_tests_for_pyopencl,
)

_Result = TypeVar("_Result")
_remembered: dict[Hashable, Any] = {}


def _memoize(function: Callable[..., _Result], identity: Hashable) -> Callable[..., _Result]:
    @functools.wraps(function)
    def remembering(*args: Hashable, **kwargs: Hashable) -> _Result:
        key = identity, args, frozenset(kwargs.items())
        if key not in _remembered:
            _remembered[key] = function(*args, **kwargs)
        result: _Result = _remembered[key]
        return result

    return remembering


def first_arg_dependent_memoize(func: Callable[..., _Result]) -> Callable[..., _Result]:
    """Remembers results, and so keeps their contexts open, until clear_first_arg_caches."""
    return _memoize(func, func)


def first_arg_dependent_memoize_nested(
    nested_func: Callable[..., _Result],
) -> Callable[..., _Result]:
    """The same for a function that is defined anew at each call of the one round it."""
    return _memoize(nested_func, nested_func.__code__)


context_dependent_memoize = first_arg_dependent_memoize


def clear_first_arg_caches() -> None:
    _remembered.clear()


def array_module(a: object) -> ModuleType:
    """numpy or pyopencl.array, whichever `a` belongs to."""
    if isinstance(a, np.ndarray):
        return np
    arrays = sys.modules.get("pyopencl.array")
    if arrays is None or not isinstance(a, arrays.Array):
        raise TypeError(f"expected an array, not {type(a).__name__}")
    return arrays
