#include "notifier.h"

#include <inttypes.h>
#include <string.h>

#include "http_token.h"
#include "times.h"

static bool add_one(struct notifier *notifier, enum receiver_kind kind, const struct buffer *url,
                    struct failure *failure)
{
    if (url->failed)
        return FAIL(failure, "out of memory");
    if (notifier->count == NOTIFIER_MAX_RECEIVERS)
        return FAIL(failure, "there can be at most %d receivers of alerts", NOTIFIER_MAX_RECEIVERS);
    struct receiver *receiver = receiver_create(kind, buffer_text(url), failure);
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

bool notifier_start(struct notifier *notifier, struct store *store, struct alert_options options,
                    struct failure *failure)
{
    struct receiver_item described[NOTIFIER_MAX_RECEIVERS] = {0};
    notifier->options = options;
    for (size_t i = 0; i < notifier->count; i++)
        described[i] = receiver_describe(notifier->receivers[i]);
    int64_t dropped;
    bool has_started = outbox_set_receivers(store, described, notifier->count, options.min_share,
                                            time_now_ns(), &dropped, failure) == STORE_OK;
    if (has_started && dropped > 0) {
        struct failure note;
        failure_set(&note, "dropped %" PRId64 " alert(s) for receivers that are no longer given",
                    dropped);
        options.log(note.message);
    }
    for (size_t i = 0; has_started && i < notifier->count; i++)
        has_started = receiver_start(notifier->receivers[i], store, &notifier->options, failure);
    return has_started;
}

void notifier_close(struct notifier *notifier)
{
    while (notifier->count > 0)
        receiver_destroy(notifier->receivers[--notifier->count]);
}
