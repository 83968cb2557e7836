/* An exact set of the bytes of one buffer, by offset. It takes a bit for each byte of the 32 KiB
 * chunks that are partly in it, and a pointer for each other chunk. */
#ifndef WHI_BASE_BYTE_SET_H
#define WHI_BASE_BYTE_SET_H

#include "base/error.h"

typedef struct whi_byte_set whi_byte_set;

/* An empty set for offsets below `size`. NULL if memory has run out. */
whi_byte_set *whi_byte_set_create(uint64_t size);
void whi_byte_set_free(whi_byte_set *set);

/* Threads may add side by side. These return false if memory has run out. */
bool whi_byte_set_add(whi_byte_set *set, uint64_t start, uint64_t end);
/* Bit i of `bits` stands for the offset 64 * word + i. */
bool whi_byte_set_add_word(whi_byte_set *set, uint64_t word, uint64_t bits);
/* Here and below, two sets have the same size. */
bool whi_byte_set_add_all(whi_byte_set *set, const whi_byte_set *other);

/* Frees the bits of chunks that have filled up, and returns the memory that the set still takes.
 * No other thread may be using it. */
size_t whi_byte_set_compact(whi_byte_set *set);

/* The first offset from `start` on, and below `end`, that is in the set, or if not `is_in` that is
 * missing from it. `end` if there is none. */
uint64_t whi_byte_set_find(const whi_byte_set *set, uint64_t start, uint64_t end, bool is_in);

/* Whether the sets share a byte, and if so the first. */
bool whi_byte_set_meet(const whi_byte_set *a, const whi_byte_set *b, uint64_t *offset);

/* Whether each byte of `part` is in `set`. */
bool whi_byte_set_covers(const whi_byte_set *set, const whi_byte_set *part);

#endif
