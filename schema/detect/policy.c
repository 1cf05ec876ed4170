#include "policy.h"

#include <cJSON.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LIMIT_FIELDS "max_degree, max_slowdown, degree_threshold"

static bool is_named(const cJSON *field, const char *name)
{
    return strcmp(field->string, name) == 0;
}

static bool read_degree(const cJSON *field, double *degree, struct failure *failure)
{
    *degree = cJSON_GetNumberValue(field);
    return (*degree >= 1 && isfinite(*degree)) ||
           FAIL(failure, "%s must be a number from 1 up", field->string);
}

/* A bare number could be a share or a percentage. */
static bool read_percent(const cJSON *field, double least, double most, double *share,
                         struct failure *failure)
{
    char *end = NULL;
    *share = cJSON_IsString(field) ? strtod(field->valuestring, &end) / 100 : NAN;
    return (*share >= least && *share <= most && end && end != field->valuestring &&
            strcmp(end + strspn(end, " "), "%") == 0) ||
           FAIL(failure, "%s must be a percentage in quotes, such as \"5%%\", from %g%% to %g%%",
                field->string, 100 * least, 100 * most);
}

static bool read_flag(const cJSON *field, bool *flag, struct failure *failure)
{
    *flag = cJSON_IsTrue(field);
    return cJSON_IsBool(field) || FAIL(failure, "%s must be true or false", field->string);
}

static bool read_limit(const cJSON *field, struct limits *limits, const char *others,
                       struct failure *failure)
{
    if (is_named(field, "max_degree"))
        return read_degree(field, &limits->max_degree, failure);
    if (is_named(field, "max_slowdown"))
        return read_percent(field, 0.001, 1000, &limits->max_slowdown, failure);
    if (is_named(field, "degree_threshold"))
        return read_percent(field, 0.001, 1000, &limits->degree_threshold, failure);
    return FAIL(failure, "unknown field \"%.100s\"; there are " LIMIT_FIELDS ", %s", field->string,
                others);
}

static bool is_first_of_its_name(const cJSON *object, const cJSON *field, struct failure *failure)
{
    return cJSON_GetObjectItemCaseSensitive(object, field->string) == field ||
           FAIL(failure, "%.100s is given twice", field->string);
}

static bool read_kernel(struct policy *policy, cJSON *object, struct failure *failure)
{
    const char *name = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, "name"));
    if (!cJSON_IsObject(object) || !name || !*name)
        return FAIL(failure, "each of kernels must be an object with a name");
    bool is_new;
    struct limits *limits = map_add(&policy->kernels, MAP_TEXT(name), sizeof *limits, &is_new);
    if (!limits || !is_new)
        return FAIL(failure, limits ? "kernel %.100s is given twice" : "out of memory at %.100s",
                    name);
    cJSON_DeleteItemFromObjectCaseSensitive(object, "reason");
    for (const cJSON *field = object->child; field; field = field->next) {
        bool is_read = is_first_of_its_name(object, field, failure) &&
                       (is_named(field, "name") ||
                        (is_named(field, "ignore") ? read_flag(field, &limits->is_ignored, failure)
                         : is_named(field, "approved_degree")
                             ? read_degree(field, &limits->approved_degree, failure)
                             : read_limit(field, limits, "approved_degree, ignore, name and reason",
                                          failure)));
        if (!is_read)
            return FAIL(failure, "for kernel %.100s, %s", name, failure->message);
    }
    return true;
}

static bool read_problem(struct policy *policy, cJSON *code, struct failure *failure)
{
    if (!cJSON_IsString(code))
        return FAIL(failure, "each of allow_problems must be a problem's code");
    return map_add(&policy->allowed_problems, MAP_TEXT(code->valuestring), 1, NULL) ||
           FAIL(failure, "out of memory");
}

static bool read_field(struct policy *policy, cJSON *field, struct failure *failure)
{
    bool is_kernels = is_named(field, "kernels");
    if (is_kernels || is_named(field, "allow_problems")) {
        if (!cJSON_IsArray(field))
            return FAIL(failure, "%s must be a list", field->string);
        for (cJSON *each = field->child; each; each = each->next)
            if (!(is_kernels ? read_kernel : read_problem)(policy, each, failure))
                return false;
        return true;
    }
    if (is_named(field, "allow_new"))
        return read_flag(field, &policy->allows_new, failure);
    if (!is_named(field, "max_uncompared"))
        return read_limit(field, &policy->limits,
                          "max_uncompared, allow_new, allow_problems and kernels", failure);
    policy->sets_share = true;
    return read_percent(field, 0, 1, &policy->spared_share, failure);
}

static bool refuse_syntax(const char *text, const char *place, struct failure *failure)
{
    size_t line = 1;
    for (; place && text < place; text++)
        line += *text == '\n';
    return FAIL(failure, "line %zu is not JSON, which has no comments and no comma before } or ]",
                line);
}

bool policy_read(struct policy *policy, const char *text, struct buffer *compact,
                 struct failure *failure)
{
    const char *end = NULL;
    cJSON *root = cJSON_ParseWithOpts(text, &end, true);
    bool is_read = root ? cJSON_IsObject(root) || FAIL(failure, "it must be one JSON object")
                        : refuse_syntax(text, end, failure);
    for (cJSON *field = is_read && root ? root->child : NULL; is_read && field; field = field->next)
        is_read = is_first_of_its_name(root, field, failure) && read_field(policy, field, failure);
    char *printed = is_read && compact ? cJSON_PrintUnformatted(root) : NULL;
    if (printed)
        buffer_append_text(compact, printed);
    if (is_read && compact && (!printed || compact->failed))
        is_read = FAIL(failure, "out of memory");
    if (is_read && compact && compact->length > POLICY_MAX_BYTES)
        is_read = FAIL(failure, "it has more than %d bytes besides white space and reasons",
                       POLICY_MAX_BYTES);
    cJSON_free(printed);
    cJSON_Delete(root);
    return is_read;
}

static double either(double own, double general)
{
    return own > 0 ? own : general;
}

void policy_override(struct policy *policy, double max_degree, double max_slowdown, bool allows_new)
{
    policy->limits.max_degree = either(max_degree, policy->limits.max_degree);
    policy->limits.max_slowdown = either(max_slowdown, policy->limits.max_slowdown);
    policy->allows_new |= allows_new;
}

struct limits policy_limits_of(const struct policy *policy, const char *name)
{
    const struct limits *own, *all = &policy->limits;
    MAP_FOR_EACH (own, &policy->kernels)
        if (strstr(name, map_key_of(own).text))
            return (struct limits){either(own->max_degree, all->max_degree),
                                   either(own->max_slowdown, all->max_slowdown),
                                   either(own->degree_threshold, all->degree_threshold),
                                   own->approved_degree, own->is_ignored};
    return *all;
}

void policy_free(struct policy *policy)
{
    map_free(&policy->allowed_problems);
    map_free(&policy->kernels);
}
