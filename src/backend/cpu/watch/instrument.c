#include "backend/cpu/watch/instrument.h"

#include "base/scan.h"
#include "base/util.h"

#include <string.h>

bool whi_is_sanitizer_hook(const char *name)
{
    return whi_starts_with(name, "__tsan_");
}

static wh_status weaken_hooks(const whi_elf *elf, whi_text *out)
{
    char *symbols = out->data + (elf->symbols.data - elf->image);
    whi_elf_symbol symbol;
    for (uint32_t i = 0; whi_elf_symbol_at(elf, i, &symbol); i++) {
        if (symbol.section != SHN_UNDEF || !whi_is_sanitizer_hook(symbol.name))
            continue;
        if (!whi_hook_named(symbol.name))
            return whi_fail(WH_ERROR_COMPILE, "there is no hook for %s", symbol.name);
        symbols[i * sizeof(Elf64_Sym) + offsetof(Elf64_Sym, st_info)] =
            (char)ELF64_ST_INFO(STB_WEAK, symbol.type);
    }
    return WH_OK;
}

/* A section that has contents moves to the end of the file, where it can grow. */
static void add_margin(const whi_elf *elf, uint32_t index, const whi_elf_section *section,
                       whi_text *out)
{
    static const char zeros[WHI_VARIABLE_MARGIN];
    size_t place = elf->header.e_shoff + index * sizeof(Elf64_Shdr);
    Elf64_Shdr header;
    memcpy(&header, elf->image + place, sizeof header);
    header.sh_size += sizeof zeros;
    if (section->data) {
        header.sh_offset = out->size;
        whi_text_append(out, section->data, section->size);
        whi_text_append(out, zeros, sizeof zeros);
    }
    if (!out->failed)
        memcpy(out->data + place, &header, sizeof header);
}

/* Each variable has a section to itself. */
static void add_margins(const whi_elf *elf, whi_text *out)
{
    whi_elf_symbol symbol;
    whi_elf_section section;
    for (uint32_t i = 0; whi_elf_symbol_at(elf, i, &symbol); i++)
        if ((symbol.type == STT_OBJECT || symbol.type == STT_TLS) && symbol.size &&
            whi_elf_section_at(elf, symbol.section, &section) && section.flags & SHF_WRITE &&
            (section.type == SHT_PROGBITS || section.type == SHT_NOBITS))
            add_margin(elf, symbol.section, &section, out);
}

wh_status whi_instrument_object(whi_text *object)
{
    whi_elf elf;
    WHI_TRY(whi_elf_open(object->data, object->size, &elf));
    whi_text out = {0};
    whi_text_append(&out, object->data, object->size);
    add_margins(&elf, &out);
    wh_status status = whi_text_check(&out);
    if (status == WH_OK)
        status = weaken_hooks(&elf, &out);
    whi_text_free(object);
    *object = out;
    return status;
}

wh_status whi_instrument_library(char *library, size_t size)
{
    whi_elf elf;
    whi_elf_section table;
    WHI_TRY(whi_elf_open(library, size, &elf));
    if (!whi_elf_find_section(&elf, ".dynamic", &table) || !table.data)
        return whi_fail(WH_ERROR_COMPILE, "the linker made no shared library");
    char *entries = library + (table.data - elf.image);
    Elf64_Dyn entry;
    for (size_t at = 0; at + sizeof entry <= table.size; at += sizeof entry) {
        memcpy(&entry, entries + at, sizeof entry);
        if (entry.d_tag == DT_INIT_ARRAYSZ)
            memcpy(entries + at, &(Elf64_Dyn){.d_tag = entry.d_tag}, sizeof entry);
    }
    return WH_OK;
}

void whi_instrument_start(const whi_elf *library, uintptr_t base)
{
    whi_elf_redirect(library, base, whi_hook_named);
    whi_elf_section section;
    if (!whi_elf_find_section(library, ".init_array", &section))
        return;
    void (*const *constructors)(void) = (void (*const *)(void))(base + section.address);
    for (uint64_t i = 0; i < section.size / sizeof *constructors; i++)
        constructors[i]();
}
