#include "batch_ids.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "text.h"

#define MAX_NUMBER_DIGITS 18

/* Leading zeros stay with the stem, so that "a-07" and "a-7" are two ids. */
static void split(struct batch_id_place *place, const char *id, const char *team)
{
    size_t length = strlen(id), stem = length;
    while (stem > 0 && length - stem < MAX_NUMBER_DIGITS && isdigit((unsigned char)id[stem - 1]))
        stem--;
    while (stem + 1 < length && id[stem] == '0')
        stem++;
    if (stem == length || !text_parse_count(id + stem, &place->number))
        place->number = -1;
    snprintf(place->stem, sizeof place->stem, "%s%s%.*s", team ? team : "", team ? "/" : "",
             (int)stem, id);
}

static struct batch_id_place find(struct database *database, const char *id, const char *team)
{
    struct batch_id_place place = {0};
    split(&place, id, team);
    struct rows *row = database_row(database,
                                    "SELECT first, last, run_id FROM batch_ids"
                                    " WHERE stem = ?1 AND first <= ?2 ORDER BY first DESC LIMIT 1",
                                    VALUES(place.stem, place.number));
    if (!row)
        return place;
    int64_t last = column_integer(row, 1);
    place.is_known = last >= place.number;
    if (last >= 0 && last + 1 == place.number) {
        place.previous_first = column_integer(row, 0);
        place.previous_run_id = column_integer(row, 2);
    }
    rows_end(row);
    return place;
}

struct batch_id_place batch_ids_find(struct database *database, const char *id, const char *team)
{
    struct batch_id_place place = find(database, id, team);
    if (!team || place.is_known)
        return place;
    /* The team may have sent it before it had a token of its own. */
    struct batch_id_place plain;
    split(&plain, id, NULL);
    place.is_known = database_integer(
        database,
        "SELECT last >= ?2 AND (SELECT team FROM runs WHERE id = run_id) = ?3 FROM batch_ids"
        " WHERE stem = ?1 AND first <= ?2 ORDER BY first DESC LIMIT 1",
        VALUES(plain.stem, plain.number, team));
    return place;
}

/* The end of the run's range that starts just after the place, which is deleted; else the place. */
static int64_t take_next_range(struct database *writer, const struct batch_id_place *place,
                               int64_t run_id)
{
    if (place->number < 0)
        return place->number;
    const struct sql_value *values = VALUES(place->stem, place->number + 1, run_id);
    int64_t last = database_integer(
        writer, "SELECT last FROM batch_ids WHERE stem = ?1 AND first = ?2 AND +run_id = ?3",
        values);
    if (last == 0)
        return place->number;
    database_change(writer, "DELETE FROM batch_ids WHERE stem = ?1 AND first = ?2", values);
    return last;
}

void batch_ids_add(struct database *writer, const struct batch_id_place *place, int64_t run_id)
{
    int64_t last = take_next_range(writer, place, run_id);
    bool extends = place->previous_run_id == run_id;
    database_change(
        writer,
        extends ? "UPDATE batch_ids SET last = ?3 WHERE stem = ?1 AND first = ?2"
                : "INSERT INTO batch_ids VALUES (?1, ?2, ?3, ?4)",
        VALUES(place->stem, extends ? place->previous_first : place->number, last, run_id));
}
