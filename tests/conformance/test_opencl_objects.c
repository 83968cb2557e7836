/* <wherry/opencl.h>: objects that the program made with OpenCL's own calls. */
#include "suite.h"

/* OpenCL's own numbers. */
enum {
    OUT_OF_ORDER = 1,
    PROFILING = 2,
    DEVICE_VERSION = 0x102F,
    DEVICE_PLATFORM = 0x1031,
    PARTITION_EQUALLY = 0x1086,
    REGION = 0x1220,
    COMMAND_START = 0x1282,
    COMMAND_END = 0x1283,
    INVALID_VALUE = -30
};

static void *own_context(void)
{
    return (void *)wh_native_context(context);
}

static void release(const char *function, void *handle)
{
    assert_int_equal(((int (*)(void *))opencl_function(function))(handle), 0);
}

static void *own_device(void)
{
    return wh_opencl_device(wh_context_device(context));
}

static wh_stream *adopt_queue_on(wh_context *home, void *runner, uint64_t properties)
{
    OPENCL(void *, clCreateCommandQueue, (void *, void *, uint64_t, int *));
    void *queue = clCreateCommandQueue((void *)wh_native_context(home), runner, properties, NULL);
    if (!queue && properties & OUT_OF_ORDER)
        unsupported("out-of-order queues");
    wh_stream *adopted = NULL;
    OK(wh_opencl_stream_adopt(home, queue, &adopted));
    release("clReleaseCommandQueue", queue);
    return KEEP(adopted);
}

static wh_stream *adopt_queue(uint64_t properties)
{
    return adopt_queue_on(context, own_device(), properties);
}

static wh_context *adopt_context(void **devices, unsigned count)
{
    OPENCL(void *, clCreateContext, (void *, unsigned, void **, void *, void *, int *));
    void *made = clCreateContext(NULL, count, devices, NULL, NULL, NULL);
    wh_context *adopted = NULL;
    OK(wh_opencl_context_adopt(made, &adopted));
    assert_ptr_equal((void *)wh_native_context(adopted), made);
    release("clReleaseContext", made);
    return KEEP(adopted);
}

static void complete(void *user_event)
{
    OPENCL(int, clSetUserEventStatus, (void *, int));
    assert_int_equal(clSetUserEventStatus(user_event, 0), 0);
}

/* It completes behind a gate, so that a test that fails leaves nothing waiting for ever. */
static wh_event *user_event(gate **held)
{
    OPENCL(void *, clCreateUserEvent, (void *, int *));
    void *handle = clCreateUserEvent(own_context(), NULL);
    wh_event *adopted = NULL;
    OK(wh_opencl_event_adopt(context, handle, &adopted));
    release("clReleaseEvent", handle);
    wh_stream *setter = new_stream(0);
    *held = hold(setter);
    OK(wh_stream_call(setter, (wh_callback){complete, NULL, handle}, NULL));
    return KEEP(adopted);
}

static wh_event *append_after(wh_stream *queue, wh_ptr word, uint32_t digit, wh_event *after)
{
    wh_event *done = NULL;
    wh_launch_options shape = ONE_THREAD;
    shape.order = &(wh_order){&after, after != NULL, &done};
    OK(wh_launch(queue, kernel("append_digit"), shape, word, digit));
    return KEEP(done);
}

OPENCL_TEST(the_device_describes_itself)
{
    assert_string_equal(device->target, "opencl");
    assert_true(*device->name && device->compute_units && device->max_threads_per_block);
    assert_in_range(device->max_buffer_bytes, 128 * MIB, device->memory_bytes);
    assert_non_null(wh_opencl_module(shared_module()));
    assert_non_null(wh_opencl_kernel(kernel("tick")));
    FAILS_SAYING(WH_ERROR_NOT_FOUND, wh_opencl_function("clAbacus", &(void (*)(void)){NULL}),
                 "clAbacus");
    if (device->max_buffer_bytes < device->memory_bytes && !strstr(device->name, "NVIDIA"))
        FAILS_SAYING(
            WH_ERROR_MEMORY,
            wh_buffer_create(context, device->max_buffer_bytes + 1, NULL, &(wh_buffer *){NULL}),
            "in one buffer");
    /* A loader that ignored the layer would make that run prove nothing. */
    if (getenv("OPENCL_LAYERS"))
        assert_false(device->has_doubles || device->has_mapped_memory ||
                     device->shares_host_memory);
}

OPENCL_TEST(with_no_platform_the_error_says_what_to_install)
{
    assert_false(is_child());
    /* The child gets no further than looking for its device. */
    const char *printed = RUN_CHILD(1, "OCL_ICD_VENDORS=/nonexistent/",
                                    "OCL_ICD_FILENAMES=/nonexistent", "WHERRY_REQUIRE=opencl");
    assert_non_null(strstr(printed, "no OpenCL platform is installed"));
    assert_non_null(strstr(printed, "pocl-opencl-icd"));
}

OPENCL_TEST(a_user_event_holds_back_what_waits_for_it)
{
    wh_ptr word = zero_word();
    gate *held = NULL;
    wh_event *go = user_event(&held);
    wh_stream *waiter = new_stream(0);
    wh_event *done = append_after(stream, word, 2, go);
    OK(wh_stream_wait(waiter, go));
    OK(wh_event_synchronize(append_after(wh_context_stream(context), word, 1, NULL)));
    assert_false(has_happened(go) || has_happened(done) || is_idle(waiter));
    open_gate(held);
    assert_int_equal(read_word(word), 12);
    assert_true(has_happened(go) && is_idle(waiter));
}

OPENCL_TEST(reusing_memory_does_not_put_a_stream_behind_a_user_event)
{
    gate *held = NULL;
    wh_stream *other = new_stream(0);
    OK(wh_stream_wait(stream, user_event(&held)));
    for (int i = 0; i < 100; i++) {
        wh_buffer *block = new_buffer(WH_MEMORY_DEVICE, 4);
        OK(wh_fill(other, wh_at(block, 0), &i, sizeof i, 1));
        wh_buffer_release(block);
    }
    OK(wh_context_trim(context));
    OK(wh_stream_synchronize(other));
    assert_false(is_idle(stream));
}

static void drop_events(wh_stream *queue, wh_ptr word)
{
    for (int i = 0; i < 20; i++) {
        wh_event *done = NULL;
        wh_launch_options shape = ONE_THREAD;
        shape.order = &(wh_order){.done = &done};
        OK(wh_launch(queue, kernel("append_digit"), shape, word, 0));
        wh_event_release(done);
    }
}

OPENCL_TEST(an_event_that_is_kept_after_many_were_dropped_ends_with_its_own_launch)
{
    wh_stream *queue = adopt_queue(0);
    wh_ptr word = zero_word();
    gate *first = hold(queue);
    drop_events(queue, word);
    wh_event *looked_at = append_after(queue, word, 1, NULL);
    assert_false(has_happened(looked_at));
    drop_events(queue, word);
    wh_event *followed = append_after(queue, word, 2, NULL);
    gate *second = hold(queue);
    assert_false(has_happened(followed));
    open_gate(first);
    OK(wh_event_synchronize(followed));
    assert_false(is_open(second));

    open_gate(second);
    drop_events(queue, word);
    wh_event *last = append_after(queue, word, 3, NULL);
    OK(wh_stream_synchronize(queue));
    assert_true(has_happened(last) && wh_native_event(last));
}

static int fail_while_memory_is_cached(void *data, void *queue, unsigned count, void *const *waits,
                                       void **event)
{
    enum { ALLOCATION_FAILURE = -4 };
    (void)data, (void)queue, (void)count, (void)waits, (void)event;
    return memory_info().cached_bytes ? ALLOCATION_FAILURE : 0;
}

OPENCL_TEST(a_command_that_runs_out_of_memory_gets_what_the_pool_holds)
{
    wh_buffer_release(new_buffer(WH_MEMORY_DEVICE, MIB));
    assert_true(memory_info().cached_bytes);
    OK(wh_opencl_enqueue(stream, "touch a buffer", fail_while_memory_is_cached, NULL, NULL));
}

OPENCL_TEST(fills_reach_far_into_a_buffer)
{
    const uint64_t far = 2048 * MIB, first = far - 12;
    const uint32_t pattern[] = {1, 2}, expected[] = {0, 1, 2, 1, 2, 1, 2, 0};
    if (device->max_buffer_bytes < far + MIB)
        unsupported("buffers of more than 2 GiB");
    wh_buffer *large = NULL;
    OK(wh_buffer_create(context, far + MIB,
                        WH_OPTIONS(wh_buffer_options, .flags = WH_BUFFER_UNPOOLED), &large));
    OK(wh_fill(stream, wh_at(KEEP(large), first - 4), &(uint8_t){0}, 1, sizeof expected));
    OK(wh_fill(stream, wh_at(large, first), pattern, sizeof pattern, 3));
    SAME_BYTES(read_back(wh_at(large, first - 4), sizeof expected), expected, sizeof expected);
}

OPENCL_TEST(an_out_of_order_queue_keeps_plain_operations_in_order)
{
    wh_stream *loose = adopt_queue(OUT_OF_ORDER);
    wh_ptr word = zero_word();
    gate *held = NULL;
    wh_event *first = append_after(loose, word, 1, user_event(&held));
    for (uint32_t digit = 2; digit <= 4; digit++)
        OK(append_digit(loose, word, digit));
    append_after(loose, word, 5, NULL);
    let_work_run();
    assert_false(has_happened(first) || is_idle(loose));
    open_gate(held);
    assert_int_equal(read_word(word), 12345);
}

OPENCL_TEST(a_later_command_of_an_out_of_order_queue_does_not_free_memory_for_reuse)
{
    enum { WORDS = 1000 };
    wh_stream *loose = adopt_queue(OUT_OF_ORDER);
    wh_ptr word = zero_word(), result = device_memory(4 * WORDS);
    OK(wh_context_trim(context));
    wh_ptr block = wh_at(new_buffer(WH_MEMORY_DEVICE, 4 * WORDS), 0);
    OK(store_words(loose, block, 1, WORDS));
    gate *held = NULL;
    wh_event *go = user_event(&held);
    OK(wh_copy_box(loose, WH_OPTIONS(wh_copy_options, .to.memory = result, .from.memory = block,
                                     .width_bytes = 4 * WORDS, .order = &(wh_order){&go, 1})));
    open_soon(held);
    OK(wh_event_synchronize(append_after(loose, word, 1, NULL)));
    wh_buffer_release(block.buffer);
    OK(store_words(stream, wh_at(KEEP(new_buffer(WH_MEMORY_DEVICE, 4 * WORDS)), 0), 2, WORDS));
    ALL_WORDS(read_back(result, 4 * WORDS), 1, WORDS);
}

OPENCL_TEST(on_a_profiling_queue_a_large_copy_is_one_command_that_its_event_times)
{
    OPENCL(int, clGetEventProfilingInfo, (void *, unsigned, size_t, void *, size_t *));
    wh_ptr place = device_memory(STAGED_BYTES);
    wh_context *fresh = NULL;
    wh_buffer *buffer = NULL;
    wh_event *done = NULL;
    void *mem = NULL;
    OK(wh_opencl_context_adopt(own_context(), &fresh));
    wh_stream *timed = adopt_queue_on(KEEP(fresh), own_device(), PROFILING);
    OK(wh_opencl_buffer(place.buffer, WH_EXPOSURE_PROCESS, &mem));
    OK(wh_opencl_buffer_adopt(fresh, mem, NULL, NULL, &buffer));
    OK(wh_copy_box(
        timed, WH_OPTIONS(wh_copy_options, .to.memory = wh_at(KEEP(buffer), place.offset),
                          .from.host = random_bytes(STAGED_BYTES, 1), .width_bytes = STAGED_BYTES,
                          .mode = WH_COPY_BLOCKING, .order = &(wh_order){.done = &done})));
    uint64_t start = 0, end = 0;
    void *handle = (void *)wh_native_event(KEEP(done));
    assert_int_equal(clGetEventProfilingInfo(handle, COMMAND_START, 8, &start, NULL), 0);
    assert_int_equal(clGetEventProfilingInfo(handle, COMMAND_END, 8, &end, NULL), 0);
    assert_true(end > start);
    wh_memory_info memory;
    OK(wh_context_memory(fresh, &memory));
    assert_int_equal(memory.staging_bytes, 0);
}

static void count_disposal(void *disposals)
{
    ++*(atomic_uint *)disposals;
}

OPENCL_TEST(an_adopted_sub_buffer_is_a_window_that_takes_offsets_too)
{
    OPENCL(void *, clCreateSubBuffer, (void *, uint64_t, unsigned, const size_t *, int *));
    static atomic_uint disposals;
    wh_ptr whole = device_memory(4 * KIB);
    void *parent = NULL;
    OK(wh_opencl_buffer(whole.buffer, WH_EXPOSURE_PROCESS, &parent));
    void *part =
        clCreateSubBuffer(parent, 0, REGION, (size_t[]){whole.offset + KIB, 2 * KIB}, NULL);
    wh_buffer *window = NULL;
    OK(wh_opencl_buffer_adopt(context, part, count_disposal, &disposals, &window));
    release("clReleaseMemObject", part);
    assert_int_equal(wh_buffer_size(window), 2 * KIB);

    gate *held = hold(stream);
    OK(wh_fill(stream, wh_at(window, 0), &(uint32_t){1}, 4, KIB / 4));
    OK(store_words(stream, wh_at(window, KIB), 2, KIB / 4));
    FAILS(WH_ERROR_VALUE, wh_fill(stream, wh_at(window, KIB), "", 1, KIB + 1));
    wh_buffer_release(window);
    assert_int_equal(disposals, 0);
    open_gate(held);
    const uint32_t *words = read_back(whole, 4 * KIB),
                   expected[] = {UNTOUCHED_WORD, 1, 2, UNTOUCHED_WORD};
    for (size_t i = 0; i < COUNT(expected); i++)
        ALL_WORDS(words + i * KIB / 4, expected[i], KIB / 4);
    assert_true(becomes(&disposals, 1));
}

static int fill_with_nines(void *mem, void *queue, unsigned count, void *const *waits, void **event)
{
    OPENCL(
        int, clEnqueueFillBuffer,
        (void *, void *, const void *, size_t, size_t, size_t, unsigned, void *const *, void **));
    return mem ? clEnqueueFillBuffer(queue, mem, &(uint32_t){9}, 4, 0, 4, count, waits, event)
               : INVALID_VALUE;
}

OPENCL_TEST(a_command_of_the_programs_own_takes_its_place_in_the_stream)
{
    wh_ptr word = wh_at(KEEP(new_buffer(WH_MEMORY_DEVICE, 4)), 0);
    void *mem = NULL;
    gate *held = NULL;
    wh_event *go = user_event(&held), *done = NULL;
    OK(wh_opencl_buffer(word.buffer, WH_EXPOSURE_NONE, &mem));
    OK(store_words(stream, word, 1, 1));
    OK(wh_opencl_enqueue(stream, "fill", fill_with_nines, mem, &(wh_order){&go, 1, &done}));
    OK(append_digit(stream, word, 3));
    assert_false(has_happened(KEEP(done)));
    open_gate(held);
    assert_int_equal(read_word(word), 93);

    FAILS_SAYING(
        WH_ERROR_VALUE,
        wh_opencl_enqueue(stream, "knit", fill_with_nines, NULL, &(wh_order){.done = &done}),
        "cannot knit", "CL_INVALID_VALUE");
    assert_null(done);
    wh_graph *graph = NULL;
    OK(wh_stream_begin_capture(stream));
    FAILS(WH_ERROR_STATE, wh_opencl_enqueue(stream, "fill", fill_with_nines, mem, NULL));
    OK(wh_stream_end_capture(stream, &graph));
    KEEP(graph);
}

OPENCL_TEST(pooled_memory_waits_for_the_programs_own_work_on_an_adopted_queue)
{
    wh_stream *theirs = adopt_queue(0);
    uintptr_t queue = 0;
    void *mem = NULL;
    OK(wh_context_trim(context));
    wh_buffer *block = new_buffer(WH_MEMORY_DEVICE, 4);
    gate *held = NULL;
    void *go = (void *)wh_native_event(user_event(&held));
    OK(wh_native_stream(theirs, &queue));
    OK(wh_opencl_buffer(block, WH_EXPOSURE_LIBRARY, &mem));
    assert_int_equal(fill_with_nines(mem, (void *)queue, 1, &go, NULL), 0);
    open_soon(held);
    wh_buffer_release(block);
    wh_ptr heir = wh_at(KEEP(new_buffer(WH_MEMORY_DEVICE, 4)), 0);
    OK(store_words(stream, heir, 2, 1));
    assert_int_equal(read_word(heir), 2);
}

OPENCL_TEST(an_adopted_program_runs_and_takes_an_unknown_type_as_it_is_given)
{
    OPENCL(void *, clCreateProgramWithSource, (void *, unsigned, const char **, void *, int *));
    OPENCL(int, clBuildProgram, (void *, unsigned, void *, const char *, void *, void *));
    const char *source =
        "typedef float real;\nkernel void put(global real *out, real x) { *out = x; }";
    void *program = clCreateProgramWithSource(own_context(), 1, &source, NULL, NULL);
    wh_module *module = NULL;
    FAILS(WH_ERROR_STATE, wh_opencl_module_adopt(context, program, &module));
    assert_int_equal(clBuildProgram(program, 0, NULL, "", NULL, NULL), 0);
    OK(wh_opencl_module_adopt(context, program, &module));
    release("clReleaseProgram", program);
    wh_ptr word = zero_word();
    OK(wh_launch(stream, kernel_of(KEEP(module), "put"), ONE_THREAD, word, 1.0F));
    assert_int_equal(read_word(word), 0x3F800000);
    FAILS(WH_ERROR_TYPE, wh_launch(stream, kernel_of(module, "put"), ONE_THREAD, word));
}

OPENCL_TEST(another_context_shares_events_but_its_memory_is_not_for_kernels)
{
    wh_context *other = adopt_context(&(void *){own_device()}, 1);
    wh_stream *there = wh_context_stream(other);
    wh_ptr word = zero_word();
    wh_buffer *far = NULL;
    void *mem = NULL;
    assert_ptr_equal(wh_context_device(other), wh_context_device(context));
    OK(wh_buffer_create(other, 4, NULL, &far));
    OK(wh_opencl_buffer(KEEP(far), WH_EXPOSURE_NONE, &mem));
    FAILS_SAYING(WH_ERROR_VALUE, append_digit(stream, wh_at(far, 0), 1), "another OpenCL context");
    FAILS(WH_ERROR_VALUE, wh_opencl_buffer_adopt(context, mem, NULL, NULL, &(wh_buffer *){NULL}));

    gate *held = hold(stream);
    OK(wh_stream_wait(there, append_after(stream, word, 1, NULL)));
    open_soon(held);
    OK(wh_stream_synchronize(there));
    assert_true(is_open(held));
}

/* Each of the two streams triples a word, with a module of its own. The second is from the cache.
 */
static void check_sharing(wh_context *both, wh_stream *const *streams)
{
    wh_buffer *word = NULL;
    wh_event *done = NULL;
    OK(wh_buffer_create(both, 4, NULL, &word));
    OK(wh_upload(streams[0], wh_at(KEEP(word), 0), &(uint32_t){1}, 4));
    OK(wh_event_create(both, NULL, &done));
    KEEP(done);
    for (size_t i = 0; i < 2; i++) {
        wh_module *module = NULL;
        OK(wh_module_compile(both, "kernel void triple(global uint *x) { *x *= 3; }", NULL,
                             &module));
        OK(wh_stream_wait(streams[i], done));
        OK(wh_launch(streams[i], kernel_of(KEEP(module), "triple"), ONE_THREAD, word));
        OK(wh_event_record(done, streams[i]));
    }
    uint32_t value = 0;
    OK(wh_download(streams[1], &value, wh_at(word, 0), 4));
    assert_int_equal(value, 9);
}

OPENCL_TEST(sub_devices_share_the_buffers_and_modules_of_their_context)
{
    OPENCL(int, clCreateSubDevices, (void *, const intptr_t *, unsigned, void **, unsigned *));
    void *parts[4];
    unsigned count = 0;
    const intptr_t halves[] = {PARTITION_EQUALLY, device->compute_units / 2, 0};
    if (clCreateSubDevices(own_device(), halves, COUNT(parts), parts, &count) != 0)
        unsupported("sub-devices");
    wh_context *both = adopt_context(parts, 2);
    check_sharing(both, (wh_stream *[]){adopt_queue_on(both, parts[0], 0),
                                        adopt_queue_on(both, parts[1], 0)});
    while (count--)
        release("clReleaseDevice", parts[count]);
}

OPENCL_TEST(two_devices_share_the_buffers_and_modules_of_their_context)
{
    OPENCL(int, clGetDeviceInfo, (void *, unsigned, size_t, void *, size_t *));
    wh_device *devices[2] = {wh_context_device(context)};
    void *platforms[2] = {0};
    char version[256] = "";
    clGetDeviceInfo(own_device(), DEVICE_VERSION, sizeof version, version, NULL);
    if (!is_child() && (strstr(version, "PoCL") || getenv("OPENCL_LAYERS"))) {
        assert_null(strstr(RUN_CHILD(0, "POCL_DEVICES=pthread pthread"), "unsupported"));
        return;
    }
    for (int i = 0; i < 2 && wh_device_get(WH_BACKEND_OPENCL, i, &devices[i]) == WH_OK; i++)
        clGetDeviceInfo(wh_opencl_device(devices[i]), DEVICE_PLATFORM, sizeof(void *),
                        &platforms[i], NULL);
    if (platforms[0] != platforms[1])
        unsupported("the platform has only one device");
    const wh_stream_options on_second = {sizeof on_second, .device = devices[1]};
    wh_context *both = NULL;
    wh_stream *second = NULL;
    FAILS(WH_ERROR_VALUE, wh_stream_create(context, &on_second, &second));
    OK(wh_context_create(devices, 2, &both));
    OK(wh_stream_create(KEEP(both), &on_second, &second));
    check_sharing(both, (wh_stream *[]){KEEP(second), wh_context_stream(both)});
}
