/* Starts the user's own kernels in CUDA C. Their `i` and `n` have 64 bits, but fragments were
 * written for 32, as in max(i - 1, 0), which CUDA's own overloads would find ambiguous. */
#define WH_MIXED_MIN_MAX(left, right)                                                              \
    __device__ inline long min(left a, right b)                                                    \
    {                                                                                              \
        return a < b ? a : b;                                                                      \
    }                                                                                              \
    __device__ inline long max(left a, right b)                                                    \
    {                                                                                              \
        return a > b ? a : b;                                                                      \
    }

WH_MIXED_MIN_MAX(long, int)
WH_MIXED_MIN_MAX(int, long)
WH_MIXED_MIN_MAX(long, unsigned)
WH_MIXED_MIN_MAX(unsigned, long)
