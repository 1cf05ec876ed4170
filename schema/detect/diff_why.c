/* The reasons are tried in the order in which one brings on another: spills move bytes, and cost
 * occupancy less often than they buy it. */
#include "diff_why.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define LEAST_RISE 0.02       /* in time per launch, to ask why */
#define EXPLAINS_SHARE 0.5    /* of the added time */
#define CONTRIBUTES_SHARE 0.2 /* likewise, where nothing else changed */
#define BUSY_L2_BYTES_PER_NS 200
#define LEAST_BYTES_RISE 0.2
#define LEAST_FALL 0.2 /* in occupancy or tensor use */
#define LEAST_TENSOR_SHARE 0.05

/* Of one launch. */
struct facts {
    double duration_ns, conflict_ns, dram_ns, l2_bytes, tensor_ns;
};

static struct facts facts_of(const struct side_shape *shape)
{
    const struct figures *figures = &shape->figures;
    const double *seconds = figures->seconds;
    double ns = side_shape_duration_ns(shape);
    return (struct facts){ns, ns * units_likely_gain(figures) / seconds[ESTIMATE_LOST_BASIS],
                          ns * units_dram_share(figures),
                          ns * units_l2_bytes(figures) / seconds[ESTIMATE_GPU] / 1e9,
                          ns * units_tensor_share(figures)};
}

static double degree_of(const struct side_shape *shape)
{
    return fmax(1, fmax(figures_degree(&shape->figures), figures_all_degree(&shape->figures)));
}

bool why_is_clock(const struct diff_side *base, const struct diff_side *head, double ratio)
{
    return ratio > 1 && diff_sides_have_one_model(base, head) &&
           log(diff_side_clock_mhz(base) / diff_side_clock_mhz(head)) >=
               CLOCK_EXPLAINS_SHARE * log(ratio);
}

#define BECAUSE(why, name, ...)                                                                    \
    ((why).code = (name), snprintf((why).words, sizeof(why).words, __VA_ARGS__), (why))

static bool moves_more_through_l2(struct facts old, struct facts now)
{
    double rise = now.l2_bytes / old.l2_bytes - 1;
    return now.l2_bytes >= BUSY_L2_BYTES_PER_NS * now.duration_ns && rise >= LEAST_BYTES_RISE &&
           rise >= EXPLAINS_SHARE * (now.duration_ns / old.duration_ns - 1);
}

struct why why_slower(const struct diff_side *base, const struct side_shape *before,
                      const struct diff_side *head, const struct side_shape *after)
{
    struct why why = {0};
    struct facts old = facts_of(before), now = facts_of(after);
    const struct batch_kernel *was = &before->launch, *is = &after->launch;
    double added_ns = now.duration_ns - old.duration_ns,
           conflict_ns = now.conflict_ns - old.conflict_ns;
    /* Conflicts that stay as they are take longer too, at a lower clock. */
    bool conflicts_rose = degree_of(after) > (1 + LEAST_RISE) * degree_of(before);
    if (!(added_ns >= LEAST_RISE * old.duration_ns))
        return why;
    if (why_is_clock(base, head, now.duration_ns / old.duration_ns))
        return BECAUSE(why, "clock", "the clock fell from %.0f to %.0f MHz",
                       diff_side_clock_mhz(base), diff_side_clock_mhz(head));
    bool spills = was->has_local_bytes && is->has_local_bytes && is->local_bytes > was->local_bytes;
    bool reads_more =
        now.dram_ns - old.dram_ns >= EXPLAINS_SHARE * UNITS_ATTAINABLE_SHARE * added_ns;
    bool has_fewer_warps = after->occupancy <= (1 - LEAST_FALL) * before->occupancy;
    bool uses_less_tensor = old.tensor_ns >= LEAST_TENSOR_SHARE * old.duration_ns &&
                            now.tensor_ns <= (1 - LEAST_FALL) * old.tensor_ns;
    bool has_other_reason = spills || reads_more || moves_more_through_l2(old, now) ||
                            has_fewer_warps || uses_less_tensor;
    if (conflicts_rose &&
        conflict_ns >= (has_other_reason ? EXPLAINS_SHARE : CONTRIBUTES_SHARE) * added_ns)
        return BECAUSE(why, "conflicts", "its conflicts rose from degree %.2f to %.2f",
                       degree_of(before), degree_of(after));
    if (spills)
        return BECAUSE(why, "spills",
                       "its local memory, where registers spill, grew from %" PRId64 " to %" PRId64
                       " bytes a thread",
                       was->local_bytes, is->local_bytes);
    if (uses_less_tensor)
        return BECAUSE(why, "tensor", "its use of the tensor cores fell from %.0f%% to %.0f%%",
                       100 * old.tensor_ns / old.duration_ns,
                       100 * now.tensor_ns / now.duration_ns);
    if (moves_more_through_l2(old, now))
        return BECAUSE(why, "bytes", "its traffic through L2 rose from %.4g to %.4g MB a launch",
                       old.l2_bytes / 1e6, now.l2_bytes / 1e6);
    if (reads_more)
        return BECAUSE(why, "bytes",
                       "it moves more bytes: DRAM is busy for %.1f us a launch, up from %.1f",
                       now.dram_ns / 1e3, old.dram_ns / 1e3);
    if (has_fewer_warps)
        return BECAUSE(why, "occupancy", "its occupancy fell from %.0f%% to %.0f%%",
                       100 * before->occupancy, 100 * after->occupancy);
    return isnan(conflict_ns + old.dram_ns + now.dram_ns)
               ? why
               : BECAUSE(why, "none", "nothing that was counted changed enough");
}

static bool is_of(const struct side_shape *shape, const char *name)
{
    return strcmp(shape->kernel->name, name) == 0 && side_shape_duration_ns(shape) > 0;
}

/* The shape that holds most of the kernel's time, among those with the grid of `like` if any has.
 */
static const struct side_shape *main_shape(const struct diff_side *side, const char *name,
                                           const struct side_shape *like)
{
    const struct side_shape *shape, *best = NULL;
    double best_rank = -1;
    MAP_FOR_EACH (shape, &side->shapes) {
        double seconds = fmax(shape->figures.seconds[ESTIMATE_GPU], 0);
        double rank =
            seconds / (seconds + 1) +
            (like && memcmp(like->launch.grid, shape->launch.grid, sizeof shape->launch.grid) == 0);
        if (rank > best_rank && is_of(shape, name)) {
            best = shape;
            best_rank = rank;
        }
    }
    return best;
}

struct why why_kernel_slower(const struct diff_side *base, const char *base_name,
                             const struct diff_side *head, const char *head_name)
{
    const struct side_shape *after = main_shape(head, head_name, NULL);
    const struct side_shape *before = after ? main_shape(base, base_name, after) : NULL;
    return before ? why_slower(base, before, head, after) : (struct why){0};
}
