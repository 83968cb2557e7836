/* How the library calls a kernel. The translator ends each source with a table built from these. */
#ifndef WHI_KERNEL_CPU_ENTRY_H
#define WHI_KERNEL_CPU_ENTRY_H

#if defined(__clang__) && defined(__AVX512F__)
enum { whi_trusts_loader = 1 };
#else
enum { whi_trusts_loader = 0 };
#endif

struct __half;

template <class T, bool IsClass = __is_class(T) || __is_union(T), bool IsEnum = __is_enum(T)>
constexpr unsigned whi_kind = T(0.5) != T(0) ? WHI_CPU_FLOAT
                              : T(-1) < T(0) ? WHI_CPU_SIGNED
                                             : WHI_CPU_UNSIGNED;
template <class T> constexpr unsigned whi_kind<T, true, false> = WHI_CPU_STRUCT;
template <class T> constexpr unsigned whi_kind<T, false, true> = whi_kind<__underlying_type(T)>;
template <class T> constexpr unsigned whi_kind<T *, false, false> = WHI_CPU_POINTER;
template <> constexpr unsigned whi_kind<bool, false, false> = WHI_CPU_BOOL;
template <> constexpr unsigned whi_kind<__half, true, false> = WHI_CPU_FLOAT;

/* How a parameter lies in the block of arguments. */
template <class T> struct whi_stored {
    typedef T type;
    WHI_INLINE T &whi_load(const char *at)
    {
        return *(T *)at;
    }
};

template <class T> struct whi_stored<T &> {
    typedef T *type;
    WHI_INLINE T &whi_load(const char *at)
    {
        return **(T **)at;
    }
};

template <unsigned long... Numbers> struct whi_numbers {
    typedef whi_numbers<Numbers..., sizeof...(Numbers)> whi_more;
};
template <unsigned long Count> struct whi_count_to : whi_count_to<Count - 1>::whi_more {
};
template <> struct whi_count_to<0> : whi_numbers<> {
};

static constexpr unsigned long whi_offset(const whi_cpu_param *params, unsigned long index)
{
    unsigned long at = 0;
    for (unsigned long i = 0;; at += params[i++].size) {
        at += -at % params[i].alignment;
        if (i == index)
            return at;
    }
}

WHI_INLINE void whi_enter(whi_cpu_block *block)
{
    whi_block = block;
    blockIdx.whi_set(block->index);
    blockDim.whi_set(block->size);
    gridDim.whi_set(block->grid);
}

static inline void whi_resume(whi_cpu_fiber *scheduler)
{
    whi_enter(scheduler->block);
    whi_pass_on(scheduler);
}

template <class... Rest> constexpr unsigned whi_first(unsigned first, Rest...)
{
    return first;
}

template <class Function, Function Kernel> struct whi_runner;

template <class... Params, void (*Kernel)(Params...)>
struct whi_runner<void (*)(Params...), Kernel> {
    static constexpr whi_cpu_param whi_params[] = {{whi_kind<typename whi_stored<Params>::type>,
                                                    sizeof(typename whi_stored<Params>::type),
                                                    alignof(typename whi_stored<Params>::type)}...,
                                                   {0, 0, 0}};

    template <unsigned long Index> static constexpr auto whi_at = whi_offset(whi_params, Index);

    template <auto Function, unsigned long... Indexes, class... Leading>
    WHI_INLINE void whi_apply(whi_numbers<Indexes...>, const char *arguments, Leading... leading)
    {
        Function(leading..., whi_stored<Params>::whi_load(arguments + whi_at<Indexes>)...);
    }

    /* Not inlined, or the optimiser would go over its loops again in each caller. */
    template <bool RunsWholeBlock>
    __attribute__((noinline)) static void whi_each_block(whi_cpu_block *block, unsigned count,
                                                         Params... params)
    {
        whi_enter(block);
        whi_fiber = nullptr;
        const unsigned width = block->size[0], height = block->size[1], depth = block->size[2];
        for (unsigned index = block->index[0], end = index + count; index < end; index++) {
            *(volatile unsigned *)block->index = index; /* for the report of a fault */
            blockIdx.x = index;
            if constexpr (RunsWholeBlock) {
                Kernel(params...);
            } else {
                unsigned y = 0, z = 0;
                do {
                    threadIdx.y = y;
                    threadIdx.z = z;
                    unsigned x = 0;
/* A row is short: unrolled further, most of it would miss the vector loop. */
#pragma clang loop interleave_count(1) unroll(disable)
                    do {
                        threadIdx.x = x;
                        whi_note_thread(x, y, z);
                        Kernel(params...);
                    } while (++x < width);
                    y = y + 1 < height ? y + 1 : 0;
                    z += !y;
                } while (z < depth);
            }
        }
    }

    static void whi_by_loop(whi_cpu_block *block, unsigned count)
    {
        whi_apply<whi_each_block<false>>(whi_count_to<sizeof...(Params)>(), block->arguments, block,
                                         count);
    }

    static void whi_by_kernel(whi_cpu_block *block, unsigned count)
    {
        whi_apply<whi_each_block<true>>(whi_count_to<sizeof...(Params)>(), block->arguments, block,
                                        count);
    }

    static void whi_by_fibers()
    {
        for (;;) {
            whi_apply<Kernel>(whi_count_to<sizeof...(Params)>(), whi_block->arguments);
            whi_wait(WHI_CPU_EXITED);
        }
    }
};

#endif
