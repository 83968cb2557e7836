/* Maxwell's equations in a vacuum by Yee's scheme, on a grid that is split over MPI ranks.
 *
 * Lengths are in cells and the speed of light is 1. A cell holds E on the three edges that leave
 * its lowest corner, and H on the three faces that meet there. So H needs E from the cells above,
 * and E needs H from those below. Where an axis is not periodic, perfect conductors close it. */
#ifndef EXAMPLES_YEE_H
#define EXAMPLES_YEE_H

#include <stdio.h>
#include <stdlib.h>
#include <wherry/mpi.h>
#include <wherry/wherry.h>

/* Below the limit of 1 / sqrt(3), and a power of two: products with it are exact, so it does not
 * matter whether a compiler fuses them with the additions. */
#define TIME_STEP 0.5

/* It compiles both as CUDA C and as OpenCL C. A launch covers one box of cells. */
static const char yee_source[] =
    "#ifdef __OPENCL_VERSION__\n"
    "#define KERNEL __kernel\n"
    "#define FIELD __global float *restrict\n"
    "#define THREAD(axis, number) (int)get_global_id(number)\n"
    "#else\n"
    "#define KERNEL __global__\n"
    "#define FIELD float *__restrict__\n"
    "#define THREAD(axis, number) (int)(blockIdx.axis * blockDim.axis + threadIdx.axis)\n"
    "#endif\n"
    "\n"
    "KERNEL void step_h(FIELD hx, FIELD hy, FIELD hz,\n"
    "                   const FIELD ex, const FIELD ey, const FIELD ez, float dt,\n"
    "                   long first, long row, long plane, int width, int height)\n"
    "{\n"
    "    int x = THREAD(x, 0), y = THREAD(y, 1), z = THREAD(z, 2);\n"
    "    if (x >= width || y >= height)\n"
    "        return;\n"
    "    long i = first + z * plane + y * row + x;\n"
    "    float new_x = hx[i] - dt * ((ez[i + row] - ez[i]) - (ey[i + plane] - ey[i]));\n"
    "    float new_y = hy[i] - dt * ((ex[i + plane] - ex[i]) - (ez[i + 1] - ez[i]));\n"
    "    float new_z = hz[i] - dt * ((ey[i + 1] - ey[i]) - (ex[i + row] - ex[i]));\n"
    "    hx[i] = new_x, hy[i] = new_y, hz[i] = new_z;\n"
    "}\n"
    "\n"
    "/* E stays 0 along a wall: the low ones are given, and the high ones are ghosts. */\n"
    "KERNEL void step_e(FIELD ex, FIELD ey, FIELD ez,\n"
    "                   const FIELD hx, const FIELD hy, const FIELD hz, float dt,\n"
    "                   long first, long row, long plane, int width, int height,\n"
    "                   int wall_x, int wall_y, int wall_z)\n"
    "{\n"
    "    int x = THREAD(x, 0), y = THREAD(y, 1), z = THREAD(z, 2);\n"
    "    if (x >= width || y >= height)\n"
    "        return;\n"
    "    long i = first + z * plane + y * row + x;\n"
    "    float new_x = ex[i] + dt * ((hz[i] - hz[i - row]) - (hy[i] - hy[i - plane]));\n"
    "    float new_y = ey[i] + dt * ((hx[i] - hx[i - plane]) - (hz[i] - hz[i - 1]));\n"
    "    float new_z = ez[i] + dt * ((hy[i] - hy[i - 1]) - (hx[i] - hx[i - row]));\n"
    "    ex[i] = y == wall_y || z == wall_z ? 0 : new_x;\n"
    "    ey[i] = z == wall_z || x == wall_x ? 0 : new_y;\n"
    "    ez[i] = x == wall_x || y == wall_y ? 0 : new_z;\n"
    "}\n";

enum { Z, Y, X, AXES }; /* slowest first, in shapes and for the components alike */
enum { E, H };

/* Floats in a cache line. Rows start on one, or a GPU would lose an eighth of its speed. */
enum { LINE = 32 };

typedef struct yee {
    wh_stream *stream;
    int64_t start[AXES], shape[AXES]; /* this rank's block of the grid */
    int64_t step[AXES], origin;       /* in floats: from cell to cell, and to the first */
    bool has_below[AXES], has_above[AXES];
    wh_kernel *kernels[2];
    wh_buffer *fields[2][AXES];
    wh_mpi_halo *halos[2][AXES]; /* NULL where a component has no neighbour */
} yee;

typedef struct box {
    int64_t from[AXES], to[AXES];
} box;

static void check(wh_status status)
{
    if (status != WH_OK) {
        fprintf(stderr, "fdtd: %s\n", wh_error_message());
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        exit(EXIT_FAILURE);
    }
}

/* One component in a box, which may take in the ghosts at -1 and at the block's extent. */
static wh_array *yee_view(const yee *self, int field, int component, box cells)
{
    int64_t first = self->origin, shape[AXES], strides[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        first += cells.from[axis] * self->step[axis];
        shape[axis] = cells.to[axis] - cells.from[axis];
        strides[axis] = self->step[axis] * (int64_t)sizeof(float);
    }
    wh_array *view = NULL;
    check(wh_array_wrap(wh_stream_context(self->stream),
                        wh_at(self->fields[field][component], first * sizeof(float)),
                        (wh_layout){WH_FLOAT32, AXES, shape, strides}, &view));
    return view;
}

static box yee_block(const yee *self)
{
    return (box){{0, 0, 0}, {self->shape[Z], self->shape[Y], self->shape[X]}};
}

/* A curl never differences a component along its own axis, so only two of its faces travel. */
static wh_mpi_halo *create_halo(const yee *self, wh_mpi_comm *comm, int field, int component)
{
    wh_mpi_halo_options options = {.struct_size = sizeof options};
    box cells = yee_block(self);
    bool is_needed = false;
    for (int axis = 0; axis < AXES; axis++) {
        if (axis == component || !(self->has_below[axis] || self->has_above[axis]))
            continue;
        is_needed = true;
        cells.from[axis] -= options.below[axis] = field == H;
        cells.to[axis] += options.above[axis] = field == E;
    }
    wh_mpi_halo *halo = NULL;
    wh_array *view = yee_view(self, field, component, cells);
    if (is_needed)
        check(wh_mpi_halo_create(comm, &view, 1, &options, &halo));
    wh_array_release(view);
    return halo;
}

/* Collective, on a Cartesian communicator of three axes. The fields start out as 0. */
static yee yee_create(wh_mpi_comm *comm, const int64_t grid[AXES])
{
    const wh_mpi_comm_info *ranks = wh_mpi_comm_describe(comm);
    yee self = {.stream = wh_context_stream(ranks->context)};
    check(wh_mpi_block(comm, grid, self.start, self.shape));
    for (int axis = 0; axis < AXES; axis++) {
        self.has_below[axis] = ranks->periods[axis] || ranks->coords[axis] > 0;
        self.has_above[axis] = ranks->periods[axis] || ranks->coords[axis] < ranks->dims[axis] - 1;
    }
    /* The spare line between two rows holds a ghost of each. */
    self.step[X] = 1;
    self.step[Y] = (self.shape[X] + LINE - 1) / LINE * LINE + LINE;
    self.step[Z] = self.step[Y] * (self.shape[Y] + 2);
    self.origin = self.step[Z] + self.step[Y] + LINE;
    uint64_t floats = self.step[Z] * (self.shape[Z] + 2);

    wh_module *module = NULL;
    check(wh_module_compile(ranks->context, yee_source, NULL, &module));
    for (int field = E; field <= H; field++) {
        check(wh_module_kernel(module, field == E ? "step_e" : "step_h", &self.kernels[field]));
        for (int component = 0; component < AXES; component++) {
            wh_buffer **buffer = &self.fields[field][component];
            check(wh_buffer_create(ranks->context, floats * sizeof(float), NULL, buffer));
            check(wh_fill(self.stream, wh_at(*buffer, 0), &(float){0}, sizeof(float), floats));
            self.halos[field][component] = create_halo(&self, comm, field, component);
        }
    }
    wh_module_release(module);
    return self;
}

static void yee_destroy(yee *self)
{
    for (int field = E; field <= H; field++) {
        wh_kernel_release(self->kernels[field]);
        for (int component = 0; component < AXES; component++) {
            wh_mpi_halo_release(self->halos[field][component]);
            wh_buffer_release(self->fields[field][component]);
        }
    }
}

static void update_box(const yee *self, int field, box cells)
{
    int64_t first = self->origin;
    int size[AXES], wall[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        first += cells.from[axis] * self->step[axis];
        size[axis] = (int)(cells.to[axis] - cells.from[axis]);
        wall[axis] = self->has_below[axis] ? -1 : (int)-cells.from[axis];
        if (!size[axis])
            return;
    }
    uint32_t across = size[X] > LINE ? 4 * LINE : LINE;
    wh_launch_options shape = wh_cover_2d(size[X], size[Y], across, 256 / across);
    shape.grid.z = size[Z];
    wh_buffer *const *e = self->fields[E], *const *h = self->fields[H];
    if (field == H)
        check(wh_launch(self->stream, self->kernels[H], shape, h[X], h[Y], h[Z], e[X], e[Y], e[Z],
                        TIME_STEP, first, self->step[Y], self->step[Z], size[X], size[Y]));
    else
        check(wh_launch(self->stream, self->kernels[E], shape, e[X], e[Y], e[Z], h[X], h[Y], h[Z],
                        TIME_STEP, first, self->step[Y], self->step[Z], size[X], size[Y], wall[X],
                        wall[Y], wall[Z]));
}

/* Cuts the cells that need an axis's ghosts off `rest`. Along x that is a whole cache line of each
 * row, since a single column would have the device fetch those lines twice. */
static box cut_edge(const yee *self, int field, int axis, box *rest)
{
    int64_t extent = self->shape[axis], depth = axis == X ? LINE : 1;
    box edge = *rest;
    if (field == H)
        rest->to[axis] = edge.from[axis] =
            self->has_above[axis] ? (extent - 1) / depth * depth : extent;
    else
        rest->from[axis] = edge.to[axis] =
            self->has_below[axis] ? (depth < extent ? depth : extent) : 0;
    return edge;
}

/* Updates the interior while the other field's ghosts are on their way, and then the edges. */
static void update(const yee *self, int field)
{
    wh_mpi_halo *const *halos = self->halos[field == E ? H : E];
    box interior = yee_block(self), edges[AXES];
    for (int axis = 0; axis < AXES; axis++)
        edges[axis] = cut_edge(self, field, axis, &interior);

    for (int component = 0; component < AXES; component++)
        if (halos[component])
            check(wh_mpi_halo_start(halos[component], self->stream, NULL));
    update_box(self, field, interior);
    for (int component = 0; component < AXES; component++)
        if (halos[component])
            check(wh_mpi_halo_finish(halos[component]));
    for (int axis = 0; axis < AXES; axis++)
        update_box(self, field, edges[axis]);
}

/* Collective. Every rank must have at least one cell along each axis. */
static void yee_step(const yee *self)
{
    update(self, H);
    update(self, E);
}

#endif
