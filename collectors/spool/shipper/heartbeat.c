#include "heartbeat.h"

#include <cJSON.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "delivery.h"
#include "json_writer.h"
#include "times.h"

/* The daemon gives ages, so the two clocks need not agree. */
static int64_t time_of_age(const cJSON *resend, const char *name)
{
    double age_ns = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(resend, name)) * 1e9;
    int64_t now_ns = time_now_ns();
    return age_ns >= 0 && age_ns < (double)now_ns ? now_ns - (int64_t)age_ns : 0;
}

static struct resend_request read_request(const struct http_reply *reply)
{
    cJSON *body = cJSON_Parse(buffer_text(&reply->body));
    const cJSON *resend = cJSON_GetObjectItemCaseSensitive(body, "resend");
    struct resend_request request = {time_of_age(resend, "since_seconds_ago"),
                                     time_of_age(resend, "until_seconds_ago")};
    cJSON_Delete(body);
    return request;
}

bool heartbeat_send(struct http_client *client, size_t waiting, size_t dropped,
                    struct resend_request *request, struct failure *failure)
{
    char host[HOST_NAME_MAX + 1] = "";
    struct buffer json = {0};
    struct http_reply reply = {0};
    const char *name = getenv("BANKWATCH_HOST"); /* the same name as in the node's batches */
    if (!name || !*name)
        name = gethostname(host, sizeof host - 1) == 0 && host[0] ? host : "localhost";
    json_open_object(&json, NULL);
    json_text(&json, "host", name);
    json_count(&json, "waiting", (int64_t)waiting);
    json_count(&json, "dropped", (int64_t)dropped);
    json_text(&json, "version", BANKWATCH_VERSION);
    json_close_object(&json);

    bool is_taken =
        (!json.failed || FAIL(failure, "out of memory")) &&
        http_post(client, "/api/v1/heartbeats", "application/json", &json, &reply, failure);
    if (is_taken && reply.status / 100 != 2 && reply.status != 404) {
        delivery_explain(client, &reply, failure);
        is_taken = false;
    }
    *request = is_taken ? read_request(&reply) : (struct resend_request){0};
    buffer_free(&json);
    buffer_free(&reply.body);
    return is_taken;
}

int64_t heartbeat_wait_ns(int64_t period_ns, uint64_t random)
{
    return period_ns - period_ns / 10 + (int64_t)(random % (uint64_t)(period_ns / 5 + 1));
}
