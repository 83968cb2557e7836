/* How the library's threads reach Python, and stop reaching it before it shuts down. */
#include "ext.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

_Atomic long whpy_pending_callbacks;
long whpy_borrowers;

static atomic_bool closing;
static atomic_long visitors; /* threads between whpy_enter_python and whpy_leave_python */

bool whpy_is_closing(void)
{
    return closing;
}

/* While it is admitted, the interpreter does not start to finalise. */
static bool admit_visitor(void)
{
    visitors++;
    if (!closing)
        return true;
    visitors--;
    return false;
}

bool whpy_enter_python(PyGILState_STATE *state)
{
    if (!admit_visitor())
        return false;
    *state = PyGILState_Ensure();
    return true;
}

void whpy_leave_python(PyGILState_STATE state)
{
    PyGILState_Release(state);
    visitors--;
}

typedef struct orphan {
    struct orphan *next;
    PyObject *object;
} orphan;

static _Atomic(orphan *) orphans;
static atomic_bool drop_is_scheduled;

static int drop_orphans(void *Py_UNUSED(data))
{
    drop_is_scheduled = false;
    for (orphan *each = atomic_exchange(&orphans, NULL), *next; each; each = next) {
        next = each->next;
        Py_DECREF(each->object);
        free(each);
    }
    return 0;
}

static void drop_later(PyObject *object)
{
    orphan *entry = malloc(sizeof *entry);
    if (!entry)
        return; /* a leak is the only safe way out */
    *entry = (orphan){orphans, object};
    while (!atomic_compare_exchange_weak(&orphans, &entry->next, entry)) {
    }
    if (!atomic_exchange(&drop_is_scheduled, true) && Py_AddPendingCall(drop_orphans, NULL) < 0)
        drop_is_scheduled = false;
}

void whpy_dispose(void *object)
{
    if (!admit_visitor())
        return;
    if (PyGILState_Check()) {
        Py_DECREF((PyObject *)object);
        drop_orphans(NULL);
    } else {
        drop_later(object);
    }
    visitors--;
}

static void *pause_python(void)
{
    return !closing && PyGILState_Check() ? whpy_pause() : NULL;
}

static void resume_python(void *paused)
{
    if (paused)
        whpy_resume(paused);
}

/* What a signal's handler raised during a wait. Only the main thread has one. */
static struct {
    PyObject *type, *value, *traceback;
} interruption;

/* For this long afterwards neither a destructor nor exit waits for a device, which may be stuck. */
enum { UNWINDING_MILLISECONDS = 2000 };

static PyObject *is_unwinding(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    return PyBool_FromLong(wh_is_hurried());
}

int whpy_raise_interruption(void)
{
    if (interruption.type)
        PyErr_Restore(interruption.type, interruption.value, interruption.traceback);
    else
        PyErr_SetNone(PyExc_KeyboardInterrupt);
    interruption.type = NULL;
    return -1;
}

static int raise_if_dropped(void *Py_UNUSED(data))
{
    return interruption.type ? whpy_raise_interruption() : 0;
}

static bool is_interrupted(void)
{
    PyGILState_STATE state;
    if (!whpy_enter_python(&state))
        return false;
    /* The wait may be a destructor's, while an exception is on its way. */
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (!interruption.type && PyErr_CheckSignals() < 0) {
        PyErr_Fetch(&interruption.type, &interruption.value, &interruption.traceback);
        Py_AddPendingCall(raise_if_dropped, NULL);
        wh_hurry(UNWINDING_MILLISECONDS);
    }
    PyErr_Restore(type, value, traceback);
    whpy_leave_python(state);
    return interruption.type != NULL;
}

/* A pending call runs on the main thread, which alone handles signals. */
static int watch_for_signals(void *Py_UNUSED(data))
{
    wh_set_interrupt_check(is_interrupted);
    return 0;
}

static PyObject *close_to_threads(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    closing = true;
    PyThreadState *paused = whpy_pause();
    while (visitors)
        usleep(200);
    whpy_resume(paused);
    Py_RETURN_NONE;
}

static void forget_visitors(void)
{
    visitors = 0;
}

static PyMethodDef functions[] = {
    WHPY_METHOD("close_to_threads", close_to_threads, METH_NOARGS,
                "Wait for running callbacks and refuse later ones. For use at exit."),
    WHPY_METHOD("is_unwinding", is_unwinding, METH_NOARGS,
                "Whether a wait has just been interrupted."),
    {0},
};

int whpy_add_threads(PyObject *module)
{
    if (pthread_atfork(NULL, NULL, forget_visitors) != 0)
        return whpy_fail(WH_ERROR_MEMORY, "out of host memory");
    wh_set_blocking_hooks(pause_python, resume_python);
    Py_AddPendingCall(watch_for_signals, NULL);
    return PyModule_AddFunctions(module, functions);
}
