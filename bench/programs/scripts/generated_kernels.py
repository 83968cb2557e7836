"""Scores random polynomials, as a genetic search would: each is compiled into a kernel."""

import sys

import numpy as np

import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
from pycuda.compiler import SourceModule

TEMPLATE = """
__global__ void evaluate(float *ys, const float *xs)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = xs[i];
    ys[i] = %s;
}
"""

count, seed = int(sys.argv[1]), int(sys.argv[2])
candidates = np.random.default_rng(seed).normal(size=(count, 6))
xs = np.linspace(-1, 1, 1024, dtype=np.float32)

result = np.empty((count, xs.size), np.float32)
for ys, coefficients in zip(result, candidates, strict=True):
    expression = "0.0f"
    for coefficient in coefficients:
        expression = f"({expression}) * x + {coefficient:.8f}f"
    evaluate = SourceModule(TEMPLATE % expression).get_function("evaluate")
    evaluate(cuda.Out(ys), cuda.In(xs), block=(256, 1, 1), grid=(xs.size // 256, 1))

print("best fit to a sine: candidate", ((result - np.sin(xs)) ** 2).sum(axis=1).argmin())
