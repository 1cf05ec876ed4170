/* A program repeats its kernels in the same order, so a launch is much like its model: the latest
 * launch of its kernel that followed the same other kernel, or else of its kernel at all. Each cell
 * is stored as its difference from the model's, in an exponential Golomb code as wide as the
 * model's own differences were. Differences wrap around in 64 bits, so every value and
 * NOT_MEASURED come back exactly.
 *
 * Version 2 tells a launch's null cells apart first, so that they leave the model alone. It counts
 * `measured_ns` from the duration, and stores a column of rounded cells by their ranks.
 *
 * One walk both writes and reads: each code_ function takes the value to write, and returns that
 * or what it read. */
#include "launch_packing.h"

#include <stdlib.h>

#include "packing.h"

#define LAUNCHES_VERSION 2
#define MAX_UNARY 6   /* a longer length follows in full */
#define LENGTH_BITS 7 /* for 0 to 64 */
#define TICK_BITS 5   /* GPUs stamp times in steps of about 32 ns */
#define NOISE_BITS 6  /* a second launch is guessed to differ from the first by 1 part in 64 */
#define PAIR_SLOTS 1024

struct coder {
    struct buffer *output; /* NULL when reading */
    struct unpacking input;
    uint64_t bits;
    int bit_count;
};

/* Up to 32 of them. */
static inline uint64_t code_bits(struct coder *coder, uint64_t value, int count)
{
    uint64_t mask = (UINT64_C(1) << count) - 1;
    if (coder->output) {
        coder->bits |= (value & mask) << coder->bit_count;
        coder->bit_count += count;
        if (coder->bit_count >= 32) {
            unsigned char word[WORD_BYTES];
            put_word(word, coder->bits);
            buffer_append(coder->output, word, 4);
            coder->bits >>= 32;
            coder->bit_count -= 32;
        }
        return value & mask;
    }
    for (; coder->bit_count < count; coder->bit_count += 8) {
        struct unpacking byte = unpack_span(&coder->input, 1);
        coder->bits |= (uint64_t)(byte.failed ? 0 : *byte.at) << coder->bit_count;
    }
    value = coder->bits & mask;
    coder->bits >>= count;
    coder->bit_count -= count;
    return value;
}

static inline uint64_t code_long_bits(struct coder *coder, uint64_t value, int count)
{
    if (count <= 32)
        return code_bits(coder, value, count);
    uint64_t low = code_bits(coder, value, 32);
    return code_bits(coder, value >> 32, count - 32) << 32 | low;
}

static int length_of(uint64_t value)
{
    return value ? 64 - __builtin_clzll(value) : 0;
}

static int code_length(struct coder *coder, int length)
{
    int ones = length < MAX_UNARY ? length : MAX_UNARY;
    if (coder->output)
        code_bits(coder, (1U << ones) - 1, ones + (ones < MAX_UNARY));
    else
        for (ones = 0; ones < MAX_UNARY && code_bits(coder, 0, 1);)
            ones++;
    return ones < MAX_UNARY ? ones : (int)code_bits(coder, (uint64_t)length, LENGTH_BITS);
}

/* A value below 2^`width` takes one bit more than that. `width` is below 64. */
static uint64_t code_number(struct coder *coder, uint64_t value, int width)
{
    int length = code_length(coder, length_of(value >> width));
    if (length == 0)
        return code_long_bits(coder, value, width);
    int top = length + width > 64 ? 63 : length + width - 1;
    return UINT64_C(1) << top | code_long_bits(coder, value, top);
}

/* Also moves `width` toward what this one took. */
static uint64_t code_signed(struct coder *coder, uint64_t value, uint8_t *width)
{
    uint64_t folded = code_number(coder, value << 1 ^ -(value >> 63), *width);
    *width = (uint8_t)((*width + length_of(folded)) / 2);
    return folded >> 1 ^ -(folded & 1);
}

/* As whole ticks and a rest, which is mostly 0. */
static uint64_t code_time(struct coder *coder, uint64_t value, uint8_t *width, uint8_t *rest_width)
{
    uint64_t ticks = (uint64_t)((int64_t)(value + (1 << (TICK_BITS - 1))) >> TICK_BITS);
    uint64_t whole = code_signed(coder, ticks, width) << TICK_BITS;
    return whole + code_signed(coder, value - whole, rest_width);
}

/* What is known of a launch beside its cells. */
struct pattern {
    uint64_t values[COLUMN_COUNT]; /* the cells less their bases */
    uint8_t widths[COLUMN_COUNT];
    uint32_t nulls, known; /* COLUMN_BITs: of its own null cells, and of those that have a model */
};

struct walk {
    struct coder coder;
    bool is_first_version;
    uint32_t columns, rounded_columns, previous_nulls;
    uint64_t kernel_count, unseen_kernel; /* the lowest that a first launch is expected to have */
    uint32_t previous_kernel;
    uint8_t rest_width;
    struct kernel_memory {
        struct pattern pattern;
        uint32_t successor;
    } * kernels;
    struct pair_memory {
        struct pattern pattern;
        uint64_t kernels; /* the two, plus 1 */
    } * pairs;
    size_t pair_slots;
};

static uint32_t code_kernel(struct walk *walk, uint64_t kernel)
{
    struct coder *coder = &walk->coder;
    uint32_t *successor = &walk->kernels[walk->previous_kernel].successor;
    if (code_bits(coder, kernel == *successor, 1))
        kernel = *successor;
    else if (code_bits(coder, kernel == walk->unseen_kernel, 1))
        kernel = walk->unseen_kernel;
    else
        kernel = code_long_bits(coder, kernel, length_of(walk->kernel_count - 1));
    if (kernel >= walk->kernel_count) {
        coder->input.failed = true;
        return 0;
    }
    walk->unseen_kernel += kernel == walk->unseen_kernel;
    return *successor = (uint32_t)kernel;
}

/* A start counts from the end of the launch before, and wavefronts from their conflicts. */
static uint64_t base_of(const struct walk *walk, enum batch_column column, const int64_t *cells,
                        const int64_t *before)
{
    switch (column) {
    case COLUMN_START_NS:
        return before ? (uint64_t)before[COLUMN_START_NS] + (uint64_t)before[COLUMN_DURATION_NS]
                      : 0;
    case COLUMN_LOAD_WAVEFRONTS:
        return (uint64_t)cells[COLUMN_LOAD_CONFLICTS];
    case COLUMN_STORE_WAVEFRONTS:
        return (uint64_t)cells[COLUMN_STORE_CONFLICTS];
    case COLUMN_MEASURED_NS:
        return walk->is_first_version ? 0 : (uint64_t)cells[COLUMN_DURATION_NS];
    case COLUMN_ALL_WAVEFRONTS:
        return (uint64_t)cells[COLUMN_ALL_CONFLICTS];
    default:
        return 0;
    }
}

/* Among the numbers of at most ROUNDED_BITS significant bits, and back. */
static uint64_t rank_of(uint64_t value)
{
    int shift = length_of(value >> ROUNDED_BITS);
    return ((uint64_t)shift << (ROUNDED_BITS - 1)) + (value >> shift);
}

static uint64_t value_at(uint64_t rank)
{
    uint64_t shift = rank >> ROUNDED_BITS ? (rank >> (ROUNDED_BITS - 1)) - 1 : 0;
    return (rank - (shift << (ROUNDED_BITS - 1))) << (shift & 63);
}

static uint32_t code_nulls(struct walk *walk, const struct pattern *model, const int64_t *cells)
{
    struct coder *coder = &walk->coder;
    uint32_t nulls = 0;
    for (int column = COLUMN_KERNEL + 1; coder->output && column < COLUMN_COUNT; column++)
        nulls |= cells[column] == NOT_MEASURED ? walk->columns & COLUMN_BIT(column) : 0;
    if (code_bits(coder, nulls == model->nulls, 1))
        nulls = model->nulls;
    else if (code_bits(coder, nulls == walk->previous_nulls, 1))
        nulls = walk->previous_nulls;
    else
        nulls = (uint32_t)code_bits(coder, nulls, length_of(walk->columns));
    walk->previous_nulls = nulls ? nulls : walk->previous_nulls;
    return nulls;
}

/* `pattern` is the model's, and becomes the launch's own. */
static void code_cells(struct walk *walk, struct pattern *pattern, int64_t *cells,
                       const int64_t *before)
{
    pattern->nulls = walk->is_first_version ? 0 : code_nulls(walk, pattern, cells);
    uint32_t columns = walk->columns & ~pattern->nulls;
    for (enum batch_column column = COLUMN_KERNEL + 1; column < COLUMN_COUNT; column++) {
        if (!(columns & COLUMN_BIT(column)))
            continue;
        bool is_time = column == COLUMN_START_NS || column == COLUMN_DURATION_NS;
        bool is_first = !(pattern->known & COLUMN_BIT(column));
        bool is_rounded = walk->rounded_columns & COLUMN_BIT(column);
        uint8_t *width = &pattern->widths[column];
        uint64_t base = base_of(walk, column, cells, before),
                 value = (uint64_t)cells[column] - base;
        uint64_t change = (is_rounded ? rank_of(value) : value) - pattern->values[column];
        if (is_first && is_time)
            *width = column == COLUMN_START_NS ? 7 : 10;
        pattern->values[column] += is_time
                                       ? code_time(&walk->coder, change, width, &walk->rest_width)
                                       : code_signed(&walk->coder, change, width);
        value = pattern->values[column];
        cells[column] = (int64_t)(base + (is_rounded ? value_at(value) : value));
        if (is_first) {
            int length = cells[column] < 0     ? 0
                         : is_rounded && value ? ROUNDED_BITS
                                               : length_of(value);
            length -= column == COLUMN_DURATION_NS ? TICK_BITS + NOISE_BITS - 1 : NOISE_BITS - 1;
            *width = (uint8_t)(length > 0 ? length : 0);
        }
    }
    pattern->known |= columns;
}

static void code_launch(struct walk *walk, struct batch_launch *launch,
                        const struct batch_launch *before)
{
    uint32_t number = code_kernel(walk, (uint64_t)launch->cells[COLUMN_KERNEL]);
    struct kernel_memory *kernel = &walk->kernels[number];
    uint64_t both = walk->previous_kernel * walk->kernel_count + number + 1;
    struct pair_memory *pair = &walk->pairs[(both * 0x9e3779b97f4a7c15 >> 32) % walk->pair_slots];
    if (pair->kernels != both)
        *pair = (struct pair_memory){kernel->pattern, both};
    launch->cells[COLUMN_KERNEL] = number;
    code_cells(walk, &pair->pattern, launch->cells, before ? before->cells : NULL);
    kernel->pattern = pair->pattern;
    walk->previous_kernel = number;
}

/* Reads into `read` if `written` is NULL. */
static bool code_launches(struct walk *walk, const struct batch_launch *written,
                          struct batch_launch *read, size_t count)
{
    walk->pair_slots = count < PAIR_SLOTS ? count + 1 : PAIR_SLOTS;
    walk->kernels = calloc(walk->kernel_count + 1, sizeof *walk->kernels);
    walk->pairs = calloc(walk->pair_slots, sizeof *walk->pairs);
    bool has_memory = walk->kernels && walk->pairs;
    for (size_t row = 0; has_memory && row < count && !walk->coder.input.failed; row++) {
        struct batch_launch launch = written ? written[row] : batch_launch_unmeasured();
        code_launch(walk, &launch, row == 0 ? NULL : written ? &written[row - 1] : &read[row - 1]);
        if (!written)
            read[row] = launch;
    }
    free(walk->kernels);
    free(walk->pairs);
    return has_memory && !walk->coder.input.failed;
}

static uint32_t find_rounded_columns(const struct batch *batch)
{
    uint32_t rounded = 0;
    for (int column = COLUMN_DRAM_BYTES; column < COLUMN_COUNT; column++) {
        size_t row = 0;
        while (row < batch->launch_count && column_round(batch->launches[row].cells[column]) ==
                                                batch->launches[row].cells[column])
            row++;
        rounded |=
            row == batch->launch_count && column != COLUMN_ALL_WAVEFRONTS ? COLUMN_BIT(column) : 0;
    }
    return rounded & batch->columns;
}

void pack_launches(struct buffer *bytes, const struct batch *batch)
{
    struct walk walk = {.coder.output = bytes,
                        .columns = batch->columns,
                        .rounded_columns = find_rounded_columns(batch),
                        .kernel_count = batch->kernel_count};
    pack_varint(bytes, LAUNCHES_VERSION);
    pack_varint(bytes, batch->launch_count);
    pack_varint(bytes, batch->columns);
    pack_varint(bytes, walk.rounded_columns);
    if (batch->launch_count > 0 &&
        !code_launches(&walk, batch->launches, NULL, batch->launch_count))
        bytes->failed = true;
    unsigned char word[WORD_BYTES];
    put_word(word, walk.coder.bits);
    buffer_append(bytes, word, (size_t)(walk.coder.bit_count + 7) / 8);
}

struct batch_launch *unpack_launches(const void *bytes, size_t length, size_t kernel_count,
                                     size_t *launch_count)
{
    struct walk walk = {.coder.input = {.at = bytes, .left = length}, .kernel_count = kernel_count};
    uint64_t version = unpack_varint(&walk.coder.input);
    *launch_count = unpack_varint(&walk.coder.input);
    walk.columns = (uint32_t)unpack_varint(&walk.coder.input);
    walk.is_first_version = version == 1;
    walk.rounded_columns = walk.is_first_version ? 0 : (uint32_t)unpack_varint(&walk.coder.input);
    if ((version != LAUNCHES_VERSION && !walk.is_first_version) ||
        *launch_count > BATCH_MAX_LAUNCHES || kernel_count == 0)
        return NULL;
    struct batch_launch *launches = malloc((*launch_count + 1) * sizeof *launches);
    if (launches && code_launches(&walk, NULL, launches, *launch_count))
        return launches;
    free(launches);
    return NULL;
}
