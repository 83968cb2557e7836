#include "backend/cpu/exec/services.h"

#include "backend/cpu/exec/fault.h"
#include "backend/cpu/watch/owned.h"
#include "base/util.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local bool has_printed;

static int count_arguments(const char *format)
{
    int count = 0;
    for (const char *at = strchr(format, '%'); at && at[1]; at = strchr(at + 2, '%'))
        count += at[1] != '%';
    return count;
}

/* Formats before it takes stdout's lock, which a fault on a bad %s would never give back. Returns
 * the number of arguments, as CUDA's does. */
static int print(const char *format, va_list arguments)
{
    char *text = NULL;
    int size = format ? vasprintf(&text, format, arguments) : -1;
    if (size < 0)
        return -1;
    fwrite(text, 1, (size_t)size, stdout);
    free(text);
    has_printed = true;
    return count_arguments(format);
}

void whi_cpu_flush_printed(void)
{
    if (has_printed)
        fflush(stdout);
    has_printed = false;
}

/* The C library ends the process if it is given a pointer that it never gave out. So a seal stands
 * before each allocation, in as many bytes as keep it aligned. */
enum { SEAL_WORDS = 2 };

static uintptr_t seal_for(const void *memory)
{
    return ~(uintptr_t)memory;
}

static void *allocate(size_t size)
{
    uintptr_t *seal = size <= PTRDIFF_MAX ? malloc(SEAL_WORDS * sizeof *seal + size) : NULL;
    if (!seal)
        return NULL;
    *seal = seal_for(seal + SEAL_WORDS);
    whi_owned_add(seal + SEAL_WORDS, size);
    return seal + SEAL_WORDS;
}

__attribute__((no_sanitize("address"))) static bool release(void *memory)
{
    if (!memory)
        return true;
    volatile uintptr_t *seal = (uintptr_t *)memory - SEAL_WORDS;
    if ((uintptr_t)memory % sizeof *seal || *seal != seal_for(memory))
        return false;
    *seal = 0;
    whi_owned_remove(memory);
    free((void *)seal);
    return true;
}

static long long nanoseconds(void)
{
    return (long long)whi_now();
}

const whi_cpu_services whi_cpu_kernel_services = {print, whi_cpu_explain_trap, allocate, release,
                                                  nanoseconds};
