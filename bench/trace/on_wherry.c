/* Launches from C. The suite runs this with and without WHERRY_TRACE. */
#include "worker.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wherry/wherry.h>

static const char source[] = "__global__ void count(int *total, long long cycles) {"
                             "    if (cycles)"
                             "        for (long long at = clock64(); clock64() - at < cycles;) {}"
                             "    ++*total;"
                             "}";

static wh_stream *stream;
static wh_kernel *count;
static wh_buffer *total;

static void must(wh_status status)
{
    if (status != WH_OK)
        bench_fail("%s", wh_error_message());
}

typedef struct job {
    int launches;
    long long cycles;
    bool waits_for_each, times_issue_only;
} job;

static double launch(const void *data)
{
    const job *self = data;
    int counted = 0;
    must(wh_upload(stream, wh_at(total, 0), &counted, sizeof counted));
    must(wh_stream_synchronize(stream));
    double start = bench_now();
    for (int i = 0; i < self->launches; i++) {
        must(wh_launch(stream, count, wh_cover(1, 1), total, self->cycles));
        if (self->waits_for_each)
            must(wh_stream_synchronize(stream));
    }
    double issued = bench_now();
    must(wh_stream_synchronize(stream));
    double seconds = (self->times_issue_only ? issued : bench_now()) - start;
    must(wh_download(stream, &counted, wh_at(total, 0), sizeof counted));
    if (counted != self->launches)
        bench_fail("wrong result: %d of %d launches ran", counted, self->launches);
    return seconds / self->launches;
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
    wh_context *context = NULL;
    wh_module *module = NULL;
    must(wh_context_open(NULL, &context));
    must(wh_module_compile(context, source, NULL, &module));
    must(wh_module_kernel(module, "count", &count));
    must(wh_buffer_create(context, sizeof(int), NULL, &total));
    stream = wh_context_stream(context);
    const bench_case cases[] = {
        {"launch", launch, &(job){10000}},
        {"launch-wait", launch, &(job){2000, .waits_for_each = true}},
        {"launch-long", launch, &(job){200, 200000, .times_issue_only = true}},
        {"launch-long-wait", launch, &(job){200, 200000, .waits_for_each = true}},
        {"launch-longest", launch, &(job){20, 4000000, .times_issue_only = true}},
        {"memory", memory},
    };
    bench_serve(wh_device_describe(wh_context_device(context))->name, cases,
                sizeof cases / sizeof *cases);
    return EXIT_SUCCESS;
}
