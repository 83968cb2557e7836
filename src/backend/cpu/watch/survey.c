#include "backend/cpu/watch/survey.h"

#include "base/util.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Programs keep pointers a little outside their arrays, as for counting from 1. */
    POINTER_SLACK = 256,
    MOST_SEARCHED_BYTES = 64 << 20
};

typedef struct search {
    whi_survey *survey;
    whi_stretch wanted;
} search;

static whi_stretch stretch_of(const whi_region *region)
{
    return (whi_stretch){region->extent.start, region->extent.end};
}

/* Past the limit, a pointer is taken to be there. Others may be writing what this reads. */
__attribute__((no_sanitize("thread"))) static bool holds_pointer(whi_stretch place, void *data)
{
    const search *looking = data;
    for (uintptr_t at = whi_round_up(place.start, sizeof at); at + sizeof at <= place.end;
         at += sizeof at)
        if ((looking->survey->searched_bytes += sizeof at) > MOST_SEARCHED_BYTES ||
            whi_stretch_holds(looking->wanted, *(const volatile uintptr_t *)at))
            return true;
    return false;
}

/* Looks for a pointer to it wherever the kernel can have read one so far. */
static bool is_pointed_to(whi_survey *survey, const whi_extent *extent)
{
    search looking = {survey, {extent->start - POINTER_SLACK, extent->end + POINTER_SLACK}};
    const whi_launch *launch = survey->launch;
    uintptr_t word;
    for (size_t at = 0; at + sizeof word <= launch->args_size; at++) {
        memcpy(&word, (const char *)launch->args + at, sizeof word);
        if (whi_stretch_holds(looking.wanted, word))
            return true;
    }
    const whi_layout *layout = survey->kernel->layout;
    for (size_t i = 0; i < layout->variable_count; i++)
        if (layout->variables[i].storage == WHI_STORAGE_GLOBAL &&
            holds_pointer(layout->variables[i].place, &looking))
            return true;
    for (size_t i = 0; i < survey->region_count; i++) {
        const whi_region *other = survey->regions[i];
        if (other->is_reachable && !other->extent.is_freed &&
            holds_pointer(stretch_of(other), &looking))
            return true;
    }
    return whi_owned_any(holds_pointer, &looking);
}

/* How many regions start at or before the address. */
static size_t count_before(const whi_survey *survey, uintptr_t address)
{
    size_t low = 0;
    for (size_t high = survey->region_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (survey->regions[middle]->extent.start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static whi_region *add_region(whi_survey *survey, const whi_extent *extent)
{
    size_t place = count_before(survey, extent->start);
    for (size_t i = place; i-- && survey->regions[i]->extent.start == extent->start;)
        if (survey->regions[i]->extent.end == extent->end &&
            survey->regions[i]->extent.is_freed == extent->is_freed)
            return survey->regions[i];
    if (survey->region_count == survey->region_room) {
        size_t room = 2 * survey->region_room + 8;
        whi_region **grown = realloc(survey->regions, room * sizeof(whi_region *));
        if (!grown)
            return NULL;
        survey->regions = grown;
        survey->region_room = room;
    }
    whi_region *added = malloc(sizeof *added);
    if (!added)
        return NULL;
    bool is_open = !extent->is_private && !extent->is_freed;
    *added = (whi_region){
        *extent, .is_reachable = is_open ||
                                 whi_stretch_holds(survey->kernel->layout->image, extent->start) ||
                                 is_pointed_to(survey, extent)};
    memmove(survey->regions + place + 1, survey->regions + place,
            (survey->region_count++ - place) * sizeof(whi_region *));
    return survey->regions[place] = added;
}

whi_region *whi_survey_region(whi_survey *survey, uintptr_t address)
{
    size_t before = count_before(survey, address);
    whi_region *known = before ? survey->regions[before - 1] : NULL;
    if (known && address < known->extent.end && !known->extent.is_freed)
        return known;
    whi_watch *watch = survey->launch->watch;
    whi_extent extent;
    if (!watch->find(watch, address, &extent))
        return NULL;
    known = add_region(survey, &extent);
    if (!known)
        survey->has_gaps = true;
    return known;
}

whi_byte_set *whi_survey_bytes(whi_survey *survey, whi_region *region, whi_touch how)
{
    if (!region->bytes[how])
        region->bytes[how] = whi_byte_set_create(region->extent.end - region->extent.start);
    if (!region->bytes[how])
        survey->has_gaps = true;
    return region->bytes[how];
}

bool whi_survey_is_foreign(whi_survey *survey, uintptr_t address)
{
    const whi_launch *launch = survey->launch;
    uintptr_t word;
    whi_stretch owned;
    for (size_t at = 0; at + sizeof word <= launch->args_size; at += sizeof word) {
        memcpy(&word, (const char *)launch->args + at, sizeof word);
        if (word && address - word < WHI_GIB && !whi_survey_region(survey, word) &&
            !whi_owned_find(word, &owned))
            return true;
    }
    return false;
}

static void give_up(whi_survey *survey)
{
    char what[256];
    (void)snprintf(what, sizeof what, "the accesses and barriers of the kernel %s are not checked",
                   survey->kernel->entry->name);
    const whi_misstep misstep = {
        WHI_MISSTEP_UNSEEN, .what = what,
        .doubt = "it came as a binary, or did not compile with instruments",
        .fix = "compile it from source under the checker, with barriers that are called by name"};
    survey->has_gaps = true;
    survey->launch->watch->misstep(survey->launch->watch, &misstep);
}

void whi_survey_begin(whi_survey *survey, const whi_launch *launch)
{
    *survey = (whi_survey){launch, launch->kernel, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!survey->kernel->layout) {
        give_up(survey);
        return;
    }
    for (const wh_param *param = survey->kernel->params; param->size; param++) {
        uintptr_t pointer;
        if (param->kind != WH_PARAM_POINTER)
            continue;
        memcpy(&pointer, (const char *)launch->args + param->offset, sizeof pointer);
        whi_region *region = pointer ? whi_survey_region(survey, pointer) : NULL;
        if (region && !region->parameter)
            region->parameter = param->name;
    }
}

void whi_survey_end(whi_survey *survey, bool has_failed)
{
    whi_watch *watch = survey->launch->watch;
    for (size_t i = 0; i < survey->region_count; i++) {
        whi_region *region = survey->regions[i];
        for (whi_touch how = 0; how < WHI_TOUCH_KINDS; how++)
            if (region->bytes[how]) {
                whi_byte_set_compact(region->bytes[how]);
                watch->touch(watch, &region->extent, how, region->bytes[how]);
            }
        free(region);
    }
    free(survey->regions);
    watch->end(watch, !has_failed && !survey->has_gaps);
}
