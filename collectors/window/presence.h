/* Whether CUPTI stays attached to a job between windows, and why.
 *
 * Attached, it slows every call that the job makes. Detaching ends that, but each visit afterwards
 * pauses the job and leaks GPU memory. So it stays where the GPU hides the cost, visits ever more
 * rarely where it does not, and does neither if that could harm the job. */
#ifndef BANKWATCH_PRESENCE_H
#define BANKWATCH_PRESENCE_H

#include <stdbool.h>

#include "failure.h"

/* The cost of staying that counts as hidden, as a share of the job's time. */
#define PRESENCE_HIDDEN_SHARE 0.002

/* Each leaks 0.55 MB on the GPU. visit_budget.h spreads them over more than a year. */
#define PRESENCE_MOST_VISITS 70

enum presence_setting {
    PRESENCE_AUTO,
    PRESENCE_ALWAYS_STAY,
    PRESENCE_ALWAYS_VISIT, /* at every window and without a limit, to test visits */
};

enum presence {
    PRESENCE_UNDECIDED,

    STAYS_HIDDEN,
    STAYS_AS_SET,
    STAYS_UNKNOWN_DRIVER,
    STAYS_OLD_CUPTI,
    STAYS_SEVERAL_GPUS,
    STAYS_UNTRACED_GRAPH,
    STAYS_NEVER_STILL,

    VISITS_COSTLY,
    VISITS_GRAPHS,
    VISITS_AS_SET,

    LEFT_VISITS_USED,
    LEFT_UNSAFE,
    LEFT_UNMEASURABLE,
    PRESENCE_COUNT
};

struct presence_facts {
    enum presence_setting setting;
    enum presence obstacle; /* the STAYS_ that forbids detaching, or PRESENCE_UNDECIDED */
    double cost_share;      /* of staying */
    bool has_graphs;
    unsigned visits;
    bool has_given_up; /* no window will follow */
};

/* What to do after a window. */
enum presence presence_choose(const struct presence_facts *facts);

bool presence_is_attached(enum presence presence);
bool presence_has_left(enum presence presence);

/* A batch's `attachment`: its mode, and its reason as a sentence. */
const char *presence_mode(enum presence presence);
void presence_explain(enum presence presence, double cost_share, struct failure *reason);

#endif
