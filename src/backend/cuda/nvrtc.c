#include "backend/cuda/nvrtc_api.h"
#include "backend/cuda/tool.h"
#include "base/library.h"
#include "base/util.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct program_object *program;

#define MEMBER(result, name, parameters) __typeof__(result parameters) *(name);
typedef struct nvrtc {
    WHI_NVRTC_FUNCTIONS(MEMBER, int, program)
    int version;        /* 1209 for 12.9; 0 until the library is loaded */
    int *architectures; /* ascending, and ended by a 0 */
} nvrtc;

static wh_status check(const nvrtc *api, int result)
{
    if (result == WHI_NVRTC_SUCCESS)
        return WH_OK;
    return whi_fail(result == WHI_NVRTC_ERROR_OUT_OF_MEMORY ? WH_ERROR_MEMORY : WH_ERROR_SYSTEM,
                    "NVRTC failed: %s", api->nvrtcGetErrorString(result));
}

static wh_status read_architectures(nvrtc *api)
{
    int count = 0;
    WHI_TRY(check(api, api->nvrtcGetNumSupportedArchs(&count)));
    int *ascending = calloc((size_t)count + 1, sizeof *ascending);
    if (!ascending)
        return whi_out_of_memory();
    wh_status status = check(api, api->nvrtcGetSupportedArchs(ascending));
    free(api->architectures);
    api->architectures = ascending;
    return status;
}

/* NVRTC opens this by its bare name, which the loader finds only if it is loaded or on its path. */
static void load_builtins(const whi_toolkit *toolkit, int major, int minor)
{
    whi_path folder = toolkit->nvrtc, path;
    whi_path_to_parent(&folder);
    void *library = NULL;
    if (whi_path_set(&path, "%s/libnvrtc-builtins.so.%d.%d", folder.text, major, minor) != WH_OK ||
        whi_library_open(path.text, &library) != WH_OK)
        return; /* If it is nowhere else either, NVRTC says so in its log. */
}

static wh_status load(const whi_toolkit *toolkit, nvrtc *api)
{
#define SYMBOL(result, name, parameters) {#name, offsetof(nvrtc, name)},
    static const whi_symbol symbols[] = {WHI_NVRTC_FUNCTIONS(SYMBOL, int, program)};
    void *library = NULL;
    int major = 0, minor = 0;
    WHI_TRY(whi_library_open(toolkit->nvrtc.text, &library));
    WHI_TRY(whi_library_bind(library, toolkit->nvrtc.text, symbols, WHI_COUNT(symbols), api));
    WHI_TRY(check(api, api->nvrtcVersion(&major, &minor)));
    WHI_TRY(read_architectures(api));
    load_builtins(toolkit, major, minor);
    api->version = 100 * major + minor;
    return WH_OK;
}

static wh_status get_api(const whi_toolkit *toolkit, const nvrtc **api)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static nvrtc of_cuda_12, of_cuda_13;
    nvrtc *slot = toolkit->major == 12 ? &of_cuda_12 : &of_cuda_13;
    pthread_mutex_lock(&lock);
    wh_status status = slot->version ? WH_OK : load(toolkit, slot);
    pthread_mutex_unlock(&lock);
    *api = slot;
    return status;
}

/* For a GPU that NVRTC does not know, the driver compiles the newest PTX that suits it. NVRTC's
 * list has gaps: 12.8 knows sm_120, but not sm_103. */
static wh_status add_architecture(const nvrtc *api, const whi_tool_input *input, whi_words *words)
{
    long number = strtol(input->architecture, NULL, 10);
    int nearest = 0;
    for (const int *known = api->architectures; *known && *known <= number; known++)
        nearest = *known;
    if (!nearest)
        return whi_fail(WH_ERROR_UNSUPPORTED,
                        "NVRTC %d.%d compiles for sm_%d and later, but not for sm_%s. CUDA 12 goes "
                        "back to sm_50: install it, or run `pip install \"wherry[cuda12]\"`",
                        api->version / 100, api->version % 100, api->architectures[0],
                        input->architecture);
    if (number != nearest)
        whi_words_printf(words, "--gpu-architecture=compute_%d", nearest);
    else
        whi_words_printf(words, "--gpu-architecture=%s_%s", input->stops_at_ptx ? "compute" : "sm",
                         input->architecture);
    return WH_OK;
}

static wh_status list_options(const nvrtc *api, const whi_tool_input *input, whi_words *words)
{
    enum { FIRST_WITH_MINIMAL = 1204, FIRST_WITH_OWN_CACHE = 1209 };
    WHI_TRY(add_architecture(api, input, words));
    whi_tool_add_options(input->options, words);
    whi_words_add_all(words, "-I", &input->toolkit->include_dirs);
    whi_words_add(words, "--device-as-default-execution-space");
    whi_words_add(words, "--device-int128");
    if (input->is_minimal && api->version >= FIRST_WITH_MINIMAL)
        whi_words_add(words, "--minimal");
    /* That cache would start the driver, and store a second copy of everything. */
    if (api->version >= FIRST_WITH_OWN_CACHE)
        whi_words_add(words, "--no-cache");
    return whi_words_check(words);
}

static wh_status fetch(const nvrtc *api, program handle, int (*get_size)(program, size_t *),
                       int (*get)(program, char *), whi_text *text)
{
    size_t size = 0;
    WHI_TRY(check(api, get_size(handle, &size)));
    char *room = whi_text_extend(text, size);
    if (!room)
        return whi_out_of_memory();
    return size ? check(api, get(handle, room)) : WH_OK;
}

static wh_status collect(const nvrtc *api, program handle, const whi_tool_input *input,
                         whi_tool_output *output)
{
    WHI_TRY(fetch(api, handle, api->nvrtcGetPTXSize, api->nvrtcGetPTX, &output->ptx));
    whi_text_truncate(&output->ptx, strlen(output->ptx.data));
    WHI_TRY(fetch(api, handle, api->nvrtcGetCUBINSize, api->nvrtcGetCUBIN, &output->cubin));
    for (const char *const *instance = input->instances; *instance; instance++) {
        const char *symbol = NULL;
        WHI_TRY(check(api, api->nvrtcGetLoweredName(handle, *instance, &symbol)));
        whi_words_add(&output->instance_symbols, symbol);
    }
    return whi_words_check(&output->instance_symbols);
}

static wh_status compile(const nvrtc *api, program handle, const whi_words *options,
                         const whi_tool_input *input, whi_tool_output *output)
{
    for (const char *const *instance = input->instances; *instance; instance++)
        WHI_TRY(check(api, api->nvrtcAddNameExpression(handle, *instance)));
    int result = api->nvrtcCompileProgram(handle, (int)options->count, whi_words_list(options));
    WHI_TRY(fetch(api, handle, api->nvrtcGetProgramLogSize, api->nvrtcGetProgramLog, &output->log));
    whi_text_truncate(&output->log, strlen(output->log.data));

    if (result == WHI_NVRTC_ERROR_COMPILATION)
        return whi_fail(WH_ERROR_COMPILE, "NVRTC cannot compile the source");
    if (result == WHI_NVRTC_ERROR_INVALID_OPTION)
        return whi_fail(WH_ERROR_VALUE, "%s", output->log.data);
    wh_status status = check(api, result);
    if (status != WH_OK)
        return whi_fail(status, "%s\n%s", wh_error_message(), output->log.data);
    return collect(api, handle, input, output);
}

wh_status whi_nvrtc_run(const whi_tool_input *input, whi_tool_output *output)
{
    const nvrtc *api = NULL;
    WHI_TRY(get_api(input->toolkit, &api));
    const whi_cuda_unit *unit = input->unit;
    program handle = NULL;
    WHI_TRY(check(api, api->nvrtcCreateProgram(&handle, unit->main.data, WHI_UNIT_MAIN,
                                               (int)unit->names.count, whi_words_list(&unit->texts),
                                               whi_words_list(&unit->names))));
    whi_words options = {0};
    wh_status status = list_options(api, input, &options);
    if (status == WH_OK)
        status = compile(api, handle, &options, input, output);
    whi_words_free(&options);
    api->nvrtcDestroyProgram(&handle);
    return status;
}
