#include "tally.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "hash.h"
#include "times.h"

/* Below this much work in a launch, a few stray counts from a neighbour decide its degree. */
#define MIN_WORK_PER_LAUNCH 256.0

/* A cut that is slim by both measures sees one phase of a kernel, such as its first stores. */
#define SLIM_SHARE 0.25
#define SLIM_NS MILLISECOND_NS

/* A grid of so small a part of the GPU, such as a reduction's, does the same shared work whatever
 * its input. */
#define FEW_BLOCKS 4

#define FINE_STEP 0x1p-24

struct sorted_row {
    uint32_t entry, index;
    int size_class;
    bool counts_all_traffic, has_size;
};

struct row_counts {
    bool counts_all_traffic;
    double work, conflicts; /* 0 where the row has no degree of either kind */
    double share;           /* of the launch that they cover */
};

static struct row_counts counts_of(const struct batch_launch *launch, const struct figures *figures)
{
    struct row_counts counts = {.share = figures_covered_share(launch)};
    bool all = isnan(figures_degree(figures));
    if ((all && isnan(figures_all_degree(figures))) || counts.share == 0)
        return counts;
    int64_t conflicts = figures->sums[all ? SUM_ALL_CONFLICTS : SUM_PAIRED_CONFLICTS];
    int64_t wavefronts = figures->sums[all ? SUM_ALL_WAVEFRONTS : SUM_PAIRED_WAVEFRONTS];
    counts.counts_all_traffic = all;
    counts.work = (double)(wavefronts - conflicts);
    counts.conflicts = (double)conflicts;
    return counts;
}

/* Rounded, not cut off: powers of two, the commonest sizes, then lie in the middle of a class. */
static int size_class_of(struct row_counts counts)
{
    return counts.work > 0 ? (int)lround(4 * log2(counts.work / counts.share)) : NO_SIZE_CLASS;
}

static bool has_size(struct row_counts counts)
{
    return counts.work > 0 && counts.work / counts.share >= MIN_WORK_PER_LAUNCH;
}

/* A collective lasts as long as its slowest rank takes to arrive, and longer with more ranks. */
static bool waits_for_ranks(const struct batch_kernel *kernel)
{
    return strstr(kernel->symbol, "nccl");
}

/* Without shared work only the grid tells a launch's size. */
static enum sizing sizing_of(const struct batch *batch, const struct batch_kernel *kernel,
                             bool has_work)
{
    const int64_t *grid = kernel->grid;
    double blocks = (double)grid[0] * (double)grid[1] * (double)grid[2];
    double sms = (double)batch->source.sms;
    bool fits_gpu = sms >= 1 && fmod(blocks, sms) == 0;
    /* A kernel without shared memory has only stray counts, or those of its shuffles. */
    if (has_work && kernel->shared_bytes != 0)
        return blocks > 0 && (blocks < sms / FEW_BLOCKS || fits_gpu) ? SIZED_LOOSELY
                                                                     : SIZED_BY_WORK_OR_GRID;
    if (blocks <= 0 || fits_gpu)
        return SIZED_BY_NOTHING;
    return blocks < sms ? SIZED_LOOSELY : SIZED_BY_WORK_OR_GRID;
}

bool tally_may_be_timed(const struct batch *batch, const struct batch_kernel *kernel)
{
    return !waits_for_ranks(kernel) && sizing_of(batch, kernel, true) != SIZED_BY_NOTHING;
}

int64_t tally_variant_of(const struct batch_kernel *kernel)
{
    uint64_t block = HASH_START, mask = (UINT64_C(1) << VARIANT_FIELD_BITS) - 1;
    for (int axis = 0; axis < 3; axis++)
        block = hash_mix(block ^ (uint64_t)kernel->block[axis]);
    uint64_t shared = (uint64_t)(kernel->shared_bytes + 1) & mask;
    uint64_t registers = kernel->registers > 0 ? (uint64_t)kernel->registers & mask : 0;
    return (int64_t)(((block & mask) << VARIANT_FIELD_BITS | shared) << VARIANT_FIELD_BITS |
                     registers);
}

static double in_steps(double value, double step)
{
    return isnan(value) ? 0 : round(value / step) * step;
}

static void add_evidence(struct evidence *evidence, const struct batch *batch, bool is_timed,
                         const struct batch_launch *launch, const struct figures *figures)
{
    double *sums = evidence->sums;
    int64_t start_ns = launch->cells[COLUMN_START_NS];
    if (start_ns < 0 || start_ns > DAY_NS)
        start_ns = launch - batch->launches;
    if (evidence->first_ns == 0 || batch->time_ns + start_ns < evidence->first_ns)
        evidence->first_ns = batch->time_ns + start_ns;
    sums[EVIDENCE_GPU_NS] += in_steps(figures->seconds[ESTIMATE_GPU] * 1e9, 1);
    sums[EVIDENCE_LOST_NS] += in_steps(figures->seconds[ESTIMATE_LOST] * 1e9, 1);
    sums[EVIDENCE_LOST_BASIS_NS] += in_steps(figures->seconds[ESTIMATE_LOST_BASIS] * 1e9, 1);
    struct row_counts counts = counts_of(launch, figures);
    if (counts.share < SLIM_SHARE && launch->cells[COLUMN_MEASURED_NS] < SLIM_NS)
        return;
    sums[EVIDENCE_MEASURED] += (double)figures->measured_launches;
    if (has_size(counts)) {
        sums[EVIDENCE_LAUNCHES] += in_steps(counts.share, FINE_STEP);
        sums[EVIDENCE_WORK] += counts.work;
        sums[EVIDENCE_CONFLICTS] += counts.conflicts;
    }
    /* Without counters a launch may have been preempted. */
    if (launch->cells[COLUMN_DURATION_NS] > 0 && figures->measured_launches > 0 && is_timed) {
        sums[EVIDENCE_TIMED]++;
        sums[EVIDENCE_LOG_NS] +=
            in_steps(log((double)launch->cells[COLUMN_DURATION_NS]), FINE_STEP);
    }
}

static int compare_lines(const struct sorted_row *a, const struct sorted_row *b)
{
    if (a->entry != b->entry)
        return a->entry < b->entry ? -1 : 1;
    if (a->size_class != b->size_class)
        return a->size_class - b->size_class;
    if (a->has_size != b->has_size)
        return a->has_size - b->has_size;
    return a->counts_all_traffic - b->counts_all_traffic;
}

static int compare_rows(const void *left, const void *right)
{
    const struct sorted_row *a = left, *b = right;
    int order = compare_lines(a, b);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static struct tally_line empty_line(const struct batch *batch, const struct sorted_row *row)
{
    const struct batch_kernel *kernel = &batch->kernels[row->entry];
    int family = FAMILY(batch->method, row->has_size && row->counts_all_traffic);
    const int64_t likeness[] = {
        family,           row->has_size ? row->size_class : NO_SIZE_CLASS,
        kernel->grid[0],  kernel->grid[1],
        kernel->grid[2],  kernel->block[0],
        kernel->block[1], kernel->block[2],
    };
    uint64_t key = HASH_START;
    for (size_t i = 0; i < COUNT_OF(likeness); i++)
        key = hash_mix(key ^ (uint64_t)likeness[i]);
    return (struct tally_line){
        .entry = row->entry,
        .size_class = row->size_class,
        .figures = figures_empty(),
        .evidence = {.key = (int64_t)key,
                     .variant = tally_variant_of(kernel),
                     .family = family,
                     .sizing = sizing_of(batch, kernel, row->has_size)},
    };
}

static bool add_rows(struct tally *tally, const struct batch *batch,
                     const struct figure_scale *scales, const struct sorted_row *rows)
{
    size_t capacity = 0;
    bool is_timed = false;
    for (size_t i = 0; i < batch->launch_count; i++) {
        if (i == 0 || compare_lines(&rows[i - 1], &rows[i]) != 0) {
            if (!ARRAY_RESERVE(tally->lines, capacity, tally->line_count + 1))
                return false;
            tally->lines[tally->line_count++] = empty_line(batch, &rows[i]);
            is_timed = !waits_for_ranks(&batch->kernels[rows[i].entry]);
        }
        struct tally_line *line = &tally->lines[tally->line_count - 1];
        const struct batch_launch *launch = &batch->launches[rows[i].index];
        struct figures figures = figures_of_launch(batch, scales, rows[i].index);
        figures_add(&line->figures, &figures);
        figures_add(&tally->total, &figures);
        add_evidence(&line->evidence, batch, is_timed, launch, &figures);
    }
    return true;
}

bool tally_batch(struct tally *tally, const struct batch *batch)
{
    *tally = (struct tally){.total = figures_empty()};
    struct figure_scale *scales = figures_scales(batch);
    struct sorted_row *rows = malloc((batch->launch_count + 1) * sizeof *rows);
    bool done = false;
    if (scales && rows) {
        for (uint32_t i = 0; i < batch->launch_count; i++) {
            struct figures figures = figures_counts_of(&batch->launches[i]);
            struct row_counts counts = counts_of(&batch->launches[i], &figures);
            rows[i] = (struct sorted_row){(uint32_t)batch->launches[i].cells[COLUMN_KERNEL], i,
                                          size_class_of(counts), counts.counts_all_traffic,
                                          has_size(counts)};
        }
        qsort(rows, batch->launch_count, sizeof *rows, compare_rows);
        done = add_rows(tally, batch, scales, rows);
    }
    free(rows);
    free(scales);
    return done;
}

void tally_free(struct tally *tally)
{
    free(tally->lines);
}
