#include "zero_pages.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool is_zero(const char *page, size_t bytes)
{
    return page[0] == 0 && memcmp(page, page + 1, bytes - 1) == 0;
}

void zero_pages_release(void *start, size_t bytes)
{
    size_t page_bytes = (size_t)getpagesize(), skipped = -(uintptr_t)start % page_bytes;
    if (bytes < skipped + page_bytes)
        return;
    char *page = (char *)start + skipped, *end = page + (bytes - skipped) / page_bytes * page_bytes;
    madvise(page, (size_t)(end - page), MADV_NOHUGEPAGE); /* or the kernel may fill the holes */
    while (page < end) {
        char *first = page;
        while (page < end && is_zero(page, page_bytes))
            page += page_bytes;
        if (page > first)
            madvise(first, (size_t)(page - first), MADV_DONTNEED);
        else
            page += page_bytes;
    }
}

void zero_pages_release_in(const struct loaded_object *object)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];
        uintptr_t past_file = object->base + segment->p_vaddr + segment->p_filesz;
        if (segment->p_type == PT_LOAD)
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): ELF gives addresses as integers */
            zero_pages_release((void *)past_file, segment->p_memsz - segment->p_filesz);
    }
}
