/* A thread's place in the grid, and how it gives way to the other threads of its block. */
#ifndef WHI_KERNEL_CPU_THREAD_H
#define WHI_KERNEL_CPU_THREAD_H

namespace
{
template <int Which> struct whi_built_in : whi_coordinates<Which> {
    constexpr whi_built_in()
    {
    }
    /* A copy would share its components with the original. */
    whi_built_in(const whi_built_in &) = delete;

    operator uint3() const
    {
        return {this->x, this->y, this->z};
    }

    operator dim3() const
    {
        return dim3(this->x, this->y, this->z);
    }

    static void whi_set(const unsigned *to)
    {
        whi_built_in::x = to[0];
        whi_built_in::y = to[1];
        whi_built_in::z = to[2];
    }
};
} // namespace

static constexpr whi_built_in<0> threadIdx;
static constexpr whi_built_in<1> blockIdx;
static constexpr whi_built_in<2> blockDim;
static constexpr whi_built_in<3> gridDim;
static constexpr int warpSize = WHI_CPU_LANES;

/* Null while a kernel runs as a plain loop over its threads. */
static __thread whi_cpu_fiber *whi_fiber;

#if defined(__x86_64__) && !defined(WHI_PORTABLE_FIBERS)
enum { whi_portable_fibers = 0 };

/* The compiler saves only the registers that are live, and the jump is predicted well because the
 * fibers of a warp mostly stop at the same place. */
WHI_INLINE void whi_switch(whi_cpu_fiber *from, whi_cpu_fiber *to)
{
    __asm__ volatile("leaq 1f(%%rip), %%rax\n"
                     "movq %%rsp, (%0)\n"
                     "movq %%rax, 8(%0)\n"
                     "movq %%rbp, 16(%0)\n"
                     "movq %%rbx, 24(%0)\n"
                     "movq (%1), %%rsp\n"
                     "movq 16(%1), %%rbp\n"
                     "movq 24(%1), %%rbx\n"
                     "jmpq *8(%1)\n"
                     "1:"
                     : "+D"(from), "+S"(to)
                     :
                     : "rax", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
#ifdef __APX_F__
                       "r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "r26",
                       "r27", "r28", "r29", "r30", "r31",
#endif
#ifdef __AVX512F__
                       "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23",
                       "xmm24", "xmm25", "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", "k0",
                       "k1", "k2", "k3", "k4", "k5", "k6", "k7",
#endif
                       "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",
                       "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "st", "st(1)",
                       "st(2)", "st(3)", "st(4)", "st(5)", "st(6)", "st(7)", "cc", "memory");
}
#else
enum { whi_portable_fibers = 1 };

extern "C" __attribute__((visibility("default"))) int
whi_swap_context(void *from, void *to) __asm__("swapcontext");

WHI_INLINE void whi_switch(whi_cpu_fiber *from, whi_cpu_fiber *to)
{
    whi_swap_context(from->stack, to->stack);
}
#endif

WHI_INLINE void whi_pass_on(whi_cpu_fiber *self)
{
    whi_cpu_fiber *next = self->next;
    whi_fiber = next;
    threadIdx.whi_set(next->index);
    whi_switch(self, next);
}

WHI_INLINE whi_cpu_fiber *whi_self()
{
    if (__builtin_expect(!whi_fiber, 0))
        whi_fault("it reached a barrier or a warp operation by a call that the cpu device cannot "
                  "follow",
                  nullptr, 0);
    return whi_fiber;
}

WHI_INLINE void whi_wait(whi_cpu_wait reason)
{
    whi_cpu_fiber *self = whi_self();
    self->block->waiting[reason] |= self->lane_bit;
    whi_pass_on(self);
}

WHI_INLINE void __syncthreads(WHI_PLACE)
{
    WHI_NOTE_PLACE(whi_self());
    whi_wait(WHI_CPU_AT_BARRIER);
}

WHI_INLINE int __syncthreads_count(int predicate WHI_AND_PLACE)
{
    whi_block->votes += predicate != 0;
    __syncthreads(WHI_SAME_PLACE);
    return (int)whi_block->tally;
}

WHI_INLINE int __syncthreads_and(int predicate WHI_AND_PLACE)
{
    return __syncthreads_count(!predicate WHI_AND_SAME_PLACE) == 0;
}

WHI_INLINE int __syncthreads_or(int predicate WHI_AND_PLACE)
{
    return __syncthreads_count(predicate WHI_AND_SAME_PLACE) != 0;
}

static inline void __nanosleep(unsigned nanoseconds)
{
    long long end = clock64() + (nanoseconds < 1000000 ? nanoseconds : 1000000);
    do
        whi_wait(WHI_CPU_SPINNING);
    while (clock64() < end);
}

/* The translator puts the rest of this file into users' code. */

/* A built-in that is used whole gets CUDA's own type, for overloads and templates to go by. */
template <int Which> WHI_INLINE const auto whi_value_of(const whi_built_in<Which> &place)
{
    if constexpr (Which < 2)
        return uint3{place.x, place.y, place.z};
    else
        return dim3(place.x, place.y, place.z);
}

/* Programs give these names to variables of their own too. */
template <class T> WHI_INLINE constexpr T &&whi_value_of(T &&own)
{
    return static_cast<T &&>(own);
}

alignas(1024) static __thread char whi_dynamic_shared[WHI_CPU_MOST_SHARED];

__attribute__((error("inline PTX (asm) cannot run on the cpu device"))) void whi_inline_ptx();

WHI_INLINE void whi_compiler_barrier()
{
    __asm__ volatile("" ::: "memory");
}

/* Counts the turns of a loop that may be waiting for another thread. */
WHI_INLINE void whi_spin(unsigned &turns)
{
    if (++turns > 2 && whi_fiber)
        whi_wait(WHI_CPU_SPINNING);
}

WHI_INLINE void whi_pause(unsigned &turns)
{
    if (++turns % 64 == 0 && whi_fiber)
        whi_wait(WHI_CPU_PAUSED);
}

/* A call of a function whose lanes must keep in step. Calls past the deepest share its place. */
struct whi_call {
    unsigned outer, unused, *position;

    whi_call() : outer(0), position(&unused)
    {
        if (whi_fiber) {
            outer = whi_fiber->depth;
            whi_fiber->depth += outer < WHI_CPU_CALL_DEPTH;
            position = &whi_fiber->position[whi_fiber->depth - 1];
            *position = 0;
        }
    }

    ~whi_call()
    {
        if (whi_fiber)
            whi_fiber->depth = outer;
    }

    void whi_reach(unsigned statement)
    {
        *position = statement;
    }

    /* Waits for the lanes that are behind. */
    void whi_step(unsigned statement)
    {
        whi_reach(statement);
        if (whi_fiber)
            whi_wait(WHI_CPU_CONVERGING);
    }

    /* Stands round the right side of an assignment, so that all lanes read before any writes. */
    template <class T, class = decltype(T(*(volatile T *)nullptr))>
    T whi_settle(unsigned statement, T value, int)
    {
        whi_step(statement);
        return value;
    }

    template <class T> T &&whi_settle(unsigned statement, T &&value, long)
    {
        whi_step(statement);
        return static_cast<T &&>(value);
    }
};

#endif
