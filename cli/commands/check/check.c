/* bankwatch check: the verdict for CI, from the daemon or from saved files. */
#include "command.h"
#include "compare.h"
#include "query.h"

static bool ask_daemon(struct query *query)
{
    const char *const *given = query->settings->given;
    return compare_on_daemon(&query->output, &query->status, query->settings, query->client,
                             given[SETTING_CHECKED_RUN], given[SETTING_CHECKED_WORKLOAD],
                             given[SETTING_BASE], &query->failure);
}

static int check_files(const struct settings *settings)
{
    struct compared_runs runs = {0};
    struct buffer output = {0};
    struct failure failure;
    const char *base = settings->given[SETTING_BASE];
    bool is_read = compare_read_file(&runs.head, settings->given[SETTING_HEAD], &failure) &&
                   (!base || compare_read_base(&runs, base, &failure));
    int status = is_read ? compare_locally(&output, settings, &runs) : STATUS_ERROR;
    compared_runs_free(&runs);
    return is_read ? command_print(&output, status) : command_fail(&failure);
}

int check_command(const struct settings *settings)
{
    const char *const *given = settings->given;
    if (given[SETTING_HEAD] && (given[SETTING_BASE] || given[SETTING_MAX_DEGREE]))
        return check_files(settings);
    if (!given[SETTING_HEAD] && given[SETTING_BASE] && compare_names_file(given[SETTING_BASE])) {
        command_say("a saved base needs a saved run: give --head FILE, or a run's id as --base");
        return STATUS_ERROR;
    }
    if (!given[SETTING_HEAD] && given[SETTING_CHECKED_RUN])
        return query_command(settings, ask_daemon);
    command_say("%s; see bankwatch check --help", given[SETTING_HEAD]
                                                      ? "--head needs --base FILE or --max-degree N"
                                                      : "give --run ID, or --head FILE");
    return STATUS_ERROR;
}
