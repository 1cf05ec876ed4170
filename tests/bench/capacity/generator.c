/* Plays a fleet to a server on this machine, and prints what it took as JSON.
 *
 *     load_generator PORT [NAME=NUMBER...]
 *
 * It stops after `seconds`, after the old runs, or at SIGTERM. With a `rate`, a batch's time counts
 * from when it was due, so a server that stalls cannot hide it. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "play.h"
#include "sender.h"
#include "text.h"
#include "times.h"
#include "windows.h"

#define BATCHES_PER_HEARTBEAT (2 * GPUS_PER_RUN) /* a window every 30 s, a heartbeat every 60 */
#define LONGEST_MS 60000

static struct play play = {.gpus = 30000, .workloads = 2000};
static int64_t format, first, rate, seconds = INT32_MAX;
static volatile sig_atomic_t is_stopping;

static struct {
    int64_t batches, launches, refused;
    int64_t by_milliseconds[LONGEST_MS + 1];
} taken;

static void read_argument(const char *argument)
{
    static const struct {
        const char *prefix;
        int64_t *value;
    } names[] = {
        {"gpus=", &play.gpus},
        {"workloads=", &play.workloads},
        {"old_runs=", &play.old_runs},
        {"together=", &play.together},
        {"format=", &format}, /* an enum play_format */
        {"first=", &first},   /* the number of the first batch, to go on from an earlier play */
        {"rate=", &rate},     /* batches a second; 0 for as many as are taken */
        {"seconds=", &seconds},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_starts_with(argument, names[i].prefix) &&
            text_parse_count(argument + strlen(names[i].prefix), names[i].value))
            return;
    require(false, "an argument is not a known NAME=NUMBER");
}

static void stop(int number)
{
    (void)number;
    is_stopping = 1;
}

/* A request's tag is its launches, and 0 for a heartbeat. */
static void collect(int timeout_ms)
{
    struct sent replies[SENDER_CONNECTIONS];
    int count = sender_collect(replies, timeout_ms);
    for (const struct sent *reply = replies; reply < replies + count; reply++) {
        int64_t milliseconds = (time_monotonic_ns() - reply->start_ns) / MILLISECOND_NS;
        require(reply->status / 100 == 2 || reply->status == 503, "a request was refused for good");
        if (reply->status == 503) {
            taken.refused++;
        } else if (reply->tag > 0) {
            taken.batches++;
            taken.launches += reply->tag;
            taken.by_milliseconds[milliseconds < LONGEST_MS ? milliseconds : LONGEST_MS]++;
        }
    }
}

static void post(const char *path, const struct buffer *body, struct sent request)
{
    while (sender_busy_count() == SENDER_CONNECTIONS)
        collect(-1);
    sender_post(path, body, request);
}

static int percentile_ms(double share)
{
    int milliseconds = 0;
    for (int64_t count = 0; milliseconds < LONGEST_MS; milliseconds++)
        if ((double)(count += taken.by_milliseconds[milliseconds]) >= share * (double)taken.batches)
            break;
    return milliseconds + 1;
}

/* Returns the number after the last. */
static int64_t play_all(int64_t start_ns)
{
    struct buffer body = {0};
    int64_t number = first;
    int64_t end = play.old_runs ? play.old_runs * GPUS_PER_RUN * HOURS_PER_OLD_RUN : INT64_MAX;
    while (!is_stopping && number < end && (time_monotonic_ns() - start_ns) / SECOND_NS < seconds) {
        int64_t now_ns = time_monotonic_ns();
        int64_t due_ns = rate ? start_ns + (number - first) * SECOND_NS / rate : now_ns;
        collect(due_ns > now_ns ? 1 : 0);
        if (due_ns > now_ns)
            continue;
        int64_t launches = play_batch(&play, number++, &body);
        post(play.format == PLAY_BATCHES ? "/api/v1/batches" : "/api/v1/import", &body,
             (struct sent){.tag = launches, .start_ns = due_ns});
        if (play.format == PLAY_BATCHES && !play.old_runs && number % BATCHES_PER_HEARTBEAT == 0) {
            play_heartbeat(&play, number / BATCHES_PER_HEARTBEAT, &body);
            post("/api/v1/heartbeats", &body, (struct sent){0});
        }
    }
    while (sender_busy_count() > 0)
        collect(-1);
    buffer_free(&body);
    return number;
}

int main(int count, char **arguments)
{
    int64_t port = 0;
    require(count >= 2 && text_parse_count(arguments[1], &port) && port <= UINT16_MAX,
            "usage: load_generator PORT [NAME=NUMBER...]");
    for (int i = 2; i < count; i++)
        read_argument(arguments[i]);
    require(play.gpus >= GPUS_PER_RUN && play.workloads > 0 && format <= PLAY_SERIES_BY_WORKLOAD,
            "gpus, workloads or format is out of range");
    play.format = (enum play_format)format;
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = stop, .sa_flags = SA_RESTART}, NULL);
    play_load();
    sender_connect((int)port);

    int64_t start_ns = time_monotonic_ns(), next = play_all(start_ns);
    printf("{\"seconds\":%.3f,\"batches\":%" PRId64 ",\"launches\":%" PRId64 ",\"refused\":%" PRId64
           ",\"next\":%" PRId64 ",\"p50_ms\":%d,\"p99_ms\":%d}\n",
           (double)(time_monotonic_ns() - start_ns) / 1e9, taken.batches, taken.launches,
           taken.refused, next, percentile_ms(0.5), percentile_ms(0.99));
    play_unload();
    return 0;
}
