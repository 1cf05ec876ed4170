#include "resending.h"

#include "times.h"

#define STANDS_NS DAY_NS

static bool read_request(struct database *database, int64_t now_ns, struct resending *period)
{
    struct rows *row = database_row(database,
                                    "SELECT resend_since_ns, resend_until_ns FROM upkeep"
                                    " WHERE resend_until_ns BETWEEN ?1 - ?2 AND ?1 + ?2",
                                    VALUES(now_ns, STANDS_NS));
    if (row)
        *period = (struct resending){column_integer(row, 0), column_integer(row, 1)};
    return row;
}

static void write_request(struct database *writer, void *context)
{
    struct resending *period = context, earlier;
    if (read_request(writer, period->until_ns, &earlier) && earlier.since_ns < period->since_ns)
        period->since_ns = earlier.since_ns;
    database_change(writer, "UPDATE upkeep SET resend_since_ns = ?1, resend_until_ns = ?2",
                    VALUES(period->since_ns, period->until_ns));
}

enum store_status resending_ask(struct store *store, struct resending *period,
                                struct failure *failure)
{
    return store_write(store, write_request, period, failure);
}

bool resending_get(struct store *store, int64_t now_ns, struct resending *period)
{
    struct failure ignored;
    struct database *reader = store_begin_lookup(store);
    bool stands = read_request(reader, now_ns, period);
    return store_end_read(store, reader, &ignored) == STORE_OK && stands;
}
