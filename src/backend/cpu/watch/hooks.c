/* What instrumented code calls: ThreadSanitizer's interface, and the C library's functions that go
 * through a pointer. A plain access follows its hook, while an atomic one is left to it. */
#include "backend/cpu/watch/instrument.h"
#include "backend/cpu/watch/probe.h"
#include "base/util.h"

#include <math.h>
#include <string.h>

#define NOTE(address, size, how)                                                                   \
    whi_probe_note((uintptr_t)(address), size, WHI_TOUCH_##how,                                    \
                   (uintptr_t)__builtin_return_address(0))

#define ACCESS(name, size, how)                                                                    \
    static void name##size(const void *address)                                                    \
    {                                                                                              \
        NOTE(address, size, how);                                                                  \
    }

#define ACCESSES(size)                                                                             \
    ACCESS(read, size, READ)                                                                       \
    ACCESS(write, size, WRITE)                                                                     \
    ACCESS(volatile_read, size, ATOMIC_READ)                                                       \
    ACCESS(volatile_write, size, ATOMIC_WRITE)

ACCESSES(1)
ACCESSES(2)
ACCESSES(4)
ACCESSES(8)
ACCESSES(16)

static void read_range(const void *address, size_t size)
{
    NOTE(address, size, READ);
}

static void write_range(const void *address, size_t size)
{
    NOTE(address, size, WRITE);
}

/* The strongest order serves for any that is asked for. */
#define UPDATE(name, bits, builtin, how)                                                           \
    static uint##bits##_t atomic##bits##_##name(uint##bits##_t *address, uint##bits##_t value)     \
    {                                                                                              \
        NOTE(address, sizeof value, how);                                                          \
        return builtin(address, value, __ATOMIC_SEQ_CST);                                          \
    }

#define ATOMICS(bits)                                                                              \
    UPDATE(exchange, bits, __atomic_exchange_n, ATOMIC_WRITE)                                      \
    UPDATE(fetch_add, bits, __atomic_fetch_add, ATOMIC_UPDATE)                                     \
    UPDATE(fetch_sub, bits, __atomic_fetch_sub, ATOMIC_UPDATE)                                     \
    UPDATE(fetch_and, bits, __atomic_fetch_and, ATOMIC_UPDATE)                                     \
    UPDATE(fetch_or, bits, __atomic_fetch_or, ATOMIC_UPDATE)                                       \
    UPDATE(fetch_xor, bits, __atomic_fetch_xor, ATOMIC_UPDATE)                                     \
    static uint##bits##_t atomic##bits##_load(const uint##bits##_t *address)                       \
    {                                                                                              \
        NOTE(address, sizeof *address, ATOMIC_READ);                                               \
        return __atomic_load_n(address, __ATOMIC_SEQ_CST);                                         \
    }                                                                                              \
    static uint##bits##_t atomic##bits##_compare_exchange_val(                                     \
        uint##bits##_t *address, uint##bits##_t seen, uint##bits##_t value)                        \
    {                                                                                              \
        NOTE(address, sizeof value, ATOMIC_UPDATE);                                                \
        __atomic_compare_exchange_n(address, &seen, value, false, __ATOMIC_SEQ_CST,                \
                                    __ATOMIC_SEQ_CST);                                             \
        return seen;                                                                               \
    }                                                                                              \
    static int atomic##bits##_compare_exchange(uint##bits##_t *address, uint##bits##_t *seen,      \
                                               uint##bits##_t value)                               \
    {                                                                                              \
        NOTE(address, sizeof value, ATOMIC_UPDATE);                                                \
        return __atomic_compare_exchange_n(address, seen, value, false, __ATOMIC_SEQ_CST,          \
                                           __ATOMIC_SEQ_CST);                                      \
    }

/* NOLINTBEGIN(readability-non-const-parameter): the built-ins write through them */
ATOMICS(8)
ATOMICS(16)
ATOMICS(32)
ATOMICS(64)
/* NOLINTEND(readability-non-const-parameter) */

static void fence(void)
{
    __sync_synchronize();
}

static void ignore(void)
{
}

static void *move(void *to, const void *from, size_t size)
{
    NOTE(from, size, READ);
    NOTE(to, size, WRITE);
    return memmove(to, from, size);
}

static void *fill(void *to, int byte, size_t size)
{
    NOTE(to, size, WRITE);
    return memset(to, byte, size);
}

#define MATH(real, f)                                                                              \
    typedef real number##f;                                                                        \
    static void noted_sincos##f(real x, number##f *sine, number##f *cosine)                        \
    {                                                                                              \
        NOTE(sine, sizeof x, WRITE);                                                               \
        NOTE(cosine, sizeof x, WRITE);                                                             \
        sincos##f(x, sine, cosine);                                                                \
    }                                                                                              \
    static real noted_modf##f(real x, number##f *whole)                                            \
    {                                                                                              \
        NOTE(whole, sizeof x, WRITE);                                                              \
        return modf##f(x, whole);                                                                  \
    }                                                                                              \
    static real noted_frexp##f(real x, int *exponent)                                              \
    {                                                                                              \
        NOTE(exponent, sizeof *exponent, WRITE);                                                   \
        return frexp##f(x, exponent);                                                              \
    }                                                                                              \
    static real noted_remquo##f(real x, real y, int *quotient)                                     \
    {                                                                                              \
        NOTE(quotient, sizeof *quotient, WRITE);                                                   \
        return remquo##f(x, y, quotient);                                                          \
    }

MATH(float, f)
MATH(double, )

/* A hook may leave out the last arguments, and give a result that nobody asked for. */
/* clang-format off */
#define AS(name, function) {name, (void (*)(void))(function)}
#define HOOK(name) AS("__tsan_" #name, name)

#define ACCESS_HOOKS(size)                                                                         \
    HOOK(read##size), HOOK(write##size), HOOK(volatile_read##size), HOOK(volatile_write##size),    \
    AS("__tsan_unaligned_read" #size, read##size),                                                 \
    AS("__tsan_unaligned_write" #size, write##size),                                               \
    AS("__tsan_unaligned_volatile_read" #size, volatile_read##size),                               \
    AS("__tsan_unaligned_volatile_write" #size, volatile_write##size)

#define ATOMIC_HOOKS(bits)                                                                         \
    HOOK(atomic##bits##_load), HOOK(atomic##bits##_exchange), HOOK(atomic##bits##_fetch_add),      \
    HOOK(atomic##bits##_fetch_sub), HOOK(atomic##bits##_fetch_and), HOOK(atomic##bits##_fetch_or), \
    HOOK(atomic##bits##_fetch_xor), HOOK(atomic##bits##_compare_exchange_val),                     \
    AS("__tsan_atomic" #bits "_store", atomic##bits##_exchange),                                   \
    AS("__tsan_atomic" #bits "_compare_exchange_weak", atomic##bits##_compare_exchange),           \
    AS("__tsan_atomic" #bits "_compare_exchange_strong", atomic##bits##_compare_exchange)

#define MATH_HOOKS(name) AS(#name, noted_##name), AS(#name "f", noted_##name##f)

static const struct {
    const char *name;
    void (*function)(void);
} hooks[] = {
    ACCESS_HOOKS(1), ACCESS_HOOKS(2), ACCESS_HOOKS(4), ACCESS_HOOKS(8), ACCESS_HOOKS(16),
    HOOK(read_range), HOOK(write_range),
    AS("__tsan_vptr_read", read8), AS("__tsan_vptr_update", write8),
    ATOMIC_HOOKS(8), ATOMIC_HOOKS(16), ATOMIC_HOOKS(32), ATOMIC_HOOKS(64),
    AS("__tsan_atomic_thread_fence", fence), AS("__tsan_atomic_signal_fence", ignore),
    AS("__tsan_init", ignore), AS("__tsan_func_entry", ignore), AS("__tsan_func_exit", ignore),
    AS("memcpy", move), AS("memmove", move), AS("memset", fill),
    AS("__tsan_memcpy", move), AS("__tsan_memmove", move), AS("__tsan_memset", fill),
    MATH_HOOKS(sincos), MATH_HOOKS(modf), MATH_HOOKS(frexp), MATH_HOOKS(remquo)};
/* clang-format on */

whi_function *whi_hook_named(const char *name)
{
    for (size_t i = 0; i < WHI_COUNT(hooks); i++)
        if (strcmp(name, hooks[i].name) == 0)
            return hooks[i].function;
    return NULL;
}
