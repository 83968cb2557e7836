/* The base of PyCUDA's pools. All memory is pooled by its context, so it only keeps the books. */
#include "ext.h"

enum { BINS_PER_DOUBLING = 16, BINS = 64 * BINS_PER_DOUBLING };

typedef struct {
    PyObject ob_base;
    unsigned long active_blocks, active_bytes;
    unsigned long held[BINS]; /* blocks that came back, by bin */
    bool has_stopped_holding;
    wh_context *context; /* of the latest block; contexts last as long as the process */
} ledger;

static unsigned bin_of(uint64_t size)
{
    uint64_t coarse = size / BINS_PER_DOUBLING / 2;
    unsigned shift = coarse ? 64 - (unsigned)__builtin_clzll(coarse) : 0;
    return BINS_PER_DOUBLING * shift + (size ? (unsigned)(size >> shift) : 1);
}

static void lend(ledger *self, whpy_buffer *block)
{
    uint64_t size = wh_buffer_size(block->buffer);
    unsigned long *held = &self->held[bin_of(size)];
    *held -= *held > 0;
    self->active_blocks++;
    self->active_bytes += size;
    self->context = wh_buffer_context(block->buffer);
    block->ledger = Py_NewRef(self);
    wh_buffer_hint(block->buffer, WH_DTYPE_AUTO, WH_HINT_REUSED);
}

void whpy_leave_ledger(whpy_buffer *block)
{
    ledger *self = (ledger *)block->ledger;
    uint64_t size = wh_buffer_size(block->buffer);
    self->held[bin_of(size)] += !self->has_stopped_holding;
    self->active_blocks--;
    self->active_bytes -= size;
    Py_CLEAR(block->ledger);
}

static Py_ssize_t pooled_length(whpy_buffer *self)
{
    return (Py_ssize_t)wh_buffer_size(self->buffer);
}

static PyMappingMethods pooled_as_mapping = {.mp_length = (lenfunc)pooled_length};

static PyTypeObject pooled_type = {
    WHPY_TYPE("pycuda.tools.PooledDeviceAllocation", whpy_buffer),
    .tp_doc = PyDoc_STR("Device memory from a DeviceMemoryPool. len() gives its size."),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_base = &whpy_allocation_type,
    .tp_as_mapping = &pooled_as_mapping,
};

static PyObject *allocate(ledger *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords)
{
    static const whpy_signature signature = {"allocate", 1, {"size"}};
    PyObject *given;
    uint64_t size;
    if (whpy_parse(&signature, args, count, keywords, &given) < 0 ||
        whpy_to_size(given, "the size", &size) < 0)
        return NULL;
    wh_context *context = whpy_current_context();
    wh_buffer *buffer;
    if (!context || whpy_allocate(context, size, NULL, &buffer) < 0)
        return NULL;
    PyObject *block = whpy_buffer_of_type(&pooled_type, wh_at(buffer, 0));
    if (block)
        lend(self, (whpy_buffer *)block);
    return block;
}

static PyObject *enter(ledger *self, PyObject *value)
{
    whpy_buffer *block = whpy_to_instance(value, &whpy_buffer_type);
    if (block && block->buffer && !block->ledger)
        lend(self, block);
    return block ? Py_NewRef(Py_None) : NULL;
}

static PyObject *held_by_bin(ledger *self, PyObject *Py_UNUSED(args))
{
    PyObject *counts = PyTuple_New(BINS);
    for (Py_ssize_t bin = 0; counts && bin < BINS; bin++) {
        PyObject *count = PyLong_FromUnsignedLong(self->held[bin]);
        if (count)
            PyTuple_SET_ITEM(counts, bin, count);
        else
            Py_CLEAR(counts);
    }
    return counts;
}

static PyObject *free_held(ledger *self, PyObject *Py_UNUSED(args))
{
    memset(self->held, 0, sizeof self->held);
    wh_context *context = self->context;
    return whpy_none_unless(context ? WHPY_BLOCKING(wh_context_trim(context)) : 0);
}

static PyObject *stop_holding(ledger *self, PyObject *args)
{
    self->has_stopped_holding = true;
    return free_held(self, args);
}

static PyObject *bin_number(PyObject *Py_UNUSED(type), PyObject *value)
{
    uint64_t size;
    return whpy_to_size(value, "the size", &size) < 0 ? NULL : PyLong_FromLong(bin_of(size));
}

static PyMethodDef methods[] = {
    WHPY_METHOD("allocate", allocate, WHPY_KEYWORDS, "allocate($self, size)\n--\n\nDevice memory."),
    WHPY_METHOD("free_held", free_held, METH_NOARGS, "Give cached memory back to the driver."),
    WHPY_METHOD("stop_holding", stop_holding, METH_NOARGS,
                "The same, and count no more blocks as held."),
    WHPY_METHOD("bin_number", bin_number, METH_O | METH_STATIC, "The bin of a size."),
    WHPY_METHOD("_enter", enter, METH_O, "Count a buffer as active until it is freed."),
    WHPY_METHOD("_held_by_bin", held_by_bin, METH_NOARGS, "How many blocks each bin holds."),
    {0},
};

static PyMemberDef members[] = {
    {"active_blocks", T_ULONG, offsetof(ledger, active_blocks), READONLY, "Blocks in use."},
    {"active_bytes", T_ULONG, offsetof(ledger, active_bytes), READONLY, "Their bytes."},
    {0},
};

static PyTypeObject ledger_type = {
    WHPY_TYPE("wherry._core.PoolLedger", ledger),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_methods = methods,
    .tp_members = members,
};

int whpy_add_driver_pool(PyObject *module)
{
    if (PyModule_AddType(module, &pooled_type) < 0)
        return -1;
    return PyModule_AddType(module, &ledger_type);
}
