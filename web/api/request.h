/* A request and its reply as plain data, which is all that a route sees of HTTP. */
#ifndef BANKWATCH_REQUEST_H
#define BANKWATCH_REQUEST_H

#include "access_tokens.h"
#include "daemon.h"

enum reply_status {
    REPLY_OK = 200,
    REPLY_BAD_REQUEST = 400,
    REPLY_UNAUTHORIZED = 401,
    REPLY_FORBIDDEN = 403,
    REPLY_NOT_FOUND = 404,
    REPLY_METHOD_NOT_ALLOWED = 405,
    REPLY_CONFLICT = 409,
    REPLY_TOO_LARGE = 413,
    REPLY_UNSUPPORTED_TYPE = 415,
    REPLY_UNPROCESSABLE = 422,
    REPLY_SERVER_ERROR = 500,
    REPLY_NOT_IMPLEMENTED = 501,
    REPLY_UNAVAILABLE = 503,
};

/* One name=value of the query string, decoded. */
struct request_argument {
    const char *name;
    const char *value;
    bool holds_nul; /* and so is longer than it looks */
};

/* Owns nothing. */
struct request {
    const char *method;
    const char *path;
    const struct request_argument *arguments;
    size_t argument_count;
    const char *body;
    size_t body_bytes;
    int64_t now_ns;
    struct scope scope;
    struct give_up give_up; /* once its client has left */
    const struct access_client *client;
    int64_t sent_ns; /* by its Date header; 0 without one */
};

/* Zero-initialised is empty. */
struct reply {
    enum reply_status status;
    struct buffer json;       /* owned */
    char allow[32];           /* with a 405, the methods that the path takes */
    const char *content_type; /* of a 200 whose `json` holds something else; NULL for JSON */
    bool has_file;            /* as its body, instead of `json` */
    int file_fd;              /* owned */
    struct failure failure;
};

/* Answers by the table of routes. */
void request_answer(struct daemon *daemon, const struct request *request, struct reply *reply);

/* Replaces whatever the reply held by its `failure`. */
void reply_refuse(struct reply *reply, enum reply_status status);

#endif
