/* Threefry, for users' own kernels: threefry4x32(counter, key) and its kin. */
#ifndef WHERRY_RANDOM123_THREEFRY_CL
#define WHERRY_RANDOM123_THREEFRY_CL

#include "array.h"

/* Of N words. `turns` are the rotations of eight rounds, one for each pair of words.
 * With four words, the pairs change partners in odd rounds. */
#define WHERRY_THREEFRY(G, T, N, parity, turns)                                                    \
    static inline G##_ctr_t G##_R(uint count, G##_ctr_t x, G##_key_t k)                            \
    {                                                                                              \
        const T rotations[4 * N] = turns;                                                          \
        T keys[N + 1];                                                                             \
        keys[N] = parity;                                                                          \
        for (uint w = 0; w < N; w++) {                                                             \
            keys[N] ^= keys[w] = k.v[w];                                                           \
            x.v[w] += keys[w];                                                                     \
        }                                                                                          \
        for (uint r = 0; r < count; r++) {                                                         \
            for (uint w = 0; w < N; w += 2) {                                                      \
                const uint other = (w + 1 + r % 2 * 2) % N;                                        \
                x.v[w] += x.v[other];                                                              \
                x.v[other] = rotate(x.v[other], rotations[(r % 8 * N + w) / 2]) ^ x.v[w];          \
            }                                                                                      \
            if (r % 4 == 3) {                                                                      \
                const uint injection = r / 4 + 1;                                                  \
                for (uint w = 0; w < N; w++)                                                       \
                    x.v[w] += keys[(injection + w) % (N + 1)];                                     \
                x.v[N - 1] += injection;                                                           \
            }                                                                                      \
        }                                                                                          \
        return x;                                                                                  \
    }

#define WHERRY_TURNS_2x32 {13, 15, 26, 6, 17, 29, 16, 24}
#define WHERRY_TURNS_4x32 {10, 26, 11, 21, 13, 27, 23, 5, 6, 20, 17, 11, 25, 10, 18, 20}
#define WHERRY_TURNS_2x64 {16, 42, 12, 31, 16, 32, 24, 21}
#define WHERRY_TURNS_4x64 {14, 16, 52, 57, 23, 40, 5, 37, 25, 33, 46, 12, 58, 22, 32, 32}

WHERRY_GENERATOR(threefry2x32, 2x32, 2x32, 20)
WHERRY_GENERATOR(threefry4x32, 4x32, 4x32, 20)
WHERRY_GENERATOR(threefry2x64, 2x64, 2x64, 20)
WHERRY_GENERATOR(threefry4x64, 4x64, 4x64, 20)

WHERRY_THREEFRY(threefry2x32, uint, 2, 0x1BD11BDAu, WHERRY_TURNS_2x32)
WHERRY_THREEFRY(threefry4x32, uint, 4, 0x1BD11BDAu, WHERRY_TURNS_4x32)
WHERRY_THREEFRY(threefry2x64, ulong, 2, 0x1BD11BDAA9FC1A22ul, WHERRY_TURNS_2x64)
WHERRY_THREEFRY(threefry4x64, ulong, 4, 0x1BD11BDAA9FC1A22ul, WHERRY_TURNS_4x64)

#endif
