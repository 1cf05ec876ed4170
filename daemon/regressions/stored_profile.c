#include "stored_profile.h"

#include <stdlib.h>

#include "observations.h"
#include "rules.h"
#include "stored_side.h"
#include "text.h"

/* `shapes` and the rows are both in the order of the kernels' ids. */
static void add_kernels(struct database *reader, int64_t run_id, const char *team,
                        const struct evidence_list *shapes, struct profile *profile)
{
    struct rows *rows =
        database_query(reader,
                       "SELECT id, gpu_model, key, name, EXISTS (SELECT 1 FROM rules"
                       " WHERE workload = ?2 AND kernel_id = kernels.id) FROM kernel_runs"
                       " CROSS JOIN kernels WHERE id = kernel_id AND run_id = ?1"
                       " ORDER BY kernel_id",
                       VALUES(run_id, profile->workload));
    for (size_t at = 0; rows_next(rows);) {
        struct profile_kernel *kernel = profile_add_kernel(
            profile, column_text(rows, 1), column_text(rows, 2), column_text(rows, 3));
        if (!database_require_memory(reader, kernel))
            return;
        kernel->id = column_integer(rows, 0);
        kernel->thresholds = profile->thresholds;
        kernel->is_muted = column_integer(rows, 4) ? rules_apply(reader, team, profile->workload,
                                                                 kernel->id, &kernel->thresholds)
                                                   : profile->is_muted;
        for (; at < shapes->count && shapes->items[at].kernel == kernel->id; at++)
            database_require_memory(reader, evidence_list_add(&kernel->shapes, &shapes->items[at]));
    }
}

void stored_profile_load(struct database *reader, int64_t run_id, bool is_whole,
                         struct profile *profile)
{
    char team[TEAM_NAME_BYTES];
    struct rows *row = database_row(
        reader, "SELECT run, workload, commit_id, branch, team FROM runs WHERE id = ?1",
        VALUES(run_id));
    if (!row)
        return;
    profile->stored_id = run_id;
    text_copy(team, sizeof team, column_text(row, 4) ? column_text(row, 4) : "");
    database_require_memory(
        reader, profile_name(profile, &(struct batch_run){.id = column_text(row, 0),
                                                          .workload = column_text(row, 1),
                                                          .commit = column_text(row, 2),
                                                          .branch = column_text(row, 3)}));
    rows_end(row);
    profile->is_muted = rules_apply(reader, team, profile->workload, 0, &profile->thresholds);
    struct evidence_list shapes = {0};
    observations_of_run(reader, run_id, is_whole, &shapes);
    add_kernels(reader, run_id, team, &shapes, profile);
    free(shapes.items);
    database_require_memory(reader, profile_finish(profile));
}

void stored_profile_add_problems(struct database *reader, int64_t run_id, struct profile *profile)
{
    struct rows *rows = database_query(
        reader, "SELECT code, message FROM problems WHERE run_id = ?1", VALUES(run_id));
    while (rows_next(rows)) {
        struct batch_problem problem = {column_text(rows, 0), column_text(rows, 1)};
        database_require_memory(reader, problem.code && profile_add_problem(profile, &problem));
    }
}

void stored_profile_add_sides(struct database *reader, struct compared_runs *runs)
{
    if (runs->base_count == 0)
        return;
    struct profile *base = &runs->bases[runs->base_count - 1];
    stored_side_add(reader, (struct side_source){.run_id = base->stored_id}, &base->side);
    stored_side_add(reader, (struct side_source){.run_id = runs->head.stored_id}, &runs->head.side);
}
