#include "races.h"

#include <math.h>
#include <stdlib.h>

#define REMEMBERED_LOADS 16 /* of each warp */

struct instruction {
    double lanes; /* over all of its requests */
    const struct sampled_request *first;
    bool values_vary;
    bool loses_updates, is_in_warp; /* the second: between lanes of one request */
    size_t load;                    /* the instruction that read the cell */
};

struct warp {
    const struct sampled_request *loads[REMEMBERED_LOADS];
    size_t count;
};

/* What one instruction did to one address between two barriers of a block. */
struct cell {
    const struct sampled_request *latest;
    int64_t latest_lanes;
    uint32_t warps; /* a bit for each */
};

struct race_search {
    struct instruction *instructions;
    struct map warps, cells;
    bool has_atomics;
};

static const struct sampled_request *load_before(const struct warp *warp,
                                                 const struct sampled_request *store, uint32_t lane)
{
    for (size_t back = 1; back <= warp->count && back <= REMEMBERED_LOADS; back++) {
        const struct sampled_request *load = warp->loads[(warp->count - back) % REMEMBERED_LOADS];
        if (load->barriers == store->barriers && (load->request.lanes >> lane & 1) &&
            store->request.addresses[lane] - load->request.addresses[lane] < load->request.bytes)
            return load;
    }
    return NULL;
}

/* Lanes of one warp that update a cell in separate requests are taking turns. */
static bool note_update(struct race_search *search, const struct sampled_request *store,
                        uint32_t lane, size_t load)
{
    const uint64_t key[] = {store->instruction, store->block, store->barriers,
                            store->request.addresses[lane]};
    struct cell *cell = map_add(&search->cells, MAP_BYTES(key), sizeof *cell, NULL);
    if (!cell)
        return false;
    cell->latest_lanes = cell->latest == store ? cell->latest_lanes + 1 : 1;
    cell->latest = store;
    cell->warps |= 1U << store->warp % WARP_LANES;

    struct instruction *instruction = &search->instructions[store->instruction];
    instruction->is_in_warp |= cell->latest_lanes > 1;
    if (cell->latest_lanes > 1 || __builtin_popcount(cell->warps) > 1) {
        instruction->loses_updates = true;
        instruction->load = load;
    }
    return true;
}

static bool note_request(struct race_search *search, const struct sampled_request *each)
{
    struct instruction *instruction = &search->instructions[each->instruction];
    instruction->lanes += each->weight * __builtin_popcount(each->request.lanes);
    instruction->first = instruction->first ? instruction->first : each;
    instruction->values_vary |= each->values_differ || each->value != instruction->first->value;
    search->has_atomics |= each->request.access == ACCESS_ATOMIC;

    const uint32_t key[] = {each->block, each->warp};
    struct warp *warp = map_add(&search->warps, MAP_BYTES(key), sizeof *warp, NULL);
    if (warp && each->request.access == ACCESS_LOAD)
        warp->loads[warp->count++ % REMEMBERED_LOADS] = each;
    if (!warp || each->request.access != ACCESS_STORE)
        return warp != NULL;
    FOR_EACH_LANE (lane, each->request.lanes) {
        const struct sampled_request *load = load_before(warp, each, lane);
        if (load && !note_update(search, each, lane, load->instruction))
            return false;
    }
    return true;
}

static size_t list_races(const struct race_search *search, const struct address_sample *sample,
                         struct batch_race races[BATCH_MAX_RACES])
{
    size_t count = 0;
    for (size_t i = 0; i < sample->instruction_count && count < BATCH_MAX_RACES; i++) {
        const struct instruction *store = &search->instructions[i];
        bool follows_every_load =
            fabs(search->instructions[store->load].lanes - store->lanes) <= 0.01 * store->lanes;
        bool is_race = store->loses_updates && (store->values_vary || follows_every_load);
        for (size_t known = 0; known < count; known++)
            is_race &= !batch_place_is_same(&races[known].place, &sample->instructions[i]);
        /* Warps may hold a lock, which the lanes of one request cannot. */
        if (is_race)
            races[count++] = (struct batch_race){sample->instructions[i],
                                                 store->values_vary &&
                                                     (store->is_in_warp || !search->has_atomics)};
    }
    return count;
}

bool races_find(const struct address_sample *sample, struct batch_race races[BATCH_MAX_RACES],
                size_t *count)
{
    struct race_search search = {
        .instructions = calloc(sample->instruction_count + 1, sizeof *search.instructions)};
    bool has_memory = search.instructions != NULL;
    for (size_t i = 0; has_memory && i < sample->request_count; i++)
        has_memory = note_request(&search, &sample->requests[i]);
    *count = has_memory ? list_races(&search, sample, races) : 0;
    map_free(&search.warps);
    map_free(&search.cells);
    free(search.instructions);
    return has_memory;
}
