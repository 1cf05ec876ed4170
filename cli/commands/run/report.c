/* The report is made as JSON, and the text from that, so the two cannot disagree. */
#include "report.h"

#include <stdlib.h>
#include <string.h>

#include "api.h"
#include "diagnosis.h"
#include "injection.h"
#include "json_writer.h"
#include "problems.h"
#include "spool_files.h"
#include "text.h"

#define SHELL_PLAIN "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+=.,:/@"

static bool has_no_daemon(const struct settings *settings, const struct shipping *shipping)
{
    return !settings->given[SETTING_SERVER] && shipping->pass.nobody_listens &&
           shipping->shipper.delivered == 0 && shipping->shipper.refused == 0;
}

bool report_keeps_batches(const struct settings *settings, const struct shipping *shipping)
{
    return shipping->run_spool->failed || shipping->shipper.refused > 0 ||
           (shipping->pass.left > 0 && !has_no_daemon(settings, shipping));
}

static void append_flag(struct buffer *command, enum setting setting, const char *value)
{
    const char *quote = value[strspn(value, SHELL_PLAIN)] ? "'" : "";
    buffer_format(command, " --%s %s", setting_name(setting), quote);
    for (; *value; value++) {
        if (*value == '\'')
            buffer_append_text(command, "'\\''");
        else
            buffer_append(command, value, 1);
    }
    buffer_append_text(command, quote);
}

static void write_ship_command(struct buffer *json, const struct settings *settings,
                               const struct shipping *shipping)
{
    struct buffer command = {0};
    buffer_append_text(&command, "bankwatch ship --once");
    append_flag(&command, SETTING_SPOOL, shipping->run_spool->outgoing);
    append_flag(&command, SETTING_SERVER, http_client_servers(shipping->shipper.client));
    if (settings->given[SETTING_TOKEN_FILE])
        append_flag(&command, SETTING_TOKEN_FILE, settings->given[SETTING_TOKEN_FILE]);
    json_text(json, "command", buffer_text(&command));
    json->failed |= command.failed;
    buffer_free(&command);
}

static void write_delivery(struct buffer *json, const struct settings *settings,
                           const struct shipping *shipping)
{
    const struct spool_shipper *shipper = &shipping->shipper;
    bool keeps = report_keeps_batches(settings, shipping), any_left = shipping->pass.left > 0;
    json_open_object(json, "delivery");
    json_text(json, "server", http_client_server(shipper->client));
    json_count(json, "delivered", (int64_t)shipper->delivered);
    json_count(json, "refused", (int64_t)shipper->refused);
    json_text(json, "refusal", shipper->refused > 0 ? shipper->last_refusal.message : NULL);
    json_count(json, "undelivered", (int64_t)shipping->pass.left);
    json_text(json, "error", any_left ? shipping->pass.failure.message : NULL);
    json_text(json, "kept_in", keeps ? shipping->run_spool->outgoing : NULL);
    if (keeps)
        write_ship_command(json, settings, shipping);
    else
        json_text(json, "command", NULL);
    json_close_object(json);
}

/* Appends the prefix, other people's text, and the suffix. */
static void append_between(struct buffer *text, const char *prefix, const char *foreign,
                           const char *suffix)
{
    buffer_append_text(text, prefix);
    text_append_printable(text, foreign);
    buffer_append_text(text, suffix);
}

static void append_runs(struct buffer *text, const cJSON *runs)
{
    for (const cJSON *run = runs->child; run; run = run->next) {
        append_between(text, "bankwatch: run ", api_text(run, "id", ""), "");
        append_between(text, " of workload ", api_text(run, "workload", ""), "\n");
    }
    const char *id = getenv("BANKWATCH_RUN");
    if (!runs->child)
        append_between(text, "bankwatch: run ", id && *id ? id : "without an id", "\n");
}

static void append_batches(struct buffer *text, const cJSON *delivery, const char *member)
{
    double count = api_number(delivery, member);
    buffer_format(text, "bankwatch: %.0f batch%s", count, count == 1 ? "" : "es");
}

static void append_delivery(struct buffer *text, const cJSON *delivery)
{
    const char *server = api_text(delivery, "server", "");
    const char *kept_in = api_text(delivery, "kept_in", NULL);
    const char *command = api_text(delivery, "command", "");
    if (api_number(delivery, "delivered") > 0) {
        append_batches(text, delivery, "delivered");
        append_between(text, " delivered to ", server, "\n");
    }
    if (kept_in && api_number(delivery, "refused") > 0) {
        append_batches(text, delivery, "refused");
        append_between(text, " refused; ", api_text(delivery, "refusal", ""), "\n");
        append_between(text, "bankwatch: see ", kept_in,
                       "/*" SPOOL_REASON_SUFFIX "; to try again, ");
        append_between(text, "drop " SPOOL_REFUSED_SUFFIX " from the names and run\n  ", command,
                       "\n");
    }
    if (api_number(delivery, "undelivered") > 0 && kept_in) {
        append_batches(text, delivery, "undelivered");
        append_between(text, " not delivered: ", api_text(delivery, "error", ""), "\n");
        append_between(text, "bankwatch: nothing is lost; to deliver the rest, run\n  ", command,
                       "\n");
    } else if (api_number(delivery, "undelivered") > 0) {
        append_between(text, "bankwatch: no daemon at ", server, ", so no history was stored\n");
    }
}

static void append_text(struct buffer *text, const struct settings *settings, const cJSON *report)
{
    append_runs(text, api_member(report, "runs"));
    diagnosis_append_verdict(text, settings, report);
    problems_append(text, api_member(report, "problems"));
    diagnosis_append_details(text, settings, report);
    append_delivery(text, api_member(report, "delivery"));
}

/* Silence must never look like a clean run. */
static bool explain_silence(const struct settings *settings, struct summary *summary,
                            bool was_killed)
{
    struct failure message;
    if (!summary_is_unexplained(summary))
        return true;
    if (summary_has_batches(summary))
        return !settings->given[SETTING_KERNEL] ||
               summary_add_problem(
                   summary,
                   &(struct batch_problem){"none_chosen", "no sampled launch matches --kernel"});
    const char *cause = was_killed ? "the program was killed first" : injection_explain_silence();
    failure_set(&message, "the collector left no batch: %s", cause);
    return summary_add_problem(summary, &(struct batch_problem){"no_batches", message.message});
}

void report_append(struct buffer *output, const struct settings *settings,
                   const struct shipping *shipping, const struct buffer *checks, bool was_killed)
{
    bool in_json = settings_is_on(settings, SETTING_JSON);
    struct buffer json = {.failed =
                              !explain_silence(settings, shipping->run_spool->summary, was_killed)};
    json_open_object(&json, NULL);
    summary_write(&json, shipping->run_spool->summary);
    write_delivery(&json, settings, shipping);
    if (checks && in_json)
        json_raw(&json, "checks", buffer_text(checks));
    json_close_object(&json);

    cJSON *report = json.failed ? NULL : cJSON_Parse(buffer_text(&json));
    if (!report)
        output->failed = true;
    else if (in_json)
        api_append_json(output, buffer_text(&json));
    else
        append_text(output, settings, report);
    if (checks && !in_json && checks->length > 0)
        buffer_format(output, "\n%s", checks->data);
    output->failed |= checks && checks->failed;
    cJSON_Delete(report);
    buffer_free(&json);
}
