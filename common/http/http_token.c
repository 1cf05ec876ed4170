#include "http_token.h"

#include <string.h>

#include "text.h"
#include "text_file.h"

#define TOKEN_FILE_MAX_BYTES (4 * 1024 * 1024)

/* What is copied from a web page or a chat may bring no-break and zero-width spaces. */
static const char *after_space(const char *text)
{
    static const char *const spaces[] = {" ", "\t", "\u00a0", "\u200b"};
    for (size_t i = 0; i < COUNT_OF(spaces);) {
        bool is_found = text_starts_with(text, spaces[i]);
        text += is_found ? strlen(spaces[i]) : 0;
        i = is_found ? 0 : i + 1;
    }
    return text;
}

static size_t word_bytes(const char *text)
{
    size_t length = 0;
    while (text[length] > ' ' && text[length] <= '~')
        length++;
    return length;
}

static bool is_attribute(const char *word)
{
    return text_starts_with(word, "team=") || text_starts_with(word, "namespace=") ||
           text_starts_with(word, "name=");
}

/* Appends the line's token, if it has one. Returns why it is none, or NULL. */
static const char *take_token(const struct buffer *line, bool wants_attributes,
                              struct buffer *tokens)
{
    const char *start = after_space(buffer_text(line));
    size_t length = word_bytes(start);
    if (*start == '#')
        return NULL;
    /* A line that was wrapped, or a code fence, would else be a token that anyone can guess. */
    if (is_attribute(start))
        return "is missing; team=, namespace= and name= follow their token on its line";
    if (length > 0 && strchr("\"'`", *start))
        return "starts with a quote or a backtick; save it without them";
    if (length > HTTP_TOKEN_MAX_BYTES)
        return "is too long for a header";
    buffer_append(tokens, start, length);
    const char *word = after_space(start + length);
    for (; is_attribute(word); word = after_space(word + word_bytes(word)))
        if (wants_attributes)
            buffer_format(tokens, " %.*s", (int)word_bytes(word), word);
    return word == buffer_text(line) + line->length
               ? NULL
               : "is not one word of visible ASCII; save it as UTF-8, with nothing after it but "
                 "team=NAME, namespace=NAME or name=NAME";
}

static bool read_file(const char *path, bool wants_all, struct buffer *tokens,
                      struct failure *failure)
{
    struct text_file *file = text_file_open(
        path, (struct text_file_options){.max_line_bytes = TOKEN_FILE_MAX_BYTES}, failure);
    enum text_file_status status = file ? TEXT_FILE_LINE : TEXT_FILE_FAILED;
    struct buffer line = {0};
    const char *fault = NULL;
    size_t count = 0, bytes = 0, number = 0;
    while (status == TEXT_FILE_LINE && !fault && (wants_all || count == 0) &&
           (status = text_file_next(file, &line, failure)) == TEXT_FILE_LINE) {
        size_t before = tokens->length;
        number++;
        bytes += line.length + 1;
        fault = bytes > TOKEN_FILE_MAX_BYTES ? "lies past the limit of 4 MiB"
                                             : take_token(&line, wants_all, tokens);
        if (tokens->length > before) {
            buffer_append_text(tokens, wants_all ? "\n" : "");
            count++;
        }
    }
    buffer_free(&line);
    text_file_close(file);
    if (status == TEXT_FILE_FAILED)
        return FAIL(failure, "cannot read token file %s: %s", path, failure->message);
    if (fault)
        return FAIL(failure, "the token on line %zu of %s %s", number, path, fault);
    if (tokens->failed)
        return FAIL(failure, "out of memory");
    return count > 0 || FAIL(failure, "token file %s is empty, or holds only comments", path);
}

bool http_token_read(const char *path, struct buffer *token, struct failure *failure)
{
    return read_file(path, false, token, failure);
}

bool http_token_read_all(const char *path, struct buffer *tokens, struct failure *failure)
{
    return read_file(path, true, tokens, failure);
}
