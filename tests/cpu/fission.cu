// Free of races for any shape of block. Those named kept_* must not be rewritten.
#define SIZE (blockDim.x * blockDim.y * blockDim.z)
#define RANK (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z))
#define BLOCK (blockIdx.x + gridDim.x * blockIdx.y)
#define OWN out[BLOCK * SIZE + RANK]
#define NEXT ((RANK + 1) % SIZE)
#define PASS(value) { s[RANK] = value; __syncthreads(); value = s[NEXT]; __syncthreads(); }

const int three = 3;
__shared__ int s[1024];
__shared__ int common;

__device__ void bump(int &value) { value += RANK; }
__device__ const int *address_of(const int &value) { return &value; }
__device__ int rank_of_thread() { return RANK; }
__device__ void meet() { __syncthreads(); }
template <int Scale> __device__ int scaled(int v) { return Scale * v + threadIdx.x; }
namespace own { __device__ int abs(int v, int) { return v + threadIdx.x; } }

struct Stack {
    int items[4], *top;
    __device__ Stack() : top(items) {}
    __device__ void push(int v) { *top++ = v; }
};

KERNEL(shifted_trip_count) {
    const int k = 1 + n % 2;
    int value = in[RANK];
    for (int left = n % 64 >> k; left > 0; left >>= k) {
        value += 1 << left >> RANK;
        PASS(value)
    }
    OWN = value;
}

KERNEL(reduction) {
    extern __shared__ int part[];
    unsigned t = threadIdx.x, row = RANK - t;
    part[row + t] = in[RANK];
    __syncthreads();
    for (unsigned half = blockDim.x / 2; half > 0; half >>= 1) {
        if (t < half) part[row + t] += part[row + t + half];
        __syncthreads();
    }
    if (t == 0) OWN = part[row];
}

KERNEL(guards_of_every_type) {
    int t = threadIdx.x;
    if (t < n - 20) OWN += 1;
    __syncthreads();
    if (threadIdx.x < n - 20) OWN += 2;
    __syncthreads();
    if (t < n * 0.3f) OWN += 4;
    __syncthreads();
    if (threadIdx.x < threadIdx.y) OWN += 8;
    __syncthreads();
    if (t < 5 || t == 7) OWN += 16;
    __syncthreads();
    if (t < 9 - t) OWN += 32;
    __syncthreads();
    if (t < 3) OWN += 64; else OWN += 128;
    __syncthreads();
    unsigned char wraps = threadIdx.x;
    if (wraps < 3) OWN += 256;
}

KERNEL(carried_values) {
    int sum = 0, last, history[3] = {1, 2}, *where = history + RANK % 3;
    float2 pair = {1, 2};
    for (int turn = 0, step = 1; turn < 4; turn++, step *= 2) {
        const int from = (RANK + step) % SIZE;
        s[RANK] = sum + in[RANK];
        __syncthreads();
        last = s[from];
        sum += last + (*where)++;
        pair.x += pair.y;
        __syncthreads();
    }
    OWN = sum + last + history[0] + (int)pair.x;
}

KERNEL(value_from_before_a_change) {
    int width = n % 7 + 2;
    int before = width + RANK;
    while (width > 0) {
        int during = width * 10 + threadIdx.x;
        width--;
        __syncthreads();
        OWN += during + before;
    }
}

KERNEL(memory_is_read_when_written) {
    s[RANK] = in[RANK];
    if (RANK == 0) common = 5;
    __syncthreads();
    int seen = s[NEXT], also = *(s + RANK), cast = (int)*s, global = common;
    __syncthreads();
    s[RANK] = -1;
    if (RANK == 0) common = 6;
    __syncthreads();
    OWN = seen + 3 * also + cast + global;
}

KERNEL(aliases) {
    int a = 1, b = 2, c = 3, d = 4, e = RANK, f = 6, g = 7;
    int *p = &a;
    const int *q = address_of(e);
    { int &r = b; r += RANK; }
    bump(c);
    (int &)d = RANK;
    (f)++;
    *(short *)&g = threadIdx.x;
    __syncthreads();
    *p += RANK;
    __syncthreads();
    OWN = a + 2 * b + 3 * c + 5 * d + 7 * *q + 11 * f + 13 * g;
}

KERNEL(changed_parameters) {
    out += BLOCK * SIZE + RANK;
    n += threadIdx.x;
    __syncthreads();
    *out = n + *in++;
    __syncthreads();
    *out += *in;
}

KERNEL(inner_shadows) {
    int t = RANK, v = 5;
    { int t = 2; v += t; }
    __syncthreads();
    for (int t = 0; t < 2; t++) v += t;
    if (v) { int three = t; v += three; }
    OWN = v + t + three;
}

KERNEL(calls_are_not_repeated) {
    int ticket = atomicAdd(&OWN, 1), who = rank_of_thread(), more = scaled<2>(n);
    int other = own::abs(1, 2);
    __syncthreads();
    OWN += 10 * ticket + who;
    __syncthreads();
    OWN += ticket + rank_of_thread() + more + other;
}

KERNEL(barriers_in_macros) {
    int v = in[RANK];
    PASS(v)
    if (n > 5) PASS(v) else v++;
    OWN = v;
}

KERNEL(early_returns) {
    if (blockIdx.x == 1) return;
    if (RANK % 5 == 4) return;
    for (int turn = 0; turn < 6; turn++) {
        OWN += turn + 1;
        __syncthreads();
        for (int k = 0; k < 3; k++)
            if (in[RANK + turn] % 11 == k) return;
    }
    OWN += 100;
}

KERNEL(all_return_from_an_endless_loop) {
    for (;;) {
        __syncthreads();
        if (++OWN > RANK % 4) return;
    }
}

KERNEL(uniform_jumps) {
    int turn = 0;
    do {
        turn++;
        if (turn == 2) continue;
        if (RANK == 0) common = in[turn] % 3 + turn;
        __syncthreads();
        if (common > 5) break;
        for (int k = 0; k < 9; k++) { if (k > threadIdx.x) break; OWN += k + turn; }
        switch (RANK % 2) { case 0: OWN++; break; default: break; }
        __syncthreads();
    } while (turn < 9);
}

KERNEL(bounds_from_memory) {
    const int first = in[BLOCK] % 3, last = first + in[BLOCK + 1] % 4;
    const int length = 2;
    __shared__ int few[length];
    int own[length + 1] = {};
    for (int k = first; k <= last; k++) {
        if (RANK == 0) few[k % length] = k;
        __syncthreads();
        own[k % 3] += few[k % length] + 1;
    }
    OWN = own[0] + 2 * own[1] + 3 * own[2];
}

KERNEL(object_that_points_into_itself) {
    Stack stack;
    stack.push(RANK);
    __syncthreads();
    stack.push(7);
    OWN = stack.items[0] + stack.items[1] + (int)(stack.top - stack.items);
}

KERNEL(lock_free_retry) {
    s[RANK] = in[RANK];
    __syncthreads();
    int seen = out[0], expected;
    do {
        expected = seen;
        seen = atomicCAS(out, expected, max(expected, s[NEXT]));
    } while (expected != seen);
}

KERNEL(kept_bound_differs) {
    for (int k = RANK; k < 70; k += 32) { OWN += k + 1; __syncthreads(); }
}

KERNEL(kept_counter_changed_by_a_thread) {
    for (int k = 0; k < 5; k++) { OWN += k; __syncthreads(); if (RANK == 1) k++; }
}

KERNEL(kept_counter_changed_by_reference) {
    for (int k = 0; k < 5; k++) { OWN += k; __syncthreads(); bump(k); }
}

KERNEL(kept_break_by_a_thread) {
    for (int k = 0; k < 5; k++) { if (k > threadIdx.x) break; __syncthreads(); OWN++; }
}

KERNEL(kept_test_with_an_effect) {
    while (OWN++ < 3) __syncthreads();
}

KERNEL(kept_write_in_a_header) {
    int *first = out + BLOCK;
    for (int k = 0; k < 1; k++, *first = 1) __syncthreads();
}

KERNEL(kept_shadow_on_the_spine) {
    int v = RANK + 1;
    { int v = 2; __syncthreads(); OWN = v; }
    OWN += v;
}

KERNEL(kept_capture_of_a_constant) {
    int v = three + RANK;
    __syncthreads();
    int three = 30;
    __syncthreads();
    OWN = v + three;
}

KERNEL(kept_barrier_in_a_helper) {
    s[RANK] = in[RANK];
    meet();
    OWN = s[NEXT];
    __syncthreads();
}

KERNEL(kept_lambda) {
    __syncthreads();
    OWN = [&] { return n + 1; }();
}

KERNEL(kept_goto) {
    int turn = 0;
again:
    OWN += ++turn;
    __syncthreads();
    if (turn < 3) goto again;
}

KERNEL(kept_reference) {
    int &own = OWN;
    __syncthreads();
    own = 4;
}
