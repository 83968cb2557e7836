#include "jobs.h"

#include <wherry/wherry.h>

static wh_context *context;
static wh_stream *stream;
static wh_module *module;
static wh_buffer *buffers[BUFFER_COUNT];

static void must(wh_status status)
{
    if (status != WH_OK)
        bench_fail("%s", wh_error_message());
}

void runtime_compile(const char *source)
{
    wh_module_release(module);
    unsigned flags = WH_COMPILE_EXTERN_C | WH_COMPILE_NO_CACHE;
    must(wh_module_compile(context, source, WH_OPTIONS(wh_compile_options, .flags = flags),
                           &module));
}

void runtime_write(buffer_role to, const void *from)
{
    must(wh_upload(stream, wh_at(buffers[to], 0), from, BUFFER_BYTES));
    must(wh_stream_synchronize(stream));
}

void runtime_read(void *to, buffer_role from)
{
    must(wh_download(stream, to, wh_at(buffers[from], 0), BUFFER_BYTES));
}

void runtime_launch(const launch *shape, int times)
{
    wh_kernel *kernel = NULL;
    must(wh_module_kernel(module, shape->kernel, &kernel));
    wh_dim3 grid = {shape->grid[0], shape->grid[1]}, block = {shape->block[0], shape->block[1]};
    while (times--)
        must(wh_launch(stream, kernel, wh_shape(grid, block, 0), buffers[OUT], buffers[A],
                       buffers[B], shape->n));
    must(wh_stream_synchronize(stream));
    wh_kernel_release(kernel);
}

int main(int argc, char **argv)
{
    must(wh_context_open("cpu", &context));
    stream = wh_context_stream(context);
    for (int i = 0; i < BUFFER_COUNT; i++)
        must(wh_buffer_create(context, BUFFER_BYTES, NULL, &buffers[i]));
    serve_jobs(wh_device_describe(wh_context_device(context))->name, argc > 1 ? argv[1] : NULL);
}
