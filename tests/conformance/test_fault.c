/* A fault ruins a CUDA context for good, so each one happens in a process of its own. */
#include "suite.h"

static wh_event *after_the_fault;

static void check_reported(const char *test, wh_status (*wait)(void))
{
    opencl_lacks("assertions");
    if (!is_child()) {
        assert_non_null(strstr(run_child(test, 42, (const char *[]){NULL}), "truth"));
        return;
    }
    after_the_fault = new_event(0);
    OK(wh_launch(stream, kernel("insist"), ONE_THREAD, 1));
    OK(wh_stream_synchronize(stream));
    open_soon(hold(stream));
    OK(wh_launch(stream, kernel("insist"), ONE_THREAD, 0));
    OK(wh_event_record(after_the_fault, stream));
    FAILS_SAYING(WH_ERROR_FAULT, wait(), "insist");
    fprintf(stderr, "%s\n", wh_error_message());
    fixture_close();
    exit(42);
}

static wh_status wait_for_the_stream(void)
{
    return wh_stream_synchronize(stream);
}

static wh_status wait_for_the_event(void)
{
    return wh_event_synchronize(after_the_fault);
}

static wh_status wait_for_the_context(void)
{
    return wh_context_synchronize(context);
}

TEST(a_stream_reports_a_failed_assertion)
{
    check_reported(__func__, wait_for_the_stream);
}

TEST(an_event_reports_a_failed_assertion)
{
    check_reported(__func__, wait_for_the_event);
}

TEST(a_context_reports_a_failed_assertion)
{
    check_reported(__func__, wait_for_the_context);
}

TEST(a_gpu_names_the_latest_launches_even_of_a_graph_or_a_module_that_is_gone)
{
    if (!on_cuda())
        unsupported("faults that name no kernel");
    if (!is_child()) {
        RUN_CHILD(42, NULL);
        return;
    }
    wh_ptr word = zero_word();
    shared_module(); /* which launches a kernel of its own */
    wh_module *brief = NULL;
    wh_kernel *first = NULL;
    OK(wh_module_compile(context, "__global__ void short_lived(int) {}", NULL, &brief));
    OK(wh_module_kernel(brief, "short_lived", &first));
    OK(wh_launch(stream, first, ONE_THREAD, 0));
    wh_kernel_release(first);
    wh_module_release(brief);
    OK(wh_stream_synchronize(stream));

    wh_graph *graph = NULL;
    OK(wh_stream_begin_capture(stream));
    OK(wh_launch(stream, kernel("insist"), ONE_THREAD, 1));
    OK(wh_launch(stream, kernel("insist"), ONE_THREAD, 0));
    OK(wh_stream_end_capture(stream, &graph));
    for (int i = 0; i < 100; i++)
        OK(append_digit(stream, word, 0));
    OK(wh_graph_launch(graph, stream, NULL));
    FAILS_SAYING(WH_ERROR_FAULT, wh_stream_synchronize(stream),
                 "newest first: a graph of insist, append_digit, short_lived");
    exit(42);
}
