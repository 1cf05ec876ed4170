#include "launch_log.h"

#include "times.h"

#define BATCHES_EXPIRED_AT_ONCE 64
#define PIECES_EXPIRED_AT_ONCE 256

int64_t launch_log_append(struct database *writer, struct launch_appender *appender,
                          struct unpacking bytes)
{
    if (!appender->bytes.data) {
        struct rows *last = database_row(
            writer, "SELECT id, bytes FROM launch_pieces ORDER BY id DESC LIMIT 1", NULL);
        struct unpacking tail = last ? column_bytes(last, 1) : (struct unpacking){0};
        appender->first_piece = last ? column_integer(last, 0) : 0;
        if (tail.left > 0)
            buffer_append(&appender->bytes, tail.at, tail.left);
        rows_end(last);
    }
    int64_t position = appender->first_piece * LAUNCH_PIECE_BYTES + (int64_t)appender->bytes.length;
    buffer_append(&appender->bytes, bytes.at, bytes.left);
    return position;
}

void launch_log_flush(struct database *writer, struct launch_appender *appender)
{
    const struct buffer *bytes = &appender->bytes;
    database_require_memory(writer, !bytes->failed);
    for (size_t at = 0; at < bytes->length; at += LAUNCH_PIECE_BYTES) {
        struct buffer piece = {.data = bytes->data + at, .length = bytes->length - at};
        if (piece.length > LAUNCH_PIECE_BYTES)
            piece.length = LAUNCH_PIECE_BYTES;
        database_send_row(
            writer,
            "INSERT INTO launch_pieces VALUES (?1, ?2) ON CONFLICT (id)"
            " DO UPDATE SET bytes = excluded.bytes",
            VALUES(appender->first_piece + (int64_t)at / LAUNCH_PIECE_BYTES, unpacking_of(&piece)));
    }
    buffer_free(&appender->bytes);
}

void launch_log_read(struct database *database, int64_t position, int64_t length,
                     struct buffer *bytes)
{
    buffer_clear(bytes);
    struct rows *pieces = database_query(
        database, "SELECT bytes FROM launch_pieces WHERE id BETWEEN ?1 AND ?2 ORDER BY id",
        VALUES(position / LAUNCH_PIECE_BYTES, (position + length - 1) / LAUNCH_PIECE_BYTES));
    for (size_t skipped = position % LAUNCH_PIECE_BYTES; rows_next(pieces); skipped = 0) {
        struct unpacking piece = column_bytes(pieces, 0);
        size_t wanted = (size_t)length - bytes->length;
        unpack_span(&piece, skipped);
        if (piece.left > 0)
            buffer_append(bytes, piece.at, piece.left < wanted ? piece.left : wanted);
    }
    if (bytes->failed || bytes->length != (size_t)length)
        database_fail(database, "stored launches are damaged, or do not fit in memory");
}

struct launch_span launch_log_span(struct database *database)
{
    int64_t end = database_integer(
        database, "SELECT id * ?1 + length(bytes) FROM launch_pieces ORDER BY id DESC LIMIT 1",
        VALUES(LAUNCH_PIECE_BYTES));
    return (struct launch_span){
        database_integer(database, "SELECT coalesce(min(position), ?1) FROM launches", VALUES(end)),
        end};
}

/* A batch with a wrong time of arrival goes with the next one that has a right one. */
static int64_t first_position_in_time(struct database *writer, const struct launch_limits *limits)
{
    return database_integer(
        writer,
        "SELECT max(position) + 1 FROM (SELECT position, received_seconds FROM launches"
        " WHERE received_seconds <= ?1 ORDER BY position LIMIT ?3) AS oldest"
        " WHERE received_seconds < ?2",
        VALUES(limits->latest_ns / SECOND_NS, limits->before_ns / SECOND_NS,
               BATCHES_EXPIRED_AT_ONCE));
}

static int expire_batches(struct database *writer, int64_t least_position)
{
    struct rows *rows = database_query(writer,
                                       "SELECT position, run_id, launch_count FROM launches"
                                       " WHERE position < ?1 ORDER BY position LIMIT ?2",
                                       VALUES(least_position, BATCHES_EXPIRED_AT_ONCE));
    int64_t last = -1;
    while (rows_next(rows)) {
        last = column_integer(rows, 0);
        database_send(writer, "UPDATE runs SET held_launches = held_launches - ?2 WHERE id = ?1",
                      VALUES(column_integer(rows, 1), column_integer(rows, 2)));
    }
    return database_change(writer, "DELETE FROM launches WHERE position <= ?1", VALUES(last));
}

/* The last piece always stays, so that a position is never used twice. */
bool launch_log_expire(struct database *writer, const struct launch_limits *limits)
{
    int64_t in_time = first_position_in_time(writer, limits);
    int count =
        expire_batches(writer, in_time > limits->least_position ? in_time : limits->least_position);
    count += database_change(
        writer,
        "DELETE FROM launch_pieces WHERE id < least((SELECT min(id) FROM launch_pieces) + ?3,"
        " coalesce((SELECT min(position) FROM launches), ?2 - 1) / ?1)",
        VALUES(LAUNCH_PIECE_BYTES, launch_log_span(writer).end, PIECES_EXPIRED_AT_ONCE));
    return count > 0;
}
