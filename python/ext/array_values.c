/* Dtypes, shapes, axes and slices, from Python's spelling to the engine's. */
#include "array.h"

static const struct {
    int number;
    char kind;
} numpy_types[WH_STRUCT] = {
    [WH_BOOL] = {NPY_BOOL, 'b'},           [WH_INT8] = {NPY_INT8, 'i'},
    [WH_INT16] = {NPY_INT16, 'i'},         [WH_INT32] = {NPY_INT32, 'i'},
    [WH_INT64] = {NPY_INT64, 'i'},         [WH_UINT8] = {NPY_UINT8, 'u'},
    [WH_UINT16] = {NPY_UINT16, 'u'},       [WH_UINT32] = {NPY_UINT32, 'u'},
    [WH_UINT64] = {NPY_UINT64, 'u'},       [WH_FLOAT16] = {NPY_FLOAT16, 'f'},
    [WH_FLOAT32] = {NPY_FLOAT32, 'f'},     [WH_FLOAT64] = {NPY_FLOAT64, 'f'},
    [WH_COMPLEX64] = {NPY_COMPLEX64, 'c'}, [WH_COMPLEX128] = {NPY_COMPLEX128, 'c'},
};

static PyArray_Descr *descrs[WH_STRUCT];

int whpy_prepare_descrs(void)
{
    for (wh_dtype dtype = WH_BOOL; dtype < WH_STRUCT; dtype++) {
        descrs[dtype] = PyArray_DescrFromType(numpy_types[dtype].number);
        if (!descrs[dtype])
            return -1;
    }
    return 0;
}

PyArray_Descr *whpy_number_descr(wh_dtype dtype)
{
    return dtype < WH_STRUCT ? descrs[dtype] : NULL;
}

int whpy_to_dtype(PyArray_Descr *descr, wh_dtype *dtype)
{
    npy_intp size = PyDataType_ELSIZE(descr);
    bool is_number = PyDataType_ISNUMBER(descr) && PyDataType_ISNOTSWAPPED(descr);
    for (*dtype = WH_BOOL; is_number && *dtype < WH_STRUCT; ++*dtype)
        if (numpy_types[*dtype].kind == descr->kind && PyDataType_ELSIZE(descrs[*dtype]) == size)
            return 0;
    *dtype = wh_dtype_struct((uint64_t)size);
    if (PyDataType_REFCHK(descr) || PyDataType_HASSUBARRAY(descr) || !wh_dtype_size(*dtype))
        return whpy_fail(WH_ERROR_TYPE, "an array on the device cannot have %R", descr);
    return 0;
}

PyObject *whpy_to_numpy(PyObject *value, PyArray_Descr *descr, int needs)
{
    /* Asking for the machine's byte order outright would also repack a struct's fields. */
    PyObject *host = PyArray_FromAny(value, descr, 0, 0, needs, NULL);
    if (host && !descr && PyArray_ISNUMBER((PyArrayObject *)host) &&
        PyArray_ISBYTESWAPPED((PyArrayObject *)host))
        Py_SETREF(host, PyArray_FROM_OF(host, needs | NPY_ARRAY_NOTSWAPPED));
    return host;
}

void whpy_hint_contents(wh_buffer *buffer, PyObject *host)
{
    if (!whpy_wants_sources || !host || !PyArray_Check(host))
        return;
    PyArray_Descr *descr = PyArray_DESCR((PyArrayObject *)host);
    wh_dtype dtype = WH_STRUCT;
    if (!PyDataType_ISNUMBER(descr) || whpy_to_dtype(descr, &dtype) == 0)
        wh_buffer_hint(buffer, dtype, 0);
}

static int to_dim(PyObject *value, const char *what, int64_t *dim)
{
    if (!PyIndex_Check(value))
        return whpy_fail(WH_ERROR_TYPE, "%s must be made of integers, not %R", what, value);
    *dim = PyNumber_AsSsize_t(value, PyExc_OverflowError);
    return *dim == -1 && PyErr_Occurred() ? -1 : 0;
}

int whpy_to_dims(PyObject *value, const char *what, whpy_dims *dims)
{
    dims->count = 1;
    if (!PySequence_Check(value) || PyArray_IsZeroDim(value))
        return to_dim(value, what, dims->items);
    PyObject *items = PySequence_Tuple(value);
    if (!items)
        return -1;
    Py_ssize_t count = PyTuple_GET_SIZE(items);
    int result = 0;
    if (count > WH_MAX_DIMS)
        result = whpy_fail(WH_ERROR_VALUE, "%s has %zd entries, and an array at most %d axes", what,
                           count, WH_MAX_DIMS);
    for (Py_ssize_t i = 0; i < count && result == 0; i++)
        result = to_dim(PyTuple_GET_ITEM(items, i), what, &dims->items[i]);
    dims->count = (int)count;
    Py_DECREF(items);
    return result;
}

PyObject *whpy_dims_tuple(const int64_t *items, int count)
{
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(items[i]);
        if (item)
            PyTuple_SET_ITEM(tuple, i, item);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* Keeps an absurd axis out of range, and clear of WH_FLAT. */
static int narrow_axis(int64_t axis)
{
    return (int)Py_MAX(Py_MIN(axis, INT_MAX), -INT_MAX);
}

int whpy_to_axes(PyObject *value, whpy_axes *axes)
{
    axes->count = 0;
    axes->items = NULL;
    if (!whpy_is_given(value))
        return 0;
    whpy_dims dims = {0};
    if (whpy_to_dims(value, "axis", &dims) < 0)
        return -1;
    for (int i = 0; i < dims.count; i++)
        axes->room[i] = narrow_axis(dims.items[i]);
    axes->count = dims.count;
    axes->items = axes->room;
    return 0;
}

int whpy_to_axis(PyObject *value, int *axis)
{
    int64_t wide = 0;
    if (value != Py_None && to_dim(value, "axis", &wide) < 0)
        return -1;
    *axis = value == Py_None ? WH_FLAT : narrow_axis(wide);
    return 0;
}

int whpy_to_slice(PyObject *slice, wh_index *index)
{
    if (!PySlice_Check(slice))
        return whpy_fail(WH_ERROR_TYPE, "expected a slice, not %R", slice);
    Py_ssize_t start, stop, step;
    if (PySlice_Unpack(slice, &start, &stop, &step) < 0)
        return -1;
    const PySliceObject *given = (PySliceObject *)slice;
    *index = wh_slice(given->start == Py_None ? WH_OPEN : Py_MAX(start, WH_OPEN + 1),
                      given->stop == Py_None ? WH_OPEN : Py_MAX(stop, WH_OPEN + 1), step);
    return 0;
}

int whpy_to_choice(PyObject *value, const char *what, const char *const *choices)
{
    for (int i = 0; PyUnicode_Check(value) && choices[i]; i++)
        if (PyUnicode_CompareWithASCIIString(value, choices[i]) == 0)
            return i;
    return whpy_fail(WH_ERROR_VALUE, "%R is not a valid %s", value, what);
}
