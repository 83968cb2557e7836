#include "base/elf.h"

#include "base/util.h"

#include <string.h>

static bool fits(uint64_t offset, uint64_t size, uint64_t room)
{
    return offset <= room && size <= room - offset;
}

static const char *string_at(const whi_elf_section *table, uint64_t offset)
{
    if (!table->data || offset >= table->size ||
        !memchr(table->data + offset, '\0', table->size - offset))
        return NULL;
    return (const char *)table->data + offset;
}

/* Cubins give shared and local memory sections of their own types, which take no room either. */
static bool read_section(const whi_elf *elf, uint32_t index, whi_elf_section *section)
{
    Elf64_Shdr raw;
    if (index >= elf->section_count)
        return false;
    memcpy(&raw, elf->image + elf->header.e_shoff + index * sizeof raw, sizeof raw);
    bool is_inside = fits(raw.sh_offset, raw.sh_size, elf->size);
    bool has_data = is_inside && raw.sh_type != SHT_NOBITS && raw.sh_type != SHT_NULL;
    *section = (whi_elf_section){.name = string_at(&elf->section_names, raw.sh_name),
                                 .data = has_data ? elf->image + raw.sh_offset : NULL,
                                 .size = raw.sh_size,
                                 .address = raw.sh_addr,
                                 .flags = raw.sh_flags,
                                 .type = raw.sh_type,
                                 .link = raw.sh_link,
                                 .info = raw.sh_info};
    return is_inside || raw.sh_type == SHT_NOBITS || raw.sh_type >= SHT_LOPROC;
}

bool whi_is_elf(const void *image, size_t size)
{
    return size >= SELFMAG && memcmp(image, ELFMAG, SELFMAG) == 0;
}

static wh_status damaged(const char *part)
{
    return whi_fail(WH_ERROR_VALUE, "the ELF image is cut short or damaged, in its %s", part);
}

static wh_status find_symbols(whi_elf *elf)
{
    for (uint32_t i = 0; i < elf->section_count; i++) {
        whi_elf_section section;
        if (!whi_elf_section_at(elf, i, &section))
            return damaged("sections");
        if (section.type == SHT_SYMTAB || (section.type == SHT_DYNSYM && !elf->symbols.data))
            elf->symbols = section;
    }
    if (elf->symbols.data && !read_section(elf, elf->symbols.link, &elf->symbol_names))
        return damaged("symbol table");
    elf->symbol_count = (uint32_t)whi_min(elf->symbols.size / sizeof(Elf64_Sym), UINT32_MAX);
    return WH_OK;
}

wh_status whi_elf_open(const void *image, size_t size, whi_elf *elf)
{
    *elf = (whi_elf){.image = image, .size = size};
    const Elf64_Ehdr *header = &elf->header;
    if (!whi_is_elf(image, size))
        return whi_fail(WH_ERROR_VALUE, "the image is not an ELF file");
    if (size < sizeof *header)
        return damaged("header");
    memcpy(&elf->header, image, sizeof *header);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
        return whi_fail(WH_ERROR_VALUE, "the ELF image is not 64-bit and little-endian");

    elf->section_count = header->e_shnum;
    if (header->e_shentsize != sizeof(Elf64_Shdr) ||
        !fits(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), size) ||
        !read_section(elf, header->e_shstrndx, &elf->section_names))
        return damaged("section table");
    if (!fits(header->e_phoff, (uint64_t)header->e_phnum * header->e_phentsize, size))
        return damaged("program headers");
    return find_symbols(elf);
}

bool whi_elf_section_at(const whi_elf *elf, uint32_t index, whi_elf_section *section)
{
    return read_section(elf, index, section) && section->name;
}

bool whi_elf_find_section(const whi_elf *elf, const char *name, whi_elf_section *section)
{
    for (uint32_t i = 0; i < elf->section_count; i++)
        if (whi_elf_section_at(elf, i, section) && strcmp(section->name, name) == 0)
            return true;
    return false;
}

bool whi_elf_symbol_at(const whi_elf *elf, uint32_t index, whi_elf_symbol *symbol)
{
    Elf64_Sym raw;
    if (index >= elf->symbol_count)
        return false;
    memcpy(&raw, elf->symbols.data + index * sizeof raw, sizeof raw);
    *symbol = (whi_elf_symbol){.name = string_at(&elf->symbol_names, raw.st_name),
                               .value = raw.st_value,
                               .size = raw.st_size,
                               .section = raw.st_shndx,
                               .type = ELF64_ST_TYPE(raw.st_info),
                               .binding = ELF64_ST_BIND(raw.st_info),
                               .visibility = ELF64_ST_VISIBILITY(raw.st_other),
                               .other = raw.st_other};
    return symbol->name != NULL;
}

bool whi_elf_find_symbol(const whi_elf *elf, const char *name, whi_elf_symbol *symbol)
{
    for (uint32_t i = 0; i < elf->symbol_count; i++)
        if (whi_elf_symbol_at(elf, i, symbol) && strcmp(symbol->name, name) == 0)
            return true;
    return false;
}

const unsigned char *whi_elf_symbol_data(const whi_elf *elf, const whi_elf_symbol *symbol)
{
    whi_elf_section section;
    if (!whi_elf_section_at(elf, symbol->section, &section) || !section.data)
        return NULL;
    uint64_t offset = symbol->value - section.address;
    return fits(offset, symbol->size, section.size) ? section.data + offset : NULL;
}

bool whi_elf_relocation_at(const whi_elf_section *section, uint64_t index,
                           whi_elf_relocation *relocation)
{
    Elf64_Rela raw = {0};
    size_t size = section->type == SHT_RELA ? sizeof raw : sizeof(Elf64_Rel);
    if ((section->type != SHT_RELA && section->type != SHT_REL) || !section->data ||
        index >= section->size / size)
        return false;
    memcpy(&raw, section->data + index * size, size);
    *relocation = (whi_elf_relocation){raw.r_offset, raw.r_addend, ELF64_R_SYM(raw.r_info),
                                       ELF64_R_TYPE(raw.r_info)};
    return true;
}

/* In a shared library, a relocation that names a function is a slot for its address. */
static void fill_slots(const whi_elf *library, const whi_elf_section *relocations, uintptr_t base,
                       whi_function *(*stand_in_for)(const char *name))
{
    whi_elf imports = *library;
    if (!whi_elf_section_at(library, relocations->link, &imports.symbols) ||
        !imports.symbols.data ||
        !whi_elf_section_at(library, imports.symbols.link, &imports.symbol_names))
        return;
    imports.symbol_count = (uint32_t)(imports.symbols.size / sizeof(Elf64_Sym));
    whi_elf_relocation relocation;
    whi_elf_symbol symbol;
    for (uint64_t i = 0; whi_elf_relocation_at(relocations, i, &relocation); i++) {
        if (!whi_elf_symbol_at(&imports, relocation.symbol, &symbol) || symbol.section != SHN_UNDEF)
            continue;
        whi_function *stand_in = stand_in_for(symbol.name);
        if (stand_in)
            memcpy((void *)(base + relocation.offset), &stand_in, sizeof stand_in);
    }
}

void whi_elf_redirect(const whi_elf *library, uintptr_t base,
                      whi_function *(*stand_in_for)(const char *name))
{
    whi_elf_section section;
    for (uint32_t i = 0; whi_elf_section_at(library, i, &section); i++)
        if (section.type == SHT_RELA)
            fill_slots(library, &section, base, stand_in_for);
}
