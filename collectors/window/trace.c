#include "trace.h"

#include <stdlib.h>
#include <string.h>

/* A symbol too long for a batch is cut. */
static uint32_t *add_place(struct trace *trace, struct batch_kernel kernel, bool *is_new)
{
    char *cut = NULL;
    if (strlen(kernel.symbol) > BATCH_MAX_SYMBOL_BYTES &&
        !(kernel.symbol = cut = strndup(kernel.symbol, BATCH_MAX_SYMBOL_BYTES)))
        return NULL;
    uint32_t *place = map_add(&trace->places, batch_kernel_key(&kernel), sizeof *place, is_new);
    free(cut);
    return place;
}

bool trace_add(struct trace *trace, struct launch launch, const struct batch_kernel *kernel)
{
    bool is_new;
    if (!ARRAY_RESERVE(trace->launches, trace->launch_capacity, trace->launch_count + 1) ||
        !ARRAY_RESERVE(trace->kernels, trace->kernel_capacity, trace->kernel_count + 1))
        return false;
    uint32_t *place = add_place(trace, *kernel, &is_new);
    if (!place)
        return false;
    if (is_new) {
        *place = (uint32_t)trace->kernel_count++;
        trace->kernels[*place] = *kernel;
        trace->kernels[*place].symbol = map_key_of(place).text;
    }
    launch.kernel = *place;
    launch.uses_shared = kernel->shared_bytes != 0;
    trace->launches[trace->launch_count++] = launch;
    return true;
}

static int by_start(const void *left_item, const void *right_item)
{
    const struct launch *left = left_item, *right = right_item;
    return (left->start_ns > right->start_ns) - (left->start_ns < right->start_ns);
}

void trace_sort(struct trace *trace)
{
    if (trace->launch_count > 0)
        qsort(trace->launches, trace->launch_count, sizeof *trace->launches, by_start);
}

void trace_select(struct trace *trace, int device, enum counted counted)
{
    size_t kept = 0;
    for (size_t i = 0; i < trace->launch_count; i++) {
        trace->launches[i].uses_shared |= counted == COUNTED_ALL_TRAFFIC;
        if (trace->launches[i].device == device)
            trace->launches[kept++] = trace->launches[i];
    }
    trace->launch_count = kept;
    trace_sort(trace);
}

void trace_free(struct trace *trace)
{
    free(trace->kernels);
    free(trace->launches);
    map_free(&trace->places);
    *trace = (struct trace){0};
}
