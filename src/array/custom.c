/* Running the user's own kernels. */
#include "array/custom.h"

#include "array/index.h"

#include <stdlib.h>

enum { RANGE_ARGS = 3, FEW_ARGS = 16, BLOCKS_FOR_UNIT = 128, SERIAL_SHARE = 1 << 13 };
/* The same on every device, so that results which depend on the thread are too. */
enum { BLOCKS_FOR_KNOWN_THREADS = 1 << 14 };

/* What is passed in place of an argument. */
typedef struct stand_in {
    wh_array *copy;   /* of an array that a flat index cannot walk */
    wh_array *before; /* the same again, where another argument may write to the array too */
    whi_cell complex;
} stand_in;

typedef struct call {
    wh_array_kernel *kernel;
    wh_stream *stream;
    const wh_array_arg *given;
    size_t count;
    const wh_array *first;
    int64_t length, last; /* of the range: how many indices, and the greatest */
    wh_arg *args;
    stand_in *stand_ins;
    wh_arg few_args[FEW_ARGS + RANGE_ARGS + WHI_FOLD_EXTRA_ARGS];
    stand_in few_stand_ins[FEW_ARGS];
} call;

static wh_status check_kind(const wh_array_kernel *kernel, wh_array_kernel_kind kind)
{
    static const char *const kinds[] = {"an elementwise", "a reduction", "a scan"};
    if (!kernel)
        return whi_fail(WH_ERROR_VALUE, "the kernel is NULL");
    if (kernel->source.kind != kind)
        return whi_fail(WH_ERROR_TYPE, "%s is %s kernel, not %s kernel", kernel->source.name,
                        kinds[kernel->source.kind], kinds[kind]);
    return WH_OK;
}

static bool is_written_back(const call *c, size_t k)
{
    return c->kernel->source.kind == WH_KERNEL_ELEMENTWISE &&
           !whi_custom_only_reads(c->kernel, k) && whi_repeating_axis(c->given[k].array) < 0;
}

static wh_status make_copy(call *c, size_t k, wh_array_order order)
{
    const wh_array_options *options = WH_OPTIONS(wh_array_options, .order = order);
    wh_array *array = c->given[k].array;
    bool contested = false;
    for (size_t other = 0; other < c->count; other++) {
        const wh_array *its = c->given[other].array;
        if (other == k || !its || !wh_array_may_overlap(its, array))
            continue;
        contested |= !whi_custom_only_reads(c->kernel, other);
        /* An array that is given twice must stay one array. */
        if (!c->stand_ins[k].copy && whi_shape_equals(whi_layout_of(its), whi_layout_of(array)) &&
            whi_array_coincides(its, array))
            c->stand_ins[k].copy = wh_array_retain(c->stand_ins[other].copy);
    }
    if (!c->stand_ins[k].copy)
        WHI_TRY(wh_array_copy(c->stream, array, options, &c->stand_ins[k].copy));
    if (contested && is_written_back(c, k))
        return wh_array_copy(c->stream, c->stand_ins[k].copy, options, &c->stand_ins[k].before);
    return WH_OK;
}

static wh_status pass_array(call *c, size_t k)
{
    wh_array *array = c->given[k].array;
    WHI_TRY(whi_check_readable(c->stream, array));
    c->first = c->first ? c->first : array;
    const wh_array_info *own = &array->info, *first = &c->first->info;
    bool fortran = first->f_contiguous && !first->c_contiguous;
    bool in_step = whi_shape_equals(own->layout, first->layout);
    bool usable = in_step ? (fortran ? own->f_contiguous : own->c_contiguous)
                          : own->c_contiguous || own->f_contiguous;
    if (!usable)
        WHI_TRY(make_copy(c, k, in_step && fortran ? WH_ORDER_F : WH_ORDER_C));
    c->args[k] = wh_arg_pointer((usable ? array : c->stand_ins[k].copy)->first);
    return WH_OK;
}

/* A launch would take only bytes of the right size for a complex parameter. */
static void pass_value(call *c, size_t k)
{
    const wh_arg *arg = &c->args[k];
    wh_dtype dtype = whi_custom_complex(c->kernel, k);
    wh_operand number = {0};
    if (arg->kind == WH_ARG_SIGNED || arg->kind == WH_ARG_UNSIGNED)
        number = wh_scalar(arg->kind == WH_ARG_SIGNED ? WH_INT64 : WH_UINT64, &arg->as);
    else if (arg->kind == WH_ARG_FLOAT)
        number = wh_real(arg->as.f);
    else if (dtype && arg->kind == WH_ARG_BYTES && (arg->size == 8 || arg->size == 16))
        number = wh_scalar(arg->size == 8 ? WH_COMPLEX64 : WH_COMPLEX128, arg->as.bytes);
    if (!dtype || !number.dtype)
        return;
    c->stand_ins[k].complex = whi_scalar_cast(&number, dtype);
    c->args[k] = wh_arg_bytes(&c->stand_ins[k].complex, (size_t)wh_dtype_size(dtype));
}

static wh_status pass_range(call *c, const wh_array_range *range)
{
    if (!c->first && (!range || range->is_slice))
        return whi_fail(WH_ERROR_VALUE,
                        "kernel %s needs an array or a range to say how long it runs",
                        c->kernel->source.name);
    int64_t size = c->first ? c->first->info.size : 0, distance = 0;
    wh_index slice =
        range ? wh_slice(range->start, range->stop, range->step) : wh_slice(0, size, 1);
    if (!range || range->is_slice || slice.step == 0) {
        WHI_TRY(whi_slice_resolve(&slice, size, &c->length));
    } else {
        if (__builtin_sub_overflow(slice.stop, slice.start, &distance) || distance == INT64_MIN)
            return whi_fail(WH_ERROR_RANGE, "the range is too long");
        if ((distance < 0) == (slice.step < 0))
            c->length = (int64_t)whi_divide_up(whi_magnitude(distance), whi_magnitude(slice.step));
    }
    c->last = !c->length ? -1 : slice.start + (slice.step > 0 ? (c->length - 1) * slice.step : 0);
    c->args[c->count] = wh_arg_i64(slice.start);
    c->args[c->count + 1] = wh_arg_i64(slice.step);
    c->args[c->count + 2] = wh_arg_i64(c->first ? size : c->length);
    return WH_OK;
}

static wh_status begin(call *c, const wh_array_range *range)
{
    const wh_array_kernel *kernel = c->kernel;
    if (c->count != kernel->names.count || (c->count && !c->given))
        return whi_fail(WH_ERROR_TYPE, "kernel %s(%s) takes %zu arguments, but was given %zu",
                        kernel->source.name, kernel->source.arguments, kernel->names.count,
                        c->given ? c->count : 0);
    bool few = c->count <= FEW_ARGS;
    c->args =
        few ? c->few_args : calloc(c->count + RANGE_ARGS + WHI_FOLD_EXTRA_ARGS, sizeof *c->args);
    c->stand_ins = few ? c->few_stand_ins : calloc(c->count, sizeof *c->stand_ins);
    if (!c->args || !c->stand_ins)
        return whi_out_of_memory();
    for (size_t k = 0; k < c->count; k++) {
        c->args[k] = c->given[k].value;
        if (c->given[k].array)
            WHI_TRY(pass_array(c, k));
        else
            pass_value(c, k);
    }
    WHI_TRY(pass_range(c, range));
    for (size_t k = 0; k < c->count; k++) {
        const wh_array *passed = c->stand_ins[k].copy ? c->stand_ins[k].copy : c->given[k].array;
        if (passed)
            WHI_TRY(whi_custom_check_bounds(kernel, k, passed, c->last));
    }
    return WH_OK;
}

/* Writes back only the bits that the kernel changed, so as not to undo its other writes. */
static wh_status write_changes(wh_stream *stream, wh_array *array, const stand_in *in)
{
    enum { ARRAY, AFTER, BEFORE, CHANGED, COUNT };
    wh_array *const sources[] = {array, in->copy, in->before};
    wh_array *units[COUNT] = {NULL};
    wh_status status = WH_OK;
    for (int k = ARRAY; k <= BEFORE && status == WH_OK; k++)
        status = whi_array_as_units(sources[k], whi_array_unit(array, in->copy), &units[k]);
    if (status == WH_OK)
        status = wh_array_binary(stream, WH_OP_NOT_EQUAL, wh_of(units[AFTER]), wh_of(units[BEFORE]),
                                 &units[CHANGED]);
    const wh_operand choice[] = {wh_of(units[CHANGED]), wh_of(units[AFTER]), wh_of(units[ARRAY])};
    if (status == WH_OK)
        status = wh_array_apply(stream, WH_OP_WHERE, choice, 3,
                                WH_OPTIONS(wh_array_options, .out = units[ARRAY]), NULL);
    for (int k = 0; k < COUNT; k++)
        wh_array_release(units[k]);
    return status;
}

static wh_status end(call *c, wh_status status)
{
    for (size_t k = 0; c->stand_ins && k < c->count; k++) {
        const stand_in *in = &c->stand_ins[k];
        if (status == WH_OK && in->before)
            status = write_changes(c->stream, c->given[k].array, in);
        else if (status == WH_OK && in->copy && is_written_back(c, k))
            status = wh_array_assign(c->stream, c->given[k].array, wh_of(in->copy));
        wh_array_release(in->copy);
        wh_array_release(in->before);
    }
    if (c->args != c->few_args) {
        free(c->args);
        free(c->stand_ins);
    }
    return status;
}

/* A kernel that seeds a generator by its thread, say, needs a GPU's many threads on a CPU too. */
static bool runs_wide(const wh_array_kernel *kernel, const wh_context *context)
{
    return kernel->knows_its_thread || whi_wants_wide(context);
}

static wh_status elementwise_kernel(wh_array_kernel *kernel, wh_context *context,
                                    wh_kernel *const **kernels)
{
    whi_fold_key key = {.wide = runs_wide(kernel, context)};
    whi_recipe recipe = whi_custom_recipe(kernel);
    recipe.key = &key;
    recipe.key_size = sizeof key;
    return whi_kernels_get(context, &recipe, kernels);
}

static wh_status run_elementwise(call *c)
{
    wh_context *context = wh_stream_context(c->stream);
    wh_kernel *const *kernels = NULL;
    WHI_TRY(elementwise_kernel(c->kernel, context, &kernels));
    if (c->length == 0)
        return WH_OK;
    bool wide = runs_wide(c->kernel, context);
    uint32_t threads =
        wide ? whi_min(WHI_THREADS, wh_kernel_describe(kernels[0])->max_threads_per_block) : 1;
    uint64_t most_blocks = c->kernel->knows_its_thread
                               ? BLOCKS_FOR_KNOWN_THREADS
                               : BLOCKS_FOR_UNIT * whi_compute_units(context);
    uint64_t blocks = whi_min(whi_divide_up(c->length, wide ? threads : SERIAL_SHARE), most_blocks);
    c->args[c->count + RANGE_ARGS] = wh_arg_i64(c->length);
    return whi_array_launch(kernels[0], c->stream, (int64_t)blocks, threads, c->args,
                            c->count + RANGE_ARGS + 1);
}

wh_status wh_array_kernel_apply(wh_array_kernel *kernel, wh_stream *stream,
                                const wh_array_arg *args, size_t count, const wh_array_range *range)
{
    WHI_REQUIRE(stream);
    WHI_TRY(check_kind(kernel, WH_KERNEL_ELEMENTWISE));
    call c = {kernel, stream, args, count};
    wh_status status = begin(&c, range);
    return end(&c, status == WH_OK ? run_elementwise(&c) : status);
}

static whi_fold start_fold(wh_array_kernel *kernel, wh_stream *stream)
{
    return (whi_fold){stream, .recipe = whi_custom_recipe(kernel), .lines.extent = {1, 1},
                      .sum_size = wh_dtype_size(kernel->source.dtype),
                      .chains = whi_fold_chains(kernel->source.dtype)};
}

static wh_status run_reduction(call *c, const wh_array_options *options, wh_array **result)
{
    whi_shape shape = {0};
    if (options->out && options->out->info.size == 1)
        whi_shape_read(&shape, whi_layout_of(options->out));
    /* The element is written only once all have been read, so `out` may be anywhere. */
    wh_array *target = NULL;
    WHI_TRY(whi_target_open(c->stream, c->kernel->source.dtype, &shape, options, true, &target));
    whi_fold fold = start_fold(c->kernel, c->stream);
    fold.lines.length = c->length;
    fold.out = target;
    fold.args = c->args;
    fold.arg_count = c->count + RANGE_ARGS;
    return whi_target_close(c->stream, whi_reduce_run(&fold), target, options, result);
}

wh_status wh_array_kernel_reduce(wh_array_kernel *kernel, wh_stream *stream,
                                 const wh_array_arg *args, size_t count,
                                 const wh_array_range *range, const wh_array_options *options,
                                 wh_array **result)
{
    wh_array_options read;
    WHI_TRY(whi_call_begin(stream, options, &read, result));
    WHI_TRY(check_kind(kernel, WH_KERNEL_REDUCTION));
    call c = {kernel, stream, args, count};
    wh_status status = begin(&c, range);
    return end(&c, status == WH_OK ? run_reduction(&c, &read, result) : status);
}

static void set_up_scan(whi_fold *fold, whi_cell *unused)
{
    (void)unused;
    fold->args[0] = wh_arg_pointer(fold->x->first);
    fold->arg_count = 1;
}

wh_status wh_array_kernel_scan(wh_array_kernel *kernel, wh_stream *stream, wh_array *array,
                               int axis, const wh_array_options *options, wh_array **result)
{
    wh_array_options read;
    WHI_TRY(whi_call_begin(stream, options, &read, result));
    WHI_TRY(check_kind(kernel, WH_KERNEL_SCAN));
    WHI_TRY(whi_check_readable(stream, array));
    if ((read.flags & WH_ARRAY_EXCLUSIVE) && !*kernel->source.neutral)
        return whi_fail(WH_ERROR_VALUE, "kernel %s needs a neutral element for an exclusive scan",
                        kernel->source.name);
    wh_dtype dtype = kernel->source.dtype;
    wh_array *cast = NULL;
    if (whi_dtype_of(array) != dtype)
        WHI_TRY(wh_array_copy(stream, array, WH_OPTIONS(wh_array_options, .dtype = dtype), &cast));
    whi_fold fold = start_fold(kernel, stream);
    wh_status status =
        whi_scan(&fold, set_up_scan, cast ? cast : array, axis, dtype, &read, result);
    return whi_call_end(status, cast, NULL);
}

wh_status wh_array_kernel_compile(wh_array_kernel *kernel, wh_context *context,
                                  wh_kernel **compiled)
{
    if (compiled)
        *compiled = NULL;
    WHI_REQUIRE(kernel);
    WHI_REQUIRE(context);
    wh_kernel *const *kernels = NULL;
    whi_fold fold = start_fold(kernel, wh_context_stream(context));
    if (kernel->source.kind == WH_KERNEL_REDUCTION)
        whi_reduce_choose(&fold);
    else if (kernel->source.kind == WH_KERNEL_SCAN)
        whi_scan_choose(&fold, fold.sum_size);
    WHI_TRY(kernel->source.kind == WH_KERNEL_ELEMENTWISE
                ? elementwise_kernel(kernel, context, &kernels)
                : whi_fold_kernels(&fold, &kernels));
    if (compiled)
        *compiled = kernels[0];
    return WH_OK;
}
