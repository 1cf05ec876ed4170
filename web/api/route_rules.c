/* Thresholds and muting. */
#include <cJSON.h>
#include <math.h>
#include <string.h>

#include "call.h"
#include "json_writer.h"
#include "rules.h"
#include "text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_BODY_BYTES 16384
#define LEAST_THRESHOLD 0.001

static const struct {
    const char *name;
    double most;
} fields[RULE_FIELD_COUNT] = {
    [KIND_CONFLICTS] = {"degree_threshold", 100},
    [KIND_DURATION] = {"duration_threshold", 100},
    [KIND_WORKLOAD] = {"share_threshold", 1},
    [RULE_MUTED] = {"muted", 1},
};

static void write_rule(void *context, const struct rule *rule)
{
    struct buffer *json = context;
    json_open_object(json, NULL);
    json_text(json, "workload", rule->workload);
    public_id_write(json, "kernel_id", rule->kernel_id);
    json_text(json, "kernel", rule->kernel);
    json_text(json, "gpu_model", rule->gpu_model);
    for (int field = 0; field < RULE_FIELD_COUNT; field++) {
        if (field == RULE_MUTED && !isnan(rule->values[field]))
            json_bool(json, fields[field].name, rule->values[field] != 0);
        else
            json_number(json, fields[field].name, rule->values[field]);
    }
    json_close_object(json);
}

enum reply_status route_rules(struct call *call)
{
    query_rules(call_view(call), route_open_items(call), write_rule);
    return route_end_list(call, STORE_OK);
}

static bool read_value(const cJSON *member, int field, double *value, struct failure *failure)
{
    *value = cJSON_IsBool(member) ? cJSON_IsTrue(member) : cJSON_GetNumberValue(member);
    if (cJSON_IsNull(member))
        return true;
    if (field == RULE_MUTED)
        return cJSON_IsBool(member) || FAIL(failure, "muted must be true, false or null");
    return (cJSON_IsNumber(member) && *value >= LEAST_THRESHOLD && *value <= fields[field].most) ||
           FAIL(failure, "%s must be null or a number from %g to %g, where 0.05 is 5%%",
                member->string, LEAST_THRESHOLD, fields[field].most);
}

static bool read_member(const cJSON *member, struct rule *rule, unsigned *given,
                        struct failure *failure)
{
    const char *text = cJSON_GetStringValue(member);
    if (strcmp(member->string, "workload") == 0) {
        rule->workload = text;
        return cJSON_IsNull(member) || (text && *text && strlen(text) <= BATCH_MAX_TEXT_BYTES) ||
               FAIL(failure, "workload must be a text of 1 to %d bytes", BATCH_MAX_TEXT_BYTES);
    }
    if (strcmp(member->string, "kernel_id") == 0)
        return cJSON_IsNull(member) || (text && public_id_parse(text, &rule->kernel_id)) ||
               FAIL(failure, "kernel_id must be an id from /api/v1/kernels");
    for (int field = 0; field < RULE_FIELD_COUNT; field++) {
        if (strcmp(member->string, fields[field].name) == 0) {
            *given |= 1U << field;
            return read_value(member, field, &rule->values[field], failure);
        }
    }
    return FAIL(failure,
                "unknown field \"%.100s\"; a rule has workload, kernel_id, degree_threshold, "
                "duration_threshold, share_threshold and muted",
                member->string);
}

static bool read_rule(const cJSON *object, struct rule *rule, unsigned *given,
                      struct failure *failure)
{
    if (!cJSON_IsObject(object))
        return FAIL(failure, "the body must be one JSON object in UTF-8, of up to %d bytes",
                    MAX_BODY_BYTES);
    for (const cJSON *member = object->child; member; member = member->next)
        if (!read_member(member, rule, given, failure))
            return false;
    if (!rule->workload && rule->kernel_id == NOT_MEASURED)
        return FAIL(failure, "a rule needs a workload or a kernel_id");
    if (rule->kernel_id != NOT_MEASURED && *given >> KIND_WORKLOAD & 1 &&
        !isnan(rule->values[KIND_WORKLOAD]))
        return FAIL(failure, "share_threshold is for a whole workload, not for a kernel");
    return *given || FAIL(failure, "the rule sets nothing; give a threshold or muted");
}

static cJSON *parse_body(const struct request *request)
{
    struct buffer text = {0};
    if (request->body_bytes > 0 && request->body_bytes <= MAX_BODY_BYTES)
        buffer_append(&text, request->body, request->body_bytes);
    const char *start = buffer_text(&text);
    bool is_whole = strlen(start) == text.length && !strstr(start, "\\u0000");
    start += text_starts_with(start, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    cJSON *body = is_whole ? cJSON_ParseWithOpts(start, NULL, true) : NULL;
    buffer_free(&text);
    return body;
}

enum reply_status route_set_rule(struct call *call)
{
    cJSON *body = parse_body(call->request);
    struct rule rule = {.kernel_id = NOT_MEASURED};
    unsigned given = 0;
    enum reply_status status = REPLY_BAD_REQUEST;
    folding_await(call->daemon->ingest.folding); /* for a kernel that has just come */
    if (read_rule(body, &rule, &given, call->failure))
        status = route_status(
            rules_set(call->daemon->store, &rule, given, write_rule, call->json, call->failure));
    cJSON_Delete(body);
    return status;
}
