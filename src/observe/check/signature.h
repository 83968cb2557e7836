/* What a kernel's source says of the memory that its parameters point to. */
#ifndef WHI_OBSERVE_CHECK_SIGNATURE_H
#define WHI_OBSERVE_CHECK_SIGNATURE_H

#include "observe/check/block.h"

/* Zeroed, it says nothing. The source is read without its macros and typedefs. */
typedef struct whi_pointee {
    bool is_const;
    bool is_opaque; /* it may be a struct */
    wh_dtype dtype; /* of each lane, for a vector */
} whi_pointee;

typedef struct whi_outline {
    const char *name; /* "kernel blur"; lasts for ever */
    whi_pointee pointees[];
} whi_outline;

/* It has a pointee for each parameter that is known. NULL if memory has run out. */
const whi_outline *whi_outline_of(wh_kernel *kernel);

/* Follows the acts on modules, and ignores others. */
void whi_follow_modules(const whi_act *act);

void whi_check_dtype(wh_kernel *kernel, int index, const whi_block *block, whi_site site);

#endif
