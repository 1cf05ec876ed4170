#include "ncu_launches.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "ncu_table.h"
#include "text.h"

#define MAX_HEADER_COUNT ((INT64_C(1) << 52) - 1) /* so that two of them fit a batch's header */
#define DIMENSIONS_BYTES 80

/* What is known of a launch so far. */
struct draft {
    const struct ncu_name *sources[NCU_FIELD_COUNT]; /* NULL where there is no value */
    int64_t values[NCU_FIELD_COUNT];                 /* a text's is its place in `texts` */
    bool may_be_cut;
    bool is_aborted;
};

struct gathering {
    char decimal_mark;
    ncu_launch_visit *visit;
    void *context;
    struct draft *drafts;
    size_t draft_count;
    size_t capacity;
    struct buffer texts; /* of all the drafts, each terminated */
};

static bool take_mark(void *context, const struct ncu_value *value, struct failure *failure)
{
    char *mark = context;
    if (value->name->field >= NCU_FIRST_NUMBER)
        *mark = ncu_number_mark(value->text, value->unit, value->name->quantity, value->separator);
    return !*mark || FAIL(failure, "found");
}

static bool ignore_end(void *context, struct failure *failure)
{
    (void)context, (void)failure;
    return true;
}

char ncu_launches_decimal_mark(struct text_file *file)
{
    char mark = 0;
    struct failure ignored; /* reading the launches meets any fault again */
    ncu_table_read(file, &(struct ncu_table_visitor){take_mark, ignore_end, &mark}, &ignored);
    return mark;
}

static bool read_number(struct gathering *gathering, const struct ncu_value *value, int64_t *number,
                        struct failure *failure)
{
    enum ncu_field field = value->name->field;
    struct ncu_notation notation = {gathering->decimal_mark, value->separator};
    bool is_in_header = field == NCU_SMS || field >= NCU_STATIC_SHARED_BYTES;
    if (ncu_number_read(value->text, value->unit, value->name->quantity, notation, number,
                        failure) &&
        (!is_in_header || *number <= MAX_HEADER_COUNT || FAIL(failure, "is too large")))
        return true;
    return FAIL(failure, "%s is \"%.40s\", which %s", value->name->text, value->text,
                failure->message);
}

/* "(132, 1, 1)" or, from the GUI, "    2,16384,    1". With more than two commas, those before a
 * digit group digits. */
static bool parse_dimensions(const char *text, int64_t dimensions[3])
{
    size_t commas = 0;
    for (const char *at = text; *at; at++)
        commas += *at == ',' || *at == ';';
    int axis = 0;
    dimensions[0] = dimensions[1] = dimensions[2] = NOT_MEASURED;
    for (; *text && axis < 3; text++) {
        if (*text == ';' || (*text == ',' && (commas == 2 || text[1] == ' ')))
            axis++;
        else if (isdigit((unsigned char)*text) && dimensions[axis] <= UINT32_MAX)
            dimensions[axis] = (dimensions[axis] < 0 ? 0 : dimensions[axis] * 10) + (*text - '0');
        else if (!strchr("(), .'", *text))
            return false;
    }
    return axis == 2 && dimensions[0] > 0 && dimensions[1] > 0 && dimensions[2] > 0;
}

/* Nsight Compute gives a launch that it could not profile the size (0, 0, 0). */
static bool shows_abort(const struct ncu_value *value)
{
    enum ncu_field field = value->name->field;
    const char *text = value->text;
    return (field == NCU_GRID || field == NCU_BLOCK) && strchr(text, '0') &&
           !text[strspn(text, "(0,; )")];
}

static bool keep_text(struct gathering *gathering, const struct ncu_value *value, int64_t *place,
                      struct failure *failure)
{
    enum ncu_field field = value->name->field;
    size_t length = strlen(value->text);
    size_t limit = field == NCU_KERNEL ? BATCH_MAX_SYMBOL_BYTES : BATCH_MAX_TEXT_BYTES;
    int64_t dimensions[3];
    *place = NOT_MEASURED;
    if (length == 0 || strcasecmp(value->text, "n/a") == 0)
        return true;
    if (length > limit)
        return FAIL(failure, "%s is past the limit of %zu bytes", value->name->text, limit);
    if ((field == NCU_GRID || field == NCU_BLOCK) && !parse_dimensions(value->text, dimensions))
        return FAIL(failure, "%s is \"%.40s\", but must be three numbers, as in (128, 1, 1)",
                    value->name->text, value->text);
    *place = (int64_t)gathering->texts.length;
    buffer_append(&gathering->texts, value->text, length + 1);
    if (gathering->texts.failed)
        return FAIL(failure, "out of memory");
    text_copy(gathering->texts.data + *place, length + 1, value->text);
    return true;
}

static bool take_value(void *context, const struct ncu_value *value, struct failure *failure)
{
    struct gathering *gathering = context;
    enum ncu_field field = value->name->field;
    bool is_text = field < NCU_TEXT_COUNT;
    if (!is_text && field < NCU_FIRST_NUMBER)
        return true;
    if (!ARRAY_RESERVE(gathering->drafts, gathering->capacity, value->slot + 1))
        return FAIL(failure, "out of memory");
    while (gathering->draft_count <= value->slot)
        gathering->drafts[gathering->draft_count++] = (struct draft){0};

    struct draft *draft = &gathering->drafts[value->slot];
    const struct ncu_name *source = draft->sources[field];
    draft->is_aborted |= shows_abort(value);
    if (draft->is_aborted)
        return true;
    /* Of a repeated label, the first is from a section's header and the rest from its charts. */
    if (source && (source < value->name ||
                   (source == value->name && (is_text || !ncu_name_is_metric(source)))))
        return true;
    int64_t number;
    if (!(is_text ? keep_text : read_number)(gathering, value, &number, failure))
        return false;
    if (number == NOT_MEASURED)
        return true;
    if (source == value->name && number != draft->values[field])
        return FAIL(failure, "one launch has two values of %s; does each have an ID of its own?",
                    source->text);
    draft->sources[field] = value->name;
    draft->values[field] = number;
    draft->may_be_cut |= value->ends_file;
    return true;
}

static int64_t number_of(const struct draft *draft, enum ncu_field field)
{
    return draft->sources[field] ? draft->values[field] : NOT_MEASURED;
}

static const char *text_of(const struct gathering *gathering, const struct draft *draft,
                           enum ncu_field field)
{
    return draft->sources[field] ? gathering->texts.data + draft->values[field] : "";
}

static int64_t sum_of(const struct draft *draft, enum ncu_field left, enum ncu_field right)
{
    int64_t sum;
    return draft->sources[left] && draft->sources[right] &&
                   !__builtin_add_overflow(draft->values[left], draft->values[right], &sum)
               ? sum
               : NOT_MEASURED;
}

/* `first` is the field for x. The fields for y, z and their product follow it. Old files have only
 * the product. */
static void find_dimensions(const char *text, const struct draft *draft, enum ncu_field first,
                            int64_t dimensions[3])
{
    if (parse_dimensions(text, dimensions))
        return;
    bool has_axes = draft->sources[first] && draft->sources[first + 1] && draft->sources[first + 2];
    int64_t size = number_of(draft, first + 3);
    for (int axis = 0; axis < 3; axis++)
        dimensions[axis] = has_axes                            ? draft->values[first + axis]
                           : axis == 0 || size == NOT_MEASURED ? size
                                                               : 1;
}

static struct batch_launch row_of(const struct draft *draft)
{
    struct batch_launch row;
    for (int column = 0; column < COLUMN_COUNT; column++)
        row.cells[column] = number_of(draft, NCU_COLUMN(column));
    if (row.cells[COLUMN_DRAM_BYTES] == NOT_MEASURED)
        row.cells[COLUMN_DRAM_BYTES] =
            sum_of(draft, NCU_COLUMN(COLUMN_DRAM_READ_BYTES), NCU_DRAM_WRITE_BYTES);
    return row;
}

static bool finish(const struct gathering *gathering, const struct draft *draft,
                   struct failure *failure)
{
    struct ncu_launch launch = {
        .kernel = {.symbol = text_of(gathering, draft, NCU_KERNEL),
                   .shared_bytes = sum_of(draft, NCU_STATIC_SHARED_BYTES, NCU_DYNAMIC_SHARED_BYTES),
                   .registers = draft->values[NCU_REGISTERS],
                   .represents = NAN},
        .row = row_of(draft),
        .id = text_of(gathering, draft, NCU_ID),
        .process_id = text_of(gathering, draft, NCU_PROCESS_ID),
        .process = text_of(gathering, draft, NCU_PROCESS),
        .host = text_of(gathering, draft, NCU_HOST),
        .time = text_of(gathering, draft, NCU_TIME),
        .gpu_model = text_of(gathering, draft, NCU_GPU_MODEL),
        .capability = text_of(gathering, draft, NCU_CAPABILITY),
        .sms = number_of(draft, NCU_SMS),
        .clock_hz = number_of(draft, NCU_CLOCK_HZ),
        .top_clock_khz = number_of(draft, NCU_TOP_CLOCK_KHZ),
        .may_be_cut = draft->may_be_cut,
        .is_aborted = draft->is_aborted,
    };
    find_dimensions(text_of(gathering, draft, NCU_GRID), draft, NCU_GRID_X, launch.kernel.grid);
    find_dimensions(text_of(gathering, draft, NCU_BLOCK), draft, NCU_BLOCK_X, launch.kernel.block);
    if (*launch.kernel.symbol || launch.is_aborted)
        return gathering->visit(gathering->context, &launch, failure);
    for (int field = 0; field < NCU_FIELD_COUNT; field++)
        if (draft->sources[field] && ncu_field_is_traffic(field))
            return FAIL(failure, "launch %.20s has no kernel's name", launch.id);
    return true; /* some other text that began with "ID," */
}

static bool end_launches(void *context, struct failure *failure)
{
    struct gathering *gathering = context;
    for (size_t i = 0; i < gathering->draft_count; i++)
        if (!finish(gathering, &gathering->drafts[i], failure))
            return false;
    gathering->draft_count = 0;
    buffer_clear(&gathering->texts);
    return true;
}

bool ncu_launches_read(struct text_file *file, char decimal_mark, ncu_launch_visit *visit,
                       void *context, struct failure *failure)
{
    struct gathering gathering = {.decimal_mark = decimal_mark, .visit = visit, .context = context};
    bool is_read = ncu_table_read(
        file, &(struct ncu_table_visitor){take_value, end_launches, &gathering}, failure);
    free(gathering.drafts);
    buffer_free(&gathering.texts);
    return is_read;
}
