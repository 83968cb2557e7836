/* <wherry/native.h> for the drop-ins: the driver's own numbers, and sharing between processes. */
#include "array.h"

static PyObject *native_get(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *owner;
    int topic, key = 0, result;
    int64_t value = 0;
    if (!PyArg_ParseTuple(args, "Oi|i:native_get", &owner, &topic, &key))
        return NULL;
    if (Py_IS_TYPE(owner, &whpy_device_type))
        result =
            WHPY_QUEUED(wh_native_device_get(((whpy_device *)owner)->device, topic, key, &value));
    else if (PyObject_TypeCheck(owner, &whpy_kernel_type))
        result =
            WHPY_QUEUED(wh_native_kernel_get(((whpy_kernel *)owner)->kernel, topic, key, &value));
    else {
        wh_context *context = whpy_to_context(owner);
        result = context ? WHPY_QUEUED(wh_native_context_get(context, topic, key, &value)) : -1;
    }
    return result < 0 ? NULL : PyLong_FromLong(value);
}

static PyObject *native_set(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *owner;
    int topic, key;
    long value;
    if (!PyArg_ParseTuple(args, "Oiil:native_set", &owner, &topic, &key, &value))
        return NULL;
    if (PyObject_TypeCheck(owner, &whpy_kernel_type))
        return whpy_none_unless(
            WHPY_QUEUED(wh_native_kernel_set(((whpy_kernel *)owner)->kernel, topic, key, value)));
    wh_context *context = whpy_to_context(owner);
    return context
               ? whpy_none_unless(WHPY_BLOCKING(wh_native_context_set(context, topic, key, value)))
               : NULL;
}

static PyObject *attach_memory(PyObject *Py_UNUSED(module), PyObject *args)
{
    whpy_buffer *memory;
    unsigned flags;
    PyObject *stream_object;
    wh_ptr place;
    if (!PyArg_ParseTuple(args, "O!IO:attach", &whpy_buffer_type, &memory, &flags,
                          &stream_object) ||
        whpy_buffer_place(memory, &place) < 0)
        return NULL;
    wh_stream *stream = whpy_stream_for(stream_object, place);
    int result = stream ? WHPY_QUEUED(wh_native_buffer_attach(place.buffer, stream, flags)) : -1;
    wh_buffer_release(place.buffer);
    return whpy_none_unless(result);
}

static PyObject *find_buffer(PyObject *Py_UNUSED(module), PyObject *value)
{
    wh_ptr place;
    if (whpy_to_pointer(value, &place) < 0 ||
        (!place.buffer && whpy_check(wh_buffer_find(place.offset, &place)) < 0))
        return NULL;
    return whpy_buffer_of_type(&whpy_buffer_type, place);
}

static int export_memory(PyObject *value, wh_ipc_handle *handle)
{
    whpy_buffer *memory = whpy_to_instance(value, &whpy_buffer_type);
    wh_ptr place;
    if (!memory || whpy_buffer_place(memory, &place) < 0)
        return -1;
    int result = WHPY_BLOCKING(wh_native_buffer_export(place.buffer, handle));
    wh_buffer_release(place.buffer);
    return result;
}

static PyObject *ipc_export(PyObject *Py_UNUSED(module), PyObject *value)
{
    wh_ipc_handle handle;
    int result = PyObject_TypeCheck(value, &whpy_event_type)
                     ? WHPY_BLOCKING(wh_native_event_export(((whpy_event *)value)->event, &handle))
                     : export_memory(value, &handle);
    return result < 0 ? NULL : PyBytes_FromStringAndSize((char *)handle.bytes, sizeof handle.bytes);
}

static int to_ipc_handle(PyObject *value, wh_ipc_handle *handle)
{
    Py_buffer view;
    if (whpy_to_host(value, false, &view) < 0)
        return -1;
    Py_ssize_t size = view.len;
    if (size == sizeof handle->bytes)
        memcpy(handle->bytes, view.buf, sizeof handle->bytes);
    PyBuffer_Release(&view);
    if (size != sizeof handle->bytes)
        return whpy_fail(WH_ERROR_VALUE, "an IPC handle has %zu bytes, not %zd",
                         sizeof handle->bytes, size);
    return 0;
}

static PyObject *ipc_import(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyTypeObject *type;
    PyObject *bytes;
    whpy_context *home;
    wh_ipc_handle handle;
    if (!PyArg_ParseTuple(args, "O!OO!:ipc_import", &PyType_Type, &type, &bytes, &whpy_context_type,
                          &home) ||
        to_ipc_handle(bytes, &handle) < 0)
        return NULL;
    if (PyType_IsSubtype(type, &whpy_event_type)) {
        wh_event *event;
        return WHPY_BLOCKING(wh_native_event_import(home->context, &handle, &event)) < 0
                   ? NULL
                   : whpy_event_of_type(type, home->context, event);
    }
    if (!PyType_IsSubtype(type, &whpy_buffer_type))
        return whpy_none_unless(whpy_fail(WH_ERROR_TYPE, "only buffers and events can be shared"));
    wh_buffer *buffer;
    return WHPY_BLOCKING(wh_native_buffer_import(home->context, &handle, &buffer)) < 0
               ? NULL
               : whpy_buffer_of_type(type, wh_at(buffer, 0));
}

static PyObject *c_handle(PyObject *Py_UNUSED(module), PyObject *value)
{
    void *handle = whpy_is_array(value) ? (void *)whpy_array_handle(value)
                   : PyObject_TypeCheck(value, &whpy_context_type)
                       ? (void *)whpy_to_context(value)
                       : (void *)whpy_to_stream(value, NULL);
    return handle ? PyLong_FromVoidPtr(handle) : NULL;
}

static PyObject *check_status(PyObject *Py_UNUSED(module), PyObject *value)
{
    long status = PyLong_AsLong(value);
    return PyErr_Occurred() ? NULL : whpy_none_unless(whpy_check((wh_status)status));
}

/* ctypes releases the GIL by itself, so this does the rest of what whpy_pause would. */
static PyObject *call_from_line(PyObject *Py_UNUSED(module), PyObject *const *args,
                                Py_ssize_t count)
{
    if (count < 1)
        return whpy_none_unless(whpy_fail(WH_ERROR_TYPE, "call_from_line() needs a function"));
    if (whpy_wants_sources)
        whpy_paused_source = whpy_running_source();
    PyObject *result = PyObject_Vectorcall(args[0], args + 1, (size_t)count - 1, NULL);
    whpy_paused_source = (wh_source){0};
    return result;
}

static PyMethodDef functions[] = {
    WHPY_METHOD("call_from_line", call_from_line, METH_FASTCALL,
                "Call a ctypes function so that the checker and the tracer know the line."),
    WHPY_METHOD("c_handle", c_handle, METH_O,
                "The C object of an array, context or stream, borrowed, for wherry_mpi."),
    WHPY_METHOD("check_status", check_status, METH_O, "Raise a failure that wherry_mpi returned."),
    WHPY_METHOD("native_get", native_get, METH_VARARGS,
                "A driver's number for a device, context or kernel, by topic and key."),
    WHPY_METHOD("native_set", native_set, METH_VARARGS, "Set one, for a context or kernel."),
    WHPY_METHOD("attach_memory", attach_memory, METH_VARARGS, "Attach managed memory."),
    WHPY_METHOD("find_buffer", find_buffer, METH_O, "The Buffer that a pointer lies in."),
    WHPY_METHOD("ipc_export", ipc_export, METH_O, "The IPC handle of a Buffer or an Event."),
    WHPY_METHOD("ipc_import", ipc_import, METH_VARARGS, "Open an IPC handle as a given type."),
    {0},
};

int whpy_add_native(PyObject *module)
{
#define TOPIC(name)                                                                                \
    {                                                                                              \
#name, WH_##name                                                                           \
    }
    static const struct {
        const char *name;
        wh_native_topic topic;
    } topics[] = {
        TOPIC(NATIVE_DEVICE_ATTRIBUTE), TOPIC(NATIVE_DRIVER_VERSION),
        TOPIC(NATIVE_PEER_ACCESS),      TOPIC(NATIVE_LIMIT),
        TOPIC(NATIVE_CACHE_CONFIG),     TOPIC(NATIVE_PEER_ENABLED),
        TOPIC(NATIVE_PROFILER),         TOPIC(NATIVE_KERNEL_ATTRIBUTE),
    };
    for (size_t i = 0; i < WHPY_COUNT(topics); i++)
        if (PyModule_AddIntConstant(module, topics[i].name, topics[i].topic) < 0)
            return -1;
    return PyModule_AddFunctions(module, functions);
}
