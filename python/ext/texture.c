/* Images, textures and surfaces, with the C API's numbers for arguments. wherry/texture.py and the
 * drop-in give them their names. */
#include "texture.h"

typedef struct {
    PyObject ob_base;
    wh_image *image; /* NULL after free() */
} image_object;

/* A Texture or a Surface. */
typedef struct {
    PyObject ob_base;
    wh_texture *texture;
    wh_surface *surface;
} view_object;

static PyTypeObject image_type, texture_type, surface_type;

bool whpy_is_image(PyObject *value)
{
    return PyObject_TypeCheck(value, &image_type);
}

wh_image *whpy_to_image(PyObject *value)
{
    if (!whpy_is_image(value)) {
        whpy_fail(WH_ERROR_TYPE, "expected an image (a pycuda.driver.Array), not %s",
                  Py_TYPE(value)->tp_name);
        return NULL;
    }
    wh_image *image = ((image_object *)value)->image;
    if (!image) {
        whpy_fail(WH_ERROR_STATE, "the image has been freed");
        return NULL;
    }
    return wh_image_retain(image);
}

PyObject *whpy_image_of_type(PyTypeObject *type, wh_image *image)
{
    image_object *self = NULL;
    if (PyType_IsSubtype(type, &image_type))
        self = (image_object *)type->tp_alloc(type, 0);
    else
        whpy_fail(WH_ERROR_TYPE, "%s is not a class of images", type->tp_name);
    if (self)
        self->image = image;
    else
        wh_image_release(image);
    return (PyObject *)self;
}

/* Converters for PyArg_ParseTuple, whose own wrap round silently. */
static int parse_size(PyObject *value, void *size)
{
    return whpy_to_size(value, "a size", size) == 0;
}

static int parse_count(PyObject *value, void *count)
{
    uint64_t wide = 0;
    if (whpy_to_unsigned(value, "the number of channels", UINT32_MAX, &wide) < 0)
        return 0;
    *(uint32_t *)count = (uint32_t)wide;
    return 1;
}

static int refuse_second_init(const void *handle)
{
    return handle ? whpy_fail(WH_ERROR_STATE, "the object has already been initialised") : 0;
}

static int image_init(image_object *self, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    PyObject *owner;
    wh_image_options shape = {sizeof shape};
    if (!PyArg_ParseTuple(args, "O(IO&)(O&O&O&O&)I:Image", &owner, &shape.format.type, parse_count,
                          &shape.format.channels, parse_size, &shape.width, parse_size,
                          &shape.height, parse_size, &shape.depth, parse_size, &shape.layers,
                          &shape.flags) ||
        refuse_second_init(self->image) < 0)
        return -1;
    wh_context *context = whpy_to_context(owner);
    return context ? WHPY_BLOCKING(wh_image_create(context, &shape, &self->image)) : -1;
}

static PyObject *image_free(image_object *self, PyObject *Py_UNUSED(ignored))
{
    wh_image *image = self->image;
    self->image = NULL;
    wh_image_release(image);
    Py_RETURN_NONE;
}

static void image_dealloc(image_object *self)
{
    wh_image_release(self->image);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *image_handle(PyObject *self, void *Py_UNUSED(closure))
{
    wh_image *image = whpy_to_image(self);
    PyObject *handle = image ? PyLong_FromUnsignedLongLong(wh_native_image(image)) : NULL;
    wh_image_release(image);
    return handle;
}

static PyObject *image_context(PyObject *self, void *Py_UNUSED(closure))
{
    wh_image *image = whpy_to_image(self);
    PyObject *context = image ? whpy_context_object(wh_image_context(image)) : NULL;
    wh_image_release(image);
    return context;
}

static PyTypeObject image_type = {
    WHPY_TYPE("wherry._core.Image", image_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_init = (initproc)image_init,
    .tp_dealloc = (destructor)image_dealloc,
    .tp_methods = (PyMethodDef[]){WHPY_METHOD("free", image_free, METH_NOARGS,
                                              "Gives the memory up once nothing else uses it."),
                                  {0}},
    .tp_getset = (PyGetSetDef[]){{"handle", image_handle, NULL, PyDoc_STR("The CUarray.")},
                                 {"context", image_context},
                                 {0}},
};

static int parse_sampling(PyObject *value, void *out)
{
    wh_sampling *sampling = out;
    int coordinates = 0, reads = 0;
    float *border = sampling->border;
    int parsed = PyArg_ParseTuple(value, "(III)Ipp(ffff):Texture", &sampling->address[0],
                                  &sampling->address[1], &sampling->address[2], &sampling->filter,
                                  &coordinates, &reads, border, border + 1, border + 2, border + 3);
    sampling->normalized_coordinates = coordinates;
    sampling->normalized_reads = reads;
    return parsed;
}

static int texture_init(view_object *self, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    PyObject *owner, *source;
    wh_texture_options options = {sizeof options};
    if (!PyArg_ParseTuple(args, "OOO&|(IO&)(O&O&O&):Texture", &owner, &source, parse_sampling,
                          &options.sampling, &options.format.type, parse_count,
                          &options.format.channels, parse_size, &options.width, parse_size,
                          &options.height, parse_size, &options.row_pitch) ||
        refuse_second_init(self->texture) < 0)
        return -1;
    if (whpy_is_image(source) ? !(options.image = whpy_to_image(source))
                              : whpy_to_pointer(source, &options.memory) < 0)
        return -1;

    wh_context *context = owner != Py_None        ? whpy_to_context(owner)
                          : options.image         ? wh_image_context(options.image)
                          : options.memory.buffer ? wh_buffer_context(options.memory.buffer)
                                                  : whpy_default_context();
    int result = context ? WHPY_BLOCKING(wh_texture_create(context, &options, &self->texture)) : -1;
    wh_image_release(options.image);
    wh_buffer_release(options.memory.buffer);
    return result;
}

static int surface_init(view_object *self, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    PyObject *source;
    if (!PyArg_ParseTuple(args, "O:Surface", &source) || refuse_second_init(self->surface) < 0)
        return -1;
    wh_image *image = whpy_to_image(source);
    int result = image ? WHPY_BLOCKING(wh_surface_create(image, &self->surface)) : -1;
    wh_image_release(image);
    return result;
}

static void view_dealloc(view_object *self)
{
    wh_texture_release(self->texture);
    wh_surface_release(self->surface);
    Py_TYPE(self)->tp_free(self);
}

static int view_to_arg(PyObject *object, wh_arg *arg)
{
    const view_object *self = (const view_object *)object;
    *arg = self->texture ? wh_arg_texture(self->texture) : wh_arg_surface(self->surface);
    return 0;
}

static PyObject *view_handle(PyObject *self, void *Py_UNUSED(closure))
{
    wh_arg arg;
    view_to_arg(self, &arg);
    return PyLong_FromUnsignedLongLong(arg.as.u);
}

static PyGetSetDef view_attributes[] = {
    {"handle", view_handle, NULL, PyDoc_STR("The number that kernels receive.")}, {0}};

#define VIEW_TYPE(name, init)                                                                      \
    {                                                                                              \
        WHPY_TYPE(name, view_object), .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,        \
                                      .tp_new = PyType_GenericNew, .tp_init = (initproc)(init),    \
                                      .tp_dealloc = (destructor)view_dealloc,                      \
                                      .tp_getset = view_attributes                                 \
    }
static PyTypeObject texture_type = VIEW_TYPE("wherry._core.Texture", texture_init);
static PyTypeObject surface_type = VIEW_TYPE("wherry._core.Surface", surface_init);

static PyObject *describe_reference(PyObject *Py_UNUSED(self), PyObject *args)
{
    whpy_module *module;
    const char *name;
    wh_reference_info info;
    if (!PyArg_ParseTuple(args, "O!s", &whpy_module_type, &module, &name) ||
        WHPY_BLOCKING(wh_module_reference(module->module, name, &info)) < 0)
        return NULL;
    return Py_BuildValue("NN(II)", PyBool_FromLong(info.is_surface),
                         PyBool_FromLong(info.normalized_reads), info.format.type,
                         info.format.channels);
}

static PyObject *bind_reference(PyObject *Py_UNUSED(self), PyObject *args)
{
    whpy_module *module;
    const char *name;
    PyObject *view;
    if (!PyArg_ParseTuple(args, "O!sO", &whpy_module_type, &module, &name, &view))
        return NULL;
    if (PyObject_TypeCheck(view, &surface_type))
        return whpy_none_unless(WHPY_BLOCKING(
            wh_module_bind_surface(module->module, name, ((view_object *)view)->surface)));
    if (view != Py_None && !PyObject_TypeCheck(view, &texture_type))
        return whpy_none_unless(whpy_fail(WH_ERROR_TYPE, "expected a Texture or a Surface"));
    wh_texture *texture = view == Py_None ? NULL : ((view_object *)view)->texture;
    return whpy_none_unless(WHPY_BLOCKING(wh_module_bind_texture(module->module, name, texture)));
}

static PyMethodDef functions[] = {
    WHPY_METHOD("describe_reference", describe_reference, METH_VARARGS,
                "(is a surface, has normalized reads, (channel type, channels))"),
    WHPY_METHOD("bind_reference", bind_reference, METH_VARARGS,
                "Binds a reference to a Texture or Surface. None unbinds a texture."),
    {0}};

int whpy_add_textures(PyObject *module)
{
    if (PyModule_AddType(module, &image_type) < 0 || PyModule_AddType(module, &texture_type) < 0 ||
        PyModule_AddType(module, &surface_type) < 0 ||
        whpy_register_operand(&texture_type, view_to_arg) < 0 ||
        whpy_register_operand(&surface_type, view_to_arg) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
