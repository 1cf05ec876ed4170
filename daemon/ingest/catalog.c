/* The cache is keyed by 64 bits of a hash whose seed no sender knows. Each key has a set of a few
 * slots, and a full set loses its oldest. */
#include "catalog.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "hash.h"
#include "kernel_name.h"
#include "map.h"
#include "work_gate.h"

#define SET_COUNT (1 << 16) /* 20 MiB in all, touched as they are needed */
#define SET_SLOTS 8

union cached {
    struct catalog_source source;
    struct catalog_entry entry;
    struct catalog_symbol symbol;
};

struct set {
    uint64_t keys[SET_SLOTS]; /* 0 where free */
    union cached values[SET_SLOTS];
};

struct catalog_cache {
    uint64_t seed;
    pthread_mutex_t mutex;
    struct set sets[SET_COUNT];
};

struct catalog_cache *catalog_cache_create(void)
{
    struct catalog_cache *cache = calloc(1, sizeof *cache);
    if (cache) {
        cache->seed = hash_random();
        pthread_mutex_init(&cache->mutex, NULL);
    }
    return cache;
}

void catalog_cache_destroy(struct catalog_cache *cache)
{
    if (cache)
        pthread_mutex_destroy(&cache->mutex);
    free(cache);
}

static const union cached *cache_find(const struct catalog_cache *cache, uint64_t key)
{
    const struct set *set = &cache->sets[(key >> 1) % SET_COUNT];
    for (int slot = 0; slot < SET_SLOTS; slot++)
        if (set->keys[slot] == key)
            return &set->values[slot];
    return NULL;
}

static void cache_add(struct catalog_cache *cache, uint64_t key, union cached value)
{
    struct set *set = &cache->sets[(key >> 1) % SET_COUNT];
    if (cache_find(cache, key))
        return;
    memmove(set->keys + 1, set->keys, (SET_SLOTS - 1) * sizeof *set->keys);
    memmove(set->values + 1, set->values, (SET_SLOTS - 1) * sizeof *set->values);
    set->keys[0] = key;
    set->values[0] = value;
}

/* A word at a time, as symbols make up half of a batch. */
static uint64_t mix_text(uint64_t hash, const char *text)
{
    if (!text)
        return hash_mix(hash ^ UINT64_MAX);
    size_t left = strlen(text);
    uint64_t word;
    for (hash = hash_mix(hash ^ left); left >= sizeof word; left -= sizeof word) {
        memcpy(&word, text, sizeof word);
        hash = hash_mix(hash ^ word);
        text += sizeof word;
    }
    word = 0;
    memcpy(&word, text, left);
    return hash_mix(hash ^ word);
}

static uint64_t key_of_entry(uint64_t scope, const struct batch_kernel *kernel)
{
    uint64_t hash = mix_text(hash_mix(scope ^ (uint64_t)kernel->shared_bytes), kernel->symbol);
    for (int axis = 0; axis < 3; axis++)
        hash =
            hash_mix(hash_mix(hash ^ (uint64_t)kernel->grid[axis]) ^ (uint64_t)kernel->block[axis]);
    return hash | 1;
}

/* An entry that is not in the cache. Its symbol may be, from another workload. */
struct missing {
    size_t index;
    struct catalog_name name;
    struct catalog_symbol symbol;
    uint64_t symbol_key; /* 0 if it was found in the cache */
    int64_t kernel_id;
    bool has_new_name;
};

struct resolution {
    struct store *store;
    int64_t epoch;
    const struct batch *batch;
    struct catalog_source *source;
    struct catalog_entry *entries;
    uint64_t *keys; /* of the entries and then the source; 0 once found in the cache */
    struct missing *missing;
    size_t missing_count;
};

static uint64_t seed_of(const struct catalog_cache *cache, const struct resolution *resolution)
{
    return hash_mix(cache->seed + (uint64_t)resolution->epoch);
}

static void make_keys(const struct catalog_cache *cache, struct resolution *resolution)
{
    const struct batch *batch = resolution->batch;
    uint64_t scope = mix_text(mix_text(seed_of(cache, resolution), batch->run.workload),
                              batch->source.gpu_model);
    for (size_t i = 0; i < batch->kernel_count; i++)
        resolution->keys[i] = key_of_entry(scope, &batch->kernels[i]);
    resolution->keys[batch->kernel_count] =
        mix_text(mix_text(hash_mix(scope), batch->source.host), batch->source.gpu_uuid) | 1;
}

/* Whether all was found. */
static bool take_from_cache(struct catalog_cache *cache, struct resolution *resolution)
{
    size_t count = resolution->batch->kernel_count, found = 0;
    pthread_mutex_lock(&cache->mutex);
    for (size_t i = 0; i <= count; i++) {
        const union cached *cached = cache_find(cache, resolution->keys[i]);
        if (!cached)
            continue;
        if (i < count)
            resolution->entries[i] = cached->entry;
        else
            *resolution->source = cached->source;
        resolution->keys[i] = 0;
        found++;
    }
    pthread_mutex_unlock(&cache->mutex);
    return found > count;
}

/* False without memory. */
static bool list_missing(struct catalog_cache *cache, struct resolution *resolution)
{
    const struct batch *batch = resolution->batch;
    resolution->missing = calloc(batch->kernel_count + 1, sizeof *resolution->missing);
    for (size_t i = 0; resolution->missing && i < batch->kernel_count; i++) {
        if (!resolution->keys[i])
            continue;
        struct missing *missing = &resolution->missing[resolution->missing_count++];
        *missing = (struct missing){
            i,
            {.key = kernel_name_key(batch->kernels[i].symbol)},
            .symbol_key = key_of_entry(seed_of(cache, resolution), &batch->kernels[i])};
        if (!missing->name.key)
            return false;
        missing->kernel_id =
            catalog_kernel_id(batch->run.workload, batch->source.gpu_model, missing->name.key);
        pthread_mutex_lock(&cache->mutex);
        const union cached *cached = cache_find(cache, missing->symbol_key);
        if (cached) {
            missing->symbol = cached->symbol;
            missing->symbol_key = 0;
        }
        pthread_mutex_unlock(&cache->mutex);
    }
    return resolution->missing;
}

/* Demangling may take long, so it is done on this thread and not in the writer's turn. */
static bool find_names(struct resolution *resolution, struct failure *failure)
{
    struct missing *end = resolution->missing + resolution->missing_count;
    struct database *reader = NULL;
    struct map new_keys = {0};
    bool has_memory = true;
    for (struct missing *each = resolution->missing; has_memory && each < end; each++) {
        if (each->symbol_key && !reader)
            reader = store_begin_lookup(resolution->store);
        if (each->symbol_key && !catalog_find_name(reader, each->name.key))
            has_memory = map_add(&new_keys, MAP_TEXT(each->name.key), 1, &each->has_new_name);
    }
    bool is_read = !reader || store_end_read(resolution->store, reader, failure) == STORE_OK;
    for (struct missing *each = resolution->missing; is_read && has_memory && each < end; each++)
        if (each->has_new_name)
            has_memory = (each->name.name =
                              kernel_name_demangle(resolution->batch->kernels[each->index].symbol));
    map_free(&new_keys);
    return is_read && (has_memory || FAIL(failure, "out of memory while storing a batch"));
}

static void add_entries(struct database *writer, struct resolution *resolution,
                        struct missing *missing, size_t count)
{
    struct wanted_kernel kernels[STATEMENT_IDS];
    for (size_t i = 0; i < count; i++) {
        if (missing[i].symbol_key)
            missing[i].symbol = catalog_add_symbol(
                writer, &resolution->batch->kernels[missing[i].index], &missing[i].name);
        kernels[i] =
            (struct wanted_kernel){missing[i].kernel_id, .name_id = missing[i].symbol.name_id};
    }
    catalog_add_kernels(writer, resolution->source, kernels, count);
    for (size_t i = 0; i < count; i++) {
        resolution->entries[missing[i].index] = (struct catalog_entry){
            {.id = kernels[i].id, .number = kernels[i].number, .name_id = kernels[i].name_id},
            missing[i].symbol.shape_id};
        catalog_add_kernel_symbol(writer, kernels[i].id, missing[i].symbol.symbol_id);
    }
}

static void add_the_rest(struct database *writer, void *context)
{
    struct resolution *resolution = context;
    if (resolution->epoch != store_catalog_epoch(resolution->store))
        return;
    if (resolution->keys[resolution->batch->kernel_count])
        *resolution->source = catalog_add_source(writer, resolution->batch);
    for (size_t at = 0; at < resolution->missing_count && !database_has_failed(writer);
         at += STATEMENT_IDS) {
        size_t left = resolution->missing_count - at;
        add_entries(writer, resolution, &resolution->missing[at],
                    left < STATEMENT_IDS ? left : STATEMENT_IDS);
    }
}

static void cache_the_rest(struct catalog_cache *cache, const struct resolution *resolution)
{
    size_t count = resolution->batch->kernel_count;
    pthread_mutex_lock(&cache->mutex);
    for (size_t i = 0; i <= count; i++)
        if (resolution->keys[i])
            cache_add(cache, resolution->keys[i],
                      i < count ? (union cached){.entry = resolution->entries[i]}
                                : (union cached){.source = *resolution->source});
    for (size_t i = 0; i < resolution->missing_count; i++)
        if (resolution->missing[i].symbol_key)
            cache_add(cache, resolution->missing[i].symbol_key,
                      (union cached){.symbol = resolution->missing[i].symbol});
    pthread_mutex_unlock(&cache->mutex);
}

bool catalog_resolve(struct catalog_cache *cache, struct store *store, int64_t epoch,
                     const struct batch *batch, struct catalog_source *source,
                     struct catalog_entry *entries, struct failure *failure)
{
    struct resolution resolution = {
        store,  epoch,   batch,
        source, entries, .keys = malloc((batch->kernel_count + 1) * sizeof(uint64_t))};
    if (!resolution.keys)
        return FAIL(failure, "out of memory while storing a batch");
    make_keys(cache, &resolution);
    bool is_resolved = take_from_cache(cache, &resolution);
    if (!is_resolved) {
        work_gate_leave();
        is_resolved = (list_missing(cache, &resolution) ||
                       FAIL(failure, "out of memory while storing a batch")) &&
                      find_names(&resolution, failure) &&
                      store_write(store, add_the_rest, &resolution, failure) == STORE_OK;
        if (is_resolved && epoch == store_catalog_epoch(store))
            cache_the_rest(cache, &resolution);
    }
    for (size_t i = 0; i < resolution.missing_count; i++) {
        free(resolution.missing[i].name.key);
        free(resolution.missing[i].name.name);
    }
    free(resolution.missing);
    free(resolution.keys);
    return is_resolved;
}
