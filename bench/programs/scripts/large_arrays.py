"""Corrects a 256 MiB detector image for its dark field, at a series of gains."""

import sys

import numpy as np

import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
from pycuda.compiler import SourceModule

kernel = SourceModule("""
__global__ void correct(float *out, const float *image, const float *dark, float gain, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = gain * fmaxf(image[i] - dark[i], 0.0f);
}
""").get_function("correct")


def correct(image, dark, gain):
    image_gpu = cuda.mem_alloc(image.nbytes)
    dark_gpu = cuda.mem_alloc(dark.nbytes)
    out_gpu = cuda.mem_alloc(image.nbytes)
    cuda.memcpy_htod(image_gpu, image)
    cuda.memcpy_htod(dark_gpu, dark)
    scalars = np.float32(gain), np.int32(image.size)
    kernel(out_gpu, image_gpu, dark_gpu, *scalars, block=(256, 1, 1), grid=(image.size // 256, 1))
    out = np.empty_like(image)
    cuda.memcpy_dtoh(out, out_gpu)
    return out


gains = np.linspace(1, 2, int(sys.argv[1]))
rows, columns = np.random.default_rng(1).random((2, 8192), dtype=np.float32)
image = np.outer(rows, columns)
dark = np.outer(columns, rows / 4)
result = np.array([correct(image, dark, gain)[::127, ::127].copy() for gain in gains])
print("brightest sample", result.max())
