/* A diff in words and as JSON. */
#include <math.h>
#include <stdlib.h>

#include "diff.h"
#include "json_writer.h"
#include "public_id.h"
#include "short_names.h"

const char *const diff_part_names[PART_COUNT] = {"slower", "more_often", "new", "gone", "idle"};

#define COUNT_LAUNCHES                                                                             \
    "let the job keep its GPU busy for 20 s or more, or run it with --method exact"

const struct diff_lack_wording diff_lacks[DIFF_LACK_COUNT] = {
    [DIFF_LACKS_BASE_COUNTS] = {"base_not_counted", "the base has no stretch of counted launches",
                                COUNT_LAUNCHES},
    [DIFF_LACKS_HEAD_COUNTS] = {"head_not_counted", "the head has no stretch of counted launches",
                                COUNT_LAUNCHES},
    [DIFF_LACKS_WHOLE_RUN] = {"partly_counted",
                              "the exact method measured only some of a run's launches",
                              "use --method sampled, or --method exact without --kernel, --skip "
                              "and --launches"},
    [DIFF_LACKS_ONE_METHOD] = {"other_method",
                               "one side is exact and the other sampled, so their times differ",
                               "run both with the same --method"},
    [DIFF_LACKS_ONE_SIZE] = {"other_size",
                             "there is no common unit of work: the same kernels have other grids, "
                             "as with another batch size",
                             "compare runs whose inputs have the same size"},
    [DIFF_LACKS_UNIT] = {"no_unit",
                         "there is no common unit of work: no one group of kernels kept its "
                         "proportions",
                         "compare runs of one program on like inputs, or longer runs"},
};

static void write_counts(struct buffer *json, const char *key, const struct diff_side *side)
{
    const void *model;
    json_open_object(json, key);
    json_text(json, "method",
              side->stretch_count == 0
                  ? NULL
                  : batch_method_names[side->is_exact ? METHOD_EXACT : METHOD_SAMPLED]);
    json_count(json, "runs", (int64_t)side->run_count);
    json_count(json, "gpus", (int64_t)side->lane_count);
    json_count(json, "stretches", (int64_t)(side->stretch_count - side->odd_count));
    json_count(json, "odd_stretches", (int64_t)side->odd_count);
    json_number(json, "idle_share", side->is_exact ? NAN : side->idle_share);
    json_number(json, "clock_mhz", round(diff_side_clock_mhz(side)));
    json_open_array(json, "gpu_models");
    MAP_FOR_EACH (model, &side->gpu_models)
        json_text(json, NULL, map_key_of(model).text);
    json_close_array(json);
    json_close_object(json);
}

static void write_kernel(struct buffer *json, const struct side_kernel *kernel,
                         const struct buffer *short_name)
{
    public_id_write(json, "kernel_id", kernel->id);
    json_text(json, "kernel", kernel->name);
    json_text(json, "short_name", buffer_text(short_name));
}

static void write_item_side(struct buffer *json, const char *key, const struct item_side *side,
                            const struct buffer *short_name)
{
    if (!side->shape) {
        json_raw(json, key, "null");
        return;
    }
    json_open_object(json, key);
    write_kernel(json, side->shape->kernel, short_name);
    json_number(json, "time", side->time);
    json_number(json, "launches", side->launches);
    json_number(json, "duration_ns", side->duration_ns);
    batch_write_dimensions(json, "grid", side->shape->launch.grid);
    batch_write_dimensions(json, "block", side->shape->launch.block);
    side_shape_write_resources(json, side->shape);
    json_close_object(json);
}

/* `short_names` are the base's and the head's. */
static void write_item(struct buffer *json, const struct diff_item *item,
                       const struct buffer *short_names)
{
    bool is_in_head = item->head.shape;
    json_open_object(json, NULL);
    write_kernel(json, (is_in_head ? item->head : item->base).shape->kernel,
                 &short_names[is_in_head]);
    json_text(json, "part", diff_part_names[item->part]);
    json_number(json, "change", item->change);
    json_text(json, "why", item->why.code);
    json_text(json, "detail", item->why.code ? item->why.words : NULL);
    write_item_side(json, "base", &item->base, &short_names[0]);
    write_item_side(json, "head", &item->head, &short_names[1]);
    json_close_object(json);
}

/* The largest changes are at both ends, so the items that are left out are in one piece. */
static void write_items(struct buffer *json, const struct diff *diff, size_t most)
{
    size_t count = most < diff->item_count ? most : diff->item_count, front = 0;
    size_t skipped = diff->item_count - count;
    for (size_t back = diff->item_count; back - front > skipped;)
        if (diff->items[front].change >= -diff->items[back - 1].change)
            front++;
        else
            back--;
    const char **names = calloc(2 * count + 1, sizeof *names);
    for (size_t i = 0; names && i < count; i++) {
        const struct diff_item *item = &diff->items[i < front ? i : i + skipped];
        names[2 * i] = (item->base.shape ? item->base : item->head).shape->kernel->name;
        names[2 * i + 1] = (item->head.shape ? item->head : item->base).shape->kernel->name;
    }
    struct buffer *short_names =
        names ? short_names_of_kernels(names, 2 * count, SHORT_NAME_API_COLUMNS) : NULL;
    json->failed |= !short_names;
    json_count(json, "total", (int64_t)diff->item_count);
    json_open_array(json, "items");
    for (size_t i = 0; short_names && i < count; i++)
        write_item(json, &diff->items[i < front ? i : i + skipped], &short_names[2 * i]);
    json_close_array(json);
    short_names_free(short_names, 2 * count);
    free(names);
}

void diff_append_summary(struct buffer *text, const struct diff *diff)
{
    static const char *const words[PART_COUNT][2] = {
        [PART_SLOWER] = {"kernels that are slower", "kernels that are faster"},
        [PART_MORE_OFTEN] = {"kernels that are launched more often",
                             "kernels that are launched less often"},
        [PART_NEW] = {"new kernels", "new kernels"},
        [PART_GONE] = {"kernels that are gone or replaced", "kernels that are gone or replaced"},
        [PART_IDLE] = {"more idle time, in which the GPU waits for the host", "less idle time"}};
    enum diff_part part = diff_largest_part(diff);
    if (fabs(diff->change) < 2 * diff->uncertainty)
        buffer_append_text(text, "That is within its uncertainty.");
    else if (diff->is_of_clock)
        buffer_format(text, "The GPU's clock fell from %.0f to %.0f MHz.",
                      diff_side_clock_mhz(diff->base), diff_side_clock_mhz(diff->head));
    else
        buffer_format(text, "The largest part is %s.", words[part][diff->change < 0]);
}

void diff_write(struct buffer *json, const struct diff *diff, size_t most_items)
{
    struct buffer summary = {0};
    if (!diff->lack)
        diff_append_summary(&summary, diff);
    json->failed |= summary.failed;
    json_number(json, "change", diff->change);
    json_number(json, "uncertainty", diff->uncertainty);
    json_text(json, "largest_part", diff->lack ? NULL : diff_part_names[diff_largest_part(diff)]);
    json_text(json, "summary", summary.data);
    buffer_free(&summary);
    json_text(json, "code", diff_lacks[diff->lack].code);
    json_text(json, "reason", diff_lacks[diff->lack].reason);
    json_text(json, "fix", diff_lacks[diff->lack].fix);
    json_open_object(json, "parts");
    for (int part = 0; part < PART_COUNT; part++)
        json_number(json, diff_part_names[part], diff->parts[part]);
    json_close_object(json);
    json_number(json, "unit_share", diff->unit_share);
    json_bool(json, "across_gpu_models", diff->is_across_models);
    json_open_object(json, "counted");
    write_counts(json, "base", diff->base);
    write_counts(json, "head", diff->head);
    json_close_object(json);
    write_items(json, diff, most_items);
}
