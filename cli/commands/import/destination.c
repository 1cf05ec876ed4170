#include "destination.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "api.h"
#include "backoff.h"
#include "command.h"
#include "delivery.h"
#include "hash.h"

#define PROGRESS_INTERVAL_NS (100 * MILLISECOND_NS)
#define PROGRESS_MIN_LAUNCHES 1000
#define MAX_TRIES 5

void destination_begin_file(struct destination *destination, const char *name,
                            struct text_file *file)
{
    *destination = (struct destination){.client = destination->client,
                                        .shows_progress = destination->shows_progress,
                                        .name = name,
                                        .file = file};
}

void destination_show_progress(struct destination *destination, const char *activity,
                               size_t more_launches)
{
    destination->launches_read += more_launches;
    if (!destination->shows_progress || destination->launches_read < PROGRESS_MIN_LAUNCHES ||
        time_monotonic_ns() - destination->shown_ns < PROGRESS_INTERVAL_NS)
        return;
    destination->shown_ns = time_monotonic_ns();
    destination->has_progress_line = true;
    double share = text_file_share_read(destination->file);
    fprintf(stderr, "\rbankwatch: %s, %zu launches", activity, destination->launches_read);
    if (!isnan(share))
        fprintf(stderr, ", %.0f%%", 100 * share);
    fputs("\033[K", stderr);
}

void destination_clear_progress(struct destination *destination)
{
    if (destination->has_progress_line)
        fputs("\r\033[K", stderr);
    destination->has_progress_line = false;
}

/* Retries only while the daemon says that it is busy. After any other failure, the user can simply
 * run the import again. */
static bool post(struct destination *destination, const struct buffer *text, bool *is_new,
                 struct failure *failure)
{
    struct http_reply reply = {0};
    enum delivery_outcome outcome;
    for (unsigned tries = 1;; tries++) {
        reply.status = 0;
        outcome = delivery_send(destination->client, text, "", &reply, failure);
        if ((reply.status != 429 && reply.status != 503) || tries == MAX_TRIES)
            break;
        int64_t wait_ns = backoff_wait_ns(tries, reply.retry_after_ns, hash_random());
        nanosleep(&(struct timespec){wait_ns / SECOND_NS, wait_ns % SECOND_NS}, NULL);
    }
    cJSON *json = cJSON_Parse(buffer_text(&reply.body));
    *is_new = !cJSON_IsTrue(api_member(json, "duplicate"));
    cJSON_Delete(json);
    buffer_free(&reply.body);
    destination->is_broken = outcome == DELIVERY_UNAVAILABLE;
    return outcome == DELIVERY_STORED;
}

static bool print(struct destination *destination, const struct buffer *text,
                  struct failure *failure)
{
    destination_clear_progress(destination);
    int error = buffer_write_fd(text, STDOUT_FILENO);
    destination->is_broken = error != 0;
    return !error || FAIL(failure, "cannot write the output: %s", strerror(error));
}

static void count(struct destination *destination, const struct batch *batch, bool is_new)
{
    *(is_new ? &destination->new_launches : &destination->known_launches) += batch->launch_count;
    destination->new_batches += is_new;
    if (!*destination->run) {
        snprintf(destination->run, sizeof destination->run, "%s", batch->run.id);
        snprintf(destination->workload, sizeof destination->workload, "%s", batch->run.workload);
        destination->time_ns = batch->time_ns;
    }
    destination->has_other_runs |= strcmp(destination->run, batch->run.id) != 0;
}

bool destination_send(struct destination *destination, const struct batch *batch,
                      const struct buffer *text, struct failure *failure)
{
    struct buffer written = {0};
    if (!text) {
        batch_write(&written, batch);
        text = &written;
    }
    bool is_new = true;
    bool is_sent = text->failed          ? FAIL(failure, "out of memory")
                   : destination->client ? post(destination, text, &is_new, failure)
                                         : print(destination, text, failure);
    buffer_free(&written);
    if (is_sent)
        count(destination, batch, is_new);
    else
        destination->breakage = *failure;
    return is_sent;
}

void destination_report(struct destination *destination)
{
    char time[TIME_TEXT_BYTES], known[64] = "";
    const char *others = destination->has_other_runs ? ", and other runs" : "";
    time_format(destination->time_ns - destination->time_ns % SECOND_NS, time);
    if (destination->known_launches > 0)
        snprintf(known, sizeof known, " (%zu more were there already)",
                 destination->known_launches);
    if (destination->new_batches == 0)
        command_say("%s: already stored, as run %s of %s%s; to change that, delete the run first",
                    destination->name, destination->run, destination->workload, others);
    else if (destination->client)
        command_say("%s: stored %zu %s%s as run %s of %s, at %s%s", destination->name,
                    destination->new_launches,
                    destination->new_launches == 1 ? "launch" : "launches", known, destination->run,
                    destination->workload, time, others);
}
