/* What a kernel asks of the process that it runs in: printing, failing, memory and time. */
#ifndef WHI_KERNEL_CPU_SERVICES_H
#define WHI_KERNEL_CPU_SERVICES_H

#define WHI_INLINE static inline __attribute__((always_inline))

static __thread whi_cpu_block *whi_block;

/* Each component is a variable of its own, which lets the optimiser keep it in a register. */
namespace
{
template <int Which> struct whi_coordinates {
    static __thread unsigned x, y, z;
};
template <int Which> __thread unsigned whi_coordinates<Which>::x;
template <int Which> __thread unsigned whi_coordinates<Which>::y;
template <int Which> __thread unsigned whi_coordinates<Which>::z;
} // namespace
typedef whi_coordinates<0> whi_thread_index;

[[noreturn]] __attribute__((cold)) static inline void whi_fault(const char *reason,
                                                                const char *file, unsigned line)
{
    const unsigned thread[] = {whi_thread_index::x, whi_thread_index::y, whi_thread_index::z};
    whi_block->services->explain(reason, file, line, thread);
    __builtin_trap();
}

#include "assertion.h"

[[noreturn]] static inline void __trap()
{
    whi_fault("it called __trap()", nullptr, 0);
}

[[noreturn]] static inline void __brkpt()
{
    whi_fault("it called __brkpt()", nullptr, 0);
}

/* Under symbols of their own, so that the compiler does not take them for the C library's. */
extern "C" {
inline int printf(const char *format, ...) __asm__("whi_printf");
inline void *malloc(__SIZE_TYPE__ size) noexcept __asm__("whi_malloc");
inline void free(void *memory) noexcept __asm__("whi_free");
inline long clock() noexcept __asm__("whi_clock");

inline int printf(const char *format, ...)
{
    __builtin_va_list arguments;
    __builtin_va_start(arguments, format);
    int count = whi_block->services->print(format, arguments);
    __builtin_va_end(arguments);
    return count;
}

inline void *malloc(__SIZE_TYPE__ size) noexcept
{
    return whi_block->services->allocate(size);
}

inline void free(void *memory) noexcept
{
    if (!whi_block->services->release(memory))
        whi_fault("it freed memory that malloc or new had not given, or freed it twice", nullptr,
                  0);
}

/* The imitated GPU runs at 1 GHz. */
inline long clock() noexcept
{
    return whi_block->services->nanoseconds();
}
}

typedef long clock_t;

static inline long long clock64()
{
    return clock();
}

inline void *operator new(__SIZE_TYPE__ size)
{
    return malloc(size);
}

inline void *operator new[](__SIZE_TYPE__ size)
{
    return malloc(size);
}

inline void operator delete(void *memory) noexcept
{
    free(memory);
}

inline void operator delete[](void *memory) noexcept
{
    free(memory);
}

inline void operator delete(void *memory, __SIZE_TYPE__) noexcept
{
    free(memory);
}

inline void operator delete[](void *memory, __SIZE_TYPE__) noexcept
{
    free(memory);
}

#endif
