#include "suite.h"

#include <pthread.h>
#include <time.h>

enum { MOST_GATES = 64, HEAD_START_MILLISECONDS = 30, PATIENCE_MILLISECONDS = 10000 };

/* ThreadSanitizer cannot see a kernel wait, and would take what a test does before it opens the
 * gate to race with the work behind it. */
#ifdef __SANITIZE_THREAD__
enum { NEEDS_VISIBLE_WAIT = true };
#else
enum { NEEDS_VISIBLE_WAIT = false };
#endif

/* As in kernels.cu. */
typedef struct flags {
    atomic_uint open, gave_up;
} flags;

struct gate {
    flags *flags;
    pthread_t opener;
    bool has_opener;
};

/* The flags are allocated once, since pinning memory may wait for running kernels. They are
 * registered rather than mapped so that they stay out of the pools that the tests look at. */
static _Alignas(4096) flags all_flags[4096 / sizeof(flags)];
static wh_buffer *flag_buffer;
static gate gates[MOST_GATES];
static size_t gate_count;

static void sleep_for(long milliseconds)
{
    nanosleep(&(struct timespec){0, milliseconds * 1000000}, NULL);
}

void gates_prepare(wh_stream *queue)
{
    OK(wh_buffer_register(context, all_flags, sizeof all_flags, NULL, NULL, &flag_buffer));
    open_gate(hold(queue));
    OK(wh_stream_synchronize(queue));
}

static void wait_on_host(void *data)
{
    flags *own = data;
    for (int waited = 0; !own->open && !own->gave_up;)
        own->gave_up = !keep_waiting(&waited);
}

gate *hold(wh_stream *queue)
{
    shared_module();
    assert_true(gate_count < MOST_GATES);
    size_t index = gate_count++;
    gates[index] = (gate){.flags = &all_flags[index]};
    all_flags[index].open = all_flags[index].gave_up = false;
    if (!on_opencl())
        OK(wh_launch(queue, kernel("wait_at_gate"), ONE_THREAD,
                     wh_at(flag_buffer, index * sizeof(flags))));
    if (on_opencl() || NEEDS_VISIBLE_WAIT)
        OK(wh_stream_call(queue, (wh_callback){wait_on_host, NULL, &all_flags[index]}, NULL));
    return &gates[index];
}

void open_gate(gate *held)
{
    held->flags->open = true;
}

bool is_open(const gate *held)
{
    return held->flags->open;
}

void let_work_run(void)
{
    sleep_for(HEAD_START_MILLISECONDS);
}

static void *open_after_a_while(void *held)
{
    let_work_run();
    open_gate(held);
    return NULL;
}

void open_soon(gate *held)
{
    held->has_opener = pthread_create(&held->opener, NULL, open_after_a_while, held) == 0;
    assert_true(held->has_opener);
}

bool keep_waiting(int *waited)
{
    /* Where time is dear, CONFORMANCE_IMPATIENT makes a failure quick. */
    sleep_for(1);
    return ++*waited < PATIENCE_MILLISECONDS / (getenv("CONFORMANCE_IMPATIENT") ? 20 : 1);
}

bool becomes(const void *word, uint32_t value)
{
    const atomic_uint *watched = word;
    for (int waited = 0; *watched != value;)
        if (!keep_waiting(&waited))
            return false;
    return true;
}

bool gates_finish(void)
{
    bool all_waited = true;
    for (; gate_count; gate_count--) {
        gate *last = &gates[gate_count - 1];
        if (last->has_opener)
            pthread_join(last->opener, NULL);
        open_gate(last);
        all_waited &= !last->flags->gave_up;
    }
    return all_waited;
}

void gates_close(void)
{
    gates_finish();
    wh_buffer_release(flag_buffer);
    flag_buffer = NULL;
}
