/* Single launches. */
#ifndef BANKWATCH_QUERY_LAUNCHES_H
#define BANKWATCH_QUERY_LAUNCHES_H

#include "query_kernels.h"

struct launch_item {
    const char *run, *method, *host, *gpu_uuid;
    int64_t kernel_id; /* this and the next line only in a list of all kernels; else 0 */
    const char *kernel, *gpu_model, *workload, *team;
    int64_t rank;
    int64_t time_ns; /* its batch's, which COLUMN_START_NS counts from */
    struct shape shape;
    const struct batch_launch *row;
};

typedef void launch_visitor(void *context, const struct launch_item *launch);

/* Oldest first: by run, then by batch, then as in the batch. `past_quota` is how many more the
 * kernel had in the runs that match. `kernel_id` may be NOT_MEASURED, for all. */
enum store_status query_launches(struct view *view, int64_t kernel_id, struct list *list,
                                 launch_visitor *visit, int64_t *past_quota,
                                 struct failure *failure);

#endif
