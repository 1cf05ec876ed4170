#include "checklist.h"

#include <stdarg.h>
#include <stdio.h>

#include "json_writer.h"
#include "text.h"

static const char *const check_names[CHECK_COUNT] = {
    [CHECK_LIBRARY] = "library",
    [CHECK_DRIVER] = "driver",
    [CHECK_GPU] = "gpu",
    [CHECK_LIBCUPTI] = "libcupti",
    [CHECK_PERMISSION] = "permission",
    [CHECK_COUNTERS] = "counters",
    [CHECK_EXPLAIN] = "explain",
    [CHECK_SPOOL] = "spool",
    [CHECK_SAMPLER] = "sampler",
    [CHECK_DAEMON] = "daemon",
    [CHECK_TOKEN] = "token",
    [CHECK_CLOCK] = "clock",
    [CHECK_MEASUREMENT] = "measurement",
};

static const char *const health_names[] = {
    [SKIPPED] = "skipped",
    [FINE] = "ok",
    [WARNING] = "warning",
    [FAILED] = "failed",
};

void checklist_note(struct checklist *checklist, enum check check, enum health health,
                    const char *fix, const char *format, ...)
{
    struct check_result *result = &checklist->of[check];
    if (health < result->health)
        return;
    result->health = health;
    result->fix = fix;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result->detail, sizeof result->detail, format, arguments);
    va_end(arguments);
}

int checklist_count(const struct checklist *checklist, enum health health)
{
    int count = 0;
    for (enum check check = 0; check < CHECK_COUNT; check++)
        count += checklist->of[check].health == health;
    return count;
}

static const char *detail_of(const struct check_result *result)
{
    return *result->detail ? result->detail : "needs another check to pass first";
}

void checklist_write_text(struct buffer *text, const struct checklist *checklist)
{
    for (enum check check = 0; check < CHECK_COUNT; check++) {
        const struct check_result *result = &checklist->of[check];
        buffer_format(text, "%-9s%-13s", health_names[result->health], check_names[check]);
        text_append_printable(text, detail_of(result));
        if (result->fix)
            buffer_format(text, "\n%22sFix: %s", "", result->fix);
        buffer_append_text(text, "\n");
    }
    buffer_format(text, "\n%d ok, %d with a warning, %d failed, %d skipped\n",
                  checklist_count(checklist, FINE), checklist_count(checklist, WARNING),
                  checklist_count(checklist, FAILED), checklist_count(checklist, SKIPPED));
}

void checklist_write_json(struct buffer *json, const struct checklist *checklist)
{
    json_open_object(json, NULL);
    json_bool(json, "ok", checklist_count(checklist, FAILED) == 0);
    json_open_array(json, "items");
    for (enum check check = 0; check < CHECK_COUNT; check++) {
        const struct check_result *result = &checklist->of[check];
        json_open_object(json, NULL);
        json_text(json, "check", check_names[check]);
        json_text(json, "status", health_names[result->health]);
        json_text(json, "detail", detail_of(result));
        json_text(json, "fix", result->fix);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
    buffer_append_text(json, "\n");
}
