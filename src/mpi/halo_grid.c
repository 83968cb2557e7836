/* Lists the cells that the blocks of a Cartesian grid trade. Each axis is cut into runs of layers
 * that have one owner and one receiver, and a run from every axis makes a box. A sender walks the
 * very runs that its receiver does, so the two list a message's cells in the same order. */
#include "base/util.h"
#include "mpi/comm.h"
#include "mpi/halo.h"
#include "mpi/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { AXES = WH_MPI_MAX_DIMS };

/* Axes that the communicator lacks come last, with one rank and one cell. */
typedef struct axis {
    int ranks, place;
    bool is_periodic;
    int64_t below, above;
    int64_t extent;  /* of this rank's fields, with the ghosts */
    int64_t *starts; /* of each place's block in the whole grid, and then the grid's end */
} axis;

typedef struct run {
    int place;             /* of the other rank */
    int64_t start, length; /* in this rank's fields */
    bool is_ghost;         /* for the receiver */
} run;

typedef struct run_list {
    run *runs; /* NULL to only count them */
    size_t count;
} run_list;

typedef struct box {
    int rank;
    size_t serial;
    const run *along[AXES];
} box;

static int owner_of(const axis *along, int64_t cell)
{
    int owner = 0;
    for (int end = along->ranks; end - owner > 1;) {
        int middle = owner + (end - owner) / 2;
        if (along->starts[middle] <= cell)
            owner = middle;
        else
            end = middle;
    }
    return owner;
}

/* Adds the runs that make up the grid's layers [from, to) for `receiver`: all of them if this rank
 * receives, and otherwise those that it owns. */
static void add_runs(run_list *list, const axis *along, bool sends, int receiver, int64_t from,
                     int64_t to, bool is_ghost)
{
    int64_t total = along->starts[along->ranks];
    if (!along->is_periodic || !total) {
        from = from < 0 ? 0 : from;
        to = to > total ? total : to;
    }
    for (int64_t length = 0; from < to && total; from += length) {
        int64_t cell = (from % total + total) % total;
        int owner = owner_of(along, cell);
        length = along->starts[owner + 1] - cell;
        length = length < to - from ? length : to - from;
        if (sends && owner != along->place)
            continue;
        int64_t start = along->below + (sends ? cell : from) - along->starts[along->place];
        if (list->runs)
            list->runs[list->count] = (run){sends ? receiver : owner, start, length, is_ghost};
        list->count++;
    }
}

static void list_runs(run_list *list, const axis *along, bool sends)
{
    list->count = 0;
    int first = sends ? 0 : along->place, last = sends ? along->ranks - 1 : along->place;
    for (int receiver = first; receiver <= last; receiver++) {
        int64_t start = along->starts[receiver], end = along->starts[receiver + 1];
        add_runs(list, along, sends, receiver, start - along->below, start, true);
        add_runs(list, along, sends, receiver, start, end, false);
        add_runs(list, along, sends, receiver, end, end + along->above, true);
    }
}

static size_t list_boxes(box *boxes, const axis *axes, const run_list *lists, bool corners)
{
    size_t count = 0;
    for (const run *a = lists[0].runs; a < lists[0].runs + lists[0].count; a++)
        for (const run *b = lists[1].runs; b < lists[1].runs + lists[1].count; b++)
            for (const run *c = lists[2].runs; c < lists[2].runs + lists[2].count; c++) {
                int ghost_axes = a->is_ghost + b->is_ghost + c->is_ghost;
                int rank = (a->place * axes[1].ranks + b->place) * axes[2].ranks + c->place;
                if (ghost_axes == 1 || (ghost_axes && corners)) {
                    boxes[count] = (box){rank, count, {a, b, c}};
                    count++;
                }
            }
    return count;
}

static int by_rank(const void *left, const void *right)
{
    const box *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

static uint64_t volume_of(const box *each)
{
    return (uint64_t)(each->along[0]->length * each->along[1]->length * each->along[2]->length);
}

static wh_status list_cells(whi_pattern *pattern, const axis *axes, box *boxes, size_t count)
{
    qsort(boxes, count, sizeof *boxes, by_rank);
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += volume_of(&boxes[i]);
    WHI_TRY(whi_pattern_reserve(pattern, count, total));
    for (const box *each = boxes; each < boxes + count; each++) {
        int64_t *cell = whi_pattern_add(pattern, each->rank, volume_of(each));
        const run *a = each->along[0], *b = each->along[1], *c = each->along[2];
        for (int64_t i = a->start; i < a->start + a->length; i++)
            for (int64_t j = b->start; j < b->start + b->length; j++)
                for (int64_t k = c->start; k < c->start + c->length; k++)
                    *cell++ = (i * axes[1].extent + j) * axes[2].extent + k;
    }
    return WH_OK;
}

static wh_status make_pattern(whi_pattern *pattern, const axis *axes, bool corners, bool sends)
{
    run_list lists[AXES] = {0};
    size_t most_boxes = 1;
    bool has_memory = true;
    for (int i = 0; i < AXES; i++) {
        list_runs(&lists[i], &axes[i], sends);
        lists[i].runs = calloc(lists[i].count + 1, sizeof(run));
        list_runs(&lists[i], &axes[i], sends);
        has_memory &= lists[i].runs != NULL;
        most_boxes *= lists[i].count;
    }
    box *boxes = has_memory ? calloc(most_boxes + 1, sizeof *boxes) : NULL;
    wh_status status =
        boxes ? list_cells(pattern, axes, boxes, list_boxes(boxes, axes, lists, corners))
              : whi_out_of_memory();
    free(boxes);
    for (int i = 0; i < AXES; i++)
        free(lists[i].runs);
    return status;
}

/* Fills in all but `starts`. */
static wh_status read_axes(const wh_mpi_comm *comm, whi_fields fields,
                           const wh_mpi_halo_options *options, axis *axes)
{
    const wh_mpi_comm_info *info = &comm->info;
    WHI_TRY(whi_comm_check_cartesian(comm));
    WHI_TRY(whi_fields_check(comm, fields));
    const int64_t *shape = wh_array_describe(fields.arrays[0])->layout.shape;
    bool has_ghosts = false;
    for (int i = 0; i < AXES; i++) {
        int64_t below = options->below[i], above = options->above[i];
        int64_t extent = i < info->ndim ? shape[i] : 1;
        if (i >= info->ndim && (below || above))
            return whi_fail(WH_ERROR_VALUE, "axis %d has ghosts, but the communicator has %d axes",
                            i, info->ndim);
        if (below < 0 || above < 0 || below > extent || above > extent - below)
            return whi_fail(WH_ERROR_VALUE,
                            "the fields' %" PRId64 " layers along axis %d cannot hold %" PRId64
                            " ghosts below and %" PRId64 " above",
                            extent, i, below, above);
        has_ghosts |= below || above;
        axes[i] = (axis){info->dims[i], info->coords[i], info->periods[i], below, above, extent};
    }
    return has_ghosts ? WH_OK : whi_fail(WH_ERROR_VALUE, "the halo has no ghosts along any axis");
}

static void describe_axes(char *text, size_t size, const axis *axes, int ndim, bool corners)
{
    int length = snprintf(text, size, "ghosts");
    for (int i = 0; i < ndim; i++)
        length += snprintf(text + length, size - (size_t)length,
                           " %" PRId64 "+%" PRId64 " (%d ranks%s),", axes[i].below, axes[i].above,
                           axes[i].ranks, axes[i].is_periodic ? ", periodic" : "");
    snprintf(text + length, size - (size_t)length, " %s corners,", corners ? "with" : "without");
}

/* Sets `starts` from all ranks' shapes, in which the ranks at one place must have one extent. */
static wh_status place_blocks(axis *axes, const int64_t *shapes, int size)
{
    for (int i = AXES - 1, step = 1; i >= 0; step *= axes[i--].ranks) {
        for (int rank = 0; rank < size; rank++) {
            int model = rank / step % axes[i].ranks * step;
            int64_t expected = shapes[AXES * model + i], found = shapes[AXES * rank + i];
            if (found != expected)
                return whi_fail(WH_ERROR_VALUE,
                                "the ranks disagree on the shape: ranks %d and %d cover the same "
                                "part of axis %d, but with %" PRId64 " and %" PRId64 " cells",
                                model, rank, i, expected, found);
        }
        for (int place = 0; place < axes[i].ranks; place++)
            axes[i].starts[place + 1] = axes[i].starts[place] + shapes[AXES * place * step + i];
    }
    return WH_OK;
}

/* `room` has space for AXES numbers a rank, and then for each axis's starts. */
static wh_status make_patterns(const wh_mpi_comm *comm, axis *axes, bool corners, int64_t *room,
                               whi_pattern *sent, whi_pattern *received)
{
    int size = comm->info.size;
    int64_t shape[AXES];
    for (int i = 0; i < AXES; i++) {
        shape[i] = axes[i].extent - axes[i].below - axes[i].above;
        axes[i].starts = room + (size_t)(AXES + i) * (size + 1);
    }
    MPI_Request handle;
    int result =
        MPI_Iallgather(shape, AXES, MPI_INT64_T, room, AXES, MPI_INT64_T, comm->halos, &handle);
    WHI_TRY(whi_mpi_check(whi_progress_await_mpi(result, &handle), "gather the blocks' shapes"));
    WHI_TRY(place_blocks(axes, room, size));
    WHI_TRY(make_pattern(sent, axes, corners, true));
    return make_pattern(received, axes, corners, false);
}

wh_status wh_mpi_halo_create(wh_mpi_comm *comm, wh_array *const *fields, size_t field_count,
                             const wh_mpi_halo_options *given, wh_mpi_halo **halo)
{
    WHI_REQUIRE(halo);
    *halo = NULL;
    WHI_REQUIRE(comm);
    WHI_TRY(whi_mpi_guard());
    whi_fields all = {fields, field_count, comm->info.ndim};
    wh_mpi_halo_options options = {0};
    axis axes[AXES] = {0};
    int64_t *room = calloc((size_t)2 * AXES * (comm->info.size + 1), sizeof *room);
    wh_status status =
        room ? WHI_READ_OPTIONS(wh_mpi_halo_options, &options, given) : whi_out_of_memory();
    if (status == WH_OK)
        status = read_axes(comm, all, &options, axes);
    char plan[320];
    describe_axes(plan, sizeof plan, axes, all.ndim, options.corners);
    wh_status agreed = whi_halo_agree(comm, status, all, plan);
    if (status == WH_OK && agreed == WH_OK) {
        whi_pattern sent = {0}, received = {0};
        status = make_patterns(comm, axes, options.corners, room, &sent, &received);
        agreed = whi_halo_build(comm, status, all, &sent, &received, halo);
    }
    free(room);
    return agreed;
}
