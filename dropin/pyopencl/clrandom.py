"""Random numbers. Every generator draws from the engine's Philox4x32-10."""

from __future__ import annotations

import hashlib
import secrets
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import pyopencl as cl
import wherry
from pyopencl._array import Array, Queue, change, choose_queue
from pyopencl._fragments import run_with_event
from wherry import _core
from wherry._array import Shape

_TRIAL_SIZE = 64


def _components(array: wherry.Array) -> list[wherry.Array]:
    """A view of each component of a vector or complex array, or else the array."""
    if array.dtype.kind == "c":
        return [array.real, array.imag]
    fields: Any = array.dtype.fields
    parts = [_core.array_part(array, *fields[name][:2]) for name in array.dtype.names or ()]
    return parts or [array]


class Random123GeneratorBase:
    """The numbers depend only on `key` and `counter`, or on `seed`; by default they are new."""

    def __init__(
        self,
        context: cl.Context,
        key: Sequence[int] | None = None,
        counter: Sequence[int] | None = None,
        seed: int | None = None,
    ) -> None:
        if seed is not None and (key is not None or counter is not None):
            raise TypeError("give a seed, or a key and a counter, but not both")
        self.context = context
        if key is None and seed is None:
            seed = secrets.randbits(64)
        words = [
            None if part is None else np.asarray(part).tolist() for part in (key, counter, seed)
        ]
        digest = hashlib.sha256(repr([type(self).__name__, words]).encode()).digest()
        self._state = np.array([int.from_bytes(digest[:8], "little"), 0], np.uint64)

    def _draw_uniform(self, array: wherry.Array, a: Any, b: Any) -> None:
        for part in _components(array):
            if part.dtype.kind != "f":
                _core.array_fill_random(part, self._state, "integers", (int(a), int(b) - 1))
                continue
            _core.array_fill_random(part, self._state, "uniform", ())
            if (a, b) != (0, 1):
                _core.add(_core.multiply(part, float(b - a)), float(a), part)

    def _draw_normal(self, array: wherry.Array, mu: Any, sigma: Any) -> None:
        for part in _components(array):
            _core.array_fill_random(part, self._state, "normal", (mu, sigma))

    def _fill(
        self, draw: Callable[..., None], array: Array, numbers: tuple[Any, Any], queue: Queue
    ) -> cl.Event:
        def build(queue: cl.CommandQueue) -> None:
            """By a trial draw, which must not move the sequence on."""
            state = self._state.copy()
            change(draw, Array(queue, min(array.size, _TRIAL_SIZE), array.dtype), *numbers)
            self._state[:] = state

        return run_with_event(draw, (array, *numbers), queue, None, build)[1]

    def fill_uniform(self, ary: Array, a: Any = 0, b: Any = 1, queue: Queue = None) -> cl.Event:
        """Fills an array with numbers from `a` up to `b`."""
        return self._fill(self._draw_uniform, ary, (a, b), queue)

    def fill_normal(self, ary: Array, mu: Any = 0, sigma: Any = 1, queue: Queue = None) -> cl.Event:
        """Fills an array with numbers of mean `mu` and standard deviation `sigma`."""
        return self._fill(self._draw_normal, ary, (mu, sigma), queue)

    def uniform(self, *args: Any, a: Any = 0, b: Any = 1, **keywords: Any) -> Array:
        """A new array of uniform numbers. The other arguments are those of `Array`."""
        result = Array(*args, **keywords)
        change(self._draw_uniform, result, a, b)
        return result

    def normal(self, *args: Any, mu: Any = 0, sigma: Any = 1, **keywords: Any) -> Array:
        """A new array of normal numbers. The other arguments are those of `Array`."""
        result = Array(*args, **keywords)
        change(self._draw_normal, result, mu, sigma)
        return result


class PhiloxGenerator(Random123GeneratorBase):
    """A counter-based generator."""


class ThreefryGenerator(Random123GeneratorBase):
    """Another, whose sequence is independent of a PhiloxGenerator's with the same seed."""


class RanluxGenerator(Random123GeneratorBase):
    """The generator of older programs. Only its seed has an effect."""

    def __init__(
        self,
        queue: cl.CommandQueue,
        num_work_items: int | None = None,
        luxury: int | None = None,
        seed: int | None = None,
        no_warmup: bool = False,
        use_legacy_init: bool = False,
        max_work_items: int | None = None,
    ) -> None:
        super().__init__(queue.context, seed=seed)


def fill_rand(result: Array, queue: Queue = None, a: Any = 0, b: Any = 1) -> None:
    """Fills an array with new numbers from `a` up to `b`."""
    PhiloxGenerator(result.context).fill_uniform(result, a, b, choose_queue(queue, [result]))


def rand(
    queue: cl.CommandQueue,
    shape: Shape,
    dtype: DTypeLike,
    luxury: object = None,
    a: Any = 0,
    b: Any = 1,
) -> Array:
    """An array of new numbers from `a` up to `b`."""
    return PhiloxGenerator(queue.context).uniform(queue, shape, dtype, a=a, b=b)
