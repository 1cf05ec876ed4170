#include "compare.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "batch_file.h"
#include "check_policy.h"
#include "command.h"
#include "compare_runs.h"
#include "git.h"
#include "http_url.h"
#include "outcome.h"
#include "text.h"

#define MERGE_BASE "merge-base:"

/* `json` is needed only with --json. */
static int append(struct buffer *output, const struct settings *settings,
                  const struct comparison *comparison, const struct buffer *json)
{
    static const int statuses[] = {[CHECK_UNKNOWN] = STATUS_ERROR,
                                   [CHECK_PASSED] = STATUS_OK,
                                   [CHECK_FAILED] = STATUS_REGRESSION};
    bool is_markdown = settings_is_on(settings, SETTING_MARKDOWN);
    if (is_markdown || !settings_is_on(settings, SETTING_JSON)) {
        outcome_append(output, comparison, is_markdown);
        return statuses[comparison->outcome];
    }
    api_append_json(output, buffer_text(json));
    output->failed |= json->failed;
    if (comparison->fix)
        command_say("%s: %s", comparison->reason, comparison->fix);
    return statuses[comparison->outcome];
}

static bool is_true(const cJSON *object, const char *name)
{
    return cJSON_IsTrue(api_member(object, name));
}

static enum check_result result_in(const cJSON *object)
{
    const cJSON *regressed = api_member(object, "regressed");
    return cJSON_IsTrue(regressed)    ? CHECK_FAILED
           : cJSON_IsFalse(regressed) ? CHECK_PASSED
                                      : CHECK_UNKNOWN;
}

static struct change change_in(const cJSON *object, const char *before, const char *after)
{
    return (struct change){.before = api_number(object, before),
                           .after = api_number(object, after)};
}

static struct compared_kernel kernel_in(const cJSON *item)
{
    struct compared_kernel kernel = {
        .name = api_text(item, "kernel", ""),
        .result = result_in(item),
        .reason = api_text(item, "reason", NULL),
        .is_muted = is_true(item, "muted"),
        .degree = change_in(item, "before", "after"),
        .duration_ns = change_in(item, "duration_before_ns", "duration_after_ns"),
    };
    kernel.why.code = api_text(item, "why", NULL);
    text_copy(kernel.why.words, sizeof kernel.why.words, api_text(item, "detail", ""));
    while (kernel.verdict < CHANGE_NOT_COMPARED &&
           strcmp(api_text(item, "verdict", ""), change_verdict_names[kernel.verdict]) != 0)
        kernel.verdict++;
    return kernel;
}

/* Takes from the daemon's reply what an outcome shows. False without memory. */
static bool read_reply(const cJSON *reply, struct comparison *comparison)
{
    const cJSON *share = api_member(reply, "lost_share"), *each;
    double base_runs = api_number(reply, "base_runs");
    *comparison = (struct comparison){
        .result = result_in(reply),
        .workload = api_text(reply, "workload", ""),
        .head = {api_text(reply, "head", ""), api_text(reply, "head_commit", NULL),
                 .is_measured = is_true(reply, "head_measured")},
        .base = {api_text(reply, "base", ""), api_text(reply, "base_commit", NULL),
                 .is_measured = is_true(reply, "base_measured")},
        .base_count = base_runs > 0 && base_runs < INT32_MAX ? (size_t)base_runs : 0,
        .is_against_baseline = is_true(reply, "baseline"),
        .share_result = result_in(share),
        .share = change_in(share, "before", "after"),
    };
    const cJSON *time = api_member(reply, "time"), *diff = api_member(time, "diff");
    comparison->time = (struct compared_time){
        result_in(time), api_number(diff, "change"), api_number(diff, "uncertainty"),
        .has_limit = is_true(time, "limited"), .reason = api_text(time, "reason", NULL)};
    text_copy(comparison->time.summary, sizeof comparison->time.summary,
              api_text(diff, "summary", ""));
    for (enum check_result outcome = 0; outcome <= CHECK_FAILED; outcome++)
        if (strcmp(api_text(reply, "outcome", ""), check_outcome_names[outcome]) == 0)
            comparison->outcome = outcome;
    text_copy(comparison->reason, sizeof comparison->reason,
              api_text(reply, "reason", "the daemon is older than this program; upgrade it"));
    comparison->fix = api_text(reply, "fix", NULL);
    const cJSON *problems = api_member(reply, "head_problems"), *items = api_member(reply, "items");
    for (each = problems ? problems->child : NULL;
         each && comparison->problem_count < BATCH_MAX_PROBLEMS; each = each->next)
        comparison->problems[comparison->problem_count++] =
            (struct batch_problem){api_text(each, "code", ""), api_text(each, "message", NULL)};
    comparison->kernels =
        calloc((size_t)cJSON_GetArraySize(items) + 1, sizeof *comparison->kernels);
    for (each = items->child; each && comparison->kernels; each = each->next)
        comparison->kernels[comparison->kernel_count++] = kernel_in(each);
    return comparison->kernels != NULL;
}

static void add_limit(struct buffer *path, const char *name, double limit)
{
    char text[32];
    snprintf(text, sizeof text, "%.9g", limit);
    http_url_add_parameter(path, name, limit > 0 ? text : NULL);
}

bool compare_on_daemon(struct buffer *output, int *status, const struct check *check,
                       struct http_client *client, const char *run, const char *workload,
                       struct failure *failure)
{
    const struct settings *settings = check->settings;
    struct buffer path = {0};
    struct api_reply reply = {0};
    struct comparison comparison = {0};
    buffer_append_text(&path, "/api/v1/compare");
    http_url_add_parameter(&path, "head", run);
    http_url_add_parameter(&path, "base", check->base.data);
    http_url_add_parameter(&path, "policy", check->policy.data);
    http_url_add_parameter(&path, "allow_new", check->runs.policy.allows_new ? "true" : NULL);
    http_url_add_parameter(&path, "workload", workload);
    http_url_add_parameter(&path, "team", settings->given[SETTING_ONLY_TEAM]);
    add_limit(&path, "max_degree", settings_number(settings, SETTING_MAX_DEGREE));
    add_limit(&path, "max_slowdown", settings_number(settings, SETTING_MAX_SLOWDOWN));
    bool is_fetched = api_get_list(client, &path, &reply, failure) &&
                      (read_reply(reply.json, &comparison) || FAIL(failure, "out of memory"));
    if (is_fetched)
        *status = append(output, settings, &comparison, &reply.http.body);
    comparison_free(&comparison);
    api_reply_free(&reply);
    buffer_free(&path);
    return is_fetched;
}

int compare_locally(struct buffer *output, struct check *check)
{
    const struct settings *settings = check->settings;
    struct comparison comparison;
    struct buffer json = {0};
    bool is_compared = compare_runs(&check->runs, &comparison);
    if (is_compared && settings_is_on(settings, SETTING_JSON))
        comparison_write(&json, &comparison);
    int status = is_compared ? append(output, settings, &comparison, &json) : STATUS_ERROR;
    output->failed |= !is_compared;
    comparison_free(&comparison);
    buffer_free(&json);
    return status;
}

static bool add_batch(void *profile, const struct batch *batch, const struct buffer *text,
                      struct failure *failure)
{
    (void)text;
    return profile_add_batch(profile, batch) || FAIL(failure, "out of memory");
}

bool compare_read_file(struct profile *profile, const char *path, struct failure *failure)
{
    struct text_file *file = text_file_open(
        path, (struct text_file_options){.max_line_bytes = BATCH_MAX_BYTES}, failure);
    bool is_read = file && batch_file_read(file, add_batch, profile, failure);
    text_file_close(file);
    return is_read || FAIL(failure, "cannot read %s: %s", path, failure->message);
}

bool compare_names_file(const char *base)
{
    bool is_period = text_starts_with(base, "..") && base[2] != '/';
    return text_ends_with(base, ".jsonl") || *base == '/' || (*base == '.' && !is_period);
}

/* What only git understands, such as HEAD~2 or a tag, goes to the daemon as a commit. */
static bool name_base(struct buffer *names, const char *base, struct failure *failure)
{
    char id[GIT_ID_BYTES];
    if (text_starts_with(base, MERGE_BASE))
        return git_merge_base_line(base + strlen(MERGE_BASE), names, failure);
    char tag[BATCH_MAX_TEXT_BYTES];
    snprintf(tag, sizeof tag, "refs/tags/%s", base);
    bool needs_git = strpbrk(base, "~^");
    if (needs_git && !git_resolve(base, id))
        return FAIL(failure, "git knows no commit %s here; fetch more history", base);
    buffer_append_text(names, needs_git || git_resolve(tag, id) ? id : base);
    return !names->failed || FAIL(failure, "out of memory");
}

bool check_open(struct check *check, const struct settings *settings, bool is_local,
                struct failure *failure)
{
    const char *base = settings->given[SETTING_BASE];
    *check = (struct check){settings, .runs.base_count = is_local && base};
    return check_policy_read(settings, &check->runs.policy, &check->policy, failure) &&
           (!base || (is_local ? compare_read_file(check->runs.bases, base, failure)
                               : name_base(&check->base, base, failure)));
}

void check_close(struct check *check)
{
    compared_runs_free(&check->runs);
    buffer_free(&check->policy);
    buffer_free(&check->base);
}
