/* Why a host or a GPU is in trouble, and what to do about it, in words for an operator. */
#ifndef BANKWATCH_FLEET_REASONS_H
#define BANKWATCH_FLEET_REASONS_H

#include "batch.h"

#define FLEET_REASON_BYTES 1024

/* Neither text names the host or holds its figures, so hosts can be grouped by them. */
struct fleet_reason {
    char code[BATCH_MAX_TEXT_BYTES + 1];
    char cause[FLEET_REASON_BYTES], fix[FLEET_REASON_BYTES];
    int64_t gpu_count; /* of the host's that it is about, or NOT_MEASURED */
};

/* What the daemon finds by itself. */
enum fleet_trouble {
    TROUBLE_SHIPPER_STOPPED,
    TROUBLE_NO_SHIPPER,
    TROUBLE_DROPPING,
    TROUBLE_BACKLOG,
    TROUBLE_NO_COUNTERS,
    TROUBLE_OTHER_TEAM,
    TROUBLE_STRAGGLER,
};

void fleet_reason_of_trouble(struct fleet_reason *reason, enum fleet_trouble trouble);

/* For a collector's problem. Its message may be NULL. */
void fleet_reason_of_problem(struct fleet_reason *reason, const struct batch_problem *problem);

#endif
