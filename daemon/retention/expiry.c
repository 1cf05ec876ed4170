#include "expiry.h"

#include <inttypes.h>

#include "launch_log.h"
#include "removal.h"
#include "steady_clock.h"
#include "times.h"

#define SLICE_NS (10 * MILLISECOND_NS)
#define LAUNCH_SLICE_NS (50 * MILLISECOND_NS) /* they must keep up, however busy the daemon is */
#define BUSY_REST_FACTOR 6                    /* times the length of a slice */
#define IDLE_NS (500 * MILLISECOND_NS)
#define TIGHT_IDLE_NS (100 * MILLISECOND_NS) /* while room is short */
#define ADVANCE_NS MINUTE_NS
#define SERVER_SIZE_LAG_NS                                                                         \
    (10 * SECOND_NS) /* before PostgreSQL's estimate shows what was deleted */

static int64_t lesser(int64_t left, int64_t right)
{
    return left < right ? left : right;
}

static int64_t greater(int64_t left, int64_t right)
{
    return left > right ? left : right;
}

static void look_at_room(struct store *store, struct database *writer, struct expiry_state *state)
{
    int64_t cap_bytes = store_options_of(store)->database_cap_bytes;
    if (store_is_shared(store) &&
        (cap_bytes == INT64_MAX || time_monotonic_ns() < state->plan_due_ns))
        return;
    struct database_sizes sizes = database_sizes(writer);
    struct room_plan plan = room_plan(writer, sizes, cap_bytes);
    state->room = room_judge(sizes, cap_bytes, &state->room_note);
    state->plan.least_position = plan.least_position;
    if (!state->has_more) /* else the sizes still count runs that are on their way out */
        state->plan.run_count = plan.run_count;
    state->plan_due_ns = time_monotonic_ns() + SERVER_SIZE_LAG_NS;
}

static bool expire_launches(const struct expiry *expiry, struct database *writer, int64_t now_ns)
{
    const struct store_options *options = store_options_of(expiry->ingest->store);
    int64_t until_ns = time_monotonic_ns() + LAUNCH_SLICE_NS;
    struct launch_limits limits = {
        .before_ns = now_ns - options->launch_life_ns,
        .latest_ns = greater(expiry->clock_ns, expiry->next.steady_ns) + DAY_NS,
        .least_position = greater(expiry->next.plan.least_position,
                                  launch_log_span(writer).end - options->launch_cap_bytes)};
    bool has_more;
    while ((has_more = launch_log_expire(writer, &limits)) && time_monotonic_ns() < until_ns)
        continue;
    return has_more;
}

/* The cap spares runs that may still be going on. */
static bool expire_history(struct store *store, struct database *writer, struct expiry_state *state,
                           int64_t now_ns)
{
    int64_t before_ns = now_ns - store_options_of(store)->history_life_ns;
    if (state->plan.run_count > 0) {
        bool has_begun = removal_begin_oldest(writer, now_ns - DAY_NS, now_ns);
        state->capped_runs += has_begun;
        state->plan.run_count = has_begun ? state->plan.run_count - 1 : 0;
        if (has_begun)
            return true;
    }
    if (removal_step(writer, before_ns, now_ns))
        return true;
    if (time_monotonic_ns() < state->sweep_due_ns)
        return false;
    catalog_sweep_step(store, writer, &state->sweep, before_ns);
    if (state->sweep.is_over) {
        state->sweep = (struct catalog_sweep){0};
        state->sweep_due_ns = time_monotonic_ns() + DAY_NS;
    }
    return true;
}

static void expire_slice(struct database *writer, void *context)
{
    struct expiry *expiry = context;
    struct store *store = expiry->ingest->store;
    struct expiry_state *state = &expiry->next;
    *state = expiry->state;
    int64_t now_ns = lesser(expiry->clock_ns, state->steady_ns);
    look_at_room(store, writer, state);
    bool has_launches = expire_launches(expiry, writer, now_ns), has_runs;
    int64_t start_ns = time_monotonic_ns();
    do {
        has_runs = expire_history(store, writer, state, now_ns);
        state->took_ns = time_monotonic_ns() - start_ns;
    } while (has_runs && state->took_ns < SLICE_NS);
    state->has_more = has_launches || has_runs;
    if (state->has_more && state->plan.least_position > 0)
        state->plan_due_ns = time_monotonic_ns() + SERVER_SIZE_LAG_NS;
}

static void advance_clock(struct database *writer, void *context)
{
    struct expiry *expiry = context;
    int64_t advanced_ns = expiry->state.advanced_ns, monotonic_ns = time_monotonic_ns();
    int64_t elapsed_ns = advanced_ns ? lesser(monotonic_ns - advanced_ns, 2 * ADVANCE_NS) : 0;
    expiry->next = expiry->state;
    expiry->next.steady_ns = steady_clock_advance(writer, expiry->clock_ns, elapsed_ns);
    expiry->next.advanced_ns = monotonic_ns;
}

static enum store_status go_on(struct expiry *expiry, store_change *change, struct failure *failure)
{
    if (store_write_as_leader(expiry->ingest->store, change, expiry, failure) != STORE_OK)
        return STORE_FAILED;
    expiry->state = expiry->next;
    expiry->ingest->is_full = expiry->state.room == ROOM_NONE;
    return STORE_OK;
}

bool expiry_doubts_clock(int64_t lag_ns, struct failure *note)
{
    failure_set(note,
                lag_ns > 0 ? "the clock is %" PRId64 " days ahead of the database's time, so data "
                             "expires late. Check the clock, unless no daemon ran for that long"
                           : "the clock is %" PRId64 " days behind the database's time; check it",
                (greater(lag_ns, -lag_ns) + DAY_NS / 2) / DAY_NS);
    return greater(lag_ns, -lag_ns) > 2 * DAY_NS;
}

/* Says a thing when it becomes true. */
static void say_once(const struct expiry *expiry, bool *is_said, bool is_true, const char *message)
{
    if (is_true && !*is_said)
        expiry->log(message);
    *is_said = is_true;
}

/* Room comes and goes around each level, so only a turn for the worse is news within the hour. */
static void report_room(struct expiry *expiry)
{
    struct expiry_state *state = &expiry->state;
    struct failure note;
    bool may_repeat = time_monotonic_ns() >= expiry->quiet_until_ns;
    bool is_news =
        state->room > expiry->said_room || (may_repeat && state->room != expiry->said_room);
    if (is_news) {
        expiry->log(state->room == ROOM_AMPLE ? "the database has room again"
                                              : state->room_note.message);
        expiry->said_room = state->room;
        expiry->quiet_until_ns = time_monotonic_ns() + HOUR_NS;
    }
    if (state->capped_runs > 0 && !state->has_more) {
        failure_set(&note, "removed the %" PRId64 " oldest run(s) to keep to --db-cap-mib",
                    state->capped_runs);
        expiry->log(note.message);
        state->capped_runs = 0;
    }
}

static int64_t take_turn(void *context)
{
    struct expiry *expiry = context;
    struct expiry_state *state = &expiry->state;
    struct store *store = expiry->ingest->store;
    struct failure failure = {""}, note;
    if (!expiry->has_looked_for_damage)
        store_look_for_damage(store);
    expiry->has_looked_for_damage = true;
    say_once(expiry, &expiry->is_damaged, store_get_damage(store, &note), note.message);
    if (!store_leads(store)) {
        *state = (struct expiry_state){.sweep_due_ns = state->sweep_due_ns};
        return IDLE_NS;
    }
    expiry->clock_ns = time_now_ns();
    /* If that fails, as on a full disk, the time stands still and room can yet be made. */
    if (state->advanced_ns == 0 || time_monotonic_ns() - state->advanced_ns >= ADVANCE_NS)
        go_on(expiry, advance_clock, &failure);
    bool has_failed = go_on(expiry, expire_slice, &failure) != STORE_OK;
    failure_set(&failure, "cannot expire old data, and will keep trying: %s", failure.message);
    say_once(expiry, &expiry->is_failing, has_failed && store_leads(store), failure.message);
    say_once(expiry, &expiry->doubts_clock,
             state->steady_ns && expiry_doubts_clock(expiry->clock_ns - state->steady_ns, &note),
             note.message);
    report_room(expiry);
    int64_t rest_ns =
        state->took_ns * (folding_is_busy(expiry->ingest->folding) ? BUSY_REST_FACTOR : 1);
    return lesser(!has_failed && state->has_more ? rest_ns : IDLE_NS,
                  state->room >= ROOM_SHORT ? TIGHT_IDLE_NS : IDLE_NS);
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
    enum store_status status;
    expiry->state = (struct expiry_state){.steady_ns = expiry->clock_ns = now_ns};
    do
        status = go_on(expiry, expire_slice, failure);
    while (status == STORE_OK && expiry->state.has_more);
    return status;
}
