#include "firing.h"

#define TOPIC                                                                                      \
    "(SELECT CASE WHEN cause LIKE 'driver %' THEN cause ELSE cause || ' in ' || workload END"      \
    " || CASE team WHEN '' THEN '' ELSE ' of ' || team END FROM regression_details WHERE id = ?1)"

void firing_update(struct database *writer, int64_t regression_id, int64_t now_ns)
{
    const struct sql_value *values = VALUES(regression_id, now_ns, ALERT_FIRING, ALERT_ENDED);
    /* Once it fires, a smaller estimate of its worth does not end it. */
    if (!database_integer(
            writer,
            "SELECT (is_firing = 1) <> (state = 'open' AND is_muted = 0 AND (is_firing = 1"
            " OR share_at_stake ISNULL OR share_at_stake >= min_share))"
            " FROM regression_details, alert_settings WHERE id = ?1",
            values))
        return;
    database_change(writer,
                    "UPDATE regressions SET is_firing = 1 - is_firing, cause = coalesce(cause,"
                    " (SELECT coalesce('driver ' || driver_after,"
                    "   'commit ' || nullif(first_commit, coalesce(good_commit, '')),"
                    "   'run ' || first_run) FROM regression_details WHERE id = ?1))"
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
                    " CROSS JOIN outbox AS start CROSS JOIN outbox AS pair WHERE start.id = "
                    "(SELECT max(id) FROM outbox"
                    "  WHERE receiver_id = receivers.id AND regression_id = ?1 AND event = ?3)"
                    " AND pair.receiver_id = receivers.id"
                    "  AND pair.regression_id = ?1 AND pair.id >= start.id"
                    " AND start.is_tried = 0"
                    " AND (SELECT state FROM regressions WHERE id = ?1) = 'withdrawn')",
                    values);
    database_change(writer,
                    "DELETE FROM told_topics WHERE topic = " TOPIC
                    " AND (SELECT is_firing FROM regressions WHERE id = ?1) = 0",
                    values);
}

void firing_update_series(struct database *writer, int64_t series_id, int64_t now_ns)
{
    for (int64_t id = 0;
         (id = database_integer(writer,
                                "SELECT min(+id) FROM regressions WHERE series_id = ?1 AND +id > ?2"
                                " AND (is_firing = 1 OR state = 'open')",
                                VALUES(series_id, id)));)
        firing_update(writer, id, now_ns);
}
