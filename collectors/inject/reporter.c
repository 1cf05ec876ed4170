#include "reporter.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device.h"
#include "fork_gate.h"
#include "hash.h"
#include "library_versions.h"
#include "log.h"
#include "spool_writer.h"
#include "times.h"

#define ID_BYTES 64

struct reporter {
    const struct vendor *vendor;
    const char *spool;
    struct identity *identity;
    uint64_t random[2]; /* a forked child has no reporter, so it cannot repeat an id */
    uint64_t batches;
    struct library_versions libraries;
    int64_t quiet_until_ns[PROBLEM_COUNT];
    struct problem unsent[PROBLEM_COUNT]; /* the latest of each code; its text is "" if none is */
    const char *unsent_mode;              /* of an attachment; NULL if none is */
    struct failure unsent_reason;
};

struct reporter *reporter_create(const struct vendor *vendor, const char *spool)
{
    struct reporter *reporter = calloc(1, sizeof *reporter);
    if (!reporter)
        return NULL;
    *reporter = (struct reporter){.vendor = vendor,
                                  .spool = spool,
                                  .identity = identity_create(),
                                  .random = {hash_random(), hash_random()}};
    if (reporter->identity)
        return reporter;
    free(reporter);
    return NULL;
}

void reporter_destroy(struct reporter *reporter)
{
    if (reporter)
        identity_destroy(reporter->identity);
    free(reporter);
}

const struct identity *reporter_identity(const struct reporter *reporter)
{
    return reporter->identity;
}

static bool note_spool_trouble(struct reporter *reporter, const char *message)
{
    log_line("%s", message);
    return problem_set(&reporter->unsent[PROBLEM_SPOOL_FAILED], PROBLEM_SPOOL_FAILED, message);
}

bool reporter_is_ready(struct reporter *reporter)
{
    fork_gate_open(); /* the spool may stall */
    int error = access(reporter->spool, W_OK | X_OK) == 0 ? 0 : errno;
    fork_gate_close();
    if (error == 0)
        return true;
    struct failure failure;
    failure_set(&failure, "spool %.200s is not writable: %s; set BANKWATCH_SPOOL", reporter->spool,
                strerror(error));
    return note_spool_trouble(reporter, failure.message);
}

/* Returns their number. */
static size_t list_unsent(const struct reporter *reporter,
                          struct batch_problem entries[PROBLEM_COUNT])
{
    size_t count = 0;
    for (int code = 0; code < PROBLEM_COUNT; code++) {
        const struct problem *problem = &reporter->unsent[code];
        if (*problem->text.message)
            entries[count++] = (struct batch_problem){problem_name(problem), problem->text.message};
    }
    return count;
}

/* The texts stay `id`'s and `device`'s. */
static void complete(struct reporter *reporter, int ordinal, struct batch *batch, char id[ID_BYTES],
                     struct device *device)
{
    snprintf(id, ID_BYTES, "%016" PRIx64 "%016" PRIx64 "-%" PRIu64, reporter->random[0],
             reporter->random[1], reporter->batches++);
    batch->id = id;
    batch->run = *identity_run(reporter->identity);
    batch->source.host = identity_host(reporter->identity);
    batch->source.rank = identity_rank(reporter->identity);
    device_describe(reporter->vendor, ordinal, device);
    device_fill_source(device, reporter->vendor, &batch->source);
    library_versions_update(&reporter->libraries);
    batch->source.libraries = reporter->libraries.found;
    batch->source.library_count = reporter->libraries.count;
}

bool reporter_send(struct reporter *reporter, int ordinal, const struct batch *rows)
{
    struct batch batch = *rows;
    struct batch_problem problems[PROBLEM_COUNT];
    char id[ID_BYTES];
    struct device device;
    struct failure failure;
    complete(reporter, ordinal, &batch, id, &device);
    batch.problem_count = list_unsent(reporter, problems);
    batch.problems = problems;
    batch.attachment.mode = reporter->unsent_mode;
    batch.attachment.reason = reporter->unsent_reason.message;
    fork_gate_open();
    bool written = spool_write(reporter->spool, &batch, &failure);
    fork_gate_close();
    if (!written)
        return note_spool_trouble(reporter, failure.message);
    memset(reporter->unsent, 0, sizeof reporter->unsent);
    reporter->unsent_mode = NULL;
    return true;
}

static bool send_without_launches(struct reporter *reporter, int device)
{
    struct batch batch = {.time_ns = time_now_ns(), .columns = COLUMN_BIT(COLUMN_KERNEL)};
    if (device < 0)
        device = device_in_use(reporter->vendor);
    return reporter_send(reporter, device < 0 ? 0 : device, &batch);
}

void reporter_send_problem(struct reporter *reporter, int device, const struct problem *problem)
{
    int64_t now_ns = time_monotonic_ns();
    log_line("%s: %s", problem_name(problem), problem->text.message);
    if (now_ns < reporter->quiet_until_ns[problem->code])
        return;
    reporter->unsent[problem->code] = *problem;
    if (send_without_launches(reporter, device))
        reporter->quiet_until_ns[problem->code] = now_ns + HOUR_NS;
}

void reporter_send_attachment(struct reporter *reporter, const char *mode,
                              const struct failure *reason)
{
    log_line("%s: %s", mode, reason->message);
    reporter->unsent_mode = mode;
    reporter->unsent_reason = *reason;
    send_without_launches(reporter, -1);
}

bool reporter_send_unsent(struct reporter *reporter)
{
    struct batch_problem problems[PROBLEM_COUNT];
    return (list_unsent(reporter, problems) == 0 && !reporter->unsent_mode) ||
           send_without_launches(reporter, -1);
}

void reporter_write(struct reporter *reporter, int device, struct batch batch, struct buffer *text)
{
    char id[ID_BYTES];
    struct device description;
    complete(reporter, device, &batch, id, &description);
    batch_write(text, &batch);
}
