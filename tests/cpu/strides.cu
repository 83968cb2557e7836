// Free of races for any shape of block. Those named kept_* must not be rewritten.
#define START (blockIdx.x * blockDim.x + threadIdx.x)
#define STRIDE (blockDim.x * gridDim.x)
#define ADD(index, value) atomicAdd(&out[(unsigned)(index) % 8192], value)

const int step = 64;

__device__ int start() { return START; }

KERNEL(plain) {
    for (int i = START; i < n; i += STRIDE) ADD(i, in[i] + threadIdx.x);
}

KERNEL(inclusive_and_wide) {
    const size_t stride = STRIDE;
    for (size_t i = start(); i <= n; i += stride) ADD(i, 1 + threadIdx.y);
}

KERNEL(shifted_bound_and_stride) {
    const int k = n % 3;
    for (int i = START; i < n >> k; i += STRIDE << k) ADD(i, 1 + (in[i] >> (i & 63)));
}

KERNEL(as_a_while) {
    int i = START;
    while (i < n) {
        ADD(i, in[i]);
        i += STRIDE;
    }
}

KERNEL(carried_in_order) {
    unsigned hash = 1;
    for (unsigned i = START; i < n; i += STRIDE) {
        if (in[i] % 3 == 0) continue;
        hash = hash * 31 + in[i];
    }
    ADD(START, hash);
}

KERNEL(between_barriers) {
    __shared__ int table[200];
    for (int turn = 0; turn < 2; turn++) {
        for (int i = threadIdx.x; i < 200; i += blockDim.x) table[i] = in[i] + turn;
        __syncthreads();
        ADD(START, table[199 - threadIdx.x % 200]);
        __syncthreads();
    }
}

KERNEL(scattered_starts) {
    for (int i = threadIdx.x * 7 % 11; i < n; i += STRIDE) ADD(i, threadIdx.x + 1);
}

KERNEL(negative_starts) {
    for (int i = (int)threadIdx.x - 5; i < n; i += blockDim.x) ADD(i + 5, 1);
    for (int i = (int)threadIdx.x - 5; i < (unsigned)n; i += blockDim.x) ADD(i + 5, 10);
}

KERNEL(counter_that_wraps) {
    for (unsigned i = 4294967290U + threadIdx.x; i < 100; i += blockDim.x) ADD(i, 1);
    for (short i = threadIdx.x; i < n % 100; i += blockDim.x) ADD(i, 10);
}

KERNEL(odd_bounds_and_strides) {
    for (int i = threadIdx.x; i < n * 0.37f; i += blockDim.x) ADD(i, 1);
    for (int i = threadIdx.x; i < 9 + threadIdx.y; i += n % 3 + 1) ADD(i, threadIdx.x);
    for (unsigned i = threadIdx.x; i < 40; i += -n - 1) ADD(i, 100);
}

KERNEL(after_returns) {
    if (threadIdx.x % 3 == 1) return;
    for (int i = START; i < n; i += STRIDE) ADD(i, 1);
}

KERNEL(kept_counter_read_afterwards) {
    int i;
    for (i = START; i < n; i += STRIDE) ADD(i, 1);
    ADD(i, 10);
}

KERNEL(kept_counter_changed) {
    for (int i = START; i < n; i += STRIDE) { ADD(i, 1); i += in[i] % 2; }
}

KERNEL(kept_bound_changed) {
    for (int i = START; i < n; i += STRIDE) { ADD(i, 1); n -= 50; }
}

KERNEL(kept_bound_differs) {
    for (int i = START; i < n - 9 * (int)threadIdx.x; i += STRIDE) ADD(i, 1);
}

KERNEL(kept_two_tests) {
    for (int i = START; i < n && in[i] % 7; i += STRIDE) ADD(i, 1);
}

KERNEL(kept_jumps) {
    for (int i = START; i < n; i += STRIDE) { if (in[i] % 4 == 0) break; ADD(i, 1); }
    for (int i = START; i < n; i += STRIDE) { if (in[i] % 5 == 0) return; ADD(i, 10); }
}

KERNEL(kept_stride_of_the_body) {
    int i = START;
    while (i < n) {
        const int step = 17 + i % 2;
        ADD(i, 1);
        i += step;
    }
}

KERNEL(kept_advance_under_a_test) {
    int i = START, turns = 0;
    while (i < n) {
        ADD(i, 1);
        if (++turns % 2) i += STRIDE;
    }
}

KERNEL(kept_counter_outlives_its_loop) {
    int i = START;
    for (int turn = 1; turn < 3; turn++)
        for (; i < n * turn; i += STRIDE) ADD(i, turn);
}
