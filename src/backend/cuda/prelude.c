#include "backend/cuda/prelude.h"

#include "base/embedded.h"
#include "base/scan.h"
#include "base/util.h"
#include "source/removed.h"

#include <string.h>

/* NVRTC has no C library, so these stand in for its headers. nvcc has the real ones. */
static const char stand_ins[] = "cuda/standard/";

static const char *after(const char *text, const char *prefix)
{
    return whi_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

/* The name that includes an embedded file, or NULL if it is not for CUDA. */
static const char *include_name(const whi_embedded_file *file)
{
    const char *const folders[] = {stand_ins, "cuda/", "common/"};
    for (size_t i = 0; i < WHI_COUNT(folders); i++)
        if (after(file->path, folders[i]))
            return after(file->path, folders[i]);
    return NULL;
}

/* A stand-in serves as both <math.h> and <cmath>. */
static bool is_cpp_name_of(const whi_embedded_file *file, const char *name)
{
    const char *c_name = after(file->path, stand_ins);
    const char *rest = c_name && *name == 'c' ? after(c_name, name + 1) : NULL;
    return rest && strcmp(rest, ".h") == 0;
}

static bool is_ours(const char *name)
{
    for (const whi_embedded_file *file = whi_embedded_files; file->path; file++) {
        const char *ours = include_name(file);
        if (ours && (strcmp(ours, name) == 0 || is_cpp_name_of(file, name)))
            return true;
    }
    return false;
}

bool whi_prelude_is_users(const whi_source_file *file, const whi_include *include)
{
    return include->file != WHI_NO_FILE &&
           (*file->tokens.at[include->token].text == '"' || !is_ours(include->name));
}

static void supply_ours(bool for_nvcc, whi_cuda_unit *unit)
{
    for (const whi_embedded_file *file = whi_embedded_files; file->path; file++) {
        const char *name = include_name(file);
        bool is_stand_in = after(file->path, stand_ins);
        if (!name || (is_stand_in && for_nvcc))
            continue;
        whi_words_add(&unit->names, name);
        whi_words_add(&unit->texts, file->text);
        if (is_stand_in && !strchr(name, '/')) {
            whi_words_printf(&unit->names, "c%.*s", (int)strcspn(name, "."), name);
            whi_words_printf(&unit->texts, "#include <%s>\n", name);
        }
    }
}

/* Whether an include that is neither the user's nor Wherry's may have `part` in its name. */
static bool may_include(const whi_sources *sources, const char *part)
{
    for (uint32_t i = 0; i < sources->count; i++)
        for (uint32_t j = 0; j < sources->files[i]->include_count; j++) {
            const whi_include *include = &sources->files[i]->includes[j];
            if (include->file == WHI_NO_FILE && strstr(include->name, part) &&
                !is_ours(include->name))
                return true;
        }
    return !sources->is_complete;
}

static bool may_include_toolkit(const whi_sources *sources)
{
    return may_include(sources, "");
}

/* libcu++, CUB and Thrust are all included by way of a folder. */
static void lighten_curand(const whi_sources *sources, whi_cuda_unit *unit)
{
    if (!may_include(sources, "curand") || may_include(sources, "/") ||
        may_include(sources, "cooperative_groups"))
        return;
    whi_words_add(&unit->names, "cuda/std/type_traits");
    whi_words_add(&unit->texts, "#include <wherry_light_traits.h>\n");
}

static bool hints_at_extras(const char *text, size_t size)
{
    static const char *const hints[] = {"tex", "surf", "cuda", "CUDART", "<<<"};
    for (size_t i = 0; i < WHI_COUNT(hints); i++)
        if (memmem(text, size, hints[i], strlen(hints[i])))
            return true;
    return false;
}

bool whi_prelude_can_be_minimal(const whi_unit_plan *plan)
{
    const whi_words *macros = &plan->options->macros;
    for (size_t i = 0; i < macros->count; i++)
        if (hints_at_extras(macros->at[i], strlen(macros->at[i])))
            return false;
    for (uint32_t i = 0; i < plan->sources->count; i++) {
        const whi_tokens *tokens = &plan->sources->files[i]->tokens;
        for (uint32_t at = 0; at < tokens->count; at++)
            if (hints_at_extras(tokens->at[at].text, tokens->at[at].size))
                return false;
    }
    return !may_include_toolkit(plan->sources);
}

static bool is_declared_at(const whi_tokens *tokens, uint32_t at)
{
    if (whi_token_is(whi_token_at(tokens, at + 1), "=") ||
        whi_token_is_directive(tokens, at - 2, "define"))
        return true;
    if (!whi_token_in(whi_token_at(tokens, at + 1), "; ,") || tokens->at[at].in_directive)
        return false;
    for (uint32_t i = at; i != WHI_NO_TOKEN; i = whi_token_previous(tokens, i)) {
        if (whi_token_in(&tokens->at[i], "; { } ( <"))
            break;
        if (whi_token_is(&tokens->at[i], "typedef"))
            return true;
    }
    return false;
}

/* Something that source may use without including a header for it. */
typedef struct implicit {
    const char *names; /* separated by spaces */
    const char *text;
    /* Source that nvcc accepts may declare these names itself, and differently. */
    bool yields;
    bool only_for_nvrtc;
} implicit;

static const implicit implicits[] = {
    {"int64_t", "typedef __WHERRY_INT64 int64_t;", .only_for_nvrtc = true},
    {"ulong", "typedef unsigned long ulong;", .only_for_nvrtc = true},
    {"uint8_t uint16_t uint32_t uint64_t intptr_t uintptr_t", "#include <stdint.h>", true},
    {"FLT_MAX FLT_MIN FLT_EPSILON DBL_MAX DBL_MIN DBL_EPSILON", "#include <float.h>", true},
    {"pow", "#include <wherry_pow.h>", .only_for_nvrtc = true},
    {"register", "#define register", .only_for_nvrtc = true},
    {"__asm__", "#define __asm__ asm", .only_for_nvrtc = true},
    {"__volatile__", "#define __volatile__ volatile", .only_for_nvrtc = true},
    {"std", "#include <wherry_std.h>", .only_for_nvrtc = true},
    {"__shfl __shfl_up __shfl_down __shfl_xor", "#include <wherry_shuffle.h>"},
    {"__ballot", "#define __ballot(__test) __ballot_sync(__activemask(), __test)"},
    {"__any", "#define __any(__test) __any_sync(__activemask(), __test)"},
    {"__all", "#define __all(__test) __all_sync(__activemask(), __test)"},
};

enum { USED = 1, DECLARED = 2 };

static void survey(const whi_tokens *tokens, unsigned *findings)
{
    for (uint32_t at = 0; at < tokens->count; at++) {
        const whi_token *token = &tokens->at[at];
        if (token->kind != WHI_TOKEN_NAME || token->size < 3)
            continue;
        for (size_t i = 0; i < WHI_COUNT(implicits); i++) {
            if (!whi_token_in(token, implicits[i].names))
                continue;
            bool counts =
                implicits[i].yields || (!token->conditional && !strchr(implicits[i].names, ' '));
            findings[i] |= USED | (counts && is_declared_at(tokens, at) ? DECLARED : 0);
        }
    }
}

/* Each is added only for source that uses it, which keeps a small compile quick. */
static void write_implicits(const whi_unit_plan *plan, whi_text *text)
{
    unsigned findings[WHI_COUNT(implicits)] = {0};
    for (uint32_t i = 0; i < plan->sources->count; i++)
        survey(&plan->sources->files[i]->tokens, findings);
    bool uses_all = !plan->sources->is_complete;
    for (size_t i = 0; i < WHI_COUNT(implicits); i++)
        if ((findings[i] == USED || (!findings[i] && uses_all && !implicits[i].yields)) &&
            !(plan->for_nvcc && implicits[i].only_for_nvrtc))
            whi_text_printf(text, "%s\n", implicits[i].text);
}

void whi_prelude_write(const whi_unit_plan *plan, whi_cuda_unit *unit)
{
    supply_ours(plan->for_nvcc, unit);
    if (!plan->for_nvcc) {
        if (plan->trusts_scan)
            lighten_curand(plan->sources, unit);
        /* int64_t is `long` on Linux, but under NVRTC the toolkit's headers say `long long`. */
        whi_text_add(&unit->main,
                     may_include_toolkit(plan->sources)
                         ? "#define __WHERRY_INT64 long long\n#define __WHERRY_TOOLKIT\n"
                         : "#define __WHERRY_INT64 long\n");
        whi_text_add(&unit->main, "#include <wherry_implicit.h>\n");
    }
    write_implicits(plan, &unit->main);
    whi_removed_names_define(plan->sources, &unit->main);
    if (plan->trusts_scan || plan->probes)
        whi_text_add(&unit->main, "#include <wherry_descriptor.h>\n");
}

bool whi_prelude_reads_macro(const char *macro_option)
{
    const char *name = macro_option + strlen("-D");
    return *name == '_' || after(name, "NDEBUG") || after(name, "CUDA_");
}

void whi_prelude_write_macros(const whi_options *options, whi_text *text)
{
    whi_text_add(text, "#line 1 \"the -D options\"\n");
    for (size_t i = 0; i < options->macros.count; i++) {
        const char *option = options->macros.at[i], *name = option + strlen("-D");
        if (whi_prelude_reads_macro(option))
            continue;
        whi_text_printf(text, "#undef %.*s\n", (int)strcspn(name, "(="), name);
        size_t size = strcspn(name, "=");
        if (after(option, "-D"))
            whi_text_printf(text, "#define %.*s %s\n\n", (int)size, name,
                            name[size] ? name + size + 1 : "1");
    }
}
