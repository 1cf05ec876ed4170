#include "times.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "buffer.h"

#define TYPED_BYTES 96
#define DIGITS "0123456789"
#define TWO "[0-9][0-9]"

static int64_t read_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

int64_t time_now_ns(void)
{
    return read_clock_ns(CLOCK_REALTIME);
}

int64_t time_monotonic_ns(void)
{
    return read_clock_ns(CLOCK_MONOTONIC);
}

void time_format(int64_t time_ns, char text[TIME_TEXT_BYTES])
{
    if (time_ns < 0)
        time_ns = 0;
    time_t seconds = time_ns / SECOND_NS;
    struct tm parts;
    size_t length =
        strftime(text, TIME_TEXT_BYTES, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    int64_t fraction = time_ns % SECOND_NS;
    int decimals = 9;
    for (; decimals > 0 && fraction % 1000 == 0; decimals -= 3)
        fraction /= 1000;
    if (decimals > 0)
        snprintf(text + length, TIME_TEXT_BYTES - length, ".%0*" PRId64 "Z", decimals, fraction);
    else
        snprintf(text + length, TIME_TEXT_BYTES - length, "Z");
}

/* Copies text without the space around it, such as the CR that a file from Windows leaves. No-break
 * spaces become plain ones. False if it is too long for a time. */
static bool tidy(const char *text, char copy[TYPED_BYTES])
{
    size_t length = 0;
    for (; *text && length < TYPED_BYTES - 1; text++) {
        bool is_no_break = strncmp(text, "\u00a0", 2) == 0;
        text += is_no_break;
        if (!is_no_break && !strchr(" \t\r\n", *text))
            copy[length++] = *text;
        else if (length > 0 && copy[length - 1] != ' ')
            copy[length++] = ' ';
    }
    copy[length - (length > 0 && copy[length - 1] == ' ')] = '\0';
    return !*text;
}

/* The take_ functions move `*text` past what they read. This one takes a word in any case. */
static bool take(const char **text, const char *word)
{
    bool is_there = strncasecmp(*text, word, strlen(word)) == 0;
    *text += is_there ? strlen(word) : 0;
    return is_there;
}

/* An optional ".25", as billionths. strtod would round, and would follow a job's locale. */
static int64_t take_fraction(const char **text, const char *marks)
{
    int64_t billionths = 0, place = SECOND_NS;
    if (**text && strchr(marks, **text) && isdigit((unsigned char)(*text)[1]))
        while (isdigit((unsigned char)*++*text))
            billionths += (place /= 10) * (**text - '0');
    return billionths;
}

static bool take_decimal(const char **text, int64_t *whole, int64_t *billionths)
{
    size_t digits = strspn(*text, DIGITS);
    *whole = strtoll(*text, NULL, 10);
    *text += digits;
    *billionths = take_fraction(text, ".");
    return digits > 0 && *whole < INT64_MAX;
}

static bool scale(int64_t whole, int64_t billionths, int64_t unit_ns, int64_t *result_ns)
{
    int64_t fraction_ns =
        unit_ns >= SECOND_NS ? unit_ns / SECOND_NS * billionths : unit_ns * billionths / SECOND_NS;
    return !__builtin_mul_overflow(whole, unit_ns, result_ns) &&
           !__builtin_add_overflow(*result_ns, fraction_ns, result_ns);
}

static bool take_format(const char **text, const char *format, struct tm *parts)
{
    const char *rest = strptime(*text, format, parts);
    *text = rest ? rest : *text;
    return rest;
}

/* No zone means UTC. A space before an offset is read as a plus sign, since that is what a URL's
 * query turns a plus sign into. */
static bool parse_zone(const char *text, struct tm *parts)
{
    char offset[TYPED_BYTES];
    bool has_space = take(&text, " ");
    snprintf(offset, sizeof offset, "%s%s", has_space && isdigit((unsigned char)*text) ? "+" : "",
             text);
    if (!*text)
        return true;
    if (take(&text, "Z") || take(&text, "UTC") || take(&text, "GMT"))
        return !*text;
    const char *rest = strptime(offset, "%z", parts);
    return rest && !*rest && labs(parts->tm_gmtoff) < 24 * 3600;
}

static bool parse_calendar(const char *text, int64_t *time_ns)
{
    struct tm date = {0}, clock = {0};
    int64_t billionths = 0;
    if (!take_format(&text, "%Y-%m-%d", &date) && !take_format(&text, "%Y/%m/%d", &date))
        return false;
    if (take(&text, "T") || take(&text, " ")) {
        if (take_format(&text, "%H:%M:%S", &clock))
            billionths = take_fraction(&text, ".,");
        else if (!take_format(&text, "%H:%M", &clock))
            return false;
        if (!parse_zone(text, &clock))
            return false;
    } else if (*text) {
        return false;
    }
    int day = date.tm_mday; /* timegm turns February 30 into a day of March */
    int64_t seconds =
        timegm(&date) + clock.tm_hour * 3600 + clock.tm_min * 60 + clock.tm_sec - clock.tm_gmtoff;
    return date.tm_mday == day && seconds >= 0 && scale(seconds, billionths, SECOND_NS, time_ns);
}

bool time_parse_rfc3339(const char *text, int64_t *time_ns)
{
    const char *form =
        "*-" TWO "-" TWO "[Tt ]" TWO ":" TWO ":" TWO "?(.+([0-9]))@([Zz]|[+-]" TWO ":" TWO ")";
    return strlen(text) < TYPED_BYTES && fnmatch(form, text, FNM_EXTMATCH) == 0 &&
           parse_calendar(text, time_ns);
}

/* The unit in nanoseconds, or 0 if there is none. A lone M is refused, as it could mean months. */
static int64_t take_unit(const char **text)
{
    static const struct {
        const char *names;
        int64_t ns;
    } units[] = {
        {" ns ", 1},
        {" us \u00b5s \u03bcs ", MICROSECOND_NS},
        {" ms msec ", MILLISECOND_NS},
        {" s sec secs second seconds ", SECOND_NS},
        {" m min mins minute minutes ", MINUTE_NS},
        {" h hr hrs hour hours ", HOUR_NS},
        {" d day days ", DAY_NS},
        {" w week weeks ", 7 * DAY_NS},
        {" y year years ", 365 * DAY_NS},
    };
    char word[TYPED_BYTES + 2];
    take(text, " ");
    *text += snprintf(word, sizeof word, " %.*s ", (int)strcspn(*text, " " DIGITS), *text) - 2;
    take(text, " ");
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcasestr(units[i].names, word) && strcmp(word, " M ") != 0)
            return units[i].ns;
    return 0;
}

static bool take_duration(const char **text, int64_t *duration_ns)
{
    int64_t whole, billionths, part_ns, larger_ns = INT64_MAX;
    *duration_ns = 0;
    do {
        int64_t unit_ns = take_decimal(text, &whole, &billionths) ? take_unit(text) : 0;
        if (unit_ns == 0 || unit_ns >= larger_ns || !scale(whole, billionths, unit_ns, &part_ns) ||
            __builtin_add_overflow(*duration_ns, part_ns, duration_ns))
            return false;
        larger_ns = unit_ns;
    } while (isdigit((unsigned char)**text));
    return true;
}

int64_t time_parse_http_date(const char *text)
{
    struct tm parts = {0};
    time_t seconds = text && strptime(text, HTTP_DATE_FORMAT, &parts) ? timegm(&parts) : 0;
    return seconds > 0 && seconds < INT64_MAX / SECOND_NS ? seconds * SECOND_NS : 0;
}

bool time_parse_duration(const char *text, int64_t *duration_ns)
{
    char copy[TYPED_BYTES];
    const char *rest = copy;
    return tidy(text, copy) && take_duration(&rest, duration_ns) && !*rest;
}

static bool parse_age(const char *text, int64_t *age_ns)
{
    *age_ns = 0;
    if (strcasecmp(text, "now") == 0)
        return true;
    bool has_sign = take(&text, "now-") || take(&text, "-");
    take(&text, " ");
    return take_duration(&text, age_ns) && (!*text || (!has_sign && strcasecmp(text, "ago") == 0));
}

/* Seconds or milliseconds since 1970. Small numbers other than 0 are refused: they are more likely
 * a year, a count of days or a date without its dashes. */
static bool parse_epoch(const char *text, int64_t *time_ns)
{
    int64_t whole, billionths;
    take(&text, "@");
    if (!take_decimal(&text, &whole, &billionths) || *text)
        return false;
    if (whole >= INT64_C(1000000000000))
        return scale(whole, billionths, MILLISECOND_NS, time_ns);
    return (whole >= 100000000 || (whole == 0 && billionths == 0)) &&
           scale(whole, billionths, SECOND_NS, time_ns);
}

bool time_parse_moment(const char *text, int64_t now_ns, int64_t *time_ns)
{
    char copy[TYPED_BYTES];
    int64_t age_ns;
    if (!tidy(text, copy))
        return false;
    if (!parse_age(copy, &age_ns))
        return parse_calendar(copy, time_ns) || parse_epoch(copy, time_ns);
    *time_ns = age_ns < now_ns ? now_ns - age_ns : 0;
    return true;
}
