#include "faults.h"

#include "backend/opencl/opencl.h"
#include "base/process.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

static atomic_bool is_armed, has_failed;
static _Atomic failure_kind armed_kind;
static atomic_long calls_to_spare;

void failure_arm(failure_kind kind, long spared)
{
    whi_error_set(0, "%s", "");
    armed_kind = kind;
    calls_to_spare = spared;
    has_failed = false;
    is_armed = true;
}

bool failure_disarm(void)
{
    is_armed = false;
    return has_failed;
}

static bool is_due(failure_kind lasting)
{
    if (!is_armed || (armed_kind != ONE_FAILURE && armed_kind != lasting))
        return false;
    long left = calls_to_spare--;
    bool fails = armed_kind == ONE_FAILURE ? left == 0 : left <= 0;
    if (fails)
        has_failed = true;
    return fails;
}

wh_status failure_of_call(void)
{
    if (!is_due(DEVICE_LOST))
        return WH_OK;
    return armed_kind == DEVICE_LOST ? whi_fail(WH_ERROR_SYSTEM, "the device is lost")
                                     : whi_fail(WH_ERROR_MEMORY, "the driver is out of memory");
}

bool failure_of_driver(void)
{
    return is_due(ONE_FAILURE);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses) */
#define WRAP(type, name, failure, parameters, arguments)                                           \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        if (!is_due(NO_MORE_MEMORY))                                                               \
            return __real_##name arguments;                                                        \
        errno = ENOMEM;                                                                            \
        return failure;                                                                            \
    }

WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *block, size_t size), (block, size))
WRAP(void *, aligned_alloc, NULL, (size_t alignment, size_t size), (alignment, size))
WRAP(char *, strdup, NULL, (const char *text), (text))
WRAP(char *, strndup, NULL, (const char *text, size_t size), (text, size))
WRAP(int, vasprintf, -1, (char **text, const char *format, va_list args), (text, format, args))
WRAP(int, __vasprintf_chk, -1, (char **text, int flag, const char *format, va_list args),
     (text, flag, format, args))
WRAP(void *, tsearch, NULL, (const void *key, void **root, __compar_fn_t compare),
     (key, root, compare))
WRAP(void *, mmap, MAP_FAILED, (void *at, size_t size, int access, int flags, int file, off_t from),
     (at, size, access, flags, file, from))
WRAP(int, pthread_create, EAGAIN,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *), void *data),
     (thread, attributes, run, data))

/* A failure in the cache makes a miss, and hundreds of compiles would take too long. */
__typeof__(whi_process_run) __real_whi_process_run;
wh_status __wrap_whi_process_run(const char *const *argv, whi_text *output, int *exit_code)
{
    return is_armed && has_failed ? whi_out_of_memory()
                                  : __real_whi_process_run(argv, output, exit_code);
}

__typeof__(whi_process_start) __real_whi_process_start;
wh_status __wrap_whi_process_start(const char *const *argv, whi_process *process)
{
    return is_armed && has_failed ? whi_out_of_memory() : __real_whi_process_start(argv, process);
}

/* The same; and the fuzzer's stand-in for a driver gives no programs. */
__typeof__(whi_cl_build) __real_whi_cl_build;
wh_status __wrap_whi_cl_build(const whi_cl_context *context, cl_program program,
                              const char *options, whi_text *log)
{
    if (!program)
        return WH_OK;
    return is_armed && has_failed ? whi_out_of_memory()
                                  : __real_whi_cl_build(context, program, options, log);
}
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */
