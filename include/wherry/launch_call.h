/* How wh_launch(stream, kernel, shape, arguments...) tags each argument with its type. It takes up
 * to 24 arguments; wh_kernel_launch takes any number. Include <wherry/launch.h>, not this file. */
#ifndef WHERRY_LAUNCH_CALL_H
#define WHERRY_LAUNCH_CALL_H

static inline wh_arg wh_arg_same_(wh_arg arg)
{
    return arg;
}

static inline wh_arg wh_arg_char_(char value)
{
    return (char)-1 < 0 ? wh_arg_i8((int8_t)value) : wh_arg_u8((uint8_t)value);
}

#define WH_ARG_TYPES_(X)                                                                           \
    X(bool, wh_arg_u8)                                                                             \
    X(char, wh_arg_char_)                                                                          \
    X(signed char, wh_arg_i8)                                                                      \
    X(unsigned char, wh_arg_u8)                                                                    \
    X(short, wh_arg_i16)                                                                           \
    X(unsigned short, wh_arg_u16)                                                                  \
    X(int, wh_arg_i32)                                                                             \
    X(unsigned, wh_arg_u32)                                                                        \
    X(long, wh_arg_i64)                                                                            \
    X(unsigned long, wh_arg_u64)                                                                   \
    X(long long, wh_arg_i64)                                                                       \
    X(unsigned long long, wh_arg_u64)                                                              \
    X(float, wh_arg_f32)                                                                           \
    X(double, wh_arg_f64)                                                                          \
    X(wh_buffer *, wh_arg_buffer)                                                                  \
    X(wh_ptr, wh_arg_pointer)                                                                      \
    X(void *, wh_arg_address)                                                                      \
    X(wh_arg, wh_arg_same_)

#ifdef __cplusplus

#define WH_ARG_OVERLOAD_(type, maker)                                                              \
    static inline wh_arg wh_arg_of_(type value)                                                    \
    {                                                                                              \
        return maker(value);                                                                       \
    }
WH_ARG_TYPES_(WH_ARG_OVERLOAD_)

/* Without this, a pointer to const would convert to bool. */
template <typename Pointee> wh_arg wh_arg_of_(const Pointee *value) = delete;

#define WH_ARG(value) wh_arg_of_(value)

template <typename... Values>
WH_MUST_USE wh_status wh_launch(wh_stream *stream, wh_kernel *kernel, wh_launch_options shape,
                                Values... values)
{
    const wh_arg args[] = {wh_arg_of_(values)..., wh_arg_i32(0)};
    return wh_kernel_launch(kernel, stream, &shape, args, sizeof...(values));
}

#else

/* A typed host pointer is refused at compile time. Cast a device address to `void *`. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define WH_ARG_CASE_(type, maker) , type : maker
#define WH_ARG(value) _Generic((value)WH_ARG_TYPES_(WH_ARG_CASE_))(value)

#define WH_ARGS_0_(...)
#define WH_ARGS_1_(a, ...) WH_ARG(a),
#define WH_ARGS_2_(a, ...) WH_ARG(a), WH_ARGS_1_(__VA_ARGS__)
#define WH_ARGS_3_(a, ...) WH_ARG(a), WH_ARGS_2_(__VA_ARGS__)
#define WH_ARGS_4_(a, ...) WH_ARG(a), WH_ARGS_3_(__VA_ARGS__)
#define WH_ARGS_5_(a, ...) WH_ARG(a), WH_ARGS_4_(__VA_ARGS__)
#define WH_ARGS_6_(a, ...) WH_ARG(a), WH_ARGS_5_(__VA_ARGS__)
#define WH_ARGS_7_(a, ...) WH_ARG(a), WH_ARGS_6_(__VA_ARGS__)
#define WH_ARGS_8_(a, ...) WH_ARG(a), WH_ARGS_7_(__VA_ARGS__)
#define WH_ARGS_9_(a, ...) WH_ARG(a), WH_ARGS_8_(__VA_ARGS__)
#define WH_ARGS_10_(a, ...) WH_ARG(a), WH_ARGS_9_(__VA_ARGS__)
#define WH_ARGS_11_(a, ...) WH_ARG(a), WH_ARGS_10_(__VA_ARGS__)
#define WH_ARGS_12_(a, ...) WH_ARG(a), WH_ARGS_11_(__VA_ARGS__)
#define WH_ARGS_13_(a, ...) WH_ARG(a), WH_ARGS_12_(__VA_ARGS__)
#define WH_ARGS_14_(a, ...) WH_ARG(a), WH_ARGS_13_(__VA_ARGS__)
#define WH_ARGS_15_(a, ...) WH_ARG(a), WH_ARGS_14_(__VA_ARGS__)
#define WH_ARGS_16_(a, ...) WH_ARG(a), WH_ARGS_15_(__VA_ARGS__)
#define WH_ARGS_17_(a, ...) WH_ARG(a), WH_ARGS_16_(__VA_ARGS__)
#define WH_ARGS_18_(a, ...) WH_ARG(a), WH_ARGS_17_(__VA_ARGS__)
#define WH_ARGS_19_(a, ...) WH_ARG(a), WH_ARGS_18_(__VA_ARGS__)
#define WH_ARGS_20_(a, ...) WH_ARG(a), WH_ARGS_19_(__VA_ARGS__)
#define WH_ARGS_21_(a, ...) WH_ARG(a), WH_ARGS_20_(__VA_ARGS__)
#define WH_ARGS_22_(a, ...) WH_ARG(a), WH_ARGS_21_(__VA_ARGS__)
#define WH_ARGS_23_(a, ...) WH_ARG(a), WH_ARGS_22_(__VA_ARGS__)
#define WH_ARGS_24_(a, ...) WH_ARG(a), WH_ARGS_23_(__VA_ARGS__)
#define WH_PICK_(a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17,   \
                 a18, a19, a20, a21, a22, a23, a24, n, ...)                                        \
    n
#define WH_COUNT_(...)                                                                             \
    WH_PICK_(__VA_ARGS__, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6,  \
             5, 4, 3, 2, 1, 0, ~)
#define WH_LAUNCH_PASTED_(stream, kernel, n, shape, ...)                                           \
    wh_launch_shaped_(stream, kernel, shape, (const wh_arg[]){WH_ARGS_##n##_(__VA_ARGS__){0}}, n)
#define WH_LAUNCH_COUNTED_(...) WH_LAUNCH_PASTED_(__VA_ARGS__)
#define wh_launch(stream, kernel, ...)                                                             \
    WH_LAUNCH_COUNTED_(stream, kernel, WH_COUNT_(__VA_ARGS__), __VA_ARGS__, ~)

WH_INLINE WH_MUST_USE wh_status wh_launch_shaped_(wh_stream *stream, wh_kernel *kernel,
                                                  wh_launch_options shape, const wh_arg *args,
                                                  size_t count)
{
    return wh_kernel_launch(kernel, stream, &shape, args, count);
}

#endif
#endif
