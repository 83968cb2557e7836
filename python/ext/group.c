/* The C half of wherry.Group. It takes contiguous arrays, and a place is a NumPy array or a pair of
 * a member and its array. */
#include "array.h"

enum { MOST_MEMBERS = 64 };

typedef struct {
    PyObject ob_base;
    wh_group *group;
} group_object;

/* The arrays of one call, retained in case another thread frees their memory. */
typedef struct {
    wh_array *kept[2 * MOST_MEMBERS];
    size_t kept_count;
} call;

typedef struct {
    wh_ptr places[MOST_MEMBERS];
    uint64_t sizes[MOST_MEMBERS], total;
    size_t count;
} parts;

static bool refuse(const char *why)
{
    whpy_fail(WH_ERROR_VALUE, "%s", why);
    return false;
}

static PyObject *finish(call *current, bool is_done)
{
    for (size_t i = 0; i < current->kept_count; i++)
        wh_array_release(current->kept[i]);
    return is_done ? Py_NewRef(Py_None) : NULL;
}

static bool to_memory(call *current, PyObject *value, wh_ptr *memory, uint64_t *size)
{
    wh_array *array = whpy_array_handle(value);
    if (!array)
        return false;
    const wh_array_info *info = wh_array_describe(array);
    current->kept[current->kept_count++] = wh_array_retain(array);
    *memory = wh_array_place(array);
    *size = (uint64_t)(info->size * info->itemsize);
    return info->c_contiguous || refuse("the array is not contiguous");
}

static bool to_place(call *current, PyObject *value, bool is_written, wh_group_place *place,
                     uint64_t *size)
{
    Py_ssize_t member;
    PyObject *array;
    if (PyTuple_Check(value)) {
        if (!PyArg_ParseTuple(value, "nO", &member, &array))
            return false;
        *place = wh_on_member((size_t)member, wh_address(0));
        return to_memory(current, array, &place->memory, size);
    }
    Py_buffer view;
    if (!whpy_to_instance(value, &PyArray_Type) || whpy_to_host(value, is_written, &view) < 0)
        return false;
    *place = wh_on_host(view.buf);
    *size = (uint64_t)view.len;
    PyBuffer_Release(&view);
    return true;
}

static bool to_parts(call *current, const wh_group *group, PyObject *tuple, parts *list)
{
    *list = (parts){.count = wh_group_size(group)};
    if (!PyTuple_Check(tuple) || (size_t)PyTuple_GET_SIZE(tuple) != list->count)
        return refuse("expected an array for each member");
    for (size_t i = 0; i < list->count; list->total += list->sizes[i++])
        if (!to_memory(current, PyTuple_GET_ITEM(tuple, i), &list->places[i], &list->sizes[i]))
            return false;
    return true;
}

static bool are_equal(uint64_t size, uint64_t other)
{
    return size == other || refuse("the arrays differ in size");
}

static bool all_have(const parts *list, uint64_t size)
{
    bool do_so = true;
    for (size_t i = 0; do_so && i < list->count; i++)
        do_so = are_equal(list->sizes[i], size);
    return do_so;
}

static PyObject *copy(group_object *self, PyObject *args)
{
    call current = {0};
    PyObject *to_object, *from_object;
    wh_group_place to, from;
    uint64_t size, room;
    return finish(&current, PyArg_ParseTuple(args, "OO", &to_object, &from_object) &&
                                to_place(&current, to_object, true, &to, &room) &&
                                to_place(&current, from_object, false, &from, &size) &&
                                are_equal(size, room) &&
                                WHPY_BLOCKING(wh_group_copy(self->group, to, from, size)) == 0);
}

/* The arguments of a call between one array and a list of them. */
typedef struct {
    call call;
    parts parts;
    wh_group_place whole;
    uint64_t size;
} spread;

static bool to_spread(const wh_group *group, PyObject *args, bool gathers, spread *given)
{
    PyObject *list, *whole;
    given->call.kept_count = 0;
    return PyArg_ParseTuple(args, "OO", &list, &whole) &&
           to_parts(&given->call, group, list, &given->parts) &&
           to_place(&given->call, whole, gathers, &given->whole, &given->size);
}

static PyObject *replicate(group_object *self, PyObject *args)
{
    spread given;
    bool is_done = to_spread(self->group, args, false, &given) &&
                   all_have(&given.parts, given.size) &&
                   WHPY_BLOCKING(wh_group_replicate(self->group, given.parts.places, given.whole,
                                                    given.size)) == 0;
    return finish(&given.call, is_done);
}

static PyObject *scatter(group_object *self, PyObject *args)
{
    spread given;
    bool is_done = to_spread(self->group, args, false, &given) &&
                   are_equal(given.parts.total, given.size) &&
                   WHPY_BLOCKING(wh_group_scatter(self->group, given.parts.places, given.whole,
                                                  given.parts.sizes)) == 0;
    return finish(&given.call, is_done);
}

static PyObject *gather(group_object *self, PyObject *args)
{
    spread given;
    bool is_done = to_spread(self->group, args, true, &given) &&
                   are_equal(given.parts.total, given.size) &&
                   WHPY_BLOCKING(wh_group_gather(self->group, given.whole, given.parts.places,
                                                 given.parts.sizes)) == 0;
    return finish(&given.call, is_done);
}

static PyObject *all_reduce(group_object *self, PyObject *args)
{
    static const char *const reductions[] = {[WH_REDUCE_SUM] = "sum",
                                             [WH_REDUCE_PROD] = "prod",
                                             [WH_REDUCE_MIN] = "min",
                                             [WH_REDUCE_MAX] = "max",
                                             NULL};
    call current = {0};
    PyObject *to_list, *from_list, *name;
    parts to, from;
    if (!PyArg_ParseTuple(args, "OOO", &to_list, &from_list, &name) ||
        !to_parts(&current, self->group, to_list, &to) ||
        !to_parts(&current, self->group, from_list, &from))
        return finish(&current, false);
    const wh_array_info *first = wh_array_describe(current.kept[0]);
    uint64_t count = (uint64_t)first->size, size = count * (uint64_t)first->itemsize;
    int reduction = whpy_to_choice(name, "op", reductions);
    bool is_done =
        reduction >= 0 && all_have(&to, size) && all_have(&from, size) &&
        WHPY_BLOCKING(wh_group_all_reduce(self->group, to.places, from.places, count,
                                          first->layout.dtype, (wh_reduction)reduction)) == 0;
    return finish(&current, is_done);
}

static PyObject *is_direct(group_object *self, PyObject *args)
{
    Py_ssize_t to, from;
    return PyArg_ParseTuple(args, "nn", &to, &from)
               ? PyBool_FromLong(wh_group_is_direct(self->group, (size_t)to, (size_t)from))
               : NULL;
}

static PyObject *share(group_object *self, PyObject *args)
{
    Py_ssize_t items, member;
    if (!PyArg_ParseTuple(args, "nn", &items, &member))
        return NULL;
    return PyLong_FromUnsignedLongLong(
        wh_group_share(self->group, (uint64_t)items, (size_t)member));
}

static PyObject *group_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    wh_stream *streams[MOST_MEMBERS];
    size_t count = (size_t)PyTuple_GET_SIZE(args);
    if (count > MOST_MEMBERS)
        return whpy_none_unless(
            whpy_fail(WH_ERROR_VALUE, "a group has at most %d members", MOST_MEMBERS));
    for (size_t i = 0; i < count; i++) {
        whpy_stream *stream = whpy_to_instance(PyTuple_GET_ITEM(args, i), &whpy_stream_type);
        if (!stream)
            return NULL;
        streams[i] = stream->stream;
    }
    group_object *self = (group_object *)type->tp_alloc(type, 0);
    if (self && WHPY_BLOCKING(wh_group_create(streams, count, &self->group)) < 0)
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void group_dealloc(group_object *self)
{
    if (!whpy_is_closing())
        wh_group_release(self->group);
    Py_TYPE(self)->tp_free(self);
}

static PyMethodDef methods[] = {
    WHPY_METHOD("copy", copy, METH_VARARGS, "Copy to one place from another."),
    WHPY_METHOD("replicate", replicate, METH_VARARGS, "Fill each of the arrays from a place."),
    WHPY_METHOD("scatter", scatter, METH_VARARGS, "Fill the arrays in turn from a place."),
    WHPY_METHOD("gather", gather, METH_VARARGS, "Copy the arrays in turn to a place."),
    WHPY_METHOD("all_reduce", all_reduce, METH_VARARGS, "Reduce into some arrays from others."),
    WHPY_METHOD("is_direct", is_direct, METH_VARARGS, "Whether a copy avoids the host."),
    WHPY_METHOD("share", share, METH_VARARGS, "A member's part of so many items."),
    {0},
};

static PyTypeObject group_type = {
    WHPY_TYPE("wherry._core.GroupCore", group_object),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = group_new,
    .tp_dealloc = (destructor)group_dealloc,
    .tp_methods = methods,
};

int whpy_add_group(PyObject *module)
{
    return PyModule_AddType(module, &group_type);
}
