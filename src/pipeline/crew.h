/* The threads that move staged lanes between the caller's memory and their pinned berths.
 *
 * One crew serves both ways, a piece at a time, so its threads go wherever the work is, and none
 * waits for the others at the end of a chunk. The calling thread leads: it alone talks to the
 * device, and opens chunks to the crew. */
#ifndef WHI_PIPELINE_CREW_H
#define WHI_PIPELINE_CREW_H

#include "pipeline/plan.h"

#include <stdatomic.h>

typedef struct whi_haul {
    uint64_t pieces_in_chunk;
    _Atomic uint64_t chunks_open;
    _Alignas(64) _Atomic uint64_t pieces_taken;
    _Alignas(64) _Atomic uint64_t pieces_moved[WHI_MOST_DEPTH]; /* through each berth, ever */
} whi_haul;

typedef struct whi_crew {
    whi_haul hauls[WHI_WAYS];
    const whi_plan *plan;
    unsigned seats;
    atomic_bool is_dismissed;
    bool (*lead)(void *data);
    void *data;
} whi_crew;

/* The calling thread runs `lead` between its pieces. It gives false to dismiss the crew. */
void whi_crew_init(whi_crew *crew, const whi_plan *plan, bool (*lead)(void *data), void *data);

/* Lets the crew move the first `chunks`: their berths are free, or hold their results. */
void whi_crew_open(whi_crew *crew, whi_way way, uint64_t chunks);

/* Ask before a later chunk in the same berth is opened. */
bool whi_crew_has_moved(const whi_crew *crew, whi_way way, uint64_t chunk);

bool whi_crew_has_work(const whi_crew *crew);

/* Works until it is dismissed or has been idle for a moment. No piece is left half moved. */
void whi_crew_work(whi_crew *crew);

#endif
