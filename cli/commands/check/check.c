/* bankwatch check: the verdict for CI, from the daemon or from saved files. */
#include "command.h"
#include "compare.h"
#include "query.h"

static bool ask_daemon(struct query *query)
{
    const char *const *given = query->settings->given;
    struct check check;
    bool is_answered = check_open(&check, query->settings, false, &query->failure) &&
                       compare_on_daemon(&query->output, &query->status, &check, query->client,
                                         given[SETTING_CHECKED_RUN],
                                         given[SETTING_CHECKED_WORKLOAD], &query->failure);
    check_close(&check);
    return is_answered;
}

static int check_files(const struct settings *settings)
{
    struct check check;
    struct buffer output = {0};
    struct failure failure;
    bool is_read = check_open(&check, settings, true, &failure) &&
                   (check.runs.base_count > 0 || check.runs.policy.limits.max_degree > 0 ||
                    FAIL(&failure, "--head needs --base FILE or --max-degree N;"
                                   " see bankwatch check --help")) &&
                   compare_read_file(&check.runs.head, settings->given[SETTING_HEAD], &failure);
    int status = is_read ? compare_locally(&output, &check) : STATUS_ERROR;
    check_close(&check);
    return is_read ? command_print(&output, status) : command_fail(&failure);
}

int check_command(const struct settings *settings)
{
    const char *const *given = settings->given;
    if (given[SETTING_HEAD])
        return check_files(settings);
    if (given[SETTING_BASE] && compare_names_file(given[SETTING_BASE]))
        command_say("a saved base needs a saved run: give --head FILE, or a run's id as --base");
    else if (given[SETTING_CHECKED_RUN])
        return query_command(settings, ask_daemon);
    else
        command_say("give --run ID, or --head FILE; see bankwatch check --help");
    return STATUS_ERROR;
}
