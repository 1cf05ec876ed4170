/* The extension gives a row the number of its caller's row, counted from the start of its sequence.
 * libdw counts from the start of the whole table, which is right only for a module's first
 * function. So this runs the line program itself: DWARF 2 and 3, which is what ptxas writes. */
#include "cubin_callers.h"

#include <stdlib.h>
#include <string.h>

#include "buffer.h"

enum {
    OP_EXTENDED,
    OP_COPY,
    OP_ADVANCE_PC,
    OP_ADVANCE_LINE,
    OP_SET_FILE,
    OP_CONST_ADD_PC = 8,
    OP_FIXED_ADVANCE_PC,
    EXTENDED_END_SEQUENCE = 1,
    EXTENDED_SET_ADDRESS,
    EXTENDED_INLINED_CALL = 0x90,
};

struct __attribute__((packed)) unit_header {
    uint32_t length;
    uint16_t version;
    uint32_t header_length;
    uint8_t instruction_length, is_statement;
    int8_t line_base;
    uint8_t line_range, opcode_base;
};

struct row {
    uint64_t address, file, caller, line;
};

struct machine {
    struct cubin table;
    uint64_t unit, at, start; /* the last is where the function's address is set */
    struct unit_header header;
    bool is_in_function;
    struct row row, *rows;
    size_t count, capacity;
};

static uint8_t next_byte(struct machine *machine)
{
    uint8_t byte = 0;
    cubin_read(machine->table, machine->at++, &byte, 1);
    return byte;
}

static uint64_t next_number(struct machine *machine, bool is_signed)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 63; shift += 7) {
        uint8_t byte = next_byte(machine);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) ? number | UINT64_MAX << shift << 7 : number;
    }
    return number;
}

static const char *next_text(struct machine *machine)
{
    const char *text = cubin_text(machine->table, machine->at);
    machine->at += strlen(text) + 1;
    return text;
}

/* This and the next return whether to go on. */
static bool add_row(struct machine *machine)
{
    if (!machine->is_in_function)
        return true;
    if (!ARRAY_RESERVE(machine->rows, machine->capacity, machine->count + 1))
        return false;
    machine->rows[machine->count++] = machine->row;
    return true;
}

static bool run_extended(struct machine *machine)
{
    uint64_t length = (uint32_t)next_number(machine, false), end = machine->at + length;
    uint8_t opcode = next_byte(machine);
    if (opcode == EXTENDED_END_SEQUENCE && machine->is_in_function)
        return false;
    if (opcode == EXTENDED_END_SEQUENCE)
        machine->row = (struct row){.file = 1, .line = 1};
    else if (opcode == EXTENDED_SET_ADDRESS)
        machine->is_in_function |= machine->at == machine->start;
    else if (opcode == EXTENDED_INLINED_CALL)
        machine->row.caller = next_number(machine, false);
    machine->at = end;
    return true;
}

static bool run_one(struct machine *machine)
{
    const struct unit_header *header = &machine->header;
    struct row *row = &machine->row;
    uint8_t opcode = next_byte(machine), operands = 0;
    if (opcode >= header->opcode_base || opcode == OP_CONST_ADD_PC) {
        int special = (opcode == OP_CONST_ADD_PC ? UINT8_MAX : opcode) - header->opcode_base;
        row->address += (uint64_t)(special / header->line_range) * header->instruction_length;
        if (opcode == OP_CONST_ADD_PC)
            return true;
        row->line += (uint64_t)(header->line_base + special % header->line_range);
        return add_row(machine);
    }
    if (opcode == OP_EXTENDED || opcode == OP_COPY)
        return opcode == OP_COPY ? add_row(machine) : run_extended(machine);
    if (opcode == OP_ADVANCE_PC) {
        row->address += next_number(machine, false) * header->instruction_length;
    } else if (opcode == OP_ADVANCE_LINE) {
        row->line += next_number(machine, true);
    } else if (opcode == OP_SET_FILE) {
        row->file = next_number(machine, false);
    } else if (opcode == OP_FIXED_ADVANCE_PC) {
        row->address += next_byte(machine);
        row->address += (uint64_t)next_byte(machine) << 8;
    } else {
        cubin_read(machine->table, machine->unit + sizeof *header + opcode - 1, &operands, 1);
        while (operands-- > 0)
            next_number(machine, false);
    }
    return true;
}

/* The header lists folders and then files, each list counted from 1 and ended by an empty name. */
static struct cubin_line line_of(struct machine *machine, const struct row *row)
{
    struct cubin_line found = {"", "", (int64_t)(row->line & UINT32_MAX)};
    uint64_t folders = machine->unit + sizeof machine->header + machine->header.opcode_base - 1;
    uint64_t folder = 0;
    for (machine->at = folders; *next_text(machine);)
        continue;
    for (uint64_t i = 0; i < row->file && *(found.file = next_text(machine)); i++) {
        folder = next_number(machine, false);
        next_number(machine, false);
        next_number(machine, false);
    }
    for (machine->at = folders; folder > 0 && *(found.folder = next_text(machine)); folder--)
        continue;
    return found;
}

/* 0 if no relocation names it. Both kinds of them begin alike. */
static uint64_t find_start(struct cubin cubin, const char *function)
{
    struct cubin_section symbols = cubin_find_section(cubin, ".symtab", "");
    for (int has_addends = 0; has_addends < 2; has_addends++) {
        struct cubin list =
            cubin_find_section(cubin, has_addends ? ".rela" : ".rel", ".debug_line").contents;
        Elf64_Rel each;
        for (uint64_t at = 0; cubin_read(list, at, &each, sizeof each);
             at += has_addends ? sizeof(Elf64_Rela) : sizeof each) {
            const char *name =
                cubin_symbol_at(cubin, &symbols, ELF64_R_SYM(each.r_info), &(Elf64_Sym){0});
            if (name && strcmp(name, function) == 0)
                return each.r_offset;
        }
    }
    return 0;
}

static void read_rows(struct machine *machine)
{
    struct unit_header *header = &machine->header;
    uint64_t end = 0;
    while (end <= machine->start && cubin_read(machine->table, end, header, sizeof *header)) {
        machine->unit = end;
        end += sizeof header->length + header->length;
    }
    machine->at =
        machine->unit + offsetof(struct unit_header, instruction_length) + header->header_length;
    bool is_known = header->version <= 3 && header->line_range > 0 && end <= machine->table.length;
    while (is_known && machine->at < end && run_one(machine))
        continue;
}

bool cubin_is_library_path(const char *path)
{
    const char *headers = strstr(path, "/include");
    return (headers && (!headers[8] || headers[8] == '/')) || strstr(path, "-packages/");
}

struct cubin_line cubin_caller_of(struct cubin cubin, const char *function, uint32_t offset)
{
    struct cubin_line found = {"", "", 0};
    struct machine machine = {cubin_find_section(cubin, ".debug_line", "").contents,
                              .start = find_start(cubin, function), .row = {.file = 1, .line = 1}};
    read_rows(&machine);
    size_t number = machine.count;
    while (number > 0 && machine.rows[number - 1].address > offset)
        number--;
    while (number > 0) {
        const struct row *row = &machine.rows[number - 1];
        found = line_of(&machine, row);
        bool is_library = cubin_is_library_path(found.folder) || cubin_is_library_path(found.file);
        number = is_library && row->caller < number ? row->caller : 0;
    }
    free(machine.rows);
    return found;
}
