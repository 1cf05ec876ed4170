#include "batch_file.h"

#include <string.h>

#include "batch_reader.h"

struct reading {
    batch_file_visit *visit;
    void *context;
    struct buffer text; /* of one batch */
    size_t first_line;
};

static bool take_batch(struct reading *reading, struct failure *failure)
{
    struct batch *batch = NULL;
    if (reading->text.failed)
        return FAIL(failure, "out of memory");
    if (batch_read(buffer_text(&reading->text), reading->text.length, &batch, failure) !=
        BATCH_READ_OK)
        return FAIL(failure, "in the batch that starts on line %zu: %s", reading->first_line,
                    failure->message);
    bool goes_on = reading->visit(reading->context, batch, &reading->text, failure);
    batch_read_free(batch);
    buffer_clear(&reading->text);
    return goes_on;
}

/* Rows are arrays, so a line that holds an object starts a batch. */
static bool take_line(struct reading *reading, const struct buffer *line, size_t number,
                      struct failure *failure)
{
    size_t indent = strspn(buffer_text(line), " \t");
    if (buffer_text(line)[indent] == '{' && reading->text.length > 0 &&
        !take_batch(reading, failure))
        return false;
    if (reading->text.length == 0 && indent == line->length)
        return true;
    if (reading->text.length == 0)
        reading->first_line = number;
    buffer_append(&reading->text, buffer_text(line), line->length);
    buffer_append_text(&reading->text, "\n");
    /* Let the batch reader give the error for a batch that is too large. */
    return reading->text.length <= (size_t)BATCH_MAX_BYTES || take_batch(reading, failure);
}

bool batch_file_read(struct text_file *file, batch_file_visit *visit, void *context,
                     struct failure *failure)
{
    struct reading reading = {.visit = visit, .context = context};
    struct buffer line = {0};
    enum text_file_status status;
    while ((status = text_file_next(file, &line, failure)) == TEXT_FILE_LINE &&
           take_line(&reading, &line, text_file_line_number(file), failure))
        continue;
    bool is_read =
        status == TEXT_FILE_END &&
        (reading.first_line > 0 ? take_batch(&reading, failure)
                                : FAIL(failure, "it holds no batch, so nothing was measured"));
    buffer_free(&line);
    buffer_free(&reading.text);
    return is_read;
}
