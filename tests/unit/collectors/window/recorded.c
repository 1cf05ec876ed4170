#include "recorded.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "unit.h"

/* 0 past the end of the line, for the fields that older recordings lack. */
static int64_t next_number(char **text)
{
    int64_t number = strtoll(*text, text, 10);
    *text += **text == ',';
    return number;
}

static void read_launch(char *text, struct trace *trace)
{
    struct launch launch = {0};
    struct batch_kernel kernel = {.represents = NAN};
    launch.start_ns = next_number(&text);
    launch.end_ns = next_number(&text);
    next_number(&text);
    launch.in_graph = next_number(&text) != 0;
    for (int axis = 0; axis < 3; axis++)
        kernel.grid[axis] = next_number(&text);
    for (int axis = 0; axis < 3; axis++)
        kernel.block[axis] = next_number(&text);
    kernel.shared_bytes = next_number(&text);
    next_number(&text);
    text[strcspn(text, "\n")] = '\0';
    kernel.symbol = text + 1;
    assert_true(trace_add(trace, launch, &kernel));
}

static void read_sample(char *text, struct recorded *recorded)
{
    assert_true(ARRAY_RESERVE(recorded->samples.items, recorded->sample_capacity,
                              recorded->samples.count + 1));
    struct sample *sample = &recorded->samples.items[recorded->samples.count++];
    *sample = (struct sample){.start_ns = next_number(&text)};
    sample->end_ns = next_number(&text);
    for (int counter = 0; counter < COUNTER_COUNT; counter++)
        sample->counts[counter] = next_number(&text);
    sample->cycles = next_number(&text);
    sample->switch_cycles = next_number(&text);
    sample->idle_cycles = next_number(&text);
}

static int by_start(const void *left_item, const void *right_item)
{
    const struct sample *left = left_item, *right = right_item;
    return (left->start_ns > right->start_ns) - (left->start_ns < right->start_ns);
}

bool recorded_read(const char *path, int index, struct recorded *recorded)
{
    char line[8192];
    int window = -1;
    *recorded = (struct recorded){0};
    gzFile file = gzopen(path, "r");
    assert_non_null(file);
    while (window <= index && gzgets(file, line, sizeof line)) {
        if (line[0] == 'W')
            window++;
        else if (window == index && line[0] == 'K')
            read_launch(line + 1, &recorded->trace);
        else if (window == index)
            read_sample(line + 1, recorded);
    }
    gzclose(file);
    if (recorded->samples.items)
        qsort(recorded->samples.items, recorded->samples.count, sizeof *recorded->samples.items,
              by_start);
    trace_select(&recorded->trace, 0, COUNTED_LOADS_AND_STORES);
    return window >= index;
}

void recorded_coarsen(struct recorded *recorded, size_t factor, size_t skipped)
{
    struct samples *samples = &recorded->samples;
    size_t count = 1; /* the first spans what came before */
    for (size_t first = 1 + skipped; first + factor <= samples->count; first += factor) {
        struct sample sum = samples->items[first];
        for (size_t i = first + 1; i < first + factor; i++) {
            const struct sample *sample = &samples->items[i];
            sum.end_ns = sample->end_ns;
            for (int counter = 0; counter < COUNTER_COUNT; counter++)
                sum.counts[counter] += sample->counts[counter];
            sum.cycles += sample->cycles;
            sum.switch_cycles += sample->switch_cycles;
            sum.idle_cycles += sample->idle_cycles;
        }
        samples->items[count++] = sum;
    }
    samples->count = count;
}

void recorded_free(struct recorded *recorded)
{
    free(recorded->samples.items);
    trace_free(&recorded->trace);
}
