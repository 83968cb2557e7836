#include "mpi/packer.h"

#include "base/util.h"
#include "mpi/comm.h"

#include <stdlib.h>
#include <string.h>
#include <wherry/wherry.h>

enum { WIDEST_WORD = 8, BLOCK_THREADS = 256 };

/* A thread moves one word. `parts` has two numbers for each peer: the position of its first cell
 * in `offsets`, and what to add to a word's own byte offset to find it in the messages. One
 * kernel serves every dtype, layout and direction, so that there is one compile. */
static const char source[] =
    "#ifdef __OPENCL_VERSION__\n"
    "#define KERNEL __kernel\n"
    "#define GLOBAL __global\n"
    "#define THREAD get_global_id(0)\n"
    "#else\n"
    "#define KERNEL __global__\n"
    "#define GLOBAL\n"
    "#define THREAD ((long)blockIdx.x * blockDim.x + threadIdx.x)\n"
    "#endif\n"
    "KERNEL void move_cells(GLOBAL char *field, long first, GLOBAL const long *offsets,\n"
    "                       GLOBAL char *messages, GLOBAL const long *parts, int part_count,\n"
    "                       long word_count, long cell_words, int word_size, int packs)\n"
    "{\n"
    "    long word = THREAD;\n"
    "    if (word >= word_count)\n"
    "        return;\n"
    "    long cell = cell_words == 1 ? word : word / cell_words;\n"
    "    int part = 0;\n"
    "    for (int end = part_count; end - part > 1;) {\n"
    "        int middle = (part + end) / 2;\n"
    "        if (parts[2 * middle] <= cell)\n"
    "            part = middle;\n"
    "        else\n"
    "            end = middle;\n"
    "    }\n"
    "    GLOBAL char *a = field + first + offsets[cell] + (word - cell * cell_words) * word_size;\n"
    "    GLOBAL char *b = messages + parts[2 * part + 1] + word * word_size;\n"
    "    GLOBAL char *from = packs ? a : b, *to = packs ? b : a;\n"
    "    if (word_size == 8)\n"
    "        *(GLOBAL long *)to = *(GLOBAL long *)from;\n"
    "    else if (word_size == 4)\n"
    "        *(GLOBAL int *)to = *(GLOBAL int *)from;\n"
    "    else if (word_size == 2)\n"
    "        *(GLOBAL short *)to = *(GLOBAL short *)from;\n"
    "    else\n"
    "        *to = *from;\n"
    "}\n";

typedef struct field_tables {
    wh_buffer *offsets; /* of each cell from the field's first element, in bytes */
    wh_buffer *parts;
    uint64_t cell_size;
} field_tables;

struct whi_packer {
    wh_kernel *kernel; /* the communicator's */
    wh_buffer *messages;
    uint64_t cell_count;
    size_t peer_count, field_count;
    int ndim;
    field_tables fields[];
};

static const wh_layout *layout_of(const wh_array *array)
{
    return &wh_array_describe(array)->layout;
}

/* Gives false if a cell's components do not touch. */
static bool measure_cell(const wh_array *array, int ndim, uint64_t *size)
{
    const wh_array_info *info = wh_array_describe(array);
    bool touch = true;
    int64_t bytes = info->itemsize;
    for (int axis = info->layout.ndim - 1; axis >= ndim; axis--) {
        touch &= info->layout.shape[axis] == 1 || info->layout.strides[axis] == bytes;
        bytes *= info->layout.shape[axis];
    }
    *size = (uint64_t)bytes;
    return touch || !info->size;
}

static wh_status check_field(const wh_mpi_comm *comm, whi_fields fields, size_t i)
{
    const wh_array *array = fields.arrays[i];
    if (!array)
        return whi_fail(WH_ERROR_VALUE, "field %zu is NULL", i);
    if (wh_array_context(array) != comm->info.context)
        return whi_fail(WH_ERROR_VALUE, "field %zu is not in the communicator's context", i);
    const wh_layout *layout = layout_of(array), *first = layout_of(fields.arrays[0]);
    if (layout->ndim < fields.ndim)
        return whi_fail(WH_ERROR_VALUE, "field %zu has %d axes, and the cells need %d", i,
                        layout->ndim, fields.ndim);
    for (int axis = 0; axis < fields.ndim; axis++) {
        if (layout->shape[axis] != first->shape[axis])
            return whi_fail(WH_ERROR_VALUE, "fields 0 and %zu differ in shape along axis %d", i,
                            axis);
        if (layout->shape[axis] > 1 && !layout->strides[axis] && wh_array_describe(array)->size)
            return whi_fail(WH_ERROR_VALUE, "field %zu is broadcast, so it cannot be written", i);
    }
    uint64_t size = 0;
    if (!measure_cell(array, fields.ndim, &size))
        return whi_fail(WH_ERROR_VALUE,
                        "the components of a cell of field %zu are not contiguous: pass each as a "
                        "field of its own",
                        i);
    return WH_OK;
}

wh_status whi_fields_check(const wh_mpi_comm *comm, whi_fields fields)
{
    if (!fields.arrays || !fields.count)
        return whi_fail(WH_ERROR_VALUE, "a halo needs at least one field");
    for (size_t i = 0; i < fields.count; i++)
        WHI_TRY(check_field(comm, fields, i));
    return WH_OK;
}

wh_status whi_pattern_reserve(whi_pattern *pattern, size_t peers, uint64_t cells)
{
    *pattern = (whi_pattern){.peers = calloc(peers + 1, sizeof *pattern->peers),
                             .cells = calloc(cells + 1, sizeof *pattern->cells)};
    return pattern->peers && pattern->cells ? WH_OK : whi_out_of_memory();
}

int64_t *whi_pattern_add(whi_pattern *pattern, int rank, uint64_t count)
{
    int64_t *place = pattern->cells + pattern->cell_count;
    if (!count)
        return place;
    if (!pattern->peer_count || pattern->peers[pattern->peer_count - 1].rank != rank)
        pattern->peers[pattern->peer_count++].rank = rank;
    pattern->peers[pattern->peer_count - 1].cell_count += count;
    pattern->cell_count += count;
    return place;
}

void whi_pattern_clear(whi_pattern *pattern)
{
    free(pattern->peers);
    free(pattern->cells);
}

static wh_status compile(wh_mpi_comm *comm)
{
    if (comm->move_cells)
        return WH_OK;
    wh_module *module = NULL;
    WHI_TRY(wh_module_compile(comm->info.context, source,
                              WH_OPTIONS(wh_compile_options, .name = "wherry_mpi"), &module));
    wh_status status = wh_module_kernel(module, "move_cells", &comm->move_cells);
    wh_module_release(module);
    return status;
}

/* Uploads and frees a table. */
static wh_status upload(wh_stream *stream, int64_t *table, uint64_t count, wh_buffer **buffer)
{
    uint64_t size = count * sizeof *table;
    wh_status status = wh_buffer_create(wh_stream_context(stream), size, NULL, buffer);
    if (status == WH_OK)
        status = wh_upload(stream, wh_at(*buffer, 0), table, size);
    free(table);
    return status;
}

static wh_status make_offsets(wh_stream *stream, const wh_layout *layout, int ndim,
                              const whi_pattern *pattern, wh_buffer **buffer)
{
    int64_t *offsets = calloc(pattern->cell_count + 1, sizeof *offsets);
    if (!offsets)
        return whi_out_of_memory();
    for (uint64_t i = 0; i < pattern->cell_count; i++) {
        int64_t position = pattern->cells[i];
        for (int axis = ndim - 1; axis > 0; position /= layout->shape[axis--])
            offsets[i] += position % layout->shape[axis] * layout->strides[axis];
        offsets[i] += position * layout->strides[0];
    }
    return upload(stream, offsets, pattern->cell_count, buffer);
}

static uint64_t part_size(const whi_peer *peer, const field_tables *field)
{
    return whi_round_up(peer->cell_count * field->cell_size, WIDEST_WORD);
}

/* Adds the field's part to each peer's message. */
static wh_status make_parts(wh_stream *stream, whi_pattern *pattern, field_tables *field)
{
    int64_t *parts = calloc(2 * pattern->peer_count + 1, sizeof *parts);
    if (!parts)
        return whi_out_of_memory();
    uint64_t first_cell = 0;
    for (size_t i = 0; i < pattern->peer_count; i++) {
        whi_peer *peer = &pattern->peers[i];
        parts[2 * i] = (int64_t)first_cell;
        parts[2 * i + 1] = (int64_t)(peer->start + peer->size - first_cell * field->cell_size);
        peer->size += part_size(peer, field);
        first_cell += peer->cell_count;
    }
    return upload(stream, parts, 2 * pattern->peer_count, &field->parts);
}

static wh_status make_tables(whi_packer *self, wh_stream *stream, whi_fields fields,
                             whi_pattern *pattern)
{
    uint64_t size = 0;
    for (size_t i = 0; i < fields.count; i++)
        measure_cell(fields.arrays[i], fields.ndim, &self->fields[i].cell_size);
    for (whi_peer *peer = pattern->peers; peer < pattern->peers + pattern->peer_count; peer++) {
        peer->start = size;
        for (size_t i = 0; i < fields.count; i++)
            size += part_size(peer, &self->fields[i]);
    }
    WHI_TRY(wh_buffer_create(wh_stream_context(stream), size, NULL, &self->messages));
    WHI_TRY(wh_fill(stream, wh_at(self->messages, 0), "", 1, size)); /* for the padding */

    for (size_t i = 0; i < fields.count; i++) {
        const wh_layout *layout = layout_of(fields.arrays[i]);
        if (i && memcmp(layout->strides, layout_of(fields.arrays[i - 1])->strides,
                        (size_t)fields.ndim * sizeof(int64_t)) == 0)
            self->fields[i].offsets = wh_buffer_retain(self->fields[i - 1].offsets);
        else
            WHI_TRY(make_offsets(stream, layout, fields.ndim, pattern, &self->fields[i].offsets));
        WHI_TRY(make_parts(stream, pattern, &self->fields[i]));
    }
    return wh_stream_synchronize(stream);
}

wh_status whi_packer_create(wh_mpi_comm *comm, whi_fields fields, whi_pattern *pattern,
                            whi_packer **packer)
{
    WHI_TRY(compile(comm));
    whi_packer *self = calloc(1, sizeof *self + fields.count * sizeof *self->fields);
    if (!self)
        return whi_out_of_memory();
    self->kernel = comm->move_cells;
    self->cell_count = pattern->cell_count;
    self->peer_count = pattern->peer_count;
    self->field_count = fields.count;
    self->ndim = fields.ndim;
    wh_status status = make_tables(self, comm->uploads, fields, pattern);
    if (status == WH_OK)
        *packer = self;
    else
        whi_packer_destroy(self);
    return status;
}

void whi_packer_destroy(whi_packer *packer)
{
    if (!packer)
        return;
    for (size_t i = 0; i < packer->field_count; i++) {
        wh_buffer_release(packer->fields[i].offsets);
        wh_buffer_release(packer->fields[i].parts);
    }
    wh_buffer_release(packer->messages);
    free(packer);
}

wh_buffer *whi_packer_messages(const whi_packer *packer)
{
    return packer->messages;
}

/* The widest word to which every cell is aligned. */
static uint64_t word_size_for(const wh_array *array, int ndim, uint64_t cell_size)
{
    const wh_array_info *info = wh_array_describe(array);
    uint64_t bits = WIDEST_WORD | cell_size | info->address;
    for (int axis = 0; axis < ndim; axis++)
        bits |= (uint64_t)info->layout.strides[axis];
    return bits & -bits;
}

static wh_status move(const whi_packer *self, wh_stream *stream, wh_array *const *arrays, int packs)
{
    for (size_t i = 0; i < self->field_count; i++) {
        const field_tables *field = &self->fields[i];
        uint64_t word_size = word_size_for(arrays[i], self->ndim, field->cell_size);
        uint64_t cell_words = field->cell_size / word_size, words = self->cell_count * cell_words;
        if (!words)
            continue;
        /* OpenCL's kernels take few offsets into a buffer, so the offset travels on its own. */
        wh_ptr place = wh_array_place(arrays[i]);
        uint64_t first = place.buffer ? place.offset : 0;
        wh_ptr base = wh_at(place.buffer, place.offset - first);
        WHI_TRY(wh_launch(stream, self->kernel, wh_cover(words, BLOCK_THREADS), base, first,
                          field->offsets, self->messages, field->parts, self->peer_count, words,
                          cell_words, word_size, packs));
    }
    return WH_OK;
}

wh_status whi_packer_pack(const whi_packer *packer, wh_stream *stream, wh_array *const *arrays)
{
    return move(packer, stream, arrays, true);
}

wh_status whi_packer_unpack(const whi_packer *packer, wh_stream *stream, wh_array *const *arrays)
{
    return move(packer, stream, arrays, false);
}
