/* What all commands share that ask the daemon something and print the answer. */
#ifndef BANKWATCH_QUERY_H
#define BANKWATCH_QUERY_H

#include "api.h"

struct query {
    const struct settings *settings;
    struct http_client *client;
    struct buffer path;
    struct api_reply reply;
    struct buffer output;  /* goes to standard output if the query succeeds */
    struct buffer details; /* printable; follows the message if it fails */
    int status;            /* the exit status if it succeeds */
    struct failure failure;
};

/* Connects, calls `answer`, prints and cleans up. Returns the exit status. */
int query_command(const struct settings *settings, bool (*answer)(struct query *query));

/* Starts a new `path`. */
void query_start(struct query *query, const char *route);

/* Fetches `path`, a list, into `reply`. */
bool query_list(struct query *query);

/* The same for the route's first page, with the command's filters and --limit. */
bool query_filtered_list(struct query *query, const char *route);

/* Posts `json`, which may be empty, to `path`, and takes the answer into `reply`. */
bool query_post(struct query *query, const struct buffer *json);

/* The reply's items, and its cursor for the next page or NULL. Valid until the next fetch. */
cJSON *query_items(const struct query *query);
const char *query_next(const struct query *query);

/* With --json, makes the daemon's reply the command's output and returns true. */
bool query_answers_in_json(struct query *query);

#endif
