/* Kernels that go wrong, and what they print. */
#include "rig.h"

#include "backend/cpu/exec/fault.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static program loaded;

/* cmocka puts its own handlers in place for each test, so each takes them away again. */
static void restore_handlers(void)
{
    static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    for (size_t i = 0; i < WHI_COUNT(signals); i++)
        signal(signals[i], SIG_DFL);
    whi_cpu_catch_faults();
}

static int load_faults(void **state)
{
    (void)state;
    loaded = load_file("faults.cu", NULL);
    return 0;
}

static int unload_faults(void **state)
{
    (void)state;
    unload(&loaded);
    return 0;
}

static void faults_name_the_kernel_and_the_cause(void **state)
{
    (void)state;
    static const struct {
        const char *kernel, *cause;
        int native_code;
    } cases[] = {
        {"wild", "block (5, 0, 0): illegal memory access at address 0x8", 700},
        {"wild_on_a_fiber", "illegal memory access", 700},
        {"asserts", "test.cu:4: assertion `threadIdx.x != n` failed in thread (8, 0, 0)", 710},
        {"traps", "__trap()", 719},
        {"overflows", "stack overflow", 700},
        {"overflows_a_fiber", "stack overflow", 700},
        {"huge_frame", "stack overflow", 700},
        {"far_out", "illegal memory access", 700},
        {"wild_call", "illegal memory access at address 0x8", 700},
        {"frees_a_buffer", "it freed memory that malloc or new had not given", 719},
        {"spins_while_another_faults", "__trap()", 719}};
    restore_handlers();
    for (size_t i = 0; i < WHI_COUNT(cases); i++) {
        int out[64] = {0};
        assert_refused(try_run(&loaded, cases[i].kernel, (wh_dim3){8, 1, 1}, (wh_dim3){64, 1, 1},
                               (arguments){out, NULL, 8}),
                       WH_ERROR_FAULT, LIST(cases[i].kernel, cases[i].cause));
        assert_int_equal(wh_error_native_code(), cases[i].native_code);
        run(&loaded, "fine", 1, 64, (arguments){out, NULL, 3});
        assert_int_equal(out[63], 3);
    }
}

static void a_fault_in_joined_blocks_names_a_range_with_its_block(void **state)
{
    (void)state;
    restore_handlers();
    int out = 0;
    assert_refused(try_run(&loaded, "wild_in_a_wide_block", (wh_dim3){4096, 1, 1},
                           (wh_dim3){8, 1, 1}, (arguments){&out}),
                   WH_ERROR_FAULT, LIST("faulted in block ("));
    char *end = NULL;
    long first = strtol(strchr(wh_error_message(), '(') + 1, &end, 10);
    assert_in_range(1000 / 8, first, *end == ',' ? first : strtol(end + strlen(" to "), NULL, 10));
}

static void division_goes_on(void **state)
{
    (void)state;
    restore_handlers();
    int out[7] = {0};
    const int in[] = {9, 0, INT_MIN, -1, INT_MIN, -1, 0};
    run(&loaded, "divides", 1, 1, (arguments){out, in, 0});
    assert_int_equal(out[1], INT_MIN);
    assert_int_equal(out[2], 0);
    assert_int_equal(out[6], 77);
}

static void the_programs_own_crash_still_ends_it(void **state)
{
    (void)state;
    restore_handlers();
    pid_t child = fork();
    if (child == 0) {
        raise(SIGILL);
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGILL);
}

static void printf_is_flushed_and_counts_its_arguments(void **state)
{
    (void)state;
    int ends[2], count = 0, saved = dup(STDOUT_FILENO);
    assert_int_equal(pipe(ends), 0);
    fflush(stdout);
    dup2(ends[1], STDOUT_FILENO);
    wh_status status = try_run(&loaded, "prints", (wh_dim3){1, 1, 1}, (wh_dim3){1, 1, 1},
                               (arguments){&count, NULL, 25});
    dup2(saved, STDOUT_FILENO);
    close(saved);
    close(ends[1]);
    char printed[64] = "";
    assert_true(read(ends[0], printed, sizeof printed - 1) > 0);
    close(ends[0]);
    assert_ok(status);
    assert_string_equal(printed, "25% of ten is 2.5\n");
    assert_int_equal(count, 3);
}

int run_fault_tests(void)
{
    const struct CMUnitTest faults[] = {
        cmocka_unit_test(faults_name_the_kernel_and_the_cause),
        cmocka_unit_test(a_fault_in_joined_blocks_names_a_range_with_its_block),
        cmocka_unit_test(division_goes_on), cmocka_unit_test(the_programs_own_crash_still_ends_it),
        cmocka_unit_test(printf_is_flushed_and_counts_its_arguments)};
    return cmocka_run_group_tests(faults, load_faults, unload_faults);
}
