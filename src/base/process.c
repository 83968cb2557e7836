#include "base/process.h"

#include "base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PRODUCT_FILENO = 3 };

static bool is_program(const char *path)
{
    return whi_file_exists(path) && access(path, X_OK) == 0;
}

bool whi_process_find(const char *name, whi_path *path)
{
    if (strchr(name, '/'))
        return whi_path_set(path, "%s", name) == WH_OK && is_program(path->text);
    const char *folders = whi_setting("PATH");
    for (const char *at = folders ? folders : "/usr/local/bin:/usr/bin:/bin"; *at;) {
        size_t size = strcspn(at, ":");
        if (size && whi_path_set(path, "%.*s/%s", (int)size, at, name) == WH_OK &&
            is_program(path->text))
            return true;
        at += size + (at[size] == ':');
    }
    return false;
}

/* The child must not inherit the calling thread's blocked signals, nor ignored ones. */
static int spawn_with(const posix_spawn_file_actions_t *actions, const char *const *argv,
                      pid_t *child)
{
    posix_spawnattr_t attributes;
    int cause = posix_spawnattr_init(&attributes);
    if (cause)
        return cause;
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    cause = posix_spawn(child, argv[0], actions, &attributes, (char *const *)argv, environ);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

static int spawn(const char *const *argv, int input, int output, whi_process *child)
{
    posix_spawn_file_actions_t actions;
    int cause = posix_spawn_file_actions_init(&actions);
    if (cause)
        return cause;
    if (posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) ||
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) ||
        posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO) ||
        (child->product >= 0 &&
         posix_spawn_file_actions_adddup2(&actions, child->product, PRODUCT_FILENO)))
        cause = ENOMEM;
    else
        cause = spawn_with(&actions, argv, &child->id);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

/* A socket, unlike a pipe, can be written to with no risk of SIGPIPE. */
static void feed(int socket, const whi_text *input)
{
    for (size_t done = 0; done < input->size;) {
        ssize_t sent = send(socket, input->data + done, input->size - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            break;
        done += sent < 0 ? 0 : (size_t)sent;
    }
    shutdown(socket, SHUT_WR);
}

static void drain(int file, whi_text *output)
{
    char chunk[4096];
    for (;;) {
        ssize_t got = read(file, chunk, sizeof chunk);
        if (got > 0)
            whi_text_append(output, chunk, (size_t)got);
        else if (got == 0 || errno != EINTR)
            return;
    }
}

static int reap(pid_t child)
{
    int outcome = 0;
    while (waitpid(child, &outcome, 0) < 0)
        if (errno != EINTR)
            return 0;
    return WIFSIGNALED(outcome) ? 128 + WTERMSIG(outcome) : WEXITSTATUS(outcome);
}

static wh_status cannot_run(wh_status status, const char *program, int cause)
{
    char reason[128];
    return whi_fail(status, "cannot run %s: %s", program, strerror_r(cause, reason, sizeof reason));
}

static void close_ends(const whi_process *process)
{
    close(process->input);
    close(process->output);
    if (process->product >= 0)
        close(process->product);
}

static wh_status start(const char *const *argv, bool has_product, whi_process *process)
{
    int output[2], input[2];
    if (pipe2(output, O_CLOEXEC) != 0)
        return cannot_run(WH_ERROR_SYSTEM, argv[0], errno);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, input) != 0) {
        int cause = errno;
        close(output[0]);
        close(output[1]);
        return cannot_run(WH_ERROR_SYSTEM, argv[0], cause);
    }
    *process = (whi_process){0, input[1], output[0],
                             has_product ? memfd_create("wherry-product", MFD_CLOEXEC) : -1};
    bool lacks_file = has_product && process->product < 0;
    int cause = lacks_file ? errno : spawn(argv, input[0], output[1], process);
    close(input[0]);
    close(output[1]);
    if (!cause)
        return WH_OK;
    close_ends(process);
    return cannot_run(lacks_file ? WH_ERROR_SYSTEM : WH_ERROR_UNAVAILABLE, argv[0], cause);
}

wh_status whi_process_start(const char *const *argv, whi_process *process)
{
    return start(argv, true, process);
}

static int run_to_end(const whi_process *process, const whi_text *input, whi_text *output,
                      whi_text *product)
{
    feed(process->input, input);
    drain(process->output, output);
    int exit_code = reap(process->id);
    if (product && lseek(process->product, 0, SEEK_SET) == 0)
        drain(process->product, product);
    close_ends(process);
    return exit_code;
}

wh_status whi_process_finish(const whi_process *process, const whi_text *input, whi_text *output,
                             whi_text *product, int *exit_code)
{
    *exit_code = run_to_end(process, input, output, product);
    /* Such an end says nothing of the program's input, so nobody should try a second best. */
    int signal = *exit_code - 128;
    if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGKILL)
        return whi_fail(WH_ERROR_SYSTEM, "a compiler or other tool was stopped from outside: %s",
                        strsignal(signal));
    WHI_TRY(whi_text_check(output));
    return product ? whi_text_check(product) : WH_OK;
}

bool whi_process_is_quiet(const whi_process *process)
{
    return poll(&(struct pollfd){process->output, POLLIN}, 1, 0) == 0;
}

void whi_process_dismiss(const whi_process *process)
{
    whi_text unwanted = {0};
    run_to_end(process, &(whi_text){0}, &unwanted, NULL);
    whi_text_free(&unwanted);
}

wh_status whi_process_run(const char *const *argv, whi_text *output, int *exit_code)
{
    whi_process process;
    WHI_TRY(start(argv, false, &process));
    return whi_process_finish(&process, &(whi_text){0}, output, NULL, exit_code);
}
