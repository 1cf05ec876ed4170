/* One request from its headers to the end of its reply: whether it is let in, what it may hold, and
 * when its route runs. Whatever grows with the clients' demands is taken from a budget, and a
 * request that finds none left gets a 503. */
#ifndef BANKWATCH_EXCHANGE_H
#define BANKWATCH_EXCHANGE_H

#include <stdatomic.h>

#include "access.h"
#include "budget.h"
#include "request.h"

/* Is told, on any thread, of requests that failed through no fault of their own. */
typedef void exchange_log(const char *message);

/* What a server's exchanges share. */
struct exchanges {
    struct access *access;
    struct daemon *daemon;
    exchange_log *log;
    struct budget requests;   /* that were let in and have not ended */
    struct budget held_bytes; /* of bodies and large replies */
    struct budget work_bytes; /* that bodies may take up once they are parsed */
    struct budget reads;      /* whose routes run */
    struct budget answers;    /* routes that run or wait to */
    atomic_bool takes_no_requests;
    atomic_bool starts_no_routes;
    _Atomic int64_t quiet_until_ns; /* about overload, on the monotonic clock */
};

/* A header that the request lacks is NULL. */
struct exchange_headers {
    struct access_request access;
    const char *content_length;
    const char *content_encoding;
    bool awaits_go_ahead; /* it sends its body only after a 100 Continue */
};

struct exchange {
    struct reply reply; /* has a status as soon as the request is refused */
    bool skips_body;    /* it is refused, and to be told so without a look at its body */
    bool is_admitted;   /* it has a right, and one of the places for requests */

    struct exchanges *all;
    struct access_client client;
    bool is_batch;
    struct buffer body;
    size_t max_body_bytes;
    size_t received_bytes;
    size_t held_bytes; /* its part of the budget */
};

/* The pointers stay the caller's. */
void exchanges_init(struct exchanges *all, struct access *access, struct daemon *daemon,
                    size_t max_requests, exchange_log *log);

/* Refuses new requests, and returns once those under way have ended. A slow client is given up
 * after some seconds, but a route that runs is always waited for. */
void exchanges_finish(struct exchanges *all);

/* NULL without memory. */
struct exchange *exchange_begin(struct exchanges *all, const struct exchange_headers *headers);

/* Takes a piece of the body. False if there has been so much that the connection should be cut. */
bool exchange_receive(struct exchange *exchange, const char *bytes, size_t length);

/* Fills in the reply, unless it has a status already. `request` lacks only its body, time and
 * client. */
void exchange_answer(struct exchange *exchange, struct request request);

void exchange_end(struct exchange *exchange);

#endif
