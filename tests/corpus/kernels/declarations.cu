// Declarations that the cpu device's translator has to read without a parser.
enum Side { LEFT, RIGHT };

__device__ enum Side side() { return threadIdx.x < 20 ? LEFT : RIGHT; }
extern "C" __global__ void after_enum_result(int *x) { x[threadIdx.x] = side(); }

__device__ int(bracketed)(int a) { return a + threadIdx.x; }
extern "C" __global__ void after_bracketed_name(int *x) { x[threadIdx.x] = (bracketed)(1); }

template <int N, bool Small = N < 64> __device__ int scaled() { return Small * N * threadIdx.x; }
extern "C" __global__ void after_less_than(int *x) { x[threadIdx.x] = scaled<3>(); }

__device__ int (&tile())[40]
{
    __shared__ alignas(16) int items[40];
    return items;
}

extern "C" __global__ void reverse_in_returned_array(int *x)
{
    tile()[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = tile()[39 - threadIdx.x];
}

extern "C" __global__ void reverse_by_lambdas(int *x)
{
    extern __shared__ int buffer[];
    auto put = [=](int at) { buffer[at] = x[at]; };
    auto get = [](int at) { return buffer[at]; };
    put(threadIdx.x);
    __syncthreads();
    x[threadIdx.x] = get(39 - threadIdx.x);
}

extern "C" __global__ void reverse_after_goto(int *x)
{
    if (!x)
        goto done;
    extern __shared__ int buffer[];
    buffer[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = buffer[39 - threadIdx.x];
done:;
}

template <class Place, class Size> __device__ int flat(Place thread, Place block, Size size)
{
    return block.x * size.x + thread.x;
}

__device__ int kind(uint3) { return 1000; }
__device__ int kind(dim3) { return 2000; }

__device__ int twice(int gridDim)
{
    auto copy = gridDim;
    return copy + gridDim;
}

extern "C" __global__ void whole_built_ins(int *x)
{
    auto &size = blockDim;
    int i = flat(threadIdx, blockIdx, size);
    x[i] = twice(i) + kind(blockIdx) + 10 * kind(gridDim);
}
