#include "advice.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "closed_kernels.h"
#include "json_writer.h"
#include "verdict.h"

#define POWER_OF_TWO_TOLERANCE 0.05

/* Waits for global memory's traffic alone give a clean kernel a degree of up to about this. */
#define MOST_DEGREE_OF_WAITS 1.2

/* Conflicts are probably hidden where DRAM is this busy, and shared memory is less so. */
#define BUSY_DRAM_SHARE 0.6

#define PAD_OR_SWIZZLE "pad each row of the shared array, or swizzle its columns"
#define REDUCE_FIRST "reduce within the warp and let one thread add the result"

static const char *const access_words[ACCESS_COUNT] = {
    [ACCESS_OTHER] = "Accesses", [ACCESS_LOAD] = "Loads",          [ACCESS_STORE] = "Stores",
    [ACCESS_ATOMIC] = "Atomics", [ACCESS_MATRIX] = "Matrix moves", [ACCESS_COPY] = "Async copies",
};

static bool is_power_of_two(double degree)
{
    double nearest = exp2(round(log2(degree)));
    return nearest >= 2 && fabs(degree / nearest - 1) <= POWER_OF_TWO_TOLERANCE;
}

static double degree_of_line(const struct batch_line *line)
{
    return figures_degree_of(line->excess_wavefronts, line->wavefronts);
}

static double counted_degree(const struct figures *figures)
{
    return fmax(figures_degree(figures), figures_all_degree(figures));
}

static bool lines_conflict(const struct line_set *lines)
{
    return lines->count > 0 && lines->items[0].excess_wavefronts > 0;
}

static void append_for_line(struct buffer *text, const struct batch_line *line)
{
    double degree = degree_of_line(line);
    buffer_append_text(text, access_words[line->access]);
    if (line->file && line->line > 0)
        buffer_format(text, " at %s:%" PRId64, basename(line->file), line->line);
    else if (line->offset != NOT_MEASURED)
        buffer_format(text, " at offset 0x%" PRIx64, line->offset);
    if (isnan(degree))
        buffer_append_text(text, " conflict: ");
    else
        buffer_format(text, " conflict %.3g-way: ", degree);
    if (line->access == ACCESS_ATOMIC)
        buffer_append_text(text, "if threads meet in one cell, " REDUCE_FIRST ".");
    else if (is_power_of_two(degree))
        buffer_append_text(text, PAD_OR_SWIZZLE ".");
    else
        buffer_append_text(text, "lay the data out so that a warp's threads use different banks.");
}

/* Loads and stores are counted in other launches than all traffic, so compare their degrees and not
 * their sums. */
static bool is_mostly_other_traffic(const struct figures *figures)
{
    double degree = figures_degree(figures);
    bool has_no_loads_or_stores = figures->sums[SUM_PAIRED_WAVEFRONTS] == 0;
    return figures_all_degree(figures) - 1 > 2 * ((has_no_loads_or_stores ? 1 : degree) - 1);
}

static void append_for_counters(struct buffer *text, const struct figures *figures)
{
    const int64_t *sums = figures->sums;
    bool is_load = sums[SUM_LOAD_CONFLICTS] >= sums[SUM_STORE_CONFLICTS];
    double degree = is_load
                        ? figures_degree_of(sums[SUM_LOAD_CONFLICTS], sums[SUM_LOAD_WAVEFRONTS])
                        : figures_degree_of(sums[SUM_STORE_CONFLICTS], sums[SUM_STORE_WAVEFRONTS]);
    if (is_mostly_other_traffic(figures))
        buffer_append_text(text, "Most conflicts are in atomics or cp.async (--lines tells which); "
                                 "for contended atomics, " REDUCE_FIRST ".");
    else if (is_power_of_two(degree))
        buffer_format(text, "%s conflict %.0f-way (--lines finds them): " PAD_OR_SWIZZLE ".",
                      access_words[is_load ? ACCESS_LOAD : ACCESS_STORE],
                      exp2(round(log2(degree))));
    else
        buffer_append_text(text,
                           "Run it with --lines to see whether addresses conflict, and where.");
}

static void append_whether_hidden(struct buffer *text, const struct figures *figures)
{
    double dram_share = units_dram_share(figures);
    if (dram_share >= BUSY_DRAM_SHARE && units_shared_share(figures) < dram_share)
        buffer_format(text,
                      " The cost is probably hidden behind global memory, which is %.0f%% busy, so "
                      "expect little from a fix.",
                      100 * dram_share);
}

void advice_append(struct buffer *text, const struct advice_input *input)
{
    const struct line_set *lines = &input->lines;
    double degree = counted_degree(&input->figures);
    if (!(degree >= VERDICT_NOISE_DEGREE) && !lines_conflict(lines))
        return;
    if (kernel_is_closed(input->name)) {
        buffer_append_text(text,
                           "This is a closed kernel of NVIDIA's, so there is nothing to edit.");
    } else if (lines->count > 0 && !lines_conflict(lines)) {
        buffer_append_text(text, "Its addresses do not conflict. The counters also count waits for "
                                 "other traffic, which no layout removes.");
    } else if (lines->count == 0 && degree < MOST_DEGREE_OF_WAITS) {
        buffer_append_text(text,
                           "So few conflicts may be only waits for other traffic; --lines tells.");
    } else {
        if (lines->count > 0)
            append_for_line(text, &lines->items[0]);
        else
            append_for_counters(text, &input->figures);
        append_whether_hidden(text, &input->figures);
    }
}

void advice_write(struct buffer *json, const struct advice_input *input)
{
    struct buffer text = {0};
    advice_append(&text, input);
    json_bool(json, "vendor", kernel_is_closed(input->name));
    json_text(json, "advice", text.data);
    json->failed |= text.failed;
    buffer_free(&text);
}

void advice_write_lines(struct buffer *json, const struct line_set *lines)
{
    json_open_array(json, "lines");
    for (size_t i = 0; i < lines->count; i++) {
        json_open_object(json, NULL);
        batch_write_line(json, &lines->items[i]);
        json_number(json, "degree", degree_of_line(&lines->items[i]));
        json_close_object(json);
    }
    json_close_array(json);
}
