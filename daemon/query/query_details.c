#include "query_details.h"

#include <stdlib.h>

#include "selection.h"
#include "stored_side.h"

#define RUNS_WITH_LINES                                                                            \
    "SELECT runs.id, run, commit_id, branch, first_ns FROM runs_with_lines"                        \
    " JOIN runs ON runs.id = run_id WHERE kernel_id = ?1 AND " IN_SCOPE("?3")

/* A fix that is tried on a branch, before it is committed, still has the baseline's commit. So the
 * commit alone does not tell the code. A clean checkout of just that commit is called detached. */
static struct rows *find_run_with_lines(struct view *view, int64_t kernel_id,
                                        struct lines_choice choice)
{
    /* clang-format off */
    if (!choice.run)
        return database_row(view->reader,
            RUNS_WITH_LINES " AND (branch = ?2 OR (?2 ISNULL AND (" IS_BASELINE ")))"
            " AND (commit_id = ?4 OR ?4 ISNULL) ORDER BY first_ns DESC LIMIT 1",
            VALUES(kernel_id, choice.branch, view->scope.teams, choice.commit));
    return database_row(view->reader,
        "SELECT found.id, found.run, commit_id FROM (" RUNS_WITH_LINES ") AS found CROSS JOIN"
        " (SELECT commit_id AS own_commit, branch AS own_branch, first_ns AS own_ns FROM runs"
        "  WHERE run = ?2 AND " IN_SCOPE("?3")
        "  AND workload_id = (SELECT workload_id FROM kernel_keys WHERE id = ?1)) AS own"
        " WHERE found.run = ?2"
        " OR (commit_id = own_commit AND (branch IN (own_branch, 'detached')"
        "     OR " IS_BASELINE "))"
        " OR (commit_id ISNULL AND own_commit ISNULL AND first_ns >= own_ns"
        "     AND coalesce(branch, '') = coalesce(own_branch, ''))"
        " ORDER BY found.run = ?2 DESC,"
        " CASE WHEN commit_id ISNULL THEN first_ns ELSE -first_ns END LIMIT 1",
        VALUES(kernel_id, choice.run, view->scope.teams));
    /* clang-format on */
}

static void read_lines(struct view *view, int64_t kernel_id, struct lines_choice choice,
                       struct kernel_details *details)
{
    struct database *reader = view->reader;
    struct rows *row = find_run_with_lines(view, kernel_id, choice);
    if (!row)
        return;
    details->lines_run = column_copy(reader, row, 1);
    details->lines_commit = column_copy(reader, row, 2);
    int64_t run_id = column_integer(row, 0);
    row = database_row(reader,
                       "SELECT members FROM explanations WHERE run_id = ?1 AND kernel_id = ?2",
                       VALUES(run_id, kernel_id));
    details->explanation = row ? column_copy(reader, row, 0) : NULL;
    row = database_query(reader,
                         "SELECT file, line, code_offset, access, wavefronts, excess_wavefronts"
                         " FROM lines WHERE run_id = ?1 AND kernel_id = ?2"
                         " ORDER BY excess_wavefronts DESC LIMIT ?3",
                         VALUES(run_id, kernel_id, BATCH_MAX_LINES));
    while (rows_next(row)) {
        struct batch_line line = {
            .file = column_text(row, 0),
            .line = column_count(row, 1),
            .offset = column_count(row, 2),
            .access = (enum batch_access)column_count(row, 3),
            .wavefronts = column_count(row, 4),
            .excess_wavefronts = column_count(row, 5),
        };
        database_require_memory(reader, line_set_add(&details->lines, &line));
    }
    line_set_rank(&details->lines);
}

struct kernel_details query_details(struct view *view, int64_t kernel_id,
                                    struct lines_choice choice)
{
    struct kernel_details details = {0};
    struct rows *row =
        database_row(view->reader, "SELECT name FROM kernels WHERE id = ?1", VALUES(kernel_id));
    details.name = row ? column_copy(view->reader, row, 0) : NULL;
    read_lines(view, kernel_id, choice, &details);
    return details;
}

void query_write_resources(struct view *view, int64_t kernel_id, const char *run,
                           struct buffer *json)
{
    struct diff_side side = {0};
    const struct side_shape *shape, *costliest = NULL;
    /* clang-format off */
    struct rows *row = database_row(view->reader,
        "SELECT runs.id, model_id, key,"
        " (SELECT max(time_ns) FROM stretches WHERE run_id = runs.id AND is_exact = 0)"
        " FROM kernels CROSS JOIN runs WHERE kernels.id = ?1 AND run = ?2"
        " AND runs.workload = kernels.workload AND " IN_SCOPE("?3"),
        VALUES(kernel_id, run, view->scope.teams));
    /* clang-format on */
    if (row && column_text(row, 2)) {
        stored_side_add_stretches(view->reader,
                                  (struct side_source){column_integer(row, 0),
                                                       column_integer(row, 1),
                                                       .since_ns = column_integer(row, 3)},
                                  &side);
        const struct side_kernel *kernel = map_find(&side.kernels, MAP_TEXT(column_text(row, 2)));
        database_require_memory(view->reader, diff_side_settle(&side));
        MAP_FOR_EACH (shape, &side.shapes)
            if (shape->kernel == kernel && (!costliest || shape->share > costliest->share))
                costliest = shape;
    }
    side_shape_write_resources(json, costliest);
    diff_side_free(&side);
}

void kernel_details_free(struct kernel_details *details)
{
    free(details->name);
    free(details->lines_run);
    free(details->lines_commit);
    free(details->explanation);
    line_set_free(&details->lines);
}
