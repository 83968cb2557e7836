/* A pulse rings in a metal box, and the box's lowest resonance is checked against theory.
 *
 *     mpirun -n 4 fdtd [SIZE [PICTURE.png [RANKS_Z RANKS_Y RANKS_X]]]
 *
 * The box has SIZE x SIZE x SIZE/2 cells. The solver is in yee.h. The fields have the same bits on
 * any number of ranks, as the checksum shows. */
#include "png.h"
#include "yee.h"

#include <math.h>
#include <string.h>

enum { STEPS_PER_CELL = 16 }; /* between five and six periods of the lowest mode */
enum { LEAST_PICTURE = 512 };
static const double pi = 3.14159265358979323846, tolerance = 0.005;

static void *allocate(int64_t count, size_t size)
{
    void *memory = calloc((size_t)count, size);
    if (!memory) {
        wh_error_set("out of host memory", 0);
        check(WH_ERROR_MEMORY);
    }
    return memory;
}

static int64_t cell_count(const yee *solver)
{
    return solver->shape[Z] * solver->shape[Y] * solver->shape[X];
}

/* Where the block's i-th cell is in the whole grid. */
static void locate(const yee *solver, int64_t i, int64_t cell[AXES])
{
    for (int axis = X; axis >= Z; i /= solver->shape[axis--])
        cell[axis] = solver->start[axis] + i % solver->shape[axis];
}

/* A ball of magnetic field, off the centre and askew, so that it excites modes of every kind. */
static void set_pulse(const yee *solver, const int64_t grid[AXES])
{
    const int64_t centre[] = {grid[Z] * 2 / 5, grid[Y] * 2 / 3, grid[X] / 4}, radius = grid[X] / 6;
    float *values = allocate(cell_count(solver), sizeof *values);
    for (int component = 0; component < AXES; component++) {
        for (int64_t i = 0, cell[AXES]; i < cell_count(solver); i++) {
            locate(solver, i, cell);
            int64_t depth = radius * radius;
            for (int axis = 0; axis < AXES; axis++)
                depth -= (cell[axis] - centre[axis]) * (cell[axis] - centre[axis]);
            values[i] = depth > 0 ? (float)((1 << component) * depth * depth) : 0;
        }
        wh_array *view = yee_view(solver, H, component, yee_block(solver));
        check(wh_array_set(solver->stream, view, values,
                           (wh_layout){WH_FLOAT32, AXES, solver->shape, NULL}, WH_COPY_QUEUED));
        wh_array_release(view);
    }
    free(values);
}

/* Returns Ez at one cell after each step, on every rank. */
static float *simulate(wh_mpi_comm *comm, const yee *solver, const int64_t grid[AXES], int steps)
{
    const int64_t probe[] = {grid[Z] / 2, grid[Y] / 2, grid[X] / 2};
    int64_t place = solver->origin;
    bool has_probe = true;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t at = probe[axis] - solver->start[axis];
        has_probe &= at >= 0 && at < solver->shape[axis];
        place += at * solver->step[axis];
    }
    wh_stream *stream = solver->stream;
    wh_buffer *history = NULL;
    check(wh_buffer_create(wh_stream_context(stream), steps * sizeof(float), NULL, &history));
    check(wh_fill(stream, wh_at(history, 0), &(float){0}, sizeof(float), steps));

    for (int step = 0; step < steps; step++) {
        yee_step(solver);
        if (has_probe)
            check(wh_copy(stream, wh_at(history, step * sizeof(float)),
                          wh_at(solver->fields[E][Z], place * sizeof(float)), sizeof(float)));
    }

    wh_mpi_request *sum = NULL;
    check(wh_mpi_all_reduce(comm, stream, wh_at(history, 0), wh_at(history, 0), steps, WH_FLOAT32,
                            WH_REDUCE_SUM, &sum));
    check(wh_mpi_request_finish(sum, NULL));
    float *signal = allocate(steps, sizeof *signal);
    check(wh_download(stream, signal, wh_at(history, 0), steps * sizeof(float)));
    wh_mpi_request_release(sum);
    wh_buffer_release(history);
    return signal;
}

/* The signal's spectrum at so many cycles in its whole length, under a Hann window. */
static double amplitude(const float *signal, int steps, double cycles)
{
    double real = 0, imaginary = 0;
    for (int i = 0; i < steps; i++) {
        double angle = 2 * pi * (i + 0.5) / steps, value = signal[i] * (1 - cos(angle));
        real += value * cos(cycles * angle);
        imaginary += value * sin(cycles * angle);
    }
    return hypot(real, imaginary);
}

/* The first peak that stands clear of the window's side lobes, in cycles per unit of time. */
static double lowest_resonance(const float *signal, int steps)
{
    enum { MOST_CYCLES = 12 };
    double highest = 0, cycles = 0;
    for (int i = 0; i < 4 * MOST_CYCLES; i++)
        highest = fmax(highest, amplitude(signal, steps, i / 4.0));
    while (amplitude(signal, steps, cycles) < highest / 10)
        cycles += 0.25;
    while (amplitude(signal, steps, cycles + 0.001) > amplitude(signal, steps, cycles))
        cycles += 0.001;
    return cycles / (steps * TIME_STEP);
}

static uint64_t scramble(uint64_t bits)
{
    bits *= 0x9E3779B97F4A7C15;
    return (bits ^ bits >> 32) * 0x9E3779B97F4A7C15;
}

/* Returns a checksum of every value and its place, and gives the strength of E in the middle plane.
 */
static uint64_t survey(const yee *solver, const int64_t grid[AXES], float *plane)
{
    uint64_t checksum = 0;
    float *values = allocate(cell_count(solver), sizeof *values);
    for (int part = 0; part < 2 * AXES; part++) {
        wh_array *view = yee_view(solver, part / AXES, part % AXES, yee_block(solver));
        check(wh_array_get(solver->stream, values,
                           (wh_layout){WH_FLOAT32, AXES, solver->shape, NULL}, view,
                           WH_COPY_BLOCKING));
        wh_array_release(view);
        for (int64_t i = 0, cell[AXES]; i < cell_count(solver); i++) {
            locate(solver, i, cell);
            uint32_t bits = 0;
            memcpy(&bits, &values[i], sizeof bits);
            uint64_t place = ((part * grid[Z] + cell[Z]) * grid[Y] + cell[Y]) * grid[X] + cell[X];
            checksum += scramble(scramble(place) + bits);
            float *pixel = &plane[cell[Y] * grid[X] + cell[X]];
            if (part / AXES == E && cell[Z] == grid[Z] / 2)
                *pixel = hypotf(*pixel, values[i]);
        }
    }
    free(values);
    MPI_Allreduce(MPI_IN_PLACE, &checksum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, plane, (int)(grid[Y] * grid[X]), MPI_FLOAT, MPI_SUM,
                  MPI_COMM_WORLD);
    return checksum;
}

static bool draw(const char *path, const float *plane, int size)
{
    float strongest = 0;
    for (int i = 0; i < size * size; i++)
        strongest = fmaxf(strongest, plane[i]);
    int zoom = (LEAST_PICTURE + size - 1) / size, width = zoom * size;
    float *pixels = allocate(width * width, sizeof *pixels);
    for (int i = 0; i < width * width; i++)
        pixels[i] = plane[i / width / zoom * size + i % width / zoom] / strongest;
    bool written = write_png(path, pixels, width);
    if (written)
        printf("wrote %s\n", path);
    else
        perror(path);
    free(pixels);
    return written;
}

/* The lowest mode with an Ez has half a wave along x and along y, and none along z. */
static bool check_resonance(const float *signal, int steps, const int64_t grid[AXES])
{
    double found = lowest_resonance(signal, steps);
    double theory = hypot(1.0 / (double)grid[X], 1.0 / (double)grid[Y]) / 2;
    bool agrees = fabs(found / theory - 1) < tolerance;
    printf("lowest resonance %.6f, in theory %.6f: off by %+.2f%%%s\n", found, theory,
           100 * (found / theory - 1), agrees ? "" : ", which is too much");
    return agrees;
}

static bool run(MPI_Comm ranks, int size, const char *picture)
{
    wh_device *device = NULL;
    wh_context *context = NULL;
    wh_mpi_comm *comm = NULL;
    check(wh_mpi_device_find(ranks, NULL, &device));
    check(wh_context_create(&device, 1, &context));
    check(wh_mpi_comm_create(ranks, context, NULL, &comm));
    const wh_mpi_comm_info *info = wh_mpi_comm_describe(comm);

    const int64_t grid[] = {size / 2, size, size};
    int steps = STEPS_PER_CELL * size;
    if (info->rank == 0) {
        printf("%d x %d x %d cells, %d steps, on %d x %d x %d ranks, with %s\n", size, size,
               size / 2, steps, info->dims[X], info->dims[Y], info->dims[Z],
               wh_device_describe(device)->name);
        fflush(stdout);
    }
    yee solver = yee_create(comm, grid);
    set_pulse(&solver, grid);
    double start = MPI_Wtime();
    float *signal = simulate(comm, &solver, grid, steps);
    double seconds = MPI_Wtime() - start;
    float *plane = allocate(size * size, sizeof *plane);
    uint64_t checksum = survey(&solver, grid, plane);

    bool succeeded = true;
    if (info->rank == 0) {
        printf("%.3g billion cell updates a second (%.3g s)\n",
               1e-9 * (double)(grid[Z] * grid[Y] * grid[X]) * steps / seconds, seconds);
        printf("checksum %016llx\n", (unsigned long long)checksum);
        succeeded &= check_resonance(signal, steps, grid);
        succeeded &= draw(picture, plane, size);
    }
    free(plane);
    free(signal);
    yee_destroy(&solver);
    wh_mpi_comm_release(comm);
    wh_context_release(context);
    return succeeded;
}

/* 0 unless it is a number in the range. */
static int number(const char *text, int least, int most)
{
    char *end = NULL;
    long value = strtol(text, &end, 10);
    return *end || value < least || value > most ? 0 : (int)value;
}

/* Returns what is wrong with them, or NULL. */
static const char *read_arguments(int argc, char **argv, int *size, int dims[AXES])
{
    int rank_count = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    if (argc > 3 && argc != 3 + AXES)
        return "the ranks take three numbers";
    *size = argc > 1 ? number(argv[1], 12, 16384) : 96;
    if (!*size)
        return "SIZE must be a number from 12 to 16384";
    for (int axis = 0; axis < AXES; axis++)
        dims[axis] = argc > 3 ? number(argv[3 + axis], 1, rank_count) : 0;
    if (argc <= 3)
        MPI_Dims_create(rank_count, AXES, dims);
    if ((int64_t)dims[Z] * dims[Y] * dims[X] != rank_count)
        return "RANKS_Z, RANKS_Y and RANKS_X must multiply to the number of ranks";
    if (dims[Z] > *size / 2 || dims[Y] > *size || dims[X] > *size)
        return "an axis has more ranks than cells";
    return NULL;
}

int main(int argc, char **argv)
{
    /* With this level a thread moves the halos along. Any other works too. */
    int level = 0, rank = 0, size = 0, dims[AXES] = {0};
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *mistake = read_arguments(argc, argv, &size, dims);
    if (mistake) {
        if (rank == 0)
            fprintf(stderr,
                    "fdtd: %s\nusage: fdtd [SIZE [PICTURE.png [RANKS_Z RANKS_Y RANKS_X]]]\n",
                    mistake);
        MPI_Finalize();
        return 2;
    }
    MPI_Comm ranks = MPI_COMM_NULL;
    MPI_Cart_create(MPI_COMM_WORLD, AXES, dims, (int[]){false, false, false}, false, &ranks);
    bool succeeded = run(ranks, size, argc > 2 ? argv[2] : "fdtd.png");
    MPI_Comm_free(&ranks);
    MPI_Finalize();
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
