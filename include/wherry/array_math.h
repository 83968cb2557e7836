/* Computing with arrays. The rules in <wherry/array.h> hold. */
#ifndef WHERRY_ARRAY_MATH_H
#define WHERRY_ARRAY_MATH_H

#include <wherry/array.h>

/* Each operation, with its name and its number of operands. They are NumPy's functions of the same
 * names, with these additions:
 *
 *   trunc_divide             C's `/`: integers round toward zero and stay integers
 *   frexp_mantissa, frexp_exponent, modf_fraction       one result each of frexp and modf
 *   erf, erfc, lgamma, tgamma                           C's
 *
 * An integer divided by zero gives 0. An integer to a negative power is an error if the exponent is
 * a scalar, and is otherwise rounded toward zero. New operations go at the end. */
#define WH_OP_LIST(X)                                                                              \
    X(ADD, add, 2)                                                                                 \
    X(SUBTRACT, subtract, 2)                                                                       \
    X(MULTIPLY, multiply, 2)                                                                       \
    X(DIVIDE, divide, 2)                                                                           \
    X(FLOOR_DIVIDE, floor_divide, 2)                                                               \
    X(TRUNC_DIVIDE, trunc_divide, 2)                                                               \
    X(REMAINDER, remainder, 2)                                                                     \
    X(FMOD, fmod, 2)                                                                               \
    X(POWER, power, 2)                                                                             \
    X(MINIMUM, minimum, 2)                                                                         \
    X(MAXIMUM, maximum, 2)                                                                         \
    X(FMIN, fmin, 2)                                                                               \
    X(FMAX, fmax, 2)                                                                               \
    X(EQUAL, equal, 2)                                                                             \
    X(NOT_EQUAL, not_equal, 2)                                                                     \
    X(LESS, less, 2)                                                                               \
    X(LESS_EQUAL, less_equal, 2)                                                                   \
    X(GREATER, greater, 2)                                                                         \
    X(GREATER_EQUAL, greater_equal, 2)                                                             \
    X(LOGICAL_AND, logical_and, 2)                                                                 \
    X(LOGICAL_OR, logical_or, 2)                                                                   \
    X(LOGICAL_XOR, logical_xor, 2)                                                                 \
    X(LOGICAL_NOT, logical_not, 1)                                                                 \
    X(BITWISE_AND, bitwise_and, 2)                                                                 \
    X(BITWISE_OR, bitwise_or, 2)                                                                   \
    X(BITWISE_XOR, bitwise_xor, 2)                                                                 \
    X(INVERT, invert, 1)                                                                           \
    X(LEFT_SHIFT, left_shift, 2)                                                                   \
    X(RIGHT_SHIFT, right_shift, 2)                                                                 \
    X(POSITIVE, positive, 1)                                                                       \
    X(NEGATIVE, negative, 1)                                                                       \
    X(ABSOLUTE, absolute, 1)                                                                       \
    X(FABS, fabs, 1)                                                                               \
    X(SIGN, sign, 1)                                                                               \
    X(SQUARE, square, 1)                                                                           \
    X(RECIPROCAL, reciprocal, 1)                                                                   \
    X(CONJUGATE, conjugate, 1)                                                                     \
    X(REAL, real, 1)                                                                               \
    X(IMAG, imag, 1)                                                                               \
    X(FLOOR, floor, 1)                                                                             \
    X(CEIL, ceil, 1)                                                                               \
    X(TRUNC, trunc, 1)                                                                             \
    X(RINT, rint, 1)                                                                               \
    X(SQRT, sqrt, 1)                                                                               \
    X(CBRT, cbrt, 1)                                                                               \
    X(EXP, exp, 1)                                                                                 \
    X(EXP2, exp2, 1)                                                                               \
    X(EXPM1, expm1, 1)                                                                             \
    X(LOG, log, 1)                                                                                 \
    X(LOG2, log2, 1)                                                                               \
    X(LOG10, log10, 1)                                                                             \
    X(LOG1P, log1p, 1)                                                                             \
    X(SIN, sin, 1)                                                                                 \
    X(COS, cos, 1)                                                                                 \
    X(TAN, tan, 1)                                                                                 \
    X(ARCSIN, arcsin, 1)                                                                           \
    X(ARCCOS, arccos, 1)                                                                           \
    X(ARCTAN, arctan, 1)                                                                           \
    X(SINH, sinh, 1)                                                                               \
    X(COSH, cosh, 1)                                                                               \
    X(TANH, tanh, 1)                                                                               \
    X(ARCSINH, arcsinh, 1)                                                                         \
    X(ARCCOSH, arccosh, 1)                                                                         \
    X(ARCTANH, arctanh, 1)                                                                         \
    X(ERF, erf, 1)                                                                                 \
    X(ERFC, erfc, 1)                                                                               \
    X(LGAMMA, lgamma, 1)                                                                           \
    X(TGAMMA, tgamma, 1)                                                                           \
    X(ARCTAN2, arctan2, 2)                                                                         \
    X(HYPOT, hypot, 2)                                                                             \
    X(COPYSIGN, copysign, 2)                                                                       \
    X(LDEXP, ldexp, 2)                                                                             \
    X(FREXP_MANTISSA, frexp_mantissa, 1)                                                           \
    X(FREXP_EXPONENT, frexp_exponent, 1)                                                           \
    X(MODF_FRACTION, modf_fraction, 1)                                                             \
    X(ISNAN, isnan, 1)                                                                             \
    X(ISINF, isinf, 1)                                                                             \
    X(ISFINITE, isfinite, 1)                                                                       \
    X(SIGNBIT, signbit, 1)                                                                         \
    X(WHERE, where, 3)                                                                             \
    X(CLIP, clip, 3)

#define WH_OP_ENUMERATOR_(upper, lower, arity) WH_OP_##upper,
typedef enum wh_op { WH_OP_LIST(WH_OP_ENUMERATOR_) WH_OP_COUNT } wh_op;

/* Applies an operation to each element of the broadcast operands.
 *
 * The work may be held back and fused with the operations that follow into one kernel. The bits of
 * the result are the same, and everything that could tell the difference issues the work first. */
WH_API WH_MUST_USE wh_status wh_array_apply(wh_stream *stream, wh_op op, const wh_operand *operands,
                                            size_t count, const wh_array_options *options,
                                            wh_array **result);

WH_INLINE WH_MUST_USE wh_status wh_array_unary(wh_stream *stream, wh_op op, wh_operand x,
                                               wh_array **result)
{
    return wh_array_apply(stream, op, &x, 1, NULL, result);
}

WH_INLINE WH_MUST_USE wh_status wh_array_binary(wh_stream *stream, wh_op op, wh_operand x,
                                                wh_operand y, wh_array **result)
{
    const wh_operand operands[] = {x, y};
    return wh_array_apply(stream, op, operands, 2, NULL, result);
}

/* `count` elements, of which the i-th is `start + i * step`. Both are scalars. */
WH_API WH_MUST_USE wh_status wh_array_arange(wh_stream *stream, wh_operand start, wh_operand step,
                                             int64_t count, const wh_array_options *options,
                                             wh_array **result);

typedef enum wh_reduction {
    WH_REDUCE_SUM,
    WH_REDUCE_PROD,
    WH_REDUCE_MIN, /* NaN wins */
    WH_REDUCE_MAX,
    WH_REDUCE_FMIN, /* NaN loses */
    WH_REDUCE_FMAX,
    WH_REDUCE_ANY,
    WH_REDUCE_ALL,
    WH_REDUCE_ARGMIN, /* the first such position, counting the reduced axes in C order */
    WH_REDUCE_ARGMAX,
    WH_REDUCE_MEAN
} wh_reduction;

/* Reduces along `axes`, or along all if that is NULL. The same call on the same device gives the
 * same bits every time; that holds for wh_array_dot and wh_array_scan too. */
WH_API WH_MUST_USE wh_status wh_array_reduce(wh_stream *stream, wh_reduction reduction,
                                             wh_array *array, const int *axes, int axis_count,
                                             const wh_array_options *options, wh_array **result);

/* Sums the products of the broadcast operands along `axes`, in their promoted dtype. */
WH_API WH_MUST_USE wh_status wh_array_dot(wh_stream *stream, wh_array *a, wh_array *b,
                                          const int *axes, int axis_count,
                                          const wh_array_options *options, wh_array **result);

/* Running results along `axis` or WH_FLAT, of the reductions up to WH_REDUCE_ALL. */
WH_API WH_MUST_USE wh_status wh_array_scan(wh_stream *stream, wh_reduction reduction,
                                           wh_array *array, int axis,
                                           const wh_array_options *options, wh_array **result);

/* ---- Random numbers ---- */

/* A Philox4x32-10 generator. An element's value depends only on the seed and on the element's
 * position in the sequence, so it has the same bits on every device and in every layout. */
typedef struct wh_random {
    uint64_t seed;
    uint64_t position; /* a fill advances it by the number of elements, atomically */
} wh_random;

/* With the parameters that each takes, and the dtypes that it fills. */
typedef enum wh_distribution {
    WH_RANDOM_BITS,         /* none; integers, over their whole range */
    WH_RANDOM_INTEGERS,     /* least, greatest (included); integers and bool */
    WH_RANDOM_UNIFORM,      /* none; floats in [0, 1), and both parts of complex numbers */
    WH_RANDOM_UNIFORM_OPEN, /* the same in (0, 1] */
    WH_RANDOM_NORMAL,       /* mean, standard deviation; floats */
    WH_RANDOM_LOG_NORMAL,   /* the same, of the logarithm */
    WH_RANDOM_POISSON       /* mean; integers and floats */
} wh_distribution;

/* Fills `out`, counting its elements in C order. Parameters are broadcast to its shape; only those
 * that are scalars are checked. */
WH_API WH_MUST_USE wh_status wh_array_random(wh_stream *stream, wh_random *generator,
                                             wh_distribution distribution,
                                             const wh_operand *parameters, size_t count,
                                             wh_array *out);

/* ---- Fusion ---- */

/* Issues the work that is being held back, without waiting for it. Only benchmarks need this. */
WH_API WH_MUST_USE wh_status wh_array_flush(void);

/* For the whole process. It starts out on, unless WHERRY_FUSION is 0. */
WH_API WH_MUST_USE wh_status wh_array_set_fusion(bool enabled);
WH_API bool wh_array_fusion(void);

/* Unloads the built-in kernels of a context, which otherwise keep it open until the process ends.
 * No other thread may be using the context's arrays meanwhile. */
WH_API WH_MUST_USE wh_status wh_array_forget(wh_context *context);

/* What array operations have cost this process so far. Reading them issues nothing. */
typedef struct wh_array_counters {
    uint64_t launches;
    uint64_t compiles; /* including those that the disk cache answered */
    uint64_t reserved_[6];
} wh_array_counters;

WH_API wh_array_counters wh_array_count(void);

#endif
