/* Where things lie in a loaded module that can be watched. */
#ifndef WHI_BACKEND_CPU_WATCH_LAYOUT_H
#define WHI_BACKEND_CPU_WATCH_LAYOUT_H

#include "backend/cpu/watch/owned.h"
#include "backend/watch.h"
#include "base/elf.h"
#include "base/lines.h"

typedef enum whi_storage {
    WHI_STORAGE_GLOBAL,
    WHI_STORAGE_SHARED,
    WHI_STORAGE_DYNAMIC_SHARED,
    WHI_STORAGE_INTERNAL /* thread-local like shared memory, but Wherry's own */
} whi_storage;

/* A global one has an address, and the rest an offset into a thread's copy of the module's. */
typedef struct whi_module_variable {
    const char *symbol;
    whi_stretch place;
    whi_storage storage;
} whi_module_variable;

typedef struct whi_layout {
    uintptr_t base;
    const whi_elf *elf;
    const char *name, *source;
    whi_stretch image;
    uint64_t thread_local_bytes;
    uint64_t noted_thread; /* the offset of whi_noted_thread; UINT64_MAX if no kernel sets it */
    size_t variable_count;
    whi_module_variable *variables; /* those that can be written */
} whi_layout;

/* Fills in what follows `source`. Free the layout whatever the outcome. */
WH_MUST_USE wh_status whi_layout_read(whi_layout *layout);
void whi_layout_free(whi_layout *layout);

/* The user's line whose code a call returns to. `line` is 0 if there is none. */
void whi_layout_line(const whi_layout *layout, uintptr_t return_address, whi_source_line *line);

#endif
