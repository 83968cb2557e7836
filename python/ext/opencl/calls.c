/* Any OpenCL function, called from Python by name. This serves everything that is not a hot path.
 *
 * Each of OpenCL's parameters is an integer or a pointer, and the 64-bit calling conventions of
 * Linux pass all of those alike and ignore any that are left over. So one prototype fits all. */
#include "opencl.h"

#include <wherry/gl.h>

enum { MOST_WORDS = 14, MOST_ADDED_WORDS = 4 };

typedef uintptr_t word;
typedef word (*any_function)(word, word, word, word, word, word, word, word, word, word, word, word,
                             word, word);

typedef struct {
    const char *name;
    any_function function;
    int count;
    word words[MOST_WORDS + MOST_ADDED_WORDS];
    /* What the words refer to, since other threads run during the call. */
    Py_buffer views[MOST_WORDS];
    wh_buffer *buffers[MOST_WORDS];
    bool gives_pointer; /* and its code through a last parameter */
    word result;
    int code;
} call;

static int add_word(call *self, PyObject *value)
{
    int at = self->count++;
    if (value == Py_None)
        return 0;
    if (whpy_cl_is_memory(value)) {
        wh_ptr place;
        if (whpy_buffer_place((whpy_buffer *)value, &place) < 0)
            return -1;
        self->buffers[at] = place.buffer;
        self->words[at] = (word)((whpy_cl_memory *)value)->handle;
        return 0;
    }
    if (PyArray_Check(value) || PyBytes_Check(value) || PyByteArray_Check(value)) {
        if (whpy_to_host(value, false, &self->views[at]) < 0)
            return -1;
        self->words[at] = (word)self->views[at].buf;
        return 0;
    }
    uint64_t number = 0;
    int result = whpy_to_size(value, "a size, a flag or a handle", &number);
    self->words[at] = number;
    return result;
}

/* Takes the function's name and its first arguments, after `skipped` words. End with `end`. */
static int begin(call *self, int skipped, PyObject *const *args, Py_ssize_t count)
{
    *self = (call){.name = "an OpenCL call", .count = skipped};
    if (count < 1 || skipped + count - 1 > MOST_WORDS) {
        whpy_fail(WH_ERROR_TYPE, "expected a function's name and its arguments");
        return -1;
    }
    const char *name = PyUnicode_AsUTF8(args[0]);
    if (!name)
        return -1;
    self->name = name;
    self->function = (any_function)whpy_cl_find(name);
    for (Py_ssize_t i = 1; self->function && i < count; i++)
        if (add_word(self, args[i]) < 0)
            return -1;
    return self->function ? 0 : -1;
}

static PyObject *end(call *self, PyObject *result)
{
    for (int i = 0; i < self->count; i++) {
        PyBuffer_Release(&self->views[i]);
        wh_buffer_release(self->buffers[i]);
    }
    return result ? result : whpy_cl_blame(self->name);
}

/* Adds `count` words and calls. Needs no GIL. */
static int invoke(call *self, const word *added, int count)
{
    word w[WHPY_COUNT(self->words)];
    memcpy(w, self->words, sizeof w);
    for (int i = 0; i < count; i++)
        w[self->count + i] = added[i];
    w[self->count + count] = self->gives_pointer ? (word)&self->code : 0;
    self->result = self->function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10],
                                  w[11], w[12], w[13]);
    return self->gives_pointer ? self->code : (int)self->result;
}

static int invoke_blocking(call *self)
{
    PyThreadState *paused = whpy_pause();
    int code = invoke(self, NULL, 0);
    whpy_resume(paused);
    return whpy_cl_check(self->name, code);
}

static PyObject *call_plainly(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    call self;
    return end(&self,
               whpy_none_unless(begin(&self, 0, args, count) < 0 ? -1 : invoke_blocking(&self)));
}

static PyObject *create(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    call self;
    int result = begin(&self, 0, args, count);
    self.gives_pointer = true;
    return end(&self,
               result < 0 || invoke_blocking(&self) < 0 ? NULL : PyLong_FromSize_t(self.result));
}

static PyObject *ask(call *self)
{
    size_t size = 0;
    if (whpy_cl_check(self->name, invoke(self, (word[]){0, 0, (word)&size}, 3)) < 0)
        return NULL;
    PyObject *answer = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (!answer || !size)
        return answer;
    char *bytes = memset(PyBytes_AS_STRING(answer), 0, size);
    if (whpy_cl_check(self->name, invoke(self, (word[]){size, (word)bytes, 0}, 3)) < 0)
        Py_CLEAR(answer);
    return answer;
}

static PyObject *query(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    call self;
    return end(&self, begin(&self, 0, args, count) < 0 ? NULL : ask(&self));
}

/* ---- Commands ---- */

static int issue(void *data, void *queue, unsigned wait_count, void *const *waits, void **event)
{
    call *self = data;
    self->words[0] = (word)queue;
    return invoke(self, (word[]){wait_count, (word)waits, (word)event}, 3);
}

/* The arguments are the queue, the wait list, the ward or None, and then those of `begin`. */
static PyObject *enqueue_call(call *self, bool gives_pointer, PyObject *const *args,
                              Py_ssize_t count)
{
    enum { QUEUE, WAIT_FOR, WARD, NAME };
    if (begin(self, 1, args + Py_MIN(count, NAME), count - NAME) < 0)
        return end(self, NULL);
    self->gives_pointer = gives_pointer;
    whpy_cl_command command;
    int result = whpy_cl_begin(&command, args[QUEUE], args[WAIT_FOR]);
    for (int i = 0; result == 0 && i < self->count; i++)
        result = whpy_check(wh_gl_check_mapped(self->buffers[i]));
    if (result == 0)
        result = WHPY_BLOCKING(
            wh_opencl_enqueue(command.stream, "queue the command", issue, self, &command.order));
    PyObject *ward = args[WARD] == Py_None ? NULL : args[WARD];
    return end(self, whpy_cl_finish(&command, result, self->name, ward));
}

static PyObject *enqueue(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    call self;
    return enqueue_call(&self, false, args, count);
}

static PyObject *enqueue_map(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    call self;
    PyObject *event = enqueue_call(&self, true, args, count);
    return event ? Py_BuildValue("kN", self.result, event) : NULL;
}

int whpy_cl_mark(whpy_cl_command *command)
{
    call self = {.function = (any_function)whpy_cl_find("clEnqueueMarkerWithWaitList"), .count = 1};
    return self.function ? WHPY_QUEUED(wh_opencl_enqueue(command->stream, "queue a marker", issue,
                                                         &self, &command->order))
                         : -1;
}

static PyObject *enqueue_marker(PyObject *Py_UNUSED(module), PyObject *const *args,
                                Py_ssize_t count, PyObject *keywords)
{
    static const whpy_signature signature = {"enqueue_marker", 1, {"queue", "wait_for"}};
    PyObject *given[2];
    if (whpy_parse(&signature, args, count, keywords, given) < 0)
        return NULL;
    whpy_cl_command command;
    int result = whpy_cl_begin(&command, given[0], given[1]) < 0 ? -1 : whpy_cl_mark(&command);
    return whpy_cl_finish(&command, result, "clEnqueueMarkerWithWaitList", NULL);
}

static PyMethodDef functions[] = {
    WHPY_METHOD("call", call_plainly, METH_FASTCALL,
                "Call an OpenCL function by name. An argument is an integer, None, a memory\n"
                "object, or bytes or a NumPy array to point to."),
    WHPY_METHOD("create", create, METH_FASTCALL,
                "Call a clCreate function, without its last argument, and give the handle."),
    WHPY_METHOD("query", query, METH_FASTCALL,
                "Call a clGet...Info function, without its last three arguments, for its bytes."),
    WHPY_METHOD("enqueue", enqueue, METH_FASTCALL,
                "enqueue(queue, wait_for, ward, name, *arguments)\n\n"
                "Queue a command through the core. `ward`, unless None, outlives the command."),
    WHPY_METHOD("enqueue_map", enqueue_map, METH_FASTCALL,
                "Like enqueue, for a function that maps. Gives the address and the event."),
    WHPY_METHOD("enqueue_marker", enqueue_marker, WHPY_KEYWORDS,
                "enqueue_marker(queue, wait_for=None)\n--\n\n"
                "An event for the end of `wait_for`, or else of all that is queued."),
    {0},
};

int whpy_cl_add_calls(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
