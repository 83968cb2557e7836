/* The array object, and the steps that every operation takes with its operands and its result. */
#ifndef WHI_ARRAY_ARRAY_H
#define WHI_ARRAY_ARRAY_H

#include "array/shape.h"

#include <stdatomic.h>
#include <wherry/wherry.h>

struct wh_array {
    atomic_uint references;
    wh_array *owner; /* holds the buffer: the array itself, or the one that it is a view of */
    /* These three are read on the owner only. */
    atomic_bool shared;   /* its memory can be reached without it */
    atomic_bool promised; /* it is the new result of work that is being held back */
    atomic_bool lost;     /* work that should have written it could not be issued */
    wh_context *context;
    wh_ptr first;
    bool on_device;     /* in a buffer of plain device memory */
    uint64_t low, high; /* the addresses that it spans; equal if it is empty */
    wh_array_info info;
    int64_t numbers[]; /* extents, then strides */
};

static inline wh_layout whi_layout_of(const wh_array *array)
{
    return array->info.layout;
}

static inline wh_dtype whi_dtype_of(const wh_array *array)
{
    return array->info.layout.dtype;
}

/* Allocates what the strides span. `stream`, if not NULL, is about to write all of it. */
WH_MUST_USE wh_status whi_array_allocate(wh_context *context, wh_stream *stream, wh_layout layout,
                                         wh_allocator allocator, wh_array **array);

/* A result of `shape`, whose strides it sets: in the options' order, or else like the operands. */
WH_MUST_USE wh_status whi_array_new(wh_stream *stream, wh_dtype dtype, whi_shape *shape,
                                    wh_array *const *operands, int count,
                                    const wh_array_options *options, wh_array **array);

/* Whether it has elements, and the very strides of a new array in C order. */
bool whi_array_is_packed(const wh_array *array);

/* A result with the layout of a packed array, from the pool: the quick form of whi_array_new. */
WH_MUST_USE wh_status whi_array_new_twin(wh_stream *stream, const wh_array *model, wh_array **twin);

/* Scratch memory for work on `stream`. */
WH_MUST_USE wh_status whi_scratch(wh_stream *stream, int64_t bytes, wh_buffer **buffer);

/* Whether corresponding elements have the same addresses, once `from` is broadcast. */
bool whi_array_coincides(const wh_array *to, const wh_array *from);

/* Gives a reference to `from`, or to a copy of it if it overlaps `to`. */
WH_MUST_USE wh_status whi_array_apart(wh_stream *stream, wh_array *from, const wh_array *to,
                                      wh_array **apart);

/* A copy in C order. */
WH_MUST_USE wh_status whi_array_pack(wh_stream *stream, wh_array *from, wh_array **packed);

/* The widest unsigned dtype that divides the elements and addresses of both. */
wh_dtype whi_array_unit(const wh_array *a, const wh_array *b);

/* Views each element as a last axis of `unit`s. */
WH_MUST_USE wh_status whi_array_as_units(wh_array *array, wh_dtype unit, wh_array **view);

/* An axis along which it is broadcast, or -1. */
int whi_repeating_axis(const wh_array *array);

/* Refuse an array that work on `stream` cannot read, or write. */
WH_MUST_USE wh_status whi_check_readable(const wh_stream *stream, const wh_array *array);
WH_MUST_USE wh_status whi_check_writable(const wh_stream *stream, const wh_array *array);

/* Reads a call's options and clears its result. */
WH_MUST_USE wh_status whi_call_begin(const wh_stream *stream, const wh_array_options *given,
                                     wh_array_options *options, wh_array **result);

/* Hands a reference to the caller, or releases it if the call has failed or it is not wanted. */
WH_MUST_USE wh_status whi_call_end(wh_status status, wh_array *array, wh_array **result);

/* For work that writes one dtype, in C order. Opening gives the options' `out` if that fits and
 * `out_is_apart`, and otherwise a new array. Closing turns that into what the options ask for. */
WH_MUST_USE wh_status whi_target_open(wh_stream *stream, wh_dtype dtype, whi_shape *shape,
                                      const wh_array_options *options, bool out_is_apart,
                                      wh_array **target);
WH_MUST_USE wh_status whi_target_close(wh_stream *stream, wh_status status, wh_array *target,
                                       const wh_array_options *options, wh_array **result);

#endif
