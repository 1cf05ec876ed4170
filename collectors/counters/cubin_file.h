/* A module of GPU code, which is an ELF file. Every read is checked against its length. */
#ifndef BANKWATCH_CUBIN_FILE_H
#define BANKWATCH_CUBIN_FILE_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

struct cubin {
    void *bytes;
    size_t length;
};

/* False past the end. */
bool cubin_read(struct cubin cubin, uint64_t offset, void *item, size_t bytes);

/* "" past the end. */
const char *cubin_text(struct cubin cubin, uint64_t offset);

/* All zero if there is no such section. */
struct cubin_section {
    Elf64_Shdr header;
    const char *name; /* NULL past the last */
    uint32_t index;
    struct cubin contents; /* empty if the file does not hold them */
};
struct cubin_section cubin_section_at(struct cubin cubin, uint32_t index);
struct cubin_section cubin_find_section(struct cubin cubin, const char *prefix, const char *rest);

/* Returns its name, or NULL past the last. `symbols` is the section .symtab. */
const char *cubin_symbol_at(struct cubin cubin, const struct cubin_section *symbols, uint64_t index,
                            Elf64_Sym *symbol);

#endif
