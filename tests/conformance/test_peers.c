/* Several devices of one back end. The suite asks for two CPU devices. On OpenCL a second
 * context of the one device will do. */
#include "suite.h"

static wh_context *peer;
static wh_stream *peer_stream;

static wh_context *separate_opencl_context(const wh_device *on)
{
    OPENCL(void *, clCreateContext, (void *, unsigned, void **, void *, void *, int *));
    OPENCL(int, clReleaseContext, (void *));
    void *handle = clCreateContext(NULL, 1, &(void *){wh_opencl_device(on)}, NULL, NULL, NULL);
    wh_context *adopted = NULL;
    OK(wh_opencl_context_adopt(handle, &adopted));
    clReleaseContext(handle);
    return adopted;
}

static wh_ptr open_peer_with(size_t size)
{
    int count = 0;
    OK(wh_device_count(device->backend, &count));
    if (count < 2 && !on_opencl())
        unsupported("there is only one device");
    wh_device *second = wh_context_device(context);
    wh_buffer *buffer = NULL;
    if (count > 1)
        OK(wh_device_get(device->backend, device->index ? 0 : 1, &second));
    if (on_opencl())
        peer = separate_opencl_context(second);
    else
        OK(wh_context_create(&second, 1, &peer));
    assert_ptr_not_equal(KEEP(peer), context);
    assert_ptr_equal(wh_context_device(peer), second);
    OK(wh_stream_create(peer, NULL, &peer_stream));
    KEEP(peer_stream);
    OK(wh_buffer_create(peer, size, NULL, &buffer));
    return wh_at(KEEP(buffer), 0);
}

TEST(memory_is_copied_between_devices_on_the_stream_of_either)
{
    enum { SIZE = 100001 };
    wh_ptr there = open_peer_with(SIZE);
    wh_stream *streams[] = {stream, peer_stream};
    for (unsigned i = 0; i < COUNT(streams); i++) {
        void *data = random_bytes(SIZE, i);
        wh_ptr here = device_copy_of(data, SIZE), back = device_memory(SIZE);
        OK(wh_copy(streams[i], there, here, SIZE));
        OK(wh_copy(streams[i], back, there, SIZE));
        OK(wh_stream_synchronize(streams[i]));
        SAME_BYTES(read_back(back, SIZE), data, SIZE);
    }
}

TEST(work_on_the_memory_of_a_peer_keeps_its_place_and_does_not_block)
{
    enum { ROWS = 3, WORDS = 5, PITCH = 32, SIZE = ROWS * 4 * WORDS };
    wh_ptr there = open_peer_with(ROWS * PITCH + 4), back = device_memory(SIZE);
    wh_ptr other_word = plus(there, ROWS * PITCH), word = zero_word();
    wh_stream *other = new_stream(0);
    wh_event *copied = NULL;
    gate *held = hold(stream);
    OK(wh_fill(stream, there, &(uint32_t){7}, 4, ROWS * PITCH / 4));
    OK(wh_copy_box(stream, WH_OPTIONS(wh_copy_options, .to.memory = back, .from.memory = there,
                                      .from.row_pitch = PITCH, .width_bytes = 4 * WORDS,
                                      .height = ROWS, .order = &(wh_order){.done = &copied})));
    OK(wh_fill(stream, there, &(uint32_t){8}, 4, ROWS * PITCH / 4));
    KEEP(copied);

    OK(wh_upload(other, other_word, &(uint32_t){9}, 4));
    OK(wh_copy(other, word, other_word, 4));
    OK(wh_stream_synchronize(other));
    assert_false(has_happened(copied));
    open_gate(held);
    ALL_WORDS(read_back(back, SIZE), 7, ROWS * WORDS);
    assert_int_equal(read_word(word), 9);
    assert_int_equal(read_word(there), 8);
}

TEST(a_stream_waits_for_an_event_of_another_device)
{
    wh_ptr there = open_peer_with(4), here = zero_word();
    wh_event *written = new_event(0);
    uint32_t value = 0;
    open_soon(hold(stream));
    OK(append_digit(stream, here, 6));
    OK(wh_event_record(written, stream));
    OK(wh_stream_wait(peer_stream, written));
    OK(wh_copy(peer_stream, there, here, 4));
    OK(wh_download(peer_stream, &value, there, 4));
    assert_int_equal(value, 6);
}

TEST(devices_run_and_count_memory_apart)
{
    uint64_t used_here = memory_info().used_bytes;
    wh_ptr there = open_peer_with(MIB);
    assert_int_equal(memory_info().used_bytes, used_here);
    hold(wh_context_stream(context));
    uint32_t value = 0;
    OK(wh_fill(wh_context_stream(peer), there, &(uint32_t){3}, 4, 1));
    OK(wh_context_synchronize(peer));
    OK(wh_download(peer_stream, &value, there, 4));
    assert_int_equal(value, 3);
    assert_false(is_idle(wh_context_stream(context)));
}

TEST(released_memory_waits_for_a_copy_on_another_device)
{
    enum { WORDS = 100000 };
    wh_ptr result = device_memory(4 * WORDS);
    open_peer_with(0);
    wh_buffer *block = NULL, *heir = NULL;
    OK(wh_buffer_create(peer, 4 * WORDS, NULL, &block));
    OK(wh_fill(peer_stream, wh_at(block, 0), &(uint32_t){1}, 4, WORDS));
    OK(wh_stream_synchronize(peer_stream));
    open_soon(hold(stream));
    OK(wh_copy(stream, result, wh_at(block, 0), 4 * WORDS));
    wh_buffer_release(block);
    OK(wh_buffer_create(peer, 4 * WORDS, NULL, &heir));
    OK(wh_fill(peer_stream, wh_at(KEEP(heir), 0), &(uint32_t){2}, 4, WORDS));
    ALL_WORDS(read_back(result, 4 * WORDS), 1, WORDS);
}

TEST(what_belongs_to_one_context_is_refused_in_another)
{
    wh_ptr there = open_peer_with(4);
    wh_kernel *append = kernel("append_digit");
    wh_graph *graph = NULL;
    wh_buffer *buffer = NULL;
    OK(wh_stream_begin_capture(stream));
    OK(wh_stream_end_capture(stream, &graph));
    FAILS(WH_ERROR_VALUE, wh_graph_launch(KEEP(graph), peer_stream, NULL));
    FAILS(WH_ERROR_VALUE, wh_launch(peer_stream, append, ONE_THREAD, there, 1));
    FAILS(WH_ERROR_VALUE, wh_event_record(new_event(0), peer_stream));
    FAILS(WH_ERROR_VALUE,
          wh_buffer_create(peer, 4, WH_OPTIONS(wh_buffer_options, .stream = stream), &buffer));
}

TEST_OF_KIND(LATE, a_kernel_reaches_a_peer_once_access_is_enabled)
{
    opencl_lacks("reach into another context");
    wh_ptr there = open_peer_with(4);
    int64_t can_reach = 0;
    OK(wh_native_device_get(wh_context_device(context), WH_NATIVE_PEER_ACCESS, 1, &can_reach));
    if (!can_reach)
        unsupported("the devices cannot reach each other");
    OK(wh_native_context_set(context, WH_NATIVE_PEER_ENABLED, 1, true));
    OK(store_words(stream, there, 12, 1));
    assert_int_equal(read_word(there), 12);
    OK(wh_native_context_set(context, WH_NATIVE_PEER_ENABLED, 1, false));
}
