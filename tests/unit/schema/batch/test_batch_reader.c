#include <stdlib.h>
#include <string.h>

#include "batch_reader.h"
#include "unit.h"

#define HEADER                                                                                     \
    "{\"format\":1,\"id\":\"b-1\",\"launches\":2,\"time\":\"2026-12-25T10:02:11.250Z\","           \
    "\"method\":\"sampled\",\"run\":{\"id\":\"4411+1\",\"workload\":\"w\","                        \
    "\"commit_time\":\"2026-12-24T08:00:00.001Z\"},"                                               \
    "\"source\":{\"gpu_model\":\"H200\",\"clock_mhz\":1980,\"dram_gb_per_s\":4814.3,"              \
    "\"libraries\":{\"nccl\":\"2.28.9\"}},"                                                        \
    "\"kernels\":[{\"symbol\":\"k\",\"grid\":[132,1,1],\"registers\":40,\"local_bytes\":0,"        \
    "\"represents\":2.5,"                                                                          \
    "\"lines\":["                                                                                  \
    "{\"file\":\"k.cu\",\"line\":12,\"offset\":null,\"access\":\"store\",\"wavefronts\":64,"       \
    "\"excess_wavefronts\":62},"                                                                   \
    "{\"file\":null,\"line\":null,\"offset\":96,\"access\":\"other\",\"wavefronts\":5,\"excess_"   \
    "wavefronts\":0}]}],"                                                                          \
    "\"stretch\":{\"span_ns\":900,\"idle_ns\":100,\"steps\":4,\"uncertainty\":0.25,"               \
    "\"kernels\":[{\"symbol\":\"s\",\"launches\":8,\"busy_ns\":800}]},"                            \
    "\"columns\":[\"kernel\",\"load_conflicts\",\"load_wavefronts\"]}"
#define ROWS "[0,5000000000000001,9223372036854775807]\n[0,null,7]\n"

static const char sample[] = HEADER "\n" ROWS;

/* Every `from` in `text` as `to`. */
static struct buffer replaced(const char *text, const char *from, const char *to)
{
    struct buffer result = {0};
    assert_non_null(strstr(text, from));
    for (const char *found; (found = strstr(text, from)); text = found + strlen(from)) {
        buffer_append(&result, text, (size_t)(found - text));
        buffer_append_text(&result, to);
    }
    buffer_append_text(&result, text);
    return result;
}

/* Reads from a copy with no terminator, so that the sanitizer sees any look past the end. On
 * success `rewritten` holds the batch as the writer gives it. */
static enum batch_read_status read_exactly(const char *text, size_t length,
                                           struct buffer *rewritten, struct failure *failure)
{
    char *copy = malloc(length ? length : 1);
    assert_non_null(copy);
    memcpy(copy, text, length);
    struct batch *batch;
    enum batch_read_status status = batch_read(copy, length, &batch, failure);
    free(copy);
    if (status == BATCH_READ_OK && rewritten)
        batch_write(rewritten, batch);
    batch_read_free(batch);
    return status;
}

static void assert_reads_as(const char *text, const char *expected)
{
    struct buffer rewritten = {0};
    struct failure failure;
    if (read_exactly(text, strlen(text), &rewritten, &failure) != BATCH_READ_OK)
        fail_msg("%s\n%s", failure.message, text);
    assert_string_equal(buffer_text(&rewritten), expected);
    buffer_free(&rewritten);
}

static void assert_refused(const char *text, size_t length, enum batch_read_status status,
                           const char *words)
{
    struct failure failure = {""};
    enum batch_read_status actual = read_exactly(text, length, NULL, &failure);
    if (actual != status || !strstr(failure.message, words))
        fail_msg("wanted %d with \"%s\", got %d with \"%s\"", status, words, actual,
                 failure.message);
}

static void other_spellings_give_the_same_batch(void **state)
{
    (void)state;
    static const char *const changes[][2] = {
        {"\n", "\n"},
        {"\n", "\r\n"},
        {"\n", " \t\n\n  "},
        {",", " , "},
        {",7]\n", ",7]"},
        {"{\"format\"", "\xef\xbb\xbf\n{\"format\""},
        {"\"run\":{", "\"new\":{\"deep\":[1,\"\\\\u0000\"]},\"run\":{\"new\":1,"},
        {"\"run\":{", "\"problems\":null,\"run\":{\"branch\":\"\",\"labels\":null,\"job\":null,"},
        {"\"grid\"", "\"block\":null,\"shared_bytes\":null,\"grid\""},
        {"\"other\"", "\"tensor\""},
        {"\"file\":null,\"line\":null,", ""},
        {"\"access\":\"other\",", ""},
        {"08:00:00.001Z", "03:00:00.001-05:00"},
        {"10:02:11.250Z", "11:02:11.25+01:00"},
        {"\"kernel\",\"load_conflicts\",\"load_wavefronts\"]}\n" ROWS,
         "\"load_wavefronts\",\"new\",\"kernel\",\"load_conflicts\"]}\n"
         "[9223372036854775807,-1.5,0,5000000000000001]\n[7,[\"],\\\"\",{}],0,null]\n"},
    };
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        struct buffer text = replaced(sample, changes[i][0], changes[i][1]);
        assert_reads_as(text.data, sample);
        buffer_free(&text);
    }
}

static void faults_are_named_with_their_line(void **state)
{
    (void)state;
    static const struct {
        const char *from, *to;
        enum batch_read_status status;
        const char *words;
    } faults[] = {
        {"\"format\":1,\"id\":\"b-1\"", "\"format\":2", BATCH_READ_NEWER_FORMAT, "line 1: format"},
        {"T08:00:00.001Z", "", BATCH_READ_MALFORMED, "run.commit_time must be RFC 3339"},
        {":40,", ":-1,", BATCH_READ_MALFORMED, "kernels[0].registers must be an integer"},
        {"\"format\":1,", "", BATCH_READ_MALFORMED, "line 1: format is missing"},
        {"\"format\":1", "\"format\":\"1\"", BATCH_READ_MALFORMED, "format must be an integer"},
        {"\"format\":1", "\"format\":1,\"id\":\"b-2\"", BATCH_READ_MALFORMED, "id is given twice"},
        {"b-1", "../b", BATCH_READ_MALFORMED, "line 1: id must match"},
        {"4411+1", "a b", BATCH_READ_MALFORMED, "run.id must match"},
        {"\"w\"", "\"\"", BATCH_READ_MALFORMED, "run.workload is missing"},
        {"\"w\"", "7", BATCH_READ_MALFORMED, "run.workload must be a string"},
        {"\"w\"", "\"a\\u0000b\"", BATCH_READ_MALFORMED, "NUL"},
        {"\"w\"", "\"a\\uZZZZb\"", BATCH_READ_MALFORMED, "hex digits"},
        {"\"w\"", "'w'", BATCH_READ_MALFORMED, "not valid JSON near byte 122: 'w'"},
        {"\n", "\r", BATCH_READ_MALFORMED, "bare CR"},
        {"\n", "", BATCH_READ_MALFORMED, "--data-binary"},
        {"\"w\"", "\"w\",\"labels\":[1]", BATCH_READ_MALFORMED, "run.labels must be an object"},
        {"\"source\"", "\"sauce\"", BATCH_READ_MALFORMED, "source.gpu_model is missing"},
        {"\"source\"", "\n\"source\"", BATCH_READ_MALFORMED, "several lines"},
        {".250Z", "", BATCH_READ_MALFORMED, "time must be RFC 3339"},
        {"sampled", "guessed", BATCH_READ_MALFORMED, "method must be"},
        {"1980", "1980000000", BATCH_READ_IMPOSSIBLE, "source.clock_mhz"},
        {"2.5", "1e999", BATCH_READ_IMPOSSIBLE, "kernels[0].represents"},
        {"2.5", "-1", BATCH_READ_IMPOSSIBLE, "kernels[0].represents"},
        {"4814.3", "-1", BATCH_READ_IMPOSSIBLE, "source.dram_gb_per_s"},
        {"\"2.28.9\"", "2", BATCH_READ_MALFORMED, "source.libraries: a value must be a string"},
        {":800}", ":801}", BATCH_READ_IMPOSSIBLE, "stretch.span_ns must be above 0, and the sum"},
        {":8,", ":0,", BATCH_READ_IMPOSSIBLE, "stretch.kernels[0].launches must be at least 1"},
        {"0.25", "1.5", BATCH_READ_IMPOSSIBLE, "stretch.uncertainty must be a number"},
        {"\"idle_ns\":100,", "", BATCH_READ_MALFORMED, "stretch.idle_ns is missing"},
        {":62", ":65", BATCH_READ_IMPOSSIBLE, "kernels[0].lines[0].excess_wavefronts is above"},
        {":5,", ":null,", BATCH_READ_MALFORMED, "kernels[0].lines[1].wavefronts is missing"},
        {"[132,1,1]", "[132,1]", BATCH_READ_MALFORMED, "kernels[0].grid"},
        {"[132,1,1]", "[132,null,1]", BATCH_READ_MALFORMED, "kernels[0].grid"},
        {"[{\"symbol\"", "[3,{\"symbol\"", BATCH_READ_MALFORMED, "kernels[0] must be an object"},
        {"\"kernel\",", "\"index\",", BATCH_READ_MALFORMED, "must include \"kernel\""},
        {"load_wavefronts", "load_conflicts", BATCH_READ_MALFORMED, "load_conflicts is in columns"},
        {"\"launches\":2", "\"launches\":1", BATCH_READ_MALFORMED, "line 3: more rows"},
        {"\"launches\":2", "\"launches\":500000", BATCH_READ_MALFORMED, "ends after 2 rows"},
        {"\"launches\":2", "\"launches\":500001", BATCH_READ_TOO_LARGE, "launches is past"},
        {"807]", "808]", BATCH_READ_MALFORMED, "line 2: load_wavefronts is 9223372036854775808"},
        {"[0,null", "\n[0,-3", BATCH_READ_MALFORMED, "line 4: load_conflicts is -3"},
        {"null,7", "1.5,7", BATCH_READ_MALFORMED, "line 3: load_conflicts is 1.5"},
        {"null,7", "\"1\",7", BATCH_READ_MALFORMED, "line 3: load_conflicts is \"1\""},
        {"null,7", ",7", BATCH_READ_MALFORMED, "line 3: cell 2 is empty"},
        {"null,7", "8,7", BATCH_READ_IMPOSSIBLE, "line 3: load_conflicts (8) is above"},
        {"null,7", "7", BATCH_READ_MALFORMED, "line 3: the row has 2 cells"},
        {"null,7", "1,2,7", BATCH_READ_MALFORMED, "line 3: the row has 4 cells"},
        {"[0,null", "[1,null", BATCH_READ_IMPOSSIBLE, "line 3: kernel is 1"},
        {"[0,null", "[null,null", BATCH_READ_IMPOSSIBLE, "line 3: kernel is null"},
        {",7]", ",7],", BATCH_READ_MALFORMED, "line 3: text follows"},
        {",7]\n", ",7]\n" HEADER, BATCH_READ_MALFORMED, "one batch at a time"},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        struct buffer text = replaced(sample, faults[i].from, faults[i].to);
        assert_refused(text.data, text.length, faults[i].status, faults[i].words);
        buffer_free(&text);
    }
}

static void other_encodings_are_named(void **state)
{
    (void)state;
    assert_refused("\xff\xfe{\0\"\0", 6, BATCH_READ_MALFORMED, "UTF-16");
    assert_refused("\0{\0\"", 4, BATCH_READ_MALFORMED, "UTF-16");
    assert_refused("\x1f\x8b\x08\0", 4, BATCH_READ_MALFORMED, "gzip");
    assert_refused(sample, sizeof sample, BATCH_READ_MALFORMED, "line 4: a NUL");
}

static void limits_hold_to_the_byte_and_the_entry(void **state)
{
    (void)state;
    static const struct {
        const char *from, *prefix, *unit, *suffix;
        size_t most_units;
        enum batch_read_status status;
        const char *words;
    } limits[] = {
        {"b-1", "", "b", "", BATCH_MAX_ID_BYTES, BATCH_READ_MALFORMED, "id must match"},
        {"H200", "", "x", "", BATCH_MAX_TEXT_BYTES, BATCH_READ_TOO_LARGE, "source.gpu_model"},
        {"\"k\"", "\"", "k", "\"", BATCH_MAX_SYMBOL_BYTES, BATCH_READ_TOO_LARGE, "symbol"},
        {":0}]}", ":0}", ",{\"wavefronts\":1,\"excess_wavefronts\":1}", "]}", BATCH_MAX_LINES - 2,
         BATCH_READ_TOO_LARGE, "kernels[0].lines is past"},
        {":0}]}", ":0}]}", ",{\"symbol\":\"k\"}", "", BATCH_MAX_KERNELS - 1, BATCH_READ_TOO_LARGE,
         "kernels is past"},
        {"\"w\"", "\"w\",\"labels\":{", "\"a\":null,", "\"b\":\"\"}", BATCH_MAX_LABELS - 1,
         BATCH_READ_TOO_LARGE, "run.labels is past"},
        {"\"run\"", "\"problems\":[", "{\"code\":\"a\"},", "{\"code\":\"b\"}],\"run\"",
         BATCH_MAX_PROBLEMS - 1, BATCH_READ_TOO_LARGE, "problems is past"},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(limits); i++) {
        size_t row = i / 2, excess = i % 2;
        struct buffer to = {0};
        buffer_append_text(&to, limits[row].prefix);
        for (size_t unit = 0; unit < limits[row].most_units + excess; unit++)
            buffer_append_text(&to, limits[row].unit);
        buffer_append_text(&to, limits[row].suffix);
        struct buffer text = replaced(sample, limits[row].from, to.data);
        assert_refused(text.data, text.length, excess ? limits[row].status : BATCH_READ_OK,
                       excess ? limits[row].words : "");
        buffer_free(&text);
        buffer_free(&to);
    }
}

static void a_header_cannot_exhaust_stack_or_memory(void **state)
{
    (void)state;
    struct buffer deep = {0}, wide = {0};
    buffer_append_text(&deep, "{\"a\":");
    buffer_append_text(&wide, "{\"a\":[");
    for (int i = 0; i < 700000; i++) {
        buffer_append_text(&deep, "[");
        buffer_append_text(&wide, "0,");
    }
    assert_refused(deep.data, deep.length, BATCH_READ_MALFORMED, "nested");
    assert_refused(wide.data, wide.length, BATCH_READ_TOO_LARGE, "values");
    buffer_free(&deep);
    buffer_free(&wide);
}

static void a_cut_is_noticed_wherever_it_falls(void **state)
{
    (void)state;
    for (size_t length = 0; length < strlen(sample) - 1; length++)
        assert_refused(sample, length, BATCH_READ_MALFORMED, "line ");
}

/* Whatever is accepted can be written, and then reads as itself. */
static void damaged_batches_are_refused_or_read_consistently(void **state)
{
    (void)state;
    static const char alphabet[] = "{}[]\",:\\\n\r 0123456789-.eun\0\xff";
    uint64_t seed = 1;
    int accepted = 0;
    for (int round = 0; round < 20000; round++) {
        char text[sizeof sample];
        memcpy(text, sample, sizeof sample);
        for (uint64_t left = 1 + random_below(&seed, 3); left > 0; left--)
            text[random_below(&seed, sizeof text - 1)] =
                alphabet[random_below(&seed, sizeof alphabet - 1)];
        struct buffer once = {0};
        struct failure failure;
        if (read_exactly(text, sizeof text - 1, &once, &failure) != BATCH_READ_OK) {
            assert_memory_equal(failure.message, "line ", 5);
        } else {
            assert_reads_as(once.data, once.data);
            accepted++;
        }
        buffer_free(&once);
    }
    assert_true(accepted > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_spellings_give_the_same_batch),
        cmocka_unit_test(faults_are_named_with_their_line),
        cmocka_unit_test(other_encodings_are_named),
        cmocka_unit_test(limits_hold_to_the_byte_and_the_entry),
        cmocka_unit_test(a_header_cannot_exhaust_stack_or_memory),
        cmocka_unit_test(a_cut_is_noticed_wherever_it_falls),
        cmocka_unit_test(damaged_batches_are_refused_or_read_consistently),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
