#include "slowdown.h"

#include <math.h>
#include <stdlib.h>

#include "figures.h"
#include "hash.h"

#define STEADY_SPREAD 1.2 /* from the lower quartile to the upper */
#define SAME_REQUESTS 1.2 /* sampled counts may each be 8% off */
#define STRAY_REQUESTS 1e4
#define OTHER_WORK 1.5 /* a ratio this far from the GPU's usual one is no matter of speed */
#define MIN_LAUNCHES 8
#define MIN_COMPARED_SHARE (1.0 / 3)
#define ODD_KERNELS 2
#define ODD_INFLUENCE 0.01

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static double requests_of(const struct batch_launch *launch)
{
    const int64_t *cells = launch->cells;
    if (cells[COLUMN_LOAD_WAVEFRONTS] == NOT_MEASURED ||
        cells[COLUMN_LOAD_CONFLICTS] == NOT_MEASURED ||
        cells[COLUMN_STORE_WAVEFRONTS] == NOT_MEASURED ||
        cells[COLUMN_STORE_CONFLICTS] == NOT_MEASURED || figures_covered_share(launch) < 1)
        return NAN;
    return (double)(cells[COLUMN_LOAD_WAVEFRONTS] - cells[COLUMN_LOAD_CONFLICTS]) +
           (double)(cells[COLUMN_STORE_WAVEFRONTS] - cells[COLUMN_STORE_CONFLICTS]);
}

/* A batch's first launch stands in for the one before it, as it may be the only one. */
bool gpu_pace_add(struct gpu_pace *gpu, enum batch_method method, const struct pace_entry *entries,
                  const struct batch_launch *launches, size_t count)
{
    const struct pace_entry *before = NULL;
    for (size_t i = 0; i < count && gpu->count < SLOWDOWN_MAX_LAUNCHES; i++) {
        const struct pace_entry *entry = &entries[launches[i].cells[COLUMN_KERNEL]];
        if (entry->is_skipped)
            continue;
        before = before ? before : entry;
        const int64_t traits[] = {method, entry->shape, before->kernel, before->shape};
        before = entry;
        if (launches[i].cells[COLUMN_DURATION_NS] <= 0)
            continue;
        if (!ARRAY_RESERVE(gpu->items, gpu->capacity, gpu->count + 1))
            return false;
        gpu->items[gpu->count++] = (struct pace){
            .kernel = entry->kernel,
            .likeness = hash_bytes(HASH_START, traits, sizeof traits),
            .duration_ns = (double)launches[i].cells[COLUMN_DURATION_NS],
            .requests = requests_of(&launches[i]),
        };
    }
    return true;
}

static int compare_likeness(const struct pace *a, const struct pace *b)
{
    return a->kernel != b->kernel ? ORDER(a->kernel, b->kernel) : ORDER(a->likeness, b->likeness);
}

static int compare_paces(const void *left, const void *right)
{
    const struct pace *a = left, *b = right;
    int order = compare_likeness(a, b);
    return order != 0 ? order : ORDER(a->duration_ns, b->duration_ns);
}

/* `alike` is in order of duration. */
static struct pace summarise(const struct pace *alike, size_t count)
{
    const struct pace *low = alike + count / 4, *high = alike + count - 1 - count / 4;
    double duration_ns = 0, requests = 0, counted = 0;
    for (const struct pace *each = low; each <= high; each++) {
        duration_ns += each->duration_ns;
        requests += isnan(each->requests) ? 0 : each->requests;
        counted += !isnan(each->requests);
    }
    return (struct pace){alike->kernel,
                         alike->likeness,
                         count,
                         duration_ns / (double)(high - low + 1),
                         counted > 0 ? requests / counted : NAN,
                         high->duration_ns <= low->duration_ns * STEADY_SPREAD};
}

void gpu_pace_settle(struct gpu_pace *gpu)
{
    size_t settled = 0;
    if (gpu->count > 0)
        qsort(gpu->items, gpu->count, sizeof *gpu->items, compare_paces);
    for (size_t first = 0, end = 0; first < gpu->count; first = end) {
        while (end < gpu->count && compare_likeness(&gpu->items[first], &gpu->items[end]) == 0)
            end++;
        gpu->items[settled++] = summarise(gpu->items + first, end - first);
    }
    gpu->count = settled;
    gpu->slowdown = NAN;
}

void gpu_pace_free(struct gpu_pace *gpu)
{
    free(gpu->items);
    *gpu = (struct gpu_pace){0};
}

/* The time of some launches on one GPU, and what the same would take on the others. */
struct match {
    int64_t kernel;
    size_t launches; /* on the side that has fewer */
    double own_ns, peers_ns;
};

static double ratio_of(const struct match *match)
{
    return match->own_ns / match->peers_ns;
}

/* One wrong match cannot outweigh the others, however long it is on either side. */
static double weight_of(const struct match *match)
{
    return fmin(match->own_ns, match->peers_ns);
}

static bool has_other_requests(const struct pace *a, const struct pace *b)
{
    return a->requests > b->requests * SAME_REQUESTS + STRAY_REQUESTS ||
           b->requests > a->requests * SAME_REQUESTS + STRAY_REQUESTS;
}

static int compare_doubles(const void *left, const void *right)
{
    return ORDER(*(const double *)left, *(const double *)right);
}

/* The median over the peers, and in `*launches` how many of theirs it rests on. NAN if none has
 * such launches or their durations vary on many GPUs. On one GPU alone, varying is that GPU's
 * fault. `places` move forward through each peer's items.
 */
static double usual_duration(const struct pace *own, const struct gpu_pace *const *peers,
                             size_t *places, size_t peer_count, size_t *launches)
{
    double durations[SLOWDOWN_MAX_PEERS];
    size_t count = 0, unsteady = !own->is_steady;
    for (size_t i = 0; i < peer_count; i++) {
        const struct pace *items = peers[i]->items;
        while (places[i] < peers[i]->count && compare_likeness(&items[places[i]], own) < 0)
            places[i]++;
        if (places[i] == peers[i]->count || compare_likeness(&items[places[i]], own) != 0 ||
            has_other_requests(&items[places[i]], own))
            continue;
        durations[count++] = items[places[i]].duration_ns;
        *launches += items[places[i]].launches;
        unsteady += !items[places[i]].is_steady;
    }
    if (count == 0 || unsteady * 4 > count + 1)
        return NAN;
    qsort(durations, count, sizeof *durations, compare_doubles);
    return (durations[(count - 1) / 2] + durations[count / 2]) / 2;
}

static int compare_ratios(const void *left, const void *right)
{
    return ORDER(ratio_of(left), ratio_of(right));
}

static int compare_kernels(const void *left, const void *right)
{
    const struct match *a = left, *b = right;
    return a->kernel != b->kernel ? ORDER(a->kernel, b->kernel) : compare_ratios(a, b);
}

static void add_match(struct match *sum, const struct match *part)
{
    sum->launches += part->launches;
    sum->own_ns += part->own_ns;
    sum->peers_ns += part->peers_ns;
}

/* Leaves one match for each kernel, without the launches that must have had other work, and returns
 * how many there are. The slower a GPU is, the more its kernels differ in how much. */
static size_t sum_by_kernel(struct match *matches, size_t count)
{
    double weight = 0;
    for (size_t i = 0; i < count; i++)
        weight += weight_of(&matches[i]);
    qsort(matches, count, sizeof *matches, compare_ratios);
    size_t middle = 0, kept = 0;
    double below = weight_of(matches);
    while (below < weight / 2 && middle + 1 < count)
        below += weight_of(&matches[++middle]);
    double usual = log(ratio_of(&matches[middle])), reach = fmax(log(OTHER_WORK), 2 * fabs(usual));
    qsort(matches, count, sizeof *matches, compare_kernels);
    for (size_t i = 0; i < count; i++) {
        if (fabs(log(ratio_of(&matches[i])) - usual) > reach)
            continue;
        if (kept > 0 && matches[kept - 1].kernel == matches[i].kernel)
            add_match(&matches[kept - 1], &matches[i]);
        else
            matches[kept++] = matches[i];
    }
    return kept;
}

static struct match sum_of(const struct match *matches, size_t count)
{
    struct match sum = {0};
    for (size_t i = 0; i < count; i++)
        add_match(&sum, &matches[i]);
    return sum;
}

/* A slow GPU is slow in many kernels. One that makes over a third of the difference by itself, and
 * is unlike the rest, has other work or waits for other ranks. Returns how many are left. */
static size_t drop_odd_kernel(struct match *kernels, size_t count)
{
    struct match all = sum_of(kernels, count);
    double most = fmax(ODD_INFLUENCE, fabs(ratio_of(&all) - 1) / 3);
    size_t odd = count;
    for (size_t i = 0; count > 1 && i < count; i++) {
        double without = (all.own_ns - kernels[i].own_ns) / (all.peers_ns - kernels[i].peers_ns);
        double influence = fabs(ratio_of(&all) - 1) - fabs(without - 1);
        if (influence > most) {
            most = influence;
            odd = i;
        }
    }
    if (odd < count)
        kernels[odd] = kernels[--count];
    return count;
}

/* Leaves `*slowdown` alone where it cannot be told. False without memory. */
static bool compare(const struct gpu_pace *gpu, const struct gpu_pace *peers, size_t peer_count,
                    double *slowdown)
{
    const struct gpu_pace *others[SLOWDOWN_MAX_PEERS];
    size_t places[SLOWDOWN_MAX_PEERS] = {0}, other_count = 0, count = 0;
    for (size_t i = 0; i < peer_count; i++)
        if (&peers[i] != gpu && !peers[i].is_no_yardstick)
            others[other_count++] = &peers[i];
    struct match *matches = malloc((gpu->count + 1) * sizeof *matches);
    if (!matches)
        return false;
    double all_ns = 0;
    for (size_t i = 0; i < gpu->count; i++) {
        const struct pace *own = &gpu->items[i];
        size_t theirs = 0;
        double launches = (double)own->launches,
               usual_ns = usual_duration(own, others, places, other_count, &theirs);
        all_ns += launches * own->duration_ns;
        if (!isnan(usual_ns))
            matches[count++] =
                (struct match){own->kernel, own->launches < theirs ? own->launches : theirs,
                               launches * own->duration_ns, launches * usual_ns};
    }
    count = count > 0 ? sum_by_kernel(matches, count) : 0;
    for (int i = 0; i < ODD_KERNELS && count > 1; i++)
        count = drop_odd_kernel(matches, count);
    struct match all = sum_of(matches, count);
    if (all.launches >= MIN_LAUNCHES && all.own_ns >= all_ns * MIN_COMPARED_SHARE)
        *slowdown = ratio_of(&all) - 1;
    free(matches);
    return true;
}

/* The second round leaves out the stragglers that the first found, which would make the others look
 * fast, and the GPUs of which it could not tell. A GPU that has no other peer keeps its first
 * result. */
bool slowdown_of_peers(struct gpu_pace *peers, size_t count)
{
    double found[SLOWDOWN_MAX_PEERS];
    bool has_left_out = true;
    for (int round = 0; round < 2 && has_left_out; round++) {
        for (size_t i = 0; i < count; i++) {
            found[i] = peers[i].slowdown;
            if (!compare(&peers[i], peers, count, &found[i]))
                return false;
        }
        has_left_out = false;
        for (size_t i = 0; i < count; i++) {
            peers[i].slowdown = found[i];
            peers[i].is_no_yardstick = isnan(found[i]) || slowdown_is_straggling(found[i]);
            has_left_out |= peers[i].is_no_yardstick;
        }
    }
    return true;
}

bool slowdown_against(struct gpu_pace *gpu, const struct gpu_pace *peers, size_t count)
{
    return compare(gpu, peers, count, &gpu->slowdown);
}
