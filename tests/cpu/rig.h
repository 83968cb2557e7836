/* Compiles and runs kernels on the cpu back end itself, with no cache or stream between. */
#ifndef TESTS_CPU_RIG_H
#define TESTS_CPU_RIG_H

#include "backend/cpu/exec/module.h"
#include "base/text.h"
#include "base/util.h"
#include "base/words.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct program {
    whi_text image, log;
    void *module;
} program;

/* `options` may be NULL. The source is called "test.cu". */
wh_status try_compile(const char *source, const wh_compile_options *options, program *built);

/* These fail the test if the source does not compile and load. */
program load_source(const char *source, const wh_compile_options *options);
program load_file(const char *name, whi_words *kernel_names);
void unload(program *loaded);

whi_cpu_kernel *kernel_named(const program *loaded, const char *name, wh_kernel_info *info);

/* The parameters of nearly every kernel in these tests. */
typedef struct arguments {
    _Alignas(64) int *out;
    const int *in;
    int n;
} arguments;

wh_status try_run(const program *loaded, const char *name, wh_dim3 grid, wh_dim3 block,
                  arguments given);

/* With one-dimensional blocks, and it must succeed. */
void run(const program *loaded, const char *name, uint32_t blocks, uint32_t threads,
         arguments given);

void assert_ok(wh_status status);

/* Checks the status, and that the message holds each of `parts`. */
void assert_refused(wh_status status, wh_status expected, const char *const *parts);

int run_compile_tests(void);
int run_fault_tests(void);
int run_module_tests(void);
int run_rewrite_tests(void);
int run_thread_tests(void);
int run_watch_tests(void);

#endif
