/* Elementwise work over one shape that runs as one kernel: a list of values, each computed from
 * earlier ones, and the arrays that they come from and go to. */
#ifndef WHI_ARRAY_BATCH_H
#define WHI_ARRAY_BATCH_H

#include "array/kernels.h"

/* With the geometry of WH_MAX_DIMS axes, these keep a kernel's arguments under 4 KiB. */
enum { WHI_MAX_NODES = 96, WHI_MAX_SCALARS = 24, WHI_MAX_SLOTS = WHI_MAX_OPERANDS };

/* Nodes that are not operations. `source` says which slot or scalar. */
enum {
    WHI_NODE_LOAD = WHI_OP_COUNT,
    WHI_NODE_POSITION, /* where in a slot the element would be */
    WHI_NODE_SCALAR,
    WHI_NODE_POINTER, /* to the batch's table */
    WHI_NODE_STORE    /* in programs only; a batch notes it in the slot */
};

typedef struct whi_node {
    uint8_t op, dtype, source, count;
    uint8_t in[4];
} whi_node;

/* One way of walking through memory. No slot that is written overlaps another. */
typedef struct whi_slot {
    wh_array *owner; /* NULL for positions */
    wh_ptr first;
    uint64_t address, low, high;
    wh_dtype dtype;
    int itemsize;
    int value;     /* the node that it holds now, or -1 if the slot is free */
    bool written;  /* so that value must be stored */
    bool is_dense; /* it has all the batch's elements, in C order and with no gaps */
    int64_t strides[WH_MAX_DIMS];
} whi_slot;

typedef struct whi_batch {
    wh_stream *stream;
    int ndim;
    int64_t size, extents[WH_MAX_DIMS];
    int node_count, slot_count, scalar_count;
    bool overflowed; /* running it is then an error */
    wh_ptr table;
    whi_node nodes[WHI_MAX_NODES];
    whi_cell scalars[WHI_MAX_SCALARS];
    whi_slot slots[WHI_MAX_SLOTS];
} whi_batch;

/* A batch borrows its stream and arrays. Arrays are broadcast to its shape. */
void whi_batch_start(whi_batch *batch, wh_stream *stream, wh_layout shape);

/* Each of these gives the number of a node. */
int whi_batch_read(whi_batch *batch, const wh_array *array);
int whi_batch_scalar(whi_batch *batch, wh_dtype dtype, whi_cell value);
int whi_batch_integer(whi_batch *batch, wh_dtype dtype, uint64_t value);
int whi_batch_operand(whi_batch *batch, const wh_operand *operand, wh_dtype dtype);
int whi_batch_position(whi_batch *batch, uint64_t first, const int64_t *strides); /* a uint64 */
int whi_batch_table(whi_batch *batch, wh_ptr table);
int whi_batch_cast(whi_batch *batch, int node, wh_dtype dtype);
int whi_batch_op(whi_batch *batch, int op, wh_dtype result, int count, const int *in);

#define WHI_BATCH_OP(batch, op, result, ...)                                                       \
    whi_batch_op(batch, op, result, (int)WHI_COUNT(((int[]){__VA_ARGS__})),                        \
                 (const int[]){__VA_ARGS__})

/* Casts the value to the array's dtype. Returns the slot, or NULL if the batch has overflowed. */
whi_slot *whi_batch_write(whi_batch *batch, const wh_array *array, int node);

/* The slot that walks exactly as `array` does, or NULL. */
whi_slot *whi_batch_find(whi_batch *batch, const wh_array *array);

/* What is left of a batch without its unused values, and without anything that may change from run
 * to run. Its used bytes are the key of its kernel. */
typedef struct whi_program {
    uint8_t loop, rank, width, node_count, slot_count, scalar_count;
    uint16_t turned; /* WH_TURNED in kernel/array/loop_tiled.h */
    whi_node nodes[WHI_MAX_NODES + WHI_MAX_SLOTS];
} whi_program;

typedef enum whi_loop { WHI_LOOP_SERIAL, WHI_LOOP_FLAT, WHI_LOOP_STRIDED, WHI_LOOP_TILED } whi_loop;

typedef struct whi_binding {
    const whi_slot *slots[WHI_MAX_SLOTS]; /* those that are written come first */
    whi_cell scalars[WHI_MAX_SCALARS];
    const wh_ptr *table; /* NULL if there is none */
} whi_binding;

void whi_batch_distil(const whi_batch *batch, whi_program *program, whi_binding *binding);
void whi_program_write(whi_source *source, const whi_recipe *recipe);

/* Says whether a kernel that is not there yet should be compiled. */
typedef bool whi_compile_policy(const whi_recipe *recipe);

WH_MUST_USE wh_status whi_batch_run(const whi_batch *batch);

/* Does nothing, and gives WH_ERROR_NOT_READY without a message, if `policy` declines. */
WH_MUST_USE wh_status whi_batch_try(const whi_batch *batch, whi_compile_policy *policy);

#endif
