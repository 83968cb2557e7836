// A warp's running sum through volatile memory, however the memory is declared and written.
#define SCAN(name)                                                                                 \
    __device__ void name##_in(int *memory, int t, int lane);                                       \
    __global__ void name(int *x)                                                                   \
    {                                                                                              \
        __shared__ int memory[64];                                                                 \
        memory[threadIdx.x] = x[threadIdx.x];                                                      \
        __syncthreads();                                                                           \
        name##_in(memory, threadIdx.x, threadIdx.x % 32);                                          \
        __syncthreads();                                                                           \
        x[threadIdx.x] = memory[threadIdx.x];                                                      \
    }                                                                                              \
    __device__ void name##_in(int *memory, int t, int lane)
#define EACH_STEP for (int step = 1; step < 32; step *= 2)

class Scanner
{
  public:
    __device__ Scanner(int *memory) : sums(memory) {}
    __device__ void run(int t, int lane)
    {
        EACH_STEP if (lane >= step) sums[t] += sums[t - step];
    }

  private:
    volatile int *sums;
};

template <class T> using Shared = volatile T *;

template <class T> struct Running {
    T *totals;
    __device__ void add(int t, int step) { totals[t] += totals[t - step]; }
};

extern "C" {

__device__ void scan_array(volatile int s[], int t, int lane)
{
    EACH_STEP if (lane >= step) s[t] += s[t - step];
}

SCAN(array_parameter) { scan_array(memory, t, lane); }

SCAN(member_declared_below) { Scanner(memory).run(t, lane); }

SCAN(alias_template)
{
    Shared<int> s = memory;
    EACH_STEP if (lane >= step) s[t] += s[t - step];
}

SCAN(lambda_parameter)
{
    auto scan = [=](volatile int *s) -> void { EACH_STEP if (lane >= step) s[t] += s[t - step]; };
    scan(memory);
}

SCAN(lambda_for_each_step)
{
    volatile int *s = memory;
    auto add = [&](int step) -> void { s[t] += s[t - step]; };
    EACH_STEP if (lane >= step) add(step);
}

SCAN(chained_assignment)
{
    volatile int *s = memory;
    int sum = memory[t];
    EACH_STEP if (lane >= step) sum = s[t] = sum + s[t - step];
}

SCAN(assignment_in_a_declaration)
{
    volatile int *s = memory;
    EACH_STEP if (lane >= step) { int sum = s[t] = s[t] + s[t - step]; (void)sum; }
}

SCAN(assignment_in_a_choice)
{
    volatile int *s = memory;
    EACH_STEP lane >= step ? (void)(s[t] += s[t - step]) : (void)0;
}

SCAN(second_declarator)
{
    volatile int first = 1, *s = memory;
    for (int step = first; step < 32; step *= 2) if (lane >= step) s[t] += s[t - step];
}

SCAN(initialised_in_parentheses)
{
    volatile int *s(memory);
    EACH_STEP if (lane >= step) s[t] += s[t - step];
}

SCAN(class_template_argument)
{
    Running<volatile int> running = {memory};
    EACH_STEP if (lane >= step) running.add(t, step);
}

SCAN(assignments_in_a_for_header)
{
    volatile int *s = memory;
    int step = 2;
    for (s[t] += lane ? s[t - 1] : 0; step < 32; s[t] += lane >= step ? s[t - step] : 0, step *= 2)
        for (int turn = 0; turn < lane % 3; turn++)
            step += s[t] < 0;
}

SCAN(assignment_in_a_test)
{
    volatile int *s = memory;
    EACH_STEP if (lane >= step && (s[t] += s[t - step]) < 0) __trap();
}

// The first warp waits for the second.
__global__ void poll_by_lambda(int *x)
{
    __shared__ volatile int flag;
    flag = 0;
    __syncthreads();
    auto is_set = [&] { return flag != 0; };
    if (threadIdx.x == 63)
        flag = 7;
    for (int turn = 0; threadIdx.x < 32 && turn < 1000000 && !is_set();)
        turn++;
    if (threadIdx.x < 32)
        x[threadIdx.x] = flag;
}
}
