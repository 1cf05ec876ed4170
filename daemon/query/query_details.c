#include "query_details.h"

#include <stdlib.h>

#define USE_OF_KERNEL                                                                              \
    " FROM pipe_use JOIN runs ON runs.id = run_id WHERE kernel_id = ?1 AND " IN_SCOPE("?3")

static void read_lines(struct view *view, int64_t kernel_id, const char *run,
                       struct kernel_details *details)
{
    struct database *reader = view->reader;
    struct rows *row = database_row(
        reader,
        "SELECT runs.id, run, commit_id" USE_OF_KERNEL
        " AND has_lines = 1 AND (?2 ISNULL OR run = ?2) ORDER BY first_ns DESC LIMIT 1",
        VALUES(kernel_id, run, view->scope.team));
    if (!row)
        return;
    details->lines_run = column_copy(reader, row, 1);
    details->lines_commit = column_copy(reader, row, 2);
    row = database_query(reader,
                         "SELECT file, line, code_offset, access, wavefronts, excess_wavefronts"
                         " FROM lines WHERE run_id = ?1 AND kernel_id = ?2"
                         " ORDER BY excess_wavefronts DESC LIMIT ?3",
                         VALUES(column_integer(row, 0), kernel_id, BATCH_MAX_LINES));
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

struct kernel_details query_details(struct view *view, int64_t kernel_id, const char *use_run,
                                    const char *lines_run)
{
    struct kernel_details details = {0};
    struct rows *row =
        database_row(view->reader, "SELECT name FROM kernels WHERE id = ?1", VALUES(kernel_id));
    details.name = row ? column_copy(view->reader, row, 0) : NULL;
    row = database_row(view->reader,
                       "SELECT seconds, shared_seconds, dram_seconds" USE_OF_KERNEL " AND run = ?2",
                       VALUES(kernel_id, use_run, view->scope.team));
    if (row)
        details.use =
            (struct pipe_use){column_real(row, 0), column_real(row, 1), column_real(row, 2)};
    read_lines(view, kernel_id, lines_run, &details);
    return details;
}

void kernel_details_free(struct kernel_details *details)
{
    free(details->name);
    free(details->lines_run);
    free(details->lines_commit);
    line_set_free(&details->lines);
}
