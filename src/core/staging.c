#include "core/staging.h"

#include "base/bytes.h"
#include "base/util.h"
#include "base/workers.h"
#include "core/context.h"

#include <sched.h>
#include <string.h>

/* Each transfer on the bus costs some microseconds, so chunks are large. All threads work on one
 * chunk together, a piece each, so the first is on its way soon and the last leaves a short tail.
 */
static const uint64_t slot_bytes = 4 * WHI_MIB;
static const uint64_t least_chunk_bytes = 256 * WHI_KIB;
static const uint64_t chunks_in_short_copy = 8;
static const uint64_t piece_bytes = 128 * WHI_KIB;
/* Below this, waking threads costs more than they save. */
static const uint64_t least_large_bytes = 2 * WHI_MIB;
/* From this size they pay if they are awake already. */
static const uint64_t least_middling_bytes = 768 * WHI_KIB;
static const uint64_t bytes_for_each_thread = 256 * WHI_KIB;
static const uint64_t most_threads = 16;

/* A chunk is a run of whole rows of one slice, or a part of one long row. It lies packed in its
 * slot. */
typedef struct chunk {
    uint64_t x, row, width, rows;
    whi_slot *slot;
} chunk;

typedef struct transfer {
    const whi_backend *backend;
    whi_ring *ring;
    void *stream;
    const whi_copy *copy;
    const whi_side *host, *device;
    bool is_upload, has_helpers;
    void (*move)(void *to, const void *from, size_t size);
    uint64_t chunk_width, chunk_rows, chunks_across, chunks_down, chunk_count, pieces_in_chunk;
    uint64_t slot_count; /* how much of the ring it goes round */

    _Atomic uint64_t next_page, next_piece;
    _Atomic uint64_t pieces_left[WHI_STAGING_SLOTS];
    _Atomic uint64_t chunks_open; /* to the threads: their slots are free, or hold their data */
    atomic_bool has_failed;
    whi_wait wait; /* the calling thread's */
    wh_status interruption;

    /* The driver is slow when threads contend for it, so one at a time makes all the calls. */
    atomic_bool is_driven;
    uint64_t chunks_queued;
    whi_error failure;
} transfer;

static bool is_large(const whi_copy *copy)
{
    return whi_copy_bytes(copy) >= least_large_bytes;
}

bool whi_copy_may_use_threads(const whi_copy *copy)
{
    return whi_copy_bytes(copy) >= least_middling_bytes;
}

bool whi_copy_is_small(const whi_copy *copy)
{
    return copy->width == whi_copy_bytes(copy) && copy->width <= least_chunk_bytes;
}

/* Even a small download beats the CUDA driver's own staging; a small upload only does if it need
 * not be waited for. */
bool whi_staging_pays(const wh_context *context, const whi_copy *copy)
{
    bool any_size_pays = context->device->info.backend == WH_BACKEND_CUDA && copy->depth == 1;
    whi_space to = copy->to.space, from = copy->from.space;
    bool is_upload = to == WHI_SPACE_DEVICE && from == WHI_SPACE_ORDINARY;
    bool is_download = to == WHI_SPACE_ORDINARY && from == WHI_SPACE_DEVICE;
    return !context->device->info.shares_host_memory && (is_upload || is_download) &&
           (is_large(copy) || (any_size_pays && (is_download || whi_copy_may_use_threads(copy))));
}

/* Whether copies follow one another so closely that threads would stay awake between them. Two in a
 * row are common, and would only pay for the waking. */
static bool continues_a_burst(whi_staging *staging)
{
    bool is_close = whi_now() - staging->last_end < WHI_WORKER_SPIN_NANOSECONDS;
    staging->burst = is_close ? whi_min(staging->burst + 1, 2) : 0;
    return staging->burst == 2;
}

static void cut_into_chunks(transfer *self)
{
    const whi_copy *copy = self->copy;
    uint64_t least = self->has_helpers ? 2 * least_chunk_bytes : least_chunk_bytes;
    uint64_t share = whi_round_up(whi_copy_bytes(copy) / chunks_in_short_copy, piece_bytes);
    uint64_t bytes = whi_min(whi_max(share, least), slot_bytes);
    self->chunk_width = whi_max(whi_min(copy->width, bytes), 1);
    self->chunk_rows = whi_max(whi_min(copy->height, bytes / self->chunk_width), 1);
    self->chunks_across = whi_divide_up(copy->width, self->chunk_width);
    self->chunks_down = whi_divide_up(copy->height, self->chunk_rows);
    self->chunk_count = self->chunks_across * self->chunks_down * copy->depth;
    self->pieces_in_chunk = whi_divide_up(self->chunk_width * self->chunk_rows, piece_bytes);
}

static chunk chunk_at(const transfer *self, uint64_t index)
{
    const whi_copy *copy = self->copy;
    uint64_t x = index % self->chunks_across * self->chunk_width;
    uint64_t y = index / self->chunks_across % self->chunks_down * self->chunk_rows;
    uint64_t z = index / self->chunks_across / self->chunks_down;
    return (chunk){x, z * copy->height + y, whi_min(self->chunk_width, copy->width - x),
                   whi_min(self->chunk_rows, copy->height - y),
                   &self->ring->slots[index % self->slot_count]};
}

/* The host's half of the journey: between the caller's memory and a slot. */
static void move_piece(const transfer *self, uint64_t piece)
{
    chunk part = chunk_at(self, piece / self->pieces_in_chunk);
    char *first_row =
        (char *)(uintptr_t)whi_side_row(self->host, self->copy->height, part.row) + part.x;
    uint64_t at = piece % self->pieces_in_chunk * piece_bytes;
    for (uint64_t end = whi_min(at + piece_bytes, part.width * part.rows), size; at < end;
         at += size) {
        char *slot = (char *)part.slot->memory.host + at;
        char *host = first_row + at / part.width * self->host->row_pitch + at % part.width;
        size = whi_min(part.width - at % part.width, end - at);
        self->move(self->is_upload ? slot : host, self->is_upload ? host : slot, size);
    }
}

/* Marks a slot that a queued copy uses. If that cannot be done, the copy has to end first. */
static wh_status send_off(const transfer *self, whi_slot *slot)
{
    whi_error failure = {0};
    whi_error_keep(&failure, self->backend->event_record(slot->event, self->stream));
    slot->in_flight = failure.status == WH_OK;
    if (!slot->in_flight) {
        whi_interrupts_hold();
        (void)self->backend->stream_synchronize(self->stream);
        whi_interrupts_allow();
    }
    return whi_error_take(&failure);
}

/* The copy engine's half: between a slot and the device. */
static wh_status queue_chunk(transfer *self)
{
    chunk part = chunk_at(self, self->chunks_queued++);
    whi_side pinned = {WHI_SPACE_PINNED, (uintptr_t)part.slot->memory.host, part.width, part.rows};
    whi_side device = {WHI_SPACE_DEVICE,
                       whi_side_row(self->device, self->copy->height, part.row) + part.x,
                       self->device->row_pitch, part.rows};
    whi_copy copy = {self->is_upload ? device : pinned, self->is_upload ? pinned : device,
                     part.width, part.rows, 1};
    if (device.row_pitch == part.width) {
        copy.width *= copy.height;
        copy.height = 1;
    }
    /* A lone chunk of a download has nothing to overlap with, so it needs no event. */
    if (!self->is_upload && self->chunk_count == 1) {
        copy.mode = WH_COPY_BLOCKING;
        wh_status status = self->backend->copy(self->stream, &copy);
        if (status == WH_ERROR_INTERRUPTED)
            WHI_TRY(send_off(self, part.slot));
        return status;
    }
    WHI_TRY(self->backend->copy(self->stream, &copy));
    return send_off(self, part.slot);
}

static wh_status check_landed(const whi_backend *backend, whi_slot *slot)
{
    bool done = true;
    if (slot->in_flight)
        WHI_TRY(backend->event_query(slot->event, &done));
    slot->in_flight = !done;
    return WH_OK;
}

static bool host_is_done_with(const transfer *self, uint64_t index)
{
    return index < self->chunks_open && self->pieces_left[index % self->slot_count] == 0;
}

/* An upload's chunk goes to the host first and a download's to the engine. Each may run a ring's
 * length ahead of the other. */
static bool can_queue(const transfer *self)
{
    uint64_t next = self->chunks_queued;
    if (self->is_upload)
        return host_is_done_with(self, next);
    return next < self->chunk_count &&
           (next < self->slot_count || host_is_done_with(self, next - self->slot_count));
}

static wh_status drive(transfer *self)
{
    while (can_queue(self))
        WHI_TRY(queue_chunk(self));
    uint64_t limit = self->chunks_queued + (self->is_upload ? self->slot_count : 0);
    for (uint64_t next = self->chunks_open; next < whi_min(limit, self->chunk_count); next++) {
        whi_slot *slot = &self->ring->slots[next % self->slot_count];
        WHI_TRY(check_landed(self->backend, slot));
        if (slot->in_flight)
            break;
        self->pieces_left[next % self->slot_count] = self->pieces_in_chunk;
        self->chunks_open = next + 1;
    }
    return WH_OK;
}

static bool try_to_drive(transfer *self)
{
    if (self->is_driven || atomic_exchange(&self->is_driven, true))
        return false;
    if (!self->has_failed)
        whi_error_keep(&self->failure, drive(self));
    if (self->failure.status != WH_OK)
        self->has_failed = true;
    self->is_driven = false;
    return true;
}

static void rest(unsigned turn)
{
    enum { TURNS_BEFORE_YIELDING = 4096 };
    if (turn < TURNS_BEFORE_YIELDING)
        whi_spin_pause();
    else
        sched_yield();
}

static void fault_pages_in(transfer *self)
{
    try_to_drive(self);
    for (uint64_t at; (at = self->next_page++ * WHI_HUGE_PAGE_BYTES) < self->copy->width;)
        whi_touch_page((void *)(uintptr_t)(self->host->address + at));
}

static void move_pieces(void *data, unsigned seat)
{
    transfer *self = data;
    if (!self->is_upload && self->copy->width > chunks_in_short_copy * WHI_HUGE_PAGE_BYTES)
        fault_pages_in(self);
    for (uint64_t piece, index;
         (index = (piece = self->next_piece++) / self->pieces_in_chunk) < self->chunk_count;) {
        for (unsigned turn = 0; index >= self->chunks_open; turn++) {
            if (self->has_failed)
                return;
            if (!try_to_drive(self) || index >= self->chunks_open)
                rest(turn);
            if (seat == 0 && (self->interruption = whi_wait_check(&self->wait)) != WH_OK) {
                self->has_failed = true;
                return;
            }
        }
        move_piece(self, piece);
        if (--self->pieces_left[index % self->slot_count] == 0)
            for (unsigned turn = 0; !try_to_drive(self); turn++)
                rest(turn);
    }
}

static wh_status equip(wh_context *context, whi_slot *slot)
{
    if (!slot->event)
        WHI_TRY(context->backend->event_create(context->native, WH_EVENT_UNTIMED, &slot->event));
    if (!slot->memory.host) {
        whi_memory memory = {.size = slot_bytes, .kind = WH_MEMORY_PINNED};
        WHI_TRY(context->backend->memory_acquire(context->native, 0, &memory));
        slot->memory = memory;
        context->staging.bytes += slot_bytes;
    }
    return WH_OK;
}

/* Whether its slots still feed an upload on another stream, which may be stuck behind long work. */
static bool is_held_up(const whi_backend *backend, whi_ring *ring, const void *stream)
{
    for (whi_slot *slot = ring->slots; slot < ring->slots + WHI_STAGING_SLOTS; slot++)
        if (ring->last_stream != stream &&
            (check_landed(backend, slot) != WH_OK || slot->in_flight))
            return true;
    return false;
}

/* Returns a locked ring with the slots that the transfer needs, or NULL if there is none to be had.
 */
static whi_ring *claim_ring(wh_context *context, const transfer *self)
{
    whi_ring *rings = context->staging.rings;
    for (whi_ring *ring = rings; ring < rings + WHI_STAGING_RINGS; ring++) {
        if (pthread_mutex_trylock(&ring->lock) != 0)
            continue;
        bool is_ready = !is_held_up(self->backend, ring, self->stream);
        for (uint64_t i = 0; is_ready && i < whi_min(self->chunk_count, self->slot_count); i++)
            is_ready = equip(context, &ring->slots[i]) == WH_OK;
        if (is_ready)
            return ring;
        pthread_mutex_unlock(&ring->lock);
    }
    return NULL;
}

/* Small uploads follow one another in the first slot, so that none waits for the one before. */
static wh_status upload_small(const transfer *self)
{
    enum { ALIGNMENT = 256 };
    const whi_backend *backend = self->backend;
    whi_ring *ring = self->ring;
    whi_slot *slot = &ring->slots[0];
    uint64_t size = self->copy->width;
    WHI_TRY(check_landed(backend, slot));
    if (slot->in_flight && ring->small_bytes + size > slot_bytes) {
        WHI_TRY(backend->event_synchronize(slot->event));
        slot->in_flight = false;
    }
    char *place = (char *)slot->memory.host + (slot->in_flight ? ring->small_bytes : 0);
    ring->small_bytes =
        (uint64_t)(place - (char *)slot->memory.host) + whi_round_up(size, ALIGNMENT);
    memcpy(place, (const void *)(uintptr_t)self->host->address, size);
    whi_side pinned = {WHI_SPACE_PINNED, (uintptr_t)place, size, 1};
    WHI_TRY(backend->copy(self->stream, &(whi_copy){*self->device, pinned, size, 1, 1}));
    return send_off(self, slot);
}

static wh_status share_among_threads(transfer *self)
{
    uint64_t threads = self->has_helpers ? whi_copy_bytes(self->copy) / bytes_for_each_thread : 1;
    self->ring->small_bytes = slot_bytes;
    self->wait = whi_wait_begin();
    whi_workers_run((unsigned)whi_min(threads, most_threads), move_pieces, self);
    WHI_TRY(whi_error_take(&self->failure));
    return self->interruption;
}

static wh_status stage(wh_context *context, void *stream, const whi_copy *copy, bool has_helpers)
{
    const whi_backend *backend = context->backend;
    bool is_upload = copy->from.space == WHI_SPACE_ORDINARY;
    transfer self = {.backend = backend,
                     .stream = stream,
                     .copy = copy,
                     .host = is_upload ? &copy->from : &copy->to,
                     .device = is_upload ? &copy->to : &copy->from,
                     .is_upload = is_upload,
                     .has_helpers = has_helpers};
    bool is_small_upload = is_upload && !has_helpers;
    cut_into_chunks(&self);
    /* The bus is quick to read what the cores' caches hold, and slow to overwrite it. So a long
     * upload goes round half the ring, which stays in them, and a download round all of it. */
    bool is_long_upload = is_upload && self.chunk_count > WHI_STAGING_SLOTS;
    self.slot_count = is_long_upload ? WHI_STAGING_SLOTS / 2 : WHI_STAGING_SLOTS;
    self.move = !has_helpers || is_long_upload ? whi_copy_into_cache : whi_copy_past_cache;
    /* Where earlier work has to be waited for, one thread does that as well as sixteen. */
    if (is_upload ? is_long_upload : is_large(copy))
        WHI_TRY(backend->stream_synchronize(stream));

    self.ring = claim_ring(context, &self);
    if (!self.ring) {
        /* The driver may read a small upload's source later, if another library has pinned it. */
        whi_copy whole = *copy;
        whole.mode = is_small_upload ? WH_COPY_BLOCKING : copy->mode;
        return backend->copy(stream, &whole);
    }
    wh_status status = is_small_upload ? upload_small(&self) : share_among_threads(&self);
    self.ring->last_stream = stream;
    pthread_mutex_unlock(&self.ring->lock);
    WHI_TRY(status);
    return is_upload && copy->mode != WH_COPY_QUEUED ? backend->stream_synchronize(stream) : WH_OK;
}

wh_status whi_staging_copy(wh_context *context, void *stream, const whi_copy *copy)
{
    if (is_large(copy) || !whi_copy_may_use_threads(copy))
        return stage(context, stream, copy, is_large(copy));
    bool has_helpers = continues_a_burst(&context->staging) && whi_worker_count() > 1;
    /* One thread uploads no faster than the driver does. */
    wh_status status = has_helpers || copy->from.space != WHI_SPACE_ORDINARY
                           ? stage(context, stream, copy, has_helpers)
                           : context->backend->copy(stream, copy);
    context->staging.last_end = whi_now();
    return status;
}

void whi_staging_init(whi_staging *staging)
{
    for (unsigned i = 0; i < WHI_STAGING_RINGS; i++)
        pthread_mutex_init(&staging->rings[i].lock, NULL);
}

void whi_staging_end(wh_context *context)
{
    for (unsigned i = 0; i < WHI_STAGING_RINGS; i++) {
        whi_ring *ring = &context->staging.rings[i];
        for (whi_slot *slot = ring->slots; slot < ring->slots + WHI_STAGING_SLOTS; slot++) {
            if (slot->event)
                context->backend->event_destroy(slot->event);
            if (slot->memory.host)
                context->backend->memory_release(context->native, &slot->memory);
        }
        pthread_mutex_destroy(&ring->lock);
    }
}
