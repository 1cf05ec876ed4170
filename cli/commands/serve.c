/* bankwatch serve: the daemon. The server's threads do the work, and this one waits for a signal.
 */
#include <signal.h>
#include <stdio.h>

#include "command.h"
#include "progress.h"
#include "times.h"
#include "web_server.h"

#define MAX_ALERT_WAIT_NS (7 * DAY_NS)
#define MIN_HISTORY_NS (30 * DAY_NS)
#define MEBIBYTE (INT64_C(1024) * 1024)

static void log_message(const char *message)
{
    command_say("%s", message);
}

/* Threads inherit the mask, so this comes before any is started. */
static sigset_t hold_stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    /* A client that hangs up, or a limit on file size, fails one write and not the daemon. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return signals;
}

static struct web_options web_options_of(const struct settings *settings, struct teams *teams)
{
    return (struct web_options){
        .listen = settings_text(settings, SETTING_LISTEN),
        .access.token_files[RIGHT_INGEST] = settings_text(settings, SETTING_INGEST_TOKEN_FILE),
        .access.token_files[RIGHT_READ] = settings_text(settings, SETTING_READ_TOKEN_FILE),
        .access.token_files[RIGHT_TRIAGE] = settings_text(settings, SETTING_TRIAGE_TOKEN_FILE),
        .access.token_files[RIGHT_ADMIN] = settings_text(settings, SETTING_ADMIN_TOKEN_FILE),
        .access.proxy_secret_file = settings_text(settings, SETTING_PROXY_SECRET_FILE),
        .access.teams = teams,
        .access.log = log_message,
        .user_header = settings_text(settings, SETTING_PROXY_USER_HEADER),
        .groups_header = settings_text(settings, SETTING_PROXY_GROUPS_HEADER),
        .access.allows_no_tokens = settings_is_on(settings, SETTING_NO_TOKENS),
        .access.public_url = settings_text(settings, SETTING_PUBLIC_URL),
        .access.allowed_hosts = settings_text(settings, SETTING_ALLOWED_HOSTS),
        .tls_certificate_file = settings_text(settings, SETTING_TLS_CERT),
        .tls_key_file = settings_text(settings, SETTING_TLS_KEY),
        .max_connections = settings_count(settings, SETTING_MAX_CONNECTIONS),
        .idle_ns = settings_duration_ns(settings, SETTING_IDLE_TIMEOUT),
        .log = log_message,
    };
}

static bool add_receivers(struct notifier *notifier, const struct settings *settings,
                          struct failure *failure)
{
    static const enum setting flags[] = {[RECEIVER_ALERTMANAGER] = SETTING_ALERTMANAGER,
                                         [RECEIVER_WEBHOOK] = SETTING_WEBHOOK,
                                         [RECEIVER_SLACK] = SETTING_SLACK_WEBHOOK_FILE};
    for (enum receiver_kind kind = 0; kind < COUNT_OF(flags); kind++) {
        for (size_t i = 0; i < settings->repeat_count; i++)
            if (settings->repeats[i].setting == flags[kind] &&
                !notifier_add(notifier, kind, settings->repeats[i].value, failure))
                return false;
        const char *last = settings->given[flags[kind]];
        if (last && !notifier_add(notifier, kind, last, failure))
            return false;
    }
    return true;
}

static bool read_alert_options(struct alert_options *options, const struct settings *settings,
                               struct failure *failure)
{
    *options = (struct alert_options){
        .public_url = settings_text(settings, SETTING_PUBLIC_URL),
        .delay_ns = settings_duration_ns(settings, SETTING_ALERT_DELAY),
        .interval_ns = settings_duration_ns(settings, SETTING_ALERT_INTERVAL),
        .resend_ns = settings_duration_ns(settings, SETTING_ALERT_RESEND),
        .min_share = settings_number(settings, SETTING_ALERT_MIN_SHARE),
        .log = log_message,
    };
    return (options->delay_ns <= MAX_ALERT_WAIT_NS && options->interval_ns <= MAX_ALERT_WAIT_NS &&
            options->resend_ns <= MAX_ALERT_WAIT_NS) ||
           FAIL(failure, "--alert-delay, --alert-interval and --alert-resend must be at most 7d");
}

static int64_t cap_bytes(const struct settings *settings, enum setting setting)
{
    int64_t cap_mib = settings_count(settings, setting);
    return cap_mib > 0 && cap_mib < INT64_MAX / MEBIBYTE ? cap_mib * MEBIBYTE : INT64_MAX;
}

static bool read_store_options(struct store_options *options, const struct settings *settings,
                               struct failure *failure)
{
    *options = store_unlimited;
    options->launch_life_ns = settings_duration_ns(settings, SETTING_KEEP_LAUNCHES);
    options->launch_cap_bytes = cap_bytes(settings, SETTING_LAUNCH_CAP_MIB);
    options->database_cap_bytes = cap_bytes(settings, SETTING_DB_CAP_MIB);
    options->history_life_ns = settings_duration_ns(settings, SETTING_KEEP_HISTORY);
    options->run_quota = settings_count(settings, SETTING_RUN_QUOTA);
    options->silence_ns = settings_duration_ns(settings, SETTING_SILENT_AFTER);
    if (options->launch_life_ns < HOUR_NS)
        return FAIL(failure, "--keep-launches must be at least 1h; m is minutes, and a month 30d");
    return options->history_life_ns >= MIN_HISTORY_NS ||
           FAIL(failure, "--keep-history must be at least 30d, the time for which a batch that is "
                         "sent again is known");
}

static bool report_upgrade(int percent)
{
    sigset_t pending;
    sigpending(&pending);
    return progress_report("upgrading the database", "upgraded the database", percent,
                           sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM));
}

/* Whatever can be refused comes before the database is touched. */
static bool start(struct daemon *daemon, struct web_server **server,
                  const struct settings *settings, struct failure *failure)
{
    struct web_options web_options = web_options_of(settings, &daemon->teams);
    struct alert_options alert_options;
    if (!read_store_options(&daemon->options, settings, failure) ||
        !read_alert_options(&alert_options, settings, failure) ||
        !teams_open(&daemon->teams, settings_text(settings, SETTING_TEAMS_FILE), log_message,
                    failure) ||
        !add_receivers(&daemon->notifier, settings, failure))
        return false;
    *server = web_server_create(&web_options, failure);
    if (!*server ||
        !daemon_open(daemon, settings_text(settings, SETTING_DB), report_upgrade, failure))
        return false;
    if (!alert_options.public_url)
        alert_options.public_url = web_server_url(*server);
    return daemon_start(daemon, settings_text(settings, SETTING_BASELINE_BRANCHES), alert_options,
                        failure) &&
           web_server_start(*server, daemon, failure);
}

int serve_command(const struct settings *settings)
{
    sigset_t stop_signals = hold_stop_signals();
    struct failure failure;
    struct daemon daemon = {0};
    struct web_server *server = NULL;
    bool has_started = start(&daemon, &server, settings, &failure);
    if (has_started) {
        fprintf(stderr, "listening on %s\n", web_server_url(server));
        int received;
        sigwait(&stop_signals, &received);
    }
    web_server_destroy(server);
    daemon_close(&daemon);
    return has_started ? STATUS_OK : command_fail(&failure);
}
