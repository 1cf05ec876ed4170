#include "pipe_use.h"

#include <math.h>
#include <stdlib.h>

/* If all traffic was counted for a kernel, use only that. Its loads and stores may be a small part
 * of it. */
static int64_t wavefronts_of(const int64_t *cells, bool has_all_traffic)
{
    int64_t loads = cells[COLUMN_LOAD_WAVEFRONTS], stores = cells[COLUMN_STORE_WAVEFRONTS];
    if (has_all_traffic)
        return cells[COLUMN_ALL_WAVEFRONTS];
    if (loads == NOT_MEASURED || stores == NOT_MEASURED || loads > INT64_MAX - stores)
        return NOT_MEASURED;
    return loads + stores;
}

static struct pipe_use use_of_launch(const struct batch *batch, const struct batch_launch *launch,
                                     bool has_all_traffic)
{
    const int64_t *cells = launch->cells;
    double shared = figures_pipe_seconds(batch, launch, wavefronts_of(cells, has_all_traffic));
    if (isnan(shared) || cells[COLUMN_DRAM_BYTES] == NOT_MEASURED ||
        !(batch->source.dram_gb_per_s > 0))
        return (struct pipe_use){0};
    double seconds = (double)cells[COLUMN_DURATION_NS] / 1e9 * figures_covered_share(launch);
    double dram = (double)cells[COLUMN_DRAM_BYTES] / 1e9 / batch->source.dram_gb_per_s;
    return (struct pipe_use){seconds, shared, fmin(dram, seconds)};
}

struct pipe_use *pipe_use_of_kernels(const struct batch *batch)
{
    struct figure_scale *scales = figures_scales(batch);
    struct pipe_use *uses = scales ? calloc(batch->kernel_count + 1, sizeof *uses) : NULL;
    for (size_t i = 0; uses && i < batch->launch_count; i++) {
        int64_t kernel = batch->launches[i].cells[COLUMN_KERNEL];
        struct pipe_use use =
            use_of_launch(batch, &batch->launches[i], scales[kernel].has_all_traffic);
        pipe_use_add(&uses[kernel], &use);
    }
    free(scales);
    return uses;
}

void pipe_use_add(struct pipe_use *total, const struct pipe_use *part)
{
    total->seconds += part->seconds;
    total->shared_seconds += part->shared_seconds;
    total->dram_seconds += part->dram_seconds;
}

double pipe_use_shared_share(const struct pipe_use *use)
{
    return use->seconds > 0 ? use->shared_seconds / use->seconds : NAN;
}

double pipe_use_dram_share(const struct pipe_use *use)
{
    return use->seconds > 0 ? use->dram_seconds / use->seconds : NAN;
}
