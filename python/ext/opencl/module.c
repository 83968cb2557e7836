/* The module wherry._opencl, and PyOpenCL's exceptions. */
#include "opencl.h"

whpy_cl_hook_table whpy_cl_hooks;

static PyObject *base_error;

/* Takes over the reference. */
static void raise_made(PyObject *error)
{
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
}

PyObject *whpy_cl_blame(const char *routine)
{
    if (!whpy_cl_hooks.translate || !PyErr_ExceptionMatches(base_error))
        return NULL;
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    raise_made(PyObject_CallFunction(whpy_cl_hooks.translate, "Os", error, routine));
    Py_XDECREF(type);
    Py_XDECREF(error);
    Py_XDECREF(traceback);
    return NULL;
}

int whpy_cl_refuse(const char *routine, int code, const char *why)
{
    if (!whpy_cl_hooks.refusal)
        return whpy_fail(WH_ERROR_SYSTEM, "%s gave OpenCL error %d", routine, code);
    raise_made(PyObject_CallFunction(whpy_cl_hooks.refusal, "sis", routine, code, why));
    return -1;
}

int whpy_cl_check(const char *routine, int code)
{
    return code ? whpy_cl_refuse(routine, code, "") : 0;
}

whpy_cl_function whpy_cl_find(const char *name)
{
    whpy_cl_function function = NULL;
    if (whpy_check(wh_opencl_function(name, &function)) < 0)
        whpy_cl_blame(name);
    return function;
}

static PyObject *connect_hooks(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args),
                               PyObject *hooks)
{
#define HOOK_ROW(name) {#name, &whpy_cl_hooks.name},
    static const struct {
        const char *name;
        PyObject **place;
    } rows[] = {WHPY_CL_HOOKS(HOOK_ROW)};
    for (size_t i = 0; hooks && i < WHPY_COUNT(rows); i++) {
        PyObject *hook = PyDict_GetItemString(hooks, rows[i].name);
        if (hook)
            Py_XSETREF(*rows[i].place, Py_NewRef(hook));
    }
    Py_RETURN_NONE;
}

static PyObject *is_closing(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    return PyBool_FromLong(whpy_is_closing());
}

static PyMethodDef functions[] = {
    WHPY_METHOD("is_closing", is_closing, METH_NOARGS, "Whether objects now keep their handles."),
    WHPY_METHOD("connect", connect_hooks, METH_VARARGS | METH_KEYWORDS,
                "Supply, by keyword, the classes and functions that are written in Python."),
    {0},
};

static int fill(PyObject *module)
{
#define PART_ROW(name) whpy_cl_add_##name,
    static int (*const parts[])(PyObject * module) = {WHPY_CL_PARTS(PART_ROW)};
    for (size_t i = 0; i < WHPY_COUNT(parts); i++)
        if (parts[i](module) < 0)
            return -1;
    return PyModule_AddFunctions(module, functions);
}

int whpy_add_opencl(PyObject *Py_UNUSED(core))
{
    PyObject *errors = PyImport_ImportModule("wherry.errors");
    base_error = errors ? PyObject_GetAttrString(errors, "Error") : NULL;
    Py_XDECREF(errors);
    PyObject *module = base_error ? PyImport_AddModule("wherry._opencl") : NULL;
    return module ? fill(module) : -1;
}
