/* The page's files, which embed.cmake compiles in. */
#ifndef BANKWATCH_PAGE_FILES_H
#define BANKWATCH_PAGE_FILES_H

#include <stddef.h>

struct page_file {
    const char *name; /* its path under static/; NULL ends the table */
    const char *content_type;
    size_t length;
    const char *bytes;
};

extern const struct page_file page_files[];

#endif
