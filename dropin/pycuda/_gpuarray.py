"""The GPUArray class: a wherry.Array with PyCUDA's signatures and result dtypes."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from pycuda import _texture, driver
from wherry import _core
from wherry._array import Array, Order, Shape, native_dtype
from wherry._core import ArrayCore, Stream

if TYPE_CHECKING:
    from typing_extensions import Self

Allocator = Callable[[int], Any]

_DESCRIPTION = ("shape", "dtype", "strides", "gpudata")


def custom(allocator: Allocator | None) -> Allocator | None:
    """None for PyCUDA's default allocator, whose job the engine's pool does without Python."""
    return None if allocator is driver.mem_alloc else allocator


def _free(array: weakref.ref[GPUArray], memory: weakref.ref[Any]) -> None:
    """Stands in for `gpudata.free`: the memory goes back only if its array lets go of it too."""
    owner, allocation = array(), memory()
    if allocation is not None:
        if owner is not None and owner._memory is allocation:
            owner._drop_memory()
        type(allocation).free(allocation)


def _relabel(array: Any, shape: tuple[int, ...], order: Order) -> Any:
    """PyCUDA copies between arrays of different shapes byte by byte."""
    return array.ravel("K").reshape(shape, order=order)


def splay(n: int, dev: Any = None) -> tuple[tuple[int, int], tuple[int, int, int]]:
    """A grid and a block for a kernel that strides over `n` elements."""
    device = dev or driver.Context.get_device()
    threads = 128
    enough = 32 * device.get_attribute(driver.device_attribute.MULTIPROCESSOR_COUNT)
    return (max(min(-(-n // threads), enough), 1), 1), (threads, 1, 1)


class GPUArray(Array):
    """An array on the current context's device."""

    __module__ = "pycuda.gpuarray"
    _pycuda_rules = True
    stream: Any = None  # Work goes to the default stream, unless a call is given another.

    def __init__(
        self,
        shape: Shape,
        dtype: DTypeLike,
        allocator: Allocator | None = None,
        base: object = None,
        gpudata: Any = None,
        strides: Shape | None = None,
        order: Order = "C",
    ) -> None:
        ArrayCore.__init__(
            self,
            shape,
            dtype,
            strides=strides,
            order=order,
            memory=gpudata,
            base=base,
            allocator=custom(allocator),
        )

    def __setattr__(self, name: str, value: Any) -> None:
        """Programs swap `gpudata` between arrays, and assign to `shape`."""
        if name not in _DESCRIPTION and name not in ("allocator", "base"):
            super().__setattr__(name, value)
            return
        if name == "gpudata" and value is None:
            self._drop_memory()
            return
        fields = {key: getattr(self, key) for key in (*_DESCRIPTION, "allocator", "base")}
        fields[name] = value
        if name == "shape":
            if not self.flags.forc:
                raise AttributeError("only a contiguous array's shape can be set; use reshape")
            fields["strides"], fields["order"] = None, "F" if self.flags.fnc else "C"
            if -1 in np.atleast_1d(value):
                fields["shape"] = ArrayCore.reshape(self, value).shape
        if name == "dtype":
            view = self.view(value)
            fields["shape"], fields["strides"] = view.shape, view.strides
        GPUArray.__init__(self, **fields)

    # ---- Its memory ----

    @property
    def gpudata(self) -> Any:
        """The DeviceAllocation or whatever else the array was given; for a view, its address."""
        memory = self._memory
        if memory is None and self.base is not None:
            return self.ptr
        if memory is None or self._allocator:
            memory = self._make_allocation()
            if isinstance(memory, driver.DeviceAllocation) and type(memory.free) is not partial:
                hook = partial(_free, weakref.ref(self), weakref.ref(memory))
                memory.free = hook  # type: ignore[method-assign]
        return memory

    @property
    def ptr(self) -> int:
        """The address of the first element."""
        return _core.array_address(self, False)

    @property
    def allocator(self) -> Allocator:
        """What gives memory to the results of operations on this array."""
        return self._allocator or driver.mem_alloc

    @property
    def mem_size(self) -> int:
        """The same as `size`."""
        return self.size

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self._interface(stream=None)

    def __repr__(self) -> str:
        return repr(self.get())

    # ---- Private in PyCUDA too, but programs use them ----

    def _new_like_me(self, dtype: DTypeLike | None = None, order: Order = "K") -> Self:
        return _core.array_like(self, result_dtype=dtype, order=order)

    @property
    def _grid(self) -> tuple[int, int]:
        return splay(self.size)[0]

    @property
    def _block(self) -> tuple[int, int, int]:
        return splay(self.size)[1]

    # ---- To and from the host ----

    def set(  # type: ignore[override]
        self, ary: ArrayLike, async_: bool = False, stream: Stream | None = None
    ) -> None:
        """Copies a NumPy array in, whatever its order and dtype."""
        if isinstance(ary, np.ndarray) and ary.shape != self.shape and ary.size == self.size:
            ary = _relabel(ary, self.shape, "F" if self.flags.fnc else "C")
        _core.array_set(self, ary, not async_, stream=stream)

    def set_async(self, ary: ArrayLike, stream: Stream | None = None) -> None:
        """Queues a copy from a NumPy array."""
        self.set(ary, async_=True, stream=stream)

    def get(  # type: ignore[override]
        self,
        ary: NDArray[Any] | None = None,
        pagelocked: bool = False,
        async_: bool = False,
        stream: Stream | None = None,
    ) -> NDArray[Any]:
        """Copies to `ary`, or to a new NumPy array."""
        source = self
        if ary is None and pagelocked:
            ary = driver.pagelocked_empty(self.shape, self.dtype, "F" if self.flags.fnc else "C")
        elif isinstance(ary, np.ndarray) and ary.shape != self.shape and ary.size == self.size:
            source = _relabel(self, ary.shape, "F" if ary.flags.fnc else "C")
        return _core.array_get(source, ary, not async_, stream=stream)

    def get_async(
        self, stream: Stream | None = None, ary: NDArray[Any] | None = None
    ) -> NDArray[Any]:
        """Queues a copy to `ary`. Without one, the new array is complete on return."""
        return self.get(ary, async_=True, stream=stream)

    # ---- Work on the device ----

    def copy(self, order: Order = "K") -> Self:
        """A copy, in the same order."""
        return _core.array_copy(self, order=order)

    def fill(self, value: Any, stream: Stream | None = None) -> Self:  # type: ignore[override]
        """Stores one value in every element, and returns the array."""
        _core.array_assign(self, value, stream=stream)
        return self

    def astype(  # type: ignore[override]
        self, dtype: DTypeLike, stream: Stream | None = None
    ) -> Self:
        """A copy, cast."""
        dtype = native_dtype(dtype)
        return _core.array_copy(self, result_dtype=dtype, unsafe=True, stream=stream)

    def reshape(self, *shape: Any, order: Order = "C", **options: Any) -> Self:
        """NumPy's reshape, except that a contiguous array stays so in the order asked for."""
        result = ArrayCore.reshape(self, *shape, order=order, **options)
        return result if result._is_in(order) or not self._is_in("A") else result.copy(order)

    def reverse(self, stream: Stream | None = None) -> Self:
        """A copy with all the elements in reverse order."""
        return _core.array_copy(self[(slice(None, None, -1),) * self.ndim], stream=stream)

    def mul_add(
        self,
        selffac: Any,
        other: GPUArray,
        otherfac: Any,
        add_timer: Callable[..., object] | None = None,
        stream: Stream | None = None,
        out: Self | None = None,
    ) -> Self:
        """`selffac * self + otherfac * other`."""
        start = driver.Event().record(stream) if add_timer else None
        result = _core.add(
            _core.multiply(self, selffac, stream=stream),
            _core.multiply(other, otherfac, stream=stream),
            out,
            result_dtype=None if out is not None else np.result_type(self.dtype, other.dtype),
            unsafe=True,
            stream=stream,
        )
        if add_timer and start:
            end = driver.Event().record(stream)
            add_timer(3 * self.size, lambda: end.synchronize().time_since(start) / 1000)
        return result

    def any(  # type: ignore[override]
        self, stream: Stream | None = None, allocator: Allocator | None = None, **options: Any
    ) -> Self:
        """Whether any element is not zero. NumPy's `axis` and `keepdims` work too."""
        axis = options.pop("axis", None)
        return _core.array_reduce(self, "any", axis, stream=stream, allocator=allocator, **options)

    def all(  # type: ignore[override]
        self, stream: Stream | None = None, allocator: Allocator | None = None, **options: Any
    ) -> Self:
        """Whether no element is zero. NumPy's `axis` and `keepdims` work too."""
        axis = options.pop("axis", None)
        return _core.array_reduce(self, "all", axis, stream=stream, allocator=allocator, **options)

    @property
    def real(self) -> Self:
        """A copy of the real parts; the array itself if it is real."""
        return _core.real(self) if self.dtype.kind == "c" else self

    @property
    def imag(self) -> Self:
        """A copy of the imaginary parts."""
        return _core.imag(self)

    def conj(self, out: Self | None = None) -> Self:
        """The complex conjugate; the array itself if it is real and there is no `out`."""
        if self.dtype.kind != "c" and out is None:
            return self
        return _core.conjugate(self, out, unsafe=True)

    conjugate = conj

    # ---- Textures ----

    def bind_to_texref(self, texref: driver.TextureReference, allow_offset: bool = False) -> int:
        """Binds the memory, and returns the offset in elements that fetches must add."""
        return _texture.bind_gpuarray(self, texref, allow_offset)

    def bind_to_texref_ext(
        self,
        texref: driver.TextureReference,
        channels: int = 1,
        allow_double_hack: bool = False,
        allow_complex_hack: bool = False,
        allow_offset: bool = False,
    ) -> int:
        """The same, and sets the reference's format from the dtype."""
        return _texture.bind_gpuarray_with_format(
            self, texref, channels, allow_double_hack, allow_complex_hack, allow_offset
        )
