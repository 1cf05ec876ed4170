#include "exchange.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "times.h"

#define MEBIBYTE ((size_t)1024 * 1024)
#define BATCH_PATH "/api/v1/batches"
#define MAX_OTHER_BODY_BYTES MEBIBYTE

/* Large bodies and replies leave a part of the budget to the usual, small ones. */
#define MAX_HELD_BYTES (96 * MEBIBYTE)
#define SPARE_HELD_BYTES (32 * MEBIBYTE)
#define SMALL_BYTES (MEBIBYTE / 4)

/* So one reply of any size can be sent, and no second of this size beside it. */
#define MAX_REPLY_CHARGE_BYTES (48 * MEBIBYTE)

/* A JSON value of 2 bytes becomes a node of 80, and a batch's row a launch, however long it is. The
 * limits on a batch keep the largest near the whole budget, so that one runs alone. */
#define MAX_WORK_BYTES (128 * MEBIBYTE)
#define WORK_BYTES_PER_JSON_BYTE 40
#define WORK_BYTES_PER_ROW (2 * sizeof(struct batch_launch))

#define MAX_READS 8
#define TURN_PATIENCE_NS (10 * SECOND_NS)
#define STOP_PATIENCE_NS (10 * SECOND_NS)
#define LAST_REPLY_PATIENCE_NS (2 * SECOND_NS)

/* No reply can be given in the middle of a body, so a refused one is read on for this long. */
#define MAX_DISCARDED_BYTES ((size_t)4 * BATCH_MAX_BYTES)

void exchanges_init(struct exchanges *all, struct access *access, struct daemon *daemon,
                    size_t max_requests, exchange_log *log)
{
    /* Left alone, glibc raises this to 32 MiB, and each arena then keeps its largest batch. */
    mallopt(M_MMAP_THRESHOLD, MEBIBYTE);
    mallopt(M_ARENA_MAX, 4); /* else eight for each core */
    *all = (struct exchanges){
        .access = access,
        .daemon = daemon,
        .log = log,
        .requests = BUDGET(max_requests),
        .held_bytes = BUDGET(MAX_HELD_BYTES),
        .work_bytes = BUDGET(MAX_WORK_BYTES),
        .reads = BUDGET(MAX_READS),
        .answers = BUDGET(SIZE_MAX),
    };
}

void exchanges_finish(struct exchanges *all)
{
    all->takes_no_requests = true;
    if (budget_await_idle(&all->requests, STOP_PATIENCE_NS))
        return;
    all->starts_no_routes = true;
    while (!budget_await_idle(&all->answers, STOP_PATIENCE_NS))
        all->log("still waiting for a request to be answered before stopping");
    budget_await_idle(&all->requests, LAST_REPLY_PATIENCE_NS);
}

static void drop_body(struct exchange *exchange)
{
    buffer_free(&exchange->body);
    budget_give(&exchange->all->held_bytes, exchange->held_bytes);
    exchange->held_bytes = 0;
}

/* With the failure that the reply has. */
static void refuse(struct exchange *exchange, enum reply_status status)
{
    drop_body(exchange);
    buffer_free(&exchange->reply.json);
    reply_refuse(&exchange->reply, status);
}

static void refuse_for_stop(struct exchange *exchange)
{
    failure_set(&exchange->reply.failure, "the daemon is stopping");
    refuse(exchange, REPLY_UNAVAILABLE);
}

static void refuse_for_load(struct exchange *exchange, const char *cause)
{
    struct exchanges *all = exchange->all;
    failure_set(&exchange->reply.failure, "the daemon is overloaded: %s", cause);
    refuse(exchange, REPLY_UNAVAILABLE);
    int64_t now_ns = time_monotonic_ns(), quiet_until_ns = all->quiet_until_ns;
    if (now_ns >= quiet_until_ns &&
        atomic_compare_exchange_strong(&all->quiet_until_ns, &quiet_until_ns, now_ns + MINUTE_NS))
        all->log(exchange->reply.failure.message);
}

/* Raises the exchange's part of the budget to `bytes`, or refuses it. */
static void hold(struct exchange *exchange, size_t bytes)
{
    if (bytes <= exchange->held_bytes)
        return;
    if (budget_take(&exchange->all->held_bytes, bytes - exchange->held_bytes,
                    bytes > SMALL_BYTES ? SPARE_HELD_BYTES : 0))
        exchange->held_bytes = bytes;
    else
        refuse_for_load(exchange, "too many large bodies and replies at once");
}

static void hold_body(struct exchange *exchange, size_t bytes)
{
    if (bytes <= exchange->max_body_bytes) {
        hold(exchange, bytes);
        return;
    }
    failure_set(&exchange->reply.failure, "the body is past the limit of %zu bytes%s",
                exchange->max_body_bytes,
                exchange->max_body_bytes == BATCH_MAX_BYTES ? "; split the batch" : "");
    refuse(exchange, REPLY_TOO_LARGE);
}

static void admit(struct exchange *exchange, const struct exchange_headers *headers,
                  size_t announced_bytes)
{
    struct exchanges *all = exchange->all;
    struct failure *failure = &exchange->reply.failure;
    enum access_verdict verdict =
        access_check(all->access, &headers->access, &exchange->client, failure);
    if (verdict == ACCESS_NEEDS_TOKEN || verdict == ACCESS_FORBIDDEN) {
        refuse(exchange, verdict == ACCESS_NEEDS_TOKEN ? REPLY_UNAUTHORIZED : REPLY_FORBIDDEN);
        return;
    }
    if (headers->content_encoding && strcasecmp(headers->content_encoding, "identity") != 0) {
        failure_set(failure, "Content-Encoding %.40s is not taken; send the body uncompressed",
                    headers->content_encoding);
        refuse(exchange, REPLY_UNSUPPORTED_TYPE);
        return;
    }
    /* A stranger gets nothing that it could keep from others. Any other request is counted first,
     * so that a stop either sees it or is seen by it. */
    if (verdict == ACCESS_OPEN)
        exchange->max_body_bytes = 0;
    else
        exchange->is_admitted = budget_take(&all->requests, 1, 0);
    if (all->takes_no_requests)
        refuse_for_stop(exchange);
    else if (!exchange->is_admitted && verdict != ACCESS_OPEN)
        refuse_for_load(exchange, "too many requests at once");
    else
        hold_body(exchange, announced_bytes);
}

struct exchange *exchange_begin(struct exchanges *all, const struct exchange_headers *headers)
{
    struct exchange *exchange = calloc(1, sizeof *exchange);
    if (!exchange)
        return NULL;
    exchange->all = all;
    exchange->is_batch = strcmp(headers->access.path, BATCH_PATH) == 0;
    exchange->max_body_bytes = exchange->is_batch ? BATCH_MAX_BYTES : MAX_OTHER_BODY_BYTES;
    size_t announced_bytes =
        headers->content_length ? strtoul(headers->content_length, NULL, 10) : 0;
    admit(exchange, headers, announced_bytes);

    /* A client that is still sending when the connection closes may never see the reply. */
    exchange->skips_body =
        exchange->reply.status && (headers->awaits_go_ahead || announced_bytes > BATCH_MAX_BYTES);
    return exchange;
}

bool exchange_receive(struct exchange *exchange, const char *bytes, size_t length)
{
    exchange->received_bytes += length;
    if (!exchange->reply.status)
        hold_body(exchange, exchange->received_bytes);
    if (!exchange->reply.status)
        buffer_append(&exchange->body, bytes, length);
    if (exchange->body.failed)
        refuse_for_load(exchange, "it is out of memory");
    return exchange->received_bytes <= MAX_DISCARDED_BYTES;
}

/* The most memory that a change may take. Only one line of a batch is parsed as JSON. */
static size_t work_bytes_of(const struct exchange *exchange)
{
    const struct buffer *body = &exchange->body;
    if (exchange->max_body_bytes != BATCH_MAX_BYTES)
        return body->length * WORK_BYTES_PER_JSON_BYTE;
    size_t lines = 0, longest = 0;
    for (size_t at = 0, length; at < body->length; at += length + 1, lines++) {
        const char *end = memchr(body->data + at, '\n', body->length - at);
        length = end ? (size_t)(end - body->data) - at : body->length - at;
        longest = length > longest ? length : longest;
    }
    return longest * WORK_BYTES_PER_JSON_BYTE + lines * WORK_BYTES_PER_ROW;
}

/* Reads and changes queue apart, so that neither can shut the other out. What is open to
 * anyone, such as /healthz, is quick and waits behind neither. */
static void run_route(struct exchange *exchange, const struct request *request)
{
    struct exchanges *all = exchange->all;
    bool is_read = access_is_read(request->method);
    struct budget *turns = is_read ? &all->reads : &all->work_bytes;
    size_t amount = is_read ? 1 : work_bytes_of(exchange);
    if (amount > turns->limit)
        amount = turns->limit;
    if (!exchange->is_admitted)
        amount = 0;
    else if (!budget_await(turns, amount, TURN_PATIENCE_NS)) {
        refuse_for_load(exchange, "the request's turn did not come in time");
        return;
    }
    request_answer(all->daemon, request, &exchange->reply);
    drop_body(exchange);
    const struct give_up *give_up = &request->give_up;
    if (exchange->reply.status == REPLY_UNAVAILABLE &&
        !(is_read && give_up->is_due(give_up->context)))
        all->log(exchange->reply.failure.message);
    size_t reply_bytes = exchange->reply.json.length;
    if (is_read && exchange->is_admitted && reply_bytes > SMALL_BYTES)
        hold(exchange, reply_bytes < MAX_REPLY_CHARGE_BYTES ? reply_bytes : MAX_REPLY_CHARGE_BYTES);
    budget_give(turns, amount);
}

void exchange_answer(struct exchange *exchange, struct request request)
{
    struct exchanges *all = exchange->all;
    if (exchange->reply.status)
        return;
    request.body = buffer_text(&exchange->body);
    request.body_bytes = exchange->body.length;
    request.now_ns = time_now_ns();
    request.client = &exchange->client;
    request.scope = access_client_scope(&exchange->client);
    bool is_counted = budget_take(&all->answers, 1, 0);
    if (is_counted && !all->starts_no_routes)
        run_route(exchange, &request);
    else
        refuse_for_stop(exchange);
    budget_give(&all->answers, is_counted);
}

static enum store_counter counter_of_refusal(enum reply_status status)
{
    if (status == REPLY_UNAUTHORIZED || status == REPLY_FORBIDDEN)
        return COUNTER_REFUSED_DENIED;
    return status == REPLY_UNAVAILABLE || status == REPLY_SERVER_ERROR ? COUNTER_REFUSED_UNAVAILABLE
                                                                       : COUNTER_REFUSED_INVALID;
}

void exchange_end(struct exchange *exchange)
{
    if (exchange->is_batch && exchange->reply.status > REPLY_OK)
        store_count(exchange->all->daemon->store, counter_of_refusal(exchange->reply.status), 1);
    drop_body(exchange);
    buffer_free(&exchange->reply.json);
    if (exchange->reply.has_file)
        close(exchange->reply.file_fd);
    budget_give(&exchange->all->requests, exchange->is_admitted);
    buffer_free(&exchange->client.teams);
    free(exchange);
}
