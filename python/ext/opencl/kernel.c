/* The base of pyopencl.Kernel. It keeps its arguments as Python objects and hands all of them to
 * each launch, so any number of these can share one cl_kernel, from any thread. */
#include "opencl.h"

#include <numpy/arrayscalars.h>

static const char setting[] = "clSetKernelArg";

static bool is_bound(const whpy_cl_kernel *self)
{
    if (!self->kernel)
        whpy_fail(WH_ERROR_STATE, "the kernel is not initialised");
    return self->kernel != NULL;
}

/* ---- Arguments that are set ---- */

/* OpenCL reads a value when it is set, so what could change later is copied. */
static PyObject *snapshot(PyObject *value)
{
    if (!Py_TYPE(value)->tp_as_buffer || PyArray_IsScalar(value, Number) ||
        !PyObject_CheckBuffer(value) || PyObject_TypeCheck(value, &whpy_buffer_type))
        return Py_NewRef(value);
    if (PyArray_Check(value) || PyArray_IsScalar(value, Generic))
        return PyObject_CallMethod(value, "copy", "s", "K");
    return PyBytes_FromObject(value);
}

static bool refers_to(PyObject *kept, const PyObject *value)
{
    return kept && PyWeakref_CheckRefExact(kept) && ((PyWeakReference *)kept)->wr_object == value;
}

/* With `weakly`, memory can still be freed: a program does not expect a past call to hold it. */
static int keep(whpy_cl_kernel *self, size_t index, PyObject *value, bool weakly)
{
    if (!self->values) {
        self->values = PyMem_Calloc((size_t)self->info->param_count, sizeof(PyObject *));
        if (!self->values)
            return whpy_fail(WH_ERROR_MEMORY, "out of host memory");
    }
    if (weakly && refers_to(self->values[index], value))
        return 0;
    weakly = weakly && whpy_cl_is_memory(value);
    if (self->values[index] == value && !weakly)
        return 0;
    PyObject *kept = weakly ? PyWeakref_NewRef(value, NULL) : snapshot(value);
    if (!kept)
        return -1;
    Py_XSETREF(self->values[index], kept);
    return 0;
}

static int keep_all(whpy_cl_kernel *self, PyObject *const *values, size_t count, bool weakly)
{
    if (count != (size_t)self->info->param_count)
        return whpy_fail(WH_ERROR_TYPE, "kernel %s takes %d arguments, but was given %zu",
                         self->info->name, self->info->param_count, count);
    for (size_t i = 0; i < count; i++)
        if (keep(self, i, values[i], weakly) < 0)
            return -1;
    return 0;
}

static PyObject *recall_one(const whpy_cl_kernel *self, int index)
{
    PyObject *kept = self->values ? self->values[index] : NULL;
    if (kept && !PyWeakref_CheckRefExact(kept))
        return Py_NewRef(kept);
    PyObject *value = kept ? PyObject_CallNoArgs(kept) : NULL;
    if (value && value != Py_None)
        return value;
    Py_XDECREF(value);
    const char *name = self->info->params[index].name;
    whpy_fail(WH_ERROR_TYPE, "kernel %s, parameter %d (%s): %s", self->info->name, index + 1,
              name ? name : "unnamed",
              kept ? "its memory is gone since the last call" : "it is not set");
    return NULL;
}

static PyObject *recall(const whpy_cl_kernel *self)
{
    PyObject *values = PyTuple_New(self->info->param_count);
    for (int i = 0; values && i < self->info->param_count; i++) {
        PyObject *value = recall_one(self, i);
        if (value)
            PyTuple_SET_ITEM(values, i, value);
        else
            Py_CLEAR(values);
    }
    return values;
}

/* Puts the arguments through `adapt`. `*held` receives NULL, or the tuple that they then lie in. */
static int adapt_values(const whpy_cl_kernel *self, PyObject *const **values, size_t *count,
                        PyObject **held)
{
    *held = NULL;
    if (!whpy_is_given(self->adapt))
        return 0;
    PyObject *adapted = PyObject_Vectorcall(self->adapt, *values, *count, NULL);
    *held = adapted ? PySequence_Tuple(adapted) : NULL;
    Py_XDECREF(adapted);
    if (!*held)
        return -1;
    *values = PySequence_Fast_ITEMS(*held);
    *count = (size_t)PyTuple_GET_SIZE(*held);
    return 0;
}

static PyObject *set_args(whpy_cl_kernel *self, PyObject *const *values, Py_ssize_t given)
{
    size_t count = (size_t)given;
    PyObject *held = NULL;
    bool is_set = is_bound(self) && adapt_values(self, &values, &count, &held) == 0 &&
                  keep_all(self, values, count, false) == 0;
    Py_XDECREF(held);
    return is_set ? Py_NewRef(Py_None) : whpy_cl_blame(setting);
}

static PyObject *set_arg(whpy_cl_kernel *self, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords)
{
    enum { CL_INVALID_ARG_INDEX = -49 };
    static const whpy_signature signature = {"set_arg", 2, {"index", "arg"}};
    PyObject *given[2];
    uint64_t index;
    if (!is_bound(self) || whpy_parse(&signature, args, count, keywords, given) < 0 ||
        whpy_to_size(given[0], "index", &index) < 0 ||
        (index >= (uint64_t)self->info->param_count &&
         whpy_cl_check(setting, CL_INVALID_ARG_INDEX) < 0) ||
        keep(self, index, given[1], false) < 0)
        return whpy_cl_blame(setting);
    Py_RETURN_NONE;
}

/* ---- Launching ---- */

static PyObject *kernel_call(PyObject *object, PyObject *const *args, size_t flagged_count,
                             PyObject *keywords)
{
    enum { LEADING = 3 };
    static const whpy_signature signature = {"Kernel.__call__",
                                             LEADING,
                                             {"queue", "global_size", "local_size", "wait_for",
                                              "global_offset", "g_times_l", "allow_empty_ndrange"}};
    whpy_cl_kernel *self = (whpy_cl_kernel *)object;
    size_t total = (size_t)PyVectorcall_NARGS(flagged_count), leading = Py_MIN(total, LEADING);
    /* The parser wants the keywords' values right after the arguments that it names. */
    PyObject *named[2 * WHPY_COUNT(signature.names)], *given[WHPY_COUNT(signature.names)];
    size_t keyword_count = keywords ? (size_t)PyTuple_GET_SIZE(keywords) : 0;
    if (keyword_count > WHPY_COUNT(signature.names))
        return whpy_none_unless(whpy_fail(WH_ERROR_TYPE, "the call has too many keywords"));
    for (size_t i = 0; i < leading + keyword_count; i++)
        named[i] = args[i < leading ? i : i - leading + total];
    if (whpy_parse(&signature, named, (Py_ssize_t)leading, keywords, given) < 0)
        return NULL;

    whpy_cl_launch_request request = {given[0], given[1], given[2], given[4],
                                      given[3], given[5], given[6]};
    PyObject *const *values = args + leading;
    size_t count = total - leading;
    PyObject *held = NULL, *event = NULL;
    if (is_bound(self) && adapt_values(self, &values, &count, &held) == 0)
        event = whpy_cl_launch(self, &request, values, count);
    if (event && keep_all(self, values, count, true) < 0)
        Py_CLEAR(event);
    Py_XDECREF(held);
    return event ? event : whpy_cl_blame(setting);
}

static PyObject *enqueue_nd_range_kernel(PyObject *Py_UNUSED(module), PyObject *const *args,
                                         Py_ssize_t count, PyObject *keywords)
{
    static const whpy_signature signature = {"enqueue_nd_range_kernel",
                                             4,
                                             {"queue", "kernel", "global_work_size",
                                              "local_work_size", "global_work_offset", "wait_for",
                                              "g_times_l", "allow_empty_ndrange"}};
    PyObject *given[8];
    if (whpy_parse(&signature, args, count, keywords, given) < 0)
        return NULL;
    const whpy_cl_kernel *self = whpy_to_instance(given[1], &whpy_cl_kernel_type);
    PyObject *values = self && is_bound(self) ? recall(self) : NULL;
    if (!values)
        return whpy_cl_blame("clEnqueueNDRangeKernel");
    whpy_cl_launch_request request = {given[0], given[2], given[3], given[4],
                                      given[5], given[6], given[7]};
    PyObject *event = whpy_cl_launch(self, &request, PySequence_Fast_ITEMS(values),
                                     (size_t)PyTuple_GET_SIZE(values));
    Py_DECREF(values);
    return event;
}

/* ---- The object ---- */

static PyObject *kernel_new(PyTypeObject *type, PyObject *Py_UNUSED(args),
                            PyObject *Py_UNUSED(keywords))
{
    whpy_cl_kernel *self = (whpy_cl_kernel *)type->tp_alloc(type, 0);
    if (self)
        self->call = kernel_call;
    whpy_inherit_vectorcall(type);
    return (PyObject *)self;
}

static void bind_to(whpy_cl_kernel *self, PyObject *program, PyObject *kernel)
{
    self->kernel = (whpy_kernel *)Py_NewRef(kernel);
    self->info = wh_kernel_describe(self->kernel->kernel);
    self->program = Py_NewRef(program);
}

PyObject *whpy_cl_kernel_object(PyObject *program, PyObject *kernel)
{
    if (!whpy_to_instance(kernel, &whpy_kernel_type))
        return NULL;
    PyObject *type = whpy_cl_hooks.kernel_class;
    PyObject *self = kernel_new(type ? (PyTypeObject *)type : &whpy_cl_kernel_type, NULL, NULL);
    if (self)
        bind_to((whpy_cl_kernel *)self, program, kernel);
    return self;
}

static PyObject *bind(whpy_cl_kernel *self, PyObject *args)
{
    PyObject *program, *kernel;
    if (!PyArg_ParseTuple(args, "OO!", &program, &whpy_kernel_type, &kernel))
        return NULL;
    if (self->kernel)
        return whpy_none_unless(whpy_fail(WH_ERROR_STATE, "the kernel is initialised already"));
    bind_to(self, program, kernel);
    Py_RETURN_NONE;
}

static PyObject *copy_args(whpy_cl_kernel *self, PyObject *value)
{
    const whpy_cl_kernel *other = whpy_to_instance(value, &whpy_cl_kernel_type);
    if (!other)
        return NULL;
    for (int i = 0; other->values && other->info == self->info && i < self->info->param_count; i++)
        if (other->values[i] && keep(self, (size_t)i, other->values[i], false) < 0)
            return NULL;
    Py_RETURN_NONE;
}

static PyObject *get_arg(whpy_cl_kernel *self, PyObject *number)
{
    uint64_t index;
    if (!is_bound(self) || whpy_to_size(number, "index", &index) < 0)
        return NULL;
    bool is_set = self->values && index < (uint64_t)self->info->param_count && self->values[index];
    return Py_NewRef(is_set ? self->values[index] : Py_None);
}

/* An argument may lead back to the kernel through its attributes, and clearing those ends that. */
static int kernel_traverse(whpy_cl_kernel *self, visitproc visit, void *arg)
{
    for (int i = 0; self->values && i < self->info->param_count; i++)
        Py_VISIT(self->values[i]);
    Py_VISIT(self->adapt);
    Py_VISIT(self->program);
    return 0;
}

static void kernel_dealloc(whpy_cl_kernel *self)
{
    PyObject_GC_UnTrack(self);
    for (int i = 0; self->values && i < self->info->param_count; i++)
        Py_XDECREF(self->values[i]);
    PyMem_Free((void *)self->values);
    Py_XDECREF(self->adapt);
    Py_XDECREF(self->kernel);
    Py_XDECREF(self->program);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *get_int_ptr(whpy_cl_kernel *self, void *Py_UNUSED(closure))
{
    return is_bound(self) ? PyLong_FromVoidPtr(wh_opencl_kernel(self->kernel->kernel)) : NULL;
}

static PyMethodDef methods[] = {
    WHPY_METHOD("_bind", bind, METH_VARARGS, "Initialise it with a program and a wherry.Kernel."),
    WHPY_METHOD("_copy_args", copy_args, METH_O, "Set the arguments that a twin of it has."),
    WHPY_METHOD("_get_arg", get_arg, METH_O, "What it keeps of an argument, or None."),
    WHPY_METHOD("set_arg", set_arg, WHPY_KEYWORDS,
                "set_arg($self, index, arg)\n--\n\nSet one argument, and keep it alive."),
    WHPY_METHOD("set_args", set_args, METH_FASTCALL, "Set all the arguments, and keep them alive."),
    {0},
};

static PyGetSetDef getters[] = {
    WHPY_GETTER("int_ptr", get_int_ptr, "The cl_kernel."),
    {0},
};

static PyMemberDef members[] = {
    {"program", T_OBJECT_EX, offsetof(whpy_cl_kernel, program), READONLY, NULL},
    {"_kernel", T_OBJECT_EX, offsetof(whpy_cl_kernel, kernel), READONLY, NULL},
    {"_adapt", T_OBJECT, offsetof(whpy_cl_kernel, adapt), 0, NULL},
    {0},
};

PyTypeObject whpy_cl_kernel_type = {
    WHPY_TYPE("wherry._opencl.Kernel", whpy_cl_kernel),
    .tp_flags =
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = (traverseproc)kernel_traverse,
    .tp_free = PyObject_GC_Del,
    .tp_new = kernel_new,
    .tp_dealloc = (destructor)kernel_dealloc,
    .tp_call = PyVectorcall_Call,
    .tp_vectorcall_offset = offsetof(whpy_cl_kernel, call),
    .tp_methods = methods,
    .tp_getset = getters,
    .tp_members = members,
};

static PyMethodDef functions[] = {
    WHPY_METHOD(
        "enqueue_nd_range_kernel", enqueue_nd_range_kernel, WHPY_KEYWORDS,
        "enqueue_nd_range_kernel(queue, kernel, global_work_size, local_work_size, "
        "global_work_offset=None, wait_for=None, g_times_l=False, allow_empty_ndrange=False)"
        "\n--\n\nLaunch a kernel with the arguments that are set."),
    {0},
};

int whpy_cl_add_kernel(PyObject *module)
{
    if (PyModule_AddType(module, &whpy_cl_kernel_type) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
