#include "ranking.h"

#include <stdlib.h>
#include <string.h>

enum figure_estimate ranking_estimate(const struct list *list)
{
    return list->is_by_gpu_time ? ESTIMATE_GPU : ESTIMATE_LOST;
}

/* The bits of doubles that are not negative order as the doubles do. The last are rounded off, as
 * they depend on the order of adding, which settling changes between two pages of a list. */
int64_t ranking_cost_of(double seconds)
{
    uint64_t bits;
    memcpy(&bits, &seconds, sizeof bits);
    return seconds > 0 ? (int64_t)((bits + 0x8000) >> 16) : seconds == 0 ? 0 : -1;
}

struct ranking ranking_start(struct database *reader, struct list *list)
{
    struct ranking ranking = {.list = list,
                              .items = malloc((list->limit + 2) * sizeof(struct ranked))};
    database_require_memory(reader, ranking.items);
    return ranking;
}

static bool precedes(int64_t cost, int64_t id, int64_t other_cost, int64_t other_id)
{
    return cost > other_cost || (cost == other_cost && id < other_id);
}

bool ranking_has_room_for(const struct ranking *ranking, double seconds)
{
    size_t limit = ranking->list->limit;
    return ranking->items &&
           (ranking->count <= limit || ranking_cost_of(seconds) >= ranking->items[limit].cost);
}

void ranking_offer(struct ranking *ranking, int64_t id, const struct total *total)
{
    const struct cursor *after = &ranking->list->after;
    double seconds = ranking->list->is_by_gpu_time ? total->figures.seconds[ESTIMATE_GPU]
                                                   : units_likely_gain(&total->figures);
    int64_t cost = ranking_cost_of(seconds);
    if (!ranking_has_room_for(ranking, seconds) ||
        (after->is_set && !precedes(after->keys[0], after->keys[1], cost, id)))
        return;
    struct ranked *items = ranking->items;
    size_t at = ranking->count;
    while (at > 0 && precedes(cost, id, items[at - 1].cost, items[at - 1].id))
        at--;
    memmove(items + at + 1, items + at, (ranking->count - at) * sizeof *items);
    items[at] = (struct ranked){cost, id, *total};
    ranking->count += ranking->count <= ranking->list->limit;
}

const struct ranked *ranking_next(struct ranking *ranking)
{
    if (ranking->list->count == ranking->count)
        return NULL;
    const struct ranked *item = &ranking->items[ranking->list->count];
    return list_take(ranking->list, PLACE(item->cost, item->id)) ? item : NULL;
}
