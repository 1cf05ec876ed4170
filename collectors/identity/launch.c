#include "launch.h"

#include <stdio.h>
#include <string.h>

#include "environment.h"
#include "hash.h"
#include "program.h"

/* torchrun's id for a launch that the user gave none. */
#define NO_ID "none"

static uint64_t hash_variables(const char *const *environment, const char *names)
{
    uint64_t hash = 0;
    while (names && *names) {
        char name[64];
        size_t length = strcspn(names, " ");
        snprintf(name, sizeof name, "%.*s", (int)length, names);
        const char *value = environment_text(environment, name);
        if (value && strcmp(value, NO_ID) != 0)
            hash = hash_text(hash ^ HASH_START, value);
        names += length + (names[length] == ' ');
    }
    return hash;
}

static uint64_t hash_option(const char *const *arguments, const char *option)
{
    for (; option && arguments[0] && arguments[1]; arguments++)
        if (strcmp(arguments[0], option) == 0)
            return hash_text(HASH_START, arguments[1]);
    return 0;
}

/* Finds the launcher among the ancestors. It sets a variable for its children that it does not have
 * itself, and wrapper scripts pass that on. So it is the nearest ancestor without the variable. */
static const struct process *launcher_process(const struct process_info *info,
                                              const struct process *process,
                                              const struct launcher *launcher)
{
    const struct process *last = &info->ancestry[info->ancestry_count - 1];
    const char *variable = launcher->set_by_programs_too ? "LOCAL_RANK" : launcher->detected_by;
    /* A process that sets its title overwrites its initial environment. */
    if (process < last && !process->initial_environment[0] &&
        environment_text(info->environment, variable))
        process++;
    while (process < last && environment_text(process->initial_environment, variable))
        process++;
    return process;
}

static void add_launcher(struct launch *launch, const struct launcher *launcher,
                         const char *const *environment, const struct process *process)
{
    launch->launcher = launcher;
    if (process > launch->root_process)
        launch->root_process = process;
    int64_t size = environment_count(environment, launcher->size);
    int64_t local_size = environment_count(environment, launcher->local_size);
    uint64_t id = hash_variables(environment, launcher->id) ^
                  hash_option(process->arguments, launcher->id_option);
    if (size == NOT_MEASURED ? id != 0 : size > 1 && size > local_size)
        launch->spans_nodes = true;
    if (launcher->nodes)
        launch->nodes = environment_count(environment, launcher->nodes);
    launch->starts_own_daemons |= launcher->starts_own_daemons;
    if (id && !launch->id_is_generated) {
        launch->id = id;
        launch->id_is_generated = launcher->id_is_generated;
    }
    if (launcher->port) {
        launch->port = hash_variables(environment, launcher->port);
        launch->address = hash_variables(environment, launcher->address);
    }
}

void launch_find(struct launch *launch, const struct process_info *info)
{
    const struct process *main_process = &info->ancestry[program_main_process(info)];
    *launch =
        (struct launch){.root_process = main_process, .rank = NOT_MEASURED, .nodes = NOT_MEASURED};
    for (size_t i = 0; i < launcher_count; i++) {
        const struct launcher *launcher = &launchers[i];
        const char *const *environment = info->environment;
        if (!environment_text(environment, launcher->detected_by))
            continue;
        if (launch->rank == NOT_MEASURED)
            launch->rank = environment_count(environment, launcher->rank);
        if (launcher->set_by_programs_too) {
            if (main_process->initial_environment[0])
                environment = main_process->initial_environment;
            if (launch->launcher || !environment_text(environment, launcher->detected_by))
                continue;
        }
        add_launcher(launch, launcher, environment, launcher_process(info, main_process, launcher));
    }
}
