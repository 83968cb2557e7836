/* Making, describing and releasing arrays. */
#include "array/array.h"

#include "array/fusion.h"

#include <inttypes.h>
#include <stdlib.h>
#include <wherry/native.h>

/* Fills in what follows from the extents and strides, as if the first element were at address 0. */
static void measure(wh_array *array)
{
    wh_array_info *info = &array->info;
    wh_layout layout = info->layout;
    int64_t c_size = 1, f_size = 1, low = 0, high = info->itemsize;
    info->c_contiguous = info->f_contiguous = true;
    for (int f = 0, c = layout.ndim - 1; c >= 0; f++, c--) {
        info->c_contiguous &= layout.shape[c] == 1 || layout.strides[c] == c_size * info->itemsize;
        info->f_contiguous &= layout.shape[f] == 1 || layout.strides[f] == f_size * info->itemsize;
        c_size *= layout.shape[c];
        f_size *= layout.shape[f];
        if (layout.shape[c] > 1)
            *(layout.strides[c] < 0 ? &low : &high) += layout.strides[c] * (layout.shape[c] - 1);
    }
    info->size = c_size;
    info->c_contiguous |= c_size == 0;
    info->f_contiguous |= c_size == 0;
    array->low = c_size ? (uint64_t)low : 0;
    array->high = c_size ? (uint64_t)high : 0;
}

/* Makes an array that has no memory or measures yet, and is freed with free(). */
static inline wh_status sketch(wh_context *context, wh_layout layout, wh_array **sketched)
{
    wh_array *array = malloc(sizeof *array + 2 * (size_t)layout.ndim * sizeof(int64_t));
    if (!array)
        return whi_out_of_memory();
    int64_t *shape = array->numbers, *strides = shape + layout.ndim;
    for (int d = 0; d < layout.ndim; d++) {
        shape[d] = layout.shape[d];
        strides[d] = layout.strides[d];
    }
    atomic_init(&array->references, 1);
    atomic_init(&array->shared, true);
    atomic_init(&array->promised, false);
    atomic_init(&array->lost, false);
    array->owner = array;
    array->context = context;
    array->info.layout = (wh_layout){layout.dtype, layout.ndim, shape, strides};
    array->info.itemsize = whi_size_of(layout.dtype);
    *sketched = array;
    return WH_OK;
}

static wh_status describe(wh_context *context, wh_layout layout, wh_array **described)
{
    WHI_TRY(whi_layout_check(layout));
    whi_shape packed;
    if (!layout.strides) {
        whi_shape_read(&packed, layout);
        layout.strides = packed.stride;
    }
    WHI_TRY(sketch(context, layout, described));
    measure(*described);
    return WH_OK;
}

static wh_status check_alignment(const wh_array *array)
{
    wh_layout layout = whi_layout_of(array);
    uint64_t bits = array->info.address;
    for (int d = 0; d < layout.ndim; d++)
        bits |= layout.shape[d] > 1 ? (uint64_t)layout.strides[d] : 0;
    int64_t alignment = whi_dtype_alignment(layout.dtype);
    if (array->info.size && (bits & (uint64_t)(alignment - 1)))
        return whi_fail(WH_ERROR_VALUE,
                        "the address and strides of an array of %s must be multiples of %d",
                        wh_dtype_name(layout.dtype), (int)alignment);
    return WH_OK;
}

/* The unchecked half of `place`. `base` is the address of the buffer, or 0 if there is none. */
static inline void move_to(wh_array *array, wh_ptr first, uint64_t base)
{
    array->first = first;
    wh_buffer_hint(first.buffer, array->info.layout.dtype, 0);
    array->on_device = first.buffer && wh_buffer_kind(first.buffer) == WH_MEMORY_DEVICE;
    array->info.address = base + first.offset;
    array->low += array->info.address;
    array->high += array->info.address;
}

/* Puts a described array's first element at `first`. */
static wh_status place(wh_array *array, wh_ptr first)
{
    uint64_t base = 0;
    if (first.buffer) {
        uint64_t size = wh_buffer_size(first.buffer);
        if (wh_buffer_context(first.buffer) != array->context)
            return whi_fail(WH_ERROR_VALUE, "the array's buffer belongs to another context");
        if (array->info.size == 0)
            first.offset = first.offset <= size ? first.offset : 0;
        if (first.offset > size || 0 - array->low > first.offset ||
            array->high > size - first.offset)
            return whi_fail(WH_ERROR_VALUE,
                            "an array of shape %s would span bytes %" PRId64 " to %" PRId64
                            " of a buffer of %" PRIu64,
                            whi_name_shape(whi_layout_of(array)).text,
                            (int64_t)(first.offset + array->low),
                            (int64_t)(first.offset + array->high), size);
        WHI_TRY(wh_buffer_address(first.buffer, WH_EXPOSURE_NONE, &base));
    } else if (first.offset == 0 && array->info.size) {
        return whi_fail(WH_ERROR_VALUE, "an array with elements cannot be at address 0");
    }
    move_to(array, first, base);
    return check_alignment(array);
}

/* Takes over the reference to `first.buffer`, even if it fails. */
static wh_status adopt(wh_status status, wh_array *array, wh_ptr first, wh_array **adopted)
{
    if (status == WH_OK)
        status = place(array, first);
    if (status != WH_OK) {
        wh_buffer_release(first.buffer);
        free(array);
        return status;
    }
    if (!first.buffer)
        wh_context_retain(array->context);
    *adopted = array;
    return WH_OK;
}

wh_status whi_scratch(wh_stream *stream, int64_t bytes, wh_buffer **buffer)
{
    return wh_buffer_create(wh_stream_context(stream), (uint64_t)bytes,
                            WH_OPTIONS(wh_buffer_options, .stream = stream), buffer);
}

wh_status whi_array_allocate(wh_context *context, wh_stream *stream, wh_layout layout,
                             wh_allocator allocator, wh_array **array)
{
    wh_array *made = NULL;
    WHI_TRY(describe(context, layout, &made));
    uint64_t size = made->high - made->low;
    wh_ptr first = {0};
    wh_status status;
    if (allocator.allocate && size) {
        status = allocator.allocate(allocator.data, size, &first);
        first.buffer = status == WH_OK ? first.buffer : NULL;
    } else {
        atomic_init(&made->shared, false);
        status = wh_buffer_create(context, size, WH_OPTIONS(wh_buffer_options, .stream = stream),
                                  &first.buffer);
    }
    first.offset -= made->low;
    return adopt(status, made, first, array);
}

bool whi_array_is_packed(const wh_array *array)
{
    wh_layout layout = whi_layout_of(array);
    int64_t stride = array->info.itemsize;
    for (int d = layout.ndim - 1; d >= 0; stride *= layout.shape[d--])
        if (layout.strides[d] != stride)
            return false;
    return array->info.size != 0;
}

wh_status whi_array_new_twin(wh_stream *stream, const wh_array *model, wh_array **twin)
{
    wh_array *made = NULL;
    WHI_TRY(sketch(model->context, whi_layout_of(model), &made));
    atomic_init(&made->shared, false);
    made->low = 0;
    made->high = model->high - model->low;
    made->info.size = model->info.size;
    made->info.c_contiguous = true;
    made->info.f_contiguous = model->info.f_contiguous;
    wh_buffer *buffer = NULL;
    uint64_t base = 0;
    wh_status status = whi_scratch(stream, (int64_t)made->high, &buffer);
    if (status == WH_OK)
        status = wh_buffer_address(buffer, WH_EXPOSURE_NONE, &base);
    if (status != WH_OK) {
        wh_buffer_release(buffer);
        free(made);
        return status;
    }
    move_to(made, wh_at(buffer, 0), base);
    *twin = made;
    return WH_OK;
}

/* Sets the strides of a new array. */
static void arrange(whi_shape *shape, wh_dtype dtype, wh_array_order wanted,
                    wh_array *const *operands, int count)
{
    int64_t strides[WHI_MAX_OPERANDS][WH_MAX_DIMS];
    const int64_t *voters[WHI_MAX_OPERANDS];
    int order[WH_MAX_DIMS], voting = 0;
    bool all_c = true;
    for (int k = 0; k < count; k++)
        all_c &= !operands[k] || operands[k]->info.c_contiguous;
    if (wanted == WH_ORDER_C || (wanted == WH_ORDER_KEEP && all_c)) {
        whi_shape_pack(shape, whi_size_of(dtype), NULL);
        return;
    }
    for (int k = 0; k < count && wanted == WH_ORDER_KEEP; k++) {
        if (!operands[k] || voting == WHI_MAX_OPERANDS)
            continue;
        whi_broadcast_strides(whi_layout_of(operands[k]), shape->ndim, strides[voting]);
        voters[voting] = strides[voting];
        voting++;
    }
    whi_order_axes(shape->ndim, voting ? voters : NULL, voting, order);
    for (int d = 0; wanted == WH_ORDER_F && d < shape->ndim; d++)
        order[d] = d;
    whi_shape_pack(shape, whi_size_of(dtype), order);
}

wh_status whi_array_new(wh_stream *stream, wh_dtype dtype, whi_shape *shape,
                        wh_array *const *operands, int count, const wh_array_options *options,
                        wh_array **array)
{
    arrange(shape, dtype, options->order, operands, count);
    return whi_array_allocate(wh_stream_context(stream), stream, whi_shape_layout(shape, dtype),
                              options->allocator, array);
}

static wh_status create(wh_context *context, wh_layout layout, wh_array *like,
                        const wh_array_options *options, wh_array **array)
{
    whi_shape shape;
    if (!layout.strides) {
        WHI_TRY(whi_layout_check(layout));
        whi_shape_read(&shape, layout);
        arrange(&shape, layout.dtype, options->order, &like, 1);
        layout.strides = shape.stride;
    }
    return whi_array_allocate(context, NULL, layout, options->allocator, array);
}

wh_status wh_array_create(wh_context *context, wh_layout layout, const wh_array_options *options,
                          wh_array **array)
{
    WHI_REQUIRE(array);
    *array = NULL;
    WHI_REQUIRE(context);
    wh_array_options read;
    WHI_TRY(WHI_READ_OPTIONS(wh_array_options, &read, options));
    return create(context, layout, NULL, &read, array);
}

wh_status wh_array_create_like(const wh_array *like, const wh_array_options *options,
                               wh_array **array)
{
    WHI_REQUIRE(array);
    *array = NULL;
    WHI_REQUIRE(like);
    wh_array_options read;
    WHI_TRY(WHI_READ_OPTIONS(wh_array_options, &read, options));
    wh_layout layout = whi_layout_of(like);
    layout.dtype = read.result_dtype ? read.result_dtype : layout.dtype;
    layout.strides = NULL;
    return create(like->context, layout, (wh_array *)like, &read, array);
}

wh_status wh_array_wrap(wh_context *context, wh_ptr first, wh_layout layout, wh_array **array)
{
    WHI_REQUIRE(array);
    *array = NULL;
    WHI_REQUIRE(context);
    wh_array *made = NULL;
    WHI_TRY(describe(context, layout, &made));
    if (first.buffer)
        wh_buffer_retain(first.buffer);
    return adopt(WH_OK, made, first, array);
}

wh_status wh_array_view(wh_array *base, int64_t offset, wh_layout layout, wh_array **view)
{
    WHI_REQUIRE(view);
    *view = NULL;
    WHI_REQUIRE(base);
    wh_array *made = NULL;
    WHI_TRY(describe(base->context, layout, &made));
    wh_status status =
        place(made, wh_at(base->first.buffer, base->first.offset + (uint64_t)offset));
    if (status != WH_OK) {
        free(made);
        return status;
    }
    made->owner = wh_array_retain(base->owner);
    *view = made;
    return WH_OK;
}

wh_array *wh_array_retain(wh_array *array)
{
    if (array)
        atomic_fetch_add_explicit(&array->references, 1, memory_order_relaxed);
    return array;
}

void wh_array_release(wh_array *array)
{
    while (array) {
        bool promised = atomic_load_explicit(&array->promised, memory_order_relaxed);
        unsigned left = atomic_fetch_sub_explicit(&array->references, 1, memory_order_acq_rel) - 1;
        if (left == 1 && promised)
            whi_fusion_drop_unwanted();
        if (left)
            return;
        wh_array *owner = array->owner == array ? NULL : array->owner;
        if (!owner && array->first.buffer)
            wh_buffer_release(array->first.buffer);
        else if (!owner)
            wh_context_release(array->context);
        free(array);
        array = owner;
    }
}

wh_context *wh_array_context(const wh_array *array)
{
    return array->context;
}

const wh_array_info *wh_array_describe(const wh_array *array)
{
    return &array->info;
}

wh_ptr wh_array_place(wh_array *array)
{
    if (!array->owner->shared)
        array->owner->shared = true;
    return array->first;
}

bool wh_array_may_overlap(const wh_array *a, const wh_array *b)
{
    return a && b && a->info.size && b->info.size && a->low < b->high && b->low < a->high;
}
