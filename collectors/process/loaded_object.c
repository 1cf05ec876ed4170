#include "loaded_object.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "buffer.h"

/* NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers */

/* 0 if there is none. glibc has made the addresses among them absolute. */
static uintptr_t dynamic_value(const struct loaded_object *object, ElfW(Sxword) tag)
{
    const ElfW(Dyn) *entry = object->dynamic;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_ptr : 0;
}

static bool describe(struct loaded_object *object, const struct dl_phdr_info *info)
{
    *object = (struct loaded_object){.path = info->dlpi_name,
                                     .base = info->dlpi_addr,
                                     .segments = info->dlpi_phdr,
                                     .segment_count = info->dlpi_phnum};
    for (size_t i = 0; i < object->segment_count; i++)
        if (object->segments[i].p_type == PT_DYNAMIC)
            object->dynamic = (const ElfW(Dyn) *)(object->base + object->segments[i].p_vaddr);
    /* The kernel's vDSO keeps its addresses relative. */
    if (!object->dynamic || !loaded_object_holds(object, dynamic_value(object, DT_STRTAB), PF_R))
        return false;
    object->symbols = (ElfW(Sym) *)dynamic_value(object, DT_SYMTAB);
    object->names = (const char *)dynamic_value(object, DT_STRTAB);
    object->soname = object->names + dynamic_value(object, DT_SONAME);
    const Elf32_Word *hash = (const Elf32_Word *)dynamic_value(object, DT_HASH);
    object->symbol_count = hash ? hash[1] : 0;
    return true;
}

struct search {
    const ElfW(Dyn) * dynamic;
    struct loaded_object *found;
};

static int match_dynamic(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    const struct search *search = data;
    return describe(search->found, info) && search->found->dynamic == search->dynamic;
}

bool loaded_object_open(struct loaded_object *object, void *handle)
{
    struct link_map *map = NULL;
    return dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 &&
           dl_iterate_phdr(match_dynamic, &(struct search){map->l_ld, object}) != 0;
}

struct listing {
    bool (*is_wanted)(const struct loaded_object *);
    struct buffer paths; /* each with its terminator */
};

static int list_wanted(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct listing *listing = data;
    struct loaded_object object;
    if (describe(&object, info) && listing->is_wanted(&object))
        buffer_append(&listing->paths, object.path, strlen(object.path) + 1);
    return 0;
}

/* The loader also lists objects that another thread is still linking. dlopen waits for that. */
void loaded_object_each(bool (*is_wanted)(const struct loaded_object *),
                        void (*visit)(const struct loaded_object *))
{
    struct listing listing = {.is_wanted = is_wanted};
    dl_iterate_phdr(list_wanted, &listing);
    for (size_t at = 0; at < listing.paths.length; at += strlen(listing.paths.data + at) + 1) {
        const char *path = listing.paths.data + at;
        void *handle = dlopen(*path ? path : NULL, RTLD_LAZY | RTLD_NOLOAD);
        struct loaded_object object;
        if (handle && loaded_object_open(&object, handle))
            visit(&object);
    }
    buffer_free(&listing.paths);
}

bool loaded_object_needs(const struct loaded_object *object, const char *soname)
{
    for (const ElfW(Dyn) *entry = object->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && strcmp(object->names + entry->d_un.d_val, soname) == 0)
            return true;
    return false;
}

bool loaded_object_holds(const struct loaded_object *object, uintptr_t address, unsigned flags)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags &&
            address - object->base - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

/* The loader seals the pages of the RELRO segment, but not a last one that it only begins. */
static bool is_sealed(const struct loaded_object *object, uintptr_t page, uintptr_t page_bytes)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        uintptr_t start = object->base + object->segments[i].p_vaddr;
        if (object->segments[i].p_type == PT_GNU_RELRO && page + page_bytes > start &&
            page + page_bytes <= start + object->segments[i].p_memsz)
            return true;
    }
    return false;
}

bool loaded_object_write(const struct loaded_object *object, uintptr_t *place, uintptr_t value)
{
    uintptr_t address = (uintptr_t)place, page_bytes = (uintptr_t)getpagesize();
    uintptr_t page = address - address % page_bytes;
    bool is_writable =
        loaded_object_holds(object, address, PF_W) && !is_sealed(object, page, page_bytes);
    int protection = PROT_READ | (loaded_object_holds(object, address, PF_X) ? PROT_EXEC : 0);
    if (!is_writable && mprotect((void *)page, page_bytes, protection | PROT_WRITE) != 0)
        return false;
    atomic_store((_Atomic uintptr_t *)place, value);
    if (!is_writable)
        mprotect((void *)page, page_bytes, protection);
    return true;
}

bool loaded_object_redirect_import(const struct loaded_object *object, const char *name,
                                   uintptr_t replacement)
{
    static const ElfW(Sxword) tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    bool is_done = true;
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        const ElfW(Rela) *links = (const ElfW(Rela) *)dynamic_value(object, tables[table][0]);
        size_t count = dynamic_value(object, tables[table][1]) / sizeof *links;
        /* Those that name no symbol come first, and can be hundreds of thousands. */
        size_t first = tables[table][0] == DT_RELA ? dynamic_value(object, DT_RELACOUNT) : 0;
        for (size_t i = first; links && i < count; i++) {
            const ElfW(Sym) *symbol = &object->symbols[ELF64_R_SYM(links[i].r_info)];
            if (symbol->st_shndx == SHN_UNDEF && strcmp(object->names + symbol->st_name, name) == 0)
                is_done &= loaded_object_write(
                    object, (uintptr_t *)(object->base + links[i].r_offset), replacement);
        }
    }
    return is_done;
}

bool loaded_object_redirect_export(const struct loaded_object *object, const char *name,
                                   uintptr_t replacement)
{
    for (size_t i = 0; i < object->symbol_count; i++) {
        ElfW(Sym) *symbol = &object->symbols[i];
        if (symbol->st_shndx != SHN_UNDEF && strcmp(object->names + symbol->st_name, name) == 0)
            return loaded_object_write(object, &symbol->st_value, replacement - object->base);
    }
    return false;
}

/* NOLINTEND(performance-no-int-to-ptr) */
