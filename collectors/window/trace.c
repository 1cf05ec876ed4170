#include "trace.h"

#include <stdlib.h>
#include <string.h>

#include "hash.h"

static bool same_kernel(const struct batch_kernel *left, const struct batch_kernel *right)
{
    return left->shared_bytes == right->shared_bytes &&
           memcmp(left->grid, right->grid, sizeof left->grid) == 0 &&
           memcmp(left->block, right->block, sizeof left->block) == 0 &&
           strncmp(left->symbol, right->symbol, BATCH_MAX_SYMBOL_BYTES) == 0;
}

/* The slot that holds `kernel`, or the free one where it belongs. */
static uint32_t *find_slot(const struct trace *trace, const struct batch_kernel *kernel)
{
    uint64_t hash =
        hash_bytes(HASH_START, kernel->symbol, strnlen(kernel->symbol, BATCH_MAX_SYMBOL_BYTES));
    hash = hash_mix(hash_bytes(hash, kernel->grid, sizeof kernel->grid));
    for (;; hash++) {
        uint32_t *slot = &trace->slots[hash % trace->slot_count];
        if (*slot == 0 || same_kernel(&trace->kernels[*slot - 1], kernel))
            return slot;
    }
}

static bool grow_slots(struct trace *trace)
{
    size_t count = trace->slot_count ? 2 * trace->slot_count : 256;
    uint32_t *slots = calloc(count, sizeof *slots);
    if (!slots)
        return false;
    free(trace->slots);
    trace->slots = slots;
    trace->slot_count = count;
    for (size_t i = 0; i < trace->kernel_count; i++)
        *find_slot(trace, &trace->kernels[i]) = (uint32_t)i + 1;
    return true;
}

bool trace_add(struct trace *trace, struct launch launch, const struct batch_kernel *kernel)
{
    if (!ARRAY_RESERVE(trace->launches, trace->launch_capacity, trace->launch_count + 1) ||
        !ARRAY_RESERVE(trace->kernels, trace->kernel_capacity, trace->kernel_count + 1) ||
        (2 * trace->kernel_count >= trace->slot_count && !grow_slots(trace)))
        return false;
    uint32_t *slot = find_slot(trace, kernel);
    if (*slot == 0) {
        struct batch_kernel *copy = &trace->kernels[trace->kernel_count];
        *copy = *kernel;
        copy->symbol = strndup(kernel->symbol, BATCH_MAX_SYMBOL_BYTES);
        if (!copy->symbol)
            return false;
        *slot = (uint32_t)++trace->kernel_count;
    }
    launch.kernel = *slot - 1;
    launch.uses_shared = kernel->shared_bytes != 0;
    trace->launches[trace->launch_count++] = launch;
    return true;
}

static int by_start(const void *left_item, const void *right_item)
{
    const struct launch *left = left_item, *right = right_item;
    return (left->start_ns > right->start_ns) - (left->start_ns < right->start_ns);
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
    if (kept > 0)
        qsort(trace->launches, kept, sizeof *trace->launches, by_start);
}

void trace_free(struct trace *trace)
{
    for (size_t i = 0; i < trace->kernel_count; i++)
        free((char *)trace->kernels[i].symbol);
    free(trace->kernels);
    free(trace->launches);
    free(trace->slots);
    *trace = (struct trace){0};
}
