/* A cubin is an ELF file. A kernel's static shared memory is its section .nv.shared.SYMBOL, and its
 * registers are a record in the section .nv.info. */
#include "cubin_sizes.h"

#include <elf.h>
#include <string.h>

#include "text.h"

#define RESERVED_BYTES 1024
#define FORMAT_WITH_LENGTH 4 /* of a record; the others hold their value in its place */
#define ATTRIBUTE_REGISTERS 0x2f

/* False past the end of the file. */
static bool read_at(struct cubin cubin, uint64_t offset, void *item, size_t bytes)
{
    if (offset > cubin.length || bytes > cubin.length - offset)
        return false;
    memcpy(item, (const char *)cubin.bytes + offset, bytes);
    return true;
}

static const char *text_at(struct cubin cubin, uint64_t offset)
{
    const char *bytes = cubin.bytes;
    return offset < cubin.length && memchr(bytes + offset, 0, cubin.length - offset)
               ? bytes + offset
               : "";
}

static Elf64_Shdr section_at(struct cubin cubin, const Elf64_Ehdr *file, uint32_t index)
{
    Elf64_Shdr section = {0};
    read_at(cubin, file->e_shoff + index * sizeof section, &section, sizeof section);
    return section;
}

static int64_t find_registers(struct cubin cubin, const Elf64_Ehdr *file, const Elf64_Shdr *info,
                              const char *function)
{
    Elf64_Shdr symbols = section_at(cubin, file, info->sh_link);
    uint64_t names = section_at(cubin, file, symbols.sh_link).sh_offset;
    struct {
        uint8_t format, attribute;
        uint16_t length;
        uint32_t symbol, value;
    } record;
    Elf64_Sym symbol;
    for (uint64_t at = 0; at + sizeof record <= info->sh_size &&
                          read_at(cubin, info->sh_offset + at, &record, sizeof record);
         at += 4U + (record.format == FORMAT_WITH_LENGTH ? record.length : 0))
        if (record.attribute == ATTRIBUTE_REGISTERS &&
            read_at(cubin, symbols.sh_offset + record.symbol * sizeof symbol, &symbol,
                    sizeof symbol) &&
            strcmp(text_at(cubin, names + symbol.st_name), function) == 0)
            return record.value;
    return 0;
}

struct cubin_sizes cubin_sizes_of(struct cubin cubin, const char *function)
{
    static const char shared[] = ".nv.shared.";
    struct cubin_sizes sizes = {0};
    Elf64_Ehdr file;
    if (!read_at(cubin, 0, &file, sizeof file) || memcmp(file.e_ident, ELFMAG, SELFMAG) != 0)
        return sizes;
    uint64_t names = section_at(cubin, &file, file.e_shstrndx).sh_offset;
    for (uint32_t i = 0; i < file.e_shnum; i++) {
        Elf64_Shdr section = section_at(cubin, &file, i);
        const char *name = text_at(cubin, names + section.sh_name);
        if (strcmp(name, ".nv.info") == 0)
            sizes.registers = find_registers(cubin, &file, &section, function);
        else if (strcmp(name, ".nv.shared.reserved.0") == 0)
            sizes.reserved_bytes = RESERVED_BYTES;
        else if (text_starts_with(name, shared) && strcmp(name + strlen(shared), function) == 0)
            sizes.shared_bytes = (uint32_t)section.sh_size;
    }
    return sizes;
}
