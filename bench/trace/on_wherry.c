/* Launches from C. The suite runs this with and without WHERRY_TRACE. */
#include "launches.h"
#include "worker.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Two processes differ by more than a hook costs, so the library without one runs in this one. */
static double launch_unhooked(const void *data)
{
    static double (*round)(const void *);
    if (!round) {
        void *twin = dlopen(UNHOOKED_LAUNCHES, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
        if (!twin)
            bench_fail("%s", dlerror());
        ((const char *(*)(void))dlsym(twin, "open_device"))();
        round = (double (*)(const void *))dlsym(twin, "launch");
    }
    return round(data);
}

static double memory(const void *unused)
{
    static const char peak[] = "VmHWM:";
    (void)unused;
    launch(&(job){500000}); /* and as many in the warm-up */
    /* getrusage would count the process that started this one. */
    FILE *status = fopen("/proc/self/status", "r");
    char line[256] = "";
    while (status && fgets(line, sizeof line, status) && strncmp(line, peak, strlen(peak)) != 0)
        continue;
    if (!status || fclose(status) != 0 || strncmp(line, peak, strlen(peak)) != 0)
        bench_fail("cannot read the peak memory");
    return 1024 * strtod(line + strlen(peak), NULL);
}

int main(void)
{
    const bench_case cases[] = {
        {"launch", launch, &(job){10000}},
        {"launch-unhooked", launch_unhooked, &(job){10000}},
        {"launch-wait", launch, &(job){2000, .waits_for_each = true}},
        {"launch-long", launch, &(job){200, 200000, .times_issue_only = true}},
        {"launch-long-wait", launch, &(job){200, 200000, .waits_for_each = true}},
        {"launch-longest", launch, &(job){20, 4000000, .times_issue_only = true}},
        {"memory", memory},
    };
    bench_serve(open_device(), cases, sizeof cases / sizeof *cases);
    return EXIT_SUCCESS;
}
