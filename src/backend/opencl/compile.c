/* OpenCL C goes to the context's own compiler; what comes back is packed for the disk cache. */
#include "backend/compiler.h"
#include "backend/opencl/opencl.h"
#include "base/hash.h"
#include "base/scan.h"
#include "base/util.h"
#include "source/includes.h"

#include <inttypes.h>

static const char building[] = "build the program";

/* Only the folders matter here. The driver judges the rest. */
static wh_status read_options(const wh_compile_options *given, whi_options *options)
{
    *options = (whi_options){0};
    for (const char *const *folder = given->include_dirs; *folder; folder++)
        whi_words_add(&options->include_dirs, *folder);
    for (const char *const *word = given->options; *word; word++)
        if (strncmp(*word, "-I", 2) == 0 && ((*word)[2] || word[1]))
            whi_words_add(&options->include_dirs, (*word)[2] ? *word + 2 : *++word);
    whi_words_add(&options->include_dirs, ".");
    return whi_words_check(&options->include_dirs);
}

static wh_status identify(const whi_compile_job *job, whi_text *identity)
{
    static const cl_uint keys[] = {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION,
                                   CL_DEVICE_EXTENSIONS};
    const whi_cl_context *context = job->context;
    WHI_TRY(whi_cl_check(
        WHI_CL_ASK_TEXT(platform_info, identity, context->platform, CL_PLATFORM_VERSION),
        building));
    for (cl_uint i = 0; i < context->device_count; i++) {
        for (size_t k = 0; k < WHI_COUNT(keys); k++) {
            WHI_TRY(whi_cl_check(
                WHI_CL_ASK_TEXT(device_info, identity, context->devices[i], keys[k]), building));
            whi_text_add(identity, "\n");
        }
    }
    return WH_OK;
}

/* In the form that whi_cl_build reads. */
static void add_quoted_folder(whi_text *line, const char *folder)
{
    whi_text_add(line, " -I \"");
    for (; *folder; folder++)
        whi_text_printf(line, strchr("\"\\", *folder) ? "\\%c" : "%c", *folder);
    whi_text_add(line, "\"");
}

static void add_word(whi_text *line, const char *prefix, const char *word)
{
    const char *folder = *prefix ? word : strncmp(word, "-I", 2) == 0 ? word + 2 : "";
    if (strpbrk(folder, " \t'\"\\") && *folder != '"') {
        add_quoted_folder(line, folder);
        return;
    }
    const char *quote = strchr(word, ' ') && !strchr(word, '"') ? "\"" : "";
    if (*quote && !*prefix && strncmp(word, "-D", 2) == 0)
        whi_text_printf(line, " %.2s \"%s\"", word, word + 2);
    else
        whi_text_printf(line, " %s%s%s%s", prefix, quote, word, quote);
}

static void join_options(const wh_compile_options *options, whi_text *line)
{
    whi_text_add(line, "");
    for (const char *const *folder = options->include_dirs; *folder; folder++)
        add_word(line, "-I ", *folder);
    for (const char *const *word = options->options; *word; word++)
        add_word(line, "", *word);
}

/* Some drivers keep a cache that does not notice an edited header, but does notice this. */
static wh_status stamp_headers(const whi_compile_job *job, whi_text *source)
{
    whi_options options;
    whi_sources sources = {0};
    wh_status status = read_options(&job->options, &options);
    if (status == WH_OK)
        status = whi_sources_gather(job->source, &options, &sources);
    uint64_t hash = 0;
    for (uint32_t i = WHI_FILE_FIRST_HEADER; i < sources.count; i++)
        hash = whi_hash(sources.files[i]->text.data, sources.files[i]->text.size, hash);
    /* A header that is named by a macro may have been edited too. */
    if (!sources.is_complete)
        hash = whi_now();
    if (hash)
        whi_text_printf(source, "\n\n#define WHERRY_HEADERS_%" PRIx64 "\n", hash);
    whi_sources_free(&sources);
    whi_options_free(&options);
    return status;
}

/* Asked to keep parameters, NVIDIA's compiler writes bad PTX for a kernel that has none. */
static wh_status build(const whi_cl_context *context, whi_cl_source *source, whi_text *log,
                       cl_program *program)
{
    source->keeps_arg_info = true;
    wh_status status = whi_cl_build_source(context, *source, log, program);
    if (status != WH_ERROR_COMPILE || !strstr(whi_text_string(log), "Parsing error near '}'"))
        return status;
    source->keeps_arg_info = false;
    whi_text_truncate(log, 0);
    return whi_cl_build_source(context, *source, log, program);
}

static wh_status compile_source(const whi_compile_job *job, whi_cl_source source, whi_text *image,
                                whi_text *log)
{
    cl_program program = NULL;
    WHI_TRY(build(job->context, &source, log, &program));
    whi_text signatures = {0};
    wh_status status = whi_cl_signatures_write(job->context, program, &source, &signatures);
    if (status == WH_OK && (!job->module || !(job->options.flags & WH_COMPILE_NO_CACHE)))
        status = whi_cl_binary_write(job->context, program, source, &signatures, image);
    if (status == WH_OK && job->module)
        status =
            whi_cl_module_wrap(job->context, program, whi_text_string(&signatures), job->module);
    whi_text_free(&signatures);
    whi_cl.program_release(program);
    return status;
}

static void name_source(const char *name, whi_text *source)
{
    whi_text_add(source, "#line 1 \"");
    for (const char *c = name; *c; c++)
        whi_text_printf(source, *c == '"' || *c == '\\' ? "\\%c" : "%c", *c == '\n' ? ' ' : *c);
    whi_text_add(source, "\"\n");
}

static wh_status compile(const whi_compile_job *job, whi_text *image, whi_text *log)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (job->options.flags & (WH_COMPILE_EXTERN_C | WH_COMPILE_TO_PTX) || *job->options.instances)
        return whi_fail(WH_ERROR_UNSUPPORTED, "OpenCL C has no extern \"C\", PTX or templates");
    whi_text source = {0}, line = {0};
    /* NVIDIA's messages ignore #line, and would count it. */
    if (!whi_cl_platform_is(job->context, "NVIDIA CUDA"))
        name_source(job->options.name, &source);
    bool has_mark = whi_starts_with(job->source, byte_order_mark);
    whi_text_printf(&source, "%s\n", job->source + (has_mark ? strlen(byte_order_mark) : 0));
    join_options(&job->options, &line);
    wh_status status = stamp_headers(job, &source);
    if (status == WH_OK)
        status = source.failed || line.failed
                     ? whi_out_of_memory()
                     : compile_source(job, (whi_cl_source){source.data, line.data}, image, log);
    whi_text_free(&source);
    whi_text_free(&line);
    return status;
}

const whi_compiler whi_cl_compiler = {identify, compile, read_options};
