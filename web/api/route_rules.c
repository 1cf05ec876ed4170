/* Thresholds and muting. */
#include <math.h>
#include <string.h>

#include "call.h"
#include "change_body.h"
#include "json_writer.h"
#include "rules.h"

#define LEAST_THRESHOLD 0.001

static void write_rule(void *context, const struct rule *rule)
{
    struct buffer *json = context;
    json_open_object(json, NULL);
    json_text(json, "team", rule->team);
    json_text(json, "workload", rule->workload);
    public_id_write(json, "kernel_id", rule->kernel_id);
    json_text(json, "kernel", rule->kernel);
    json_text(json, "gpu_model", rule->gpu_model);
    for (int field = 0; field < RULE_FIELD_COUNT; field++) {
        if (field == RULE_MUTED && !isnan(rule->values[field]))
            json_bool(json, rule_field_names[field], rule->values[field] != 0);
        else
            json_number(json, rule_field_names[field], rule->values[field]);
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
    double most = field == KIND_WORKLOAD ? 1 : 100;
    *value = cJSON_IsBool(member) ? cJSON_IsTrue(member) : cJSON_GetNumberValue(member);
    if (cJSON_IsNull(member))
        return true;
    if (field == RULE_MUTED)
        return cJSON_IsBool(member) || FAIL(failure, "muted must be true, false or null");
    return (cJSON_IsNumber(member) && *value >= LEAST_THRESHOLD && *value <= most) ||
           FAIL(failure, "%s must be null or a number from %g to %g, where 0.05 is 5%%",
                member->string, LEAST_THRESHOLD, most);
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
    if (strcmp(member->string, "team") == 0) {
        rule->team = text;
        return cJSON_IsNull(member) || (text && team_name_is_valid(text)) ||
               FAIL(failure, "team must be " TEAM_NAME_FORM);
    }
    if (strcmp(member->string, "kernel_id") == 0)
        return cJSON_IsNull(member) || (text && public_id_parse(text, &rule->kernel_id)) ||
               FAIL(failure, "kernel_id must be an id from /api/v1/kernels");
    for (int field = 0; field < RULE_FIELD_COUNT; field++) {
        if (strcmp(member->string, rule_field_names[field]) == 0) {
            *given |= 1U << field;
            return read_value(member, field, &rule->values[field], failure);
        }
    }
    return FAIL(failure,
                "unknown field \"%.100s\"; a rule has workload, kernel_id, degree_threshold, "
                "duration_threshold, share_threshold, time_threshold, muted, team and reason",
                member->string);
}

static bool read_rule(const cJSON *object, struct rule *rule, unsigned *given,
                      struct failure *failure)
{
    for (const cJSON *member = object->child; member; member = member->next)
        if (!read_member(member, rule, given, failure))
            return false;
    if (!rule->workload && rule->kernel_id == NOT_MEASURED)
        return FAIL(failure, "a rule needs a workload or a kernel_id");
    for (int kind = KIND_WORKLOAD; rule->kernel_id != NOT_MEASURED && kind <= KIND_TIME; kind++)
        if (*given >> kind & 1 && !isnan(rule->values[kind]))
            return FAIL(failure, "%s is for a whole workload, not for a kernel",
                        rule_field_names[kind]);
    return *given || FAIL(failure, "the rule sets nothing; give a threshold or muted");
}

enum reply_status route_set_rule(struct call *call)
{
    char reason[MAX_REASON_BYTES + 1];
    cJSON *body = change_body_read(call->request, reason, call->failure);
    struct author author = call_author(call, reason);
    struct rule rule = {.kernel_id = NOT_MEASURED};
    unsigned given = 0;
    enum reply_status status = REPLY_BAD_REQUEST;
    folding_await(call->daemon->ingest.folding); /* for a kernel that has just come */
    if (call->request->body_bytes == 0)
        failure_set(call->failure, "the body must be one JSON object");
    else if (body && read_rule(body, &rule, &given, call->failure))
        status = route_status(rules_set(call->daemon->store, &author, &rule, given, write_rule,
                                        call->json, call->failure));
    cJSON_Delete(body);
    return status;
}
