/* Barriers, warps and waiting. */
#include "rig.h"

#include "base/workers.h"

enum { THREADS = 96 };

static void check_expectations(void)
{
    whi_words names = {0};
    program loaded = load_file("threads.cu", &names);
    assert_true(names.count > 20);
    assert_string_equal(whi_text_string(&loaded.log), "");
    for (size_t i = 0; i < names.count; i++) {
        int out[THREADS][2];
        for (int t = 0; t < THREADS; t++) {
            out[t][0] = -1;
            out[t][1] = -2;
        }
        run(&loaded, names.at[i], 1, THREADS, (arguments){out[0], NULL, 1});
        for (int t = 0; t < THREADS; t++)
            if (out[t][0] != out[t][1])
                fail_msg("%s: thread %d got %d, not %d", names.at[i], t, out[t][0], out[t][1]);
    }
    unload(&loaded);
    whi_words_free(&names);
}

static void threads_cooperate(void **state)
{
    (void)state;
    check_expectations();
}

static void threads_cooperate_on_portable_fibers(void **state)
{
    (void)state;
    setenv("WHERRY_CPU_FIBERS", "portable", 1);
    check_expectations();
    unsetenv("WHERRY_CPU_FIBERS");
}

static const char grid_source[] =
    "#define NUMBER(i, size) (i.x + size.x * (i.y + size.y * i.z))\n"
    "#define OWN NUMBER(blockIdx, gridDim) * blockDim.x * blockDim.y * blockDim.z + "
    "NUMBER(threadIdx, blockDim)\n"
    "__global__ void by_loop(int *out) { out[OWN] += OWN + 1; }\n"
    "__global__ void by_fibers(int *out) { __syncwarp(); out[OWN] += OWN + 1; }\n"
    "__global__ void by_kernel(int *out) { __syncthreads(); out[OWN] += OWN + 1; }\n"
    "__global__ void tally(int *out) { atomicAdd(out, 1); out[1 + OWN]++; }\n"
    "__global__ void tally_on_fibers(int *out) { __syncwarp(); atomicAdd(out, 1); out[1 + OWN]++; "
    "}\n"
    "__global__ void meet(int *out) {\n"
    "    if (threadIdx.x == 0) {\n"
    "        atomicAdd(out, 1);\n"
    "        while (atomicAdd(out, 0) < gridDim.x) {}\n"
    "        out[1 + blockIdx.x] = *(volatile int *)out;\n"
    "    }\n"
    "}\n"
    "__global__ void answer(volatile int *out) { out[0] = 1; while (!out[1]) {} out[2] = out[1]; "
    "}\n";

static int load_grids(void **state)
{
    static program loaded;
    loaded = load_source(grid_source, NULL);
    *state = &loaded;
    return 0;
}

static int unload_grids(void **state)
{
    unload(*state);
    return 0;
}

static void every_thread_runs_once(void **state)
{
    enum { COUNT = 7 * 5 * 3 * 11 * 3 * 2 };
    static int out[COUNT];
    const char *const *names = LIST("by_loop", "by_fibers", "by_kernel", "by_loop", "by_kernel");
    for (; *names; names++) {
        memset(out, 0, sizeof out);
        assert_ok(
            try_run(*state, *names, (wh_dim3){7, 5, 3}, (wh_dim3){11, 3, 2}, (arguments){out}));
        for (int i = 0; i < COUNT; i++)
            assert_int_equal(out[i], i + 1);
    }
}

/* Long enough for several contests between one core and all. */
static void contending_blocks_each_run_once(void **state)
{
    enum { BLOCKS = 30011, WIDTH = 40, COUNT = BLOCKS * WIDTH };
    static int out[1 + COUNT];
    for (const char *const *names = LIST("tally", "tally_on_fibers"); *names; names++) {
        assert_true(kernel_named(*state, *names, NULL)->entry->contends);
        memset(out, 0, sizeof out);
        run(*state, *names, BLOCKS, WIDTH, (arguments){out});
        assert_int_equal(out[0], COUNT);
        for (int i = 1; i <= COUNT; i++)
            assert_int_equal(out[i], 1);
    }
    assert_false(kernel_named(*state, "by_loop", NULL)->entry->contends);
}

static void more_blocks_than_processors_can_meet(void **state)
{
    int out[200] = {0};
    uint32_t blocks = (uint32_t)whi_min(whi_worker_count() + 6, 199);
    run(*state, "meet", blocks, 32, (arguments){out});
    for (uint32_t i = 0; i <= blocks; i++)
        assert_int_equal(out[i], blocks);
}

static void *reply(void *data)
{
    atomic_int *flags = data;
    while (!flags[0])
        sched_yield();
    flags[1] = 42;
    return NULL;
}

static void kernel_and_host_see_each_other(void **state)
{
    atomic_int flags[3] = {0};
    pthread_t host;
    assert_ok(whi_thread_start(&host, "host", reply, flags));
    run(*state, "answer", 1, 1, (arguments){(int *)flags});
    pthread_join(host, NULL);
    assert_int_equal(flags[2], 42);
}

int run_thread_tests(void)
{
    const struct CMUnitTest threads[] = {cmocka_unit_test(threads_cooperate),
                                         cmocka_unit_test(threads_cooperate_on_portable_fibers),
                                         cmocka_unit_test(every_thread_runs_once),
                                         cmocka_unit_test(contending_blocks_each_run_once),
                                         cmocka_unit_test(more_blocks_than_processors_can_meet),
                                         cmocka_unit_test(kernel_and_host_see_each_other)};
    return cmocka_run_group_tests(threads, load_grids, unload_grids);
}
