/* A run's profile, from the store. */
#ifndef BANKWATCH_STORED_PROFILE_H
#define BANKWATCH_STORED_PROFILE_H

#include "comparison.h"
#include "database.h"

/* Fills an empty profile, with its rules, and finishes it. Unless `is_whole`, the run stands there
 * by its kernels' openings, as in detection. */
void stored_profile_load(struct database *reader, int64_t run_id, bool is_whole,
                         struct profile *profile);

void stored_profile_add_problems(struct database *reader, int64_t run_id, struct profile *profile);

/* To the head and the latest base. */
void stored_profile_add_sides(struct database *reader, struct compared_runs *runs);

#endif
