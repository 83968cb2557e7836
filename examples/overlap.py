"""The same work twice: piece by piece from ordinary memory, and then overlapped on two streams.

An ordinary PyCUDA script. `wherry run --trace overlap.html overlap.py` shows the difference.
"""

import sys

import numpy as np

import pycuda.autoinit
import pycuda.driver as cuda
from pycuda.compiler import SourceModule

PIECES, ITEMS = 4, 1 << 22
turns = int(sys.argv[1]) if len(sys.argv) > 1 else 4000
relax = SourceModule("""
__global__ void relax(float *x, int turns)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = x[i];
    for (int turn = 0; turn < turns; turn++)
        value = 0.999f * value + 1;
    x[i] = value;
}""").get_function("relax")
shape = {"block": (256, 1, 1), "grid": (ITEMS // 256, 1)}

ordinary = np.random.default_rng(1).random((PIECES, ITEMS), np.float32)
pinned = cuda.pagelocked_empty_like(ordinary)
pinned[:] = ordinary
blocks = [cuda.to_device(piece) for piece in ordinary[:2]]
streams = [cuda.Stream(), cuda.Stream()]

for piece in ordinary:
    cuda.memcpy_htod(blocks[0], piece)
    relax(blocks[0], np.int32(turns), **shape)
    cuda.memcpy_dtoh(piece, blocks[0])

for number, piece in enumerate(pinned):
    block, stream = blocks[number % 2], streams[number % 2]
    cuda.memcpy_htod_async(block, piece, stream)
    relax(block, np.int32(turns), stream=stream, **shape)
    cuda.memcpy_dtoh_async(piece, block, stream)
pycuda.autoinit.context.synchronize()

if not np.array_equal(ordinary, pinned):
    sys.exit("the two ways differ")
print("both ways agree")
