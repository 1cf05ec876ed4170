/* Kernels: the ranking, and one in detail. */
#ifndef BANKWATCH_QUERY_KERNELS_H
#define BANKWATCH_QUERY_KERNELS_H

#include "kernel_page.h"
#include "view.h"

/* Costliest first. Returns the figures of all that the filter matches, on whatever page. */
struct figures query_kernels(struct view *view, struct list *list, kernel_visitor *visit);

/* The same by workload and id, an order that new batches do not change between two pages. */
struct figures query_kernels_by_workload(struct view *view, struct list *list,
                                         kernel_visitor *visit);

struct shape {
    const char *grid_json, *block_json;
    int64_t shared_bytes;
};

/* Its texts last until the next call. */
bool query_shape(struct view *view, int64_t id, struct shape *shape);

struct shape_item {
    const char *method;
    struct shape shape;
    struct figures figures;
};

/* Called in this order. */
struct kernel_detail_visitor {
    kernel_visitor *kernel;
    void (*symbol)(void *context, const char *symbol);            /* newest first, and then NULL */
    void (*shape)(void *context, const struct shape_item *shape); /* costliest first */
    void (*rest)(void *context, int64_t launches); /* of shapes that were not given */
};

enum store_status query_kernel(struct view *view, int64_t id, const struct filter *filter,
                               const struct kernel_detail_visitor *visit, void *context,
                               struct failure *failure);

#endif
