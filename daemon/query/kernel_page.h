/* The kernels that a list has chosen for its page: their figures in full, and their names. */
#ifndef BANKWATCH_KERNEL_PAGE_H
#define BANKWATCH_KERNEL_PAGE_H

#include "ranking.h"
#include "selection.h"

struct kernel_key {
    int64_t workload_id, model_id, name_id;
};

struct kernel_item {
    int64_t id;
    const char *name, *short_name, *workload, *gpu_model;
    struct total total;
};

typedef void kernel_visitor(void *context, const struct kernel_item *kernel);

/* Gives each its total. */
void kernel_page_add_up(const struct selection *selection, struct ranked *items, size_t count);

void kernel_page_visit(struct database *reader, const struct ranked *ranked, size_t count,
                       kernel_visitor *visit, void *context);

#endif
