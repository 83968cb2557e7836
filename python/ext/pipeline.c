/* The C half of wherry.Pipeline. */
#include "array.h"
#include "launch.h"

#include <time.h>

/* Taking the GIL can mean a wait for other threads, so it is not taken for each chunk's sake. */
static const double seconds_between_signal_checks = 0.05;

typedef struct {
    PyObject ob_base;
    wh_pipeline *pipeline;
    uint64_t done;
} pipeline_object;

/* One call of run(). The callbacks come on its own thread, which has let go of the GIL. */
typedef struct {
    wh_pipeline_job job;
    PyObject *function, *progress;
    PyThreadState *paused;
    bool has_raised; /* the exception is pending, so no more Python may run */
    double next_signal_check;
} call;

static PyObject *chunk_argument(wh_pipe_role role, const wh_arg *arg)
{
    if (role == WH_PIPE_VALUE)
        Py_RETURN_NONE;
    if (role == WH_PIPE_COUNT || role == WH_PIPE_OFFSET)
        return PyLong_FromUnsignedLongLong(arg->as.u);
    return whpy_buffer_object(wh_buffer_retain(arg->as.pointer.buffer));
}

static wh_status queue(void *data, const wh_chunk *chunk)
{
    call *self = data;
    whpy_resume(self->paused);
    PyObject *args = PyList_New((Py_ssize_t)chunk->arg_count);
    for (size_t i = 0; args && i < chunk->arg_count; i++) {
        PyObject *arg = chunk_argument(self->job.args[i].role, &chunk->args[i]);
        if (arg)
            PyList_SET_ITEM(args, i, arg);
        else
            Py_CLEAR(args);
    }
    PyObject *result =
        args ? PyObject_CallFunction(self->function, "KN", (unsigned long long)chunk->count, args)
             : NULL;
    self->has_raised = !result;
    Py_XDECREF(result);
    self->paused = whpy_pause();
    return self->has_raised ? WH_ERROR_CANCELLED : WH_OK;
}

static bool is_time_for_signals(call *self)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    double now = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
    if (now < self->next_signal_check)
        return false;
    self->next_signal_check = now + seconds_between_signal_checks;
    return true;
}

static bool report(void *data, uint64_t done, uint64_t items)
{
    call *self = data;
    if (self->progress == Py_None && !is_time_for_signals(self))
        return true;
    whpy_resume(self->paused);
    PyObject *answer = NULL;
    if (PyErr_CheckSignals() == 0)
        answer = self->progress == Py_None
                     ? Py_NewRef(Py_None)
                     : PyObject_CallFunction(self->progress, "KK", (unsigned long long)done,
                                             (unsigned long long)items);
    self->has_raised = !answer;
    bool goes_on = answer && answer != Py_False && answer != PyArrayScalar_False;
    Py_XDECREF(answer);
    self->paused = whpy_pause();
    return goes_on;
}

static wh_dtype dtype_of(PyArrayObject *array)
{
    wh_dtype dtype = WH_STRUCT;
    if (PyArray_ISNUMBER(array) && whpy_to_dtype(PyArray_DESCR(array), &dtype) < 0)
        PyErr_Clear();
    return dtype;
}

/* Reads (role, array, item_bytes, overlap). The tuple keeps the array alive. */
static int to_pipe_arg(PyObject *tuple, uint64_t items, wh_pipe_arg *arg)
{
    int role;
    PyObject *array;
    unsigned long long item_bytes, overlap;
    if (!PyArg_ParseTuple(tuple, "iOKK", &role, &array, &item_bytes, &overlap))
        return -1;
    *arg = (wh_pipe_arg){(wh_pipe_role)role, NULL, item_bytes, overlap};
    if (array == Py_None)
        return 0;
    Py_buffer view;
    if (!whpy_to_instance(array, &PyArray_Type) ||
        whpy_to_host(array, role != WH_PIPE_IN, &view) < 0)
        return -1;
    arg->host = view.buf;
    bool is_whole = (uint64_t)view.len == (items + overlap) * item_bytes;
    PyBuffer_Release(&view);
    arg->dtype = dtype_of((PyArrayObject *)array);
    return is_whole ? 0 : whpy_fail(WH_ERROR_VALUE, "an array does not have the job's size");
}

static int run_job(pipeline_object *self, call *current)
{
    uint64_t done;
    current->job.data = current;
    current->job.progress = report;
    current->paused = whpy_pause();
    wh_status status = wh_pipeline_run(self->pipeline, &current->job, &done);
    whpy_resume(current->paused);
    self->done = done;
    return current->has_raised ? -1 : whpy_check(status);
}

static int run_kernel(pipeline_object *self, call *current, wh_pipe_arg *args, PyObject *values)
{
    whpy_arguments tagged;
    if ((size_t)PyTuple_GET_SIZE(values) != current->job.arg_count)
        return whpy_fail(WH_ERROR_TYPE, "each argument needs a role and a value");
    if (whpy_to_kernel_arguments(wh_kernel_describe(current->job.kernel),
                                 PySequence_Fast_ITEMS(values), current->job.arg_count,
                                 &tagged) < 0)
        return -1;
    for (size_t i = 0; i < tagged.count; i++)
        args[i].value = tagged.args[i];
    int result = run_job(self, current);
    whpy_release_arguments(&tagged);
    return result;
}

static int to_sizes(PyObject *const given[5], wh_pipeline_job *job)
{
    uint64_t block;
    if (whpy_to_size(given[0], "the number of items", &job->items) < 0 ||
        whpy_to_size(given[1], "chunk_items", &job->chunk_items) < 0 ||
        whpy_to_size(given[2], "threads_per_item", &job->threads_per_item) < 0 ||
        whpy_to_unsigned(given[3], "block", UINT32_MAX, &block) < 0)
        return -1;
    job->block = (uint32_t)block;
    return whpy_to_shared_bytes(given[4], &job->shared_bytes);
}

static PyObject *run(pipeline_object *self, PyObject *given)
{
    call current = {.job.struct_size = sizeof current.job};
    wh_pipeline_job *job = &current.job;
    PyObject *roles, *values, *sizes[5];
    if (!PyArg_ParseTuple(given, "OO!O!OOOOOO", &current.function, &PyTuple_Type, &roles,
                          &PyTuple_Type, &values, &current.progress, &sizes[0], &sizes[1],
                          &sizes[2], &sizes[3], &sizes[4]) ||
        to_sizes(sizes, job) < 0)
        return NULL;
    job->arg_count = (size_t)PyTuple_GET_SIZE(roles);
    wh_pipe_arg *args = PyMem_New(wh_pipe_arg, job->arg_count);
    if (!args)
        return PyErr_NoMemory();
    job->args = args;
    int result = 0;
    for (size_t i = 0; i < job->arg_count && result == 0; i++)
        result = to_pipe_arg(PyTuple_GET_ITEM(roles, i), job->items, &args[i]);
    if (PyObject_TypeCheck(current.function, &whpy_kernel_type))
        job->kernel = ((whpy_kernel *)current.function)->kernel;
    else
        job->queue = queue;
    if (result == 0)
        result = job->kernel ? run_kernel(self, &current, args, values) : run_job(self, &current);
    PyMem_Free(args);
    return whpy_none_unless(result);
}

static PyObject *pipeline_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"stream", "chunk_bytes", "depth", NULL};
    whpy_stream *stream;
    PyObject *chunk_bytes, *depth_object;
    wh_pipeline_options options = {sizeof options};
    uint64_t depth;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O!OO:Pipeline", names, &whpy_stream_type,
                                     &stream, &chunk_bytes, &depth_object) ||
        whpy_to_size(chunk_bytes, "chunk_bytes", &options.chunk_bytes) < 0 ||
        whpy_to_unsigned(depth_object, "depth", UINT_MAX, &depth) < 0)
        return NULL;
    options.depth = (unsigned)depth;
    pipeline_object *self = (pipeline_object *)type->tp_alloc(type, 0);
    if (self && WHPY_QUEUED(wh_pipeline_create(stream->stream, &options, &self->pipeline)) < 0)
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void pipeline_dealloc(pipeline_object *self)
{
    if (!whpy_is_closing())
        wh_pipeline_release(self->pipeline);
    Py_TYPE(self)->tp_free(self);
}

static PyMethodDef methods[] = {
    WHPY_METHOD("run", run, METH_VARARGS, "Run a job that wherry.Pipeline has spelled out."),
    {0},
};

static PyMemberDef members[] = {
    {"done", T_ULONG, offsetof(pipeline_object, done), 0, NULL},
    {0},
};

static PyTypeObject pipeline_type = {
    WHPY_TYPE("wherry._core.PipelineCore", pipeline_object),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = pipeline_new,
    .tp_dealloc = (destructor)pipeline_dealloc,
    .tp_methods = methods,
    .tp_members = members,
};

int whpy_add_pipeline(PyObject *module)
{
    return PyModule_AddType(module, &pipeline_type);
}
