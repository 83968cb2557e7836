/* The C half of the pyopencl drop-in, which Python sees as wherry._opencl. Its classes extend the
 * wherry package's, so a queue is a Stream and a memory object a Buffer. The rules of ext.h hold.
 */
#ifndef WHPY_OPENCL_OPENCL_H
#define WHPY_OPENCL_OPENCL_H

#include "../ext.h"

#include <wherry/opencl.h>

/* Each is a function `int whpy_cl_add_NAME(PyObject *module)`. */
#define WHPY_CL_PARTS(X)                                                                           \
    X(calls) X(context) X(event) X(memory) X(copy) X(argument) X(kernel) X(program)

#define WHPY_CL_DECLARE_PART_(name) int whpy_cl_add_##name(PyObject *module);
WHPY_CL_PARTS(WHPY_CL_DECLARE_PART_)

/* ---- What the drop-in's Python half supplies, through connect() ---- */

#define WHPY_CL_HOOKS(X)                                                                           \
    X(translate)       /* (a wherry.Error, routine) gives PyOpenCL's exception */                  \
    X(refusal)         /* (routine, code, why) gives PyOpenCL's exception */                       \
    X(used_after_exit) /* a category of warning */                                                 \
    X(event_class)                                                                                 \
    X(nanny_class)                                                                                 \
    X(kernel_class)                                                                                \
    X(copy_otherwise) /* the forms of enqueue_copy that C leaves alone */

#define WHPY_CL_DECLARE_HOOK_(name) PyObject *name;
typedef struct {
    WHPY_CL_HOOKS(WHPY_CL_DECLARE_HOOK_)
} whpy_cl_hook_table;
extern whpy_cl_hook_table whpy_cl_hooks;

/* Turns a pending wherry.Error into PyOpenCL's exception for `routine`. Returns NULL. */
PyObject *whpy_cl_blame(const char *routine);

/* Gives 0 for CL_SUCCESS, and otherwise raises PyOpenCL's exception. */
int whpy_cl_check(const char *routine, int code);
int whpy_cl_refuse(const char *routine, int code, const char *why);

/* A function of the OpenCL library, to cast to its real type. */
typedef void (*whpy_cl_function)(void);
whpy_cl_function whpy_cl_find(const char *name);

/* ---- Objects. `context` is the pyopencl.Context, and NULL until they are initialised. ---- */

typedef struct {
    whpy_context base;
    bool has_one_device;
} whpy_cl_context;

typedef struct {
    whpy_stream base;
    PyObject *context;
    bool is_in_order, is_profiled;
    bool has_exited; /* its `with` block */
} whpy_cl_queue;

typedef struct {
    whpy_event base;
    PyObject *context;
    /* Where the handle is a marker that follows the command: its CL_COMMAND_ type, or else 0, and
     * the event of a marker before it, or else NULL. */
    unsigned command_type;
    PyObject *start;
    PyObject *ward; /* host memory that the command uses, until it is known to have ended */
} whpy_cl_event;

typedef struct {
    whpy_buffer base;
    PyObject *context, *hostbuf;
    void *handle;
    unsigned long flags; /* those that were asked for, if the driver got others; or else 0 */
    bool is_image;
} whpy_cl_memory;

/* Local memory, a sampler or a pointer to shared virtual memory. */
typedef struct {
    PyObject ob_base;
    wh_arg arg;
    PyObject *memory; /* a wherry.Buffer that it stands for instead, or NULL */
} whpy_cl_argument;

typedef struct {
    PyObject ob_base;
    vectorcallfunc call;
    whpy_kernel *kernel;
    const wh_kernel_info *info;
    PyObject *program;
    PyObject *adapt;   /* NULL, None, or a function from a call's arguments to the kernel's */
    PyObject **values; /* the arguments that are set, or NULL before the first */
} whpy_cl_kernel;

extern PyTypeObject whpy_cl_context_type, whpy_cl_queue_type, whpy_cl_event_type,
    whpy_cl_memory_type, whpy_cl_argument_type, whpy_cl_kernel_type, whpy_cl_program_type;

/* These borrow from `value`, which must be an initialised object of their class. */
wh_context *whpy_cl_to_context(PyObject *value);
whpy_cl_queue *whpy_cl_to_queue(PyObject *value);

/* Reads the first two of a method's arguments, for an object whose context is `present` so far. */
wh_context *whpy_cl_to_adoption(PyObject *present, PyObject *context, PyObject *number,
                                void **handle);

/* A pyopencl.Kernel, with no arguments set, for a wherry.Kernel of `program`. */
PyObject *whpy_cl_kernel_object(PyObject *program, PyObject *kernel);

/* ---- One command: its wait list, and the event that it gives ---- */

typedef struct {
    wh_order order;
    whpy_cl_queue *queue;
    wh_stream *stream;
    PyObject *waits; /* a tuple of the events in `order`, or NULL */
    wh_event *done, *room[8];
} whpy_cl_command;

/* `wait_for` is NULL, None or an iterable of events. Call whpy_cl_finish even if this fails. */
int whpy_cl_begin(whpy_cl_command *command, PyObject *queue, PyObject *wait_for);

/* If `result` is 0, gives the event: a NannyEvent if there is a `ward` to keep alive. Otherwise
 * blames `routine` for the pending exception. */
PyObject *whpy_cl_finish(whpy_cl_command *command, int result, const char *routine, PyObject *ward);

/* Queues a command that does nothing but wait. */
int whpy_cl_mark(whpy_cl_command *command);

/* Whether the core's staging beats the driver by enough to be worth some more commands. */
bool whpy_cl_staging_pays(wh_context *context, uint64_t size);

/* ---- Launches (launch.c) ---- */

typedef struct {
    PyObject *queue, *global_size, *local_size, *global_offset, *wait_for, *g_times_l, *allow_empty;
} whpy_cl_launch_request;

PyObject *whpy_cl_launch(const whpy_cl_kernel *kernel, const whpy_cl_launch_request *request,
                         PyObject *const *values, size_t count);

/* Whether it is a pyopencl.Buffer, Image or the like. Most arguments are told apart at a glance. */
static inline bool whpy_cl_is_memory(PyObject *value)
{
    return Py_TYPE(value)->tp_basicsize >= (Py_ssize_t)sizeof(whpy_cl_memory) &&
           PyObject_TypeCheck(value, &whpy_cl_memory_type);
}

#endif
