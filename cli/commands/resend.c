/* bankwatch resend: has every shipper send again what it delivered lately. */
#include "command.h"
#include "http_url.h"
#include "query.h"

static bool answer(struct query *query)
{
    const char *since = query->settings->given[SETTING_RESEND_SINCE];
    if (!since)
        return FAIL(&query->failure, "--since is missing; give a time before the loss, or 24h");
    query_start(query, "resend");
    http_url_add_parameter(&query->path, "since", since);
    if (!query_post(query, &(struct buffer){0}))
        return false;
    if (!query_answers_in_json(query))
        buffer_format(&query->output,
                      "after its next heartbeat, each shipper sends again what it has kept of its "
                      "deliveries since %s\n",
                      api_text(query->reply.json, "since", since));
    return true;
}

int resend_command(const struct settings *settings)
{
    return query_command(settings, answer);
}
