/* Shared OpenGL objects, with the C API's numbers for arguments. wherry/gl.py and the drop-ins give
 * them their names. */
#include "opencl/opencl.h"
#include "texture.h"

#include <wherry/gl.h>

typedef struct {
    PyObject ob_base;
    wh_gl_object *shared; /* NULL after close() */
    PyObject *context;
} gl_object;

static PyTypeObject gl_type;

/* Borrowed. */
static wh_gl_object *to_shared(PyObject *value)
{
    const gl_object *self = whpy_to_instance(value, &gl_type);
    if (self && !self->shared)
        whpy_fail(WH_ERROR_STATE, "the OpenGL object is no longer shared");
    return self ? self->shared : NULL;
}

/* A converter for PyArg_ParseTuple, whose own wraps round silently. */
static int parse_number(PyObject *value, void *number)
{
    uint64_t wide = 0;
    if (whpy_to_unsigned(value, "an OpenGL name, target, layer or level", UINT32_MAX, &wide) < 0)
        return 0;
    *(uint32_t *)number = (uint32_t)wide;
    return 1;
}

static int gl_init(gl_object *self, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    PyObject *owner;
    wh_gl_options options = {sizeof options};
    if (!PyArg_ParseTuple(args, "OO&O&O&III:GLObject", &owner, parse_number, &options.name,
                          parse_number, &options.target, parse_number, &options.level,
                          &options.access, &options.path, &options.flags))
        return -1;
    if (self->context)
        return whpy_fail(WH_ERROR_STATE, "the object has already been initialised");
    wh_context *context = whpy_to_context(owner);
    self->context = !context           ? NULL
                    : owner == Py_None ? whpy_context_object(context)
                                       : Py_NewRef(owner);
    return self->context ? WHPY_BLOCKING(wh_gl_share(context, &options, &self->shared)) : -1;
}

static PyObject *gl_close(gl_object *self, PyObject *Py_UNUSED(ignored))
{
    wh_gl_object *shared = self->shared;
    self->shared = NULL;
    wh_gl_object_release(shared);
    Py_RETURN_NONE;
}

static void gl_dealloc(gl_object *self)
{
    if (!whpy_is_closing())
        wh_gl_object_release(self->shared);
    Py_XDECREF(self->context);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *get_why_copied(PyObject *self, void *Py_UNUSED(closure))
{
    const wh_gl_object *shared = to_shared(self);
    return shared ? Py_BuildValue("z", wh_gl_object_why_copied(shared)) : NULL;
}

static PyObject *get_is_mapped(gl_object *self, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(wh_gl_object_is_mapped(self->shared));
}

static PyObject *get_buffer(PyObject *self, void *Py_UNUSED(closure))
{
    const wh_gl_object *shared = to_shared(self);
    wh_buffer *buffer = wh_gl_object_buffer(shared);
    if (shared && !buffer)
        whpy_fail(WH_ERROR_TYPE, "an OpenGL texture or renderbuffer is an image, not a buffer");
    return buffer ? whpy_buffer_object(wh_buffer_retain(buffer)) : NULL;
}

static PyObject *make_image(PyObject *self, PyObject *args)
{
    PyTypeObject *type;
    uint32_t layer, level;
    if (!PyArg_ParseTuple(args, "O!O&O&", &PyType_Type, &type, parse_number, &layer, parse_number,
                          &level))
        return NULL;
    const wh_gl_object *shared = to_shared(self);
    wh_image *image;
    if (!shared || whpy_check(wh_gl_object_image(shared, layer, level, &image)) < 0)
        return NULL;
    wh_image_options shape = *wh_image_describe(image);
    return Py_BuildValue("N(II)(kkkk)", whpy_image_of_type(type, image), shape.format.type,
                         shape.format.channels, shape.width, shape.height, shape.depth,
                         shape.layers);
}

static PyTypeObject gl_type = {
    WHPY_TYPE("wherry._core.GLObject", gl_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_init = (initproc)gl_init,
    .tp_dealloc = (destructor)gl_dealloc,
    .tp_methods =
        (PyMethodDef[]){
            WHPY_METHOD("close", gl_close, METH_NOARGS,
                        "Ends the sharing. Do it before OpenGL deletes or resizes the object."),
            WHPY_METHOD("_image", make_image, METH_VARARGS,
                        "From a class, a layer and a level: the image, its texel and its extents."),
            {0}},
    .tp_getset =
        (PyGetSetDef[]){WHPY_GETTER("why_copied", get_why_copied,
                                    "None if it is shared natively, and otherwise the reason."),
                        WHPY_GETTER("is_mapped", get_is_mapped, "Whether the device has it."),
                        WHPY_GETTER("_buffer", get_buffer, "Its memory, as a wherry.Buffer."),
                        {0}},
    .tp_members =
        (PyMemberDef[]){{"context", T_OBJECT_EX, offsetof(gl_object, context), READONLY}, {0}},
};

/* The objects are retained for the call, since another thread may close them. */
static int hand_over(wh_stream *stream, PyObject *iterable, bool maps, const wh_order *order)
{
    PyObject *items = PySequence_Tuple(iterable);
    if (!items)
        return -1;
    size_t count = (size_t)PyTuple_GET_SIZE(items), held = 0;
    wh_gl_object **objects = PyMem_New(wh_gl_object *, count + 1);
    int result = objects ? 0 : whpy_fail(WH_ERROR_MEMORY, "out of host memory");
    for (; objects && result == 0 && held < count; held++) {
        objects[held] = wh_gl_object_retain(to_shared(PyTuple_GET_ITEM(items, held)));
        result = objects[held] ? 0 : -1;
    }
    if (result == 0)
        result = WHPY_BLOCKING((maps ? wh_gl_map : wh_gl_unmap)(stream, objects, count, order));
    while (held)
        wh_gl_object_release(objects[--held]);
    PyMem_Free((void *)objects);
    Py_DECREF(items);
    return result;
}

static PyObject *hand_over_on_stream(PyObject *Py_UNUSED(module), PyObject *args)
{
    whpy_stream *stream;
    PyObject *objects;
    int maps;
    if (!PyArg_ParseTuple(args, "O!Op", &whpy_stream_type, &stream, &objects, &maps))
        return NULL;
    return whpy_none_unless(hand_over(stream->stream, objects, maps, NULL));
}

static PyObject *hand_over_on_queue(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *queue, *objects, *wait_for;
    int maps;
    if (!PyArg_ParseTuple(args, "OOpO", &queue, &objects, &maps, &wait_for))
        return NULL;
    whpy_cl_command command;
    int result = whpy_cl_begin(&command, queue, wait_for) < 0
                     ? -1
                     : hand_over(command.stream, objects, maps, &command.order);
    return whpy_cl_finish(&command, result,
                          maps ? "clEnqueueAcquireGLObjects" : "clEnqueueReleaseGLObjects", NULL);
}

static PyObject *current_context(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    wh_gl_context current;
    if (whpy_check(wh_gl_current_context(&current)) < 0)
        return NULL;
    return Py_BuildValue("kkN", (uintptr_t)current.handle, (uintptr_t)current.display,
                         PyBool_FromLong(current.is_egl));
}

static PyMethodDef functions[] = {
    WHPY_METHOD("gl_hand_over", hand_over_on_stream, METH_VARARGS,
                "Takes a stream, GLObjects, and whether to map them or to unmap them."),
    WHPY_METHOD("gl_enqueue", hand_over_on_queue, METH_VARARGS,
                "The same for a pyopencl queue, and then a wait list. Gives the event."),
    WHPY_METHOD("gl_context", current_context, METH_NOARGS,
                "The current OpenGL context, its display, and whether they are EGL's."),
    {0}};

int whpy_add_gl(PyObject *module)
{
    return PyModule_AddType(module, &gl_type) < 0 ? -1 : PyModule_AddFunctions(module, functions);
}
