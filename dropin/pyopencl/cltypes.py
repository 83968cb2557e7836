"""OpenCL C's scalar and vector types, as NumPy's.

For each vector such as `float4` there are also `make_float4`, `filled_float4`, `zeros_float4` and
`ones_float4`.
"""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._dtypes import SCALARS, get_or_register_dtype

vec_types: dict[tuple[np.dtype[Any], builtins.int], np.dtype[np.void]] = {}
vec_type_to_scalar_and_count: dict[np.dtype[Any], tuple[np.dtype[Any], builtins.int]] = {}
types = vec_types  # as pyopencl.array.vec.types


def _vector_dtype(scalar: np.dtype[Any], count: builtins.int) -> np.dtype[np.void]:
    names = [f"s{lane}" for lane in range(count)] + ["padding0"] * (count == 3)
    titles = ["xyzw"[lane] if lane < min(count, 4) else None for lane in range(len(names))]
    fields: Any = {"names": names, "formats": [scalar] * len(names), "titles": titles}
    dtype: np.dtype[np.void] = np.dtype(fields)
    return dtype


def _define(name: str, scalar: np.dtype[Any], count: builtins.int) -> dict[str, Any]:
    dtype = get_or_register_dtype(name, _vector_dtype(scalar, count))
    vec_types[scalar, count] = dtype
    vec_type_to_scalar_and_count[dtype] = scalar, count

    def make(*values: Any, **by_name: Any) -> NDArray[np.void]:
        if len(values) > count:
            raise TypeError(f"{name} has {count} components, not {len(values)}")
        vector = np.array((*values, *[0] * (len(dtype.names or ()) - len(values))), dtype)
        for field, value in by_name.items():
            vector[field] = value
        return vector

    return {
        name: dtype,
        f"make_{name}": make,
        f"filled_{name}": lambda value: make(*[value] * count),
        f"zeros_{name}": lambda: make(),
        f"ones_{name}": lambda: make(*[1] * count),
    }


for _name, _scalar in SCALARS.items():
    globals()[_name] = _scalar
    for _count in (2, 3, 4, 8, 16):
        globals().update(_define(f"{_name}{_count}", np.dtype(_scalar), _count))

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
