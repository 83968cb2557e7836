/* A kernel that can be watched is compiled as for ThreadSanitizer, which both compilers turn into a
 * call before each access. No sanitizer is linked: the loader points those calls at hooks.c. */
#ifndef WHI_BACKEND_CPU_WATCH_INSTRUMENT_H
#define WHI_BACKEND_CPU_WATCH_INSTRUMENT_H

#include "base/elf.h"
#include "base/text.h"

/* The unused bytes after each variable, where an access that overruns it lands. */
enum { WHI_VARIABLE_MARGIN = 1024 };

bool whi_is_sanitizer_hook(const char *name);

/* Before linking: adds the margins, and lets the hooks stay undefined. WH_ERROR_COMPILE if the
 * object calls one that does not exist. */
WH_MUST_USE wh_status whi_instrument_object(whi_text *object);

/* After linking: keeps dlopen from running constructors, which would call the hooks too soon. */
WH_MUST_USE wh_status whi_instrument_library(char *library, size_t size);

/* After loading at `base`: connects the hooks, and runs the constructors. */
void whi_instrument_start(const whi_elf *library, uintptr_t base);

/* hooks.c: what stands in for the function of this name, or NULL. */
whi_function *whi_hook_named(const char *name);

#endif
