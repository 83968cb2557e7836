#include "backend/cpu/watch/layout.h"

#include "backend/cpu/exec/binary.h"
#include "base/util.h"

#include <stdlib.h>
#include <string.h>

static void measure_sections(whi_layout *layout)
{
    whi_stretch thread_local = {UINTPTR_MAX, 0};
    layout->image = (whi_stretch){layout->base, layout->base};
    whi_elf_section section;
    for (uint32_t i = 0; whi_elf_section_at(layout->elf, i, &section); i++) {
        uintptr_t end = section.address + section.size;
        if (section.flags & SHF_TLS)
            thread_local = (whi_stretch){whi_min(thread_local.start, section.address),
                                         whi_max(thread_local.end, end)};
        else if (section.flags & SHF_ALLOC)
            layout->image.end = whi_max(layout->image.end, layout->base + end);
    }
    layout->thread_local_bytes = thread_local.end ? thread_local.end - thread_local.start : 0;
}

static whi_storage storage_of(const whi_elf_symbol *symbol)
{
    if (symbol->type != STT_TLS)
        return WHI_STORAGE_GLOBAL;
    if (strstr(symbol->name, "whi_dynamic_shared"))
        return WHI_STORAGE_DYNAMIC_SHARED;
    return whi_cpu_is_shared_variable(symbol) ? WHI_STORAGE_SHARED : WHI_STORAGE_INTERNAL;
}

wh_status whi_layout_read(whi_layout *layout)
{
    measure_sections(layout);
    layout->noted_thread = UINT64_MAX;
    layout->variables = calloc(layout->elf->symbol_count + 1, sizeof *layout->variables);
    if (!layout->variables)
        return whi_out_of_memory();
    whi_elf_symbol symbol;
    whi_elf_section section;
    for (uint32_t i = 0; whi_elf_symbol_at(layout->elf, i, &symbol); i++) {
        if ((symbol.type != STT_OBJECT && symbol.type != STT_TLS) || !symbol.size ||
            !whi_elf_section_at(layout->elf, symbol.section, &section) ||
            !(section.flags & SHF_WRITE))
            continue;
        uintptr_t start = (symbol.type == STT_TLS ? 0 : layout->base) + symbol.value;
        layout->variables[layout->variable_count++] =
            (whi_module_variable){symbol.name, {start, start + symbol.size}, storage_of(&symbol)};
        if (strstr(symbol.name, "whi_noted_thread"))
            layout->noted_thread = symbol.value;
    }
    return WH_OK;
}

void whi_layout_free(whi_layout *layout)
{
    free(layout->variables);
}

/* Wherry's headers are called "<wherry>/...", and its table of kernels "<kernels>". */
static bool is_users(const char *file)
{
    return !strstr(file, "<wherry>") && !strstr(file, "<kernels>") &&
           !strstr(file, "/include/c++/");
}

void whi_layout_line(const whi_layout *layout, uintptr_t return_address, whi_source_line *line)
{
    if (!whi_line_at(layout->elf, return_address - 1 - layout->base, is_users, line))
        *line = (whi_source_line){0};
}
