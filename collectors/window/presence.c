#include "presence.h"

static const struct {
    const char *reason;
    bool has_cost;
} presences[PRESENCE_COUNT] = {
    [STAYS_HIDDEN] = {"the GPU hides what CUPTI costs", true},
    [STAYS_AS_SET] = {"the job's settings ask for it", true},
    [STAYS_UNKNOWN_DRIVER] = {"the job's calls cannot be followed on this driver, processor or "
                              "kernel, so no safe moment to detach can be found",
                              true},
    [STAYS_OLD_CUPTI] = {"a libcupti older than CUDA 12.6 cannot detach safely", true},
    [STAYS_SEVERAL_GPUS] = {"detaching can crash a process that replays graphs on several GPUs",
                            true},
    [STAYS_UNTRACED_GRAPH] = {"a graph was replayed between two windows, after which detaching "
                              "would crash the job",
                              true},
    [STAYS_NEVER_STILL] = {"no moment came with the GPU idle and no thread in a CUDA call", true},
    [VISITS_COSTLY] = {"the GPU waits for the job's launches, which CUPTI slows", true},
    [VISITS_GRAPHS] = {"the job replays CUDA graphs, which CUPTI slows", false},
    [VISITS_AS_SET] = {"the job's settings ask for it", false},
    [LEFT_VISITS_USED] = {"more visits would leak too much GPU memory; the rest of the job is not "
                          "measured",
                          false},
    [LEFT_UNSAFE] = {"the job's calls can no longer be followed, so no safe moment to attach can "
                     "be found; the rest of the job is not measured",
                     false},
    [LEFT_UNMEASURABLE] = {"nothing can be measured in this job", false},
};

/* A job with graphs is never judged by its cost: once one has been replayed between two windows,
 * CUPTI could not detach any more, whatever it came to cost. */
static enum presence choose_by_cost(const struct presence_facts *facts)
{
    if (facts->has_graphs)
        return VISITS_GRAPHS;
    return facts->cost_share > PRESENCE_HIDDEN_SHARE ? VISITS_COSTLY : STAYS_HIDDEN;
}

enum presence presence_choose(const struct presence_facts *facts)
{
    if (facts->setting == PRESENCE_ALWAYS_STAY)
        return STAYS_AS_SET;
    enum presence wanted = facts->has_given_up                       ? LEFT_UNMEASURABLE
                           : facts->setting == PRESENCE_ALWAYS_VISIT ? VISITS_AS_SET
                                                                     : choose_by_cost(facts);
    if (wanted == STAYS_HIDDEN)
        return wanted;
    if (facts->obstacle != PRESENCE_UNDECIDED)
        return facts->obstacle;
    return wanted < VISITS_AS_SET && facts->visits >= PRESENCE_MOST_VISITS ? LEFT_VISITS_USED
                                                                           : wanted;
}

bool presence_is_attached(enum presence presence)
{
    return presence < VISITS_COSTLY;
}

bool presence_has_left(enum presence presence)
{
    return presence >= LEFT_VISITS_USED;
}

const char *presence_mode(enum presence presence)
{
    if (presence_is_attached(presence))
        return "attached";
    return presence_has_left(presence) ? "left" : "visiting";
}

void presence_explain(enum presence presence, double cost_share, struct failure *reason)
{
    failure_set(reason, "%s", presences[presence].reason);
    if (presences[presence].has_cost)
        failure_add(reason, "staying attached costs this job up to %.2f%% of its time",
                    100 * cost_share);
}
