/* The checker's record of each buffer, from its allocation until its address is used again. */
#ifndef WHI_OBSERVE_CHECK_BLOCK_H
#define WHI_OBSERVE_CHECK_BLOCK_H

#include "core/buffer.h"
#include "observe/check/finding.h"
#include "observe/check/footprint.h"

typedef struct whi_block whi_block;

/* The addresses under which a block is filed. */
typedef struct whi_filing {
    uint64_t start, end;
    whi_block *block; /* NULL while it is not filed */
} whi_filing;

struct whi_block {
    size_t references;
    whi_filing filings[2]; /* the device's addresses, and the host's if they differ */
    wh_buffer *buffer;     /* NULL once it is freed */
    whi_memory memory;
    uint64_t size;
    wh_memory_kind kind;
    wh_backend backend;
    wh_exposure last_exposure; /* once it is freed */
    whi_site site, free_site;
    uint64_t born, died; /* the last ticks before those calls */

    bool is_wrapped;   /* its memory is someone else's */
    bool is_counted;   /* the program asked for it, so it counts at exit */
    bool is_vague;     /* it overlaps other wrapped memory, so its ends mean nothing */
    bool is_returned;  /* to the driver, which may have given the address to anyone */
    bool is_reused;    /* the program expects its address back from the pool */
    whi_block *parent; /* of an OpenCL sub-buffer, with a reference */
    uint64_t parent_offset;
    wh_dtype dtype; /* WH_DTYPE_AUTO if none is known, and WH_STRUCT for several */

    /* contents.c */
    bool is_defined;       /* every byte has been written, or may have been */
    bool is_scattered;     /* written by a kernel with atomics, which may fill only a part */
    bool was_opaque;       /* a kernel has taken it for what may be structs */
    uint64_t defined_end;  /* all bytes below it are */
    whi_byte_set *defined; /* NULL if no others are */
    uint64_t row_bytes, row_pitch;
    whi_deed last_writer;

    struct whi_history *history; /* race.c */
};

typedef struct whi_spot {
    whi_block *block; /* NULL if there is none */
    uint64_t offset;
} whi_spot;

/* The block, live or freed, that was last at an address of the device's or the host's. */
whi_spot whi_block_find(uint64_t address);

whi_block *whi_block_retain(whi_block *block);
void whi_block_release(whi_block *block);

wh_exposure whi_block_exposure(const whi_block *block);

/* Follows the acts on buffers, and ignores others. */
void whi_follow_buffers(const whi_act *act, whi_site site);
void whi_block_hint(wh_buffer *buffer, wh_dtype dtype, unsigned flags);

/* Adds the lines of its allocation and, for a use after free, of that. */
void whi_finding_block(whi_finding *finding, const whi_block *block);

/* `user` is "kernel blur" or "the copy's source". */
void whi_report_stale(const whi_block *block, whi_site site, const char *user, const char *doubt);
void whi_report_leaks(void);

#endif
