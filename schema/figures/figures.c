#include "figures.h"

#include <math.h>
#include <stdlib.h>

#include "json_writer.h"

#define HOUR_SECONDS 3600

const char *const figure_sum_names[SUM_COUNT] = {
#define COLUMN(id, name, summing, ...) IF_##summing([SUM_##id] = (name), )
#include "columns.def"
    [SUM_PAIRED_CONFLICTS] = "paired_conflicts", [SUM_PAIRED_WAVEFRONTS] = "paired_wavefronts",
    [SUM_ALL_CONFLICTS] = "all_conflicts",       [SUM_ALL_WAVEFRONTS] = "all_wavefronts",
    [SUM_UNTIMED_LAUNCHES] = "untimed_launches", [SUM_HEARD_HOURS] = "heard_hours",
    [SUM_RECORDED_HOURS] = "recorded_hours",
};

const char *const figure_estimate_names[ESTIMATE_COUNT] = {
    [ESTIMATE_GPU] = "gpu_seconds",       [ESTIMATE_MEASURED] = "measured_seconds",
    [ESTIMATE_LOST] = "lost_seconds",     [ESTIMATE_LOST_BASIS] = "lost_basis_seconds",
    [ESTIMATE_HIDDEN] = "hidden_seconds", [ESTIMATE_UNITS_BASIS] = "units_basis_seconds",
    [ESTIMATE_SHARED] = "shared_seconds", [ESTIMATE_DRAM] = "dram_seconds",
    [ESTIMATE_L2] = "l2_scaled_bytes",    [ESTIMATE_TENSOR_BASIS] = "tensor_basis_seconds",
    [ESTIMATE_TENSOR] = "tensor_seconds",
};

/* For each of the first sums, the column that it is the total of. */
static const enum batch_column summed_columns[] = {
#define COLUMN(id, name, summing, ...) IF_##summing(COLUMN_##id, )
#include "columns.def" // NOLINT(readability-duplicate-include)
};

static const struct {
    enum batch_column conflicts, wavefronts;
    enum figure_sum conflict_sum, wavefront_sum;
} pairs[] = {
    {COLUMN_LOAD_CONFLICTS, COLUMN_LOAD_WAVEFRONTS, SUM_PAIRED_CONFLICTS, SUM_PAIRED_WAVEFRONTS},
    {COLUMN_STORE_CONFLICTS, COLUMN_STORE_WAVEFRONTS, SUM_PAIRED_CONFLICTS, SUM_PAIRED_WAVEFRONTS},
    {COLUMN_ALL_CONFLICTS, COLUMN_ALL_WAVEFRONTS, SUM_ALL_CONFLICTS, SUM_ALL_WAVEFRONTS},
};

static int64_t add_counts(int64_t left, int64_t right)
{
    if (left == NOT_MEASURED || right == NOT_MEASURED)
        return left == NOT_MEASURED ? right : left;
    return left > INT64_MAX - right ? INT64_MAX : left + right;
}

struct figures figures_empty(void)
{
    struct figures figures = {0};
    for (int sum = 0; sum < SUM_COUNT; sum++)
        figures.sums[sum] = NOT_MEASURED;
    for (int estimate = 0; estimate < ESTIMATE_COUNT; estimate++)
        figures.seconds[estimate] = NAN;
    return figures;
}

void figures_add(struct figures *total, const struct figures *part)
{
    total->launches += part->launches;
    total->measured_launches += part->measured_launches;
    for (int sum = 0; sum < SUM_COUNT; sum++)
        total->sums[sum] = add_counts(total->sums[sum], part->sums[sum]);
    for (int estimate = 0; estimate < ESTIMATE_COUNT; estimate++) {
        if (isnan(total->seconds[estimate]))
            total->seconds[estimate] = part->seconds[estimate];
        else if (!isnan(part->seconds[estimate]))
            total->seconds[estimate] += part->seconds[estimate];
    }
}

double figures_covered_share(const struct batch_launch *launch)
{
    int64_t duration_ns = launch->cells[COLUMN_DURATION_NS];
    int64_t measured_ns = launch->cells[COLUMN_MEASURED_NS];
    if (measured_ns == NOT_MEASURED || measured_ns >= duration_ns)
        return 1;
    return (double)measured_ns / (double)duration_ns;
}

double figures_covered_seconds(const struct batch_launch *launch)
{
    int64_t duration_ns = launch->cells[COLUMN_DURATION_NS];
    if (duration_ns == NOT_MEASURED)
        return NAN;
    return (double)duration_ns * figures_covered_share(launch) / 1e9;
}

static int64_t conflicts_of(const struct batch_launch *launch)
{
    const int64_t *cells = launch->cells;
    int64_t conflicts = add_counts(cells[COLUMN_LOAD_CONFLICTS], cells[COLUMN_STORE_CONFLICTS]);
    return conflicts > cells[COLUMN_ALL_CONFLICTS] ? conflicts : cells[COLUMN_ALL_CONFLICTS];
}

/* Each wavefront holds one multiprocessor up for a cycle, and the busy ones work side by side. */
double figures_pipe_seconds(const struct batch *batch, const struct batch_launch *launch,
                            int64_t wavefronts)
{
    const int64_t *grid = batch->kernels[launch->cells[COLUMN_KERNEL]].grid;
    double blocks = (double)grid[0] * (double)grid[1] * (double)grid[2];
    double busy_sms = fmin((double)batch->source.sms, blocks);
    double seconds = figures_covered_seconds(launch);
    if (wavefronts == NOT_MEASURED || busy_sms < 1 || !(batch->source.clock_mhz > 0) ||
        isnan(seconds))
        return NAN;
    return fmin((double)wavefronts / busy_sms / (batch->source.clock_mhz * 1e6), seconds);
}

/* The launch's lost time. If other launches of its kernel counted all traffic and this one did not,
 * it gives NAN: loads and stores alone may miss most of the loss. */
static double counted_loss(const struct batch *batch, const struct figure_scale *scales,
                           const struct batch_launch *launch)
{
    bool is_outranked = scales[launch->cells[COLUMN_KERNEL]].has_all_traffic &&
                        launch->cells[COLUMN_ALL_CONFLICTS] == NOT_MEASURED;
    return is_outranked ? NAN : figures_pipe_seconds(batch, launch, conflicts_of(launch));
}

struct figure_scale *figures_scales(const struct batch *batch)
{
    /* The scales first hold sums of rows. A launch that its window covered only in part counts as
     * that fraction of a row. */
    struct figure_scale *scales = calloc(batch->kernel_count + 1, sizeof *scales);
    size_t *rows = calloc(batch->kernel_count + 1, sizeof *rows);
    if (!scales || !rows) {
        free(scales);
        free(rows);
        return NULL;
    }
    for (size_t i = 0; i < batch->launch_count; i++) {
        const int64_t *cells = batch->launches[i].cells;
        scales[cells[COLUMN_KERNEL]].has_all_traffic |= cells[COLUMN_ALL_CONFLICTS] != NOT_MEASURED;
    }
    for (size_t i = 0; i < batch->launch_count; i++) {
        const struct batch_launch *launch = &batch->launches[i];
        int64_t kernel = launch->cells[COLUMN_KERNEL];
        rows[kernel]++;
        scales[kernel].every_row += figures_covered_share(launch);
        if (!isnan(counted_loss(batch, scales, launch)))
            scales[kernel].lost_row += figures_covered_share(launch);
    }
    for (size_t i = 0; i < batch->kernel_count; i++) {
        double represents = batch->kernels[i].represents;
        if (isnan(represents))
            represents = (double)rows[i];
        if (scales[i].every_row > 0)
            scales[i].every_row = represents / scales[i].every_row;
        if (scales[i].lost_row > 0)
            scales[i].lost_row = represents / scales[i].lost_row;
    }
    free(rows);
    return scales;
}

struct figures figures_counts_of(const struct batch_launch *launch)
{
    struct figures figures = figures_empty();
    figures.launches = 1;
    figures.measured_launches = conflicts_of(launch) != NOT_MEASURED;

    for (size_t sum = 0; sum < COUNT_OF(summed_columns); sum++)
        figures.sums[sum] = launch->cells[summed_columns[sum]];
    if (launch->cells[COLUMN_DURATION_NS] == NOT_MEASURED)
        figures.sums[SUM_UNTIMED_LAUNCHES] = 1;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        int64_t conflicts = launch->cells[pairs[i].conflicts];
        int64_t wavefronts = launch->cells[pairs[i].wavefronts];
        if (conflicts == NOT_MEASURED || wavefronts == NOT_MEASURED)
            continue;
        int64_t *sums = figures.sums;
        sums[pairs[i].conflict_sum] = add_counts(sums[pairs[i].conflict_sum], conflicts);
        sums[pairs[i].wavefront_sum] = add_counts(sums[pairs[i].wavefront_sum], wavefronts);
    }
    return figures;
}

struct figures figures_of_launch(const struct batch *batch, const struct figure_scale *scales,
                                 size_t index)
{
    const struct batch_launch *launch = &batch->launches[index];
    const struct figure_scale *scale = &scales[launch->cells[COLUMN_KERNEL]];
    struct figures figures = figures_counts_of(launch);
    double seconds = figures_covered_seconds(launch), lost = counted_loss(batch, scales, launch);
    figures.seconds[ESTIMATE_GPU] = seconds * scale->every_row;
    figures.seconds[ESTIMATE_MEASURED] =
        figures.seconds[ESTIMATE_GPU] * (double)figures.measured_launches;
    if (!isnan(lost)) {
        figures.seconds[ESTIMATE_LOST] = lost * scale->lost_row;
        figures.seconds[ESTIMATE_LOST_BASIS] = seconds * scale->lost_row;
    }
    units_estimate(&figures, batch, launch, scale);
    return figures;
}

double figures_degree_of(int64_t conflicts, int64_t wavefronts)
{
    /* A sum that stopped at its limit would give a wrong ratio. */
    if (conflicts == NOT_MEASURED || wavefronts <= conflicts || wavefronts == INT64_MAX)
        return NAN;
    return (double)wavefronts / (double)(wavefronts - conflicts);
}

double figures_degree(const struct figures *figures)
{
    return figures_degree_of(figures->sums[SUM_PAIRED_CONFLICTS],
                             figures->sums[SUM_PAIRED_WAVEFRONTS]);
}

double figures_all_degree(const struct figures *figures)
{
    return figures_degree_of(figures->sums[SUM_ALL_CONFLICTS], figures->sums[SUM_ALL_WAVEFRONTS]);
}

static double share(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

double figures_lost_share(const struct figures *figures)
{
    return share(figures->seconds[ESTIMATE_LOST], figures->seconds[ESTIMATE_LOST_BASIS]);
}

static int64_t hours_of(const struct figures *figures, enum figure_sum sum)
{
    return figures->sums[sum] == NOT_MEASURED ? 0 : figures->sums[sum];
}

int64_t figures_unmeasured_hours(const struct figures *figures)
{
    return hours_of(figures, SUM_HEARD_HOURS) - hours_of(figures, SUM_RECORDED_HOURS);
}

double figures_measured_share(const struct figures *figures)
{
    double gpu_seconds = figures->seconds[ESTIMATE_GPU];
    double unmeasured = (double)figures_unmeasured_hours(figures);
    /* A window may stand for several hours, and release 0.1.0 counted none. */
    double recorded =
        fmax((double)hours_of(figures, SUM_RECORDED_HOURS), ceil(gpu_seconds / HOUR_SECONDS));
    return share(figures->seconds[ESTIMATE_MEASURED], gpu_seconds) *
           (recorded / (recorded + unmeasured));
}

void figures_write(struct buffer *json, const struct figures *figures)
{
    json_count(json, "launches", figures->launches);
    json_count(json, "measured_launches", figures->measured_launches);
    json_count(json, "timed_launches",
               figures->launches - add_counts(0, figures->sums[SUM_UNTIMED_LAUNCHES]));
    for (size_t sum = 0; sum < COUNT_OF(summed_columns); sum++)
        json_count(json, figure_sum_names[sum], figures->sums[sum]);
    json_number(json, "degree", figures_degree(figures));
    json_number(json, "all_degree", figures_all_degree(figures));
    json_number(json, "lost_seconds", figures->seconds[ESTIMATE_LOST]);
    json_number(json, "lost_share", figures_lost_share(figures));
    json_number(json, "likely_gain_seconds", units_likely_gain(figures));
    json_number(json, "shared_share", units_shared_share(figures));
    json_number(json, "dram_share", units_dram_share(figures));
    json_number(json, "tensor_share", units_tensor_share(figures));
    json_number(json, "l2_bytes", units_l2_bytes(figures));
    json_text(json, "bound", units_bound(figures));
    json_number(json, "gpu_seconds", figures->seconds[ESTIMATE_GPU]);
    json_number(json, "measured_share", figures_measured_share(figures));
    json_count(json, "unmeasured_gpu_hours", figures_unmeasured_hours(figures));
}
