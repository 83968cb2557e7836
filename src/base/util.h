/* Small arithmetic and the reading of settings. */
#ifndef WHI_BASE_UTIL_H
#define WHI_BASE_UTIL_H

#include "base/error.h"

#define WHI_COUNT(array) (sizeof(array) / sizeof *(array))
#define WHI_KIB ((uint64_t)1 << 10)
#define WHI_MIB ((uint64_t)1 << 20)
#define WHI_GIB ((uint64_t)1 << 30)

static inline uint64_t whi_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t whi_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t whi_divide_up(uint64_t value, uint64_t unit)
{
    return value / unit + (value % unit != 0);
}

static inline uint64_t whi_round_up(uint64_t value, uint64_t unit)
{
    return whi_divide_up(value, unit) * unit;
}

/* Nanoseconds on a clock that never goes back. */
uint64_t whi_now(void);

/* An environment variable, or NULL if it is unset or empty. */
const char *whi_setting(const char *name);

/* Leaves `value` alone if the variable is unset; anything but a number in the range is an error. */
WH_MUST_USE wh_status whi_setting_number(const char *name, uint64_t least, uint64_t most,
                                         uint64_t *value);

/* Copies a caller's size-stamped struct, which may be NULL, older or newer, into the library's. */
#define WHI_READ_OPTIONS(type, ours, theirs) whi_read_options(ours, sizeof(type), theirs, #type)
WH_MUST_USE wh_status whi_resize_options(void *ours, size_t size, const void *theirs,
                                         const char *type);

static inline WH_MUST_USE wh_status whi_read_options(void *ours, size_t size, const void *theirs,
                                                     const char *type)
{
    if (!theirs || *(const size_t *)theirs != size)
        return whi_resize_options(ours, size, theirs, type);
    __builtin_memcpy(ours, theirs, size);
    return WH_OK;
}

#endif
