#include "observe/check/neighbours.h"

#include "base/text.h"
#include "base/words.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined __x86_64__
enum { JUMP_SLOT = R_X86_64_JUMP_SLOT, GLOBAL_DATA = R_X86_64_GLOB_DAT, CAN_DIVERT = true };
#elif defined __aarch64__
enum { JUMP_SLOT = R_AARCH64_JUMP_SLOT, GLOBAL_DATA = R_AARCH64_GLOB_DAT, CAN_DIVERT = true };
#else
enum { JUMP_SLOT = -1, GLOBAL_DATA = -1, CAN_DIVERT = false };
#endif

static int read_load_count(struct dl_phdr_info *library, size_t size, void *count)
{
    (void)size;
    *(uint64_t *)count = library->dlpi_adds;
    return 1;
}

static uint64_t load_count(void)
{
    uint64_t count = 0;
    dl_iterate_phdr(read_load_count, &count);
    return count;
}

static int has_mark(struct dl_phdr_info *library, size_t size, void *marks)
{
    (void)size;
    for (const char *const *mark = marks; *mark; mark++)
        if (strstr(library->dlpi_name, *mark))
            return 1;
    return 0;
}

bool whi_neighbour_is_loaded(whi_neighbour kind)
{
    static const char *marks[WHI_NEIGHBOUR_KINDS][8] = {
        [WHI_NEIGHBOUR_CUDA] = {"libcudart", "libcublas", "libcufft", "libnvinfer", "/cupy",
                                "/cuda/bindings/"},
        [WHI_NEIGHBOUR_MESSAGING] = {"libmpi", "libibverbs", "libfabric", "libucp", "libnccl",
                                     "liburing", "libaio"}};
    static _Atomic uint64_t searched_at[WHI_NEIGHBOUR_KINDS];
    static atomic_bool found[WHI_NEIGHBOUR_KINDS];
    uint64_t count = load_count();
    if (searched_at[kind] != count && dl_iterate_phdr(has_mark, marks[kind]))
        found[kind] = true;
    searched_at[kind] = count;
    return found[kind];
}

typedef struct listing {
    whi_words paths;
    whi_text sealed; /* for each, the two ends of the pages that the loader made read-only */
} listing;

static int list_library(struct dl_phdr_info *library, size_t size, void *data)
{
    (void)size;
    listing *list = data;
    uintptr_t sealed[2] = {0}, page_mask = ~((uintptr_t)getpagesize() - 1);
    for (const ElfW(Phdr) *at = library->dlpi_phdr; at < library->dlpi_phdr + library->dlpi_phnum;
         at++) {
        if (at->p_type == PT_GNU_RELRO) {
            sealed[0] = (library->dlpi_addr + at->p_vaddr) & page_mask;
            sealed[1] = (library->dlpi_addr + at->p_vaddr + at->p_memsz) & page_mask;
        }
    }
    whi_words_add(&list->paths, library->dlpi_name);
    whi_text_append(&list->sealed, sealed, sizeof sealed);
    return 0;
}

static bool overwrite(uintptr_t slot, void *function, const uintptr_t sealed[2])
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    bool is_sealed = slot >= sealed[0] && slot < sealed[1];
    void *pages = (void *)sealed[0];
    pthread_mutex_lock(&lock);
    bool is_open =
        !is_sealed || mprotect(pages, sealed[1] - sealed[0], PROT_READ | PROT_WRITE) == 0;
    if (is_open)
        __atomic_store_n((void **)slot, function, __ATOMIC_RELEASE);
    if (is_open && is_sealed)
        mprotect(pages, sealed[1] - sealed[0], PROT_READ);
    pthread_mutex_unlock(&lock);
    return is_open;
}

static uintptr_t dynamic_number(const struct link_map *map, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* Some loaders have added the base already. */
static const void *dynamic_table(const struct link_map *map, ElfW(Sxword) tag)
{
    uintptr_t address = dynamic_number(map, tag);
    return (const void *)(address && address < map->l_addr ? address + map->l_addr : address);
}

static bool divert(const struct link_map *map, const uintptr_t sealed[2], whi_stand_in stand_in)
{
    static const ElfW(Sxword) tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const ElfW(Sym) *symbols = dynamic_table(map, DT_SYMTAB);
    const char *names = dynamic_table(map, DT_STRTAB);
    bool is_done = true;
    for (size_t t = 0; t < 2 && symbols && names; t++) {
        const ElfW(Rela) *imports = dynamic_table(map, tables[t][0]);
        for (size_t i = 0, count = dynamic_number(map, tables[t][1]) / sizeof *imports;
             imports && i < count; i++) {
            int type = (int)ELF64_R_TYPE(imports[i].r_info);
            const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(imports[i].r_info)];
            if ((type != JUMP_SLOT && type != GLOBAL_DATA) || symbol->st_shndx != SHN_UNDEF)
                continue;
            void *function = stand_in(map->l_name, names + symbol->st_name);
            uintptr_t slot = map->l_addr + imports[i].r_offset;
            if (function && *(void **)slot != function)
                is_done &= overwrite(slot, function, sealed);
        }
    }
    return is_done;
}

bool whi_neighbours_divert(whi_stand_in stand_in)
{
    static _Atomic uint64_t diverted_at;
    static atomic_bool has_failed = !CAN_DIVERT;
    uint64_t count = load_count();
    if (diverted_at == count || has_failed)
        return !has_failed;
    listing list = {0};
    dl_iterate_phdr(list_library, &list);
    bool is_done = !list.paths.failed && !list.sealed.failed;
    for (size_t i = 0; is_done && i < list.paths.count; i++) {
        /* Opening it waits for a thread that is still loading it, and keeps it from closing. */
        const char *path = list.paths.at[i];
        void *library = dlopen(*path ? path : NULL, RTLD_LAZY | RTLD_NOLOAD);
        struct link_map *map = NULL;
        if (library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0)
            is_done = divert(map, (const uintptr_t *)(void *)list.sealed.data + 2 * i, stand_in);
        if (library)
            dlclose(library);
    }
    whi_words_free(&list.paths);
    whi_text_free(&list.sealed);
    if (!is_done)
        has_failed = true;
    diverted_at = count;
    return !has_failed;
}
