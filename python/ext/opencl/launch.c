/* A launch in PyOpenCL's terms. The common case takes no lock and allocates only its event. */
#include "../launch.h"
#include "opencl.h"

#include <numpy/arrayscalars.h>

enum { CL_COMMAND_NDRANGE_KERNEL = 0x11F0 };

/* ---- The range ---- */

/* Gives the number of sizes, or -1. */
static int tuple_to_sizes(PyObject *tuple, const char *what, size_t sizes[3])
{
    Py_ssize_t count = PyTuple_GET_SIZE(tuple);
    if (count > 3)
        return whpy_fail(WH_ERROR_VALUE, "%s has %zd dimensions, and 3 is the most", what, count);
    for (Py_ssize_t i = 0; i < count; i++)
        if (whpy_to_size(PyTuple_GET_ITEM(tuple, i), what, &sizes[i]) < 0)
            return -1;
    return (int)count;
}

static int to_sizes(PyObject *value, const char *what, size_t sizes[3])
{
    if (PyTuple_Check(value))
        return tuple_to_sizes(value, what, sizes);
    if ((!PySequence_Check(value) && !PyIter_Check(value)) || whpy_cl_is_memory(value))
        return whpy_fail(WH_ERROR_TYPE, "%s must be a tuple, not %s", what,
                         Py_TYPE(value)->tp_name);
    PyObject *tuple = PySequence_Tuple(value);
    int count = tuple ? tuple_to_sizes(tuple, what, sizes) : -1;
    Py_XDECREF(tuple);
    return count;
}

static int is_set(PyObject *flag)
{
    return flag ? PyObject_IsTrue(flag) : 0;
}

static int check_rank(int count, const char *what, const wh_range *range)
{
    if (count < 0 || (uint32_t)count == range->dimensions)
        return count;
    return whpy_fail(WH_ERROR_VALUE, "%s has %d dimensions, but the global size has %u", what,
                     count, range->dimensions);
}

static int add_local_size(const whpy_cl_launch_request *request, wh_range *range)
{
    range->local[0] = range->local[1] = range->local[2] = 1;
    int count = to_sizes(request->local_size, "the local size", range->local);
    int counts_groups = count < 0 ? -1 : is_set(request->g_times_l);
    if (counts_groups < 0)
        return -1;
    if (!range->local[0] || !range->local[1] || !range->local[2])
        return whpy_fail(WH_ERROR_VALUE, "the local size has a dimension of 0");
    if (!counts_groups)
        return check_rank(count, "the local size", range);
    range->dimensions = Py_MAX(range->dimensions, (uint32_t)count);
    for (int i = 0; i < 3; i++)
        if (__builtin_mul_overflow(range->global[i], range->local[i], &range->global[i]))
            return whpy_fail(WH_ERROR_RANGE, "the global size does not fit in 64 bits");
    return 0;
}

static int to_range(const whpy_cl_launch_request *request, wh_range *range)
{
    *range = (wh_range){.global = {1, 1, 1}};
    int count = to_sizes(request->global_size, "the global size", range->global);
    range->dimensions = (uint32_t)count;
    if (count < 0 || (whpy_is_given(request->local_size) && add_local_size(request, range) < 0))
        return -1;
    if (!whpy_is_given(request->global_offset))
        return 0;
    const char *what = "the global offset";
    return check_rank(to_sizes(request->global_offset, what, range->offset), what, range);
}

/* ---- Arguments ---- */

/* Borrows a buffer's reference. */
static inline bool tag_plain(PyObject *value, wh_arg *arg)
{
    if (whpy_cl_is_memory(value)) {
        *arg = wh_arg_buffer(((whpy_buffer *)value)->buffer);
        return arg->as.pointer.buffer != NULL;
    }
    if (value == Py_None) {
        *arg = wh_arg_buffer(NULL);
        return true;
    }
    return whpy_tag_plain_number(value, arg);
}

/* The core would take a number for an address, and guess the width of one of Python's. In OpenCL
 * the first is a slip, and not every driver would notice a wrong guess. */
static int check_numbers(const wh_kernel_info *info, const wh_arg *args, size_t count)
{
    for (size_t i = 0; count == (size_t)info->param_count && i < count; i++) {
        const wh_param *param = &info->params[i];
        const char *fault = NULL;
        if (args[i].kind > WH_ARG_FLOAT)
            continue;
        if (param->kind == WH_PARAM_POINTER && args[i].as.u)
            fault = "it is a pointer, but was given a number";
        else if (!param->size && !args[i].size)
            fault = "its type is not known, so it needs a sized number such as numpy.float32, or "
                    "set_scalar_arg_dtypes";
        if (fault)
            return whpy_fail(WH_ERROR_TYPE, "kernel %s, parameter %zu (%s): %s", info->name, i + 1,
                             param->name ? param->name : "unnamed", fault);
    }
    return 0;
}

/* Characters, or several small numbers, that make up one number of the kernel's. */
static bool is_packed_number(PyObject *value, const wh_param *param)
{
    if (param->kind != WH_PARAM_SIGNED && param->kind != WH_PARAM_UNSIGNED)
        return false;
    PyArrayObject *array = (PyArrayObject *)value;
    if (!PyArray_Check(value))
        return PyArray_IsScalar(value, String);
    return PyArray_NBYTES(array) == param->size &&
           (PyArray_ISSTRING(array) || (PyArray_ISINTEGER(array) && PyArray_SIZE(array) > 1));
}

/* Three numbers where there is room for four, as in a float3. */
static bool lacks_padding(PyObject *value, const wh_param *param)
{
    PyArrayObject *array = (PyArrayObject *)value;
    return param->kind == WH_PARAM_STRUCT && PyArray_Check(value) && PyArray_SIZE(array) == 3 &&
           PyArray_ISNUMBER(array) && 4 * PyArray_ITEMSIZE(array) == param->size;
}

/* A Fraction, a Decimal, one of SymPy's numbers or the like. */
static bool is_foreign_real(PyObject *value, const wh_param *param)
{
    const PyNumberMethods *number = Py_TYPE(value)->tp_as_number;
    return param->kind == WH_PARAM_FLOAT && number && number->nb_float && !PyFloat_Check(value) &&
           !PyLong_Check(value) && !PyObject_CheckBuffer(value);
}

/* Stands the drop-in's own spellings in for values that the wherry package does not know. */
static PyObject *respell(const whpy_cl_kernel *self, PyObject *const *values, size_t count)
{
    const wh_kernel_info *info = self->info;
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++) {
        const wh_param *param = i < (size_t)info->param_count ? &info->params[i] : NULL;
        PyObject *value = values[i];
        if (value == Py_None) {
            value = PyType_GenericNew(&whpy_cl_argument_type, NULL, NULL);
            if (value)
                ((whpy_cl_argument *)value)->arg = wh_arg_buffer(NULL);
        } else if (PyObject_TypeCheck(value, &whpy_cl_queue_type)) {
            value = PyObject_CallMethod(value, "_as_argument", NULL);
        } else if (param && is_packed_number(value, param)) {
            value = PyObject_CallMethod(value, "tobytes", NULL);
        } else if (param && lacks_padding(value, param)) {
            value = PyObject_CallMethod((PyObject *)self, "_padded", "nO", (Py_ssize_t)i, value);
        } else if (param && is_foreign_real(value, param)) {
            value = PyNumber_Float(value);
        } else {
            Py_INCREF(value);
        }
        if (value)
            PyTuple_SET_ITEM(tuple, i, value);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

static int launch_any(const whpy_cl_kernel *self, wh_stream *stream, const wh_launch_options *shape,
                      PyObject *const *values, size_t count)
{
    whpy_arguments arguments;
    PyObject *tuple = respell(self, values, count);
    int result = tuple ? whpy_to_kernel_arguments(self->info, PySequence_Fast_ITEMS(tuple), count,
                                                  &arguments)
                       : -1;
    if (result == 0) {
        result = check_numbers(self->info, arguments.args, count) < 0
                     ? -1
                     : WHPY_QUEUED(wh_kernel_launch(self->kernel->kernel, stream, shape,
                                                    arguments.args, count));
        whpy_release_arguments(&arguments);
    }
    Py_XDECREF(tuple);
    return result;
}

static int launch(const whpy_cl_kernel *self, wh_stream *stream, const wh_launch_options *shape,
                  PyObject *const *values, size_t count)
{
    wh_arg args[WHPY_USUAL_ARGUMENTS];
    if (count > WHPY_COUNT(args) || whpy_pending_callbacks)
        return launch_any(self, stream, shape, values, count);
    for (size_t i = 0; i < count; i++)
        if (!tag_plain(values[i], &args[i]))
            return launch_any(self, stream, shape, values, count);
    if (check_numbers(self->info, args, count) < 0)
        return -1;
    whpy_borrowers++;
    wh_status status =
        wh_kernel_launch(self->kernel->kernel, stream, shape, count ? args : NULL, count);
    whpy_borrowers--;
    return whpy_check(status);
}

static int issue(const whpy_cl_kernel *self, const whpy_cl_launch_request *request,
                 whpy_cl_command *command, PyObject *const *values, size_t count)
{
    wh_range range;
    if (to_range(request, &range) < 0)
        return -1;
    if (!range.global[0] || !range.global[1] || !range.global[2]) {
        int is_allowed = is_set(request->allow_empty);
        if (is_allowed)
            return is_allowed < 0 ? -1 : whpy_cl_mark(command);
    }
    wh_launch_options shape = {sizeof shape, .order = &command->order, .range = &range};
    return launch(self, command->stream, &shape, values, count);
}

PyObject *whpy_cl_launch(const whpy_cl_kernel *kernel, const whpy_cl_launch_request *request,
                         PyObject *const *values, size_t count)
{
    whpy_cl_command command;
    int result = whpy_cl_begin(&command, request->queue, request->wait_for) < 0
                     ? -1
                     : issue(kernel, request, &command, values, count);
    PyObject *event = whpy_cl_finish(&command, result, "clEnqueueNDRangeKernel", NULL);
    if (event)
        ((whpy_cl_event *)event)->command_type = CL_COMMAND_NDRANGE_KERNEL;
    return event;
}
