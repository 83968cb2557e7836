/* Drives the staging ring through the cpu back end, whose streams are as asynchronous as a GPU's.
 */
#include "base/util.h"
#include "core/buffer.h"
#include "staging_cpu.h"

#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static unsigned char *noise(size_t size)
{
    static uint32_t seed = 1;
    unsigned char *bytes = malloc(size);
    assert_non_null(bytes);
    for (size_t i = 0; i < size; i++) {
        seed = seed * 1664525 + 1013904223;
        bytes[i] = (unsigned char)(seed >> 24);
    }
    return bytes;
}

typedef struct box {
    uint64_t width, height, depth, host_pitch, device_pitch;
} box;

/* Slices have one spare row, and the host's memory starts at an odd address. */
static void check_round_trip(box shape)
{
    uint64_t slice_rows = shape.height + (shape.depth > 1), rows = slice_rows * shape.depth;
    size_t host_size = rows * shape.host_pitch + 1;
    unsigned char *source = noise(host_size), *back = calloc(1, host_size),
                  *want = calloc(1, host_size);
    wh_buffer *buffer = NULL;
    assert_int_equal(wh_buffer_create(context, rows * shape.device_pitch, NULL, &buffer), WH_OK);
    wh_region host = {.host = source + 1, .row_pitch = shape.host_pitch, .slice_rows = slice_rows};
    wh_region device = {
        .memory = wh_at(buffer, 0), .row_pitch = shape.device_pitch, .slice_rows = slice_rows};
    wh_copy_options copy = {sizeof copy, device, host, shape.width, shape.height, shape.depth};
    assert_int_equal(wh_copy_box(wh_context_stream(context), &copy), WH_OK);
    for (uint64_t row = 0; row < rows; row++)
        if (row % slice_rows < shape.height)
            memcpy(want + 1 + row * shape.host_pitch, source + 1 + row * shape.host_pitch,
                   shape.width);
    memset(source, 0, host_size);

    copy.from = device;
    copy.to = host;
    copy.to.host = back + 1;
    assert_int_equal(wh_copy_box(wh_context_stream(context), &copy), WH_OK);
    assert_int_equal(memcmp(back, want, host_size), 0);
    const char *on_device = (const char *)(uintptr_t)buffer->memory.address;
    for (uint64_t row = 0; row < rows; row++)
        if (row % slice_rows < shape.height)
            assert_int_equal(memcmp(on_device + row * shape.device_pitch,
                                    want + 1 + row * shape.host_pitch, shape.width),
                             0);
    wh_buffer_release(buffer);
    free(source);
    free(back);
    free(want);
}

static void every_shape_survives_the_ring(void **state)
{
    (void)state;
    const uint64_t long_row = 57 * WHI_MIB + 3, wide = 5 * WHI_MIB + 1;
    const box shapes[] = {{1, 1, 1, 1, 1},
                          {700001, 1, 1, 700001, 700001},
                          {2 * WHI_MIB, 1, 1, 2 * WHI_MIB, 2 * WHI_MIB},
                          {long_row, 1, 1, long_row, long_row},
                          {7, 400000, 1, 9, 8},
                          {3001, 2000, 1, 3001, 3072},
                          {3001, 2000, 1, 3333, 3001},
                          {wide, 3, 1, wide + 5, wide + 511},
                          {1000, 300, 21, 1001, 1024}};
    for (size_t i = 0; i < WHI_COUNT(shapes); i++)
        check_round_trip(shapes[i]);
    assert_in_range(context->staging.bytes, 1, 48 * WHI_MIB);
}

static void a_failure_part_way_is_reported_and_the_ring_recovers(void **state)
{
    (void)state;
    const size_t size = 56 * WHI_MIB;
    wh_stream *stream = wh_context_stream(context);
    unsigned char *host = calloc(1, size);
    wh_buffer *buffer = NULL;
    assert_int_equal(wh_buffer_create(context, size, NULL, &buffer), WH_OK);
    for (int failing = 1; failing <= 13; failing += 3) {
        copies_before_failure = failing;
        assert_int_equal(wh_upload(stream, wh_at(buffer, 0), host, size), WH_ERROR_SYSTEM);
        assert_string_equal(wh_error_message(), "the bus is on fire");
        copies_before_failure = failing;
        assert_int_equal(wh_download(stream, host, wh_at(buffer, 0), size), WH_ERROR_SYSTEM);
    }
    check_round_trip((box){3 * WHI_MIB, 1, 1, 3 * WHI_MIB, 3 * WHI_MIB});
    wh_buffer_release(buffer);
    free(host);
}

static void wait_to_go_on(void *go_on)
{
    sem_wait(go_on);
}

static void small_uploads_queue_up_behind_work_and_each_keeps_its_own_bytes(void **state)
{
    (void)state;
    enum { SIZE = 100003, FIT = 40, COUNT = 100 };
    wh_stream *stream = wh_context_stream(context);
    unsigned char *want = noise((size_t)SIZE * COUNT), *source = malloc(SIZE);
    wh_buffer *buffer = NULL;
    assert_int_equal(wh_buffer_create(context, (size_t)SIZE * COUNT, NULL, &buffer), WH_OK);
    assert_int_equal(wh_stream_synchronize(stream), WH_OK);
    sem_t go_on;
    sem_init(&go_on, 0, 0);
    assert_int_equal(wh_stream_call(stream, (wh_callback){wait_to_go_on, NULL, &go_on}, NULL),
                     WH_OK);
    for (size_t i = 0; i < COUNT; i++) {
        if (i == FIT)
            sem_post(&go_on);
        memcpy(source, want + i * SIZE, SIZE);
        whi_copy copy = {{WHI_SPACE_DEVICE, buffer->memory.address + i * SIZE, SIZE, 1},
                         {WHI_SPACE_ORDINARY, (uintptr_t)source, SIZE, 1},
                         SIZE,
                         1,
                         1};
        assert_int_equal(whi_staging_copy(context, stream->native, &copy), WH_OK);
    }
    assert_int_equal(wh_stream_synchronize(stream), WH_OK);
    assert_int_equal(
        memcmp((const void *)(uintptr_t)buffer->memory.address, want, (size_t)SIZE * COUNT), 0);
    wh_buffer_release(buffer);
    free(want);
    free(source);
}

static void a_burst_of_middling_copies_keeps_each_one_s_bytes(void **state)
{
    (void)state;
    enum { SIZE = 1000003, COUNT = 8 };
    void *stream = wh_context_stream(context)->native;
    unsigned char *want = noise((size_t)SIZE * COUNT), *back = calloc(SIZE, COUNT);
    wh_buffer *buffer = NULL;
    assert_int_equal(wh_buffer_create(context, (size_t)SIZE * COUNT, NULL, &buffer), WH_OK);
    for (size_t i = 0; i < 2 * COUNT; i++) {
        size_t at = i % COUNT * SIZE;
        whi_side device = {WHI_SPACE_DEVICE, buffer->memory.address + at, SIZE, 1};
        whi_side host = {WHI_SPACE_ORDINARY, (uintptr_t)(i < COUNT ? want : back) + at, SIZE, 1};
        whi_copy copy = {i < COUNT ? device : host, i < COUNT ? host : device, SIZE, 1, 1};
        context->staging.last_end = whi_now(); /* however busy the machine is */
        assert_int_equal(whi_staging_copy(context, stream, &copy), WH_OK);
    }
    assert_int_equal(memcmp(back, want, (size_t)SIZE * COUNT), 0);
    wh_buffer_release(buffer);
    free(want);
    free(back);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_shape_survives_the_ring),
        cmocka_unit_test(small_uploads_queue_up_behind_work_and_each_keeps_its_own_bytes),
        cmocka_unit_test(a_burst_of_middling_copies_keeps_each_one_s_bytes),
        cmocka_unit_test(a_failure_part_way_is_reported_and_the_ring_recovers),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
