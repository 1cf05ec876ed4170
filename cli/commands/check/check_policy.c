#include "check_policy.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "text_file.h"

#define MAX_FILE_BYTES ((size_t)1024 * 1024)

static bool has_entry(char path[PATH_MAX], const char *folder, const char *name)
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX && access(path, F_OK) == 0;
}

/* Outside a checkout only the current folder counts, as those above may be anyone's. */
static bool find_file(char path[PATH_MAX])
{
    char folder[PATH_MAX], other[PATH_MAX];
    bool is_found = false;
    if (has_entry(path, ".", POLICY_FILE_NAME))
        return true;
    if (!getcwd(folder, sizeof folder))
        return false;
    for (char *slash; (slash = strrchr(folder, '/')); *slash = '\0') {
        is_found = is_found || has_entry(path, folder, POLICY_FILE_NAME);
        if (has_entry(other, folder, ".git"))
            return is_found;
    }
    return false;
}

static bool read_text(const char *path, struct buffer *text, struct failure *failure)
{
    struct text_file *file =
        text_file_open(path, (struct text_file_options){.max_line_bytes = MAX_FILE_BYTES}, failure);
    struct buffer line = {0};
    enum text_file_status status = TEXT_FILE_FAILED;
    while (file && text->length <= MAX_FILE_BYTES &&
           (status = text_file_next(file, &line, failure)) == TEXT_FILE_LINE) {
        buffer_append(text, buffer_text(&line), line.length);
        buffer_append_text(text, "\n");
    }
    text_file_close(file);
    buffer_free(&line);
    if (status == TEXT_FILE_LINE)
        return FAIL(failure, "it is larger than 1 MiB");
    return status == TEXT_FILE_END && (!text->failed || FAIL(failure, "out of memory")) &&
           (strlen(buffer_text(text)) == text->length ||
            FAIL(failure, "it has NUL bytes; save it as UTF-8"));
}

bool check_policy_read(const struct settings *settings, struct policy *policy,
                       struct buffer *compact, struct failure *failure)
{
    char found[PATH_MAX];
    const char *path = settings->given[SETTING_POLICY];
    path = path ? path : find_file(found) ? found : NULL;
    struct buffer text = {0};
    bool is_read = !path || (read_text(path, &text, failure) &&
                             policy_read(policy, buffer_text(&text), compact, failure));
    buffer_free(&text);
    policy_override(policy, settings_number(settings, SETTING_MAX_DEGREE),
                    settings_number(settings, SETTING_MAX_SLOWDOWN),
                    settings_is_on(settings, SETTING_ALLOW_NEW));
    return is_read || FAIL(failure, "cannot use the policy %s: %s", path, failure->message);
}
