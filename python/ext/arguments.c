/* Python values as pointers and as tagged kernel arguments. The library does the converting. */
#include "launch.h"

/* What a recogniser gives: it failed, the value is not of its kind, or `arg` is filled. */
enum { FAILED = -1, UNRECOGNISED = 0, TAGGED = 1 };

static struct {
    PyTypeObject *type;
    int (*convert)(PyObject *object, wh_arg *arg);
} operands[16];
static size_t operand_count;

static PyObject *gpudata_name, *interface_name;

int whpy_register_operand(PyTypeObject *type, int (*convert)(PyObject *object, wh_arg *arg))
{
    if (operand_count == WHPY_COUNT(operands))
        return whpy_fail(WH_ERROR_STATE, "the table of operand types is full");
    operands[operand_count].type = type;
    operands[operand_count++].convert = convert;
    return 0;
}

static int tagged_unless(int result)
{
    return result < 0 ? FAILED : TAGGED;
}

static int tag_operand(PyObject *value, wh_arg *arg)
{
    if (Py_IS_TYPE(value, &whpy_allocation_type) || PyObject_TypeCheck(value, &whpy_buffer_type)) {
        *arg = wh_arg_buffer(NULL);
        return tagged_unless(whpy_buffer_place((whpy_buffer *)value, &arg->as.pointer));
    }
    for (size_t i = 0; i < operand_count; i++)
        if (PyObject_TypeCheck(value, operands[i].type))
            return tagged_unless(operands[i].convert(value, arg));
    return UNRECOGNISED;
}

/* ---- Pointers ---- */

static int tag_address(PyObject *integer, wh_arg *arg)
{
    *arg = wh_arg_buffer(NULL);
    return tagged_unless(whpy_to_size(integer, "an address", &arg->as.pointer.offset));
}

static int tag_shared_array(PyObject *array, wh_arg *arg)
{
    whpy_buffer *under = whpy_buffer_under(array);
    if (!under || (!under->buffer && !under->retired))
        return UNRECOGNISED;
    *arg = wh_arg_buffer(NULL);
    if (whpy_buffer_place(under, &arg->as.pointer) < 0)
        return FAILED;
    whpy_hint_contents(arg->as.pointer.buffer, array);
    char *start = wh_buffer_host(under->buffer);
    arg->as.pointer.offset = (uint64_t)(PyArray_BYTES((PyArrayObject *)array) - start);
    return TAGGED;
}

/* Gives FAILED, UNRECOGNISED if there is no such attribute, or TAGGED with a new reference. */
static int find_attribute(PyObject *object, PyObject *name, PyObject **attribute)
{
    *attribute = PyObject_GetAttr(object, name);
    if (*attribute)
        return TAGGED;
    if (!PyErr_ExceptionMatches(PyExc_AttributeError))
        return FAILED;
    PyErr_Clear();
    return UNRECOGNISED;
}

static int tag_interface(PyObject *interface, wh_arg *arg)
{
    PyObject *data = PyMapping_GetItemString(interface, "data");
    PyObject *address = data ? PySequence_GetItem(data, 0) : NULL;
    int found = address ? tag_address(address, arg) : FAILED;
    Py_XDECREF(address);
    Py_XDECREF(data);
    return found;
}

static int tag_gpudata(PyObject *gpudata, wh_arg *arg)
{
    if (gpudata == Py_None) { /* an empty array has no memory */
        *arg = wh_arg_buffer(NULL);
        return TAGGED;
    }
    int found = tag_operand(gpudata, arg);
    return found == UNRECOGNISED ? tag_address(gpudata, arg) : found;
}

/* Another library's array. */
static int tag_holder(PyObject *value, wh_arg *arg)
{
    PyObject *attribute;
    int found = find_attribute(value, gpudata_name, &attribute);
    if (found == TAGGED)
        found = tag_gpudata(attribute, arg);
    else if (found == UNRECOGNISED &&
             (found = find_attribute(value, interface_name, &attribute)) == TAGGED)
        found = tag_interface(attribute, arg);
    Py_XDECREF(attribute);
    return found;
}

static int tag_pointer(PyObject *value, wh_arg *arg)
{
    if (PyLong_Check(value))
        return tag_address(value, arg);
    int found = tag_operand(value, arg);
    if (found != UNRECOGNISED)
        return found;
    if (PyArray_Check(value))
        return tag_shared_array(value, arg);
    if (!PyArray_IsScalar(value, Generic))
        found = tag_holder(value, arg);
    return found == UNRECOGNISED && PyIndex_Check(value) ? tag_address(value, arg) : found;
}

int whpy_to_pointer(PyObject *value, wh_ptr *place)
{
    wh_arg arg;
    *place = wh_address(0);
    int found = tag_pointer(value, &arg);
    if (found == FAILED)
        return -1;
    if (found == UNRECOGNISED || arg.kind != WH_ARG_POINTER)
        return whpy_fail(WH_ERROR_TYPE, "expected device memory or an address, not %s",
                         Py_TYPE(value)->tp_name);
    *place = arg.as.pointer;
    return 0;
}

/* ---- Kernel arguments ---- */

/* One argument on its way. `param` is of unknown kind where the kernel does not say. */
typedef struct {
    const wh_param *param;
    whpy_arguments *arguments;
    wh_arg *arg;
} slot;

static int tag_value(PyObject *value, slot at);

/* Takes over the reference, and holds it until the arguments are released. */
static int keep(PyObject *object, whpy_arguments *arguments)
{
    if (!object)
        return -1;
    if (!arguments->kept)
        arguments->kept = PyList_New(0);
    int result = arguments->kept ? PyList_Append(arguments->kept, object) : -1;
    Py_DECREF(object);
    return result;
}

/* NOLINTBEGIN(misc-no-recursion): a stand-in is a number, or an array of one */
static int tag_stand_in(PyObject *new_value, slot at)
{
    return keep(new_value, at.arguments) < 0 ? FAILED : tag_value(new_value, at);
}

static int tag_python_float(double value, wh_arg *arg)
{
    if (value == -1 && PyErr_Occurred())
        return FAILED;
    *arg = (wh_arg){WH_ARG_FLOAT, 0, {.f = value}};
    return TAGGED;
}

static int tag_python_integer(PyObject *value, slot at)
{
    int overflow;
    *at.arg = (wh_arg){WH_ARG_SIGNED, 0, {.i = PyLong_AsLongAndOverflow(value, &overflow)}};
    if (!overflow)
        return TAGGED;
    if (at.param->kind == WH_PARAM_FLOAT)
        return tag_python_float(PyLong_AsDouble(value), at.arg);
    *at.arg = (wh_arg){WH_ARG_UNSIGNED, 0, {.u = PyLong_AsUnsignedLong(value)}};
    return PyErr_Occurred() ? whpy_fail(WH_ERROR_RANGE, "%S does not fit in 64 bits", value)
                            : TAGGED;
}

static void tag_integer_bytes(const void *bytes, size_t size, bool is_signed, wh_arg *arg)
{
    uint64_t bits = 0;
    memcpy(&bits, bytes, size);
    uint64_t sign = is_signed ? (uint64_t)1 << (8 * size - 1) : 0;
    *arg = (wh_arg){
        is_signed ? WH_ARG_SIGNED : WH_ARG_UNSIGNED, (uint32_t)size, {.u = (bits ^ sign) - sign}};
}

/* Bytes fill a parameter of their own size as they are, whatever its kind. */
static void tag_verbatim(const void *bytes, size_t size, slot at)
{
    wh_param_kind kind = size == at.param->size ? at.param->kind : WH_PARAM_STRUCT;
    *at.arg = wh_arg_bytes(bytes, size);
    if (kind == WH_PARAM_FLOAT && size == sizeof(float)) {
        float value;
        memcpy(&value, bytes, size);
        *at.arg = wh_arg_f32(value);
    } else if (kind == WH_PARAM_FLOAT && size == sizeof(double)) {
        *at.arg = wh_arg_f64(0);
        memcpy(&at.arg->as.f, bytes, size);
    } else if (kind != WH_PARAM_FLOAT && kind != WH_PARAM_STRUCT && kind != WH_PARAM_UNKNOWN &&
               size <= sizeof(uint64_t)) {
        tag_integer_bytes(bytes, size, kind == WH_PARAM_SIGNED, at.arg);
    }
}

/* The bytes are copied, since other threads may run before the launch reads them. */
static int tag_bytes(PyObject *value, bool verbatim, slot at)
{
    Py_buffer view;
    if (whpy_to_host(value, false, &view) < 0)
        return FAILED;
    PyObject *copy = PyBytes_FromStringAndSize(view.buf, view.len);
    PyBuffer_Release(&view);
    if (keep(copy, at.arguments) < 0)
        return FAILED;
    *at.arg = wh_arg_bytes(PyBytes_AS_STRING(copy), (size_t)PyBytes_GET_SIZE(copy));
    if (verbatim)
        tag_verbatim(at.arg->as.bytes, at.arg->size, at);
    return TAGGED;
}

static int tag_numpy_scalar(PyObject *value, slot at)
{
    PyArray_Descr *dtype = PyArray_DescrFromScalar(value);
    if (!dtype)
        return FAILED;
    char kind = dtype->kind;
    size_t size = (size_t)PyDataType_ELSIZE(dtype);
    Py_DECREF(dtype);

    if (kind == 'i' || kind == 'u' || kind == 'b') {
        uint64_t bits;
        PyArray_ScalarAsCtype(value, &bits);
        tag_integer_bytes(&bits, size, kind == 'i', at.arg);
        return TAGGED;
    }
    if (kind != 'f')
        return kind == 'c' || kind == 'V' ? tag_bytes(value, false, at) : UNRECOGNISED;
    int found = tag_python_float(PyFloat_AsDouble(value), at.arg);
    at.arg->size = size <= sizeof(double) ? (uint32_t)size : 0;
    return found;
}

/* Whether it is meant as its contents, even if it lies in memory that the device can see. */
static bool is_a_value(PyArrayObject *array, const wh_param *param)
{
    if (param->kind == WH_PARAM_STRUCT)
        return PyArray_NBYTES(array) == param->size;
    return param->kind != WH_PARAM_POINTER && param->kind != WH_PARAM_UNKNOWN &&
           PyArray_SIZE(array) == 1;
}

/* `np.array([int(memory)])`, as opposed to data that someone forgot to upload. */
static bool holds_an_address(PyArrayObject *array)
{
    uint64_t address;
    if (!PyArray_ISINTEGER(array) || PyArray_SIZE(array) != 1 ||
        PyArray_ITEMSIZE(array) != sizeof address)
        return false;
    memcpy(&address, PyArray_DATA(array), sizeof address);
    wh_ptr place;
    bool is_found = wh_buffer_find(address, &place) == WH_OK;
    wh_buffer_release(place.buffer);
    return is_found;
}

static int tag_array(PyArrayObject *array, slot at)
{
    int found =
        is_a_value(array, at.param) ? UNRECOGNISED : tag_shared_array((PyObject *)array, at.arg);
    if (found != UNRECOGNISED)
        return found;
    if (at.param->kind == WH_PARAM_POINTER && PyArray_NDIM(array) > 0 && !holds_an_address(array))
        return whpy_fail(WH_ERROR_TYPE,
                         "a pointer cannot take an array in ordinary host memory; upload it first");
    if (PyArray_SIZE(array) == 1 && PyArray_ISNUMBER(array))
        return tag_stand_in(PyArray_ToScalar(PyArray_DATA(array), array), at);
    return tag_bytes((PyObject *)array, false, at);
}

/* Like Python's other numbers, a complex one takes the width of its parameter. */
static int tag_python_complex(PyObject *value, slot at)
{
    PyTypeObject *type =
        at.param->size == 2 * sizeof(float) ? &PyCFloatArrType_Type : &PyCDoubleArrType_Type;
    return tag_stand_in(PyObject_CallOneArg((PyObject *)type, value), at);
}

/* A buffer of one number that states its type, as ctypes.c_int does, is converted like any other.
 */
static int tag_buffer(PyObject *value, slot at)
{
    Py_buffer view;
    if (PyObject_GetBuffer(value, &view, PyBUF_FULL_RO) < 0)
        return FAILED;
    const char *code = view.format ? view.format + strspn(view.format, "@=<") : "B";
    bool is_number =
        view.len == view.itemsize && strlen(code) == 1 &&
        (strchr("?bhHiIlLqQefd", *code) || (*code == 'B' && !view.ndim && view.len == 1));
    PyBuffer_Release(&view);
    if (!is_number || at.param->kind == WH_PARAM_STRUCT)
        return tag_bytes(value, true, at);
    return tag_stand_in(PyArray_FROM_O(value), at);
}

static int tag_other(PyObject *value, slot at)
{
    if (PyArray_IsScalar(value, Generic))
        return tag_numpy_scalar(value, at);
    if (PyArray_Check(value))
        return tag_array((PyArrayObject *)value, at);
    if (PyFloat_Check(value))
        return tag_python_float(PyFloat_AS_DOUBLE(value), at.arg);
    if (PyComplex_Check(value))
        return tag_python_complex(value, at);
    if (value == Py_None && at.param->kind == WH_PARAM_POINTER)
        return tag_gpudata(value, at.arg);

    int found = tag_holder(value, at.arg);
    if (found != UNRECOGNISED)
        return found;
    if (PyIndex_Check(value))
        return tag_stand_in(PyNumber_Index(value), at);
    return PyObject_CheckBuffer(value) ? tag_buffer(value, at) : UNRECOGNISED;
}

static int tag_value(PyObject *value, slot at)
{
    if (whpy_tag_plain_number(value, at.arg))
        return TAGGED;
    if (PyLong_Check(value))
        return tag_python_integer(value, at);
    int found = tag_operand(value, at.arg);
    return found == UNRECOGNISED ? tag_other(value, at) : found;
}
/* NOLINTEND(misc-no-recursion) */

/* Puts the kernel's and the parameter's names in front of the message of the pending exception. */
static void name_the_argument(const char *kernel, size_t index, const char *name)
{
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    PyObject *message =
        name ? PyUnicode_FromFormat("kernel %s, parameter %zu (%s): %S", kernel, index + 1, name,
                                    error)
             : PyUnicode_FromFormat("kernel %s, parameter %zu: %S", kernel, index + 1, error);
    PyObject *args = message ? PyTuple_Pack(1, message) : NULL;
    if (!args || PyObject_SetAttrString(error, "args", args) < 0)
        PyErr_Clear();
    Py_XDECREF(args);
    Py_XDECREF(message);
    PyErr_Restore(type, error, traceback);
}

int whpy_to_kernel_arguments(const wh_kernel_info *kernel, PyObject *const *values, size_t count,
                             whpy_arguments *arguments)
{
    static const wh_param unknown = {WH_PARAM_UNKNOWN};
    arguments->count = 0;
    arguments->kept = NULL;
    arguments->args =
        count <= WHPY_COUNT(arguments->room) ? arguments->room : PyMem_New(wh_arg, count);
    if (!arguments->args)
        return whpy_fail(WH_ERROR_MEMORY, "out of host memory");

    bool matches = kernel->param_count >= 0 && (size_t)kernel->param_count == count;
    for (size_t i = 0; i < count; i++) {
        slot at = {matches ? &kernel->params[i] : &unknown, arguments, &arguments->args[i]};
        int found = tag_value(values[i], at);
        if (found != TAGGED) {
            if (found == UNRECOGNISED)
                whpy_fail(WH_ERROR_TYPE, "a kernel cannot take a value of type %s%s",
                          Py_TYPE(values[i])->tp_name,
                          PyObject_HasAttrString(values[i], "base_data") ? "; give its .data" : "");
            name_the_argument(kernel->name, i, at.param->name);
            whpy_release_arguments(arguments);
            return -1;
        }
        arguments->count++;
    }
    return 0;
}

int whpy_to_arguments(const char *kernel, PyObject *const *values, size_t count,
                      whpy_arguments *arguments)
{
    wh_kernel_info info = {.name = kernel, .param_count = -1};
    return whpy_to_kernel_arguments(&info, values, count, arguments);
}

void whpy_release_arguments(whpy_arguments *arguments)
{
    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->args[i].kind == WH_ARG_POINTER)
            wh_buffer_release(arguments->args[i].as.pointer.buffer);
    if (arguments->args != arguments->room)
        PyMem_Free(arguments->args);
    Py_XDECREF(arguments->kept);
}

int whpy_add_arguments(PyObject *Py_UNUSED(module))
{
    gpudata_name = PyUnicode_InternFromString("gpudata");
    interface_name = PyUnicode_InternFromString("__cuda_array_interface__");
    return gpudata_name && interface_name ? 0 : -1;
}
