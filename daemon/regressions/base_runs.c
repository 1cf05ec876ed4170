#include "base_runs.h"

#include "run_choice.h"
#include "selection.h"
#include "stored_profile.h"

#define SEARCHED_RUNS 1000 /* the latest of the source's */
#define MAX_MISFITS 32     /* runs that are read, only to find another problem size */

/* A head that is one of the source's runs has those before it, and any other has the latest. */
#define CANDIDATES(source)                                                                         \
    "WITH head AS (SELECT workload, team, first_ns, run, " POSITION " AS position_ns,"             \
    "  CASE WHEN " source " THEN 1 ELSE 0 END AS is_inside FROM runs WHERE id = ?1),"              \
    " latest AS (SELECT id, run, first_ns, workload, team, commit_id, branch FROM runs"            \
    "  WHERE workload = (SELECT workload FROM head) AND team = (SELECT team FROM head)"            \
    "  AND id <> ?1 AND (" source ") ORDER BY first_ns DESC LIMIT ?3),"                            \
    " placed AS (SELECT *, " POSITION " AS position_ns FROM latest AS runs)"                       \
    " SELECT id, commit_id, branch FROM head CROSS JOIN placed WHERE is_inside = 0"                \
    " OR (placed.position_ns, placed.first_ns, placed.run)"                                        \
    "  < (head.position_ns, head.first_ns, head.run)"                                              \
    " ORDER BY placed.position_ns DESC, placed.first_ns DESC, placed.run DESC"

struct choosing {
    struct database *reader;
    int64_t head_id;
    struct compared_runs *runs;
    struct coded_run candidates[SEARCHED_RUNS]; /* the latest first */
    size_t count;
    struct run_settings settings;
};

/* Short of its size, which only its profile tells. */
static enum base_lack lack_of(const struct choosing *choosing, int64_t id)
{
    if (!database_integer(choosing->reader,
                          "SELECT EXISTS (SELECT 1 FROM gpu_hours WHERE run_id = ?2"
                          "  AND (model_id, method) IN"
                          "  (SELECT model_id, method FROM gpu_hours WHERE run_id = ?1))"
                          " AND EXISTS (SELECT 1 FROM evidence WHERE run_id = ?2 AND measured > 0)",
                          VALUES(choosing->head_id, id)))
        return LACKS_WAY;
    return run_settings_differ(choosing->reader, &choosing->settings, id) ? LACKS_SETTINGS
                                                                          : LACKS_NOTHING;
}

/* Takes the candidates from `first` on, less any of the code `shunned`. */
static void take_bases(struct choosing *choosing, size_t first, int64_t shunned)
{
    struct compared_runs *runs = choosing->runs;
    size_t misfits = 0;
    for (const struct coded_run *each = choosing->candidates + first;
         each < choosing->candidates + choosing->count && runs->base_count < COMPARISON_MAX_BASES &&
         misfits < MAX_MISFITS;
         each++) {
        if (shunned != 0 && each->code == shunned)
            continue;
        enum base_lack lack = lack_of(choosing, each->id);
        struct profile *base = &runs->bases[runs->base_count];
        if (lack == LACKS_NOTHING) {
            stored_profile_load(choosing->reader, each->id, false, base);
            lack = traits_sizes_differ(&base->traits, &runs->head.traits) ? LACKS_SIZE : lack;
        }
        if (lack == LACKS_SIZE) {
            profile_free(base);
            misfits++;
        }
        runs->base_count += lack == LACKS_NOTHING;
        runs->lack = lack > runs->lack ? lack : runs->lack;
    }
}

/* Where no commit tells a rerun from the run that failed, an open regression does. Returns the
 * first candidate before its start. */
static size_t skip_open_regression(const struct choosing *choosing)
{
    size_t first = 0;
    struct rows *rows = database_query(
        choosing->reader,
        "SELECT DISTINCT first_run_id FROM runs AS head CROSS JOIN regression_details AS open"
        " WHERE head.id = ?1 AND state = 'open' AND is_muted = 0 AND NOT is_within_run"
        " AND open.workload = head.workload AND open.team = head.team"
        " AND coalesce(first_commit, '') = coalesce(head.commit_id, '')",
        VALUES(choosing->head_id));
    while (rows_next(rows))
        for (size_t i = first; i < choosing->count; i++)
            first = choosing->candidates[i].id == column_integer(rows, 0) ? i + 1 : first;
    return first;
}

void base_runs_load(struct database *reader, int64_t head_id, enum base_source source,
                    const char *name, struct compared_runs *runs)
{
    static const char *const statements[] = {[FROM_BASELINE] = CANDIDATES(IS_BASELINE),
                                             [FROM_BRANCH] = CANDIDATES(ON_BRANCH),
                                             [FROM_COMMIT] = CANDIDATES(AT_COMMIT)};
    struct choosing choosing = {.reader = reader, head_id, runs};
    struct rows *rows =
        database_query(reader, statements[source], VALUES(head_id, name, SEARCHED_RUNS));
    while (rows_next(rows))
        choosing.candidates[choosing.count++] = (struct coded_run){
            column_integer(rows, 0), code_of(column_text(rows, 1), column_text(rows, 2))};
    runs->lack = LACKS_RUNS;
    if (choosing.count == 0)
        return;
    struct coded_run head = {head_id, code_of(runs->head.commit, runs->head.branch)};
    run_settings_learn(reader, &choosing.settings, head, choosing.candidates, choosing.count);
    /* A failed run of the same commit must not turn its rerun green. */
    if (head.code != 0 && source != FROM_COMMIT)
        take_bases(&choosing, 0, head.code);
    if (runs->base_count == 0 && runs->lack != LACKS_SIZE)
        take_bases(&choosing, runs->is_head_in_baseline ? skip_open_regression(&choosing) : 0, 0);
    if (runs->base_count > 0)
        runs->lack = LACKS_NOTHING;
    for (size_t i = 0; i < runs->base_count / 2; i++) {
        struct profile latest = runs->bases[i];
        runs->bases[i] = runs->bases[runs->base_count - 1 - i];
        runs->bases[runs->base_count - 1 - i] = latest;
    }
}
