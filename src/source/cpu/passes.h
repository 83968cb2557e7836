/* The translator's passes, in the order that they run. */
#ifndef WHI_SOURCE_CPU_PASSES_H
#define WHI_SOURCE_CPU_PASSES_H

#include "source/cpu/effects.h"
#include "source/cpu/translate.h"

/* How the threads of a kernel's block are run. */
typedef enum whi_schedule {
    WHI_BY_LOOP,   /* the kernel is called for one after another */
    WHI_BY_FIBERS, /* each is a fiber */
    WHI_BY_KERNEL  /* the kernel has been rewritten to run the whole block */
} whi_schedule;

/* Appends the source, with each kernel that gains by it and is fully understood rewritten to run a
 * whole block. */
WH_MUST_USE wh_status whi_fission(const whi_effects *effects, whi_text *out, unsigned *rewritten);

whi_schedule whi_schedule_of(const whi_effects *effects, const whi_entity *kernel);

/* Turns CUDA's qualifiers into C++, and what cannot run into errors. */
void whi_lower(const whi_effects *effects);

/* A part of that: lets the labels of the `switch` at `keyword` jump past initialisations. */
void whi_mend_cases(whi_unit *unit, uint32_t keyword);

/* Makes shifts by a type's width or more do what they do on a GPU. */
WH_MUST_USE wh_status whi_clamp_shifts(whi_unit *unit);

/* Appends the table of kernels that abi.h describes. */
void whi_spell_entries(const whi_effects *effects, const char *const *instances, whi_text *out);

/* For a kernel that is to be watched: numbers barriers, and shows where calls' results are stored.
 */
WH_MUST_USE wh_status whi_add_watching(whi_unit *unit);

/* Removes the declarations in Wherry's headers that nothing names. The first time, those
 * stay that the other passes may come to name, and the program's host functions go. */
WH_MUST_USE wh_status whi_prune(whi_unit *unit, bool is_first);

#endif
