#include "backend/cpu/exec/preprocess.h"

#include "base/scan.h"
#include "source/cpu/macros.h"
#include "source/includes.h"
#include "source/removed.h"
#include "source/texture.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define AFTER_PRELUDE "<options>"
#define AFTER_HEADING "<body>"

/* The start of a unit, as it last came out of the preprocessor. */
typedef struct opening {
    whi_text key, text;
    whi_text macros; /* their names, each between spaces */
    whi_path folder;
} opening;

/* Running the preprocessor is a third of a small kernel's compile time, and many sources have
 * little use for it after their #includes. */
static struct {
    pthread_mutex_t lock;
    opening prelude, heading; /* the second goes on to the end of a source's heading */
} kept = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* What the preprocessor reads: the prelude, `start`, and then `rest`. */
typedef struct parts {
    whi_text start, key;
    whi_text rest; /* of the source, from line number `line` on */
    unsigned line;
    bool is_bare; /* nothing in `start` matters */
} parts;

static void add_line_directive(whi_text *unit, const char *directive, unsigned line,
                               const char *name)
{
    whi_text_printf(unit, "%s %u \"", directive, line);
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

static bool is_wrapped(const whi_compile_job *job)
{
    return job->options.flags & WH_COMPILE_EXTERN_C;
}

static void spell_settings(const whi_build *build, whi_text *key)
{
    whi_text_printf(key, "%s %d %d %d %d\n", build->tools.compiler.text, build->options.standard,
                    build->options.fast_math, build->tools.portable_fibers, build->is_watched);
}

static wh_status split(const whi_build *build, const whi_compile_job *job, const whi_text *body,
                       const whi_text *extras, parts *unit)
{
    const whi_options *options = &build->options;
    size_t heading = whi_heading_size(body);
    unit->is_bare =
        !heading && !extras->size && !options->macros.count && !options->pre_includes.count;
    whi_text_add(&unit->start, whi_text_string(extras));
    add_macros(&unit->start, options);
    whi_text_add(&unit->start, is_wrapped(job) ? "extern \"C\" {\n" : "");
    add_line_directive(&unit->start, "#line", 1, job->options.name);
    whi_text_append(&unit->start, whi_text_string(body), heading);
    whi_text_add(&unit->rest, whi_text_string(body) + heading);
    unit->line = 1;
    for (size_t i = 0; i < heading; i++)
        unit->line += body->data[i] == '\n';

    spell_settings(build, &unit->key);
    for (size_t i = 0; !unit->is_bare && i < options->include_dirs.count; i++)
        whi_text_printf(&unit->key, "%s\n", options->include_dirs.at[i]);
    whi_text_add(&unit->key, unit->is_bare ? "" : whi_text_string(&unit->start));
    WHI_TRY(whi_text_check(&unit->start));
    WHI_TRY(whi_text_check(&unit->rest));
    return whi_text_check(&unit->key);
}

static void add_rest(whi_text *out, const char *directive, const whi_compile_job *job,
                     unsigned line, const whi_text *rest)
{
    add_line_directive(out, directive, line, job->options.name);
    whi_text_printf(out, "%s\n%s", whi_text_string(rest), is_wrapped(job) ? "\n}\n" : "");
}

static wh_status write_sources(const whi_build *build, const whi_compile_job *job,
                               const parts *unit)
{
    whi_path sources;
    WHI_TRY(whi_folder_unpack(build->folder.text, "cpu/"));
    WHI_TRY(whi_folder_unpack(build->folder.text, "common/"));
    WHI_TRY(whi_path_set(&sources, "%s/source", build->folder.text));
    WHI_TRY(whi_folder_make(sources.text));

    whi_text text = {0};
    whi_text_printf(&text,
                    "#include \"../prelude.h\"\n#line 1 \"" AFTER_PRELUDE "\"\n"
                    "%s#line 1 \"" AFTER_HEADING "\"\n",
                    unit->start.data);
    add_rest(&text, "#line", job, unit->line, &unit->rest);
    wh_status status = whi_build_write(build, "source/unit.cu", &text);
    whi_text_free(&text);
    return status;
}

static void keep_line(opening *into, const char *line, size_t size)
{
    if (!whi_starts_with(line, "#define ")) {
        whi_text_append(&into->text, line, size);
        return;
    }
    const char *name = line + strlen("#define "), *value = strchrnul(name, ' ');
    size_t name_size = strcspn(name, " (\n");
    bool is_itself = /* as the prelude has __global__ and its kin */
        strncmp(name, "__", 2) == 0 && strncmp(value + 1, name, name_size) == 0 &&
        strchr("(\n", value[1 + name_size]);
    if (!is_itself)
        whi_text_printf(&into->macros, " %.*s ", (int)name_size, name);
    whi_text_add(&into->text, "\n");
}

/* A marker with the flag 1 enters a file, and with a 3 a system's. Others may change at any time.
 */
static bool enters_users_file(const whi_build *build, const char *line, const char *end)
{
    const char *own_name = strrchr(build->folder.text, '/');
    return strncmp(line, "# ", 2) == 0 && end - line > 4 && strncmp(end - 4, "\" 1\n", 4) == 0 &&
           end[-5] != '>' && !memmem(line, (size_t)(end - line), own_name, strlen(own_name));
}

static void keep(opening *into, const whi_build *build, const char *preprocessed,
                 const char *marker, const whi_text *key)
{
    const char *end = strstr(preprocessed, marker);
    whi_text_free(&into->key);
    whi_text_free(&into->text);
    whi_text_free(&into->macros);
    for (const char *line = preprocessed, *next; end && line <= end; line = next) {
        next = strchr(line, '\n') + 1;
        if (enters_users_file(build, line, next))
            return;
        keep_line(into, line, (size_t)(next - line));
    }
    into->folder = build->folder;
    if (end && !key->failed && !into->text.failed && !into->macros.failed)
        whi_text_add(&into->key, key->data);
}

static void keep_openings(const whi_build *build, const parts *unit, const char *preprocessed)
{
    whi_text settings = {0};
    spell_settings(build, &settings);
    pthread_mutex_lock(&kept.lock);
    if (strcmp(whi_text_string(&kept.prelude.key), whi_text_string(&settings)) != 0)
        keep(&kept.prelude, build, preprocessed, "\n# 1 \"" AFTER_PRELUDE "\"", &settings);
    if (!unit->is_bare && !build->messages.size)
        keep(&kept.heading, build, preprocessed, "\n# 1 \"" AFTER_HEADING "\"", &unit->key);
    pthread_mutex_unlock(&kept.lock);
    whi_text_free(&settings);
}

static bool preprocess_alone(const whi_build *build, const whi_compile_job *job, const parts *unit,
                             whi_text *out)
{
    const opening *start = unit->is_bare ? &kept.prelude : &kept.heading;
    whi_text expanded = {0};
    pthread_mutex_lock(&kept.lock);
    bool fits = strcmp(whi_text_string(&start->key), unit->key.data) == 0 &&
                whi_expand_plain_macros(&unit->rest, whi_text_string(&start->macros), &expanded);
    if (fits) {
        const char *rest = start->text.data, *old_name = basename(start->folder.text);
        for (const char *at; (at = strstr(rest, old_name)); rest = at + strlen(old_name)) {
            whi_text_append(out, rest, (size_t)(at - rest));
            whi_text_add(out, basename(build->folder.text));
        }
        whi_text_add(out, rest);
        whi_text_add(out, unit->is_bare && is_wrapped(job) ? "extern \"C\" {\n" : "");
        add_rest(out, "#", job, unit->line, &expanded);
    }
    pthread_mutex_unlock(&kept.lock);
    whi_text_free(&expanded);
    return fits;
}

static wh_status preprocess_parts(whi_build *build, const whi_compile_job *job, const parts *unit,
                                  whi_text *out)
{
    if (preprocess_alone(build, job, unit, out))
        return whi_text_check(out);
    WHI_TRY(write_sources(build, job, unit));
    WHI_TRY(whi_build_preprocess(build, out));
    keep_openings(build, unit, whi_text_string(out));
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
    parts unit = {0};
    wh_status status = adapt_source(job->source, &build->options, &body, &extras);
    if (status == WH_OK)
        status = split(build, job, &body, &extras, &unit);
    if (status == WH_OK)
        status = preprocess_parts(build, job, &unit, out);
    whi_text_free(&unit.start);
    whi_text_free(&unit.key);
    whi_text_free(&unit.rest);
    whi_text_free(&body);
    whi_text_free(&extras);
    build->clang_version = version_in(out, "whi_clang_version =");
    build->gcc_version = version_in(out, "whi_gcc_version =");
    return status;
}
