"""A million damped oscillators in GPUArrays, with their energy read back at each step."""

import sys

import numpy as np

import pycuda.autoinit  # noqa: F401
from pycuda import gpuarray

steps = int(sys.argv[1])
n, dt, damping = 1_000_000, 0.01, 0.1
stiffness, x0 = np.random.default_rng(1).random((2, n), dtype=np.float32)

k = gpuarray.to_gpu(stiffness)
x = gpuarray.to_gpu(x0)
v = gpuarray.zeros(n, np.float32)
energies = []
for _ in range(steps):
    v = v - dt * (k * x + damping * v)
    x = x + dt * v
    energies.append(gpuarray.sum(0.5 * v * v + 0.5 * k * x * x).get())

result = np.array(energies)
print("energy left", result[-1] / result[0])
