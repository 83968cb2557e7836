"""What an installed Wherry must do, under `wherry run`. packages.sh starts this."""

import sys
from importlib import resources
from pathlib import Path

import numpy as np

import pycuda.autoinit
import pycuda.driver as cuda
import pyopencl
import wherry
from pycuda import gpuarray
from pycuda.compiler import SourceModule

WITH_HEADERS = """
#include <cooperative_groups.h>
#include <cuda/std/complex>
#include <cuda_fp16.h>
#include <curand_kernel.h>

extern "C" __global__ void draw(__half *out) {
    curandState state;
    curand_init(1, cooperative_groups::this_thread_block().thread_rank(), 0, &state);
    *out = __float2half(norm(cuda::std::complex<float>(curand_uniform(&state), 1)));
}
"""

for package in (wherry, pycuda, pyopencl):
    assert Path(package.__file__).is_relative_to(sys.prefix), package.__file__
assert resources.files("wherry").joinpath("py.typed").is_file()

x = np.arange(256, dtype=np.float32)
y = np.empty_like(x)
module = SourceModule("__global__ void twice(float *y, float *x) { y[threadIdx.x] = 2 * *x; }")
module.get_function("twice")(cuda.Out(y), cuda.In(x[3:]), block=(256, 1, 1))
assert (y == 6).all()
assert gpuarray.sum(2 * gpuarray.to_gpu(x) + 1).get() == (2 * x + 1).sum()
print("ran on", pycuda.autoinit.device.name())

if "--nvrtc-from-wheels" in sys.argv:
    assert b"\x7fELF" in wherry.compile(WITH_HEADERS, "sm_90")
    loaded = [line for line in Path("/proc/self/maps").read_text().splitlines() if "nvrtc" in line]
    assert loaded
    assert all(sys.prefix in line for line in loaded), loaded
    print("compiled for a GPU with the NVRTC in NVIDIA's wheels")
