/* The daemon's JSON API, as the commands use it. */
#ifndef BANKWATCH_API_H
#define BANKWATCH_API_H

#include "http_client.h"
#include "json_values.h"
#include "settings.h"

#define API_MAX_LIMIT 1000

/* Zero-initialise it, use it for any number of requests, and free it. */
struct api_reply {
    struct http_reply http;
    cJSON *json;
};

/* A client for --server, --token-file, --ca-file and --timeout. `cancel` may be NULL. */
struct http_client *api_connect(const struct settings *settings, const atomic_bool *cancel,
                                struct failure *failure);

/* Adds a query parameter for each filter that was given. */
void api_add_filters(struct buffer *path, const struct settings *settings);

/* Adds --limit if it was given, and for a table also its default. */
void api_add_limit(struct buffer *path, const struct settings *settings);
void api_add_largest_limit(struct buffer *path);

/* Appends a line that names the filters in force, if any. The user may not know that an environment
 * variable has set one. */
void api_describe_filters(struct buffer *text, const struct settings *settings);

/* True for a 200 with a JSON object, which for a list must have `items`. */
bool api_get(struct http_client *client, const struct buffer *path, struct api_reply *reply,
             struct failure *failure);
bool api_get_list(struct http_client *client, const struct buffer *path, struct api_reply *reply,
                  struct failure *failure);
bool api_post(struct http_client *client, const struct buffer *path, const struct buffer *json,
              struct api_reply *reply, struct failure *failure);
bool api_delete(struct http_client *client, const struct buffer *path, struct api_reply *reply,
                struct failure *failure);

/* True for a 200 whose body, which is left in `reply`, begins with `start`. */
bool api_get_text(struct http_client *client, const struct buffer *path, const char *start,
                  struct api_reply *reply, struct failure *failure);

void api_reply_free(struct api_reply *reply);

/* True for a 200, whose body has then been written to `fd`. */
bool api_download(struct http_client *client, const char *path, int fd, struct failure *failure);

#endif
