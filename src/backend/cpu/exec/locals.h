/* A module keeps threadIdx and shared memory in thread-local variables, which its code finds by
 * calling the loader's __tls_get_addr. With AVX-512, clang holds values in the upper vector
 * registers across that call, and the loader overwrites them when it has to allocate. Such kernels
 * call a stand-in, which answers from an address that was looked up before they started. */
#ifndef WHI_BACKEND_CPU_EXEC_LOCALS_H
#define WHI_BACKEND_CPU_EXEC_LOCALS_H

#include "base/elf.h"

/* One thread's copy of a module's variables. */
typedef struct whi_locals {
    size_t module; /* the loader's number for it, or 0 if it has no such variables */
    char *start;
} whi_locals;

/* Gives the number of a library from dlopen. */
WH_MUST_USE wh_status whi_locals_open(void *library, size_t *module);

/* Only for a module that needs it: it is slower than the loader, which gcc calls inside loops. */
void whi_locals_use_stand_in(const whi_elf *library, uintptr_t base);

/* Brackets the calling thread's kernels. `locals` must last until it leaves. */
WH_MUST_USE wh_status whi_locals_enter(size_t module, whi_locals *locals);
void whi_locals_leave(void);

#endif
