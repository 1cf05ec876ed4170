/* The daemon's parts, opened and started in order. docs/storage.md follows a batch through them. */
#ifndef BANKWATCH_DAEMON_H
#define BANKWATCH_DAEMON_H

#include "expiry.h"
#include "judge.h"
#include "notifier.h"
#include "reassignment.h"
#include "straggler_watch.h"
#include "upgrade.h"

/* Zero-initialised is closed. */
struct daemon {
    struct store_options options; /* the caller sets these before it is opened */
    struct teams teams;           /* ... opens these, if there are any */
    struct notifier notifier;     /* ... and adds the receivers before it is started */
    struct store *store;
    struct ingest ingest;
    struct expiry expiry;
    struct reassignment reassignment;
    struct straggler_watch stragglers;
    struct judge *judge;

    struct worker election; /* only where daemons share the database */
    const char *baseline_branches;
    bool has_led; /* as the log has it */
};

/* Opens the database, and upgrades one that is older. Batches are then stored, but no more. */
bool daemon_open(struct daemon *daemon, const char *database, upgrade_progress *report,
                 struct failure *failure);

/* Starts the threads that fold, judge, alert and expire while this daemon leads. The texts must
 * outlive it. */
bool daemon_start(struct daemon *daemon, const char *baseline_branches, struct alert_options alerts,
                  struct failure *failure);

/* Also after a failure. What is left to do is done after the next start. */
void daemon_close(struct daemon *daemon);

#endif
