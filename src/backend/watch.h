/* How a back end that can look inside kernels tells a checker what one launch does. */
#ifndef WHI_BACKEND_WATCH_H
#define WHI_BACKEND_WATCH_H

#include "base/byte_set.h"

/* Makes the cpu device compile kernels that can be watched. Set before the first compile. */
extern __attribute__((visibility("hidden"))) bool whi_cpu_instruments;

/* A buffer, with the size that was asked for. */
typedef struct whi_extent {
    uint64_t start, end;
    bool is_freed;
    bool is_private; /* the program was never given its address, so it cannot have hidden it */
    void *owner;     /* the watcher's own, handed back to it */
} whi_extent;

/* Volatile accesses count as atomic. */
typedef enum whi_touch {
    WHI_TOUCH_READ,
    WHI_TOUCH_WRITE,
    WHI_TOUCH_ATOMIC_READ,
    WHI_TOUCH_ATOMIC_WRITE,
    WHI_TOUCH_ATOMIC_UPDATE, /* a write that depends on what was there */
    WHI_TOUCH_KINDS
} whi_touch;

static inline bool whi_touch_writes(whi_touch how)
{
    return how != WHI_TOUCH_READ && how != WHI_TOUCH_ATOMIC_READ;
}

typedef enum whi_misstep_kind {
    WHI_MISSTEP_OUT_OF_BOUNDS,
    WHI_MISSTEP_USE_AFTER_FREE,
    WHI_MISSTEP_BARRIER,
    WHI_MISSTEP_UNSEEN /* the kernel has no instruments */
} whi_misstep_kind;

/* A line of a kernel's source. */
typedef struct whi_kernel_line {
    const char *file; /* as the compiler knew it: "kernel.cu" */
    unsigned number;  /* 0 if it is not known */
    const char *text; /* without its indent; NULL if the line is in an included file */
} whi_kernel_line;

typedef struct whi_misstep {
    whi_misstep_kind kind;
    const whi_extent *buffer; /* that it concerns, or NULL */
    whi_kernel_line lines[2]; /* only a barrier has a second */
    const char *doubt;        /* why the kernel may be sound after all, or NULL */
    const char *source;       /* all that was compiled */
    const char *what, *fix;   /* `what` names the kernel, the block and the thread */
} whi_misstep;

/* The calls come on the threads that run the launch, one at a time, and must not wait for any
 * stream. What they are given is borrowed. */
typedef struct whi_watch {
    /* The buffer that held this byte when the launch was queued. Failing that, one that has been
     * made there since, or else the last that was freed there before. */
    bool (*find)(struct whi_watch *watch, uint64_t address, whi_extent *extent);
    /* Called as it happens, and once a launch for each place in the code. */
    void (*misstep)(struct whi_watch *watch, const whi_misstep *misstep);
    /* After the kernel, once for each live buffer and way of touching it. The watcher takes over
     * `bytes`, which is compact and counts from the buffer's start. */
    void (*touch)(struct whi_watch *watch, const whi_extent *buffer, whi_touch how,
                  whi_byte_set *bytes);
    /* The last call, made for each launch that the back end accepted before its stream goes on.
     * Unless `is_exact`, the kernel may have touched more than was told. */
    void (*end)(struct whi_watch *watch, bool is_exact);
} whi_watch;

#endif
