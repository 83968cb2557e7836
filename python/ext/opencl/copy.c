/* Copies and fills of a run of bytes, which the core makes itself. */
#include "../launch.h"
#include "opencl.h"

enum { CL_COMMAND_READ_BUFFER = 0x11F3, CL_COMMAND_WRITE_BUFFER = 0x11F4 };

enum {
    QUEUE,
    DEST,
    SRC,
    IS_BLOCKING,
    WAIT_FOR,
    SRC_OFFSET,
    DST_OFFSET,
    DEVICE_OFFSET,
    DEST_OFFSET,
    BYTE_COUNT,
    PARAMETERS
};

static const whpy_signature signature = {"enqueue_copy",
                                         3,
                                         {"queue", "dest", "src", "is_blocking", "wait_for",
                                          "src_offset", "dst_offset", "device_offset",
                                          "dest_offset", "byte_count"}};

typedef struct {
    PyObject *object;
    bool is_host;
    Py_buffer view;
    wh_region region;
    uint64_t size; /* from its offset on */
} side;

static bool is_buffer(PyObject *value)
{
    return whpy_cl_is_memory(value) && !((whpy_cl_memory *)value)->is_image;
}

static bool is_host(PyObject *value)
{
    return PyArray_Check(value) || (PyObject_CheckBuffer(value) && !whpy_cl_is_memory(value));
}

/* The offset has a name of its own, and may have older ones. */
static int to_offset(PyObject *const spellings[3], uint64_t *offset)
{
    *offset = 0;
    for (int i = 0; i < 3; i++) {
        uint64_t number = 0;
        if (spellings[i] && whpy_to_size(spellings[i], "an offset", &number) < 0)
            return -1;
        if (number && *offset)
            return whpy_fail(WH_ERROR_TYPE, "an offset is given under two names");
        *offset += number;
    }
    return 0;
}

static int open_side(side *self, bool is_written, PyObject *offset, PyObject *old_offset,
                     PyObject *device_offset)
{
    uint64_t start;
    if (to_offset((PyObject *[]){offset, old_offset, self->is_host ? NULL : device_offset},
                  &start) < 0)
        return -1;
    if (self->is_host) {
        if (start)
            return whpy_fail(WH_ERROR_VALUE, "host memory takes no offset: pass a slice of it");
        if (whpy_to_host(self->object, is_written, &self->view) < 0)
            return -1;
        self->region.host = self->view.buf;
        self->size = (uint64_t)self->view.len;
        return 0;
    }
    if (whpy_buffer_place((whpy_buffer *)self->object, &self->region.memory) < 0)
        return -1;
    uint64_t size = wh_buffer_size(self->region.memory.buffer);
    self->region.memory.offset = start;
    self->size = size - start;
    return start <= size
               ? 0
               : whpy_fail(WH_ERROR_VALUE, "offset %lu is past the end of %lu bytes", start, size);
}

static void close_side(side *self)
{
    PyBuffer_Release(&self->view);
    wh_buffer_release(self->region.memory.buffer);
}

static int count_bytes(PyObject *given, const side *to, const side *from, uint64_t *size)
{
    const side *host = to->is_host ? to : from->is_host ? from : NULL;
    *size = host ? host->size : Py_MIN(to->size, from->size);
    /* PyOpenCL's own default is -1. */
    long small = 0;
    bool is_default =
        !whpy_is_given(given) || (whpy_is_small_integer(given, &small) && small == -1);
    if (!is_default && whpy_to_size(given, "byte_count", size) < 0)
        return -1;
    if (host && *size > host->size)
        return whpy_fail(WH_ERROR_VALUE, "byte_count is %lu, but the host memory has %lu bytes",
                         *size, host->size);
    return 0;
}

bool whpy_cl_staging_pays(wh_context *context, uint64_t size)
{
    return size >= 3 << 20 && !wh_device_describe(wh_context_device(context))->shares_host_memory;
}

/* The core's blocking copy may wait for the whole queue, which an out-of-order one must not. */
static wh_status run(whpy_cl_command *command, wh_copy_options *copy, bool blocks)
{
    copy->mode = blocks && command->queue->is_in_order ? WH_COPY_BLOCKING : WH_COPY_BORROWING;
    copy->order = &command->order;
    wh_status status = wh_copy_box(command->stream, copy);
    return status == WH_OK && blocks && copy->mode == WH_COPY_BORROWING
               ? wh_event_synchronize(command->done)
               : status;
}

/* Stages a blocking copy on a profiled queue, whose times are then those of two markers. */
static int run_between_markers(whpy_cl_command *command, wh_copy_options *copy, PyObject **start)
{
    whpy_cl_command first;
    PyObject *queue = (PyObject *)command->queue;
    int result = whpy_cl_begin(&first, queue, command->waits) < 0 ? -1 : whpy_cl_mark(&first);
    *start = whpy_cl_finish(&first, result, "clEnqueueMarkerWithWaitList", NULL);
    copy->mode = WH_COPY_BLOCKING;
    if (!*start || WHPY_BLOCKING(wh_copy_box(command->stream, copy)) < 0 ||
        whpy_cl_mark(command) < 0)
        return -1;
    return WHPY_BLOCKING(wh_event_synchronize(command->done));
}

static int copy_between(whpy_cl_command *command, PyObject *const *given, side *to, side *from,
                        bool blocks, PyObject **start)
{
    wh_copy_options copy = {sizeof copy};
    if (open_side(to, true, given[DST_OFFSET], given[DEST_OFFSET], given[DEVICE_OFFSET]) < 0 ||
        open_side(from, false, given[SRC_OFFSET], NULL, given[DEVICE_OFFSET]) < 0 ||
        count_bytes(given[BYTE_COUNT], to, from, &copy.width_bytes) < 0)
        return -1;
    whpy_hint_contents(to->region.memory.buffer, from->object);
    whpy_hint_contents(from->region.memory.buffer, to->object);
    copy.to = to->region;
    copy.from = from->region;
    const whpy_cl_queue *queue = command->queue;
    if (blocks && (to->is_host || from->is_host) && queue->is_profiled && queue->is_in_order &&
        whpy_cl_staging_pays(wh_stream_context(command->stream), copy.width_bytes))
        return run_between_markers(command, &copy, start);
    return WHPY_CALL(blocks || to->is_host || from->is_host || whpy_pending_callbacks,
                     run(command, &copy, blocks));
}

static PyObject *copy_bytes(PyObject *const *given, side *to, side *from)
{
    PyObject *host = to->is_host ? to->object : from->is_host ? from->object : NULL;
    int blocks = given[IS_BLOCKING] ? PyObject_IsTrue(given[IS_BLOCKING]) : host != NULL;
    if (blocks < 0)
        return NULL;
    whpy_cl_command command;
    PyObject *start = NULL;
    int result = whpy_cl_begin(&command, given[QUEUE], given[WAIT_FOR]) < 0
                     ? -1
                     : copy_between(&command, given, to, from, blocks, &start);
    close_side(to);
    close_side(from);
    const char *routine = to->is_host ? "clEnqueueReadBuffer"
                          : host      ? "clEnqueueWriteBuffer"
                                      : "clEnqueueCopyBuffer";
    PyObject *event = whpy_cl_finish(&command, result, routine, host);
    if (event && blocks)
        Py_CLEAR(((whpy_cl_event *)event)->ward);
    if (event && start) {
        ((whpy_cl_event *)event)->start = Py_NewRef(start);
        ((whpy_cl_event *)event)->command_type =
            to->is_host ? CL_COMMAND_READ_BUFFER : CL_COMMAND_WRITE_BUFFER;
    }
    Py_XDECREF(start);
    return event;
}

static PyObject *enqueue_copy(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                              PyObject *keywords)
{
    PyObject *given[PARAMETERS];
    if (count <= SRC + 1 && whpy_parse(&signature, args, count, keywords, given) == 0) {
        side to = {given[DEST], is_host(given[DEST])}, from = {given[SRC], is_host(given[SRC])};
        if (to.is_host ? is_buffer(from.object)
                       : is_buffer(to.object) &&
                             (from.is_host || (is_buffer(from.object) && !given[DEVICE_OFFSET])))
            return copy_bytes(given, &to, &from);
    }
    PyErr_Clear();
    if (!whpy_cl_hooks.copy_otherwise)
        return whpy_none_unless(whpy_fail(WH_ERROR_STATE, "pyopencl is not imported"));
    return PyObject_Vectorcall(whpy_cl_hooks.copy_otherwise, args, (size_t)count, keywords);
}

static PyObject *enqueue_fill(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *queue, *wait_for;
    whpy_buffer *memory;
    Py_ssize_t pattern_size;
    unsigned long offset, count;
    wh_fill_options fill = {sizeof fill};
    if (!PyArg_ParseTuple(args, "OOO!y#kk", &queue, &wait_for, &whpy_cl_memory_type, &memory,
                          &fill.pattern, &pattern_size, &offset, &count))
        return whpy_cl_blame("clEnqueueFillBuffer");
    whpy_cl_command command;
    int result =
        whpy_cl_begin(&command, queue, wait_for) < 0 ? -1 : whpy_buffer_place(memory, &fill.to);
    if (result == 0) {
        fill.to.offset += offset;
        fill.pattern_size = (size_t)pattern_size;
        fill.count = count;
        fill.order = &command.order;
        result = WHPY_BLOCKING(wh_fill_rows(command.stream, &fill));
        wh_buffer_release(fill.to.buffer);
    }
    return whpy_cl_finish(&command, result, "clEnqueueFillBuffer", NULL);
}

static PyMethodDef functions[] = {
    WHPY_METHOD("enqueue_fill", enqueue_fill, METH_VARARGS,
                "Takes a queue, a wait list, a buffer, a pattern, an offset and a count."),
    WHPY_METHOD("enqueue_copy", enqueue_copy, WHPY_KEYWORDS,
                "enqueue_copy(queue, dest, src, **kwargs)\n--\n\n"
                "Copy between buffers, images, shared virtual memory and the host."),
    {0},
};

int whpy_cl_add_copy(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
