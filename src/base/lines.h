/* From an address in a linked ELF file to its source line, by the line tables of DWARF 2 to 5.
 * Addresses are the file's own: subtract where it was loaded, and 1 from a return address. */
#ifndef WHI_BASE_LINES_H
#define WHI_BASE_LINES_H

#include "base/elf.h"
#include "base/file.h"

typedef struct whi_source_line {
    whi_path file; /* as the compiler was given it */
    uint32_t line;
} whi_source_line;

/* False if the file has no line for the address; damaged or compressed tables count as none.
 * Code inlined from a file that `is_wanted` refuses gets the line of the call in one that it
 * accepts, or outside DWARF 4 the nearest earlier line, which is usually that. NULL accepts all.
 * Each call reads the whole table. */
bool whi_line_at(const whi_elf *elf, uint64_t address, bool (*is_wanted)(const char *file),
                 whi_source_line *found);

/* The function whose code holds the address, which needs no debug information. */
bool whi_function_at(const whi_elf *elf, uint64_t address, whi_elf_symbol *function);

#endif
