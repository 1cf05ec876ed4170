#include "sampler.h"

#include <stdlib.h>
#include <unistd.h>

#include "clients.h"
#include "gpus.h"
#include "hash.h"
#include "inlet.h"
#include "times.h"

/* A run's ranks ask within this time of each other. */
#define ROUND_NS (30 * MILLISECOND_NS)
#define QUIET_NS (500 * MILLISECOND_NS)
#define MOST_NOTES_AN_HOUR 64

struct sampler {
    const struct sampler_settings *settings;
    struct gpus gpus;
    struct inlet inlet;
    struct clients clients;
    int64_t round_ends_ns;                      /* monotonic; 0 while nobody asks */
    int64_t quiet_until_ns[MOST_NOTES_AN_HOUR]; /* by a message's hash */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `client` is a name being declared */
#define FOR_EACH_CLIENT(client, sampler)                                                           \
    for (struct client *client = (sampler)->clients.items;                                         \
         client < (sampler)->clients.items + CLIENTS_MOST; client++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Each message is also logged, once an hour at most. */
static void refuse(struct sampler *sampler, struct client *client, const struct problem *problem)
{
    struct buffer text = {0};
    int64_t now_ns = time_monotonic_ns();
    size_t slot = hash_mix(hash_text(HASH_START, problem->text.message)) % MOST_NOTES_AN_HOUR;
    if (now_ns >= sampler->quiet_until_ns[slot]) {
        struct failure note;
        failure_set(&note, "process %d: %s", (int)client->peer.pid, problem->text.message);
        sampler->settings->say(note.message);
        sampler->quiet_until_ns[slot] = now_ns + HOUR_NS;
    }
    problem_write(&text, problem);
    client_answer(client, &(struct message){MESSAGE_FAILED, {0}, text.data, text.length});
    buffer_free(&text);
}

static bool is_taken(struct sampler *sampler, const struct gpu *gpu)
{
    FOR_EACH_CLIENT (client, sampler)
        if (client->gpu == gpu)
            return true;
    return false;
}

/* Of those who ask for a free GPU, the one whose GPU has waited longest. Among several on one GPU,
 * whoever had it last comes last. */
static struct client *next_in_line(struct sampler *sampler, struct gpu **wanted)
{
    struct client *chosen = NULL;
    FOR_EACH_CLIENT (client, sampler) {
        struct gpu *gpu = client_has_sent(client, MESSAGE_ASK)
                              ? gpus_find(&sampler->gpus, client->message.text)
                              : NULL;
        if (!gpu || is_taken(sampler, gpu))
            continue;
        if (!chosen || gpu->last_turn_ns < (*wanted)->last_turn_ns ||
            (gpu == *wanted && chosen->peer.pid == gpu->job)) {
            chosen = client;
            *wanted = gpu;
        }
    }
    return chosen;
}

/* More windows for one run would fall after its instant, and hold up all its ranks again. */
static void decline_same_run(struct sampler *sampler, const struct client *chosen)
{
    FOR_EACH_CLIENT (client, sampler)
        if (client != chosen && client_has_sent(client, MESSAGE_ASK) &&
            client->peer.uid == chosen->peer.uid &&
            client->message.numbers[0] == chosen->message.numbers[0])
            client_answer(client, &(struct message){.type = MESSAGE_DECLINED});
}

static void hold_round(struct sampler *sampler)
{
    struct problem problem;
    struct gpu *gpu = NULL;
    for (struct client *chosen; (chosen = next_in_line(sampler, &gpu));) {
        if (!gpus_admit(&sampler->gpus, gpu, &chosen->peer, &problem)) {
            refuse(sampler, chosen, &problem);
            continue;
        }
        decline_same_run(sampler, chosen);
        chosen->gpu = gpu;
        gpu->last_turn_ns = time_monotonic_ns();
        client_answer(chosen, &(struct message){.type = MESSAGE_GRANTED});
    }
    problem_set(&problem, PROBLEM_SAMPLER_FAILED, "it does not see this GPU");
    FOR_EACH_CLIENT (client, sampler) {
        if (!client_has_sent(client, MESSAGE_ASK))
            continue;
        if (gpus_find(&sampler->gpus, client->message.text))
            client_answer(client, &(struct message){.type = MESSAGE_DECLINED});
        else
            refuse(sampler, client, &problem);
    }
}

/* The job is answered ahead of the reading, which takes long, since it traces until then. */
static void take_window(struct sampler *sampler, struct client *client)
{
    struct problem problem;
    struct message answer = {.type = MESSAGE_SAMPLED};
    if (!gpus_sample(&sampler->gpus, client->gpu, &client->peer, client->message.numbers[0],
                     answer.numbers, &problem)) {
        refuse(sampler, client, &problem);
        return;
    }
    client_answer(client, &answer);
    if (!gpus_read(&sampler->gpus, client->gpu ? &client->samples : NULL, &problem))
        refuse(sampler, client, &problem);
}

static void store_window(struct sampler *sampler, struct client *client)
{
    struct problem problem;
    struct window_news news;
    if (gpus_store(&sampler->gpus, client->gpu, &client->peer, &client->samples, &client->message,
                   &news, &problem))
        client_answer(client, &(struct message){.type = MESSAGE_DONE,
                                                .numbers = {news.bits, news.length_ns}});
    else
        refuse(sampler, client, &problem);
}

/* Takes one window at most, so that nobody goes unheard for longer. Returns how long to wait. */
static int64_t serve(struct sampler *sampler)
{
    struct client *ready = NULL;
    bool is_asked = false;
    FOR_EACH_CLIENT (client, sampler) {
        is_asked |= client_has_sent(client, MESSAGE_ASK);
        if (client_has_sent(client, MESSAGE_TRACE))
            store_window(sampler, client);
        if (client_has_sent(client, MESSAGE_READY) &&
            (!ready || client->gpu->last_turn_ns < ready->gpu->last_turn_ns))
            ready = client;
    }
    if (is_asked && sampler->round_ends_ns == 0)
        sampler->round_ends_ns = time_monotonic_ns() + ROUND_NS;
    if (sampler->round_ends_ns != 0 && time_monotonic_ns() < sampler->round_ends_ns)
        return ROUND_NS / 6;
    if (is_asked)
        hold_round(sampler);
    sampler->round_ends_ns = 0;
    if (ready)
        take_window(sampler, ready);
    return ready ? 0 : QUIET_NS;
}

static bool start_listening(struct sampler *sampler, struct failure *failure)
{
    const struct sampler_settings *settings = sampler->settings;
    struct failure note;
    if (!inlet_open(&sampler->inlet, settings->spool, failure))
        return false;
    failure_set(&note, "sampling %d GPU%s for the jobs of %s", sampler->gpus.count,
                sampler->gpus.count == 1 ? "" : "s", settings->spool);
    settings->say(note.message);
    if (sampler->inlet.spool_owner != geteuid())
        settings->say("the spool's owner cannot read root's batches; run the shipper as root too, "
                      "or the sampler as that owner");
    return true;
}

static bool keep_listening(struct sampler *sampler, struct failure *failure)
{
    if (inlet_is_reachable(&sampler->inlet))
        return true;
    sampler->settings->say(PROTOCOL_SOCKET_NAME " was removed or replaced");
    inlet_close(&sampler->inlet);
    return start_listening(sampler, failure);
}

bool sampler_run(const struct sampler_settings *settings, struct failure *failure)
{
    struct sampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler)
        return FAIL(failure, "out of memory");
    sampler->settings = settings;
    bool is_open = gpus_open(&sampler->gpus, settings->spool, failure);
    if (is_open) {
        clients_init(&sampler->clients);
        is_open = start_listening(sampler, failure);
        while (is_open && !*settings->stop) {
            clients_listen(&sampler->clients, sampler->inlet.fd, serve(sampler));
            is_open = *settings->stop || keep_listening(sampler, failure);
        }
        clients_close(&sampler->clients);
        inlet_close(&sampler->inlet);
    }
    gpus_close(&sampler->gpus);
    free(sampler);
    return is_open;
}
