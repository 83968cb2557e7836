/* Elementwise operations: NumPy's rules for their dtypes, and their results. */
#include "array/apply.h"

wh_status whi_operand_check(const wh_stream *stream, const wh_operand *operand)
{
    if (operand->array)
        return whi_check_readable(stream, operand->array);
    if (operand->dtype == WH_DTYPE_AUTO || (operand->dtype >= WH_STRUCT && !operand->as.bytes))
        return whi_fail(WH_ERROR_VALUE, "an operand is neither an array nor a scalar");
    return whi_dtype_check(operand->dtype);
}

static bool is_weak(const wh_operand *operand)
{
    return !operand->array && operand->weak;
}

/* The first dtype from the operands' common one up in which the operation is defined. */
static wh_status choose_dtype(wh_op op, const wh_operand *operands, int count, wh_dtype *dtype)
{
    bool agree = count > 0;
    for (int k = 0; k < count && agree; k++)
        agree =
            operands[k].array && whi_dtype_of(operands[k].array) == whi_dtype_of(operands[0].array);
    if (agree)
        *dtype = whi_dtype_of(operands[0].array);
    else
        WHI_TRY(wh_operand_promote(operands, (size_t)count, dtype));
    const whi_op *row = whi_op_describe(op);
    if (*dtype >= WH_FLOAT16 || whi_op_expression(op, *dtype) || row->refuses_bool)
        return WH_OK;
    if (row->integer || op == WH_OP_DIVIDE) {
        *dtype = row->integer ? WH_INT8 : WH_FLOAT64;
        return WH_OK;
    }
    wh_operand widened[3];
    for (int k = 0; k < count; k++) {
        bool is_weak_integer = is_weak(&operands[k]) && *dtype == WH_INT64;
        wh_dtype own = is_weak(&operands[k]) ? *dtype : whi_operand_dtype(&operands[k]);
        widened[k] = (wh_operand){.dtype = is_weak_integer ? WH_FLOAT64 : whi_dtype_inexact(own)};
    }
    return wh_operand_promote(widened, (size_t)count, dtype);
}

/* Integers compare by their values, even where they have no common integer dtype. */
static void compare_exactly(whi_step *step)
{
    wh_dtype own[2], common = step->dtypes[0];
    bool fits = whi_is_integer(common);
    for (int k = 0; k < 2; k++) {
        const wh_operand *operand = &step->operands[k];
        if (!whi_is_integer(whi_operand_dtype(operand)))
            return;
        fits &= !is_weak(operand) || whi_scalar_fits(operand, common);
        own[k] = whi_operand_dtype(operand) == WH_UINT64 ? WH_UINT64 : WH_INT64;
    }
    for (int k = 0; k < 2 && !fits; k++)
        step->dtypes[k] = own[k];
}

static wh_status settle_dtypes(whi_step *step, const wh_array_options *options)
{
    wh_op op = (wh_op)step->op;
    /* The operands from `first` to `last` share a dtype. */
    int first = op == WH_OP_WHERE, last = op == WH_OP_LDEXP ? 0 : step->count - 1;
    bool is_logical = op >= WH_OP_LOGICAL_AND && op <= WH_OP_LOGICAL_NOT;
    wh_dtype dtype = is_logical ? WH_BOOL : options->dtype;
    if (!dtype)
        WHI_TRY(choose_dtype(op, step->operands + first, last - first + 1, &dtype));
    if (!whi_op_expression(op, dtype))
        return whi_fail(WH_ERROR_TYPE, "%s is not defined for %s", whi_op_name(op),
                        wh_dtype_name(dtype));
    for (int k = 0; k < step->count; k++) {
        step->dtypes[k] = k < first ? WH_BOOL : k > last ? WH_INT64 : dtype;
        WHI_TRY(whi_dtype_check_cast(whi_operand_dtype(&step->operands[k]), step->dtypes[k],
                                     k <= last || (options->flags & WH_ARRAY_UNSAFE_CAST)));
    }
    if (op >= WH_OP_EQUAL && op <= WH_OP_GREATER_EQUAL && !options->dtype)
        compare_exactly(step);
    const wh_dtype yields[] = {dtype, WH_BOOL, whi_dtype_part(dtype), WH_INT32};
    step->yields = yields[whi_op_describe(op)->yields];
    return WH_OK;
}

/* NumPy lets a bound of clip lie beyond the dtype, on the side where it has no effect. */
static void relax_bound(wh_operand *bound, wh_dtype dtype, bool is_lower)
{
    if (!is_weak(bound) || !whi_is_integer(bound->dtype) || whi_scalar_fits(bound, dtype) ||
        is_lower != (bound->dtype == WH_INT64 && bound->as.i < 0))
        return;
    bool is_signed = whi_kind_of(dtype) == WHI_SIGNED;
    uint64_t most = UINT64_MAX >> (64 - 8 * wh_dtype_size(dtype) + is_signed);
    *bound = (wh_operand){.dtype = dtype, .as.u = !is_lower ? most : is_signed ? ~most : 0};
}

static wh_status check_scalars(whi_step *step, const wh_array_options *options)
{
    for (int k = 0; k < step->count; k++) {
        wh_operand *operand = &step->operands[k];
        if (operand->array)
            continue;
        if (step->op == WH_OP_CLIP && k > 0)
            relax_bound(operand, step->dtypes[k], k == 1);
        whi_cell cell;
        if (!(options->flags & WH_ARRAY_UNSAFE_CAST))
            WHI_TRY(whi_scalar_convert(operand, step->dtypes[k], &cell));
        if (step->op == WH_OP_POWER && k == 1 && whi_is_integer(step->yields) &&
            whi_kind_of(operand->dtype) == WHI_SIGNED && operand->as.i < 0)
            return whi_fail(WH_ERROR_VALUE, "integers cannot be raised to negative integer powers");
    }
    return WH_OK;
}

/* Most results are laid out just as each of their operands is. Gives one of those, or NULL. */
static const wh_array *find_model(const whi_step *step, const wh_array_options *options)
{
    const wh_array *model = NULL;
    for (int k = 0; k < step->count; k++) {
        const wh_array *array = step->operands[k].array;
        if (array && model &&
            !(array->info.c_contiguous &&
              whi_shape_equals(whi_layout_of(array), whi_layout_of(model))))
            return NULL;
        model = model ? model : array;
    }
    bool is_plain = options->order != WH_ORDER_F && !options->allocator.allocate;
    return model && is_plain && whi_dtype_of(model) == step->result && whi_array_is_packed(model)
               ? model
               : NULL;
}

static wh_status make_result(wh_stream *stream, whi_step *step, const wh_array_options *options)
{
    step->out_is_new = true;
    const wh_array *model = find_model(step, options);
    if (model)
        return whi_array_new_twin(stream, model, &step->out);
    wh_array *arrays[3] = {NULL};
    whi_shape shape;
    shape.ndim = 0;
    for (int k = 0; k < step->count; k++) {
        arrays[k] = step->operands[k].array;
        if (arrays[k] && !whi_shape_equals(whi_shape_layout(&shape, 0), whi_layout_of(arrays[k])))
            WHI_TRY(whi_shape_widen(&shape, whi_layout_of(arrays[k])));
    }
    return whi_array_new(stream, step->result, &shape, arrays, step->count, options, &step->out);
}

static wh_status submit_to(wh_stream *stream, whi_step *step, const wh_array_options *options)
{
    wh_array *out = options->out, *copies[3] = {NULL};
    step->out = wh_array_retain(out);
    wh_status status = whi_dtype_check_cast(step->result, whi_dtype_of(out),
                                            options->flags & WH_ARRAY_UNSAFE_CAST);
    for (int k = 0; k < step->count && status == WH_OK; k++) {
        wh_array *array = step->operands[k].array;
        if (!array)
            continue;
        status = whi_broadcast_check(whi_layout_of(array), whi_layout_of(out));
        if (status != WH_OK || !wh_array_may_overlap(array, out))
            continue;
        /* A kernel may assume that its pointers do not alias, so only one slot may reach `out`. */
        if (whi_dtype_of(array) == whi_dtype_of(out) && whi_array_coincides(out, array)) {
            step->operands[k].array = out;
        } else {
            status = wh_array_copy(stream, array, NULL, &copies[k]);
            step->operands[k].array = copies[k];
        }
    }
    if (status == WH_OK)
        status = whi_step_submit(stream, step);
    for (int k = 0; k < step->count; k++)
        wh_array_release(copies[k]);
    return status;
}

wh_status whi_step_finish(wh_stream *stream, whi_step *step, const wh_array_options *options,
                          wh_array **result)
{
    step->result = options->result_dtype ? options->result_dtype : step->yields;
    step->out = NULL;
    step->out_is_new = false;
    WHI_TRY(whi_dtype_check_cast(step->yields, step->result, true));
    if (!options->out)
        WHI_TRY(make_result(stream, step, options));
    wh_status status =
        options->out ? submit_to(stream, step, options) : whi_step_submit(stream, step);
    return whi_call_end(status, step->out, result);
}

wh_status wh_array_apply(wh_stream *stream, wh_op op, const wh_operand *operands, size_t count,
                         const wh_array_options *options, wh_array **result)
{
    wh_array_options read;
    WHI_TRY(whi_call_begin(stream, options, &read, result));
    WHI_REQUIRE(operands);
    if ((unsigned)op >= WH_OP_COUNT)
        return whi_fail(WH_ERROR_VALUE, "there is no operation number %d", (int)op);
    whi_step step = {.op = op, .count = whi_op_arity(op)};
    if (count != (size_t)step.count)
        return whi_fail(WH_ERROR_TYPE, "%s takes %d operands, not %zu", whi_op_name(op), step.count,
                        count);
    for (int k = 0; k < step.count; k++) {
        WHI_TRY(whi_operand_check(stream, &operands[k]));
        step.operands[k] = operands[k];
    }
    WHI_TRY(settle_dtypes(&step, &read));
    WHI_TRY(check_scalars(&step, &read));
    return whi_step_finish(stream, &step, &read, result);
}
