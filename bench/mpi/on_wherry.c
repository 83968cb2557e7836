/* The solver of examples/fdtd.c on one rank: closed, and periodic with itself as every neighbour.
 *
 *     bench_mpi CELLS_ALONG_AN_AXIS */
#include "worker.h"
#include "yee.h"

#include <string.h>

/* The fields start out as a tile that repeats, so the host can step one tile to check them. */
enum { TILE = 16, STEPS = 20, EXCHANGES = 50 };
typedef float tile[TILE][TILE][TILE];
static tile initial[2][AXES], expected[2][AXES];

static int64_t size;

static float difference(tile values, const int cell[AXES], int axis, int direction)
{
    int next[AXES] = {cell[Z], cell[Y], cell[X]};
    next[axis] = (next[axis] + direction + TILE) % TILE;
    float here = values[cell[Z]][cell[Y]][cell[X]], there = values[next[Z]][next[Y]][next[X]];
    return direction > 0 ? there - here : here - there;
}

static void step_tile(int field)
{
    int other = field == E ? H : E, direction = field == H ? 1 : -1;
    for (int component = 0; component < AXES; component++)
        for (int i = 0; i < TILE * TILE * TILE; i++) {
            int cell[AXES] = {i / TILE / TILE, i / TILE % TILE, i % TILE};
            int a = (component + 2) % AXES, b = (component + 1) % AXES;
            float curl = difference(expected[other][b], cell, a, direction) -
                         difference(expected[other][a], cell, b, direction);
            expected[field][component][cell[Z]][cell[Y]][cell[X]] -=
                (float)(direction * TIME_STEP) * curl;
        }
}

static void prepare_tiles(void)
{
    uint32_t state = 1;
    for (size_t i = 0; i < sizeof initial / sizeof(float); i++) {
        state = state * 1664525 + 1013904223;
        ((float *)initial)[i] = (float)(state >> 16) / 65536;
    }
    memcpy(expected, initial, sizeof expected);
    for (int step = 0; step < STEPS; step++) {
        step_tile(H);
        step_tile(E);
    }
}

static void fill_with_tiles(const yee *solver, int field, int component)
{
    wh_array *block = yee_view(solver, field, component, yee_block(solver)), *tiled = NULL;
    int64_t count = size / TILE, shape[] = {count, TILE, count, TILE, count, TILE};
    check(wh_array_reshape(NULL, block, 2 * AXES, shape, NULL, &tiled));
    wh_array *one = NULL;
    wh_layout layout = WH_LAYOUT(WH_FLOAT32, TILE, 1, TILE, 1, TILE);
    check(wh_array_create(wh_array_context(block), layout, NULL, &one));
    check(wh_array_set(solver->stream, one, initial[field][component], layout, WH_COPY_QUEUED));
    check(wh_array_assign(solver->stream, tiled, wh_of(one)));
    wh_array_release(one);
    wh_array_release(tiled);
    wh_array_release(block);
}

/* Compares plane `z` with the tile, but for a margin that walls may have reached. */
static void check_plane(const yee *solver, int component, int64_t z, int64_t margin)
{
    int64_t width = size - 2 * margin;
    box cells = {{z, margin, margin}, {z + 1, size - margin, size - margin}};
    wh_array *view = yee_view(solver, E, component, cells);
    float *found = malloc(sizeof(float) * width * width);
    if (!found)
        bench_fail("out of memory");
    check(wh_array_get(solver->stream, found, WH_LAYOUT(WH_FLOAT32, 1, width, width), view,
                       WH_COPY_BLOCKING));
    for (int64_t y = margin; y < size - margin; y++)
        for (int64_t x = margin; x < size - margin; x++)
            if (found[(y - margin) * width + x - margin] !=
                expected[E][component][z % TILE][y % TILE][x % TILE])
                bench_fail("E is wrong at x %d, y %d, z %d", (int)x, (int)y, (int)z);
    free(found);
    wh_array_release(view);
}

static double time_steps(const void *data)
{
    const yee *solver = data;
    for (int component = 0; component < AXES; component++) {
        fill_with_tiles(solver, E, component);
        fill_with_tiles(solver, H, component);
    }
    check(wh_stream_synchronize(solver->stream));
    double start = bench_now();
    for (int step = 0; step < STEPS; step++)
        yee_step(solver);
    check(wh_stream_synchronize(solver->stream));
    double seconds = bench_now() - start;

    bool is_periodic = solver->has_below[X];
    for (int component = 0; component < AXES; component++) {
        check_plane(solver, component, size / 2, is_periodic ? 0 : STEPS + 1);
        for (int end = 0; end < 2 && is_periodic; end++)
            check_plane(solver, component, end * (size - 1), 0);
    }
    return seconds / STEPS;
}

/* Each pass of a step reads six floats a cell and writes three: as much as 4.5 copies of a field.
 */
static double time_copies(const void *data)
{
    enum { REPEATS = 4, COPIES = 9 * REPEATS };
    const yee *solver = data;
    uint64_t bytes = sizeof(float) * size * size * size;
    check(wh_stream_synchronize(solver->stream));
    double start = bench_now();
    for (int i = 0; i < COPIES; i++)
        check(wh_copy(solver->stream, wh_at(solver->fields[E][i % AXES], 0),
                      wh_at(solver->fields[H][i % AXES], 0), bytes));
    check(wh_stream_synchronize(solver->stream));
    return (bench_now() - start) / REPEATS;
}

/* The exchanges of a step, with nothing to hide behind. */
static double time_exchanges(const void *data)
{
    const yee *solver = data;
    check(wh_stream_synchronize(solver->stream));
    double start = bench_now();
    for (int i = 0; i < 2 * EXCHANGES; i++) {
        for (int component = 0; component < AXES; component++)
            check(wh_mpi_halo_start(solver->halos[i % 2][component], solver->stream, NULL));
        for (int component = 0; component < AXES; component++)
            check(wh_mpi_halo_finish(solver->halos[i % 2][component]));
    }
    check(wh_stream_synchronize(solver->stream));
    return (bench_now() - start) / EXCHANGES;
}

static yee create_solver(wh_context *context, int64_t cells, int is_periodic, unsigned flags)
{
    MPI_Comm ranks = MPI_COMM_NULL;
    MPI_Cart_create(MPI_COMM_SELF, AXES, (int[]){1, 1, 1},
                    (int[]){is_periodic, is_periodic, is_periodic}, false, &ranks);
    wh_mpi_comm *comm = NULL;
    check(
        wh_mpi_comm_create(ranks, context, WH_OPTIONS(wh_mpi_comm_options, .flags = flags), &comm));
    yee solver = yee_create(comm, (int64_t[]){cells, cells, cells});
    wh_mpi_comm_release(comm);
    MPI_Comm_free(&ranks);
    return solver;
}

int main(int argc, char **argv)
{
    size = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    if (size <= 2 * STEPS + 2 || size % TILE)
        bench_fail("the size must be a multiple of %d above %d", TILE, 2 * STEPS + 2);
    int level = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    wh_context *context = NULL;
    check(wh_context_open(NULL, &context));
    prepare_tiles();
    yee solvers[] = {create_solver(context, size, false, 0),
                     create_solver(context, size, true, WH_MPI_STAGED),
                     create_solver(context, TILE, true, WH_MPI_STAGED)};
    const bench_case cases[] = {{"fdtd", time_steps, &solvers[0]},
                                {"device-copy", time_copies, &solvers[0]},
                                {"fdtd-halos", time_steps, &solvers[1]},
                                {"halos-alone", time_exchanges, &solvers[1]},
                                {"tiny-halos-alone", time_exchanges, &solvers[2]}};
    bench_serve(wh_device_describe(wh_context_device(context))->name, cases,
                sizeof cases / sizeof *cases);
    for (size_t i = 0; i < sizeof solvers / sizeof *solvers; i++)
        yee_destroy(&solvers[i]);
    wh_context_release(context);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
