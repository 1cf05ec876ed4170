/* All of a daemon's receivers: the site's, from its flags, and the teams', which follow the teams
 * file. */
#ifndef BANKWATCH_NOTIFIER_H
#define BANKWATCH_NOTIFIER_H

#include "receiver.h"
#include "teams.h"

#define NOTIFIER_MAX_RECEIVERS 16

/* Zero-initialised has none. */
struct notifier {
    struct receiver *receivers[NOTIFIER_MAX_RECEIVERS];
    size_t count;
    struct alert_options options;
    struct worker worker;

    pthread_mutex_t mutex; /* for the rest */
    struct store *store;   /* NULL unless it is started */
    struct teams *teams;
    int64_t teams_version;
    struct map of_teams; /* a struct team_receiver for each id */
};

/* `urls` has spaces between them. For Slack it is a file that holds one, as that is a secret. */
bool notifier_add(struct notifier *notifier, enum receiver_kind kind, const char *urls,
                  struct failure *failure);

/* The receivers send only while this daemon leads. */
bool notifier_start(struct notifier *notifier, struct store *store, struct teams *teams,
                    struct alert_options options, struct failure *failure);

/* Makes them the database's receivers. A new leader calls it before it judges anything, so that no
 * alert misses one. */
bool notifier_register(struct notifier *notifier, struct failure *failure);

/* Takes up a change to the teams file now, and not in a moment. Any thread may call it. */
void notifier_follow_teams(struct notifier *notifier);

/* Before the store is closed. */
void notifier_close(struct notifier *notifier);

#endif
