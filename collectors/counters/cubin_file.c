#include "cubin_file.h"

#include <string.h>

#include "text.h"

bool cubin_read(struct cubin cubin, uint64_t offset, void *item, size_t bytes)
{
    if (offset > cubin.length || bytes > cubin.length - offset)
        return false;
    memcpy(item, (const char *)cubin.bytes + offset, bytes);
    return true;
}

const char *cubin_text(struct cubin cubin, uint64_t offset)
{
    const char *bytes = cubin.bytes;
    return offset < cubin.length && memchr(bytes + offset, 0, cubin.length - offset)
               ? bytes + offset
               : "";
}

struct cubin_section cubin_section_at(struct cubin cubin, uint32_t index)
{
    Elf64_Ehdr file;
    Elf64_Shdr names, own;
    if (!cubin_read(cubin, 0, &file, sizeof file) || memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 ||
        index >= file.e_shnum ||
        !cubin_read(cubin, file.e_shoff + file.e_shstrndx * sizeof names, &names, sizeof names) ||
        !cubin_read(cubin, file.e_shoff + index * sizeof own, &own, sizeof own))
        return (struct cubin_section){0};
    struct cubin_section section = {own, cubin_text(cubin, names.sh_offset + own.sh_name),
                                    .index = index};
    if (own.sh_type != SHT_NOBITS && own.sh_offset <= cubin.length &&
        own.sh_size <= cubin.length - own.sh_offset)
        section.contents = (struct cubin){(char *)cubin.bytes + own.sh_offset, own.sh_size};
    return section;
}

struct cubin_section cubin_find_section(struct cubin cubin, const char *prefix, const char *rest)
{
    struct cubin_section each;
    for (uint32_t i = 0; (each = cubin_section_at(cubin, i)).name; i++)
        if (text_starts_with(each.name, prefix) && strcmp(each.name + strlen(prefix), rest) == 0)
            break;
    return each;
}

const char *cubin_symbol_at(struct cubin cubin, const struct cubin_section *symbols, uint64_t index,
                            Elf64_Sym *symbol)
{
    return cubin_read(symbols->contents, index * sizeof *symbol, symbol, sizeof *symbol)
               ? cubin_text(cubin_section_at(cubin, symbols->header.sh_link).contents,
                            symbol->st_name)
               : NULL;
}
