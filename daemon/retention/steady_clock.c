#include "steady_clock.h"

#include "times.h"

/* A database that has no steady time yet starts from its latest arrival, or else from the clock. */
static int64_t read_steady_ns(struct database *database, int64_t clock_ns)
{
    return database_integer(
        database,
        "SELECT coalesce(nullif(steady_ns, 0),"
        " least(?1, ((SELECT max(heard_hour) FROM runs) + 1) * ?2)) FROM upkeep",
        VALUES(clock_ns, HOUR_NS));
}

int64_t steady_clock_advance(struct database *writer, int64_t clock_ns, int64_t elapsed_ns)
{
    int64_t steady_ns = read_steady_ns(writer, clock_ns);
    if (clock_ns > steady_ns)
        steady_ns = clock_ns - steady_ns < 2 * elapsed_ns ? clock_ns : steady_ns + 2 * elapsed_ns;
    database_change(writer, "UPDATE upkeep SET steady_ns = ?1 WHERE steady_ns <> ?1",
                    VALUES(steady_ns));
    return steady_ns;
}

int64_t steady_clock_lag_ns(struct database *database, int64_t clock_ns)
{
    return clock_ns - read_steady_ns(database, clock_ns);
}
