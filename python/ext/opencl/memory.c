/* The base of pyopencl's memory objects, shared virtual memory, and arrays over mapped memory. */
#include "opencl.h"

enum { CL_MEM_READ_WRITE = 1, CL_MEM_WRITE_ONLY = 1 << 1, CL_MEM_READ_ONLY = 1 << 2 };
enum { CL_MEM_USE_HOST_PTR = 1 << 3, CL_MEM_COPY_HOST_PTR = 1 << 5 };
enum { CL_INVALID_HOST_PTR = -37, CL_INVALID_BUFFER_SIZE = -61 };

/* Takes over the reference to `buffer`. */
static int settle(whpy_cl_memory *self, PyObject *context, wh_buffer *buffer)
{
    if (whpy_check(wh_opencl_buffer(buffer, WH_EXPOSURE_NONE, &self->handle)) < 0) {
        wh_buffer_release(buffer);
        return -1;
    }
    self->base.buffer = buffer;
    self->context = Py_NewRef(context);
    return 0;
}

/* `owner`, which may be NULL, is kept until queued work is done with the memory. */
static int adopt_handle(whpy_cl_memory *self, PyObject *context, void *handle, PyObject *owner)
{
    wh_buffer *buffer;
    Py_XINCREF(owner);
    if (whpy_check(wh_opencl_buffer_adopt(((whpy_context *)context)->context, handle,
                                          owner ? whpy_dispose : NULL, owner, &buffer)) == 0)
        return settle(self, context, buffer);
    Py_XDECREF(owner);
    return -1;
}

static int create_buffer(whpy_cl_memory *self, PyObject *context, uint64_t flags, uint64_t size,
                         const Py_buffer *host)
{
    typedef void *(*create_function)(uintptr_t, uint64_t, size_t, void *, int *);
    static create_function create;
    static int (*release)(void *);
    if (!release && (!(create = (create_function)whpy_cl_find("clCreateBuffer")) ||
                     !(release = (int (*)(void *))whpy_cl_find("clReleaseMemObject"))))
        return -1;
    int code = 0;
    PyThreadState *paused = whpy_pause();
    void *handle = create(wh_native_context(((whpy_context *)context)->context), flags, size,
                          host->buf, &code);
    whpy_resume(paused);
    if (code == CL_INVALID_BUFFER_SIZE)
        return whpy_cl_refuse("create_buffer", code,
                              size ? "the size is more than the device's max_mem_alloc_size"
                                   : "the size is 0");
    if (whpy_cl_check("create_buffer", code) < 0)
        return -1;
    /* A view keeps a bytearray or an mmap from moving. */
    PyObject *owner = NULL;
    if (flags & CL_MEM_USE_HOST_PTR && host->obj) {
        self->hostbuf = Py_NewRef(host->obj);
        owner =
            PyArray_Check(host->obj) ? Py_NewRef(host->obj) : PyMemoryView_FromObject(host->obj);
    }
    int result = self->hostbuf && !owner ? -1 : adopt_handle(self, context, handle, owner);
    Py_XDECREF(owner);
    wh_buffer_hint(self->base.buffer, WH_DTYPE_AUTO, host->obj ? 0 : WH_HINT_UNWRITTEN);
    whpy_hint_contents(self->base.buffer, host->obj);
    release(handle);
    return result;
}

static bool should_stage(PyObject *context, uint64_t flags, uint64_t size)
{
    const uint64_t access = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
    return (flags & ~access) == CL_MEM_COPY_HOST_PTR &&
           ((whpy_cl_context *)context)->has_one_device &&
           whpy_cl_staging_pays(((whpy_context *)context)->context, size);
}

/* A GPU's driver would copy the bytes twice, and on one thread. */
static int create_by_staging(whpy_cl_memory *self, PyObject *context, uint64_t flags, uint64_t size,
                             const Py_buffer *host)
{
    if (create_buffer(self, context, flags & ~CL_MEM_COPY_HOST_PTR, size, &(Py_buffer){0}) < 0)
        return -1;
    self->flags = flags;
    const wh_copy_options copy = {sizeof copy, .to.memory = wh_at(self->base.buffer, 0),
                                  .from.host = host->buf, .width_bytes = size,
                                  .mode = WH_COPY_BLOCKING};
    return WHPY_BLOCKING(wh_copy_box(wh_context_stream(((whpy_context *)context)->context), &copy));
}

static int init_buffer(whpy_cl_memory *self, PyObject *context, uint64_t flags, uint64_t size,
                       PyObject *hostbuf)
{
    Py_buffer host = {0};
    if (!whpy_is_given(hostbuf))
        return create_buffer(self, context, flags, size, &host);
    bool is_written =
        flags & CL_MEM_USE_HOST_PTR && flags & (CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY);
    if (whpy_to_host(hostbuf, is_written, &host) < 0)
        return -1;
    int result = 0;
    size = size ? size : (uint64_t)host.len;
    if (size > (uint64_t)host.len)
        result = whpy_fail(WH_ERROR_VALUE, "the size is %lu, but hostbuf has only %zd bytes", size,
                           host.len);
    else if (!(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)))
        result = whpy_cl_refuse("create_buffer", CL_INVALID_HOST_PTR,
                                "hostbuf needs the flag COPY_HOST_PTR or USE_HOST_PTR");
    else if (should_stage(context, flags, size))
        result = create_by_staging(self, context, flags, size, &host);
    else
        result = create_buffer(self, context, flags, size, &host);
    PyBuffer_Release(&host);
    return result;
}

static int memory_init(whpy_cl_memory *self, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"context", "flags", "size", "hostbuf", NULL};
    PyObject *context, *flags_object, *size_object = NULL, *hostbuf = NULL;
    uint64_t size = 0;
    void *flags = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OO|OO:Buffer", names, &context, &flags_object,
                                     &size_object, &hostbuf))
        return -1;
    if (whpy_cl_to_adoption(self->context, context, flags_object, &flags) &&
        (!size_object || whpy_to_size(size_object, "size", &size) == 0) &&
        init_buffer(self, context, (uintptr_t)flags, size, hostbuf) == 0)
        return 0;
    whpy_cl_blame("create_buffer");
    return -1;
}

static PyObject *adopt(whpy_cl_memory *self, PyObject *args)
{
    PyObject *context, *number, *owner;
    int is_image;
    void *handle = NULL;
    if (!PyArg_ParseTuple(args, "OOOp", &context, &number, &owner, &is_image))
        return NULL;
    if (!whpy_cl_to_adoption(self->context, context, number, &handle) ||
        adopt_handle(self, context, handle, owner == Py_None ? NULL : owner) < 0)
        return whpy_cl_blame("clRetainMemObject");
    self->is_image = is_image;
    Py_RETURN_NONE;
}

static wh_buffer *buffer_for(wh_context *context, PyObject *source)
{
    wh_buffer *buffer = NULL;
    uint64_t size;
    if (!PyObject_TypeCheck(source, &whpy_buffer_type))
        return whpy_to_size(source, "size", &size) < 0 ||
                       whpy_allocate(context, size, NULL, &buffer) < 0
                   ? NULL
                   : buffer;
    const whpy_buffer *other = (whpy_buffer *)source;
    if (other->buffer && wh_buffer_context(other->buffer) == context)
        return wh_buffer_retain(other->buffer);
    whpy_fail(WH_ERROR_VALUE, "the memory was freed, or is of another context");
    return NULL;
}

static PyObject *from_core(PyTypeObject *type, PyObject *const *args, Py_ssize_t count)
{
    static const whpy_signature signature = {"_from_core", 2, {"context", "source"}};
    PyObject *given[2];
    if (whpy_parse(&signature, args, count, NULL, given) < 0)
        return NULL;
    wh_context *context = whpy_cl_to_context(given[0]);
    PyObject *self = context ? type->tp_alloc(type, 0) : NULL;
    wh_buffer *buffer = self ? buffer_for(context, given[1]) : NULL;
    if (buffer && settle((whpy_cl_memory *)self, given[0], buffer) == 0)
        return self;
    Py_XDECREF(self);
    return whpy_cl_blame("create_buffer");
}

static int memory_traverse(whpy_cl_memory *self, visitproc visit, void *arg)
{
    Py_VISIT(self->context);
    return whpy_buffer_type.tp_traverse((PyObject *)self, visit, arg);
}

static void memory_dealloc(whpy_cl_memory *self)
{
    PyObject *context = self->context, *hostbuf = self->hostbuf;
    whpy_buffer_type.tp_dealloc((PyObject *)self);
    Py_XDECREF(hostbuf);
    Py_XDECREF(context);
}

static PyObject *get_int_ptr(whpy_cl_memory *self, void *Py_UNUSED(closure))
{
    wh_ptr place;
    void *handle = NULL;
    if (whpy_buffer_place(&self->base, &place) < 0)
        return whpy_cl_blame("int_ptr");
    int result = WHPY_BLOCKING(wh_opencl_buffer(place.buffer, WH_EXPOSURE_PROCESS, &handle));
    wh_buffer_hint(place.buffer, WH_DTYPE_AUTO, WH_HINT_WRITTEN);
    wh_buffer_release(place.buffer);
    return result < 0 ? whpy_cl_blame("int_ptr") : PyLong_FromVoidPtr(handle);
}

static PyObject *get_size(whpy_cl_memory *self, void *Py_UNUSED(closure))
{
    if (self->base.buffer)
        return PyLong_FromUnsignedLong(wh_buffer_size(self->base.buffer));
    whpy_fail(WH_ERROR_STATE, "this memory was freed");
    return whpy_cl_blame("clGetMemObjectInfo");
}

static PyMethodDef methods[] = {
    WHPY_METHOD("_adopt", adopt, METH_VARARGS,
                "Initialise it with a context, a cl_mem, an owner or None, and whether it is an "
                "image."),
    WHPY_METHOD("_from_core", from_core, METH_FASTCALL | METH_CLASS,
                "Takes a context, and a size to get from its pool or a wherry.Buffer to share."),
    {0},
};

static PyGetSetDef getters[] = {
    WHPY_GETTER("size", get_size, "In bytes."),
    {"__cuda_array_interface__"}, /* with no getter, which hides the base's */
    WHPY_GETTER("int_ptr", get_int_ptr, "The cl_mem. Once it is out, no pool reuses the memory."),
    {0},
};

static PyMemberDef members[] = {
    {"context", T_OBJECT_EX, offsetof(whpy_cl_memory, context), READONLY, NULL},
    {"hostbuf", T_OBJECT, offsetof(whpy_cl_memory, hostbuf), 0, NULL},
    {"_is_image", T_BOOL, offsetof(whpy_cl_memory, is_image), 0, NULL},
    {"_flags", T_ULONG, offsetof(whpy_cl_memory, flags), 0, NULL},
    {"_handle", T_ULONG, offsetof(whpy_cl_memory, handle), READONLY, NULL},
    {0},
};

PyTypeObject whpy_cl_memory_type = {
    WHPY_TYPE("wherry._opencl.Memory", whpy_cl_memory),
    .tp_base = &whpy_buffer_type,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = (traverseproc)memory_traverse,
    .tp_new = PyType_GenericNew,
    .tp_init = (initproc)memory_init,
    .tp_dealloc = (destructor)memory_dealloc,
    .tp_methods = methods,
    .tp_getset = getters,
    .tp_members = members,
};

/* ---- Shared virtual memory ---- */

typedef struct {
    void (*free)(uintptr_t context, void *address);
    uintptr_t context;
    void *address;
} shared_block;

static void free_shared(void *data)
{
    shared_block *block = data;
    if (block->address)
        block->free(block->context, block->address);
    free(block);
}

static PyObject *share(wh_context *context, uint64_t size, unsigned alignment, uint64_t flags)
{
    typedef void *(*allocate_function)(uintptr_t, uint64_t, size_t, unsigned);
    allocate_function allocate = (allocate_function)whpy_cl_find("clSVMAlloc");
    whpy_cl_function release = allocate ? whpy_cl_find("clSVMFree") : NULL;
    if (!release)
        return NULL;
    shared_block *block = malloc(sizeof *block);
    if (!block)
        return PyErr_NoMemory();
    *block = (shared_block){(void (*)(uintptr_t, void *))release, wh_native_context(context)};
    PyThreadState *paused = whpy_pause();
    block->address = size ? allocate(block->context, flags, size, alignment) : NULL;
    whpy_resume(paused);
    wh_buffer *buffer = NULL;
    if (size && !block->address)
        whpy_fail(WH_ERROR_MEMORY,
                  "no %lu bytes of shared virtual memory with the flags %lu: the device may have "
                  "none of that kind",
                  size, flags);
    else if (whpy_check(wh_buffer_wrap(context, (uintptr_t)block->address, size, free_shared, block,
                                       &buffer)) == 0)
        return whpy_buffer_object(buffer);
    free_shared(block);
    return whpy_cl_blame("clSVMAlloc");
}

static PyObject *allocate_shared(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *home, *size_object;
    unsigned alignment;
    unsigned long flags;
    uint64_t size;
    if (!PyArg_ParseTuple(args, "OOIk", &home, &size_object, &alignment, &flags))
        return NULL;
    wh_context *context = whpy_cl_to_context(home);
    if (!context || whpy_to_size(size_object, "size", &size) < 0)
        return whpy_cl_blame("clSVMAlloc");
    return share(context, size, alignment, flags);
}

static PyObject *array_at(PyObject *Py_UNUSED(module), PyObject *args)
{
    static max_align_t nothing;
    unsigned long address;
    PyObject *base, *array = NULL;
    PyArray_Descr *dtype;
    PyArray_Dims shape = {0}, strides = {0};
    if (PyArg_ParseTuple(args, "kO!O&O&O", &address, &PyArrayDescr_Type, &dtype,
                         PyArray_IntpConverter, &shape, PyArray_IntpConverter, &strides, &base))
        array =
            PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)Py_NewRef(dtype),
                                 Py_MIN(shape.len, strides.len), shape.ptr, strides.ptr,
                                 address ? (void *)address : &nothing, NPY_ARRAY_WRITEABLE, NULL);
    if (array && PyArray_SetBaseObject((PyArrayObject *)array, Py_NewRef(base)) < 0)
        Py_CLEAR(array);
    PyDimMem_FREE(shape.ptr);
    PyDimMem_FREE(strides.ptr);
    return array;
}

static PyObject *locate(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *value;
    int writable;
    Py_buffer view;
    if (!PyArg_ParseTuple(args, "Op", &value, &writable) ||
        whpy_to_host(value, writable, &view) < 0)
        return whpy_cl_blame("host memory");
    PyObject *found = Py_BuildValue("kn", (uintptr_t)view.buf, view.len);
    PyBuffer_Release(&view);
    return found;
}

static PyMethodDef functions[] = {
    WHPY_METHOD("allocate_shared", allocate_shared, METH_VARARGS,
                "clSVMAlloc(context, size, alignment, flags), as a wherry.Buffer."),
    WHPY_METHOD("array_at", array_at, METH_VARARGS,
                "A NumPy array from an address, a dtype, a shape, strides and a base."),
    WHPY_METHOD("locate", locate, METH_VARARGS,
                "The address and size of contiguous host memory, which may have to be writable."),
    {0},
};

int whpy_cl_add_memory(PyObject *module)
{
    if (PyModule_AddType(module, &whpy_cl_memory_type) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
