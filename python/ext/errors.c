/* Statuses as exceptions. */
#include "ext.h"

static PyObject *classes_by_status;

static int raise_message(wh_status status, PyObject *message, int native_code)
{
    if (!message)
        return -1;
    PyObject *type = PyMapping_GetItemString(classes_by_status, wh_status_name(status));
    PyObject *error = type ? PyObject_CallOneArg(type, message) : NULL;
    PyObject *code = error ? PyLong_FromLong(native_code) : NULL;
    if (code && PyObject_SetAttrString(error, "native_code", code) == 0)
        PyErr_SetObject(type, error);
    Py_XDECREF(code);
    Py_XDECREF(error);
    Py_XDECREF(type);
    Py_DECREF(message);
    return -1;
}

int whpy_raise(wh_status status)
{
    if (status == WH_ERROR_INTERRUPTED)
        return whpy_raise_interruption();
    /* A compiler's log quotes the source, in whatever encoding that has. */
    const char *text = wh_error_message();
    PyObject *message = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
    return raise_message(status, message, wh_error_native_code());
}

int whpy_fail(wh_status status, const char *format, ...)
{
    PyErr_Clear();
    va_list args;
    va_start(args, format);
    PyObject *message = PyUnicode_FromFormatV(format, args);
    va_end(args);
    return raise_message(status, message, 0);
}

int whpy_add_errors(PyObject *Py_UNUSED(module))
{
    PyObject *errors = PyImport_ImportModule("wherry.errors");
    if (!errors)
        return -1;
    classes_by_status = PyObject_GetAttrString(errors, "_BY_STATUS");
    Py_DECREF(errors);
    return classes_by_status ? 0 : -1;
}
