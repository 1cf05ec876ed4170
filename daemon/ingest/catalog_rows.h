/* Each finds the rows of what a batch names, adding those that are new. */
#ifndef BANKWATCH_CATALOG_ROWS_H
#define BANKWATCH_CATALOG_ROWS_H

#include "database.h"
#include "kernel_lines.h"

struct catalog_source {
    int64_t workload_id, model_id, host_id, gpu_id;
};

/* One of a batch's `kernels`. */
struct catalog_entry {
    struct kernel_ref kernel;
    int64_t shape_id;
};

struct catalog_name {
    char *key;  /* see kernel_name_key */
    char *name; /* may be NULL if the key is in the catalog */
};

/* 0 if the key is new. */
int64_t catalog_find_name(struct database *database, const char *key);

struct catalog_source catalog_add_source(struct database *writer, const struct batch *batch);

struct catalog_entry catalog_add_entry(struct database *writer, const struct batch *batch,
                                       const struct catalog_source *source,
                                       const struct batch_kernel *kernel,
                                       const struct catalog_name *name);

/* The part of that which needs only the batch's workload and GPU model. A hash of texts gives a
 * kernel the same id in every database. */
struct kernel_ref catalog_add_kernel(struct database *writer, const struct batch *batch,
                                     const struct catalog_source *source,
                                     const struct catalog_name *name);

#endif
