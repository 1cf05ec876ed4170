/* Copies of the job's modules, for their line tables. Any thread may call these. */
#ifndef BANKWATCH_CUBINS_H
#define BANKWATCH_CUBINS_H

#include <pthread.h>

#include "cubin_file.h"
#include "vendor.h"

/* An instruction's source file, for the caller to free, and its line. NULL if there is none. For
 * one from a library's inlined function, they are the caller's. */
char *cubin_locate(const struct vendor *vendor, struct cubin cubin, const char *function,
                   uint32_t offset, int64_t *line);

/* Set `vendor` and the mutex, and zero the rest. */
struct cubins {
    const struct vendor *vendor;
    pthread_mutex_t mutex;
    struct kept_cubin *items;
    size_t count, capacity, bytes;
};

/* Past a gigabyte in all, or without memory, a module is not kept. */
void cubins_add(struct cubins *cubins, const void *bytes, size_t length);

/* As cubin_locate, in the module that has this checksum. */
char *cubins_locate(struct cubins *cubins, uint32_t checksum, const char *function, uint32_t offset,
                    int64_t *line);

void cubins_free(struct cubins *cubins);

#endif
