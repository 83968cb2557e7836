/* CUDA C to a shared library: preprocess, translate to C++, compile and link. */
#include "backend/compiler.h"

#include "backend/cpu/exec/binary.h"
#include "backend/cpu/exec/preprocess.h"
#include "backend/cpu/kernel.h"
#include "backend/cpu/watch/instrument.h"
#include "backend/watch.h"
#include "base/hash.h"
#include "base/scan.h"
#include "source/cpu/translate.h"
#include "source/token.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool whi_cpu_instruments;

static wh_status identify(const whi_compile_job *job, whi_text *identity)
{
    (void)job;
    whi_toolchain tools;
    WHI_TRY(whi_toolchain_find(&tools));
    struct stat file = {0};
    (void)stat(tools.compiler.text, &file);
    whi_text_printf(identity, "%s %lld %lld %llx %d %d %d", tools.compiler.text,
                    (long long)file.st_size, (long long)file.st_mtime,
                    (unsigned long long)whi_cpu_machine(), tools.rewrites, tools.portable_fibers,
                    whi_cpu_instruments);
    return whi_text_check(identity);
}

static void quote_line(const char *source, unsigned long number, whi_text *log)
{
    source = whi_source_line_start(source, number);
    int size = source ? (int)strcspn(source, "\r\n") : 0;
    if (size)
        whi_text_printf(log, "    %.*s\n", size < 200 ? size : 200, source);
}

static const char *find_in(const char *line, const char *end, const char *part)
{
    return memmem(line, (size_t)(end - line), part, strlen(part));
}

/* About Wherry's own files. After an error clang tries to remove its product, which is in memory.
 */
static bool is_noise(const char *line, const char *end)
{
    return find_in(line, end, "/source/unit.cu") || find_in(line, end, "/unit.o: ") ||
           find_in(line, end, "error: unable to remove file");
}

/* The compiler saw a translation, so the lines that its messages name are quoted from here. */
static void take_messages(whi_build *build, const whi_compile_job *job, whi_text *log)
{
    const char *name = job->options.name, *folder = build->folder.text;
    for (const char *line = whi_text_string(&build->messages), *end; *line;
         line = end + (*end != 0)) {
        end = strchrnul(line, '\n');
        const char *undefined = find_in(line, end, "undefined reference");
        line = undefined ? undefined : line;
        if (is_noise(line, end))
            continue;
        const char *own = find_in(line, end, folder);
        const char *rest = own ? own + strlen(folder) : line;
        whi_text_printf(log, "%.*s%s%.*s\n", (int)(own ? own - line : 0), line,
                        own ? "<wherry>" : "", (int)(end - rest), rest);
        if (whi_starts_with(line, name) && line[strlen(name)] == ':')
            quote_line(job->source, strtoul(line + strlen(name) + 1, NULL, 10) ?: ULONG_MAX, log);
    }
    whi_text_truncate(&build->messages, 0);
}

static wh_status compile_translation(whi_build *build, whi_text *source,
                                     whi_translation *translation, whi_text *object)
{
    whi_text translated = {0};
    wh_status status = whi_translate(source, translation, &translated);
    if (status == WH_OK)
        status = whi_build_compile(build, &translated, object);
    whi_text_free(&translated);
    return status;
}

static wh_status make_object(whi_build *build, const whi_compile_job *job, whi_text *object,
                             whi_text *log)
{
    whi_text source = {0};
    whi_translation translation = {build->folder.text, job->options.instances,
                                   build->tools.rewrites, build->is_watched};
    whi_build_start_early(build);
    wh_status status = whi_cpu_preprocess(build, job, &source);
    take_messages(build, job, log);
    if (status == WH_OK)
        status = compile_translation(build, &source, &translation, object);
    if (status == WH_ERROR_COMPILE && translation.rewritten) {
        translation.may_rewrite = false;
        status = compile_translation(build, &source, &translation, object);
    }
    whi_build_stop(build);
    take_messages(build, job, log);
    whi_text_free(&source);
    return status;
}

/* Appends the source, for reports to quote, and the library. */
static wh_status link_watched(whi_build *build, const whi_compile_job *job, whi_text *object,
                              whi_cpu_binary *header, whi_text *image)
{
    size_t start = image->size;
    whi_text_append(image, job->options.name, strlen(job->options.name) + 1);
    whi_text_append(image, job->source, strlen(job->source) + 1);
    header->source_bytes = image->size - start;
    start = image->size;

    WHI_TRY(whi_instrument_object(object));
    WHI_TRY(whi_build_link(build, object, image));
    return whi_instrument_library(image->data + start, image->size - start);
}

static wh_status make_image(whi_build *build, const whi_compile_job *job, whi_text *object,
                            whi_text *image)
{
    const whi_options *options = &build->options;
    whi_cpu_binary header = {WHI_CPU_BINARY_MAGIC, whi_cpu_machine()};
    header.flushes_denormals = options->flush_to_zero == WHI_ON ||
                               (options->fast_math && options->flush_to_zero == WHI_UNSET);
    size_t start = image->size, contents = start + sizeof header;
    whi_text_append(image, &header, sizeof header);

    whi_elf elf;
    WHI_TRY(whi_elf_open(object->data, object->size, &elf));
    WHI_TRY(whi_cpu_measure_shared(&elf, image));
    header.kernel_count = (uint32_t)((image->size - contents) / sizeof(uint32_t));
    for (uint32_t i = 0, bytes; i < header.kernel_count; i++) {
        memcpy(&bytes, image->data + contents + i * sizeof bytes, sizeof bytes);
        if (bytes > WHI_CPU_SHARED_BYTES)
            return whi_fail(
                WH_ERROR_COMPILE,
                "a kernel uses too much static shared memory: %u bytes, where the limit is %d",
                bytes, WHI_CPU_SHARED_BYTES);
    }
    WHI_TRY(build->is_watched ? link_watched(build, job, object, &header, image)
                              : whi_build_link(build, object, image));
    header.checksum = whi_hash(image->data + contents, image->size - contents, 0);
    memcpy(image->data + start, &header, sizeof header);
    return WH_OK;
}

static wh_status build_in_folder(whi_build *build, const whi_compile_job *job, whi_text *image,
                                 whi_text *log)
{
    whi_text object = {0};
    wh_status status = make_object(build, job, &object, log);
    if (status == WH_OK)
        status = make_image(build, job, &object, image);
    take_messages(build, job, log);
    whi_text_free(&object);
    if (status == WH_ERROR_COMPILE)
        return whi_fail(status, "%s does not compile for the cpu device (%s)\n%s",
                        job->options.name, wh_error_message(), whi_text_string(log));
    return status == WH_OK ? whi_text_check(log) : status;
}

static wh_status compile_as(bool is_watched, const whi_compile_job *job, whi_text *image,
                            whi_text *log)
{
    whi_build build = {.is_watched = is_watched};
    WHI_TRY(whi_toolchain_find(&build.tools));
    wh_status status = whi_options_parse(&job->options, &build.options);
    if (status == WH_OK)
        status = whi_folder_make_temporary(&build.folder);
    if (status == WH_OK) {
        status = build_in_folder(&build, job, image, log);
        whi_folder_remove(build.folder.text);
    }
    whi_options_free(&build.options);
    whi_text_free(&build.messages);
    return status;
}

/* Checking must not fail a call, so what cannot be instrumented is compiled plainly. Its launches
 * then tell the checker that they were not seen into. */
static wh_status compile(const whi_compile_job *job, whi_text *image, whi_text *log)
{
    size_t image_size = image->size, log_size = log->size;
    wh_status status = compile_as(whi_cpu_instruments, job, image, log);
    if (status != WH_ERROR_COMPILE || !whi_cpu_instruments)
        return status;
    whi_text_truncate(image, image_size);
    whi_text_truncate(log, log_size);
    return compile_as(false, job, image, log);
}

const whi_compiler whi_cpu_compiler = {identify, compile};
