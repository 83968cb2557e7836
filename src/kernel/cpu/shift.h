/* A GPU takes a shift's count as a 32-bit unsigned number, and shifts every bit out if that is the
 * type's width or more. The translator writes `a << b` as `a << whi_shift() << b`, and `a <<= b` as
 * `a <<= whi_shift() = b`, which needs no knowledge of where the operands start and end. Operands
 * that are not integers pass through to the operator that they would have had. */
#ifndef WHI_KERNEL_CPU_SHIFT_H
#define WHI_KERNEL_CPU_SHIFT_H

#ifdef __clang__ /* nvcc gives neither, and the marker would cause the first */
#pragma clang diagnostic ignored "-Woverloaded-shift-op-parentheses"
#pragma clang diagnostic ignored "-Wshift-op-parentheses"
#endif

#define WHI_STEP __attribute__((always_inline)) constexpr

/* Objects pass by reference. The rest pass by value, since constants may have no address. */
template <class T> constexpr bool whi_is_object = __is_class(T) || __is_union(T);
template <class T> constexpr bool whi_is_object<T &> = whi_is_object<T>;
template <class T> using whi_if_object = typename whi::only_if<whi_is_object<T>, int>::type;
template <class T> using whi_if_value = typename whi::only_if<!whi_is_object<T>, int>::type;

/* These use masks, because gcc does not vectorise a loop with many choices in it. A negative number
 * shifted left would not be a constant expression. */
template <class T> WHI_STEP T whi_shift_left(T value, unsigned count)
{
    constexpr unsigned width = 8 * sizeof(T);
    if constexpr (width == 32)
        return T((value + 0U) << count % width) & -T(count < width);
    else
        return T((value + 0UL) << count % width) & -T(count < width);
}

template <class T> WHI_STEP T whi_shift_right(T value, unsigned count)
{
    constexpr unsigned width = 8 * sizeof(T);
    if constexpr (T(-1) < T(1))
        return value >> (count < width ? count : width - 1);
    else
        return value >> count % width & -T(count < width);
}

/* An integer on the left of a shift. */
template <class T> struct whi_shifted {
    T whi_value;

    /* For an operator of the program's that cannot be found from here. */
    WHI_STEP operator T() const
    {
        return whi_value;
    }

#define WHI_SHIFT(sign, clamped)                                                                   \
    template <class Count, whi_if_value<Count> = 0> WHI_STEP auto operator sign(Count count) const \
    {                                                                                              \
        if constexpr (whi_is_integer<Count>)                                                       \
            return clamped(+whi_value, (unsigned)count);                                           \
        else                                                                                       \
            return whi_value sign count;                                                           \
    }                                                                                              \
    template <class Count, whi_if_object<Count> = 0>                                               \
    WHI_STEP auto operator sign(Count &&count)                                                     \
        const->decltype(whi_value sign static_cast<Count &&>(count))                               \
    {                                                                                              \
        return whi_value sign static_cast<Count &&>(count);                                        \
    }
    WHI_SHIFT(<<, whi_shift_left)
    WHI_SHIFT(>>, whi_shift_right)
#undef WHI_SHIFT
};

/* An integer on the right of an assigning shift. */
template <class T> struct whi_shift_count {
    T whi_value;

#define WHI_SHIFT(sign, clamped)                                                                   \
    template <class Target>                                                                        \
    friend WHI_STEP decltype(auto) operator sign(Target &&target, whi_shift_count count)           \
    {                                                                                              \
        return static_cast<Target &&>(target) sign count.whi_value;                                \
    }                                                                                              \
    template <class Target, typename whi::only_if<whi_is_integer<Target>, int>::type = 0>          \
    friend WHI_STEP Target &operator sign(Target &target, whi_shift_count count)                   \
    {                                                                                              \
        return target = (Target)clamped(+target, (unsigned)count.whi_value);                       \
    }                                                                                              \
    template <class Target, typename whi::only_if<whi_is_integer<Target>, int>::type = 0>          \
    friend WHI_STEP Target operator sign(volatile Target &target, whi_shift_count count)           \
    {                                                                                              \
        Target result = (Target)clamped(+target, (unsigned)count.whi_value);                       \
        target = result;                                                                           \
        return result;                                                                             \
    }
    WHI_SHIFT(<<=, whi_shift_left)
    WHI_SHIFT(>>=, whi_shift_right)
#undef WHI_SHIFT
};

template <template <class> class Wrapper, class T> WHI_STEP auto whi_wrap_integer(T value)
{
    if constexpr (whi_is_integer<T>)
        return Wrapper<T>{value};
    else
        return value;
}

struct whi_shift {
#define WHI_SHIFT(sign)                                                                            \
    template <class T, whi_if_value<T> = 0> friend WHI_STEP auto operator sign(T left, whi_shift)  \
    {                                                                                              \
        return whi_wrap_integer<whi_shifted>(left);                                                \
    }                                                                                              \
    template <class T, whi_if_object<T> = 0>                                                       \
    friend WHI_STEP T &&operator sign(T &&left, whi_shift)                                         \
    {                                                                                              \
        return static_cast<T &&>(left);                                                            \
    }
    WHI_SHIFT(<<)
    WHI_SHIFT(>>)
#undef WHI_SHIFT

    template <class T, whi_if_value<T> = 0> WHI_STEP auto operator=(T right) const
    {
        return whi_wrap_integer<whi_shift_count>(right);
    }

    template <class T, whi_if_object<T> = 0> WHI_STEP T &&operator=(T &&right) const
    {
        return static_cast<T &&>(right);
    }
};

#undef WHI_STEP

#endif
