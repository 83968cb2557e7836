/* wherry.Module, and compiling without a device. */
#include "ext.h"

/* A call's compile options, and the Python objects that their strings point into. */
typedef struct {
    wh_compile_options options;
    const char *source;
    PyObject *destination; /* a context, or a target's name */
    PyObject *kept;        /* a list */
} request;

/* Takes over the reference. */
static int keep(request *self, PyObject *object)
{
    int result = object ? PyList_Append(self->kept, object) : -1;
    Py_XDECREF(object);
    return result;
}

static int to_word(request *self, PyObject *value, const char **word)
{
    PyObject *bytes = NULL;
    if (!PyUnicode_FSConverter(value, (void *)&bytes) || keep(self, bytes) < 0)
        return -1;
    *word = PyBytes_AS_STRING(bytes);
    return 0;
}

static int to_words(request *self, PyObject *value, const char *what, const char *const **list)
{
    if (!whpy_is_given(value))
        return 0;
    if (PyUnicode_Check(value) || PyBytes_Check(value))
        return whpy_fail(WH_ERROR_TYPE, "%s must be a list of strings, not one string", what);
    PyObject *items = PySequence_Tuple(value);
    if (keep(self, items) < 0)
        return -1;
    Py_ssize_t count = PyTuple_GET_SIZE(items);
    PyObject *storage =
        PyByteArray_FromStringAndSize(NULL, (count + 1) * (Py_ssize_t)sizeof(char *));
    if (keep(self, storage) < 0)
        return -1;
    const char **words = (const char **)PyByteArray_AS_STRING(storage);
    for (Py_ssize_t i = 0; i < count; i++)
        if (to_word(self, PyTuple_GET_ITEM(items, i), &words[i]) < 0)
            return -1;
    words[count] = NULL;
    *list = words;
    return 0;
}

static int to_source(PyObject *value, const char **source)
{
    Py_ssize_t size;
    if (!PyBytes_Check(value) && !PyUnicode_Check(value))
        return whpy_fail(WH_ERROR_TYPE, "the source must be str or bytes, not %s",
                         Py_TYPE(value)->tp_name);
    if (!PyArg_Parse(value, "s#:source", source, &size))
        return -1;
    if (strlen(*source) < (size_t)size)
        return whpy_fail(WH_ERROR_VALUE,
                         "the source has a null character at byte %zu; if it is UTF-16, save it as "
                         "UTF-8",
                         strlen(*source));
    return 0;
}

/* Release `self->kept` afterwards, even if this fails. */
static int parse_request(PyObject *args, PyObject *keywords, bool for_binary, request *self)
{
    char *names[] = {"source",    for_binary ? "target" : "context",
                     "options",   "include_dirs",
                     "instances", "name",
                     "extern_c",  "cache",
                     "cache_dir", for_binary ? "ptx" : NULL,
                     NULL};
    PyObject *source, *words = NULL, *include_dirs = NULL, *instances = NULL, *cache_dir = NULL;
    int extern_c = false, cache = true, ptx = false;
    *self = (request){.options.struct_size = sizeof self->options, .kept = PyList_New(0)};
    wh_compile_options *options = &self->options;
    if (!self->kept ||
        !PyArg_ParseTupleAndKeywords(
            args, keywords, for_binary ? "OU|$OOOzppOp:compile" : "O|O$OOOzppO:Module", names,
            &source, &self->destination, &words, &include_dirs, &instances, &options->name,
            &extern_c, &cache, &cache_dir, &ptx))
        return -1;
    options->flags = (extern_c ? WH_COMPILE_EXTERN_C : 0) | (cache ? 0 : WH_COMPILE_NO_CACHE) |
                     (ptx ? WH_COMPILE_TO_PTX : 0);
    if (to_source(source, &self->source) < 0 ||
        to_words(self, words, "options", &options->options) < 0 ||
        to_words(self, include_dirs, "include_dirs", &options->include_dirs) < 0 ||
        to_words(self, instances, "instances", &options->instances) < 0)
        return -1;
    return whpy_is_given(cache_dir) ? to_word(self, cache_dir, &options->cache_dir) : 0;
}

PyObject *whpy_module_of_type(PyTypeObject *type, wh_module *module)
{
    whpy_module *self = (whpy_module *)type->tp_alloc(type, 0);
    if (self)
        self->module = module;
    else
        wh_module_release(module);
    return (PyObject *)self;
}

static PyObject *module_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    request job;
    wh_module *module;
    PyObject *self = NULL;
    wh_context *context =
        parse_request(args, keywords, false, &job) < 0 ? NULL : whpy_to_context(job.destination);
    if (context &&
        WHPY_BLOCKING(wh_module_compile(context, job.source, &job.options, &module)) == 0)
        self = whpy_module_of_type(type, module);
    Py_XDECREF(job.kept);
    return self;
}

static PyObject *compile(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    request job;
    wh_binary *binary;
    PyObject *image = NULL;
    const char *target =
        parse_request(args, keywords, true, &job) < 0 ? NULL : PyUnicode_AsUTF8(job.destination);
    if (target &&
        WHPY_BLOCKING(wh_binary_compile(target, job.source, &job.options, &binary)) == 0) {
        image =
            PyBytes_FromStringAndSize(wh_binary_data(binary), (Py_ssize_t)wh_binary_size(binary));
        wh_binary_release(binary);
    }
    Py_XDECREF(job.kept);
    return image;
}

static PyObject *load(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"image", "context", NULL};
    Py_buffer image;
    PyObject *context_object = NULL, *self = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "s*|O:load", names, &image, &context_object))
        return NULL;
    wh_context *context = whpy_to_context(context_object);
    wh_module *module;
    if (context &&
        WHPY_BLOCKING(wh_module_load(context, image.buf, (size_t)image.len, &module)) == 0)
        self = whpy_module_of_type(type, module);
    PyBuffer_Release(&image);
    return self;
}

static void module_dealloc(whpy_module *self)
{
    if (!whpy_is_closing())
        wh_module_release(self->module);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *find_kernel(PyObject *self, PyObject *name)
{
    return PyObject_CallFunctionObjArgs((PyObject *)&whpy_kernel_type, self, name, NULL);
}

static PyObject *find_variable(whpy_module *self, PyObject *value)
{
    const char *name;
    wh_buffer *buffer;
    if (!PyArg_Parse(value, "s:variable", &name) ||
        WHPY_BLOCKING(wh_module_global(self->module, name, &buffer)) < 0)
        return NULL;
    return whpy_buffer_object(buffer);
}

static PyObject *get_context(whpy_module *self, void *Py_UNUSED(closure))
{
    return whpy_context_object(wh_module_context(self->module));
}

static PyObject *get_log(whpy_module *self, void *Py_UNUSED(closure))
{
    const char *log = wh_module_log(self->module);
    return PyUnicode_DecodeUTF8(log, (Py_ssize_t)strlen(log), "replace");
}

static PyMethodDef methods[] = {
    WHPY_METHOD("load", load, METH_VARARGS | METH_KEYWORDS | METH_CLASS,
                "load($type, image, context=None)\n--\n\n"
                "Load PTX, a cubin, a fatbin or the result of compile()."),
    WHPY_METHOD("kernel", find_kernel, METH_O,
                "A kernel by its name in the source: 'blur', 'image::blur' or 'scale<float>'."),
    WHPY_METHOD("variable", find_variable, METH_O,
                "A __device__ or __constant__ variable, as a Buffer."),
    {0},
};

static PyGetSetDef getters[] = {
    WHPY_GETTER("context", get_context, "The context."),
    WHPY_GETTER("log", get_log, "The compiler's warnings."),
    {0},
};

#define OPTIONS_SIGNATURE                                                                          \
    "options=(), include_dirs=(), instances=(), name=None, extern_c=False, cache=True, "           \
    "cache_dir=None"

PyTypeObject whpy_module_type = {
    WHPY_TYPE("wherry.Module", whpy_module),
    .tp_doc = PyDoc_STR("Module(source, context=None, *, " OPTIONS_SIGNATURE ")\n--\n\n"
                        "CUDA C or OpenCL C, compiled for a context's device and loaded."),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = module_new,
    .tp_dealloc = (destructor)module_dealloc,
    .tp_methods = methods,
    .tp_getset = getters,
};

static PyMethodDef functions[] = {
    WHPY_METHOD(
        "compile", compile, METH_VARARGS | METH_KEYWORDS,
        "compile(source, target, *, " OPTIONS_SIGNATURE ", ptx=False)\n--\n\n"
        "Compile for 'cpu', 'sm_90' or the like, or for the device 'opencl:0'. See Module.load()."),
    {0},
};

int whpy_add_module(PyObject *module)
{
    if (PyModule_AddType(module, &whpy_module_type) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
