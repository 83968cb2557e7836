#include "backend/cpu/exec/module.h"

#include "backend/cpu/exec/binary.h"
#include "backend/cpu/exec/fault.h"
#include "backend/cpu/exec/locals.h"
#include "backend/cpu/watch/instrument.h"
#include "backend/cpu/watch/layout.h"
#include "base/hash.h"
#include "base/util.h"
#include "source/symbol.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

_Static_assert((int)WHI_CPU_POINTER == WH_PARAM_POINTER && (int)WHI_CPU_STRUCT == WH_PARAM_STRUCT,
               "modules number the kinds of parameters as the library does");
_Static_assert((int)WHI_CPU_MOST_SHARED == WHI_CPU_SHARED_BYTES_OPT_IN &&
                   (int)WHI_CPU_MOST_THREADS == WHI_CPU_BLOCK_THREADS,
               "modules have room for the device's limits");

typedef struct cpu_module {
    void *library;
    uintptr_t base;
    whi_elf elf;
    whi_layout layout;
    uint32_t kernel_count;
    whi_cpu_kernel *kernels;
} cpu_module;

/* A new module may take an old one's addresses. The loader's own lock orders the two, but
 * ThreadSanitizer cannot see that one. */
static pthread_mutex_t loader_lock = PTHREAD_MUTEX_INITIALIZER;

static wh_status read_header(const char *image, size_t size, whi_cpu_binary *header)
{
    if (size < sizeof header->magic ||
        memcmp(image, WHI_CPU_BINARY_MAGIC, sizeof header->magic) != 0)
        return whi_fail(WH_ERROR_UNSUPPORTED,
                        "the cpu device cannot run PTX, cubins or fatbins: give it the CUDA C "
                        "source, or a binary compiled for the target \"cpu\"");
    if (size >= sizeof *header)
        memcpy(header, image, sizeof *header);
    if (size < sizeof *header ||
        (size - sizeof *header) / sizeof(uint32_t) < header->kernel_count ||
        size - sizeof *header - header->kernel_count * sizeof(uint32_t) < header->source_bytes ||
        header->checksum != whi_hash(image + sizeof *header, size - sizeof *header, 0))
        return whi_fail(WH_ERROR_VALUE, "the binary for the cpu device is damaged");
    if (header->machine != whi_cpu_machine())
        return whi_fail(WH_ERROR_UNSUPPORTED, "the binary was compiled for another kind of "
                                              "processor, or by another version of Wherry");
    return WH_OK;
}

/* dlopen gives one copy of the globals for each path, and descriptors are reused. So each load
 * spells the path in a way of its own, with a serial number's bits as "./" and "/". */
static void spell_unique_path(int file, whi_text *path)
{
    static _Atomic uint64_t loads;
    char process[32] = ""; /* to a debugger, "self" would be the debugger */
    bool is_known = readlink("/proc/self", process, sizeof process - 1) > 0;
    whi_text_printf(path, "/proc/%s/fd/", is_known ? process : "self");
    for (uint64_t serial = loads++; serial; serial /= 2)
        whi_text_add(path, serial % 2 ? "./" : "/");
    whi_text_printf(path, "%d", file);
}

static wh_status open_library(cpu_module *module, const char *bytes, size_t size)
{
    int file = memfd_create("wherry-kernels", MFD_CLOEXEC);
    if (file < 0)
        return whi_fail(WH_ERROR_SYSTEM, "cannot make a file for a module: %s", strerror(errno));
    whi_text path = {0};
    spell_unique_path(file, &path);
    wh_status status = whi_text_check(&path);
    if (status == WH_OK && write(file, bytes, size) != (ssize_t)size)
        status = whi_fail(WH_ERROR_SYSTEM, "cannot write a module out: %s", strerror(errno));
    struct link_map *map = NULL;
    if (status == WH_OK) {
        pthread_mutex_lock(&loader_lock);
        module->library = dlopen(path.data, RTLD_NOW | RTLD_LOCAL);
        pthread_mutex_unlock(&loader_lock);
        if (module->library && dlinfo(module->library, RTLD_DI_LINKMAP, &map) == 0)
            module->base = map->l_addr;
        else
            status = whi_fail(WH_ERROR_SYSTEM, "cannot load a module: %s", dlerror());
    }
    whi_text_free(&path);
    close(file);
    return status;
}

static wh_status start_watched(cpu_module *module, const char *name, size_t size)
{
    if (name[size - 1] || strlen(name) + 1 == size)
        return whi_fail(WH_ERROR_VALUE, "the binary for the cpu device is damaged");
    whi_instrument_start(&module->elf, module->base);
    module->layout = (whi_layout){module->base, &module->elf, name, name + strlen(name) + 1};
    return whi_layout_read(&module->layout);
}

static wh_status load(cpu_module *module, const whi_cpu_binary *header, const char *image,
                      size_t size)
{
    const char *shared_sizes = image + sizeof *header;
    const char *source = shared_sizes + header->kernel_count * sizeof(uint32_t);
    const char *library = source + header->source_bytes;
    size -= (size_t)(library - image);
    WHI_TRY(whi_elf_open(library, size, &module->elf));
    WHI_TRY(open_library(module, library, size));
    size_t number = 0;
    WHI_TRY(whi_locals_open(module->library, &number));
    if (header->source_bytes)
        WHI_TRY(start_watched(module, source, header->source_bytes));
    const whi_cpu_exports *exports = dlsym(module->library, "whi_module");
    if (!exports)
        return whi_fail(WH_ERROR_VALUE, "the binary for the cpu device has no table of kernels");
    if (exports->trusts_loader)
        whi_locals_use_stand_in(&module->elf, module->base);

    module->kernels = calloc(header->kernel_count + 1, sizeof *module->kernels);
    if (!module->kernels)
        return whi_out_of_memory();
    for (uint32_t i = 0; i < header->kernel_count && exports->entries[i]; i++) {
        whi_cpu_kernel *kernel = &module->kernels[module->kernel_count++];
        kernel->entry = exports->entries[i];
        kernel->module_number = number;
        kernel->layout = header->source_bytes ? &module->layout : NULL;
        kernel->portable_fibers = exports->portable_fibers;
        kernel->flushes_denormals = header->flushes_denormals;
        kernel->max_threads =
            kernel->entry->most_threads
                ? (uint32_t)whi_min(kernel->entry->most_threads, WHI_CPU_BLOCK_THREADS)
                : WHI_CPU_BLOCK_THREADS;
        memcpy(&kernel->static_shared_bytes, shared_sizes + i * sizeof(uint32_t), sizeof(uint32_t));
        kernel->allowed_shared_bytes = WHI_CPU_SHARED_BYTES - kernel->static_shared_bytes;
        kernel->carveout = -1;
    }
    return WH_OK;
}

wh_status whi_cpu_module_load(void *context, const void *image, size_t size, void **module)
{
    (void)context;
    whi_cpu_binary header = {0};
    WHI_TRY(read_header(image, size, &header));
    whi_cpu_catch_faults();
    cpu_module *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return whi_out_of_memory();
    wh_status status = load(loaded, &header, image, size);
    if (status == WH_OK)
        *module = loaded;
    else
        whi_cpu_module_unload(loaded);
    return status;
}

void whi_cpu_module_unload(void *module)
{
    cpu_module *loaded = module;
    for (uint32_t i = 0; i < loaded->kernel_count; i++) {
        free(loaded->kernels[i].params);
        free(loaded->kernels[i].param_names);
    }
    pthread_mutex_lock(&loader_lock);
    if (loaded->library)
        dlclose(loaded->library);
    pthread_mutex_unlock(&loader_lock);
    whi_layout_free(&loaded->layout);
    free(loaded->kernels);
    free(loaded);
}

static const char *symbol_of(const cpu_module *module, const whi_cpu_entry *entry)
{
    whi_elf_symbol symbol;
    for (uint32_t i = 0; entry->function && whi_elf_symbol_at(&module->elf, i, &symbol); i++)
        if (symbol.type == STT_FUNC && module->base + symbol.value == (uintptr_t)entry->function)
            return symbol.name;
    const char *unscoped = strrchr(entry->name, ':');
    return unscoped && !entry->function ? unscoped + 1 : entry->name;
}

static wh_status find_kernel(cpu_module *module, const char *name, whi_cpu_kernel **found)
{
    /* An instance is known by the very words that asked for it, typedefs and all. */
    for (uint32_t i = 0; i < module->kernel_count; i++) {
        *found = &module->kernels[i];
        if (strcmp((*found)->entry->name, name) == 0 &&
            (strchr(name, '<') || !(*found)->entry->function))
            return WH_OK;
    }
    whi_words symbols = {0};
    for (uint32_t i = 0; i < module->kernel_count; i++) {
        const char *symbol = symbol_of(module, module->kernels[i].entry);
        if (!whi_words_contain(&symbols, symbol))
            whi_words_add(&symbols, symbol);
    }
    size_t index = 0;
    wh_status status = whi_words_check(&symbols);
    if (status == WH_OK)
        status = whi_symbol_find(&symbols, name, "kernel", &index);
    *found = module->kernels;
    while (status == WH_OK &&
           strcmp(symbol_of(module, (*found)->entry), whi_words_list(&symbols)[index]) != 0)
        ++*found;
    whi_words_free(&symbols);
    return status;
}

static wh_status describe_params(whi_cpu_kernel *kernel, int count)
{
    char *names = strdup(kernel->entry->param_names);
    wh_param *params = calloc((size_t)count + 1, sizeof *params);
    if (!names || !params) {
        free(names);
        free(params);
        return whi_out_of_memory();
    }
    kernel->param_names = names;
    kernel->params = params;
    for (uint32_t i = 0, offset = 0; i < (uint32_t)count; offset += params[i++].size) {
        const whi_cpu_param *param = &kernel->entry->params[i];
        const char *name = strsep(&names, ",");
        offset = (uint32_t)whi_round_up(offset, param->alignment);
        params[i] = (wh_param){(wh_param_kind)param->kind, param->size, offset,
                               name && *name ? name : NULL};
    }
    return WH_OK;
}

wh_status whi_cpu_module_kernel(void *module, const char *name, void **kernel, wh_kernel_info *info)
{
    whi_cpu_kernel *found = NULL;
    WHI_TRY(find_kernel(module, name, &found));
    int count = 0;
    while (found->entry->params[count].size)
        count++;
    if (!found->params)
        WHI_TRY(describe_params(found, count));
    *info = (wh_kernel_info){info->name, count, found->params, found->max_threads,
                             found->static_shared_bytes};
    *kernel = found;
    return WH_OK;
}

/* Leaves out Wherry's own, and what the compiler and the linker made. */
static bool is_users_variable(const whi_elf_symbol *symbol)
{
    const char *name = symbol->name;
    return symbol->type == STT_OBJECT && symbol->size && !strstr(name, "whi_") &&
           !strpbrk(name, ".$") && strncmp(name, "_ZZ", 3) != 0 && strncmp(name, "_ZT", 3) != 0 &&
           strncmp(name, "_ZG", 3) != 0;
}

/* On a GPU the host can write to a `const` variable too. */
static wh_status make_writable(const cpu_module *module, const whi_elf_symbol *symbol)
{
    whi_elf_section section;
    if (!whi_elf_section_at(&module->elf, symbol->section, &section) || section.flags & SHF_WRITE)
        return WH_OK;
    uintptr_t start = module->base + symbol->value, lead = start % (uintptr_t)getpagesize();
    if (mprotect((void *)(start - lead), lead + symbol->size, PROT_READ | PROT_WRITE) != 0)
        return whi_fail(WH_ERROR_SYSTEM, "cannot make %s writable: %s", symbol->name,
                        strerror(errno));
    return WH_OK;
}

wh_status whi_cpu_module_global(void *module, const char *name, uint64_t *address, uint64_t *size)
{
    const cpu_module *loaded = module;
    whi_words symbols = {0};
    whi_elf_symbol symbol;
    for (uint32_t i = 0; whi_elf_symbol_at(&loaded->elf, i, &symbol); i++)
        if (is_users_variable(&symbol))
            whi_words_add(&symbols, symbol.name);
    size_t index = 0;
    wh_status status = whi_words_check(&symbols);
    if (status == WH_OK)
        status = whi_symbol_find(&symbols, name, "global", &index);
    if (status == WH_OK &&
        whi_elf_find_symbol(&loaded->elf, whi_words_list(&symbols)[index], &symbol)) {
        *address = loaded->base + symbol.value;
        *size = symbol.size;
        status = make_writable(loaded, &symbol);
    }
    whi_words_free(&symbols);
    return status;
}
