#include "run_choice.h"

#include <stdlib.h>

#include "stored_traits.h"
#include "text.h"

bool run_choice_is_one_commit(struct view *view, const char *workload, const char *name,
                              struct failure *failure)
{
    struct rows *row = database_row(
        view->reader,
        "SELECT min(commit_id), max(commit_id) FROM runs WHERE workload = ?1 AND " AT_COMMIT
        " AND length(commit_id) > length(?2) AND " IN_SCOPE("?3"),
        VALUES(workload, name, view->scope.teams));
    const char *first = row ? column_text(row, 0) : NULL, *last = row ? column_text(row, 1) : NULL;
    return !first || !last || text_starts_with(last, first) ||
           FAIL(failure, "%.100s may be commit %.100s or %.100s; give more digits", name, first,
                last);
}

void run_settings_learn(struct database *reader, struct run_settings *settings,
                        struct coded_run own, const struct coded_run *others, size_t count)
{
    *settings = (struct run_settings){.own.code = own.code};
    stored_traits_add_labels(reader, own.id, &settings->own);
    count = count < CONFIGURATION_LOOK_BACK ? count : CONFIGURATION_LOOK_BACK;
    struct run_traits *window = calloc(count + 1, sizeof *window);
    if (!database_require_memory(reader, window))
        return;
    for (size_t i = 0; i < count; i++) {
        window[count - 1 - i].code = others[i].code;
        stored_traits_add_labels(reader, others[i].id, &window[count - 1 - i]);
    }
    window[count] = settings->own;
    settings->names = configuration_settings(window, count + 1, count);
    free(window);
}

bool run_settings_differ(struct database *reader, const struct run_settings *settings,
                         int64_t run_id)
{
    struct run_traits traits = {0};
    if (settings->names.count > 0)
        stored_traits_add_labels(reader, run_id, &traits);
    return traits_settings_differ(&settings->names, &traits, &settings->own);
}
