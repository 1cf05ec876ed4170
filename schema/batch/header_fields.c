#include "header_fields.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "times.h"

#define MAX_COUNT 9007199254740991.0 /* above it a double no longer holds every integer */

void field_refuse(struct reading *reading, enum batch_read_status status, const char *name,
                  const char *cause)
{
    if (reading->status != BATCH_READ_OK)
        return;
    reading->status = status;
    failure_set(reading->failure, "%s%s %s", reading->scope, name, cause);
}

void field_refuse_size(struct reading *reading, const char *name, size_t limit, const char *unit)
{
    char cause[64];
    snprintf(cause, sizeof cause, "is past the limit of %zu %s", limit, unit);
    field_refuse(reading, BATCH_READ_TOO_LARGE, name, cause);
}

void field_require(struct reading *reading, const char *name, bool present)
{
    if (!present)
        field_refuse(reading, BATCH_READ_MALFORMED, name, "is missing");
}

const cJSON *field_find(struct reading *reading, const cJSON *object, const char *name)
{
    const cJSON *found = NULL, *each;
    cJSON_ArrayForEach(each, object)
    {
        if (!each->string || *each->string != *name || strcmp(each->string, name) != 0)
            continue;
        if (found)
            field_refuse(reading, BATCH_READ_MALFORMED, name, "is given twice");
        else
            found = each;
    }
    return cJSON_IsNull(found) ? NULL : found;
}

const cJSON *field_as_object(struct reading *reading, const cJSON *value, const char *name)
{
    if (!value || cJSON_IsObject(value))
        return value;
    field_refuse(reading, BATCH_READ_MALFORMED, name, "must be an object");
    return NULL;
}

const cJSON *field_array(struct reading *reading, const cJSON *object, const char *name,
                         size_t max_items)
{
    const cJSON *value = field_find(reading, object, name);
    if (value && !cJSON_IsArray(value))
        field_refuse(reading, BATCH_READ_MALFORMED, name, "must be an array");
    else if ((size_t)cJSON_GetArraySize(value) > max_items)
        field_refuse_size(reading, name, max_items, "entries");
    else
        return value;
    return NULL;
}

const char *field_as_text(struct reading *reading, const cJSON *value, const char *name,
                          size_t max_bytes)
{
    if (!value)
        return NULL;
    if (!cJSON_IsString(value))
        field_refuse(reading, BATCH_READ_MALFORMED, name, "must be a string");
    else if (strlen(value->valuestring) > max_bytes)
        field_refuse_size(reading, name, max_bytes, "bytes");
    else if (*value->valuestring)
        return value->valuestring;
    return NULL;
}

const char *field_text(struct reading *reading, const cJSON *object, const char *name)
{
    return field_as_text(reading, field_find(reading, object, name), name, BATCH_MAX_TEXT_BYTES);
}

const char *field_required_text(struct reading *reading, const cJSON *object, const char *name)
{
    const char *text = field_text(reading, object, name);
    field_require(reading, name, text);
    return text ? text : "";
}

const char *field_id(struct reading *reading, const cJSON *object)
{
    const char *id =
        field_as_text(reading, field_find(reading, object, "id"), "id", BATCH_MAX_BYTES);
    field_require(reading, "id", id);
    if (id && !batch_id_is_valid(id))
        field_refuse(reading, BATCH_READ_MALFORMED, "id",
                     "must match [A-Za-z0-9][A-Za-z0-9_.:+-]{0,127}");
    return id;
}

int64_t field_as_count(struct reading *reading, const cJSON *value, const char *name)
{
    if (!value)
        return NOT_MEASURED;
    double number = cJSON_GetNumberValue(value);
    if (number >= 0 && number <= MAX_COUNT && number == floor(number))
        return (int64_t)number;
    field_refuse(reading, BATCH_READ_MALFORMED, name, "must be an integer from 0 to 2^53-1");
    return NOT_MEASURED;
}

int64_t field_count(struct reading *reading, const cJSON *object, const char *name)
{
    return field_as_count(reading, field_find(reading, object, name), name);
}

double field_number(struct reading *reading, const cJSON *object, const char *name, double highest)
{
    const cJSON *value = field_find(reading, object, name);
    if (!value)
        return NAN;
    if (cJSON_IsNumber(value) && value->valuedouble >= 0 && value->valuedouble <= highest)
        return value->valuedouble;
    char cause[64];
    snprintf(cause, sizeof cause, "must be a number from 0 to %g", highest);
    field_refuse(reading, cJSON_IsNumber(value) ? BATCH_READ_IMPOSSIBLE : BATCH_READ_MALFORMED,
                 name, cause);
    return NAN;
}

int64_t field_as_time(struct reading *reading, const char *text, const char *name)
{
    int64_t time_ns = 0;
    if (text && !time_parse_rfc3339(text, &time_ns))
        field_refuse(reading, BATCH_READ_MALFORMED, name,
                     "must be RFC 3339 from 1970 to 2262, as in 2026-12-25T10:02:11.250Z");
    return time_ns;
}

void field_dimensions(struct reading *reading, const cJSON *object, const char *name,
                      int64_t dimensions[3])
{
    const cJSON *value = field_find(reading, object, name);
    if (value && (!cJSON_IsArray(value) || cJSON_GetArraySize(value) != 3))
        field_refuse(reading, BATCH_READ_MALFORMED, name,
                     "must be three integers, as in [128,1,1]");
    for (int axis = 0; axis < 3; axis++)
        dimensions[axis] = field_as_count(reading, cJSON_GetArrayItem(value, axis), name);
}

const cJSON *field_enter(struct reading *reading, const cJSON *json, const char *name)
{
    reading->scope[0] = '\0';
    const cJSON *object = field_as_object(reading, field_find(reading, json, name), name);
    snprintf(reading->scope, sizeof reading->scope, "%s.", name);
    return object;
}

const cJSON *field_enter_item(struct reading *reading, const cJSON *item, const char *array,
                              size_t index)
{
    bool is_sound = !item || cJSON_IsObject(item);
    snprintf(reading->scope, sizeof reading->scope, is_sound ? "%s[%zu]." : "%s[%zu]", array,
             index);
    return field_as_object(reading, item, "");
}

int field_choice(struct reading *reading, const cJSON *object, const char *name,
                 const char *const *names, int count, int otherwise)
{
    const char *text = field_text(reading, object, name);
    for (int i = 0; text && i < count; i++)
        if (strcmp(text, names[i]) == 0)
            return i;
    return otherwise;
}
