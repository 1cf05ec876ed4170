#include "run_details.h"

#include <stdlib.h>

#include "explanation_text.h"
#include "pipe_use.h"

static bool has_details(const struct batch *batch)
{
    for (size_t i = 0; i < batch->kernel_count; i++)
        if (batch->kernels[i].line_count > 0)
            return true;
    return (batch->columns & COLUMN_BIT(COLUMN_DRAM_BYTES)) && batch->source.dram_gb_per_s > 0;
}

/* Counts that would overflow are left out whole, which keeps the degree true. */
static void add_line(struct database *writer, int64_t run_id, int64_t kernel_id,
                     const struct batch_line *line)
{
    database_send(writer,
                  "INSERT INTO lines VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)"
                  " ON CONFLICT (run_id, kernel_id, file, line, code_offset, access) DO UPDATE"
                  " SET wavefronts = lines.wavefronts + ?7,"
                  " excess_wavefronts = lines.excess_wavefronts + ?8 WHERE lines.wavefronts <= ?9",
                  VALUES(run_id, kernel_id, line->file ? line->file : "", line->line, line->offset,
                         line->access, line->wavefronts, line->excess_wavefronts,
                         INT64_MAX - line->wavefronts));
}

static void add_explanation(struct database *writer, int64_t run_id, int64_t kernel_id,
                            const struct batch_kernel *kernel)
{
    struct buffer members = {0};
    int64_t excess = 0;
    for (size_t i = 0; i < kernel->line_count; i++)
        excess += kernel->lines[i].excess_wavefronts;
    explanation_text_write(&members, kernel->explanation);
    database_require_memory(writer, !members.failed);
    database_send(writer,
                  "INSERT INTO explanations AS e VALUES (?1, ?2, ?3, ?4)"
                  " ON CONFLICT (run_id, kernel_id) DO UPDATE"
                  " SET excess_wavefronts = ?3, members = ?4 WHERE e.excess_wavefronts < ?3",
                  VALUES(run_id, kernel_id, excess, buffer_text(&members)));
    buffer_free(&members);
}

void run_details_add(struct database *writer, const struct batch *batch, int64_t run_id,
                     const struct catalog_entry *entries)
{
    if (!has_details(batch))
        return;
    struct pipe_use *uses = pipe_use_of_kernels(batch);
    for (size_t i = 0; database_require_memory(writer, uses) && i < batch->kernel_count; i++) {
        const struct batch_kernel *kernel = &batch->kernels[i];
        if (kernel->line_count == 0 && uses[i].seconds == 0)
            continue;
        database_send(writer,
                      "INSERT INTO pipe_use AS u VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
                      " ON CONFLICT (kernel_id, run_id) DO UPDATE SET seconds = u.seconds + ?3,"
                      " shared_seconds = u.shared_seconds + ?4, dram_seconds = u.dram_seconds + ?5,"
                      " has_lines = greatest(u.has_lines, ?6)",
                      VALUES(entries[i].kernel.id, run_id, uses[i].seconds, uses[i].shared_seconds,
                             uses[i].dram_seconds, kernel->line_count > 0));
        for (size_t line = 0; line < kernel->line_count; line++)
            add_line(writer, run_id, entries[i].kernel.id, &kernel->lines[line]);
        if (kernel->explanation && kernel->line_count > 0)
            add_explanation(writer, run_id, entries[i].kernel.id, kernel);
    }
    free(uses);
}
