#include "room.h"

#include <inttypes.h>

#include "launch_log.h"

#define MEBIBYTE (INT64_C(1024) * 1024)
#define MAX_SPARE_BYTES (256 * MEBIBYTE)

/* The room that is to stay free on the disk. */
static int64_t spare_bytes(struct database_sizes sizes)
{
    return sizes.disk_bytes / 10 < MAX_SPARE_BYTES ? sizes.disk_bytes / 10 : MAX_SPARE_BYTES;
}

static enum room_level judge_disk(struct database_sizes sizes)
{
    int64_t room = sizes.room_bytes, spare = spare_bytes(sizes);
    if (room == NOT_MEASURED || (room >= 4 * spare && room >= sizes.used_bytes / 4))
        return ROOM_AMPLE;
    return room < spare / 4 ? ROOM_NONE : room < 2 * spare ? ROOM_SHORT : ROOM_LOW;
}

enum room_level room_judge(struct database_sizes sizes, int64_t cap_bytes, struct failure *note)
{
    static const char *const states[] = {
        [ROOM_LOW] = "is filling up",
        [ROOM_SHORT] = "is nearly full, so the oldest single launches are given up as needed",
        [ROOM_NONE] = "is full, so batches are refused and wait in their spools",
    };
    enum room_level level = judge_disk(sizes);
    if (level != ROOM_AMPLE) {
        failure_set(note,
                    "the database's disk %s: %" PRId64 " MiB are left. Free some, delete runs, or "
                    "set --db-cap-mib or a lower --keep-history",
                    states[level], sizes.room_bytes / MEBIBYTE);
        return level;
    }
    failure_set(note,
                "the database fills %" PRId64 " of the %" PRId64 " MiB of --db-cap-mib; at the cap "
                "the oldest single launches go, and then the oldest runs",
                sizes.used_bytes / MEBIBYTE, cap_bytes / MEBIBYTE);
    return sizes.used_bytes > cap_bytes - cap_bytes / 5 ? ROOM_LOW : ROOM_AMPLE;
}

/* Batches that wait to be folded take room only for a while, and must not cost history. */
static int64_t passing_bytes(struct database *writer)
{
    return database_integer(writer,
                            "SELECT 2 * sum(length(figures) + coalesce(length(breakdown), 0)"
                            " + coalesce(length(evidence), 0) + coalesce(length(launches), 0))"
                            " FROM arrivals",
                            NULL);
}

struct room_plan room_plan(struct database *writer, struct database_sizes sizes, int64_t cap_bytes)
{
    int64_t over_cap = sizes.used_bytes > cap_bytes ? sizes.used_bytes - cap_bytes : 0;
    int64_t over_disk =
        sizes.room_bytes == NOT_MEASURED ? 0 : spare_bytes(sizes) - sizes.room_bytes;
    int64_t excess_bytes = over_cap > over_disk ? over_cap : over_disk;
    if (excess_bytes == 0)
        return (struct room_plan){0};
    struct launch_span span = launch_log_span(writer);
    int64_t held_bytes = span.end - span.first;
    struct room_plan plan = {.least_position =
                                 excess_bytes < held_bytes ? span.first + excess_bytes : span.end};
    /* A batch's row and its index take room besides, so launches go before it is known whether runs
     * must. Runs differ in size, so half of what seems needed goes at a time. */
    if (over_cap > 4 * held_bytes && (over_cap -= passing_bytes(writer)) > 0 &&
        database_integer(writer, "SELECT count(*) FROM launches", NULL) * 256 < over_cap)
        plan.run_count =
            1 + (int64_t)((double)database_integer(writer, "SELECT count(*) FROM runs", NULL) *
                          (double)over_cap / (double)sizes.used_bytes / 2);
    return plan;
}
