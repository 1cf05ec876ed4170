#include "firing.h"

#include <stdlib.h>

#define TOPIC                                                                                      \
    "(SELECT CASE WHEN cause LIKE 'driver %' THEN cause ELSE cause || ' in ' || workload END"      \
    " || CASE team WHEN '' THEN '' ELSE ' of ' || team END FROM regression_details WHERE id = ?1)"

/* The open regressions, as `other`, that are not muted and have the cause of ?1 in its runs. */
#define OF_SAME_CAUSE                                                                              \
    " FROM regression_details AS own CROSS JOIN regression_details AS other WHERE own.id = ?1"     \
    " AND other.blame = own.blame AND other.state = 'open' AND other.is_muted = 0"                 \
    " AND other.workload = own.workload AND other.team = own.team"                                 \
    " AND other.gpu_model = own.gpu_model AND other.configuration = own.configuration"

/* A run's launches come before its stretches. So a kernel's regression that the next of those may
 * make a part of the workload's does not start to fire either. */
#define STANDS_ALONE(alias)                                                                        \
    alias ".part_of ISNULL AND NOT (" alias                                                        \
          ".kind = 'duration' AND EXISTS (SELECT 1 FROM series AS whole"                           \
          " WHERE whole.stem_id = 2 AND whole.run_id = 0 AND whole.workload = " alias ".workload"  \
          " AND whole.suspect_run_id = " alias ".first_run_id))"

static void flip(struct database *writer, int64_t regression_id, int64_t now_ns)
{
    const struct sql_value *values = VALUES(regression_id, now_ns, ALERT_FIRING, ALERT_ENDED);
    database_change(
        writer,
        "UPDATE regressions SET is_firing = 1 - is_firing, cause = coalesce(cause, blame,"
        " (SELECT 'run ' || first_run FROM regression_details WHERE id = ?1))"
        " WHERE id = ?1",
        values);
    /* Alertmanager knows an alert by its labels, so they stay until it has heard of the end. */
    database_change(writer,
                    "UPDATE regressions SET (alert_team, alert_user, alert_cluster) ="
                    " (SELECT team, user_name, cluster FROM regression_details WHERE id = ?1)"
                    " WHERE id = ?1 AND is_firing = 1 AND NOT EXISTS (SELECT 1 FROM receivers"
                    "  CROSS JOIN outbox WHERE receiver_id = receivers.id AND regression_id = ?1"
                    "  AND kind = 'alertmanager')",
                    values);
    database_change(
        writer,
        "INSERT INTO outbox (receiver_id, regression_id, event, cause, topic, queued_ns, team)"
        " SELECT receivers.id, ?1,"
        " CASE WHEN is_firing = 1 THEN ?3 ELSE ?4 END, cause, " TOPIC ", ?2, details.team"
        " FROM regression_details AS details, receivers"
        " WHERE details.id = ?1 AND receivers.team IN ('', details.team)",
        values);
    /* What is disproved before a receiver can have heard of it is not worth two messages. */
    database_change(writer,
                    "DELETE FROM outbox WHERE id IN (SELECT pair.id FROM receivers"
                    " CROSS JOIN outbox AS start CROSS JOIN outbox AS pair"
                    " WHERE start.id = (SELECT max(id) FROM outbox"
                    " WHERE receiver_id = receivers.id AND regression_id = ?1 AND event = ?3)"
                    " AND pair.receiver_id = receivers.id AND pair.regression_id = ?1"
                    " AND pair.id >= start.id AND start.is_tried = 0 AND (SELECT state"
                    " FROM regressions WHERE id = ?1) = 'withdrawn')",
                    values);
    database_change(writer,
                    "DELETE FROM told_topics WHERE topic = " TOPIC
                    " AND (SELECT is_firing FROM regressions WHERE id = ?1) = 0",
                    values);
}

/* Flips those that a statement lists. */
static void flip_all(struct database *writer, struct rows *rows, int64_t now_ns)
{
    int64_t *ids = NULL;
    size_t count = 0, capacity = 0;
    while (rows_next(rows) &&
           database_require_memory(writer, ARRAY_RESERVE(ids, capacity, count + 1)))
        ids[count++] = column_integer(rows, 0);
    for (size_t i = 0; i < count; i++)
        flip(writer, ids[i], now_ns);
    free(ids);
}

/* What one cause did is worth an alert or not as a whole. Once a regression fires, a smaller
 * estimate of that worth does not end it. */
static void start_cause(struct database *writer, int64_t regression_id, int64_t now_ns)
{
    const struct sql_value *values = VALUES(regression_id);
    if (!database_integer(
            writer,
            "SELECT count(*) > count(other.share_at_stake) OR count(*) = 0"
            " OR sum(other.share_at_stake) >= (SELECT min_share FROM alert_settings)" OF_SAME_CAUSE,
            values))
        return;
    flip(writer, regression_id, now_ns);
    flip_all(writer,
             database_query(writer,
                            "SELECT other.id" OF_SAME_CAUSE
                            " AND other.is_firing = 0 AND " STANDS_ALONE("other"),
                            values),
             now_ns);
}

#define SHOULD_FIRE "state = 'open' AND is_muted = 0"

/* `which` is a condition on regression_details with the parameter ?1. */
#define UPDATE(which)                                                                              \
    "SELECT id FROM regression_details WHERE " which " AND is_firing = 1"                          \
    " AND NOT (" SHOULD_FIRE ")",                                                                  \
        "SELECT min(id) FROM regression_details WHERE " which " AND is_firing = 0"                 \
        " AND " STANDS_ALONE(                                                                      \
            "regression_details") " AND " SHOULD_FIRE                                              \
                                  " GROUP BY blame, CASE WHEN blame ISNULL THEN id END"

static void update(struct database *writer, const char *ending, const char *starting, int64_t id,
                   int64_t now_ns)
{
    flip_all(writer, database_query(writer, ending, VALUES(id)), now_ns);
    for (struct rows *rows = database_query(writer, starting, VALUES(id)); rows_next(rows);)
        start_cause(writer, column_integer(rows, 0), now_ns);
}

void firing_update(struct database *writer, int64_t regression_id, int64_t now_ns)
{
    update(writer, UPDATE("id = ?1"), regression_id, now_ns);
}

void firing_update_series(struct database *writer, int64_t series_id, int64_t now_ns)
{
    update(writer, UPDATE("series_id = ?1"), series_id, now_ns);
}

void firing_update_run(struct database *writer, int64_t first_run_id, int64_t now_ns)
{
    update(
        writer,
        UPDATE("first_run_id = ?1 AND (SELECT stale_ns FROM series WHERE id = series_id) ISNULL"),
        first_run_id, now_ns);
}

void firing_follow_blame(struct database *writer, int64_t regression_id)
{
    const struct sql_value *values = VALUES(regression_id, ALERT_FIRING);
    if (database_change(writer,
                        "UPDATE regressions SET cause = blame WHERE id = ?1 AND cause <> blame"
                        " AND is_firing = 1 AND NOT EXISTS (SELECT 1 FROM receivers"
                        "  WHERE team IN ('', (SELECT team FROM series WHERE id = series_id))"
                        "  AND (SELECT count(*) = 0 OR max(is_tried) = 1 OR max(event) <> ?2"
                        "   FROM outbox WHERE receiver_id = receivers.id AND regression_id = ?1))",
                        values))
        database_send(writer,
                      "UPDATE outbox SET cause = (SELECT cause FROM regressions WHERE id = ?1),"
                      " topic = " TOPIC " WHERE regression_id = ?1",
                      values);
}
