/* The types of the counter-based generators Philox and Threefry, under the names that programs know
 * from the Random123 library. */
#ifndef WHERRY_RANDOM123_ARRAY_H
#define WHERRY_RANDOM123_ARRAY_H

typedef uchar uint8_t;
typedef uint uint32_t;
typedef ulong uint64_t;

/* clang-format off */
struct r123array1x32 { uint v[1]; };
struct r123array2x32 { uint v[2]; };
struct r123array4x32 { uint v[4]; };
struct r123array2x64 { ulong v[2]; };
struct r123array4x64 { ulong v[4]; };

/* Declares generator G. `rounds` is its usual number, and G_R takes any. */
#define WHERRY_GENERATOR(G, counter, key, rounds)                                                  \
    typedef struct r123array##counter G##_ctr_t;                                                   \
    typedef struct r123array##key G##_key_t;                                                       \
    typedef G##_key_t G##_ukey_t;                                                                  \
    enum { G##_rounds = rounds };                                                                  \
    static inline G##_ctr_t G##_R(uint count, G##_ctr_t x, G##_key_t k);                           \
    static inline G##_key_t G##keyinit(G##_ukey_t k) { return k; }                                 \
    static inline G##_ctr_t G(G##_ctr_t x, G##_key_t k) { return G##_R(rounds, x, k); }
/* clang-format on */

#endif
