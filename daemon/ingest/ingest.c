/* Stores a batch: its id, its run and an arrival, in one transaction. Adding up and compressing
 * come first, outside the writer's turn. */
#include "ingest.h"

#include <math.h>
#include <stdlib.h>

#include "batch_ids.h"
#include "coverage.h"
#include "gpu_state.h"
#include "held_evidence.h"
#include "launch_packing.h"
#include "run_details.h"
#include "runs.h"
#include "stretches.h"
#include "tally.h"
#include "times.h"
#include "work_gate.h"

#define MAX_DAYS_AHEAD 7
#define ABSURDLY_AHEAD_NS (3650 * DAY_NS)
#define CLOCK_TOLERANCE_NS (2 * MINUTE_NS) /* a request may be that long under way */
#define BACKLOG_LIMIT 100000 /* past this, batches are refused until the fold catches up */

/* A batch that is folded alone writes several times as many pages, so only so many are urgent: of
 * all batches and, besides, of young runs, which may be tests that someone waits for. */
#define PROMPT_GAP_NS (SECOND_NS / 10)
#define YOUNG_GAP_NS (SECOND_NS / 100)

struct storing {
    struct ingest *ingest;
    const struct batch *batch;
    const struct run_owner *owner;
    struct catalog_entry *entries; /* one for each of the batch's kernels */
    struct buffer kernel_lines, evidence, launches, stretch;
    unsigned char figures[MAX_FIGURES_BYTES];
    struct arrival arrival;
    enum urgency urgency;
    int64_t epoch; /* of the catalog's ids */
    bool is_outdated, is_duplicate;
};

/* True while calls come at least `gap_ns` apart, or within a burst of `burst` beyond that. */
static bool is_within_rate(struct ingest *ingest, struct rate_debt *debt, int64_t gap_ns,
                           int64_t burst, int64_t now_ns)
{
    pthread_mutex_lock(&ingest->mutex);
    /* Requests overtake each other by moments, and a clock may be set back by more. */
    int64_t passed_ns = now_ns - debt->time_ns;
    if (passed_ns > 0 || passed_ns < -MINUTE_NS)
        debt->time_ns = now_ns;
    if (passed_ns > 0)
        debt->ns = passed_ns < debt->ns ? debt->ns - passed_ns : 0;
    bool is_within = debt->ns < burst * gap_ns;
    /* Debt beyond the burst keeps a steady flood from getting a turn now and then. */
    if (debt->ns < burst * gap_ns + SECOND_NS)
        debt->ns += gap_ns;
    pthread_mutex_unlock(&ingest->mutex);
    return is_within;
}

static bool pack_tally(struct storing *storing)
{
    const struct batch *batch = storing->batch;
    struct arrival *arrival = &storing->arrival;
    struct tally tally;
    struct kernel_lines lines = {0};
    bool is_tallied = tally_batch(&tally, batch);
    for (size_t i = 0; is_tallied && i < tally.line_count; i++) {
        const struct tally_line *line = &tally.lines[i];
        const struct catalog_entry *entry = &storing->entries[line->entry];
        kernel_lines_add(
            &lines,
            &(struct kernel_line){entry->kernel, entry->shape_id, {batch->time_ns, line->figures}});
        struct evidence evidence = line->evidence;
        evidence.kernel = entry->kernel.id;
        held_evidence_pack(&storing->evidence, &evidence);
    }
    kernel_lines_sort(&lines);
    kernel_lines_pack(&storing->kernel_lines, &lines);
    arrival->kernel_lines = unpacking_of(&storing->kernel_lines);
    arrival->evidence = unpacking_of(&storing->evidence);
    coverage_count_batch(&tally.total, batch);
    arrival->figures.at = storing->figures;
    arrival->figures.left =
        (size_t)(put_figures(storing->figures, &tally.total) - storing->figures);
    gpu_state_choose_problem(arrival, batch, tally.total.measured_launches > 0);
    free(lines.items);
    tally_free(&tally);
    return is_tallied && !lines.lacks_memory && !storing->kernel_lines.failed &&
           !storing->evidence.failed;
}

static bool pack_rows(struct storing *storing)
{
    const struct batch *batch = storing->batch;
    if (batch->launch_count == 0)
        return true;
    pack_varint(&storing->launches, batch->kernel_count);
    for (size_t i = 0; i < batch->kernel_count; i++) {
        pack_varint(&storing->launches, (uint64_t)storing->entries[i].kernel.number);
        pack_varint(&storing->launches, (uint64_t)storing->entries[i].shape_id);
    }
    pack_launches(&storing->launches, batch);
    storing->arrival.launches = unpacking_of(&storing->launches);
    return !storing->launches.failed;
}

static bool prepare(struct storing *storing, struct failure *failure)
{
    struct ingest *ingest = storing->ingest;
    storing->epoch = store_catalog_epoch(ingest->store);
    storing->entries = calloc(storing->batch->kernel_count + 1, sizeof *storing->entries);
    if (storing->entries &&
        !catalog_resolve(ingest->catalog, ingest->store, storing->epoch, storing->batch,
                         &storing->arrival.source, storing->entries, failure))
        return false;
    work_gate_enter();
    bool is_packed = storing->entries && pack_tally(storing) && pack_rows(storing);
    storing->stretch = stretches_pack(storing->batch);
    work_gate_leave();
    return (is_packed && !storing->stretch.failed) ||
           FAIL(failure, "out of memory while storing a batch");
}

static void add_batch(struct database *writer, void *context)
{
    struct storing *storing = context;
    struct ingest *ingest = storing->ingest;
    struct arrival *arrival = &storing->arrival;
    storing->is_outdated = storing->epoch != store_catalog_epoch(ingest->store);
    if (storing->is_outdated)
        return;
    struct batch_id_place place = batch_ids_find(
        writer, storing->batch->id, storing->owner->has_fixed_team ? storing->owner->team : NULL);
    storing->is_duplicate = place.is_known;
    if (storing->is_duplicate) {
        /* The first commit may not have reached a standby. Only one that writes waits for that. */
        database_send(writer, "UPDATE upkeep SET steady_ns = steady_ns", NULL);
        return;
    }
    struct stored_run run = runs_add_batch(writer, storing->batch, storing->owner,
                                           arrival->source.workload_id, arrival->received_ns);
    arrival->run_id = run.id;
    batch_ids_add(writer, &place, run.id);
    if (arrival->true_ns != 0)
        runs_note_wrong_clock(writer, run.id, storing->batch->source.host,
                              arrival->time_ns - arrival->true_ns);
    run_details_add(writer, storing->batch, run.id, storing->entries);
    stretches_add(writer, storing->batch, run.id, arrival->source.model_id, &storing->stretch);
    if (storing->urgency == URGENCY_NONE && arrival->received_ns - run.created_ns < YOUNG_RUN_NS &&
        is_within_rate(ingest, &ingest->young_debt, YOUNG_GAP_NS,
                       store_options_of(ingest->store)->young_burst, arrival->received_ns))
        storing->urgency = URGENCY_FIRST;
    arrivals_add(writer, arrival, storing->urgency);
}

/* The daemon's own clock may have jumped, which the store's steady one does not follow. */
static bool has_better_clock(struct store *store, int64_t own_ns, int64_t other_ns)
{
    int64_t steady_ns = 0;
    struct failure ignored; /* storing will meet it too */
    store_read_integer(store, "SELECT steady_ns FROM upkeep", &steady_ns, &ignored);
    return steady_ns == 0 || llabs(own_ns - steady_ns) < llabs(other_ns - steady_ns);
}

/* 0 unless the batch's clock is known to be wrong. Then the sender's clock tells by how much or,
 * for a batch from the future, its arrival stands in. */
static int64_t true_time_of(struct store *store, const struct batch *batch, int64_t now_ns)
{
    int64_t ahead_ns = batch->sent_ns > 0 ? batch->sent_ns - now_ns : 0;
    if (llabs(ahead_ns) <= CLOCK_TOLERANCE_NS)
        return batch->time_ns - now_ns > CLOCK_TOLERANCE_NS &&
                       has_better_clock(store, now_ns, batch->time_ns)
                   ? now_ns
                   : 0;
    if (!has_better_clock(store, now_ns, batch->sent_ns))
        return 0;
    if (batch->time_ns > batch->sent_ns + SECOND_NS)
        return now_ns;
    return batch->time_ns > ahead_ns ? batch->time_ns - ahead_ns : 0;
}

/* Each try works on a copy. */
static enum store_status try_storing(struct storing *given, struct failure *failure)
{
    struct storing storing = *given;
    enum store_status status =
        prepare(&storing, failure)
            ? store_write(storing.ingest->store, add_batch, &storing, failure)
            : STORE_FAILED;
    given->is_outdated = status == STORE_OK && storing.is_outdated;
    given->is_duplicate = storing.is_duplicate;
    given->urgency = storing.urgency;
    buffer_free(&storing.kernel_lines);
    buffer_free(&storing.evidence);
    buffer_free(&storing.launches);
    buffer_free(&storing.stretch);
    free(storing.entries);
    return status;
}

/* The clock that is wrong may be this one, so only an absurd time is refused for good. */
static enum store_status check_time(struct store *store, int64_t time_ns, int64_t now_ns,
                                    struct failure *failure)
{
    int64_t steady_ns;
    if (time_ns - now_ns <= MAX_DAYS_AHEAD * DAY_NS)
        return STORE_OK;
    if (store_read_integer(store, "SELECT steady_ns FROM upkeep", &steady_ns, failure) != STORE_OK)
        return STORE_FAILED;
    if (time_ns - steady_ns <= MAX_DAYS_AHEAD * DAY_NS)
        return STORE_OK;
    char time[TIME_TEXT_BYTES], now[TIME_TEXT_BYTES];
    time_format(time_ns, time);
    time_format(now_ns - now_ns % SECOND_NS, now);
    failure_set(
        failure,
        "line 1: time %s is more than %d days in the future, as the daemon's clock says %s; "
        "check both clocks",
        time, MAX_DAYS_AHEAD, now);
    return time_ns - now_ns > ABSURDLY_AHEAD_NS ? STORE_IMPOSSIBLE : STORE_TOO_EARLY;
}

enum store_status ingest_batch(struct ingest *ingest, const struct batch *batch,
                               const struct run_owner *owner, int64_t now_ns, bool *is_duplicate,
                               struct failure *failure)
{
    static const struct run_owner nobody;
    struct store *store = ingest->store;
    enum store_status status = check_time(store, batch->time_ns, now_ns, failure);
    if (status != STORE_OK)
        return status;
    if (ingest->is_full) {
        failure_set(failure, "the database's disk is full");
        return STORE_FAILED;
    }
    if (folding_backlog(ingest->folding) >= BACKLOG_LIMIT) {
        failure_set(failure, "the daemon is overloaded: %d batches wait to be added up",
                    BACKLOG_LIMIT);
        return STORE_FAILED;
    }
    bool is_prompt = is_within_rate(ingest, &ingest->prompt_debt, PROMPT_GAP_NS,
                                    store_options_of(store)->prompt_burst, now_ns);
    struct storing storing = {.ingest = ingest,
                              .batch = batch,
                              .owner = owner ? owner : &nobody,
                              .arrival = {.method = batch->method,
                                          .rank = batch->source.rank,
                                          .time_ns = batch->time_ns,
                                          .received_ns = now_ns,
                                          .true_ns = true_time_of(store, batch, now_ns),
                                          .clock_mhz = lround(fmax(batch->source.clock_mhz, 0)),
                                          .driver = batch->source.driver},
                              .urgency = is_prompt ? URGENCY_AWAITED : URGENCY_NONE};
    do
        status = try_storing(&storing, failure);
    while (storing.is_outdated);
    *is_duplicate = storing.is_duplicate;
    if (status == STORE_OK)
        store_count(store, *is_duplicate ? COUNTER_DUPLICATES : COUNTER_BATCHES, 1);
    if (status == STORE_OK && !*is_duplicate) {
        store_count(store, COUNTER_LAUNCHES, (int64_t)batch->launch_count);
        folding_note_arrival(ingest->folding, storing.urgency);
    }
    return status;
}

static void add_heartbeat(struct database *writer, void *context)
{
    const struct heartbeat *beat = context;
    /* A shipper counts from its own start, so any other count but 0 means new losses. */
    if (beat->dropped > 0)
        database_send(writer,
                      "INSERT INTO hosts (host, dropped_ns) VALUES (?1, ?2) ON CONFLICT (host)"
                      " DO UPDATE SET dropped_ns = ?2 WHERE coalesce(hosts.dropped, 0) <> ?3",
                      VALUES(beat->host, beat->time_ns, beat->dropped));
    database_send(writer,
                  "INSERT INTO hosts (host, heartbeat_ns, waiting, dropped, version)"
                  " VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (host) DO UPDATE"
                  " SET heartbeat_ns = ?2, waiting = ?3, dropped = ?4, version = ?5",
                  VALUES(beat->host, beat->time_ns, beat->waiting, beat->dropped, beat->version));
}

enum store_status ingest_heartbeat(struct ingest *ingest, struct heartbeat heartbeat,
                                   struct failure *failure)
{
    return store_write(ingest->store, add_heartbeat, &heartbeat, failure);
}

bool ingest_open(struct ingest *ingest, struct store *store, struct failure *failure)
{
    *ingest = (struct ingest){store, folding_create(store, failure), catalog_cache_create(),
                              .mutex = PTHREAD_MUTEX_INITIALIZER};
    return ingest->folding && (ingest->catalog || FAIL(failure, "out of memory"));
}

void ingest_close(struct ingest *ingest)
{
    folding_destroy(ingest->folding);
    catalog_cache_destroy(ingest->catalog);
}
