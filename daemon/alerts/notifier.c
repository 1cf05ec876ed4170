#include "notifier.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "http_token.h"
#include "times.h"

#define POLL_NS (200 * MILLISECOND_NS)

struct team_receiver {
    struct receiver *receiver;
    bool is_listed, is_started;
};

static bool add_one(struct notifier *notifier, enum receiver_kind kind, const struct buffer *url,
                    struct failure *failure)
{
    if (url->failed)
        return FAIL(failure, "out of memory");
    if (notifier->count == NOTIFIER_MAX_RECEIVERS)
        return FAIL(failure, "there can be at most %d receivers of alerts", NOTIFIER_MAX_RECEIVERS);
    struct receiver *receiver = receiver_create(kind, buffer_text(url), NULL, failure);
    if (!receiver)
        return false;
    for (size_t i = 0; i < notifier->count; i++) {
        if (receiver_describe(notifier->receivers[i]).id == receiver_describe(receiver).id) {
            receiver_destroy(receiver);
            return true;
        }
    }
    notifier->receivers[notifier->count++] = receiver;
    return true;
}

bool notifier_add(struct notifier *notifier, enum receiver_kind kind, const char *urls,
                  struct failure *failure)
{
    struct buffer url = {0};
    bool is_added = true;
    if (kind == RECEIVER_SLACK)
        is_added =
            (http_token_read(urls, &url, failure) && add_one(notifier, kind, &url, failure)) ||
            FAIL(failure, "cannot use --slack-webhook-file: %s", failure->message);
    while (kind != RECEIVER_SLACK && is_added && *(urls += strspn(urls, " "))) {
        buffer_clear(&url);
        buffer_append(&url, urls, strcspn(urls, " "));
        urls += strcspn(urls, " ");
        is_added = add_one(notifier, kind, &url, failure);
    }
    buffer_free(&url);
    return is_added;
}

static void list_team_url(void *context, const char *team, enum team_list list, const char *url)
{
    struct notifier *notifier = context;
    struct failure note = {"out of memory"};
    struct receiver *receiver =
        receiver_create(list == TEAM_SLACK ? RECEIVER_SLACK : RECEIVER_WEBHOOK, url, team, &note);
    int64_t id = receiver ? receiver_describe(receiver).id : 0;
    struct team_receiver *entry =
        receiver ? map_add(&notifier->of_teams, MAP_BYTES(id), sizeof *entry, NULL) : NULL;
    if (entry && !entry->receiver)
        entry->receiver = receiver;
    else if (receiver)
        receiver_destroy(receiver);
    if (entry) {
        entry->is_listed = true;
        return;
    }
    failure_set(&note, "team %s will get no alerts: %s", team, note.message);
    notifier->options.log(note.message);
}

static void drop_unlisted(struct notifier *notifier)
{
    for (struct team_receiver *entry = map_next(&notifier->of_teams, NULL), *next; entry;
         entry = next) {
        next = map_next(&notifier->of_teams, entry);
        if (!entry->is_listed) {
            receiver_destroy(entry->receiver);
            map_remove(&notifier->of_teams, entry);
        } else {
            entry->is_listed = false;
        }
    }
}

static bool store_receivers(struct notifier *notifier, struct failure *failure)
{
    struct receiver_item *described =
        calloc(notifier->count + notifier->of_teams.count + 1, sizeof *described);
    if (!described)
        return FAIL(failure, "out of memory");
    size_t count = 0;
    for (; count < notifier->count; count++)
        described[count] = receiver_describe(notifier->receivers[count]);
    const struct team_receiver *entry;
    MAP_FOR_EACH (entry, &notifier->of_teams)
        described[count++] = receiver_describe(entry->receiver);
    int64_t dropped;
    bool is_stored =
        outbox_set_receivers(notifier->store, described, count, notifier->options.min_share,
                             time_now_ns(), &dropped, failure) == STORE_OK;
    if (is_stored && dropped > 0) {
        struct failure note;
        failure_set(&note, "dropped %" PRId64 " alert(s) for receivers that are no longer given",
                    dropped);
        notifier->options.log(note.message);
    }
    free(described);
    return is_stored;
}

/* A receiver that stays in the file goes on undisturbed. */
static bool take_up_teams(struct notifier *notifier, struct failure *failure)
{
    int64_t version = teams_version(notifier->teams);
    teams_visit_urls(notifier->teams, list_team_url, notifier);
    drop_unlisted(notifier);
    if (!store_receivers(notifier, failure))
        return false;
    struct team_receiver *entry;
    MAP_FOR_EACH (entry, &notifier->of_teams) {
        if (!entry->is_started &&
            !receiver_start(entry->receiver, notifier->store, &notifier->options, failure))
            return false;
        entry->is_started = true;
    }
    notifier->teams_version = version;
    return true;
}

/* A failure is the disk's, which is logged elsewhere, and the next call tries again. */
void notifier_follow_teams(struct notifier *notifier)
{
    struct failure failure;
    pthread_mutex_lock(&notifier->mutex);
    if (notifier->store && store_leads(notifier->store) &&
        teams_version(notifier->teams) != notifier->teams_version)
        take_up_teams(notifier, &failure);
    pthread_mutex_unlock(&notifier->mutex);
}

bool notifier_register(struct notifier *notifier, struct failure *failure)
{
    pthread_mutex_lock(&notifier->mutex);
    bool is_registered = take_up_teams(notifier, failure);
    pthread_mutex_unlock(&notifier->mutex);
    return is_registered;
}

static int64_t take_turn(void *notifier)
{
    notifier_follow_teams(notifier);
    return POLL_NS;
}

bool notifier_start(struct notifier *notifier, struct store *store, struct teams *teams,
                    struct alert_options options, struct failure *failure)
{
    pthread_mutex_lock(&notifier->mutex);
    notifier->options = options;
    notifier->store = store;
    notifier->teams = teams;
    notifier->teams_version = teams_version(teams); /* which notifier_register takes up */
    pthread_mutex_unlock(&notifier->mutex);
    bool has_started = true;
    for (size_t i = 0; has_started && i < notifier->count; i++)
        has_started = receiver_start(notifier->receivers[i], store, &notifier->options, failure);
    return has_started && (teams_version(teams) == 0 ||
                           worker_start(&notifier->worker, take_turn, notifier, failure));
}

void notifier_close(struct notifier *notifier)
{
    worker_stop(&notifier->worker);
    pthread_mutex_lock(&notifier->mutex);
    notifier->store = NULL;
    drop_unlisted(notifier);
    pthread_mutex_unlock(&notifier->mutex);
    while (notifier->count > 0)
        receiver_destroy(notifier->receivers[--notifier->count]);
}
