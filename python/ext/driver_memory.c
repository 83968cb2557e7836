/* pycuda.driver's DeviceAllocation, and the calls on memory that programs make in their loops. */
#include "ext.h"

#include <dlfcn.h>

PyObject *whpy_allocation_object(wh_ptr place)
{
    return whpy_buffer_of_type(&whpy_allocation_type, place);
}

static PyObject *allocation_address(PyObject *self)
{
    return whpy_buffer_address((whpy_buffer *)self, WH_EXPOSURE_ADDRESS);
}

static PyObject *on_addresses(binaryfunc operation, PyObject *left, PyObject *right)
{
    if (!PyIndex_Check(left) || !PyIndex_Check(right))
        Py_RETURN_NOTIMPLEMENTED;
    PyObject *first = PyNumber_Index(left);
    PyObject *second = first ? PyNumber_Index(right) : NULL;
    PyObject *result = second ? operation(first, second) : NULL;
    Py_XDECREF(first);
    Py_XDECREF(second);
    return result;
}

static PyObject *allocation_add(PyObject *left, PyObject *right)
{
    return on_addresses(PyNumber_Add, left, right);
}

static PyObject *allocation_subtract(PyObject *left, PyObject *right)
{
    return on_addresses(PyNumber_Subtract, left, right);
}

static PyObject *view_of(PyObject *address_object, uint64_t size, PyObject *owner)
{
    uint64_t address;
    if (whpy_to_size(address_object, "an address", &address) < 0)
        return NULL;
    if (!address && size)
        return whpy_none_unless(whpy_fail(WH_ERROR_VALUE, "a null pointer has no bytes to view"));
    npy_intp length = (npy_intp)size;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    PyObject *bytes = PyArray_SimpleNewFromData(1, &length, NPY_UINT8, (void *)address);
    PyObject *view = NULL;
    if (bytes && PyArray_SetBaseObject((PyArrayObject *)bytes, Py_NewRef(owner)) == 0)
        view = PyMemoryView_FromObject(bytes);
    Py_XDECREF(bytes);
    return view;
}

static PyObject *view_address(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *address, *size_object, *owner;
    uint64_t size;
    if (!PyArg_ParseTuple(args, "OOO:view_address", &address, &size_object, &owner) ||
        whpy_to_unsigned(size_object, "size", PY_SSIZE_T_MAX, &size) < 0)
        return NULL;
    return view_of(address, size, owner);
}

/* Only Open MPI is asked: others are CUDA-aware or not without saying. */
static bool mpi_is_known_to_lack_cuda(void)
{
    void *mpi = dlopen("libmpi.so.40", RTLD_LAZY | RTLD_NOLOAD);
    if (!mpi)
        return false;
    int (*initialized)(int *) = (int (*)(int *))dlsym(mpi, "MPI_Initialized");
    int (*has_cuda)(void) = (int (*)(void))dlsym(mpi, "MPIX_Query_cuda_support");
    int is_running = 0;
    bool lacks =
        initialized && has_cuda && initialized(&is_running) == 0 && is_running && !has_cuda();
    dlclose(mpi);
    return lacks;
}

/* A view of a GPU's memory is made to be given to MPI, which would crash without a word of why. */
static int warn_if_mpi_would_crash(wh_buffer *buffer)
{
    const char *managed = getenv("WHERRY_MANAGED");
    const wh_device *device = wh_context_device(wh_buffer_context(buffer));
    if (wh_device_describe(device)->backend != WH_BACKEND_CUDA || wh_buffer_host(buffer) ||
        (managed && strcmp(managed, "1") == 0) || !mpi_is_known_to_lack_cuda())
        return 0;
    return PyErr_WarnEx(PyExc_RuntimeWarning,
                        "this MPI is not CUDA-aware, and will crash if it is given a GPU's memory. "
                        "Set WHERRY_MANAGED=1, send a pinned copy, or use wherry.mpi",
                        1);
}

static PyObject *as_buffer(whpy_buffer *self, PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords)
{
    static const whpy_signature signature = {"as_buffer", 1, {"size", "offset"}};
    PyObject *given[2];
    uint64_t size, offset = 0;
    wh_ptr place;
    if (whpy_parse(&signature, args, count, keywords, given) < 0 ||
        whpy_to_size(given[0], "size", &size) < 0 ||
        (given[1] && whpy_to_size(given[1], "offset", &offset) < 0) ||
        whpy_buffer_place(self, &place) < 0)
        return NULL;
    uint64_t room = wh_buffer_size(place.buffer) - place.offset;
    if (offset > room || size > room - offset) {
        wh_buffer_release(place.buffer);
        return whpy_none_unless(
            whpy_fail(WH_ERROR_VALUE, "%lu bytes at offset %lu do not lie in an allocation of %lu",
                      size, offset, room));
    }
    if (warn_if_mpi_would_crash(place.buffer) < 0) {
        wh_buffer_release(place.buffer);
        return NULL;
    }
    /* The view has a reference of its own, so free() cannot leave it dangling. */
    PyObject *keeper = whpy_allocation_object(wh_at(place.buffer, place.offset + offset));
    PyObject *address =
        keeper ? whpy_buffer_address((whpy_buffer *)keeper, WH_EXPOSURE_LIBRARY) : NULL;
    PyObject *view = address ? view_of(address, size, keeper) : NULL;
    Py_XDECREF(address);
    Py_XDECREF(keeper);
    return view;
}

static PyNumberMethods as_number = {
    .nb_int = allocation_address,
    .nb_index = allocation_address,
    .nb_add = allocation_add,
    .nb_subtract = allocation_subtract,
};

static PyMethodDef methods[] = {
    WHPY_METHOD("as_buffer", as_buffer, WHPY_KEYWORDS,
                "as_buffer($self, size, offset=0)\n--\n\n"
                "A writable memoryview at the device address, for a CUDA-aware MPI."),
    {0},
};

PyTypeObject whpy_allocation_type = {
    WHPY_TYPE("pycuda.driver.DeviceAllocation", whpy_buffer),
    .tp_doc = PyDoc_STR("Device memory. int() gives its address."),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_base = &whpy_buffer_type,
    .tp_as_number = &as_number,
    .tp_methods = methods,
};

static PyObject *mem_alloc(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords)
{
    static const whpy_signature signature = {"mem_alloc", 1, {"bytes"}};
    PyObject *given = count == 1 && !keywords ? args[0] : NULL;
    uint64_t size;
    if ((!given && whpy_parse(&signature, args, count, keywords, &given) < 0) ||
        whpy_to_size(given, "the size", &size) < 0)
        return NULL;
    wh_context *context = whpy_current_context();
    wh_buffer *buffer;
    if (!context || whpy_allocate(context, size, NULL, &buffer) < 0)
        return NULL;
    PyObject *self = whpy_allocation_object(wh_at(buffer, 0));
    if (self)
        ((whpy_buffer *)self)->awaits_host_writes = true;
    return self;
}

/* The synchronous copies take a stream too, as they did before PyCUDA 0.93. */
static PyObject *transfer(const whpy_signature *signature, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords, bool uploads, bool is_async)
{
    PyObject *given[3];
    if (whpy_parse(signature, args, count, keywords, given) < 0)
        return NULL;
    wh_copy_mode mode = is_async || whpy_is_given(given[2]) ? WH_COPY_QUEUED : WH_COPY_HOST_DONE;
    return whpy_none_unless(
        whpy_transfer(given[2], given[!uploads], given[uploads], uploads, mode));
}

#define TRANSFER(name, uploads, is_async)                                                          \
    static PyObject *name(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,    \
                          PyObject *keywords)                                                      \
    {                                                                                              \
        static const whpy_signature signature = {#name, 2, {"dest", "src", "stream"}};             \
        return transfer(&signature, args, count, keywords, uploads, is_async);                     \
    }
TRANSFER(memcpy_htod, true, false)
TRANSFER(memcpy_htod_async, true, true)
TRANSFER(memcpy_dtoh, false, false)
TRANSFER(memcpy_dtoh_async, false, true)

static PyObject *memcpy_dtod(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords)
{
    static const whpy_signature signature = {"memcpy_dtod", 3, {"dest", "src", "size"}};
    PyObject *given[3];
    if (whpy_parse(&signature, args, count, keywords, given) < 0)
        return NULL;
    return whpy_none_unless(whpy_copy(NULL, given[0], given[1], given[2], true));
}

static PyObject *memcpy_dtod_async(PyObject *Py_UNUSED(module), PyObject *const *args,
                                   Py_ssize_t count, PyObject *keywords)
{
    static const whpy_signature signature = {
        "memcpy_dtod_async", 3, {"dest", "src", "size", "stream"}};
    PyObject *given[4];
    if (whpy_parse(&signature, args, count, keywords, given) < 0)
        return NULL;
    return whpy_none_unless(whpy_copy(given[3], given[0], given[1], given[2], false));
}

/* Signed or unsigned, as long as it fits in `size` bytes. */
static int to_pattern(PyObject *value, size_t size, uint32_t *pattern)
{
    long number = PyLong_AsLong(value);
    if (number == -1 && PyErr_Occurred())
        return -1;
    long limit = 1L << 8 * size;
    *pattern = (uint32_t)number;
    if (number < -limit / 2 || number >= limit)
        return whpy_fail(WH_ERROR_RANGE, "%ld does not fit in %zu bits", number, 8 * size);
    return 0;
}

/* `given` is dest, [pitch,] data, count, [height,] stream. */
static PyObject *fill_with(PyObject *const given[], bool has_rows, size_t size, bool is_async)
{
    uint32_t pattern;
    wh_fill_options fill = {sizeof fill, .pattern = &pattern, .pattern_size = size, .rows = 1};
    PyObject *const *from_data = given + (has_rows ? 2 : 1);
    if (to_pattern(from_data[0], size, &pattern) < 0 ||
        whpy_to_size(from_data[1], "the count", &fill.count) < 0 ||
        (has_rows && (whpy_to_size(given[1], "the pitch", &fill.row_pitch) < 0 ||
                      whpy_to_size(from_data[2], "the height", &fill.rows) < 0)))
        return NULL;
    PyObject *stream = from_data[has_rows ? 3 : 2];
    return whpy_none_unless(whpy_fill(stream, given[0], &fill, !is_async));
}

#define MEMSET_FORM(name, has_rows, size, is_async, ...)                                           \
    static PyObject *name(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,    \
                          PyObject *keywords)                                                      \
    {                                                                                              \
        static const whpy_signature signature = {#name, (has_rows) ? 5 : 3, {__VA_ARGS__}};        \
        PyObject *given[6] = {0};                                                                  \
        if (whpy_parse(&signature, args, count, keywords, given) < 0)                              \
            return NULL;                                                                           \
        return fill_with(given, has_rows, size, is_async);                                         \
    }
#define MEMSETS(bits)                                                                              \
    MEMSET_FORM(memset_d##bits, false, (bits) / 8, false, "dest", "data", "count")                 \
    MEMSET_FORM(memset_d##bits##_async, false, (bits) / 8, true, "dest", "data", "count",          \
                "stream")                                                                          \
    MEMSET_FORM(memset_d2d##bits, true, (bits) / 8, false, "dest", "pitch", "data", "width",       \
                "height")                                                                          \
    MEMSET_FORM(memset_d2d##bits##_async, true, (bits) / 8, true, "dest", "pitch", "data",         \
                "width", "height", "stream")
MEMSETS(8)
MEMSETS(16)
MEMSETS(32)

#define FUNCTION(name, parameters, doc)                                                            \
    WHPY_METHOD(#name, name, WHPY_KEYWORDS, #name "(" parameters ")\n--\n\n" doc)
#define MEMSET_FUNCTIONS(bits)                                                                     \
    FUNCTION(memset_d##bits, "dest, data, count", "Fill `count` elements."),                       \
        FUNCTION(memset_d##bits##_async, "dest, data, count, stream=None", "Queue a fill."),       \
        FUNCTION(memset_d2d##bits, "dest, pitch, data, width, height", "Fill rows of elements."),  \
        FUNCTION(memset_d2d##bits##_async, "dest, pitch, data, width, height, stream=None",        \
                 "Queue a fill of rows.")

static PyMethodDef functions[] = {
    FUNCTION(mem_alloc, "bytes", "Device memory from the pool."),
    FUNCTION(memcpy_htod, "dest, src, stream=None", "Copy all of `src` to the device."),
    FUNCTION(memcpy_htod_async, "dest, src, stream=None", "Queue a copy to the device."),
    FUNCTION(memcpy_dtoh, "dest, src, stream=None", "Fill `dest` from the device."),
    FUNCTION(memcpy_dtoh_async, "dest, src, stream=None", "Queue a copy from the device."),
    FUNCTION(memcpy_dtod, "dest, src, size", "Copy bytes on the device."),
    FUNCTION(memcpy_dtod_async, "dest, src, size, stream=None", "Queue a copy on the device."),
    MEMSET_FUNCTIONS(8),
    MEMSET_FUNCTIONS(16),
    MEMSET_FUNCTIONS(32),
    WHPY_METHOD("view_address", view_address, METH_VARARGS,
                "A writable memoryview of `size` bytes at an address, which keeps `owner`."),
    {0},
};

int whpy_add_driver_memory(PyObject *module)
{
    if (PyModule_AddType(module, &whpy_allocation_type) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
