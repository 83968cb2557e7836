/* What every call into the array engine needs: its options, its operands and its result. */
#include "array.h"

/* A call borrows its arrays' handles, and may release the GIL or run an allocator. So a handle that
 * is replaced meanwhile is retired, and released once no call is in progress. */
typedef struct retired_handle {
    struct retired_handle *next;
    wh_array *handle;
} retired_handle;

static long calls_in_progress;
static retired_handle *retired;

void whpy_array_replace(whpy_array *self, wh_array *handle)
{
    wh_array *old = self->array;
    self->array = handle;
    if (!old || calls_in_progress == 0) {
        wh_array_release(old);
        return;
    }
    retired_handle *entry = PyMem_Malloc(sizeof *entry);
    if (!entry)
        return; /* a leak is the only safe way out */
    *entry = (retired_handle){retired, old};
    retired = entry;
}

static void release_retired(void)
{
    while (retired && calls_in_progress == 0) {
        retired_handle *entry = retired;
        retired = entry->next;
        wh_array_release(entry->handle);
        PyMem_Free(entry);
    }
}

int whpy_array_check(wh_status status)
{
    if (status == WH_OK)
        return 0;
    if (PyErr_Occurred())
        return -1;
    if (status != WH_ERROR_NOT_FOUND)
        return whpy_raise(status);
    PyErr_SetString(PyExc_IndexError, wh_error_message());
    return -1;
}

void whpy_call_begin(whpy_call *call, const char *name)
{
    *call = (whpy_call){.name = name, .options.struct_size = sizeof call->options};
    calls_in_progress++;
}

PyObject *whpy_call_finish(whpy_call *call, PyObject *result)
{
    Py_XDECREF(call->allocation);
    Py_XDECREF(call->kept);
    calls_in_progress--;
    release_retired();
    return result;
}

PyObject *whpy_call_keep(whpy_call *call, PyObject *object)
{
    if (object && !call->kept)
        call->kept = PyList_New(0);
    bool is_kept = object && call->kept && PyList_Append(call->kept, object) == 0;
    Py_XDECREF(object);
    return is_kept ? object : NULL;
}

/* ---- Options ---- */

static wh_status allocate_from_python(void *data, uint64_t size, wh_ptr *place)
{
    whpy_call *call = data;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_XSETREF(call->allocation,
               PyObject_CallFunction(call->allocator, "K", (unsigned long long)size));
    int result = call->allocation ? whpy_to_pointer(call->allocation, place) : -1;
    PyGILState_Release(state);
    return result < 0 ? WH_ERROR_MEMORY : WH_OK;
}

int whpy_call_set_allocator(whpy_call *call, PyObject *allocator)
{
    if (!PyCallable_Check(allocator))
        return whpy_fail(WH_ERROR_TYPE, "an allocator must be callable, and %R is not", allocator);
    call->allocator = whpy_call_keep(call, Py_NewRef(allocator));
    call->options.allocator = (wh_allocator){allocate_from_python, call};
    return call->allocator ? 0 : -1;
}

static wh_stream *stream_of(const whpy_array *array)
{
    return array->stream ? ((whpy_stream *)array->stream)->stream
                         : wh_context_stream(wh_array_context(array->array));
}

int whpy_call_find_model(whpy_call *call, PyObject *const *values, Py_ssize_t count)
{
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!whpy_is_array(values[i]))
            continue;
        if (!whpy_array_handle(values[i]))
            return -1;
        call->model = (whpy_array *)values[i];
        call->stream = stream_of(call->model);
        return call->model->allocator ? whpy_call_set_allocator(call, call->model->allocator) : 0;
    }
    return whpy_fail(WH_ERROR_TYPE, "%s needs an array that is on a device", call->name);
}

static int set_stream(whpy_call *call, PyObject *stream)
{
    call->stream = whpy_to_stream(stream, NULL);
    call->stream_is_given = true;
    return call->stream ? 0 : -1;
}

static wh_array *device_array(whpy_call *call, PyObject *value)
{
    wh_array *array = whpy_array_handle(value);
    if (!array || call->stream_is_given || stream_of((whpy_array *)value) == call->stream)
        return array;
    bool same_context = wh_array_context(array) == wh_stream_context(call->stream);
    whpy_fail(WH_ERROR_VALUE, "%s: the arrays are on different %s", call->name,
              same_context ? "streams; hand one over with Array.on(stream)" : "devices");
    return NULL;
}

int whpy_call_set_out(whpy_call *call, PyObject *out)
{
    call->out = out;
    call->options.out = device_array(call, out);
    return call->options.out ? 0 : -1;
}

int whpy_call_dtype(whpy_call *call, PyObject *value, wh_dtype *dtype)
{
    PyArray_Descr *descr;
    if (!PyArray_DescrConverter(value, &descr) || !whpy_call_keep(call, (PyObject *)descr))
        return -1;
    call->struct_dtype = descr;
    return whpy_to_dtype(descr, dtype);
}

static int set_dtype(whpy_call *call, PyObject *value)
{
    return whpy_call_dtype(call, value, &call->options.dtype);
}

static int set_result_dtype(whpy_call *call, PyObject *value)
{
    return whpy_call_dtype(call, value, &call->options.result_dtype);
}

int whpy_call_set_order(whpy_call *call, PyObject *order)
{
    NPY_ORDER letter = NPY_CORDER;
    if (!PyArray_OrderConverter(order, &letter))
        return -1;
    if (letter == NPY_ANYORDER && call->model->array) {
        const wh_array_info *info = wh_array_describe(call->model->array);
        letter = info->f_contiguous && !info->c_contiguous ? NPY_FORTRANORDER : NPY_CORDER;
    }
    call->options.order = letter == NPY_KEEPORDER      ? WH_ORDER_KEEP
                          : letter == NPY_FORTRANORDER ? WH_ORDER_F
                                                       : WH_ORDER_C;
    return 0;
}

static int set_mode(whpy_call *call, PyObject *mode)
{
    static const unsigned flags[] = {0, WH_ARRAY_WRAP, WH_ARRAY_CLIP};
    int choice = whpy_to_choice(mode, "mode", (const char *[]){"raise", "wrap", "clip", NULL});
    if (choice < 0)
        return -1;
    call->options.flags |= flags[choice];
    return 0;
}

static const struct {
    const char *name;
    int (*set)(whpy_call *call, PyObject *value);
    unsigned flag; /* for a switch, which has no function */
} options[] = {
    {"out", whpy_call_set_out},
    {"stream", set_stream},
    {"dtype", set_dtype},
    {"result_dtype", set_result_dtype},
    {"order", whpy_call_set_order},
    {"allocator", whpy_call_set_allocator},
    {"mode", set_mode},
    {"keepdims", NULL, WH_ARRAY_KEEP_DIMS},
    {"exclusive", NULL, WH_ARRAY_EXCLUSIVE},
    {"conjugate", NULL, WH_ARRAY_CONJUGATE},
    {"unsafe", NULL, WH_ARRAY_UNSAFE_CAST},
};

int whpy_call_set_option(whpy_call *call, PyObject *name, PyObject *value)
{
    for (size_t i = 0; i < WHPY_COUNT(options); i++) {
        if (PyUnicode_CompareWithASCIIString(name, options[i].name) != 0)
            continue;
        if (options[i].set)
            return value == Py_None ? 0 : options[i].set(call, value);
        int is_on = PyObject_IsTrue(value);
        call->options.flags |= is_on > 0 ? options[i].flag : 0;
        return is_on < 0 ? -1 : 0;
    }
    return whpy_fail(WH_ERROR_TYPE, "%s has no parameter %R", call->name, name);
}

int whpy_call_set_options(whpy_call *call, PyObject *names, PyObject *const *values)
{
    for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); i++)
        if (whpy_call_set_option(call, PyTuple_GET_ITEM(names, i), values[i]) < 0)
            return -1;
    return 0;
}

/* ---- Operands ---- */

wh_array *whpy_call_array(whpy_call *call, PyObject *value)
{
    if (whpy_is_array(value))
        return device_array(call, value);
    PyObject *uploaded = whpy_call_keep(call, whpy_call_upload(call, value));
    return uploaded ? ((whpy_array *)uploaded)->array : NULL;
}

static int integer_operand(const whpy_call *call, PyObject *value, wh_operand *operand)
{
    int overflow;
    *operand = wh_integer(PyLong_AsLongLongAndOverflow(value, &overflow));
    if (!overflow)
        return 0;
    if (PyDataType_ISFLOAT(call->model->dtype) || PyDataType_ISCOMPLEX(call->model->dtype)) {
        *operand = wh_real(PyLong_AsDouble(value));
    } else {
        operand->dtype = WH_UINT64;
        operand->as.u = PyLong_AsUnsignedLongLong(value);
    }
    return PyErr_Occurred() ? whpy_fail(WH_ERROR_RANGE, "%R does not fit in 64 bits", value) : 0;
}

/* `descr` is a new reference, or NULL for the dtype that NumPy finds. */
static int host_operand(whpy_call *call, PyObject *value, PyArray_Descr *descr, wh_operand *operand)
{
    PyObject *object = whpy_call_keep(call, whpy_to_numpy(value, descr, NPY_ARRAY_ALIGNED));
    PyArrayObject *host = (PyArrayObject *)object;
    wh_dtype dtype;
    if (!host || whpy_to_dtype(PyArray_DESCR(host), &dtype) < 0)
        return -1;
    if (PyArray_NDIM(host) == 0) {
        *operand = wh_scalar(dtype, PyArray_DATA(host));
        return 0;
    }
    *operand = wh_of(whpy_call_array(call, object));
    return operand->array ? 0 : -1;
}

int whpy_call_operand(whpy_call *call, PyObject *value, wh_operand *operand)
{
    if (whpy_is_array(value)) {
        *operand = wh_of(device_array(call, value));
        return operand->array ? 0 : -1;
    }
    if (PyFloat_CheckExact(value)) {
        *operand = wh_real(PyFloat_AS_DOUBLE(value));
    } else if (PyBool_Check(value)) {
        *operand = wh_integer(value == Py_True);
        operand->dtype = WH_BOOL;
    } else if (PyLong_Check(value)) {
        return integer_operand(call, value, operand);
    } else if (PyComplex_CheckExact(value)) {
        *operand = wh_complex(PyComplex_RealAsDouble(value), PyComplex_ImagAsDouble(value));
    } else {
        return host_operand(call, value, NULL, operand);
    }
    return 0;
}

int whpy_call_stored_operand(whpy_call *call, PyObject *value, wh_operand *operand)
{
    PyArray_Descr *descr = call->model->dtype;
    if (PyDataType_ISNUMBER(descr))
        return whpy_call_operand(call, value, operand);
    if (!whpy_is_array(value))
        return host_operand(call, value, (PyArray_Descr *)Py_NewRef(descr), operand);
    if (whpy_call_operand(call, value, operand) < 0)
        return -1;
    PyArray_Descr *given = ((whpy_array *)value)->dtype;
    return PyArray_EquivTypes(given, descr)
               ? 0
               : whpy_fail(WH_ERROR_TYPE, "cannot convert %R to %R", given, descr);
}

/* ---- Results ---- */

static whpy_array *wrap(const whpy_call *call, wh_array *handle)
{
    const whpy_array *model = call->model;
    PyTypeObject *type = Py_TYPE(call->model);
    whpy_array *self = (whpy_array *)type->tp_alloc(type, 0);
    if (!self) {
        wh_array_release(handle);
        return NULL;
    }
    PyArray_Descr *descr = whpy_number_descr(wh_array_describe(handle)->layout.dtype);
    if (!descr)
        descr = call->struct_dtype ? call->struct_dtype : model->dtype;
    self->array = handle;
    self->dtype = (PyArray_Descr *)Py_NewRef(descr);
    self->stream = Py_XNewRef(model->stream);
    self->allocator = Py_XNewRef(call->allocator);
    self->pycuda_rules = model->pycuda_rules;
    return self;
}

PyObject *whpy_call_wrap(whpy_call *call, wh_array *handle)
{
    if (call->out) {
        wh_array_release(handle);
        ((whpy_array *)call->out)->is_mask = false;
        return Py_NewRef(call->out);
    }
    whpy_array *self = wrap(call, handle);
    if (self) {
        self->memory = call->allocation;
        call->allocation = NULL;
    }
    return (PyObject *)self;
}

PyObject *whpy_call_wrap_view(whpy_call *call, wh_array *handle)
{
    whpy_array *model = call->model, *self = wrap(call, handle);
    if (self) {
        /* Views of views point at the owner, so that no chain of them builds up. */
        bool is_view = model->base && !model->memory && whpy_is_array(model->base);
        self->base = Py_NewRef(is_view ? model->base : (PyObject *)model);
        self->is_mask = model->is_mask && self->dtype == model->dtype;
    }
    return (PyObject *)self;
}

PyObject *whpy_call_run(const char *name, whpy_call_body *body, Py_ssize_t arity,
                        PyObject *const *args, Py_ssize_t count, PyObject *keywords)
{
    if (count != arity) {
        whpy_fail(WH_ERROR_TYPE, "%s takes %zd arguments, not %zd", name, arity, count);
        return NULL;
    }
    whpy_call call;
    whpy_call_begin(&call, name);
    bool is_ready = whpy_call_find_model(&call, args, count) == 0 &&
                    whpy_call_set_options(&call, keywords, args + count) == 0;
    return whpy_call_finish(&call, is_ready ? body(&call, args) : NULL);
}
