"""The device library leaves room for what programs include and define."""

import numpy as np
import pytest

from .program import Program, assert_equal

C_HEADERS = "assert.h float.h limits.h math.h stddef.h stdint.h stdio.h stdlib.h string.h time.h"
CXX_HEADERS = "algorithm cassert cmath complex cstdint cstdio cstdlib iostream limits"
CUDA_HEADERS = "cuda_fp16.h cuComplex.h math_constants.h vector_types.h cooperative_groups.h"


def includes(names):
    return "".join(f"#include <{name}>\n" for name in names.split())


@pytest.mark.parametrize(
    ("preamble", "size_of_x"),
    [
        pytest.param(includes(C_HEADERS), "fminf(abs(x), FLT_MAX) + (uint8_t)256", id="c"),
        pytest.param(
            includes(CXX_HEADERS) + 'using namespace std; extern "C" ',
            "max(std::abs(x), std::sqrt(0.f))",
            id="c++",
        ),
        pytest.param(
            "#define N 8\n#define dt 0.1\n" + includes(CUDA_HEADERS),
            "cuCabsf(make_cuComplex(__habs(__float2half(x)), CUDART_ZERO_F))",
            id="macros-first",
        ),
        pytest.param(
            "typedef unsigned int uint; typedef unsigned long long uint64_t;\n"
            "__device__ float saturate(float x) { return x; }\n"
            "__device__ float size(float2 v) { float y0 = v.x, j1 = v.y; return hypot(y0, j1); }\n",
            "saturate(size(make_float2(x, (uint64_t)0)))",
            id="own-names",
        ),
    ],
)
def test_library_coexists(preamble, size_of_x):
    kernel = f"__global__ void k(float *y) {{ float x = y[0]; y[0] = {size_of_x}; }}"
    y = np.float32([-2.5])
    Program(preamble + kernel).k(y, block=1)
    assert_equal(y, [2.5])


def test_host_code_is_left_out():
    source = """
        #include <cufft.h>
        #include <stdio.h>
        constexpr int cudaTwo() { return 2; }
        constexpr int two() { return cudaTwo(); }
        constexpr int factor = two();
        void z() { cudaDeviceSynchronize(); }
        void launch(cufftComplex *z, cudaStream_t stream = 0);
        extern "C" __global__ void k(cufftComplex *z) { z->y *= factor; }
        void launch(cufftComplex *z, cudaStream_t stream) {
            k<<<1, 1, 0, stream>>>(z);
            if (cudaGetLastError() != cudaSuccess) fprintf(stderr, "failed");
        }
        int main() { launch(NULL); }
    """
    z = np.complex64([1 + 3j])
    Program(source).k(z, block=1)
    assert_equal(z, [1 + 6j])


@pytest.mark.parametrize("header", ["", pytest.param("#include <utility>", marks=pytest.mark.cpu)])
def test_move_and_forward(header):
    source = """
        __device__ int kind(int &) { return 1; }
        __device__ int kind(int &&) { return 2; }
        template <class T> __device__ int pass(T &&value) { return kind(std::forward<T>(value)); }
        extern "C" __global__ void move(int *x) { *x = 10 * pass(*x) + pass(std::move(*x)); }
    """
    x = np.int32([0])
    Program(header + source).move(x, block=1)
    assert_equal(x, [12])
