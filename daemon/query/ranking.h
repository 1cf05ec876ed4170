/* One page of a list that is ordered by likely gain or by GPU time: of all that is offered, the
 * costliest after the list's cursor. It holds no more than the page. */
#ifndef BANKWATCH_RANKING_H
#define BANKWATCH_RANKING_H

#include "view.h"

struct ranked {
    int64_t cost; /* orders as its seconds do */
    int64_t id;   /* settles ties */
    struct total total;
};

struct ranking {
    struct list *list;
    struct ranked *items; /* owned; in order */
    size_t count;         /* up to one more than the list's limit */
};

/* The seconds that bound what the list is ordered by. */
enum figure_estimate ranking_estimate(const struct list *list);

int64_t ranking_cost_of(double seconds);

/* The caller frees `items`. Without memory, the transaction fails and nothing is taken. */
struct ranking ranking_start(struct database *reader, struct list *list);

void ranking_offer(struct ranking *ranking, int64_t id, const struct total *total);

/* False if nothing of that many seconds, or fewer, could still get onto the page. */
bool ranking_has_room_for(const struct ranking *ranking, double seconds);

/* The page's next item; NULL after its last. */
const struct ranked *ranking_next(struct ranking *ranking);

#endif
