#include "backend/cpu/exec/preprocess.h"

#include "source/cpu/macros.h"
#include "source/includes.h"
#include "source/removed.h"
#include "source/texture.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define AFTER_PRELUDE "<options>"

/* Running the preprocessor is a third of a small kernel's compile time, and many sources have
 * little use for it. So the prelude is kept as it last came out. */
static struct {
    pthread_mutex_t lock;
    whi_text settings, text;
    whi_text macros; /* their names, each between spaces */
    whi_path folder;
} kept = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void add_line_directive(whi_text *unit, const char *directive, const char *name)
{
    whi_text_printf(unit, "%s 1 \"", directive);
    for (; *name; name++)
        whi_text_printf(unit, strchr("\"\\\n\r", *name) ? "\\%03o" : "%c", *name);
    whi_text_add(unit, "\"\n");
}

/* They follow the prelude, so that -DN=16 cannot break it. */
static void add_macros(whi_text *unit, const whi_options *options)
{
    for (size_t i = 0; i < options->macros.count; i++) {
        const char *name = options->macros.at[i] + 2;
        int size = (int)strcspn(name, "=");
        whi_text_printf(unit, "#undef %.*s\n", (int)strcspn(name, "=("), name);
        if (name[-1] == 'D')
            whi_text_printf(unit, "#define %.*s %s\n", size, name,
                            name[size] ? name + size + 1 : "1");
    }
    whi_text_add(unit, "#include \"../assertion.h\"\n");
    for (size_t i = 0; i < options->pre_includes.count; i++)
        whi_text_printf(unit, "#include \"%s\"\n", options->pre_includes.at[i]);
}

/* `extras` gets the lines that this source needs after the prelude: for most, none. */
static wh_status adapt_source(const char *source, const whi_options *options, whi_text *body,
                              whi_text *extras)
{
    whi_sources sources;
    unsigned uses = 0;
    wh_status status = whi_sources_gather(source, options, &sources);
    for (uint32_t i = WHI_FILE_FIRST_HEADER; status == WH_OK && i < sources.count; i++)
        status = whi_texture_rewrite(whi_text_string(&sources.files[i]->text), NULL, &uses);
    if (status == WH_OK)
        whi_removed_names_define(&sources, extras);
    whi_sources_free(&sources);
    WHI_TRY(status);
    WHI_TRY(whi_texture_rewrite(source, body, &uses));
    whi_texture_prelude(uses, extras);
    return whi_text_check(extras);
}

static void add_source(whi_text *unit, const char *directive, const whi_compile_job *job,
                       const whi_text *body)
{
    bool is_wrapped = job->options.flags & WH_COMPILE_EXTERN_C;
    whi_text_add(unit, is_wrapped ? "extern \"C\" {\n" : "");
    add_line_directive(unit, directive, job->options.name);
    whi_text_printf(unit, "%s\n%s", whi_text_string(body), is_wrapped ? "\n}\n" : "");
}

static wh_status write_sources(const whi_build *build, const whi_compile_job *job,
                               const whi_text *body, const whi_text *extras)
{
    whi_path sources;
    WHI_TRY(whi_folder_unpack(build->folder.text, "cpu/"));
    WHI_TRY(whi_folder_unpack(build->folder.text, "common/"));
    WHI_TRY(whi_path_set(&sources, "%s/source", build->folder.text));
    WHI_TRY(whi_folder_make(sources.text));

    whi_text unit = {0};
    whi_text_add(&unit, "#include \"../prelude.h\"\n#line 1 \"" AFTER_PRELUDE "\"\n");
    whi_text_add(&unit, whi_text_string(extras));
    add_macros(&unit, &build->options);
    add_source(&unit, "#line", job, body);
    wh_status status = whi_build_write(build, "source/unit.cu", &unit);
    whi_text_free(&unit);
    return status;
}

static void spell_settings(const whi_build *build, whi_text *settings)
{
    whi_text_printf(settings, "%s %d %d %d %d", build->tools.compiler.text, build->options.standard,
                    build->options.fast_math, build->tools.portable_fibers, build->is_watched);
}

static void keep_line(const char *line, size_t size)
{
    if (strncmp(line, "#define ", strlen("#define ")) != 0) {
        whi_text_append(&kept.text, line, size);
        return;
    }
    const char *name = line + strlen("#define "), *value = strchrnul(name, ' ');
    size_t name_size = strcspn(name, " (\n");
    bool is_itself =
        strncmp(value + 1, name, name_size) == 0 && strchr("(\n", value[1 + name_size]);
    if (!is_itself)
        whi_text_printf(&kept.macros, " %.*s ", (int)name_size, name);
    whi_text_add(&kept.text, "\n");
}

static void keep_prelude(const whi_build *build, const char *preprocessed)
{
    const char *end = strstr(preprocessed, "\n# 1 \"" AFTER_PRELUDE "\"");
    pthread_mutex_lock(&kept.lock);
    whi_text_free(&kept.settings);
    whi_text_free(&kept.text);
    whi_text_free(&kept.macros);
    for (const char *line = preprocessed, *next; end && line <= end; line = next) {
        next = strchr(line, '\n') + 1;
        keep_line(line, (size_t)(next - line));
    }
    kept.folder = build->folder;
    if (end && !kept.text.failed && !kept.macros.failed)
        spell_settings(build, &kept.settings);
    pthread_mutex_unlock(&kept.lock);
}

static bool preprocess_alone(const whi_build *build, const whi_compile_job *job,
                             const whi_text *body, whi_text *out)
{
    whi_text settings = {0}, expanded = {0};
    spell_settings(build, &settings);
    pthread_mutex_lock(&kept.lock);
    bool fits = settings.size && strcmp(whi_text_string(&kept.settings), settings.data) == 0 &&
                whi_expand_plain_macros(body, whi_text_string(&kept.macros), &expanded);
    if (fits) {
        const char *rest = kept.text.data, *old_name = basename(kept.folder.text);
        for (const char *at; (at = strstr(rest, old_name)); rest = at + strlen(old_name)) {
            whi_text_append(out, rest, (size_t)(at - rest));
            whi_text_add(out, basename(build->folder.text));
        }
        whi_text_add(out, rest);
        add_source(out, "#", job, &expanded);
    }
    pthread_mutex_unlock(&kept.lock);
    whi_text_free(&settings);
    whi_text_free(&expanded);
    return fits;
}

static wh_status preprocess_body(whi_build *build, const whi_compile_job *job, const whi_text *body,
                                 const whi_text *extras, whi_text *out)
{
    const whi_options *options = &build->options;
    if (!extras->size && !options->macros.count && !options->pre_includes.count &&
        preprocess_alone(build, job, body, out))
        return whi_text_check(out);
    WHI_TRY(write_sources(build, job, body, extras));
    WHI_TRY(whi_build_preprocess(build, out));
    keep_prelude(build, whi_text_string(out));
    return WH_OK;
}

static long version_in(const whi_text *preprocessed, const char *label)
{
    const char *found = strstr(whi_text_string(preprocessed), label);
    return found ? strtol(found + strlen(label), NULL, 10) : 0;
}

wh_status whi_cpu_preprocess(whi_build *build, const whi_compile_job *job, whi_text *out)
{
    whi_text body = {0}, extras = {0};
    wh_status status = adapt_source(job->source, &build->options, &body, &extras);
    if (status == WH_OK)
        status = preprocess_body(build, job, &body, &extras, out);
    whi_text_free(&body);
    whi_text_free(&extras);
    build->clang_version = version_in(out, "whi_clang_version =");
    build->gcc_version = version_in(out, "whi_gcc_version =");
    return status;
}
