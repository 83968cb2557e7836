// Run as 4 blocks of 64 threads, with n = 256, buffers of 1024 ints and 256 bytes of dynamic shared
// memory. A comment names each line that a report must give.
#include <cooperative_groups.h>

#define I (blockIdx.x * blockDim.x + threadIdx.x)

struct triple {
    int a, b, c;
};

struct wide {
    int at[11];
};

__device__ __noinline__ wide spread(int value)
{
    wide made;
    for (int &each : made.at)
        each = value++;
    return made;
}

__device__ __noinline__ float4 grey(float level)
{
    return make_float4(level, level, level, 1);
}

// Each of these writes `out` and reads `in` in a way of its own.

KERNEL(every_other) { out[2 * I] = in[3 * I]; }
KERNEL(bytes) { ((char *)out)[3 * I] = ((const char *)in)[5 * I]; }
KERNEL(vectors) { if (I % 2) ((int4 *)out)[I] = __ldg((const int4 *)in + I); }
KERNEL(structs) { if (I % 2) ((triple *)out)[I] = ((const triple *)in)[I]; }
KERNEL(returned) { if (I < 50 && I % 2) ((wide *)out)[I] = spread(I); }
KERNEL(in_registers) { float4 *to = (float4 *)out + I; if (I % 2) *to = grey(I); }
KERNEL(copied) { memcpy((char *)out + 13 * I, (const char *)in + 9 * I, 7); }
KERNEL(filled) { memset((char *)out + 13 * I, 1, 6); }
KERNEL(guarded) { int i = I; out[i] = i % 4 ? 0 : in[i]; }
KERNEL(chosen) { const int2 *pair = (const int2 *)in + I; out[I] = n & I ? pair->y : pair->x; }
KERNEL(by_libm) { sincosf(I, (float *)out + 4 * I, (float *)out + 4 * I + 2); frexpf(I, out + 4 * I + 1); }

KERNEL(looped)
{
    for (int k = 0; I == 0 && k < n; k++)
        out[3 * k] = in[2 * k] + 1;
}

KERNEL(counted)
{
    atomicAdd(out, 1);
    atomicAdd((float *)out + 2, 1.f);
    ((volatile int *)out)[4] = ((const volatile int *)in)[1];
}

// These are sound.

__device__ int table[8] = {1, 2, 3, 4, 5, 6, 7, 8};
__device__ int *kept;

KERNEL(all_kinds_of_memory)
{
    __shared__ int tile[64];
    extern __shared__ int more[];
    int local[16], *heap = new int[3];
    for (int k = 0; k < 16; k++)
        local[k] = "a literal string"[k];
    tile[threadIdx.x] = more[threadIdx.x] = heap[n % 3] = table[I % 8];
    __syncthreads();
    out[I] = __shfl_xor_sync(~0U, tile[63 - threadIdx.x], 1) + more[63] + local[I % 16] + heap[1];
    delete[] heap;
    triple *volatile one = new triple;
    delete one;
}

KERNEL(leaves_early)
{
    for (int turn = 0; turn < 3; turn++) {
        if (threadIdx.x % 3 == turn)
            return;
        out[I] = __syncthreads_count(1);
    }
}

// The test puts the address of a third buffer in `in`, or the distance to it in `n`.
KERNEL(through_table) { (*(int *const *)in)[I] = 1; } // table
KERNEL(jumps) { out[n] = 1; } // jump

// These are not.

KERNEL(past_the_end)
{
    int i = I;
    if (i <= n)
        out[4 * i + 4] = 1; // end
}

KERNEL(before_the_start)
{
    for (int i = I; i < n; i += gridDim.x * blockDim.x)
        out[i] = in[i - 1]; // start
}

KERNEL(straddles)
{
    if (I == 70)
        memcpy(out + 1023, in, 12); // straddle
}

KERNEL(atomic_past_the_end)
{
    int lane = __shfl_sync(~0U, I, threadIdx.x);
    atomicAdd(&out[lane == 200 ? 1030 : lane], 1); // atomic
}

KERNEL(loads_through_the_library)
{
    const int *from = in + 4 * I + 4;
    out[I] = n;
    out[I + 256] = __ldg(from); // load
}

KERNEL(past_shared)
{
    __shared__ int first[64], second[64];
    first[threadIdx.x] = second[threadIdx.x] = in[I];
    __syncthreads();
    if (blockIdx.x == 2)
        out[I] = first[threadIdx.x + 1]; // shared
    out[I] += second[63 - threadIdx.x];
}

KERNEL(past_dynamic_shared)
{
    extern __shared__ int dynamic[];
    if (blockIdx.x == 1)
        dynamic[threadIdx.x + 1] = 1; // dynamic
    __syncthreads();
    out[I] = dynamic[threadIdx.x];
}

KERNEL(past_variable)
{
    if (I == 8)
        out[0] = table[n / 32]; // variable
}

KERNEL(two_barriers)
{
    if (blockIdx.x == 3 && threadIdx.x >= 40)
        __syncthreads(); // one barrier
    else
        __syncthreads(); // another
}

KERNEL(two_on_a_line)
{
    if (I) __syncthreads(); else __syncthreads(); // both
}

KERNEL(two_group_barriers)
{
    auto block = cooperative_groups::this_thread_block();
    if (I == 1)
        block.sync(); // by method
    else
        cooperative_groups::sync(block); // by function
}
