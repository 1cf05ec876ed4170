/* A side of a diff, from the store. */
#ifndef BANKWATCH_STORED_SIDE_H
#define BANKWATCH_STORED_SIDE_H

#include "database.h"
#include "diff_side.h"

struct side_source {
    int64_t run_id;
    int64_t model_id;           /* 0 for all */
    int64_t since_ns, until_ns; /* both 0 for all of the run */
};

/* The part of a run that detection goes by. */
struct side_source stored_side_opening(struct database *database, int64_t run_id, int64_t model_id);

/* Of a long run, these add a sample of the stretches. The second also adds the rows. */
void stored_side_add_stretches(struct database *database, struct side_source source,
                               struct diff_side *side);
void stored_side_add(struct database *database, struct side_source source, struct diff_side *side);

#endif
