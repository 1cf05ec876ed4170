/* bankwatch restore, salvage and migrate: what is done to a database while its daemon is stopped.
 */
#include <string.h>

#include "command.h"
#include "progress.h"
#include "recovery.h"
#include "times.h"

static bool report_upgrade(int percent)
{
    return progress_report("upgrading a copy", "upgraded the copy", percent, command_must_stop);
}

static bool report_copy(int percent)
{
    return progress_report("copying the database", "copied the database", percent,
                           command_must_stop);
}

static bool names_a_file(const char *database, struct failure *failure)
{
    return database_is_file(database) ||
           FAIL(failure, "--db must be a SQLite file. PostgreSQL has pg_restore, and bankwatch "
                         "migrate moves a file there");
}

static void say_where_kept(const struct recovery *recovery)
{
    if (*recovery->replaced_path)
        command_say("the file that was there is kept as %s", recovery->replaced_path);
}

int restore_command(const struct settings *settings)
{
    const char *database = settings_text(settings, SETTING_DB);
    struct recovery recovery = {0};
    struct failure failure;
    if (!names_a_file(database, &failure) ||
        !recovery_restore(database, settings->operands[0], &recovery, &failure))
        return command_fail(&failure);
    char since[TIME_TEXT_BYTES] = "30d";
    if (recovery.heard_ns > HOUR_NS)
        time_format(recovery.heard_ns - HOUR_NS, since);
    command_say("restored %s from %s", database, settings->operands[0]);
    say_where_kept(&recovery);
    command_say("start the daemon, and get back what came later: bankwatch resend --since %s",
                since);
    return STATUS_OK;
}

int salvage_command(const struct settings *settings)
{
    const char *database = settings_text(settings, SETTING_DB);
    struct recovery recovery = {0};
    struct failure failure;
    bool is_done = names_a_file(database, &failure) &&
                   recovery_salvage(database, report_upgrade, &recovery, &failure);
    if (is_done) {
        const char *lossy = recovery.lossy.data;
        command_say("salvaged %s: %s%.*s", database,
                    lossy ? "rows are lost from the tables" : "no row is lost",
                    lossy ? (int)strlen(lossy) - 1 : 0, lossy ? lossy : "");
        if (lossy && strstr(lossy, " batch_ids "))
            command_say("do not run bankwatch resend now: some batches would count twice");
        say_where_kept(&recovery);
    }
    buffer_free(&recovery.lossy);
    return is_done ? STATUS_OK : command_fail(&failure);
}

int migrate_command(const struct settings *settings)
{
    const char *uri = settings_text(settings, SETTING_DB), *path = settings->operands[0];
    struct failure failure = {"give the SQLite file, and as --db a URI like "
                              "postgresql://USER@HOST/DATABASE"};
    command_catch_signals();
    if (!database_is_uri(uri) || !database_is_file(path) ||
        !recovery_move(path, uri, report_upgrade, report_copy, &failure))
        return command_fail(&failure);
    report_copy(100);
    command_say("%s is as it was; start the daemons with the new --db", path);
    return STATUS_OK;
}
