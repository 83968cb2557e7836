/* Which code can have to do with other threads. Effects spread from each declaration to all that
 * mention its name, so overloads and namesakes can add to them but nothing is missed. */
#ifndef WHI_SOURCE_CPU_EFFECTS_H
#define WHI_SOURCE_CPU_EFFECTS_H

#include "source/cpu/unit.h"

enum {
    WHI_SUSPENDS = 1,      /* lets other threads run, so it needs a fiber */
    WHI_CONVERGES = 2,     /* depends on which lanes of its warp are in step with it */
    WHI_POLLS = 4,         /* can see what another thread does meanwhile */
    WHI_SPINS = 8,         /* does so in a way that is typical of locks */
    WHI_WAITS = 16,        /* polls in a loop */
    WHI_KNOWS_THREAD = 32, /* reads threadIdx */
    WHI_IS_VOLATILE = 64,  /* of a token only: it names volatile memory */
    WHI_KNOWS_BLOCK = 128, /* reads blockIdx, blockDim or gridDim, or has shared memory */
    WHI_CONTENDS = 256,    /* uses atomics */
    WHI_KNOWS_PLACE = WHI_KNOWS_THREAD | WHI_KNOWS_BLOCK
};

typedef struct whi_effects {
    whi_unit *unit;
    uint16_t *of_name;
    uint16_t *of_token; /* beside what its name has */
    unsigned ambient;   /* of code that runs unnamed: operators, constructors and callbacks */
} whi_effects;

/* Also sets each entity's effects. `instances` are the template kernels that are asked for by name.
 * Free the result whatever the outcome. */
WH_MUST_USE wh_status whi_effects_find(whi_unit *unit, const char *const *instances,
                                       whi_effects *effects);
void whi_effects_free(whi_effects *effects);

/* Of the tokens from `first` up to but without `end`. */
unsigned whi_effects_of(const whi_effects *effects, uint32_t first, uint32_t end);

/* Makes the lanes of a warp keep in step where the program relies on that, and makes loops that may
 * wait for another thread give way to it. */
void whi_add_lockstep(const whi_effects *effects);

#endif
