#include "evidence.h"

#include <math.h>
#include <stdlib.h>

const char *const regression_kind_names[KIND_COUNT] = {"conflicts", "duration", "workload", "time"};

const struct thresholds default_thresholds = {
    {[KIND_CONFLICTS] = 0.02, [KIND_DURATION] = 0.07, [KIND_WORKLOAD] = 0.01, [KIND_TIME] = 0.05}};

void findings_add(struct findings *findings, const struct finding *finding)
{
    if (ARRAY_RESERVE(findings->items, findings->capacity, findings->count + 1))
        findings->items[findings->count++] = *finding;
    else
        findings->failed = true;
}

void evidence_add(struct evidence *total, const struct evidence *part)
{
    for (int sum = 0; sum < EVIDENCE_SUM_COUNT; sum++)
        total->sums[sum] += part->sums[sum];
    if (total->first_ns == 0 || (part->first_ns != 0 && part->first_ns < total->first_ns))
        total->first_ns = part->first_ns;
    if (part->sizing > total->sizing)
        total->sizing = part->sizing;
}

double evidence_degree(const struct evidence *evidence)
{
    double work = evidence->sums[EVIDENCE_WORK];
    return work > 0 ? 1 + evidence->sums[EVIDENCE_CONFLICTS] / work : NAN;
}

double evidence_duration_ns(const struct evidence *evidence)
{
    double timed = evidence->sums[EVIDENCE_TIMED];
    return timed > 0 ? exp(evidence->sums[EVIDENCE_LOG_NS] / timed) : NAN;
}

double evidence_size(const struct evidence *evidence)
{
    double work = evidence->sums[EVIDENCE_WORK], launches = evidence->sums[EVIDENCE_LAUNCHES];
    return work > 0 && launches > 0 ? log2(work / launches) : NAN;
}

static int compare_keys(const void *left, const void *right)
{
    const struct evidence *a = left, *b = right;
    if (a->kernel != b->kernel)
        return ORDER_OF(a->kernel, b->kernel);
    return a->key != b->key ? ORDER_OF(a->key, b->key) : ORDER_OF(a->variant, b->variant);
}

void evidence_list_sort(struct evidence_list *list)
{
    if (list->count < 2)
        return;
    qsort(list->items, list->count, sizeof *list->items, compare_keys);
    size_t last = 0;
    for (size_t i = 1; i < list->count; i++) {
        if (compare_keys(&list->items[i], &list->items[last]) == 0)
            evidence_add(&list->items[last], &list->items[i]);
        else
            list->items[++last] = list->items[i];
    }
    list->count = last + 1;
}

/* A full list first joins its repeats, and then grows so that at least half of it is free. */
bool evidence_list_add(struct evidence_list *list, const struct evidence *part)
{
    if (list->count == list->capacity) {
        evidence_list_sort(list);
        size_t room = 2 * list->count + 1;
        struct evidence *items = reallocarray(list->items, room, sizeof *items);
        if (!items)
            return false;
        list->items = items;
        list->capacity = room;
    }
    list->items[list->count++] = *part;
    return true;
}

size_t observation_span(const struct observation *observation, size_t first)
{
    size_t end = first + 1;
    while (end < observation->count &&
           observation->items[end].kernel == observation->items[first].kernel)
        end++;
    return end - first;
}

struct evidence observation_total(const struct observation *observation)
{
    struct evidence total = {0}, sorts[2] = {0}; /* by whether they count all traffic */
    double times_ns[METHOD_COUNT] = {0}, most_ns = -1;
    for (size_t i = 0; i < observation->count; i++) {
        const struct evidence *item = &observation->items[i];
        if (item->sums[EVIDENCE_GPU_NS] > most_ns) {
            most_ns = item->sums[EVIDENCE_GPU_NS];
            total.key = item->key;
            total.variant = item->variant;
            total.kernel = item->kernel;
            total.number = item->number;
        }
        evidence_add(&total, item);
        evidence_add(&sorts[FAMILY_COUNTS_ALL_TRAFFIC(item->family)], item);
        times_ns[FAMILY_METHOD(item->family)] += item->sums[EVIDENCE_GPU_NS];
    }
    int most = 0;
    for (int method = 1; method < METHOD_COUNT; method++)
        most = times_ns[method] > times_ns[most] ? method : most;
    bool all = sorts[0].sums[EVIDENCE_LAUNCHES] == 0 && sorts[1].sums[EVIDENCE_LAUNCHES] > 0;
    total.family = FAMILY(most, all);
    for (int sum = EVIDENCE_LAUNCHES; sum <= EVIDENCE_CONFLICTS; sum++)
        total.sums[sum] = sorts[all].sums[sum];
    return total;
}

double median_of(double *values, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        double value = values[i];
        size_t at = i;
        for (; at > 0 && values[at - 1] > value; at--)
            values[at] = values[at - 1];
        values[at] = value;
    }
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

double confidence_in(double change, double noise)
{
    double x = change / noise / sqrt(3);
    return 0.5 + (x / (1 + x * x) + atan(x)) / M_PI;
}
