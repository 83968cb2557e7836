#include "source/cpu/passes.h"

typedef wh_status pass(whi_unit *unit, whi_translation *job, whi_text *out);

whi_schedule whi_schedule_of(const whi_effects *effects, const whi_entity *kernel)
{
    if (whi_is(effects->unit, kernel->body + 1, WHI_WHOLE_BLOCK))
        return WHI_BY_KERNEL;
    return (kernel->effects | effects->ambient) & WHI_SUSPENDS ? WHI_BY_FIBERS : WHI_BY_LOOP;
}

static wh_status trim(whi_unit *unit, whi_translation *job, whi_text *out)
{
    (void)job;
    WHI_TRY(whi_prune(unit, true));
    return whi_edits_apply(&unit->edits, out);
}

static wh_status speed_up(whi_unit *unit, whi_translation *job, whi_text *out)
{
    whi_effects effects;
    wh_status status = whi_effects_find(unit, job->instances, &effects);
    if (status == WH_OK)
        status = whi_fission(&effects, out, &job->rewritten);
    whi_effects_free(&effects);
    return status;
}

static wh_status convert(whi_unit *unit, whi_translation *job, whi_text *out)
{
    whi_effects effects;
    wh_status status = whi_effects_find(unit, job->instances, &effects);
    if (status == WH_OK) {
        whi_add_lockstep(&effects);
        whi_lower(&effects);
        status = whi_clamp_shifts(unit);
    }
    if (status == WH_OK)
        status = whi_edits_apply(&unit->edits, out);
    if (status == WH_OK)
        whi_spell_entries(&effects, job->instances, out);
    whi_effects_free(&effects);
    return status;
}

static wh_status watch(whi_unit *unit, whi_translation *job, whi_text *out)
{
    (void)job;
    WHI_TRY(whi_add_watching(unit));
    return whi_edits_apply(&unit->edits, out);
}

static wh_status shorten(whi_unit *unit, whi_translation *job, whi_text *out)
{
    (void)job;
    WHI_TRY(whi_prune(unit, false));
    return whi_edits_apply(&unit->edits, out);
}

static wh_status apply(pass *change, whi_text *source, whi_translation *job, whi_text *out)
{
    whi_unit unit;
    wh_status status = whi_unit_open(source, job->own_folder, &unit);
    if (status == WH_OK)
        status = change(&unit, job, out);
    whi_unit_close(&unit);
    return status == WH_OK ? whi_text_check(out) : status;
}

wh_status whi_translate(whi_text *source, whi_translation *job, whi_text *out)
{
    /* Trimming first leaves the other passes little to read. */
    whi_text trimmed = {0}, faster = {0}, converted = {0}, watched = {0};
    job->rewritten = 0;
    wh_status status = apply(trim, source, job, &trimmed);
    if (status == WH_OK && job->may_rewrite)
        status = apply(speed_up, &trimmed, job, &faster);
    if (status == WH_OK)
        status = apply(convert, job->rewritten ? &faster : &trimmed, job, &converted);
    if (status == WH_OK && job->is_watched)
        status = apply(watch, &converted, job, &watched);
    if (status == WH_OK)
        status = apply(shorten, job->is_watched ? &watched : &converted, job, out);
    whi_text_free(&trimmed);
    whi_text_free(&faster);
    whi_text_free(&converted);
    whi_text_free(&watched);
    return status;
}
