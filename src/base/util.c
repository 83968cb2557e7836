#include "base/util.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

uint64_t whi_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

const char *whi_setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

wh_status whi_setting_number(const char *name, uint64_t least, uint64_t most, uint64_t *value)
{
    const char *text = whi_setting(name);
    if (!text)
        return WH_OK;
    char *end = NULL;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || number < least || number > most)
        return whi_fail(WH_ERROR_VALUE,
                        "%s is \"%s\", but must be a whole number from %" PRIu64 " to %" PRIu64,
                        name, text, least, most);
    *value = number;
    return WH_OK;
}

wh_status whi_resize_options(void *ours, size_t size, const void *theirs, const char *type)
{
    enum { LARGEST_PLAUSIBLE = 4096 };
    size_t their_size = theirs ? *(const size_t *)theirs : 0;
    if (theirs && (their_size < sizeof(size_t) || their_size > LARGEST_PLAUSIBLE))
        return whi_fail(WH_ERROR_VALUE,
                        "%s.struct_size is %zu: set it to sizeof(%s), as WH_OPTIONS does", type,
                        their_size, type);
    for (size_t i = size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return whi_fail(WH_ERROR_UNSUPPORTED, "%s sets a field that Wherry %s does not have",
                            type, WH_VERSION);
    if (their_size < size)
        memset(ours, 0, size);
    if (theirs)
        memcpy(ours, theirs, whi_min(size, their_size));
    return WH_OK;
}
