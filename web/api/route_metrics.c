/* Metrics for Prometheus. */
#include <string.h>

#include "call.h"
#include "scrape.h"
#include "times.h"

#define DEFAULT_WINDOW_NS DAY_NS

static bool is_given(const struct request *request, int parameter)
{
    for (size_t i = 0; i < request->argument_count; i++)
        if (strcmp(request->arguments[i].name, parameter_name(parameter)) == 0)
            return true;
    return false;
}

enum reply_status route_metrics(struct call *call)
{
    const struct list *list = &call->parameters.list;
    int64_t since_ns = is_given(call->request, PARAMETER_SINCE)
                           ? list->filter.since_ns
                           : call->request->now_ns - DEFAULT_WINDOW_NS;
    scrape_write(call->json, call_view(call), &call->daemon->teams, since_ns, list->limit);
    call->content_type = SCRAPE_TYPE;
    return REPLY_OK;
}
