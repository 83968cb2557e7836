"""Turns 4K frames grey. Each frame gets a stream and pinned arrays of its own."""

import sys

import numpy as np

import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
from pycuda.compiler import SourceModule

kernel = SourceModule("""
__global__ void luma(unsigned char *grey, const uchar3 *rgb, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) {
        uchar3 p = rgb[y * width + x];
        grey[y * width + x] = (77 * p.x + 150 * p.y + 29 * p.z) >> 8;
    }
}
""").get_function("luma")


def to_grey(frame):
    height, width, _ = frame.shape
    stream = cuda.Stream()
    rgb = cuda.pagelocked_empty(frame.shape, np.uint8)
    grey = cuda.pagelocked_empty((height, width), np.uint8)
    rgb[:] = frame
    rgb_gpu = cuda.mem_alloc(rgb.nbytes)
    grey_gpu = cuda.mem_alloc(grey.nbytes)
    cuda.memcpy_htod_async(rgb_gpu, rgb, stream)
    sizes, grid = (np.int32(width), np.int32(height)), ((width + 31) // 32, (height + 7) // 8)
    kernel(grey_gpu, rgb_gpu, *sizes, block=(32, 8, 1), grid=grid, stream=stream)
    cuda.memcpy_dtoh_async(grey, grey_gpu, stream)
    stream.synchronize()
    return grey


count = int(sys.argv[1])
scene = np.random.default_rng(1).integers(0, 256, (2160 + count, 3840, 3), dtype=np.uint8)
result = np.array([to_grey(scene[top : top + 2160])[::40, ::40].copy() for top in range(count)])
print("mean level of the thumbnails", result.mean())
