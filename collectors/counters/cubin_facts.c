/* A kernel's static shared memory is its section .nv.shared.SYMBOL, its code is .text.SYMBOL, and
 * its registers are a record in the section .nv.info. */
#include "cubin_facts.h"

#include <stdlib.h>
#include <string.h>

#include "text.h"

#define RESERVED_BYTES 1024
#define FORMAT_WITH_LENGTH 4 /* of a record; the others hold their value in its place */
#define ATTRIBUTE_REGISTERS 0x2f

/* From Volta on. NVIDIA does not publish these, so test_cubins checks them on each architecture. */
#define INSTRUCTION_BYTES 16
#define OPCODE_MASK 0x1ff
#define OPCODE_ATOMS 0x18c
#define OPCODE_ATOMS_CAS 0x18d
#define OPCODE_LDGSTS 0x1ae
#define BITS_OF_POPC_INC (UINT64_C(5) << 24) /* this and the next are in its second half */
#define BIT_OF_CACHING (UINT64_C(1) << 17)

static int64_t find_registers(struct cubin cubin, const char *function)
{
    struct cubin info = cubin_find_section(cubin, ".nv.info", "").contents;
    struct cubin_section symbols = cubin_find_section(cubin, ".symtab", "");
    struct {
        uint8_t format, attribute;
        uint16_t length;
        uint32_t symbol, value;
    } record;
    for (uint64_t at = 0; cubin_read(info, at, &record, sizeof record);
         at += 4U + (record.format == FORMAT_WITH_LENGTH ? record.length : 0)) {
        const char *name = record.attribute == ATTRIBUTE_REGISTERS
                               ? cubin_symbol_at(cubin, &symbols, record.symbol, &(Elf64_Sym){0})
                               : NULL;
        if (name && strcmp(name, function) == 0)
            return record.value;
    }
    return 0;
}

struct cubin_sizes cubin_sizes_of(struct cubin cubin, const char *function)
{
    return (struct cubin_sizes){
        find_registers(cubin, function),
        (uint32_t)cubin_find_section(cubin, ".nv.shared.", function).header.sh_size,
        cubin_find_section(cubin, ".nv.shared.reserved.0", "").name ? RESERVED_BYTES : 0};
}

/* A function's own variable is mangled as _ZZ, the function, E, its name's length and its name. */
static const char *plain_name(const char *symbol)
{
    for (const char *at = symbol; text_starts_with(symbol, "_Z") && *at; at++) {
        char *name;
        if (*at >= '1' && *at <= '9' && strtoul(at, &name, 10) == strlen(name))
            return name;
    }
    return symbol;
}

size_t cubin_arrays_of(struct cubin cubin, const char *function, struct named_array *arrays,
                       size_t most)
{
    struct cubin_section shared = cubin_find_section(cubin, ".nv.shared.", function);
    struct cubin_section symbols = cubin_find_section(cubin, ".symtab", "");
    size_t count = 0;
    const char *name;
    Elf64_Sym each;
    for (uint64_t i = 0; shared.name && (name = cubin_symbol_at(cubin, &symbols, i, &each)); i++)
        if (count < most && each.st_shndx == shared.index &&
            ELF64_ST_TYPE(each.st_info) == STT_OBJECT && each.st_size > 0)
            arrays[count++] = (struct named_array){plain_name(name), (uint32_t)each.st_value,
                                                   (uint32_t)each.st_size};
    return count;
}

enum bank_form cubin_form_at(struct cubin code, uint64_t offset)
{
    uint64_t halves[2] = {0};
    cubin_read(code, offset, halves, sizeof halves);
    uint64_t opcode = halves[0] & OPCODE_MASK;
    if (opcode == OPCODE_ATOMS && (halves[1] & BITS_OF_POPC_INC) == BITS_OF_POPC_INC)
        return FORM_COUNTING;
    if (opcode == OPCODE_LDGSTS && !(halves[1] & BIT_OF_CACHING))
        return FORM_PAST_CACHE;
    return opcode == OPCODE_ATOMS_CAS ? FORM_TWO_OPERANDS : FORM_PLAIN;
}

static bool has_other_traffic(struct cubin code)
{
    uint16_t opcode;
    for (uint64_t at = 0; cubin_read(code, at, &opcode, sizeof opcode); at += INSTRUCTION_BYTES) {
        opcode &= OPCODE_MASK;
        if (opcode == OPCODE_ATOMS || opcode == OPCODE_ATOMS_CAS || opcode == OPCODE_LDGSTS)
            return true;
    }
    return false;
}

void cubin_list_other_traffic(struct cubin cubin, struct map *symbols)
{
    static const char prefix[] = ".text.";
    struct cubin_section each;
    for (uint32_t i = 0; (each = cubin_section_at(cubin, i)).name; i++)
        if (text_starts_with(each.name, prefix) && has_other_traffic(each.contents))
            map_add(symbols, MAP_TEXT(each.name + strlen(prefix)), 1, NULL);
}
