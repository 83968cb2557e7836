#include "suite.h"

#include <pthread.h>

static int checks, checks_to_pass;

static bool is_interrupted(void)
{
    return ++checks > checks_to_pass;
}

static void interrupt_after(int passed)
{
    checks = 0;
    checks_to_pass = passed;
    wh_set_interrupt_check(is_interrupted);
}

static wh_status heard(wh_status status)
{
    wh_set_interrupt_check(NULL);
    return status;
}

#define INTERRUPTED(call) FAILS(WH_ERROR_INTERRUPTED, (interrupt_after(0), heard(call)))

TEST(waits_can_be_interrupted_and_the_work_goes_on)
{
    wh_ptr word = zero_word();
    wh_event *spinning = new_event(0), *sleeping = new_event(WH_EVENT_SLEEPS);
    OK(append_digit(stream, word, 1));
    gate *held = hold(stream);
    OK(append_digit(stream, word, 2));
    OK(wh_event_record(spinning, stream));
    OK(wh_event_record(sleeping, stream));
    INTERRUPTED(wh_stream_synchronize(stream));
    INTERRUPTED(wh_event_synchronize(spinning));
    INTERRUPTED(wh_event_synchronize(sleeping));
    INTERRUPTED(wh_context_synchronize(context));
    assert_false(has_happened(spinning));

    open_soon(held);
    interrupt_after(INT32_MAX);
    OK(heard(wh_stream_synchronize(stream)));
    assert_int_equal(read_word(word), 12);
}

TEST(an_interrupted_download_leaves_ordinary_memory_alone_for_good)
{
    static const size_t sizes[] = {4, MIB, 3 * MIB};
    const size_t most = sizes[COUNT(sizes) - 1];
    void *bytes = random_bytes(most, 1), *others = random_bytes(most, 2), *to = host_memory(most);
    wh_ptr from = device_copy_of(bytes, most), elsewhere = device_memory(most);
    wh_stream *other = new_stream(0);
    /* Pinning memory for the first staged copies would wait for the gate's kernel. */
    read_back(from, most);
    for (size_t i = 0; i < COUNT(sizes); i++) {
        gate *held = hold(stream);
        INTERRUPTED(wh_download(stream, to, from, sizes[i]));
        open_soon(held);
        OK(wh_upload(other, elsewhere, others, most));
        OK(wh_context_synchronize(context));
        ALL_WORDS(to, UNTOUCHED_WORD, most / 4);
        SAME_BYTES(read_back(elsewhere, most), others, most);
    }
    interrupt_after(INT32_MAX);
    OK(heard(wh_download(stream, to, from, 4)));
    SAME_BYTES(to, bytes, 4);
}

TEST(blocking_copies_and_waits_for_host_writes_can_be_interrupted)
{
    wh_ptr word = zero_word(), pinned = guarded(WH_MEMORY_PINNED, 4);
    uint32_t ordinary = 7;
    hold(stream);
    wh_copy_options copy = {sizeof copy, .to.memory = word, .from.host = &ordinary,
                            .width_bytes = 4, .mode = WH_COPY_BLOCKING};
    INTERRUPTED(wh_copy_box(stream, &copy));
    copy.from = copy.to;
    copy.to = (wh_region){.memory = pinned};
    INTERRUPTED(wh_copy_box(stream, &copy));
    OK(wh_copy(stream, pinned, word, 4));
    INTERRUPTED(wh_context_await_host_writes(context));
}

static void *wait_elsewhere(void *status)
{
    *(wh_status *)status = wh_stream_synchronize(stream);
    return NULL;
}

TEST(only_the_thread_that_asks_is_interrupted)
{
    gate *held = hold(stream);
    wh_status status = WH_ERROR_STATE;
    pthread_t thread;
    interrupt_after(1);
    assert_int_equal(pthread_create(&thread, NULL, wait_elsewhere, &status), 0);
    wh_status own = heard(wh_stream_synchronize(stream));
    open_gate(held);
    pthread_join(thread, NULL);
    FAILS(WH_ERROR_INTERRUPTED, own);
    assert_int_equal(checks, 2);
    OK(status);
}

static void note_disposal(void *flag)
{
    *(atomic_uint *)flag = true;
}

TEST(in_a_hurry_a_release_does_not_wait_but_the_memory_does)
{
    static _Alignas(4096) uint32_t page[1024];
    static atomic_uint is_disposed;
    wh_ptr word = zero_word();
    wh_buffer *registered = NULL;
    OK(wh_buffer_register(context, page, sizeof page, note_disposal, &is_disposed, &registered));
    gate *held = hold(stream);
    OK(wh_copy(stream, wh_at(registered, 0), word, 4));
    wh_hurry(5000);
    wh_buffer_release(registered);
    wh_status status = wh_context_await_host_writes(context);
    wh_hurry(0);
    OK(status);
    let_work_run();
    assert_false(is_disposed);
    open_gate(held);
    assert_true(becomes(&is_disposed, true));
}
