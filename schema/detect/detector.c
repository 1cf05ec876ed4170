#include "detector.h"

#include <stdlib.h>

#define REGULAR_STREAK 3
#define STEADY_STREAK 8

/* A kernel is forgotten after so many observations without it, for each one with it. */
#define PATIENCE 32
#define MAX_PATIENCE 512

static double gpu_ns_of(const struct observation *kernel)
{
    double gpu_ns = 0;
    for (size_t i = 0; i < kernel->count; i++)
        gpu_ns += kernel->items[i].sums[EVIDENCE_GPU_NS];
    return gpu_ns;
}

static int compare_costs(const void *left, const void *right)
{
    const struct observation *a = &((const struct linked_kernel *)left)->own;
    const struct observation *b = &((const struct linked_kernel *)right)->own;
    double a_ns = gpu_ns_of(a), b_ns = gpu_ns_of(b);
    return a_ns != b_ns ? ORDER_OF(b_ns, a_ns) : ORDER_OF(a->items, b->items);
}

static struct linked_kernel *split(const struct observation *observation, size_t *count)
{
    *count = 0;
    for (size_t at = 0; at < observation->count; at += observation_span(observation, at))
        ++*count;
    struct linked_kernel *kernels = calloc(*count + 1, sizeof *kernels);
    for (size_t i = 0, at = 0; kernels && i < *count; at += kernels[i++].own.count) {
        kernels[i].own = *observation;
        kernels[i].own.items += at;
        kernels[i].own.count = observation_span(observation, at);
    }
    if (kernels && *count > DETECTOR_MAX_KERNELS) {
        qsort(kernels, *count, sizeof *kernels, compare_costs);
        *count = DETECTOR_MAX_KERNELS;
    }
    return kernels;
}

struct linked_kernel *detector_link(struct detector *detector,
                                    const struct observation *observation, size_t *count)
{
    struct linked_kernel *kernels = split(observation, count);
    struct candidate *earlier = calloc(detector->count + *count + 1, sizeof *earlier);
    if (!kernels || !earlier) {
        free(kernels);
        free(earlier);
        return NULL;
    }
    struct candidate *present = earlier + detector->count;
    for (size_t i = 0; i < detector->count; i++) {
        const struct lineage *lineage = &detector->lineages[i];
        earlier[i] = (struct candidate){
            lineage->likeness, .was_in_last = lineage->last_index == detector->index,
            .is_regular =
                lineage->last_index == detector->index &&
                (lineage->streak >= REGULAR_STREAK || lineage->streak >= lineage->observations),
            .is_same_code = observation->code != 0 && observation->code == lineage->code};
        earlier[i].has_lapsed = lineage->last_index < detector->index && !earlier[i].is_same_code &&
                                lineage->likeness.number >= 0 &&
                                (detector->has_renames || lineage->streak >= STEADY_STREAK ||
                                 lineage->streak >= lineage->observations);
    }
    for (size_t i = 0; i < *count; i++)
        present[i].likeness = likeness_of(&kernels[i].own);
    bool has_memory = match_kernels(earlier, detector->count, present, *count);
    for (size_t i = 0; has_memory && i < *count; i++) {
        int partner = present[i].partner;
        kernels[i].lineage = partner == NO_PARTNER ? NULL : &detector->lineages[partner];
        kernels[i].is_in_doubt = present[i].is_in_doubt;
    }
    free(earlier);
    if (!has_memory)
        free(kernels);
    return has_memory ? kernels : NULL;
}

struct lineage *detector_add_lineage(struct detector *detector)
{
    if (!ARRAY_RESERVE(detector->lineages, detector->capacity, detector->count + 1))
        return NULL;
    detector->lineages[detector->count] = (struct lineage){0};
    return &detector->lineages[detector->count++];
}

static const struct kernel_rule *find_rule(const struct detector_rules *rules, int64_t kernel)
{
    for (size_t i = 0; i < rules->kernel_rule_count; i++)
        if (rules->kernel_rules[i].kernel == kernel)
            return &rules->kernel_rules[i];
    return NULL;
}

static void step_kernel(struct detector *detector, const struct detector_rules *rules,
                        struct lineage *lineage, const struct observation *kernel,
                        struct findings *findings)
{
    struct likeness likeness = likeness_of(kernel);
    if (likeness.kernel != lineage->likeness.kernel)
        lineage->former = likeness_is_unchanged(&lineage->likeness, &likeness)
                              ? (struct likeness){0}
                              : lineage->likeness;
    detector->has_renames |=
        lineage->observations > 0 && likeness.kernel != lineage->likeness.kernel;
    lineage->likeness = likeness;
    lineage->streak = lineage->last_index == detector->index - 1 ? lineage->streak + 1 : 1;
    lineage->last_index = detector->index;

    const struct kernel_rule *rule = find_rule(rules, likeness.kernel);
    rule = rule ? rule : find_rule(rules, lineage->rule_kernel);
    lineage->rule_kernel = rule ? rule->kernel : 0;
    lineage_step(lineage,
                 &(struct lineage_rules){rule ? rule->thresholds : rules->thresholds,
                                         rules->accepted, rules->is_across_runs,
                                         rules->trusts_falls},
                 kernel, findings);
}

static int compare_ids(const void *left, const void *right)
{
    return ORDER_OF(*(const int64_t *)left, *(const int64_t *)right);
}

/* A kernel that comes back as it was, beside what was taken for its successor, had none. */
static void undo_false_renames(struct linked_kernel *kernels, size_t count)
{
    for (struct linked_kernel *heir = kernels; heir < kernels + count; heir++) {
        const struct likeness *former = heir->lineage ? &heir->lineage->former : NULL;
        for (size_t i = 0; former && former->kernel != 0 && i < count; i++) {
            if (kernels[i].lineage || kernels[i].own.items->kernel != former->kernel)
                continue;
            struct likeness returned = likeness_of(&kernels[i].own);
            if (likeness_is_unchanged(former, &returned))
                lineage_free(heir->lineage);
        }
    }
}

/* Of the kernels that this observation lacks, forgets those that are long gone or, to make room,
 * all. One whose name is now another's loses it. */
static void retire_absent(struct detector *detector, const int64_t *names, size_t name_count,
                          bool needs_room)
{
    size_t count = 0;
    for (struct lineage *each = detector->lineages; each < detector->lineages + detector->count;
         each++) {
        int64_t absence = detector->index - each->last_index;
        if (absence > 0 &&
            bsearch(&each->likeness.kernel, names, name_count, sizeof *names, compare_ids))
            each->likeness.kernel = 0;
        bool is_over = absence > PATIENCE * each->observations || absence > MAX_PATIENCE;
        if ((is_over || (absence > 0 && needs_room)) && lineage_list_standing(each, NULL) == 0)
            lineage_free(each);
        else
            detector->lineages[count++] = *each;
    }
    detector->count = count;
}

static bool step_kernels(struct detector *detector, const struct detector_rules *rules,
                         const struct observation *observation, struct findings *findings)
{
    size_t count, new_count = 0;
    struct linked_kernel *kernels = detector_link(detector, observation, &count);
    int64_t *names = kernels ? calloc(count + 1, sizeof *names) : NULL;
    bool has_memory = names != NULL;
    detector->index++;
    if (has_memory) {
        undo_false_renames(kernels, count);
        for (size_t i = 0; i < count; i++) {
            names[i] = kernels[i].own.items->kernel;
            new_count += !kernels[i].lineage;
            if (kernels[i].lineage)
                step_kernel(detector, rules, kernels[i].lineage, &kernels[i].own, findings);
        }
        qsort(names, count, sizeof *names, compare_ids);
        retire_absent(detector, names, count, detector->count + new_count > DETECTOR_MAX_KERNELS);
    }
    for (size_t i = 0; has_memory && i < count && detector->count < DETECTOR_MAX_KERNELS; i++) {
        struct lineage *lineage = kernels[i].lineage ? NULL : detector_add_lineage(detector);
        has_memory = kernels[i].lineage || lineage;
        if (lineage)
            step_kernel(detector, rules, lineage, &kernels[i].own, findings);
    }
    free(names);
    free(kernels);
    return has_memory;
}

void detector_step(struct detector *detector, const struct detector_rules *rules,
                   const struct observation *observation, struct findings *findings)
{
    if (!rules->is_workload)
        findings->failed |=
            observation->count > 0 && !step_kernels(detector, rules, observation, findings);
    else if (detector->share || (detector->share = calloc(1, sizeof *detector->share)))
        share_step(detector->share, rules->thresholds.of[KIND_WORKLOAD], observation, findings);
    else
        findings->failed = true;
}

void detector_list_standing(const struct detector *detector, struct findings *findings)
{
    for (size_t mark = 0; detector->share && mark < SHARE_MARKS; mark++)
        if (detector->share->standing[mark].is_used)
            findings_add(findings, &detector->share->standing[mark].finding);
    if (detector->time)
        time_track_list_standing(detector->time, findings);
    for (size_t i = 0; i < detector->count; i++)
        lineage_list_standing(&detector->lineages[i], findings);
}

void detector_free(struct detector *detector)
{
    for (size_t i = 0; i < detector->count; i++)
        lineage_free(&detector->lineages[i]);
    free(detector->lineages);
    free(detector->share);
    free(detector->time);
    *detector = (struct detector){0};
}
