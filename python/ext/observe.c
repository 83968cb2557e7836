/* Tells the checker and the tracer which line of the program a call came from, starts the trace,
 * and ends both. */
#include "ext.h"

#include <frameobject.h>

#if PY_VERSION_HEX < 0x030B0000
#define PyFrame_GetLasti(frame) ((frame)->f_lasti)
#define PyFrame_GetGlobals(frame) Py_NewRef((frame)->f_globals)
#endif

enum { CACHE_BITS = 12, CACHE_SIZE = 1 << CACHE_BITS, CACHE_PROBES = 8 };

/* An entry keeps its code for good: to drop that could run Python under the library's locks. */
typedef struct {
    PyCodeObject *code;
    int instruction;
    wh_source source; /* without a file if the code is a library's */
} known_call;

static known_call cache[CACHE_SIZE];
static PyObject *file_names; /* a dict from str to bytes, which lends out their text */

_Atomic bool whpy_wants_sources;
_Thread_local wh_source whpy_paused_source;

/* Packages that call Wherry only on a program's behalf. */
static bool is_library(PyFrameObject *frame)
{
    static const char *const packages[] = {
        "wherry",     "pycuda",    "pyopencl",          "numpy",
        "contextlib", "importlib", "_frozen_importlib", "weakref"};
    PyObject *globals = PyFrame_GetGlobals(frame);
    PyObject *name = PyDict_Check(globals) ? PyDict_GetItemString(globals, "__name__") : NULL;
    const char *text = name && PyUnicode_Check(name) ? PyUnicode_AsUTF8(name) : NULL;
    size_t length = text ? strcspn(text, ".") : 0;
    bool found = false;
    for (size_t i = 0; text && i < WHPY_COUNT(packages); i++)
        found |= strlen(packages[i]) == length && strncmp(packages[i], text, length) == 0;
    Py_DECREF(globals);
    return found;
}

static const char *lasting_name(PyObject *file)
{
    PyObject *bytes = PyUnicode_EncodeFSDefault(file);
    PyObject *kept = bytes ? PyDict_SetDefault(file_names, file, bytes) : NULL;
    Py_XDECREF(bytes);
    return kept ? PyBytes_AS_STRING(kept) : "?";
}

static wh_source read_source(PyFrameObject *frame, PyCodeObject *code)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    wh_source source = {0};
    int line = PyFrame_GetLineNumber(frame);
    if (!is_library(frame))
        source = (wh_source){lasting_name(code->co_filename),
                             (uint32_t)(line > 0 ? line : code->co_firstlineno)};
    PyErr_Restore(type, value, traceback);
    return source;
}

static wh_source source_of(PyFrameObject *frame)
{
    PyCodeObject *code = PyFrame_GetCode(frame);
    Py_DECREF(code); /* the frame holds it */
    int instruction = PyFrame_GetLasti(frame);
    size_t first =
        ((uintptr_t)code + ((uint64_t)instruction << 24)) * 0x9E3779B97F4A7C15 >> (64 - CACHE_BITS);
    for (size_t i = 0; i < CACHE_PROBES; i++) {
        known_call *entry = &cache[(first + i) % CACHE_SIZE];
        if (!entry->code)
            *entry = (known_call){(PyCodeObject *)Py_NewRef(code), instruction,
                                  read_source(frame, code)};
        if (entry->code == code && entry->instruction == instruction)
            return entry->source;
    }
    return read_source(frame, code);
}

wh_source whpy_running_source(void)
{
    wh_source source = {0};
    if (whpy_is_closing())
        return source;
    /* Frame objects are made on demand, and a collection then would call back into the library. */
    int was_collecting = PyGC_Disable();
    PyFrameObject *frame = PyThreadState_GetFrame(PyThreadState_Get());
    while (frame) {
        source = source_of(frame);
        Py_SETREF(frame, source.file ? NULL : PyFrame_GetBack(frame));
    }
    if (was_collecting)
        PyGC_Enable();
    return source;
}

/* For a thread in some other extension's code, which may have released the GIL. */
static wh_source interrupted_source(void)
{
    PyGILState_STATE state;
    if (whpy_is_closing() || !PyGILState_GetThisThreadState() || !whpy_enter_python(&state))
        return (wh_source){0};
    wh_source source = whpy_running_source();
    whpy_leave_python(state);
    return source;
}

/* A call of Wherry's that released the GIL has left its line behind. */
static wh_source current_source(bool may_block)
{
    if (may_block && !whpy_paused_source.file)
        return interrupted_source();
    if (!whpy_wants_sources)
        whpy_wants_sources = true;
    if (whpy_paused_source.file || whpy_is_closing() || !PyGILState_Check())
        return whpy_paused_source;
    return whpy_running_source();
}

static PyObject *start_trace(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    bool is_on = false;
    if (WHPY_BLOCKING(wh_trace_start(&is_on)) < 0)
        return NULL;
    if (!is_on)
        return PyDict_New();
    whpy_wants_sources = true;
    const char *path = getenv("WHERRY_TRACE"), *run = getenv("WHERRY_TRACE_RUN");
    return Py_BuildValue("{yyyy}", "WHERRY_TRACE", path ? path : "", "WHERRY_TRACE_RUN",
                         run ? run : "");
}

static PyObject *finish_reports(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    PyThreadState *paused = whpy_pause();
    wh_finish_reports();
    whpy_resume(paused);
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    WHPY_METHOD("start_trace", start_trace, METH_NOARGS,
                "Start the trace that WHERRY_TRACE asks for. Gives the variables by which child\n"
                "processes join it, and none if there is no trace."),
    WHPY_METHOD("finish_reports", finish_reports, METH_NOARGS,
                "Check the work that is still queued, and write the trace."),
    {0},
};

int whpy_add_observe(PyObject *module)
{
    /* After an uncaught KeyboardInterrupt Python dies of the signal, without C's exit handlers. */
    Py_AtExit(wh_finish_reports);
    whpy_wants_sources = getenv("WHERRY_CHECK") || getenv("WHERRY_TRACE");
    wh_set_source_hook(current_source);
    return (file_names = PyDict_New()) ? PyModule_AddFunctions(module, functions) : -1;
}
