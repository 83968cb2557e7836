/* Pools are bounded and give memory back, and what they have cached counts as free. */
#include "suite.h"

static void empty_the_pools(void)
{
    OK(wh_context_trim(context));
    assert_int_equal(memory_info().cached_bytes, 0);
    assert_int_equal(memory_info().pinned_cached_bytes, 0);
}

TEST(device_memory_is_counted_as_used_and_then_as_cached)
{
    empty_the_pools();
    wh_memory_info before = memory_info();
    assert_int_equal(before.total_bytes, device->memory_bytes);
    wh_buffer *buffer = new_buffer(WH_MEMORY_DEVICE, 8 * MIB);
    assert_int_equal(memory_info().used_bytes, before.used_bytes + 8 * MIB);
    wh_buffer_release(buffer);
    wh_memory_info after = memory_info();
    assert_int_equal(after.used_bytes, before.used_bytes);
    assert_true(after.cached_bytes >= 8 * MIB);
    assert_in_range(after.free_bytes, after.cached_bytes, after.total_bytes);
    empty_the_pools();
}

TEST(pinned_memory_is_counted_as_used_and_then_as_cached)
{
    empty_the_pools();
    wh_memory_info before = memory_info();
    wh_buffer *buffer = new_buffer(WH_MEMORY_PINNED, 8 * MIB);
    assert_int_equal(memory_info().pinned_used_bytes, before.pinned_used_bytes + 8 * MIB);
    assert_int_equal(memory_info().used_bytes, before.used_bytes);
    wh_buffer_release(buffer);
    assert_int_equal(memory_info().pinned_used_bytes, before.pinned_used_bytes);
    assert_true(memory_info().pinned_cached_bytes >= 8 * MIB);
    empty_the_pools();
}

TEST(unpooled_memory_is_not_cached)
{
    empty_the_pools();
    wh_buffer *buffer = NULL;
    OK(wh_buffer_create(context, 8 * MIB,
                        WH_OPTIONS(wh_buffer_options, .flags = WH_BUFFER_UNPOOLED), &buffer));
    wh_buffer_release(buffer);
    assert_int_equal(memory_info().cached_bytes, 0);
}

/* Other processes may take and free memory meanwhile, so one undisturbed try is enough. */
TEST(cached_memory_counts_as_free)
{
    const uint64_t size = 128 * MIB;
    int64_t lost = 0;
    for (int try = 0; try < 20; try++) {
        empty_the_pools();
        uint64_t before = memory_info().free_bytes;
        wh_buffer_release(new_buffer(WH_MEMORY_DEVICE, size));
        wh_memory_info after = memory_info();
        assert_true(after.cached_bytes >= size);
        lost = (int64_t)(before - after.free_bytes);
        if ((uint64_t)llabs(lost) < size / 8)
            return;
    }
    fail_msg("caching %zu bytes took %lld from the free memory", (size_t)size, (long long)lost);
}

TEST(making_and_releasing_in_a_loop_does_not_grow_the_pools)
{
    empty_the_pools();
    for (int i = 0; i < 500; i++) {
        wh_buffer_release(new_buffer(WH_MEMORY_DEVICE, 4 * MIB));
        wh_buffer_release(new_buffer(WH_MEMORY_PINNED, 4 * MIB));
    }
    assert_in_range(memory_info().cached_bytes, 4 * MIB, 8 * MIB);
    assert_in_range(memory_info().pinned_cached_bytes, 4 * MIB, 8 * MIB);
}

TEST(with_kernels_in_flight_the_loop_neither_stalls_nor_grows)
{
    wh_ptr result = device_memory(4);
    shared_module();
    empty_the_pools();
    wh_buffer_release(new_buffer(WH_MEMORY_DEVICE, 4 * MIB));
    gate *held = hold(stream);
    for (uint32_t i = 1; i <= 100; i++) {
        wh_buffer *scratch = new_buffer(WH_MEMORY_DEVICE, 4 * MIB);
        OK(store_words(stream, wh_at(scratch, 0), i, 1));
        OK(copy_words(stream, result, wh_at(scratch, 0), 1));
        wh_buffer_release(scratch);
    }
    assert_false(is_idle(stream));
    open_gate(held);
    assert_int_equal(read_word(result), 100);
    /* A few blocks may wait for their work, to keep streams from waiting for each other. */
    assert_in_range(memory_info().cached_bytes, 4 * MIB, 16 * MIB);
}

TEST_OF_KIND(CPU_ONLY, ever_new_sizes_stay_within_the_pools_limits)
{
    if (!is_child()) {
        RUN_CHILD(0, "WHERRY_POOL_MIB=32", "WHERRY_PINNED_POOL_MIB=16");
        return;
    }
    for (uint64_t size = 64 * KIB; size < 48 * MIB; size += size / 3) {
        wh_buffer_release(new_buffer(WH_MEMORY_DEVICE, size));
        wh_buffer_release(new_buffer(WH_MEMORY_PINNED, size));
        assert_in_range(memory_info().cached_bytes, 1, 32 * MIB);
        assert_in_range(memory_info().pinned_cached_bytes, 1, 16 * MIB);
    }
}

TEST(trimming_waits_for_work_that_uses_cached_memory)
{
    enum { WORDS = MIB };
    wh_ptr result = device_memory(4 * WORDS);
    wh_buffer *scratch = new_buffer(WH_MEMORY_DEVICE, 4 * WORDS);
    gate *held = hold(stream);
    OK(store_words(stream, wh_at(scratch, 0), 5, WORDS));
    OK(copy_words(stream, result, wh_at(scratch, 0), WORDS));
    wh_buffer_release(scratch);
    open_soon(held);
    OK(wh_context_trim(context));
    assert_true(is_open(held));
    ALL_WORDS(read_back(result, 4 * WORDS), 5, WORDS);
}

/* Only device memory is over-allocated: too much managed memory can hang a GPU. */
TEST(running_out_empties_the_pools_and_harms_nothing)
{
    void *data = random_bytes(1000, 1);
    wh_ptr live = device_copy_of(data, 1000);
    wh_buffer_release(new_buffer(WH_MEMORY_DEVICE, 32 * MIB));
    assert_true(memory_info().cached_bytes >= 32 * MIB);

    const uint64_t sizes[] = {device->memory_bytes + MIB, 1ULL << 60, UINT64_MAX - 100, UINT64_MAX};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        wh_buffer *buffer = live.buffer;
        FAILS(WH_ERROR_MEMORY, wh_buffer_create(context, sizes[i], NULL, &buffer));
        assert_null(buffer);
    }
    FAILS_SAYING(WH_ERROR_MEMORY,
                 wh_buffer_create(context, 1ULL << 46,
                                  WH_OPTIONS(wh_buffer_options, .kind = WH_MEMORY_PINNED),
                                  &(wh_buffer *){NULL}),
                 "pinned");
    guarded(WH_MEMORY_PINNED, MIB);
    assert_true(memory_info().cached_bytes < 32 * MIB);
    SAME_BYTES(read_back(live, 1000), data, 1000);
    device_memory(32 * MIB);
}
