#include "base/byte_set.h"

#include "base/util.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { WORD_BYTES = 64, CHUNK_WORDS = 512, CHUNK_BYTES = CHUNK_WORDS * WORD_BYTES };

typedef _Atomic uint64_t chunk_word;

struct whi_byte_set {
    uint64_t size, chunk_count;
    chunk_word *_Atomic chunks[]; /* NULL for an empty one */
};

static chunk_word full_chunk[1]; /* only its address is used */

static uint64_t chunk_end(const whi_byte_set *set, uint64_t chunk)
{
    return whi_min(set->size, (chunk + 1) * CHUNK_BYTES);
}

static uint64_t words_in(const whi_byte_set *set, uint64_t chunk)
{
    return whi_divide_up(chunk_end(set, chunk) - chunk * CHUNK_BYTES, WORD_BYTES);
}

/* The bits of a word that stand for offsets from `start` up to `end`. It must have some. */
static uint64_t bits_between(uint64_t word, uint64_t start, uint64_t end)
{
    uint64_t first = word * WORD_BYTES;
    return UINT64_MAX << (start > first ? start - first : 0) &
           UINT64_MAX >> (end < first + WORD_BYTES ? first + WORD_BYTES - end : 0);
}

static inline uint64_t word_at(const whi_byte_set *set, uint64_t word)
{
    chunk_word *words = set->chunks[word / CHUNK_WORDS];
    if (words == full_chunk)
        return bits_between(word, 0, set->size);
    return words ? atomic_load_explicit(&words[word % CHUNK_WORDS], memory_order_relaxed) : 0;
}

whi_byte_set *whi_byte_set_create(uint64_t size)
{
    uint64_t chunk_count = whi_divide_up(size, CHUNK_BYTES);
    whi_byte_set *set = calloc(1, sizeof *set + chunk_count * sizeof *set->chunks);
    if (set) {
        set->size = size;
        set->chunk_count = chunk_count;
    }
    return set;
}

void whi_byte_set_free(whi_byte_set *set)
{
    for (uint64_t chunk = 0; set && chunk < set->chunk_count; chunk++)
        if (set->chunks[chunk] != full_chunk)
            free(set->chunks[chunk]);
    free(set);
}

bool whi_byte_set_add_word(whi_byte_set *set, uint64_t word, uint64_t bits)
{
    if (!(bits & ~word_at(set, word)))
        return true;
    uint64_t chunk = word / CHUNK_WORDS;
    chunk_word *words = set->chunks[chunk];
    if (!words) {
        chunk_word *made = calloc(words_in(set, chunk), sizeof *made);
        if (!made)
            return false;
        if (atomic_compare_exchange_strong(&set->chunks[chunk], &words, made))
            words = made;
        else
            free(made);
    }
    if (words != full_chunk)
        atomic_fetch_or_explicit(&words[word % CHUNK_WORDS], bits, memory_order_relaxed);
    return true;
}

/* Whether the chunk is full afterwards. One that has bits keeps them, for others may be adding. */
static bool fill_if_empty(whi_byte_set *set, uint64_t chunk)
{
    chunk_word *words = NULL;
    return atomic_compare_exchange_strong(&set->chunks[chunk], &words, full_chunk) ||
           words == full_chunk;
}

bool whi_byte_set_add(whi_byte_set *set, uint64_t start, uint64_t end)
{
    end = whi_min(end, set->size);
    while (start < end) {
        uint64_t chunk = start / CHUNK_BYTES, word = start / WORD_BYTES;
        if (start % CHUNK_BYTES == 0 && end >= chunk_end(set, chunk) && fill_if_empty(set, chunk))
            start = chunk_end(set, chunk);
        else if (whi_byte_set_add_word(set, word, bits_between(word, start, end)))
            start = (word + 1) * WORD_BYTES;
        else
            return false;
    }
    return true;
}

bool whi_byte_set_add_all(whi_byte_set *set, const whi_byte_set *other)
{
    for (uint64_t chunk = 0; chunk < set->chunk_count; chunk++) {
        if (!other->chunks[chunk] || set->chunks[chunk] == full_chunk ||
            (other->chunks[chunk] == full_chunk && fill_if_empty(set, chunk)))
            continue;
        for (uint64_t word = chunk * CHUNK_WORDS, end = word + words_in(set, chunk); word < end;
             word++)
            if (!whi_byte_set_add_word(set, word, word_at(other, word)))
                return false;
    }
    return true;
}

size_t whi_byte_set_compact(whi_byte_set *set)
{
    size_t bytes = sizeof *set + set->chunk_count * sizeof *set->chunks;
    for (uint64_t chunk = 0; chunk < set->chunk_count; chunk++) {
        if (!set->chunks[chunk] || set->chunks[chunk] == full_chunk)
            continue;
        uint64_t end = chunk_end(set, chunk);
        if (whi_byte_set_find(set, chunk * CHUNK_BYTES, end, false) == end)
            free(atomic_exchange(&set->chunks[chunk], full_chunk));
        else
            bytes += words_in(set, chunk) * sizeof(chunk_word);
    }
    return bytes;
}

/* In one chunk, which has bits. `flip` inverts them. */
static uint64_t find_bit(const chunk_word *words, uint64_t start, uint64_t end, uint64_t flip)
{
    uint64_t wanted = UINT64_MAX << start % WORD_BYTES;
    for (uint64_t word = start / WORD_BYTES; word * WORD_BYTES < end; word++, wanted = UINT64_MAX) {
        wanted &= atomic_load_explicit(&words[word % CHUNK_WORDS], memory_order_relaxed) ^ flip;
        if (wanted)
            return whi_min(end, word * WORD_BYTES + (uint64_t)__builtin_ctzll(wanted));
    }
    return end;
}

uint64_t whi_byte_set_find(const whi_byte_set *set, uint64_t start, uint64_t end, bool is_in)
{
    while (start < whi_min(end, set->size)) {
        const chunk_word *words = set->chunks[start / CHUNK_BYTES];
        uint64_t stop = whi_min(end, chunk_end(set, start / CHUNK_BYTES));
        if (words && words != full_chunk)
            start = find_bit(words, start, stop, is_in ? 0 : UINT64_MAX);
        else if (is_in == !words)
            start = stop;
        if (start < stop)
            return start;
    }
    return is_in ? end : whi_min(start, end);
}

/* The first byte of `a` that is in `b`, or if not `is_in` that is missing from it. */
static bool compare(const whi_byte_set *a, const whi_byte_set *b, bool is_in, uint64_t *offset)
{
    for (uint64_t chunk = 0; chunk < a->chunk_count; chunk++) {
        if (!a->chunks[chunk] || b->chunks[chunk] == (is_in ? NULL : full_chunk))
            continue;
        for (uint64_t word = chunk * CHUNK_WORDS, end = word + words_in(a, chunk); word < end;
             word++) {
            uint64_t bits = word_at(a, word) & (is_in ? word_at(b, word) : ~word_at(b, word));
            if (bits) {
                *offset = word * WORD_BYTES + (uint64_t)__builtin_ctzll(bits);
                return true;
            }
        }
    }
    return false;
}

bool whi_byte_set_meet(const whi_byte_set *a, const whi_byte_set *b, uint64_t *offset)
{
    return compare(a, b, true, offset);
}

bool whi_byte_set_covers(const whi_byte_set *set, const whi_byte_set *part)
{
    uint64_t missing;
    return !compare(part, set, false, &missing);
}
