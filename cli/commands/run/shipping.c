#include "shipping.h"

#include <time.h>

#include "times.h"

#define COLLECT_EVERY_NS (250 * MILLISECOND_NS)
#define WATCH_EVERY_NS (5 * MILLISECOND_NS)

/* How long to wait for a silent server after the program has ended. The second applies if the
 * program was told to stop. */
#define PATIENCE_NS (5 * SECOND_NS)
#define HURRIED_PATIENCE_NS SECOND_NS

static bool await_program_end(struct shipping *shipping)
{
    int64_t until_ns = time_now_ns() + COLLECT_EVERY_NS;
    struct timespec until = {until_ns / SECOND_NS, until_ns % SECOND_NS};
    return sem_timedwait(&shipping->program_ended, &until) == 0;
}

static void ship_the_rest(struct shipping *shipping)
{
    struct failure previous = shipping->pass.failure;
    bool is_cancelled = shipping->cancelled, was_failing = shipping->pass.left > 0;
    run_spool_collect(shipping->run_spool, true);
    spool_ship(&shipping->shipper, &shipping->pass);
    /* A cancelled pass only counts the files, so keep the reason that the pass before it found. */
    if (is_cancelled && was_failing)
        shipping->pass.failure = previous;
}

static void *work(void *context)
{
    struct shipping *shipping = context;
    int64_t next_pass_ns = 0;
    while (!await_program_end(shipping)) {
        run_spool_collect(shipping->run_spool, false);
        if (time_monotonic_ns() >= next_pass_ns) {
            spool_ship(&shipping->shipper, &shipping->pass);
            next_pass_ns = time_monotonic_ns() + shipping->pass.backoff_ns;
        }
    }
    ship_the_rest(shipping);
    while (shipping->insists_ns > 0 && shipping->pass.left > 0 && !shipping->cancelled) {
        int64_t until_ns = time_monotonic_ns() + shipping->pass.backoff_ns;
        while (!shipping->cancelled && time_monotonic_ns() < until_ns)
            await_program_end(shipping);
        ship_the_rest(shipping);
    }
    shipping->has_finished = true;
    return NULL;
}

void shipping_start(struct shipping *shipping, struct run_spool *run_spool)
{
    shipping->run_spool = run_spool;
    shipping->shipper.directory = run_spool->outgoing;
    shipping->shipper.stop = &shipping->cancelled;
    sem_init(&shipping->program_ended, 0, 0);
    shipping->has_thread = pthread_create(&shipping->thread, NULL, work, shipping) == 0;
}

static void await_thread(struct shipping *shipping, const struct child *child)
{
    int64_t patience_ns = shipping->insists_ns > 0 ? shipping->insists_ns : PATIENCE_NS;
    if (child->was_signalled)
        patience_ns = HURRIED_PATIENCE_NS;
    int64_t progress_ns = time_monotonic_ns();
    size_t delivered = shipping->shipper.delivered;
    while (!shipping->has_finished && time_monotonic_ns() - progress_ns < patience_ns &&
           !child_pause(child, WATCH_EVERY_NS)) {
        if (shipping->shipper.delivered > delivered) {
            delivered = shipping->shipper.delivered;
            progress_ns = time_monotonic_ns();
        }
    }
    shipping->cancelled = true;
    pthread_join(shipping->thread, NULL);
}

void shipping_finish(struct shipping *shipping, const struct child *child)
{
    sem_post(&shipping->program_ended);
    if (shipping->has_thread)
        await_thread(shipping, child);
    else
        ship_the_rest(shipping);
    sem_destroy(&shipping->program_ended);
}
