/* What judging costs the writer: for one new run after histories of several lengths, and for a
 * round over a fleet whose runs all change at once.
 *
 *     bench_judging FOLDER
 *
 * Times are this process's CPU, so they leave out waiting for the disk. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "batch_reader.h"
#include "daemon.h"
#include "detection.h"
#include "times.h"
#include "windows.h"

#define START_NS (20000 * DAY_NS)
#define TIMED_RUNS 64
#define FLEET_RUNS 1000

static struct batch *windows[WINDOW_COUNT];
static struct daemon parts;
static struct failure failure;

static double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Each returns the milliseconds that it took. */
static double add(const char *workload, int run, int64_t time_ns)
{
    static int count;
    char batch_id[32], run_id[32];
    struct batch batch = *windows[count % WINDOW_COUNT];
    snprintf(batch_id, sizeof batch_id, "batch-%d", count++);
    snprintf(run_id, sizeof run_id, "run-%d", run);
    batch.id = batch_id;
    batch.run = (struct batch_run){.id = run_id, .workload = workload};
    batch.time_ns = time_ns;
    bool is_duplicate;
    double start = cpu_ms();
    require(ingest_batch(&parts.ingest, &batch, NULL, time_ns, &is_duplicate, &failure) ==
                    STORE_OK &&
                folding_do_urgent(parts.ingest.folding, &failure) == STORE_OK,
            failure.message);
    return cpu_ms() - start;
}

static double judge(void)
{
    double start = cpu_ms();
    for (struct judging_round round = {0}; !round.is_over;)
        require(detection_judge(parts.store, &round, START_NS, 20 * MILLISECOND_NS, &failure) ==
                    STORE_OK,
                failure.message);
    return cpu_ms() - start;
}

static void measure_history(void)
{
    int run = 0;
    for (int length = 100; length <= 10000; length *= 10) {
        for (; run < length; run++)
            add("nightly", run, START_NS + run * HOUR_NS);
        judge();
        double judging = 0;
        for (int i = -WINDOW_COUNT; i < TIMED_RUNS; i++, run++) {
            add("nightly", run, START_NS + run * HOUR_NS);
            double took = judge();
            judging += i < 0 ? 0 : took; /* until every kernel has been met since the backlog */
        }
        printf("a new run after %5d: %6.2f ms\n", length, judging / TIMED_RUNS);
    }
}

static void measure_fleet(void)
{
    for (int hour = 0; hour < 8; hour++) {
        double adding = 0;
        for (int run = 0; run < FLEET_RUNS; run++) {
            char workload[32];
            snprintf(workload, sizeof workload, "fleet-%d", run % 100);
            for (int half = 0; half < (hour == 0 ? 3 : 1); half++)
                adding += add(workload, run, START_NS + hour * HOUR_NS + run * SECOND_NS);
        }
        double judging = judge();
        if (hour == 1 || hour == 7)
            printf("a batch for each of %d runs in hour %d: %.0f ms to store, %.0f ms to judge\n",
                   FLEET_RUNS, hour + 1, adding, judging);
    }
}

int main(int count, char **arguments)
{
    require(count == 2, "usage: bench_judging FOLDER");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/judging-%d.db", arguments[1], (int)getpid());
    windows_read(TEST_DATA "/gpt2", windows);
    parts.options = store_unlimited;
    parts.options.prompt_burst = INT32_MAX; /* never busy */
    require(daemon_open(&parts, path, NULL, &failure), failure.message);
    measure_history();
    measure_fleet();
    daemon_close(&parts);
    for (int i = 0; i < WINDOW_COUNT; i++)
        batch_read_free(windows[i]);
    return unlink(path) == 0 ? 0 : 2;
}
