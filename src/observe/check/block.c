#include "observe/check/block.h"

#include "base/util.h"
#include "core/context.h"
#include "observe/check/order.h"
#include "observe/check/race.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static void *filings;

/* Filings that overlap are equal. */
static int compare(const void *left, const void *right)
{
    const whi_filing *a = left, *b = right;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

static whi_filing *filing_in(uint64_t start, uint64_t end)
{
    whi_filing **found = tfind(&(whi_filing){start, end}, &filings, compare);
    return found ? *found : NULL;
}

whi_spot whi_block_find(uint64_t address)
{
    const whi_filing *found = filing_in(address, address + 1);
    if (!found)
        return (whi_spot){0};
    whi_block *block = found->block;
    if (block->parent && block->parent->buffer)
        return (whi_spot){block->parent, address - found->start + block->parent_offset};
    return (whi_spot){block, address - found->start};
}

whi_block *whi_block_retain(whi_block *block)
{
    block->references++;
    return block;
}

void whi_block_release(whi_block *block)
{
    while (block && --block->references == 0) {
        whi_block *parent = block->parent;
        whi_history_free(block->history);
        whi_byte_set_free(block->defined);
        free(block);
        block = parent;
    }
}

wh_exposure whi_block_exposure(const whi_block *block)
{
    return block->buffer ? block->buffer->exposure : block->last_exposure;
}

/* Drops the reference that its filings share. */
static void unfile(whi_block *block)
{
    for (whi_filing *filing = block->filings; filing < block->filings + 2; filing++)
        if (filing->block)
            tdelete(filing, &filings, compare);
    /* A live one is wrapped memory that its owner has put to another use. */
    if (block->buffer) {
        block->buffer->object.shadow = NULL;
        block->buffer = NULL;
        block->is_vague = true;
    }
    whi_block_release(block);
}

static void file(whi_block *block, whi_filing *filing, uint64_t start)
{
    *filing = (whi_filing){start, start + block->memory.size};
    for (whi_filing *old; (old = filing_in(filing->start, filing->end));)
        unfile(old->block);
    if (whi_check_need(tsearch(filing, &filings, compare)))
        filing->block = block;
}

static whi_block *add(wh_buffer *buffer, whi_site site)
{
    whi_block *block = whi_check_need(malloc(sizeof *block));
    if (!block)
        return NULL;
    *block = (whi_block){.references = 1,
                         .buffer = buffer,
                         .memory = buffer->memory,
                         .size = buffer->size,
                         .kind = buffer->kind,
                         .backend = buffer->context->device->info.backend,
                         .site = site,
                         .born = whi_last_tick(),
                         .is_counted = true,
                         .is_defined = buffer->memory.host || !buffer->size};
    uint64_t host = (uintptr_t)buffer->memory.host;
    file(block, &block->filings[0], buffer->memory.address);
    if (host && host != buffer->memory.address)
        file(block, &block->filings[1], host);
    return buffer->object.shadow = block;
}

/* twalk has no argument to pass on. */
static void (*visit)(whi_block *block, void *data);
static void *visit_data;

static void visit_node(const void *node, VISIT when, int depth)
{
    (void)depth;
    const whi_filing *filing = *(whi_filing *const *)node;
    if ((when == postorder || when == leaf) && filing == filing->block->filings &&
        filing->block->buffer)
        visit(filing->block, visit_data);
}

static void each_live_block(void (*function)(whi_block *block, void *data), void *data)
{
    visit = function;
    visit_data = data;
    twalk(filings, visit_node);
    visit_data = NULL;
}

typedef struct kinship {
    const whi_native_backend *native;
    whi_block *child;
    uintptr_t own;
    whi_lineage lineage;
} kinship;

/* Two blocks for the same memory would each miss what is written through the other. */
static void relate(whi_block *block, void *data)
{
    const kinship *kin = data;
    uintptr_t handle = kin->native->memory_handle(block->memory.address);
    if (block == kin->child || (handle != kin->lineage.parent && handle != kin->own))
        return;
    if (kin->lineage.is_image || handle == kin->own || block->parent || kin->child->parent) {
        (block->parent ? block->parent : block)->is_defined = true;
    } else {
        kin->child->parent = whi_block_retain(block);
        kin->child->parent_offset = kin->lineage.offset;
    }
}

static void find_parent(const whi_native_backend *native, whi_block *block)
{
    kinship kin = {native, block};
    if (!native->memory_lineage || !native->memory_lineage(block->memory.address, &kin.lineage))
        return;
    kin.own = native->memory_handle(block->memory.address);
    each_live_block(relate, &kin);
}

/* Memory that is filed already stays with the block that it has. */
static void add_wrapped(wh_buffer *buffer, whi_site site)
{
    uint64_t start = buffer->memory.address, end = start + buffer->memory.size;
    whi_filing *old = NULL;
    while (start < end && (old = filing_in(start, end)) && old->block->is_returned)
        unfile(old->block);
    if (old && old->block->is_wrapped)
        old->block->is_vague = true;
    whi_block *block = old || start == end ? NULL : add(buffer, site);
    if (!block)
        return;
    block->is_wrapped = block->is_defined = true;
    block->is_counted = false;
    find_parent(buffer->context->backend->native, block);
}

/* A stale address can be told from a good one only while the pool holds its block back. */
static void hold_back(wh_buffer *buffer)
{
    static const uint64_t most_bytes = 256 * WHI_MIB, least_share = WHI_MIB;
    whi_pool_turnover += whi_max(buffer->memory.size, least_share);
    buffer->held_until = whi_pool_turnover + most_bytes;
}

static void free_block(whi_block *block, whi_site site)
{
    wh_buffer *buffer = block->buffer;
    if (buffer->exposure >= WH_EXPOSURE_ADDRESS && buffer->is_pooled && !buffer->memory.host &&
        !block->is_reused)
        hold_back(buffer);
    block->last_exposure = buffer->exposure;
    block->free_site = site;
    block->died = whi_last_tick();
    block->buffer = NULL;
    /* Only operations that have yet to settle still need it. */
    if (block->references == 1) {
        whi_history_free(block->history);
        block->history = NULL;
    }
    if (block->is_wrapped || block->kind == WH_MEMORY_REGISTERED) {
        buffer->object.shadow = NULL;
        unfile(block);
    }
}

static void report_overrun(const whi_act *act, whi_site site)
{
    whi_finding finding = {"out-of-bounds", true, {site}};
    uint64_t offset = act->address - act->buffer->memory.address;
    if (!whi_finding_open(&finding, "%s runs past the end of its buffer", act->name))
        return;
    whi_finding_at(&finding, whi_site_text(site),
                   "it takes %" PRIu64 " bytes from byte %" PRIu64 " of %" PRIu64, act->size,
                   offset, act->buffer->size);
    if (act->buffer->object.shadow)
        whi_finding_block(&finding, act->buffer->object.shadow);
    whi_finding_close(&finding, NULL,
                      "allocate more or copy less; sizes and offsets count bytes, not elements");
}

void whi_follow_buffers(const whi_act *act, whi_site site)
{
    whi_block *block = NULL;
    switch (act->kind) {
    case WHI_ACT_ALLOCATE:
        add(*act->made, site);
        break;
    case WHI_ACT_WRAP:
        add_wrapped(act->buffer, site);
        break;
    case WHI_ACT_ADOPT:
        if ((block = act->buffer->object.shadow))
            block->is_counted = true;
        break;
    case WHI_ACT_PITCH:
        block = act->buffer->object.shadow;
        block->row_bytes = act->size;
        block->row_pitch = act->pitch;
        break;
    case WHI_ACT_FREE:
        if (act->buffer->object.shadow)
            free_block(act->buffer->object.shadow, site);
        break;
    case WHI_ACT_RETURN:
        block = whi_block_find(act->buffer->memory.address).block;
        if (block && !block->buffer)
            block->is_returned = true;
        break;
    case WHI_ACT_REFUSE_RANGE:
        report_overrun(act, site);
        break;
    case WHI_ACT_REFUSE_ADDRESS:
        block = whi_block_find(act->address).block;
        if (block && !block->buffer)
            whi_report_stale(block, site, act->name, NULL);
        break;
    default:
        break;
    }
}

/* Operations that have yet to settle hold references, and need what it held. */
static void forget_contents(whi_block *block)
{
    if (block->references > 1)
        return;
    whi_byte_set_free(block->defined);
    block->defined = NULL;
    block->defined_end = 0;
    block->is_defined = block->memory.host && !block->is_wrapped;
    block->is_scattered = block->was_opaque = false;
    block->last_writer = (whi_deed){0};
    block->dtype = WH_DTYPE_AUTO;
}

void whi_block_hint(wh_buffer *buffer, wh_dtype dtype, unsigned flags)
{
    whi_block *block = buffer->object.shadow;
    if (!block)
        return;
    if (flags & WH_HINT_UNWRITTEN)
        forget_contents(block);
    if (dtype)
        block->dtype = !block->dtype || block->dtype == dtype ? dtype : WH_STRUCT;
    block->is_reused |= (flags & WH_HINT_REUSED) != 0;
    if (flags & WH_HINT_WRITTEN)
        (block->parent ? block->parent : block)->is_defined = true;
}

static const char *kind_name(const whi_block *block)
{
    static const char *const names[] = {"device", "pinned", "mapped", "managed", "registered"};
    return names[block->kind];
}

void whi_finding_block(whi_finding *finding, const whi_block *block)
{
    whi_finding_at(finding, whi_site_text(block->site),
                   "its %" PRIu64 " bytes of %s memory %s here", block->size, kind_name(block),
                   block->is_counted ? "are allocated" : "appear");
    if (strcmp(finding->kind, "use-after-free") == 0)
        whi_finding_at(finding, whi_site_text(block->free_site), "they are freed here");
}

void whi_report_stale(const whi_block *block, whi_site site, const char *user, const char *doubt)
{
    whi_finding finding = {"use-after-free", !doubt, {site, block->site}};
    if (!whi_finding_open(&finding, "%s is given an address in memory that has been freed", user))
        return;
    whi_finding_at(&finding, whi_site_text(site), "the address is used here");
    whi_finding_block(&finding, block);
    whi_finding_close(&finding, doubt,
                      "keep the allocation itself for as long as its address is in use");
}

typedef struct holding {
    uint64_t count, bytes;
} holding;

static void count_held(whi_block *block, void *by_site)
{
    holding *held = (holding *)by_site + block->site;
    held->count += block->is_counted;
    held->bytes += block->is_counted ? block->size : 0;
}

/* An interpreter frees nothing at exit, so there a script's few small variables are left out. */
static bool is_worth_telling(holding held)
{
    enum { FEW = 3 };
    return held.count && (!whi_sites_are_scripted() || held.count > FEW || held.bytes >= WHI_MIB);
}

void whi_report_leaks(void)
{
    holding *by_site = calloc(WHI_MOST_SITES, sizeof *by_site);
    if (by_site)
        each_live_block(count_held, by_site);
    for (whi_site site = 0; by_site && site < WHI_MOST_SITES; site++) {
        holding held = by_site[site];
        whi_finding finding = {"leak", false, {site}};
        if (!is_worth_telling(held) ||
            !whi_finding_open(&finding, "%" PRIu64 " bytes are still held at exit", held.bytes))
            continue;
        whi_finding_at(&finding, whi_site_text(site), "%" PRIu64 " allocation%s from here",
                       held.count, held.count == 1 ? "" : "s");
        whi_finding_close(&finding, NULL, "free them when they are no longer needed");
    }
    free(by_site);
}
