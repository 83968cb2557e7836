#include "mpi/reduction.h"

#include "base/util.h"

/* The dtype, MPI's name, C's, and a type in which sums and products wrap round as on a device. */
#define REAL_TYPES(X)                                                                              \
    X(WH_INT8, MPI_INT8_T, int8_t, uint32_t)                                                       \
    X(WH_INT16, MPI_INT16_T, int16_t, uint32_t)                                                    \
    X(WH_INT32, MPI_INT32_T, int32_t, uint32_t)                                                    \
    X(WH_INT64, MPI_INT64_T, int64_t, uint64_t)                                                    \
    X(WH_UINT8, MPI_UINT8_T, uint8_t, uint32_t)                                                    \
    X(WH_UINT16, MPI_UINT16_T, uint16_t, uint32_t)                                                 \
    X(WH_UINT32, MPI_UINT32_T, uint32_t, uint32_t)                                                 \
    X(WH_UINT64, MPI_UINT64_T, uint64_t, uint64_t)                                                 \
    X(WH_FLOAT32, MPI_FLOAT, float, float)                                                         \
    X(WH_FLOAT64, MPI_DOUBLE, double, double)

#define IS_NAN(x) __builtin_isnan((double)(x))

/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-signed-char-misuse) */
#define COMBINE_ALL(type, expression)                                                              \
    for (int i = 0; i < count; i++) {                                                              \
        type a = ((const type *)from)[i], b = ((type *)to)[i];                                     \
        ((type *)to)[i] = (type)(expression);                                                      \
    }                                                                                              \
    break

#define DEFINE_COMBINE(dtype, mpi_type, type, wide)                                                \
    static void combine_##type(wh_reduction reduction, const void *from, void *to, int count)      \
    {                                                                                              \
        switch (reduction) {                                                                       \
        case WH_REDUCE_SUM:                                                                        \
            COMBINE_ALL(type, (wide)a + (wide)b);                                                  \
        case WH_REDUCE_PROD:                                                                       \
            COMBINE_ALL(type, (wide)a *(wide)b);                                                   \
        case WH_REDUCE_MIN:                                                                        \
            COMBINE_ALL(type, a < b || IS_NAN(a) ? a : b);                                         \
        case WH_REDUCE_MAX:                                                                        \
            COMBINE_ALL(type, a > b || IS_NAN(a) ? a : b);                                         \
        case WH_REDUCE_FMIN:                                                                       \
            COMBINE_ALL(type, a < b || IS_NAN(b) ? a : b);                                         \
        default:                                                                                   \
            COMBINE_ALL(type, a > b || IS_NAN(b) ? a : b);                                         \
        }                                                                                          \
    }
REAL_TYPES(DEFINE_COMBINE)
/* NOLINTEND(bugprone-macro-parentheses,bugprone-signed-char-misuse) */

static void combine(wh_reduction reduction, const void *from, void *to, int count,
                    MPI_Datatype datatype)
{
#define TRY_TYPE(dtype, mpi_type, type, wide)                                                      \
    if (datatype == (mpi_type))                                                                    \
        combine_##type(reduction, from, to, count);
    REAL_TYPES(TRY_TYPE)
}

#define DEFINE_OP(name, reduction)                                                                 \
    static void name(void *from, void *to, int *count, MPI_Datatype *type)                         \
    {                                                                                              \
        combine(reduction, from, to, *count, *type);                                               \
    }
DEFINE_OP(op_sum, WH_REDUCE_SUM)
DEFINE_OP(op_prod, WH_REDUCE_PROD)
DEFINE_OP(op_min, WH_REDUCE_MIN)
DEFINE_OP(op_max, WH_REDUCE_MAX)
DEFINE_OP(op_fmin, WH_REDUCE_FMIN)
DEFINE_OP(op_fmax, WH_REDUCE_FMAX)

wh_status whi_mpi_ops_create(whi_mpi_ops *ops)
{
    static MPI_User_function *const functions[] = {
        [WH_REDUCE_SUM] = op_sum, [WH_REDUCE_PROD] = op_prod, [WH_REDUCE_MIN] = op_min,
        [WH_REDUCE_MAX] = op_max, [WH_REDUCE_FMIN] = op_fmin, [WH_REDUCE_FMAX] = op_fmax};
    for (ops->count = 0; ops->count < (int)WHI_COUNT(functions); ops->count++)
        WHI_TRY(whi_mpi_check(
            MPI_Op_create(functions[ops->count], true, &ops->by_reduction[ops->count]),
            "define a reduction"));
    return WH_OK;
}

void whi_mpi_ops_free(whi_mpi_ops *ops)
{
    while (ops->count)
        MPI_Op_free(&ops->by_reduction[--ops->count]);
}

static MPI_Datatype real_type(wh_dtype given)
{
#define MATCH_DTYPE(dtype, mpi_type, type, wide)                                                   \
    if (given == (dtype))                                                                          \
        return mpi_type;
    REAL_TYPES(MATCH_DTYPE)
    return MPI_DATATYPE_NULL;
}

wh_status whi_mpi_ops_choose(const whi_mpi_ops *ops, wh_dtype dtype, wh_reduction reduction,
                             MPI_Datatype *type, MPI_Op *op)
{
    if ((unsigned)reduction > WH_REDUCE_ALL)
        return whi_fail(WH_ERROR_VALUE, "an all-reduce does not take reduction %d", (int)reduction);
    if (dtype == WH_BOOL) {
        bool any = reduction == WH_REDUCE_SUM || reduction == WH_REDUCE_MAX ||
                   reduction == WH_REDUCE_FMAX || reduction == WH_REDUCE_ANY;
        *type = MPI_C_BOOL;
        *op = any ? MPI_LOR : MPI_LAND;
        return WH_OK;
    }
    if (reduction > WH_REDUCE_FMAX)
        return whi_fail(WH_ERROR_TYPE, "any and all take bool, not %s", wh_dtype_name(dtype));
    if (dtype == WH_COMPLEX64 || dtype == WH_COMPLEX128) {
        if (reduction > WH_REDUCE_PROD)
            return whi_fail(WH_ERROR_TYPE, "complex numbers have no least or greatest");
        *type = dtype == WH_COMPLEX64 ? MPI_C_FLOAT_COMPLEX : MPI_C_DOUBLE_COMPLEX;
        *op = reduction == WH_REDUCE_SUM ? MPI_SUM : MPI_PROD;
        return WH_OK;
    }
    *type = real_type(dtype);
    if (*type == MPI_DATATYPE_NULL)
        return whi_fail(WH_ERROR_TYPE, "MPI cannot reduce %s elements%s", wh_dtype_name(dtype),
                        dtype == WH_FLOAT16 ? ": cast them to float32" : "");
    bool is_plain_sum = reduction == WH_REDUCE_SUM && wh_dtype_size(dtype) >= 4;
    *op = is_plain_sum ? MPI_SUM : ops->by_reduction[reduction];
    return WH_OK;
}
