/* nvcc reads <cmath> and <new> by itself, so programs use them without an #include. */
#ifndef WHI_CPU_LIBRARY_STANDARD_H
#define WHI_CPU_LIBRARY_STANDARD_H

#include "convert.h"
#include "math.h"

/* Keeps libstdc++ from defining std::abs a second time. */
#define _GLIBCXX_BITS_STD_ABS_H

#define WHI_BOTH(name)                                                                             \
    using ::name;                                                                                  \
    using ::name##f;
#define WHI_SIX(a, b, c, d, e, g)                                                                  \
    WHI_BOTH(a) WHI_BOTH(b) WHI_BOTH(c) WHI_BOTH(d) WHI_BOTH(e) WHI_BOTH(g)

namespace std
{
WHI_SIX(acos, acosh, asin, asinh, atan, atan2)
WHI_SIX(atanh, cbrt, ceil, copysign, cos, cosh)
WHI_SIX(erf, erfc, exp, exp2, expm1, fabs)
WHI_SIX(fdim, floor, fma, fmax, fmin, fmod)
WHI_SIX(frexp, hypot, ilogb, ldexp, lgamma, llrint)
WHI_SIX(llround, log, log10, log1p, log2, logb)
WHI_SIX(lrint, lround, modf, nearbyint, nextafter, pow)
WHI_SIX(remainder, remquo, rint, round, scalbln, scalbn)
WHI_SIX(sin, sinh, sqrt, tan, tanh, tgamma)
WHI_BOTH(trunc)
using ::abs;
using ::isfinite;
using ::isinf;
using ::isnan;
using ::labs;
using ::llabs;
using ::memcpy;
using ::memset;
using ::ptrdiff_t;
using ::signbit;
using ::size_t;
} // namespace std

/* The translator puts these in the place of std's, unless a system header has declared those. */
namespace whi
{
template <class T> struct unreferenced {
    typedef T type;
};
template <class T> struct unreferenced<T &> : unreferenced<T> {
};
template <class T> struct unreferenced<T &&> : unreferenced<T> {
};

template <class T> constexpr typename unreferenced<T>::type &&move(T &&value) noexcept
{
    return static_cast<typename unreferenced<T>::type &&>(value);
}

template <class T, class Given> constexpr T &&forward(Given &&value) noexcept
{
    return static_cast<T &&>(value);
}
} // namespace whi

/* A template, so that it can stand beside the one in <new>. */
template <class Place> inline void *operator new(size_t, Place *place) noexcept
{
    return place;
}

#endif
