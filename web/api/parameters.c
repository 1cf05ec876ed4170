#include "parameters.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hash.h"
#include "json_writer.h"
#include "policy.h"
#include "text.h"
#include "times.h"

#define DEFAULT_LIMIT 100
#define MAX_LIMIT 1000
#define HEX_DIGITS "0123456789abcdef"
#define WORD_DIGITS 16

#define TIME_FORMS                                                                                 \
    "a time (2026-12-25T10:00:00Z), a date, epoch seconds or milliseconds, or an age (7d)"
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct {
    const char *name;
    const char *expected;     /* for the message about a value that is not */
    const char *const *words; /* if these are all that it may be */
} table[PARAMETER_COUNT] = {
    [FILTER_WORKLOAD] = {.name = "workload"},
    [FILTER_RUN] = {.name = "run"},
    [FILTER_JOB] = {.name = "job"},
    [FILTER_USER] = {.name = "user"},
    [FILTER_CLUSTER] = {.name = "cluster"},
    [FILTER_COMMIT] = {.name = "commit"},
    [FILTER_BRANCH] = {.name = "branch"},
    [FILTER_DRIVER] = {.name = "driver"},
    [FILTER_GPU_UUID] = {.name = "gpu_uuid"},
    [FILTER_HOST] = {.name = "host"},
    [FILTER_GPU_MODEL] = {.name = "gpu_model"},
    [FILTER_METHOD] = {"method", "sampled, exact or imported",
                       WORDS("sampled", "exact", "imported")},
    [FILTER_NAME_PART] = {.name = "q"},
    [FILTER_STATE] = {"state", "open, resolved, accepted or withdrawn",
                      WORDS("open", "resolved", "accepted", "withdrawn")},
    [FILTER_KIND] = {"kind", "conflicts, duration, workload or time",
                     WORDS("conflicts", "duration", "workload", "time")},
    [FILTER_STATUS] = {"status", "measuring, idle, silent, unmeasurable or degraded",
                       WORDS("measuring", "idle", "silent", "unmeasurable", "degraded")},
    [PARAMETER_LABEL] = {"label", .expected = "KEY:VALUE, up to 8 times"},
    [PARAMETER_TEAM] = {"team", .expected = "a team's name, or - for none"},
    [PARAMETER_ACCOUNT] = {"account", .expected = "up to 1024 bytes of UTF-8"},
    [PARAMETER_NAMESPACE] = {"namespace", .expected = TEAM_NAME_FORM},
    [PARAMETER_REGRESSION] = {"regression", .expected = "an id from /api/v1/regressions"},
    [PARAMETER_REASON] = {"reason", .expected = "up to 1024 bytes of UTF-8"},
    [PARAMETER_SINCE] = {"since", .expected = TIME_FORMS},
    [PARAMETER_UNTIL] = {"until", .expected = TIME_FORMS},
    [PARAMETER_HEAD] = {.name = "head"},
    [PARAMETER_BASE] = {.name = "base"},
    [PARAMETER_MAX_DEGREE] = {"max_degree", .expected = "a number from 1 up"},
    [PARAMETER_MAX_SLOWDOWN] = {"max_slowdown",
                                .expected = "a number from 0.001 up, 0.2 being 20%"},
    [PARAMETER_ALLOW_NEW] = {"allow_new", "true or false", WORDS("true", "false")},
    [PARAMETER_POLICY] = {"policy", .expected = "a check's policy, in up to 8192 bytes of JSON"},
    [PARAMETER_GROUP_BY] =
        {"group_by",
         .expected = "team, workload, user, cluster, host, gpu_model, driver or label:KEY"},
    [PARAMETER_FORMAT] = {"format", "json or markdown", WORDS("json", "markdown")},
    [PARAMETER_SORT] = {"sort", "cost, gpu_time or workload",
                        WORDS("cost", "gpu_time", "workload")},
    [PARAMETER_ORDER_BY] = {"order_by", "time or stake", WORDS("time", "stake")},
    [PARAMETER_ORDER] = {"order", "asc or desc", WORDS("asc", "desc")},
    [PARAMETER_STEP] = {"step", .expected = "a whole number of hours, such as 1h or 7d"},
    [PARAMETER_LIMIT] = {"limit", .expected = "a whole number from 1 to 1000"},
    [PARAMETER_CURSOR] = {"cursor", .expected = "the next of an earlier page of this same list"},
};

const char *parameter_name(int parameter)
{
    return table[parameter].name;
}

/* A cursor is its keys, the bytes of its texts and a check word, in hex with dots between. The
 * check catches a cursor that is cut, or taken from another list, and is no secret. */
static uint64_t cursor_check(const struct parameters *parameters, const struct cursor *cursor)
{
    uint64_t hash = hash_bytes(parameters->list_hash, cursor->keys, sizeof cursor->keys);
    for (int i = 0; i < CURSOR_TEXTS; i++)
        hash = hash_text(hash, cursor->texts[i]);
    return hash_mix(hash) >> 32;
}

void parameters_write_next(struct buffer *json, const struct parameters *parameters)
{
    const struct cursor *next = &parameters->list.next;
    char text[(CURSOR_KEYS + 1) * (WORD_DIGITS + 1) + 2 * sizeof next->texts], *end = text;
    for (int i = 0; i < CURSOR_KEYS; i++)
        end += snprintf(end, WORD_DIGITS + 2, "%" PRIx64 ".", (uint64_t)next->keys[i]);
    for (int i = 0; i < CURSOR_TEXTS; i++) {
        for (const char *byte = next->texts[i]; *byte; byte++)
            end += snprintf(end, 3, "%02x", (unsigned char)*byte);
        *end++ = '.';
    }
    snprintf(end, WORD_DIGITS + 1, "%" PRIx64, cursor_check(parameters, next));
    json_text(json, "next", next->is_set ? text : NULL);
}

static bool take_word(const char **text, char terminator, uint64_t *word)
{
    size_t digits = strspn(*text, HEX_DIGITS);
    if (digits == 0 || digits > WORD_DIGITS || (*text)[digits] != terminator)
        return false;
    *word = strtoull(*text, NULL, 16);
    *text += digits + 1;
    return true;
}

static bool take_bytes(const char **text, char *bytes, size_t size)
{
    const char *hex = *text;
    size_t digits = strspn(hex, HEX_DIGITS);
    if (digits % 2 != 0 || digits / 2 >= size || hex[digits] != '.')
        return false;
    for (size_t i = 0; i < digits; i += 2)
        bytes[i / 2] = (char)strtoul((const char[]){hex[i], hex[i + 1], '\0'}, NULL, 16);
    *text += digits + 1;
    return true;
}

static bool parse_cursor(struct parameters *parameters, const char *text)
{
    struct cursor *after = &parameters->list.after;
    uint64_t word;
    for (int i = 0; i < CURSOR_KEYS; i++) {
        if (!take_word(&text, '.', &word))
            return false;
        after->keys[i] = (int64_t)word;
    }
    for (int i = 0; i < CURSOR_TEXTS; i++)
        if (!take_bytes(&text, after->texts[i], sizeof *after->texts))
            return false;
    after->is_set = true;
    return take_word(&text, '\0', &word) && word == cursor_check(parameters, after);
}

/* An id holds no space, so one is the plus sign of 4411+1 that a query string turned into it. */
static const char *restore_plus_signs(char copy[BATCH_MAX_ID_BYTES + 1], const char *run)
{
    if (strlen(run) > BATCH_MAX_ID_BYTES)
        return run;
    for (size_t i = 0; run[i]; i++)
        copy[i] = (char)(run[i] == ' ' ? '+' : run[i]);
    return copy;
}

static bool parse_limit(const char *text, double least, double *limit)
{
    char *end;
    *limit = strtod(text, &end);
    return *end == '\0' && isfinite(*limit) && *limit >= least;
}

static bool add_label(struct parameters *parameters, const char *text)
{
    struct filter *filter = &parameters->list.filter;
    size_t length = strcspn(text, ":");
    if (!text[length] || length > BATCH_MAX_TEXT_BYTES || filter->label_count == FILTER_MAX_LABELS)
        return false;
    char *name = memcpy(parameters->label_names[filter->label_count], text, length);
    filter->labels[filter->label_count++] = (struct batch_label){name, text + length + 1};
    return true;
}

static bool parse_group_by(struct group_by *group_by, const char *text)
{
    while (group_by->grouping < BY_LABEL && strcmp(text, grouping_names[group_by->grouping]) != 0)
        group_by->grouping++;
    if (text_starts_with(text, grouping_names[BY_LABEL]))
        group_by->label = text + strlen(grouping_names[BY_LABEL]);
    return group_by->grouping < BY_LABEL || (group_by->label && *group_by->label);
}

static bool parse_value(struct parameters *parameters, int parameter, const char *value,
                        int64_t now_ns)
{
    struct filter *filter = &parameters->list.filter;
    const char *const *word = table[parameter].words;
    while (word && *word && strcmp(*word, value) != 0)
        word++;
    if (word && !*word)
        return false;

    int64_t number = 0;
    switch (parameter) {
    case PARAMETER_SINCE:
        return time_parse_moment(value, now_ns, &filter->since_ns);
    case PARAMETER_UNTIL:
        return time_parse_moment(value, now_ns, &filter->until_ns);
    case PARAMETER_HEAD:
        parameters->head = restore_plus_signs(parameters->runs[1], value);
        return true;
    case PARAMETER_BASE:
        parameters->base = restore_plus_signs(parameters->runs[2], value);
        return true;
    case PARAMETER_MAX_DEGREE:
        return parse_limit(value, 1, &parameters->max_degree);
    case PARAMETER_MAX_SLOWDOWN:
        return parse_limit(value, 0.001, &parameters->max_slowdown);
    case PARAMETER_ALLOW_NEW:
        parameters->allows_new = strcmp(value, "true") == 0;
        return true;
    case PARAMETER_POLICY:
        parameters->policy = value;
        return strlen(value) <= POLICY_MAX_BYTES && text_is_utf8(value);
    case PARAMETER_LABEL:
        return add_label(parameters, value);
    case PARAMETER_TEAM:
        parameters->team = strcmp(value, "-") == 0 ? "" : value;
        return !*parameters->team || team_name_is_valid(value);
    case PARAMETER_ACCOUNT:
        parameters->account = value;
        return strlen(value) <= BATCH_MAX_TEXT_BYTES && text_is_utf8(value);
    case PARAMETER_NAMESPACE:
        parameters->namespace = value;
        return team_name_is_valid(value);
    case PARAMETER_REGRESSION:
        return public_id_parse(value, &parameters->regression_id);
    case PARAMETER_REASON:
        parameters->reason = value;
        return strlen(value) <= MAX_REASON_BYTES && text_is_utf8(value);
    case PARAMETER_GROUP_BY:
        parameters->list_hash = hash_text(parameters->list_hash, value);
        return parse_group_by(&parameters->group_by, value);
    case PARAMETER_FORMAT:
        parameters->wants_markdown = strcmp(value, "markdown") == 0;
        return true;
    case PARAMETER_SORT:
        parameters->is_by_workload = strcmp(value, "workload") == 0;
        parameters->list.is_by_gpu_time = strcmp(value, "gpu_time") == 0;
        parameters->list_hash += parameters->is_by_workload + 2 * parameters->list.is_by_gpu_time;
        return true;
    case PARAMETER_ORDER_BY:
        parameters->list.is_by_stake = strcmp(value, "stake") == 0;
        parameters->list_hash += parameters->list.is_by_stake;
        return true;
    case PARAMETER_ORDER:
        parameters->order.newest_first = strcmp(value, "desc") == 0;
        return true;
    case PARAMETER_STEP:
        if (!time_parse_duration(value, &number) || number % HOUR_NS != 0)
            return false;
        parameters->order.step_hours = number / HOUR_NS;
        return number > 0;
    case PARAMETER_LIMIT:
        if (!text_parse_count(value, &number))
            return false;
        parameters->list.limit = (size_t)number;
        return number >= 1 && number <= MAX_LIMIT;
    case PARAMETER_CURSOR: /* comes last, after all that decides the order */
        return parse_cursor(parameters, value);
    default:
        filter->texts[parameter] =
            parameter == FILTER_RUN ? restore_plus_signs(parameters->runs[0], value) : value;
        return true;
    }
}

static bool refuse_unknown(const char *name, uint64_t accepted, struct failure *failure)
{
    failure_set(failure, "unknown parameter \"%.100s\"; this route takes%s", name,
                accepted ? "" : " none");
    for (int parameter = 0; parameter < PARAMETER_COUNT; parameter++)
        if (accepted & TAKES(parameter))
            failure_set(failure, "%s %s%s", failure->message, table[parameter].name,
                        accepted >> parameter > 1 ? "," : "");
    return false;
}

static bool sort_arguments(const struct request *request, uint64_t accepted,
                           const char *values[PARAMETER_COUNT], struct failure *failure)
{
    for (size_t i = 0; i < request->argument_count; i++) {
        const struct request_argument *argument = &request->arguments[i];
        int parameter = 0;
        while (parameter < PARAMETER_COUNT && strcmp(table[parameter].name, argument->name) != 0)
            parameter++;
        if (!(accepted & TAKES(parameter)))
            return refuse_unknown(argument->name, accepted, failure);
        if (values[parameter] && parameter != PARAMETER_LABEL)
            return FAIL(failure, "parameter %s is given twice", argument->name);
        if (argument->holds_nul)
            return FAIL(failure, "parameter %s holds a NUL", argument->name);
        if (!*argument->value)
            return FAIL(failure, "parameter %s is empty; give it a value or leave it out",
                        argument->name);
        values[parameter] = argument->value;
    }
    return true;
}

bool parameters_read(struct parameters *parameters, const struct request *request,
                     uint64_t accepted, struct failure *failure)
{
    const char *values[PARAMETER_COUNT] = {0};
    *parameters =
        (struct parameters){.list = {.filter.until_ns = INT64_MAX, .limit = DEFAULT_LIMIT},
                            .regression_id = NOT_MEASURED};
    if (!sort_arguments(request, accepted, values, failure))
        return false;
    parameters->list_hash = hash_text(HASH_START, request->path);
    for (int parameter = 0; parameter < PARAMETER_COUNT; parameter++) {
        for (size_t i = 0; values[parameter] && i < request->argument_count; i++) {
            const char *value = request->arguments[i].value;
            if (strcmp(request->arguments[i].name, table[parameter].name) == 0 &&
                !parse_value(parameters, parameter, value, request->now_ns))
                return FAIL(failure, "parameter %s must be %s, not \"%.100s\"",
                            table[parameter].name, table[parameter].expected, value);
        }
        parameters->given |= values[parameter] ? TAKES(parameter) : 0;
        if (parameter == PARAMETER_STEP)
            parameters->list_hash ^= hash_mix((uint64_t)parameters->order.step_hours * 2 +
                                              parameters->order.newest_first);
    }
    return true;
}
