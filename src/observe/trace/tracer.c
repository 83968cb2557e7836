/* The observer behind WHERRY_TRACE: its start, its lock, and the ways in which it ends. */
#include "observe/trace/calls.h"

#include "base/util.h"
#include "core/context.h"
#include "observe/trace/output.h"
#include "observe/trace/report.h"
#include "observe/trace/signals.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_NESTED = 4 };

typedef struct thread_state {
    whi_traced_thread traced;
    whi_traced_call calls[MOST_NESTED];
    unsigned depth;
    atomic_uint busy; /* in the tracer, or in the library, as far as its signal handler need know */
} thread_state;

/* No call that can wait for a device is made under the lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static whi_trace *trace; /* NULL before the start and after the end */
__attribute__((used)) static whi_trace *finished_trace; /* threads and streams point into it */
static whi_trace_output output;
static pthread_key_t thread_key;

static void set_busy(thread_state *thread, int change)
{
    unsigned busy = atomic_load_explicit(&thread->busy, memory_order_relaxed) + (unsigned)change;
    atomic_store_explicit(&thread->busy, busy, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (!busy)
        whi_signals_yield();
}

static bool is_busy(void)
{
    const thread_state *thread = pthread_getspecific(thread_key);
    return thread && thread->busy;
}

static void end_thread(void *state)
{
    thread_state *thread = state;
    pthread_mutex_lock(&lock);
    if (thread->traced.lane)
        thread->traced.lane->is_open = false;
    pthread_mutex_unlock(&lock);
    free(thread);
}

static thread_state *this_thread(void)
{
    thread_state *thread = pthread_getspecific(thread_key);
    if (thread || !(thread = calloc(1, sizeof *thread)) ||
        pthread_setspecific(thread_key, thread) == 0)
        return thread;
    free(thread);
    return NULL;
}

static void print(const whi_text *summary, wh_status status)
{
    enum { RANKS_THAT_PRINT = 4 };
    whi_text text = {0};
    whi_text_add(&text, "wherry: ");
    if (output.rank >= 0)
        whi_text_printf(&text, "rank %d: ", output.rank);
    whi_text_printf(&text, "traced %s", WHI_TIME_TEXT(trace->ended - trace->began));
    whi_text_add(&text, status == WH_OK ? " into " : ", but ");
    whi_add_printable(&text, status == WH_OK ? output.path.text : wh_error_message());
    whi_text_printf(&text, "\n%s", whi_text_string(summary));
    if (output.rank < RANKS_THAT_PRINT || status != WH_OK)
        fputs(whi_text_string(&text), stderr);
    whi_text_free(&text);
}

static void report(void)
{
    whi_text summary = {0};
    whi_trace_summarize(trace, &summary);
    wh_status status = whi_text_check(&summary);
    if (status == WH_OK)
        status = whi_trace_output_add(&output, trace, whi_text_string(&summary));
    print(&summary, status);
    whi_text_free(&summary);
}

static void finish_within(uint64_t patience)
{
    pthread_mutex_lock(&lock);
    for (uint64_t end = whi_now() + patience;
         trace && whi_traced_streams_collect(trace) && whi_now() < end;) {
        pthread_mutex_unlock(&lock);
        usleep(500);
        pthread_mutex_lock(&lock);
    }
    if (trace) {
        whi_traced_streams_settle(trace);
        trace->ended = whi_now();
        if (trace->tally.count)
            report();
        finished_trace = trace;
        trace = NULL;
    }
    pthread_mutex_unlock(&lock);
}

static void finish_at_once(void)
{
    finish_within(0);
}

static void finish(void)
{
    thread_state *thread = output.path.text[0] ? this_thread() : NULL;
    if (!thread)
        return;
    set_busy(thread, 1);
    finish_within(1000000000);
    set_busy(thread, -1);
}

static whi_trace *create_trace(void)
{
    whi_trace *made = calloc(1, sizeof *made);
    if (made)
        made->began = whi_now();
    return made;
}

/* A child can use devices only if its parent had opened none, and then has a trace of its own. */
static void restart_in_child(void)
{
    pthread_mutex_init(&lock, NULL);
    thread_state *thread = pthread_getspecific(thread_key);
    if (thread)
        thread->traced = (whi_traced_thread){0};
    bool goes_on = trace && !trace->devices;
    finished_trace = trace ? trace : finished_trace;
    trace = goes_on ? create_trace() : NULL;
}

static wh_status begin_tracing(const char *path)
{
    whi_trace_output opened;
    WHI_TRY(whi_trace_output_open(path, &opened));
    if (!output.path.text[0] &&
        (pthread_key_create(&thread_key, end_thread) != 0 ||
         pthread_atfork(NULL, NULL, restart_in_child) != 0 || !(trace = create_trace())))
        return whi_out_of_memory();
    output = opened;
    whi_signals_claim();
    return WH_OK;
}

wh_status wh_trace_start(bool *is_on)
{
    WHI_REQUIRE(is_on);
    const char *path = whi_setting("WHERRY_TRACE");
    pthread_mutex_lock(&lock);
    wh_status status = path && strcmp(path, output.path.text) != 0 ? begin_tracing(path) : WH_OK;
    *is_on = trace;
    pthread_mutex_unlock(&lock);
    return status;
}

static bool is_wait(const whi_act *act)
{
    return act->kind >= WHI_ACT_AWAIT_STREAM && act->kind <= WHI_ACT_AWAIT_CONTEXT && !act->done;
}

static void before(const whi_act *act, whi_memo *memo)
{
    thread_state *thread = whi_trace_shows(act) ? this_thread() : NULL;
    if (!thread || thread->depth == MOST_NESTED)
        return;
    set_busy(thread, 1);
    whi_traced_call *call = memo->pointer = &thread->calls[thread->depth];
    *call = (whi_traced_call){.site = whi_site_here(), .is_outermost = thread->depth++ == 0};
    call->time.start = whi_now();
    if (act->kind != WHI_ACT_OPERATION && !is_wait(act))
        return;
    pthread_mutex_lock(&lock);
    /* The host has nothing better to do than to read stopwatches while it waits. */
    if (trace && is_wait(act))
        whi_traced_streams_collect(trace);
    else if (trace)
        whi_trace_operation_begin(trace, act, call);
    pthread_mutex_unlock(&lock);
    if (call->wants_stopwatch)
        call->pending.stopwatch =
            call->stream->stopwatches->start(call->stream->clock, act->stream->native, call->timed);
}

/* A driver's own exit handlers would run first, since the core's was there before the driver. */
static void open_context(wh_context *context)
{
    static unsigned backends_seen;
    unsigned backend = 1U << context->device->info.backend;
    if (!(backends_seen & backend) && atexit(finish) == 0)
        backends_seen |= backend;
    whi_signals_catch(finish_at_once, is_busy);
    whi_traced_stream_of(trace, &context->default_stream);
}

static bool is_news(const whi_act *act)
{
    return act->kind == WHI_ACT_STREAM_OPEN || act->kind == WHI_ACT_STREAM_CLOSE ||
           act->kind == WHI_ACT_ADOPT || act->kind == WHI_ACT_FREE;
}

static void hear(const whi_act *act)
{
    bool is_default = act->stream && act->stream == &act->stream->context->default_stream;
    if (act->kind == WHI_ACT_STREAM_OPEN && is_default)
        open_context(act->stream->context);
    else if (act->kind == WHI_ACT_STREAM_CLOSE)
        whi_traced_stream_close(trace, act->stream);
    else if (act->kind == WHI_ACT_ADOPT)
        whi_trace_hold(trace, act->buffer, whi_site_here());
    else if (act->kind == WHI_ACT_FREE)
        whi_trace_free(trace, act->buffer);
}

static void after(const whi_act *act, whi_memo *memo)
{
    whi_traced_call *call = memo->pointer;
    thread_state *thread = call || is_news(act) ? this_thread() : NULL;
    if (!thread)
        return;
    if (call) {
        call->time.end = whi_now();
        if (call->pending.stopwatch)
            call->stream->stopwatches->stop(call->pending.stopwatch, act->stream->native);
        thread->depth--;
    } else {
        set_busy(thread, 1);
    }
    pthread_mutex_lock(&lock);
    if (trace && call)
        whi_trace_call_end(trace, &thread->traced, act, call);
    else if (trace)
        hear(act);
    pthread_mutex_unlock(&lock);
    set_busy(thread, -1);
}

__attribute__((constructor)) static void offer(void)
{
    static const whi_observer tracer = {wh_trace_start, before, after, finish};
    whi_observer_offer(&tracer);
}
