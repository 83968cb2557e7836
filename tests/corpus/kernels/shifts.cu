// Shifts whose counts come from memory, and what only looks like a shift or must keep its meaning.
template <class A, class B> struct Same { enum { value = 0 }; };
template <class A> struct Same<A, A> { enum { value = 1 }; };
template <class T> struct Box { T item; };
template <int N> struct Number { static const int value = N; };
template <class T> constexpr int bytes = sizeof(T);

template <class T> __device__ void shift_every_way(T *out, const T *x, const int *counts)
{
    int i = threadIdx.x, n = counts[i];
    T left = x[i], right = x[i];
    left <<= n;
    right >>= n;
    volatile T held = x[i];
    held >>= n;
    T results[] = {T(x[i] << n), T(x[i] >> n), left, right, held};
    for (int way = 0; way < 5; way++)
        out[way * blockDim.x + i] = results[way];
}

struct Mask {
    unsigned bits;
    __device__ Mask(int n) : bits((1u << n) - 1) {}
};

struct Wide {
    unsigned low, high;
    __device__ Wide(unsigned low, unsigned high = 0) : low(low), high(high) {}
    __device__ Wide operator<<(int n) const { return {low << n, high << n | low >> (32 - n)}; }
};
__device__ Wide operator>>(Wide a, Wide b) { return a.low + b.low; }

enum Step { ONE = 1, TWO };
__device__ int operator<<(Step a, Step b) { return 10 * a + b; }

namespace lanes
{
__device__ int operator<<(int a, int2 b) { return a + b.x + b.y; }
__device__ int sum(int a, int2 b) { return a << b; }
}

template <class T> __device__ T operator>>(Box<T> &box, int n) { return box.item++ + n; }
template <class... T> __device__ int fold(T... n) { return (1 << ... << n) + (... << n); }
template <class T> __device__ int size_of(T) { return sizeof(T); }
__device__ constexpr int power(int n) { int p = 1; p <<= n; return p >> (n - n); }

struct Fields { unsigned narrow : 5, other : 7; };

extern "C" {

#define EVERY_WAY(name, T)                                                                         \
    __global__ void name(T *out, const T *x, const int *counts) { shift_every_way(out, x, counts); }
EVERY_WAY(shift_int16, short)
EVERY_WAY(shift_uint8, unsigned char)
EVERY_WAY(shift_int32, int)
EVERY_WAY(shift_uint32, unsigned)
EVERY_WAY(shift_int64, long long)
EVERY_WAY(shift_uint64, unsigned long long)

__global__ void low_bits(unsigned *out, const int *counts, unsigned ones, int size)
{
    for (int i = threadIdx.x; i < size; i += blockDim.x) {
        int n = counts[i];
        out[4 * i] = ones >> (32 - n);
        out[4 * i + 1] = ones >> 32 - n;
        out[4 * i + 2] = Mask(n).bits;
        out[4 * i + 3] = (Wide(ones) << n).high;
    }
}

__global__ void look_alikes(int *out, int one, int two)
{
    const int log = 3;
    __shared__ int table[1 << log];
    table[7] = sizeof table / sizeof *table;
    Box<Box<int>> nested = {{one}};
    Box<Number<(16 >> log)>> empty;
    Box<Number<int{1} << log>> braced;
    Fields fields = {1, 64};
    (fields.narrow) <<= two;
    fields.other >>= two;
    int chained = 1, count = 4;
    (chained <<= count >>= one) <<= one;
    static_assert(Same<decltype('a' << 1LL + one), int>::value, "");
    static_assert(Same<decltype(1UL >> one), unsigned long>::value, "");
    static_assert(Same<decltype(count <<= one), int &>::value, "");
    static_assert(power(log) == 8, "");
    enum { HIGH = ~0u << log };

    int results[] = {
        table[6 + one],
        decltype(empty.item)::value + decltype(braced.item)::value,
        size_of<Box<Box<short>>>({}) + static_cast<Box<Box<int>>>(nested).item.item,
        bytes<int>>two,
        one < 16 >> two && 16 >> two == 4,
        (int)(fields.narrow + fields.other),
        (fields.narrow << one) - 9 < 0,
        chained,
        (int)(3 >> Wide(one)).low + (int)(Wide(one) >> two).low,
        (ONE << TWO) + (TWO << one) + (one << TWO),
        lanes::sum(one, make_int2(2, 3)),
        nested.item >> two,
        nested.item.item,
        fold(one, two),
        [](int n) { return log << n; }(one) + (Number<3>::value << one),
        (int)HIGH,
    };
    for (int result : results)
        *out++ = result;
}
}
