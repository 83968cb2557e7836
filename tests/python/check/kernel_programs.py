"""What the cpu device sees inside kernels. A finding names the kernel's line in this file."""

import numpy as np
from harness import faulty, main, sound

import pycuda.autoinit
import pycuda.driver as drv
import wherry
from pycuda.compiler import SourceModule

N = 1000
ALL = {"block": (256, 1, 1), "grid": (4, 1)}
ONE_BLOCK = {"block": (64, 1, 1)}
a, b = drv.Stream(), drv.Stream()


def zeros(count=N):
    return drv.to_device(np.zeros(count, np.int32))


def compiled(source):
    return SourceModule(source).get_function("k")


shared_module = SourceModule("""
#define I (blockIdx.x * blockDim.x + threadIdx.x)
__global__ void strided(int *p, int first, int step) {
    if (first + I * step < 1000) p[first + I * step] = 1;
}
__global__ void count(int *p, int atomic) { if (atomic) atomicAdd(p, 1); else *p += 1; }
__global__ void produce(int *data, int *flag) { data[0] = 7; __threadfence(); atomicExch(flag, 1); }
__global__ void consume(int *data, int *flag) { while (!atomicAdd(flag, 0)) {} data[1] = data[0]; }
__global__ void keep(int **table, int *p) { *table = p; }
__global__ void use(int **table) { (*table)[I] = 1; }
""")
strided, count, produce, consume, keep, use = map(
    shared_module.get_function, ["strided", "count", "produce", "consume", "keep", "use"]
)

# ---- Bounds ----


@faulty(
    "error[out-of-bounds]",
    on=("cpu",),
    says=("kernel k, thread (232, 0, 0) of block (3, 0, 0) writes 4 bytes at offset 4000 of out",),
)
def grid_is_rounded_up(fixed):
    kernel = compiled("""
        __global__ void k(int *out, int n) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n)
                out[i] = i;  // # !
        }""")
    out = drv.mem_alloc(4 * N)  # !
    kernel(out, N if fixed else 1024, **ALL)  # !


@faulty("error[out-of-bounds]", on=("cpu",), says=("reads 4 bytes at offset -4 of in",))
def stencil_reads_before_the_start(fixed):
    kernel = compiled("""
        __device__ int left_of(const int *row, int i) {
            return row[i - 1];  // # !
        }
        __global__ void k(int *out, const int *in, int first) {
            if (threadIdx.x >= first)
                out[threadIdx.x] = left_of(in, threadIdx.x);
        }""")
    kernel(zeros(), zeros(), int(fixed), **ONE_BLOCK)  # !


@faulty("error[out-of-bounds]", on=("cpu",), says=("thread (0, 3, 0) of block (0, 0, 0)",))
def width_and_height_are_swapped(fixed):
    kernel = compiled(f"""
        __global__ void k(int *image, int pitch) {{
            int x = threadIdx.x;
            int y = threadIdx.y;
            int at = y * pitch + x;
            image[at] = {N};  // # !
        }}""")
    kernel(zeros(24), 4 if fixed else 8, block=(4, 6, 1))


@faulty("error[out-of-bounds]", on=("cpu",), says=("thread (249, 0, 0)", "has 3996 bytes"))
def last_vector_straddles_the_end(fixed):
    kernel = compiled("""
        __global__ void k(int4 *out, int count) {
            if (threadIdx.x < count)
                out[threadIdx.x] = make_int4(1, 2, 3, 4);  // # !
        }""")
    kernel(zeros(N - 1), 249 if fixed else 250, block=(256, 1, 1))


@faulty("error[out-of-bounds]", on=("cpu",), says=("offset 256 of bins",))
def histogram_lacks_a_bin(fixed):
    kernel = compiled("""
        __global__ void k(int *bins) {
            int value = threadIdx.x + 1;
            atomicAdd(&bins[value], 1);  // # !
        }""")
    kernel(zeros(65 if fixed else 64), **ONE_BLOCK)


@faulty("error[out-of-bounds]", on=("cpu",), says=("a buffer that it was not given",))
def index_lands_in_another_buffer(fixed):
    kernel = compiled("""
        __global__ void k(char *out, const long long *other, int strays) {
            out[strays ? ~*other - (long long)out : 0] = 1;  // # !
        }""")
    hide = compiled("__global__ void k(long long *to, char *p) { *to = ~(long long)p; }")
    out, other, hidden = drv.mem_alloc(N), drv.mem_alloc(N), drv.mem_alloc(8)
    hide(hidden, other, block=(1, 1, 1))
    kernel(out, hidden, int(not fixed), block=(1, 1, 1))  # !


@faulty("error[out-of-bounds]", on=("cpu",), says=("the shared array tile, which has 256 bytes",))
def block_is_wider_than_its_tile(fixed):
    kernel = compiled("""
        __global__ void k(int *out) {
            __shared__ int tile[64];
            tile[threadIdx.x] = threadIdx.x;  // # !
            __syncthreads();
            out[threadIdx.x] = tile[threadIdx.x / 2];
        }""")
    kernel(zeros(), block=(64 if fixed else 128, 1, 1))


@faulty("error[out-of-bounds]", on=("cpu",), says=("dynamic shared memory, which has 64 bytes",))
def shared_size_counts_elements(fixed):
    kernel = compiled("""
        __global__ void k(int *out) {
            extern __shared__ int tile[];
            tile[threadIdx.x] = threadIdx.x;  // # !
            __syncthreads();
            out[threadIdx.x] = tile[0];
        }""")
    kernel(zeros(), shared=256 if fixed else 64, **ONE_BLOCK)  # !


@faulty("error[use-after-free]", on=("cpu",), says=("which has been freed",))
def table_outlives_its_buffer(fixed):
    kernel = compiled("""
        __global__ void k(int **table) {
            table[0][threadIdx.x] = 1;  // # !
        }""")
    row = drv.mem_alloc(N)  # !
    table = drv.to_device(np.array([int(row)], np.uintp))
    if not fixed:
        row.free()  # !
    kernel(table, **ONE_BLOCK)  # !


@sound(on=("cpu",))
def pointer_is_kept_by_a_kernel_and_freed_behind_one():
    table, row = drv.mem_alloc(8), zeros()
    keep(table, row, block=(1, 1, 1))
    for _ in range(20):
        use(table, **ONE_BLOCK)
    row.free()
    zeros(N - 990)


# ---- Barriers ----


@faulty("error[barrier]", on=("cpu",), says=("threads (0, 0, 0) and (32, 0, 0)",))
def barrier_is_inside_the_test(fixed):
    kernel = compiled("""
        __global__ void k(int *out, int active) {
            __shared__ int sums[64];
            sums[threadIdx.x] = 1;
            if (threadIdx.x < active)
                __syncthreads();  // # !
            __syncthreads();  // # !
            out[threadIdx.x] = sums[63 - threadIdx.x];
        }""")
    kernel(zeros(), 64 if fixed else 32, **ONE_BLOCK)  # !


@faulty("error[barrier]", on=("cpu",))
def threads_take_different_numbers_of_turns(fixed):
    kernel = compiled("""
        __global__ void k(int *out, int n) {
            if (threadIdx.x >= 50)
                return;
            for (int i = threadIdx.x; i < n; i += 50) {
                out[i] = i;
                __syncthreads();  // # !
            }
            out[threadIdx.x] = __syncthreads_count(1);  // # !
        }""")
    kernel(zeros(), 100 if fixed else 90, **ONE_BLOCK)


# ---- Footprints ----


@faulty("error[stream-race]", on=("cpu",))
def interleaved_writers_meet(fixed):
    data = zeros()
    strided(data, 0, 2, stream=a, **ALL)  # !
    strided(data, 1, 2 if fixed else 3, stream=b, **ALL)  # !


@faulty("error[stream-race]", on=("cpu",))
def only_one_counter_is_atomic(fixed):
    data = zeros()
    count(data, 1, stream=a, **ALL)  # !
    count(data, int(fixed), stream=b, block=(1, 1, 1))  # !


@sound("warning", on=("cpu",))
def kernels_hand_over_by_a_flag():
    data, flag = zeros(), zeros()
    consume(data, flag, stream=a, block=(1, 1, 1))
    produce(data, flag, stream=b, block=(1, 1, 1))


@faulty("error[stream-race]", on=("cpu",))
def texture_is_read_while_it_is_written(fixed):
    module = SourceModule("""
        texture<unsigned char, 1, cudaReadModeNormalizedFloat> levels;
        __global__ void k(int *out, int first) {
            out[threadIdx.x] = tex1Dfetch(levels, first + threadIdx.x);
        }""")
    data, levels = zeros(), module.get_texref("levels")
    levels.set_address(data, 4 * N)
    levels.set_format(drv.array_format.UNSIGNED_INT8, 1)
    module.get_function("k")(zeros(), 0 if fixed else 1, stream=a, **ONE_BLOCK)  # !
    strided(data, 16, 1, stream=b, **ALL)  # !
    drv.Context.synchronize()


@faulty("error[uninitialized]", on=("cpu",), says=("bytes 3072 to 3999",))
def grid_is_rounded_down(fixed):
    data = drv.mem_alloc(4 * N)  # !
    strided(data, 0, 1, block=(256, 1, 1), grid=(N // 256 + fixed, 1))  # !
    drv.from_device(data, N, np.int32)  # !


@faulty("warning[uninitialized]", on=("cpu",), says=("kernel k reads bytes 252 to 255",))
def input_is_an_element_short(fixed):
    twice = compiled("""
        __global__ void k(int *out, int *in, int *scratch) {
            scratch[threadIdx.x] = in[threadIdx.x];
            __syncthreads();
            out[threadIdx.x] = 2 * scratch[63 - threadIdx.x];
        }""")
    data = drv.mem_alloc(256)  # !
    drv.memcpy_htod(data, np.ones(63 + fixed, np.int32))
    twice(zeros(), data, drv.mem_alloc(256), **ONE_BLOCK)  # !


@faulty("warning[uninitialized]", on=("cpu",), says=("kernel k updates bytes 0 to 15",))
def histogram_is_never_zeroed(fixed):
    count = compiled("__global__ void k(float *bins) { atomicAdd(bins + threadIdx.x % 4, 1); }")
    bins = drv.mem_alloc(16)  # !
    if fixed:
        drv.memset_d32(bins, 0, 4)
    count(bins, **ONE_BLOCK)  # !
    drv.from_device(bins, 4, np.float32)


main(wherry.find_device().backend, pycuda.autoinit.context.synchronize)
