/* Metrics for Prometheus. */
#include "call.h"
#include "scrape.h"
#include "times.h"

#define DEFAULT_WINDOW_NS DAY_NS

enum reply_status route_metrics(struct call *call)
{
    const struct list *list = &call->parameters.list;
    int64_t since_ns = call->parameters.given & TAKES(PARAMETER_SINCE)
                           ? list->filter.since_ns
                           : call->request->now_ns - DEFAULT_WINDOW_NS;
    scrape_write(call->json, call_view(call), &call->daemon->teams, since_ns, list->limit);
    call->content_type = SCRAPE_TYPE;
    return REPLY_OK;
}
