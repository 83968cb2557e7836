/* Copies between arrays on the device and NumPy's. */
#include "array.h"

_Static_assert(sizeof(npy_intp) == sizeof(int64_t), "NumPy's shapes serve as the engine's");

static int describe_host(PyArrayObject *host, wh_layout *layout)
{
    *layout = (wh_layout){
        .ndim = PyArray_NDIM(host), .shape = PyArray_DIMS(host), .strides = PyArray_STRIDES(host)};
    if (layout->ndim > WH_MAX_DIMS)
        return whpy_fail(WH_ERROR_VALUE, "an array has at most %d axes", WH_MAX_DIMS);
    return whpy_to_dtype(PyArray_DESCR(host), &layout->dtype);
}

/* Strides without gaps, which keep the order that the axes have in memory. */
static void close_gaps(wh_layout layout, int64_t *strides)
{
    npy_stride_sort_item slowest_first[WH_MAX_DIMS];
    PyArray_CreateSortedStridePerm(layout.ndim, layout.strides, slowest_first);
    int64_t stride = wh_dtype_size(layout.dtype);
    for (int i = layout.ndim - 1; i >= 0; i--) {
        npy_intp axis = slowest_first[i].perm;
        strides[axis] = stride;
        /* A broadcast shape can overflow here; whoever allocates it refuses it. */
        stride = (int64_t)((uint64_t)stride * (uint64_t)Py_MAX(layout.shape[axis], 1));
    }
}

/* Borrowed from the call. With a `descr`, NumPy converts to it. */
static PyArrayObject *to_host(whpy_call *call, PyObject *value, PyArray_Descr *descr)
{
    Py_XINCREF(descr);
    return (PyArrayObject *)whpy_call_keep(call, whpy_to_numpy(value, descr, NPY_ARRAY_FORCECAST));
}

static int send(whpy_call *call, wh_array *to, PyArrayObject *host, wh_copy_mode mode)
{
    wh_layout layout;
    if (describe_host(host, &layout) < 0)
        return -1;
    return WHPY_ARRAY_BLOCKING(wh_array_set(call->stream, to, PyArray_DATA(host), layout, mode));
}

/* The engine converts between numbers. Structs and Python's objects are left to NumPy. */
static int store(whpy_call *call, wh_array *to, PyObject *value, wh_copy_mode mode)
{
    PyArray_Descr *descr = call->model->dtype;
    wh_dtype from = WH_STRUCT;
    if (PyArray_Check(value) && PyArray_ISNUMBER((PyArrayObject *)value) &&
        whpy_to_dtype(PyArray_DESCR((PyArrayObject *)value), &from) < 0)
        return -1;
    bool are_numbers = from < WH_STRUCT && wh_array_describe(to)->layout.dtype < WH_STRUCT;
    PyArrayObject *host = to_host(call, value, are_numbers ? NULL : descr);
    return host ? send(call, to, host, mode) : -1;
}

int whpy_call_assign(whpy_call *call, wh_array *to, PyObject *value)
{
    if (!whpy_is_array(value) && !PyArray_CheckAnyScalar(value))
        return store(call, to, value, WH_COPY_HOST_DONE);
    wh_operand operand;
    if (whpy_call_stored_operand(call, value, &operand) < 0)
        return -1;
    return WHPY_ARRAY_QUEUED(wh_array_assign(call->stream, to, operand));
}

PyObject *whpy_call_upload(whpy_call *call, PyObject *value)
{
    PyArrayObject *host = to_host(call, value, NULL);
    wh_layout layout;
    int64_t strides[WH_MAX_DIMS];
    wh_array *array;
    if (!host || describe_host(host, &layout) < 0)
        return NULL;
    close_gaps(layout, strides);
    layout.strides = strides;
    if (whpy_array_check(wh_array_create(wh_stream_context(call->stream), layout, NULL, &array)) <
        0)
        return NULL;
    whpy_call plain = {.model = call->model, .struct_dtype = PyArray_DESCR(host)};
    PyObject *result = whpy_call_wrap(&plain, array);
    if (result && send(call, array, host, WH_COPY_HOST_DONE) < 0)
        Py_CLEAR(result);
    return result;
}

static PyObject *assign(whpy_call *call, PyObject *const *args)
{
    call->model->is_mask = false;
    return whpy_none_unless(whpy_call_assign(call, call->model->array, args[1]));
}
WHPY_ARRAY_FUNCTION(assign, 2)

static PyObject *set(whpy_call *call, PyObject *const *args)
{
    if (whpy_is_array(args[1]))
        return assign(call, args);
    wh_copy_mode mode = args[2] == Py_False ? WH_COPY_QUEUED : WH_COPY_HOST_DONE;
    call->model->is_mask = false;
    return whpy_none_unless(store(call, call->model->array, args[1], mode));
}
WHPY_ARRAY_FUNCTION(set, 3)

static PyObject *new_host_like(const whpy_array *model)
{
    const wh_array_info *info = wh_array_describe(model->array);
    int64_t strides[WH_MAX_DIMS];
    close_gaps(info->layout, strides);
    return PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)Py_NewRef(model->dtype),
                                info->layout.ndim, info->layout.shape,
                                info->c_contiguous ? NULL : strides, NULL, 0, NULL);
}

static int check_destination(const whpy_array *model, PyObject *value)
{
    if (!PyArray_Check(value))
        return whpy_fail(WH_ERROR_TYPE, "the destination must be a NumPy array, not %s",
                         Py_TYPE(value)->tp_name);
    PyArray_Descr *descr = PyArray_DESCR((PyArrayObject *)value);
    wh_dtype to;
    if (whpy_to_dtype(descr, &to) < 0)
        return -1;
    bool are_numbers = to < WH_STRUCT && wh_array_describe(model->array)->layout.dtype < WH_STRUCT;
    if (!are_numbers && !PyArray_EquivTypes(descr, model->dtype))
        return whpy_fail(WH_ERROR_TYPE, "cannot convert %R to %R", model->dtype, descr);
    return PyArray_FailUnlessWriteable((PyArrayObject *)value, "the destination");
}

static PyObject *get(whpy_call *call, PyObject *const *args)
{
    if (args[1] != Py_None && check_destination(call->model, args[1]) < 0)
        return NULL;
    wh_array *from = call->model->array;
    PyObject *result = args[1] == Py_None ? new_host_like(call->model) : Py_NewRef(args[1]);
    PyArrayObject *host = (PyArrayObject *)result;
    wh_copy_mode mode = args[2] == Py_False ? WH_COPY_QUEUED : WH_COPY_BLOCKING;
    wh_layout layout;
    if (host && (describe_host(host, &layout) < 0 ||
                 WHPY_ARRAY_BLOCKING(
                     wh_array_get(call->stream, PyArray_DATA(host), layout, from, mode)) < 0))
        Py_CLEAR(result);
    return result;
}
WHPY_ARRAY_FUNCTION(get, 3)

static PyObject *dense_strides(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyArrayObject *host;
    PyArray_Descr *descr;
    wh_layout layout;
    int64_t strides[WH_MAX_DIMS];
    if (!PyArg_ParseTuple(args, "O!O!", &PyArray_Type, &host, &PyArrayDescr_Type, &descr) ||
        describe_host(host, &layout) < 0 || whpy_to_dtype(descr, &layout.dtype) < 0)
        return NULL;
    if (PyArray_IS_C_CONTIGUOUS(host))
        Py_RETURN_NONE;
    close_gaps(layout, strides);
    return whpy_dims_tuple(strides, layout.ndim);
}

PyMethodDef whpy_array_transfer_functions[] = {
    WHPY_ARRAY_ROW(assign, "Stores a scalar, an array or host data in every element."),
    WHPY_ARRAY_ROW(set, "Copies host data to the array."),
    WHPY_ARRAY_ROW(get, "Copies the array to a NumPy array, which is new if None is given."),
    WHPY_METHOD("array_dense_strides", dense_strides, METH_VARARGS,
                "Strides for a copy of a NumPy array in its own order; None for C order."),
    {0},
};
