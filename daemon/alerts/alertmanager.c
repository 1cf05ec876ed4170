/* The body for Alertmanager's /api/v2/alerts: an alert for each regression.
 *
 * Labels are an alert's identity, so they hold only what never changes. The commit is not among
 * them, as late data may move the blame. The team, user and cluster are those that it had when it
 * began to fire, so an alert that began without them has them only among its annotations. */
#include "json_writer.h"
#include "public_id.h"
#include "times.h"
#include "wording.h"

#define TEST_LASTS_NS (5 * MINUTE_NS)

static void write_if_given(struct buffer *body, const char *key, const char *text)
{
    if (text)
        json_text(body, key, text);
}

static void write_labels(struct buffer *body, const struct regression *regression)
{
    public_id_write(body, "regression", regression->id);
    json_text(body, "kind", regression->kind);
    json_text(body, "workload", regression->workload);
    json_text(body, "gpu_model", regression->gpu_model);
    if (regression->kernel_id != NOT_MEASURED)
        public_id_write(body, "kernel_id", regression->kernel_id);
    write_if_given(body, "cause", regression->alert_cause);
    write_if_given(body, "team", regression->alert_team);
    write_if_given(body, "user", regression->alert_user);
    write_if_given(body, "cluster", regression->alert_cluster);
}

/* Writes `text` and empties it. */
static void write_text(struct buffer *body, const char *key, struct buffer *text)
{
    json_text(body, key, buffer_text(text));
    body->failed |= text->failed;
    buffer_free(text);
}

/* `regression` is NULL for a test. */
static void write_alert(struct buffer *body, const struct message *message,
                        const struct regression *regression)
{
    struct buffer text = {0};
    json_open_object(body, NULL);
    json_open_object(body, "labels");
    json_text(body, "alertname", regression ? "BankwatchRegression" : "BankwatchTest");
    if (regression)
        write_labels(body, regression);
    json_close_object(body);

    json_open_object(body, "annotations");
    if (regression) {
        write_if_given(body, "kernel", regression->kernel);
        write_if_given(body, "team", regression->team);
        write_if_given(body, "user", regression->user);
        write_if_given(body, "cluster", regression->cluster);
        write_if_given(body, "state", regression->state);
        write_if_given(body, "first_run", regression->first_run);
        write_if_given(body, "first_commit", regression->first_commit);
        write_if_given(body, "last_good_commit", regression->last_good_commit);
        wording_details(&text, regression);
        write_text(body, "description", &text);
        buffer_format(&text, "GPU regression in %s: %s", regression->workload,
                      wording_subject(regression));
    } else {
        wording_headline(&text, message);
    }
    write_text(body, "summary", &text);
    json_close_object(body);

    int64_t lasts_ns = regression ? message->lasts_ns : TEST_LASTS_NS;
    json_time(body, "startsAt", regression ? regression->opened_ns : message->now_ns);
    json_time(body, "endsAt", message->now_ns + (message->event == ALERT_ENDED ? 0 : lasts_ns));
    wording_link(&text, message, regression);
    write_text(body, "generatorURL", &text);
    json_close_object(body);
}

void alertmanager_write(struct buffer *body, const struct message *message)
{
    json_open_array(body, NULL);
    if (message->event == ALERT_TEST)
        write_alert(body, message, NULL);
    for (size_t i = 0; i < message->count; i++)
        write_alert(body, message, &message->regressions[i]);
    json_close_array(body);
}
