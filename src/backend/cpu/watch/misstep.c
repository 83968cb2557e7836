/* Puts into words what a kernel did wrong. */
#include "backend/cpu/watch/probe.h"
#include "base/util.h"
#include "source/symbol.h"
#include "source/token.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Allocations and variables lie further apart than twice this. */
    NEAR_BYTES = 512,
    MOST_QUOTED = 200
};

/* The array that a stray access was probably meant for. */
typedef struct target {
    whi_stretch place;
    const whi_region *region;
    const whi_module_variable *variable;
    uint64_t distance;
    bool is_last_used; /* by the same instruction */
} target;

static bool is_news(whi_survey *survey, uintptr_t place)
{
    for (unsigned i = 0; i < survey->misstep_count; i++)
        if (survey->missteps[i] == place)
            return false;
    if (survey->misstep_count == WHI_MOST_MISSTEPS)
        return false;
    survey->missteps[survey->misstep_count++] = place;
    return true;
}

/* One that is near wins, then the one that the instruction used last, then the nearest. */
static void consider(target *best, target other, uintptr_t address, const whi_trail *last)
{
    other.distance = address < other.place.start ? other.place.start - address
                                                 : address - whi_min(address, other.place.end);
    other.is_last_used = last && last->start == other.place.start;
    bool is_near = whi_min(other.distance, best->distance) < NEAR_BYTES;
    if (is_near || other.is_last_used == best->is_last_used ? other.distance < best->distance
                                                            : other.is_last_used)
        *best = other;
}

static target find_target(const whi_probe *probe, uintptr_t address, const whi_trail *last)
{
    const whi_survey *survey = probe->survey;
    const whi_layout *layout = survey->kernel->layout;
    target best = {.distance = UINT64_MAX};
    for (size_t i = 0; i < layout->variable_count; i++) {
        const whi_module_variable *variable = &layout->variables[i];
        if (variable->storage != WHI_STORAGE_INTERNAL)
            consider(&best, (target){whi_probe_variable(probe, variable), .variable = variable},
                     address, last);
    }
    for (size_t i = 0; i < survey->region_count; i++) {
        const whi_region *region = survey->regions[i];
        if (region->is_reachable)
            consider(&best, (target){{region->extent.start, region->extent.end}, region}, address,
                     last);
    }
    return best;
}

/* "tile" for "blur(float*)::tile". */
static void add_variable_name(whi_text *text, const char *symbol)
{
    char *demangled = whi_symbol_demangle(symbol);
    const char *name = demangled ? demangled : symbol, *scope = strrchr(name, ':');
    name = scope ? scope + 1 : name;
    whi_text_printf(text, "%.*s", (int)strcspn(name, ". "), name);
    free(demangled);
}

static void add_target(whi_text *text, const target *meant, uintptr_t address)
{
    whi_text_printf(text, "offset %" PRId64 " of ", (int64_t)(address - meant->place.start));
    if (meant->region) {
        whi_text_add(text, meant->region->parameter ? meant->region->parameter : "a buffer");
    } else if (meant->variable->storage == WHI_STORAGE_DYNAMIC_SHARED) {
        whi_text_add(text, "the dynamic shared memory");
    } else {
        whi_text_add(text, meant->variable->storage == WHI_STORAGE_SHARED ? "the shared array "
                                                                          : "the variable ");
        add_variable_name(text, meant->variable->symbol);
    }
}

static void add_triple(whi_text *text, const char *what, const unsigned *index)
{
    whi_text_printf(text, "%s (%u, %u, %u)", what, index[0], index[1], index[2]);
}

/* A fiber is known by its stack. Other kernels note each thread as they come to it. */
static void add_own_thread(whi_text *text, const whi_probe *probe)
{
    uint64_t noted_at = probe->survey->kernel->layout->noted_thread;
    uint64_t fiber =
        probe->fibers ? ((uintptr_t)__builtin_frame_address(0) - (uintptr_t)probe->fibers->stacks) /
                            whi_fiber_stride()
                      : 0;
    if (probe->fibers && fiber < probe->fibers->count) {
        add_triple(text, "thread", probe->fibers->at[fiber].index);
    } else if (noted_at != UINT64_MAX) {
        unsigned noted = *(const volatile unsigned *)(probe->thread_locals + noted_at);
        add_triple(text, "thread",
                   (unsigned[]){noted % WHI_CPU_MOST_THREADS,
                                noted / WHI_CPU_MOST_THREADS % WHI_CPU_MOST_THREADS,
                                noted / WHI_CPU_MOST_THREADS / WHI_CPU_MOST_THREADS});
    } else {
        whi_text_add(text, "a thread");
    }
}

typedef struct frame {
    const struct frame *caller;
    uintptr_t return_address;
} frame;

/* A function of Wherry's headers that was not inlined has no such line, but its caller may. The
 * library and watched kernels both keep frame pointers. */
__attribute__((no_sanitize("address", "thread"))) static void
find_users_line(const whi_probe *probe, uintptr_t code, whi_source_line *line)
{
    const whi_layout *layout = probe->survey->kernel->layout;
    const frame *each = __builtin_frame_address(0);
    whi_stretch stack = whi_probe_stack_at(probe, (uintptr_t)each);
    whi_layout_line(layout, code, line);
    for (; !line->line && whi_stretch_holds(stack, (uintptr_t)each) &&
           whi_stretch_holds(stack, (uintptr_t)(each + 1));
         each = each->caller) {
        if (whi_stretch_holds(layout->image, each->return_address))
            whi_layout_line(layout, each->return_address, line);
        stack.start = (uintptr_t)(each + 1);
    }
}

static whi_kernel_line quote(const whi_layout *layout, const char *file, unsigned number,
                             char text[MOST_QUOTED])
{
    const char *line = number && strcmp(file, layout->name) == 0
                           ? whi_source_line_start(layout->source, number)
                           : NULL;
    if (line)
        snprintf(text, MOST_QUOTED, "%.*s", (int)strcspn(line, "\r\n"), line);
    return (whi_kernel_line){number ? file : layout->name, number, line ? text : NULL};
}

/* Frees the text. */
static void tell(const whi_survey *survey, whi_misstep *misstep, whi_text *what)
{
    misstep->source = survey->kernel->layout->source;
    misstep->what = what->failed ? survey->kernel->entry->name : what->data;
    survey->launch->watch->misstep(survey->launch->watch, misstep);
    whi_text_free(what);
}

static const char *fix_for(const target *meant)
{
    if (meant->variable && meant->variable->storage == WHI_STORAGE_DYNAMIC_SHARED)
        return "ask for enough shared memory in the launch, counted in bytes";
    return "test the index against the array's length, or make the array larger";
}

static void describe_stray(const whi_probe *probe, const whi_kernel_access *access,
                           const whi_region *landing, const whi_trail *last, whi_misstep *misstep,
                           whi_text *what)
{
    const target meant = find_target(probe, access->address, last);
    bool is_sure = meant.distance < NEAR_BYTES || meant.is_last_used;
    if (!is_sure)
        whi_text_printf(what, "%#" PRIxPTR ", which is in %s", access->address,
                        landing ? "a buffer that it was not given" : "no buffer");
    misstep->fix = is_sure ? fix_for(&meant)
                           : "check the index, and that the pointer is to the device's memory";
    if (!is_sure && !landing && whi_survey_is_foreign(probe->survey, access->address))
        misstep->doubt = "it was given that memory, which may be another library's";
    if (!is_sure && (misstep->doubt || !meant.region || meant.distance > UINT32_MAX))
        return;
    whi_text_add(what, is_sure ? "" : ", at ");
    add_target(what, &meant, access->address);
    whi_text_printf(what, ", which has %" PRIuPTR " bytes", meant.place.end - meant.place.start);
    misstep->buffer = meant.region ? &meant.region->extent : NULL;
}

void whi_misstep_access(const whi_probe *probe, const whi_kernel_access *access,
                        const whi_region *landing, const whi_trail *last)
{
    whi_survey *survey = probe->survey;
    if (!is_news(survey, access->code))
        return;
    bool writes = whi_touch_writes(access->how);
    whi_text what = {0};
    whi_text_printf(&what, "in the kernel %s, ", survey->kernel->entry->name);
    add_own_thread(&what, probe);
    add_triple(&what, " of block", probe->block->index);
    whi_text_printf(&what, " %s %" PRIu64 " byte%s at ", writes ? "writes" : "reads", access->size,
                    access->size == 1 ? "" : "s");

    whi_misstep misstep = {WHI_MISSTEP_OUT_OF_BOUNDS};
    if (landing && landing->extent.is_freed && landing->is_reachable) {
        add_target(&what, &(target){{landing->extent.start}, landing}, access->address);
        whi_text_add(&what, ", which has been freed");
        misstep = (whi_misstep){WHI_MISSTEP_USE_AFTER_FREE, &landing->extent,
                                .fix = "keep the buffer alive for as long as its address is used"};
    } else {
        describe_stray(probe, access, landing, last, &misstep, &what);
    }
    whi_source_line line;
    char text[MOST_QUOTED];
    find_users_line(probe, access->code, &line);
    misstep.lines[0] = quote(survey->kernel->layout, line.file.text, line.line, text);
    tell(survey, &misstep, &what);
}

static void describe_barriers(const whi_probe *probe, const whi_cpu_fiber *one,
                              const whi_cpu_fiber *other)
{
    const whi_survey *survey = probe->survey;
    whi_text what = {0};
    whi_text_printf(&what, "in the kernel %s, ", survey->kernel->entry->name);
    add_triple(&what, "threads", one->index);
    add_triple(&what, " and", other->index);
    add_triple(&what, " of block", probe->block->index);
    whi_text_add(&what, " wait at different barriers");
    char texts[2][MOST_QUOTED];
    whi_misstep misstep = {
        WHI_MISSTEP_BARRIER,
        .lines = {quote(survey->kernel->layout, one->barrier.file, one->barrier.line, texts[0]),
                  quote(survey->kernel->layout, other->barrier.file, other->barrier.line,
                        texts[1])},
        .fix = "move the barrier out of any branch or loop that differs among a block's threads"};
    tell(survey, &misstep, &what);
}

void whi_misstep_barrier(const whi_cpu_fiber *one, const whi_cpu_fiber *other)
{
    const whi_probe *probe = whi_own_probe;
    if (!probe)
        return;
    pthread_mutex_lock(&probe->survey->lock);
    if (is_news(probe->survey, (uintptr_t)one->barrier.line * other->barrier.line))
        describe_barriers(probe, one, other);
    pthread_mutex_unlock(&probe->survey->lock);
}
