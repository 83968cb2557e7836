#include "observe/check/loan.h"

#include "base/hash.h"
#include "base/util.h"
#include "core/context.h"
#include "core/event.h"
#include "observe/check/order.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_LOANS = 256 };

typedef struct loan {
    whi_loan_kind kind;
    whi_block *block; /* with a reference */
    whi_footprint bytes;
    whi_deed deed;
    uint64_t checksum;
    bool wants_wire;
    whi_wire wire;
    whi_site change_site; /* of a source, if its wire was tripped */
} loan;

static loan loans[MOST_LOANS]; /* the oldest first */
static unsigned loan_count;

/* Until the host is past this, a device may be writing host memory that no loan names. */
static whi_clock unlisted_writes;

static uint64_t page_size(void)
{
    return (uint64_t)getpagesize();
}

static uint64_t page_of(uint64_t address)
{
    return address - address % page_size();
}

static void drop(loan *self)
{
    whi_tripwire_lift(self->wire);
    whi_block_release(self->block);
    memmove(self, self + 1, (size_t)(loans + --loan_count - self) * sizeof *self);
}

static uint64_t checksum(const whi_footprint *bytes)
{
    uint64_t sum = 0;
    WHI_EACH_RUN (bytes, start, end)
        sum = whi_hash((const void *)(uintptr_t)start, end - start, sum);
    return sum;
}

/* Ordinary memory may have been unmapped, after a wait that was made behind Wherry's back. */
static bool has_changed(const loan *self)
{
    uint64_t start = page_of(self->bytes.start);
    return self->kind == WHI_LOAN_SOURCE &&
           (self->block ||
            msync((void *)(uintptr_t)start, self->bytes.end - start, MS_ASYNC) == 0) &&
           checksum(&self->bytes) != self->checksum;
}

static const char *doubt_about(const loan *self)
{
    const wh_buffer *buffer = self->block ? self->block->buffer : NULL;
    if (self->kind == WHI_LOAN_SOURCE && buffer && buffer->is_open_to_kernels && !self->change_site)
        return "kernels can reach this memory too, and the change may be theirs";
    return whi_order_doubt(&self->deed);
}

static void close_finding(whi_finding *finding, const loan *self, const char *doubt)
{
    if (self->block)
        whi_finding_block(finding, self->block);
    whi_finding_close(finding, doubt,
                      self->kind == WHI_LOAN_SOURCE
                          ? "wait for the copy's stream or event before changing the memory, or "
                            "alternate between two buffers"
                          : "wait for its stream or event before using the memory");
}

/* `seen` says what happens at `site`, where the change is found. */
static void end(loan *self, whi_site site, const char *seen)
{
    if (has_changed(self)) {
        const char *doubt = doubt_about(self);
        whi_finding finding = {"host-race", !doubt, {self->deed.site}};
        if (whi_finding_open(&finding,
                             "the host changes the source of %s that it has not waited for",
                             self->deed.name)) {
            whi_finding_deed(&finding, &self->deed, "reads it");
            if (self->change_site)
                whi_finding_at(&finding, whi_site_text(self->change_site), "the host writes it");
            if (site)
                whi_finding_at(&finding, whi_site_text(site), "it has changed by the time %s",
                               seen);
            close_finding(&finding, self, doubt);
        }
    }
    drop(self);
}

static bool meets(const loan *self, const whi_footprint *bytes)
{
    return whi_footprints_meet(&self->bytes, bytes, &(uint64_t){0});
}

/* Whether the device gets at the memory without the host's page tables: by the bus, or on the CPU
 * through a second mapping. Other memory can only be protected once the work has ended. */
static bool is_bypassed(const loan *self)
{
    const whi_block *block = self->block;
    if (!block || block->kind == WH_MEMORY_MANAGED)
        return false;
    if (block->backend == WH_BACKEND_CPU)
        return block->memory.address != (uintptr_t)block->memory.host;
    return block->backend == WH_BACKEND_CUDA;
}

/* Whether its wire can stay while more work uses the memory. */
static bool keeps_wire(const loan *self)
{
    return is_bypassed(self) && self->block->kind != WH_MEMORY_REGISTERED;
}

void whi_loans_make_way(const whi_footprint *bytes, bool writes, const whi_deed *deed)
{
    for (unsigned i = loan_count; i-- > 0;) {
        loan *each = &loans[i];
        if (!meets(each, bytes))
            continue;
        if (each->kind == WHI_LOAN_SOURCE &&
            (writes || whi_footprint_covers(bytes, &each->bytes))) {
            end(each, deed->site, "it is used again");
        } else if (!keeps_wire(each)) {
            whi_tripwire_lift(each->wire);
            each->wants_wire = false;
        }
    }
}

static bool may_be_written(const whi_footprint *bytes)
{
    for (unsigned lane = 0; lane < unlisted_writes.width; lane++)
        if (unlisted_writes.ticks[lane] > whi_clock_at(whi_host_clock(), lane))
            return true;
    for (unsigned i = 0; i < loan_count; i++)
        if (loans[i].kind != WHI_LOAN_SOURCE && meets(&loans[i], bytes))
            return true;
    return false;
}

/* A wire costs two system calls, and on OpenCL a wait. A busy line gets one only now and then. */
static bool is_wires_turn(const whi_deed *deed)
{
    enum { ALWAYS = 64, THEN_ONE_IN = 64 };
    static uint32_t turns[WHI_MOST_SITES];
    uint32_t turn = turns[deed->site]++;
    return turn < ALWAYS || turn % THEN_ONE_IN == 0;
}

/* The same memory, lent again on the same lane, stays under the wire that it has. */
static bool extend(whi_loan_kind kind, const whi_footprint *bytes, const whi_deed *deed)
{
    for (loan *each = loans; each < loans + loan_count; each++) {
        if (each->kind == kind && each->deed.moment.lane == deed->moment.lane &&
            (each->wire || each->deed.site == deed->site) &&
            memcmp(&each->bytes, bytes, sizeof *bytes) == 0 &&
            (kind == WHI_LOAN_MAPPED || keeps_wire(each))) {
            each->deed = *deed;
            return true;
        }
    }
    return false;
}

void whi_loan_begin(whi_loan_kind kind, whi_block *block, const whi_footprint *bytes,
                    const whi_deed *deed)
{
    bool is_source = kind == WHI_LOAN_SOURCE;
    /* After a wait that cannot be seen, ordinary memory may be freed and put to any use. */
    if (!block && whi_order_doubt(deed)) {
        if (!is_source)
            whi_clock_add(&unlisted_writes, deed->moment);
        return;
    }
    if (is_source ? deed->is_held || may_be_written(bytes) : extend(kind, bytes, deed))
        return;
    if (loan_count == MOST_LOANS) {
        if (loans[0].kind != WHI_LOAN_SOURCE)
            whi_clock_add(&unlisted_writes, loans[0].deed.moment);
        end(&loans[0], WHI_NO_SITE, NULL);
    }
    loans[loan_count++] =
        (loan){kind,
               block ? whi_block_retain(block) : NULL,
               *bytes,
               *deed,
               .checksum = is_source ? checksum(bytes) : 0,
               .wants_wire = (kind == WHI_LOAN_MAPPED || !deed->is_held) && is_wires_turn(deed)};
}

void whi_loans_blur(const whi_deed *deed)
{
    whi_loans_make_way(&(whi_footprint){0, UINT64_MAX}, true, deed);
    whi_clock_add(&unlisted_writes, deed->moment);
}

static bool is_among(const loan *self, uint64_t first, uint64_t last)
{
    return self->deed.moment.tick >= first && self->deed.moment.tick <= last;
}

void whi_loans_cancel(uint64_t first, uint64_t last)
{
    for (unsigned i = loan_count; i-- > 0;)
        if (is_among(&loans[i], first, last))
            drop(&loans[i]);
}

/* The pages of a wire hold nothing but the loan's own buffer. False if there are none. */
static bool find_pages(const loan *self, uint64_t *start, uint64_t *end)
{
    bool owns_edges = is_bypassed(self);
    uint64_t low = owns_edges ? (uintptr_t)self->block->memory.host : self->bytes.start;
    uint64_t high = owns_edges ? low + self->block->memory.size : self->bytes.end;
    *start = whi_max(page_of(self->bytes.start), whi_round_up(low, page_size()));
    *end = whi_min(whi_round_up(self->bytes.end, page_size()), page_of(high));
    if (self->kind == WHI_LOAN_DESTINATION)
        return *start < *end && (owns_edges || whi_footprint_is_solid(&self->bytes)) &&
               !(self->block && self->block->kind == WH_MEMORY_MANAGED);
    return *start < *end && keeps_wire(self);
}

static bool wants_wire(const loan *self, uint64_t first, uint64_t last)
{
    return self->wants_wire && is_among(self, first, last) &&
           find_pages(self, &(uint64_t){0}, &(uint64_t){0});
}

bool whi_loans_want_wires(uint64_t first, uint64_t last)
{
    for (unsigned i = 0; i < loan_count; i++)
        if (wants_wire(&loans[i], first, last))
            return true;
    return false;
}

/* Gives up before long, since the work may be waiting for this thread. */
static bool wait_a_little(const whi_act *act)
{
    enum { PATIENCE_NANOSECONDS = 200000000, NAP_MICROSECONDS = 50 };
    const whi_backend *backend = act->stream->context->backend;
    bool done = false;
    for (uint64_t end = whi_now() + PATIENCE_NANOSECONDS; whi_now() < end;
         usleep(NAP_MICROSECONDS)) {
        wh_status status = act->event ? backend->event_query(act->event->native, &done)
                                      : backend->stream_query(act->stream->native, &done);
        if (status != WH_OK || done)
            return status == WH_OK;
    }
    return false;
}

/* Returns whether some loan is left that needs its work to end first. */
static bool set_wires(uint64_t first, uint64_t last, bool has_ended)
{
    if (!whi_check_enter())
        return false;
    bool must_wait = false;
    for (loan *each = loans; each < loans + loan_count; each++) {
        uint64_t start = 0, end = 0;
        if (!wants_wire(each, first, last))
            continue;
        each->wants_wire = !has_ended && !is_bypassed(each);
        must_wait |= each->wants_wire;
        if (!each->wants_wire && find_pages(each, &start, &end))
            each->wire = whi_tripwire_set(start, end, each->kind == WHI_LOAN_SOURCE);
    }
    whi_check_leave();
    return must_wait;
}

void whi_loans_set_wires(const whi_act *act, uint64_t first, uint64_t last)
{
    if (whi_tripwires_prepare() && set_wires(first, last, false) && wait_a_little(act))
        set_wires(first, last, true);
}

void whi_loans_end_covered(void)
{
    for (unsigned i = loan_count; i-- > 0;) {
        if (!whi_clock_covers(whi_host_clock(), loans[i].deed.moment))
            continue;
        if (has_changed(&loans[i]))
            end(&loans[i], whi_site_here(), "the host waits");
        else
            drop(&loans[i]);
    }
}

void whi_loans_end_in(const whi_block *block)
{
    for (unsigned i = loan_count; i-- > 0;)
        if (loans[i].block == block)
            end(&loans[i], whi_site_here(), "it is freed");
}

void whi_loans_end_all(void)
{
    while (loan_count) {
        /* Ordinary memory may have gone back to the heap by now. */
        if (loans[0].block)
            end(&loans[0], WHI_NO_SITE, NULL);
        else
            drop(&loans[0]);
    }
}

static void report_use(const loan *self, whi_site site)
{
    bool is_mapped = self->kind == WHI_LOAN_MAPPED;
    const char *doubt =
        is_mapped ? "that is fine if they talk through it on purpose" : doubt_about(self);
    whi_finding finding = {"host-race", !doubt, {self->deed.site, site}};
    if (!whi_finding_open(&finding, "the host uses %s %s that it has not waited for",
                          is_mapped ? "the mapped memory of a launch of" : "the destination of",
                          self->deed.name))
        return;
    whi_finding_deed(&finding, &self->deed, is_mapped ? "may use it" : "writes it");
    whi_finding_at(&finding, whi_site_text(site), "the host uses it");
    close_finding(&finding, self, doubt);
}

void whi_loans_on_trip(const whi_trip *trip)
{
    /* A line of C is found by reading its file, which takes more stack. */
    size_t stack_needed = (whi_sites_are_scripted() ? 12 : 32) * WHI_KIB;
    if (trip->stack_left && trip->stack_left < stack_needed)
        return;
    if (whi_check_is_inside() || !(whi_sites_are_scripted() || whi_check_knows_thread()))
        return;
    whi_site site = whi_site_of_access(trip->instruction);
    if (!(site || whi_check_knows_thread()) || !whi_check_enter())
        return;
    for (loan *each = loans; each < loans + loan_count; each++) {
        if (!each->wire || !meets(each, &(whi_footprint){trip->start, trip->end}))
            continue;
        if (each->kind == WHI_LOAN_SOURCE && !trip->may_write)
            continue;
        whi_tripwire_lift(each->wire);
        if (each->kind == WHI_LOAN_SOURCE)
            each->change_site = site;
        else
            report_use(each, site);
    }
    whi_check_leave();
}
