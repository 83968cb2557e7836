/* What a compiled module and the library agree on. Both include this file: C and C++ alike. */
#ifndef WHI_KERNEL_CPU_ABI_H
#define WHI_KERNEL_CPU_ABI_H

#ifndef __cplusplus
#include <stdbool.h>
#endif

enum {
    WHI_CPU_LANES = 32,
    WHI_CPU_MOST_THREADS = 1024,
    WHI_CPU_MOST_SHARED = 96 << 10,
    WHI_CPU_CALL_DEPTH = 12
};

/* Why a fiber has stopped. */
typedef enum whi_cpu_wait {
    WHI_CPU_EXITED,
    WHI_CPU_AT_BARRIER,
    WHI_CPU_AT_WARP_SYNC, /* for the lanes in its mask */
    WHI_CPU_CONVERGING,   /* for the lanes that are behind it in the program */
    WHI_CPU_SPINNING,     /* in a loop that looks like a wait for another thread */
    WHI_CPU_PAUSED,       /* in a long loop that could be a spin */
    WHI_CPU_WAIT_KINDS
} whi_cpu_wait;

/* A barrier in the source. `token` tells apart those on one line. */
typedef struct whi_cpu_barrier {
    unsigned token, line;
    const char *file;
} whi_cpu_barrier;

/* One CUDA thread with a stack of its own. */
typedef struct whi_cpu_fiber {
    void *stack; /* or a portable fiber's ucontext_t */
    void (*resume_at)(void);
    void *saved[2];
    struct whi_cpu_fiber *next; /* runs when this one stops */
    struct whi_cpu_block *block;
    unsigned index[3];
    unsigned lane_bit;

    /* A warp operation offers `value` to the lanes in `group`. When it resumes, `group` holds those
     * that took part and `ballot` those of them whose value was not zero. */
    unsigned long long value;
    unsigned group, ballot;

    /* Where it is in the program: a statement's number for each call in progress. */
    unsigned depth;
    unsigned position[WHI_CPU_CALL_DEPTH];

    whi_cpu_barrier barrier; /* the last that it came to; only a watched kernel sets this */
} whi_cpu_fiber;

typedef struct whi_cpu_services {
    int (*print)(const char *format, __builtin_va_list arguments);
    /* Records why the kernel is about to trap. `file` may be null. */
    void (*explain)(const char *reason, const char *file, unsigned line, const unsigned *thread);
    void *(*allocate)(__SIZE_TYPE__ size);
    bool (*release)(void *memory); /* false if it is not a live allocation */
    long long (*nanoseconds)(void);
} whi_cpu_services;

/* The block that one processor is running. */
typedef struct whi_cpu_block {
    unsigned index[3], size[3], grid[3];
    const char *arguments;
    const whi_cpu_services *services;

    unsigned waiting[WHI_CPU_WAIT_KINDS];     /* lanes of the running warp that have stopped */
    unsigned long long values[WHI_CPU_LANES]; /* what its lanes offered */
    unsigned votes;                           /* for the barrier that is filling */
    unsigned tally;                           /* of the last one */
} whi_cpu_block;

/* In the order of wh_param_kind. */
typedef enum whi_cpu_param_kind {
    WHI_CPU_POINTER = 1,
    WHI_CPU_SIGNED,
    WHI_CPU_UNSIGNED,
    WHI_CPU_BOOL,
    WHI_CPU_FLOAT,
    WHI_CPU_STRUCT
} whi_cpu_param_kind;

typedef struct whi_cpu_param {
    unsigned kind, size, alignment;
} whi_cpu_param;

/* It has either `run_blocks`, or `fiber_main` and `resume`. */
typedef struct whi_cpu_entry {
    const char *name;
    const whi_cpu_param *params; /* ended by a size of 0 */
    void (*function)(void);      /* null unless its symbol differs from its name */
    /* Runs `count` blocks that are neighbours in x, from block->index on. */
    void (*run_blocks)(whi_cpu_block *block, unsigned count);
    /* Runs the kernel as one thread, again each time that it is resumed after exiting. */
    void (*fiber_main)(void);
    /* Runs a chain of fibers that leads back to `scheduler`. */
    void (*resume)(whi_cpu_fiber *scheduler);
    const char *param_names; /* each followed by a comma; an unknown one is empty */
    unsigned most_threads;   /* from __launch_bounds__, or 0 */
    unsigned waits;          /* whether it may wait for another block, or for the host */
    unsigned contends;       /* whether it uses atomics */
    unsigned is_rewritten;   /* by loop fission or interchange */
    unsigned may_widen;      /* it cannot tell blocks that are neighbours in x from one wide one */
} whi_cpu_entry;

/* What a module exports, as `whi_module`. */
typedef struct whi_cpu_exports {
    const whi_cpu_entry *const *entries; /* ended by a null */
    unsigned portable_fibers;
    unsigned trusts_loader; /* to keep the upper vector registers, as exec/locals.h explains */
} whi_cpu_exports;

#endif
