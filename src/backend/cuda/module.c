#include "backend/cuda/cuda.h"
#include "backend/cuda/manifest.h"
#include "backend/cuda/toolkit.h"
#include "base/util.h"
#include "source/symbol.h"

#include <stdlib.h>
#include <string.h>

typedef struct cuda_kernel {
    whi_cuda_object self;
    whi_signature signature; /* it owns the params, whose names are the manifest's */
    struct cuda_kernel *next;
} cuda_kernel;

typedef struct cuda_module {
    CUcontext context;
    CUmodule handle;
    whi_manifest manifest;
    cuda_kernel *kernels;
    bool may_print;
} cuda_module;

_Atomic unsigned whi_cuda_printing_modules;

/* The options that ask the driver for its error log. A linker keeps using them until it is gone. */
typedef struct jit_log {
    CUjit_option options[2];
    void *values[2];
    char text[8 << 10];
} jit_log;

static void start_log(jit_log *log)
{
    const uintptr_t room = sizeof log->text - 1;
    *log = (jit_log){{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES}, {log->text}};
    memcpy((void *)&log->values[1], &room, sizeof room);
}

static wh_status check_jit(CUresult result, const char *action, const jit_log *log)
{
    wh_status status = whi_cuda_check(result, action);
    if (status == WH_OK)
        return WH_OK;
    bool may_be_too_new = result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
                          result == CUDA_ERROR_INVALID_IMAGE ||
                          result == CUDA_ERROR_NO_BINARY_FOR_GPU;
    return whi_fail_native(
        *log->text ? WH_ERROR_COMPILE : status, (int)result, "%s%s%s%s", wh_error_message(),
        may_be_too_new ? ". The code must be for this GPU, and from a CUDA no newer than the driver"
                       : "",
        *log->text ? "\n" : "", log->text);
}

static wh_status load_code(cuda_module *loaded, const void *code)
{
    jit_log log;
    start_log(&log);
    return check_jit(
        whi_cu.module_load(&loaded->handle, code, WHI_COUNT(log.options), log.options, log.values),
        "load the module", &log);
}

/* A -l option may well name a library for the host. If device code needs it, the link says so. */
static wh_status list_libraries(const whi_manifest *manifest, whi_words *paths)
{
    bool has_runtime = false;
    for (size_t i = 0; i < manifest->libraries.count; i++)
        for (size_t j = 0; j < manifest->library_dirs.count; j++) {
            const char *name = manifest->libraries.at[i];
            bool is_runtime = strcmp(name, "cudadevrt") == 0;
            whi_path path;
            WHI_TRY(whi_path_set(&path, "%s/lib%s.a", manifest->library_dirs.at[j], name));
            if (!whi_file_exists(path.text) || (is_runtime && !manifest->needs_device_runtime))
                continue;
            whi_words_add(paths, path.text);
            has_runtime |= is_runtime;
            break;
        }
    if (manifest->needs_device_runtime && !has_runtime) {
        const whi_toolkit *toolkit = NULL;
        if (whi_toolkit_get(0, &toolkit) != WH_OK || !toolkit->device_runtime.text[0])
            return whi_fail(WH_ERROR_UNAVAILABLE,
                            "the module calls CUDA's device runtime, and libcudadevrt.a was not "
                            "found. Set CUDA_HOME, or compile with -LFOLDER -lcudadevrt");
        whi_words_add(paths, toolkit->device_runtime.text);
    }
    return whi_words_check(paths);
}

static wh_status link_and_load(cuda_module *loaded, const void *code, const whi_words *libraries)
{
    jit_log log;
    start_log(&log);
    CUlinkState linker = NULL;
    WHI_TRY(check_jit(whi_cu.link_create(WHI_COUNT(log.options), log.options, log.values, &linker),
                      "start the linker", &log));
    bool is_ptx = loaded->manifest.format == WHI_CODE_PTX;
    CUresult result = whi_cu.link_add_data(
        linker, is_ptx ? CU_JIT_INPUT_PTX : CU_JIT_INPUT_CUBIN, (void *)code,
        is_ptx ? strlen(code) + 1 : loaded->manifest.code_size, "module", 0, NULL, NULL);
    for (size_t i = 0; result == CUDA_SUCCESS && i < libraries->count; i++)
        result =
            whi_cu.link_add_file(linker, CU_JIT_INPUT_LIBRARY, libraries->at[i], 0, NULL, NULL);
    void *linked = NULL;
    size_t linked_size = 0;
    if (result == CUDA_SUCCESS)
        result = whi_cu.link_complete(linker, &linked, &linked_size);
    wh_status status = check_jit(result, "link the module", &log);
    if (status == WH_OK)
        status = load_code(loaded, linked);
    whi_cu.link_destroy(linker);
    return status;
}

/* Only the driver can see into a fatbin, and only a recent one lists what it finds there. */
static wh_status list_fatbin_kernels(cuda_module *loaded)
{
    unsigned count = 0;
    if (!whi_cu.module_function_count || !whi_cu.module_functions || !whi_cu.function_name ||
        whi_cu.module_function_count(&count, loaded->handle) != CUDA_SUCCESS || !count)
        return WH_OK;
    CUfunction *functions = calloc(count, sizeof(CUfunction));
    if (!functions)
        return whi_out_of_memory();
    wh_status status = whi_cuda_check(whi_cu.module_functions(functions, count, loaded->handle),
                                      "list the module's kernels");
    for (unsigned i = 0; status == WH_OK && i < count; i++) {
        const char *symbol = NULL;
        whi_signature *unknown = NULL;
        if (whi_cu.function_name(&symbol, functions[i]) == CUDA_SUCCESS && symbol)
            status = whi_manifest_add_kernel(&loaded->manifest, symbol, strlen(symbol), &unknown);
    }
    free((void *)functions);
    return status;
}

static wh_status load(cuda_module *loaded, const void *image, size_t size)
{
    const whi_manifest *manifest = &loaded->manifest;
    WHI_TRY(whi_manifest_read(image, size, &loaded->manifest));
    loaded->may_print =
        manifest->calls_printf || manifest->format == WHI_CODE_FATBIN || manifest->libraries.count;
    whi_cuda_printing_modules += loaded->may_print;
    if (manifest->format == WHI_CODE_FATBIN) {
        WHI_TRY(load_code(loaded, image));
        return list_fatbin_kernels(loaded);
    }
    if (!manifest->is_relocatable && !manifest->needs_device_runtime && !manifest->libraries.count)
        return load_code(loaded, image);

    whi_words libraries = {0};
    wh_status status = list_libraries(manifest, &libraries);
    if (status == WH_OK)
        status = link_and_load(loaded, image, &libraries);
    whi_words_free(&libraries);
    return status;
}

wh_status whi_cuda_module_load(void *context, const void *image, size_t size, void **module)
{
    cuda_module *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return whi_out_of_memory();
    loaded->context = whi_cuda_context_of(context);
    CUcontext displaced = whi_cuda_enter(loaded->context);
    wh_status status = load(loaded, image, size);
    whi_cuda_leave(displaced, CUDA_SUCCESS);
    if (status == WH_OK)
        *module = loaded;
    else
        whi_cuda_module_unload(loaded);
    return status;
}

void whi_cuda_module_unload(void *module)
{
    cuda_module *loaded = module;
    if (loaded->handle)
        WHI_CUDA_IN(loaded->context, whi_cu.module_unload(loaded->handle));
    for (cuda_kernel *found = loaded->kernels, *next; found; found = next) {
        next = found->next;
        free(found->signature.params);
        free(found);
    }
    whi_cuda_printing_modules -= loaded->may_print;
    whi_manifest_free(&loaded->manifest);
    free(loaded);
}

static wh_status ask_driver_for_layout(CUfunction function, whi_signature *signature)
{
    for (uint32_t i = 0; whi_cu.function_param; i++) {
        size_t offset = 0, size = 0;
        CUresult result = whi_cu.function_param(function, i, &offset, &size);
        signature->is_known = result == CUDA_ERROR_INVALID_VALUE; /* one past the last */
        if (result != CUDA_SUCCESS)
            break;
        WHI_TRY(whi_signature_put(signature, i,
                                  (wh_param){WH_PARAM_UNKNOWN, (uint32_t)size, (uint32_t)offset}));
    }
    return WH_OK;
}

/* A cubin states its offsets. Those worked out from PTX can be wrong for a parameter aligned to
 * more than 16 bytes, so there the driver's word is better. */
static wh_status settle_signature(const cuda_module *loaded, const whi_signature *stated,
                                  cuda_kernel *found)
{
    whi_signature *settled = &found->signature;
    bool is_stated = stated && stated->is_known;
    if (!is_stated || loaded->manifest.format != WHI_CODE_CUBIN)
        WHI_TRY(ask_driver_for_layout(found->self.handle, settled));
    if (!is_stated)
        return WH_OK;

    bool driver_agrees = settled->is_known && settled->count == stated->count;
    for (uint32_t i = 0; i < stated->count; i++) {
        wh_param param = stated->params[i];
        if (driver_agrees)
            param.offset = settled->params[i].offset;
        WHI_TRY(whi_signature_put(settled, i, param));
    }
    settled->count = stated->count;
    settled->is_known = true;
    return WH_OK;
}

static wh_status read_attribute(const cuda_kernel *found, CUfunction_attribute attribute,
                                uint32_t *value)
{
    int number = 0;
    WHI_TRY(whi_cuda_check(whi_cu.function_attribute(&number, attribute, found->self.handle),
                           "read the kernel's attributes"));
    *value = (uint32_t)number;
    return WH_OK;
}

/* With no list of a fatbin's symbols, the name has to be one. */
static bool lists_nothing(const cuda_module *loaded, const whi_words *symbols)
{
    return loaded->manifest.format == WHI_CODE_FATBIN && !symbols->count;
}

static wh_status check_found(CUresult result, const char *noun, const char *name)
{
    if (result == CUDA_ERROR_NOT_FOUND)
        return whi_fail_native(WH_ERROR_NOT_FOUND, (int)result, "the module has no %s named \"%s\"",
                               noun, name);
    return whi_cuda_check(result, "look in the module");
}

static wh_status find_kernel(const cuda_module *loaded, const char *name, cuda_kernel *found,
                             wh_kernel_info *info)
{
    const whi_manifest *manifest = &loaded->manifest;
    const whi_signature *stated = NULL;
    const char *symbol = name;
    if (!lists_nothing(loaded, &manifest->kernels)) {
        size_t index = 0;
        WHI_TRY(whi_manifest_find_kernel(manifest, name, &index));
        symbol = manifest->kernels.at[index];
        stated = &manifest->signatures[index];
    }
    CUfunction function = NULL;
    WHI_TRY(check_found(whi_cu.module_function(&function, loaded->handle, symbol), "kernel", name));
    found->self = (whi_cuda_object){loaded->context, function};

    WHI_TRY(read_attribute(found, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                           &info->max_threads_per_block));
    WHI_TRY(read_attribute(found, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &info->static_shared_bytes));
    WHI_TRY(read_attribute(found, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &info->local_bytes));
    WHI_TRY(read_attribute(found, CU_FUNC_ATTRIBUTE_NUM_REGS, &info->registers));
    WHI_TRY(settle_signature(loaded, stated, found));
    info->param_count = found->signature.is_known ? (int)found->signature.count : -1;
    info->params = found->signature.is_known ? found->signature.params : NULL;
    return WH_OK;
}

wh_status whi_cuda_module_kernel(void *module, const char *name, void **kernel,
                                 wh_kernel_info *info)
{
    cuda_module *loaded = module;
    cuda_kernel *found = calloc(1, sizeof *found);
    if (!found)
        return whi_out_of_memory();
    CUcontext displaced = whi_cuda_enter(loaded->context);
    wh_status status = find_kernel(loaded, name, found, info);
    whi_cuda_leave(displaced, CUDA_SUCCESS);
    if (status != WH_OK) {
        free(found->signature.params);
        free(found);
        return status;
    }
    found->next = loaded->kernels;
    *kernel = loaded->kernels = found;
    return WH_OK;
}

wh_status whi_cuda_module_global(void *module, const char *name, uint64_t *address, uint64_t *size)
{
    const cuda_module *loaded = module;
    const whi_words *globals = &loaded->manifest.globals;
    CUdeviceptr place = 0;
    size_t bytes = 0, index = 0;
    /* The driver also knows the variables of fatbins and of linked libraries. */
    CUresult result =
        WHI_CUDA_IN(loaded->context, whi_cu.module_global(&place, &bytes, loaded->handle, name));
    if (result == CUDA_ERROR_NOT_FOUND && !lists_nothing(loaded, globals)) {
        WHI_TRY(whi_symbol_find(globals, name, "variable", &index));
        result = WHI_CUDA_IN(loaded->context, whi_cu.module_global(&place, &bytes, loaded->handle,
                                                                   globals->at[index]));
    }
    WHI_TRY(check_found(result, "variable", name));
    *address = place;
    *size = bytes;
    return WH_OK;
}
