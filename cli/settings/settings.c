#include "settings.h"

#include <ctype.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "spool_writer.h"
#include "text.h"
#include "times.h"

#define HELP_INDENT_COLUMNS 30

enum value_kind {
    VALUE_TEXT,
    VALUE_SWITCH,
    VALUE_COUNT,
    VALUE_MEBIBYTES,
    VALUE_DURATION,
    VALUE_DEGREE,
    VALUE_PERCENT,
    VALUE_THRESHOLD, /* a percentage that cannot be 0 */
    VALUE_REPEATED,
};

/* Two rows may share a name where no command takes both. They then share a variable too, unless one
 * `is_flag_only`. It must be wherever the variable means something else to a job, as jobs and
 * commands often run in one environment. */
static const struct {
    const char *name;
    const char *placeholder;
    const char *help;
    const char *fallback;
    const char *parameter;
    enum value_kind kind;
    bool is_flag_only;
} table[SETTING_COUNT] = {
    [SETTING_DB] = {"db", "FILE", "The SQLite database", .fallback = "bankwatch.db"},
    [SETTING_KEEP_LAUNCHES] = {"keep-launches", "DURATION", "How long single launches are kept",
                               .fallback = "7d", .kind = VALUE_DURATION},
    [SETTING_LAUNCH_CAP_MIB] = {"launch-cap-mib", "N", "How many MiB single launches may fill",
                                .fallback = "16384", .kind = VALUE_MEBIBYTES},
    [SETTING_KEEP_HISTORY] = {"keep-history", "DURATION",
                              "How long runs and their figures are kept", .fallback = "400d",
                              .kind = VALUE_DURATION},
    [SETTING_RUN_QUOTA] = {"run-quota", "N", "How many single launches one run may hold",
                           .fallback = "10000000", .kind = VALUE_COUNT},
    [SETTING_SILENT_AFTER] = {"silent-after", "DURATION",
                              "When a host that sends nothing is silent", .fallback = "5m",
                              .kind = VALUE_DURATION},
    [SETTING_LISTEN] = {"listen", "HOST:PORT", "Where to listen", .fallback = "127.0.0.1:8632"},
    [SETTING_INGEST_TOKEN_FILE] = {"ingest-token-file", "FILE",
                                   .help = "Tokens that may send batches, one a line"},
    [SETTING_READ_TOKEN_FILE] = {"read-token-file", "FILE", .help = "Tokens that may read"},
    [SETTING_ADMIN_TOKEN_FILE] = {"admin-token-file", "FILE",
                                  .help = "Tokens that may change what is stored"},
    [SETTING_NO_TOKENS] = {"no-tokens", .help = "Let anyone in, even beyond loopback",
                           .kind = VALUE_SWITCH},
    [SETTING_TLS_CERT] = {"tls-cert", "FILE", .help = "Serve HTTPS with this PEM chain"},
    [SETTING_TLS_KEY] = {"tls-key", "FILE", .help = "The certificate's private key"},
    [SETTING_PUBLIC_URL] = {"public-url", "URL", .help = "Where browsers reach the daemon"},
    [SETTING_ALLOWED_HOSTS] = {"allowed-hosts", "NAMES",
                               .help = "Further names that the daemon goes by, with commas"},
    [SETTING_MAX_CONNECTIONS] = {"max-connections", "N", "How many connections at once",
                                 .fallback = "900", .kind = VALUE_COUNT},
    [SETTING_IDLE_TIMEOUT] = {"idle-timeout", "DURATION", "How long to wait for a request",
                              .fallback = "30s", .kind = VALUE_DURATION},
    [SETTING_BASELINE_BRANCHES] = {"baseline-branches", "NAMES", "The baseline's branches",
                                   .fallback = "main,master"},
    [SETTING_ALERTMANAGER] = {"alertmanager", "URL",
                              "Send alerts to this Alertmanager; may be repeated",
                              .kind = VALUE_REPEATED},
    [SETTING_WEBHOOK] = {"webhook", "URL", "Post alerts here as JSON; may be repeated",
                         .kind = VALUE_REPEATED},
    [SETTING_SLACK_WEBHOOK_FILE] = {"slack-webhook-file", "FILE",
                                    "A file with the URL of a Slack webhook; may be repeated",
                                    .kind = VALUE_REPEATED},
    [SETTING_ALERT_MIN_SHARE] = {"alert-min-share", "PERCENT",
                                 "The least GPU time at stake for an alert", .fallback = "0.1%",
                                 .kind = VALUE_PERCENT},
    [SETTING_ALERT_DELAY] = {"alert-delay", "DURATION",
                             "How long an alert waits for others of its cause", .fallback = "3s",
                             .kind = VALUE_DURATION},
    [SETTING_ALERT_INTERVAL] = {"alert-interval", "DURATION",
                                "The least time between messages on one cause", .fallback = "1h",
                                .kind = VALUE_DURATION},
    [SETTING_ALERT_RESEND] = {"alert-resend", "DURATION",
                              "How often Alertmanager hears of open alerts", .fallback = "1m",
                              .kind = VALUE_DURATION},
    [SETTING_SERVER] = {"server", "URL", "The daemon", .fallback = "http://127.0.0.1:8632"},
    [SETTING_TOKEN_FILE] = {"token-file", "FILE", .help = "A file with the token for the daemon"},
    [SETTING_CA_FILE] = {"ca-file", "FILE",
                         .help = "PEM certificates to trust instead of the system's"},
    [SETTING_TIMEOUT] = {"timeout", "DURATION", "How long one request may take", .fallback = "30s",
                         .kind = VALUE_DURATION},
    [SETTING_SPOOL] = {"spool", "DIR", "Where jobs leave their batches",
                       .fallback = SPOOL_DEFAULT_DIRECTORY},
    [SETTING_ONCE] = {"once", .help = "Go through the spool once and exit", .kind = VALUE_SWITCH},
    [SETTING_TRUSTED_USERS] = {"trusted-users", "USERS",
                               .help = "Who, besides root, may write batches for other users"},
    [SETTING_USER_CAP_MIB] = {"user-cap-mib", "N",
                              "Set how many MiB of the spool one user may fill",
                              .kind = VALUE_MEBIBYTES},
    [SETTING_DEDICATED] = {"dedicated", .help = "Remove what does not belong in a spool",
                           .kind = VALUE_SWITCH},
    [SETTING_HEARTBEAT] = {"heartbeat", "DURATION", "How often to report to the daemon",
                           .fallback = "1m", .kind = VALUE_DURATION},
    [SETTING_WORKLOAD] = {"workload", "NAME",
                          .help = "What is being run; by default, from the job or the program"},
    [SETTING_RUN] = {"run", "ID", .help = "The run's id; by default a new one"},
    [SETTING_METHOD] = {"method", "METHOD", "auto, exact or sampled", .fallback = "auto"},
    [SETTING_COMMIT] = {"commit", "COMMIT", .help = "The commit that the program was built from"},
    [SETTING_BRANCH] = {"branch", "BRANCH", .help = "The branch of that commit"},
    [SETTING_SAVE] = {"save", "FILE", .help = "Also write the batches to this file"},
    [SETTING_LIBRARY] = {"library", "FILE",
                         .help = "libbankwatch.so; by default the one installed with this program"},
    [SETTING_CHECK] = {"check", .help = "Compare the run with its base, and exit 1 if it regressed",
                       .kind = VALUE_SWITCH},
    [SETTING_CHECKED_RUN] = {"run", "ID", .help = "The run to judge, on the daemon"},
    [SETTING_CHECKED_WORKLOAD] = {"workload", "NAME",
                                  .help = "Its workload, if several have a run of that id"},
    [SETTING_HEAD] = {"head", "FILE", .help = "The saved run to judge, with no daemon"},
    [SETTING_BASE] = {"base", "FILE|ID",
                      .help = "A saved run or a run's id, instead of the baseline"},
    [SETTING_MAX_DEGREE] = {"max-degree", "N", "Also fail if a kernel's degree is above this",
                            .kind = VALUE_DEGREE},
    [SETTING_MAX_SLOWDOWN] = {"max-slowdown", "PERCENT",
                              "Also fail if a kernel is this much slower", .kind = VALUE_THRESHOLD},
    [SETTING_MARKDOWN] = {"markdown", .help = "Print Markdown for a pull request",
                          .kind = VALUE_SWITCH},
    [SETTING_RULE_WORKLOAD] = {"workload", "NAME", "The workload that the rule is for",
                               .is_flag_only = true},
    [SETTING_RULE_KERNEL] = {"kernel", "ID", "The kernel, by its id from top --json",
                             .is_flag_only = true},
    [SETTING_DEGREE_THRESHOLD] = {"degree-threshold", "PERCENT",
                                  "The least rise in degree that counts", .kind = VALUE_THRESHOLD},
    [SETTING_DURATION_THRESHOLD] = {"duration-threshold", "PERCENT",
                                    "The least rise in time per launch that counts",
                                    .kind = VALUE_THRESHOLD},
    [SETTING_SHARE_THRESHOLD] = {"share-threshold", "PERCENT",
                                 "The least rise in a workload's lost share, in points",
                                 .kind = VALUE_THRESHOLD},
    [SETTING_MUTE] = {"mute", .help = "List its regressions, but neither alert nor fail a check",
                      .kind = VALUE_SWITCH},
    [SETTING_UNMUTE] = {"unmute", .help = "Undo that, also for one kernel of a muted workload",
                        .kind = VALUE_SWITCH},
    [SETTING_RESET] = {"reset", .help = "Forget all else that the rule sets", .kind = VALUE_SWITCH},
    [SETTING_TEST] = {"test", .help = "Send a test alert, and wait for the receivers",
                      .kind = VALUE_SWITCH},
    [SETTING_JSON] = {"json", .help = "Print JSON instead of a table", .kind = VALUE_SWITCH},
    [SETTING_LIMIT] = {"limit", "N", "At most this many rows", .fallback = "20",
                       .kind = VALUE_COUNT},
    [SETTING_ONLY_WORKLOAD] = {"workload", "NAME", "Only this workload", .parameter = "workload"},
    [SETTING_ONLY_NAME] = {"q", "TEXT", "Only kernels with this in their name, in any case",
                           .parameter = "q"},
    [SETTING_ONLY_RUN] = {"run", "ID", "Only this run", .parameter = "run"},
    [SETTING_ONLY_JOB] = {"job", "JOB", "Only this job", .parameter = "job"},
    [SETTING_ONLY_USER] = {"user", "USER", "Only this user's runs", .parameter = "user"},
    [SETTING_ONLY_GPU_MODEL] = {"gpu-model", "MODEL", "Only this GPU model",
                                .parameter = "gpu_model"},
    [SETTING_ONLY_METHOD] = {"method", "METHOD", "Only sampled, exact or imported launches",
                             .parameter = "method", .is_flag_only = true},
    [SETTING_ONLY_STATE] = {"state", "STATE", "Only open, resolved, accepted or withdrawn ones",
                            .parameter = "state"},
    [SETTING_ONLY_KIND] = {"kind", "KIND", "Only this kind, such as conflicts",
                           .parameter = "kind"},
    [SETTING_SINCE] = {"since", "TIME", "From this time or date on, or for an age such as 7d",
                       .parameter = "since"},
    [SETTING_UNTIL] = {"until", "TIME", "Before this time, date or age", .parameter = "until"},
    [SETTING_STEP] = {"step", "DURATION", "A row per interval, such as 1h, instead of per run",
                      .parameter = "step"},
    [SETTING_ORDER] = {"order", "ORDER", "asc starts at the oldest row, desc at the newest",
                       .parameter = "order"},
    [SETTING_IMPORT_GPU_MODEL] = {"gpu-model", "MODEL", .help = "The GPU, where a file names none"},
    [SETTING_DECIMAL_MARK] = {"decimal-mark", "MARK",
                              .help = "point or comma, where a file's numbers leave it open"},
    [SETTING_IMPORT_TIME] = {"time", "TIME",
                             .help = "When the launches ran; by default the file's time"},
    [SETTING_STDOUT] = {"stdout", .help = "Print the batches instead of sending them",
                        .kind = VALUE_SWITCH},
    [SETTING_KERNEL] = {"kernel", "REGEX", .help = "Measure only kernels whose name matches"},
    [SETTING_SKIP] = {"skip", "N", .help = "Leave out the first N of those launches"},
    [SETTING_LAUNCHES] = {"launches", "N", .help = "How many launches to measure one by one",
                          .kind = VALUE_COUNT},
    [SETTING_LINES] = {"lines", .help = "Find the source lines that conflict",
                       .kind = VALUE_SWITCH},
};

static const struct {
    const char *word;
    bool is_on;
} switch_words[] = {
    {"1", true},  {"true", true},   {"yes", true}, {"on", true},
    {"0", false}, {"false", false}, {"no", false}, {"off", false},
};

bool setting_parse_switch(const char *text, bool *is_on)
{
    for (size_t i = 0; i < COUNT_OF(switch_words); i++) {
        if (strcasecmp(text, switch_words[i].word) == 0) {
            *is_on = switch_words[i].is_on;
            return true;
        }
    }
    return false;
}

/* NAN unless `text` is a plain number and, if `is_percent`, a percent sign. */
static double parse_number(const char *text, bool is_percent)
{
    char *end;
    double number = strtod(text, &end);
    bool is_plain = end > text && end == text + strspn(text, "0123456789.") && isfinite(number);
    if (!is_plain || strcmp(end + strspn(end, " "), is_percent ? "%" : "") != 0)
        return NAN;
    return is_percent ? number / 100 : number;
}

/* "16384", "16,384", "512 MiB" or "1.5G". 0 for anything else, such as GB, which has two meanings,
 * and "1,024G", whose comma has. */
static int64_t parse_mebibytes(const char *text)
{
    static const char prefixes[] = "MGT";
    char digits[20];
    size_t length = 0;
    for (text += strspn(text, " "); isdigit((unsigned char)*text) || *text == '.'; text++) {
        if (length == sizeof digits - 1)
            return 0;
        digits[length++] = *text;
        bool is_grouped = text[1] == ',' && strspn(text + 2, "0123456789") == 3;
        text += is_grouped && digits[0] != '0' && !strpbrk(text, "GgTt.");
    }
    digits[length] = '\0';
    text += strspn(text, " ");
    const char *prefix = *text ? strchr(prefixes, toupper((unsigned char)*text)) : NULL;
    if (prefix)
        text += strncasecmp(text + 1, "iB", 2) == 0 ? 3 : text[1] == 'i' ? 2 : 1;
    int doublings = prefix ? 10 * (int)(prefix - prefixes) : 0;
    double mebibytes = ldexp(parse_number(digits, false), doublings);
    bool is_clear = !text[strspn(text, " ")] && (doublings > 0 || !strchr(digits, '.'));
    return is_clear && mebibytes < 0x1p63 ? (int64_t)mebibytes : 0;
}

/* What the value should have been, or NULL if it is fine. */
static const char *expectation(enum setting setting, const char *value)
{
    bool is_on;
    int64_t number;
    switch (table[setting].kind) {
    case VALUE_SWITCH:
        return setting_parse_switch(value, &is_on) ? NULL : "1 or 0";
    case VALUE_COUNT:
        return text_parse_count(value, &number) && number > 0 ? NULL : "a whole number above 0";
    case VALUE_MEBIBYTES:
        return parse_mebibytes(value) > 0 ? NULL : "a size such as 1024, 512MiB or 1.5GiB";
    case VALUE_DURATION:
        return time_parse_duration(value, &number) && number > 0 ? NULL : "a duration such as 30s";
    case VALUE_DEGREE:
        return parse_number(value, false) >= 1 ? NULL : "a number from 1 up, such as 1.5";
    case VALUE_PERCENT:
        return parse_number(value, true) <= 1 ? NULL : "a percentage up to 100%, such as 0.5%";
    case VALUE_THRESHOLD:
        return parse_number(value, true) >= 0.001 ? NULL : "a percentage from 0.1% up, such as 5%";
    default:
        return NULL;
    }
}

/* getopt_long gives a setting as itself plus this, which is above any letter. */
#define FIRST_OPTION 256

/* `word` is the flag as it was typed, and `option` what getopt_long made of it. */
static bool take_flag(struct settings *settings, const char *word, int option,
                      struct failure *failure)
{
    int number = (option == ':' ? optopt : option) - FIRST_OPTION;
    size_t length = strcspn(word, "=");
    /* An abbreviation would change its meaning as flags are added. */
    if (number < 0 || length != strlen("--") + strlen(table[number].name))
        return FAIL(failure, "there is no flag %.*s", (int)length, word);
    enum setting setting = number;
    const char *value = table[setting].kind == VALUE_SWITCH ? "1" : "";
    if (optarg && (word[length] == '=' || !text_starts_with(optarg, "--")))
        value = optarg;

    if (!*value)
        return FAIL(failure, "--%s needs a value", table[setting].name);
    const char *expected = expectation(setting, value);
    if (expected)
        return FAIL(failure, "--%s must be %s, not \"%s\"", table[setting].name, expected, value);
    if (table[setting].kind == VALUE_REPEATED && settings->given[setting]) {
        if (settings->repeat_count == SETTINGS_MAX_REPEATS)
            return FAIL(failure, "--%s is given too often", table[setting].name);
        settings->repeats[settings->repeat_count].setting = setting;
        settings->repeats[settings->repeat_count++].value = settings->given[setting];
    }
    settings->given[setting] = value;
    return true;
}

static bool read_variable(struct settings *settings, enum setting setting, struct failure *failure)
{
    char variable[SETTING_VARIABLE_BYTES];
    const char *value = setting_variable(setting, variable) ? getenv(variable) : NULL;
    if (!value || !*value)
        return true;
    const char *expected = expectation(setting, value);
    if (expected)
        return FAIL(failure, "%s must be %s, not \"%s\"", variable, expected, value);
    settings->given[setting] = value;
    return true;
}

/* `words` start with a name for the program. */
static bool read_flags(struct settings *settings, const enum setting *accepted,
                       bool operand_ends_flags, int count, char **words, struct failure *failure)
{
    struct option options[SETTING_COUNT + 1] = {{"help", no_argument, NULL, 'h'}};
    for (size_t i = 0; accepted[i] != SETTING_END; i++) {
        bool is_switch = table[accepted[i]].kind == VALUE_SWITCH;
        options[i + 1] = (struct option){table[accepted[i]].name,
                                         is_switch ? optional_argument : required_argument, NULL,
                                         FIRST_OPTION + (int)accepted[i]};
    }
    const char *letters = operand_ends_flags ? "+:h" : "-:h";
    optind = 0;
    for (int at = 1, option; (option = getopt_long(count, words, letters, options, NULL)) != -1;
         at = optind) {
        if (option == 'h' && (strcmp(words[at], "-h") == 0 || strcmp(words[at], "--help") == 0))
            return settings->wants_help = true;
        if (option == 1)
            settings->operands[settings->operand_count++] = optarg;
        else if (!take_flag(settings, words[at], option, failure))
            return false;
    }
    while (optind < count)
        settings->operands[settings->operand_count++] = words[optind++];
    settings->operands[settings->operand_count] = NULL;
    return true;
}

bool settings_read(struct settings *settings, const enum setting *accepted, bool operand_ends_flags,
                   char **arguments, struct failure *failure)
{
    *settings = (struct settings){.operands = arguments};
    size_t count = 0;
    while (arguments[count])
        count++;
    char **words = calloc(count + 2, sizeof *words);
    if (!words)
        return FAIL(failure, "out of memory");
    words[0] = "bankwatch";
    memcpy(words + 1, arguments, count * sizeof *words);
    bool is_read =
        read_flags(settings, accepted, operand_ends_flags, (int)count + 1, words, failure);
    free(words);
    if (!is_read || settings->wants_help)
        return is_read;

    for (; *accepted != SETTING_END; accepted++)
        if (!settings->given[*accepted] && !read_variable(settings, *accepted, failure))
            return false;
    return true;
}

const char *settings_text(const struct settings *settings, enum setting setting)
{
    return settings->given[setting] ? settings->given[setting] : table[setting].fallback;
}

bool settings_is_on(const struct settings *settings, enum setting setting)
{
    const char *text = settings_text(settings, setting);
    bool is_on = false;
    return text && setting_parse_switch(text, &is_on) && is_on;
}

int64_t settings_count(const struct settings *settings, enum setting setting)
{
    const char *text = settings_text(settings, setting);
    int64_t count = 0;
    if (text && table[setting].kind == VALUE_MEBIBYTES)
        return parse_mebibytes(text);
    return text && text_parse_count(text, &count) ? count : 0;
}

int64_t settings_duration_ns(const struct settings *settings, enum setting setting)
{
    const char *text = settings_text(settings, setting);
    int64_t duration_ns = 0;
    return text && time_parse_duration(text, &duration_ns) ? duration_ns : 0;
}

double settings_number(const struct settings *settings, enum setting setting)
{
    const char *text = settings_text(settings, setting);
    return text ? parse_number(text, table[setting].kind != VALUE_DEGREE) : 0;
}

const char *setting_name(enum setting setting)
{
    return table[setting].name;
}

const char *setting_parameter(enum setting setting)
{
    return table[setting].parameter;
}

bool setting_variable(enum setting setting, char variable[SETTING_VARIABLE_BYTES])
{
    snprintf(variable, SETTING_VARIABLE_BYTES, "BANKWATCH_%s", table[setting].name);
    for (char *letter = variable; *letter; letter++)
        *letter = (char)(*letter == '-' ? '_' : toupper((unsigned char)*letter));
    return !table[setting].is_flag_only;
}

void setting_describe(struct buffer *help, enum setting setting)
{
    const char *placeholder = table[setting].placeholder;
    char flag[64];
    snprintf(flag, sizeof flag, "--%s %s", table[setting].name, placeholder ? placeholder : "");
    buffer_format(help, "  %-*s%s", HELP_INDENT_COLUMNS, flag, table[setting].help);
    if (table[setting].fallback)
        buffer_format(help, " (default %s)", table[setting].fallback);
    buffer_append_text(help, table[setting].is_flag_only ? " (no variable)\n" : "\n");
}
