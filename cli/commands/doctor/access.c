#include "access.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#define MOST_HOLDERS 8

static const char *const holders[] = {"dcgm-exporter\n", "nv-hostengine\n", "ncu\n", "nsys\n",
                                      "dynolog\n"};

void access_judge(struct checklist *checklist, const char *parameters, enum attempt attempt,
                  bool has_sampler)
{
    static const char fix[] = "start the sampler (systemctl enable --now bankwatch-sample), or "
                              "load the driver with NVreg_RestrictProfilingToAdminUsers=0";
    bool is_open = strstr(parameters, "RmProfilingAdminOnly: 0");
    bool is_restricted = strstr(parameters, "RmProfilingAdminOnly: 1") || attempt == FORBIDDEN;
    if (is_restricted && has_sampler)
        checklist_note(checklist, CHECK_PERMISSION, FINE, NULL,
                       "the counters are for administrators, and the sampler reads them for jobs");
    else if (is_restricted && attempt == ALLOWED)
        checklist_note(checklist, CHECK_PERMISSION, WARNING, fix,
                       "this user may read the counters, but jobs without privileges may not");
    else if (is_restricted)
        checklist_note(checklist, CHECK_PERMISSION, attempt == FORBIDDEN ? FAILED : WARNING, fix,
                       "only administrators may read the counters");
    else if (is_open)
        checklist_note(checklist, CHECK_PERMISSION, FINE, NULL, "every user may read the counters");
    else if (attempt == ALLOWED)
        checklist_note(checklist, CHECK_PERMISSION, FINE, NULL,
                       "this user may read the counters; the driver does not say who else may");
}

void access_list_holders(struct buffer *list)
{
    glob_t files;
    struct buffer name = {0};
    int count = 0;
    if (glob("/proc/[0-9]*/comm", 0, NULL, &files) != 0)
        return;
    for (size_t i = 0; i < files.gl_pathc && count < MOST_HOLDERS; i++) {
        buffer_clear(&name);
        buffer_read_file(&name, files.gl_pathv[i], 256);
        for (size_t j = 0; j < COUNT_OF(holders); j++)
            if (strcmp(buffer_text(&name), holders[j]) == 0)
                buffer_format(list, "%s%.*s (pid %ld)", count++ ? ", " : "", (int)name.length - 1,
                              name.data, strtol(files.gl_pathv[i] + strlen("/proc/"), NULL, 10));
    }
    buffer_free(&name);
    globfree(&files);
}
