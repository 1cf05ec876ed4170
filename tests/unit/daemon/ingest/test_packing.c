#include <stdio.h>
#include <stdlib.h>

#include "batch_reader.h"
#include "launch_packing.h"
#include "packing.h"
#include "unit.h"

static int64_t random_cell(uint64_t *seed)
{
    static const int64_t edges[] = {NOT_MEASURED, 0, 1, INT64_MAX};
    if (random_below(seed, 2))
        return edges[random_below(seed, COUNT_OF(edges))];
    return (int64_t)random_below(seed, UINT64_C(2) << random_below(seed, 63));
}

/* Returns the packed size. */
static size_t assert_launches_come_back(const struct batch *batch)
{
    struct buffer bytes = {0};
    size_t count = 0;
    pack_launches(&bytes, batch);
    struct batch_launch *launches =
        unpack_launches(bytes.data, bytes.length, batch->kernel_count, &count);
    assert_non_null(launches);
    assert_int_equal(count, batch->launch_count);
    assert_memory_equal(launches, batch->launches, count * sizeof *launches);
    assert_null(unpack_launches(bytes.data, bytes.length - 1, batch->kernel_count, &count));
    assert_null(unpack_launches(bytes.data, bytes.length, 0, &count));
    size_t length = bytes.length;
    free(launches);
    buffer_free(&bytes);
    return length;
}

static void any_launches_come_back(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        struct batch_launch launches[50];
        struct batch batch = {.launches = launches};
        batch.launch_count = 1 + random_below(&seed, COUNT_OF(launches));
        batch.kernel_count = 1 + random_below(&seed, 5);
        batch.columns =
            (uint32_t)random_below(&seed, COLUMN_BIT(COLUMN_COUNT)) | COLUMN_BIT(COLUMN_KERNEL);
        for (size_t i = 0; i < batch.launch_count; i++) {
            for (int column = 0; column < COLUMN_COUNT; column++)
                launches[i].cells[column] =
                    batch.columns & COLUMN_BIT(column) ? random_cell(&seed) : NOT_MEASURED;
            for (int column = 0; round % 2 && column < COLUMN_COUNT; column++) {
                double cell = (double)launches[i].cells[column];
                launches[i].cells[column] = column_round(launches[i].cells[column]);
                assert_near((double)launches[i].cells[column], cell,
                            cell > 0 ? cell / (cell < 0x1p62 ? 512 : 256) : 0);
            }
            launches[i].cells[COLUMN_KERNEL] = (int64_t)random_below(&seed, batch.kernel_count);
        }
        assert_launches_come_back(&batch);
    }
}

static void recorded_launches_take_under_eight_bytes(void **state)
{
    (void)state;
    size_t packed_bytes = 0, launch_count = 0;
    for (int window = 0; window < 16; window++) {
        char path[sizeof TEST_DATA + 32];
        struct buffer text = {0};
        struct batch *batch;
        struct failure failure;
        snprintf(path, sizeof path, "%s/gpt2/gpt2-%02d.jsonl", TEST_DATA, window);
        assert_int_equal(buffer_read_file(&text, path, BATCH_MAX_BYTES), 0);
        assert_int_equal(batch_read(text.data, text.length, &batch, &failure), BATCH_READ_OK);
        packed_bytes += assert_launches_come_back(batch);
        launch_count += batch->launch_count;
        batch_read_free(batch);
        buffer_free(&text);
    }
    assert_in_range(packed_bytes, launch_count, 8 * launch_count);
}

static void any_figures_come_back(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int round = 0; round < 1000; round++) {
        struct figures figures = figures_empty(), unpacked;
        unsigned char bytes[MAX_FIGURES_BYTES];
        figures.launches = (int64_t)random_below(&seed, INT64_MAX);
        figures.measured_launches = (int64_t)random_below(&seed, 300);
        for (int sum = 0; sum < SUM_COUNT; sum++)
            figures.sums[sum] = random_cell(&seed);
        for (int estimate = 0; estimate < ESTIMATE_COUNT; estimate++)
            if (random_below(&seed, 2))
                figures.seconds[estimate] = random_unit(&seed) * (double)random_below(&seed, 3);
        if (random_below(&seed, 2))
            figures.seconds[ESTIMATE_MEASURED] = figures.seconds[ESTIMATE_GPU];
        struct unpacking packed = {bytes, .left = (size_t)(put_figures(bytes, &figures) - bytes)};
        assert_true(unpack_figures(packed, &unpacked));
        assert_memory_equal(&unpacked, &figures, sizeof figures);
        packed.left = random_below(&seed, packed.left);
        assert_false(unpack_figures(packed, &unpacked));
    }
}

/* Databases hold these bytes. */
static void stored_figures_keep_their_meaning(void **state)
{
    (void)state;
    static const unsigned char stored[] = "\x8b\x02\x02\x01\xac\x02\0\0\0\0\0\0\xe0\x3f";
    struct figures figures;
    assert_true(unpack_figures((struct unpacking){stored, .left = sizeof stored - 1}, &figures));
    assert_int_equal(figures.launches, 2);
    assert_int_equal(figures.measured_launches, 1);
    assert_int_equal(figures.sums[SUM_DURATION_NS], 300);
    assert_int_equal(figures.sums[SUM_LOAD_CONFLICTS], NOT_MEASURED);
    assert_near(figures.seconds[ESTIMATE_GPU], 0.5, 0);
    assert_near(figures.seconds[ESTIMATE_MEASURED], 0.5, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_launches_come_back),
        cmocka_unit_test(recorded_launches_take_under_eight_bytes),
        cmocka_unit_test(any_figures_come_back),
        cmocka_unit_test(stored_figures_keep_their_meaning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
