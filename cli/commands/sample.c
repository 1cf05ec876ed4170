/* bankwatch sample: reads the counters for a node's unprivileged jobs, until it is told to stop. */
#include "command.h"
#include "sampler.h"

int sample_command(const struct settings *settings)
{
    struct failure failure;
    command_catch_signals();
    struct sampler_settings sampler = {settings_text(settings, SETTING_SPOOL), &command_must_stop,
                                       command_say_note};
    return sampler_run(&sampler, &failure) ? STATUS_OK : command_fail(&failure);
}
