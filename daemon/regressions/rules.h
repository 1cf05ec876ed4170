/* Thresholds and muting. */
#ifndef BANKWATCH_RULES_H
#define BANKWATCH_RULES_H

#include "change_log.h"
#include "evidence.h"

/* What can be set for a workload or a kernel: a threshold of each kind, then whether it is muted.
 */
#define RULE_MUTED KIND_COUNT
#define RULE_FIELD_COUNT (KIND_COUNT + 1)
extern const char *const rule_field_names[RULE_FIELD_COUNT];

struct rule {
    const char *team;     /* NULL for all; in a change by a team's member, for that team */
    const char *workload; /* in a change, may be NULL if the kernel is given */
    int64_t kernel_id;    /* NOT_MEASURED for the whole workload */
    const char *kernel, *gpu_model;
    double values[RULE_FIELD_COUNT]; /* NAN if not set; 1 or 0 for RULE_MUTED */
};

typedef void rule_visitor(void *context, const struct rule *rule);

/* Changes the fields whose bits are in `fields`, and visits the result. A rule that is left with
 * nothing set is removed. A rule for all takes those fields from the teams' own, which would go
 * before it. */
enum store_status rules_set(struct store *store, const struct author *author,
                            const struct rule *rule, unsigned fields, rule_visitor *visit,
                            void *context, struct failure *failure);

/* Oldest first. A rule for all is in the scope of its workload's runs. */
void query_rules(struct view *view, struct list *list, rule_visitor *visit);

/* Replaces the thresholds that a rule sets for the kernel, which may be 0, or for its workload.
 * Returns whether it is muted. `team` is NULL or empty for none. */
bool rules_apply(struct database *database, const char *team, const char *workload,
                 int64_t kernel_id, struct thresholds *thresholds);

#endif
