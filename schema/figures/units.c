/* How busy a launch kept each unit of the GPU, and what follows from that. */
#include <math.h>

#include "figures.h"

#define BOUNDING_SHARE 0.5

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

/* NAN without the count or the rate. */
static double busy_seconds(int64_t count, double billions_a_second, double most)
{
    return count == NOT_MEASURED || !(billions_a_second > 0) || isnan(most)
               ? NAN
               : fmin((double)count / 1e9 / billions_a_second, most);
}

void units_estimate(struct figures *figures, const struct batch *batch,
                    const struct batch_launch *launch, const struct figure_scale *scale)
{
    const int64_t *cells = launch->cells;
    double *estimates = figures->seconds, seconds = figures_covered_seconds(launch);
    double dram = busy_seconds(cells[COLUMN_DRAM_BYTES], batch->source.dram_gb_per_s, seconds);
    double tensor = busy_seconds(cells[COLUMN_TENSOR_NS], 1, seconds);
    double shared =
        figures_pipe_seconds(batch, launch, wavefronts_of(cells, scale->has_all_traffic));
    if (!isnan(tensor)) {
        estimates[ESTIMATE_TENSOR] = tensor * scale->every_row;
        estimates[ESTIMATE_TENSOR_BASIS] = estimates[ESTIMATE_GPU];
    }
    if (!isnan(dram) && !isnan(shared)) {
        estimates[ESTIMATE_SHARED] = shared * scale->every_row;
        estimates[ESTIMATE_DRAM] = dram * scale->every_row;
        estimates[ESTIMATE_UNITS_BASIS] = estimates[ESTIMATE_GPU];
        if (cells[COLUMN_L2_BYTES] != NOT_MEASURED)
            estimates[ESTIMATE_L2] = (double)cells[COLUMN_L2_BYTES] * scale->every_row;
    }
    /* Without its conflicts, a launch would still last as long as another unit needs. */
    double spare = seconds - fmax(dram, tensor) / UNITS_ATTAINABLE_SHARE;
    if (!isnan(spare) && estimates[ESTIMATE_LOST] > fmax(spare, 0) * scale->lost_row)
        estimates[ESTIMATE_HIDDEN] = estimates[ESTIMATE_LOST] - fmax(spare, 0) * scale->lost_row;
}

static double share_of(const struct figures *figures, enum figure_estimate part,
                       enum figure_estimate basis)
{
    return figures->seconds[basis] > 0 ? figures->seconds[part] / figures->seconds[basis] : NAN;
}

double units_shared_share(const struct figures *figures)
{
    return share_of(figures, ESTIMATE_SHARED, ESTIMATE_UNITS_BASIS);
}

double units_dram_share(const struct figures *figures)
{
    return share_of(figures, ESTIMATE_DRAM, ESTIMATE_UNITS_BASIS);
}

double units_tensor_share(const struct figures *figures)
{
    return share_of(figures, ESTIMATE_TENSOR, ESTIMATE_TENSOR_BASIS);
}

double units_l2_bytes(const struct figures *figures)
{
    return round(share_of(figures, ESTIMATE_L2, ESTIMATE_UNITS_BASIS) *
                 figures->seconds[ESTIMATE_GPU]);
}

double units_likely_gain(const struct figures *figures)
{
    double lost = figures->seconds[ESTIMATE_LOST], hidden = figures->seconds[ESTIMATE_HIDDEN];
    return isnan(hidden) ? lost : fmax(lost - hidden, 0);
}

const char *units_bound(const struct figures *figures)
{
    double dram = units_dram_share(figures), shared = units_shared_share(figures);
    double tensor = units_tensor_share(figures), most = fmax(fmax(dram, shared), tensor);
    if (most >= BOUNDING_SHARE)
        return most == dram ? "dram" : most == shared ? "shared" : "tensor";
    return isnan(dram) || isnan(tensor) ? NULL : "other";
}
