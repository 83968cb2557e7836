/* wherry.Buffer */
#include "ext.h"

static const char *const kind_names[] = {
    [WH_MEMORY_DEVICE] = "device",         [WH_MEMORY_PINNED] = "pinned",
    [WH_MEMORY_MAPPED] = "mapped",         [WH_MEMORY_MANAGED] = "managed",
    [WH_MEMORY_REGISTERED] = "registered",
};

PyObject *whpy_buffer_of_type(PyTypeObject *type, wh_ptr place)
{
    whpy_buffer *self = (whpy_buffer *)type->tp_alloc(type, 0);
    if (!self) {
        wh_buffer_release(place.buffer);
        return NULL;
    }
    self->buffer = place.buffer;
    self->offset = place.offset;
    self->hash = (Py_hash_t)(((uintptr_t)place.buffer + place.offset) >> 4);
    return (PyObject *)self;
}

PyObject *whpy_buffer_object(wh_buffer *buffer)
{
    return whpy_buffer_of_type(&whpy_buffer_type, wh_at(buffer, 0));
}

int whpy_allocate(wh_context *context, uint64_t size, const wh_buffer_options *options,
                  wh_buffer **buffer)
{
    if (WHPY_QUEUED(wh_buffer_create(context, size, options, buffer)) == 0)
        return 0;
    if (!PyErr_ExceptionMatches(PyExc_MemoryError))
        return -1;
    PyErr_Clear();
    PyGC_Collect();
    return WHPY_QUEUED(wh_buffer_create(context, size, options, buffer));
}

/* ---- Making ---- */

int whpy_to_kind(const char *name, wh_memory_kind *kind)
{
    for (*kind = WH_MEMORY_DEVICE; *kind <= WH_MEMORY_MANAGED; ++*kind)
        if (strcmp(name, kind_names[*kind]) == 0)
            return 0;
    return whpy_fail(WH_ERROR_VALUE,
                     "kind must be 'device', 'pinned', 'mapped' or 'managed', not '%s'", name);
}

static PyObject *buffer_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"size",           "context",     "kind", "pooled",
                            "write_combined", "attach_host", NULL};
    PyObject *size_object, *context_object = NULL;
    const char *kind = "device";
    int pooled = true, write_combined = false, attach_host = false;
    uint64_t size;
    wh_buffer_options options = {sizeof options};
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|O$sppp:Buffer", names, &size_object,
                                     &context_object, &kind, &pooled, &write_combined,
                                     &attach_host) ||
        whpy_to_size(size_object, "size", &size) < 0 || whpy_to_kind(kind, &options.kind) < 0)
        return NULL;
    options.flags = (pooled ? 0 : WH_BUFFER_UNPOOLED) |
                    (write_combined ? WH_BUFFER_WRITE_COMBINED : 0) |
                    (attach_host ? WH_BUFFER_ATTACH_HOST : 0);
    wh_context *context = whpy_to_context(context_object);
    wh_buffer *buffer;
    if (!context || whpy_allocate(context, size, &options, &buffer) < 0)
        return NULL;
    return whpy_buffer_of_type(type, wh_at(buffer, 0));
}

static PyObject *pitched(PyTypeObject *type, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords)
{
    static const whpy_signature signature = {"pitched", 2, {"row_bytes", "rows", "context"}};
    PyObject *given[3];
    uint64_t row_bytes, rows, pitch;
    if (whpy_parse(&signature, args, count, keywords, given) < 0 ||
        whpy_to_size(given[0], "the width", &row_bytes) < 0 ||
        whpy_to_size(given[1], "the number of rows", &rows) < 0)
        return NULL;
    wh_context *context = whpy_to_context(given[2]);
    wh_buffer *buffer;
    if (!context ||
        WHPY_QUEUED(wh_buffer_create_pitched(context, row_bytes, rows, NULL, &buffer, &pitch)) < 0)
        return NULL;
    return Py_BuildValue("Nk", whpy_buffer_of_type(type, wh_at(buffer, 0)), pitch);
}

static PyObject *register_memory(PyTypeObject *type, PyObject *const *args, Py_ssize_t count,
                                 PyObject *keywords)
{
    static const whpy_signature signature = {"register", 1, {"array", "context"}};
    PyObject *given[2];
    if (whpy_parse(&signature, args, count, keywords, given) < 0)
        return NULL;
    wh_context *context = whpy_to_context(given[1]);
    Py_buffer host;
    if (!context || !whpy_to_instance(given[0], &PyArray_Type) ||
        whpy_to_host(given[0], true, &host) < 0)
        return NULL;
    wh_buffer *buffer;
    PyObject *self = NULL;
    /* Graphs can keep the buffer for longer than this object, and arrays this object for longer. */
    if (WHPY_BLOCKING(wh_buffer_register(context, host.buf, (uint64_t)host.len, whpy_dispose,
                                         given[0], &buffer)) == 0) {
        Py_INCREF(given[0]);
        self = whpy_buffer_of_type(type, wh_at(buffer, 0));
    }
    if (self)
        ((whpy_buffer *)self)->owner = Py_NewRef(given[0]);
    PyBuffer_Release(&host);
    return self;
}

static PyObject *wrap(PyTypeObject *type, PyObject *const *args, Py_ssize_t count,
                      PyObject *keywords)
{
    static const whpy_signature signature = {"wrap", 2, {"address", "size", "owner", "context"}};
    PyObject *given[4];
    uint64_t address, size;
    if (whpy_parse(&signature, args, count, keywords, given) < 0 ||
        whpy_to_size(given[0], "address", &address) < 0 ||
        whpy_to_size(given[1], "size", &size) < 0)
        return NULL;
    wh_context *context = whpy_to_context(given[3]);
    if (!context)
        return NULL;
    PyObject *owner = Py_NewRef(given[2] ? given[2] : Py_None);
    wh_buffer *buffer;
    if (WHPY_QUEUED(wh_buffer_wrap(context, address, size, whpy_dispose, owner, &buffer)) < 0) {
        Py_DECREF(owner);
        return NULL;
    }
    return whpy_buffer_of_type(type, wh_at(buffer, 0));
}

static PyObject *view_at(whpy_buffer *self, PyObject *value)
{
    uint64_t offset;
    wh_ptr place;
    if (whpy_to_size(value, "offset", &offset) < 0 || whpy_buffer_place(self, &place) < 0)
        return NULL;
    uint64_t size = wh_buffer_size(place.buffer) - place.offset;
    if (offset > size) {
        wh_buffer_release(place.buffer);
        whpy_fail(WH_ERROR_VALUE, "offset %lu is past the end of %lu bytes", offset, size);
        return NULL;
    }
    return whpy_buffer_of_type(&whpy_buffer_type, wh_at(place.buffer, place.offset + offset));
}

/* ---- Freeing ---- */

/* NumPy keeps this object, but not its export, for as long as an array needs the memory. So memory
 * that was ever exported is only retired here, and goes when the object does. */
static wh_status let_go(whpy_buffer *self)
{
    wh_buffer *buffer = self->buffer;
    if (!buffer)
        return WH_OK;
    if (self->ledger)
        whpy_leave_ledger(self);
    self->buffer = NULL;
    wh_context *context = wh_buffer_context(buffer);
    if ((self->host_is_exported && !self->owner) || whpy_borrowers)
        self->retired = buffer;
    else
        wh_buffer_release(buffer);
    return self->awaits_host_writes ? wh_context_await_host_writes(context) : WH_OK;
}

static PyObject *free_memory(whpy_buffer *self, PyObject *Py_UNUSED(args))
{
    if (!self->buffer)
        return whpy_none_unless(whpy_fail(WH_ERROR_STATE, "this memory was freed already"));
    return whpy_none_unless(whpy_check(let_go(self)));
}

/* A program may point an attribute of a buffer at the object that holds the buffer. */
static int buffer_traverse(whpy_buffer *self, visitproc visit, void *arg)
{
    Py_VISIT(self->attributes);
    return 0;
}

static void buffer_dealloc(whpy_buffer *self)
{
    PyObject_GC_UnTrack(self);
    if (self->weak_references)
        PyObject_ClearWeakRefs((PyObject *)self);
    if (!whpy_is_closing()) {
        /* Its wait is only refused in a callback or a forked child, which have none to make. */
        (void)let_go(self);
        if (self->retired)
            wh_buffer_release(self->retired);
        Py_XDECREF(self->owner);
    }
    Py_XDECREF(self->attributes);
    Py_TYPE(self)->tp_free(self);
}

/* ---- Looking ---- */

static bool is_live(const whpy_buffer *self)
{
    if (!self->buffer)
        whpy_fail(WH_ERROR_STATE, "this memory was freed");
    return self->buffer != NULL;
}

static uint64_t size_of(const whpy_buffer *self)
{
    return wh_buffer_size(self->buffer) - self->offset;
}

PyObject *whpy_buffer_address(whpy_buffer *self, wh_exposure exposure)
{
    wh_ptr place;
    if (whpy_buffer_place(self, &place) < 0)
        return NULL;
    uint64_t address;
    int result = WHPY_CALL(exposure >= WH_EXPOSURE_LIBRARY || whpy_pending_callbacks != 0,
                           wh_buffer_address(place.buffer, exposure, &address));
    wh_buffer_release(place.buffer);
    return result < 0 ? NULL : PyLong_FromUnsignedLong(address + place.offset);
}

static PyObject *get_address(whpy_buffer *self, void *Py_UNUSED(closure))
{
    return whpy_buffer_address(self, WH_EXPOSURE_ADDRESS);
}

static PyObject *get_interface(whpy_buffer *self, void *Py_UNUSED(closure))
{
    if (!is_live(self))
        return NULL;
    uint64_t size = size_of(self);
    return Py_BuildValue("{s:(k),s:s,s:(NO),s:O,s:i,s:i}", "shape", size, "typestr", "|u1", "data",
                         whpy_buffer_address(self, WH_EXPOSURE_LIBRARY), Py_False, "strides",
                         Py_None, "stream", 1, "version", 3);
}

static PyObject *get_size(whpy_buffer *self, void *Py_UNUSED(closure))
{
    return is_live(self) ? PyLong_FromUnsignedLong(size_of(self)) : NULL;
}

static PyObject *get_kind(whpy_buffer *self, void *Py_UNUSED(closure))
{
    return is_live(self) ? PyUnicode_FromString(kind_names[wh_buffer_kind(self->buffer)]) : NULL;
}

static PyObject *get_context(whpy_buffer *self, void *Py_UNUSED(closure))
{
    return is_live(self) ? whpy_context_object(wh_buffer_context(self->buffer)) : NULL;
}

static PyObject *buffer_repr(whpy_buffer *self)
{
    const char *type = Py_TYPE(self)->tp_name;
    if (!self->buffer)
        return PyUnicode_FromFormat("<%s, freed>", type);
    wh_device *device = wh_context_device(wh_buffer_context(self->buffer));
    return PyUnicode_FromFormat("<%s: %lu bytes of %s memory on %s>", type, size_of(self),
                                kind_names[wh_buffer_kind(self->buffer)],
                                wh_device_describe(device)->id);
}

static Py_hash_t buffer_hash(whpy_buffer *self)
{
    return self->hash;
}

static PyObject *buffer_compare(whpy_buffer *self, PyObject *value, int operation)
{
    if (!PyObject_TypeCheck(value, &whpy_buffer_type) || (operation != Py_EQ && operation != Py_NE))
        Py_RETURN_NOTIMPLEMENTED;
    whpy_buffer *other = (whpy_buffer *)value;
    bool same = self == other ||
                (self->buffer && self->buffer == other->buffer && self->offset == other->offset);
    return PyBool_FromLong(same == (operation == Py_EQ));
}

void *whpy_export_host(whpy_buffer *self)
{
    static max_align_t nothing;
    self->host_is_exported = true;
    char *host = wh_buffer_host(self->buffer);
    return host ? host + self->offset : (void *)&nothing;
}

static int get_buffer(whpy_buffer *self, Py_buffer *view, int flags)
{
    view->obj = NULL;
    if (!is_live(self))
        return -1;
    if (wh_buffer_kind(self->buffer) == WH_MEMORY_DEVICE)
        return whpy_fail(WH_ERROR_TYPE, "expected host memory, but this is device memory");
    return PyBuffer_FillInfo(view, (PyObject *)self, whpy_export_host(self),
                             (Py_ssize_t)size_of(self), false, flags);
}

static PyMethodDef methods[] = {
    WHPY_METHOD("pitched", pitched, WHPY_KEYWORDS | METH_CLASS,
                "pitched($type, row_bytes, rows, context=None)\n--\n\n"
                "Device memory with aligned rows, and the bytes from one row to the next."),
    WHPY_METHOD("register", register_memory, WHPY_KEYWORDS | METH_CLASS,
                "register($type, array, context=None)\n--\n\n"
                "Pin and map a NumPy array's own memory, until the result is freed."),
    WHPY_METHOD("wrap", wrap, WHPY_KEYWORDS | METH_CLASS,
                "wrap($type, address, size, owner=None, context=None)\n--\n\n"
                "Another library's device memory. `owner` is kept until work is done with it."),
    WHPY_METHOD("at", view_at, METH_O, "A view from a byte offset on, which keeps the memory."),
    WHPY_METHOD("free", free_memory, METH_NOARGS,
                "Give the memory up now. Queued work, views and host arrays still keep it."),
    {0},
};

static PyGetSetDef getters[] = {
    WHPY_GETTER("size", get_size, "In bytes."),
    WHPY_GETTER("kind", get_kind, "'device', 'pinned', 'mapped', 'managed' or 'registered'."),
    WHPY_GETTER("context", get_context, "The context."),
    WHPY_GETTER("address", get_address, "The address that kernels see."),
    WHPY_GETTER("__cuda_array_interface__", get_interface, "The bytes, for other libraries."),
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"_awaits_host_writes", T_BOOL, offsetof(whpy_buffer, awaits_host_writes), 0, NULL},
    {0},
};

static PyBufferProcs as_buffer = {.bf_getbuffer = (getbufferproc)get_buffer};

PyTypeObject whpy_buffer_type = {
    WHPY_TYPE("wherry.Buffer", whpy_buffer),
    .tp_doc = PyDoc_STR("Buffer(size, context=None, *, kind='device', pooled=True, "
                        "write_combined=False, attach_host=False)\n--\n\n"
                        "Memory that a device can use. It may be dropped while work on it is "
                        "queued.\nAll kinds but 'device' support the buffer protocol."),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_new = buffer_new,
    .tp_traverse = (traverseproc)buffer_traverse,
    .tp_dealloc = (destructor)buffer_dealloc,
    .tp_repr = (reprfunc)buffer_repr,
    .tp_hash = (hashfunc)buffer_hash,
    .tp_richcompare = (richcmpfunc)buffer_compare,
    .tp_as_buffer = &as_buffer,
    .tp_methods = methods,
    .tp_getset = getters,
    .tp_members = members,
    .tp_dictoffset = offsetof(whpy_buffer, attributes),
    .tp_weaklistoffset = offsetof(whpy_buffer, weak_references),
};

int whpy_add_buffer(PyObject *module)
{
    return PyModule_AddType(module, &whpy_buffer_type);
}
