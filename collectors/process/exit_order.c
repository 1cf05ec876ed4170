#include "exit_order.h"

#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

/* NOLINTNEXTLINE(bugprone-reserved-identifier): what atexit and C++'s static objects call */
extern int __cxa_atexit(void (*handler)(void *), void *argument, void *library);

typedef __typeof__(&__cxa_atexit) registrar;

static void (*_Atomic leader)(void);

struct follower {
    void (*handler)(void *);
    void *argument;
};

static void lead_and_follow(void *context)
{
    struct follower follower = *(struct follower *)context;
    free(context);
    atomic_load (&leader)();
    follower.handler(follower.argument);
}

/* One handler for both, as an exit could come between the registering of two. */
static int register_and_lead(void (*handler)(void *), void *argument, void *library)
{
    struct follower *follower = malloc(sizeof *follower);
    if (!follower)
        return __cxa_atexit(handler, argument, library);
    *follower = (struct follower){handler, argument};
    int result = __cxa_atexit(lead_and_follow, follower, library);
    if (result != 0)
        free(follower);
    return result;
}

/* NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers */

static const ElfW(Phdr) * find_segment(const struct dl_phdr_info *object, ElfW(Word) type)
{
    for (int i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == type)
            return &object->dlpi_phdr[i];
    return NULL;
}

/* 0 if there is none. glibc has made the addresses among them absolute. */
static ElfW(Addr) dynamic_value(const struct dl_phdr_info *object, ElfW(Sxword) tag)
{
    const ElfW(Phdr) *segment = find_segment(object, PT_DYNAMIC);
    if (!segment)
        return 0;
    const ElfW(Dyn) *entry = (const ElfW(Dyn) *)(object->dlpi_addr + segment->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_ptr : 0;
}

/* NVIDIA's libraries bind lazily, so their links stay writable. Others are left as they are. */
static bool is_writable(const struct dl_phdr_info *object, ElfW(Addr) offset)
{
    const ElfW(Phdr) *sealed = find_segment(object, PT_GNU_RELRO);
    return !sealed || offset < sealed->p_vaddr || offset >= sealed->p_vaddr + sealed->p_memsz;
}

static int redirect(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    const char *file = basename(object->dlpi_name);
    if (!text_starts_with(file, "libcupti") && !text_starts_with(file, "libnvperf"))
        return 0;
    const ElfW(Rela) *links = (const ElfW(Rela) *)dynamic_value(object, DT_JMPREL);
    const ElfW(Sym) *symbols = (const ElfW(Sym) *)dynamic_value(object, DT_SYMTAB);
    const char *names = (const char *)dynamic_value(object, DT_STRTAB);
    if (dynamic_value(object, DT_PLTREL) != DT_RELA || !links || !symbols ||
        (ElfW(Addr))names <= object->dlpi_addr)
        return 0;
    for (size_t i = 0; i < dynamic_value(object, DT_PLTRELSZ) / sizeof *links; i++)
        if (strcmp(names + symbols[ELF64_R_SYM(links[i].r_info)].st_name, "__cxa_atexit") == 0 &&
            is_writable(object, links[i].r_offset))
            *(_Atomic registrar *)(object->dlpi_addr + links[i].r_offset) = register_and_lead;
    return 0;
}

/* NOLINTEND(performance-no-int-to-ptr) */

void exit_order_lead(void (*handler)(void))
{
    leader = handler;
    dl_iterate_phdr(redirect, NULL);
    atexit(handler);
}
