#include "recording.h"

#include <inttypes.h>

static void write_dimensions(struct buffer *text, const int64_t dimensions[3])
{
    buffer_format(text, " %" PRId64 ",%" PRId64 ",%" PRId64, dimensions[0], dimensions[1],
                  dimensions[2]);
}

void recording_write(struct buffer *text, unsigned number, const struct samples *samples,
                     const struct trace *trace)
{
    buffer_format(text, "W %u\n", number);
    for (size_t i = 0; i < trace->launch_count; i++) {
        const struct launch *launch = &trace->launches[i];
        const struct batch_kernel *kernel = &trace->kernels[launch->kernel];
        buffer_format(text, "K %" PRId64 " %" PRId64 " 0 %d", launch->start_ns, launch->end_ns,
                      launch->in_graph);
        write_dimensions(text, kernel->grid);
        write_dimensions(text, kernel->block);
        buffer_format(text, " %" PRId64 " 0 %s\n", kernel->shared_bytes, kernel->symbol);
    }
    for (size_t i = 0; i < samples->count; i++) {
        const struct sample *sample = &samples->items[i];
        buffer_format(text, "S %" PRId64 " %" PRId64, sample->start_ns, sample->end_ns);
        for (int counter = 0; counter < COUNTER_COUNT; counter++)
            buffer_format(text, " %" PRId64, sample->counts[counter]);
        buffer_format(text, " %" PRId64 " %" PRId64 " %" PRId64, sample->cycles,
                      sample->switch_cycles, sample->idle_cycles);
        for (int column = 0; column < COLUMN_COUNT; column++)
            if (samples->columns_by_time & COLUMN_BIT(column))
                buffer_format(text, " %s=%" PRId64, batch_columns[column].name,
                              sample->cells[column]);
        buffer_append_text(text, "\n");
    }
}
