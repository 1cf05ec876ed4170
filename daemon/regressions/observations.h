/* The stored evidence, and the observations that it adds up to. */
#ifndef BANKWATCH_OBSERVATIONS_H
#define BANKWATCH_OBSERVATIONS_H

#include "database.h"
#include "evidence.h"

/* Which of a run's evidence. Both hours are included. */
struct span {
    enum {
        SPAN_OPENINGS, /* each kernel's, whatever the hours */
        SPAN_HOURS,
        SPAN_LATER_HOURS, /* ... less the openings */
    } kind;
    int64_t first_hour, last_hour;
    bool is_brief; /* an opening is one hour, and not two */
};

/* Replaces the list's items by the shapes of a stem's kernels in a run that is judged. */
void observations_of_stem(struct database *database, int64_t run_id, int64_t stem_id,
                          struct span span, struct evidence_list *shapes);

/* Visits the openings of such a run, stem by stem. `model_id` is 0 for all. */
typedef void stem_visitor(void *context, int64_t stem_id, const struct evidence_list *shapes);
void observations_visit_stems(struct database *database, int64_t run_id, int64_t model_id,
                              stem_visitor *visit, void *context);

/* Replaces the list's items by such a run's kernels on one GPU model, each over its opening. */
void observations_of_workload(struct database *database, int64_t run_id, int64_t model_id,
                              struct evidence_list *kernels);

/* Replaces them by the shapes of all kernels of any run: in all hours, or in each one's first two.
 */
void observations_of_run(struct database *database, int64_t run_id, bool is_whole,
                         struct evidence_list *shapes);

#endif
