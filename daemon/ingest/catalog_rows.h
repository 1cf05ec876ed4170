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

/* What an entry is in every workload. */
struct catalog_symbol {
    int64_t name_id, symbol_id, shape_id;
};

struct catalog_name {
    char *key;  /* see kernel_name_key */
    char *name; /* may be NULL if the key is in the catalog */
};

/* 0 if the key is new. */
int64_t catalog_find_name(struct database *database, const char *key);

struct catalog_source catalog_add_source(struct database *writer, const struct batch *batch);

struct catalog_symbol catalog_add_symbol(struct database *writer, const struct batch_kernel *kernel,
                                         const struct catalog_name *name);

struct wanted_kernel {
    int64_t id; /* at first from catalog_kernel_id */
    int64_t name_id;
    int64_t number;
};

/* A hash of texts gives a kernel the same id in every database, unless another has that. */
int64_t catalog_kernel_id(const char *workload, const char *gpu_model, const char *key);

/* Sets the ids and numbers of up to STATEMENT_IDS kernels of the source's workload and model. */
void catalog_add_kernels(struct database *writer, const struct catalog_source *source,
                         struct wanted_kernel *kernels, size_t count);

void catalog_add_kernel_symbol(struct database *writer, int64_t kernel_id, int64_t symbol_id);

#endif
