/* The base of pyopencl.Event, and the wait list and event of each command. */
#include "opencl.h"

#include <errno.h>
#include <unistd.h>

static int to_waits(whpy_cl_command *command, PyObject *wait_for)
{
    command->waits = PySequence_Tuple(wait_for);
    if (!command->waits)
        return -1;
    size_t count = (size_t)PyTuple_GET_SIZE(command->waits);
    wh_event **after =
        count <= WHPY_COUNT(command->room) ? command->room : PyMem_New(wh_event *, count);
    if (!after)
        return whpy_fail(WH_ERROR_MEMORY, "out of host memory");
    command->order.after = after;
    command->order.after_count = count;
    for (size_t i = 0; i < count; i++) {
        PyObject *item = PyTuple_GET_ITEM(command->waits, i);
        if (!PyObject_TypeCheck(item, &whpy_event_type))
            return whpy_fail(WH_ERROR_TYPE, "wait_for must hold events, not %s",
                             Py_TYPE(item)->tp_name);
        after[i] = ((whpy_event *)item)->event;
    }
    return 0;
}

int whpy_cl_begin(whpy_cl_command *command, PyObject *queue, PyObject *wait_for)
{
    command->order = (wh_order){command->room, 0, &command->done};
    command->waits = NULL;
    command->done = NULL;
    command->queue = whpy_cl_to_queue(queue);
    if (!command->queue)
        return -1;
    command->stream = command->queue->base.stream;
    return whpy_is_given(wait_for) ? to_waits(command, wait_for) : 0;
}

PyObject *whpy_cl_finish(whpy_cl_command *command, int result, const char *routine, PyObject *ward)
{
    if (command->order.after != command->room)
        PyMem_Free((void *)command->order.after);
    Py_XDECREF(command->waits);
    if (result < 0) {
        wh_event_release(command->done);
        return whpy_cl_blame(routine);
    }
    PyObject *type = ward ? whpy_cl_hooks.nanny_class : whpy_cl_hooks.event_class;
    PyObject *context = command->queue->context;
    /* If there is no event to watch over it, the ward is kept for good. */
    Py_XINCREF(ward);
    whpy_cl_event *self =
        (whpy_cl_event *)whpy_event_of_type(type ? (PyTypeObject *)type : &whpy_cl_event_type,
                                            ((whpy_context *)context)->context, command->done);
    if (self) {
        self->context = Py_NewRef(context);
        self->ward = ward;
    }
    return (PyObject *)self;
}

static PyObject *adopt(whpy_cl_event *self, PyObject *args)
{
    PyObject *home, *number;
    void *handle = NULL;
    if (!PyArg_ParseTuple(args, "OO", &home, &number))
        return NULL;
    wh_context *context = whpy_cl_to_adoption(self->context, home, number, &handle);
    if (!context || WHPY_QUEUED(wh_opencl_event_adopt(context, handle, &self->base.event)) < 0)
        return whpy_cl_blame("clRetainEvent");
    self->base.context = context;
    self->context = Py_NewRef(home);
    Py_RETURN_NONE;
}

static PyObject *wait_for_end(whpy_cl_event *self, PyObject *Py_UNUSED(args))
{
    if (WHPY_BLOCKING(wh_event_synchronize(self->base.event)) < 0)
        return whpy_cl_blame("clWaitForEvents");
    Py_CLEAR(self->ward);
    Py_RETURN_NONE;
}

/* Programs count on this wait: they drop a copy's event, and then use the host memory. */
static void see_ward_off(whpy_cl_event *self)
{
    bool done = false;
    if (wh_is_hurried() && wh_event_query(self->base.event, &done) == WH_OK && !done)
        return;
    PyThreadState *paused = whpy_pause();
    /* A command that failed has finished with the memory too. */
    wh_status status = wh_event_synchronize(self->base.event);
    whpy_resume(paused);
    /* One that is still queued has not, and keeps it for good. */
    if (status != WH_ERROR_INTERRUPTED)
        Py_DECREF(self->ward);
}

static void event_dealloc(whpy_cl_event *self)
{
    if (self->ward && !whpy_is_closing())
        see_ward_off(self);
    Py_XDECREF(self->start);
    PyObject *context = self->context;
    whpy_event_type.tp_dealloc((PyObject *)self);
    Py_XDECREF(context);
}

static PyObject *get_ward(whpy_cl_event *self, PyObject *Py_UNUSED(args))
{
    return Py_NewRef(self->ward ? self->ward : Py_None);
}

/* ---- Callbacks. A driver's thread may hold its locks, so it only passes a note to Python. ---- */

typedef struct {
    int32_t ticket, state;
} note;

static void send_note(void *Py_UNUSED(event), int state, void *address)
{
    note sent = {(int32_t)((uintptr_t)address >> 32), state};
    while (write((int)(uint32_t)(uintptr_t)address, &sent, sizeof sent) < 0 && errno == EINTR) {
    }
}

static PyObject *notify(whpy_cl_event *self, PyObject *args)
{
    typedef int (*set_callback)(uintptr_t, int, void (*)(void *, int, void *), uintptr_t);
    int state;
    unsigned pipe, ticket;
    if (!PyArg_ParseTuple(args, "iII", &state, &pipe, &ticket))
        return NULL;
    set_callback set = (set_callback)whpy_cl_find("clSetEventCallback");
    if (!set)
        return NULL;
    PyThreadState *paused = whpy_pause();
    int code =
        set(wh_native_event(self->base.event), state, send_note, (uintptr_t)ticket << 32 | pipe);
    whpy_resume(paused);
    return whpy_none_unless(whpy_cl_check("clSetEventCallback", code));
}

/* A queue that is full may be waiting for another thread to set a user event. */
static PyObject *count_open_event(PyObject *Py_UNUSED(module), PyObject *opens)
{
    whpy_pending_callbacks += opens == Py_True ? 1 : -1;
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    WHPY_METHOD("_adopt", adopt, METH_VARARGS, "Initialise it with a context and a cl_event."),
    WHPY_METHOD("_notify", notify, METH_VARARGS,
                "On reaching a state, write a ticket and the state to a pipe, as two int32."),
    WHPY_METHOD("_get_ward", get_ward, METH_NOARGS, "What it keeps alive, or None."),
    WHPY_METHOD("wait", wait_for_end, METH_NOARGS, "Wait until the command has ended."),
    {0},
};

static PyMemberDef members[] = {
    {"context", T_OBJECT_EX, offsetof(whpy_cl_event, context), READONLY, NULL},
    {"_command_type", T_UINT, offsetof(whpy_cl_event, command_type), 0, NULL},
    {"_start", T_OBJECT, offsetof(whpy_cl_event, start), 0, NULL},
    {0},
};

PyTypeObject whpy_cl_event_type = {
    WHPY_TYPE("wherry._opencl.Event", whpy_cl_event),
    .tp_base = &whpy_event_type,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_dealloc = (destructor)event_dealloc,
    .tp_methods = methods,
    .tp_members = members,
};

static PyMethodDef functions[] = {
    WHPY_METHOD(
        "count_open_event", count_open_event, METH_O,
        "Note that a user event opens or closes. While one is open, commands drop the GIL."),
    {0},
};

int whpy_cl_add_event(PyObject *module)
{
    if (PyModule_AddType(module, &whpy_cl_event_type) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
