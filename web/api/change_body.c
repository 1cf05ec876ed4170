#include "change_body.h"

#include <string.h>

#include "text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_BODY_BYTES 16384

static cJSON *parse(const struct request *request)
{
    if (request->body_bytes == 0)
        return cJSON_CreateObject();
    struct buffer text = {0};
    if (request->body_bytes <= MAX_BODY_BYTES)
        buffer_append(&text, request->body, request->body_bytes);
    const char *start = buffer_text(&text);
    bool is_whole =
        strlen(start) == text.length && !strstr(start, "\\u0000") && text_is_utf8(start);
    start += text_starts_with(start, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    cJSON *body = is_whole ? cJSON_ParseWithOpts(start, NULL, true) : NULL;
    buffer_free(&text);
    return body;
}

cJSON *change_body_read(const struct request *request, char reason[MAX_REASON_BYTES + 1],
                        struct failure *failure)
{
    cJSON *body = parse(request);
    const cJSON *member = cJSON_GetObjectItemCaseSensitive(body, "reason");
    const char *text = cJSON_GetStringValue(member);
    if (!cJSON_IsObject(body)) {
        failure_set(failure, "the body must be one JSON object in UTF-8, of up to %d bytes",
                    MAX_BODY_BYTES);
    } else if (text ? strlen(text) > MAX_REASON_BYTES : member && !cJSON_IsNull(member)) {
        failure_set(failure, "reason must be a text of up to %d bytes", MAX_REASON_BYTES);
    } else {
        text_copy(reason, MAX_REASON_BYTES + 1, text ? text : "");
        cJSON_DeleteItemFromObjectCaseSensitive(body, "reason");
        return body;
    }
    cJSON_Delete(body);
    return NULL;
}
