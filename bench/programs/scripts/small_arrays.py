"""Smooths many short traces, each through a function that does its own allocation and copies."""

import sys

import numpy as np

import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
from pycuda.compiler import SourceModule

fir = SourceModule("""
__global__ void fir(float *y, const float *x, const float *taps, int n, int m)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float sum = 0.0f;
    for (int k = 0; k < m && k <= i; k++)
        sum += taps[k] * x[i - k];
    y[i] = sum;
}
""").get_function("fir")


def smooth(x, taps):
    x_gpu = cuda.mem_alloc(x.nbytes)
    taps_gpu = cuda.mem_alloc(taps.nbytes)
    y_gpu = cuda.mem_alloc(x.nbytes)
    cuda.memcpy_htod(x_gpu, x)
    cuda.memcpy_htod(taps_gpu, taps)
    sizes = np.int32(x.size), np.int32(taps.size)
    fir(y_gpu, x_gpu, taps_gpu, *sizes, block=(256, 1, 1), grid=((x.size + 255) // 256, 1))
    y = np.empty_like(x)
    cuda.memcpy_dtoh(y, y_gpu)
    return y


count = int(sys.argv[1])
traces = np.random.default_rng(1).random((count, 1000), dtype=np.float32)
taps = np.hanning(15).astype(np.float32)
result = np.array([smooth(trace, taps) for trace in traces])
print("mean", result.mean())
