#include "array/batch.h"

#include <string.h>

void whi_batch_start(whi_batch *batch, wh_stream *stream, wh_layout shape)
{
    batch->stream = stream;
    batch->ndim = shape.ndim;
    batch->size = 1;
    for (int d = 0; d < shape.ndim; d++)
        batch->size *= batch->extents[d] = shape.shape[d];
    batch->node_count = batch->slot_count = batch->scalar_count = 0;
    batch->overflowed = false;
}

static int add_node(whi_batch *batch, int op, wh_dtype dtype, int source)
{
    batch->overflowed |= batch->node_count == WHI_MAX_NODES;
    if (batch->overflowed)
        return 0;
    batch->nodes[batch->node_count] = (whi_node){(uint8_t)op, (uint8_t)dtype, (uint8_t)source};
    return batch->node_count++;
}

static whi_slot *add_slot(whi_batch *batch)
{
    int s = 0;
    while (s < batch->slot_count && batch->slots[s].value >= 0)
        s++;
    batch->overflowed |= s == WHI_MAX_SLOTS;
    if (batch->overflowed)
        return NULL;
    batch->slot_count += s == batch->slot_count;
    batch->slots[s].written = false;
    return &batch->slots[s];
}

whi_slot *whi_batch_find(whi_batch *batch, const wh_array *array)
{
    for (whi_slot *slot = batch->slots; slot < batch->slots + batch->slot_count; slot++) {
        if (slot->address != array->info.address || slot->value < 0 ||
            slot->owner != array->owner || slot->dtype != whi_dtype_of(array))
            continue;
        int64_t strides[WH_MAX_DIMS];
        whi_broadcast_strides(whi_layout_of(array), batch->ndim, strides);
        if (memcmp(strides, slot->strides, (size_t)batch->ndim * sizeof *strides) == 0)
            return slot;
    }
    return NULL;
}

static whi_slot *add_array(whi_batch *batch, const wh_array *array)
{
    whi_slot *slot = add_slot(batch);
    if (!slot)
        return NULL;
    slot->owner = array->owner;
    slot->first = array->first;
    slot->address = array->info.address;
    slot->low = array->low;
    slot->high = array->high;
    slot->dtype = whi_dtype_of(array);
    slot->itemsize = (int)array->info.itemsize;
    slot->is_dense = array->info.c_contiguous && array->info.size == batch->size;
    whi_broadcast_strides(whi_layout_of(array), batch->ndim, slot->strides);
    return slot;
}

int whi_batch_read(whi_batch *batch, const wh_array *array)
{
    whi_slot *slot = whi_batch_find(batch, array);
    if (!slot && (slot = add_array(batch, array)))
        slot->value = add_node(batch, WHI_NODE_LOAD, slot->dtype, (int)(slot - batch->slots));
    return slot ? slot->value : 0;
}

whi_slot *whi_batch_write(whi_batch *batch, const wh_array *array, int node)
{
    node = whi_batch_cast(batch, node, whi_dtype_of(array));
    whi_slot *slot = whi_batch_find(batch, array);
    if (slot || (slot = add_array(batch, array))) {
        slot->value = node;
        slot->written = true;
    }
    return slot;
}

int whi_batch_position(whi_batch *batch, uint64_t first, const int64_t *strides)
{
    whi_slot *slot = add_slot(batch);
    if (!slot)
        return 0;
    slot->owner = NULL;
    slot->first = wh_address(first);
    slot->address = slot->low = slot->high = 0;
    slot->dtype = WH_UINT8; /* so that a stride of 1 counts as contiguous */
    slot->itemsize = 1;
    slot->is_dense = false;
    for (int d = 0; d < batch->ndim; d++)
        slot->strides[d] = strides[d];
    slot->value = add_node(batch, WHI_NODE_POSITION, WH_UINT64, (int)(slot - batch->slots));
    return slot->value;
}

int whi_batch_scalar(whi_batch *batch, wh_dtype dtype, whi_cell value)
{
    batch->overflowed |= batch->scalar_count == WHI_MAX_SCALARS;
    if (batch->overflowed)
        return 0;
    batch->scalars[batch->scalar_count] = value;
    return add_node(batch, WHI_NODE_SCALAR, dtype, batch->scalar_count++);
}

int whi_batch_integer(whi_batch *batch, wh_dtype dtype, uint64_t value)
{
    return whi_batch_scalar(batch, dtype, (whi_cell){{value}});
}

int whi_batch_operand(whi_batch *batch, const wh_operand *operand, wh_dtype dtype)
{
    if (operand->array)
        return whi_batch_cast(batch, whi_batch_read(batch, operand->array), dtype);
    return whi_batch_scalar(batch, dtype, whi_scalar_cast(operand, dtype));
}

int whi_batch_table(whi_batch *batch, wh_ptr table)
{
    batch->table = table;
    return add_node(batch, WHI_NODE_POINTER, WH_UINT64, 0);
}

int whi_batch_op(whi_batch *batch, int op, wh_dtype result, int count, const int *in)
{
    int added = add_node(batch, op, result, 0);
    if (batch->overflowed)
        return 0;
    batch->nodes[added].count = (uint8_t)count;
    for (int k = 0; k < count; k++)
        batch->nodes[added].in[k] = (uint8_t)in[k];
    return added;
}

int whi_batch_cast(whi_batch *batch, int node, wh_dtype dtype)
{
    if (batch->overflowed || batch->nodes[node].dtype == dtype)
        return node;
    return whi_batch_op(batch, WHI_OP_CAST, dtype, 1, &node);
}

static void mark_needed(const whi_batch *batch, bool *needed)
{
    for (int n = batch->node_count - 1; n >= 0; n--) {
        const whi_node *node = &batch->nodes[n];
        needed[n] |= node->op == WHI_OP_STORE_AT;
        for (int k = 0; needed[n] && k < node->count; k++)
            needed[node->in[k]] = true;
    }
}

/* Lists the written slots by the age of their values, which unlike their places does not depend on
 * what came and went before. */
static int list_written(const whi_batch *batch, const whi_slot **slots)
{
    int count = 0;
    for (const whi_slot *slot = batch->slots; slot < batch->slots + batch->slot_count; slot++) {
        if (!slot->written)
            continue;
        int at = count++;
        for (; at > 0 && slots[at - 1]->value > slot->value; at--)
            slots[at] = slots[at - 1];
        slots[at] = slot;
    }
    return count;
}

static uint8_t bind_slot(whi_program *program, whi_binding *binding, const whi_slot *slot)
{
    uint8_t at = 0;
    while (at < program->slot_count && binding->slots[at] != slot)
        at++;
    binding->slots[at] = slot;
    program->slot_count += at == program->slot_count;
    return at;
}

void whi_batch_distil(const whi_batch *batch, whi_program *program, whi_binding *binding)
{
    bool needed[WHI_MAX_NODES] = {false};
    uint8_t renamed[WHI_MAX_NODES] = {0};
    int written = list_written(batch, binding->slots);
    for (int s = 0; s < written; s++)
        needed[binding->slots[s]->value] = true;
    mark_needed(batch, needed);
    memset(program, 0, offsetof(whi_program, nodes));
    program->slot_count = (uint8_t)written;
    binding->table = NULL;
    for (int n = 0; n < batch->node_count; n++) {
        if (!needed[n])
            continue;
        whi_node node = batch->nodes[n];
        for (int k = 0; k < node.count; k++)
            node.in[k] = renamed[node.in[k]];
        if (node.op == WHI_NODE_LOAD || node.op == WHI_NODE_POSITION) {
            node.source = bind_slot(program, binding, &batch->slots[node.source]);
        } else if (node.op == WHI_NODE_SCALAR) {
            binding->scalars[program->scalar_count] = batch->scalars[node.source];
            node.source = program->scalar_count++;
        } else if (node.op == WHI_NODE_POINTER) {
            binding->table = &batch->table;
        }
        renamed[n] = program->node_count;
        program->nodes[program->node_count++] = node;
    }
    for (int s = 0; s < written; s++) {
        const whi_slot *slot = binding->slots[s];
        program->nodes[program->node_count++] =
            (whi_node){WHI_NODE_STORE, (uint8_t)slot->dtype, (uint8_t)s, 1, {renamed[slot->value]}};
    }
}
