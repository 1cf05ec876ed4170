#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "api.h"
#include "command.h"
#include "git.h"
#include "ncu_batches.h"
#include "ncu_fields.h"
#include "ncu_report.h"
#include "sources.h"
#include "text.h"
#include "times.h"

static bool read_text(const struct settings *settings, enum setting setting, const char **text,
                      struct failure *failure)
{
    *text = settings_text(settings, setting);
    return !*text || strlen(*text) <= BATCH_MAX_TEXT_BYTES ||
           FAIL(failure, "--%s is past the limit of %d bytes", setting_name(setting),
                BATCH_MAX_TEXT_BYTES);
}

static bool read_options(const struct settings *settings, struct import_options *options,
                         struct failure *failure)
{
    const char *time = settings_text(settings, SETTING_IMPORT_TIME);
    const char *mark = settings_text(settings, SETTING_DECIMAL_MARK);
    *options = (struct import_options){.run.id = settings_text(settings, SETTING_RUN),
                                       .time_ns = NOT_MEASURED};
    if (options->run.id && !batch_id_is_valid(options->run.id))
        return FAIL(failure, "--run must be up to 128 letters, digits and _.:+-, not \"%s\"",
                    options->run.id);
    if (time && !time_parse_moment(time, time_now_ns(), &options->time_ns))
        return FAIL(failure,
                    "--time must be a time such as 2026-12-25T10:00Z, a date such as 2026-12-25 or "
                    "an age such as 7d, not \"%s\"",
                    time);
    if (mark && (strcmp(mark, "point") == 0 || strcmp(mark, ".") == 0))
        options->decimal_mark = '.';
    else if (mark && (strcmp(mark, "comma") == 0 || strcmp(mark, ",") == 0))
        options->decimal_mark = ',';
    else if (mark)
        return FAIL(failure, "--decimal-mark must be point or comma, not \"%s\"", mark);
    return read_text(settings, SETTING_WORKLOAD, &options->run.workload, failure) &&
           read_text(settings, SETTING_COMMIT, &options->run.commit, failure) &&
           read_text(settings, SETTING_BRANCH, &options->run.branch, failure) &&
           read_text(settings, SETTING_IMPORT_GPU_MODEL, &options->gpu_model, failure);
}

/* A CSV file may start with a program's output, which may be JSON too. But that lacks a batch's
 * fields. */
static bool looks_like_header(const char *line)
{
    line += strspn(line, " \t[");
    if (*line != '{')
        return text_starts_with(line, "\"format\": 1,"); /* pretty-printed */
    return strstr(line, "\"format\"") && (strstr(line, "\"launches\"") || strstr(line, "\"run\""));
}

/* Looks at the first few lines, not only the first. So batches with a comment above them get the
 * batch reader's error message, and not the CSV reader's. */
static bool find_kind(struct text_file *file, bool *has_batches, struct failure *failure)
{
    struct buffer line = {0};
    enum text_file_status status = TEXT_FILE_LINE;
    *has_batches = false;
    for (int lines = 0; lines < 3 && !*has_batches && status == TEXT_FILE_LINE;) {
        status = text_file_next(file, &line, failure);
        *has_batches = looks_like_header(buffer_text(&line));
        lines += line.length > 0;
    }
    buffer_free(&line);
    return status != TEXT_FILE_FAILED;
}

static bool import_file(const char *path, const struct import_options *options,
                        struct destination *destination, bool *needs_command)
{
    struct failure failure;
    bool is_standard_input = strcmp(path, "-") == 0, has_batches;
    struct text_file_options reading = {.max_line_bytes = NCU_MAX_LINE_BYTES, .rewinds = true};
    struct text_file *file =
        !is_standard_input && ncu_report_is_at(path)
            ? ncu_report_open(path, reading, &failure)
            : text_file_open(is_standard_input ? NULL : path, reading, &failure);
    destination_begin_file(destination, is_standard_input ? "standard input" : path, file);
    bool is_imported =
        file && find_kind(file, &has_batches, &failure) &&
        (has_batches ? import_from_batches(destination, options, &failure)
                     : import_from_ncu(destination, options, needs_command, &failure));
    destination_clear_progress(destination);
    if (is_imported)
        destination_report(destination);
    else
        command_say("cannot import %s: %s", destination->name,
                    *destination->breakage.message ? destination->breakage.message
                                                   : failure.message);
    if (!is_imported && destination->client && destination->new_batches > 0)
        command_say("%zu of its launches are stored; importing it again adds only the rest",
                    destination->new_launches);
    text_file_close(file);
    return is_imported;
}

int import_command(const struct settings *settings)
{
    struct failure failure;
    struct import_options options;
    struct destination destination = {.shows_progress = isatty(STDERR_FILENO)};
    if (!read_options(settings, &options, &failure))
        return command_fail(&failure);
    if (options.run.commit)
        options.run.commit_time_ns = git_commit_time_ns(options.run.commit);
    if (!settings_is_on(settings, SETTING_STDOUT)) {
        signal(SIGPIPE, SIG_IGN);
        if (!(destination.client = api_connect(settings, NULL, &failure)))
            return command_fail(&failure);
    }
    int done = 0, imported = 0;
    bool needs_command = false;
    while (done < settings->operand_count && !destination.is_broken)
        imported += import_file(settings->operands[done++], &options, &destination, &needs_command);
    if (needs_command) {
        struct buffer command = {0};
        ncu_append_command(&command);
        command_say("this collects all that an import can use: %s", buffer_text(&command));
        buffer_free(&command);
    }
    if (imported < settings->operand_count && settings->operand_count > 1)
        command_say("%d of %d files were imported", imported, settings->operand_count);
    if (destination.client)
        http_client_destroy(destination.client);
    return imported == settings->operand_count ? STATUS_OK : STATUS_ERROR;
}
