/* bankwatch delete: removes a bad run from the daemon. */
#include "batch.h"
#include "command.h"
#include "http_url.h"
#include "query.h"

static bool answer(struct query *query)
{
    const char *id = query->settings->operands[0];
    if (!batch_id_is_valid(id))
        return FAIL(&query->failure, "\"%.200s\" is not a run's id; /api/v1/runs lists them", id);
    query_start(query, "runs/");
    http_url_append_escaped(&query->path, id);
    http_url_add_parameter(&query->path, "workload",
                           query->settings->given[SETTING_CHECKED_WORKLOAD]);
    api_add_filters(&query->path, query->settings);
    http_url_add_parameter(&query->path, "reason", query->settings->given[SETTING_REASON]);
    if (!api_delete(query->client, &query->path, &query->reply, &query->failure))
        return false;
    if (!query_answers_in_json(query))
        buffer_format(&query->output, "deleted run %s%s\n", id,
                      cJSON_IsTrue(api_member(query->reply.json, "up_to_date"))
                          ? ""
                          : "; the daemon is still taking it out of the totals");
    return true;
}

int delete_command(const struct settings *settings)
{
    return query_command(settings, answer);
}
