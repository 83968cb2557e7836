/* Complex numbers for OpenCL C: cfloat_t, and cdouble_t if PYOPENCL_DEFINE_CDOUBLE is defined.
 * They lie in memory as NumPy's do. In a function's name, an `r` marks the side that is real. */
#ifndef WHERRY_COMPLEX_H
#define WHERRY_COMPLEX_H

/* clang-format off */
#define WHERRY_COMPLEX_TYPE(R, C)                                                                  \
    typedef union {                                                                                \
        struct { R real, imag; };                                                                  \
        struct { R x, y; };                                                                        \
    } C##_t;                                                                                       \
    static inline C##_t C##_new(R real, R imag)                                                    \
    {                                                                                              \
        C##_t z;                                                                                   \
        z.real = real;                                                                             \
        z.imag = imag;                                                                             \
        return z;                                                                                  \
    }

/* Defines a function that gives the parts `re` and `im`. */
#define WHERRY_COMPLEX_PARTS(C, name, parameters, re, im)                                          \
    static inline C##_t C##_##name parameters { return C##_new(re, im); }

#define WHERRY_COMPLEX_ARITHMETIC(R, C, T)                                                         \
    static inline R C##_real(T a) { return a.x; }                                                  \
    static inline R C##_imag(T a) { return a.y; }                                                  \
    static inline R C##_abs(T a) { return hypot(a.x, a.y); }                                       \
    static inline R C##_abs_squared(T a) { return a.x * a.x + a.y * a.y; }                         \
    WHERRY_COMPLEX_PARTS(C, fromreal, (R a), a, 0)                                                 \
    WHERRY_COMPLEX_PARTS(C, neg, (T a), -a.x, -a.y)                                                \
    WHERRY_COMPLEX_PARTS(C, conj, (T a), a.x, -a.y)                                                \
    WHERRY_COMPLEX_PARTS(C, add, (T a, T b), a.x + b.x, a.y + b.y)                                 \
    WHERRY_COMPLEX_PARTS(C, addr, (T a, R b), a.x + b, a.y)                                        \
    WHERRY_COMPLEX_PARTS(C, radd, (R a, T b), a + b.x, b.y)                                        \
    WHERRY_COMPLEX_PARTS(C, sub, (T a, T b), a.x - b.x, a.y - b.y)                                 \
    WHERRY_COMPLEX_PARTS(C, mul, (T a, T b), a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x)         \
    WHERRY_COMPLEX_PARTS(C, mulr, (T a, R b), a.x * b, a.y * b)                                    \
    WHERRY_COMPLEX_PARTS(C, rmul, (R a, T b), a * b.x, a * b.y)                                    \
    WHERRY_COMPLEX_PARTS(C, divider, (T a, R b), a.x / b, a.y / b)                                 \
    WHERRY_COMPLEX_PARTS(C, fma, (T a, T b, T c), fma(a.x, b.x, fma(-a.y, b.y, c.x)),              \
                         fma(a.x, b.y, fma(a.y, b.x, c.y)))                                        \
    /* Scaling the divisor keeps its square from overflowing or vanishing. */                      \
    static inline T C##_divide(T a, T b)                                                           \
    {                                                                                              \
        const R size = fmax(fabs(b.x), fabs(b.y));                                                 \
        if (size == 0 || isinf(size))                                                              \
            return C##_divider(a, size);                                                           \
        const T unit = C##_divider(b, size);                                                       \
        const T inverse = C##_divider(C##_conj(unit), C##_abs_squared(unit));                      \
        return C##_divider(C##_mul(a, inverse), size);                                             \
    }                                                                                              \
    static inline T C##_rdivide(R a, T b) { return C##_divide(C##_fromreal(a), b); }

#define WHERRY_COMPLEX_FUNCTIONS(R, C, T)                                                          \
    WHERRY_COMPLEX_PARTS(C, exp, (T a), exp(a.x) * cos(a.y), a.y == 0 ? a.y : exp(a.x) * sin(a.y)) \
    WHERRY_COMPLEX_PARTS(C, log, (T a), log(C##_abs(a)), atan2(a.y, a.x))                          \
    WHERRY_COMPLEX_PARTS(C, sin, (T a), sin(a.x) * cosh(a.y), cos(a.x) * sinh(a.y))                \
    WHERRY_COMPLEX_PARTS(C, cos, (T a), cos(a.x) * cosh(a.y), -sin(a.x) * sinh(a.y))               \
    WHERRY_COMPLEX_PARTS(C, sinh, (T a), sinh(a.x) * cos(a.y), cosh(a.x) * sin(a.y))               \
    WHERRY_COMPLEX_PARTS(C, cosh, (T a), cosh(a.x) * cos(a.y), sinh(a.x) * sin(a.y))               \
    static inline T C##_tanh(T a)                                                                  \
    {                                                                                              \
        if (fabs(a.x) > 22)                                                                        \
            return C##_new(sign(a.x), 2 * sin(2 * a.y) * exp(-2 * fabs(a.x)));                     \
        return C##_divide(C##_sinh(a), C##_cosh(a));                                               \
    }                                                                                              \
    static inline T C##_tan(T a)                                                                   \
    {                                                                                              \
        const T turned = C##_tanh(C##_new(-a.y, a.x));                                             \
        return C##_new(turned.y, -turned.x);                                                       \
    }                                                                                              \
    static inline T C##_sqrt(T a)                                                                  \
    {                                                                                              \
        const R large = sqrt(fabs(a.x) / 2 + C##_abs(a) / 2);                                      \
        const R small = large == 0 ? 0 : fabs(a.y) / (2 * large);                                  \
        return a.x >= 0 ? C##_new(large, copysign(small, a.y))                                     \
                        : C##_new(small, copysign(large, a.y));                                    \
    }                                                                                              \
    static inline T C##_pow(T a, T b)                                                              \
    {                                                                                              \
        if (b.x == 0 && b.y == 0)                                                                  \
            return C##_fromreal(1);                                                                \
        if (a.x == 0 && a.y == 0 && b.x > 0)                                                       \
            return C##_fromreal(0);                                                                \
        return C##_exp(C##_mul(b, C##_log(a)));                                                    \
    }                                                                                              \
    static inline T C##_powr(T a, R b) { return C##_pow(a, C##_fromreal(b)); }                     \
    static inline T C##_rpow(R a, T b) { return C##_pow(C##_fromreal(a), b); }

#define WHERRY_COMPLEX(R, C)                                                                       \
    WHERRY_COMPLEX_TYPE(R, C)                                                                      \
    WHERRY_COMPLEX_ARITHMETIC(R, C, C##_t)                                                         \
    WHERRY_COMPLEX_FUNCTIONS(R, C, C##_t)
/* clang-format on */

WHERRY_COMPLEX(float, cfloat)
#define cfloat_cast(z) cfloat_new((z).real, (z).imag)
#endif

#if defined(PYOPENCL_DEFINE_CDOUBLE) && !defined(cdouble_cast)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
WHERRY_COMPLEX(double, cdouble)
#define cdouble_cast(z) cdouble_new((z).real, (z).imag)
#endif
