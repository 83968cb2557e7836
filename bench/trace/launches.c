#include "launches.h"

#include "worker.h"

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

const char *open_device(void)
{
    wh_context *context = NULL;
    wh_module *module = NULL;
    must(wh_context_open(NULL, &context));
    must(wh_module_compile(context, source, NULL, &module));
    must(wh_module_kernel(module, "count", &count));
    must(wh_buffer_create(context, sizeof(int), NULL, &total));
    stream = wh_context_stream(context);
    return wh_device_describe(wh_context_device(context))->name;
}

double launch(const void *data)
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
