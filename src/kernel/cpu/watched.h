/* What a kernel does, when it is compiled to be watched, beside the compiler's instrumentation. It
 * is little, so that the optimiser decides as it does for the plain build. */
#ifndef WHI_KERNEL_CPU_WATCHED_H
#define WHI_KERNEL_CPU_WATCHED_H

#ifdef WHI_WATCHED

/* threadIdx may never reach memory, so the library reads this. */
static __thread volatile unsigned whi_noted_thread;

WHI_INLINE void whi_note_thread(unsigned x, unsigned y, unsigned z)
{
    whi_noted_thread = x + (y + z * WHI_CPU_MOST_THREADS) * WHI_CPU_MOST_THREADS;
}

/* gcc does not instrument `*place = call()`, where the result is a struct, but does a copy. */
template <class T> __attribute__((always_inline)) constexpr T &&whi_kept(T &&value)
{
    return static_cast<T &&>(value);
}

/* A barrier's last parameters say where it is in the source. The translator gives the first. */
#define WHI_PLACE                                                                                  \
    unsigned whi_token = 0, unsigned whi_line = __builtin_LINE(),                                  \
             const char *whi_file = __builtin_FILE()
#define WHI_AND_PLACE , WHI_PLACE
#define WHI_SAME_PLACE whi_token, whi_line, whi_file
#define WHI_AND_SAME_PLACE , WHI_SAME_PLACE
#define WHI_NOTE_PLACE(fiber) (fiber)->barrier = {WHI_SAME_PLACE}

#ifndef __clang__
/* gcc copies and fills a known number of bytes by itself, and only instruments that if one load and
 * one store do it. */
extern "C" {
__attribute__((visibility("default"))) void *whi_called_copy(void *, const void *,
                                                             __SIZE_TYPE__) noexcept
    __asm__("__tsan_memmove");
__attribute__((visibility("default"))) void *whi_called_fill(void *, int, __SIZE_TYPE__) noexcept
    __asm__("__tsan_memset");
}

WHI_INLINE void *whi_copy_bytes(void *to, const void *from, __SIZE_TYPE__ size)
{
    return __builtin_constant_p(size) && size <= 8 && !(size & (size - 1))
               ? __builtin_memmove(to, from, size)
               : whi_called_copy(to, from, size);
}

#define __builtin_memcpy whi_copy_bytes
#define __builtin_memmove whi_copy_bytes
#define __builtin_memset whi_called_fill
#endif

#else

WHI_INLINE void whi_note_thread(unsigned, unsigned, unsigned)
{
}

#define WHI_PLACE
#define WHI_AND_PLACE
#define WHI_SAME_PLACE
#define WHI_AND_SAME_PLACE
#define WHI_NOTE_PLACE(fiber)

#endif

#endif
