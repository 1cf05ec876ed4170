/* One run against another, or against its baseline. */
#include "call.h"
#include "compare_runs.h"
#include "query_comparison.h"

enum reply_status route_compare(struct call *call)
{
    const struct parameters *parameters = &call->parameters;
    if (!parameters->head) {
        failure_set(call->failure, "parameter head is missing; give it the id of the run to judge");
        return REPLY_BAD_REQUEST;
    }
    if (folding_await_run(call->daemon->ingest.folding, parameters->head, call->failure) !=
            STORE_OK ||
        (parameters->base && folding_await_run(call->daemon->ingest.folding, parameters->base,
                                               call->failure) != STORE_OK))
        return REPLY_UNAVAILABLE;
    if (!parameters->base)
        judge_await_run(call->daemon->judge, parameters->head);
    struct compared_runs runs = {0};
    if (parameters->policy && !policy_read(&runs.policy, parameters->policy, NULL, call->failure)) {
        failure_set(call->failure, "parameter policy: %s", call->failure->message);
        compared_runs_free(&runs);
        return REPLY_BAD_REQUEST;
    }
    policy_override(&runs.policy, parameters->max_degree, parameters->max_slowdown,
                    parameters->allows_new);
    enum store_status status =
        query_comparison(call_view(call), parameters->head, parameters->base,
                         parameters->list.filter.texts[FILTER_WORKLOAD], &runs, call->failure);
    if (view_close(&call->view, call->failure) != STORE_OK)
        status = STORE_FAILED;
    struct comparison comparison = {0};
    if (status == STORE_OK && compare_runs(&runs, &comparison))
        comparison_write(call->json, &comparison);
    else
        call->json->failed |= status == STORE_OK;
    compared_runs_free(&runs);
    comparison_free(&comparison);
    return route_status(status);
}
