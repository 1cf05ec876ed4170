#include "query_search.h"

#include <stdlib.h>
#include <string.h>

#define ELLIPSIS "…"
#define MAX_WORDS 12
#define BETWEEN_WORDS " \t,:<>()[]{}*&"

/* SQL for whether a row of `runs` is of the job in a parameter. That takes in the tasks of an array
 * and the parts of a job, as schedulers write them: 4411_7, 4411[7], 4411+1 and 4411.server. */
#define IS_OF_JOB(parameter)                                                                       \
    "(job >= " parameter " AND job < " parameter " || '~' AND substr(job, 1, length(" parameter    \
    ") + 1) IN (" parameter ", " parameter " || '_', " parameter " || '[', " parameter             \
    " || '+', " parameter " || '.'))"

struct search {
    struct view *view;
    const char *text;
    size_t limit;
    search_visitor *visit;
    void *context;
    size_t count; /* of the matches so far */
};

static bool has_room(struct search *search)
{
    return search->count++ < search->limit;
}

/* Those of its statement have the text as ?1, the scope as ?2 and the limit as ?3. */
static struct rows *find(const struct search *search, const char *sql)
{
    return database_query(search->view->reader, sql,
                          VALUES(search->text, search->view->scope.teams, search->limit + 1));
}

static void visit_runs(struct search *search, const char *sql)
{
    for (struct rows *rows = find(search, sql); rows_next(rows) && has_room(search);)
        search->visit(search->context, &(struct search_item){.name = column_text(rows, 0),
                                                             .workload = column_text(rows, 1),
                                                             .time_ns = column_integer(rows, 2),
                                                             .job = column_text(rows, 3),
                                                             .user = column_text(rows, 4),
                                                             .commit = column_text(rows, 5),
                                                             .branch = column_text(rows, 6),
                                                             .team = column_text(rows, 7),
                                                             .matched = column_text(rows, 8)});
}

#define RUNS "SELECT run, workload, first_ns, job, user_name, commit_id, branch, team, "

/* Either may be a shorter form of the other's hash. As for Git, that has at least 4 digits. */
#define IS_OF_COMMIT                                                                               \
    "(commit_id = ?1 OR (length(?1) >= 4 AND length(commit_id) >= 4 AND"                           \
    " lower(substr(commit_id, 1, length(?1))) = lower(substr(?1, 1, length(commit_id)))))"

/* Ids hold job numbers, times and hashes, so a part of one counts only if nothing else matches. */
static void search_runs(struct search *search)
{
    /* clang-format off */
    visit_runs(search,
        RUNS "CASE WHEN run = ?1 THEN 'id' WHEN " IS_OF_JOB("?1") " THEN 'job'"
        " WHEN branch = ?1 THEN 'branch' ELSE 'commit' END FROM runs WHERE " IN_SCOPE("?2")
        " AND (run = ?1 OR " IS_OF_JOB("?1") " OR branch = ?1 OR " IS_OF_COMMIT ")"
        " ORDER BY run = ?1 DESC, first_ns DESC, run, workload LIMIT ?3");
    if (search->count == 0)
        visit_runs(search,
            RUNS "'id' FROM runs WHERE " IN_SCOPE("?2") " AND holds_text(run, ?1)"
            " ORDER BY first_ns DESC, run, workload LIMIT ?3");
    /* clang-format on */
}

static void visit_names(struct search *search, const char *sql)
{
    for (struct rows *rows = find(search, sql); rows_next(rows) && has_room(search);)
        search->visit(search->context, &(struct search_item){.name = column_text(rows, 0)});
}

static void search_hosts(struct search *search)
{
    /* clang-format off */
    visit_names(search,
        "SELECT host FROM hosts WHERE host <> '' AND (last_ns >= 0 OR heartbeat_ns >= 0)"
        " AND (holds_text(host, ?1) OR id IN (SELECT host_id FROM gpus WHERE gpu_uuid = ?1))"
        " AND (?2 ISNULL OR EXISTS (SELECT 1 FROM gpu_hours CROSS JOIN runs"
        "  WHERE host_id = hosts.id AND runs.id = run_id AND " IN_SCOPE("?2") "))"
        " ORDER BY length(host), host LIMIT ?3");
    /* clang-format on */
}

static void search_workloads(struct search *search)
{
    /* clang-format off */
    visit_names(search,
        "SELECT workload FROM workloads WHERE holds_text(workload, ?1) AND EXISTS"
        " (SELECT 1 FROM runs WHERE runs.workload = workloads.workload AND " IN_SCOPE("?2") ")"
        " ORDER BY length(workload), workload LIMIT ?3");
    /* clang-format on */
}

/* A short name keeps some of the full name's words, perhaps cut, with its own punctuation between
 * them and at worst " #2" after them. Leaves those words in `text`, and returns how many. */
static size_t split_words(char *text, const char *words[MAX_WORDS])
{
    char *number = strrchr(text, '#');
    if (number && number > text && number[-1] == ' ' &&
        !number[1 + strspn(number + 1, "0123456789")])
        *number = '\0';
    for (char *mark = text; (mark = strstr(mark, ELLIPSIS));)
        memset(mark, ' ', strlen(ELLIPSIS));
    size_t count = 0;
    char *rest;
    for (char *word = strtok_r(text, BETWEEN_WORDS, &rest); word && count < MAX_WORDS;
         word = strtok_r(NULL, BETWEEN_WORDS, &rest))
        words[count++] = word;
    return count;
}

/* Names that hold the text as it is come first, and then those with the least besides. */
static struct rows *find_kernels(const struct search *search, char *text)
{
    const char *words[MAX_WORDS] = {search->text}, *team = search->view->scope.teams;
    size_t word_count = split_words(text, words);
    struct statement sql = {0};
    statement_add(&sql,
                  "SELECT id, name, (SELECT workload FROM workloads WHERE id = workload_id),"
                  " (SELECT gpu_model FROM gpu_models WHERE id = model_id), latest_ns FROM"
                  " (SELECT k.id, name, workload_id, model_id, (SELECT run_ns FROM kernel_runs"
                  "  CROSS JOIN runs WHERE kernel_id = k.id AND runs.id = run_id"
                  "  AND " IN_SCOPE("?") " ORDER BY run_ns DESC LIMIT 1) AS latest_ns"
                                         " FROM names CROSS JOIN kernel_keys AS k"
                                         " WHERE k.name_id = names.id",
                  VALUES(team, team));
    for (size_t i = 0; i == 0 || i < word_count; i++)
        statement_add(&sql, " AND holds_text(name, ?)", VALUES(words[i]));
    statement_add(&sql,
                  ") AS found WHERE latest_ns NOTNULL"
                  " ORDER BY holds_text(name, ?) DESC, length(name), latest_ns DESC, id LIMIT ?",
                  VALUES(search->text, search->limit + 1));
    return statement_run(search->view->reader, &sql);
}

static void search_kernels(struct search *search)
{
    struct database *reader = search->view->reader;
    struct search_item *items = calloc(search->limit, sizeof *items);
    const char **names = calloc(search->limit, sizeof *names);
    char *words = strdup(search->text);
    struct map texts = {0};
    size_t count = 0;
    struct rows *rows = database_require_memory(reader, items && names && words)
                            ? find_kernels(search, words)
                            : NULL;
    for (; items && names && rows_next(rows) && has_room(search); count++) {
        names[count] = column_keep(reader, &texts, rows, 1);
        items[count] = (struct search_item){.kernel_id = column_integer(rows, 0),
                                            .name = names[count],
                                            .workload = column_keep(reader, &texts, rows, 2),
                                            .gpu_model = column_keep(reader, &texts, rows, 3),
                                            .time_ns = column_integer(rows, 4)};
    }
    view_shorten_names(reader, &texts, names, count);
    for (size_t i = 0; i < count && !database_has_failed(reader); i++) {
        items[i].short_name = names[i];
        search->visit(search->context, &items[i]);
    }
    map_free(&texts);
    free(words);
    free(names);
    free(items);
}

bool query_search(struct view *view, enum search_kind kind, const char *text, size_t limit,
                  search_visitor *visit, void *context)
{
    static void (*const searches[SEARCH_KIND_COUNT])(struct search *) = {
        [SEARCH_RUNS] = search_runs,
        [SEARCH_HOSTS] = search_hosts,
        [SEARCH_WORKLOADS] = search_workloads,
        [SEARCH_KERNELS] = search_kernels,
    };
    struct search search = {view, text, limit, visit, context, 0};
    searches[kind](&search);
    return search.count > limit;
}

int64_t query_base_of_job(struct view *view, const char *job, int64_t head_id)
{
    /* clang-format off */
    return database_integer(view->reader,
        "SELECT id FROM runs CROSS JOIN (SELECT workload AS head_workload, cluster AS head_cluster"
        "  FROM runs WHERE id = ?3) AS head"
        " WHERE " IS_OF_JOB("?1") " AND " IN_SCOPE("?2") " AND id <> ?3"
        " AND NOT EXISTS (SELECT 1 FROM runs WHERE run = ?1 AND " IN_SCOPE("?2") ")"
        " ORDER BY workload = head_workload DESC,"
        " coalesce(cluster, '') = coalesce(head_cluster, '') DESC,"
        " EXISTS (SELECT 1 FROM evidence WHERE run_id = runs.id AND measured > 0) DESC,"
        " first_ns DESC, run DESC LIMIT 1",
        VALUES(job, view->scope.teams, head_id));
    /* clang-format on */
}
