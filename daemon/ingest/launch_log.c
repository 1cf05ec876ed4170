#include "launch_log.h"

#include "times.h"

#define PIECE_BYTES 4056 /* with its row's header, the most that a page of 4096 holds */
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
    int64_t position = appender->first_piece * PIECE_BYTES + (int64_t)appender->bytes.length;
    buffer_append(&appender->bytes, bytes.at, bytes.left);
    return position;
}

void launch_log_flush(struct database *writer, struct launch_appender *appender)
{
    const struct buffer *bytes = &appender->bytes;
    database_require_memory(writer, !bytes->failed);
    for (size_t at = 0; at < bytes->length; at += PIECE_BYTES) {
        struct buffer piece = {.data = bytes->data + at, .length = bytes->length - at};
        if (piece.length > PIECE_BYTES)
            piece.length = PIECE_BYTES;
        database_change(
            writer,
            "INSERT INTO launch_pieces VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET bytes = ?2",
            VALUES(appender->first_piece + (int64_t)at / PIECE_BYTES, unpacking_of(&piece)));
    }
    buffer_free(&appender->bytes);
}

void launch_log_read(struct database *database, int64_t position, int64_t length,
                     struct buffer *bytes)
{
    buffer_clear(bytes);
    struct rows *pieces = database_query(
        database, "SELECT bytes FROM launch_pieces WHERE id BETWEEN ?1 AND ?2 ORDER BY id",
        VALUES(position / PIECE_BYTES, (position + length - 1) / PIECE_BYTES));
    for (size_t skipped = position % PIECE_BYTES; rows_next(pieces); skipped = 0) {
        struct unpacking piece = column_bytes(pieces, 0);
        size_t wanted = (size_t)length - bytes->length;
        unpack_span(&piece, skipped);
        if (piece.left > 0)
            buffer_append(bytes, piece.at, piece.left < wanted ? piece.left : wanted);
    }
    if (bytes->failed || bytes->length != (size_t)length)
        database_fail(database, "stored launches are damaged, or do not fit in memory");
}

static bool expire_first_batch(struct database *writer, int64_t before_ns, int64_t least_position)
{
    struct rows *row = database_row(writer,
                                    "SELECT position, run_id, launch_count, received_seconds FROM "
                                    "launches ORDER BY position LIMIT 1",
                                    NULL);
    if (!row)
        return false;
    int64_t position = column_integer(row, 0);
    const struct sql_value *values =
        VALUES(position, column_integer(row, 1), column_integer(row, 2));
    bool is_due = position < least_position || column_integer(row, 3) < before_ns / SECOND_NS;
    rows_end(row);
    if (!is_due)
        return false;
    database_change(writer, "DELETE FROM launches WHERE position = ?1", values);
    database_change(writer, "UPDATE runs SET held_launches = held_launches - ?3 WHERE id = ?2",
                    values);
    return true;
}

/* The last piece always stays, so that a position is never used twice. */
bool launch_log_expire(struct database *writer, int64_t before_ns, int64_t max_bytes)
{
    int64_t end = database_integer(
        writer, "SELECT id * ?1 + length(bytes) FROM launch_pieces ORDER BY id DESC LIMIT 1",
        VALUES(PIECE_BYTES));
    int count = 0;
    while (count < BATCHES_EXPIRED_AT_ONCE &&
           expire_first_batch(writer, before_ns, end - max_bytes))
        count++;
    count += database_change(
        writer,
        "DELETE FROM launch_pieces WHERE id < least((SELECT min(id) FROM launch_pieces) + ?3,"
        " coalesce((SELECT min(position) FROM launches), ?2 - 1) / ?1)",
        VALUES(PIECE_BYTES, end, PIECES_EXPIRED_AT_ONCE));
    return count > 0;
}
