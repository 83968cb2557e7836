/* Runs a batch: chooses the loop that suits its layouts and its device, and lays out the geometry
 * that kernel/array/loop_*.h expect. */
#include "array/batch.h"

#include <string.h>

enum {
    VECTOR_BYTES = 16,
    STRIDED_WIDTH = 4,
    SMALLEST_TILED = 16, /* below this a tile would be mostly empty */
    TILE_ELEMENT_BYTES = 32,
    SERIAL_RANK = 4,
    STRIP_WIDTH = 32,
    SERIAL_SHARE = 1 << 15
};

typedef struct job {
    wh_stream *stream;
    whi_compile_policy *policy;
    whi_program program;
    whi_binding binding;
    whi_walk walk;
    size_t words;
    int64_t geometry[4 + WH_MAX_DIMS * (2 + WHI_MAX_SLOTS)];
} job;

static wh_ptr slot_start(const job *j, int s)
{
    wh_ptr first = j->binding.slots[s]->first;
    return wh_at(first.buffer, first.offset + (uint64_t)j->walk.start[s]);
}

static int64_t slot_size(const job *j, int s)
{
    return j->binding.slots[s]->itemsize;
}

static bool rows_are_contiguous(const job *j)
{
    for (int s = 0; s < j->walk.count && j->walk.axis[0].extent > 1; s++)
        if (j->walk.axis[0].stride[s] != slot_size(j, s))
            return false;
    return true;
}

/* Whether repeating the work for several elements would cost more to compile than it saves. */
static bool is_heavy(const whi_program *program)
{
    for (const whi_node *node = program->nodes; node < program->nodes + program->node_count; node++)
        if ((node->op >= WHI_OP_BOUNDED && node->op < WHI_OP_COUNT) ||
            (whi_kind_of(node->dtype) == WHI_COMPLEX &&
             (node->op == WH_OP_POWER || (node->op >= WH_OP_SQRT && node->op <= WH_OP_ARCTANH))))
            return true;
    return false;
}

static wh_status launch(job *j, wh_arg geometry, int64_t blocks, uint32_t threads)
{
    const whi_program *program = &j->program;
    wh_context *context = wh_stream_context(j->stream);
    const whi_recipe recipe = {
        program, offsetof(whi_program, nodes) + program->node_count * sizeof(whi_node),
        whi_program_write, .names = {"wh_elementwise"}};
    wh_kernel *const *kernels = whi_kernels_find(context, &recipe);
    for (int n = 0; !kernels && n < program->node_count; n++)
        WHI_TRY(whi_target_check(context, program->nodes[n].dtype));
    if (!kernels && j->policy && !j->policy(&recipe))
        return WH_ERROR_NOT_READY;
    j->policy = NULL;
    if (!kernels)
        WHI_TRY(whi_kernels_get(context, &recipe, &kernels));
    wh_arg args[WHI_MAX_SLOTS + 3];
    size_t count = 0;
    args[count++] = geometry;
    for (int s = 0; s < program->slot_count; s++) {
        wh_ptr start = slot_start(j, s);
        args[count++] =
            j->binding.slots[s]->owner ? wh_arg_pointer(start) : wh_arg_u64(start.offset);
    }
    if (program->scalar_count)
        args[count++] = wh_arg_bytes(j->binding.scalars, program->scalar_count * sizeof(whi_cell));
    if (j->binding.table)
        args[count++] = wh_arg_pointer(*j->binding.table);
    return whi_array_launch(kernels[0], j->stream, blocks, threads, args, count);
}

static void choose(job *j, whi_loop loop, int rank, int width, unsigned turned)
{
    j->program.loop = (uint8_t)loop;
    j->program.rank = (uint8_t)rank;
    j->program.width = (uint8_t)width;
    j->program.turned = (uint16_t)turned;
    j->words = 0;
}

static void put(job *j, int64_t word)
{
    j->geometry[j->words++] = word;
}

static void put_strides(job *j, int d)
{
    for (int s = 0; s < j->walk.count; s++)
        put(j, d < j->walk.rank ? j->walk.axis[d].stride[s] : 0);
}

static wh_arg geometry_arg(const job *j)
{
    return wh_arg_bytes(j->geometry, j->words * sizeof *j->geometry);
}

static wh_status run_serial(job *j)
{
    const whi_walk *walk = &j->walk;
    int room = walk->rank <= SERIAL_RANK ? SERIAL_RANK : WH_MAX_DIMS;
    bool heavy = is_heavy(&j->program);
    int64_t size = whi_walk_size(walk), share = heavy ? SERIAL_SHARE / 16 : SERIAL_SHARE;
    choose(j, WHI_LOOP_SERIAL, room, heavy ? 1 : 2, 0);
    put(j, size);
    put(j, share);
    put(j, walk->rank);
    put(j, rows_are_contiguous(j));
    for (int d = 0; d < room; d++) {
        put(j, d < walk->rank ? walk->axis[d].extent : 1);
        put_strides(j, d);
    }
    return launch(j, geometry_arg(j), (int64_t)whi_divide_up(size, share), 1);
}

/* How many elements a thread can move in one access to each slot, or 0 if it cannot be done. */
static int flat_width(const job *j)
{
    if (j->walk.rank > 1 || !rows_are_contiguous(j))
        return 0;
    int64_t widest = 1;
    for (int s = 0; s < j->walk.count; s++)
        widest = (int64_t)whi_max(widest, slot_size(j, s));
    int width = is_heavy(&j->program) ? 1 : VECTOR_BYTES >> __builtin_ctzll(widest);
    for (int s = 0; s < j->walk.count; s++) {
        uint64_t address = j->binding.slots[s]->address + (uint64_t)j->walk.start[s];
        if (j->binding.slots[s]->owner && (address & (uint64_t)(width * slot_size(j, s) - 1)))
            return 0;
    }
    return width;
}

/* Adds an axis of geometry.h, with what it takes to divide by its extent through a multiplication.
 */
static void put_axis(job *j, int d, uint64_t extent)
{
    uint64_t shift = extent > 1 ? 64 - (uint64_t)__builtin_clzll(extent - 1) : 0;
    uint64_t multiplier = ((((uint64_t)1 << shift) - extent) << 32) / extent + 1;
    put(j, (int64_t)(extent | multiplier << 32));
    put(j, (int64_t)shift);
    put_strides(j, d);
}

/* If a slot that is only read runs along another axis than the first, makes that the second. */
static bool turn(job *j)
{
    whi_walk *walk = &j->walk;
    for (int s = 0; s < walk->count && walk->axis[0].extent >= SMALLEST_TILED; s++) {
        const whi_slot *slot = j->binding.slots[s];
        int best = 0;
        for (int d = 1; d < walk->rank && slot->owner && !slot->written; d++) {
            uint64_t stride = whi_magnitude(walk->axis[d].stride[s]);
            best = stride && stride < whi_magnitude(walk->axis[best].stride[s]) ? d : best;
        }
        if (best && walk->axis[best].extent >= SMALLEST_TILED) {
            struct whi_walk_axis second = walk->axis[1];
            walk->axis[1] = walk->axis[best];
            walk->axis[best] = second;
            return true;
        }
    }
    return false;
}

/* A CPU goes down a transposed operand in narrow strips, whose cache lines it then uses in full. */
static wh_status run_in_strips(job *j)
{
    whi_walk *walk = &j->walk;
    if (walk->rank >= SERIAL_RANK || walk->axis[0].extent < 2 * STRIP_WIDTH || !turn(j))
        return run_serial(j);
    whi_walk rest = *walk;
    struct whi_walk_axis *strips = &walk->axis[walk->rank++];
    strips->extent = walk->axis[0].extent / STRIP_WIDTH;
    walk->axis[0].extent = STRIP_WIDTH;
    rest.axis[0].extent %= STRIP_WIDTH;
    for (int s = 0; s < walk->count; s++) {
        strips->stride[s] = walk->axis[0].stride[s] * STRIP_WIDTH;
        rest.start[s] += strips->stride[s] * strips->extent;
    }
    WHI_TRY(run_serial(j));
    *walk = rest;
    return rest.axis[0].extent ? run_serial(j) : WH_OK;
}

static wh_status run_tiled(job *j)
{
    const whi_walk *walk = &j->walk;
    const struct whi_walk_axis second = walk->axis[1];
    unsigned turned = 0;
    int64_t bytes = 0, blocks = 1;
    for (int s = 0; s < walk->count; s++) {
        const whi_slot *slot = j->binding.slots[s];
        uint64_t stride = whi_magnitude(second.stride[s]);
        if (slot->owner && !slot->written && stride &&
            stride < whi_magnitude(walk->axis[0].stride[s]) &&
            bytes + slot_size(j, s) <= TILE_ELEMENT_BYTES) {
            turned |= 1U << s;
            bytes += slot_size(j, s);
        }
    }
    int side = bytes <= 4 && walk->axis[0].extent >= 256 && second.extent >= 256 ? 64 : 32;
    choose(j, WHI_LOOP_TILED, walk->rank, side, turned);
    put(j, 0);
    put(j, walk->axis[0].extent);
    put(j, second.extent);
    for (int d = 0; d < walk->rank; d++) {
        uint64_t tiles = whi_divide_up(walk->axis[d].extent, d < 2 ? side : 1);
        put_axis(j, d, tiles);
        blocks *= (int64_t)tiles;
    }
    return launch(j, geometry_arg(j), blocks, WHI_THREADS);
}

static wh_status run_strided(job *j)
{
    if (turn(j))
        return run_tiled(j);
    int64_t size = whi_walk_size(&j->walk);
    int width = is_heavy(&j->program) ? 1 : STRIDED_WIDTH;
    choose(j, WHI_LOOP_STRIDED, j->walk.rank, width, 0);
    put(j, size);
    put(j, 0);
    put(j, 0);
    for (int d = 0; d < j->walk.rank; d++)
        put_axis(j, d, j->walk.axis[d].extent);
    return launch(j, geometry_arg(j), (int64_t)whi_divide_up(size, WHI_THREADS * width),
                  WHI_THREADS);
}

/* The strided loops count in 32 bits, so larger work is halved until it fits. */
static wh_status run_in_pieces(job *j)
{
    if (whi_walk_size(&j->walk) <= whi_array_tuned.launch_elements)
        return run_strided(j);
    int d = 0;
    for (int other = 1; other < j->walk.rank; other++)
        d = j->walk.axis[other].extent >= j->walk.axis[d].extent ? other : d;
    whi_walk rest = j->walk;
    j->walk.axis[d].extent /= 2;
    rest.axis[d].extent -= j->walk.axis[d].extent;
    for (int s = 0; s < rest.count; s++)
        rest.start[s] += j->walk.axis[d].extent * rest.axis[d].stride[s];
    WHI_TRY(run_in_pieces(j));
    j->walk = rest;
    return run_in_pieces(j);
}

/* Whether it is a plain copy or fill. Those share a kernel for each size of element. */
static bool only_moves(whi_program *program)
{
    whi_node *nodes = program->nodes;
    if (program->node_count != 2 ||
        (nodes[0].op != WHI_NODE_LOAD && nodes[0].op != WHI_NODE_SCALAR))
        return false;
    if (whi_kind_of(nodes[0].dtype) != WHI_COMPLEX)
        nodes[0].dtype = nodes[1].dtype = (uint8_t)whi_dtype_unsigned(whi_size_of(nodes[0].dtype));
    return true;
}

static wh_status move_contiguous(const job *j)
{
    uint64_t count = (uint64_t)j->walk.axis[0].extent, size = (uint64_t)slot_size(j, 0);
    if (j->program.scalar_count)
        return wh_fill(j->stream, slot_start(j, 0), j->binding.scalars, size, count);
    if (j->program.slot_count == 1)
        return WH_OK;
    return wh_copy(j->stream, slot_start(j, 0), slot_start(j, 1), count * size);
}

static void plan_walk(job *j, const whi_batch *batch)
{
    whi_walk *walk = &j->walk;
    const int64_t *strides[WHI_MAX_SLOTS];
    bool all_dense = true;
    walk->rank = 1;
    walk->count = j->program.slot_count;
    walk->axis[0].extent = batch->size;
    for (int s = 0; s < walk->count; s++) {
        walk->start[s] = 0;
        walk->axis[0].stride[s] = slot_size(j, s);
        strides[s] = j->binding.slots[s]->strides;
        all_dense &= j->binding.slots[s]->is_dense;
    }
    if (!all_dense)
        whi_walk_plan(walk, batch->ndim, batch->extents, strides, walk->count, WHI_WALK_ANY_WAY);
}

wh_status whi_batch_try(const whi_batch *batch, whi_compile_policy *policy)
{
    if (batch->overflowed)
        return whi_fail(WH_ERROR_UNSUPPORTED, "the operation has too many operands for one kernel");
    job j;
    j.stream = batch->stream;
    j.policy = policy;
    whi_batch_distil(batch, &j.program, &j.binding);
    int64_t size = batch->size;
    if (j.program.slot_count == 0 || size == 0)
        return WH_OK;
    plan_walk(&j, batch);
    if (only_moves(&j.program) && j.walk.rank == 1 && rows_are_contiguous(&j))
        return move_contiguous(&j);
    if (!whi_wants_wide(wh_stream_context(j.stream)))
        return run_in_strips(&j);
    int width = flat_width(&j);
    if (!width)
        return run_in_pieces(&j);
    choose(&j, WHI_LOOP_FLAT, 1, width, 0);
    int block_bits = __builtin_ctz(WHI_THREADS * width);
    return launch(&j, wh_arg_i64(size), ((size - 1) >> block_bits) + 1, WHI_THREADS);
}

wh_status whi_batch_run(const whi_batch *batch)
{
    return whi_batch_try(batch, NULL);
}
