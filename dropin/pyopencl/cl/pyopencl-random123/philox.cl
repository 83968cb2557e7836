/* Philox, for users' own kernels: philox2x32(counter, key) and philox4x32(counter, key). */
#ifndef WHERRY_RANDOM123_PHILOX_CL
#define WHERRY_RANDOM123_PHILOX_CL

#include "array.h"

WHERRY_GENERATOR(philox2x32, 2x32, 1x32, 10)
WHERRY_GENERATOR(philox4x32, 4x32, 2x32, 10)

static inline philox2x32_ctr_t philox2x32_R(uint count, philox2x32_ctr_t x, philox2x32_key_t k)
{
    for (uint r = 0; r < count; r++, k.v[0] += 0x9E3779B9u) {
        const uint a = x.v[0];
        x.v[0] = mul_hi(0xD256D193u, a) ^ x.v[1] ^ k.v[0];
        x.v[1] = 0xD256D193u * a;
    }
    return x;
}

static inline philox4x32_ctr_t philox4x32_R(uint count, philox4x32_ctr_t x, philox4x32_key_t k)
{
    for (uint r = 0; r < count; r++, k.v[0] += 0x9E3779B9u, k.v[1] += 0xBB67AE85u) {
        const uint a = x.v[0], b = x.v[2];
        x.v[0] = mul_hi(0xCD9E8D57u, b) ^ x.v[1] ^ k.v[0];
        x.v[1] = 0xCD9E8D57u * b;
        x.v[2] = mul_hi(0xD2511F53u, a) ^ x.v[3] ^ k.v[1];
        x.v[3] = 0xD2511F53u * a;
    }
    return x;
}

#endif
