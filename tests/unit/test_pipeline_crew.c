/* Drives a pipeline's staging threads through the cpu back end, where the sanitizers see them. */
#include "base/util.h"
#include "staging_cpu.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

/* Chunks of several pieces, of which the last is short, as is the last chunk. */
enum { ITEMS = 600011, CHUNK_ITEMS = 50021, ITEM_BYTES = 7, BYTES = ITEMS * ITEM_BYTES };

static unsigned char original[BYTES], in[BYTES], out[BYTES];

static int set_up(void **state)
{
    for (uint32_t i = 0; i < BYTES; i++)
        original[i] = (unsigned char)(i * 2654435761U >> 24 | 1);
    return open_context(state);
}

/* Moves the items to the output, and leaves zeros. A slow chunk sends the crew to sleep. */
static wh_status take(void *data, const wh_chunk *chunk)
{
    (void)data;
    wh_ptr to = chunk->args[0].as.pointer, from = chunk->args[1].as.pointer;
    if (chunk->offset == 5 * CHUNK_ITEMS)
        usleep(2000);
    WHI_TRY(wh_copy(chunk->stream, to, from, chunk->count * ITEM_BYTES));
    return wh_fill(chunk->stream, from, "", 1, chunk->count * ITEM_BYTES);
}

static bool goes_on(void *limit, uint64_t done, uint64_t items)
{
    (void)items;
    return done < *(uint64_t *)limit;
}

/* Checks that exactly the items that are said to be done were moved, and returns their number. */
static uint64_t run(unsigned depth, uint64_t limit, wh_status expected)
{
    static const unsigned char zeros[BYTES];
    const wh_pipe_arg args[] = {wh_pipe_out(memset(out, 0, BYTES), ITEM_BYTES),
                                wh_pipe_in_out(memcpy(in, original, BYTES), ITEM_BYTES)};
    const wh_pipeline_job job = {.struct_size = sizeof job,
                                 .items = ITEMS,
                                 .args = args,
                                 .arg_count = WHI_COUNT(args),
                                 .chunk_items = CHUNK_ITEMS,
                                 .queue = take,
                                 .progress = goes_on,
                                 .data = &limit};
    wh_pipeline *pipeline;
    uint64_t done;
    assert_int_equal(wh_pipeline_create(wh_context_stream(context),
                                        WH_OPTIONS(wh_pipeline_options, .depth = depth), &pipeline),
                     WH_OK);
    assert_int_equal(wh_pipeline_run(pipeline, &job, &done), expected);
    wh_pipeline_release(pipeline);
    size_t cut = done * ITEM_BYTES;
    assert_true(!memcmp(out, original, cut) && !memcmp(out + cut, zeros, BYTES - cut));
    assert_true(!memcmp(in, zeros, cut) && !memcmp(in + cut, original + cut, BYTES - cut));
    return done;
}

static void every_piece_arrives(void **state)
{
    (void)state;
    for (unsigned depth = 1; depth <= 16; depth = 2 * depth + 1)
        assert_int_equal(run(depth, ITEMS, WH_OK), ITEMS);
}

static void a_cancelled_run_finishes_its_queued_chunks(void **state)
{
    (void)state;
    assert_in_range(run(3, 4 * CHUNK_ITEMS, WH_ERROR_CANCELLED), 4 * CHUNK_ITEMS, 6 * CHUNK_ITEMS);
}

static void a_failed_copy_loses_nothing(void **state)
{
    (void)state;
    enum { COPIES_IN_CHUNK = 4 };
    for (int copy = 1; copy <= COPIES_IN_CHUNK; copy++) {
        copies_before_failure = 6 * COPIES_IN_CHUNK + copy;
        assert_int_equal(run(4, ITEMS, WH_ERROR_SYSTEM), 6 * CHUNK_ITEMS);
        assert_string_equal(wh_error_message(), "the bus is on fire");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_piece_arrives),
                                       cmocka_unit_test(a_cancelled_run_finishes_its_queued_chunks),
                                       cmocka_unit_test(a_failed_copy_loses_nothing)};
    return cmocka_run_group_tests(tests, set_up, close_context);
}
