#include "outbox.h"

#include <stdio.h>

#define MAX_DELAYS 10

/* A receiver's alerts that wait neither for their topic's turn nor for an earlier one of the same
 * regression. ?1 is the receiver, ?2 the start of the interval and ?3 ALERT_FIRING. */
#define FREE_ALERTS                                                                                \
    " WHERE receiver_id = ?1 AND NOT (event = ?3 AND EXISTS (SELECT 1 FROM told_topics"            \
    "  WHERE topic = outbox.topic AND receiver_id = ?1 AND told_ns > ?2))"                         \
    " AND NOT EXISTS (SELECT 1 FROM outbox AS earlier WHERE receiver_id = ?1 AND id < outbox.id"   \
    "  AND regression_id = nullif(outbox.regression_id, 0))"

struct receiver_change {
    const struct receiver_item *receivers;
    size_t count;
    double min_share;
    int64_t now_ns;
    int64_t dropped;
};

static bool is_given(const struct receiver_change *change, int64_t id)
{
    for (size_t i = 0; i < change->count; i++)
        if (change->receivers[i].id == id)
            return true;
    return false;
}

/* The first id after `id` that `sql` gives, or 0. */
static int64_t next_id(struct database *database, const char *sql, int64_t id)
{
    return database_integer(database, sql, VALUES(id));
}

/* A URL that is put right, or a secret that is renewed, must not lose the alerts that wait. */
static void hand_over(struct database *writer, const struct receiver_change *change, int64_t id)
{
    for (size_t i = 0; i < change->count; i++) {
        const struct receiver_item *heir = &change->receivers[i];
        const struct sql_value *values = VALUES(id, heir->id, heir->kind, heir->server, heir->team);
        if (database_change(writer,
                            "UPDATE receivers SET id = ?2, server = ?4, error = NULL,"
                            " delivered_ns = NULL, failed_ns = NULL WHERE id = ?1 AND kind = ?3"
                            " AND team = coalesce(?5, '')"
                            " AND NOT EXISTS (SELECT 1 FROM receivers WHERE id = ?2)",
                            values))
            database_change(writer, "UPDATE outbox SET receiver_id = ?2 WHERE receiver_id = ?1",
                            values);
    }
    database_change(writer, "DELETE FROM receivers WHERE id = ?1", VALUES(id));
}

static void set_receivers(struct database *writer, void *context)
{
    struct receiver_change *change = context;
    for (int64_t id = 0; (id = next_id(writer, "SELECT min(id) FROM receivers WHERE id > ?1", id));)
        if (!is_given(change, id))
            hand_over(writer, change, id);
    for (size_t i = 0; i < change->count; i++)
        database_change(
            writer,
            "INSERT INTO receivers (id, kind, server, team) VALUES (?1, ?2, ?3, coalesce(?4, ''))"
            " ON CONFLICT DO NOTHING",
            VALUES(change->receivers[i].id, change->receivers[i].kind, change->receivers[i].server,
                   change->receivers[i].team));
    change->dropped = database_change(
        writer, "DELETE FROM outbox WHERE receiver_id NOT IN (SELECT id FROM receivers)", NULL);
    database_change(writer,
                    "DELETE FROM told_topics WHERE receiver_id NOT IN (SELECT id FROM receivers)",
                    NULL);
    if (!database_change(writer, "UPDATE alert_settings SET min_share = ?1 WHERE min_share <> ?1",
                         VALUES(change->min_share)))
        return;
    const char *open = "SELECT min(id) FROM regressions WHERE id > ?1 AND state = 'open'";
    for (int64_t id = 0; (id = next_id(writer, open, id));)
        firing_update(writer, id, change->now_ns);
}

enum store_status outbox_set_receivers(struct store *store, const struct receiver_item *receivers,
                                       size_t count, double min_share, int64_t now_ns,
                                       int64_t *dropped, struct failure *failure)
{
    struct receiver_change change = {receivers, count, min_share, now_ns, 0};
    enum store_status status = store_write_as_leader(store, set_receivers, &change, failure);
    *dropped = change.dropped;
    return status;
}

void query_receivers(struct view *view, receiver_visitor *visit, void *context)
{
    struct rows *rows = database_query(
        view->reader,
        "SELECT receivers.id, kind, server, count(outbox.id), count(CASE regression_id WHEN 0"
        " THEN 1 END), delivered_ns, failed_ns, error, receivers.team FROM receivers"
        " LEFT JOIN outbox ON receiver_id = receivers.id WHERE " IS_AMONG(
            "?1", "receivers.team") " GROUP BY 1 ORDER BY receivers.team, kind, server, 1",
        VALUES(view->scope.teams));
    while (rows_next(rows))
        visit(context, &(struct receiver_item){.id = column_integer(rows, 0),
                                               .kind = column_text(rows, 1),
                                               .server = column_text(rows, 2),
                                               .pending = column_integer(rows, 3),
                                               .pending_tests = column_integer(rows, 4),
                                               .delivered_ns = column_count(rows, 5),
                                               .failed_ns = column_count(rows, 6),
                                               .error = column_text(rows, 7),
                                               .team = column_text(rows, 8)});
}

struct test_alert {
    struct scope scope;
    int64_t now_ns;
    int receiver_count;
};

static void queue_test(struct database *writer, void *context)
{
    struct test_alert *test = context;
    test->receiver_count = database_change(
        writer,
        "INSERT INTO outbox (receiver_id, regression_id, event, cause, topic, queued_ns)"
        " SELECT id, 0, ?1, 'test', 'test', ?2 FROM receivers WHERE " IN_SCOPE("?3"),
        VALUES(ALERT_TEST, test->now_ns, test->scope.teams));
}

enum store_status outbox_queue_test(struct store *store, struct scope scope, int64_t now_ns,
                                    struct failure *failure)
{
    struct test_alert test = {.scope = scope, .now_ns = now_ns};
    enum store_status status = store_write(store, queue_test, &test, failure);
    if (status != STORE_OK || test.receiver_count > 0)
        return status;
    failure_set(
        failure,
        scope.teams
            ? "the team has nowhere to send alerts; give it a webhook or slack in the teams file"
            : "the daemon has nowhere to send alerts; start it with --alertmanager, "
              "--webhook or --slack-webhook-file");
    return STORE_WRONG_STATE;
}

/* If one has been taken back since it was read, the message is left for the next try. */
static void mark_tried(struct database *writer, void *context)
{
    struct outbox_message *message = context;
    const char *is_there = "SELECT 1 FROM outbox WHERE id = ?1";
    for (size_t i = 0; i < message->count; i++)
        if (!database_integer(writer, is_there, VALUES(message->ids[i])))
            message->count = 0;
    for (size_t i = 0; i < message->count; i++)
        database_change(writer, "UPDATE outbox SET is_tried = 1 WHERE id = ?1 AND is_tried = 0",
                        VALUES(message->ids[i]));
}

enum store_status outbox_next_message(struct store *store, const struct outbox_request *request,
                                      struct outbox_message *message,
                                      struct regression_list *regressions, struct failure *failure)
{
    struct database *reader = store_begin_read(store, (struct give_up){0});
    int64_t receiver = request->receiver_id;
    int64_t since = request->now_ns - request->interval_ns;
    message->count = 0;
    /* An age below 0 means that the clock was set back. */
    struct rows *row = database_row(
        reader,
        "SELECT event, cause, min(id), team FROM outbox" FREE_ALERTS " GROUP BY event, cause, team"
        " HAVING min(id) > ?4 AND (min(regression_id) = 0 OR ?5 - max(queued_ns) >= ?6"
        "  OR ?5 - min(queued_ns) NOT BETWEEN -?6 AND ?6 * ?7) ORDER BY min(id) LIMIT 1",
        VALUES(receiver, since, ALERT_FIRING, request->after_id, request->now_ns, request->delay_ns,
               MAX_DELAYS));
    if (!row)
        return store_end_read(store, reader, failure);
    const char *cause = column_text(row, 1);
    message->event = (enum alert_event)column_integer(row, 0);
    message->first_id = column_integer(row, 2);
    snprintf(message->cause, sizeof message->cause, "%s", cause ? cause : "");
    struct rows *rows = database_query(
        reader,
        "SELECT id, regression_id FROM outbox" FREE_ALERTS
        " AND event = ?4 AND cause = ?5 AND team = coalesce(?6, '')"
        " ORDER BY coalesce((SELECT share_at_stake FROM regressions"
        " WHERE id = regression_id), -1) DESC, id",
        VALUES(receiver, since, ALERT_FIRING, message->event, cause, column_text(row, 3)));
    while (message->count < OUTBOX_MAX_ALERTS && rows_next(rows)) {
        message->ids[message->count++] = column_integer(rows, 0);
        regression_list_add(reader, regressions, column_integer(rows, 1));
    }
    regression_list_shorten(reader, regressions);
    enum store_status status = store_end_read(store, reader, failure);
    return status != STORE_OK ? status : store_write_as_leader(store, mark_tried, message, failure);
}

enum store_status outbox_list_firing(struct store *store, int64_t receiver_id, int64_t *id,
                                     struct regression_list *regressions, struct failure *failure)
{
    struct database *reader = store_begin_read(store, (struct give_up){0});
    struct rows *rows = database_query(
        reader,
        "SELECT id FROM regressions WHERE is_firing = 1 AND id > ?1 AND NOT EXISTS (SELECT 1"
        " FROM outbox WHERE receiver_id = ?3 AND regression_id = regressions.id AND is_tried = 0)"
        " ORDER BY id LIMIT ?2",
        VALUES(*id, OUTBOX_MAX_ALERTS, receiver_id));
    for (*id = 0; rows_next(rows);) {
        *id = column_integer(rows, 0);
        regression_list_add(reader, regressions, *id);
    }
    return store_end_read(store, reader, failure);
}

struct delivery {
    const struct outbox_request *request;
    const struct outbox_message *message;
    const char *error;
};

static void record_delivery(struct database *writer, void *context)
{
    const struct delivery *delivery = context;
    const struct outbox_request *request = delivery->request;
    const struct outbox_message *message = delivery->message;
    const struct sql_value *values =
        VALUES(request->receiver_id, request->now_ns, delivery->error, request->interval_ns);
    database_change(writer,
                    delivery->error
                        ? "UPDATE receivers SET failed_ns = ?2, error = ?3 WHERE id = ?1"
                        : "UPDATE receivers SET delivered_ns = ?2, error = NULL WHERE id = ?1",
                    values);
    database_change(writer, "DELETE FROM told_topics WHERE receiver_id = ?1 AND told_ns <= ?2 - ?4",
                    values);
    for (size_t i = 0; message && !delivery->error && i < message->count; i++) {
        const struct sql_value *alert = VALUES(message->ids[i], request->now_ns);
        /* The rest of a full message follows at once. */
        if (message->event == ALERT_FIRING && message->count < OUTBOX_MAX_ALERTS)
            database_change(writer,
                            "INSERT INTO told_topics SELECT topic, receiver_id, ?2"
                            " FROM outbox JOIN regressions ON regressions.id = regression_id"
                            " WHERE outbox.id = ?1 AND is_firing = 1"
                            " ON CONFLICT (topic, receiver_id) DO UPDATE SET told_ns = ?2",
                            alert);
        database_change(writer, "DELETE FROM outbox WHERE id = ?1", alert);
    }
}

enum store_status outbox_record_delivery(struct store *store, const struct outbox_request *request,
                                         const struct outbox_message *message, const char *error,
                                         struct failure *failure)
{
    return store_write_as_leader(store, record_delivery,
                                 &(struct delivery){request, message, error}, failure);
}
