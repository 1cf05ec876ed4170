#include "daemon.h"

#include "detection.h"
#include "times.h"
#include "upgrade_series.h"

#define ELECTION_NS (250 * MILLISECOND_NS)

bool daemon_open(struct daemon *daemon, const char *database, upgrade_progress *report,
                 struct failure *failure)
{
    daemon->expiry.ingest = &daemon->ingest;
    daemon->store = store_open(database, &daemon->options, failure);
    return daemon->store && upgrade_series(daemon->store, report, failure) &&
           upgrade_rollups(daemon->store, report, failure) &&
           ingest_open(&daemon->ingest, daemon->store, failure);
}

/* The settings that count are the leader's, so a daemon that only starts changes nothing. */
static bool take_lead(struct daemon *daemon, struct failure *failure)
{
    if (detection_set_baseline(daemon->store, daemon->baseline_branches, failure) != STORE_OK ||
        !notifier_register(&daemon->notifier, failure))
        return false;
    store_begin_leading(daemon->store);
    return true;
}

static int64_t stand_for_election(void *context)
{
    struct daemon *daemon = context;
    struct failure ignored; /* it is tried again, and /healthz shows it */
    if (store_claim_lead(daemon->store) && !store_leads(daemon->store))
        take_lead(daemon, &ignored);
    if (daemon->has_led != store_leads(daemon->store)) {
        daemon->has_led = !daemon->has_led;
        daemon->notifier.options.log(daemon->has_led
                                         ? "this daemon leads: it folds, judges, alerts and expires"
                                         : "this daemon no longer leads: it lost its connection");
    }
    return ELECTION_NS;
}

bool daemon_start(struct daemon *daemon, const char *baseline_branches, struct alert_options alerts,
                  struct failure *failure)
{
    bool is_shared = store_is_shared(daemon->store);
    daemon->baseline_branches = baseline_branches;
    daemon->expiry.log = alerts.log;
    if (!notifier_start(&daemon->notifier, daemon->store, &daemon->teams, alerts, failure))
        return false;
    if (is_shared)
        stand_for_election(daemon);
    return (is_shared ? worker_start(&daemon->election, stand_for_election, daemon, failure)
                      : take_lead(daemon, failure)) &&
           reassignment_start(&daemon->reassignment, daemon->store, &daemon->teams, failure) &&
           folding_start(daemon->ingest.folding, alerts.log, failure) &&
           straggler_watch_start(&daemon->stragglers, daemon->store, alerts.log, failure) &&
           expiry_start(&daemon->expiry, failure) &&
           (daemon->judge = judge_start(&daemon->ingest, alerts.log, failure));
}

void daemon_close(struct daemon *daemon)
{
    worker_stop(&daemon->election);
    judge_stop(daemon->judge);
    worker_stop(&daemon->stragglers.worker);
    expiry_stop(&daemon->expiry);
    worker_stop(&daemon->reassignment.worker);
    notifier_close(&daemon->notifier);
    ingest_close(&daemon->ingest);
    store_close(daemon->store);
    teams_close(&daemon->teams);
    *daemon = (struct daemon){.options = daemon->options};
}
