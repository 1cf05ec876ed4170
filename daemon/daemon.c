#include "daemon.h"

#include "detection.h"

bool daemon_open(struct daemon *daemon, const char *database, upgrade_progress *report,
                 struct failure *failure)
{
    daemon->expiry.ingest = &daemon->ingest;
    daemon->store = store_open(database, &daemon->options, failure);
    return daemon->store && upgrade_rollups(daemon->store, report, failure) &&
           ingest_open(&daemon->ingest, daemon->store, failure);
}

bool daemon_start(struct daemon *daemon, const char *baseline_branches, struct alert_options alerts,
                  struct failure *failure)
{
    daemon->expiry.log = alerts.log;
    return detection_set_baseline(daemon->store, baseline_branches, failure) == STORE_OK &&
           reassignment_start(&daemon->reassignment, daemon->store, &daemon->teams, failure) &&
           notifier_start(&daemon->notifier, daemon->store, &daemon->teams, alerts, failure) &&
           folding_start(daemon->ingest.folding, alerts.log, failure) &&
           expiry_start(&daemon->expiry, failure) &&
           (daemon->judge = judge_start(&daemon->ingest, alerts.log, failure));
}

void daemon_close(struct daemon *daemon)
{
    judge_stop(daemon->judge);
    expiry_stop(&daemon->expiry);
    worker_stop(&daemon->reassignment.worker);
    notifier_close(&daemon->notifier);
    ingest_close(&daemon->ingest);
    store_close(daemon->store);
    teams_close(&daemon->teams);
    *daemon = (struct daemon){.options = daemon->options};
}
