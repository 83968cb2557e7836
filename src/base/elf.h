/* Reads little-endian ELF64 files in memory: cubins, host objects and shared libraries. Every
 * access is checked against the image, which need not be aligned and is only borrowed. The readers
 * return false for an index past the end and for an entry that is damaged. */
#ifndef WHI_BASE_ELF_H
#define WHI_BASE_ELF_H

#include "base/error.h"

#include <elf.h>

typedef struct whi_elf_section {
    const char *name;
    const unsigned char *data; /* NULL if it takes no room in the file, like .bss */
    uint64_t size, address, flags;
    uint32_t type, link, info; /* `info` of an SHT_RELA is the section that it patches */
} whi_elf_section;

typedef struct whi_elf_symbol {
    const char *name;
    uint64_t value, size;
    uint32_t section;                  /* an index, SHN_UNDEF, or SHN_ABS and the like */
    uint8_t type, binding, visibility; /* STT_*, STB_*, STV_* */
    uint8_t other;                     /* all of st_other, where cubins mark their kernels */
} whi_elf_symbol;

typedef struct whi_elf_relocation {
    uint64_t offset;
    int64_t addend;
    uint32_t symbol, type;
} whi_elf_relocation;

typedef struct whi_elf {
    const unsigned char *image;
    size_t size;
    Elf64_Ehdr header;
    uint32_t section_count;
    uint32_t symbol_count; /* in .symtab, or in .dynsym if the file is stripped */
    whi_elf_section section_names, symbols, symbol_names;
} whi_elf;

bool whi_is_elf(const void *image, size_t size);

/* WH_ERROR_VALUE unless every section lies within the image. There is nothing to free. */
WH_MUST_USE wh_status whi_elf_open(const void *image, size_t size, whi_elf *elf);

bool whi_elf_section_at(const whi_elf *elf, uint32_t index, whi_elf_section *section);
bool whi_elf_find_section(const whi_elf *elf, const char *name, whi_elf_section *section);

bool whi_elf_symbol_at(const whi_elf *elf, uint32_t index, whi_elf_symbol *symbol);
bool whi_elf_find_symbol(const whi_elf *elf, const char *name, whi_elf_symbol *symbol);

/* The symbol's `size` bytes, or NULL if they are not in the file. */
const unsigned char *whi_elf_symbol_data(const whi_elf *elf, const whi_elf_symbol *symbol);

/* Reads from a section of type SHT_RELA or SHT_REL; any other has no relocations. */
bool whi_elf_relocation_at(const whi_elf_section *section, uint64_t index,
                           whi_elf_relocation *relocation);

typedef void whi_function(void);

/* Points each import of the shared library that is loaded at `base` at the function that
 * `stand_in_for` gives for its name, if any. The library must have been linked with -z norelro. */
void whi_elf_redirect(const whi_elf *library, uintptr_t base,
                      whi_function *(*stand_in_for)(const char *name));

#endif
