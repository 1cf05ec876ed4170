/* bankwatch ship: delivers a node's spool, once or until it is told to stop. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "api.h"
#include "command.h"
#include "hash.h"
#include "heartbeat.h"
#include "spool_cap.h"
#include "spool_kept.h"
#include "spool_shipper.h"
#include "spool_sweep.h"
#include "times.h"

#define IDLE_PAUSE_NS SECOND_NS
#define SWEEP_EVERY_NS (10 * SECOND_NS)
#define TRIM_EVERY_NS MINUTE_NS

struct node {
    struct spool_shipper shipper;
    struct spool_owners owners;
    bool is_dedicated;
    int64_t next_sweep_ns; /* on the monotonic clock, as are the next trim and heartbeat */
    int64_t next_trim_ns, keep_ns;
    int64_t heartbeat_period_ns;
    int64_t next_heartbeat_ns;
    bool heartbeats_fail;
};

static void say_irregular(const struct spool_shipper *shipper, const struct spool_pass *pass)
{
    command_say("ignoring %zu *.jsonl in %s: only regular files with one name are shipped",
                pass->irregular, shipper->directory);
}

/* What is sent again gets a later time of delivery, so a request that is repeated finds nothing. */
static bool send_again(const struct node *node, struct resend_request request,
                       struct failure *failure)
{
    size_t count = 0;
    bool is_done =
        request.until_ns == 0 || spool_send_again(node->shipper.directory, request.since_ns,
                                                  request.until_ns, &count, failure);
    if (count > 0)
        command_say("sending %zu delivered batch(es) again", count);
    return is_done;
}

static void beat_if_due(void *context)
{
    struct node *node = context;
    struct spool_shipper *shipper = &node->shipper;
    if (command_must_stop || time_monotonic_ns() < node->next_heartbeat_ns)
        return;
    struct failure failure;
    struct resend_request request;
    bool is_taken =
        heartbeat_send(shipper->client, shipper->waiting, shipper->dropped, &request, &failure);
    if (!send_again(node, request, &failure))
        command_say("%s", failure.message);
    /* If batches are stalled too, their message already gives the cause. */
    if (!is_taken && !node->heartbeats_fail && !shipper->has_stalled && !command_must_stop)
        command_say("cannot send a heartbeat: %s", failure.message);
    node->heartbeats_fail = !is_taken;
    node->next_heartbeat_ns =
        time_monotonic_ns() + heartbeat_wait_ns(node->heartbeat_period_ns, hash_random());
}

/* Sleeps in short pieces, since a signal that comes just before a sleep does not end it. */
static void pause_unless_stopped(struct node *node, int64_t pause_ns)
{
    int64_t until_ns = time_monotonic_ns() + pause_ns;
    for (; pause_ns > 0 && !command_must_stop; pause_ns = until_ns - time_monotonic_ns()) {
        beat_if_due(node);
        int64_t piece_ns = pause_ns < SECOND_NS ? pause_ns : SECOND_NS;
        nanosleep(&(struct timespec){piece_ns / SECOND_NS, piece_ns % SECOND_NS}, NULL);
    }
}

/* The sweep comes second, so that no batch is dropped that could have been delivered. */
static bool ship_and_sweep(struct node *node, struct spool_pass *pass)
{
    if (!spool_ship(&node->shipper, pass))
        return false;
    if (command_must_stop || time_monotonic_ns() < node->next_sweep_ns)
        return true;
    spool_sweep(&(struct spool_sweep){
        .directory = node->shipper.directory,
        .owners = &node->owners,
        .is_dedicated = node->is_dedicated,
        .may_drop_batches = pass->left > 0,
        .now_ns = time_now_ns(),
        .on_note = command_say_note,
    });
    node->next_sweep_ns = time_monotonic_ns() + SWEEP_EVERY_NS;
    if (time_monotonic_ns() >= node->next_trim_ns) {
        spool_trim_kept(node->shipper.directory, time_now_ns() - node->keep_ns);
        node->next_trim_ns = time_monotonic_ns() + TRIM_EVERY_NS;
    }
    return true;
}

static int ship_once(struct node *node)
{
    const struct spool_shipper *shipper = &node->shipper;
    struct spool_pass pass;
    if (!ship_and_sweep(node, &pass))
        return command_fail(&pass.failure);
    if (pass.irregular > 0)
        say_irregular(shipper, &pass);
    if (pass.left > 0)
        command_say("%s", pass.failure.message);
    command_say("%zu delivered, %zu set aside, %zu left to retry", (size_t)shipper->delivered,
                shipper->refused, pass.left);
    return pass.left > 0 ? STATUS_ERROR : STATUS_OK;
}

/* Only changes are logged: the daemon may be away for a day. */
static void say_changes(const struct spool_shipper *shipper, const struct spool_pass *previous,
                        const struct spool_pass *pass)
{
    bool was_failing = previous->backoff_ns > 0, is_failing = pass->backoff_ns > 0;
    /* libcurl's messages go on to say how many milliseconds passed. */
    const char *timing = strstr(pass->failure.message, " after ");
    size_t cause_bytes = timing ? (size_t)(timing - pass->failure.message) : sizeof pass->failure;
    bool same_cause = strncmp(previous->failure.message, pass->failure.message, cause_bytes) == 0;
    if (is_failing && !(was_failing && same_cause))
        command_say("%s; will keep trying", pass->failure.message);
    if (was_failing && !is_failing)
        command_say("the spool is empty again");
    if (pass->irregular > previous->irregular)
        say_irregular(shipper, pass);
}

static int ship_until_stopped(struct node *node)
{
    struct spool_shipper *shipper = &node->shipper;
    shipper->on_file = beat_if_due;
    shipper->context = node;
    struct spool_pass previous = {0}, pass;
    command_say("shipping %s to %s", shipper->directory, http_client_servers(shipper->client));
    /* A missing spool is fatal only at the start, when it is probably a mistake in the settings. */
    if (!ship_and_sweep(node, &pass))
        return command_fail(&pass.failure);
    while (!command_must_stop) {
        say_changes(shipper, &previous, &pass);
        previous = pass;
        pause_unless_stopped(node, pass.backoff_ns > 0 ? pass.backoff_ns : IDLE_PAUSE_NS);
        ship_and_sweep(node, &pass);
    }
    return STATUS_OK;
}

/* The cap is kept in the spool, where writers read it. */
static bool set_cap(const char *directory, int64_t cap_mib, struct failure *failure)
{
    if (cap_mib > SPOOL_MAX_CAP_MIB)
        return FAIL(failure, "--user-cap-mib must be at most %d", SPOOL_MAX_CAP_MIB);
    int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int error = fd < 0 ? errno : spool_set_cap(fd, cap_mib);
    if (fd >= 0)
        close(fd);
    if (error)
        failure_set(failure, "cannot set the cap of spool %s: %s%s", directory, strerror(error),
                    error == EPERM ? "; only root and the spool's owner can" : "");
    /* Go on even if the cap cannot be written. A full spool needs its shipper most, and no user
     * should be able to keep it from starting. */
    bool is_passing = error == ENOSPC || error == EDQUOT || error == EISDIR;
    if (is_passing)
        command_say("%s", failure->message);
    return !error || is_passing;
}

static bool set_up(struct node *node, const struct settings *settings, struct failure *failure)
{
    const char *trusted_users = settings_text(settings, SETTING_TRUSTED_USERS);
    int64_t cap_mib = settings_count(settings, SETTING_USER_CAP_MIB);
    if (node->heartbeat_period_ns < SECOND_NS || node->heartbeat_period_ns > DAY_NS)
        return FAIL(failure, "--heartbeat must be from 1s to 1d");
    const char *since = settings->given[SETTING_SHIP_AGAIN_SINCE];
    struct resend_request request = {.until_ns = since ? INT64_MAX : 0};
    if (since && !time_parse_moment(since, time_now_ns(), &request.since_ns))
        return FAIL(failure, "--resend-since must be a time, a date or an age such as 6h");
    node->shipper.client = api_connect(settings, &command_must_stop, failure);
    return node->shipper.client &&
           (!trusted_users || spool_owners_trust(&node->owners, trusted_users, failure)) &&
           (cap_mib == 0 || set_cap(node->shipper.directory, cap_mib, failure)) &&
           send_again(node, request, failure);
}

int ship_command(const struct settings *settings)
{
    command_catch_signals();
    /* The sampler runs as the same user, and must not find the token by way of /proc. */
    prctl(PR_SET_DUMPABLE, 0);
    struct failure failure;
    struct node node = {
        .shipper = {.directory = settings_text(settings, SETTING_SPOOL),
                    .stop = &command_must_stop,
                    .owners = &node.owners,
                    .on_note = command_say_note},
        .owners.accounts_directory = settings_text(settings, SETTING_ACCOUNTS_DIR),
        .is_dedicated = settings_is_on(settings, SETTING_DEDICATED),
        .keep_ns = settings_duration_ns(settings, SETTING_KEEP_DELIVERED),
        .heartbeat_period_ns = settings_duration_ns(settings, SETTING_HEARTBEAT),
    };
    /* Any other folder may be a pod's or a CI job's, whose owner expects it to end up empty. */
    bool is_node_spool = node.is_dedicated && !settings_is_on(settings, SETTING_ONCE);
    node.shipper.keeps_delivered =
        node.keep_ns > 0 && (is_node_spool || settings->given[SETTING_KEEP_DELIVERED]);
    int status;
    if (!set_up(&node, settings, &failure))
        status = command_fail(&failure);
    else if (settings_is_on(settings, SETTING_ONCE))
        status = ship_once(&node);
    else
        status = ship_until_stopped(&node);
    http_client_destroy(node.shipper.client);
    return status;
}
