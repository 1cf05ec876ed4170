#include "trace_batch.h"

#include <stdlib.h>

/* Covers the clocks' slack, and the neighbours that attribution learns a kernel's rates from. */
#define MARGIN_NS 100000

#define MOST_ROWS 60000

/* The first launch always counts: it tells untraced launches from an idle GPU. */
static bool bears_on(const struct trace *trace, size_t index, int64_t start_ns, int64_t end_ns)
{
    const struct launch *launch = &trace->launches[index];
    return index == 0 ||
           (launch->end_ns > start_ns - MARGIN_NS && launch->start_ns < end_ns + MARGIN_NS);
}

bool trace_batch_make(struct batch *batch, const struct trace *trace, int64_t start_ns,
                      int64_t end_ns)
{
    size_t most_rows = trace->launch_count < MOST_ROWS ? trace->launch_count : MOST_ROWS;
    struct batch_kernel *kernels = calloc(trace->kernel_count + 1, sizeof *kernels);
    struct batch_launch *rows = calloc(most_rows + 1, sizeof *rows);
    size_t *entries = calloc(trace->kernel_count + 1, sizeof *entries); /* a place plus 1, or 0 */
    *batch = (struct batch){
        .time_ns = trace->launch_count > 0 ? trace->launches[0].start_ns : start_ns,
        .columns = COLUMN_BIT(COLUMN_KERNEL) | COLUMN_BIT(COLUMN_START_NS) |
                   COLUMN_BIT(COLUMN_DURATION_NS),
        .kernels = kernels,
        .launches = rows,
    };
    bool is_made = kernels && rows && entries;
    for (size_t i = 0; is_made && i < trace->launch_count && batch->launch_count < most_rows; i++) {
        const struct launch *launch = &trace->launches[i];
        if (!bears_on(trace, i, start_ns, end_ns))
            continue;
        if (entries[launch->kernel] == 0) {
            kernels[batch->kernel_count] = trace->kernels[launch->kernel];
            entries[launch->kernel] = ++batch->kernel_count;
        }
        int64_t *cells = rows[batch->launch_count++].cells;
        cells[COLUMN_KERNEL] = (int64_t)entries[launch->kernel] - 1;
        cells[COLUMN_START_NS] = launch->start_ns - batch->time_ns;
        cells[COLUMN_DURATION_NS] = launch->end_ns - launch->start_ns;
    }
    free(entries);
    return is_made;
}

void trace_batch_free(struct batch *batch)
{
    free((void *)batch->kernels);
    free((void *)batch->launches);
    *batch = (struct batch){0};
}

bool trace_batch_read(struct trace *trace, const struct batch *batch)
{
    const int64_t longest_ns = INT64_MAX / 4; /* so that three times add up */
    if (batch->launch_count > MOST_ROWS || batch->time_ns > 2 * longest_ns)
        return false;
    for (size_t i = 0; i < batch->launch_count; i++) {
        const int64_t *cells = batch->launches[i].cells;
        int64_t start_ns = cells[COLUMN_START_NS], duration_ns = cells[COLUMN_DURATION_NS];
        if (start_ns < 0 || start_ns > longest_ns || duration_ns <= 0 || duration_ns > longest_ns)
            return false;
        struct batch_kernel kernel = batch->kernels[cells[COLUMN_KERNEL]];
        kernel.lines = NULL;
        kernel.line_count = 0;
        kernel.explanation = NULL;
        start_ns += batch->time_ns;
        if (!trace_add(trace,
                       (struct launch){.start_ns = start_ns, .end_ns = start_ns + duration_ns},
                       &kernel))
            return false;
    }
    return true;
}
