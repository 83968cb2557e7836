/* For kernels that the translator has rewritten to run a whole block. Where an assertion here
 * fails, the source is compiled again without that rewrite. */
#ifndef WHI_KERNEL_CPU_FISSION_H
#define WHI_KERNEL_CPU_FISSION_H

WHI_INLINE void whi_whole_block(bool)
{
}

WHI_INLINE void whi_share_index(const uint3 &index)
{
    threadIdx.x = index.x;
    threadIdx.y = index.y;
    threadIdx.z = index.z;
}

/* Whether it runs no code when it is made, copied or dropped. */
template <class T> constexpr bool whi_is_plain = __is_trivial(T);

/* A program cannot overload the subscript of an array. */
template <class T, class = int> constexpr bool whi_is_integer = false;
template <class T>
constexpr bool whi_is_integer<T, decltype((void)""[T()], 0)> =
    !__is_class(T) && !__is_union(T) && !__is_enum(T);

template <class T> struct whi_box {
    T whi_value;
};

struct whi_place {
    const void *address;
};

inline void *operator new(__SIZE_TYPE__, whi_place place)
{
    return const_cast<void *>(place.address);
}

/* A variable for each thread. The kernel has `Count` of these, on a stack of 8 MiB. */
template <class T, unsigned Count> union whi_private {
    static_assert(__is_trivially_copyable(whi_box<T>) && sizeof(T) * Count <= 6144);
    whi_box<T> whi_at[WHI_CPU_MOST_THREADS];

    whi_private()
    {
    }

    void whi_fill(unsigned threads, const T &value)
    {
        for (unsigned i = 0; i < threads; i++)
            new (whi_place{&whi_at[i]}) whi_box<T>{value};
    }
};

/* Whether `count` numbers that rise from `first` to `last` do so without wrapping, and all compare
 * with `level` in the same way. */
template <bool Below, bool Above, class T, class Level>
WHI_INLINE bool whi_on_one_side(unsigned count, T first, T last, Level level)
{
    static_assert(whi_is_integer<T> && !__is_class(Level));
    typedef decltype(first + level) common;
    return first < last && (unsigned long long)last - (unsigned long long)first == count - 1 &&
           common(first) <= common(last) && (!Below || (first < level) == (last < level)) &&
           (!Above || (first > level) == (last > level));
}

/* Whether a row's counters start one after another, and cannot wrap on their way to the bound. */
template <class T, class Bound, class Stride>
WHI_INLINE bool whi_are_abreast(const whi_box<T> *starts, unsigned width, Bound bound,
                                Stride stride)
{
    static_assert(whi_is_integer<T> && !__is_class(Bound) && !__is_class(Stride));
    if constexpr (sizeof(T) >= 4 && whi_is_integer<Bound> && whi_is_integer<Stride>) {
        typedef unsigned long long wide; /* in which a negative number is huge */
        const wide room = (~wide(0) >> (sizeof(T) == 4 ? 33 : 2)) - WHI_CPU_MOST_THREADS;
        const T first = starts->whi_value;
        if (wide(first) > room || wide(bound) > room || wide(stride) > room - wide(bound))
            return false;
        T strays = 0;
#pragma clang loop interleave_count(1) unroll(disable)
        for (unsigned i = 0; i < width; i++)
            strays |= starts[i].whi_value ^ (first + T(i));
        return !strays;
    }
    return false;
}

/* How many of `abreast` counters, from `base` on, are still within the bound. The first is. */
template <class T, class Bound>
WHI_INLINE unsigned whi_count_abreast(T base, Bound bound, int inclusive, unsigned abreast)
{
    if (abreast == 1)
        return 1;
    unsigned long long left = (unsigned long long)bound - (unsigned long long)base + inclusive;
    return left < abreast ? (unsigned)left : abreast;
}

#endif
