"""A plucked string, by leapfrog: two small launches a step."""

import sys

import numpy as np

import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
from pycuda.compiler import SourceModule

mod = SourceModule("""
__global__ void kick(float *v, const float *u, float c2, float dt, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i > 0 && i < n - 1)
        v[i] += dt * c2 * (u[i - 1] - 2.0f * u[i] + u[i + 1]);
}

__global__ void drift(float *u, const float *v, float dt, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        u[i] += dt * v[i];
}
""")
kick = mod.get_function("kick")
drift = mod.get_function("drift")

steps = int(sys.argv[1])
n, c2, dt = 4096, 1.0, 0.5
u0 = np.exp(-(np.linspace(-20, 20, n) ** 2)).astype(np.float32)

u_gpu = cuda.to_device(u0)
v_gpu = cuda.to_device(np.zeros_like(u0))
block, grid = (256, 1, 1), (n // 256, 1)
for _ in range(steps):
    kick(v_gpu, u_gpu, np.float32(c2), np.float32(dt), np.int32(n), block=block, grid=grid)
    drift(u_gpu, v_gpu, np.float32(dt), np.int32(n), block=block, grid=grid)

result = np.empty_like(u0)
cuda.memcpy_dtoh(result, u_gpu)
print("peak displacement", np.abs(result).max())
