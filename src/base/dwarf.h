/* What lines.c and inlining.c share. */
#ifndef WHI_BASE_DWARF_H
#define WHI_BASE_DWARF_H

#include "base/elf.h"

#include <string.h>

enum {
    FORM_ADDR = 0x01,
    FORM_BLOCK2 = 0x03,
    FORM_BLOCK4 = 0x04,
    FORM_DATA2 = 0x05,
    FORM_DATA4 = 0x06,
    FORM_DATA8 = 0x07,
    FORM_STRING = 0x08,
    FORM_BLOCK = 0x09,
    FORM_BLOCK1 = 0x0a,
    FORM_DATA1 = 0x0b,
    FORM_FLAG = 0x0c,
    FORM_SDATA = 0x0d,
    FORM_STRP = 0x0e,
    FORM_UDATA = 0x0f,
    FORM_REF_ADDR = 0x10,
    FORM_REF1 = 0x11,
    FORM_REF2 = 0x12,
    FORM_REF4 = 0x13,
    FORM_REF8 = 0x14,
    FORM_REF_UDATA = 0x15,
    FORM_SEC_OFFSET = 0x17,
    FORM_EXPRLOC = 0x18,
    FORM_FLAG_PRESENT = 0x19,
    FORM_DATA16 = 0x1e,
    FORM_LINE_STRP = 0x1f
};

/* A read past the end gives zeros, and leaves the cursor broken and empty. */
typedef struct cursor {
    const unsigned char *at;
    uint64_t left;
    bool is_broken;
} cursor;

static inline cursor take(cursor *from, uint64_t size)
{
    if (from->is_broken || size > from->left)
        return *from = (cursor){.is_broken = true};
    cursor part = {from->at, size};
    if (size)
        *from = (cursor){from->at + size, from->left - size};
    return part;
}

static inline uint64_t take_number(cursor *from, uint64_t size)
{
    cursor bytes = take(from, size);
    uint64_t value = 0;
    while (bytes.left)
        value = value << 8 | bytes.at[--bytes.left];
    return value;
}

static inline uint64_t take_leb(cursor *from, bool is_signed)
{
    uint64_t value = 0, shift = 0, byte;
    do {
        byte = take_number(from, 1);
        value |= shift < 64 ? (byte & 0x7f) << shift : 0;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static inline const char *take_string(cursor *from)
{
    size_t length = from->left ? strnlen((const char *)from->at, from->left) : 0;
    cursor text = take(from, length + 1);
    return text.is_broken ? "" : (const char *)text.at;
}

static inline cursor section_named(const whi_elf *elf, const char *name)
{
    whi_elf_section section;
    if (!whi_elf_find_section(elf, name, &section) || !section.data ||
        section.flags & SHF_COMPRESSED)
        return (cursor){.is_broken = true};
    return (cursor){section.data, section.size};
}

/* Tells `visit` of each call, from the outermost, that was inlined to give the code at `address`.
 * Files are numbered as in the line table at the offset `table`. It reads DWARF 4 only. */
void whi_inlined_calls(const whi_elf *elf, uint64_t table, uint64_t address,
                       void (*visit)(void *data, uint64_t file, uint64_t line), void *data);

#endif
