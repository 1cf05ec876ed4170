#include "batch_header_json.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

#define QUOTED_BYTES 24
#define MAX_DEPTH 32
#define MAX_VALUES (32 * BATCH_MAX_KERNELS) /* each costs cJSON some 100 bytes */

/* cJSON would cut a text at \u0000. It also takes a \u without four hex digits for \u0000. */
static bool check_unicode_escape(const char *digits, size_t offset, struct failure *failure)
{
    char four[5] = {0};
    strncpy(four, digits, 4);
    if (strspn(four, "0123456789abcdefABCDEF") < 4)
        return FAIL(failure, "\\u at byte %zu needs four hex digits", offset);
    if (strcmp(four, "0000") == 0)
        return FAIL(failure, "\\u0000 at byte %zu: text may not hold NUL", offset);
    return true;
}

static enum batch_read_status check(const char *line, struct failure *failure)
{
    bool in_text = false;
    long depth = 0, values = 0;
    for (const char *at = line; *at; at++) {
        if (in_text && *at == '\\' && at[1]) {
            if (*++at == 'u' && !check_unicode_escape(at + 1, (size_t)(at - line), failure))
                return BATCH_READ_MALFORMED;
        } else if (*at == '"') {
            in_text = !in_text;
        } else if (in_text) {
            at += strcspn(at + 1, "\"\\");
        } else {
            bool opens = *at == '{' || *at == '[';
            depth += opens - (*at == '}' || *at == ']');
            values += opens || *at == ',';
        }
        if (depth > MAX_DEPTH) {
            failure_set(failure, "the header is nested more than %d levels deep", MAX_DEPTH);
            return BATCH_READ_MALFORMED;
        }
    }
    if (values > MAX_VALUES) {
        failure_set(failure, "the header has more than %d values; split the batch", MAX_VALUES);
        return BATCH_READ_TOO_LARGE;
    }
    if (*line != '{') {
        failure_set(failure, "a batch starts with its header, a JSON object%s",
                    *line == '[' ? "; write a value a line, not one array of them" : "");
        return BATCH_READ_MALFORMED;
    }
    if (in_text || depth > 0) {
        failure_set(failure, "the header's JSON does not end on its line: the batch is cut, or "
                             "the header is spread over several lines");
        return BATCH_READ_MALFORMED;
    }
    return BATCH_READ_OK;
}

static enum batch_read_status parse(const char *line, cJSON **json, struct failure *failure)
{
    const char *end = line;
    errno = 0;
    *json = cJSON_ParseWithOpts(line, &end, true);
    if (*json)
        return BATCH_READ_OK;
    if (errno == ENOMEM)
        return BATCH_READ_NO_MEMORY;
    char quoted[QUOTED_BYTES];
    text_copy(quoted, sizeof quoted, end);
    const char *cause = quoted;
    if (end > line && end[-1] == '\r')
        cause = "a bare CR; end lines with LF or CRLF";
    else if (end > line && end[-1] == '}' && *end == '[')
        cause = "a row without a line end before it; give curl --data-binary, not -d";
    failure_set(failure, "the header is not valid JSON near byte %zu: %s", (size_t)(end - line) + 1,
                cause);
    return BATCH_READ_MALFORMED;
}

/* How many bytes at the start are ASCII, checked a machine word at a time. */
static size_t ascii_bytes(const char *text, size_t length)
{
    size_t bytes = 0;
    for (uint64_t word; length - bytes >= sizeof word; bytes += sizeof word) {
        memcpy(&word, text + bytes, sizeof word);
        if (word & UINT64_C(0x8080808080808080))
            break;
    }
    return bytes;
}

/* Bad UTF-8 becomes U+FFFD here, as it would in any reply. So a name that was shown finds itself as
 * a filter, and two names that look the same are the same. */
static void copy_as_utf8(struct buffer *copy, const char *line, size_t length)
{
    size_t copied = 0;
    for (size_t at = 0; at < length && copy->length <= BATCH_MAX_BYTES;) {
        size_t bytes = ascii_bytes(line + at, length - at);
        if (bytes == 0)
            bytes = text_character_bytes(line + at, length - at);
        if (bytes == 0) {
            buffer_append(copy, line + copied, at - copied);
            buffer_append_text(copy, "\xef\xbf\xbd");
            copied = at + 1;
        }
        at += bytes ? bytes : 1;
    }
    buffer_append(copy, line + copied, length - copied);
}

enum batch_read_status batch_header_json_parse(const char *line, size_t length, cJSON **json,
                                               struct failure *failure)
{
    struct buffer copy = {0};
    enum batch_read_status status = BATCH_READ_TOO_LARGE;
    copy_as_utf8(&copy, line, length);
    if (copy.length > BATCH_MAX_BYTES)
        failure_set(failure, "the header is past the limit of %d bytes as UTF-8", BATCH_MAX_BYTES);
    else
        status = copy.failed ? BATCH_READ_NO_MEMORY : check(copy.data, failure);
    if (status == BATCH_READ_OK)
        status = parse(copy.data, json, failure);
    buffer_free(&copy);
    return status;
}
