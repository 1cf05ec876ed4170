#include "packing.h"

#include <endian.h>
#include <math.h>
#include <string.h>

/* Figures start with two bits for each of the first estimates, and then one for each sum that is
 * known. With HAS_LATER, the later estimates follow at the end, after bits of their own. */
#define FIRST_ESTIMATES 4
enum estimate_form {
    FORM_UNKNOWN,
    FORM_ZERO,
    FORM_AS_GPU, /* equal to ESTIMATE_GPU, as most are */
    FORM_WORD,
};
#define FORM_SHIFT(estimate) (2 * (estimate))
#define SUM_SHIFT(place) (FORM_SHIFT(FIRST_ESTIMATES) + (place))

/* The sums in the order in which they are stored. Any other is the total of a column, and has the
 * column's place in columns.def, counted from FIRST_COLUMN_PLACE. So a new counter moves none. The
 * first columns need no place of their own, and leave theirs to these. */
static const enum figure_sum first_sums[] = {
    SUM_DURATION_NS,      SUM_LOAD_CONFLICTS,   SUM_STORE_CONFLICTS,   SUM_LOAD_WAVEFRONTS,
    SUM_STORE_WAVEFRONTS, SUM_PAIRED_CONFLICTS, SUM_PAIRED_WAVEFRONTS, SUM_ALL_CONFLICTS,
    SUM_ALL_WAVEFRONTS,   SUM_UNTIMED_LAUNCHES, SUM_HEARD_HOURS,       SUM_RECORDED_HOURS};
_Static_assert(SUM_COUNT - SUM_PAIRED_CONFLICTS == 7, "a new kind of sum needs a place here");
#define FIRST_COLUMN_PLACE 10
#define PLACE_COUNT (FIRST_COLUMN_PLACE + COLUMN_COUNT)
#define HAS_LATER                                                                                  \
    (UINT64_C(1) << SUM_SHIFT(FIRST_COLUMN_PLACE + COLUMN_MEASURED_NS)) /* never summed */

/* -1 if no sum has that place. */
static int sum_at(int place)
{
    static const int sums_of_columns[COLUMN_COUNT] = {
    /* plus 1 */
#define COLUMN(id, name, summing, ...) IF_##summing([COLUMN_##id] = SUM_##id + 1, )
#include "columns.def"
    };
    int column = place - FIRST_COLUMN_PLACE;
    if (place < (int)COUNT_OF(first_sums))
        return (int)first_sums[place];
    return column > COLUMN_STORE_WAVEFRONTS ? sums_of_columns[column] - 1 : -1;
}

unsigned char *put_varint(unsigned char *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (unsigned char)(value | 0x80);
    *at++ = (unsigned char)value;
    return at;
}

unsigned char *put_word(unsigned char *at, uint64_t value)
{
    value = htole64(value);
    memcpy(at, &value, WORD_BYTES);
    return at + WORD_BYTES;
}

static unsigned char *put_double(unsigned char *at, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return put_word(at, bits);
}

/* A whole number is an even varint; any other is a 1 and its bits. */
unsigned char *put_real(unsigned char *at, double value)
{
    if (value >= 0 && value < 0x1p62 && value == (double)(int64_t)value)
        return put_varint(at, (uint64_t)value << 1);
    return put_double(put_varint(at, 1), value);
}

void pack_varint(struct buffer *bytes, uint64_t value)
{
    unsigned char encoded[MAX_VARINT_BYTES];
    buffer_append(bytes, encoded, (size_t)(put_varint(encoded, value) - encoded));
}

static enum estimate_form form_of(const struct figures *figures, int estimate)
{
    double seconds = figures->seconds[estimate];
    if (isnan(seconds))
        return FORM_UNKNOWN;
    if (seconds == 0)
        return FORM_ZERO;
    return estimate != ESTIMATE_GPU && seconds == figures->seconds[ESTIMATE_GPU] ? FORM_AS_GPU
                                                                                 : FORM_WORD;
}

static uint64_t forms_of(const struct figures *figures, int first, int end)
{
    uint64_t forms = 0;
    for (int estimate = first; estimate < end; estimate++)
        forms |= (uint64_t)form_of(figures, estimate) << FORM_SHIFT(estimate - first);
    return forms;
}

static unsigned char *put_estimates(unsigned char *at, const struct figures *figures, int first,
                                    int end)
{
    for (int estimate = first; estimate < end; estimate++)
        if (form_of(figures, estimate) == FORM_WORD)
            at = put_double(at, figures->seconds[estimate]);
    return at;
}

unsigned char *put_figures(unsigned char *at, const struct figures *figures)
{
    uint64_t known = forms_of(figures, 0, FIRST_ESTIMATES);
    uint64_t later = forms_of(figures, FIRST_ESTIMATES, ESTIMATE_COUNT);
    for (int place = 0; place < PLACE_COUNT; place++)
        if (sum_at(place) >= 0 && figures->sums[sum_at(place)] != NOT_MEASURED)
            known |= UINT64_C(1) << SUM_SHIFT(place);

    at = put_varint(at, known | (later ? HAS_LATER : 0));
    at = put_varint(at, (uint64_t)figures->launches);
    at = put_varint(at, (uint64_t)figures->measured_launches);
    for (int place = 0; known >> SUM_SHIFT(place); place++)
        if (known >> SUM_SHIFT(place) & 1)
            at = put_varint(at, (uint64_t)figures->sums[sum_at(place)]);
    at = put_estimates(at, figures, 0, FIRST_ESTIMATES);
    return later ? put_estimates(put_varint(at, later), figures, FIRST_ESTIMATES, ESTIMATE_COUNT)
                 : at;
}

uint64_t unpack_word(struct unpacking *bytes)
{
    uint64_t value = 0;
    struct unpacking span = unpack_span(bytes, WORD_BYTES);
    if (!span.failed)
        memcpy(&value, span.at, WORD_BYTES);
    return le64toh(value);
}

static double unpack_double(struct unpacking *bytes)
{
    uint64_t bits = unpack_word(bytes);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

double unpack_real(struct unpacking *bytes)
{
    uint64_t first = unpack_varint(bytes);
    return first & 1 ? unpack_double(bytes) : (double)(int64_t)(first >> 1);
}

static void unpack_estimates(struct unpacking *bytes, uint64_t forms, struct figures *figures,
                             int first, int end)
{
    for (int estimate = first; estimate < end; estimate++) {
        enum estimate_form form = forms >> FORM_SHIFT(estimate - first) & 3;
        figures->seconds[estimate] = form == FORM_WORD     ? unpack_double(bytes)
                                     : form == FORM_AS_GPU ? figures->seconds[ESTIMATE_GPU]
                                     : form == FORM_ZERO   ? 0
                                                           : NAN;
    }
}

bool unpack_figures(struct unpacking bytes, struct figures *figures)
{
    uint64_t known = unpack_varint(&bytes);
    figures->launches = (int64_t)unpack_varint(&bytes);
    figures->measured_launches = (int64_t)unpack_varint(&bytes);
    for (int place = 0; place < PLACE_COUNT; place++)
        if (sum_at(place) >= 0)
            figures->sums[sum_at(place)] =
                known >> SUM_SHIFT(place) & 1 ? (int64_t)unpack_varint(&bytes) : NOT_MEASURED;
    figures->seconds[ESTIMATE_GPU] = NAN;
    unpack_estimates(&bytes, known, figures, 0, FIRST_ESTIMATES);
    unpack_estimates(&bytes, known & HAS_LATER ? unpack_varint(&bytes) : 0, figures,
                     FIRST_ESTIMATES, ESTIMATE_COUNT);
    return !bytes.failed && bytes.left == 0;
}
