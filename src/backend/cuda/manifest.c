#include "backend/cuda/manifest.h"

#include "base/elf.h"
#include "base/scan.h"
#include "source/symbol.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PARAMETERS = 32768 };

static const char notes_heading[] = "\n// Notes for Wherry, format 1\n";

wh_status whi_manifest_add_kernel(whi_manifest *manifest, const char *symbol, size_t symbol_size,
                                  whi_signature **signature)
{
    size_t count = manifest->kernels.count;
    whi_signature *all = realloc(manifest->signatures, (count + 1) * sizeof *all);
    if (!all)
        return whi_out_of_memory();
    manifest->signatures = all;
    all[count] = (whi_signature){0};
    *signature = &all[count];
    whi_words_printf(&manifest->kernels, "%.*s", (int)symbol_size, symbol);
    return whi_words_check(&manifest->kernels);
}

/* Leaves out the compiler's own, such as the texts of printf. */
void whi_manifest_add_global(whi_manifest *manifest, const char *symbol, size_t symbol_size)
{
    if (symbol_size && !strchr("$.", *symbol) &&
        !whi_bytes_start_with(symbol, symbol_size, "__unnamed_") &&
        !whi_bytes_start_with(symbol, symbol_size, "__cudart_"))
        whi_words_printf(&manifest->globals, "%.*s", (int)symbol_size, symbol);
}

void whi_manifest_add_import(whi_manifest *manifest, const char *symbol, size_t symbol_size)
{
    manifest->needs_device_runtime |= whi_bytes_start_with(symbol, symbol_size, "cuda") ||
                                      whi_bytes_start_with(symbol, symbol_size, "__cudaCDP");
    manifest->calls_printf |= whi_bytes_start_with(symbol, symbol_size, "vprintf");
}

wh_status whi_signature_put(whi_signature *signature, uint32_t index, wh_param param)
{
    if (index >= MOST_PARAMETERS)
        return whi_fail(WH_ERROR_VALUE, "a kernel has more than %d parameters", MOST_PARAMETERS);
    if (index >= signature->count) {
        wh_param *params = realloc(signature->params, (index + 1) * sizeof *params);
        if (!params)
            return whi_out_of_memory();
        memset(params + signature->count, 0, (index + 1 - signature->count) * sizeof *params);
        signature->params = params;
        signature->count = index + 1;
    }
    signature->params[index] = param;
    return WH_OK;
}

static wh_param_kind kind_of(char letter)
{
    static const char letters[] = {
        [WH_PARAM_POINTER] = 'p', [WH_PARAM_SIGNED] = 'i', [WH_PARAM_UNSIGNED] = 'u',
        [WH_PARAM_BOOL] = 'b',    [WH_PARAM_FLOAT] = 'f',  [WH_PARAM_STRUCT] = 's'};
    const char *found = memchr(letters, letter, sizeof letters);
    return found ? (wh_param_kind)(found - letters) : WH_PARAM_UNKNOWN;
}

wh_status whi_signature_describe(whi_signature *signature, const char *description)
{
    uint32_t count = signature->count;
    if (signature->description || strcspn(description, " ") != count || !description[count])
        return WH_OK;
    signature->description = strdup(description);
    signature->names = strdup(description + count + 1);
    if (!signature->description || !signature->names)
        return whi_out_of_memory();

    uint32_t name_count = 1;
    for (const char *at = signature->names; *at; at++)
        name_count += *at == ',';
    char *rest = name_count == count ? signature->names : NULL;
    for (uint32_t i = 0; i < count; i++) {
        const char *name = strsep(&rest, ",");
        signature->params[i].name = name && *name ? name : NULL;
        signature->params[i].kind = kind_of(description[i]);
    }
    return WH_OK;
}

whi_signature *whi_manifest_signature(const whi_manifest *manifest, const char *symbol)
{
    for (size_t i = 0; i < manifest->kernels.count; i++)
        if (strcmp(manifest->kernels.at[i], symbol) == 0)
            return &manifest->signatures[i];
    return NULL;
}

wh_status whi_manifest_find_kernel(const whi_manifest *manifest, const char *name, size_t *index)
{
    for (size_t i = 0; i < manifest->instance_symbols.count; i++)
        if (strcmp(manifest->instances.at[i], name) == 0)
            return whi_symbol_find(&manifest->kernels, manifest->instance_symbols.at[i], "kernel",
                                   index);
    return whi_symbol_find(&manifest->kernels, name, "kernel", index);
}

void whi_manifest_write_notes(const whi_manifest *manifest, whi_text *image)
{
    whi_text_add(image, notes_heading);
    for (size_t i = 0; i < manifest->kernels.count; i++)
        if (manifest->signatures[i].description)
            whi_text_printf(image, "// kernel %s %s\n", manifest->kernels.at[i],
                            manifest->signatures[i].description);
    for (size_t i = 0; i < manifest->instance_symbols.count; i++)
        if (!strchr(manifest->instances.at[i], '\n'))
            whi_text_printf(image, "// instance %s %s\n", manifest->instance_symbols.at[i],
                            manifest->instances.at[i]);
    for (size_t i = 0; i < manifest->libraries.count; i++)
        whi_text_printf(image, "// library %s\n", manifest->libraries.at[i]);
    for (size_t i = 0; i < manifest->library_dirs.count; i++)
        whi_text_printf(image, "// folder %s\n", manifest->library_dirs.at[i]);
}

/* A note is "// TOPIC DETAIL". */
static wh_status read_note(char *line, whi_manifest *manifest)
{
    (void)strsep(&line, " ");
    const char *topic = strsep(&line, " ");
    if (!line)
        return WH_OK;
    if (strcmp(topic, "library") == 0)
        whi_words_add(&manifest->libraries, line);
    if (strcmp(topic, "folder") == 0)
        whi_words_add(&manifest->library_dirs, line);

    const char *symbol = strsep(&line, " ");
    whi_signature *signature = line ? whi_manifest_signature(manifest, symbol) : NULL;
    if (signature && strcmp(topic, "instance") == 0) {
        whi_words_add(&manifest->instances, line);
        whi_words_add(&manifest->instance_symbols, symbol);
    }
    return signature && strcmp(topic, "kernel") == 0 ? whi_signature_describe(signature, line)
                                                     : WH_OK;
}

static wh_status read_notes(const char *notes, whi_manifest *manifest)
{
    whi_words lines = {0};
    whi_words_split(&lines, notes, "\r\n");
    wh_status status = whi_words_check(&lines);
    for (size_t i = 0; status == WH_OK && i < lines.count; i++)
        status = read_note(lines.at[i], manifest);
    whi_words_free(&lines);
    return status;
}

typedef struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t body_size;
} fatbin_header;

/* The driver is not told an image's size, so one that is cut short must not reach it. */
static wh_status read_code(const char *code, size_t size, whi_manifest *manifest)
{
    const uint32_t fatbin_magic = 0xBA55ED50;
    fatbin_header fatbin = {0};
    if (size >= sizeof fatbin)
        memcpy(&fatbin, code, sizeof fatbin);
    if (fatbin.magic == fatbin_magic) {
        manifest->format = WHI_CODE_FATBIN;
        if (fatbin.header_size > size || fatbin.body_size > size - fatbin.header_size)
            return whi_fail(WH_ERROR_VALUE, "the fatbin is cut short");
        return WH_OK;
    }
    if (whi_is_elf(code, size)) {
        manifest->format = WHI_CODE_CUBIN;
        return whi_cubin_read(code, size, manifest);
    }
    size = strnlen(code, size);
    if (!memmem(code, size, ".version", strlen(".version")))
        return whi_fail(WH_ERROR_VALUE, "the image is not PTX, a cubin or a fatbin");
    return whi_ptx_read(code, size, manifest);
}

#define EVERY_LIST(manifest)                                                                       \
    {                                                                                              \
        &(manifest)->kernels, &(manifest)->globals, &(manifest)->instances,                        \
            &(manifest)->instance_symbols, &(manifest)->libraries, &(manifest)->library_dirs       \
    }

wh_status whi_manifest_read(const void *image, size_t size, whi_manifest *manifest)
{
    const char *code = image, *notes = memmem(code, size, notes_heading, strlen(notes_heading));
    *manifest = (whi_manifest){.code_size = notes ? (size_t)(notes - code) : size};
    WHI_TRY(read_code(code, manifest->code_size, manifest));
    WHI_TRY(read_notes(notes, manifest));
    const whi_words *lists[] = EVERY_LIST(manifest);
    for (size_t i = 0; i < sizeof lists / sizeof(whi_words *); i++)
        WHI_TRY(whi_words_check(lists[i]));
    return WH_OK;
}

void whi_manifest_free(whi_manifest *manifest)
{
    for (size_t i = 0; i < manifest->kernels.count; i++) {
        free(manifest->signatures[i].params);
        free(manifest->signatures[i].description);
        free(manifest->signatures[i].names);
    }
    free(manifest->signatures);
    whi_words *lists[] = EVERY_LIST(manifest);
    for (size_t i = 0; i < sizeof lists / sizeof(whi_words *); i++)
        whi_words_free(lists[i]);
    *manifest = (whi_manifest){0};
}
