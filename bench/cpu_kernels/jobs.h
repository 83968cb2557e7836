/* Eight kernels, timed and checked in the same way whichever runtime runs them. */
#ifndef BENCH_CPU_JOBS_H
#define BENCH_CPU_JOBS_H

#include "worker.h"

enum { BUFFER_ITEMS = 1 << 20, BUFFER_BYTES = BUFFER_ITEMS * sizeof(float) };

typedef enum buffer_role { OUT, A, B, BUFFER_COUNT } buffer_role;

/* Each kernel takes the three buffers and `n`. */
typedef struct launch {
    const char *kernel;
    int n;
    unsigned grid[2], block[2];
} launch;

/* What a runtime supplies. All of them block, and end the process if they fail. */
void runtime_compile(const char *source);
void runtime_write(buffer_role to, const void *from);
void runtime_read(void *to, buffer_role from);
void runtime_launch(const launch *shape, int times);

/* Reads the kernels from a file, and serves the cases. */
void serve_jobs(const char *device, const char *path);

#endif
