#include "comparison.h"

#include <math.h>
#include <stdlib.h>

#include "json_writer.h"
#include "public_id.h"
#include "short_names.h"

const char *const change_verdict_names[CHANGE_VERDICT_COUNT] = {"regressed", "slower", "improved",
                                                                "unchanged", "not_compared"};

const char *const check_outcome_names[] = {"no_verdict", "passed", "failed"};

static void write_result(struct buffer *json, enum check_result result)
{
    static const char *const values[] = {
        [CHECK_UNKNOWN] = "null", [CHECK_PASSED] = "false", [CHECK_FAILED] = "true"};
    json_raw(json, "regressed", values[result]);
}

static void write_kernel(struct buffer *json, const struct compared_kernel *kernel,
                         const char *short_name)
{
    json_open_object(json, NULL);
    public_id_write(json, "kernel_id", kernel->id);
    json_text(json, "kernel", kernel->name);
    json_text(json, "short_name", short_name);
    json_text(json, "base_kernel", kernel->base_name);
    json_text(json, "gpu_model", kernel->gpu_model);
    write_result(json, kernel->result);
    json_text(json, "verdict", change_verdict_names[kernel->verdict]);
    json_text(json, "reason", kernel->reason);
    json_bool(json, "new", kernel->is_new);
    json_bool(json, "muted", kernel->is_muted);
    json_text(json, "figure", kernel->counts_all_traffic ? "all_degree" : "degree");
    json_number(json, "before", kernel->degree.before);
    json_number(json, "after", kernel->degree.after);
    json_bool(json, "like_for_like", kernel->degree.like_for_like);
    json_number(json, "duration_before_ns", round(kernel->duration_ns.before));
    json_number(json, "duration_after_ns", round(kernel->duration_ns.after));
    json_text(json, "why", kernel->why.code);
    json_text(json, "detail", kernel->why.code ? kernel->why.words : NULL);
    json_close_object(json);
}

static void write_kernels(struct buffer *json, const struct compared_kernel *kernels, size_t count)
{
    const char **names = calloc(count + 1, sizeof *names);
    for (size_t i = 0; names && i < count; i++)
        names[i] = kernels[i].name;
    struct buffer *short_names =
        names ? short_names_of_kernels(names, count, SHORT_NAME_API_COLUMNS) : NULL;
    json->failed |= !short_names;
    json_open_array(json, "items");
    for (size_t i = 0; short_names && i < count; i++)
        write_kernel(json, &kernels[i], buffer_text(&short_names[i]));
    json_close_array(json);
    short_names_free(short_names, count);
    free(names);
}

static void write_time(struct buffer *json, const struct comparison *comparison)
{
    json_open_object(json, "time");
    write_result(json, comparison->time.result);
    json_bool(json, "limited", comparison->time.has_limit);
    json_text(json, "reason", comparison->time.reason);
    if (comparison->diff.base) {
        json_open_object(json, "diff");
        diff_write(json, &comparison->diff, DIFF_BRIEF_ITEMS);
        json_close_object(json);
    } else {
        json_raw(json, "diff", "null");
    }
    json_close_object(json);
}

void comparison_write(struct buffer *json, const struct comparison *comparison)
{
    json_open_object(json, NULL);
    json_text(json, "workload", comparison->workload);
    json_text(json, "head", comparison->head.run);
    json_text(json, "head_commit", comparison->head.commit);
    json_text(json, "head_branch", comparison->head.branch);
    json_bool(json, "head_measured", comparison->head.is_measured);
    json_open_array(json, "head_problems");
    for (size_t i = 0; i < comparison->problem_count; i++)
        batch_write_problem(json, NULL, &comparison->problems[i]);
    json_close_array(json);
    json_bool(json, "baseline", comparison->is_against_baseline);
    json_count(json, "base_runs", (int64_t)comparison->base_count);
    json_text(json, "base", comparison->base.run);
    json_text(json, "base_workload", comparison->base.workload);
    json_text(json, "base_commit", comparison->base.commit);
    json_bool(json, "base_measured", comparison->base.is_measured);
    json_open_object(json, "lost_share");
    write_result(json, comparison->share_result);
    json_number(json, "before", comparison->share.before);
    json_number(json, "after", comparison->share.after);
    json_close_object(json);
    write_time(json, comparison);
    write_result(json, comparison->result);
    json_text(json, "outcome", check_outcome_names[comparison->outcome]);
    json_text(json, "reason", comparison->reason);
    json_text(json, "fix", comparison->fix);
    json_number(json, "compared_share", comparison->compared_share);
    write_kernels(json, comparison->kernels, comparison->kernel_count);
    json_close_object(json);
}

void comparison_free(struct comparison *comparison)
{
    free(comparison->kernels);
    diff_free(&comparison->diff);
}

void compared_runs_free(struct compared_runs *runs)
{
    profile_free(&runs->head);
    for (size_t i = 0; i < COUNT_OF(runs->bases); i++)
        profile_free(&runs->bases[i]);
    policy_free(&runs->policy);
    runs->base_count = 0;
}
