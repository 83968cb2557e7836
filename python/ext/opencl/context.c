/* The bases of pyopencl.Context and CommandQueue. Unlike a wherry.Context, such a context closes
 * with its last reference. */
#include "opencl.h"

static void *uninitialised(PyObject *value)
{
    whpy_fail(WH_ERROR_STATE, "the %s is not initialised", Py_TYPE(value)->tp_name);
    return NULL;
}

static void *wrong_kind(PyObject *value, const char *expected)
{
    whpy_fail(WH_ERROR_TYPE, "expected a %s, not %s", expected, Py_TYPE(value)->tp_name);
    return NULL;
}

static int to_new_handle(const void *present, PyObject *number, void **handle)
{
    uint64_t bits = 0;
    if (present)
        return whpy_fail(WH_ERROR_STATE, "the object is initialised already");
    int result = whpy_to_size(number, "a handle", &bits);
    *handle = (void *)(uintptr_t)bits;
    return result;
}

wh_context *whpy_cl_to_context(PyObject *value)
{
    if (!PyObject_TypeCheck(value, &whpy_cl_context_type))
        return wrong_kind(value, "Context");
    wh_context *context = ((whpy_context *)value)->context;
    return context ? context : uninitialised(value);
}

wh_context *whpy_cl_to_adoption(PyObject *present, PyObject *context, PyObject *number,
                                void **handle)
{
    return to_new_handle(present, number, handle) < 0 ? NULL : whpy_cl_to_context(context);
}

static PyObject *context_adopt(whpy_context *self, PyObject *number)
{
    void *handle = NULL;
    wh_context *context;
    if (to_new_handle(self->context, number, &handle) < 0 ||
        WHPY_BLOCKING(wh_opencl_context_adopt(handle, &context)) < 0)
        return whpy_cl_blame("clCreateContext");
    self->stream = whpy_stream_object(wh_stream_retain(wh_context_stream(context)));
    if (self->stream)
        self->context = context;
    else
        wh_context_release(context);
    return self->stream ? Py_NewRef(Py_None) : NULL;
}

static void context_dealloc(whpy_context *self)
{
    Py_XDECREF(self->stream);
    if (self->context && !whpy_is_closing()) {
        /* A failure belongs to other work that was held back, whose arrays report it. */
        (void)!wh_array_forget(self->context);
        wh_context_release(self->context);
    }
    Py_TYPE(self)->tp_free(self);
}

static PyObject *get_stream(whpy_context *self, void *Py_UNUSED(closure))
{
    return self->stream ? Py_NewRef(self->stream) : uninitialised((PyObject *)self);
}

static PyMethodDef context_methods[] = {
    WHPY_METHOD("_adopt", context_adopt, METH_O, "Initialise it with a cl_context, retained."),
    {0},
};

static PyGetSetDef context_getters[] = {
    WHPY_GETTER("stream", get_stream, "Wherry's default stream."),
    {0},
};

static PyMemberDef context_members[] = {
    {"_has_one_device", T_BOOL, offsetof(whpy_cl_context, has_one_device), 0, NULL},
    {0},
};

PyTypeObject whpy_cl_context_type = {
    WHPY_TYPE("wherry._opencl.Context", whpy_cl_context),
    .tp_base = &whpy_context_type,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_dealloc = (destructor)context_dealloc,
    .tp_methods = context_methods,
    .tp_getset = context_getters,
    .tp_members = context_members,
};

/* ---- Queues ---- */

whpy_cl_queue *whpy_cl_to_queue(PyObject *value)
{
    if (!PyObject_TypeCheck(value, &whpy_cl_queue_type))
        return wrong_kind(value, "CommandQueue");
    whpy_cl_queue *self = (whpy_cl_queue *)value;
    if (self->has_exited &&
        PyErr_WarnEx(whpy_cl_hooks.used_after_exit,
                     "the command queue is used after the end of its `with` block", 1) < 0)
        return NULL;
    return self->context ? self : uninitialised(value);
}

static PyObject *queue_adopt(whpy_cl_queue *self, PyObject *args)
{
    enum { CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1, CL_QUEUE_PROFILING_ENABLE = 2 };
    PyObject *home, *number;
    unsigned long properties;
    void *handle = NULL;
    if (!PyArg_ParseTuple(args, "OOk", &home, &number, &properties))
        return NULL;
    wh_context *context = whpy_cl_to_adoption(self->context, home, number, &handle);
    if (!context || WHPY_QUEUED(wh_opencl_stream_adopt(context, handle, &self->base.stream)) < 0)
        return whpy_cl_blame("clCreateCommandQueue");
    self->context = Py_NewRef(home);
    self->is_in_order = !(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    self->is_profiled = properties & CL_QUEUE_PROFILING_ENABLE;
    if (!self->is_profiled)
        wh_opencl_stream_forgo_times(self->base.stream);
    Py_RETURN_NONE;
}

static void queue_dealloc(whpy_cl_queue *self)
{
    PyObject *context = self->context;
    whpy_stream_type.tp_dealloc((PyObject *)self);
    Py_XDECREF(context);
}

static PyObject *finish(PyObject *self, PyObject *Py_UNUSED(args))
{
    const whpy_cl_queue *queue = whpy_cl_to_queue(self);
    if (!queue || WHPY_BLOCKING(wh_stream_synchronize(queue->base.stream)) < 0)
        return whpy_cl_blame("clFinish");
    Py_RETURN_NONE;
}

static PyObject *issue_deferred(PyObject *self, PyObject *Py_UNUSED(args))
{
    if (!whpy_cl_to_queue(self) || WHPY_BLOCKING(wh_array_flush()) < 0)
        return whpy_cl_blame("clFlush");
    Py_RETURN_NONE;
}

static PyMethodDef queue_methods[] = {
    WHPY_METHOD("_adopt", queue_adopt, METH_VARARGS,
                "Initialise it with a context, a cl_command_queue, and its properties."),
    WHPY_METHOD("finish", finish, METH_NOARGS, "Wait for the queued commands."),
    WHPY_METHOD("_issue_deferred", issue_deferred, METH_NOARGS, "Queue the array work held back."),
    {0},
};

static PyMemberDef queue_members[] = {
    {"context", T_OBJECT_EX, offsetof(whpy_cl_queue, context), READONLY, NULL},
    {"_has_exited", T_BOOL, offsetof(whpy_cl_queue, has_exited), 0, NULL},
    {0},
};

PyTypeObject whpy_cl_queue_type = {
    WHPY_TYPE("wherry._opencl.Queue", whpy_cl_queue),
    .tp_base = &whpy_stream_type,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_dealloc = (destructor)queue_dealloc,
    .tp_methods = queue_methods,
    .tp_members = queue_members,
};

static PyObject *device_handle(PyObject *Py_UNUSED(module), PyObject *value)
{
    const whpy_device *device = whpy_to_instance(value, &whpy_device_type);
    return device ? PyLong_FromVoidPtr(wh_opencl_device(device->device)) : NULL;
}

static PyMethodDef functions[] = {
    WHPY_METHOD("device_handle", device_handle, METH_O, "A wherry.Device's cl_device_id, or 0."),
    {0},
};

int whpy_cl_add_context(PyObject *module)
{
    if (PyModule_AddType(module, &whpy_cl_context_type) < 0 ||
        PyModule_AddType(module, &whpy_cl_queue_type) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
