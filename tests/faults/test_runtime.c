/* Each job runs again and again in a new context, with each call that can fail failing in turn. It
 * must give an error or the right result, then work in the same context, and leave nothing behind.
 */
#include "faults.h"

#include "backend/opencl/opencl.h"
#include "core/context.h"

#include <stdio.h>

static const char cuda_source[] =
    "__device__ unsigned step = 1;\n"
    "extern \"C\" __global__ void add(unsigned *x, unsigned n) { x[threadIdx.x] += n * step; }\n"
    "extern \"C\" __global__ void swap(unsigned *x)\n"
    "{ unsigned v = x[threadIdx.x]; x[threadIdx.x] = __shfl_xor_sync(~0u, v, 1); }\n";
static const char opencl_source[] =
    "kernel void add(global uint *x, uint n) { x[get_global_id(0)] += n; }\n"
    "kernel void swap(global uint *x) {}\n";

enum { WORDS = 32, BYTES = WORDS * sizeof(uint32_t), STAGED_WORDS = 600000 };

static wh_device *device, *peer;
static bool on_opencl;
static wh_binary *binary;
static atomic_int callbacks_owed;

static const char *source(void)
{
    return on_opencl ? opencl_source : cuda_source;
}

/* What a job has made so far. */
typedef struct belongings {
    wh_context *context;
    wh_module *module;
    wh_kernel *kernels[2];
    wh_stream *streams[2];
    wh_buffer *buffers[4];
    wh_event *events[2];
    wh_graph *graph;
    wh_image *image;
    wh_texture *texture;
    wh_surface *surface;
    wh_array *arrays[5];
    wh_pipeline *pipeline;
    wh_group *group;
} belongings;

#define RELEASE_ALL(release, list)                                                                 \
    for (size_t i = 0; i < WHI_COUNT(list); i++)                                                   \
    release((list)[i])

static void release_all_but_context(belongings *own)
{
    wh_pipeline_release(own->pipeline);
    wh_group_release(own->group);
    RELEASE_ALL(wh_array_release, own->arrays);
    RELEASE_ALL(wh_buffer_release, own->buffers);
    RELEASE_ALL(wh_kernel_release, own->kernels);
    wh_module_release(own->module);
    wh_image_release(own->image);
    wh_texture_release(own->texture);
    wh_surface_release(own->surface);
    RELEASE_ALL(wh_event_release, own->events);
    RELEASE_ALL(wh_stream_release, own->streams);
    wh_graph_release(own->graph);
    *own = (belongings){own->context};
}

static wh_status expect(const uint32_t *words, size_t count, uint32_t value)
{
    for (size_t i = 0; i < count; i++)
        if (words[i] != value) {
            failure_disarm();
            fail_msg("no call failed, but word %zu is %u instead of %u", i, words[i], value);
        }
    return WH_OK;
}

static wh_status expect_on_device(wh_stream *stream, wh_buffer *buffer, uint32_t value)
{
    uint32_t words[WORDS] = {0};
    WHI_TRY(wh_download(stream, words, wh_at(buffer, 0), sizeof words));
    return expect(words, WORDS, value);
}

static wh_status make_filled(wh_stream *stream, uint32_t value, wh_buffer **buffer)
{
    WHI_TRY(wh_buffer_create(wh_stream_context(stream), BYTES, NULL, buffer));
    return wh_fill(stream, wh_at(*buffer, 0), &value, sizeof value, WORDS);
}

static wh_status load_kernels(belongings *own)
{
    WHI_TRY(
        wh_module_load(own->context, wh_binary_data(binary), wh_binary_size(binary), &own->module));
    WHI_TRY(wh_module_kernel(own->module, "add", &own->kernels[0]));
    return wh_stream_create(own->context, NULL, &own->streams[0]);
}

static wh_status add(const belongings *own, uint32_t number)
{
    return wh_launch(own->streams[0], own->kernels[0], wh_cover(WORDS, WORDS), own->buffers[0],
                     number);
}

static wh_status launch_kernels(belongings *own)
{
    WHI_TRY(load_kernels(own));
    wh_stream *stream = own->streams[0];
    uint32_t step = 1;
    if (!on_opencl) {
        step = 3;
        WHI_TRY(wh_module_global(own->module, "step", &own->buffers[1]));
        WHI_TRY(wh_upload(stream, wh_at(own->buffers[1], 0), &step, sizeof step));
        WHI_TRY(wh_kernel_occupancy(own->kernels[0], WORDS, 0, &(uint32_t){0}));
    }
    WHI_TRY(wh_module_kernel(own->module, "swap", &own->kernels[1]));
    WHI_TRY(make_filled(stream, 1, &own->buffers[0]));
    wh_launch_options shape = wh_cover(WORDS, WORDS);
    shape.order = &(wh_order){.done = &own->events[0]};
    WHI_TRY(wh_launch(stream, own->kernels[0], shape, own->buffers[0], 2));
    WHI_TRY(wh_launch(stream, own->kernels[1], wh_cover(WORDS, WORDS), own->buffers[0]));
    return expect_on_device(stream, own->buffers[0], 1 + 2 * step);
}

static wh_status compile_from_the_cache(belongings *own)
{
    WHI_TRY(wh_module_compile(own->context, source(), NULL, &own->module));
    return wh_module_kernel(own->module, "add", &own->kernels[0]);
}

static void dawdle(void *unused)
{
    (void)unused;
    usleep(200);
}

static void settle_callback(void *unused)
{
    (void)unused;
    callbacks_owed--;
}

static wh_status hold_up(wh_stream *stream)
{
    WHI_TRY(wh_stream_call(stream, (wh_callback){dawdle, settle_callback}, NULL));
    callbacks_owed++;
    return WH_OK;
}

static wh_status order_streams(belongings *own)
{
    const wh_stream_options *joined =
        WH_OPTIONS(wh_stream_options, .flags = on_opencl ? 0 : WH_STREAM_JOINS_DEFAULT);
    WHI_TRY(wh_stream_create(own->context, joined, &own->streams[0]));
    WHI_TRY(wh_stream_create(own->context, NULL, &own->streams[1]));
    WHI_TRY(wh_event_create(own->context, NULL, &own->events[0]));
    WHI_TRY(wh_buffer_create(own->context, BYTES, NULL, &own->buffers[1]));
    WHI_TRY(hold_up(own->streams[0]));
    WHI_TRY(make_filled(own->streams[0], 5, &own->buffers[0]));
    WHI_TRY(wh_event_record(own->events[0], own->streams[0]));
    wh_order order = {.after = own->events, .after_count = 1, .done = &own->events[1]};
    WHI_TRY(wh_copy_box(own->streams[1],
                        WH_OPTIONS(wh_copy_options, .to.memory = wh_at(own->buffers[1], 0),
                                   .from.memory = wh_at(own->buffers[0], 0), .width_bytes = BYTES,
                                   .order = &order)));
    WHI_TRY(wh_event_synchronize(own->events[1]));
    WHI_TRY(wh_event_elapsed(own->events[0], own->events[1], &(double){0}));
    WHI_TRY(wh_context_synchronize(own->context));
    return expect_on_device(wh_context_stream(own->context), own->buffers[1], 5);
}

/* Memory that is released under a slow stream comes back to a quick one. */
static wh_status reuse_memory(belongings *own)
{
    WHI_TRY(wh_stream_create(own->context, NULL, &own->streams[0]));
    WHI_TRY(wh_stream_create(own->context, NULL, &own->streams[1]));
    for (uint32_t i = 0; i < 6; i++) {
        WHI_TRY(hold_up(own->streams[0]));
        WHI_TRY(make_filled(own->streams[0], 1, &own->buffers[0]));
        wh_buffer_release(own->buffers[0]);
        own->buffers[0] = NULL;
    }
    WHI_TRY(make_filled(own->streams[1], 2, &own->buffers[1]));
    WHI_TRY(wh_stream_synchronize(own->streams[0]));
    WHI_TRY(expect_on_device(own->streams[1], own->buffers[1], 2));
    WHI_TRY(wh_context_memory(own->context, &(wh_memory_info){0}));
    return wh_context_trim(own->context);
}

static wh_status use_host_memory(belongings *own)
{
    static _Alignas(4096) uint32_t registered[1024];
    wh_stream *stream = wh_context_stream(own->context);
    WHI_TRY(wh_buffer_create(own->context, BYTES,
                             WH_OPTIONS(wh_buffer_options, .kind = WH_MEMORY_PINNED),
                             &own->buffers[1]));
    memset(registered, 0, sizeof registered);
    WHI_TRY(wh_buffer_register(own->context, registered, sizeof registered, NULL, NULL,
                               &own->buffers[2]));
    WHI_TRY(make_filled(stream, 9, &own->buffers[0]));
    WHI_TRY(wh_copy(stream, wh_at(own->buffers[1], 0), wh_at(own->buffers[0], 0), BYTES));
    WHI_TRY(wh_copy(stream, wh_at(own->buffers[2], 0), wh_at(own->buffers[1], 0), BYTES));
    WHI_TRY(wh_context_await_host_writes(own->context));
    return expect(registered, WORDS, 9);
}

static wh_status stage_copies(belongings *own)
{
    static uint32_t words[STAGED_WORDS];
    static unsigned char turn;
    wh_stream *stream = wh_context_stream(own->context);
    memset(words, ++turn, sizeof words);
    WHI_TRY(wh_buffer_create(own->context, sizeof words, NULL, &own->buffers[0]));
    WHI_TRY(wh_upload(stream, wh_at(own->buffers[0], 0), words, sizeof words));
    memset(words, 0, sizeof words);
    WHI_TRY(wh_download(stream, words, wh_at(own->buffers[0], 0), sizeof words));
    return expect(words, STAGED_WORDS, turn * 0x01010101U);
}

static wh_status replay_a_graph(belongings *own)
{
    WHI_TRY(load_kernels(own));
    wh_stream *stream = own->streams[0];
    WHI_TRY(make_filled(stream, 0, &own->buffers[0]));
    WHI_TRY(wh_stream_begin_capture(stream));
    WHI_TRY(add(own, 1));
    WHI_TRY(hold_up(stream));
    WHI_TRY(add(own, 10));
    WHI_TRY(wh_stream_end_capture(stream, &own->graph));
    WHI_TRY(wh_graph_launch(own->graph, stream, NULL));
    WHI_TRY(wh_graph_launch(own->graph, stream, NULL));
    return expect_on_device(stream, own->buffers[0], 22);
}

static wh_status make_textures(belongings *own)
{
    const uint32_t texels[] = {4, 4, 4, 4};
    uint32_t back[WHI_COUNT(texels)] = {0};
    wh_stream *stream = wh_context_stream(own->context);
    WHI_TRY(wh_image_create(own->context,
                            WH_OPTIONS(wh_image_options, .format = {WH_CHANNEL_U32}, .width = 2,
                                       .height = 2, .flags = WH_IMAGE_SURFACE),
                            &own->image));
    WHI_TRY(wh_texture_create(own->context, WH_OPTIONS(wh_texture_options, .image = own->image),
                              &own->texture));
    WHI_TRY(wh_surface_create(own->image, &own->surface));
    WHI_TRY(wh_copy_box(stream, WH_OPTIONS(wh_copy_options, .to.image = own->image,
                                           .from.host = texels, .width_bytes = 8, .height = 2)));
    WHI_TRY(wh_copy_box(stream, WH_OPTIONS(wh_copy_options, .from.image = own->image,
                                           .to.host = back, .width_bytes = 8, .height = 2)));
    return expect(back, WHI_COUNT(back), 4);
}

/* The second step is fused with the first. */
static wh_status compute_with_arrays(belongings *own)
{
    wh_stream *stream = wh_context_stream(own->context);
    wh_array **arrays = own->arrays;
    const uint32_t values[] = {3, 3, 3};
    uint32_t results[3] = {0};
    const wh_layout layout = WH_LAYOUT(WH_UINT32, 3);
    WHI_TRY(wh_array_create(own->context, layout, NULL, &arrays[0]));
    WHI_TRY(wh_array_set(stream, arrays[0], values, layout, WH_COPY_BLOCKING));
    const wh_operand x = {arrays[0]};
    WHI_TRY(wh_array_binary(stream, WH_OP_MULTIPLY, x, x, &arrays[1]));
    WHI_TRY(wh_array_binary(stream, WH_OP_ADD, (wh_operand){arrays[1]}, x, &arrays[2]));
    WHI_TRY(wh_array_transpose(arrays[2], NULL, 0, &arrays[3]));
    WHI_TRY(wh_array_get(stream, results, layout, arrays[3], WH_COPY_BLOCKING));
    return expect(results, WHI_COUNT(results), 12);
}

static wh_status run_a_pipeline(belongings *own)
{
    enum { CHUNKS = 3 };
    static uint32_t words[CHUNKS * WORDS];
    memset(words, 0, sizeof words);
    WHI_TRY(load_kernels(own));
    WHI_TRY(wh_pipeline_create(own->streams[0], WH_OPTIONS(wh_pipeline_options, .depth = 2),
                               &own->pipeline));
    const wh_pipe_arg args[] = {wh_pipe_in_out(words, sizeof *words), wh_pipe_count()};
    uint64_t done = 0;
    wh_status status = wh_pipeline_run(
        own->pipeline,
        WH_OPTIONS(wh_pipeline_job, .items = WHI_COUNT(words), .args = args, .arg_count = 2,
                   .chunk_items = WORDS, .kernel = own->kernels[0], .block = WORDS),
        &done);
    expect(words, status == WH_OK ? WHI_COUNT(words) : done, WORDS);
    return status;
}

static wh_status reduce_across_devices(belongings *own)
{
    wh_context *other = NULL;
    WHI_TRY(wh_stream_create(own->context, NULL, &own->streams[0]));
    WHI_TRY(wh_context_create(&peer, 1, &other));
    wh_status status = wh_stream_create(other, NULL, &own->streams[1]);
    wh_context_release(other);
    WHI_TRY(status);
    WHI_TRY(wh_group_create(own->streams, 2, &own->group));
    wh_ptr parts[2];
    for (uint32_t i = 0; i < 2; i++) {
        WHI_TRY(make_filled(own->streams[i], i + 1, &own->buffers[i]));
        parts[i] = wh_at(own->buffers[i], 0);
    }
    WHI_TRY(wh_group_replicate(own->group, parts, wh_on_member(1, parts[1]), BYTES));
    WHI_TRY(wh_group_all_reduce(own->group, parts, parts, WORDS, WH_UINT32, WH_REDUCE_SUM));
    uint32_t words[2 * WORDS] = {0};
    WHI_TRY(wh_group_gather(own->group, wh_on_host(words), parts, (uint64_t[]){BYTES, BYTES}));
    return expect(words, WHI_COUNT(words), 4);
}

typedef wh_status job(belongings *own);

static wh_status run(job *work, belongings *own)
{
    wh_status status = own->context ? WH_OK : wh_context_create(&device, 1, &own->context);
    if (status == WH_OK)
        status = work(own);
    if (status != WH_OK && !*wh_error_message())
        fail_msg("%s came with no message", wh_status_name(status));
    release_all_but_context(own);
    return status;
}

/* Gives false once there are no more calls to fail. */
static bool survives(job *work, failure_kind kind, long spared, int *errors)
{
    belongings own = {0};
    long objects = wrapped_objects();
    failure_arm(kind, spared);
    wh_status status = run(work, &own);
    bool has_failed = failure_disarm();
    *errors += status != WH_OK;
    if (status != WH_OK && (!has_failed || (status != WH_ERROR_MEMORY &&
                                            status != WH_ERROR_SYSTEM && status != WH_ERROR_FAULT)))
        fail_msg("failure %ld of kind %d gave %s: %s", spared, kind, wh_status_name(status),
                 wh_error_message());
    /* Work that the job left behind may have failed too, which is reported once. */
    if (own.context && wh_context_synchronize(own.context) != WH_OK)
        assert_int_not_equal(status, WH_OK);
    if (peer->context && wh_context_synchronize(peer->context) != WH_OK)
        assert_int_not_equal(status, WH_OK);
    assert_ok(run(work, &own));
    if (peer->context)
        assert_ok(wh_array_forget(peer->context));
    assert_ok(wh_array_forget(own.context));
    wh_context_release(own.context);
    /* OpenCL's compiler makes modules too, which are counted only as they go. */
    long left = wrapped_objects() - objects;
    if (device->context || peer->context || left > 0 || (left < 0 && !on_opencl) || callbacks_owed)
        fail_msg("failure %ld of kind %d left %ld objects and %d callbacks", spared, kind, left,
                 callbacks_owed);
    return has_failed;
}

static void fail_in_turn(void **state)
{
    job *work = *(job **)*state;
    int errors = 0;
    survives(work, ONE_FAILURE, LONG_MAX, &errors); /* It fills the cache. */
    for (failure_kind kind = ONE_FAILURE; kind <= DEVICE_LOST; kind++) {
        long spared = 0;
        errors = 0;
        while (survives(work, kind, spared, &errors))
            spared++;
        print_message("%ld failures of kind %d gave %d errors\n", spared, kind, errors);
        assert_true(errors > 0);
    }
}

static cl_context kept_on_opencl;

static cl_context share_kept_context(const intptr_t *properties, cl_uint count,
                                     const cl_device_id *devices,
                                     void (*notify)(const char *, const void *, size_t, void *),
                                     void *data, cl_int *result)
{
    (void)properties, (void)count, (void)devices, (void)notify, (void)data;
    *result = whi_cl.context_retain(kept_on_opencl);
    return kept_on_opencl;
}

/* A GPU's context takes long to open, so the driver is made to keep one. */
static void keep_a_context(void)
{
    static void *kept, *its_stream;
    if (device->info.backend == WH_BACKEND_CUDA)
        assert_ok(device->backend->context_open(device->info.index, &kept, &its_stream));
    if (on_opencl) {
        assert_ok(whi_cl_context_create(&device->info.index, 1, &kept_on_opencl));
        whi_cl.context_create = share_kept_context;
    }
}

static void prepare_device(void)
{
    setenv("WHERRY_CPU_DEVICES", "2", true);
    assert_ok(wh_device_find(NULL, &device));
    assert_ok(wh_device_find("cpu:1", &peer));
    on_opencl = device->info.backend == WH_BACKEND_OPENCL;
    assert_ok(wh_binary_compile(on_opencl ? device->info.id : device->info.target, source(), NULL,
                                &binary));
    keep_a_context();
    /* So that the cpu device stages its copies as a GPU does. */
    device->info.shares_host_memory = false;
    wrap_backend(device);
    if (peer->info.backend == device->info.backend)
        peer->backend = device->backend;
}

#define JOB(name) ((struct CMUnitTest){#name, fail_in_turn, NULL, NULL, &(job *){name}})

int test_runtime(void)
{
    const struct CMUnitTest tests[] = {
        JOB(launch_kernels), JOB(compile_from_the_cache), JOB(order_streams),
        JOB(reuse_memory),   JOB(use_host_memory),        JOB(stage_copies),
        JOB(replay_a_graph), JOB(make_textures),          JOB(compute_with_arrays),
        JOB(run_a_pipeline), JOB(reduce_across_devices),
    };
    prepare_device();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    wh_binary_release(binary);
    return failures;
}
