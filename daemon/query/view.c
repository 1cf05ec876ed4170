#include "view.h"

#include <inttypes.h>
#include <string.h>

#include "short_names.h"
#include "text.h"

void view_open(struct view *view, struct ingest *ingest, struct scope scope, int64_t now_ns,
               struct give_up give_up)
{
    folding_await(ingest->folding);
    *view = (struct view){ingest->store, store_begin_read(ingest->store, give_up), scope, now_ns};
}

enum store_status view_close(struct view *view, struct failure *failure)
{
    struct database *reader = view->reader;
    view->reader = NULL;
    return reader ? store_end_read(view->store, reader, failure) : STORE_OK;
}

void view_filter_teams(const struct view *view, struct statement *sql, const char *column)
{
    const char *teams = view->scope.teams;
    if (!teams)
        return;
    const char *first_end = strchr(teams + 1, ',');
    bool has_one = first_end && !first_end[1]; /* which an index can find */
    statement_add(sql, has_one ? " AND " : " AND replace(?, ',' || ", VALUES(teams));
    statement_add(sql, column, NULL);
    statement_add(sql, has_one ? " = replace(?, ',', '')" : " || ',', '') <> ?", VALUES(teams));
}

bool view_has_kernel(struct view *view, int64_t id, struct failure *failure)
{
    return database_integer(view->reader,
                            "SELECT 1 FROM kernel_runs CROSS JOIN runs WHERE kernel_id = ?1"
                            " AND runs.id = run_id AND " IN_SCOPE("?2") " LIMIT 1",
                            VALUES(id, view->scope.teams)) ||
           FAIL(failure, "there is no kernel %016" PRIx64, (uint64_t)id);
}

bool view_is_host_shared(struct view *view, const char *host, const char *team)
{
    return database_integer(
        view->reader,
        "SELECT 1 FROM hosts CROSS JOIN gpu_hours CROSS JOIN runs WHERE host = ?1"
        " AND host_id = hosts.id AND runs.id = run_id AND team <> ?2 LIMIT 1",
        VALUES(host, team));
}

void view_shorten_names(struct database *reader, struct map *texts, const char **names,
                        size_t count)
{
    if (count == 0 || database_has_failed(reader))
        return;
    struct buffer *shorts = short_names_of_kernels(names, count, SHORT_NAME_API_COLUMNS);
    for (size_t i = 0; database_require_memory(reader, shorts) && i < count; i++) {
        void *entry = map_add(texts, MAP_TEXT(buffer_text(&shorts[i])), 1, NULL);
        if (database_require_memory(reader, entry))
            names[i] = map_key_of(entry).text;
    }
    if (shorts)
        short_names_free(shorts, count);
}

struct cursor place_with_texts(struct cursor place, const char *first, const char *second)
{
    text_copy(place.texts[0], sizeof *place.texts, first ? first : "");
    text_copy(place.texts[1], sizeof *place.texts, second ? second : "");
    return place;
}

bool list_take(struct list *list, struct cursor place)
{
    if (list->count == list->limit) {
        list->next.is_set = true;
        return false;
    }
    list->next = place;
    list->count++;
    return true;
}
