/* bankwatch doctor: checks each step from a kernel to the daemon. */
#include <signal.h>

#include "checks.h"
#include "command.h"

int doctor_command(const struct settings *settings)
{
    struct checklist checklist = {0};
    signal(SIGPIPE, SIG_IGN);
    check_spool(&checklist, settings);
    bool has_sampler = check_sampler(&checklist, settings);
    bool can_read = check_daemon(&checklist, settings);
    if (!check_gpu(&checklist, settings, has_sampler, can_read))
        return STATUS_ERROR;

    struct buffer output = {0};
    if (settings_is_on(settings, SETTING_JSON))
        checklist_write_json(&output, &checklist);
    else
        checklist_write_text(&output, &checklist);
    return command_print(&output, checklist_count(&checklist, FAILED) ? STATUS_ERROR : STATUS_OK);
}
