#include "base/lines.h"

#include "base/dwarf.h"

#include <stdio.h>

enum {
    EXTENDED = 0,
    COPY = 1,
    ADVANCE_PC = 2,
    ADVANCE_LINE = 3,
    SET_FILE = 4,
    CONST_ADD_PC = 8,
    FIXED_ADVANCE_PC = 9
};
enum { END_SEQUENCE = 1, SET_ADDRESS = 2 };
enum { CONTENT_PATH = 1, CONTENT_FOLDER = 2 };

/* One compilation unit's table. */
typedef struct unit {
    const whi_elf *elf;
    cursor strings, line_strings;
    uint64_t offset; /* in the section */
    uint64_t version, offset_size, instruction_size, line_range, opcode_base;
    int line_base;
    cursor operand_counts, names, program;
} unit;

static bool take_unit(cursor *section, unit *self)
{
    uint64_t size = take_number(section, 4);
    self->offset_size = size == UINT32_MAX ? 8 : 4;
    self->program = take(section, size == UINT32_MAX ? take_number(section, 8) : size);
    self->version = take_number(&self->program, 2);
    take(&self->program, self->version >= 5 ? 2 : 0);
    cursor header = take(&self->program, take_number(&self->program, self->offset_size));
    self->instruction_size = take_number(&header, 1);
    take(&header, self->version >= 4 ? 2 : 1);
    self->line_base = (int)(take_number(&header, 1) ^ 0x80) - 0x80;
    self->line_range = take_number(&header, 1);
    self->opcode_base = take_number(&header, 1);
    self->operand_counts = take(&header, self->opcode_base - 1);
    self->names = header;
    return !header.is_broken && self->version >= 2 && self->version <= 5 && self->line_range;
}

/* A file or a folder. */
typedef struct entry {
    const char *path;
    uint64_t folder;
} entry;

static entry take_field(const unit *self, cursor *from, uint64_t form)
{
    static const uint8_t sizes[] = {
        [FORM_DATA1] = 1, [FORM_DATA2] = 2, [FORM_DATA4] = 4, [FORM_DATA8] = 8, [FORM_DATA16] = 16};
    entry field = {0};
    if (form == FORM_STRING) {
        field.path = take_string(from);
    } else if (form == FORM_STRP || form == FORM_LINE_STRP) {
        cursor strings = form == FORM_STRP ? self->strings : self->line_strings;
        take(&strings, take_number(from, self->offset_size));
        field.path = take_string(&strings);
    } else if (form == FORM_UDATA) {
        field.folder = take_leb(from, false);
    } else if (form == FORM_BLOCK) {
        take(from, take_leb(from, false));
    } else {
        field.folder = take_number(from, form < sizeof sizes && sizes[form] ? sizes[form] : ~0ULL);
    }
    return field;
}

/* Both go past a whole list, and give its entry at `index`. */
static entry take_described_list(const unit *self, cursor *from, uint64_t index)
{
    uint64_t field_count = take_number(from, 1);
    cursor description = *from;
    for (uint64_t i = 0; i < 2 * field_count; i++)
        take_leb(from, false);
    entry found = {0};
    uint64_t count = take_leb(from, false);
    for (uint64_t i = 0; i < count && field_count && !from->is_broken; i++) {
        cursor fields = description;
        for (uint64_t j = 0; j < field_count; j++) {
            uint64_t content = take_leb(&fields, false);
            entry field = take_field(self, from, take_leb(&fields, false));
            if (i == index && content == CONTENT_PATH)
                found.path = field.path;
            if (i == index && content == CONTENT_FOLDER)
                found.folder = field.folder;
        }
    }
    return found;
}

static entry take_plain_list(cursor *from, bool is_of_files, uint64_t index)
{
    entry found = {0}, each = {0};
    for (uint64_t i = 1; *(each.path = take_string(from)); i++) {
        if (is_of_files) {
            each.folder = take_leb(from, false);
            take_leb(from, false);
            take_leb(from, false);
        }
        if (i == index)
            found = each;
    }
    return found;
}

static entry take_list(const unit *self, cursor *from, bool is_of_files, uint64_t index)
{
    return self->version >= 5 ? take_described_list(self, from, index)
                              : take_plain_list(from, is_of_files, index);
}

/* Folder 0 is where the compiler ran. */
static bool name_file(const unit *self, uint64_t index, whi_path *path)
{
    cursor files = self->names, folders = self->names;
    take_list(self, &files, false, 0);
    entry file = take_list(self, &files, true, index);
    if (!file.path || !*file.path)
        return false;
    const char *folder =
        file.folder && *file.path != '/' ? take_list(self, &folders, false, file.folder).path : "";
    snprintf(path->text, sizeof path->text, "%s%s%s", folder ? folder : "",
             folder && *folder ? "/" : "", file.path);
    return true;
}

typedef struct row {
    uint64_t address, file, line;
    bool ends_sequence;
} row;

/* Runs the program until it has made `state` the table's next row. */
static bool take_row(const unit *self, cursor *program, row *state)
{
    if (state->ends_sequence)
        *state = (row){.file = 1, .line = 1};
    while (program->left) {
        uint64_t opcode = take_number(program, 1);
        if (opcode >= self->opcode_base) {
            uint64_t step = opcode - self->opcode_base;
            state->address += step / self->line_range * self->instruction_size;
            state->line += (uint64_t)self->line_base + step % self->line_range;
            return true;
        }
        switch (opcode) {
        case EXTENDED: {
            cursor body = take(program, take_leb(program, false));
            uint64_t kind = take_number(&body, 1);
            if (kind == SET_ADDRESS)
                state->address = take_number(&body, body.left);
            if (kind == END_SEQUENCE)
                return state->ends_sequence = true;
            break;
        }
        case COPY:
            return true;
        case ADVANCE_PC:
            state->address += take_leb(program, false) * self->instruction_size;
            break;
        case ADVANCE_LINE:
            state->line += take_leb(program, true);
            break;
        case SET_FILE:
            state->file = take_leb(program, false);
            break;
        case CONST_ADD_PC:
            state->address += (255 - self->opcode_base) / self->line_range * self->instruction_size;
            break;
        case FIXED_ADVANCE_PC:
            state->address += take_number(program, 2);
            break;
        default:
            for (unsigned i = 0; i < self->operand_counts.at[opcode - 1]; i++)
                take_leb(program, false);
        }
    }
    return false;
}

/* Leaves `*sequence` at the start of the one that covers the address. The linker moves those of
 * discarded code to address 0. */
static bool find_sequence(const unit *self, uint64_t address, cursor *sequence)
{
    cursor program = *sequence = self->program;
    row state = {.ends_sequence = true};
    uint64_t start = 0;
    for (bool is_first = true; take_row(self, &program, &state); is_first = state.ends_sequence) {
        start = is_first ? state.address : start;
        if (state.ends_sequence && start && start <= address && address < state.address)
            return true;
        if (state.ends_sequence)
            *sequence = program;
    }
    return false;
}

typedef struct call_search {
    const unit *table;
    bool (*is_wanted)(const char *file);
    whi_path *scratch;
    row *best;
} call_search;

static void consider_call(void *data, uint64_t file, uint64_t line)
{
    const call_search *search = data;
    if (line && name_file(search->table, file, search->scratch) &&
        search->is_wanted(search->scratch->text))
        *search->best = (row){.file = file, .line = line};
}

static bool search_sequence(const unit *self, cursor program, uint64_t address,
                            bool (*is_wanted)(const char *file), whi_source_line *found)
{
    row state = {.ends_sequence = true}, best = {0};
    uint64_t judged_file = UINT64_MAX;
    bool is_good = false;
    while (take_row(self, &program, &state) && !state.ends_sequence && state.address <= address) {
        if (state.file != judged_file)
            is_good = !is_wanted ||
                      (name_file(self, state.file, &found->file) && is_wanted(found->file.text));
        judged_file = state.file;
        if (is_good && state.line)
            best = state;
    }
    if (is_wanted && !is_good)
        whi_inlined_calls(self->elf, self->offset, address, consider_call,
                          &(call_search){self, is_wanted, &found->file, &best});
    found->line = (uint32_t)best.line;
    return best.line && name_file(self, best.file, &found->file);
}

bool whi_line_at(const whi_elf *elf, uint64_t address, bool (*is_wanted)(const char *file),
                 whi_source_line *found)
{
    unit each = {elf, section_named(elf, ".debug_str"), section_named(elf, ".debug_line_str")};
    cursor section = section_named(elf, ".debug_line"), sequence;
    for (const uint64_t size = section.left; section.left; each.offset = size - section.left)
        if (take_unit(&section, &each) && find_sequence(&each, address, &sequence))
            return search_sequence(&each, sequence, address, is_wanted, found);
    return false;
}

bool whi_function_at(const whi_elf *elf, uint64_t address, whi_elf_symbol *function)
{
    for (uint32_t i = 0; i < elf->symbol_count; i++)
        if (whi_elf_symbol_at(elf, i, function) && function->type == STT_FUNC &&
            function->section != SHN_UNDEF && address - function->value < function->size)
            return true;
    return false;
}
