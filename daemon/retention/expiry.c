#include "expiry.h"

#include "launch_log.h"
#include "removal.h"
#include "times.h"

#define SLICE_NS (10 * MILLISECOND_NS)
#define LAUNCH_SLICE_NS (50 * MILLISECOND_NS) /* they must keep up, however busy the daemon is */
#define BUSY_REST_FACTOR 6                    /* times the length of a slice */
#define IDLE_NS (500 * MILLISECOND_NS)

static void expire_slice(struct database *writer, void *context)
{
    struct expiry *expiry = context;
    const struct store_options *options = store_options_of(expiry->ingest->store);
    int64_t now_ns = expiry->now_ns, start_ns = time_monotonic_ns();
    bool has_launches, has_runs;
    do
        has_launches =
            launch_log_expire(writer, now_ns - options->launch_life_ns, options->launch_cap_bytes);
    while (has_launches && time_monotonic_ns() - start_ns < LAUNCH_SLICE_NS);
    start_ns = time_monotonic_ns();
    do {
        has_runs = removal_step(writer, now_ns - options->history_life_ns, now_ns);
        expiry->took_ns = time_monotonic_ns() - start_ns;
    } while (has_runs && expiry->took_ns < SLICE_NS);
    expiry->has_more = has_launches || has_runs;
}

static int64_t take_turn(void *context)
{
    struct expiry *expiry = context;
    struct failure failure;
    if (!store_leads(expiry->ingest->store))
        return IDLE_NS;
    expiry->now_ns = time_now_ns();
    bool was_failing = expiry->is_failing;
    expiry->is_failing =
        store_write_as_leader(expiry->ingest->store, expire_slice, expiry, &failure) != STORE_OK;
    if (expiry->is_failing && !was_failing) {
        failure_set(&failure, "cannot expire old data, and will keep trying: %s", failure.message);
        expiry->log(failure.message);
    }
    int64_t rest_ns =
        expiry->took_ns * (folding_is_busy(expiry->ingest->folding) ? BUSY_REST_FACTOR : 1);
    return !expiry->is_failing && expiry->has_more && rest_ns < IDLE_NS ? rest_ns : IDLE_NS;
}

bool expiry_start(struct expiry *expiry, struct failure *failure)
{
    return worker_start(&expiry->worker, take_turn, expiry, failure);
}

void expiry_stop(struct expiry *expiry)
{
    worker_stop(&expiry->worker);
}

enum store_status expiry_do_all(struct expiry *expiry, int64_t now_ns, struct failure *failure)
{
    enum store_status status = STORE_OK;
    expiry->now_ns = now_ns;
    for (expiry->has_more = true; status == STORE_OK && expiry->has_more;)
        status = store_write_as_leader(expiry->ingest->store, expire_slice, expiry, failure);
    return status;
}
