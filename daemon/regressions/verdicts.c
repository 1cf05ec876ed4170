/* A regression keeps its id, its acceptance and its alert when late data merely shows that it
 * began in another run. */
#include "verdicts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "causes.h"
#include "endings.h"
#include "firing.h"
#include "hash.h"

struct known {
    int64_t id, began_ns;
    struct finding stored;         /* its kind, first place and levels */
    const struct finding *finding; /* NULL until one is matched with it */
    bool is_withdrawn, has_new_driver;
};

struct review {
    struct database *writer;
    const struct series *series;
    int64_t start_ns, now_ns, awaits_ns;
    struct place summed; /* where the workload took `summed_ns` of GPU time */
    double summed_ns;
    struct known *known;
    size_t known_count, known_capacity;
};

/* From the columns kind, first_run_id, first_hour, a level and kernel_id. */
static struct finding finding_in(struct rows *row)
{
    struct finding finding = {
        .first = {.run_id = column_integer(row, 1), .hour = column_integer(row, 2)},
        .after = column_real(row, 3),
        .kernel = column_integer(row, 4)};
    const char *kind = column_text(row, 0);
    while (kind && finding.kind + 1 < KIND_COUNT &&
           strcmp(kind, regression_kind_names[finding.kind]) != 0)
        finding.kind++;
    return finding;
}

struct findings verdicts_accepted(struct database *writer, const struct series *series)
{
    struct findings accepted = {0};
    struct rows *rows =
        database_query(writer,
                       "SELECT kind, first_run_id, first_hour, accepted_level, kernel_id"
                       " FROM regressions WHERE series_id = ?1 AND state = 'accepted'",
                       VALUES(series->id));
    while (rows_next(rows)) {
        struct finding finding = finding_in(rows);
        findings_add(&accepted, &finding);
    }
    return accepted;
}

static void add_known(struct review *review, struct known known)
{
    if (ARRAY_RESERVE(review->known, review->known_capacity, review->known_count + 1))
        review->known[review->known_count++] = known;
    else
        database_fail(review->writer, "out of memory");
}

static void load_known(struct review *review)
{
    struct rows *rows = database_query(
        review->writer,
        "SELECT kind, first_run_id, first_hour, level_after, kernel_id, id, state = 'withdrawn',"
        " began_ns, driver_after NOTNULL FROM regressions WHERE series_id = ?1 AND (ended_ns ISNULL"
        " OR ended_ns >= ?2) ORDER BY state = 'withdrawn', began_ns",
        VALUES(review->series->id, review->start_ns));
    while (rows_next(rows))
        add_known(review, (struct known){.id = column_integer(rows, 5),
                                         .began_ns = column_integer(rows, 7),
                                         .has_new_driver = column_integer(rows, 8),
                                         .stored = finding_in(rows),
                                         .is_withdrawn = column_integer(rows, 6)});
}

/* The ways in which a finding may be a known regression, the best first. */
enum likeness {
    SAME_START_AND_LEVEL,
    SAME_START,
    SAME_LEVEL,
    SAME_LEVEL_BY_OTHER_NAME,
    WITHDRAWN_FROM_THERE,
    LIKENESS_COUNT
};

static bool is_like(const struct review *review, const struct known *known,
                    const struct finding *finding, enum likeness likeness)
{
    const struct finding *stored = &known->stored;
    if (known->finding || stored->kind != finding->kind ||
        known->is_withdrawn != (likeness == WITHDRAWN_FROM_THERE))
        return false;
    bool has_level = fabs(stored->after - finding->after) < (finding->after - finding->before) / 2;
    bool has_start = stored->first.run_id == finding->first.run_id &&
                     (review->series->run_id == 0 || stored->first.hour == finding->first.hour);
    if (likeness == SAME_LEVEL_BY_OTHER_NAME)
        return has_level && !has_start;
    return stored->kernel == finding->kernel && (has_start || likeness == SAME_LEVEL) &&
           (has_level || likeness == SAME_START || likeness == WITHDRAWN_FROM_THERE);
}

/* A run may have moved here from another configuration, with a regression that began in it. */
static int64_t adopt_or_make_id(const struct review *review, const struct finding *finding)
{
    const struct series *series = review->series;
    int64_t id = database_integer(
        review->writer,
        "SELECT id FROM regression_details WHERE first_run_id = ?1 AND kernel_id = ?2 AND kind = ?3"
        " AND series_id <> ?4 AND NOT is_within_run AND team = ?5 AND gpu_model ="
        " (SELECT gpu_model FROM series WHERE id = ?4) ORDER BY state = 'withdrawn', id LIMIT 1",
        VALUES(series->run_id ? 0 : finding->first.run_id, finding->kernel,
               regression_kind_names[finding->kind], series->id, series->team));
    if (id != 0)
        database_send(review->writer, "UPDATE regressions SET series_id = ?2 WHERE id = ?1",
                      VALUES(id, series->id));
    return id != 0 ? id : (int64_t)(hash_random() >> 1 | 1);
}

static void match_findings(struct review *review, const struct findings *findings)
{
    bool *is_matched = calloc(findings->count + 1, sizeof *is_matched);
    if (!database_require_memory(review->writer, is_matched))
        return;
    for (enum likeness likeness = 0; likeness < LIKENESS_COUNT; likeness++) {
        for (size_t i = 0; i < findings->count; i++) {
            for (size_t at = 0; !is_matched[i] && at < review->known_count; at++) {
                is_matched[i] = is_like(review, &review->known[at], &findings->items[i], likeness);
                if (is_matched[i])
                    review->known[at].finding = &findings->items[i];
            }
        }
    }
    for (size_t i = 0; i < findings->count; i++)
        if (!is_matched[i])
            add_known(review, (struct known){.id = adopt_or_make_id(review, &findings->items[i]),
                                             .finding = &findings->items[i]});
    free(is_matched);
}

/* In the first bad hour and the next or, between runs, in the openings. 0 is for all kernels. */
static double gpu_ns_at(const struct review *review, struct place place, int64_t kernel_id)
{
#define GPU_NS(kernels)                                                                            \
    "SELECT sum(gpu_ns) FROM stem_runs AS s CROSS JOIN evidence AS e WHERE s.run_id = ?1"          \
    " AND model_id = ?2 AND e.run_id = ?1 AND e.kernel_id = s.kernel_id AND hour BETWEEN ?3"       \
    " AND CASE WHEN ?3 = 0 THEN opening_hour ELSE ?3 + 1 END" kernels
    struct rows *row =
        database_row(review->writer, kernel_id ? GPU_NS(" AND s.kernel_id = ?4") : GPU_NS(""),
                     VALUES(place.run_id, review->series->model_id,
                            review->series->run_id ? place.hour : 0, kernel_id));
    double gpu_ns = row ? column_real(row, 0) : NAN;
    rows_end(row);
    return gpu_ns > 0 ? gpu_ns : NAN;
}

static void store_stake(struct review *review, const struct known *known)
{
    const struct finding *finding = known->finding;
    if (review->summed.run_id != finding->first.run_id ||
        review->summed.hour != finding->first.hour) {
        review->summed = finding->first;
        review->summed_ns = gpu_ns_at(review, finding->first, 0);
    }
    double own_ns =
        finding->kernel ? gpu_ns_at(review, finding->first, finding->kernel) : review->summed_ns;
    database_send(review->writer,
                  "UPDATE regressions SET seconds_at_stake = ?2, share_at_stake = ?3 WHERE id = ?1",
                  VALUES(known->id, own_ns * finding->cost / 1e9,
                         own_ns * finding->cost / review->summed_ns));
}

static double stored_level(const struct finding *finding, double level)
{
    return finding->kind == KIND_DURATION ? round(level) : level;
}

static void store_details(struct review *review, const struct known *known)
{
    const struct finding *finding = known->finding;
    if (known->stored.first.run_id != 0 && finding->last_good.time_ns < review->series->floor_ns) {
        /* Its runs have expired, and with them the means to say more than this. */
        database_change(review->writer, "UPDATE regressions SET level_after = ?2 WHERE id = ?1",
                        VALUES(known->id, stored_level(finding, finding->after)));
        if (finding->first.time_ns < review->series->floor_ns ||
            finding->first.run_id == known->stored.first.run_id)
            return;
    }
    int64_t run_ns =
        database_integer(review->writer, "SELECT time_ns FROM judged_runs WHERE run_id = ?1",
                         VALUES(finding->first.run_id));
    database_change(
        review->writer,
        "INSERT INTO regressions (id, series_id, kind, state, opened_ns, first_run_id, first_hour,"
        " began_ns, last_good_run_id, level_before, level_after, confidence, like_for_like,"
        " counts_all_traffic, is_gradual, kernel_id)"
        " VALUES (?1, ?2, ?3, 'open', ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)"
        " ON CONFLICT (id) DO UPDATE SET first_run_id = ?5, first_hour = ?6, began_ns = ?7,"
        " last_good_run_id = ?8, level_before = ?9, level_after = ?10, confidence = ?11,"
        " like_for_like = ?12, counts_all_traffic = ?13, is_gradual = ?14, kernel_id = ?15",
        VALUES(known->id, review->series->id, regression_kind_names[finding->kind], review->now_ns,
               finding->first.run_id, finding->first.hour,
               review->series->run_id || run_ns == 0 ? finding->first.time_ns : run_ns,
               finding->last_good.run_id, stored_level(finding, finding->before),
               stored_level(finding, finding->after), finding->confidence, finding->like_for_like,
               finding->counts_all_traffic, finding->is_gradual, finding->kernel));
    causes_store(review->writer, review->series, known->id, finding);
    store_stake(review, known);
}

/* A change that was accepted during one run stays accepted when the next run starts with it. */
static void inherit_acceptance(const struct review *review, const struct known *known)
{
    database_change(review->writer,
                    "UPDATE regressions SET accepted_level = level_after WHERE id = ?1"
                    " AND accepted_level ISNULL AND EXISTS (SELECT 1 FROM series"
                    "  CROSS JOIN regressions AS earlier WHERE earlier.series_id = series.id"
                    "  AND stem_id = ?2 AND run_id = regressions.last_good_run_id"
                    "  AND earlier.kernel_id = regressions.kernel_id"
                    "  AND earlier.kind = regressions.kind AND earlier.state = 'accepted' AND"
                    "  regressions.level_after - earlier.accepted_level"
                    "  < (earlier.accepted_level - earlier.level_before) / 10)",
                    VALUES(known->id, review->series->stem_id));
}

static struct ending find_ending(struct review *review, const struct finding *finding)
{
    const struct series *series = review->series;
    struct ending ending = {finding->resolved.run_id, 0};
    if (finding->ended_ns < 0 && series->run_id != 0)
        ending = ending_by_next_run(review->writer, series);
    else if (finding->ended_ns < 0 && finding->seen_runs > 0)
        ending = ending_by_absence(review->writer, series, finding);
    if (ending.awaits_ns > review->awaits_ns)
        review->awaits_ns = ending.awaits_ns;
    return ending;
}

static void confirm(struct review *review, const struct known *known)
{
    const struct finding *finding = known->finding;
    bool is_settled = finding->changed_ns < review->start_ns && !known->is_withdrawn &&
                      finding->first.run_id == known->stored.first.run_id &&
                      stored_level(finding, finding->after) == known->stored.after;
    if (!is_settled)
        store_details(review, known);
    else if (known->has_new_driver && finding->last_good.time_ns >= review->series->floor_ns)
        causes_store(review->writer, review->series, known->id, finding);
    if (!is_settled && review->series->run_id == 0)
        inherit_acceptance(review, known);
    int64_t resolved = find_ending(review, finding).run_id;
    bool is_gone = resolved != 0 && finding->ended_ns < 0 && review->series->run_id == 0;
    database_send(review->writer,
                  "UPDATE regressions SET resolved_run_id = nullif(?2, 0), is_gone = ?4,"
                  " ended_ns = nullif(?3, -1), rule_kernel_id = ?5,"
                  " state = CASE WHEN accepted_level NOTNULL THEN 'accepted'"
                  " WHEN ?2 <> 0 THEN 'resolved' ELSE 'open' END WHERE id = ?1",
                  VALUES(known->id, resolved, finding->ended_ns, is_gone, finding->rule_kernel));
}

int64_t verdicts_store(struct database *writer, const struct series *series, int64_t start_ns,
                       const struct findings *findings, int64_t now_ns)
{
    struct review review = {
        .writer = writer, .series = series, .start_ns = start_ns, .now_ns = now_ns};
    load_known(&review);
    match_findings(&review, findings);
    /* Without the state that stands for the expired runs, nothing disproves what began in them. */
    bool has_lost_floor = start_ns < series->floor_ns;
    for (size_t i = 0; i < review.known_count; i++) {
        const struct known *known = &review.known[i];
        if (known->finding)
            confirm(&review, known);
        else if (!known->is_withdrawn && !(has_lost_floor && known->began_ns < series->floor_ns))
            database_change(writer,
                            "UPDATE regressions SET state = 'withdrawn', resolved_run_id = NULL"
                            " WHERE id = ?1",
                            VALUES(known->id));
    }
    if (review.known_count > 0)
        firing_update_series(writer, series->id, now_ns);
    /* What was a part of one that has ended now stands alone. */
    for (size_t i = 0; series->stem_id == SERIES_OF_TIME && i < review.known_count; i++)
        firing_update_run(writer, review.known[i].stored.first.run_id, now_ns);
    free(review.known);
    return review.awaits_ns;
}
