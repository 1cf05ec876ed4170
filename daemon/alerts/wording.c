#include "wording.h"

#include <inttypes.h>
#include <string.h>

#include "times.h"

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

const char *wording_subject(const struct regression *regression)
{
    if (strcmp(regression->kind, "time") == 0)
        return "the whole workload";
    return regression->kernel ? regression->kernel : "new kernels";
}

void wording_headline(struct buffer *text, const struct message *message)
{
    if (message->event == ALERT_TEST) {
        buffer_append_text(text, "Bankwatch test alert: nothing is wrong");
        return;
    }
    size_t count = message->count;
    const char *workload = count > 0 ? message->regressions->workload : "";
    bool has_one_workload = true;
    for (size_t i = 0; i < count; i++)
        has_one_workload &= strcmp(message->regressions[i].workload, workload) == 0;
    buffer_format(text, "%s%zu GPU regression%s in %s since %s",
                  message->event == ALERT_ENDED ? "Ended: " : "", count, count == 1 ? "" : "s",
                  has_one_workload ? workload : "several workloads", message->cause);
    if (count > 0 && message->regressions->team)
        buffer_format(text, " (team %s)", message->regressions->team);
}

static void append_change(struct buffer *text, const struct regression *regression)
{
    const char *kind = regression->kind;
    const char *verb = regression->is_gradual ? "crept" : "rose";
    double before = regression->before, after = regression->after;
    if (strcmp(kind, "workload") == 0) {
        buffer_format(text, "GPU time lost to conflicts %s from %.1f%% to %.1f%%", verb,
                      100 * before, 100 * after);
        return;
    }
    if (strcmp(kind, "time") == 0) {
        buffer_format(text, "Time per unit of work %s by %.1f%%", verb, 100 * (after - 1));
        return;
    }
    if (strcmp(kind, "duration") == 0)
        buffer_format(text, "Time per launch %s from %.1f us to %.1f us", verb, before / 1e3,
                      after / 1e3);
    else
        buffer_format(text, "Conflict degree %s from %.2f to %.2f", verb, before, after);
    buffer_format(text, " (+%.0f%%)", 100 * (after / before - 1));
}

static void append_origin(struct buffer *text, const struct regression *regression)
{
    const char *commit = regression->first_commit;
    const char *good_commit = regression->last_good_commit;
    const char *run = or_empty(regression->first_run);
    if (regression->is_within_run) {
        char time[TIME_TEXT_BYTES];
        time_format(regression->began_ns, time);
        buffer_format(text, " during run %s, from %s on", run, time);
        if (commit)
            buffer_format(text, ", at commit %s", commit);
        return;
    }
    if (commit)
        buffer_format(text, " since commit %s (run %s)", commit, run);
    else
        buffer_format(text, " since run %s", run);
    buffer_format(text, "; last good: %s %s", good_commit ? "commit" : "run",
                  good_commit ? good_commit : or_empty(regression->last_good_run));
}

void wording_details(struct buffer *text, const struct regression *regression)
{
    append_change(text, regression);
    append_origin(text, regression);
    buffer_append_text(text, ".");
    if (regression->detail)
        buffer_format(text, " %s", regression->detail);
    if (regression->library_changes)
        buffer_format(text, " Libraries changed: %s.", regression->library_changes);
    if (regression->driver_after)
        buffer_format(text, " The driver went from %s to %s.", regression->driver_before,
                      regression->driver_after);
    if (regression->share_at_stake >= 0)
        buffer_format(text, " At stake: up to %.2f%% of the workload's GPU time.",
                      100 * regression->share_at_stake);
    const char *state = regression->state;
    if (strcmp(state, "open") != 0 || regression->is_muted)
        buffer_format(text, " Now %s.", strcmp(state, "open") != 0 ? state : "muted");
    buffer_format(text, " Workload %s on %s.", regression->workload, regression->gpu_model);
}

void wording_link(struct buffer *url, const struct message *message,
                  const struct regression *regression)
{
    buffer_format(url, "%s/#/regressions", message->public_url);
    if (regression)
        buffer_format(url, "/%016" PRIx64, (uint64_t)regression->id);
}
