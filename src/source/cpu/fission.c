#include "source/cpu/passes.h"
#include "source/cpu/plan.h"

#include <stdlib.h>

/* Of a kernel that is one piece. If not, the rewrite would only take time to compile. */
static bool could_vectorise(const whi_plan *plan)
{
    const whi_entity *kernel = plan->kernel;
    bool has_index = false;
    for (uint32_t i = 0; i < plan->variable_count; i++) {
        if (plan->variables[i].keeping == WHI_KEPT_PRIVATE)
            return false;
        has_index |= plan->variables[i].keeping == WHI_RECOMPUTED &&
                     plan->variables[i].depends_on & WHI_ON_COLUMN;
    }
    return has_index && !whi_has(plan->unit, kernel->body, kernel->last, "for while do printf");
}

static bool make_plan(whi_plan *plan, const whi_entity *kernel)
{
    plan->kernel = kernel;
    plan->declined_count = 0;
    for (uint32_t declined = UINT32_MAX; declined != plan->declined_count;) {
        declined = plan->declined_count;
        if (whi_plan_steps(plan) && whi_plan_sort(plan))
            return plan->is_cut || could_vectorise(plan);
    }
    return false;
}

static void rewrite_kernels(whi_plan *plan, whi_text *out, unsigned *rewritten)
{
    const whi_unit *unit = plan->unit;
    bool hides_threads = plan->effects->ambient & ~(WHI_KNOWS_BLOCK | WHI_CONTENDS);
    size_t copied = 0;
    for (uint32_t i = 0; i < unit->entity_count && !hides_threads; i++) {
        const whi_entity *kernel = &unit->entities[i];
        if (!whi_is_kernel(unit, kernel) || kernel->body == WHI_NO_TOKEN ||
            !make_plan(plan, kernel))
            continue;
        whi_text_append(out, unit->tokens.source + copied,
                        whi_unit_at(unit, kernel->body)->offset + 1 - copied);
        whi_plan_write(plan, out);
        whi_text_printf(out, "\n# %u\n", unit->marks[kernel->last].line);
        copied = whi_unit_at(unit, kernel->last)->offset;
        ++*rewritten;
    }
    whi_text_append(out, unit->tokens.source + copied, unit->tokens.source_size - copied);
}

wh_status whi_fission(const whi_effects *effects, whi_text *out, unsigned *rewritten)
{
    whi_plan *plan = malloc(sizeof *plan);
    uint8_t *meanings = calloc(effects->unit->name_count, 1);
    bool allocated = plan && meanings;
    if (allocated) {
        whi_find_meanings(effects->unit, meanings);
        plan->effects = effects;
        plan->unit = effects->unit;
        plan->meanings = meanings;
        rewrite_kernels(plan, out, rewritten);
    }
    free(plan);
    free(meanings);
    return allocated ? WH_OK : whi_out_of_memory();
}
