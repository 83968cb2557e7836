#include "pipeline/crew.h"

#include "base/bytes.h"
#include "base/workers.h"

static const uint64_t piece_bytes = 128 * WHI_KIB;
static const uint64_t bytes_for_each_thread = 512 * WHI_KIB;
static const uint64_t most_threads = 16;
/* Longer than a chunk's time on the bus. Under a slow kernel the threads sleep. */
static const uint64_t patience_nanoseconds = 300000;

/* An output's pages are touched while the chunk's inputs go up. */
static bool only_touches(const whi_lane *lane, whi_way way)
{
    return way == WHI_UP && !lane->goes[WHI_UP] && lane->is_alone;
}

static uint64_t pieces_of(const whi_plan *plan, const whi_lane *lane, whi_way way)
{
    if (!lane->is_staged || (!lane->goes[way] && !only_touches(lane, way)))
        return 0;
    return whi_divide_up(whi_lane_bytes(plan, lane, 0),
                         lane->goes[way] ? piece_bytes : WHI_HUGE_PAGE_BYTES);
}

static void move_piece(const whi_plan *plan, whi_way way, uint64_t chunk, uint64_t piece)
{
    const whi_lane *lane = plan->lanes;
    for (uint64_t pieces; piece >= (pieces = pieces_of(plan, lane, way)); lane++)
        piece -= pieces;
    uint64_t at = piece * (lane->goes[way] ? piece_bytes : WHI_HUGE_PAGE_BYTES);
    uint64_t end = whi_lane_bytes(plan, lane, chunk);
    if (at >= end)
        return;
    char *host = whi_lane_host(plan, lane, chunk) + at;
    if (only_touches(lane, way)) {
        whi_touch_page(host);
        return;
    }
    char *pinned = (char *)wh_buffer_host(lane->berths[chunk % plan->depth].pinned[way]) + at;
    if (way == WHI_UP)
        whi_copy_into_cache(pinned, host, whi_min(piece_bytes, end - at));
    else
        whi_copy_past_cache(host, pinned, whi_min(piece_bytes, end - at));
}

static bool is_open(const whi_haul *haul, uint64_t piece)
{
    return piece < haul->chunks_open * haul->pieces_in_chunk;
}

static bool try_to_move(whi_crew *crew, whi_way way)
{
    whi_haul *haul = &crew->hauls[way];
    for (uint64_t piece = haul->pieces_taken; is_open(haul, piece);) {
        if (!atomic_compare_exchange_weak(&haul->pieces_taken, &piece, piece + 1))
            continue;
        uint64_t chunk = piece / haul->pieces_in_chunk;
        move_piece(crew->plan, way, chunk, piece % haul->pieces_in_chunk);
        haul->pieces_moved[chunk % crew->plan->depth]++;
        return true;
    }
    return false;
}

/* Results go first, since that frees their berths. */
static void work(void *data, unsigned seat)
{
    whi_crew *crew = data;
    for (uint64_t idle_since = 0; !crew->is_dismissed;) {
        if (seat == 0 && !crew->lead(crew->data))
            break;
        if (try_to_move(crew, WHI_DOWN) || try_to_move(crew, WHI_UP))
            idle_since = 0;
        else if (!idle_since)
            idle_since = whi_now();
        else if (whi_now() - idle_since > patience_nanoseconds)
            break;
        else
            whi_spin_pause();
    }
    /* A thread that has left cannot come back, so all leave and are called again together. */
    crew->is_dismissed = true;
}

void whi_crew_work(whi_crew *crew)
{
    crew->is_dismissed = false;
    whi_workers_run(crew->seats, work, crew);
}

void whi_crew_init(whi_crew *crew, const whi_plan *plan, bool (*lead)(void *data), void *data)
{
    *crew = (whi_crew){.plan = plan, .lead = lead, .data = data};
    uint64_t bytes = 0;
    for (const whi_lane *lane = plan->lanes; lane < plan->lanes + plan->lane_count; lane++) {
        for (whi_way way = 0; way < WHI_WAYS; way++)
            crew->hauls[way].pieces_in_chunk += pieces_of(plan, lane, way);
        bytes += lane->is_staged ? plan->items * lane->item_bytes : 0;
    }
    crew->seats = (unsigned)whi_min(whi_divide_up(bytes, bytes_for_each_thread), most_threads);
}

void whi_crew_open(whi_crew *crew, whi_way way, uint64_t chunks)
{
    if (chunks > crew->hauls[way].chunks_open)
        crew->hauls[way].chunks_open = chunks;
}

bool whi_crew_has_moved(const whi_crew *crew, whi_way way, uint64_t chunk)
{
    const whi_haul *haul = &crew->hauls[way];
    unsigned depth = crew->plan->depth;
    return chunk < haul->chunks_open &&
           haul->pieces_moved[chunk % depth] == (chunk / depth + 1) * haul->pieces_in_chunk;
}

bool whi_crew_has_work(const whi_crew *crew)
{
    const whi_haul *up = &crew->hauls[WHI_UP], *down = &crew->hauls[WHI_DOWN];
    return is_open(up, up->pieces_taken) || is_open(down, down->pieces_taken);
}
