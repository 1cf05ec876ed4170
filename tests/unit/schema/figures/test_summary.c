#include <cJSON.h>
#include <stdio.h>
#include <string.h>

#include "batch_reader.h"
#include "json_writer.h"
#include "short_names.h"
#include "summary.h"
#include "unit.h"

#define RECORDED_BATCHES 16
#define RECORDED_KERNELS 50

static const cJSON *member(const cJSON *object, const char *name)
{
    const cJSON *found = cJSON_GetObjectItemCaseSensitive(object, name);
    assert_non_null(found);
    return found;
}

static double number(const cJSON *object, const char *name)
{
    return cJSON_GetNumberValue(member(object, name));
}

/* Destroys the summary. */
static cJSON *finish(struct summary *summary)
{
    struct buffer json = {0};
    json_open_object(&json, NULL);
    summary_write(&json, summary);
    json_close_object(&json);
    cJSON *parsed = cJSON_Parse(buffer_text(&json));
    assert_non_null(parsed);
    buffer_free(&json);
    summary_destroy(summary);
    return parsed;
}

static cJSON *summarise_recorded_run(void)
{
    struct summary *summary = summary_create();
    for (int i = 0; i < RECORDED_BATCHES; i++) {
        char path[sizeof TEST_DATA + 32];
        struct buffer text = {0};
        struct batch *batch;
        struct failure failure;
        snprintf(path, sizeof path, TEST_DATA "/gpt2/gpt2-%02d.jsonl", i);
        assert_int_equal(buffer_read_file(&text, path, BATCH_MAX_BYTES), 0);
        assert_int_equal(batch_read(text.data, text.length, &batch, &failure), BATCH_READ_OK);
        assert_true(summary_add(summary, batch));
        batch_read_free(batch);
        buffer_free(&text);
    }
    return finish(summary);
}

static void ranks_a_training_run(void **state)
{
    (void)state;
    cJSON *report = summarise_recorded_run();
    const cJSON *total = member(report, "total"), *items = member(report, "items");
    assert_near(number(report, "batches"), RECORDED_BATCHES, 0);
    assert_int_equal(cJSON_GetArraySize(member(report, "runs")), 1);
    assert_int_equal(cJSON_GetArraySize(items), RECORDED_KERNELS);
    assert_near(number(total, "launches"), 3313, 0);
    assert_near(number(total, "lost_share"), 0.0035, 0.0005);
    double previous = INFINITY, sum = 0;
    for (const cJSON *item = items->child; item; item = item->next) {
        assert_true(number(item, "lost_seconds") <= previous);
        previous = number(item, "lost_seconds");
        sum += previous;
    }
    assert_near(sum, number(total, "lost_seconds"), 1e-9);
    cJSON_Delete(report);
}

static void its_names_are_told_apart_without_numbers(void **state)
{
    (void)state;
    cJSON *report = summarise_recorded_run();
    const char *names[RECORDED_KERNELS];
    for (int i = 0; i < RECORDED_KERNELS; i++)
        names[i] = member(cJSON_GetArrayItem(member(report, "items"), i), "name")->valuestring;
    struct buffer *results = short_names_of_kernels(names, RECORDED_KERNELS, 56);
    for (int i = 0; i < RECORDED_KERNELS; i++) {
        assert_null(strstr(buffer_text(&results[i]), " #"));
        assert_null(strstr(buffer_text(&results[i]), "at::native"));
    }
    short_names_free(results, RECORDED_KERNELS);
    cJSON_Delete(report);
}

static void keeps_workloads_and_models_apart_and_counts_problems(void **state)
{
    (void)state;
    const struct batch_kernel kernels[] = {
        {.symbol = "_Z4copyPf", .grid = {1, 1, 1}, .block = {32, 1, 1}, .represents = NAN},
        {.symbol = "never_launched", .grid = {1, 1, 1}, .block = {32, 1, 1}, .represents = NAN},
        {.symbol = "_Z4copyPf", .grid = {2, 1, 1}, .block = {32, 1, 1}, .represents = NAN},
    };
    struct batch_launch launches[] = {batch_launch_unmeasured(), batch_launch_unmeasured()};
    launches[0].cells[COLUMN_KERNEL] = 0;
    launches[1].cells[COLUMN_KERNEL] = 2;
    struct batch batch = {
        .run = {.id = "run", .workload = "a"},
        .source = {.gpu_model = "H200"},
        .kernels = kernels,
        .kernel_count = COUNT_OF(kernels),
        .launches = launches,
        .launch_count = COUNT_OF(launches),
        .problems = &(struct batch_problem){.code = "busy"},
        .problem_count = 1,
    };
    struct summary *summary = summary_create();
    assert_true(summary_is_unexplained(summary));
    assert_true(summary_add(summary, &batch) && summary_add(summary, &batch));
    batch.source.gpu_model = "L4";
    assert_true(summary_add(summary, &batch));
    batch.run.workload = "b";
    assert_true(summary_add(summary, &batch));
    assert_false(summary_is_unexplained(summary));

    cJSON *report = finish(summary);
    const cJSON *first = member(report, "items")->child;
    assert_int_equal(cJSON_GetArraySize(member(report, "items")), 3);
    assert_string_equal(member(first, "name")->valuestring, "copy(float*)");
    assert_near(number(first, "launches"), 4, 0);
    assert_true(cJSON_IsNull(member(first, "load_conflicts")));
    assert_int_equal(cJSON_GetArraySize(member(report, "runs")), 2);
    assert_int_equal(cJSON_GetArraySize(member(report, "problems")), 1);
    assert_near(number(member(report, "problems")->child, "count"), 4, 0);
    cJSON_Delete(report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_a_training_run),
        cmocka_unit_test(its_names_are_told_apart_without_numbers),
        cmocka_unit_test(keeps_workloads_and_models_apart_and_counts_problems),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
