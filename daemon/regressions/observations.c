#include "observations.h"

#include <stdlib.h>

#include "share.h"

#define EVIDENCE_COLUMNS                                                                           \
    "e.kernel_id, key, variant, family, sizing, first_ns, measured, launches, work, conflicts,"    \
    " timed, log_ns, gpu_ns, lost_ns, lost_basis_ns"
#define FIRST_SUM 6
#define NUMBER_COLUMN (FIRST_SUM + EVIDENCE_SUM_COUNT)

#define OF_STEMS                                                                                   \
    "SELECT " EVIDENCE_COLUMNS ", number, stem_id FROM stem_runs AS s CROSS JOIN evidence AS e"    \
    " WHERE s.run_id = ?1 AND e.run_id = ?1 AND e.kernel_id = s.kernel_id"

/* From a row that starts with EVIDENCE_COLUMNS and the number. */
static void add_shape(struct database *database, struct rows *row, struct evidence_list *shapes)
{
    int64_t family = column_integer(row, 3), sizing = column_integer(row, 4);
    struct evidence shape = {.kernel = column_integer(row, 0),
                             .key = column_integer(row, 1) ^ column_integer(row, 2),
                             .variant = column_integer(row, 2),
                             .family = (int)family,
                             .sizing = sizing,
                             .first_ns = column_integer(row, 5),
                             .number = column_integer(row, NUMBER_COLUMN)};
    for (int sum = 0; sum < EVIDENCE_SUM_COUNT; sum++)
        shape.sums[sum] = column_real(row, FIRST_SUM + sum);
    if (family < 0 || family >= FAMILY_COUNT || sizing < 0 || sizing >= SIZING_COUNT)
        database_fail(database, "stored evidence is damaged");
    else
        database_require_memory(database, evidence_list_add(shapes, &shape));
}

static void read_shapes(struct database *database, struct rows *rows, struct evidence_list *shapes)
{
    shapes->count = 0;
    while (rows_next(rows))
        add_shape(database, rows, shapes);
    evidence_list_sort(shapes);
}

void observations_of_stem(struct database *database, int64_t run_id, int64_t stem_id,
                          struct span span, struct evidence_list *shapes)
{
    static const char *const statements[] = {
        [SPAN_OPENINGS] = OF_STEMS " AND stem_id = ?2 AND hour <= opening_hour - ?5",
        [SPAN_HOURS] = OF_STEMS " AND stem_id = ?2 AND hour BETWEEN ?3 AND ?4",
        [SPAN_LATER_HOURS] =
            OF_STEMS " AND stem_id = ?2 AND hour BETWEEN ?3 AND ?4 AND opening_hour - ?5 < ?3",
    };
    read_shapes(
        database,
        database_query(database, statements[span.kind],
                       VALUES(run_id, stem_id, span.first_hour, span.last_hour, span.is_brief)),
        shapes);
}

void observations_of_run(struct database *database, int64_t run_id, bool is_whole,
                         struct evidence_list *shapes)
{
    read_shapes(
        database,
        database_query(database,
                       "SELECT " EVIDENCE_COLUMNS ", -1"
                       " FROM kernel_runs AS seen CROSS JOIN evidence AS e"
                       " WHERE seen.run_id = ?1 AND e.run_id = ?1"
                       " AND e.kernel_id = seen.kernel_id AND hour <= ?2 + (SELECT min(hour)"
                       "  FROM evidence WHERE run_id = ?1 AND kernel_id = seen.kernel_id)",
                       VALUES(run_id, is_whole ? INT32_MAX : 1)),
        shapes);
}

void observations_visit_stems(struct database *database, int64_t run_id, int64_t model_id,
                              stem_visitor *visit, void *context)
{
    struct evidence_list shapes = {0};
    struct rows *row = database_row(
        database, OF_STEMS " AND ?2 IN (0, model_id) AND hour <= opening_hour ORDER BY stem_id",
        VALUES(run_id, model_id));
    while (row) {
        int64_t stem_id = column_integer(row, NUMBER_COLUMN + 1);
        for (shapes.count = 0; row && column_integer(row, NUMBER_COLUMN + 1) == stem_id;
             row = rows_next(row) ? row : NULL)
            add_shape(database, row, &shapes);
        evidence_list_sort(&shapes);
        visit(context, stem_id, &shapes);
    }
    free(shapes.items);
}

struct summing {
    struct database *database;
    struct evidence_list *kernels;
};

static void add_kernels(void *context, int64_t stem_id, const struct evidence_list *shapes)
{
    struct summing *summing = context;
    database_require_memory(summing->database, share_add_stem(summing->kernels, stem_id, shapes));
}

void observations_of_workload(struct database *database, int64_t run_id, int64_t model_id,
                              struct evidence_list *kernels)
{
    kernels->count = 0;
    observations_visit_stems(database, run_id, model_id, add_kernels,
                             &(struct summing){database, kernels});
}
