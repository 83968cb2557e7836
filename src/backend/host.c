#include "backend/host.h"

#include "base/util.h"
#include "base/workers.h"

#include <stdatomic.h>
#include <string.h>

/* The unit of work that threads share; a multiple of every pattern's size. */
static const uint64_t piece_bytes = WHI_MIB;

/* Work on rows of bytes, taken as if they lay end to end. */
typedef struct sweep {
    void (*visit)(const void *job, uint64_t row, uint64_t offset, uint64_t size);
    const void *job;
    uint64_t width, total;
    _Atomic uint64_t next;
} sweep;

static void sweep_pieces(void *data, unsigned seat)
{
    (void)seat;
    sweep *self = data;
    for (uint64_t at; (at = atomic_fetch_add(&self->next, piece_bytes)) < self->total;) {
        for (uint64_t end = whi_min(at + piece_bytes, self->total); at < end;) {
            uint64_t offset = at % self->width, size = whi_min(self->width - offset, end - at);
            self->visit(self->job, at / self->width, offset, size);
            at += size;
        }
    }
}

static void run_sweep(sweep *self)
{
    whi_workers_run((unsigned)whi_min(self->total / piece_bytes, UINT16_MAX), sweep_pieces, self);
}

static void copy_part(const void *job, uint64_t row, uint64_t offset, uint64_t size)
{
    const whi_copy *copy = job;
    memmove((char *)(uintptr_t)whi_side_row(&copy->to, copy->height, row) + offset,
            (char *)(uintptr_t)whi_side_row(&copy->from, copy->height, row) + offset, size);
}

void whi_host_copy(const whi_copy *copy)
{
    run_sweep(&(sweep){copy_part, copy, copy->width, whi_copy_bytes(copy)});
}

static void fill_part(const void *job, uint64_t row, uint64_t offset, uint64_t size)
{
    enum { CACHED_BYTES = 16 << 10 };
    const whi_fill *fill = job;
    char *to = (char *)(uintptr_t)fill->address + row * fill->row_pitch + offset;
    if (fill->pattern_size == 1) {
        memset(to, fill->pattern[0], size);
        return;
    }
    memcpy(to, fill->pattern, fill->pattern_size);
    for (uint64_t filled = fill->pattern_size, step; filled < size; filled += step) {
        step = whi_min(whi_min(filled, CACHED_BYTES), size - filled);
        memcpy(to + filled, to, step);
    }
}

void whi_host_fill(const whi_fill *fill)
{
    uint64_t width = fill->count * fill->pattern_size;
    run_sweep(&(sweep){fill_part, fill, width, width * fill->rows});
}
