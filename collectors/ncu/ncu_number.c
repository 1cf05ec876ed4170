/* Digits are scaled as integers, so a count keeps every one of them. */
#include "ncu_number.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "batch.h"
#include "text.h"

#define MAX_DIGITS 40
#define MAX_EXPONENT 99
#define MAX_UNIT_BYTES 32
#define RAW_PAGE_DECIMALS 6
/* From this many digits on, spreadsheets write a count as 1.23457E+11. */
#define SPREADSHEET_DIGITS 12

/* A number's text in parts. */
struct spelling {
    char digits[MAX_DIGITS];
    int digit_count;
    char marks[MAX_DIGITS];      /* '.', ',' or, for the marks that only ever group, ' ' */
    int mark_places[MAX_DIGITS]; /* how many digits precede each */
    int mark_count;
    int exponent;
    bool is_spreadsheets; /* its exponent starts with E+ */
    char unit[MAX_UNIT_BYTES];
};

static bool is_absent(const char *text)
{
    static const char *const words[] = {"", "-", "n/a", "na", "#n/a", "nan", "-nan", "null"};
    text += text_starts_with(text, "(!) ") ? 4 : 0;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return false;
}

/* 0xa0 and 0x92 are the no-break space and the apostrophe of Windows-1252. */
static size_t mark_bytes(const char *text)
{
    size_t bytes = text_starts_with(text, "\u2019") ? 3 : *text && strchr(".,' \xa0\x92", *text);
    return isdigit((unsigned char)text[bytes]) ? bytes : 0;
}

static bool read_exponent(const char **text, struct spelling *spelling)
{
    const char *start = *text;
    if (tolower((unsigned char)*start) != 'e' ||
        !isdigit((unsigned char)start[1 + (start[1] == '+' || start[1] == '-')]))
        return true;
    char *end;
    long exponent = strtol(start + 1, &end, 10);
    *text = end;
    spelling->exponent = (int)exponent;
    spelling->is_spreadsheets = text_starts_with(start, "E+");
    return exponent >= -MAX_EXPONENT && exponent <= MAX_EXPONENT;
}

/* Splits a number into its digits and marks. A unit may follow it, and then a note on the counter's
 * instances, such as "{21}" or "(1; 2)". */
static bool spell(const char *text, struct spelling *spelling)
{
    spelling->digit_count = spelling->mark_count = spelling->exponent = 0;
    spelling->is_spreadsheets = false;
    for (size_t bytes; isdigit((unsigned char)*text); text += bytes) {
        if (spelling->digit_count == MAX_DIGITS)
            return false;
        spelling->digits[spelling->digit_count++] = *text++;
        if ((bytes = mark_bytes(text)) > 0) {
            spelling->marks[spelling->mark_count] = (char)(strchr(".,", *text) ? *text : ' ');
            spelling->mark_places[spelling->mark_count++] = spelling->digit_count;
        }
    }
    if (spelling->digit_count == 0 || !read_exponent(&text, spelling))
        return false;
    text += strspn(text, " ");
    size_t length = strcspn(text, " {(");
    const char *rest = text + length + strspn(text + length, " ");
    if (length >= MAX_UNIT_BYTES || (*rest && *rest != '{' && *rest != '(') ||
        strcspn(text, ".,0123456789") < length)
        return false;
    *(char *)mempcpy(spelling->unit, text, length) = '\0';
    return true;
}

/* How many decimals the number has if `mark` is the decimal mark; -1 if it cannot be. Groups are
 * of three digits or, before the last, of two as in India. */
static int decimals_with(const struct spelling *spelling, char mark)
{
    int groups = spelling->mark_count, whole_digits = spelling->digit_count;
    if (groups > 0 && spelling->marks[groups - 1] == mark)
        whole_digits = spelling->mark_places[--groups];
    if (groups > 0 && (spelling->digits[0] == '0' || spelling->mark_places[0] > 3 ||
                       whole_digits - spelling->mark_places[groups - 1] != 3 ||
                       spelling->marks[0] == mark || spelling->exponent != 0))
        return -1;
    for (int i = 1; i < groups; i++) {
        int digits = spelling->mark_places[i] - spelling->mark_places[i - 1];
        if (spelling->marks[i] != spelling->marks[0] || digits < 2 || digits > 3)
            return -1;
    }
    return spelling->digit_count - whole_digits;
}

static bool is_one_of(const char *text, size_t length, const char *const *words)
{
    for (; *words; words++)
        if (strlen(*words) == length && strncasecmp(text, *words, length) == 0)
            return true;
    return false;
}

/* Nsight Compute's prefixes are decimal: 4.224 Kbyte are 4,224 bytes. */
static bool scale_of_multiple(const char *unit, size_t length, const char *const *bases, int *power)
{
    static const char prefixes[] = "KMGT";
    *power = 0;
    if (is_one_of(unit, length, bases))
        return true;
    const char *prefix = length > 0 ? strchr(prefixes, *unit == 'k' ? 'K' : *unit) : NULL;
    *power = prefix ? 3 * (int)(prefix - prefixes + 1) : 0;
    return prefix && is_one_of(unit + 1, length - 1, bases);
}

static bool scale_of_time(const char *unit, int *power)
{
    static const char *const seconds[] = {"s", "sec", "second", "seconds", NULL};
    static const struct {
        const char *prefix;
        int power;
    } prefixes[] = {{"n", 0},    {"u", 3}, {"\u00b5", 3}, {"\u03bc", 3},
                    {"\xb5", 3}, {"m", 6}, {"", 9}};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        size_t length = strlen(prefixes[i].prefix);
        *power = prefixes[i].power;
        if (strncasecmp(unit, prefixes[i].prefix, length) == 0 &&
            is_one_of(unit + length, strlen(unit + length), seconds))
            return true;
    }
    return false;
}

/* The power of ten from `unit` to the quantity's own. Old releases give conflicts in "byte". */
static bool scale_of(const char *unit, enum ncu_quantity quantity, int *power)
{
    static const char *const things[] = {
        "",     "byte",    "bytes",  "cycle",   "cycles",    "block",    "thread",   "SM",
        "inst", "request", "sector", "sectors", "wavefront", "conflict", "register", NULL};
    static const char *const hertz[] = {"hz", NULL};
    static const char *const shares[] = {"", "/block", "/thread", NULL};
    size_t length = strcspn(unit, "/");
    if (quantity == NCU_NANOSECONDS)
        return scale_of_time(unit, power);
    if (quantity == NCU_COUNT)
        return is_one_of(unit + length, strlen(unit + length), shares) &&
               scale_of_multiple(unit, length, things, power);
    if (!unit[length])
        return scale_of_multiple(unit, length, hertz, power);
    int time_power;
    if (!scale_of_multiple(unit, length, things, power) ||
        !scale_of_time(unit + length + 1, &time_power))
        return false;
    *power += 9 - time_power;
    return true;
}

static bool ends_in_zeros(const struct spelling *spelling, int count)
{
    for (int i = spelling->digit_count - 1; i >= 0 && count > 0; i--, count--)
        if (spelling->digits[i] != '0')
            return false;
    return true;
}

/* `is_whole` says that the value can have no fraction, so 105,600 is not 105.6. */
static char mark_of(const struct spelling *spelling, bool is_whole)
{
    int with_point = decimals_with(spelling, '.'), with_comma = decimals_with(spelling, ',');
    if (with_point < 0 || with_comma < 0)
        return (char)(with_point >= 0 ? '.' : with_comma >= 0 ? ',' : 0);
    if (with_point == with_comma || !is_whole || ends_in_zeros(spelling, 3))
        return 0;
    return with_point == 0 ? '.' : ',';
}

/* Other separators than the comma mean a spreadsheet, which may have changed such numbers. */
static bool ignores_locale(const struct spelling *spelling, char separator)
{
    return separator == ',' && spelling->mark_count == 1 && spelling->marks[0] == '.' &&
           spelling->digit_count - spelling->mark_places[0] == RAW_PAGE_DECIMALS;
}

char ncu_number_mark(const char *text, const char *unit, enum ncu_quantity quantity, char separator)
{
    struct spelling spelling;
    int power;
    if (!spell(text, &spelling) || ignores_locale(&spelling, separator) ||
        !scale_of(*spelling.unit ? spelling.unit : unit, quantity, &power))
        return 0;
    return mark_of(&spelling, power == 0 && quantity != NCU_HERTZ);
}

/* -1 after setting `failure`. */
static int decimals_of(const struct spelling *spelling, bool is_whole, struct ncu_notation notation,
                       struct failure *failure)
{
    int with_point = decimals_with(spelling, '.'), with_comma = decimals_with(spelling, ',');
    if (with_point < 0 && with_comma < 0) {
        failure_set(failure, "is not a number");
        return -1;
    }
    if (ignores_locale(spelling, notation.separator))
        return with_point;
    if (notation.decimal_mark) {
        int decimals = notation.decimal_mark == '.' ? with_point : with_comma;
        if (decimals < 0)
            failure_set(failure,
                        "does not fit the decimal %s of the file's other numbers. A spreadsheet "
                        "with other regional settings changes some of them: import the file as "
                        "Nsight Compute wrote it",
                        notation.decimal_mark == '.' ? "point" : "comma");
        return decimals;
    }
    /* Where commas separate the cells, a comma is not the decimal mark too. And Nsight Compute
     * never writes three decimals. */
    if (with_point == with_comma || (notation.separator == ',' && is_whole == (with_point == 0)))
        return with_point;
    failure_set(failure, "can be read in two ways, and no other number tells which; give "
                         "--decimal-mark point or --decimal-mark comma");
    return -1;
}

/* The digits times ten to the `power`, rounded. */
static bool scale(const struct spelling *spelling, int power, int64_t *value)
{
    int kept = spelling->digit_count + power;
    *value = 0;
    for (int i = 0; i < kept; i++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(
                *value, i < spelling->digit_count ? spelling->digits[i] - '0' : 0, value))
            return false;
    bool rounds_up = kept >= 0 && kept < spelling->digit_count && spelling->digits[kept] >= '5';
    return !__builtin_add_overflow(*value, (int)rounds_up, value);
}

bool ncu_number_read(const char *text, const char *unit, enum ncu_quantity quantity,
                     struct ncu_notation notation, int64_t *value, struct failure *failure)
{
    struct spelling spelling;
    int unit_power;
    *value = NOT_MEASURED;
    if (is_absent(text))
        return true;
    if (!spell(text, &spelling))
        return FAIL(failure, "is not a number from 0 up, nor n/a");
    if (*spelling.unit)
        unit = spelling.unit;
    if (!scale_of(unit, quantity, &unit_power))
        return *unit ? FAIL(failure, "has the unknown unit \"%s\"", unit)
                     : FAIL(failure, "has no unit; keep the units that Nsight Compute wrote");

    bool is_whole = unit_power == 0 && quantity != NCU_HERTZ;
    int decimals = decimals_of(&spelling, is_whole, notation, failure);
    if (decimals < 0)
        return false;
    int power = unit_power + spelling.exponent - decimals;
    if (is_whole && quantity == NCU_COUNT && !ends_in_zeros(&spelling, -power))
        return FAIL(failure, "is not a whole number, as a count must be. If a spreadsheet changed "
                             "it, import the file as Nsight Compute wrote it");
    if (is_whole && quantity == NCU_COUNT && spelling.is_spreadsheets && power > 0 &&
        (decimals == 2 || spelling.digit_count + power >= SPREADSHEET_DIGITS))
        return FAIL(failure, "has lost digits in a spreadsheet; import the file as Nsight Compute "
                             "wrote it");
    return scale(&spelling, power, value) || FAIL(failure, "is past the limit of 2^63-1");
}
