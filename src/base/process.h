/* Running other programs. No shell is involved, so arguments need no quoting. */
#ifndef WHI_BASE_PROCESS_H
#define WHI_BASE_PROCESS_H

#include "base/file.h"

#include <sys/types.h>

/* Looks in PATH for a program, unless its name has a slash. */
bool whi_process_find(const char *name, whi_path *path);

/* Runs the program at the path argv[0] to its end, with no input; `argv` ends with a NULL. What it
 * writes to stdout and stderr is appended to `output`. `exit_code` is 128 + N after signal N. If
 * the application reaps children itself (SIGCHLD ignored) it is 0 whatever happened, so check the
 * program's product too. One that cannot be started gives WH_ERROR_UNAVAILABLE, and one that is
 * interrupted or killed WH_ERROR_SYSTEM. */
WH_MUST_USE wh_status whi_process_run(const char *const *argv, whi_text *output, int *exit_code);

/* The same in two steps, for a program that can start up while its input is being made. It must
 * read all of that before it writes much. One that has started must be finished. What it writes to
 * the file WHI_PROCESS_PRODUCT, which lies in memory, is appended to `product`. */
typedef struct whi_process {
    pid_t id;
    int input, output, product;
} whi_process;

#define WHI_PROCESS_PRODUCT "/proc/self/fd/3"

WH_MUST_USE wh_status whi_process_start(const char *const *argv, whi_process *process);
WH_MUST_USE wh_status whi_process_finish(const whi_process *process, const whi_text *input,
                                         whi_text *output, whi_text *product, int *exit_code);

/* Whether it has neither ended nor said anything. */
bool whi_process_is_quiet(const whi_process *process);

/* Finishes it with no input, and drops what it makes. */
void whi_process_dismiss(const whi_process *process);

#endif
