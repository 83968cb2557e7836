/* What the files of the extension module wherry._core share. Include it before any other header.
 *
 * Functions need the GIL unless they say otherwise. Those that return an int give 0, or -1 with an
 * exception set; those that return a pointer give NULL with an exception set. */
#ifndef WHPY_EXT_H
#define WHPY_EXT_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <structmember.h>

#define NPY_NO_DEPRECATED_API NPY_1_22_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL whpy_numpy_api
#ifndef WHPY_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <wherry/native.h>
#include <wherry/wherry.h>

#define WHPY_COUNT(array) (sizeof(array) / sizeof *(array))

/* ---- The module's parts. Each is a function `int whpy_add_NAME(PyObject *module)`. ---- */

#define WHPY_PARTS(X)                                                                              \
    X(errors)                                                                                      \
    X(observe)                                                                                     \
    X(threads)                                                                                     \
    X(arguments)                                                                                   \
    X(local)                                                                                       \
    X(device)                                                                                      \
    X(context)                                                                                     \
    X(stream)                                                                                      \
    X(event)                                                                                       \
    X(arrays)                                                                                      \
    X(graph)                                                                                       \
    X(buffer)                                                                                      \
    X(host_array)                                                                                  \
    X(module)                                                                                      \
    X(kernel)                                                                                      \
    X(pipeline)                                                                                    \
    X(group)                                                                                       \
    X(textures)                                                                                    \
    X(gl)                                                                                          \
    X(native)                                                                                      \
    X(driver_context)                                                                              \
    X(driver_memory)                                                                               \
    X(driver_pool)                                                                                 \
    X(driver_function)                                                                             \
    X(opencl)

#define WHPY_DECLARE_PART_(name) int whpy_add_##name(PyObject *module);
WHPY_PARTS(WHPY_DECLARE_PART_)

/* A row of a PyMethodDef table, for a function of any calling convention. */
#define WHPY_METHOD(name, function, flags, doc)                                                    \
    {                                                                                              \
        name, (PyCFunction)(void (*)(void))(function), flags, PyDoc_STR(doc)                       \
    }
#define WHPY_KEYWORDS (METH_FASTCALL | METH_KEYWORDS)

/* A row of a PyGetSetDef table. */
#define WHPY_GETTER(name, function, doc)                                                           \
    {                                                                                              \
        name, (getter)(void (*)(void))(function), NULL, PyDoc_STR(doc), NULL                       \
    }

/* Opens the initialiser of a static PyTypeObject. */
#define WHPY_TYPE(name, object_struct)                                                             \
    .ob_base = {PyObject_HEAD_INIT(NULL) 0}, .tp_name = (name),                                    \
    .tp_basicsize = sizeof(object_struct)

/* Passes the fast calling convention on to a subclass, as Python does by itself from 3.12. */
static inline void whpy_inherit_vectorcall(PyTypeObject *type)
{
    if (PY_VERSION_HEX < 0x030C0000 && type->tp_call == PyVectorcall_Call)
        type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
}

/* ---- Errors. The classes are in wherry/errors.py. ---- */

/* Raises the exception for a failed call, with this thread's message. Returns -1. */
int whpy_raise(wh_status status);

/* Raises the exception for `status` with a message in PyErr_Format's notation. Returns -1. */
int whpy_fail(wh_status status, const char *format, ...);

static inline int whpy_check(wh_status status)
{
    return status == WH_OK ? 0 : whpy_raise(status);
}

/* None if `result` is 0, and otherwise NULL. */
static inline PyObject *whpy_none_unless(int result)
{
    return result < 0 ? NULL : Py_NewRef(Py_None);
}

/* ---- The GIL ---- */

/* Whether the checker or the tracer is on, and if so the line of this thread's call while that is
 * without the GIL. */
extern _Atomic bool whpy_wants_sources;
extern _Thread_local wh_source whpy_paused_source;

/* The innermost line of the program itself on this thread. It sets no exception. */
wh_source whpy_running_source(void);

/* Tells the checker what a buffer holds, if `host`, which stands for that, is a NumPy array. */
void whpy_hint_contents(wh_buffer *buffer, PyObject *host);

/* Release the GIL and take it back. Use these, so that findings know their lines. */
static inline PyThreadState *whpy_pause(void)
{
    if (whpy_wants_sources)
        whpy_paused_source = whpy_running_source();
    return PyEval_SaveThread();
}

static inline void whpy_resume(PyThreadState *paused)
{
    PyEval_RestoreThread(paused);
    if (whpy_wants_sources)
        whpy_paused_source = (wh_source){0};
}

/* Python callbacks that streams and graphs still hold. */
extern _Atomic long whpy_pending_callbacks;

/* Launches under way that use buffers without retaining them. Another thread sees one only in the
 * rare case that the library blocks in it. */
extern long whpy_borrowers;

#define WHPY_CALL(releases_gil, call)                                                              \
    __extension__({                                                                                \
        PyThreadState *paused_ = (releases_gil) ? whpy_pause() : NULL;                             \
        wh_status status_ = (call);                                                                \
        if (paused_)                                                                               \
            whpy_resume(paused_);                                                                  \
        whpy_check(status_);                                                                       \
    })

/* Both make a library call, which must not touch Python objects, and give 0 or -1 like whpy_check.
 * The first always releases the GIL. The second is for calls that only queue work: it releases the
 * GIL while a callback is pending, since a full queue could be waiting for that callback. */
#define WHPY_BLOCKING(call) WHPY_CALL(true, call)
#define WHPY_QUEUED(call) WHPY_CALL(whpy_pending_callbacks != 0, call)

/* Raises what a signal's handler raised in the wait that gave WH_ERROR_INTERRUPTED. Where that
 * status is dropped, it is raised as soon as Python code runs again. */
int whpy_raise_interruption(void);

/* Takes the GIL on any thread. Gives false, and takes nothing, once the interpreter is closing. */
bool whpy_enter_python(PyGILState_STATE *state);
void whpy_leave_python(PyGILState_STATE state);

/* From then on objects keep their handles, so that exit never waits for a device. */
bool whpy_is_closing(void);

/* Drops a reference to a PyObject from any thread, without waiting for the GIL. It suits the
 * `dispose` parameters of the C API. */
void whpy_dispose(void *object);

/* ---- Objects. Each owns one reference to its handle. ---- */

typedef struct {
    PyObject ob_base;
    wh_device *device;
    wh_device_info info;
} whpy_device;

typedef struct {
    PyObject ob_base;
    wh_context *context;
    PyObject *stream;
} whpy_context;

typedef struct {
    PyObject ob_base;
    wh_stream *stream;
} whpy_stream;

typedef struct {
    PyObject ob_base;
    wh_event *event;
    wh_context *context;
} whpy_event;

typedef struct {
    PyObject ob_base;
    wh_buffer *buffer;  /* NULL after free() */
    uint64_t offset;    /* where a view starts */
    wh_buffer *retired; /* freed, but a host array or a borrower may still need it */
    PyObject *owner;    /* of registered memory */
    PyObject *ledger;   /* the drop-in's pool that counts it, if any */
    Py_hash_t hash;
    bool host_is_exported;
    bool awaits_host_writes; /* when it is freed, as CUDA's own free does */
    PyObject *attributes, *weak_references;
} whpy_buffer;

typedef struct {
    PyObject ob_base;
    wh_module *module;
} whpy_module;

typedef struct {
    PyObject ob_base;
    wh_kernel *kernel;
    vectorcallfunc call;
    wh_stream *default_stream;
} whpy_kernel;

/* pycuda.driver's Stream, Event, DeviceAllocation, Module and Function are subclasses of these. */
extern PyTypeObject whpy_device_type, whpy_context_type, whpy_stream_type, whpy_event_type,
    whpy_buffer_type, whpy_module_type, whpy_kernel_type, whpy_allocation_type;

PyObject *whpy_device_object(wh_device *device);

/* The one wherry.Context for this handle, as a new reference. It lasts as long as the process. */
PyObject *whpy_context_object(wh_context *context);

/* These take over the caller's reference to the handle, even when they fail. whpy_allocation_object
 * makes a pycuda.driver.DeviceAllocation. */
PyObject *whpy_stream_object(wh_stream *stream);
PyObject *whpy_buffer_object(wh_buffer *buffer);
PyObject *whpy_allocation_object(wh_ptr place);

PyObject *whpy_buffer_of_type(PyTypeObject *type, wh_ptr place);
PyObject *whpy_event_of_type(PyTypeObject *type, wh_context *context, wh_event *event);
PyObject *whpy_module_of_type(PyTypeObject *type, wh_module *module);

/* A wherry.Graph that captures `stream`, a wherry.Stream, inside a `with` block. */
PyObject *whpy_capture_object(PyObject *stream);

/* Where the host sees a live buffer that is not device memory. It then outlasts free(). */
void *whpy_export_host(whpy_buffer *self);

/* Takes a live buffer that has a ledger off its books. */
void whpy_leave_ledger(whpy_buffer *block);

/* A wherry.Buffer's address, as an int. */
PyObject *whpy_buffer_address(whpy_buffer *self, wh_exposure exposure);

/* Collects Python's garbage and tries again before it reports that memory has run out. */
int whpy_allocate(wh_context *context, uint64_t size, const wh_buffer_options *options,
                  wh_buffer **buffer);

/* Borrowed: the context of the best device, which the wherry package uses when given none. */
wh_context *whpy_default_context(void);

/* Borrowed: the top of this thread's context stack in the PyCUDA drop-in. */
wh_context *whpy_current_context(void);

/* ---- From Python values ---- */

/* The parameters of a WHPY_KEYWORDS function. The first `required` have no default. */
typedef struct {
    const char *function;
    int required;
    const char *names[10];
} whpy_signature;

/* Fills `values`, one for each name, with borrowed references, or NULL where none was given. */
int whpy_parse(const whpy_signature *signature, PyObject *const *args, Py_ssize_t count,
               PyObject *keywords, PyObject **values);

static inline bool whpy_is_given(PyObject *value)
{
    return value && value != Py_None;
}

/* Any integer from 0 to `most`, NumPy's too. `what` names it in errors. */
int whpy_to_unsigned(PyObject *value, const char *what, uint64_t most, uint64_t *number);

static inline int whpy_to_size(PyObject *value, const char *what, uint64_t *size)
{
    return whpy_to_unsigned(value, what, UINT64_MAX, size);
}

/* Borrowed from `value`. NULL and None mean whpy_default_context. */
wh_context *whpy_to_context(PyObject *value);

/* Borrowed from `value`. NULL and None mean the default stream of `context`, or of
 * whpy_current_context if that is NULL too. */
wh_stream *whpy_to_stream(PyObject *value, wh_context *context);

/* A place in device memory: a Buffer, a registered operand, an address, a managed or mapped NumPy
 * array, or an object with `gpudata`, `__cuda_array_interface__` or `__index__`. The caller
 * releases `place->buffer`; holding it keeps the call safe from a free() on another thread. */
int whpy_to_pointer(PyObject *value, wh_ptr *place);

/* The same for a wherry.Buffer alone. */
static inline int whpy_buffer_place(whpy_buffer *self, wh_ptr *place)
{
    if (!self->buffer) {
        whpy_fail(WH_ERROR_STATE, "this memory was freed");
        return -1;
    }
    *place = wh_at(wh_buffer_retain(self->buffer), self->offset);
    return 0;
}

/* Makes instances of `type` and its subclasses kernel arguments, and pointers if `convert` gives
 * WH_ARG_POINTER. `convert` retains such a pointer's buffer; bytes are borrowed from the object. */
int whpy_register_operand(PyTypeObject *type, int (*convert)(PyObject *object, wh_arg *arg));

enum { WHPY_USUAL_ARGUMENTS = 24 };

/* A launch's arguments, tagged. Small lists need no allocation. */
typedef struct {
    wh_arg *args;
    size_t count;
    PyObject *kept; /* a list of the objects that `args` point into, or NULL */
    wh_arg room[WHPY_USUAL_ARGUMENTS];
} whpy_arguments;

/* Release `arguments` afterwards, unless this fails. `kernel` is a name for errors. */
int whpy_to_arguments(const char *kernel, PyObject *const *values, size_t count,
                      whpy_arguments *arguments);

/* The same, for a kernel whose parameters may settle what an ambiguous value means. */
int whpy_to_kernel_arguments(const wh_kernel_info *kernel, PyObject *const *values, size_t count,
                             whpy_arguments *arguments);
void whpy_release_arguments(whpy_arguments *arguments);

/* The bytes of a contiguous object, in C or Fortran order. Release with PyBuffer_Release. */
int whpy_to_host(PyObject *value, bool writable, Py_buffer *view);

/* The same for an array with any strides: all from its first element up, gaps included. */
int whpy_to_host_span(PyArrayObject *array, bool writable, Py_buffer *view);

/* The wherry.Buffer that a NumPy array lies in, borrowed, or NULL without an exception. */
whpy_buffer *whpy_buffer_under(PyObject *array);

int whpy_to_kind(const char *name, wh_memory_kind *kind);

/* Gives `value`, borrowed, if it is an instance of `type`. */
void *whpy_to_instance(PyObject *value, PyTypeObject *type);

/* ---- Work that the wherry package and the drop-in both issue ---- */

/* Copies all of `host`, to `device` or from it. The stream is as for whpy_stream_for. */
int whpy_transfer(PyObject *stream, PyObject *device, PyObject *host, bool uploads,
                  wh_copy_mode mode);

/* With `waits_for_host` these block if the host can see the memory, like CUDA's synchronous calls.
 */
int whpy_copy(PyObject *stream, PyObject *to, PyObject *from, PyObject *size, bool waits_for_host);
int whpy_fill(PyObject *stream, PyObject *to, wh_fill_options *fill, bool waits_for_host);

/* Borrowed from `value`. NULL and None mean the default stream of the memory's context, or, for a
 * raw address, of whpy_current_context. */
static inline wh_stream *whpy_stream_for(PyObject *value, wh_ptr place)
{
    return whpy_to_stream(value, place.buffer ? wh_buffer_context(place.buffer) : NULL);
}

/* Methods of wherry.Stream. */
PyObject *whpy_stream_upload(PyObject *self, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords);
PyObject *whpy_stream_download(PyObject *self, PyObject *const *args, Py_ssize_t count,
                               PyObject *keywords);
PyObject *whpy_stream_copy(PyObject *self, PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords);
PyObject *whpy_stream_copy_box(PyObject *self, PyObject *args, PyObject *keywords);
PyObject *whpy_stream_fill(PyObject *self, PyObject *args, PyObject *keywords);

#endif
