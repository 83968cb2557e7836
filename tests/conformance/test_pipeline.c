#include "suite.h"

enum { ITEMS = 10007, CHUNK_ITEMS = 1000 };

static wh_pipeline *new_pipeline(const wh_pipeline_options *options)
{
    wh_pipeline *pipeline = NULL;
    OK(wh_pipeline_create(stream, options, &pipeline));
    assert_ptr_equal(wh_pipeline_retain(pipeline), pipeline);
    wh_pipeline_release(pipeline);
    return pipeline;
}

static void *pinned_words(size_t count)
{
    return host_of(guarded(WH_MEMORY_PINNED, 4 * count));
}

/* `job` has the rest. */
static wh_status copy_through(wh_pipeline *pipeline, void *to, const void *from, uint64_t words,
                              wh_pipeline_job job, uint64_t *done)
{
    const wh_pipe_arg args[] = {wh_pipe_out(to, 4), wh_pipe_in(from, 4), wh_pipe_count()};
    job.struct_size = sizeof job;
    job.items = words;
    job.args = args;
    job.arg_count = COUNT(args);
    job.kernel = job.queue ? NULL : kernel("copy_words");
    return wh_pipeline_run(pipeline, &job, done);
}

static wh_status launch_copy(const wh_chunk *chunk)
{
    wh_launch_options shape = wh_cover(chunk->count, 64);
    return wh_kernel_launch(kernel("copy_words"), chunk->stream, &shape, chunk->args,
                            chunk->arg_count);
}

TEST(a_kernel_runs_over_any_memory_at_any_depth)
{
    const uint32_t *words = random_bytes(4 * ITEMS, 1);
    const void *inputs[] = {words, memcpy(pinned_words(ITEMS), words, 4 * ITEMS)};
    void *outputs[] = {host_memory(4 * ITEMS), pinned_words(ITEMS)};
    for (unsigned depth = 1; depth <= 16; depth *= 4) {
        wh_pipeline *pipeline =
            new_pipeline(WH_OPTIONS(wh_pipeline_options, .chunk_bytes = 8000, .depth = depth));
        for (unsigned mix = 0; mix < 4; mix++) {
            uint64_t done = 0;
            void *out = memset(outputs[mix / 2], 0, 4 * ITEMS);
            OK(copy_through(pipeline, out, inputs[mix % 2], ITEMS, (wh_pipeline_job){0}, &done));
            assert_int_equal(done, ITEMS);
            SAME_BYTES(out, words, 4 * ITEMS);
        }
        wh_pipeline_release(pipeline);
    }
}

TEST(a_pipeline_takes_little_memory_and_keeps_it)
{
    enum { WORDS = STAGED_BYTES / 4 };
    void *in = random_bytes(4 * WORDS, 2), *out = host_memory(4 * WORDS);
    wh_memory_info before = memory_info();
    wh_pipeline *pipeline =
        new_pipeline(WH_OPTIONS(wh_pipeline_options, .chunk_bytes = 2 * MIB, .depth = 3));
    OK(copy_through(pipeline, out, in, WORDS, (wh_pipeline_job){0}, NULL));
    SAME_BYTES(out, in, 4 * WORDS);
    wh_memory_info after = memory_info();
    assert_int_equal(after.used_bytes - before.used_bytes, 6 * MIB);
    assert_int_equal(after.pinned_used_bytes - before.pinned_used_bytes,
                     device->shares_host_memory ? 0 : 6 * MIB);
    OK(copy_through(pipeline, out, in, ITEMS, (wh_pipeline_job){0}, NULL));
    assert_int_equal(memory_info().used_bytes, after.used_bytes);
    wh_pipeline_release(pipeline);
}

enum { OVERLAP = 3 };

/* Saves `kept` in `old`, and replaces it with the start of each item that lies OVERLAP further on.
 */
static wh_status shuffle(void *data, const wh_chunk *chunk)
{
    uint64_t *next = data;
    wh_ptr window = chunk->args[0].as.pointer, kept = chunk->args[1].as.pointer;
    wh_ptr old = chunk->args[2].as.pointer;
    if (chunk->offset != *next || chunk->args[3].as.u != *next || chunk->args[4].as.i != -7)
        return WH_ERROR_VALUE;
    *next += chunk->count;
    wh_status status = wh_copy(chunk->stream, old, kept, 3 * chunk->count);
    return status == WH_OK
               ? wh_copy_box(chunk->stream, WH_OPTIONS(wh_copy_options, .to.memory = kept,
                                                       .from = {.memory = plus(window, 5 * OVERLAP),
                                                                .row_pitch = 5},
                                                       .width_bytes = 3, .height = chunk->count))
               : status;
}

TEST(a_function_gets_chunks_in_order_with_their_overlap)
{
    const char *wide = random_bytes(5 * (ITEMS + OVERLAP), 3), *first = random_bytes(3 * ITEMS, 4);
    char *kept = memcpy(host_memory(3 * ITEMS), first, 3 * ITEMS), *old = host_memory(3 * ITEMS);
    const wh_pipe_arg args[] = {wh_pipe_window(wide, 5, OVERLAP), wh_pipe_in_out(kept, 3),
                                wh_pipe_out(old, 3), wh_pipe_offset(),
                                wh_pipe_value(wh_arg_i32(-7))};
    uint64_t next = 0;
    wh_pipeline *pipeline = new_pipeline(NULL);
    OK(wh_pipeline_run(pipeline,
                       WH_OPTIONS(wh_pipeline_job, .items = ITEMS, .args = args,
                                  .arg_count = COUNT(args), .chunk_items = CHUNK_ITEMS,
                                  .queue = shuffle, .data = &next),
                       NULL));
    wh_pipeline_release(pipeline);
    assert_int_equal(next, ITEMS);
    SAME_BYTES(old, first, 3 * ITEMS);
    for (size_t i = 0; i < ITEMS; i++)
        SAME_BYTES(kept + 3 * i, wide + 5 * (i + OVERLAP), 3);
}

/* Holds the first chunk's work, and lets go once the uploads and the work of three more are queued.
 */
static wh_status hold_the_first(void *data, const wh_chunk *chunk)
{
    gate **held = data;
    if (chunk->offset == 0)
        *held = hold(chunk->stream);
    if (chunk->offset == 3 * CHUNK_ITEMS)
        open_soon(*held);
    return launch_copy(chunk);
}

TEST(later_chunks_are_queued_while_one_is_computed)
{
    void *in = random_bytes(4 * ITEMS, 5), *out = host_memory(4 * ITEMS);
    gate *held = NULL;
    wh_pipeline *pipeline = new_pipeline(NULL);
    wh_pipeline_job job = {.chunk_items = CHUNK_ITEMS, .queue = hold_the_first, .data = &held};
    OK(copy_through(pipeline, out, in, ITEMS, job, NULL));
    wh_pipeline_release(pipeline);
    SAME_BYTES(out, in, 4 * ITEMS);
}

TEST(a_pipeline_waits_for_earlier_work_on_its_inputs)
{
    wh_ptr in = guarded(WH_MEMORY_PINNED, 4 * ITEMS);
    void *out = host_memory(4 * ITEMS);
    wh_pipeline *pipeline = new_pipeline(NULL);
    open_soon(hold(stream));
    OK(store_words(stream, in, 9, ITEMS));
    OK(copy_through(pipeline, out, host_of(in), ITEMS, (wh_pipeline_job){0}, NULL));
    wh_pipeline_release(pipeline);
    ALL_WORDS(out, 9, ITEMS);
}

static bool stop_at_two(void *data, uint64_t done, uint64_t items)
{
    uint64_t *reported = data;
    assert_int_equal(items, ITEMS);
    assert_int_equal(done, *reported + CHUNK_ITEMS);
    *reported = done;
    return done < 2 * CHUNK_ITEMS;
}

static wh_status fail_at_five(void *data, const wh_chunk *chunk)
{
    return chunk->offset < 5 * CHUNK_ITEMS
               ? launch_copy(chunk)
               : wh_pipeline_run(data, &(wh_pipeline_job){sizeof(wh_pipeline_job)}, NULL);
}

TEST(a_run_that_stops_has_done_exactly_what_it_says)
{
    uint32_t *in = random_bytes(4 * ITEMS, 6), *out = host_memory(4 * ITEMS);
    uint64_t reported = 0, done = 0;
    wh_pipeline *pipeline = new_pipeline(NULL);
    wh_pipeline_job job = {.chunk_items = CHUNK_ITEMS, .progress = stop_at_two, .data = &reported};
    FAILS_SAYING(WH_ERROR_CANCELLED, copy_through(pipeline, out, in, ITEMS, job, &done), "10007");
    assert_int_equal(reported, 2 * CHUNK_ITEMS);
    assert_in_range(done, 2 * CHUNK_ITEMS, 5 * CHUNK_ITEMS);
    SAME_BYTES(out, in, 4 * done);
    ALL_WORDS(out + done, UNTOUCHED_WORD, ITEMS - done);

    job = (wh_pipeline_job){.chunk_items = CHUNK_ITEMS, .queue = fail_at_five, .data = pipeline};
    FAILS_SAYING(WH_ERROR_STATE, copy_through(pipeline, out, in, ITEMS, job, &done), "already");
    assert_int_equal(done, 5 * CHUNK_ITEMS);
    SAME_BYTES(out, in, 4 * done);
    ALL_WORDS(out + done, UNTOUCHED_WORD, ITEMS - done);
    wh_pipeline_release(pipeline);
}

TEST(a_pipeline_refuses_what_could_not_come_out_right)
{
    char *memory = host_memory(400);
    wh_buffer *small = KEEP(new_buffer(WH_MEMORY_PINNED, 40));
    wh_pipeline *pipeline = NULL;
    FAILS(WH_ERROR_VALUE,
          wh_pipeline_create(stream, WH_OPTIONS(wh_pipeline_options, .depth = 17), &pipeline));
    pipeline = new_pipeline(NULL);
    const wh_pipeline_job plain = {0};
    const struct {
        void *to, *from;
        uint64_t words;
        const char *why;
    } cases[] = {{memory + 4, memory, 50, "overlap"},
                 {NULL, memory, 50, "NULL"},
                 {memory, wh_buffer_host(small), 11, "past its buffer"},
                 {memory, memory, UINT64_MAX / 2, "address space"}};
    for (size_t i = 0; i < COUNT(cases); i++)
        FAILS_SAYING(
            WH_ERROR_VALUE,
            copy_through(pipeline, cases[i].to, cases[i].from, cases[i].words, plain, NULL),
            cases[i].why);
    FAILS(WH_ERROR_VALUE, wh_pipeline_run(pipeline, WH_OPTIONS(wh_pipeline_job, .items = 1), NULL));
    OK(copy_through(pipeline, NULL, NULL, 0, plain, NULL));
    OK(copy_through(pipeline, memory, memory, 100, plain, NULL));
    ALL_WORDS(memory, UNTOUCHED_WORD, 100);
    wh_pipeline_release(pipeline);
}
