#include "base/dwarf.h"

#include <stdlib.h>

enum { TAG_COMPILE_UNIT = 0x11, TAG_INLINED_SUBROUTINE = 0x1d };
enum {
    AT_STMT_LIST = 0x10,
    AT_LOW_PC = 0x11,
    AT_HIGH_PC = 0x12,
    AT_RANGES = 0x55,
    AT_CALL_FILE = 0x58,
    AT_CALL_LINE = 0x59
};
enum { MOST_LAYOUTS = 1024 };

typedef struct entry {
    uint64_t tag, table, low, size, ranges, call_file, call_line;
    bool has_ranges;
} entry;

/* Blocks and strings give 0, and a form that is not known breaks the cursor. */
static uint64_t take_value(cursor *from, uint64_t form)
{
    static const uint8_t sizes[] = {
        [FORM_ADDR] = 8,   [FORM_DATA1] = 1,  [FORM_DATA2] = 2,  [FORM_DATA4] = 4,
        [FORM_DATA8] = 8,  [FORM_FLAG] = 1,   [FORM_STRP] = 4,   [FORM_REF1] = 1,
        [FORM_REF2] = 2,   [FORM_REF4] = 4,   [FORM_REF8] = 8,   [FORM_REF_ADDR] = 4,
        [FORM_BLOCK1] = 1, [FORM_BLOCK2] = 2, [FORM_BLOCK4] = 4, [FORM_SEC_OFFSET] = 4};
    switch (form) {
    case FORM_FLAG_PRESENT:
        return 1;
    case FORM_SDATA:
    case FORM_UDATA:
    case FORM_REF_UDATA:
        return take_leb(from, form == FORM_SDATA);
    case FORM_STRING:
        take_string(from);
        return 0;
    case FORM_BLOCK:
    case FORM_EXPRLOC:
        take(from, take_leb(from, false));
        return 0;
    case FORM_BLOCK1:
    case FORM_BLOCK2:
    case FORM_BLOCK4:
        take(from, take_number(from, sizes[form]));
        return 0;
    default:
        return take_number(from, form < sizeof sizes && sizes[form] ? sizes[form] : UINT64_MAX);
    }
}

/* Each abbreviation lays out one kind of entry. */
static void index_layouts(cursor abbreviations, cursor *layouts)
{
    memset(layouts, 0, MOST_LAYOUTS * sizeof *layouts);
    for (uint64_t code; (code = take_leb(&abbreviations, false));) {
        if (code < MOST_LAYOUTS)
            layouts[code] = abbreviations;
        take_leb(&abbreviations, false);
        take(&abbreviations, 1);
        for (uint64_t name = 1; name;) {
            name = take_leb(&abbreviations, false);
            take_leb(&abbreviations, false);
        }
    }
}

static entry take_entry(cursor *from, cursor layout)
{
    entry read = {take_leb(&layout, false)};
    take(&layout, 1);
    for (uint64_t name; (name = take_leb(&layout, false));) {
        uint64_t value = take_value(from, take_leb(&layout, false));
        read.has_ranges |= name == AT_RANGES;
        read.table = name == AT_STMT_LIST ? value : read.table;
        read.low = name == AT_LOW_PC ? value : read.low;
        read.size = name == AT_HIGH_PC ? value : read.size;
        read.ranges = name == AT_RANGES ? value : read.ranges;
        read.call_file = name == AT_CALL_FILE ? value : read.call_file;
        read.call_line = name == AT_CALL_LINE ? value : read.call_line;
    }
    return read;
}

static bool covers(const entry *code, cursor ranges, uint64_t base, uint64_t address)
{
    if (!code->has_ranges)
        return address - code->low < code->size;
    take(&ranges, code->ranges);
    for (;;) {
        uint64_t start = take_number(&ranges, 8), end = take_number(&ranges, 8);
        if (start == UINT64_MAX)
            base = end;
        else if (start <= address - base && address - base < end)
            return true;
        if (!start && !end)
            return false;
    }
}

void whi_inlined_calls(const whi_elf *elf, uint64_t table, uint64_t address,
                       void (*visit)(void *data, uint64_t file, uint64_t line), void *data)
{
    cursor units = section_named(elf, ".debug_info"), ranges = section_named(elf, ".debug_ranges");
    cursor *layouts = malloc(MOST_LAYOUTS * sizeof *layouts);
    while (layouts && units.left) {
        cursor unit = take(&units, take_number(&units, 4));
        cursor abbreviations = section_named(elf, ".debug_abbrev");
        if (take_number(&unit, 2) != 4)
            continue;
        take(&abbreviations, take_number(&unit, 4));
        take(&unit, 1);
        index_layouts(abbreviations, layouts);
        for (uint64_t base = 0, code;
             unit.left && (code = take_leb(&unit, false)) < MOST_LAYOUTS;) {
            entry each = take_entry(&unit, layouts[code]);
            if (each.tag == TAG_COMPILE_UNIT && each.table != table)
                break;
            if (each.tag == TAG_COMPILE_UNIT)
                base = each.low;
            if (each.tag == TAG_INLINED_SUBROUTINE && covers(&each, ranges, base, address))
                visit(data, each.call_file, each.call_line);
        }
    }
    free(layouts);
}
