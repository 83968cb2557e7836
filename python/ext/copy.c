/* Copies and fills: the methods of wherry.Stream, and what the drop-in shares with them. */
#include "ext.h"
#include "texture.h"

int whpy_transfer(PyObject *stream_object, PyObject *device, PyObject *host, bool uploads,
                  wh_copy_mode mode)
{
    wh_copy_options copy = {.struct_size = sizeof copy, .mode = mode};
    wh_region *device_end = uploads ? &copy.to : &copy.from;
    wh_region *host_end = uploads ? &copy.from : &copy.to;
    if (whpy_to_pointer(device, &device_end->memory) < 0)
        return -1;

    Py_buffer view;
    wh_stream *stream = whpy_stream_for(stream_object, device_end->memory);
    int result = stream ? whpy_to_host(host, !uploads, &view) : -1;
    if (result == 0) {
        whpy_hint_contents(device_end->memory.buffer, host);
        host_end->host = view.buf;
        copy.width_bytes = (uint64_t)view.len;
        if (view.len > 0)
            result = WHPY_BLOCKING(wh_copy_box(stream, &copy));
        PyBuffer_Release(&view);
    }
    wh_buffer_release(device_end->memory.buffer);
    return result;
}

PyObject *whpy_stream_upload(PyObject *self, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords)
{
    static const whpy_signature signature = {"upload", 2, {"to", "source"}};
    PyObject *given[2];
    if (whpy_parse(&signature, args, count, keywords, given) < 0)
        return NULL;
    return whpy_none_unless(whpy_transfer(self, given[0], given[1], true, WH_COPY_QUEUED));
}

PyObject *whpy_stream_download(PyObject *self, PyObject *const *args, Py_ssize_t count,
                               PyObject *keywords)
{
    static const whpy_signature signature = {"download", 2, {"to", "source"}};
    PyObject *given[2];
    if (whpy_parse(&signature, args, count, keywords, given) < 0)
        return NULL;
    return whpy_none_unless(whpy_transfer(self, given[1], given[0], false, WH_COPY_QUEUED));
}

static bool is_host_visible(wh_ptr place)
{
    if (place.buffer)
        return wh_buffer_kind(place.buffer) != WH_MEMORY_DEVICE;
    if (wh_buffer_find(place.offset, &place) != WH_OK)
        return false;
    bool is_visible = wh_buffer_kind(place.buffer) != WH_MEMORY_DEVICE;
    wh_buffer_release(place.buffer);
    return is_visible;
}

static int copy_between(PyObject *stream_object, wh_copy_options *copy, bool waits_for_host)
{
    wh_ptr to = copy->to.memory, from = copy->from.memory;
    wh_stream *stream = whpy_stream_for(stream_object, from);
    if (!stream)
        return -1;
    bool waits = waits_for_host && (is_host_visible(to) || is_host_visible(from));
    copy->mode = waits ? WH_COPY_BLOCKING : WH_COPY_QUEUED;
    return waits ? WHPY_BLOCKING(wh_copy_box(stream, copy))
                 : WHPY_QUEUED(wh_copy_box(stream, copy));
}

int whpy_copy(PyObject *stream, PyObject *to, PyObject *from, PyObject *size, bool waits_for_host)
{
    wh_copy_options copy = {.struct_size = sizeof copy};
    int result = -1;
    if (whpy_to_size(size, "size", &copy.width_bytes) == 0 &&
        whpy_to_pointer(to, &copy.to.memory) == 0 && whpy_to_pointer(from, &copy.from.memory) == 0)
        result = copy.width_bytes ? copy_between(stream, &copy, waits_for_host) : 0;
    wh_buffer_release(copy.to.memory.buffer);
    wh_buffer_release(copy.from.memory.buffer);
    return result;
}

PyObject *whpy_stream_copy(PyObject *self, PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords)
{
    static const whpy_signature signature = {"copy", 3, {"to", "source", "size"}};
    PyObject *given[3];
    if (whpy_parse(&signature, args, count, keywords, given) < 0)
        return NULL;
    return whpy_none_unless(whpy_copy(self, given[0], given[1], given[2], false));
}

/* A converter for PyArg_ParseTuple's "O&". */
static int parse_size(PyObject *value, void *size)
{
    return whpy_to_size(value, "a size or position", size) == 0;
}

/* ---- Boxes ---- */

/* The library cannot know where ordinary memory ends, so that is checked here. */
static int check_host_extent(const wh_region *region, const wh_copy_options *copy, uint64_t size)
{
    uint64_t pitch = region->row_pitch ? region->row_pitch : copy->width_bytes;
    uint64_t slice_rows = region->slice_rows ? region->slice_rows : copy->height;
    uint64_t end;
    bool overflows = __builtin_add_overflow(region->z, copy->depth - 1, &end) ||
                     __builtin_mul_overflow(end, slice_rows, &end) ||
                     __builtin_add_overflow(end, region->y, &end) ||
                     __builtin_add_overflow(end, copy->height - 1, &end) ||
                     __builtin_mul_overflow(end, pitch, &end) ||
                     __builtin_add_overflow(end, region->x_bytes, &end) ||
                     __builtin_add_overflow(end, copy->width_bytes, &end);
    if (overflows || end > size)
        return whpy_fail(WH_ERROR_VALUE, "the copy runs past the end of a host array of %lu bytes",
                         size);
    return 0;
}

static bool is_host_memory(PyObject *memory)
{
    return PyObject_CheckBuffer(memory) && !PyObject_TypeCheck(memory, &whpy_buffer_type) &&
           !PyArray_IsScalar(memory, Integer);
}

static int to_region(PyObject *value, const wh_copy_options *copy, wh_region *region,
                     Py_buffer *view)
{
    PyObject *memory;
    if (!PyTuple_Check(value))
        return whpy_fail(WH_ERROR_TYPE, "expected a wherry.Region, not %s",
                         Py_TYPE(value)->tp_name);
    if (!PyArg_ParseTuple(value, "OO&O&O&O&O&:Region", &memory, parse_size, &region->x_bytes,
                          parse_size, &region->y, parse_size, &region->z, parse_size,
                          &region->row_pitch, parse_size, &region->slice_rows))
        return -1;
    if (whpy_is_image(memory)) {
        region->image = whpy_to_image(memory);
        return region->image ? 0 : -1;
    }
    if (!is_host_memory(memory))
        return whpy_to_pointer(memory, &region->memory);
    bool writable = region == &copy->to;
    if (region->row_pitch && PyArray_Check(memory)
            ? whpy_to_host_span((PyArrayObject *)memory, writable, view)
            : whpy_to_host(memory, writable, view))
        return -1;
    region->host = view->buf;
    return check_host_extent(region, copy, (uint64_t)view->len);
}

static void release_region(wh_region *region, Py_buffer *view)
{
    wh_buffer_release(region->memory.buffer);
    wh_image_release(region->image);
    PyBuffer_Release(view);
}

PyObject *whpy_stream_copy_box(PyObject *self, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"to", "source", "width_bytes", "height", "depth", "blocking", NULL};
    wh_copy_options copy = {.struct_size = sizeof copy, .height = 1, .depth = 1};
    PyObject *to, *from;
    int blocking = false;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OOO&|O&O&$p:copy_box", names, &to, &from,
                                     parse_size, &copy.width_bytes, parse_size, &copy.height,
                                     parse_size, &copy.depth, &blocking))
        return NULL;
    if (!copy.width_bytes || !copy.height || !copy.depth)
        Py_RETURN_NONE;
    copy.mode = blocking ? WH_COPY_BLOCKING : WH_COPY_QUEUED;

    Py_buffer to_view = {0}, from_view = {0};
    int result = -1;
    if (to_region(to, &copy, &copy.to, &to_view) == 0 &&
        to_region(from, &copy, &copy.from, &from_view) == 0)
        result = WHPY_BLOCKING(wh_copy_box(((whpy_stream *)self)->stream, &copy));
    release_region(&copy.to, &to_view);
    release_region(&copy.from, &from_view);
    return whpy_none_unless(result);
}

/* ---- Fills ---- */

int whpy_fill(PyObject *stream_object, PyObject *to, wh_fill_options *fill, bool waits_for_host)
{
    if (whpy_to_pointer(to, &fill->to) < 0)
        return -1;
    wh_stream *stream = whpy_stream_for(stream_object, fill->to);
    int result = stream ? 0 : -1;
    if (stream && fill->rows && fill->count)
        result = WHPY_QUEUED(wh_fill_rows(stream, fill));
    if (result == 0 && waits_for_host && is_host_visible(fill->to))
        result = WHPY_BLOCKING(wh_stream_synchronize(stream));
    wh_buffer_release(fill->to.buffer);
    return result;
}

PyObject *whpy_stream_fill(PyObject *self, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"to", "pattern", "count", "rows", "row_pitch", NULL};
    wh_fill_options fill = {.struct_size = sizeof fill, .rows = 1};
    PyObject *to, *pattern;
    Py_buffer view;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OOO&|$O&O&:fill", names, &to, &pattern,
                                     parse_size, &fill.count, parse_size, &fill.rows, parse_size,
                                     &fill.row_pitch) ||
        whpy_to_host(pattern, false, &view) < 0)
        return NULL;
    fill.pattern = view.buf;
    fill.pattern_size = (size_t)view.len;
    int result = whpy_fill(self, to, &fill, false);
    PyBuffer_Release(&view);
    return whpy_none_unless(result);
}
