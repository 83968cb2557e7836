/* What is learnt about one watched launch, by all the threads that run it. */
#ifndef WHI_BACKEND_CPU_WATCH_SURVEY_H
#define WHI_BACKEND_CPU_WATCH_SURVEY_H

#include "backend/cpu/exec/module.h"
#include "backend/cpu/watch/layout.h"

#include <pthread.h>

/* A buffer that the launch was given, or has touched. */
typedef struct whi_region {
    whi_extent extent;
    const char *parameter; /* that points to it, or NULL */
    bool is_reachable;     /* the kernel can have come by a pointer to it */
    whi_byte_set *bytes[WHI_TOUCH_KINDS];
} whi_region;

enum { WHI_MOST_MISSTEPS = 32 };

typedef struct whi_survey {
    const whi_launch *launch;
    const whi_cpu_kernel *kernel;
    atomic_bool has_gaps; /* some access could not be recorded */

    pthread_mutex_t lock; /* for the rest, and for calls to the watch */
    whi_region **regions; /* by address */
    size_t region_count, region_room;
    uint64_t searched_bytes;
    unsigned misstep_count;
    uintptr_t missteps[WHI_MOST_MISSTEPS]; /* the places in the code that have been reported */
} whi_survey;

void whi_survey_begin(whi_survey *survey, const whi_launch *launch);

/* Hands the footprints to the watch, and ends it. */
void whi_survey_end(whi_survey *survey, bool has_failed);

/* These need the lock. The region may be a freed one, and lasts as long as the survey. */
whi_region *whi_survey_region(whi_survey *survey, uintptr_t address);
whi_byte_set *whi_survey_bytes(whi_survey *survey, whi_region *region, whi_touch how);

/* Whether an argument points to memory that is in no buffer, and could reach as far as this. */
bool whi_survey_is_foreign(whi_survey *survey, uintptr_t address);

#endif
