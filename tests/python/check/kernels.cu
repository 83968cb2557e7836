struct view {
    int *data;
    int count;
};

struct padded {
    double value;
    int index;
};

struct __align__(32) wide {
    float value;
};

__global__ void fill(int *out, int value, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = value;
}

__global__ void twice(int *out, const int *in, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = 2 * in[i];
}

__global__ void fill_every_other(int *out, int first, int n)
{
    int i = first + 2 * (blockIdx.x * blockDim.x + threadIdx.x);
    if (i < n)
        out[i] = first;
}

__global__ void fill_view(view out)
{
    for (int i = threadIdx.x; i < out.count; i += blockDim.x)
        out.data[i] = 1;
}

__global__ void fill_through_table(int **table, int n)
{
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        table[0][i] = 1;
}

__global__ void fill_fields(padded *out)
{
    out[threadIdx.x].value = 1;
    out[threadIdx.x].index = threadIdx.x;
}

__global__ void fill_wide_fields(wide *out)
{
    out[threadIdx.x].value = 1;
}

__global__ void count(int *total)
{
    atomicAdd(total, 1);
}

/* flags[0] reports progress, and the host ends the kernel with flags[1]. */
__global__ void report_and_wait(volatile int *flags, int *out)
{
    *out = 7;
    __threadfence_system();
    flags[0] = 1;
    while (!flags[1]) {
    }
}
