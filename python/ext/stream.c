/* wherry.Stream. Its copies and fills are in copy.c. */
#include "ext.h"

static PyObject *stream_of_type(PyTypeObject *type, wh_stream *stream)
{
    whpy_stream *self = (whpy_stream *)type->tp_alloc(type, 0);
    if (self)
        self->stream = stream;
    else
        wh_stream_release(stream);
    return (PyObject *)self;
}

PyObject *whpy_stream_object(wh_stream *stream)
{
    return stream_of_type(&whpy_stream_type, stream);
}

wh_stream *whpy_to_stream(PyObject *value, wh_context *context)
{
    if (whpy_is_given(value)) {
        whpy_stream *self = whpy_to_instance(value, &whpy_stream_type);
        return self ? self->stream : NULL;
    }
    if (!context)
        context = whpy_current_context();
    return context ? wh_context_stream(context) : NULL;
}

static PyObject *stream_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"context", "priority", "joins_default", NULL};
    PyObject *context_object = NULL, *priority_object = NULL;
    int joins_default = false;
    uint64_t priority = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|O$Op:Stream", names, &context_object,
                                     &priority_object, &joins_default) ||
        (priority_object && whpy_to_unsigned(priority_object, "priority", UINT_MAX, &priority) < 0))
        return NULL;
    wh_context *context = whpy_to_context(context_object);
    wh_stream_options options = {sizeof options, joins_default ? WH_STREAM_JOINS_DEFAULT : 0,
                                 (unsigned)priority};
    wh_stream *stream;
    if (!context || WHPY_QUEUED(wh_stream_create(context, &options, &stream)) < 0)
        return NULL;
    return stream_of_type(type, stream);
}

static PyObject *from_handle(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"handle", "context", NULL};
    PyObject *handle_object, *context_object = NULL;
    uint64_t handle;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|O:from_handle", names, &handle_object,
                                     &context_object) ||
        whpy_to_size(handle_object, "handle", &handle) < 0)
        return NULL;
    wh_context *context = whpy_to_context(context_object);
    wh_stream *stream;
    if (!context || WHPY_QUEUED(wh_native_stream_adopt(context, handle, &stream)) < 0)
        return NULL;
    return stream_of_type(type, stream);
}

static void stream_dealloc(whpy_stream *self)
{
    if (!whpy_is_closing())
        wh_stream_release(self->stream);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *synchronize(whpy_stream *self, PyObject *Py_UNUSED(args))
{
    return whpy_none_unless(WHPY_BLOCKING(wh_stream_synchronize(self->stream)));
}

static PyObject *is_done(whpy_stream *self, PyObject *Py_UNUSED(args))
{
    bool done;
    return WHPY_QUEUED(wh_stream_query(self->stream, &done)) < 0 ? NULL : PyBool_FromLong(done);
}

static PyObject *wait_for(whpy_stream *self, PyObject *value)
{
    whpy_event *event = whpy_to_instance(value, &whpy_event_type);
    return event ? whpy_none_unless(WHPY_QUEUED(wh_stream_wait(self->stream, event->event))) : NULL;
}

static void run_callback(void *function)
{
    PyGILState_STATE state;
    if (!whpy_enter_python(&state))
        return;
    PyObject *result = PyObject_CallNoArgs(function);
    if (!result)
        PyErr_WriteUnraisable(function);
    Py_XDECREF(result);
    whpy_leave_python(state);
}

static void dispose_callback(void *function)
{
    whpy_dispose(function);
    whpy_pending_callbacks--;
}

static PyObject *call(whpy_stream *self, PyObject *function)
{
    if (!PyCallable_Check(function))
        return whpy_none_unless(
            whpy_fail(WH_ERROR_TYPE, "expected a function, not %s", Py_TYPE(function)->tp_name));
    wh_callback callback = {run_callback, dispose_callback, Py_NewRef(function)};
    whpy_pending_callbacks++;
    int result = WHPY_QUEUED(wh_stream_call(self->stream, callback, NULL));
    if (result < 0) {
        whpy_pending_callbacks--;
        Py_DECREF(function);
    }
    return whpy_none_unless(result);
}

static PyObject *capture(PyObject *self, PyObject *Py_UNUSED(args))
{
    return whpy_capture_object(self);
}

static PyObject *get_context(whpy_stream *self, void *Py_UNUSED(closure))
{
    return whpy_context_object(wh_stream_context(self->stream));
}

static PyObject *get_priority(whpy_stream *self, void *Py_UNUSED(closure))
{
    return PyLong_FromUnsignedLong(wh_stream_priority(self->stream));
}

static PyObject *get_is_capturing(whpy_stream *self, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(wh_stream_is_capturing(self->stream));
}

static PyObject *get_handle(whpy_stream *self, void *Py_UNUSED(closure))
{
    uintptr_t handle;
    return WHPY_BLOCKING(wh_native_stream(self->stream, &handle)) < 0 ? NULL
                                                                      : PyLong_FromSize_t(handle);
}

static PyObject *cuda_stream(whpy_stream *self, PyObject *Py_UNUSED(args))
{
    return Py_BuildValue("iN", 0, get_handle(self, NULL));
}

static PyMethodDef methods[] = {
    WHPY_METHOD("from_handle", from_handle, METH_VARARGS | METH_KEYWORDS | METH_CLASS,
                "Adopt another library's CUstream, which must outlive the result and its work."),
    WHPY_METHOD("synchronize", synchronize, METH_NOARGS, "Wait for the queued work."),
    WHPY_METHOD("is_done", is_done, METH_NOARGS, "Whether the queued work is done."),
    WHPY_METHOD("wait", wait_for, METH_O, "Make later work wait for an event's latest record."),
    WHPY_METHOD("call", call, METH_O,
                "Call a function in stream order, on another thread. It must not use a device."),
    WHPY_METHOD("capture", capture, METH_NOARGS,
                "Record work rather than run it: `with stream.capture() as graph:`."),
    WHPY_METHOD("upload", whpy_stream_upload, WHPY_KEYWORDS,
                "upload($self, to, source)\n--\n\nCopy all of a host array to device memory."),
    WHPY_METHOD("download", whpy_stream_download, WHPY_KEYWORDS,
                "download($self, to, source)\n--\n\nFill a host array from device memory."),
    WHPY_METHOD("copy", whpy_stream_copy, WHPY_KEYWORDS,
                "copy($self, to, source, size)\n--\n\nCopy bytes between places on devices."),
    WHPY_METHOD("copy_box", whpy_stream_copy_box, METH_VARARGS | METH_KEYWORDS,
                "copy_box($self, to, source, width_bytes, height=1, depth=1, *, blocking=False)"
                "\n--\n\nCopy a box of up to three dimensions from one Region to another."),
    WHPY_METHOD("fill", whpy_stream_fill, METH_VARARGS | METH_KEYWORDS,
                "fill($self, to, pattern, count, *, rows=1, row_pitch=0)\n--\n\n"
                "Write `count` copies of a NumPy scalar, or of 1, 2, 4, 8 or 16 bytes."),
    WHPY_METHOD("__cuda_stream__", cuda_stream, METH_NOARGS, "The CUDA stream protocol."),
    {0},
};

static PyGetSetDef getters[] = {
    WHPY_GETTER("context", get_context, "The context."),
    WHPY_GETTER("priority", get_priority, "Higher is more urgent."),
    WHPY_GETTER("is_capturing", get_is_capturing, "Whether work is being recorded."),
    WHPY_GETTER("handle", get_handle, "The CUstream, for other libraries."),
    {0},
};

PyTypeObject whpy_stream_type = {
    WHPY_TYPE("wherry.Stream", whpy_stream),
    .tp_doc = PyDoc_STR("Stream(context=None, *, priority=0, joins_default=False)\n--\n\n"
                        "A queue whose work runs in order, in the background."),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = stream_new,
    .tp_dealloc = (destructor)stream_dealloc,
    .tp_methods = methods,
    .tp_getset = getters,
};

int whpy_add_stream(PyObject *module)
{
    return PyModule_AddType(module, &whpy_stream_type);
}
