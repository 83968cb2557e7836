#include "jobs.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct job {
    launch shape;
    int times; /* launches in a round */
    int outputs;
    double (*expect)(int i, int n);
    double tolerated; /* the share of outputs that may be wrong */
} job;

static char source[1 << 14];
static bool is_compiled; /* all of it */
static float a[BUFFER_ITEMS], b[BUFFER_ITEMS];
static union {
    float real[BUFFER_ITEMS];
    unsigned count[BUFFER_ITEMS];
} out;

static double saxpy(int i, int n)
{
    (void)n;
    return 2.0 * a[i] + b[i];
}

static double stencil(int i, int n)
{
    bool is_edge = i % n == 0 || i % n == n - 1 || i < n || i >= n * n - n;
    return is_edge ? 0 : 0.25 * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
}

static double mandelbrot(int i, int n)
{
    int x = i % n, y = i / n, turns = 0;
    double cr = 3.0 * x / n - 2, ci = 3.0 * y / n - 1.5, zr = 0, zi = 0;
    for (; turns < 256 && zr * zr + zi * zi < 4; turns++) {
        double next = zr * zr - zi * zi + cr;
        zi = 2 * zr * zi + ci;
        zr = next;
    }
    return turns;
}

static double nbody(int i, int n)
{
    const float *own = &a[i - i % 3];
    double pull = 0;
    for (int j = 0; j < n; j++) {
        double d[] = {a[3 * j] - own[0], a[3 * j + 1] - own[1], a[3 * j + 2] - own[2]};
        double squared = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 0.01;
        pull += d[i % 3] * b[j] / (squared * sqrt(squared));
    }
    return pull;
}

static double histogram(int i, int n)
{
    int count = 0;
    for (int j = 0; j < n; j++)
        count += ((const unsigned char *)a)[j] == i;
    return count;
}

static double reduction(int i, int n)
{
    double sum = 0;
    for (int j = 256 * i; j < 256 * (i + 1) && j < n; j++)
        sum += a[j];
    return sum;
}

static double matmul(int i, int n)
{
    double sum = 0;
    for (int k = 0; k < n; k++)
        sum += (double)a[i - i % n + k] * b[k * n + i % n];
    return sum;
}

static const job jobs[] = {
    {{"saxpy", 1 << 20, {4096, 1}, {256, 1}}, 20, 1 << 20, saxpy},
    {{"stride", 1 << 20, {64, 1}, {256, 1}}, 5, 1 << 20, saxpy},
    {{"stencil", 1000, {63, 63}, {16, 16}}, 20, 1000 * 1000, stencil},
    {{"mandelbrot", 512, {32, 32}, {16, 16}}, 1, 512 * 512, mandelbrot, 0.01},
    {{"nbody", 2048, {8, 1}, {256, 1}}, 1, 3 * 2048, nbody},
    {{"histogram", 1 << 21, {8192, 1}, {256, 1}}, 1, 256, histogram},
    {{"reduction", 1 << 18, {1024, 1}, {256, 1}}, 10, 1024, reduction},
    {{"matmul", 256, {16, 16}, {16, 16}}, 2, 256 * 256, matmul}};
enum { JOB_COUNT = sizeof jobs / sizeof *jobs };

/* Samples are enough, and keep the reference from taking longer than the benchmark. */
static void check(const job *done)
{
    runtime_read(&out, OUT);
    int step = done->expect == histogram ? 17 : done->outputs / 1000 | 1, samples = 0, wrong = 0;
    for (int i = 0; i < done->outputs; i += step, samples++) {
        double wanted = done->expect(i, done->shape.n);
        if (done->expect == histogram)
            wrong += out.count[i] != wanted;
        else
            wrong += !(fabs(out.real[i] - wanted) <=
                       1e-4 * fabs(wanted) + (done->expect == nbody ? 0.01 : 0));
    }
    if (wrong > done->tolerated * samples)
        bench_fail("%s: %d of %d results are wrong", done->shape.kernel, wrong, samples);
}

static void clear_output(void)
{
    memset(&out, 0, sizeof out);
    runtime_write(OUT, &out);
}

static double time_kernel(const void *data)
{
    const job *timed = data;
    if (!is_compiled)
        runtime_compile(source);
    is_compiled = true;
    clear_output();
    double start = bench_now();
    runtime_launch(&timed->shape, timed->times);
    double seconds = (bench_now() - start) / timed->times;
    check(timed);
    return seconds;
}

/* Up to the end of the first launch, since PoCL leaves most of its compiling until then. A new
 * constant in the source defeats every cache. */
static double time_compile(const void *heading)
{
    char fresh[1024];
    const char *body = strchr(source, '{') + 1;
    snprintf(fresh, sizeof fresh, "%s%.*s if (n == -%u) out[0] = %d;%.*s", (const char *)heading,
             (int)(body - source), source, (unsigned)fmod(bench_now() * 1e3, 1e9) + 1,
             (int)getpid(), (int)(strstr(body, "\n\n") - body), body);
    is_compiled = false;
    clear_output();
    double start = bench_now();
    runtime_compile(fresh);
    runtime_launch(&jobs[0].shape, 1);
    double seconds = bench_now() - start;
    check(&jobs[0]);
    return seconds;
}

/* After a pause, so that no compiler stands by. */
static double time_lone_compile(const void *heading)
{
    usleep(1200000);
    return time_compile(heading);
}

void serve_jobs(const char *device, const char *path)
{
    FILE *file = path ? fopen(path, "re") : NULL;
    if (!file || !fread(source, 1, sizeof source - 1, file))
        bench_fail("give the file of kernels as the first argument");
    fclose(file);

    unsigned seed = 1;
    for (int i = 0; i < 2 * BUFFER_ITEMS; i++) {
        seed = seed * 1664525 + 1013904223;
        (i % 2 ? a : b)[i / 2] = (float)(seed >> 8) / (1 << 24);
    }
    runtime_write(A, a);
    runtime_write(B, b);

    enum { COMPILE_COUNT = 3 };
    bench_case cases[JOB_COUNT + COMPILE_COUNT] = {
        {"cold-compile", time_compile, ""},
        {"cold-compile-alone", time_lone_compile, ""},
        {"cold-compile-include", time_compile, "#ifdef __CUDACC__\n#include <math.h>\n#endif\n"}};
    for (int i = 0; i < JOB_COUNT; i++)
        cases[i + COMPILE_COUNT] = (bench_case){jobs[i].shape.kernel, time_kernel, &jobs[i]};
    bench_serve(device, cases, JOB_COUNT + COMPILE_COUNT);
}
