/* The new name is spliced into the header's text, because printing the header again with cJSON
 * would change its numbers. cJSON does find where each name and value ends, so this sees every
 * spelling of "user" that the daemon would. */
#include "batch_user.h"

#include <string.h>

#include "batch_header_json.h"
#include "json_writer.h"

/* A walk through a header that is known to be valid, so only memory can fail. */
struct splice {
    const char *at;
    const char *end;
    const char *copied; /* up to where the text is in the output */
    struct buffer *output;
    const char *user; /* as JSON */
};

/* The next character that cJSON does not take for space. */
static char peek(struct splice *splice)
{
    while (splice->at < splice->end && (unsigned char)*splice->at <= ' ')
        splice->at++;
    return (char)(splice->at < splice->end ? *splice->at : '\0');
}

/* Passes over a value, and tells whether it is the string `text`. */
static bool take_value(struct splice *splice, const char *text)
{
    cJSON *value = cJSON_ParseWithLengthOpts(splice->at, (size_t)(splice->end - splice->at),
                                             &splice->at, false);
    bool is_text = value && cJSON_IsString(value) && strcmp(value->valuestring, text) == 0;
    splice->output->failed |= !value;
    cJSON_Delete(value);
    return is_text;
}

/* From inside an object, moves to the value of its next member called `name`, or to its end. */
static bool find_member(struct splice *splice, const char *name)
{
    while (!splice->output->failed && peek(splice) != '}') {
        splice->at += peek(splice) == ',';
        bool is_wanted = take_value(splice, name);
        splice->at += peek(splice) == ':';
        peek(splice);
        if (is_wanted)
            return true;
        take_value(splice, "");
    }
    return false;
}

static void copy_up_to(struct splice *splice, const char *end)
{
    buffer_append(splice->output, splice->copied, (size_t)(end - splice->copied));
    splice->copied = end;
}

static void splice_run(struct splice *splice)
{
    splice->at++;
    bool is_empty = peek(splice) == '}', has_user = false;
    for (; find_member(splice, "user"); has_user = true) {
        copy_up_to(splice, splice->at);
        buffer_append_text(splice->output, splice->user);
        take_value(splice, "");
        splice->copied = splice->at;
    }
    copy_up_to(splice, splice->at++);
    if (!has_user)
        buffer_format(splice->output, "%s\"user\":%s", is_empty ? "" : ",", splice->user);
}

static void splice_header(struct splice *splice)
{
    splice->at++;
    while (find_member(splice, "run")) {
        if (peek(splice) == '{')
            splice_run(splice);
        else
            take_value(splice, "");
    }
}

enum batch_read_status batch_set_user(const struct buffer *text, const char *user,
                                      struct buffer *output, struct failure *failure)
{
    size_t header_bytes, line_number;
    cJSON *json = NULL;
    const char *start = buffer_text(text);
    const char *header =
        batch_find_header(start, text->length, &header_bytes, &line_number, failure);
    enum batch_read_status status =
        header ? batch_header_json_parse(header, header_bytes, &json, failure)
               : BATCH_READ_MALFORMED;
    cJSON_Delete(json);
    if (status == BATCH_READ_OK) {
        struct buffer quoted = {0};
        json_text(&quoted, NULL, user);
        struct splice splice = {header, header + header_bytes, start, output, buffer_text(&quoted)};
        splice_header(&splice);
        copy_up_to(&splice, start + text->length);
        if (output->failed || quoted.failed)
            status = BATCH_READ_NO_MEMORY;
        buffer_free(&quoted);
    }
    if (status == BATCH_READ_NO_MEMORY)
        failure_set(failure, "out of memory while reading a batch");
    else if (status != BATCH_READ_OK)
        failure_set(failure, "line %zu: %s", line_number ? line_number : 1, failure->message);
    return status;
}
