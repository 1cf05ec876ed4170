#include "play.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "batch_reader.h"
#include "hash.h"
#include "times.h"
#include "windows.h"

#define GPU_STRIDE 7919  /* a prime, so that every GPU gets its turn */
#define BUSIEST_SHARE 10 /* one run in so many is of workload 0 */
#define USERS 200
#define CLUSTERS 3
#define PROJECTS 40
#define OLD_DAYS 30
#define MAX_ROWS 512
#define MAX_ROW_BYTES (COLUMN_COUNT * 21 + 2)

static struct batch *windows[WINDOW_COUNT];
static struct buffer header_ends[WINDOW_COUNT]; /* from "kernels" on */
static unsigned kernel_hashes[WINDOW_COUNT][MAX_ROWS];

void play_load(void)
{
    require(getenv("WINDOWS"), "WINDOWS must name the folder of the recorded windows");
    windows_read(getenv("WINDOWS"), windows);
    for (int i = 0; i < WINDOW_COUNT; i++) {
        require(windows[i]->launch_count <= MAX_ROWS, "a window has too many launches");
        struct buffer text = {0};
        batch_write(&text, windows[i]);
        const char *start = strstr(buffer_text(&text), "\"kernels\":");
        start = start ? start : "";
        require(*start, "a recorded window is unusable");
        buffer_append(&header_ends[i], start, strcspn(start, "\n") + 1);
        buffer_free(&text);
        for (size_t entry = 0; entry < windows[i]->kernel_count && entry < MAX_ROWS; entry++) {
            const struct batch_kernel *kernel = &windows[i]->kernels[entry];
            kernel_hashes[i][entry] = (unsigned)hash_text(
                hash_bytes(HASH_START, kernel->grid, sizeof kernel->grid), kernel->symbol);
        }
    }
}

void play_unload(void)
{
    for (int i = 0; i < WINDOW_COUNT; i++) {
        batch_read_free(windows[i]);
        buffer_free(&header_ends[i]);
    }
}

/* One window of one GPU. */
struct turn {
    const char *age; /* "old" or "live" */
    int64_t run, workload, gpu, sequence, time_ns;
    int window;
    struct batch_launch rows[MAX_ROWS];
};

static void place(const struct play *play, int64_t number, struct turn *turn)
{
    if (play->old_runs > 0) {
        int64_t hosts = play->gpus / GPUS_PER_RUN, span_ns = OLD_DAYS * DAY_NS;
        int64_t step_ns = (span_ns - (HOURS_PER_OLD_RUN + 1) * HOUR_NS) / play->old_runs;
        turn->age = "old";
        turn->run = number / (GPUS_PER_RUN * HOURS_PER_OLD_RUN);
        turn->gpu = turn->run % hosts * GPUS_PER_RUN + number % GPUS_PER_RUN;
        turn->sequence = number / GPUS_PER_RUN % HOURS_PER_OLD_RUN;
        turn->time_ns = (time_now_ns() - span_ns) / MINUTE_NS * MINUTE_NS + turn->run * step_ns +
                        turn->sequence * HOUR_NS;
    } else {
        turn->age = "live";
        turn->gpu = number * (play->together ? 1 : GPU_STRIDE) % play->gpus;
        turn->run = turn->gpu / GPUS_PER_RUN;
        turn->sequence = number / play->gpus;
        turn->time_ns = time_now_ns();
    }
    turn->time_ns -= turn->time_ns % MILLISECOND_NS;
    turn->workload = turn->run % BUSIEST_SHARE == 0
                         ? 0
                         : (turn->run - turn->run / BUSIEST_SHARE) % play->workloads;
    turn->window = (int)(hash_mix((uint64_t)number) % WINDOW_COUNT);
}

/* By up to 2% either way. */
static int64_t perturbed(int64_t count, uint64_t random)
{
    return count + count * ((int64_t)(random % 4001) - 2000) / 100000;
}

static void perturb(struct turn *turn, uint64_t seed)
{
    const struct batch *window = windows[turn->window];
    for (size_t i = 0; i < window->launch_count; i++) {
        turn->rows[i] = window->launches[i];
        int64_t *cells = turn->rows[i].cells;
        uint64_t random = hash_mix(seed * MAX_ROWS + i);
        for (int column = COLUMN_DRAM_BYTES; column < COLUMN_COUNT; column++)
            cells[column] = column_round(cells[column]); /* as the library does */
        for (int store = 0; store < 2; store++, random >>= 32) {
            int64_t *conflicts = &cells[COLUMN_LOAD_CONFLICTS + store];
            int64_t *wavefronts = &cells[COLUMN_LOAD_WAVEFRONTS + store];
            if (*wavefronts == NOT_MEASURED)
                continue;
            int64_t work = perturbed(*wavefronts - *conflicts, random & 0xffff);
            *conflicts = perturbed(*conflicts, random >> 16 & 0xffff);
            *wavefronts = *conflicts + work;
        }
    }
}

/* printf would cost the generator more than a batch costs the daemon. */
static char *put_number(char *at, int64_t number, char after)
{
    char digits[20];
    size_t count = 0;
    if (number == NOT_MEASURED)
        at = stpcpy(at, "null");
    else
        do
            digits[count++] = (char)('0' + number % 10);
        while ((number /= 10) > 0);
    while (count > 0)
        *at++ = digits[--count];
    *at++ = after;
    return at;
}

static void write_batch(const struct turn *turn, struct buffer *body)
{
    const struct batch *window = windows[turn->window];
    uint64_t process =
        hash_mix(hash_text((uint64_t)turn->run << 32 | (uint64_t)turn->gpu, turn->age));
    int64_t user = (turn->workload ? turn->workload : turn->run / BUSIEST_SHARE) % USERS;
    char time[TIME_TEXT_BYTES];
    time_format(turn->time_ns, time);
    buffer_format(body,
                  "{\"format\":1,\"id\":\"%016" PRIx64 "%016" PRIx64 "-%" PRId64 "\","
                  "\"launches\":%zu,\"time\":\"%s\",\"method\":\"sampled\","
                  "\"run\":{\"id\":\"%s-%" PRId64 "\",\"workload\":\"workload-%" PRId64 "\","
                  "\"job\":\"%s%" PRId64 "\",\"user\":\"user-%" PRId64 "\",\"branch\":\"main\","
                  "\"cluster\":\"cluster-%" PRId64 "\",\"labels\":{\"project\":\"p%" PRId64 "\"},"
                  "\"commit\":\"%07" PRIx64 "\"},"
                  "\"source\":{\"host\":\"node-%" PRId64 "\",\"rank\":%" PRId64 ","
                  "\"gpu_uuid\":\"GPU-%016" PRIx64 "%016" PRIx64 "\",\"gpu_model\":\"NVIDIA H200\","
                  "\"sms\":132,\"clock_mhz\":1980,\"driver\":\"580.159\","
                  "\"dram_gb_per_s\":4814,\"libraries\":{\"cuda\":\"13.0\",\"cublas\":\"13.1\","
                  "\"cudnn\":\"9.19\",\"nccl\":\"2.28\",\"torch\":\"2.11\"}},",
                  process, hash_mix(process), turn->sequence, window->launch_count, time, turn->age,
                  turn->run, turn->workload, turn->age, turn->run, user,
                  turn->gpu / GPUS_PER_RUN % CLUSTERS, user % PROJECTS,
                  hash_mix((uint64_t)turn->run) >> 36, turn->gpu / GPUS_PER_RUN,
                  turn->gpu % GPUS_PER_RUN, hash_mix((uint64_t)turn->gpu + 1), (uint64_t)turn->gpu);
    buffer_append(body, header_ends[turn->window].data, header_ends[turn->window].length);
    for (size_t i = 0; i < window->launch_count; i++) {
        char row[MAX_ROW_BYTES] = "[", *end = row + 1;
        for (int column = 0; column < COLUMN_COUNT; column++)
            if (window->columns & COLUMN_BIT(column))
                end = put_number(end, turn->rows[i].cells[column], ',');
        end[-1] = ']';
        *end++ = '\n';
        buffer_append(body, row, (size_t)(end - row));
    }
}

/* A series for each kernel, shape and column. A kernel goes by a short hash, not its symbol, and
 * times are whole milliseconds, which is all that VictoriaMetrics keeps. */
static void write_series(const struct turn *turn, bool is_by_gpu, struct buffer *body)
{
    static char values[COLUMN_COUNT][MAX_ROWS * 21]; /* of COLUMN_START_NS, the times */
    const struct batch *window = windows[turn->window];
    struct buffer labels = {0};
    for (size_t entry = 0; entry < window->kernel_count; entry++) {
        size_t lengths[COLUMN_COUNT] = {0};
        for (const struct batch_launch *row = turn->rows; row < turn->rows + window->launch_count;
             row++) {
            for (int column = COLUMN_START_NS;
                 row->cells[COLUMN_KERNEL] == (int64_t)entry && column <= COLUMN_STORE_WAVEFRONTS;
                 column++) {
                int64_t cell = row->cells[column] == NOT_MEASURED ? 0 : row->cells[column];
                if (column == COLUMN_START_NS)
                    cell = (turn->time_ns + cell) / MILLISECOND_NS;
                lengths[column] = (size_t)(put_number(values[column] + lengths[column], cell, ',') -
                                           values[column]);
            }
        }
        buffer_clear(&labels);
        buffer_format(&labels, "\",\"workload\":\"workload-%" PRId64 "\",\"kernel\":\"%08x\"",
                      turn->workload, kernel_hashes[turn->window][entry]);
        if (is_by_gpu)
            buffer_format(&labels, ",\"run\":\"live-%" PRId64 "\",\"gpu\":\"%" PRId64 "\"",
                          turn->run, turn->gpu);
        for (int column = COLUMN_DURATION_NS; column < COLUMN_COUNT && lengths[column]; column++) {
            buffer_append_text(body, "{\"metric\":{\"__name__\":\"");
            buffer_append_text(body, batch_columns[column].name);
            buffer_append(body, labels.data, labels.length);
            buffer_append_text(body, "},\"values\":[");
            buffer_append(body, values[column], lengths[column] - 1);
            buffer_append_text(body, "],\"timestamps\":[");
            buffer_append(body, values[COLUMN_START_NS], lengths[COLUMN_START_NS] - 1);
            buffer_append_text(body, "]}\n");
        }
    }
    buffer_free(&labels);
}

int64_t play_batch(const struct play *play, int64_t number, struct buffer *body)
{
    static struct turn turn;
    place(play, number, &turn);
    perturb(&turn, (uint64_t)number);
    buffer_clear(body);
    if (play->format == PLAY_BATCHES)
        write_batch(&turn, body);
    else
        write_series(&turn, play->format == PLAY_SERIES_BY_GPU, body);
    return (int64_t)windows[turn.window]->launch_count;
}

void play_heartbeat(const struct play *play, int64_t number, struct buffer *body)
{
    buffer_clear(body);
    buffer_format(body, "{\"host\":\"node-%" PRId64 "\",\"waiting\":0,\"dropped\":0}",
                  number % (play->gpus / GPUS_PER_RUN));
}
