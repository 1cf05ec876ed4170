#include "delivery.h"

#include <cJSON.h>

#include "http_url.h"
#include "times.h"

static enum delivery_outcome outcome_of(long status, const cJSON *body)
{
    switch (status) {
    case 200:
        /* Check the body, as a login page or another service would also answer 200. */
        return cJSON_IsNumber(cJSON_GetObjectItemCaseSensitive(body, "stored")) &&
                       cJSON_IsBool(cJSON_GetObjectItemCaseSensitive(body, "duplicate"))
                   ? DELIVERY_STORED
                   : DELIVERY_UNAVAILABLE;
    case 400:
    case 413:
    case 422:
        return DELIVERY_REFUSED;
    case 500:
    case 501:
        return DELIVERY_POSTPONED;
    default:
        return DELIVERY_UNAVAILABLE;
    }
}

static bool post(struct http_client *client, const struct buffer *batch, const char *account,
                 struct http_reply *reply, struct failure *failure)
{
    struct buffer path = {0};
    buffer_append_text(&path, "/api/v1/batches");
    http_url_add_parameter(&path, "account", *account ? account : NULL);
    bool has_reply =
        path.failed ? FAIL(failure, "out of memory")
                    : http_post(client, path.data, "application/x-ndjson", batch, reply, failure);
    buffer_free(&path);
    return has_reply;
}

enum delivery_outcome delivery_send(struct http_client *client, const struct buffer *batch,
                                    const char *account, struct http_reply *reply,
                                    struct failure *failure)
{
    /* A daemon of 0.1.0 refuses an account, which must not cost the batch. */
    if (!post(client, batch, account, reply, failure) ||
        (*account && reply->status == 400 && !post(client, batch, "", reply, failure)))
        return DELIVERY_UNAVAILABLE;
    cJSON *body = cJSON_Parse(buffer_text(&reply->body));
    enum delivery_outcome outcome = outcome_of(reply->status, body);
    cJSON_Delete(body);
    if (outcome != DELIVERY_STORED)
        delivery_explain(client, reply, failure);
    /* To a daemon whose clock is far behind, every batch looks as if it came from the future. */
    bool is_behind = reply->date_ns > 0 && time_now_ns() - reply->date_ns > DAY_NS;
    return reply->status == 422 && is_behind ? DELIVERY_POSTPONED : outcome;
}

void delivery_explain(const struct http_client *client, const struct http_reply *reply,
                      struct failure *failure)
{
    cJSON *body = cJSON_Parse(buffer_text(&reply->body));
    http_explain(client, reply,
                 cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(body, "error")), failure);
    cJSON_Delete(body);
}
