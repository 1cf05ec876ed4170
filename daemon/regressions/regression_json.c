#include "regression_json.h"

#include <string.h>

#include "json_writer.h"
#include "public_id.h"

static const char *figure_of(const struct regression *regression)
{
    if (strcmp(regression->kind, "duration") == 0)
        return "duration_ns";
    if (strcmp(regression->kind, "workload") == 0)
        return "lost_share";
    if (strcmp(regression->kind, "time") == 0)
        return "time_per_work";
    return regression->counts_all_traffic ? "all_degree" : "degree";
}

void regression_write(struct buffer *json, const struct regression *regression)
{
    json_open_object(json, NULL);
    public_id_write(json, "id", regression->id);
    json_text(json, "kind", regression->kind);
    json_text(json, "state", regression->state);
    json_text(json, "team", regression->team);
    json_text(json, "user", regression->user);
    json_text(json, "cluster", regression->cluster);
    json_text(json, "workload", regression->workload);
    json_text(json, "gpu_model", regression->gpu_model);
    public_id_write(json, "kernel_id", regression->kernel_id);
    json_text(json, "kernel", regression->kernel);
    json_text(json, "short_name", regression->short_name);
    json_text(json, "figure", figure_of(regression));
    json_number(json, "before", regression->before);
    json_number(json, "after", regression->after);
    json_number(json, "confidence", regression->confidence);
    json_bool(json, "like_for_like", regression->like_for_like);
    json_bool(json, "gradual", regression->is_gradual);
    json_bool(json, "within_run", regression->is_within_run);
    json_number(json, "seconds_at_stake", regression->seconds_at_stake);
    json_number(json, "share_at_stake", regression->share_at_stake);
    json_text(json, "first_run", regression->first_run);
    json_time(json, "time", regression->began_ns);
    json_text(json, "first_commit", regression->first_commit);
    json_text(json, "last_good_run", regression->last_good_run);
    json_text(json, "last_good_commit", regression->last_good_commit);
    json_text(json, "driver_before", regression->driver_before);
    json_text(json, "driver_after", regression->driver_after);
    json_text(json, "resolved_run", regression->resolved_run);
    json_bool(json, "kernel_gone", regression->is_gone);
    json_time(json, "opened", regression->opened_ns);
    json_bool(json, "muted", regression->is_muted);
    json_bool(json, "firing", regression->is_firing);
    json_text(json, "cause", regression->cause);
    json_text(json, "library_changes", regression->library_changes);
    public_id_write(json, "part_of", regression->part_of);
    json_text(json, "why", regression->why);
    json_text(json, "detail", regression->detail);
    json_raw(json, "diff", regression->diff ? regression->diff : "null");
    json_close_object(json);
}
