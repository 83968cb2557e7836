/* What the array files of the extension share. The conventions of ext.h hold. */
#ifndef WHPY_ARRAY_H
#define WHPY_ARRAY_H

#include "ext.h"

#include <wherry/array_kernel.h>
#include <wherry/array_math.h>

/* The C half of wherry.Array and of pycuda.gpuarray.GPUArray. */
typedef struct {
    PyObject ob_base;
    wh_array *array;      /* NULL before __init__, and after its memory was freed */
    PyArray_Descr *dtype; /* says what `array` cannot: the fields of a struct */
    PyObject *stream;     /* where its work goes; NULL for the default stream */
    PyObject *allocator;  /* NULL for the pool */
    PyObject *memory;     /* the object that stands for its memory, once there is one */
    PyObject *base;       /* the array that it is a view of, or whatever owns its memory */
    PyObject *weak_references;
    bool pycuda_rules; /* its operators give PyCUDA's results where those are not NumPy's */
    bool is_mask;      /* it holds a comparison, which PyCUDA's rules store as numbers */
} whpy_array;

extern PyTypeObject whpy_array_type;
extern PyNumberMethods whpy_array_number_methods;
extern PyMappingMethods whpy_array_mapping_methods;

static inline bool whpy_is_array(PyObject *object)
{
    /* A class that has its fields has it in its line of first bases, which is quicker to search. */
    const PyTypeObject *type = Py_TYPE(object);
    while (type && type != &whpy_array_type)
        type = type->tp_base;
    return type != NULL;
}

/* Borrowed from `object`, and good until the end of the call in progress. */
wh_array *whpy_array_handle(PyObject *object);

/* Gives an array another handle or none, taking over the reference. */
void whpy_array_replace(whpy_array *self, wh_array *handle);

/* ---- From Python values (array_values.c) ---- */

/* Whatever is not a number in the machine's byte order is a struct. */
int whpy_to_dtype(PyArray_Descr *descr, wh_dtype *dtype);

/* A NumPy array of `descr`, whose reference it takes. Without one, numbers get the machine's byte
 * order and structs stay as they are. */
PyObject *whpy_to_numpy(PyObject *value, PyArray_Descr *descr, int needs);

/* Borrowed: NumPy's dtype for a number's; NULL, with no exception, for a struct's. */
PyArray_Descr *whpy_number_descr(wh_dtype dtype);
int whpy_prepare_descrs(void);

typedef struct {
    int count;
    int64_t items[WH_MAX_DIMS];
} whpy_dims;

/* An integer or a sequence of them. */
int whpy_to_dims(PyObject *value, const char *what, whpy_dims *dims);
PyObject *whpy_dims_tuple(const int64_t *items, int count);

typedef struct {
    int count;
    const int *items; /* NULL for None */
    int room[WH_MAX_DIMS];
} whpy_axes;

int whpy_to_axes(PyObject *value, whpy_axes *axes);

/* None is WH_FLAT. */
int whpy_to_axis(PyObject *value, int *axis);

/* A slice's ends, with WH_OPEN for those left out. */
int whpy_to_slice(PyObject *slice, wh_index *index);

/* The position of a string in a list that ends with NULL, or -1. */
int whpy_to_choice(PyObject *value, const char *what, const char *const *choices);

/* ---- One call into the array engine (array_call.c) ---- */

typedef struct {
    const char *name;
    whpy_array *model; /* the first array: results get its class, stream and allocator */
    wh_stream *stream;
    wh_array_options options;
    PyArray_Descr *struct_dtype; /* of a result that is a struct, if not the model's */
    PyObject *out, *allocator;
    PyObject *allocation; /* what the allocator gave */
    PyObject *kept;       /* a list of temporary objects, or NULL */
    bool stream_is_given;
} whpy_call;

/* Every call that begins must be finished, whether or not a step has failed. */
void whpy_call_begin(whpy_call *call, const char *name);

/* Takes the first array among `values` as the model. */
int whpy_call_find_model(whpy_call *call, PyObject *const *values, Py_ssize_t count);

/* Applies keyword arguments: out, dtype, result_dtype, order, stream, allocator, mode, and the
 * switches keepdims, exclusive, conjugate and unsafe. None leaves an option as it is. */
int whpy_call_set_option(whpy_call *call, PyObject *name, PyObject *value);
int whpy_call_set_options(whpy_call *call, PyObject *names, PyObject *const *values);
int whpy_call_set_out(whpy_call *call, PyObject *out);
int whpy_call_set_order(whpy_call *call, PyObject *order);
int whpy_call_set_allocator(whpy_call *call, PyObject *allocator);

/* Anything that NumPy takes as a dtype. It also becomes the call's `struct_dtype`. */
int whpy_call_dtype(whpy_call *call, PyObject *value, wh_dtype *dtype);

/* Keeps a new reference, which may be NULL, until the call is finished, and returns it borrowed. */
PyObject *whpy_call_keep(whpy_call *call, PyObject *object);

/* Borrowed. Anything that is not an array on the device is uploaded. */
wh_array *whpy_call_array(whpy_call *call, PyObject *value);
int whpy_call_operand(whpy_call *call, PyObject *value, wh_operand *operand);

/* An operand that is to be stored in the model, whose dtype a struct must have. */
int whpy_call_stored_operand(whpy_call *call, PyObject *value, wh_operand *operand);

/* Both take over the reference to `handle`, and give it the model's class and stream. */
PyObject *whpy_call_wrap(whpy_call *call, wh_array *handle);
PyObject *whpy_call_wrap_view(whpy_call *call, wh_array *handle);

/* Returns `result`, which is NULL after a failure. */
PyObject *whpy_call_finish(whpy_call *call, PyObject *result);

/* Like whpy_check, but it lets an allocator's exception through, and knows IndexError. */
int whpy_array_check(wh_status status);

#define WHPY_ARRAY_CALL_(releases_gil, call)                                                       \
    __extension__({                                                                                \
        PyThreadState *paused_ = (releases_gil) ? whpy_pause() : NULL;                             \
        wh_status status_ = (call);                                                                \
        if (paused_)                                                                               \
            whpy_resume(paused_);                                                                  \
        status_ == WH_OK ? 0 : whpy_array_check(status_);                                          \
    })
#define WHPY_ARRAY_BLOCKING(call) WHPY_ARRAY_CALL_(true, call)
#define WHPY_ARRAY_QUEUED(call) WHPY_ARRAY_CALL_(whpy_pending_callbacks != 0, call)

/* A function of `arity` positional arguments, one of them an array, and the keywords above. */
typedef PyObject *whpy_call_body(whpy_call *call, PyObject *const *args);
PyObject *whpy_call_run(const char *name, whpy_call_body *body, Py_ssize_t arity,
                        PyObject *const *args, Py_ssize_t count, PyObject *keywords);

/* Defines `body`_entry, to be listed in a module with WHPY_ARRAY_ROW. */
#define WHPY_ARRAY_FUNCTION(body, arity)                                                           \
    static PyObject *body##_entry(PyObject *Py_UNUSED(module), PyObject *const *args,              \
                                  Py_ssize_t count, PyObject *keywords)                            \
    {                                                                                              \
        return whpy_call_run(#body, body, arity, args, count, keywords);                           \
    }
#define WHPY_ARRAY_ROW(body, doc) WHPY_METHOD("array_" #body, body##_entry, WHPY_KEYWORDS, doc)

/* ---- What the other array files give the type ---- */

PyObject *whpy_array_compare(PyObject *self, PyObject *other, int comparison);
PyObject *whpy_array_reshape(PyObject *self, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords);
PyObject *whpy_array_transpose(PyObject *self, PyObject *const *args, Py_ssize_t count,
                               PyObject *keywords);
PyObject *whpy_array_view(PyObject *self, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords);

/* A new array of the model's class with a copy of host data, in the order that the data has. */
PyObject *whpy_call_upload(whpy_call *call, PyObject *value);

/* `to[...] = value`, for any operand or host data. */
int whpy_call_assign(whpy_call *call, wh_array *to, PyObject *value);

extern PyMethodDef whpy_array_operations[], whpy_array_functions[], whpy_array_view_functions[],
    whpy_array_transfer_functions[], whpy_array_exchange_functions[];
extern PyTypeObject whpy_array_kernel_type;

#endif
