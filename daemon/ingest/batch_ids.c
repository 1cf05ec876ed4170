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
    struct rows *rows =
        database_query(database,
                       "SELECT first, last, run_id FROM batch_ids"
                       " WHERE stem = ?1 AND first <= ?2 ORDER BY first DESC LIMIT 2",
                       VALUES(place.stem, place.number + 1));
    while (rows_next(rows)) {
        int64_t first = column_integer(rows, 0), last = column_integer(rows, 1);
        if (first > place.number) {
            place.next_last = last;
            place.next_run_id = place.number >= 0 ? column_integer(rows, 2) : 0;
            continue;
        }
        place.is_known = last >= place.number;
        if (last >= 0 && last + 1 == place.number) {
            place.previous_first = first;
            place.previous_run_id = column_integer(rows, 2);
        }
        break;
    }
    rows_end(rows);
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

void batch_ids_add(struct database *writer, const struct batch_id_place *place, int64_t run_id)
{
    int64_t last = place->next_run_id == run_id ? place->next_last : place->number;
    if (last != place->number)
        database_send(writer, "DELETE FROM batch_ids WHERE stem = ?1 AND first = ?2",
                      VALUES(place->stem, place->number + 1));
    bool extends = place->previous_run_id == run_id;
    database_send(
        writer,
        extends ? "UPDATE batch_ids SET last = ?3 WHERE stem = ?1 AND first = ?2"
                : "INSERT INTO batch_ids VALUES (?1, ?2, ?3, ?4)",
        VALUES(place->stem, extends ? place->previous_first : place->number, last, run_id));
}
