/* Single launches, as one stream of bytes that grows at its end and expires from its start. As rows
 * of their own, batches of about 2 kB would leave a quarter of each page empty. */
#ifndef BANKWATCH_LAUNCH_LOG_H
#define BANKWATCH_LAUNCH_LOG_H

#include "database.h"

#define LAUNCH_PIECE_BYTES 4056 /* with its row's header, the most that a page of 4096 holds */

/* Zero-initialised is ready. Nothing else may append until it is flushed. */
struct launch_appender {
    struct buffer bytes; /* from the start of a piece */
    int64_t first_piece;
};

/* Returns the position of the first byte. */
int64_t launch_log_append(struct database *writer, struct launch_appender *appender,
                          struct unpacking bytes);

/* Writes what was appended, and frees it. */
void launch_log_flush(struct database *writer, struct launch_appender *appender);

/* Replaces the contents of `bytes`. */
void launch_log_read(struct database *database, int64_t position, int64_t length,
                     struct buffer *bytes);

/* The positions of the oldest batch, and after the newest. */
struct launch_span {
    int64_t first, end;
};

struct launch_span launch_log_span(struct database *database);

struct launch_limits {
    int64_t least_position; /* what lies before it goes */
    int64_t before_ns;      /* ... and what came before this */
    int64_t latest_ns;      /* a later time of arrival is from a clock that was wrong */
};

/* Deletes a few of the oldest batches. False if there was nothing to delete. */
bool launch_log_expire(struct database *writer, const struct launch_limits *limits);

#endif
