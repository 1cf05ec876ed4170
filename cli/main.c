/* The table of commands, and the dispatch that comes from it. */
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "help.h"

#define SETTINGS(...) ((const enum setting[]){__VA_ARGS__, SETTING_END})
#define EXAMPLES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define CLIENT_SETTINGS SETTING_SERVER, SETTING_TOKEN_FILE, SETTING_CA_FILE, SETTING_TIMEOUT
#define ACCESS_SETTINGS                                                                            \
    SETTING_INGEST_TOKEN_FILE, SETTING_READ_TOKEN_FILE, SETTING_TRIAGE_TOKEN_FILE,                 \
        SETTING_ADMIN_TOKEN_FILE, SETTING_TEAMS_FILE, SETTING_PROXY_SECRET_FILE,                   \
        SETTING_PROXY_USER_HEADER, SETTING_PROXY_GROUPS_HEADER, SETTING_NO_TOKENS,                 \
        SETTING_TLS_CERT, SETTING_TLS_KEY, SETTING_PUBLIC_URL, SETTING_ALLOWED_HOSTS,              \
        SETTING_MAX_CONNECTIONS, SETTING_IDLE_TIMEOUT
#define ALERT_SETTINGS                                                                             \
    SETTING_ALERTMANAGER, SETTING_WEBHOOK, SETTING_SLACK_WEBHOOK_FILE, SETTING_ALERT_MIN_SHARE,    \
        SETTING_ALERT_DELAY, SETTING_ALERT_INTERVAL, SETTING_ALERT_RESEND
#define CHECK_SETTINGS                                                                             \
    SETTING_BASE, SETTING_MAX_DEGREE, SETTING_MAX_SLOWDOWN, SETTING_ALLOW_NEW, SETTING_POLICY
#define OUTPUT_SETTINGS SETTING_LIMIT, SETTING_JSON
#define RUN_FILTERS                                                                                \
    SETTING_ONLY_TEAM, SETTING_ONLY_USER, SETTING_ONLY_RUN, SETTING_ONLY_JOB,                      \
        SETTING_ONLY_CLUSTER, SETTING_ONLY_COMMIT, SETTING_ONLY_BRANCH, SETTING_ONLY_LABEL,        \
        SETTING_ONLY_HOST, SETTING_ONLY_DRIVER, SETTING_ONLY_GPU_UUID, SETTING_ONLY_GPU_MODEL,     \
        SETTING_ONLY_METHOD
#define LAUNCH_FILTERS RUN_FILTERS, SETTING_SINCE, SETTING_UNTIL

static const struct command commands[] = {
    {
        .name = "serve",
        .summary = "Store batches, and serve their history and regressions over HTTP",
        .details = "Runs until SIGTERM or SIGINT.",
        .settings = SETTINGS(STORE_SETTINGS, SETTING_LISTEN, ACCESS_SETTINGS,
                             SETTING_BASELINE_BRANCHES, ALERT_SETTINGS),
        .examples = EXAMPLES("bankwatch serve --db history.db",
                             "bankwatch serve --listen 0.0.0.0:8632 --ingest-token-file ingest "
                             "--read-token-file read"),
        .entry = serve_command,
    },
    {
        .name = "run",
        .summary = "Run a program under the collector and report its worst kernels",
        .details = "The report goes to standard error. Batches go to the daemon, if there is one.\n"
                   "The exit status is the program's or, if that is 0, the check's.",
        .operand = "PROGRAM",
        .takes_program = true,
        .settings =
            SETTINGS(SETTING_WORKLOAD, SETTING_RUN, SETTING_COMMIT, SETTING_BRANCH, SETTING_METHOD,
                     SETTING_KERNEL, SETTING_SKIP, SETTING_LAUNCHES, SETTING_LINES, SETTING_EXPLAIN,
                     SETTING_SANITIZER, SETTING_SAVE, SETTING_CHECK, CHECK_SETTINGS,
                     SETTING_LIBRARY, OUTPUT_SETTINGS, CLIENT_SETTINGS),
        .examples = EXAMPLES("bankwatch run -- python train.py",
                             "bankwatch run --workload gemm --save gemm.jsonl -- ./gemm 4096",
                             "srun bankwatch run -- python train.py"),
        .entry = run_command,
    },
    {
        .name = "ship",
        .summary = "Deliver the batches in a node's spool to the daemon",
        .details =
            "Runs until SIGTERM or SIGINT. With --once, exits 2 if any batch is left to retry.",
        .settings =
            SETTINGS(SETTING_SPOOL, SETTING_ONCE, SETTING_TRUSTED_USERS, SETTING_ACCOUNTS_DIR,
                     SETTING_USER_CAP_MIB, SETTING_DEDICATED, SETTING_HEARTBEAT,
                     SETTING_KEEP_DELIVERED, SETTING_SHIP_AGAIN_SINCE, CLIENT_SETTINGS),
        .examples =
            EXAMPLES("bankwatch ship --server https://monitor:8632 --token-file ingest.token",
                     "bankwatch ship --once --spool ./batches"),
        .entry = ship_command,
    },
    {
        .name = "sample",
        .summary = "Read the counters for a node's unprivileged jobs",
        .details = "Runs until SIGTERM or SIGINT. It needs CAP_PERFMON, and no network.",
        .settings = SETTINGS(SETTING_SPOOL),
        .examples = EXAMPLES("bankwatch sample --spool /var/spool/bankwatch"),
        .entry = sample_command,
    },
    {
        .name = "top",
        .summary = "List the kernels that lose the most GPU time to conflicts, or take the most",
        .details =
            "LOST is the most that conflicts can have cost, and SHARE is that over the kernel's\n"
            "own time. A DEGREE of 1 is conflict-free.",
        .settings = SETTINGS(SETTING_ONLY_WORKLOAD, SETTING_ONLY_NAME, LAUNCH_FILTERS, SETTING_SORT,
                             OUTPUT_SETTINGS, CLIENT_SETTINGS),
        .examples =
            EXAMPLES("bankwatch top --since 7d", "bankwatch top --run nightly-412 --sort gpu_time",
                     "bankwatch top --workload gpt2 --q attention --json"),
        .entry = top_command,
    },
    {
        .name = "history",
        .summary = "Show one kernel's conflicts and time per launch, run by run",
        .details = "KERNEL is an id from top, or a part of a name. The table has the latest rows.",
        .operand = "KERNEL",
        .settings = SETTINGS(SETTING_ONLY_WORKLOAD, LAUNCH_FILTERS, SETTING_STEP, SETTING_ORDER,
                             OUTPUT_SETTINGS, CLIENT_SETTINGS),
        .examples = EXAMPLES("bankwatch history transpose",
                             "bankwatch history --step 1d --since 30d transpose"),
        .entry = history_command,
    },
    {
        .name = "runs",
        .summary = "List runs, with their GPU time and what conflicts cost them",
        .details = "Newest first. top --run gives a run's kernels and problems.",
        .settings = SETTINGS(SETTING_ONLY_WORKLOAD, SETTING_ONLY_NAME, LAUNCH_FILTERS,
                             OUTPUT_SETTINGS, CLIENT_SETTINGS),
        .examples = EXAMPLES("bankwatch runs --workload gpt2 --since 7d",
                             "bankwatch runs --job 4411 --json"),
        .entry = runs_command,
    },
    {
        .name = "workloads",
        .summary = "List the workloads that lose the most GPU time to conflicts, or take the most",
        .details =
            "LOST is the most that conflicts can have cost, and SHARE is that over the workload's\n"
            "own time.",
        .settings = SETTINGS(SETTING_ONLY_WORKLOAD, SETTING_ONLY_NAME, LAUNCH_FILTERS, SETTING_SORT,
                             OUTPUT_SETTINGS, CLIENT_SETTINGS),
        .examples = EXAMPLES("bankwatch workloads --since 7d",
                             "bankwatch workloads --team vision --sort gpu_time"),
        .entry = workloads_command,
    },
    {
        .name = "gpus",
        .summary = "List GPUs and what they are doing, or find a run's stragglers",
        .details =
            "Each has the host, rank and run of its latest batch that the filters match. With "
            "--run,\n"
            "SLOWDOWN is how much longer it takes than the run's other GPUs for the same kernels.",
        .settings = SETTINGS(SETTING_ONLY_WORKLOAD, LAUNCH_FILTERS, SETTING_ONLY_STATUS,
                             OUTPUT_SETTINGS, CLIENT_SETTINGS),
        .examples =
            EXAMPLES("bankwatch gpus --status unmeasurable", "bankwatch gpus --run nightly-412"),
        .entry = gpus_command,
    },
    {
        .name = "diff",
        .summary = "Show where the time went between two runs, commits or periods",
        .details = "It gives the change in time per unit of work, its parts, and the kernels by "
                   "time added.\n"
                   "Two files from run --save need no daemon.",
        .settings = SETTINGS(SETTING_DIFF_BASE, SETTING_DIFF_HEAD, SETTING_ONLY_WORKLOAD,
                             SETTING_ONLY_TEAM, OUTPUT_SETTINGS, CLIENT_SETTINGS),
        .examples = EXAMPLES("bankwatch diff --base nightly-411 --head nightly-412",
                             "bankwatch diff --workload train --base 14d..7d --head 7d..",
                             "bankwatch diff --base before.jsonl --head after.jsonl"),
        .entry = diff_command,
    },
    {
        .name = "upgrades",
        .summary = "Show what another version of a library or of the driver did to each workload",
        .details =
            "CHANGE is in time per unit of work, between judged runs that followed each other.",
        .settings = SETTINGS(SETTING_ONLY_WORKLOAD, SETTING_ONLY_TEAM, SETTING_SINCE, SETTING_UNTIL,
                             OUTPUT_SETTINGS, CLIENT_SETTINGS),
        .examples = EXAMPLES("bankwatch upgrades --since 30d"),
        .entry = upgrades_command,
    },
    {
        .name = "regressions",
        .summary = "List the kernels that got worse, and in which commit",
        .details = "Exits 1 if an open regression is listed.",
        .settings = SETTINGS(SETTING_ONLY_TEAM, SETTING_ONLY_WORKLOAD, SETTING_ONLY_STATE,
                             SETTING_ONLY_KIND, OUTPUT_SETTINGS, CLIENT_SETTINGS),
        .examples = EXAMPLES("bankwatch regressions --state open",
                             "bankwatch regressions --workload gpt2 --kind conflicts --json"),
        .entry = regressions_command,
    },
    {
        .name = "accept",
        .summary = "Make a regression's level the normal one",
        .details = "REGRESSION is an id from regressions. Its alert ends.",
        .operand = "REGRESSION",
        .settings = SETTINGS(SETTING_REASON, SETTING_UNDO, SETTING_JSON, CLIENT_SETTINGS),
        .examples =
            EXAMPLES("bankwatch accept --token-file admin.token --reason 'larger tiles' REGRESSION",
                     "bankwatch accept --undo REGRESSION"),
        .entry = accept_command,
    },
    {
        .name = "rules",
        .summary = "List thresholds and muting, or set them for a workload or a kernel",
        .details = "A kernel's rule goes before its workload's.",
        .settings =
            SETTINGS(SETTING_RULE_TEAM, SETTING_RULE_WORKLOAD, SETTING_RULE_KERNEL,
                     SETTING_DEGREE_THRESHOLD, SETTING_DURATION_THRESHOLD, SETTING_SHARE_THRESHOLD,
                     SETTING_TIME_THRESHOLD, SETTING_MUTE, SETTING_UNMUTE, SETTING_RESET,
                     SETTING_REASON, SETTING_JSON, CLIENT_SETTINGS),
        .examples =
            EXAMPLES("bankwatch rules", "bankwatch rules --workload gpt2 --degree-threshold 20%",
                     "bankwatch rules --workload scratch --mute"),
        .entry = rules_command,
    },
    {
        .name = "changes",
        .summary = "List who accepted, muted or deleted what, and why",
        .details = "Newest first.",
        .settings = SETTINGS(SETTING_ONLY_TEAM, SETTING_ONLY_WORKLOAD, SETTING_SINCE, SETTING_UNTIL,
                             OUTPUT_SETTINGS, CLIENT_SETTINGS),
        .examples = EXAMPLES("bankwatch changes --team vision --since 30d"),
        .entry = changes_command,
    },
    {
        .name = "report",
        .summary = "Give GPU hours, hours lost and regressions by team or any other group",
        .details = "It compares a period, by default the last 7 days, with the one before.",
        .settings =
            SETTINGS(SETTING_GROUP_BY, SETTING_REPORT_SINCE, SETTING_UNTIL, SETTING_ONLY_WORKLOAD,
                     SETTING_ONLY_NAME, RUN_FILTERS, SETTING_REPORT_LIMIT, SETTING_JSON,
                     SETTING_REPORT_MARKDOWN, CLIENT_SETTINGS),
        .examples = EXAMPLES("bankwatch report --markdown",
                             "bankwatch report --team vision --group-by user --since 30d"),
        .entry = report_command,
    },
    {
        .name = "export",
        .summary = "Print runs, kernels or single launches as CSV or JSON Lines",
        .details = "WHAT is runs, kernels or launches. Rows are printed as they come, however many "
                   "there are.",
        .operand = "WHAT",
        .settings = SETTINGS(SETTING_FORMAT, SETTING_ONLY_WORKLOAD, SETTING_ONLY_NAME,
                             LAUNCH_FILTERS, CLIENT_SETTINGS),
        .examples = EXAMPLES("bankwatch export runs --since 30d > runs.csv",
                             "bankwatch export launches --run nightly-412 --format jsonl"),
        .entry = export_command,
    },
    {
        .name = "alerts",
        .summary = "Show the daemon's receivers of alerts, or send them a test alert",
        .details = "With --test, exits 2 unless every receiver takes it.",
        .settings = SETTINGS(SETTING_TEST, SETTING_ONLY_TEAM, SETTING_JSON, CLIENT_SETTINGS),
        .examples = EXAMPLES("bankwatch alerts", "bankwatch alerts --test"),
        .entry = alerts_command,
    },
    {
        .name = "check",
        .summary = "Compare a run with the baseline, another run or a saved file",
        .details = "Give --run for a run on the daemon, or --head and --base for two saved files.\n"
                   "Exits 1 on a regression, and 2 if there can be no verdict.",
        .settings =
            SETTINGS(SETTING_CHECKED_RUN, SETTING_CHECKED_WORKLOAD, SETTING_ONLY_TEAM, SETTING_HEAD,
                     CHECK_SETTINGS, SETTING_JSON, SETTING_MARKDOWN, CLIENT_SETTINGS),
        .examples = EXAMPLES("bankwatch check --run nightly-412",
                             "bankwatch check --head new.jsonl --base old.jsonl --markdown"),
        .entry = check_command,
    },
    {
        .name = "import",
        .summary = "Read Nsight Compute's reports and CSV files, or saved batches",
        .details =
            "FILE may be - for standard input. A file that is imported twice is stored once.",
        .operand = "FILE",
        .takes_many = true,
        .settings = SETTINGS(SETTING_WORKLOAD, SETTING_RUN, SETTING_COMMIT, SETTING_BRANCH,
                             SETTING_IMPORT_GPU_MODEL, SETTING_IMPORT_TIME, SETTING_DECIMAL_MARK,
                             SETTING_STDOUT, CLIENT_SETTINGS),
        .examples = EXAMPLES("bankwatch import --workload gemm --commit 9fceb02 profile.csv",
                             "bankwatch import report.ncu-rep"),
        .entry = import_command,
    },
    {
        .name = "doctor",
        .summary = "Say whether this machine can measure and, if not, the fix",
        .details =
            "It measures a known kernel on the first visible GPU, and exits 2 if a check fails.",
        .settings = SETTINGS(SETTING_SPOOL, SETTING_LIBRARY, SETTING_SANITIZER, SETTING_JSON,
                             CLIENT_SETTINGS),
        .examples =
            EXAMPLES("bankwatch doctor",
                     "bankwatch doctor --server https://monitor:8632 --token-file ingest.token"),
        .entry = doctor_command,
    },
    {
        .name = "backup",
        .summary = "Fetch a consistent copy of the daemon's live database",
        .details = "Where there are tokens, it needs the admin's. On PostgreSQL, use pg_dump.",
        .operand = "FILE",
        .settings =
            SETTINGS(SETTING_SERVER, SETTING_TOKEN_FILE, SETTING_CA_FILE, SETTING_BACKUP_TIMEOUT),
        .examples = EXAMPLES("bankwatch backup --token-file admin.token copy.db"),
        .entry = backup_command,
    },
    {
        .name = "restore",
        .summary = "Put a backup in the place of a SQLite database",
        .details =
            "Stop the daemon first. FILE is verified, and the old database is kept beside the new.",
        .operand = "FILE",
        .settings = SETTINGS(SETTING_DB),
        .examples = EXAMPLES("bankwatch restore --db /var/lib/bankwatch/bankwatch.db copy.db"),
        .entry = restore_command,
    },
    {
        .name = "salvage",
        .summary = "Rebuild a damaged SQLite database from what can still be read",
        .details = "Stop the daemon first. The damaged file is kept beside the new one.",
        .settings = SETTINGS(SETTING_DB),
        .examples = EXAMPLES("bankwatch salvage --db /var/lib/bankwatch/bankwatch.db"),
        .entry = salvage_command,
    },
    {
        .name = "migrate",
        .summary = "Move a SQLite database into PostgreSQL, with every id kept",
        .details = "Stop the daemon first. FILE may be of any release, and is left as it is.\n"
                   "--db is the new database, which must have no data yet.",
        .operand = "FILE",
        .settings = SETTINGS(SETTING_DB),
        .examples =
            EXAMPLES("bankwatch migrate --db postgresql://bankwatch@db1/bankwatch bankwatch.db"),
        .entry = migrate_command,
    },
    {
        .name = "resend",
        .summary = "Have every shipper send again what it delivered lately",
        .details =
            "For after a restore, or a failover that lost data. Each batch still counts once.\n"
            "Where there are tokens, it needs the admin's.",
        .settings = SETTINGS(SETTING_RESEND_SINCE, SETTING_JSON, CLIENT_SETTINGS),
        .examples = EXAMPLES("bankwatch resend --token-file admin.token --since 6h"),
        .entry = resend_command,
    },
    {
        .name = "delete",
        .summary = "Delete a bad run and all that was measured in it",
        .details = "RUN is its id. Where there are tokens, it needs the admin's.",
        .operand = "RUN",
        .settings = SETTINGS(SETTING_CHECKED_WORKLOAD, SETTING_ONLY_TEAM, SETTING_REASON,
                             SETTING_JSON, CLIENT_SETTINGS),
        .examples = EXAMPLES("bankwatch delete --workload gpt2 nightly-412"),
        .entry = delete_command,
    },
};

static bool check_operands(const struct command *command, const struct settings *settings,
                           struct failure *failure)
{
    int wanted = command->operand ? 1 : 0;
    if (command->operand && settings->operand_count == 0)
        return FAIL(failure, "%s is missing", command->operand);
    if (settings->operand_count > wanted && !command->takes_program && !command->takes_many)
        return FAIL(failure, "unexpected argument \"%s\"", settings->operands[wanted]);
    return true;
}

static int dispatch(const struct command *command, char **arguments)
{
    struct settings settings;
    struct failure failure;
    if (!settings_read(&settings, command->settings, command->takes_program, arguments, &failure) ||
        (!settings.wants_help && !check_operands(command, &settings, &failure))) {
        command_say("%s; see bankwatch %s --help", failure.message, command->name);
        return STATUS_ERROR;
    }
    if (!settings.wants_help)
        return command->entry(&settings);
    struct buffer help = {0};
    help_command(&help, command);
    return command_print(&help, STATUS_OK);
}

int main(int argument_count, char **arguments)
{
    struct buffer output = {0};
    if (argument_count < 2) {
        help_program(&output, commands, COUNT_OF(commands));
        buffer_write_fd(&output, STDERR_FILENO);
        buffer_free(&output);
        return STATUS_ERROR;
    }
    const char *word = arguments[1];
    if (strcmp(word, "--version") == 0) {
        buffer_append_text(&output, "bankwatch " BANKWATCH_VERSION "\n");
        return command_print(&output, STATUS_OK);
    }
    if (strcmp(word, "--man") == 0) {
        help_manual(&output, commands, COUNT_OF(commands));
        return command_print(&output, STATUS_OK);
    }
    bool wants_help =
        strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
    if (wants_help && argument_count == 2) {
        help_program(&output, commands, COUNT_OF(commands));
        return command_print(&output, STATUS_OK);
    }

    const char *name = wants_help ? arguments[2] : word;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return dispatch(&commands[i], wants_help ? (char *[]){"--help", NULL} : arguments + 2);
    command_say("there is no command \"%s\"; see bankwatch --help", name);
    return STATUS_ERROR;
}
