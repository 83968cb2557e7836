KERNEL(fine) { __syncwarp(); out[threadIdx.x] = n; }
KERNEL(wild) { if (blockIdx.x == 5) out[0] = *(const int *)(long)n; }
KERNEL(wild_on_a_fiber) { __syncwarp(); out[0] = in[threadIdx.x]; }
KERNEL(asserts) { assert(threadIdx.x != n); }
KERNEL(traps) { __trap(); }

__device__ int descend(int depth, const int *above) {
    int own[64];
    own[depth % 64] = depth;
    return depth < 0 ? 0 : descend(depth + 1, own) + above[depth % 7];
}
KERNEL(overflows) { out[0] = descend(n, out); }
KERNEL(overflows_a_fiber) { __syncwarp(); out[0] = descend(n, out); }

KERNEL(huge_frame) { __syncwarp(); int own[1 << 22]; own[n] = n; printf("%p", own); }
KERNEL(far_out) { out[0] = *(const int *)((long)n << 56 | 1L << 54); }
KERNEL(wild_in_a_wide_block) { int x = blockIdx.x * blockDim.x + threadIdx.x; if (x == 1000) out[0] = in[x]; }
KERNEL(wild_call) { ((void (*)())(long)n)(); }
KERNEL(frees_a_buffer) { if (blockIdx.x == 0) free(out + 8); }

KERNEL(spins_while_another_faults) {
    if (blockIdx.x == 7) __trap();
    while (atomicAdd(out, 0) != 12345) {}
}

KERNEL(divides) {
    out[0] = in[0] / in[1];
    out[1] = in[2] / in[3];
    out[2] = in[4] % in[5];
    out[3] = (unsigned)in[0] / (unsigned)n;
    out[4] = (int)((((long long)in[0] << 40) / n) >> 32);
    out[5] = (unsigned char)in[0] / (unsigned char)in[6];
    out[6] = 77;
}

KERNEL(prints) { out[0] = printf("%d%% of %s is %.1f\n", n, "ten", n * 0.1f); }
