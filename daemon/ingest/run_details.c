#include "run_details.h"

#include "explanation_text.h"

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
    for (size_t i = 0; i < batch->kernel_count; i++) {
        const struct batch_kernel *kernel = &batch->kernels[i];
        if (kernel->line_count == 0)
            continue;
        database_send(writer, "INSERT INTO runs_with_lines VALUES (?1, ?2) ON CONFLICT DO NOTHING",
                      VALUES(entries[i].kernel.id, run_id));
        for (size_t line = 0; line < kernel->line_count; line++)
            add_line(writer, run_id, entries[i].kernel.id, &kernel->lines[line]);
        if (kernel->explanation)
            add_explanation(writer, run_id, entries[i].kernel.id, kernel);
    }
}
