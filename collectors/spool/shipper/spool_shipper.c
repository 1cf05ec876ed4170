#include "spool_shipper.h"

#include <errno.h>
#include <string.h>

#include "backoff.h"
#include "delivery.h"
#include "hash.h"
#include "spool_kept.h"
#include "spool_outgoing.h"
#include "times.h"

/* What one pass works with. */
struct shipment {
    struct spool_shipper *shipper;
    struct spool_pass *pass;
    struct spool_listing listing;
    struct spool_outgoing outgoing;
    struct http_reply reply;
};

static void leave(struct shipment *shipment, size_t index, const char *action, const char *cause)
{
    shipment->pass->left++;
    failure_set(&shipment->pass->failure, "cannot %s %s/%s: %s", action,
                shipment->shipper->directory, shipment->listing.files[index].name, cause);
}

/* A file that has gone was dealt with by another shipper. */
static bool succeeded(struct shipment *shipment, size_t index, const char *action, int error)
{
    if (error && error != ENOENT)
        leave(shipment, index, action, strerror(error));
    return error == 0;
}

static void refuse(struct shipment *shipment, size_t index, const struct failure *reason)
{
    struct spool_shipper *shipper = shipment->shipper;
    if (!succeeded(shipment, index, "set aside the refused",
                   spool_set_aside(&shipment->listing, index, reason->message)))
        return;
    shipper->refused++;
    failure_set(&shipper->last_refusal, "set aside %s: %s", shipment->listing.files[index].name,
                reason->message);
    if (shipper->on_note)
        shipper->on_note(shipper->last_refusal.message);
}

/* A batch that cannot be kept must leave the spool all the same. */
static int keep_or_remove(struct shipment *shipment, size_t index)
{
    struct spool_shipper *shipper = shipment->shipper;
    if (!shipper->keeps_delivered || shipment->listing.files[index].kind != SPOOL_BATCH)
        return spool_remove(&shipment->listing, index);
    int error = spool_keep(&shipment->listing, index, time_now_ns());
    bool has_failed = error && error != ENOENT;
    if (has_failed && !shipper->cannot_keep && shipper->on_note) {
        struct failure note;
        failure_set(&note, "cannot keep delivered batches in %s/" SPOOL_KEPT_FOLDER ": %s",
                    shipper->directory, strerror(error));
        shipper->on_note(note.message);
    }
    shipper->cannot_keep = has_failed;
    return error ? spool_remove(&shipment->listing, index) : 0;
}

static void remove_delivered(struct shipment *shipment, size_t index)
{
    struct spool_shipper *shipper = shipment->shipper;
    size_t drops = shipment->outgoing.drops;
    if (!succeeded(shipment, index, "remove the delivered", keep_or_remove(shipment, index)))
        return;
    shipper->delivered++;
    shipper->dropped += drops;
    if (drops > 0 && shipper->on_note) {
        struct failure note;
        failure_set(&note, "told the daemon of batches that a full spool dropped: %zu", drops);
        shipper->on_note(note.message);
    }
}

/* False if there is no point in trying the next file. */
static bool ship_file(struct shipment *shipment, size_t index)
{
    struct spool_shipper *shipper = shipment->shipper;
    struct spool_pass *pass = shipment->pass;
    struct failure reason;
    enum outgoing_status status = spool_outgoing_read(&shipment->outgoing, &shipment->listing,
                                                      index, shipper->owners, &reason);
    if (status == OUTGOING_REFUSED)
        refuse(shipment, index, &reason);
    if (status == OUTGOING_FAILED)
        leave(shipment, index, "read", reason.message);
    if (status != OUTGOING_READY)
        return true;

    enum delivery_outcome outcome =
        delivery_send(shipper->client, &shipment->outgoing.text, shipment->outgoing.account,
                      &shipment->reply, &reason);
    if (outcome == DELIVERY_STORED) {
        remove_delivered(shipment, index);
    } else if (outcome == DELIVERY_REFUSED) {
        refuse(shipment, index, &reason);
    } else {
        pass->left++;
        pass->failure = reason;
        pass->nobody_listens = shipment->reply.nobody_listens;
    }
    return outcome != DELIVERY_UNAVAILABLE;
}

/* The file that ended a pass may itself be the cause, for example by being too large to send in
 * time. So its owner goes last in the next pass, and holds up no one else. */
static void ship_files(struct shipment *shipment)
{
    struct spool_shipper *shipper = shipment->shipper;
    struct spool_listing *listing = &shipment->listing;
    size_t next = 0;
    spool_take_turns(listing, shipper->has_stalled ? shipper->stalled_owner : SPOOL_NO_OWNER);
    failure_set(&shipment->pass->failure, "shipping was interrupted");
    shipper->has_stalled = false;
    while (!shipper->has_stalled && next < listing->count && !*shipper->stop) {
        shipper->stalled_owner = listing->files[next].owner;
        shipper->has_stalled = !ship_file(shipment, next++);
        shipper->waiting = shipment->pass->left + listing->count - next;
        if (shipper->on_file)
            shipper->on_file(shipper->context);
    }
    shipment->pass->left += listing->count - next;
    shipper->waiting = shipment->pass->left;
}

bool spool_ship(struct spool_shipper *shipper, struct spool_pass *pass)
{
    struct shipment shipment = {.shipper = shipper, .pass = pass};
    size_t delivered_before = shipper->delivered;
    *pass = (struct spool_pass){0};
    bool listed = spool_list(shipper->directory, &shipment.listing, &pass->failure);
    if (listed)
        ship_files(&shipment);
    pass->irregular = shipment.listing.irregular;

    /* One stubborn file must not slow the others down. */
    bool is_clean = listed && pass->left == 0;
    if (is_clean || shipper->delivered > delivered_before)
        shipper->failed_passes = 0;
    if (!is_clean)
        pass->backoff_ns =
            backoff_wait_ns(++shipper->failed_passes, shipment.reply.retry_after_ns, hash_random());

    spool_listing_free(&shipment.listing);
    buffer_free(&shipment.outgoing.text);
    buffer_free(&shipment.reply.body);
    return listed;
}
