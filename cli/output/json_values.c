#include "json_values.h"

#include <math.h>
#include <string.h>

#include "text.h"

/* Outside strings JSON has no such characters, so they can be escaped wherever they are. */
void api_append_json(struct buffer *output, const char *json)
{
    for (const char *end = json + strlen(json); json < end;) {
        const unsigned char *byte = (const unsigned char *)json;
        size_t bytes = text_character_bytes(json, (size_t)(end - json));
        if (bytes == 0)
            buffer_append_text(output, "\\ufffd");
        else if (byte[0] == '\r' || byte[0] == '\n' || byte[0] == '\t')
            buffer_append_text(output, json + 1 < end ? " " : "");
        else if (byte[0] < 0x20 || byte[0] == 0x7f || (byte[0] == 0xc2 && byte[1] < 0xa0))
            buffer_format(output, "\\u%04x", byte[bytes - 1]);
        else
            buffer_append(output, json, bytes);
        json += bytes ? bytes : 1;
    }
    buffer_append_text(output, "\n");
}

cJSON *api_member(const cJSON *object, const char *name)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, name) : NULL;
}

const char *api_text(const cJSON *object, const char *name, const char *fallback)
{
    const char *text = cJSON_GetStringValue(api_member(object, name));
    return text ? text : fallback;
}

double api_number(const cJSON *object, const char *name)
{
    const cJSON *member = api_member(object, name);
    return member && cJSON_IsNumber(member) ? member->valuedouble : NAN;
}

struct verdict_figures api_figures(const cJSON *object)
{
    return (struct verdict_figures){
        .launches = api_number(object, "launches"),
        .measured_launches = api_number(object, "measured_launches"),
        .conflicts = fmax(api_number(object, "load_conflicts"), 0) +
                     fmax(api_number(object, "store_conflicts"), 0),
        .degree = api_number(object, "degree"),
        .all_degree = api_number(object, "all_degree"),
        .lost_seconds = api_number(object, "lost_seconds"),
        .lost_share = api_number(object, "lost_share"),
        .gpu_seconds = api_number(object, "gpu_seconds"),
        .measured_share = api_number(object, "measured_share"),
        .unmeasured_gpu_hours = api_number(object, "unmeasured_gpu_hours"),
    };
}
