#ifndef BENCH_TRACE_LAUNCHES_H
#define BENCH_TRACE_LAUNCHES_H

#include <stdbool.h>

typedef struct job {
    int launches;
    long long cycles;
    bool waits_for_each, times_issue_only;
} job;

/* Gives the device's name. */
__attribute__((visibility("default"))) const char *open_device(void);

/* A bench_case's round, for a job. */
__attribute__((visibility("default"))) double launch(const void *data);

#endif
