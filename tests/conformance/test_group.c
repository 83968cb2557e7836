/* A group of the fixture's stream, another on its device, one on a second device if there is one,
 * and one on a cpu device, which for the other back ends is a foreign one. */
#include "suite.h"

enum { MEMBERS = 4 };

static wh_stream *streams[MEMBERS];

static wh_stream *stream_on(wh_backend backend, int index)
{
    wh_device *chosen = NULL;
    wh_context *home = NULL;
    wh_stream *queue = NULL;
    OK(wh_device_get(backend, index, &chosen));
    OK(wh_context_create(&chosen, 1, &home));
    OK(wh_stream_create(KEEP(home), NULL, &queue));
    return KEEP(queue);
}

static wh_group *new_group(size_t size, wh_ptr *memory)
{
    int count = 0;
    OK(wh_device_count(device->backend, &count));
    streams[0] = stream;
    streams[1] = new_stream(0);
    streams[2] = stream_on(device->backend, count - 1);
    streams[3] = stream_on(WH_BACKEND_CPU, 1);
    for (size_t i = 0; i < MEMBERS; i++) {
        wh_buffer *buffer = NULL;
        OK(wh_buffer_create(wh_stream_context(streams[i]), size, NULL, &buffer));
        memory[i] = wh_at(KEEP(buffer), 0);
    }
    wh_group *group = NULL;
    OK(wh_group_create(streams, MEMBERS, &group));
    assert_ptr_equal(wh_group_retain(group), group);
    wh_group_release(group);
    assert_ptr_equal(wh_group_stream(group, MEMBERS - 1), streams[MEMBERS - 1]);
    assert_null(wh_group_stream(group, MEMBERS));
    return group;
}

/* Leaves the devices as other tests expect them. */
static void end_group(wh_group *group)
{
    wh_group_release(group);
    for (size_t i = 0; i < MEMBERS; i++) {
        wh_context *home = wh_stream_context(streams[i]);
        OK(wh_array_forget(home));
        for (size_t peer = 0; peer < MEMBERS; peer++) {
            const wh_device *other = wh_context_device(wh_stream_context(streams[peer]));
            (void)!wh_native_context_set(home, WH_NATIVE_PEER_ENABLED,
                                         wh_device_describe(other)->index, false);
        }
    }
}

static void *fetched(size_t member, wh_ptr from, size_t size)
{
    void *bytes = host_memory(size);
    OK(wh_download(streams[member], bytes, from, size));
    return bytes;
}

TEST_OF_KIND(LATE, bytes_are_replicated_scattered_and_gathered)
{
    enum { SIZE = 100003 };
    const uint64_t sizes[MEMBERS] = {1, 0, 70001, 30001};
    wh_ptr memory[MEMBERS], whole = device_memory(SIZE);
    wh_group *group = new_group(SIZE, memory);
    const char *data = random_bytes(SIZE, 1), *other = random_bytes(SIZE, 2);
    char *back = host_memory(SIZE);
    assert_true(wh_group_is_direct(group, 0, 1));
    assert_int_equal(wh_group_is_direct(group, 0, 3), device->backend == WH_BACKEND_CPU);

    OK(wh_group_scatter(group, memory, wh_on_host(data), sizes));
    SAME_BYTES(fetched(3, memory[3], sizes[3]), data + 70002, sizes[3]);
    OK(wh_group_gather(group, wh_on_member(0, whole), memory, sizes));
    SAME_BYTES(read_back(whole, SIZE), data, SIZE);

    OK(wh_group_copy(group, wh_on_member(3, memory[3]), wh_on_host(other), SIZE));
    OK(wh_group_replicate(group, memory, wh_on_member(3, memory[3]), SIZE));
    for (size_t i = 0; i < MEMBERS; i++)
        SAME_BYTES(fetched(i, memory[i], SIZE), other, SIZE);

    OK(wh_group_scatter(group, memory, wh_on_member(0, whole), sizes));
    OK(wh_group_gather(group, wh_on_host(back), memory, sizes));
    SAME_BYTES(back, data, SIZE);
    end_group(group);
}

TEST_OF_KIND(LATE, a_copy_keeps_the_order_of_both_streams)
{
    wh_ptr memory[MEMBERS];
    wh_group *group = new_group(4, memory);
    for (size_t other = 1; other < MEMBERS; other++) {
        uint32_t word = 0;
        bool blocks = other == 3 && device->backend != WH_BACKEND_CPU;
        gate *held = hold(stream);
        if (blocks)
            open_soon(held);
        OK(store_words(stream, memory[0], (uint32_t)other, 1));
        OK(wh_group_copy(group, wh_on_member(other, memory[other]), wh_on_member(0, memory[0]), 4));
        OK(store_words(stream, memory[0], 0, 1));
        OK(wh_group_copy(group, wh_on_member(0, memory[0]), wh_on_member(other, memory[other]), 4));
        OK(wh_fill(streams[other], memory[other], &(uint32_t){99}, 4, 1));
        if (!blocks)
            open_soon(held);
        OK(wh_download(stream, &word, memory[0], 4));
        assert_int_equal(word, other);
    }
    end_group(group);
}

TEST_OF_KIND(LATE, a_sum_has_the_same_bits_on_all_members)
{
    enum { FLOATS = 300007, SIZE = FLOATS * sizeof(float) };
    wh_ptr memory[MEMBERS];
    wh_group *group = new_group(SIZE, memory);
    float *expected = memset(host_memory(SIZE), 0, SIZE), *values = host_memory(SIZE);
    for (unsigned i = 0; i < MEMBERS; i++) {
        const int32_t *noise = random_bytes(SIZE, i + 1);
        for (size_t at = 0; at < FLOATS; at++)
            expected[at] += values[at] = (float)noise[at];
        OK(wh_upload(streams[i], memory[i], values, SIZE));
    }
    OK(wh_group_all_reduce(group, memory, memory, FLOATS, WH_FLOAT32, WH_REDUCE_SUM));
    for (size_t i = 0; i < MEMBERS; i++)
        SAME_BYTES(fetched(i, memory[i], SIZE), expected, SIZE);
    end_group(group);
}

TEST_OF_KIND(LATE, a_group_checks_everything_before_it_moves_anything)
{
    wh_ptr memory[MEMBERS];
    wh_group *group = NULL;
    FAILS(WH_ERROR_VALUE, wh_group_create(&stream, 0, &group));
    group = new_group(8, memory);
    OK(store_words(stream, memory[0], 5, 2));
    const char zeros[33] = {0};
    FAILS_SAYING(WH_ERROR_VALUE,
                 wh_group_scatter(group, memory, wh_on_host(zeros), (uint64_t[]){8, 8, 8, 9}),
                 "member 3", "past its buffer");
    const wh_ptr misplaced[] = {memory[0], memory[1], memory[2], memory[0]};
    FAILS_SAYING(WH_ERROR_VALUE, wh_group_replicate(group, misplaced, wh_on_host(zeros), 8),
                 "member 3", "another context");
    FAILS_SAYING(WH_ERROR_VALUE,
                 wh_group_copy(group, wh_on_member(4, memory[0]), wh_on_host(zeros), 8), "only 4");
    FAILS_SAYING(
        WH_ERROR_VALUE,
        wh_group_copy(group, wh_on_member(1, plus(memory[0], 2)), wh_on_member(0, memory[0]), 4),
        "overlaps");
    FAILS(WH_ERROR_VALUE, wh_group_all_reduce(group, memory, memory, 3, WH_INT32, WH_REDUCE_SUM));
    FAILS(WH_ERROR_VALUE, wh_group_all_reduce(group, memory, memory, 2, WH_INT32, WH_REDUCE_MEAN));
    FAILS(WH_ERROR_TYPE,
          wh_group_all_reduce(group, memory, memory, 1, wh_dtype_struct(8), WH_REDUCE_SUM));
    ALL_WORDS(read_back(memory[0], 8), 5, 2);
    end_group(group);
}
