/* wh_binary: chooses the compiler, and keeps the disk cache in front of it. */
#include "base/scan.h"
#include "base/util.h"
#include "core/cache.h"
#include "core/cache_key.h"
#include "core/context.h"
#include "core/module.h"
#include "source/token.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct wh_binary {
    atomic_size_t references;
    whi_text image, log;
    bool was_cached;
};

static bool is_cuda_target(const char *target)
{
    if (strncmp(target, "sm_", 3) != 0)
        return false;
    size_t digits = strspn(target + 3, "0123456789");
    const char *rest = target + 3 + digits;
    return (digits == 2 || digits == 3) && (!*rest || !strcmp(rest, "a") || !strcmp(rest, "f"));
}

static wh_status choose_compiler(const whi_compile_job *job, const whi_compiler **compiler)
{
    if (job->context && strcmp(job->target, "opencl") == 0) {
        *compiler = &whi_cl_compiler;
        return WH_OK;
    }
    if (is_cuda_target(job->target)) {
        *compiler = &whi_cuda_compiler;
        return WH_OK;
    }
    if (strcmp(job->target, "cpu") != 0)
        return whi_fail(
            WH_ERROR_VALUE,
            "the target \"%s\" is not \"cpu\", \"opencl\" or an architecture like \"sm_90\"",
            job->target);
    if (job->options.flags & WH_COMPILE_TO_PTX)
        return whi_fail(WH_ERROR_UNSUPPORTED, "PTX needs a CUDA target, and this one is \"cpu\"");
    *compiler = &whi_cpu_compiler;
    return WH_OK;
}

static wh_status read_options(const wh_compile_options *given, const char *default_name,
                              wh_compile_options *options)
{
    static const char *const none[] = {NULL};
    const unsigned known_flags = WH_COMPILE_EXTERN_C | WH_COMPILE_NO_CACHE | WH_COMPILE_TO_PTX;
    WHI_TRY(WHI_READ_OPTIONS(wh_compile_options, options, given));
    if (options->flags & ~known_flags)
        return whi_fail(WH_ERROR_VALUE, "wh_compile_options.flags has the unknown bits %#x",
                        options->flags & ~known_flags);
    options->name = options->name && *options->name ? options->name : default_name;
    options->options = options->options ? options->options : none;
    options->include_dirs = options->include_dirs ? options->include_dirs : none;
    options->instances = options->instances ? options->instances : none;
    return WH_OK;
}

static wh_status check_texts(const wh_binary *binary)
{
    WHI_TRY(whi_text_check(&binary->image));
    return whi_text_check(&binary->log);
}

static wh_status compile(const whi_compiler *compiler, const whi_compile_job *job,
                         wh_binary *binary)
{
    WHI_TRY(compiler->compile(job, &binary->image, &binary->log));
    return check_texts(binary);
}

/* A header that was saved during the compile leaves it unknown which version was read. */
static bool key_still_holds(const whi_compiler *compiler, const whi_compile_job *job,
                            const whi_text *key)
{
    whi_text now = {0};
    bool holds = whi_cache_key(compiler, job, &now) == WH_OK && now.size == key->size &&
                 memcmp(now.data, key->data, key->size) == 0;
    whi_text_free(&now);
    return holds;
}

static wh_status fetch_or_compile(const whi_compiler *compiler, const whi_compile_job *job,
                                  whi_text *key, wh_binary *binary)
{
    if (job->options.flags & WH_COMPILE_NO_CACHE)
        return compile(compiler, job, binary);
    whi_cache cache;
    WHI_TRY(whi_cache_open(job->options.cache_dir, &cache));
    WHI_TRY(whi_cache_key(compiler, job, key));
    binary->was_cached = key->size && whi_cache_load(&cache, key, &binary->image, &binary->log);
    if (binary->was_cached)
        return check_texts(binary);
    WHI_TRY(compile(compiler, job, binary));
    if (key->size && key_still_holds(compiler, job, key))
        whi_cache_store(&cache, key, &binary->image, &binary->log);
    return WH_OK;
}

wh_status whi_compile(const char *target, void *context, const char *source,
                      const wh_compile_options *options, wh_binary **binary, void **module)
{
    WHI_REQUIRE(source);
    WHI_TRY(whi_source_check_size(strlen(source)));
    WHI_TRY(whi_observers_start());
    whi_compile_job job = {target, .context = context, .module = module};
    const whi_compiler *compiler = NULL;
    WHI_TRY(read_options(options, strcmp(target, "opencl") == 0 ? "kernel.cl" : "kernel.cu",
                         &job.options));
    WHI_TRY(choose_compiler(&job, &compiler));

    wh_binary *made = calloc(1, sizeof *made);
    if (!made)
        return whi_out_of_memory();
    atomic_init(&made->references, 1);
    whi_text text = {0}, key = {0};
    whi_text_add(&text, source);
    whi_source_mend_line_ends(&text);
    job.source = text.data;
    wh_status status = text.failed ? whi_out_of_memory()
                                   : WHI_ACT(fetch_or_compile(compiler, &job, &key, made),
                                             WHI_ACT_COMPILE, .name = job.options.name, .job = &job,
                                             .was_cached = &made->was_cached);
    whi_text_free(&key);
    whi_text_free(&text);
    if (status == WH_OK)
        *binary = made;
    else
        wh_binary_release(made);
    return status;
}

/* An OpenCL compiler comes with its device. */
static wh_status compile_on_device(const char *id, const char *source,
                                   const wh_compile_options *options, wh_binary **binary)
{
    wh_context *context = NULL;
    WHI_TRY(wh_context_open(id, &context));
    wh_status status = whi_compile("opencl", context->native, source, options, binary, NULL);
    wh_context_release(context);
    return status;
}

wh_status wh_binary_compile(const char *target, const char *source,
                            const wh_compile_options *options, wh_binary **binary)
{
    WHI_REQUIRE(binary);
    *binary = NULL;
    WHI_REQUIRE(target);
    if (whi_starts_with(target, "opencl"))
        return compile_on_device(target, source, options, binary);
    return whi_compile(target, NULL, source, options, binary, NULL);
}

wh_binary *wh_binary_retain(wh_binary *binary)
{
    if (binary)
        atomic_fetch_add_explicit(&binary->references, 1, memory_order_relaxed);
    return binary;
}

void wh_binary_release(wh_binary *binary)
{
    if (!binary || atomic_fetch_sub_explicit(&binary->references, 1, memory_order_acq_rel) != 1)
        return;
    whi_text_free(&binary->image);
    whi_text_free(&binary->log);
    free(binary);
}

const void *wh_binary_data(const wh_binary *binary)
{
    return binary ? whi_text_string(&binary->image) : NULL;
}

size_t wh_binary_size(const wh_binary *binary)
{
    return binary ? binary->image.size : 0;
}

const char *wh_binary_log(const wh_binary *binary)
{
    return binary ? whi_text_string(&binary->log) : "";
}

bool wh_binary_was_cached(const wh_binary *binary)
{
    return binary && binary->was_cached;
}
