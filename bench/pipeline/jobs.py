"""What the contenders share: the kernel, the data and the check."""

import itertools
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from worker import Rounds, check

SOURCE = """
extern "C" __global__ void mix(unsigned *y, const unsigned *x, unsigned salt, unsigned n)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = 3 * x[i] + salt;
}"""
# Every page is checked, and a prime does not keep to one place in the pages or the chunks.
STRIDE = 1021


def filled(words: NDArray[Any]) -> NDArray[Any]:
    """No two words are alike, so a chunk that goes astray shows."""
    block = np.arange(1 << 16, dtype=np.uint32)
    for start in range(0, len(words), len(block)):
        np.add(block, start, out=words[start : start + len(block)])
    return words


def timed(x: NDArray[Any], y: NDArray[Any], run: Callable[[np.uint32], object]) -> Rounds:
    """Each round has a new salt, so that an earlier round's result cannot pass for its own."""
    sample = 3 * x[::STRIDE]
    for salt in map(np.uint32, itertools.count(1)):
        start = time.perf_counter()
        run(salt)
        seconds = time.perf_counter() - start
        check((y[::STRIDE] == sample + salt).all() and y[-1:] == 3 * x[-1:] + salt, "y = 3x + salt")
        yield seconds
