#include "profile.h"

#include <stdlib.h>
#include <string.h>

#include "hash.h"
#include "kernel_name.h"
#include "kernel_stem.h"
#include "tally.h"

static bool fill(char **copy, const char *text)
{
    if (!*copy && text)
        *copy = strdup(text);
    return *copy || !text;
}

bool profile_name(struct profile *profile, const struct batch_run *run)
{
    return fill(&profile->run, run->id) && fill(&profile->workload, run->workload) &&
           fill(&profile->commit, run->commit) && fill(&profile->branch, run->branch);
}

static int64_t identity_of(const char *gpu_model, const char *key)
{
    return (int64_t)hash_mix(hash_text(hash_text(HASH_START, gpu_model), key));
}

struct profile_kernel *profile_add_kernel(struct profile *profile, const char *gpu_model,
                                          const char *key, const char *name)
{
    if (!ARRAY_RESERVE(profile->kernels, profile->kernel_capacity, profile->kernel_count + 1))
        return NULL;
    struct profile_kernel *kernel = &profile->kernels[profile->kernel_count++];
    struct kernel_stem stem = kernel_stem_of(name ? name : "");
    *kernel = (struct profile_kernel){
        .identity = identity_of(gpu_model, key),
        .stem = (int64_t)hash_mix(hash_text(HASH_START, gpu_model) ^ (uint64_t)stem.hash),
        .number = stem.number,
        .id = NOT_MEASURED};
    return fill(&kernel->name, name) && fill(&kernel->gpu_model, gpu_model) ? kernel : NULL;
}

static struct profile_kernel *kernel_of_symbol(struct profile *profile, const char *gpu_model,
                                               const char *symbol)
{
    char *key = kernel_name_key(symbol), *name = NULL;
    int64_t identity = identity_of(gpu_model, key);
    size_t *place =
        key ? map_add(&profile->places, MAP_BYTES(identity), sizeof *place, NULL) : NULL;
    if (place && *place == 0 && (name = kernel_name_demangle(symbol)) &&
        profile_add_kernel(profile, gpu_model, key, name))
        *place = profile->kernel_count;
    free(key);
    free(name);
    return place && *place ? &profile->kernels[*place - 1] : NULL;
}

static int compare_kernels(const void *left, const void *right)
{
    const struct profile_kernel *a = left, *b = right;
    return a->stem != b->stem ? ORDER_OF(a->stem, b->stem) : ORDER_OF(a->identity, b->identity);
}

/* The first kernel that does not come before this one. With `is_past`, the first after it. */
static const struct profile_kernel *seek(const struct profile *profile, int64_t stem,
                                         int64_t identity, bool is_past)
{
    struct profile_kernel wanted = {.identity = identity, stem};
    size_t low = 0, high = profile->kernel_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_kernels(&profile->kernels[middle], &wanted) < is_past)
            low = middle + 1;
        else
            high = middle;
    }
    return profile->kernels ? profile->kernels + low : NULL;
}

struct stem_range profile_stem(const struct profile *profile, int64_t stem, int64_t least,
                               int64_t most)
{
    return (struct stem_range){seek(profile, stem, least, false), seek(profile, stem, most, true)};
}

const struct profile_kernel *profile_find(const struct profile *profile, int64_t stem,
                                          int64_t identity)
{
    struct stem_range found = profile_stem(profile, stem, identity, identity);
    return found.first != found.end ? found.first : NULL;
}

struct evidence profile_total(const struct profile_kernel *kernel)
{
    return observation_total(
        &(struct observation){.items = kernel->shapes.items, .count = kernel->shapes.count});
}

bool profile_list_shapes(struct stem_range kernels, struct evidence_list *shapes)
{
    shapes->count = 0;
    for (const struct profile_kernel *each = kernels.first; each != kernels.end; each++) {
        if (!ARRAY_RESERVE(shapes->items, shapes->capacity, shapes->count + each->shapes.count + 1))
            return false;
        for (size_t i = 0; i < each->shapes.count; i++) {
            struct evidence *shape = &shapes->items[shapes->count++];
            *shape = each->shapes.items[i];
            shape->kernel = each->identity;
            shape->number = each->number;
        }
    }
    return true;
}

bool profile_finish(struct profile *profile)
{
    if (profile->is_finished)
        return true;
    profile->is_finished = true;
    map_free(&profile->places);
    for (size_t i = 0; i < profile->kernel_count; i++)
        evidence_list_sort(&profile->kernels[i].shapes);
    if (profile->kernel_count > 0)
        qsort(profile->kernels, profile->kernel_count, sizeof *profile->kernels, compare_kernels);
    struct evidence_list shapes = {0};
    bool has_memory = true;
    for (size_t at = 0; has_memory && at < profile->kernel_count;) {
        int64_t stem = profile->kernels[at].stem;
        struct stem_range kernels = profile_stem(profile, stem, INT64_MIN, INT64_MAX);
        has_memory = profile_list_shapes(kernels, &shapes);
        traits_add_stem(&profile->traits, stem, shapes.items, shapes.count);
        at += (size_t)(kernels.end - kernels.first);
    }
    free(shapes.items);
    return has_memory;
}

static bool keep_first(char **kept, const char *text)
{
    if (strcmp(text, *kept) >= 0)
        return true;
    char *copy = strdup(text);
    if (!copy)
        return false;
    free(*kept);
    *kept = copy;
    return true;
}

bool profile_add_problem(struct profile *profile, const struct batch_problem *problem)
{
    const char *message = problem->message ? problem->message : "";
    size_t at = 0, count = profile->problem_count;
    while (at < count && strcmp(profile->problems[at].code, problem->code) < 0)
        at++;
    if (at < count && strcmp(profile->problems[at].code, problem->code) == 0)
        return keep_first(&profile->problems[at].message, message);
    if (count == BATCH_MAX_PROBLEMS)
        return true;
    struct profile_problem added = {strdup(problem->code), strdup(message)};
    if (!added.code || !added.message ||
        !ARRAY_RESERVE(profile->problems, profile->problem_capacity, count + 1)) {
        free(added.code);
        free(added.message);
        return false;
    }
    memmove(&profile->problems[at + 1], &profile->problems[at], (count - at) * sizeof added);
    profile->problems[at] = added;
    profile->problem_count++;
    return true;
}

bool profile_add_batch(struct profile *profile, const struct batch *batch)
{
    struct tally tally;
    bool is_added = tally_batch(&tally, batch) && profile_name(profile, &batch->run);
    for (size_t i = 0; is_added && i < tally.line_count; i++) {
        const struct tally_line *line = &tally.lines[i];
        struct profile_kernel *kernel =
            kernel_of_symbol(profile, batch->source.gpu_model, batch->kernels[line->entry].symbol);
        is_added = kernel && evidence_list_add(&kernel->shapes, &line->evidence);
    }
    for (size_t i = 0; is_added && i < batch->problem_count; i++)
        is_added = profile_add_problem(profile, &batch->problems[i]);
    tally_free(&tally);
    diff_side_add_batch(&profile->side, batch);
    return is_added && !profile->side.failed;
}

void profile_free(struct profile *profile)
{
    for (size_t i = 0; i < profile->kernel_count; i++) {
        free(profile->kernels[i].name);
        free(profile->kernels[i].gpu_model);
        free(profile->kernels[i].shapes.items);
    }
    for (size_t i = 0; i < profile->problem_count; i++) {
        free(profile->problems[i].code);
        free(profile->problems[i].message);
    }
    map_free(&profile->places);
    diff_side_free(&profile->side);
    free(profile->problems);
    free(profile->kernels);
    free(profile->run);
    free(profile->workload);
    free(profile->commit);
    free(profile->branch);
    *profile = (struct profile){0};
}
