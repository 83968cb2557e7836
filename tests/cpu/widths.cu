// Kernels whose blocks may be run side by side as one. Those named kept_* could tell.
#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define ROW ((blockIdx.y * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y)
#define OWN out[ROW * 1024 + x]

__device__ int twice(int value) { return 2 * value; }
__device__ int block_number() { return blockIdx.x; }
__device__ int calls_block_number() { return block_number(); }
__device__ int column() { return threadIdx.x; }
__shared__ int tile[1024];

KERNEL(stencil) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x > 0 && x < n - 1) OWN = in[x - 1] + twice(in[x + 1]) + y + gridDim.y;
}

KERNEL(other_spellings) {
    int x = threadIdx.x + blockDim.x * blockIdx.x;
    size_t wide = (size_t)blockIdx.x * blockDim.x + threadIdx.x + 1;
    if (x >= n) return;
    OWN = wide + in[(blockIdx.x * blockDim.x) + threadIdx.x] + 3 * X;
}

KERNEL(counts) {
    int x = X;
    atomicAdd(&out[in[x] % 16], x);
}

KERNEL(kept_column) { int x = X; OWN = threadIdx.x; }
KERNEL(kept_block) { int x = X; OWN = blockIdx.x; }
KERNEL(kept_width) { int x = X; OWN = blockDim.x; }
KERNEL(kept_grid) { int x = X; OWN = gridDim.x; }
KERNEL(kept_whole_index) { int x = X; uint3 index = blockIdx; OWN = index.x; }
KERNEL(kept_block_by_call) { int x = X; OWN = calls_block_number(); }
KERNEL(kept_column_by_call) { int x = X; OWN = column(); }
KERNEL(kept_scaled_start) { int x = X; OWN = 2 * blockIdx.x * blockDim.x + threadIdx.x; }
KERNEL(kept_scaled_column) { int x = X; OWN = blockIdx.x * blockDim.x + threadIdx.x * 2; }
KERNEL(kept_scaled_last) { int x = X; OWN = threadIdx.x + blockIdx.x * blockDim.x * 2; }
KERNEL(kept_subtracted) { int x = X; OWN = n - blockIdx.x * blockDim.x + threadIdx.x; }
KERNEL(kept_start_in_a_call) { int x = X; OWN = twice(blockIdx.x * blockDim.x) + threadIdx.x; }
KERNEL(kept_squared) { int x = X; OWN = blockIdx.x * blockIdx.x + threadIdx.x; }
KERNEL(kept_narrowing_cast) { int x = X; OWN = (bool)blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL(kept_own_shared) {
    __shared__ int last;
    int x = X;
    if (x < n) OWN = (last = 1);
}

KERNEL(kept_shared_outside) {
    int x = X;
    OWN = (tile[threadIdx.y] = 1);
}

KERNEL(kept_barrier) {
    int x = X;
    OWN = x;
    __syncthreads();
    OWN += 1;
}
