/* Indexing, and the other ways to make a view. */
#include "array.h"

/* Every axis can be indexed, and as many added, around one ellipsis. */
enum { MOST_ITEMS = 2 * WH_MAX_DIMS + 1 };

typedef struct {
    wh_index items[MOST_ITEMS];
    size_t count;
    bool has_array;
} index_list;

static int index_error(const char *format, PyObject *item)
{
    PyErr_Format(PyExc_IndexError, format, item);
    return -1;
}

/* NumPy reads an empty list as integers, and PyCUDA's comparisons give numbers for a mask. */
static wh_array *to_index_array(whpy_call *call, PyObject *item)
{
    if (whpy_is_array(item) && ((whpy_array *)item)->is_mask)
        item = whpy_call_keep(call, PyObject_CallMethod(item, "astype", "s", "?"));
    else if ((PyList_Check(item) || PyTuple_Check(item)) && Py_SIZE(item) == 0)
        item = whpy_call_keep(call, PyArray_FROM_OT(item, NPY_INT64));
    return item ? whpy_call_array(call, item) : NULL;
}

static int to_index(whpy_call *call, PyObject *item, wh_index *index)
{
    if (PySlice_Check(item))
        return whpy_to_slice(item, index);
    *index = (wh_index){.kind = item == Py_None ? WH_INDEX_NEW_AXIS : WH_INDEX_ELLIPSIS};
    if (item == Py_None || item == Py_Ellipsis)
        return 0;
    if (whpy_is_array(item) || PyArray_Check(item) || PyList_Check(item) || PyTuple_Check(item) ||
        PyRange_Check(item) || PyBool_Check(item) || PyArray_IsScalar(item, Bool)) {
        *index = (wh_index){.kind = WH_INDEX_ARRAY, .array = to_index_array(call, item)};
        return index->array ? 0 : -1;
    }
    if (!PyIndex_Check(item))
        return index_error("%R is not an integer, a slice, an ellipsis, None or an array", item);
    *index = (wh_index){.kind = WH_INDEX_AT, .start = PyNumber_AsSsize_t(item, PyExc_IndexError)};
    return index->start == -1 && PyErr_Occurred() ? -1 : 0;
}

static int to_index_list(whpy_call *call, PyObject *key, index_list *list)
{
    PyObject *const *items = PyTuple_Check(key) ? PySequence_Fast_ITEMS(key) : &key;
    list->count = PyTuple_Check(key) ? (size_t)PyTuple_GET_SIZE(key) : 1;
    list->has_array = false;
    if (list->count > MOST_ITEMS)
        return index_error("%R has too many indices", key);
    for (size_t i = 0; i < list->count; i++) {
        if (to_index(call, items[i], &list->items[i]) < 0)
            return -1;
        list->has_array |= list->items[i].kind == WH_INDEX_ARRAY;
    }
    return 0;
}

static PyObject *view_or_null(whpy_call *call, wh_status status, wh_array *const *view)
{
    return whpy_array_check(status) < 0 ? NULL : whpy_call_wrap_view(call, *view);
}

/* A field that is an array adds its axes after the others. */
static int add_axes_of(PyArray_Descr *field, whpy_dims room[2], wh_layout *layout)
{
    const PyArray_ArrayDescr *inner = PyDataType_SUBARRAY(field);
    whpy_dims added;
    if (whpy_to_dims(inner->shape, "a field's shape", &added) < 0)
        return -1;
    int ndim = layout->ndim + added.count;
    if (ndim > WH_MAX_DIMS)
        return whpy_fail(WH_ERROR_VALUE, "an array cannot have more than %d axes", WH_MAX_DIMS);
    int64_t *shape = room[0].items, *strides = room[1].items;
    int64_t stride = PyDataType_ELSIZE(inner->base);
    for (int d = ndim - 1; d >= layout->ndim; stride *= shape[d--]) {
        shape[d] = added.items[d - layout->ndim];
        strides[d] = stride;
    }
    for (int d = 0; d < layout->ndim; d++) {
        shape[d] = layout->shape[d];
        strides[d] = layout->strides[d];
    }
    *layout = (wh_layout){layout->dtype, ndim, shape, strides};
    return 0;
}

/* The part of each element that starts `offset` bytes into it. */
static PyObject *view_part(whpy_call *call, PyArray_Descr *descr, Py_ssize_t offset)
{
    wh_array *base = call->model->array, *view;
    wh_layout layout = wh_array_describe(base)->layout;
    whpy_dims room[2];
    if (offset == -1 && PyErr_Occurred())
        return NULL;
    if (PyDataType_HASSUBARRAY(descr)) {
        if (add_axes_of(descr, room, &layout) < 0)
            return NULL;
        descr = PyDataType_SUBARRAY(descr)->base;
    }
    if (whpy_to_dtype(descr, &layout.dtype) < 0)
        return NULL;
    call->struct_dtype = descr;
    return view_or_null(call, wh_array_view(base, offset, layout, &view), &view);
}

static PyObject *view_field(whpy_call *call, PyObject *name)
{
    PyArray_Descr *descr = call->model->dtype;
    PyObject *field =
        PyDataType_HASFIELDS(descr) ? PyDict_GetItem(PyDataType_FIELDS(descr), name) : NULL;
    if (!field) {
        index_error("the array has no field %R", name);
        return NULL;
    }
    return view_part(call, (PyArray_Descr *)PyTuple_GET_ITEM(field, 0),
                     PyLong_AsSsize_t(PyTuple_GET_ITEM(field, 1)));
}

/* NumPy gives one number by value, so that `a[i], a[j] = a[j], a[i]` swaps. PyCUDA gives a view. */
static bool gives_a_value(const whpy_array *self, const index_list *list)
{
    const wh_layout *layout = &wh_array_describe(self->array)->layout;
    size_t integers = 0;
    while (integers < list->count && list->items[integers].kind == WH_INDEX_AT)
        integers++;
    return integers == list->count && integers == (size_t)layout->ndim && !self->pycuda_rules &&
           layout->dtype < WH_STRUCT;
}

static PyObject *copy_element(whpy_call *call, const index_list *list)
{
    wh_array *view, *result;
    if (whpy_array_check(wh_array_index(call->model->array, list->items, list->count, &view)) < 0)
        return NULL;
    int status = WHPY_ARRAY_QUEUED(wh_array_copy(call->stream, view, &call->options, &result));
    wh_array_release(view);
    return status < 0 ? NULL : whpy_call_wrap(call, result);
}

static PyObject *get_item(whpy_call *call, PyObject *const *args)
{
    if (PyUnicode_Check(args[1]))
        return view_field(call, args[1]);
    wh_array *base = call->model->array, *result;
    index_list list;
    if (to_index_list(call, args[1], &list) < 0)
        return NULL;
    if (gives_a_value(call->model, &list))
        return copy_element(call, &list);
    if (!list.has_array)
        return view_or_null(call, wh_array_index(base, list.items, list.count, &result), &result);
    if (WHPY_ARRAY_BLOCKING(wh_array_gather(call->stream, base, list.items, list.count,
                                            &call->options, &result)) < 0)
        return NULL;
    return whpy_call_wrap(call, result);
}

static int store_at(whpy_call *call, const index_list *list, PyObject *value)
{
    wh_array *base = call->model->array, *view;
    if (list->has_array) {
        wh_operand operand;
        if (whpy_call_stored_operand(call, value, &operand) < 0)
            return -1;
        return WHPY_ARRAY_BLOCKING(
            wh_array_scatter(call->stream, base, list->items, list->count, operand, 0));
    }
    if (whpy_array_check(wh_array_index(base, list->items, list->count, &view)) < 0)
        return -1;
    int result = whpy_call_assign(call, view, value);
    wh_array_release(view);
    return result;
}

static PyObject *set_item(whpy_call *call, PyObject *const *args)
{
    if (PyUnicode_Check(args[1])) {
        PyObject *field = whpy_call_keep(call, view_field(call, args[1]));
        return whpy_none_unless(field ? PyObject_SetItem(field, Py_Ellipsis, args[2]) : -1);
    }
    index_list list;
    call->model->is_mask = false;
    if (to_index_list(call, args[1], &list) < 0)
        return NULL;
    return whpy_none_unless(store_at(call, &list, args[2]));
}

static PyObject *subscript(PyObject *self, PyObject *key)
{
    return whpy_call_run("indexing", get_item, 2, (PyObject *[]){self, key}, 2, NULL);
}

static int assign_subscript(PyObject *self, PyObject *key, PyObject *value)
{
    if (!value)
        return whpy_fail(WH_ERROR_VALUE, "an array's elements cannot be deleted");
    PyObject *none =
        whpy_call_run("assignment", set_item, 3, (PyObject *[]){self, key, value}, 3, NULL);
    Py_XDECREF(none);
    return none ? 0 : -1;
}

static Py_ssize_t length(PyObject *self)
{
    wh_array *array = whpy_array_handle(self);
    if (!array)
        return -1;
    const wh_layout *layout = &wh_array_describe(array)->layout;
    if (layout->ndim > 0)
        return layout->shape[0];
    return whpy_fail(WH_ERROR_TYPE, "an array with no axes has no length");
}

PyMappingMethods whpy_array_mapping_methods = {length, subscript, assign_subscript};

/* ---- Methods ---- */

/* Runs `body` on an array and one more argument, which may be spread out: f(2, 3) is f((2, 3)). */
static PyObject *run_with_dims(const char *name, whpy_call_body *body, PyObject *self,
                               PyObject *const *args, Py_ssize_t count, PyObject *keywords)
{
    whpy_call call;
    whpy_call_begin(&call, name);
    PyObject *dims = count == 1 ? args[0] : whpy_call_keep(&call, PyTuple_New(count));
    for (Py_ssize_t i = 0; dims && count != 1 && i < count; i++)
        PyTuple_SET_ITEM(dims, i, Py_NewRef(args[i]));
    bool is_ready = dims && whpy_call_find_model(&call, &self, 1) == 0 &&
                    whpy_call_set_options(&call, keywords, args + count) == 0;
    return whpy_call_finish(&call, is_ready ? body(&call, (PyObject *[]){self, dims}) : NULL);
}

static PyObject *reshape(whpy_call *call, PyObject *const *args)
{
    whpy_dims shape;
    wh_array *base = call->model->array, *result;
    if (whpy_to_dims(args[1], "a shape", &shape) < 0 ||
        WHPY_ARRAY_QUEUED(wh_array_reshape(call->stream, base, shape.count, shape.items,
                                           &call->options, &result)) < 0)
        return NULL;
    return wh_array_may_overlap(base, result) ? whpy_call_wrap_view(call, result)
                                              : whpy_call_wrap(call, result);
}

PyObject *whpy_array_reshape(PyObject *self, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords)
{
    return run_with_dims("reshape", reshape, self, args, count, keywords);
}

static PyObject *transpose(whpy_call *call, PyObject *const *args)
{
    whpy_axes axes;
    wh_array *base = call->model->array, *view;
    if (whpy_to_axes(args[1], &axes) < 0)
        return NULL;
    return view_or_null(call, wh_array_transpose(base, axes.items, axes.count, &view), &view);
}

PyObject *whpy_array_transpose(PyObject *self, PyObject *const *args, Py_ssize_t count,
                               PyObject *keywords)
{
    if (!keywords && count > 0)
        return run_with_dims("transpose", transpose, self, args, count, NULL);
    static const whpy_signature signature = {"transpose", 0, {"axes"}};
    PyObject *axes;
    if (whpy_parse(&signature, args, count, keywords, &axes) < 0)
        return NULL;
    return run_with_dims("transpose", transpose, self, (PyObject *[]){axes ? axes : Py_None}, 1,
                         NULL);
}

static PyObject *reinterpret(whpy_call *call, PyObject *const *args)
{
    wh_dtype dtype;
    wh_array *view;
    if (whpy_call_dtype(call, args[1], &dtype) < 0)
        return NULL;
    return view_or_null(call, wh_array_reinterpret(call->model->array, dtype, &view), &view);
}

PyObject *whpy_array_view(PyObject *self, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords)
{
    static const whpy_signature signature = {"view", 0, {"dtype"}};
    PyObject *dtype;
    if (whpy_parse(&signature, args, count, keywords, &dtype) < 0)
        return NULL;
    if (!whpy_is_given(dtype))
        dtype = (PyObject *)((whpy_array *)self)->dtype;
    return whpy_call_run("view", reinterpret, 2, (PyObject *[]){self, dtype}, 2, NULL);
}

/* ---- Functions ---- */

static PyObject *broadcast(whpy_call *call, PyObject *const *args)
{
    whpy_dims shape;
    wh_array *base = call->model->array, *view;
    if (whpy_to_dims(args[1], "a shape", &shape) < 0)
        return NULL;
    return view_or_null(call, wh_array_broadcast(base, shape.count, shape.items, &view), &view);
}
WHPY_ARRAY_FUNCTION(broadcast, 2)

static PyObject *part(whpy_call *call, PyObject *const *args)
{
    if (!PyArray_DescrCheck(args[1])) {
        whpy_fail(WH_ERROR_TYPE, "expected a dtype, not %R", args[1]);
        return NULL;
    }
    return view_part(call, (PyArray_Descr *)args[1], PyLong_AsSsize_t(args[2]));
}
WHPY_ARRAY_FUNCTION(part, 3)

/* The caller orders the two streams. */
static PyObject *on_stream(whpy_call *call, PyObject *const *args)
{
    wh_array *base = call->model->array;
    wh_stream *stream = whpy_to_stream(args[1], wh_array_context(base));
    if (!stream)
        return NULL;
    if (wh_stream_context(stream) != wh_array_context(base)) {
        whpy_fail(WH_ERROR_VALUE, "the stream is not on the array's device");
        return NULL;
    }
    whpy_array *view = (whpy_array *)whpy_call_wrap_view(call, wh_array_retain(base));
    if (view)
        Py_XSETREF(view->stream, args[1] == Py_None ? NULL : Py_NewRef(args[1]));
    return (PyObject *)view;
}
WHPY_ARRAY_FUNCTION(on_stream, 2)

PyMethodDef whpy_array_view_functions[] = {
    WHPY_ARRAY_ROW(broadcast, "A view with the given shape, in which elements repeat."),
    WHPY_ARRAY_ROW(part, "A view of the bytes at one offset in each element, as a dtype."),
    WHPY_ARRAY_ROW(on_stream, "A view whose work goes to another stream."),
    {0},
};
