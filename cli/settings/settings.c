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
    VALUE_DURATION_OR_0,
    VALUE_DEGREE,
    VALUE_PERCENT,
    VALUE_THRESHOLD, /* a percentage that cannot be 0 */
    VALUE_REPEATED,
};

static const struct {
    const char *name;
    const char *placeholder;
    const char *help;
    const char *fallback;  /* the default, as it would be typed */
    const char *parameter; /* of the API, for a filter */
    enum value_kind kind;
    bool is_flag_only; /* it has no variable */
} table[SETTING_COUNT] = {
#define SETTING(id, ...) [SETTING_##id] = {.name = __VA_ARGS__},
#include "settings.def"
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

/* Reads "16384", "16,384", "512 MiB" or "1.5G". Returns 0 for anything else, and for what is
 * ambiguous: GB may be 10^9 or 2^30 bytes, and the comma of "1,024G" may be a decimal mark. */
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
    case VALUE_DURATION_OR_0:
        return strcmp(value, "0") == 0 || time_parse_duration(value, &number)
                   ? NULL
                   : "a duration such as 6h, or 0";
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

/* getopt_long returns a setting's number plus this, so that it cannot be mistaken for a letter. */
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
